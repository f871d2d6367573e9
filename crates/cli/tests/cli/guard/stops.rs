//! What the guard keeps from being closed.

use super::*;

#[test]
fn successive_commands_are_one_deployment_and_record_each_audits_probability() {
    let desk = deployed();
    let decisions = [desk.triage(1000..1400), desk.triage(1400..1800)].concat();
    for decision in &decisions {
        let is_harmless = number(decision) % 2 == 1;
        assert_eq!(decision["deployment"], decisions[0]["deployment"]);
        assert_eq!(decision["would_close"], is_harmless);
        assert_eq!(
            decision["audit_probability"],
            if is_harmless { 0.1 } else { 0.0 }
        );
    }
    let audits = decisions.iter().filter(is_audit).count();
    assert!((25..60).contains(&audits), "{audits}");
    assert_eq!(
        desk.lines("live decisions --only audited --unlabelled")
            .len(),
        audits
    );
    assert_eq!(
        desk.json("approvals list --audits")
            .as_array()
            .unwrap()
            .len(),
        audits
    );
    assert_eq!(desk.lines("live decisions --organization acme").len(), 400);
    let status = desk.json("live status --minutes-per-finding 6");
    assert_eq!(status["counts"]["closed"], 400 - audits);
    assert_eq!(status["hours_saved"], (400 - audits) as f64 / 10.0);
}

#[test]
fn one_audited_miss_stops_its_signature_and_audits_its_organization_until_labels_are_clean() {
    let desk = deployed();
    let first = desk.triage(1000..1400);
    let miss = first
        .iter()
        .filter(is_audit)
        .find(|decision| number(decision) % 8 == 1)
        .unwrap();
    desk.label([miss], attack);
    let listed = desk.status()["to_review"].as_array().unwrap().len();
    assert_eq!(
        listed,
        first
            .iter()
            .filter(|decision| is_closed(decision) && number(decision) % 8 == 1)
            .count()
    );

    let second = desk.triage(1400..1600);
    for decision in &second {
        let expected = match number(decision) % 8 {
            1 => json!("signature_missed"),
            3 => json!("organization_audited"),
            _ => Value::Null,
        };
        assert_eq!(decision["guard"]["kind"], expected);
        assert!(expected.is_null() || decision["action"] == "queue_for_approval");
    }
    desk.answer(&second);
    assert!(
        desk.triage(1600..1700)
            .iter()
            .all(|decision| decision["guard"].is_null())
    );
}

#[test]
fn what_the_replay_never_measured_is_not_closed() {
    let agent = Mock::new(right_answer);
    let desk = replayed(&format!("--agent {}", agent.url));
    let changed = |number, changes: Value| {
        let mut finding = synthetic(number);
        merge(&mut finding, &changes);
        finding
    };
    let findings = [
        changed(1001, json!({"rule_id": "new"})),
        changed(1003, json!({"organization": "initech"})),
        changed(1005, json!({"host": null, "src": null})),
        synthetic(1007),
    ];
    let decisions = desk.triage_with(findings, &format!("{SAFE} --hold-out 0"));
    let kinds: Vec<&Value> = decisions
        .iter()
        .map(|decision| &decision["guard"]["kind"])
        .collect();
    assert_eq!(
        json!(kinds),
        json!([
            "unknown_rule",
            "unknown_organization",
            "fields_missing",
            null
        ])
    );
    assert_eq!(closures(&decisions), 1);
}

#[test]
fn a_jump_in_the_share_closed_stops_closing_and_a_number_is_guarded_only_when_asked() {
    let desk = deployed();
    let only_harmless = |from: usize| {
        (from..from + 1200)
            .filter(|number| number % 2 == 1)
            .map(synthetic)
    };
    let unguarded = desk.triage_with(only_harmless(1000), "--from-replay latest --threshold 0.9");
    assert_eq!(closures(&unguarded), 600);
    let guarded = desk.triage_with(
        only_harmless(3000),
        "--from-replay latest --threshold 0.8 --guard",
    );
    assert!(closures(&guarded) < 200);
    assert_eq!(desk.status()["paused"]["kind"], "share_closed_jumped");
}

#[test]
fn an_agent_that_reports_another_model_voids_the_promise() {
    let agent = Mock::new(|request| {
        let number = number_of(request);
        let model = if number < 1100 { "v1" } else { "v2" };
        Reply::json(json!({"verdict": label_of(number), "confidence": 0.95, "model": model}))
    });
    let desk = replayed(&format!("--agent {}", agent.url));
    assert!(closures(&desk.triage(1000..1100)) > 30);
    assert_eq!(closures(&desk.triage(1100..1200)), 0);
    let status = desk.status();
    assert_eq!(status["paused"]["kind"], "model_changed");
    assert_eq!(status["agent_changed"], true);
}
