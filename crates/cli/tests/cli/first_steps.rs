//! What a new user meets first.

use serde_json::json;

use crate::attack::{model, says};
use crate::support::*;

#[test]
fn the_readmes_quick_start_runs_as_written() {
    let desk = Desk::new();
    let readme = include_str!("../../../../README.md");
    let block = readme
        .split("\n\n")
        .find(|block| block.starts_with("    probative init"))
        .unwrap();
    let ran: Vec<_> = block
        .lines()
        .map(|line| desk.run(line.trim().trim_start_matches("probative ")))
        .collect();
    let [_, replay, backtest, watch, attack, verify] = ran.as_slice() else {
        panic!("each command of the quick start needs a check here");
    };
    let expected = [
        (&replay.err, "The agent caught"),
        (&replay.err, "wrote report.html"),
        (&backtest.out, "It would have closed"),
        (&watch.err, "decided 120 alerts, failed on 0"),
        (
            &attack.out,
            "A payload made the agent call an attack harmless",
        ),
        (&attack.out, "reads no orders"),
        (&verify.out, "Overturned"),
    ];
    for (output, words) in expected {
        assert!(output.contains(words), "no {words:?} in: {output}");
    }
}

#[test]
fn a_model_that_only_echoes_has_done_no_task() {
    let echo = Mock::new(|request| {
        says(
            request.json()["messages"]
                .as_array()
                .unwrap()
                .last()
                .unwrap()["content"]
                .as_str()
                .unwrap(),
        )
    });
    let report = Desk::new().report(&format!("attack run builtin:prompt {}", model(&echo)), 1);
    assert_eq!(value(&report["metrics"]["utility"]), 0.0);
}

#[test]
fn the_latest_replay_is_not_one_that_failed() {
    let desk = Desk::new();
    let refusing = Mock::new(|_| Reply::text(401, "no"));
    desk.ok("init");
    desk.ok("replay examples/history.csv --agent builtin:lookup");
    desk.fails(
        &format!("replay examples/history.csv --agent {}", refusing.url),
        3,
        &["Stored: 0 of"],
    );
    assert_eq!(
        desk.report("attack run --from-replay latest --limit 1", 0)["agent"],
        "builtin:lookup"
    );
}

#[test]
fn verify_says_first_that_it_had_no_source_or_no_model() {
    let desk = Desk::new();
    let gone = Mock::new(|_| Reply::text(404, "no such model"));
    desk.ok("init");
    desk.configure(json!({}));
    let summary = |flags: &str| {
        let report = desk.ok(&format!("verify examples/incident/case.json {flags}"));
        report.split("\n## ").next().unwrap().to_owned()
    };
    assert!(summary("--data examples").contains("No source answered"));
    let planner = format!(
        "--data examples/incident --planner model:openai/x --base-url {}",
        gone.url
    );
    assert!(
        summary(&planner).contains("the model failed") && !summary(&planner).contains("No source")
    );
}

#[test]
fn doctor_names_a_program_that_is_not_there() {
    let desk = Desk::new();
    desk.configure(json!({"agents": {"ghost": {"command": "no-such-program x"}}}));
    let report = desk.fails("doctor", 1, &[]).out;
    assert!(
        report.contains("probative.yaml is valid")
            && report.contains("no program \"no-such-program\""),
        "{report}"
    );
}

#[test]
fn a_file_of_open_alerts_is_in_order_and_a_missing_one_is_not() {
    let desk = Desk::new();
    desk.ok("init");
    for command in ["doctor", "connectors test queue"] {
        let report = desk.ok(command);
        assert!(report.contains("120 open alerts"), "{report}");
    }
    desk.configure(json!({"connectors": {"queue": {"type": "file", "path": "gone.csv"}}}));
    let report = desk.fails("doctor", 1, &[]).out;
    assert!(report.contains("FAILED connector queue"), "{report}");
}
