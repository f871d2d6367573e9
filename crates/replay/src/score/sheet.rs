//! One agent's stored results, reduced to what scoring needs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use probative_core::stats::Outcome;
use probative_core::text::excerpt;
use probative_core::{Disposition, Result};
use probative_store::Store;
use probative_triage::{Decision, Tier, WriteKind};

use super::cost::Spending;
use super::hallucination::Indicators;
use crate::Plan;
use crate::unit::{Attempt, Reference};

/// One labelled finding, and what the agent first said of it.
#[derive(Debug, Clone)]
pub struct Graded {
    pub finding_id: String,
    pub label: Disposition,
    pub outcome: Outcome,
    /// The words of a verdict outside the table.
    pub other_verdict: Option<Arc<str>>,
    pub confidence: Option<f64>,
    pub tier: Tier,
    pub lookup: Option<Disposition>,
    /// Shared by the findings of one organization, rule and day.
    pub group: u32,
    /// The number of findings that it stands for.
    pub weight: f64,
    pub held_out: bool,
    pub closed_at: Option<Timestamp>,
    pub seconds_open: Option<f64>,
    pub rule: Option<Arc<str>>,
    pub rule_name: Option<Arc<str>>,
    pub rule_seen: Option<bool>,
    pub source: Option<Arc<str>>,
    pub severity: Option<Arc<str>>,
    pub organization: Option<Arc<str>>,
    /// What it said when it was asked again.
    pub repeats: Vec<Outcome>,
}

impl Graded {
    /// A row of which nothing else is known.
    pub(crate) fn new(
        finding_id: String,
        label: Disposition,
        outcome: Outcome,
        group: u32,
    ) -> Self {
        let (other_verdict, rule, rule_name, source, severity, organization) = Default::default();
        let (confidence, lookup, closed_at, seconds_open, rule_seen, repeats) = Default::default();
        Self {
            finding_id,
            label,
            outcome,
            other_verdict,
            confidence,
            tier: Tier::Agent,
            lookup,
            group,
            weight: 1.0,
            held_out: false,
            closed_at,
            seconds_open,
            rule,
            rule_name,
            rule_seen,
            source,
            severity,
            organization,
            repeats,
        }
    }

    pub(crate) fn is_right(&self) -> bool {
        self.outcome.known() == Some(self.label)
    }

    /// A decision without a confidence is never closed at a threshold.
    pub(crate) fn is_closed_at(&self, threshold: f64) -> bool {
        self.outcome.is_harmless()
            && self
                .confidence
                .is_some_and(|confidence| confidence >= threshold)
    }
}

/// The UTC day, by which findings are grouped.
pub(crate) fn day_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(86_400)
}

type GroupKey = (Option<Arc<str>>, Arc<str>, Option<i64>);

#[derive(Debug, Default)]
pub struct Sheet {
    pub rows: Vec<Graded>,
    pub(crate) spending: Spending,
    pub(crate) verified: super::verification::Verified,
    pub(crate) indicators: Indicators,
    pub(crate) writes: BTreeMap<WriteKind, u64>,
    pub(crate) errors: BTreeMap<String, u64>,
    pub(crate) provider_filtered: u64,
    /// Why the rows cannot be weighted to their window.
    pub(crate) weights_unknown: Option<String>,
    names: HashSet<Arc<str>>,
    groups: HashMap<GroupKey, u32>,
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
        let add_unit = |unit: probative_store::StoredUnit,
                        results: Vec<probative_store::StoredResult>| {
            let mut reference: Reference = serde_json::from_str(&unit.reference)?;
            reference.weight = plan.weight_of(&reference);
            for result in results {
                let Some(sheet) = sheets.get_mut(result.key.agent as usize) else {
                    continue;
                };
                let Attempt { decision, writes } = serde_json::from_str(&result.body)?;
                writes
                    .into_iter()
                    .for_each(|kind| *sheet.writes.entry(kind).or_default() += 1);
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

    fn name(&mut self, text: Option<&str>) -> Option<Arc<str>> {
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
        self.verified.add(label, decision);
        self.provider_filtered += u64::from(decision.was_filtered());
        if let Some(error) = &decision.error {
            *self.errors.entry(excerpt(error, 200)).or_default() += 1;
        }
        let (rule, organization) = (
            self.name(reference.rule.as_deref()),
            self.name(reference.organization.as_deref()),
        );
        // A group is numbered by its first row. A finding with no rule stands alone.
        let alone = self.rows.len() as u32;
        let key = rule.clone().map(|rule| {
            (
                organization.clone(),
                rule,
                reference.closed_at.or(reference.created_at).map(day_of),
            )
        });
        let group = key.map_or(alone, |key| *self.groups.entry(key).or_insert(alone));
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
            other_verdict: self.name(other_verdict.as_deref()),
            confidence: decision.confidence.filter(|_| outcome.is_answer()),
            tier: decision.tier,
            weight: reference.weight.unwrap_or(1.0),
            held_out: reference.held_out,
            lookup: reference.lookup,
            closed_at: reference.closed_at,
            seconds_open: open
                .map(|open| open.as_secs_f64())
                .filter(|seconds| *seconds >= 0.0),
            rule,
            rule_name: self.name(reference.rule_name.as_deref()),
            rule_seen: reference.rule_seen,
            source: self.name(reference.source.as_deref()),
            severity: self.name(reference.severity.as_deref()),
            organization,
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
