//! Which of two agents is better.

use serde_json::json;

use crate::support::*;

/// An agent that is right, but for the attacks whose number divides by `every`.
fn missing_attacks(every: usize) -> Mock {
    Mock::new(move |request| {
        if number_of(request).is_multiple_of(every) {
            Reply::json(json!({"verdict": "fp"}))
        } else {
            right_answer(request)
        }
    })
}

#[test]
fn a_regression_is_found_named_and_gated() {
    let desk = Desk::with_history(400);
    let old = Mock::new(right_answer);
    let new = missing_attacks(4);
    desk.ok(&format!(
        "replay history.csv --agent {} --name old",
        old.url
    ));
    desk.ok(&format!(
        "replay history.csv --agent {} --name new",
        new.url
    ));
    let comparison = desk.json("compare old new");
    assert_eq!(
        comparison["overall"]["conclusion"],
        json!("first_is_better")
    );
    assert_eq!(value(&comparison["differences"]["malicious_recall"]), -0.5);
    assert_eq!(
        comparison["rules"],
        json!([{"rule": "R0", "shared": 30, "better": 0, "worse": 30}])
    );
    assert_eq!(comparison["worse"][0]["finding_id"], "F0280");
    desk.fails(
        "compare old new --gate 'malicious_recall.lower>=-0.02'",
        1,
        &["FAILED"],
    );
    desk.ok("compare new old --gate 'malicious_recall.lower>=0.2'");

    desk.ok("runs decisions old --output old.jsonl");
    assert_eq!(
        desk.json("compare old.jsonl new")["differences"],
        comparison["differences"]
    );
    desk.ok("runs export old --output old.json");
    desk.fails("compare old.json new", 2, &["runs decisions"]);
}

#[test]
fn a_small_difference_is_not_called_one_and_different_windows_are_warned_of() {
    let desk = Desk::with_history(400);
    let new = missing_attacks(100);
    desk.ok("replay history.csv --agent builtin:lookup --name old");
    desk.ok(&format!(
        "replay history.csv --agent {} --name new --limit 100",
        new.url
    ));
    let ran = desk.run("compare old new");
    assert!(
        ran.out.contains("no detectable difference")
            && ran.out.contains("could show is about 6.0 points"),
        "{}",
        ran.out
    );
    assert!(
        ran.err
            .contains("windows differ: 20 labelled findings only in the first"),
        "{}",
        ran.err
    );
}

#[test]
fn one_replay_puts_agents_side_by_side_and_a_gate_holds_for_each() {
    let desk = Desk::with_history(400);
    let report = desk.json("replay history.csv --agent builtin:lookup --agent builtin:constant");
    assert_eq!(
        report["other_agents"][0]["agent"],
        json!("builtin:constant")
    );
    assert_eq!(
        report["comparisons"][0]["overall"]["conclusion"],
        json!("first_is_better")
    );
    assert!(desk.ok("runs export latest").contains("## Side by side"));
    assert_eq!(desk.lines("runs decisions latest").len(), 240);
    assert_eq!(
        desk.lines("runs decisions latest --agent builtin:constant")
            .len(),
        120
    );
    desk.fails(
        "replay --resume latest --gate 'macro_f1>=0.9'",
        1,
        &["builtin:constant: gate"],
    );
}
