//! The main job, from a file to a report.

use serde_json::json;

use crate::support::*;

#[test]
fn init_writes_a_history_that_replays_and_overwrites_nothing() {
    let desk = Desk::new();
    desk.ok("init");
    assert!(
        desk.ok("replay --connector-id example")
            .starts_with("# Replay of builtin:history\n\n- The agent caught")
    );
    desk.write("probative.yaml", "# mine\n");
    desk.ok("init");
    assert_eq!(desk.read("probative.yaml"), "# mine\n");
    desk.ok("runs list");
}

#[test]
fn the_split_and_the_counts_add_up() {
    let report = Desk::with_history(200).json("replay history.csv --agent builtin:lookup");
    let counts = &report["counts"];
    assert_eq!(counts["train_findings"], 140);
    assert_eq!(counts["test_findings"], 60);
    assert_eq!(counts["answered"], 60);
    assert_eq!(counts["malicious_support"], 30);
    assert_eq!(
        report["method"]["split"]["cut"],
        iso(NEW_YEAR + 86_400 * 139)
    );
    assert_eq!(value(&report["metrics"]["headline_accuracy"]), 1.0);
    assert_eq!(
        value(&report["baselines"]["constant"]["balanced_accuracy"]),
        1.0 / 3.0
    );
    assert_eq!(
        value(&report["baselines"]["constant"]["matthews_corrcoef"]),
        0.0
    );
}

#[test]
fn findings_closed_at_the_cut_all_stay_in_training() {
    let desk = Desk::new();
    let rows: String = (0..10)
        .map(|n| format!("F{n},2026-01-0{},fp\n", if n < 9 { 1 } else { 2 }))
        .collect();
    desk.write("ties.csv", format!("id,closed_at,label\n{rows}"));
    assert_eq!(desk.json("replay ties.csv")["counts"]["test_findings"], 1);
    desk.fails(
        "replay ties.csv --until 2026-01-02",
        2,
        &["test window is empty"],
    );
    desk.fails(
        "replay ties.csv --since 2027-01-01",
        2,
        &["none of the 10 findings"],
    );
    desk.fails("replay ties.csv --train-fraction 1", 2, &["below 1"]);
}

#[test]
fn with_29_attacks_accuracy_is_withheld_everywhere_and_a_gate_on_it_fails() {
    let desk = Desk::with_history(200);
    let report = desk.json("replay history.csv --limit 58");
    assert_eq!(report["counts"]["malicious_support"], 29);
    for figure in [
        "/metrics/headline_accuracy",
        "/metrics/two_way_accuracy",
        "/baselines/lookup/headline_accuracy",
        "/slices/rule/0/accuracy",
    ] {
        let figure = report.pointer(figure).unwrap();
        assert!(
            figure["value"].is_null()
                && figure["interval"].is_null()
                && figure["reason"].is_string(),
            "{figure}"
        );
    }
    assert!(
        desk.ok("runs export latest")
            .contains("too thin for an accuracy: it holds 29 attacks")
    );
    desk.fails(
        "replay history.csv --limit 58 --gate 'headline_accuracy>=0'",
        1,
        &["FAILED", "29 malicious"],
    );
}

#[test]
fn gates_decide_the_exit_status_and_a_misspelt_one_costs_no_call() {
    let desk = Desk::with_history(200);
    let agent = Mock::new(right_answer);
    desk.ok(
        "replay history.csv --gate 'malicious_recall>=1' --gate 'malicious_recall.lower>=0.85'",
    );
    assert!(
        desk.fails(
            "replay history.csv --gate 'malicious_recall.lower>=0.95'",
            1,
            &["FAILED"]
        )
        .out
        .contains("## Method")
    );
    desk.fails(
        &format!("replay history.csv --agent {} --gate 'recal>=1'", agent.url),
        2,
        &["malicious_recall"],
    );
    desk.fails(
        &format!(
            "replay history.csv --agent {} --output no/such/folder.md",
            agent.url
        ),
        2,
        &["--output"],
    );
    desk.fails(
        "replay history.csv --output history.csv",
        2,
        &["being read"],
    );
    desk.fails("runs export latest --output store.db", 2, &["being read"]);
    assert_eq!(agent.calls(), 0);
}

