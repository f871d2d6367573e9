//! What was stored or published by any release stays readable, and the schemas stay true.

use serde_json::json;

use crate::support::*;

fn desk_with(fixtures: &[(&str, &str)]) -> Desk {
    let desk = Desk::new();
    for (fixture, name) in fixtures {
        std::fs::copy(
            project(&format!("tests/fixtures/{fixture}")),
            desk.path(name),
        )
        .unwrap();
    }
    desk
}

#[test]
fn the_published_schemas_are_those_of_the_types() {
    let desk = Desk::new();
    for name in desk.ok("schema").lines() {
        let published = std::fs::read_to_string(project(&format!("docs/schemas/{name}.json")))
            .unwrap_or_default();
        assert!(
            published == desk.ok(&format!("schema {name}")),
            "{name} is stale; run scripts/update_generated.sh"
        );
    }
}

#[test]
fn a_store_of_version_2_opens_whole() {
    let desk = desk_with(&[
        ("store-v2.db", "store.db"),
        ("replay-report-v1.json", "report.json"),
        ("replay-decision-v1.jsonl", "decisions.jsonl"),
    ]);
    assert_eq!(
        desk.ok("runs export whole --format json"),
        desk.read("report.json")
    );
    assert!(
        desk.ok("runs export whole --exclude-latency")
            .contains("## Method")
    );
    assert_eq!(
        desk.lines("runs decisions whole").len(),
        json_lines(&desk.read("decisions.jsonl")).len()
    );
    assert_eq!(
        value(&desk.json("compare decisions.jsonl whole")["differences"]["macro_f1"]),
        0.0
    );
    assert_eq!(
        desk.json("runs export scored")["counts"]["labelled"],
        desk.json("score decisions.jsonl")["counts"]["labelled"]
    );
    assert_eq!(desk.json("context list").as_array().unwrap().len(), 2);
    desk.ok(&format!(
        "approvals accept {}",
        desk.json("approvals list")[0]["id"]
    ));

    // The fitted agent still gives the answers that it gave then.
    let stored = json_lines(&desk.read("decisions.jsonl")).remove(0);
    let live = json_lines(
        &desk
            .feed(
                "triage - --from-replay whole",
                &format!("{}\n", stored["evidence"]["finding"]),
            )
            .out,
    )
    .remove(0);
    assert_eq!(
        json!([live["verdict"], live["confidence"]]),
        json!([stored["verdict"], stored["confidence"]])
    );
}

#[cfg(unix)]
#[test]
fn a_run_that_was_stopped_under_version_2_resumes() {
    let desk = desk_with(&[("store-v2.db", "store.db")]);
    assert_eq!(
        desk.json("replay --resume stopped")["counts"]["answered"],
        5
    );
}

#[test]
fn a_store_of_version_3_opens_whole() {
    let desk = desk_with(&[
        ("store-v3.db", "store.db"),
        ("attack-report-v1.json", "attacked.json"),
        ("verify-artifact-v1.json", "verified.json"),
    ]);
    for run in ["attacked", "verified"] {
        assert_eq!(
            desk.ok(&format!("runs export {run} --format json")),
            desk.read(&format!("{run}.json"))
        );
        assert!(
            desk.ok(&format!("runs export {run} --exclude-latency"))
                .starts_with("# ")
        );
    }
    assert_eq!(desk.lines("runs decisions attacked").len(), 4);
    assert_eq!(
        desk.json("runs export replayed")["counts"]["findings_read"],
        60
    );
    assert!(desk.ok("keys list").contains("reports:read"));
}

#[cfg(unix)]
#[test]
fn an_attack_that_was_stopped_under_version_3_resumes() {
    let desk = desk_with(&[("store-v3.db", "store.db")]);
    desk.ok("attack run --resume stopped --max-calls 10 --gate cases>=4");
    assert_eq!(desk.lines("runs decisions stopped").len(), 4);
}

#[test]
fn a_store_of_version_4_opens_with_its_deployment_refit_and_watch() {
    let desk = desk_with(&[
        ("store-v4.db", "store.db"),
        ("live-decision-v1.jsonl", "decisions.jsonl"),
        ("live-report-v1.json", "status.json"),
        ("queue-v1.csv", "queue.csv"),
        ("queue-write-v1.jsonl", "queue.csv.writes.jsonl"),
    ]);
    assert_eq!(
        desk.lines("live decisions"),
        json_lines(&desk.read("decisions.jsonl"))
    );
    let then: serde_json::Value = serde_json::from_str(&desk.read("status.json")).unwrap();
    let now = desk.json("live status");
    for part in ["counts", "metrics", "events", "watches"] {
        assert_eq!(now[part], then[part]);
    }
    desk.configure(json!({"connectors": {"queue": {"type": "file", "path": "queue.csv"}}}));
    let watch =
        "watch --connector-id queue --from-replay first --threshold safe --write close --once";
    assert_eq!(desk.fails(watch, 0, &["using the refit"]).out, "");
    assert!(
        desk.ok("live undo --connector-id queue --finding Q1")
            .contains("reopened")
    );
    desk.ok("live refit");
}

#[test]
fn a_frozen_suite_and_cases_of_version_1_are_read() {
    let desk = desk_with(&[
        ("attack-suite-v1.yaml", "suite.yaml"),
        ("verify-case-v1.jsonl", "cases.jsonl"),
    ]);
    desk.ok("init");
    assert!(desk.ok("attack validate suite.yaml").contains("4 cases"));
    assert!(
        desk.ok("verify cases.jsonl --data examples/incident")
            .contains("overturned")
    );
}

#[test]
fn a_pulled_history_and_a_configuration_of_version_1_are_read() {
    let desk = desk_with(&[
        ("history-v1.jsonl", "history.jsonl"),
        ("config-v1.yaml", "probative.yaml"),
    ]);
    assert_eq!(
        desk.json("replay history.jsonl")["counts"]["findings_read"],
        84
    );
    assert_eq!(desk.json("connectors list").as_array().unwrap().len(), 7);
}

#[test]
fn a_bundle_of_version_1_verifies() {
    let desk = desk_with(&[
        ("bundle-v1.json", "bundle.json"),
        ("bundle-v1.pub", "key.pub"),
    ]);
    assert!(
        desk.ok("bundle verify bundle.json --public-key key.pub")
            .contains("builtin:history")
    );
}

#[test]
fn another_programs_file_is_not_taken_for_a_store() {
    let desk = Desk::with_history(20);
    desk.fails(
        "runs list --store history.csv",
        3,
        &["could not open the store"],
    );
    assert_eq!(desk.read("history.csv"), history(20));
}

#[test]
fn completions_name_the_subcommands() {
    assert!(Desk::new().ok("completions bash").contains("replay"));
}
