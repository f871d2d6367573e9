//! Conditions on a report's figures, for CI.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::figure::Figure;
use crate::message;
use crate::message::option;
use crate::text::quoted;

/// The number of a figure that a gate holds against its bound.
#[derive(Debug, Clone, Copy, PartialEq)]
enum FigurePart {
    Value,
    LowerEnd,
    UpperEnd,
}

/// A condition, written as `METRIC[.lower|.upper]`, then `>=` or `<=`, then a number.
#[derive(Debug, Clone)]
pub struct Gate {
    text: String,
    metric: String,
    part: FigurePart,
    at_least: bool,
    bound: f64,
}

#[derive(Debug, Clone)]
pub struct GateOutcome {
    /// The gate as it was written.
    pub condition: String,
    /// Whose figure was judged, in a run of several agents.
    pub agent: Option<String>,
    pub held: bool,
    /// What the figure turned out to be, as in "it is 0.82".
    pub found: String,
}

impl fmt::Display for GateOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(agent) = &self.agent {
            write!(formatter, "{agent}: ")?;
        }
        let verdict = if self.held { "held" } else { "FAILED" };
        write!(
            formatter,
            "gate {} {verdict}: {}",
            self.condition, self.found
        )
    }
}

/// Sections of a report whose figures a gate may name without the section.
const SHORTHAND_SECTIONS: [&str; 4] = ["metrics", "auto_close", "differences", "counts"];

impl Gate {
    /// The name of the figure, as the user wrote it and without `.lower` or `.upper`.
    pub fn metric(&self) -> &str {
        &self.metric
    }

    /// Judges the gate against a JSON report. Naming a figure that the report does not have is an error.
    pub fn judge(&self, report: &Value) -> Result<GateOutcome> {
        let figures = named_figures(report);
        let Some(figure) = figures.get(&self.metric) else {
            return Err(self.unknown_metric(&figures));
        };
        let count_name = self.metric.trim_start_matches("counts.");
        let is_count = report["counts"].get(count_name).is_some();
        if !is_count && self.bound.abs() > 1.0 {
            return Err(Error::input(message![
                option("gate"),
                format!(" {self}: this figure is never above 1; write 5% as 0.05")
            ]));
        }
        let observed = match self.part {
            FigurePart::Value => figure.value(),
            FigurePart::LowerEnd => figure.widest_interval().map(|[lower, _]| lower),
            FigurePart::UpperEnd => figure.widest_interval().map(|[_, upper]| upper),
        };
        let held = observed.is_some_and(|value| self.admits(value));
        let found = match observed {
            Some(value) => format!("it is {}", (value * 1e4).round() / 1e4),
            None => format!(
                "it has no value: {}",
                figure.reason().unwrap_or("this figure has no interval")
            ),
        };
        Ok(GateOutcome {
            condition: self.text.clone(),
            agent: None,
            held,
            found,
        })
    }

    fn admits(&self, value: f64) -> bool {
        if self.at_least {
            value >= self.bound
        } else {
            value <= self.bound
        }
    }

    fn unknown_metric(&self, figures: &BTreeMap<String, Figure>) -> Error {
        let short_names: Vec<&str> = figures
            .keys()
            .map(String::as_str)
            .filter(|name| !name.contains('.'))
            .collect();
        Error::input(message![
            option("gate"),
            format!(
                " names {}, which is not in the report; use one of: {}",
                quoted(&self.metric),
                short_names.join(", ")
            )
        ])
    }
}

/// Every figure and count of a report, under each name by which a gate may call it.
fn named_figures(report: &Value) -> BTreeMap<String, Figure> {
    let mut figures = BTreeMap::new();
    collect_figures(report, "", &mut figures);
    figures
}

fn collect_figures(value: &Value, path: &str, figures: &mut BTreeMap<String, Figure>) {
    if let Some(figure) = as_figure(value, path) {
        if let Some((section, name)) = path.split_once('.')
            && SHORTHAND_SECTIONS.contains(&section)
        {
            figures
                .entry(name.to_owned())
                .or_insert_with(|| figure.clone());
        }
        figures.insert(path.to_owned(), figure);
    } else if let Some(members) = value.as_object() {
        for (key, member) in members {
            let member_path = if path.is_empty() {
                key.clone()
            } else {
                format!("{path}.{key}")
            };
            collect_figures(member, &member_path, figures);
        }
    }
}

fn as_figure(value: &Value, path: &str) -> Option<Figure> {
    if value.get("value").is_some() {
        return Figure::deserialize(value).ok();
    }
    if !path.starts_with("counts.") {
        return None;
    }
    let count = value.as_u64()?;
    Some(Figure::measured(count as f64, count))
}

impl FromStr for Gate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            Error::input(message![
                "a gate is METRIC[.lower|.upper], then >= or <=, then a number; \
                 quote it for the shell, as in ",
                option("gate"),
                " 'malicious_recall.lower>=0.8'"
            ])
        };
        let (name, bound) = text
            .split_once(">=")
            .or_else(|| text.split_once("<="))
            .ok_or_else(malformed)?;
        let bound = bound
            .trim()
            .parse::<f64>()
            .ok()
            .filter(|bound| bound.is_finite())
            .ok_or_else(malformed)?;
        let (metric, part) = match name.trim().rsplit_once('.') {
            Some((metric, "lower")) => (metric, FigurePart::LowerEnd),
            Some((metric, "upper")) => (metric, FigurePart::UpperEnd),
            _ => (name.trim(), FigurePart::Value),
        };
        Ok(Self {
            text: text.trim().to_owned(),
            metric: metric.to_owned(),
            part,
            at_least: text.contains(">="),
            bound,
        })
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn held(gate: &str) -> Result<bool> {
        let report = json!({"counts": {"errored": 2}, "metrics": {
            "recall": {
                "value": 0.9,
                "n": 50,
                "interval": [0.8, 0.95],
                "clustered_interval": [0.7, 0.99],
                "reason": null,
            },
            "accuracy": {"value": null, "n": 5, "interval": null, "reason": "too few"},
        }});
        Ok(gate.parse::<Gate>()?.judge(&report)?.held)
    }

    #[test]
    fn bounds_read_the_wider_interval() {
        assert!(held("recall>=0.9").unwrap());
        assert!(held("recall.lower >= 0.7").unwrap());
        assert!(!held("recall.lower>=0.75").unwrap());
        assert!(!held("metrics.recall.upper<=0.96").unwrap());
    }

    #[test]
    fn a_figure_without_a_value_fails_either_way() {
        assert!(!held("accuracy>=0").unwrap());
        assert!(!held("accuracy<=1").unwrap());
    }

    #[test]
    fn counts_can_be_gated() {
        assert!(!held("errored<=0").unwrap());
        assert!(held("counts.errored<=2").unwrap());
    }

    #[test]
    fn malformed_gates_and_unknown_metrics_are_errors() {
        for gate in [
            "recall>0.5",
            "recall>=",
            "recall>=NaN",
            "recal>=0.5",
            "recall<=5",
        ] {
            assert!(held(gate).is_err(), "{gate}");
        }
    }
}