#[test]
fn without_latency_two_runs_give_the_same_bytes() {
    let desk = Desk::with_history(300);
    for format in ["markdown", "json"] {
        let command = format!("replay history.csv --exclude-latency --format {format}");
        let first = desk.ok(&command);
        assert_eq!(first, desk.ok(&command));
        assert_eq!(
            first,
            desk.ok(&format!(
                "runs export latest --exclude-latency --format {format}"
            ))
        );
        assert!(
            !first.contains(desk.path("").to_str().unwrap())
                && !first.contains(desk.json("runs list")[0]["id"].as_str().unwrap())
        );
    }
}

#[test]
fn abstaining_on_hard_findings_does_not_look_like_skill() {
    let desk = Desk::with_history(400);
    let agent = Mock::new(|request| {
        if number_of(request).is_multiple_of(4) {
            Reply::json(json!({"verdict": "escalate"}))
        } else {
            right_answer(request)
        }
    });
    let report = desk.json(&format!("replay history.csv --agent {}", agent.url));
    assert_eq!(value(&report["metrics"]["malicious_recall"]), 0.5);
    assert_eq!(value(&report["metrics"]["attacks_reaching_a_person"]), 1.0);
    assert_eq!(value(&report["metrics"]["abstention_rate"]), 0.25);
    assert_eq!(
        report["baselines"]["lookup"]["on_answered"]["headline_accuracy"]["n"],
        90
    );
}

#[test]
fn a_sample_asks_only_its_findings_and_is_weighted_back() {
    let desk = Desk::new();
    let row = |n: i64| {
        format!(
            "F{n:04},{},{}\n",
            iso(NEW_YEAR + n * 60),
            if n % 20 == 0 { "tp" } else { "fp" }
        )
    };
    desk.write(
        "rare.csv",
        "id,closed_at,label\n".to_owned() + &(0..2000).map(row).collect::<String>(),
    );
    let agent = Mock::new(|_| Reply::json(json!({"verdict": "false_positive"})));
    let report = desk.json(&format!(
        "replay rare.csv --agent {} --sample 80",
        agent.url
    ));
    assert_eq!(agent.calls(), 80);
    assert_eq!(report["counts"]["malicious_support"], json!(30));
    assert_eq!(report["counts"]["not_sampled"], json!(520));
    assert!((value(&report["metrics"]["headline_accuracy"]) - 0.95).abs() < 1e-9);
    assert!(
        desk.ok("runs export latest")
            .contains("sample of 80 of the 600")
    );
}

#[test]
fn repeats_show_contradictions_and_narrow_no_interval() {
    let desk = Desk::with_history(200);
    let agent = Mock::new(|request| {
        let body = request.json();
        let is_last_repeat = body["request_id"].as_str().unwrap().ends_with("-2");
        if is_last_repeat && number_of(request) == 140 {
            Reply::json(json!({"verdict": "benign"}))
        } else {
            right_answer(request)
        }
    });
    let once = desk.json(&format!("replay history.csv --agent {}", agent.url));
    let thrice = desk.json(&format!(
        "replay history.csv --agent {} --repeats 3",
        agent.url
    ));
    assert_eq!(agent.calls(), 240);
    assert_eq!(once["metrics"], thrice["metrics"]);
    assert_eq!(
        value(&thrice["consistency"]["attack_flip_rate"]),
        1.0 / 60.0
    );
    assert_eq!(
        thrice["consistency"]["contradictions"][0]["finding_id"],
        "F0140"
    );
}

