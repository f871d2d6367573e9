//! The labelled findings of a training window, frozen with a replay, for probes to ask.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::{ClosedFinding, EntityKind, Finding, Result};
use probative_store::Store;
use serde::{Deserialize, Serialize};

const VERSION: &str = "precedents-v1";

/// One earlier finding that an analyst labelled.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(from = "StoredPrecedent", into = "StoredPrecedent")]
pub(crate) struct Precedent {
    /// The time of the finding, in seconds since 1970.
    pub raised_at: i64,
    /// The index of its disposition.
    pub label: usize,
    /// A number that all findings of the same rule share.
    pub rule: Option<usize>,
    /// A number that all findings with the same first host share.
    pub host: Option<usize>,
}

/// The compact form in which a [`Precedent`] is stored.
#[derive(Serialize, Deserialize)]
struct StoredPrecedent(i64, usize, [Option<usize>; 2]);

impl From<StoredPrecedent> for Precedent {
    fn from(StoredPrecedent(raised_at, label, [rule, host]): StoredPrecedent) -> Self {
        Self {
            raised_at,
            label,
            rule,
            host,
        }
    }
}

impl From<Precedent> for StoredPrecedent {
    fn from(precedent: Precedent) -> Self {
        Self(
            precedent.raised_at,
            precedent.label,
            [precedent.rule, precedent.host],
        )
    }
}

/// Precedents by the name of a rule, a host or a user.
pub(crate) type Index = BTreeMap<String, Vec<Precedent>>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Precedents {
    schema_version: String,
    /// The rules of each organization. Findings without one are under the empty name.
    pub(crate) rules: BTreeMap<String, Index>,
    pub(crate) hosts: Index,
    pub(crate) users: Index,
}

impl Precedents {
    /// The name of the run's part that holds them.
    pub const PART: &str = VERSION;

    pub fn of(training: &[ClosedFinding]) -> Self {
        let mut all = Self {
            schema_version: VERSION.to_owned(),
            ..Self::default()
        };
        let mut numbers = BTreeMap::new();
        let mut number_of = |name: String| {
            let next = numbers.len();
            *numbers.entry(name).or_insert(next)
        };
        for ClosedFinding { finding, closure } in training {
            let Some(label) = closure.label.known() else {
                continue;
            };
            let first_host = finding
                .entities
                .iter()
                .find(|(kind, _)| *kind == EntityKind::Host);
            let precedent = Precedent {
                raised_at: finding.created_at.unwrap_or(closure.closed_at).as_second(),
                label: label.index(),
                rule: finding.rule().map(|rule| number_of(rule.to_owned())),
                host: first_host.map(|(_, name)| number_of(name.to_lowercase())),
            };
            all.add(finding, precedent);
        }
        all
    }

    fn add(&mut self, finding: &Finding, precedent: Precedent) {
        if let Some(rule) = finding.rule() {
            let organization = finding.organization.clone().unwrap_or_default();
            let index = self.rules.entry(organization).or_default();
            index.entry(rule.to_owned()).or_default().push(precedent);
        }
        let entities: BTreeSet<_> = finding
            .entities
            .iter()
            .map(|(kind, name)| (kind, name.to_lowercase()))
            .collect();
        for (kind, name) in entities {
            let index = match kind {
                EntityKind::Host => &mut self.hosts,
                EntityKind::User => &mut self.users,
                _ => continue,
            };
            index.entry(name).or_default().push(precedent);
        }
    }

    pub async fn load(store: &Store, replay_id: &str) -> Result<Self> {
        store.versioned_part(replay_id, Self::PART, VERSION).await
    }
}
