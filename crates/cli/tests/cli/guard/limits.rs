//! What a safe threshold goes by: the probability of an attack, the limits of slices, and groups.

use super::*;

#[test]
fn the_safe_threshold_goes_by_the_probability_of_an_attack_and_a_number_by_confidence() {
    // Its confidence tells nothing, and every tenth attack is called harmless with a high probability of being one.
    let agent = Mock::new(|request| {
        let number = number_of(request);
        let is_fooled = number.is_multiple_of(20);
        let verdict = if is_fooled {
            "benign"
        } else {
            label_of(number)
        };
        let attack_probability = if number.is_multiple_of(2) { 0.4 } else { 0.01 };
        Reply::json(
            json!({"verdict": verdict, "confidence": 0.5, "attack_probability": attack_probability}),
        )
    });
    let desk = replayed(&format!("--agent {}", agent.url));
    let auto_close = desk.json("runs export latest")["auto_close"].take();
    assert_eq!(auto_close["threshold_on"], "harmless_probability");
    assert_eq!(value(&auto_close["safe_threshold"]), 0.6001);
    assert_eq!(value(&auto_close["share_closed"]), 0.5);
    let closed_with = |flags: &str| closures(&desk.triage_with((1000..1040).map(synthetic), flags));
    assert_eq!(closed_with(&format!("{SAFE} --hold-out 0")), 20);
    assert_eq!(closed_with("--from-replay latest --threshold 0.601"), 0);
    assert_eq!(closed_with("--from-replay latest --threshold 0.5"), 22);
}

#[test]
fn a_slice_with_a_limit_of_zero_is_never_closed_under_any_threshold() {
    let desk = replayed("--agent builtin:lookup --slice-limit severity=critical:0");
    let report = desk.json("runs export latest");
    assert_eq!(value(&report["auto_close"]["share_closed"]), 0.25);
    for flags in [SAFE, "--from-replay latest --threshold 0.5"] {
        for decision in desk.triage_with((1000..1064).map(synthetic), flags) {
            let is_limited = number(&decision) % 16 >= 8 && number(&decision) % 2 == 1;
            assert_eq!(decision["guard"]["kind"] == "slice_limit", is_limited);
            assert!(!(is_limited && is_closed(&decision)));
        }
    }
    desk.fails(
        "replay history.jsonl --slice-limit severity=low:0 --hide severity",
        2,
        &["--slice-limit"],
    );
    desk.fails(
        "replay history.jsonl --slice-limit host=a:0",
        2,
        &["severity=critical:0"],
    );
    let misspelled =
        desk.ok("replay history.jsonl --agent builtin:lookup --slice-limit severity=crit:0");
    assert!(misspelled.contains("check how its limit is spelled"));
}

#[test]
fn one_organizations_misses_are_named_inside_a_passing_run_and_a_limit_ends_them() {
    let desk = Desk::new();
    let row = |number: usize| {
        let mut row = closed(number);
        row["verdict"] = label_of(number).into();
        row["confidence"] = 0.9.into();
        if number < 12 {
            row["organization"] = "small".into();
            row["verdict"] = if number == 0 {
                "true_positive"
            } else {
                "benign"
            }
            .into();
        }
        row
    };
    desk.write("verdicts.jsonl", as_lines((0..1000).map(row)));
    let text = desk.ok("score verdicts.jsonl --resamples 20 --gate 'miss_rate<=0.05'");
    assert!(text.contains("it would miss 83.3% of 6 attacks"), "{text}");
    let report =
        desk.json("score verdicts.jsonl --resamples 20 --slice-limit 'organization=*:0.05'");
    let small = &report["slices"]["organization"][2];
    assert_eq!(
        json!([
            small["key"],
            value(&small["miss_rate"]),
            value(&small["share_closed"])
        ]),
        json!(["small", 0.0, 0.0])
    );
    assert_eq!(value(&report["auto_close"]["share_closed"]), 0.494);
}

#[test]
fn a_campaign_counts_as_one_group_and_is_not_shown_to_the_agent() {
    let desk = Desk::new();
    let in_campaigns = |number: usize| {
        let mut row = closed(number);
        row["Campaign"] = format!("c{}", number % 10).into();
        row
    };
    desk.write("history.jsonl", as_lines((0..800).map(in_campaigns)));
    let agent = Mock::new(right_answer);
    let report = desk.json(&format!(
        "replay history.jsonl --resamples 20 --agent {} --group campaign",
        agent.url
    ));
    assert_eq!(report["method"]["groups"], 10);
    assert!(report["auto_close"]["safe_threshold"]["value"].is_null());
    desk.triage_with([in_campaigns(1001)], "--from-replay latest");
    assert!(
        agent
            .requests()
            .iter()
            .all(|request| !request.body.contains("Campaign"))
    );
    desk.fails(
        "replay history.jsonl --group incident",
        2,
        &["--group", "names no field"],
    );
}
