//! The two ports in a replay: context frozen at the cut, and a writer that only counts.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use probative_agent::Examples;
use probative_core::{
    BusinessRule, Context, Disposition, Error, Finding, PastFinding, Prior, PriorSource, Result,
    Signature, Statement,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decision::ContextGiven;
use crate::entries::Entries;
use crate::ports::{ContextReader, DecisionWriter, Earlier, Write, WriteKind};
use crate::similar::SimilarFindings;

const VERSION: &str = "context-snapshot-v1";

/// All that was known at one instant. It is taken once and stored with the run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    schema_version: String,
    as_of: Timestamp,
    entries: Entries,
    /// The analysts' priors, sorted by signature.
    priors: Vec<Prior>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    similar: Option<Arc<SimilarFindings>>,
}

/// What a snapshot holds, for a report's method.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct FrozenCounts {
    pub statements: u64,
    pub business_rules: u64,
    pub priors: u64,
    /// Kept, although nobody said from when they held.
    pub statements_without_timestamp: u64,
    pub business_rules_without_timestamp: u64,
    /// Dated before the cut but written down after it, so perhaps with hindsight.
    pub recorded_after_cut: u64,
    pub unread: Vec<String>,
}

impl Snapshot {
    /// `entries` are those that held at `as_of`, and `examples` the findings that analysts had closed by then.
    pub fn new(as_of: Timestamp, entries: Entries, examples: &impl Examples) -> Result<Self> {
        let mut by_signature: BTreeMap<Signature, BTreeMap<Disposition, u64>> = BTreeMap::new();
        examples.for_each_outline(|example| {
            if let Some(signature) = Signature::of(example.finding) {
                let counts = by_signature.entry(signature).or_default();
                *counts.entry(example.label).or_default() += 1;
            }
        })?;
        let priors = by_signature.into_iter().map(|(signature, counts)| Prior {
            signature,
            source: PriorSource::Analyst,
            counts,
        });
        Ok(Self {
            schema_version: VERSION.to_owned(),
            as_of,
            entries,
            priors: priors.collect(),
            similar: None,
        })
    }

    /// Gives each finding so many of the examples, which must be as an agent may see them.
    pub fn give_similar(&mut self, examples: &impl Examples, given: u32) -> Result<()> {
        self.similar = Some(Arc::new(SimilarFindings::new(examples, given as usize)?));
        Ok(())
    }

    /// Reads a stored snapshot, which must be of the run's own cut.
    pub fn from_stored(json: &str, cut: Timestamp) -> Result<Self> {
        let snapshot: Self = serde_json::from_str(json)?;
        if snapshot.schema_version != VERSION {
            return Err(Error::unavailable(
                "the run's frozen context is from a newer Probative; upgrade this one",
            ));
        }
        if snapshot.as_of != cut {
            return Err(Error::unavailable(format!(
                "the run's context was frozen at {}, not at its cut {cut}, so it is refused; \
                 start a new replay",
                snapshot.as_of
            )));
        }
        Ok(snapshot)
    }

    pub fn entries(&self) -> &Entries {
        &self.entries
    }

    pub fn all_priors(&self) -> &[Prior] {
        &self.priors
    }

    pub fn counts(&self) -> FrozenCounts {
        let statements = &self.entries.statements;
        let rules = &self.entries.business_rules;
        let undated_statements = statements
            .iter()
            .filter(|statement| statement.valid_from.is_none());
        let undated_rules = rules.iter().filter(|rule| rule.valid_from.is_none());
        FrozenCounts {
            statements: statements.len() as u64,
            business_rules: rules.len() as u64,
            priors: self.priors.len() as u64,
            statements_without_timestamp: undated_statements.count() as u64,
            business_rules_without_timestamp: undated_rules.count() as u64,
            recorded_after_cut: self.entries.recorded_later,
            unread: self.entries.unread.clone(),
        }
    }

    /// The whole context that a decision of this snapshot's run was given.
    pub fn restore(&self, given: &ContextGiven) -> Context {
        let statements = &self.entries.statements;
        let rules = &self.entries.business_rules;
        Context {
            as_of: given.as_of,
            statements: pick(statements, &given.statements, |statement| &statement.id),
            priors: given.priors.clone(),
            business_rules: pick(rules, &given.business_rules, |rule| &rule.id),
            similar_findings: match &self.similar {
                Some(similar) => similar.with_ids(&given.similar_findings),
                None => Vec::new(),
            },
        }
    }
}

/// The entries that have these ids. Both lists are in the same order, so one pass finds them all.
fn pick<T: Clone>(all: &[T], ids: &[String], id_of: impl Fn(&T) -> &String) -> Vec<T> {
    let mut rest = all.iter();
    ids.iter()
        .filter_map(|id| rest.find(|entry| id_of(entry) == id).cloned())
        .collect()
}

impl ContextReader for Snapshot {
    fn as_of(&self) -> Timestamp {
        self.as_of
    }

    /// Every test finding is asked, however like the last.
    fn duplicate(&self, _: &Finding) -> Option<Earlier> {
        None
    }

    /// What a person made of a test finding is the answer, and is never known here.
    fn was_escalated_by_a_person(&self, _: &Finding) -> bool {
        false
    }

    fn statements(&self, finding: &Finding) -> Vec<Statement> {
        self.entries.statements_for(finding)
    }

    fn business_rules(&self, finding: &Finding) -> Vec<BusinessRule> {
        self.entries.rules_for(finding)
    }

    fn similar_findings(&self, finding: &Finding) -> Vec<PastFinding> {
        match &self.similar {
            Some(similar) => similar.most_like(finding),
            None => Vec::new(),
        }
    }

    fn priors(&self, signature: &Signature) -> Vec<Prior> {
        let found = self
            .priors
            .binary_search_by(|prior| prior.signature.cmp(signature));
        match found {
            Ok(position) => vec![self.priors[position].clone()],
            Err(_) => Vec::new(),
        }
    }
}

/// Does nothing, and notes each write that it was asked for. Only the counts tell a suppressed write from none.
#[derive(Debug, Default)]
pub struct CountingWriter(pub Vec<WriteKind>);

impl DecisionWriter for CountingWriter {
    fn write(&mut self, write: Write<'_>) -> Result<()> {
        self.0.push(write.kind());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_from_another_instant_is_refused() {
        let cut: Timestamp = "2026-03-01T00:00:00Z".parse().unwrap();
        let snapshot = Snapshot::new(cut, Entries::default(), &Vec::new()).unwrap();
        let stored = serde_json::to_string(&snapshot).unwrap();
        assert!(Snapshot::from_stored(&stored, cut).is_ok());
        let error = Snapshot::from_stored(&stored, "2026-03-01T00:00:00.001Z".parse().unwrap())
            .unwrap_err();
        assert!(error.message.contains("refused"));
    }
}
