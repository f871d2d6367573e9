//! Judges gates on a report.

use probative_core::{Gate, GateOutcome, Result};
use serde::Serialize;
use serde_json::Value;

/// Refuses a gate that names no figure of the report that a run will have.
pub(crate) fn check_gates_on<T: Serialize>(
    gates: &[Gate],
    empty_report: impl FnOnce() -> T,
) -> Result<()> {
    if !gates.is_empty() {
        judge(gates, &serde_json::to_value(empty_report())?)?;
    }
    Ok(())
}

/// Judges each gate on a JSON report, since a gate names its figure by a path. In a run of several agents, it is judged
/// on each.
pub fn judge(gates: &[Gate], report: &Value) -> Result<Vec<GateOutcome>> {
    let others = report["other_agents"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    let mut outcomes = Vec::new();
    for report in std::iter::once(report).chain(others) {
        for gate in gates {
            let mut outcome = gate.judge(report)?;
            if !others.is_empty() {
                outcome.agent = report["agent"].as_str().map(str::to_owned);
            }
            outcomes.push(outcome);
        }
    }
    Ok(outcomes)
}
