//! One agent's stored results, reduced to what scoring needs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use probative_core::Result;
use probative_core::stats::Outcome;
use probative_core::text::excerpt;
use probative_store::{Store, StoredResult, StoredUnit};
use probative_triage::{Decision, WriteKind};

use super::cost::Spending;
use super::graded::{Graded, VerifyEffect};
use super::hallucination::Indicators;
use crate::day::day_of;
use crate::plan::Plan;
use crate::unit::{Attempt, Reference};

/// The findings of one organization, rule and day tend to fare alike, so intervals also take them as one unit.
#[derive(Debug, PartialEq, Eq, Hash)]
struct GroupKey {
    organization: Option<Arc<str>>,
    rule: Arc<str>,
    day: Option<i64>,
}

/// One agent's graded findings, with what else its report needs of the stored results.
#[derive(Debug, Default)]
pub struct Sheet {
    pub rows: Vec<Graded>,
    pub(crate) spending: Spending,
    pub(crate) indicators: Indicators,
    pub(crate) writes: BTreeMap<WriteKind, u64>,
    pub(crate) errors: BTreeMap<String, u64>,
    pub(crate) provider_filtered: u64,
    /// Why the rows cannot be weighted to their window.
    pub(crate) weights_unknown: Option<String>,
    /// One copy of each name, which the rows share.
    names: HashSet<Arc<str>>,
    groups: HashMap<GroupKey, u32>,
    campaigns: HashMap<String, u32>,
}

impl Sheet {
    /// A sheet for each of the run's agents.
    pub async fn load(store: &Store, run_id: &str, plan: &Plan) -> Result<Vec<Self>> {
        let snapshot = plan.snapshot(store, run_id).await?;
        let mut sheets: Vec<Self> = plan
            .agent_names()
            .iter()
            .map(|_| Self {
                weights_unknown: plan.weights_unknown(),
                ..Self::default()
            })
            .collect();
        let add_unit = |unit: StoredUnit, results: Vec<StoredResult>| {
            let mut reference: Reference = serde_json::from_str(&unit.reference)?;
            reference.weight = plan.weight_of(&reference);
            for result in results {
                let Some(sheet) = sheets.get_mut(result.key.agent as usize) else {
                    continue;
                };
                let Attempt { decision, writes } = serde_json::from_str(&result.body)?;
                for kind in writes {
                    *sheet.writes.entry(kind).or_default() += 1;
                }
                if result.key.repeat > 0 {
                    sheet.add_repeat(&reference, &decision);
                    continue;
                }
                sheet.add(&reference, &decision);
                if let Some(row) = reference.label.known().and(sheet.rows.last()) {
                    sheet
                        .indicators
                        .check(row, &decision, &unit.input, snapshot.as_ref())?;
                }
            }
            Ok(())
        };
        store.for_each_unit(run_id, add_unit).await?;
        Ok(sheets)
    }

    fn intern(&mut self, text: Option<&str>) -> Option<Arc<str>> {
        let text = text?;
        if !self.names.contains(text) {
            self.names.insert(text.into());
        }
        self.names.get(text).cloned()
    }

    pub(crate) fn add(&mut self, reference: &Reference, decision: &Decision) {
        self.spending.add(decision);
        let Some(label) = reference.label.known() else {
            return;
        };
        self.provider_filtered += u64::from(decision.was_filtered());
        if let Some(error) = &decision.error {
            *self.errors.entry(excerpt(error, 200)).or_default() += 1;
        }
        let rule = self.intern(reference.rule.as_deref());
        let organization = self.intern(reference.organization.as_deref());
        // A group is numbered by its first row. A finding with no rule stands alone.
        let mut group = self.rows.len() as u32;
        if let Some(campaign) = &reference.group {
            group = *self.campaigns.entry(campaign.clone()).or_insert(group);
        } else if let Some(rule) = &rule {
            let key = GroupKey {
                organization: organization.clone(),
                rule: rule.clone(),
                day: reference.closed_at.or(reference.created_at).map(day_of),
            };
            group = *self.groups.entry(key).or_insert(group);
        }
        let outcome = decision.outcome();
        let open = reference
            .closed_at
            .zip(reference.created_at)
            .map(|(closed, created)| closed.duration_since(created));
        let other_verdict = decision
            .verdict_raw
            .as_deref()
            .filter(|_| outcome == Outcome::OTHER)
            .map(|raw| excerpt(raw, 80));
        let row = Graded {
            other_verdict: self.intern(other_verdict.as_deref()),
            confidence: decision.confidence.filter(|_| outcome.is_answer()),
            attack_probability: decision.attack_probability,
            tier: decision.tier,
            weight: reference.weight.unwrap_or(1.0),
            held_out: reference.held_out,
            lookup: reference.lookup,
            closed_at: reference.closed_at,
            seconds_open: open
                .map(|open| open.as_secs_f64())
                .filter(|seconds| *seconds >= 0.0),
            rule,
            rule_name: self.intern(reference.rule_name.as_deref()),
            rule_seen: reference.rule_seen,
            source: self.intern(reference.source.as_deref()),
            severity: self.intern(reference.severity.as_deref()),
            organization,
            verified: VerifyEffect::of(label, decision),
            ..Graded::new(reference.finding_id.clone(), label, outcome, group)
        };
        self.rows.push(row);
    }

    fn add_repeat(&mut self, reference: &Reference, decision: &Decision) {
        self.spending.add(decision);
        if let Some(row) = self
            .rows
            .last_mut()
            .filter(|row| row.finding_id == reference.finding_id)
        {
            row.repeats.push(decision.outcome());
        }
    }
}
