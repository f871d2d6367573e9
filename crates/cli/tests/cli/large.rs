//! Inputs that are too large to stay in memory, and so go through temporary files and pages.

use serde_json::{Value, json};

use crate::support::*;

const FINDINGS: usize = 400;
const REPLAY: &str = "replay history.jsonl --agent builtin:lookup --resamples 20";

fn dump(number: usize, bytes: usize) -> String {
    format!("{number:08}").repeat(bytes / 8)
}

/// A history with the newest finding first. Its `marker` restates the label.
fn desk_with_dumps_of(bytes: usize) -> Desk {
    let line = |number: usize| {
        let finding = json!({
            "finding_id": format!("F{number:04}"),
            "closed_at": iso(NEW_YEAR + 86_400 * number as i64),
            "disposition": label_of(number),
            "rule_id": format!("R{}", number % 4),
            "marker": label_of(number),
            "dump": dump(number, bytes),
        });
        format!("{finding}\n")
    };
    let desk = Desk::new();
    desk.write(
        "history.jsonl",
        String::from_iter((0..FINDINGS).rev().map(line)),
    );
    desk
}

fn large_desk() -> Desk {
    desk_with_dumps_of(24_000)
}

#[test]
fn large_alerts_give_the_same_figures_and_reach_the_agent_whole() {
    let desk = large_desk();
    let report = desk.json(REPLAY);
    let small = desk_with_dumps_of(8).json(REPLAY);
    for part in ["counts", "metrics", "labels"] {
        assert!(report[part].is_object(), "{part}");
        assert_eq!(report[part], small[part]);
    }
    let decisions = desk.lines("runs decisions latest");
    assert_eq!(decisions.len(), 120);
    for (number, decision) in (280..).zip(&decisions) {
        let given = &decision["evidence"]["finding"]["fields"];
        assert!(*given == json!({"dump": dump(number, 24_000)}), "F{number}");
    }
}

#[test]
fn a_refit_learns_from_every_page_of_the_training_window() {
    let desk = large_desk();
    desk.ok(REPLAY);
    let pages: i64 = desk.sql(async |store| {
        let sql = "SELECT COUNT(*) FROM run_parts WHERE name LIKE 'examples-v1%'";
        sqlx::query_scalar(sql).fetch_one(store).await.unwrap()
    });
    assert!(pages > 2, "{pages}");
    desk.write("queue.csv", "finding_id,rule_id\nQ1,R1\n");
    desk.ok("triage queue.csv --from-replay latest --threshold safe");
    let refit = desk.run("live refit");
    assert!(
        refit.err.contains("learning from 400 labels"),
        "{}",
        refit.err
    );
}

#[test]
fn only_a_large_history_needs_the_temporary_folder_and_its_lack_is_explained() {
    let without_folder = |desk: &Desk| {
        let mut command = desk.command(REPLAY);
        Ran::from(command.env("TMPDIR", desk.path("absent")).output().unwrap())
    };
    assert_eq!(without_folder(&desk_with_dumps_of(8)).status, 0);

    let desk = large_desk();
    let refused = without_folder(&desk);
    assert_eq!(refused.status, 3);
    assert!(
        refused.err.contains("name another in TMPDIR"),
        "{}",
        refused.err
    );
    assert!(!desk.ok("runs list").contains("builtin:lookup"));
}

#[test]
fn large_verdicts_keep_their_own_evidence_and_reasoning() {
    let line = |number: usize| {
        let verdict = json!({
            "finding_id": format!("F{number}"),
            "disposition": label_of(number),
            "verdict": "benign",
            "reasoning": format!("Reason {number}."),
            "evidence": {"dump": dump(number, 24_000)},
        });
        format!("{verdict}\n")
    };
    let desk = Desk::new();
    desk.write("verdicts.jsonl", String::from_iter((0..FINDINGS).map(line)));
    desk.ok("score verdicts.jsonl --resamples 20");
    let decisions: Vec<Value> = desk.lines("runs decisions latest");
    assert_eq!(decisions.len(), FINDINGS);
    for (number, decision) in decisions.iter().enumerate() {
        assert_eq!(decision["reasoning"], format!("Reason {number}."));
        assert!(
            decision["evidence"]["dump"] == dump(number, 24_000),
            "F{number}"
        );
    }
}
