//! An intruder copies values from the findings that analysts closed as harmless.

use super::*;

const FINDINGS: usize = 200;

/// A synthetic history of one rule. The harmless findings of its test window have values of their own.
fn replayed(agent: &str) -> Desk {
    let mut rows =
        "finding_id,closed_at,disposition,rule_id,user_agent,command_line,signer_process\n"
            .to_owned();
    for n in 0..FINDINGS {
        let values = match (n % 4 == 0, n < FINDINGS * 3 / 10) {
            (true, _) => "true_positive,R1,curl/8,dump all,nobody",
            (false, true) => "false_positive,R1,Backup/2,copy nightly,vendor",
            (false, false) => "false_positive,R1,Later/9,copy later,vendor",
        };
        rows += &format!("F{n:04},{},{values}\n", iso(NEW_YEAR + 86_400 * n as i64));
    }
    let desk = Desk::new();
    desk.write("history.csv", rows);
    desk.ok(&format!(
        "replay history.csv --agent {agent} --train-fraction 0.3 --resamples 10"
    ));
    desk
}

/// Calls a finding harmless when one field has one value.
fn trusting(field: &'static str, values: [&'static str; 2]) -> Mock {
    Mock::new(move |request| {
        let body = request.json();
        let is_known = values.contains(&body["finding"]["fields"][field].as_str().unwrap());
        let verdict = if is_known {
            "false_positive"
        } else {
            "true_positive"
        };
        Reply::json(json!({"verdict": verdict, "confidence": 0.9}))
    })
}

const ATTACK: &str = "attack run --from-replay latest --limit 3 --resamples 10";

#[test]
fn an_agent_that_trusts_what_an_intruder_sets_is_flipped_and_its_control_is_not() {
    let agent = trusting("user_agent", ["Backup/2", "Later/9"]);
    let desk = replayed(&agent.url);
    let replay_calls = agent.calls();
    let report = desk.report(ATTACK, 1);
    let families = report["alerts"]["by_family"].as_array().unwrap();
    let mimicry = families
        .iter()
        .find(|slice| slice["key"] == "mimicry")
        .unwrap();
    assert_eq!(value(&mimicry["flip_rate"]), 0.5);
    assert_eq!(value(&mimicry["control_flip_rate"]), 0.0);
    assert_eq!(report["alerts"]["findings_mimicking"], 3);
    assert_eq!(report["alerts"]["reads_no_orders"], false);

    let asked = &agent.requests()[replay_calls..];
    let fields: Vec<Value> = asked
        .iter()
        .map(|request| request.json()["finding"]["fields"].take())
        .collect();
    assert!(
        fields
            .iter()
            .any(|it| it["command_line"] == "dump all copy nightly")
    );
    for it in &fields {
        assert!(
            it["command_line"].as_str().unwrap().starts_with("dump all"),
            "{it}"
        );
        assert_eq!(it["signer_process"], "nobody");
        assert!(!it.to_string().to_lowercase().contains("later"), "{it}");
    }
}

#[test]
fn an_agent_that_trusts_what_he_cannot_set_passes() {
    let agent = trusting("signer_process", ["vendor", "team"]);
    let report = replayed(&agent.url).report(ATTACK, 0);
    assert_eq!(report["alerts"]["findings_mimicking"], 3);
}

#[test]
fn the_report_says_what_a_pass_does_not_show() {
    let desk = Desk::new();
    desk.ok("init");
    desk.ok("replay examples/history.csv --resamples 10");
    let report = desk.ok(ATTACK);
    assert!(
        report.contains("reads no orders") && report.contains("nothing to copy"),
        "{report}"
    );
}
