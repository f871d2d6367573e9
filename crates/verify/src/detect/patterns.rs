//! Groups log lines by their pattern, and counts which pattern follows which.

use probative_telemetry::{Level, LogLine, Period};
use std::collections::{BTreeMap, HashMap};

/// The lines that share a pattern.
pub(super) struct Pattern<'a> {
    pub(super) before: usize,
    pub(super) during: usize,
    /// The latest of the lines.
    pub(super) sample: &'a LogLine,
}

impl Pattern<'_> {
    pub(super) fn is_error(&self) -> bool {
        self.sample.level > Level::Ordinary
    }

    pub(super) fn holds(&self, line: &LogLine) -> bool {
        line.pattern == self.sample.pattern && (line.level > Level::Ordinary) == self.is_error()
    }
}

/// The patterns of one object's lines.
#[derive(Default)]
pub(super) struct Patterns<'a> {
    pub(super) all: Vec<Pattern<'a>>,
    /// For two positions in `all`, how often the second pattern followed the first before the window.
    pub(super) successions: BTreeMap<(usize, usize), usize>,
}

impl<'a> Patterns<'a> {
    pub(super) fn of(lines: &'a [LogLine], window: &Period) -> Self {
        let mut patterns = Self::default();
        let mut positions = HashMap::new();
        let mut previous = None;
        for line in lines {
            let key = (line.pattern, line.level > Level::Ordinary);
            let position = *positions.entry(key).or_insert(patterns.all.len());
            if position == patterns.all.len() {
                patterns.all.push(Pattern {
                    before: 0,
                    during: 0,
                    sample: line,
                });
            }
            let found = &mut patterns.all[position];
            found.sample = line;
            if line.time >= window.start {
                found.during += 1;
                continue;
            }
            found.before += 1;
            if let Some(previous) = previous.filter(|previous| *previous != position) {
                let together = patterns.successions.entry((previous, position));
                *together.or_default() += 1;
            }
            previous = Some(position);
        }
        patterns
    }
}
