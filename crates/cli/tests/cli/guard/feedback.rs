//! Labels for live findings, and learning from them.

use super::*;

#[test]
fn a_rejected_audit_is_a_miss_until_a_later_label_corrects_it() {
    let desk = deployed();
    let decisions = desk.triage(1000..1200);
    let audit = decisions.iter().find(is_audit).unwrap();
    desk.ok(&format!(
        "approvals reject {} --disposition tp --by ben",
        audit["decision_id"]
    ));
    assert_eq!(
        desk.lines("live decisions --only missed")[0]["label"]["by"],
        "ben"
    );
    assert!(
        desk.label([audit], label_of)
            .err
            .contains("1 of them corrections")
    );
    assert!(desk.lines("live decisions --only missed").is_empty());
    assert!(
        desk.triage(1200..1300)
            .iter()
            .all(|decision| decision["guard"].is_null())
    );
}

#[test]
fn our_own_closures_are_no_labels_in_feedback_or_in_a_replay() {
    let desk = deployed();
    let decisions = desk.triage(1000..1800);
    desk.label(&decisions, label_of);
    assert_eq!(
        desk.lines("live decisions --unlabelled").len(),
        closures(&decisions)
    );

    desk.write("later.jsonl", as_lines((1000..1800).map(closed)));
    let report = desk.json("replay later.jsonl --agent builtin:lookup --resamples 20");
    assert_eq!(
        report["counts"]["findings_labelled"],
        800 - closures(&decisions)
    );
    assert_eq!(
        report["counts"]["own_closures"],
        closures(&decisions[560..])
    );
    let reason = report["auto_close"]["safe_threshold"]["reason"]
        .as_str()
        .unwrap();
    assert!(reason.contains("live triage closed"), "{reason}");
}

#[test]
fn a_named_automatic_closer_gives_no_label() {
    let desk = deployed();
    desk.triage(1000..1004);
    desk.write(
        "labels.csv",
        "finding_id,disposition,closed_by\nF01000,fp,svc-soar\nF01002,tp,ana\n",
    );
    desk.ok("feedback labels.csv --automatic-closer 'svc-*'");
    let records = desk.lines("live decisions");
    assert!(records[0]["label"].is_null());
    assert_eq!(records[2]["label"]["by"], "ana");
}

#[test]
fn a_change_of_context_names_the_person() {
    let desk = Desk::new();
    let id = desk.ok("context add 'Backups run at night' --by ana");
    desk.ok(&format!("context remove {} --by ben", id.trim()));
    let entry = &desk.json("context list --all")[0];
    assert_eq!(
        json!([entry["added_by"], entry["removed_by"]]),
        json!(["ana", "ben"])
    );
}

/// Every fourth harmless finding of the history's newest part has a rule that came only then.
fn with_new_rule(number: usize) -> Value {
    let mut finding = closed(number);
    if number >= 600 && number % 8 == 1 {
        finding["rule_id"] = "newer".into();
    }
    finding
}

#[test]
fn a_refit_learns_the_newest_labels_and_takes_over_in_the_same_deployment() {
    let desk = Desk::new();
    desk.write("history.jsonl", as_lines((0..800).map(with_new_rule)));
    desk.ok("replay history.jsonl --agent builtin:lookup --resamples 20");
    let before = desk.triage_with([with_new_rule(1001)], SAFE).remove(0);
    assert_eq!(before["action"], "escalate");
    assert!(desk.ok("live refit --by ana").contains("takes over"));
    let after = desk.triage_with([with_new_rule(1009)], SAFE).remove(0);
    assert_eq!(after["would_close"], true);
    assert_eq!(after["deployment"], before["deployment"]);
    assert_eq!(desk.status()["events"][0]["kind"], "refitted");
}

#[test]
fn a_refit_weights_the_audits_and_does_not_take_over_on_thin_evidence() {
    let desk = deployed();
    desk.answer(&desk.triage(1000..1400));
    let refused = desk.fails("live refit", 1, &[]);
    assert!(refused.out.contains("weighted"), "{}", refused.out);

    desk.answer(&desk.triage(1400..6000));
    desk.ok("live refit");
    let reasoning = desk.triage(6001..6002)[0]["reasoning"].to_string();
    let counted: usize = reasoning.split(' ').nth(2).unwrap().parse().unwrap();
    // Of this rule in this organization there were 725, of which a person saw about 160.
    assert!((450..1000).contains(&counted), "{reasoning}");
}

#[test]
fn closures_that_no_audit_stands_for_and_an_agent_that_cannot_learn_are_not_refitted() {
    let desk = deployed();
    desk.triage_with((1000..1100).map(synthetic), &format!("{SAFE} --hold-out 0"));
    assert!(
        desk.fails("live refit", 1, &[])
            .out
            .contains("no chance of an audit")
    );

    let agent = Mock::new(right_answer);
    let desk = replayed(&format!("--agent {}", agent.url));
    desk.triage(1000..1004);
    desk.fails("live refit", 2, &["only a built-in agent"]);
}

#[test]
fn a_refit_says_when_its_replay_is_gone() {
    let desk = deployed();
    desk.triage(1000..1004);
    desk.ok("runs delete latest");
    desk.fails(
        "live refit",
        2,
        &["was deleted or pruned", "replay a recent history"],
    );
}
