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

/// A stated confidence, to three decimals at most, or "none".
pub fn confidence(value: Option<f64>) -> String {
    match value {
        None => "none".to_owned(),
        // Rounding must not turn "nearly sure" into "sure".
        Some(value) if (0.9995..1.0).contains(&value) => "over 0.999".to_owned(),
        Some(value) if value > 0.0 && value < 0.0005 => "under 0.001".to_owned(),
        Some(value) => ((value * 1e3).round() / 1e3).to_string(),
    }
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
