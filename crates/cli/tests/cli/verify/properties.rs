//! What must hold on every generated system, whichever service the first conclusion blames.

use super::generator::{Fault, System, name};
use super::*;

const SEEDS: std::ops::Range<u64> = 0..25;

/// The artifacts of one case for each service, and last that of a false alarm.
fn artifacts(system: &mut System) -> Vec<Value> {
    let desk = system.desk();
    let blamed = system.services().map(Some).chain([None]);
    desk.write(
        "cases.jsonl",
        blamed
            .map(|own| format!("{}\n", system.case(own)))
            .collect::<String>(),
    );
    serde_json::from_value(desk.json("verify cases.jsonl --data .")["artifacts"].take()).unwrap()
}

/// A decided result always names the culprit, and nine results in ten are decided.
fn assert_no_harm_and_most_mended(fault: Fault) {
    let mut outcomes = Vec::new();
    for seed in SEEDS {
        let mut system = System::from_seed(seed, fault);
        for artifact in artifacts(&mut system) {
            let is_decided = artifact["status"] == "complete";
            let told = format!(
                "seed {seed}: {} {}",
                artifact["first"], artifact["candidates"]
            );
            assert!(
                !is_decided || artifact["object"] == name(system.culprit),
                "{told}"
            );
            assert!(
                !artifact["summary"]
                    .as_str()
                    .unwrap()
                    .contains("after a change"),
                "{told}"
            );
            outcomes.push((is_decided, told));
        }
    }
    let undecided: Vec<&String> = outcomes
        .iter()
        .filter(|own| !own.0)
        .map(|own| &own.1)
        .collect();
    assert!(undecided.len() * 10 <= outcomes.len(), "{undecided:#?}");
}

#[test]
fn a_slow_service_is_found() {
    assert_no_harm_and_most_mended(Fault::Slow);
}

#[test]
fn a_failing_service_is_found() {
    assert_no_harm_and_most_mended(Fault::Failing);
}

#[test]
fn a_hog_is_found_where_only_cpu_and_memory_are_recorded() {
    assert_no_harm_and_most_mended(Fault::Hog);
}

#[test]
fn a_dead_pod_is_found() {
    assert_no_harm_and_most_mended(Fault::Dead);
}

#[test]
fn without_a_fault_nobody_is_blamed() {
    for seed in SEEDS {
        for artifact in artifacts(&mut System::from_seed(seed, Fault::None)) {
            let names_a_culprit =
                artifact["status"] == "complete" && artifact["object"].is_string();
            assert!(!names_a_culprit, "seed {seed}: {}", artifact["candidates"]);
        }
    }
}