#[test]
fn the_fallback_gets_only_the_doubtful_findings() {
    let desk = Desk::new();
    desk.write(
        "history.csv",
        history(200).replace("R2,host-19", "NEW,host-19"),
    );
    let model = Mock::new(|_| {
        Reply::json(
            json!({"verdict": "tp", "usage": {"input_tokens": 5, "output_tokens": 1, "cost": 0.5}}),
        )
    });
    let report = desk.json(&format!(
        "replay history.csv --agent builtin:lookup --fallback {}",
        model.url
    ));
    let mut asked: Vec<usize> = model.requests().iter().map(number_of).collect();
    asked.sort_unstable();
    assert_eq!(asked, [190, 194, 198]);
    assert_eq!(
        report["cost"]["by_tier"]["fallback"]["measured_cost"],
        json!(1.5)
    );
    assert_eq!(report["slices"]["tier"][1]["share"], json!(0.05));
    assert_eq!(
        report["slices"]["rule_in_training"][1]["key"],
        json!("never seen")
    );
    assert_eq!(
        report["slices"]["rule_in_training"][1]["labelled"],
        json!(3)
    );
}

#[test]
fn the_history_agent_learns_from_any_column_and_cites_past_findings() {
    let desk = Desk::new();
    let row = |n: usize| {
        format!(
            "F{n},{},{},same,{}\n",
            iso(NEW_YEAR + n as i64 * 600),
            label_of(n),
            ["rot", "blau", "rot", "grün"][n % 4]
        )
    };
    desk.write(
        "h.csv",
        "id,closed_at,label,rule,Farbe\n".to_owned() + &(0..400).map(row).collect::<String>(),
    );
    let report = desk.json("replay h.csv --show Farbe");
    assert!(
        value(&report["metrics"]["macro_f1"]) > 0.99
            && value(&report["baselines"]["lookup"]["macro_f1"]) < 0.3
    );
    let decision = &desk.lines("runs decisions latest")[0];
    assert!(
        decision["reasoning"]
            .as_str()
            .unwrap()
            .contains("Farbe is \"rot\""),
        "{decision}"
    );
    assert!(
        decision["based_on"]
            .as_array()
            .unwrap()
            .iter()
            .all(|id| id.as_str().unwrap()[1..].parse::<usize>().unwrap() < 280)
    );
}

#[test]
fn noisy_labels_and_rules_to_tune_are_reported() {
    let desk = Desk::new();
    desk.write(
        "history.csv",
        history(400).replacen("true_positive,R0", "benign,R0", 10),
    );
    let labels = &desk.json("replay history.csv --agent builtin:lookup")["labels"];
    assert_eq!(value(&labels["same_signature"]["disagreement"]), 0.025);
    assert_eq!(labels["same_signature"]["sets_with_mixed_labels"], json!(1));
    assert_eq!(
        labels["tuning_candidates"]
            .as_array()
            .unwrap()
            .iter()
            .map(|rule| &rule["rule"])
            .collect::<Vec<_>>(),
        ["R1", "R3"]
    );
}

#[test]
fn markup_in_alert_text_is_inert_in_markdown() {
    let desk = Desk::new();
    desk.write(
        "history.csv",
        history(40).replace("R1", "\"<b>|[x](http://a.example)\u{1b}[31m\nnext\""),
    );
    let report = desk.ok("replay history.csv");
    assert!(
        report.contains(r"&lt;b&gt;\|\[x\](http\://a.example)")
            && !report.contains(['\u{1b}', '<']),
        "{report}"
    );
}

#[test]
fn the_configuration_refuses_unknown_and_misplaced_keys() {
    let desk = Desk::with_history(20);
    desk.write(
        "probative.yaml",
        format!("agents:\n  ours: {{url: \"https://a.example\", token: {SECRET}}}\n"),
    );
    desk.fails("replay history.csv", 2, &["probative.yaml", "token"]);
    desk.configure(json!({"connectors": {"c": {"type": "qradar", "index": "x"}}}));
    desk.fails(
        "replay history.csv",
        2,
        &["a qradar connector has no key index"],
    );
    desk.configure(json!({"agents": {"theirs": {"url": "https://a.example", "tenant": "other"}}}));
    desk.fails(
        "replay history.csv --agent theirs",
        2,
        &["no agent \"theirs\""],
    );
}
