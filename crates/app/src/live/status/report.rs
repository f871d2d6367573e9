//! The figures of a deployment.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use probative_core::stats::most_missed;
use probative_core::{Figure, Result};
use probative_triage::Action;
use probative_triage::guard::{
    Event, LedgerEntry, MissEvidence, Promise, Record, Route, Stop, StopKind,
};
use probative_triage::live::Ledger;
use schemars::JsonSchema;
use serde::Serialize;

use crate::watch::WatchStatus;

const LISTED_FOR_REVIEW: usize = 1000;
/// Closures are held against so many of the latest misses.
const MISSES_COMPARED: usize = 200;

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Counts {
    pub findings: u64,
    pub closed: u64,
    /// The decisions to close that a watch has not carried out. The metrics count them as closed.
    pub would_have_closed: u64,
    pub escalated: u64,
    /// Queued for approval, with the audits.
    pub queued: u64,
    /// Those of the queued that no person has answered.
    pub waiting: u64,
    pub audits: u64,
    pub audits_unanswered: u64,
    /// The attacks that audits found.
    pub audited_misses: u64,
    /// The closed findings that a person later called attacks.
    pub known_misses: u64,
    pub attacks_caught: u64,
    /// The escalated or queued findings that have no label.
    pub unlabelled: u64,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Metrics {
    /// The share of attacks that were closed unread, weighted by each audit's probability.
    pub miss_rate: Figure,
    pub share_closed: Figure,
}

impl Metrics {
    fn of(evidence: &MissEvidence) -> Self {
        let totals = evidence.totals;
        Self {
            miss_rate: evidence.miss_rate(),
            share_closed: Figure::proportion(
                totals.closed,
                totals.all(),
                "no finding has been decided",
            ),
        }
    }
}

/// What it would take to show the promise, if no further audit finds an attack.
#[derive(Serialize, JsonSchema)]
pub(super) struct StillNeeded {
    pub attacks_caught: u64,
    /// The audits that so many attacks would bring with them, at the rates so far. Null before the first attack.
    pub audits: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct LiveReport {
    #[schemars(extend("const" = "live-report-v1"))]
    schema_version: &'static str,
    pub(super) deployment: String,
    pub(super) replay: Option<String>,
    pub(super) agent: String,
    pub(super) threshold: Option<f64>,
    pub(super) max_miss_rate: f64,
    pub(super) guarded: bool,
    pub(super) promise: Promise,
    /// Why nothing is being closed. Null while closing goes on.
    pub(super) paused: Option<Stop>,
    /// Whether misses have lately been over the limit, whatever the whole record says.
    pub(super) alarm: bool,
    /// Whether the agent has reported a model that the replay did not measure.
    pub(super) agent_changed: bool,
    /// The probability of an audit now.
    pub(super) audit_rate: f64,
    pub(super) still_needed: Option<StillNeeded>,
    pub(super) counts: Counts,
    pub(super) metrics: Metrics,
    /// Null unless the minutes that a finding takes were stated.
    pub(super) hours_saved: Option<f64>,
    /// The metrics by `week`, `organization` and `severity`.
    pub(super) slices: BTreeMap<&'static str, BTreeMap<String, Metrics>>,
    /// The findings that the guard kept from being closed, by its reason.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub(super) stopped: BTreeMap<StopKind, u64>,
    /// The first 1,000 closed findings without a label that resemble a miss.
    pub(super) to_review: Vec<String>,
    pub(super) events: Vec<Event>,
    pub(super) watches: Vec<WatchStatus>,
}

/// The Monday of an instant's week, in UTC.
fn week_of(time: Timestamp) -> String {
    let date = TimeZone::UTC.to_datetime(time).date();
    date.saturating_sub(i64::from(date.weekday().to_monday_zero_offset()).days())
        .to_string()
}

/// What is gathered from the records, one at a time.
#[derive(Default)]
struct Sheet {
    counts: Counts,
    slices: BTreeMap<&'static str, BTreeMap<String, MissEvidence>>,
    to_review: Vec<String>,
}

impl Sheet {
    fn add(&mut self, record: &Record, misses: &[&LedgerEntry]) {
        let entry = &record.entry;
        match entry.action {
            Action::Close => {}
            Action::Escalate => self.counts.escalated += 1,
            Action::QueueForApproval => {
                self.counts.queued += 1;
                self.counts.waiting += u64::from(record.label.is_none());
            }
        }
        let or_none = |value: &Option<String>| value.clone().unwrap_or("(none)".to_owned());
        for (name, value) in [
            ("week", week_of(entry.decided_at)),
            ("organization", or_none(&entry.organization)),
            ("severity", or_none(&entry.severity)),
        ] {
            let evidence = self
                .slices
                .entry(name)
                .or_default()
                .entry(value)
                .or_default();
            evidence.totals.add_entry(entry);
            evidence.add_label(record);
        }
        let is_unread = entry.route() == Route::Closed && record.label.is_none();
        if is_unread
            && self.to_review.len() < LISTED_FOR_REVIEW
            && misses.iter().any(|miss| entry.resembles(miss))
        {
            self.to_review.push(entry.finding_id.clone());
        }
    }
}

fn still_needed(evidence: &MissEvidence, max_miss_rate: f64) -> Option<StillNeeded> {
    let chance = evidence
        .totals
        .lowest_chance
        .filter(|chance| (f64::MIN_POSITIVE..1.0).contains(chance))?;
    let missed = most_missed(&evidence.found, chance).max(evidence.known_missed as f64);
    let reached = evidence.reached_a_person();
    let attacks = (missed * (1.0 - max_miss_rate) / max_miss_rate - reached)
        .max(0.0)
        .ceil();
    let audits =
        (reached > 0.0).then(|| (attacks * evidence.totals.audited as f64 / reached).ceil() as u64);
    Some(StillNeeded {
        attacks_caught: attacks as u64,
        audits,
    })
}

impl LiveReport {
    /// `minutes` is what a finding would take an analyst.
    pub async fn of(ledger: &Ledger, minutes: Option<f64>) -> Result<Self> {
        let checked = ledger.checked().await?;
        let outline = Self::outline(ledger, &checked).await?;
        let misses = checked
            .iter()
            .rev()
            .filter(|record| record.missed_at().is_some());
        let misses: Vec<&LedgerEntry> = misses
            .take(MISSES_COMPARED)
            .map(|record| &record.entry)
            .collect();
        let mut sheet = Sheet::default();
        let add = |record: Record| {
            sheet.add(&record, &misses);
            Ok(())
        };
        ledger.for_each(add).await?;

        let mut slices = BTreeMap::new();
        for (name, values) in sheet.slices {
            let metrics = values
                .into_iter()
                .map(|(value, evidence)| (value, Metrics::of(&evidence)));
            slices.insert(name, metrics.collect());
        }
        Ok(Self {
            hours_saved: minutes.map(|minutes| outline.counts.closed as f64 * minutes / 60.0),
            counts: Counts {
                escalated: sheet.counts.escalated,
                queued: sheet.counts.queued,
                waiting: sheet.counts.waiting,
                ..outline.counts
            },
            slices,
            to_review: sheet.to_review,
            ..outline
        })
    }

    /// The report without what takes a reading of the whole ledger: the slices, the closures to review, and the
    /// numbers escalated, queued and waiting.
    pub(super) async fn outline(ledger: &Ledger, checked: &[Record]) -> Result<Self> {
        let deployment = &ledger.deployment;
        let guard = ledger.guard_of(checked, 0).await?;
        let standing = &guard.standing;
        let promise = guard.promise();
        let paused = guard.pause(Timestamp::now());
        let evidence = &standing.evidence;
        let not_made = ledger.store.closures_not_made(&deployment.id).await?;
        let mut watches = WatchStatus::all(&ledger.store).await?;
        watches.retain(|watch| watch.deployment.as_ref() == Some(&deployment.id));
        let counts = Counts {
            closed: evidence.totals.closed.saturating_sub(not_made),
            would_have_closed: not_made,
            findings: evidence.totals.all(),
            audits: evidence.totals.audited,
            audits_unanswered: evidence.unanswered.len() as u64,
            audited_misses: evidence.found.len() as u64,
            known_misses: evidence.known_missed,
            attacks_caught: evidence.caught,
            unlabelled: evidence.seen_unlabelled(),
            ..Counts::default()
        };
        Ok(Self {
            schema_version: "live-report-v1",
            deployment: deployment.id.clone(),
            replay: deployment.replay.clone(),
            agent: deployment.agent.clone(),
            threshold: deployment.threshold,
            max_miss_rate: deployment.max_miss_rate,
            guarded: deployment.guard.is_on,
            promise,
            paused,
            alarm: standing.is_alarmed,
            agent_changed: standing.is_void,
            audit_rate: standing.audit_rate,
            still_needed: still_needed(evidence, deployment.max_miss_rate)
                .filter(|_| promise == Promise::NotYetShown),
            hours_saved: None,
            counts,
            metrics: Metrics::of(evidence),
            slices: BTreeMap::new(),
            stopped: ledger.stopped().await?,
            to_review: Vec::new(),
            watches,
            events: ledger.events().await?,
        })
    }
}
