//! The split by time into a training window and a test window.

use jiff::Timestamp;
use probative_core::text::plural;
use probative_core::{Error, Result, message, option};
use probative_history::{Card, History};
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
    pub train: &'a [Card],
    pub test: &'a [Card],
}

impl<'a> Windows<'a> {
    /// With a `limit`, the test window ends at that many labelled findings.
    pub fn of(history: &'a History, train_fraction: f64, limit: Option<usize>) -> Result<Self> {
        let cut = cut_of(history, train_fraction)?;
        let cards = &history.findings.cards;
        let (train, rest) = cards.split_at(cards.partition_point(|card| card.closed_at <= cut));

        let mut labelled = rest
            .iter()
            .enumerate()
            .filter(|(_, card)| card.label.known().is_some());
        let end = limit
            .and_then(|limit| labelled.nth(limit.saturating_sub(1)))
            .map_or(rest.len(), |(at, _)| at + 1);
        let test = &rest[..end];
        let Some(last) = test.last() else {
            let read = plural(cards.len() as u64, "finding");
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
            first_closed_at: cards[0].closed_at,
            cut,
            last_closed_at: last.closed_at,
            test_findings_raised_before_cut: raised_by(cut, history, test)?,
            left_out_by_limit: (rest.len() - end) as u64,
        };
        Ok(Self { split, train, test })
    }
}

/// The time at which the training window ends.
pub(crate) fn cut_of(history: &History, train_fraction: f64) -> Result<Timestamp> {
    let cards = &history.findings.cards;
    if cards.is_empty() {
        return Err(no_findings(history.notes.findings_outside_window));
    }
    // Each window gets at least one finding, where there are two.
    let wanted = (cards.len() as f64 * train_fraction).round() as usize;
    let train_size = wanted.min(cards.len() - 1).max(1);
    Ok(cards[train_size - 1].closed_at)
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
fn raised_by(cut: Timestamp, history: &History, cards: &[Card]) -> Result<Option<u64>> {
    let mut raised = None;
    for card in cards {
        if let Some(created_at) = history.findings.outline(card)?.finding.created_at {
            *raised.get_or_insert(0) += u64::from(created_at <= cut);
        }
    }
    Ok(raised)
}
