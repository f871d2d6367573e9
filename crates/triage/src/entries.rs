//! Statements and business rules as the store keeps them, and which of them held at an instant.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{BusinessRule, Error, Finding, Result, Statement, Verdict, digest};
use probative_store::Store;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const LONGEST_TEXT: usize = 10_000;

/// A statement, or with `when` and `verdict` a business rule.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub text: String,
    #[schemars(with = "Option<String>")]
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
            return Err(Error::input(format!(
                "the text must not be empty, or over the limit of {LONGEST_TEXT} bytes"
            )));
        }
        let has_conditions = !self.when.is_empty();
        if has_conditions != self.verdict.is_some() {
            return Err(Error::input(
                "a business rule needs both a condition (when) and a verdict; \
                 a statement has neither",
            ));
        }
        Ok(())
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
    pub async fn add(&self, store: &Store, by: &str) -> Result<String> {
        let (id, body) = self.to_row()?;
        let rows = [(id.clone(), body)];
        store.add_context(&rows, Timestamp::now(), by).await?;
        Ok(id)
    }

    /// Stores all the entries or none, and returns their ids.
    pub async fn add_all(store: &Store, entries: &[Self], by: &str) -> Result<Vec<String>> {
        let mut bodies = BTreeMap::new();
        let mut ids = Vec::new();
        for entry in entries {
            let (id, body) = entry.to_row()?;
            ids.push(id.clone());
            bodies.insert(id, body);
        }
        let rows = Vec::from_iter(bodies);
        store.add_context(&rows, Timestamp::now(), by).await?;
        Ok(ids)
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "ContextEntry")]
pub struct StoredEntry {
    pub id: String,
    #[serde(flatten)]
    pub entry: Entry,
    #[schemars(with = "String")]
    pub recorded_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub removed_at: Option<Timestamp>,
    /// The person or the key.
    pub added_by: Option<String>,
    pub removed_by: Option<String>,
}

impl StoredEntry {
    /// Every entry that can be read, and a message for each that cannot.
    pub async fn all(store: &Store) -> Result<(Vec<Self>, Vec<String>)> {
        let mut entries = Vec::new();
        let mut unread = Vec::new();
        for row in store.context().await? {
            match serde_json::from_str(&row.body) {
                Ok(Versioned::V1(entry)) => entries.push(Self {
                    id: row.id,
                    entry,
                    recorded_at: row.recorded_at,
                    removed_at: row.removed_at,
                    added_by: row.added_by,
                    removed_by: row.removed_by,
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
        let Some(valid_from) = self.entry.valid_from else {
            return self.removed_at.is_none();
        };
        let had_ended = self
            .removed_at
            .is_some_and(|removed_at| removed_at <= instant);
        valid_from <= instant && !had_ended
    }
}

/// The statements and rules that held at one instant.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Entries {
    pub statements: Vec<Statement>,
    pub business_rules: Vec<BusinessRule>,
    /// The number of entries that hold by their own date, but were written down after the instant.
    pub recorded_later: u64,
    /// A message for each entry that could not be read.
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
        for stored in stored {
            if stored.entry.valid_from.is_some() && stored.recorded_at > instant {
                entries.recorded_later += 1;
            }
            entries.push(stored.id, stored.entry);
        }
        Ok(entries)
    }

    fn push(&mut self, id: String, entry: Entry) {
        match entry.verdict {
            Some(verdict) => self.business_rules.push(BusinessRule {
                id,
                text: entry.text,
                valid_from: entry.valid_from,
                organization: entry.organization,
                when: entry.when,
                verdict,
            }),
            None => self.statements.push(Statement {
                id,
                text: entry.text,
                valid_from: entry.valid_from,
                organization: entry.organization,
            }),
        }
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

    /// A digest that changes with `agent`, and with the entries that apply to this finding.
    pub(crate) fn digest_for(&self, finding: &Finding, agent: &str) -> String {
        let mut parts: Vec<&str> = Vec::new();
        for statement in &self.statements {
            if applies(statement.organization.as_deref(), finding) {
                parts.push(&statement.id);
            }
        }
        for rule in &self.business_rules {
            if applies(rule.organization.as_deref(), finding) {
                parts.push(&rule.id);
            }
        }
        parts.push(agent);
        digest(&parts)
    }
}

/// Whether an entry applies to the finding. One that names no organization applies to all.
fn applies(organization: Option<&str>, finding: &Finding) -> bool {
    match (organization, &finding.organization) {
        (None, _) => true,
        (Some(only), Some(own)) => own.eq_ignore_ascii_case(only),
        (Some(_), None) => false,
    }
}
