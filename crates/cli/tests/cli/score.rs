//! Verdicts that were recorded elsewhere.

use serde_json::json;

use crate::support::*;

/// A file of verdicts: an attack for each verdict and confidence in `attacks`, and then harmless
/// findings that were called harmless with a confidence of 0.99.
fn verdicts(attacks: &[(&str, &str)], harmless: usize) -> String {
    let attacks = attacks
        .iter()
        .enumerate()
        .map(|(n, (verdict, confidence))| format!("A{n},tp,{verdict},{confidence}\n"));
    "finding_id,disposition,verdict,confidence\n".to_owned()
        + &attacks
            .chain((0..harmless).map(|n| format!("H{n},fp,fp,0.99\n")))
            .collect::<String>()
}

#[test]
fn five_percent_takes_59_attacks_without_a_miss() {
    let desk = Desk::new();
    desk.write("58.csv", verdicts(&[("tp", "0.9"); 58], 42));
    let threshold = &desk.json("score 58.csv")["auto_close"]["safe_threshold"];
    assert!(
        threshold["value"].is_null() && threshold["reason"].as_str().unwrap().contains("takes 59")
    );

    desk.write(
        "60.csv",
        verdicts(&[&[("tp", "0.9"); 59][..], &[("fp", "0.8")]].concat(), 40),
    );
    let auto_close = &desk.json("score 60.csv")["auto_close"];
    assert_eq!(value(&auto_close["safe_threshold"]), 0.801);
    assert_eq!(value(&auto_close["share_closed"]), 0.4);
    let lenient = &desk.json("score 60.csv --max-miss-rate 0.1")["auto_close"];
    assert_eq!(value(&lenient["safe_threshold"]), 0.0);
    assert_eq!(lenient["missed_attacks"][0]["finding_id"], json!("A59"));
}

#[test]
fn an_agent_without_confidence_is_graded_on_closing_every_harmless_verdict() {
    let desk = Desk::new();
    desk.write(
        "none.csv",
        verdicts(&[("tp", ""); 60], 40).replace("0.99", ""),
    );
    let report = desk.json("score none.csv");
    assert!(
        report["auto_close"]["safe_threshold"]["value"].is_null()
            && report["metrics"]["expected_calibration_error"]["value"].is_null()
    );
    assert_eq!(value(&report["auto_close"]["share_closed"]), 0.4);
    assert_eq!(
        value(&report["auto_close"]["at_threshold"]["share_closed"]),
        0.0
    );

    desk.write(
        "misses.csv",
        verdicts(&[("fp", ""); 60], 40).replace("0.99", ""),
    );
    assert_eq!(
        desk.json("score misses.csv")["auto_close"]["every_harmless_verdict"]["meets_limit"],
        false
    );
    desk.fails(
        "score misses.csv --gate 'share_closed>=0.1'",
        1,
        &["FAILED"],
    );
}

#[test]
fn a_confidence_is_read_only_through_a_declared_scale() {
    let desk = Desk::new();
    desk.write("words.csv", verdicts(&[("tp", "High"); 4], 0));
    desk.fails("score words.csv", 2, &["row 2", "--confidence-scale"]);
    let report = desk.json("score words.csv --confidence-scale low=0.5,high=0.75");
    assert_eq!(
        value(&report["metrics"]["expected_calibration_error"]),
        0.25
    );
}

#[test]
fn a_vendor_is_graded_on_the_test_window_and_gains_nothing_by_skipping() {
    let desk = Desk::with_history(200);
    let rows: String = (0..200)
        .filter(|n| n % 20 != 0)
        .map(|n| {
            format!(
                "F{n:04},{}\n",
                if n % 2 == 0 {
                    "Suspicious"
                } else {
                    label_of(n)
                }
            )
        })
        .collect();
    desk.write("vendor.csv", format!("Alert ID,AI Verdict\n{rows}"));
    let report =
        desk.json("score vendor.csv --labels history.csv --verdict suspicious=true_positive");
    assert_eq!(report["counts"]["labelled"], 60);
    assert_eq!(report["counts"]["errored"], 3);
    assert_eq!(
        report["method"]["recorded"]["verdicts_outside_test_window"],
        133
    );
    assert_eq!(value(&report["metrics"]["malicious_recall"]), 0.9);
    assert_eq!(value(&report["baselines"]["lookup"]["macro_f1"]), 1.0);
}

#[test]
fn disagreements_go_out_as_text_and_come_back_corrected() {
    let desk = Desk::new();
    desk.write("history.csv", history(200).replace("F0140", "=F0140"));
    let agent = Mock::new(|request| {
        match request.json()["finding"]["finding_id"].as_str().unwrap() {
            "=F0140" | "F0142" => Reply::json(
                json!({"verdict": "benign", "confidence": 0.99, "reasoning": "=HYPERLINK(\"x\")"}),
            ),
            "F0144" => Reply::json(json!({"verdict": "benign", "confidence": 0.5})),
            _ => right_answer(request),
        }
    });
    let replayed = desk.json(&format!("replay history.csv --agent {}", agent.url));
    desk.ok("runs decisions latest --output decisions.jsonl");
    let sheet = desk.ok("runs decisions latest --disagreements");
    assert!(
        sheet.lines().count() == 3
            && sheet.contains("\n'=F0140,")
            && sheet.contains("\"'=HYPERLINK"),
        "{sheet}"
    );
    assert_eq!(
        desk.json("score decisions.jsonl")["metrics"],
        replayed["metrics"]
    );

    desk.write(
        "review.csv",
        sheet.replace("'=F0140,true_positive", "'=F0140,Benign"),
    );
    let corrected = desk.json("score decisions.jsonl --labels review.csv");
    assert_eq!(corrected["method"]["recorded"]["labels_changed"], 1);
    assert_eq!(corrected["counts"]["labelled"], 60);
    assert_eq!(corrected["counts"]["malicious_support"], 29);
    desk.write(
        "typo.csv",
        sheet.replace("F0142,true_positive", "F0142,bening"),
    );
    desk.fails(
        "score decisions.jsonl --labels typo.csv",
        2,
        &["row 3", "bening"],
    );
}

#[test]
fn a_missing_column_is_answered_with_the_outermost_names_first() {
    let alert: serde_json::Map<_, _> = (0..300).map(|n| (format!("k{n}"), n.into())).collect();
    let row = serde_json::json!({"id": "a", "label": "tp", "alert": alert, "what_it_said": "tp"});
    let desk = Desk::new();
    desk.write("verdicts.jsonl", row.to_string());
    desk.fails(
        "score verdicts.jsonl",
        2,
        &["no column for verdict", "what_it_said", "more"],
    );
}
