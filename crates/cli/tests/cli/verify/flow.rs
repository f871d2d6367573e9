use super::*;

#[test]
fn below_picks_the_doubtful_and_those_with_no_confidence() {
    let desk = Desk::with_system(&SICK_DB);
    desk.write(
        "cases.jsonl",
        [json!(0.9), json!(0.5), Value::Null]
            .map(|confidence| format!("{}\n", case("api", json!({"confidence": confidence}))))
            .concat(),
    );
    let counts = desk.json("verify cases.jsonl --data . --below 0.7")["counts"].take();
    assert_eq!(counts["verified"], 2);
    assert_eq!(counts["skipped"], 1);
    assert_eq!(counts["overturned"], 2);
    assert_eq!(desk.lines("runs decisions latest")[1]["object"], "db");
}

#[test]
fn a_replay_counts_what_was_mended_and_one_layer_never_makes_an_attack_harmless() {
    let desk = Desk::with_history(400);
    let agent = Mock::new(|request| match number_of(request) % 4 {
        0 => Reply::json(json!({"verdict": "benign", "confidence": 0.4})),
        1 => Reply::json(json!({"verdict": "true_positive"})),
        _ => right_answer(request),
    });
    let report = desk.json(&format!(
        "replay history.csv --agent {} --verify-below 0.7 --resamples 10",
        agent.url
    ));
    let verified = ["sent", "mended", "broken", "insufficient_context"]
        .map(|key| &report["verification"][key]);
    assert_eq!(verified, [60, 30, 0, 30].map(Value::from).each_ref());
    assert_eq!(value(&report["metrics"]["malicious_recall"]), 1.0);
    assert!(desk.ok("runs export latest").contains("Mended"));

    let live = json_lines(
        &desk
            .feed(
                "triage - --from-replay latest --verify-below 0.7",
                "{\"finding_id\": \"F9000\", \"rule_id\": \"R0\"}\n",
            )
            .out,
    )
    .remove(0);
    assert_eq!(live["verdict"], json!("true_positive"));
    assert_eq!(live["verification"]["first_verdict"], json!("benign"));
    let evidence = live["verification"]["evidence"][0].as_array().unwrap();
    assert!(
        evidence[1].as_str().unwrap().contains("70 of 70"),
        "only the training window counts: {evidence:?}"
    );
    assert!(
        desk.ok(&format!(
            "verify probe {} --history latest",
            evidence[0].as_str().unwrap()
        ))
        .contains("70 of 70")
    );
}
