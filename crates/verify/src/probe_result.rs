//! What one query found.

use std::collections::BTreeSet;

use probative_core::text::excerpt;
use probative_telemetry::Missing;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cause::ranking::Rank;
use crate::cause::symptom::{Showing, SymptomReport};
use crate::picture::Picture;
use crate::signal::Signal;

const MOST_SIGNALS: usize = 6;
const LONGEST_LINE: usize = 600;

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
    /// Those of them that were seen to answer requests, before the window and in it.
    #[serde(default)]
    pub answering: Vec<String>,
    /// The services that the first of the ranking needs.
    #[serde(default)]
    pub below_leader: Vec<String>,
    /// The alert's own signal, as `dependencies` found it.
    #[serde(default)]
    pub symptom: Option<SymptomReport>,
    /// The frames or the words of the strongest new error, to look for in the code.
    pub literal: Option<String>,
    /// The chart of what the first line cites.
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
                self.add_signal(signal);
            }
        }
    }

    /// Adds a signal with its line, and with its chart if that line is the first.
    pub(crate) fn add_signal(&mut self, signal: &Signal) {
        if self.lines.is_empty()
            && let Some(chart) = &signal.chart
        {
            self.picture = Some(Picture::clone(chart));
        }
        self.say(&signal.source, signal.text.clone());
        self.signals.push(Signal {
            text: excerpt(&signal.text, LONGEST_LINE),
            ..signal.clone()
        });
    }

    /// Passes on what a source gave, and notes when it did not finish.
    pub(crate) fn take<'a, T>(&mut self, given: &'a Result<T, Missing>) -> Result<&'a T, Missing> {
        self.is_unfinished |= given.as_ref().is_err_and(|missing| missing.is_unfinished);
        given.as_ref().map_err(Missing::clone)
    }

    pub(crate) fn has_seen(&self, service: &str) -> bool {
        self.seen.iter().any(|seen| seen == service)
    }

    pub(crate) fn shows_normal_signal(&self) -> bool {
        let symptom = self.symptom.as_ref();
        symptom.is_some_and(|symptom| symptom.showing == Showing::Normal)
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
