//! Numbers as a report says them.

use probative_core::Figure;
use probative_core::text::count;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Percent,
    Decimal,
    /// A difference of two percentages.
    Points,
    /// A difference of two decimals.
    Change,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            // Rounding must not turn "nearly all" into "all", or "a few" into "none".
            Self::Percent if value > 0.9995 && value < 1.0 => "over 99.9%".to_owned(),
            Self::Percent if value < 0.0005 && value > 0.0 => "under 0.1%".to_owned(),
            Self::Percent => format!("{:.1}%", value * 100.0),
            Self::Decimal => format!("{value:.3}"),
            Self::Points => format!("{:+.1} points", value * 100.0),
            Self::Change => format!("{value:+.3}"),
        }
    }

    pub fn range(self, [lower, upper]: [f64; 2]) -> String {
        format!(
            "{} to {}",
            self.show(lower).trim_end_matches(" points"),
            self.show(upper)
        )
    }
}

pub fn percent(value: f64) -> String {
    Unit::Percent.show(value)
}

/// A stated confidence, or "none". It is rounded down to the four decimals of the finest threshold, so that it never
/// seems to reach one that it falls short of.
pub fn confidence(value: Option<f64>) -> String {
    /// A sum may leave 0.85 as 0.8499999999999999.
    const SLACK: f64 = 1e-6;
    match value {
        Some(value) => ((value * 1e4 + SLACK).floor() / 1e4).to_string(),
        None => "none".to_owned(),
    }
}

/// A count with the words that agree with it, as in "1 was" and "1,200 were".
pub fn agreeing(n: u64, after_one: &str, after_several: &str) -> String {
    let words = if n == 1 { after_one } else { after_several };
    format!("{} {words}", count(n))
}

/// The note under a comparison's list of changes that shows only its first rows.
pub fn all_in_json(rows: usize, shown: usize) -> String {
    format!(
        "These are the first {shown} of {}. The comparison's JSON report has every one.",
        count(rows as u64)
    )
}

/// Why a figure has no value.
pub fn absence(figure: &Figure) -> String {
    figure.reason().unwrap_or("not measured").to_owned()
}

/// A figure with its widest interval, as in "91.0% (88.0% to 93.0%, n = 412)", or why it has no value.
pub fn figure(figure: &Figure, unit: Unit) -> String {
    let Some(value) = figure.value() else {
        return absence(figure);
    };
    format!("{} ({})", unit.show(value), evidence(figure, unit))
}

/// A figure's widest interval and sample size, as in "88.0% to 93.0%, n = 412".
pub(crate) fn evidence(figure: &Figure, unit: Unit) -> String {
    let interval = figure
        .widest_interval()
        .map(|interval| unit.range(interval) + ", ")
        .unwrap_or_default();
    format!("{interval}n = {}", count(figure.n()))
}

/// The warning for replies that name a model other than the one that was asked for.
pub fn other_models(names: &[String]) -> Option<String> {
    const MOST_NAMED: usize = 10;
    if names.is_empty() {
        return None;
    }
    let named = names[..names.len().min(MOST_NAMED)].join(", ");
    Some(format!(
        "Replies name another model than the one that was asked for: {named}. \
         The figures may be that model's."
    ))
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.2} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} minutes", seconds / 60.0),
        ..172_800.0 => format!("{:.1} hours", seconds / 3600.0),
        _ => format!("{:.1} days", seconds / 86_400.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confidence_is_short_and_never_rounded_up_to_a_threshold() {
        let shown = [0.1 + 0.2, 0.849_999_999_999_999_9, 0.998_39, 0.999_999, 1.0]
            .map(|value| confidence(Some(value)));
        assert_eq!(shown, ["0.3", "0.85", "0.9983", "0.9999", "1"]);
    }
}
