//! What a miss puts in doubt, until clean labels have earned the trust back.

use std::collections::HashMap;
use std::hash::Hash;

use jiff::Timestamp;
use probative_core::{Finding, Signature};

use super::entry::{LedgerEntry, Record, StopKind, subjects_of};

/// The findings that would have been closed, and that must be labelled harmless after a miss.
const CLEAN_LABELS_NEEDED: u32 = 20;

struct Doubt {
    /// When its latest miss became known.
    since: Timestamp,
    clean_labels: u32,
}

/// The keys whose latest miss has not been followed by enough clean labels.
fn doubted<K: Eq + Hash>(
    records: &[Record],
    keys_of: impl Fn(&LedgerEntry) -> Vec<K>,
) -> HashMap<K, Doubt> {
    let mut doubts: HashMap<K, Doubt> = HashMap::new();
    for record in records {
        let Some(since) = record.missed_at() else {
            continue;
        };
        for key in keys_of(&record.entry) {
            let doubt = doubts.entry(key).or_insert(Doubt {
                since,
                clean_labels: 0,
            });
            doubt.since = doubt.since.max(since);
        }
    }
    if doubts.is_empty() {
        return doubts;
    }
    let is_clean = |record: &&Record| record.entry.would_close && record.is_attack() == Some(false);
    for record in records.iter().filter(is_clean) {
        for key in keys_of(&record.entry) {
            // Only a finding that came after the miss says anything about how things stand now.
            if let Some(doubt) = doubts.get_mut(&key)
                && record.entry.decided_at > doubt.since
            {
                doubt.clean_labels += 1;
            }
        }
    }
    doubts.retain(|_, doubt| doubt.clean_labels < CLEAN_LABELS_NEEDED);
    doubts
}

type Organization = Option<String>;

#[derive(Default)]
pub(super) struct Distrust {
    signatures: HashMap<Signature, Doubt>,
    organizations: HashMap<Organization, Doubt>,
    subjects: HashMap<(Organization, String), Doubt>,
}

impl Distrust {
    pub fn of(records: &[Record]) -> Self {
        let subjects = |entry: &LedgerEntry| {
            let own = entry.subjects.iter();
            own.map(|subject| (entry.organization.clone(), subject.clone()))
                .collect()
        };
        Self {
            signatures: doubted(records, |entry| Vec::from_iter(entry.signature())),
            organizations: doubted(records, |entry| vec![entry.organization.clone()]),
            subjects: doubted(records, subjects),
        }
    }

    pub fn why_doubted(&self, finding: &Finding) -> Option<StopKind> {
        let is_doubted = |subject| {
            self.subjects
                .contains_key(&(finding.organization.clone(), subject))
        };
        if Signature::of(finding).is_some_and(|signature| self.signatures.contains_key(&signature))
        {
            Some(StopKind::SignatureMissed)
        } else if !self.subjects.is_empty() && subjects_of(finding).into_iter().any(is_doubted) {
            Some(StopKind::ResemblesMiss)
        } else if self.organizations.contains_key(&finding.organization) {
            Some(StopKind::OrganizationAudited)
        } else {
            None
        }
    }
}
