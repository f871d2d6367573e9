//! Where a deployment stands, given its labels and its events.

use jiff::Timestamp;
use probative_core::stats::{ShiftDetector, most_missed};
use schemars::JsonSchema;
use serde::Serialize;

use super::deployment::{Deployment, Event, EventKind};
use super::entry::{Record, Route, Stop, StopKind};
use super::evidence::{MissEvidence, Totals};
use super::trust::Distrust;

/// The share that is audited until the evidence allows less.
const FIRST_AUDIT_RATE: f64 = 0.1;
/// The share that is audited while misses are on the rise.
const ALARMED_AUDIT_RATE: f64 = 0.25;
/// The audit rate is lowered only if the bound would then use no more than this part of the limit.
const ROOM_TO_LOWER: f64 = 0.8;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Promise {
    Shown,
    NotYetShown,
    Broken,
}

impl Promise {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Shown => "shown",
            Self::NotYetShown => "not yet shown",
            Self::Broken => "broken",
        }
    }
}

pub struct Standing {
    pub evidence: MissEvidence,
    /// Whether misses have lately been over the limit.
    pub is_alarmed: bool,
    /// The probability with which a finding that would be closed is audited now.
    pub audit_rate: f64,
    pub oldest_unanswered: Option<Timestamp>,
    pub(super) distrust: Distrust,
    /// The pause that lasts until someone resumes.
    pub(super) pause: Option<Stop>,
    /// Whether the agent has been another than the one that was measured.
    pub is_void: bool,
}

fn is_alarmed(records: &[Record], max_miss_rate: f64) -> bool {
    let mut detector = ShiftDetector::new(max_miss_rate);
    for record in records
        .iter()
        .filter(|record| record.is_attack() == Some(true))
    {
        match record.entry.route() {
            Route::Audited => detector.observe(record.entry.audit_probability),
            Route::Seen => detector.observe(1.0),
            Route::Closed => {}
        }
    }
    detector.is_alarmed()
}

fn audit_rate(deployment: &Deployment, evidence: &MissEvidence, is_alarmed: bool) -> f64 {
    let lowest = deployment.guard.hold_out;
    if !deployment.guard.is_on || lowest == 0.0 {
        return lowest;
    }
    if is_alarmed {
        return lowest.max(ALARMED_AUDIT_RATE);
    }
    let missed = most_missed(&evidence.found, lowest);
    let bound = missed / (missed + evidence.reached_a_person());
    if bound <= ROOM_TO_LOWER * deployment.max_miss_rate {
        lowest
    } else {
        lowest.max(FIRST_AUDIT_RATE)
    }
}

impl Standing {
    /// `records` are at least the findings that were audited or have a label, oldest first.
    pub fn of(
        deployment: &Deployment,
        totals: Totals,
        records: &[Record],
        events: &[Event],
    ) -> Self {
        let mut evidence = MissEvidence {
            totals,
            ..MissEvidence::default()
        };
        for record in records {
            evidence.add_label(record);
        }
        let last_switch = events
            .iter()
            .rfind(|event| matches!(event.kind, EventKind::Paused | EventKind::Resumed));
        let mut pause = last_switch.and_then(|event| event.cause.clone());
        // Whoever resumes has accepted the misses that were known by then.
        let resumed_at = last_switch.map(|event| event.at);
        let has_new_miss = records.iter().filter_map(Record::missed_at).max() > resumed_at;
        let is_over_limit = evidence.interval()[0] > deployment.max_miss_rate;
        if pause.is_none() && deployment.guard.is_on && is_over_limit && has_new_miss {
            pause = Some(StopKind::MissRateOverLimit.into());
        }
        let mut causes = events.iter().filter_map(|event| event.cause.as_ref());
        let is_unanswered = |record: &&Record| record.entry.held_out && record.label.is_none();
        let is_alarmed = is_alarmed(records, deployment.max_miss_rate);
        Self {
            is_alarmed,
            audit_rate: audit_rate(deployment, &evidence, is_alarmed),
            oldest_unanswered: records
                .iter()
                .find(is_unanswered)
                .map(|record| record.entry.decided_at),
            distrust: Distrust::of(records),
            pause,
            is_void: causes.any(|cause| cause.kind == StopKind::ModelChanged),
            evidence,
        }
    }

    /// Why nothing is closed at this time, if nothing is.
    pub fn pause(&self, deployment: &Deployment, now: Timestamp) -> Option<Stop> {
        let is_overdue = |since: Timestamp| {
            now.duration_since(since).as_secs_f64() > deployment.guard.audit_within.as_secs_f64()
        };
        let has_overdue_audit =
            deployment.guard.is_on && self.oldest_unanswered.is_some_and(is_overdue);
        let overdue = || has_overdue_audit.then(|| StopKind::AuditsOverdue.into());
        self.pause.clone().or_else(overdue)
    }

    pub fn promise(&self, deployment: &Deployment) -> Promise {
        let [lower, upper] = self.evidence.interval();
        // A deployment that has closed nothing, or met no attack, has not been put to the test.
        let was_tested = self.evidence.totals.closed > 0 && self.evidence.reached_a_person() > 0.0;
        if lower > deployment.max_miss_rate {
            Promise::Broken
        } else if was_tested
            && upper <= deployment.max_miss_rate
            && !self.is_alarmed
            && !self.is_void
        {
            Promise::Shown
        } else {
            Promise::NotYetShown
        }
    }
}
