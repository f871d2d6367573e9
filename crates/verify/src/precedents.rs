//! The labelled findings of a training window, frozen with a replay, for probes to ask.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::{ClosedFinding, Disposition, EntityKind, Result};
use probative_store::Store;
use serde::{Deserialize, Serialize};

const VERSION: &str = "precedents-v1";

/// When it was raised, in seconds since 1970; the label's number; and a number each for its rule and its first host.
pub(crate) type Precedent = (i64, usize, [Option<usize>; 2]);
pub(crate) type Index = BTreeMap<String, Vec<Precedent>>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Precedents {
    schema_version: String,
    /// By the organization, or by the empty text where there is none.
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
        for ClosedFinding { finding, closure } in training {
            let Some(label) = closure.label.known().map(Disposition::index) else {
                continue;
            };
            let host = finding
                .entities
                .iter()
                .find(|(kind, _)| *kind == EntityKind::Host)
                .map(|(_, name)| name.to_lowercase());
            let whose = [finding.rule().map(str::to_owned), host].map(|name| {
                let next = numbers.len();
                Some(*numbers.entry(name?).or_insert(next))
            });
            let add = |index: &mut Index, key: &str| {
                index.entry(key.to_owned()).or_default().push((
                    finding.created_at.unwrap_or(closure.closed_at).as_second(),
                    label,
                    whose,
                ))
            };
            finding.rule().inspect(|rule| {
                add(
                    all.rules
                        .entry(finding.organization.clone().unwrap_or_default())
                        .or_default(),
                    rule,
                )
            });
            for (kind, name) in finding
                .entities
                .iter()
                .map(|(kind, name)| (kind, name.to_lowercase()))
                .collect::<BTreeSet<_>>()
            {
                match kind {
                    EntityKind::Host => add(&mut all.hosts, &name),
                    EntityKind::User => add(&mut all.users, &name),
                    _ => {}
                }
            }
        }
        all
    }

    pub async fn load(store: &Store, replay_id: &str) -> Result<Self> {
        store.versioned_part(replay_id, Self::PART, VERSION).await
    }
}
