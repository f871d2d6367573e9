//! The figures that the report of a verification opens with.

use probative_report::words::confidence;
use probative_report::{Document, Headline};
use serde_json::Value;

use crate::plan::Plan;

fn headlines_of_cases(report: &Value) -> Vec<Headline> {
    let counts = &report["counts"];
    let of_verified = |name: &str, key: &str| {
        let number = counts[key].as_u64().unwrap_or(0);
        Headline::count(name, number, counts["verified"].as_u64())
    };
    vec![
        of_verified("Upheld", "upheld"),
        of_verified("Revised", "revised"),
        of_verified("Overturned", "overturned"),
        of_verified("Undecided", "insufficient_context"),
    ]
}

fn headlines_of_artifact(artifact: &Value) -> Vec<Headline> {
    let text = |key: &str, lack: &'static str| artifact[key].as_str().unwrap_or(lack);
    vec![
        Headline::words("Result", text("relation", "undecided")),
        Headline::words("Blames", text("object", "nothing")),
        Headline::words("Confidence", confidence(artifact["confidence"].as_f64())),
    ]
}

/// Gives its opening to the report on many cases, or to the artifact of a single one.
pub fn add_opening(document: &mut Document, plan: &Plan) {
    document.opening.data.clone_from(&plan.source_name);
    if document.data["counts"].is_null() {
        document.read_headlines(headlines_of_artifact);
    } else {
        document.read_headlines(headlines_of_cases);
    }
}
