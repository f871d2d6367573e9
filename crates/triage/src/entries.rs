//! Statements and business rules as the store keeps them, and which of them held at an instant.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{BusinessRule, Error, Finding, Result, Statement, Verdict, digest};
use probative_store::Store;
use serde::{Deserialize, Serialize};

const LONGEST_TEXT: usize = 10_000;

/// A statement, or with `when` and `verdict` a business rule.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    pub text: String,
    pub valid_from: Option<Timestamp>,
    pub organization: Option<String>,
    pub when: BTreeMap<String, String>,
    pub verdict: Option<Verdict>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "schema_version")]
enum Versioned {
    #[serde(rename = "context-entry-v1")]
    V1(Entry),
}

impl Entry {
    pub fn check(&self) -> Result<()> {
        if self.text.trim().is_empty() || self.text.len() > LONGEST_TEXT {
            Err(Error::input(format!(
                "the text must not be empty, or over the limit of {LONGEST_TEXT} bytes"
            )))
        } else if self.when.is_empty() != self.verdict.is_none() {
            Err(Error::input(
                "a business rule needs both a condition (when) and a verdict; a statement has neither",
            ))
        } else {
            Ok(())
        }
    }

    /// Its id and its stored body. The id is made from the content, so that adding an entry twice adds nothing.
    fn to_row(&self) -> Result<(String, String)> {
        self.check()?;
        let body = serde_json::to_string(&Versioned::V1(self.clone()))?;
        let kind = if self.verdict.is_some() {
            "rule"
        } else {
            "note"
        };
        let id = format!("{kind}-{}", &digest(&[&body])[..10]);
        Ok((id, body))
    }

    /// Stores the entry, and returns its id.
    pub async fn add(&self, store: &Store) -> Result<String> {
        let (id, body) = self.to_row()?;
        let rows = [(id.clone(), body)];
        store.add_context(&rows, Timestamp::now()).await?;
        Ok(id)
    }

    /// Stores all the entries or none, and returns their ids.
    pub async fn add_all(store: &Store, entries: &[Self]) -> Result<Vec<String>> {
        let mut bodies = BTreeMap::new();
        let mut ids = Vec::new();
        for entry in entries {
            let (id, body) = entry.to_row()?;
            ids.push(id.clone());
            bodies.insert(id, body);
        }
        let rows = Vec::from_iter(bodies);
        store.add_context(&rows, Timestamp::now()).await?;
        Ok(ids)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct StoredEntry {
    pub id: String,
    #[serde(flatten)]
    pub entry: Entry,
    pub recorded_at: Timestamp,
    pub removed_at: Option<Timestamp>,
}

impl StoredEntry {
    /// Every entry that can be read, and a message for each that cannot.
    pub async fn all(store: &Store) -> Result<(Vec<Self>, Vec<String>)> {
        let (mut entries, mut unread) = (Vec::new(), Vec::new());
        for row in store.context().await? {
            match serde_json::from_str(&row.body) {
                Ok(Versioned::V1(entry)) => entries.push(Self {
                    id: row.id,
                    entry,
                    recorded_at: row.recorded_at,
                    removed_at: row.removed_at,
                }),
                Err(_) if row.removed_at.is_some() => {}
                Err(_) => unread.push(format!(
                    "the entry {} is damaged, or from a newer Probative",
                    quoted(&row.id)
                )),
            }
        }
        Ok((entries, unread))
    }

    /// An entry with no time is taken to have held always, or once it is removed, never.
    fn held_at(&self, instant: Timestamp) -> bool {
        match self.entry.valid_from {
            None => self.removed_at.is_none(),
            Some(from) => {
                from <= instant
                    && self
                        .removed_at
                        .is_none_or(|removed_at| instant < removed_at)
            }
        }
    }
}

/// The statements and rules that held at one instant.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Entries {
    pub statements: Vec<Statement>,
    pub business_rules: Vec<BusinessRule>,
    /// Entries that hold by their own date, but were written down after the instant.
    pub recorded_later: u64,
    /// What could not be read.
    pub unread: Vec<String>,
}

impl Entries {
    pub async fn held_at(store: &Store, instant: Timestamp) -> Result<Self> {
        let (mut stored, unread) = StoredEntry::all(store).await?;
        stored.retain(|stored| stored.held_at(instant));
        stored.sort_by(|a, b| (a.entry.valid_from, &a.id).cmp(&(b.entry.valid_from, &b.id)));
        let mut entries = Self {
            unread,
            ..Self::default()
        };
        for StoredEntry {
            id,
            entry,
            recorded_at,
            ..
        } in stored
        {
            let Entry {
                text,
                valid_from,
                organization,
                when,
                verdict,
            } = entry;
            entries.recorded_later += u64::from(valid_from.is_some() && recorded_at > instant);
            match verdict {
                Some(verdict) => entries.business_rules.push(BusinessRule {
                    id,
                    text,
                    valid_from,
                    organization,
                    when,
                    verdict,
                }),
                None => entries.statements.push(Statement {
                    id,
                    text,
                    valid_from,
                    organization,
                }),
            }
        }
        Ok(entries)
    }

    pub(crate) fn statements_for(&self, finding: &Finding) -> Vec<Statement> {
        self.statements
            .iter()
            .filter(|statement| applies(statement.organization.as_deref(), finding))
            .cloned()
            .collect()
    }

    pub(crate) fn rules_for(&self, finding: &Finding) -> Vec<BusinessRule> {
        self.business_rules
            .iter()
            .filter(|rule| applies(rule.organization.as_deref(), finding))
            .cloned()
            .collect()
    }

    /// Changes with `agent`, and with the entries that apply to this finding.
    pub(crate) fn digest_for(&self, finding: &Finding, agent: &str) -> String {
        let statements = self
            .statements
            .iter()
            .map(|statement| (&statement.id, &statement.organization));
        let all = statements.chain(
            self.business_rules
                .iter()
                .map(|rule| (&rule.id, &rule.organization)),
        );
        let ids = all
            .filter(|(_, organization)| applies(organization.as_deref(), finding))
            .map(|(id, _)| id.as_str());
        digest(&ids.chain([agent]).collect::<Vec<_>>())
    }
}

fn applies(organization: Option<&str>, finding: &Finding) -> bool {
    organization.is_none_or(|only| {
        finding
            .organization
            .as_deref()
            .is_some_and(|name| name.eq_ignore_ascii_case(only))
    })
}
