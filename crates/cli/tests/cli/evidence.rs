//! No gate holds on less evidence than it asks for.

use serde_json::{Value, json};

use crate::support::*;

/// A file of `each` attacks and as many harmless findings, all called right, in `rules` groups.
fn perfect(each: usize, rules: usize) -> String {
    let rows = (0..each).map(|n| format!("A{n},tp,tp,1,R{0}\nH{n},fp,fp,1,R{0}\n", n % rules));
    "finding_id,disposition,verdict,confidence,rule_id\n".to_owned() + &rows.collect::<String>()
}

fn intervals(report: &Value) -> Vec<[f64; 2]> {
    match report {
        Value::Object(members) => {
            let own = ["interval", "clustered_interval"]
                .into_iter()
                .filter_map(|key| members.get(key));
            let own = own.filter_map(|interval| serde_json::from_value(interval.clone()).ok());
            own.chain(members.values().flat_map(intervals)).collect()
        }
        Value::Array(items) => items.iter().flat_map(intervals).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn perfect_agreement_on_few_findings_or_groups_passes_no_gate() {
    let desk = Desk::new();
    for (each, rules) in [(1, 1), (5, 5), (100, 1), (100, 2)] {
        desk.write("a.csv", perfect(each, rules));
        for command in ["score a.csv", "compare a.csv a.csv"] {
            let intervals = intervals(&desk.json(command));
            assert!(
                intervals.len() > 20 && intervals.iter().all(|[lower, upper]| lower < upper),
                "{command}"
            );
        }
        let figures = [
            "malicious_recall",
            "malicious_precision",
            "balanced_accuracy",
            "macro_f1",
            "matthews_corrcoef",
        ];
        let gates = |bound: f64| {
            figures
                .map(|figure| format!("--gate '{figure}.lower>={bound}'"))
                .join(" ")
        };
        let scored = format!(
            "score a.csv {} --gate 'expected_calibration_error.upper<=0.1'",
            gates(0.9)
        );
        for command in [scored, format!("compare a.csv a.csv {}", gates(-0.1))] {
            let ran = desk.fails(&command, 1, &["FAILED"]);
            assert!(
                !ran.err.contains("held") && !ran.err.contains("no value"),
                "{}",
                ran.err
            );
        }
    }
}

#[test]
fn perfect_agreement_on_many_findings_passes() {
    let desk = Desk::new();
    desk.write("a.csv", perfect(200, 200));
    desk.ok("score a.csv --gate 'malicious_recall.lower>=0.98' --gate 'macro_f1.lower>=0.97'");
    desk.ok(
        "compare a.csv a.csv --gate 'malicious_recall.lower>=-0.02' --gate 'macro_f1.lower>=-0.03'",
    );
}

/// 1,000 attacks in groups of five, of which 29% are called harmless at 0.95, and 500 harmless
/// findings at 0.99.
fn overconfident() -> String {
    let attack = |n: usize| {
        format!(
            "A{n},tp,{},0.95,R{},edr\n",
            if n < 290 { "fp" } else { "tp" },
            n / 5
        )
    };
    let harmless = |n: usize| format!("H{n},fp,fp,0.99,S{},edr\n", n / 5);
    "finding_id,disposition,verdict,confidence,rule_id,source\n".to_owned()
        + &(0..1000)
            .map(attack)
            .chain((0..500).map(harmless))
            .collect::<String>()
}

#[test]
fn a_figure_has_one_interval_wherever_it_appears() {
    let desk = Desk::new();
    desk.write("a.csv", overconfident());
    let report = desk.json("score a.csv");
    let auto_close = &report["auto_close"];
    let step = auto_close["trade_off"]
        .as_array()
        .unwrap()
        .iter()
        .find(|step| step["threshold"] == 0.9)
        .unwrap();
    for figure in ["share_closed", "miss_rate"] {
        assert_eq!(step[figure], auto_close["at_threshold"][figure]);
    }
    let recall = &report["metrics"]["malicious_recall"];
    assert_eq!(&report["slices"]["source"][0]["malicious_recall"], recall);
    assert_eq!(
        &desk.json("compare a.csv a.csv")["first"]["metrics"]["malicious_recall"],
        recall
    );
    assert_eq!(
        report["slices"]["source"][0]["accuracy"],
        report["metrics"]["headline_accuracy"]
    );
}

#[test]
fn a_given_threshold_is_the_one_that_gates_grade() {
    let desk = Desk::new();
    desk.write("a.csv", overconfident());
    desk.ok("score a.csv --gate 'miss_rate.upper<=0.05' --gate 'share_closed>=0.3'");
    desk.ok(
        "score a.csv --threshold 0.96 --gate 'miss_rate.upper<=0.05' --gate 'share_closed>=0.3'",
    );
    desk.fails(
        "score a.csv --threshold 0.939 --gate 'miss_rate<=0.05'",
        1,
        &["it is 0.29"],
    );
    desk.fails(
        "score a.csv --threshold 0.9 --gate 'share_closed>=0.3'",
        1,
        &["a threshold of 0.9 may miss"],
    );

    desk.write("history.csv", history(400));
    let agent = Mock::new(|request| match number_of(request) % 8 {
        0 => Reply::json(json!({"verdict": "fp", "confidence": 0.7})),
        _ => right_answer(request),
    });
    let replay = format!(
        "replay history.csv --agent {} --gate 'miss_rate<=0.05'",
        agent.url
    );
    desk.ok(&replay);
    desk.fails(&format!("{replay} --threshold 0.6"), 1, &["it is 0.25"]);
}

#[test]
fn a_samples_export_scores_as_its_run_did() {
    let desk = Desk::new();
    desk.write(
        "history.csv",
        history(1000).replace("true_positive,R2", "false_positive,R2"),
    );
    let replayed = desk.json("replay history.csv --agent builtin:constant --sample 80");
    desk.ok("runs decisions latest --output sample.jsonl");
    assert!((value(&replayed["metrics"]["headline_accuracy"]) - 0.5).abs() < 1e-9);
    for command in [
        "score sample.jsonl",
        "score sample.jsonl --labels history.csv",
    ] {
        let scored = desk.json(command);
        assert!(
            (value(&scored["metrics"]["headline_accuracy"]) - 0.5).abs() < 1e-9,
            "{command}"
        );
    }
    let other_window =
        "score sample.jsonl --labels history.csv --train-fraction 0.5 --gate 'macro_f1>=0'";
    desk.fails(other_window, 1, &["weights add up to 300"]);

    desk.write(
        "part.csv",
        "finding_id,disposition,verdict,sample_weight\nA,tp,tp,2\nB,tp,fp,\n",
    );
    desk.fails(
        "score part.csv --gate 'malicious_recall>=0'",
        1,
        &["sample_weight is missing on 1"],
    );
    desk.write(
        "zero.csv",
        "finding_id,disposition,verdict,sample_weight\nA,tp,tp,0\n",
    );
    desk.fails("score zero.csv", 2, &["row 2", "sample_weight"]);
}

/// Triages 600 findings with an agent that closes half of the attacks, and labels what people saw.
fn triaged(desk: &Desk, hold_out: f64) -> Vec<Value> {
    let agent = Mock::new(|request| match number_of(request) % 4 {
        0 => Reply::json(json!({"verdict": "fp", "confidence": 0.95})),
        _ => right_answer(request),
    });
    let output = desk.ok(&format!(
        "triage history.csv --agent {} --threshold 0.9 --hold-out {hold_out}",
        agent.url
    ));
    desk.write("live.jsonl", &output);
    let mut seen = json_lines(&output);
    seen.retain(|decision| decision["action"] != "close");
    let label = |decision: &Value| {
        let id = decision["finding_id"].as_str().unwrap();
        format!("{id},{}\n", label_of(id[1..].parse().unwrap()))
    };
    desk.write(
        "labels.csv",
        "finding_id,disposition\n".to_owned() + &seen.iter().map(label).collect::<String>(),
    );
    seen
}

#[test]
fn held_out_findings_stand_for_those_that_were_closed() {
    let desk = Desk::with_history(600);
    let seen = triaged(&desk, 0.1);
    let report = desk.json("score live.jsonl --labels labels.csv --threshold 0.9");
    let miss_rate = &report["auto_close"]["miss_rate"];
    let [lower, upper] = intervals(miss_rate)[0];
    assert!(
        (value(miss_rate) - 0.5).abs() < 0.15 && lower < 0.5 && 0.5 < upper,
        "{miss_rate}"
    );
    assert!((value(&report["auto_close"]["at_threshold"]["share_closed"]) - 0.75).abs() < 1e-9);
    desk.ok("runs decisions latest --output scored.jsonl");
    assert!(
        (value(&desk.json("score scored.jsonl --threshold 0.9")["auto_close"]["miss_rate"])
            - value(miss_rate))
        .abs()
            < 1e-9
    );

    desk.write(
        "seen.jsonl",
        seen.iter()
            .map(|decision| format!("{decision}\n"))
            .collect::<String>(),
    );
    desk.fails(
        "score seen.jsonl --labels labels.csv --gate 'malicious_recall>=0'",
        1,
        &["does not show"],
    );
}

#[test]
fn without_a_hold_out_nothing_is_said_of_what_was_closed() {
    let desk = Desk::with_history(600);
    triaged(&desk, 0.0);
    let command = "score live.jsonl --labels labels.csv --threshold 0.9 --gate 'miss_rate<=0.05'";
    let ran = desk.fails(command, 1, &["450 findings closed unread", "--hold-out"]);
    assert!(ran.out.contains("caught is withheld"), "{}", ran.out);
}
