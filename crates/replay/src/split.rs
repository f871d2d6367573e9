//! The split by time into a training window and a test window.

use jiff::Timestamp;
use probative_agent::Example;
use probative_core::text::plural;
use probative_core::{ClosedFinding, Error, Result, message, option};
use probative_history::History;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Split {
    pub train_fraction: f64,
    #[schemars(with = "String")]
    pub first_closed_at: Timestamp,
    /// Everything closed at or before this is the training window.
    #[schemars(with = "String")]
    pub cut: Timestamp,
    #[schemars(with = "String")]
    pub last_closed_at: Timestamp,
    /// The test findings that were still open at the cut. Null when none says when it was raised.
    pub test_findings_raised_before_cut: Option<u64>,
    /// Findings after the test window, which `--limit` ended early.
    pub left_out_by_limit: u64,
}

pub(crate) struct Windows<'a> {
    pub split: Split,
    pub train: &'a [ClosedFinding],
    pub test: &'a [ClosedFinding],
}

impl<'a> Windows<'a> {
    /// With a `limit`, the test window ends at that many labelled findings.
    pub fn of(history: &'a History, train_fraction: f64, limit: Option<usize>) -> Result<Self> {
        let findings = &history.findings[..];
        let Some(first) = findings.first() else {
            return Err(no_findings(history.notes.findings_outside_window));
        };
        // Each window gets at least one finding, where there are two.
        let wanted = (findings.len() as f64 * train_fraction).round() as usize;
        let train_size = wanted.min(findings.len() - 1).max(1);
        let cut = findings[train_size - 1].closure.closed_at;
        let (train, rest) =
            findings.split_at(findings.partition_point(|closed| closed.closure.closed_at <= cut));

        let mut labelled = rest
            .iter()
            .enumerate()
            .filter(|(_, closed)| closed.closure.label.known().is_some());
        let end = limit
            .and_then(|limit| labelled.nth(limit.saturating_sub(1)))
            .map_or(rest.len(), |(at, _)| at + 1);
        let test = &rest[..end];
        let Some(last) = test.last() else {
            let read = plural(findings.len() as u64, "finding");
            return Err(Error::input(message![
                format!(
                    "the test window is empty: of {read}, none was closed after the cut ({cut}). "
                ),
                "Lower ",
                option("train_fraction"),
                ", or use a longer history with exact close times",
            ]));
        };
        let split = Split {
            train_fraction,
            first_closed_at: first.closure.closed_at,
            cut,
            last_closed_at: last.closure.closed_at,
            test_findings_raised_before_cut: raised_by(cut, test),
            left_out_by_limit: (rest.len() - end) as u64,
        };
        Ok(Self { split, train, test })
    }
}

fn no_findings(outside_window: u64) -> Error {
    let cause = match outside_window {
        0 => "there are no closed findings in the window; widen it with ".to_owned(),
        n => format!(
            "none of the {} was closed in the window; widen ",
            plural(n, "finding")
        ),
    };
    Error::input(message![cause, option("since"), " and ", option("until")])
}

/// How many of the findings were raised at or before `cut`. `None` when none says when it was raised.
fn raised_by(cut: Timestamp, findings: &[ClosedFinding]) -> Option<u64> {
    let mut times = findings
        .iter()
        .filter_map(|closed| closed.finding.created_at)
        .peekable();
    times.peek()?;
    Some(times.filter(|raised| *raised <= cut).count() as u64)
}

/// The labelled findings, as agents and baselines learn from them.
pub(crate) fn examples(findings: &[ClosedFinding]) -> Vec<Example<'_>> {
    let labelled = findings
        .iter()
        .filter_map(|closed| Some((&closed.finding, closed.closure.label.known()?)));
    labelled
        .map(|(finding, label)| Example { finding, label })
        .collect()
}
