//! What one query found.

use probative_core::text::excerpt;
use probative_telemetry::Missing;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::origin::Rank;
use crate::signal::Signal;

const MOST_SIGNALS: usize = 6;
const MOST_POINTS: usize = 150;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Picture {
    /// `(seconds since 1970, value)`.
    Series {
        label: String,
        points: Vec<(f64, f64)>,
    },
    Bars {
        label: String,
        bars: Vec<(String, f64)>,
    },
}

impl Picture {
    /// Of a long series, the highest point of each stretch is kept.
    pub(crate) fn series(label: String, points: &[(f64, f64)]) -> Self {
        let highest =
            |stretch: &[(f64, f64)]| stretch.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1));
        Self::Series {
            label,
            points: points
                .chunks(points.len().div_ceil(MOST_POINTS).max(1))
                .filter_map(highest)
                .collect(),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reading {
    pub query: String,
    /// The query's object as the data spells it.
    pub object: String,
    pub source: String,
    /// The result, its most telling line first. An excerpt is always part of one of these.
    pub lines: Vec<String>,
    /// What could not be seen, when that leaves the query unanswered.
    pub missing: Option<String>,
    /// A source failed, ran out of time or was cut at a limit.
    pub is_unfinished: bool,
    pub signals: Vec<Signal>,
    pub ranking: Vec<Rank>,
    /// The services that `dependencies` could see.
    pub seen: Vec<String>,
    /// From the strongest new error: words to look for in the code.
    pub literal: Option<String>,
    pub picture: Option<Picture>,
}

impl Reading {
    pub(crate) fn say(&mut self, source: &str, line: String) {
        if self.lines.is_empty() {
            source.clone_into(&mut self.source);
        }
        self.lines.push(excerpt(&line, 600));
    }

    pub(crate) fn report<'a>(&mut self, signals: impl IntoIterator<Item = &'a Signal>) {
        let mut signals: Vec<&Signal> = signals.into_iter().collect();
        signals.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        // The best of each layer is kept, however many one layer has.
        for (at, signal) in signals.iter().enumerate() {
            if at < MOST_SIGNALS
                || signals[..at]
                    .iter()
                    .all(|earlier| earlier.layer != signal.layer)
            {
                self.say(&signal.source, signal.text.clone());
                self.signals.push(Signal {
                    text: excerpt(&signal.text, 600),
                    ..(*signal).clone()
                });
            }
        }
    }

    /// Passes on what a source gave, and notes when it did not finish.
    pub(crate) fn take<'a, T>(&mut self, given: &'a Result<T, Missing>) -> Result<&'a T, Missing> {
        self.is_unfinished |= given.as_ref().is_err_and(|missing| missing.is_unfinished);
        given.as_ref().map_err(Missing::clone)
    }

    pub fn text(&self) -> String {
        let notes = self
            .missing
            .iter()
            .map(|what| format!("Missing: {what}"))
            .chain(
                self.is_unfinished
                    .then(|| "A source did not finish.".to_owned()),
            );
        self.lines
            .iter()
            .cloned()
            .chain(notes)
            .collect::<Vec<_>>()
            .join("\n")
    }
}
