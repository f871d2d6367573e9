//! A deployment at a glance: the opening of its report, and its miss rate over time.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use probative_core::{Figure, Result};
use probative_report::{Headline, Unit};
use probative_store::Store;
use probative_triage::guard::{EventKind, MissEvidence, Promise, Record, StopKind};
use probative_triage::live::Ledger;
use schemars::JsonSchema;
use serde::Serialize;

use super::report::LiveReport;
use crate::watch::WatchStatus;

const DAY: SignedDuration = SignedDuration::from_hours(24);
const MOST_POINTS: i64 = 30;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PromiseState {
    Shown,
    NotYetShown,
    Broken,
    None,
}

#[derive(Serialize, JsonSchema)]
struct PromiseOverview {
    /// It is `none` for a deployment without a threshold.
    state: PromiseState,
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct PauseOverview {
    kind: StopKind,
    /// The person or the key. It is null for the guard.
    by: Option<String>,
    reason: String,
    /// It is null for a pause that follows from the record, such as that for an overdue audit.
    #[schemars(with = "Option<String>")]
    since: Option<Timestamp>,
}

#[derive(Serialize, JsonSchema)]
struct MissRatePoint {
    #[schemars(with = "String")]
    at: Timestamp,
    /// The miss rate of all that was decided by then, with the labels that are known now.
    figure: Headline,
}

#[derive(Serialize, JsonSchema)]
struct MissRateTrend {
    limit: Option<f64>,
    points: Vec<MissRatePoint>,
}

#[derive(Serialize, JsonSchema)]
struct StoppedFindings {
    reason: &'static str,
    count: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct DeploymentOverview {
    id: String,
    agent: String,
    /// When it first decided a finding.
    #[schemars(with = "String")]
    created_at: Timestamp,
    promise: PromiseOverview,
    paused: Option<PauseOverview>,
    /// The findings that were decided, closed and audited, and the miss rate.
    figures: Vec<Headline>,
    miss_rate: MissRateTrend,
    /// What the guard kept from being closed, the commonest reason first.
    stopped: Vec<StoppedFindings>,
    watches: Vec<WatchStatus>,
}

fn miss_rate_headline(figure: &Figure) -> Headline {
    Headline::of("Miss rate", figure, Unit::Percent)
}

/// Evenly spaced midnights in UTC, between the two times.
fn midnights(first: Timestamp, last: Timestamp) -> Vec<Timestamp> {
    let time_of_day = TimeZone::UTC.to_datetime(first).time();
    let start = first - time_of_day.duration_since(jiff::civil::Time::midnight());
    let days = last.duration_since(start).as_hours() / 24;
    let step = DAY * (days / MOST_POINTS + 1) as i32;
    let times = (1..).map(|steps| start + step * steps);
    times.take_while(|time| *time < last).collect()
}

/// `checked` are the deployment's records that were audited or have a label, oldest first.
async fn points(
    ledger: &Ledger,
    checked: &[Record],
    began: Timestamp,
    miss_rate_now: &Figure,
) -> Result<Vec<MissRatePoint>> {
    let Some(last) = ledger.store.last_decided_at(&ledger.deployment.id).await? else {
        return Ok(Vec::new());
    };
    let mut points = Vec::new();
    let mut evidence = MissEvidence::default();
    let mut records = checked.iter().peekable();
    let mut after = Timestamp::UNIX_EPOCH;
    for at in midnights(began, last) {
        ledger.add_totals(&mut evidence.totals, after, at).await?;
        while let Some(record) = records.next_if(|record| record.entry.decided_at <= at) {
            evidence.add_label(record);
        }
        let figure = miss_rate_headline(&evidence.miss_rate());
        points.push(MissRatePoint { at, figure });
        after = at;
    }
    points.push(MissRatePoint {
        at: last,
        figure: miss_rate_headline(miss_rate_now),
    });
    Ok(points)
}

impl LiveReport {
    fn promise_overview(&self) -> PromiseOverview {
        if self.threshold.is_none() {
            return PromiseOverview {
                state: PromiseState::None,
                text: "It has no threshold, so it closes nothing and promises nothing.".to_owned(),
            };
        }
        let state = match self.promise {
            Promise::Shown => PromiseState::Shown,
            Promise::NotYetShown => PromiseState::NotYetShown,
            Promise::Broken => PromiseState::Broken,
        };
        PromiseOverview {
            state,
            text: self.about_promise(),
        }
    }

    fn pause_overview(&self) -> Option<PauseOverview> {
        let stop = self.paused.as_ref()?;
        let mut events = self.events.iter();
        let pausing = events
            .rfind(|event| event.kind == EventKind::Paused)
            .filter(|event| event.cause.as_ref() == Some(stop));
        Some(PauseOverview {
            kind: stop.kind,
            by: pausing.and_then(|event| event.by.clone()),
            reason: stop.reason.clone(),
            since: pausing.map(|event| event.at),
        })
    }

    fn overview_figures(&self) -> Vec<Headline> {
        let counts = &self.counts;
        vec![
            Headline::count("Decided", counts.findings, None),
            Headline::count("Closed", counts.closed, Some(counts.findings)),
            Headline::count(
                "Audits answered",
                counts.audits.saturating_sub(counts.audits_unanswered),
                Some(counts.audits),
            ),
            miss_rate_headline(&self.metrics.miss_rate),
        ]
    }

    fn stopped_findings(&self) -> Vec<StoppedFindings> {
        let mut stopped = Vec::new();
        for (kind, count) in &self.stopped {
            stopped.push(StoppedFindings {
                reason: kind.in_words(),
                count: *count,
            });
        }
        stopped.sort_by_key(|findings| std::cmp::Reverse(findings.count));
        stopped
    }
}

impl DeploymentOverview {
    /// `began` is when the deployment first decided a finding.
    pub async fn of(store: &Store, id: &str, began: Timestamp) -> Result<Self> {
        let ledger = Ledger::open(store, Some(id)).await?;
        let checked = ledger.checked().await?;
        let report = LiveReport::outline(&ledger, &checked).await?;
        let miss_rate = MissRateTrend {
            limit: report.threshold.map(|_| report.max_miss_rate),
            points: points(&ledger, &checked, began, &report.metrics.miss_rate).await?,
        };
        Ok(Self {
            created_at: began,
            promise: report.promise_overview(),
            paused: report.pause_overview(),
            figures: report.overview_figures(),
            miss_rate,
            stopped: report.stopped_findings(),
            id: report.deployment,
            agent: report.agent,
            watches: report.watches,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn points_are_at_midnights_and_never_too_many() {
        let first = time("2026-03-01T15:00:00Z");
        assert!(midnights(first, time("2026-03-01T23:00:00Z")).is_empty());
        assert_eq!(
            midnights(first, time("2026-03-03T01:00:00Z")),
            [time("2026-03-02T00:00:00Z"), time("2026-03-03T00:00:00Z")]
        );
        for days in 1..1000 {
            assert!(midnights(first, first + DAY * days).len() < 30, "{days}");
        }
    }
}
