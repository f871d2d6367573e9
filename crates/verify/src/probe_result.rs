//! What one query found.

use std::collections::BTreeSet;

use probative_core::text::excerpt;
use probative_telemetry::Missing;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::origin::{Rank, displacing};
use crate::signal::Signal;

const MOST_SIGNALS: usize = 6;
const MOST_POINTS: usize = 150;
const LONGEST_LINE: usize = 600;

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
        let stretch_length = points.len().div_ceil(MOST_POINTS).max(1);
        let points = points.chunks(stretch_length).filter_map(highest).collect();
        Self::Series { label, points }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Reading")]
pub struct ProbeResult {
    pub query: String,
    /// The query's object as the data spells it.
    pub object: String,
    pub source: String,
    /// The result, its most telling line first. An excerpt is always part of one of these.
    pub lines: Vec<String>,
    /// What could not be seen, when that leaves the query unanswered.
    pub missing: Option<String>,
    /// Whether a source failed, ran out of time or was cut at a limit.
    pub is_unfinished: bool,
    pub signals: Vec<Signal>,
    pub ranking: Vec<Rank>,
    /// The services that `dependencies` could see.
    pub seen: Vec<String>,
    /// Words of the strongest new error, to look for in the code.
    pub literal: Option<String>,
    pub picture: Option<Picture>,
}

impl ProbeResult {
    /// Adds a line. The source of the first line is the source of the result.
    pub(crate) fn say(&mut self, source: &str, line: String) {
        if self.lines.is_empty() {
            source.clone_into(&mut self.source);
        }
        self.lines.push(excerpt(&line, LONGEST_LINE));
    }

    /// Adds the strongest signals, each with its line.
    pub(crate) fn report<'a>(&mut self, signals: impl IntoIterator<Item = &'a Signal>) {
        let mut signals: Vec<&Signal> = signals.into_iter().collect();
        signals.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        // The best of each layer is kept, however many one layer has.
        let mut layers = BTreeSet::new();
        for (position, signal) in signals.into_iter().enumerate() {
            let is_best_of_layer = layers.insert(signal.layer);
            if position < MOST_SIGNALS || is_best_of_layer {
                self.say(&signal.source, signal.text.clone());
                self.signals.push(Signal {
                    text: excerpt(&signal.text, LONGEST_LINE),
                    ..signal.clone()
                });
            }
        }
    }

    /// Passes on what a source gave, and notes when it did not finish.
    pub(crate) fn take<'a, T>(&mut self, given: &'a Result<T, Missing>) -> Result<&'a T, Missing> {
        self.is_unfinished |= given.as_ref().is_err_and(|missing| missing.is_unfinished);
        given.as_ref().map_err(Missing::clone)
    }

    pub(crate) fn has_seen(&self, service: &str) -> bool {
        self.seen.iter().any(|seen| seen == service)
    }

    /// The service in the ranking whose evidence is strong enough to take the place of the blamed one.
    pub(crate) fn displacing(&self, blamed: Option<&str>) -> Option<&Rank> {
        let is_blamed_seen = blamed.is_some_and(|name| self.has_seen(name));
        displacing(&self.ranking, blamed, is_blamed_seen)
    }

    pub fn text(&self) -> String {
        let mut lines = self.lines.clone();
        if let Some(what) = &self.missing {
            lines.push(format!("Missing: {what}"));
        }
        if self.is_unfinished {
            lines.push("A source did not finish.".to_owned());
        }
        lines.join("\n")
    }
}
