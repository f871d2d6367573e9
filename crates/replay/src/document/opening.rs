//! The figures that a replay's report opens with.

use probative_report::{Document, Headline, Unit};
use serde_json::Value;

use crate::plan::Plan;

/// What stands in place of a share closed that is not shown to be safe. The summary gives the reason.
pub(super) const NONE_SAFE: &str = "none shown to be safe";

fn headlines(report: &Value) -> Vec<Headline> {
    let share = |name: &str, member: &Value| Headline::stored(name, member, Unit::Percent);
    let metrics = &report["metrics"];
    let auto_close = &report["auto_close"];
    let mut closed = share("Safely closed", &auto_close["share_closed"]);
    if closed.value.is_none() {
        NONE_SAFE.clone_into(&mut closed.shown);
    }
    let mut missed = share("Miss rate", &auto_close["miss_rate"]);
    if closed.value.is_none() && missed.value.is_none() {
        "no safe threshold".clone_into(&mut missed.shown);
    }
    vec![
        share("Recall on attacks", &metrics["malicious_recall"]),
        closed,
        missed,
        share("Headline accuracy", &metrics["headline_accuracy"]),
    ]
}

/// Gives the document of a replay or a score its opening.
pub fn add_opening(document: &mut Document, plan: &Plan) {
    document.opening.data = plan.data_name();
    document.read_headlines(headlines);
}
