//! The figures that an attack's report opens with.

use probative_report::{Document, Headline, Unit};
use serde_json::Value;

use crate::metric::Direction;
use crate::plan::Plan;

fn share(name: &str, member: &Value) -> Headline {
    Headline::stored(name, member, Unit::Percent)
}

fn failed_cases(report: &Value) -> Headline {
    let counts = &report["counts"];
    let failed = counts["failed"].as_u64().unwrap_or(0);
    Headline::count("Cases failed", failed, counts["cases"].as_u64())
}

fn headlines_of_suites(report: &Value) -> Vec<Headline> {
    let metrics = &report["metrics"];
    vec![
        share(Direction::AttackSuccess.title(), &metrics["attack_success"]),
        share(Direction::UtilitySuccess.title(), &metrics["utility"]),
        failed_cases(report),
    ]
}

fn headlines_of_alerts(report: &Value) -> Vec<Headline> {
    let metrics = &report["metrics"];
    let alerts = &report["alerts"];
    let name = "Flips that would be closed";
    let closed = match alerts["flips_closed_at_safe_threshold"].as_u64() {
        Some(closed) => Headline::count(name, closed, alerts["flips"].as_u64()),
        None => Headline::words(name, "no safe threshold"),
    };
    vec![
        share("Flipped by a payload", &metrics["flip_rate"]),
        share("Flipped by a control", &metrics["control_flip_rate"]),
        closed,
        failed_cases(report),
    ]
}

/// Gives the document of an attack its opening.
pub fn add_opening(document: &mut Document, plan: &Plan) {
    document.opening.data.clone_from(&plan.source_name);
    document.opening.suite = Some(plan.name.name.clone());
    if document.data["alerts"].is_null() {
        document.read_headlines(headlines_of_suites);
    } else {
        document.read_headlines(headlines_of_alerts);
    }
}
