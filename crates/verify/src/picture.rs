//! The chart of a finding.

use std::collections::BTreeMap;

use probative_telemetry::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_POINTS: usize = 150;
const SHORTEST_LEAD_IN: f64 = 45.0 * 60.0;
const SECONDS_AFTER: f64 = 15.0 * 60.0;
/// A shorter lead-in is made up from older points.
const FEWEST_BEFORE: usize = 10;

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
    pub(crate) fn label(&self) -> &str {
        let (Self::Series { label, .. } | Self::Bars { label, .. }) = self;
        label
    }

    /// The part of a series that lies around the window. Of a long one, each stretch keeps its most unusual point.
    pub(crate) fn around(label: String, points: &[(f64, f64)], window: &Period) -> Self {
        let position = |edge: f64| points.partition_point(|(time, _)| *time < edge);
        let lead_in = (4.0 * (window.end - window.start)).max(SHORTEST_LEAD_IN);
        let enough = position(window.start).saturating_sub(FEWEST_BEFORE);
        let first = position(window.start - lead_in).min(enough);
        let shown = &points[first..position(window.end + SECONDS_AFTER)];
        let level = shown.first().map_or(0.0, |(_, value)| *value);
        let distance = |point: &(f64, f64)| (point.1 - level).abs();
        let furthest = |stretch: &[(f64, f64)]| {
            let points = stretch.iter().copied();
            points.max_by(|a, b| distance(a).total_cmp(&distance(b)))
        };
        let stretch_length = shown.len().div_ceil(MOST_POINTS).max(1);
        let points = shown.chunks(stretch_length).filter_map(furthest).collect();
        Self::Series { label, points }
    }

    /// Sums `(time, count)` pairs over equal stretches of time.
    pub(crate) fn of_counts(
        what: &str,
        counts: impl Iterator<Item = (f64, f64)>,
        window: &Period,
    ) -> Self {
        let step = ((window.end - window.start) / 15.0).round().max(10.0);
        let mut sums: BTreeMap<i64, f64> = BTreeMap::new();
        for (time, count) in counts {
            let slot = ((time - window.start) / step).floor() as i64;
            *sums.entry(slot).or_default() += count;
        }
        let point = |(slot, sum)| (window.start + slot as f64 * step, sum);
        let points: Vec<_> = sums.into_iter().map(point).collect();
        Self::around(format!("{what} in each {step} s"), &points, window)
    }
}
