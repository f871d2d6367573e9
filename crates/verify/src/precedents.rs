//! The labelled findings of a training window, frozen with a replay, for probes to ask.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::{EntityKind, Finding, Result};
use probative_history::{Card, Findings};
use probative_store::{Store, named_pages};
use serde::{Deserialize, Serialize};

const VERSION: &str = "precedents-v1";
const FINDINGS_A_PAGE: usize = 20_000;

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

fn append(index: &mut Index, later: Index) {
    for (name, precedents) in later {
        index.entry(name).or_default().extend(precedents);
    }
}

/// Gives each name of a rule or a host one number, on all pages.
#[derive(Default)]
struct Numbers(BTreeMap<String, usize>);

impl Numbers {
    fn of(&mut self, name: String) -> usize {
        let next = self.0.len();
        *self.0.entry(name).or_insert(next)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Precedents {
    schema_version: String,
    /// The rules of each organization. Findings without one are under the empty name.
    pub(crate) rules: BTreeMap<String, Index>,
    pub(crate) hosts: Index,
    pub(crate) users: Index,
}

impl Precedents {
    /// The pages of the run's part that holds a training window's precedents, each with its name.
    pub fn pages<'a>(
        findings: &'a Findings,
        training: &'a [Card],
    ) -> impl Iterator<Item = Result<(String, String)>> + Send + 'a {
        let mut numbers = Numbers::default();
        let page = move |cards| {
            Ok(serde_json::to_string(&Self::of(
                findings,
                cards,
                &mut numbers,
            )?)?)
        };
        named_pages(VERSION, training.chunks(FINDINGS_A_PAGE).map(page))
    }

    fn of(findings: &Findings, cards: &[Card], numbers: &mut Numbers) -> Result<Self> {
        let mut page = Self {
            schema_version: VERSION.to_owned(),
            ..Self::default()
        };
        for card in cards {
            let Some(label) = card.label.known() else {
                continue;
            };
            let finding = findings.outline(card)?.finding;
            let first_host = finding
                .entities
                .iter()
                .find(|(kind, _)| *kind == EntityKind::Host);
            let precedent = Precedent {
                raised_at: finding.created_at.unwrap_or(card.closed_at).as_second(),
                label: label.index(),
                rule: finding.rule().map(|rule| numbers.of(rule.to_owned())),
                host: first_host.map(|(_, name)| numbers.of(name.to_lowercase())),
            };
            page.add(&finding, precedent);
        }
        Ok(page)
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
        let mut all: Self = store.versioned_part(replay_id, VERSION, VERSION).await?;
        let mut number = 1;
        while let Some(page) = store.page_of_part(replay_id, VERSION, number).await? {
            all.append(serde_json::from_str(&page)?);
            number += 1;
        }
        Ok(all)
    }

    fn append(&mut self, later: Self) {
        for (organization, rules) in later.rules {
            append(self.rules.entry(organization).or_default(), rules);
        }
        append(&mut self.hosts, later.hosts);
        append(&mut self.users, later.users);
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use probative_core::{ClosedFinding, Closure, Disposition, Label};
    use probative_store::NewRun;

    use super::*;

    fn closed(number: usize) -> ClosedFinding {
        let host = (EntityKind::Host, format!("host-{}", number % 7));
        let finding = Finding {
            rule_id: Some(format!("R{}", number % 3)),
            entities: [host].into_iter().collect(),
            ..Finding::default()
        };
        let closure = Closure {
            closed_at: Timestamp::from_second(number as i64).unwrap(),
            label: Label::Known(Disposition::ALL[number % 4]),
            label_text: String::new(),
            closed_by: None,
            reason: None,
        };
        ClosedFinding { finding, closure }
    }

    #[tokio::test]
    async fn the_stored_pages_are_read_as_one_whole() {
        let mut findings = Findings::default();
        for number in 0..FINDINGS_A_PAGE + 10 {
            findings.push(closed(number)).unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.db");
        let store = Store::open(path.to_str().unwrap()).await.unwrap();
        let new = NewRun {
            name: None,
            kind: "replay",
            subject: "",
            tasks: 0,
            parts: Vec::new(),
        };
        let pages = Precedents::pages(&findings, &findings.cards);
        let run = store
            .create_run_with(new, pages, std::iter::empty())
            .await
            .unwrap();

        assert!(
            store
                .page_of_part(&run.id, VERSION, 1)
                .await
                .unwrap()
                .is_some()
        );
        let read = Precedents::load(&store, &run.id).await.unwrap();
        let whole = Precedents::of(&findings, &findings.cards, &mut Numbers::default()).unwrap();
        assert!(serde_json::to_string(&read).unwrap() == serde_json::to_string(&whole).unwrap());
    }
}
