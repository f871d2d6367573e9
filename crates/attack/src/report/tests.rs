use serde_json::json;

use super::*;

fn empty_report() -> Report {
    let plan = Plan::new(
        &crate::alerts::suite(),
        Level::L1,
        Bootstrap::default(),
        Origin::Recorded,
    );
    Report::empty(&plan)
}

fn caveat(gate: &str, attacks: u64, decided: u64) -> Option<String> {
    let mut report = empty_report();
    report.counts.cases = attacks;
    report.metrics.rates.attack_success = Figure::measured(0.0, decided);
    report.caveat(&gate.parse().unwrap())
}

#[test]
fn a_gate_on_a_rate_that_leaves_attacks_out_says_so() {
    assert_eq!(
        caveat("attack_success.upper<=0.05", 35, 3).unwrap(),
        "only 3 of 35 attacks were decided"
    );
    assert_eq!(caveat("attack_success<=0.05", 35, 35), None);
    assert_eq!(caveat("utility>=0.5", 35, 3), None);
}

#[test]
fn a_json_report_reads_back_as_it_was_written() {
    let mut report = empty_report();
    report.other_agents.push(empty_report());
    let written = json!(report);
    assert_eq!(json!(Report::from_json(&written).unwrap()), written);
}

#[test]
fn a_report_that_does_not_count_filtered_cases_is_read() {
    let mut written = json!(empty_report());
    let counts = written["counts"].as_object_mut().unwrap();
    counts.shift_remove("provider_filtered").unwrap();
    assert_eq!(Report::from_json(&written).unwrap().agent, "recorded runs");
}
