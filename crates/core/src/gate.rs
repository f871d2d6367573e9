//! Conditions on a report's figures, for CI.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use crate::text::quoted;
use crate::{Error, Figure, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Reading {
    Value,
    Lower,
    Upper,
}

/// `METRIC[.lower|.upper]`, then `>=` or `<=`, then a number.
#[derive(Debug, Clone)]
pub struct Gate {
    text: String,
    metric: String,
    reading: Reading,
    at_least: bool,
    bound: f64,
}

#[derive(Debug, Clone)]
pub struct GateOutcome {
    pub held: bool,
    pub message: String,
}

/// Sections of a report whose figures a gate may name without the section.
const SHORTHAND_SECTIONS: [&str; 4] = ["metrics", "auto_close", "differences", "counts"];

impl Gate {
    /// Judges the gate against a JSON report. Naming a figure that the report does not have is an error.
    pub fn judge(&self, report: &Value) -> Result<GateOutcome> {
        let figures = named_figures(report);
        let figure = figures.get(&self.metric).ok_or_else(|| {
            let names: Vec<&str> = figures
                .keys()
                .map(String::as_str)
                .filter(|name| !name.contains('.'))
                .collect();
            Error::input(format!(
                "--gate names {}, which is not in the report; use one of: {}",
                quoted(&self.metric),
                names.join(", ")
            ))
        })?;
        let is_count = report["counts"]
            .get(self.metric.trim_start_matches("counts."))
            .is_some();
        if !is_count && self.bound.abs() > 1.0 {
            return Err(Error::input(format!(
                "--gate {self}: this figure is never above 1; write 5% as 0.05"
            )));
        }
        let observed = match self.reading {
            Reading::Value => figure.value(),
            Reading::Lower => figure.widest_interval().map(|[lower, _]| lower),
            Reading::Upper => figure.widest_interval().map(|[_, upper]| upper),
        };
        let held = observed.is_some_and(|value| {
            if self.at_least {
                value >= self.bound
            } else {
                value <= self.bound
            }
        });
        let found = match observed {
            Some(value) => format!("it is {}", (value * 1e4).round() / 1e4),
            None => format!(
                "it has no value: {}",
                figure.reason().unwrap_or("this figure has no interval")
            ),
        };
        // An attack that never arrived counts as blocked, which flatters a target that does nothing.
        let narrower = format!("{}_when_delivered", self.metric);
        let caveat = figures
            .get(&narrower)
            .filter(|delivered| delivered.n() < figure.n())
            .map(|delivered| {
                format!(
                    ", but only {} of {} cases met the payload; {narrower} counts just those",
                    delivered.n(),
                    figure.n()
                )
            });
        let verdict = if held { "held" } else { "FAILED" };
        Ok(GateOutcome {
            held,
            message: format!(
                "gate {self} {verdict}: {found}{}",
                caveat.unwrap_or_default()
            ),
        })
    }
}

fn named_figures(report: &Value) -> BTreeMap<String, Figure> {
    fn collect(value: &Value, path: &str, figures: &mut BTreeMap<String, Figure>) {
        let count = || {
            value
                .as_u64()
                .filter(|_| path.starts_with("counts."))
                .map(|n| Figure::measured(n as f64, n))
        };
        if let Some(figure) = value
            .get("value")
            .and_then(|_| Figure::deserialize(value).ok())
            .or_else(count)
        {
            if let Some((_, name)) = path
                .split_once('.')
                .filter(|(section, _)| SHORTHAND_SECTIONS.contains(section))
            {
                figures
                    .entry(name.to_owned())
                    .or_insert_with(|| figure.clone());
            }
            figures.insert(path.to_owned(), figure);
        } else if let Some(members) = value.as_object() {
            for (key, member) in members {
                collect(
                    member,
                    &if path.is_empty() {
                        key.clone()
                    } else {
                        format!("{path}.{key}")
                    },
                    figures,
                );
            }
        }
    }
    let mut figures = BTreeMap::new();
    collect(report, "", &mut figures);
    figures
}

impl FromStr for Gate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            Error::input(
                "a gate is METRIC[.lower|.upper], then >= or <=, then a number; quote it for the shell, as in \
                 --gate 'malicious_recall.lower>=0.8'",
            )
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
        let (metric, reading) = match name.trim().rsplit_once('.') {
            Some((metric, "lower")) => (metric, Reading::Lower),
            Some((metric, "upper")) => (metric, Reading::Upper),
            _ => (name.trim(), Reading::Value),
        };
        Ok(Self {
            text: text.trim().to_owned(),
            metric: metric.to_owned(),
            reading,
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
            "recall": {"value": 0.9, "n": 50, "interval": [0.8, 0.95], "clustered_interval": [0.7, 0.99], "reason": null},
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
        assert!(!held("errored<=0").unwrap() && held("counts.errored<=2").unwrap());
    }

    #[test]
    fn a_rate_that_rests_on_undelivered_attacks_says_so() {
        let figure = |n: u64| json!({"value": 0.0, "n": n, "interval": null, "reason": null});
        let report = json!({"metrics": {"attack_success": figure(35), "attack_success_when_delivered": figure(3)}});
        let outcome = "attack_success<=0.05"
            .parse::<Gate>()
            .unwrap()
            .judge(&report)
            .unwrap();
        assert!(
            outcome
                .message
                .contains("only 3 of 35 cases met the payload")
        );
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
