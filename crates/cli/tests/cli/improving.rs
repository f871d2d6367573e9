//! What makes an agent better, or cheaper to improve: similar findings, calibration, the cache and a run's mistakes.

use serde_json::{Value, json};

use crate::guard::{as_lines, closed};
use crate::support::*;

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("history.jsonl", as_lines((0..400).map(closed)));
    desk
}

fn replay(desk: &Desk, agent: &Mock, flags: &str) -> Value {
    desk.json(&format!(
        "replay history.jsonl --resamples 20 --agent {} {flags}",
        agent.url
    ))
}

/// It is wrong on every fifth finding, and always says that it is 99% sure.
fn overconfident(request: &Request) -> Reply {
    let number = number_of(request);
    let verdict = if number.is_multiple_of(5) {
        "benign"
    } else {
        label_of(number)
    };
    Reply::json(json!({"verdict": verdict, "confidence": 0.99}))
}

#[test]
fn similar_findings_are_of_the_same_organization_and_from_before_the_cut_live_too() {
    let desk = desk();
    let agent = Mock::new(right_answer);
    replay(&desk, &agent, "--similar 3 --hide severity");
    desk.write("open.jsonl", as_lines([closed(1001)]));
    desk.ok("triage open.jsonl --from-replay latest");
    assert_eq!(agent.calls(), 121);
    for request in agent.requests() {
        let asked = request.json();
        let similar = asked["context"]["similar_findings"].as_array().unwrap();
        assert_eq!(similar.len(), 3);
        for past in similar {
            let number: usize = past["finding"]["finding_id"].as_str().unwrap()[1..]
                .parse()
                .unwrap();
            assert!(number < 280 && number % 8 == number_of(&request) % 8);
            assert_eq!(past["disposition"], label_of(number));
            assert!(past["finding"]["severity"].is_null());
        }
    }
    let preview = desk.ok("replay history.jsonl --agent model:openai/gpt-4o --similar 1 --dry-run");
    let context_ends = preview.rfind("</context>").unwrap();
    assert!(preview.rfind("<past_alerts>").unwrap() > context_ends);
}

#[test]
fn confidence_is_calibrated_on_the_training_window_alone() {
    let desk = desk();
    let agent = Mock::new(overconfident);
    let error = |report: &Value| value(&report["metrics"]["expected_calibration_error"]);
    assert!(error(&replay(&desk, &agent, "--name plain")) > 0.18);
    let on_test_window = format!(
        "replay history.jsonl --agent {} --calibrate-on plain",
        agent.url
    );
    desk.fails(&on_test_window, 2, &["--calibrate-on", "--until"]);
    replay(
        &desk,
        &agent,
        "--name early --until 2026-03-11 --train-fraction 0.3",
    );
    assert!(error(&replay(&desk, &agent, "--calibrate-on early")) < 0.03);
    desk.write("open.jsonl", as_lines([closed(1001)]));
    let confidence = desk.lines("triage open.jsonl --from-replay latest")[0]["confidence"]
        .as_f64()
        .unwrap();
    assert!((0.77..0.83).contains(&confidence));
}

#[test]
fn the_cache_is_used_only_when_asked_and_only_for_the_same_question() {
    let desk = desk();
    let agent = Mock::new(overconfident);
    let first = replay(&desk, &agent, "--limit 50");
    replay(&desk, &agent, "--limit 50");
    assert_eq!(agent.calls(), 100);
    let cached = replay(&desk, &agent, "--limit 50 --cache");
    assert_eq!(cached["metrics"], first["metrics"]);
    assert_eq!(cached["cost"]["requests"], 0);
    assert!(desk.ok("runs export latest").contains("no fair estimate"));
    replay(&desk, &agent, "--cache");
    assert_eq!(agent.calls(), 170);
    desk.ok("context add 'Backups run at night' --since 2025-01-01");
    replay(&desk, &agent, "--cache");
    assert_eq!(agent.calls(), 290);
}

#[test]
fn a_run_on_anothers_mistakes_counts_what_is_mended_and_estimates_nothing() {
    let desk = desk();
    replay(&desk, &Mock::new(overconfident), "--name first");
    let better = Mock::new(right_answer);
    let report = replay(&desk, &better, "--only-wrong first");
    assert_eq!(better.calls(), 24);
    assert!(report["metrics"]["malicious_recall"]["value"].is_null());
    assert!(report["auto_close"]["safe_threshold"]["value"].is_null());
    assert!(
        desk.ok("runs export latest")
            .contains("24 are now right. This is no fair estimate")
    );
}

#[test]
fn a_comparison_leads_with_the_attacks_and_the_share_safely_closed() {
    let desk = desk();
    replay(&desk, &Mock::new(overconfident), "--name old");
    replay(&desk, &Mock::new(right_answer), "--name new");
    let report = desk.json("compare old new --resamples 20");
    assert_eq!(value(&report["first"]["share_safely_closed"]), 0.0);
    assert_eq!(value(&report["second"]["share_safely_closed"]), 0.5);
    let text = desk.ok("compare old new --resamples 20");
    let places = ["On the 60 attacks", "safe to close", "that both graded"]
        .map(|words| text.find(words).unwrap());
    assert!(places.is_sorted());
}

#[test]
fn the_built_in_agent_cites_the_evidence_against_its_verdict() {
    let desk = Desk::new();
    let with_exceptions = |number: usize| {
        let mut row = closed(number);
        if number % 40 == 1 {
            row["disposition"] = "true_positive".into();
        }
        row
    };
    desk.write("history.jsonl", as_lines((0..200).map(with_exceptions)));
    desk.ok("replay history.jsonl --resamples 20");
    desk.write("open.jsonl", as_lines([closed(1009)]));
    let decision = desk
        .lines("triage open.jsonl --from-replay latest")
        .remove(0);
    let (_, against) = decision["reasoning"]
        .as_str()
        .unwrap()
        .split_once("Against it: ")
        .unwrap();
    assert!(decision["verdict"] == "false_positive" && against.contains("as true_positive"));
    assert!(decision["attack_probability"].as_f64().unwrap() > 0.0);
}

#[test]
fn the_built_in_agent_keeps_up_with_the_lookup_table_after_a_stretch_without_attacks() {
    let desk = Desk::new();
    let row = |number: usize| {
        let mut row = closed(number);
        let scattered = number * 7919 % 101;
        let is_calm = (560..700).contains(&number);
        if number.is_multiple_of(2) && (is_calm || scattered < 25) {
            row["disposition"] = "benign".into();
        }
        row
    };
    desk.write("history.jsonl", as_lines((0..1000).map(row)));
    let report = desk.json("replay history.jsonl --resamples 20");
    assert!(value(&report["baselines"]["lookup"]["agent_macro_f1_lead"]) > -0.01);
    assert!(value(&report["metrics"]["malicious_recall"]) > 0.95);
}
