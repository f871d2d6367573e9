//! What the queues hold, and what they keep back.

use std::collections::BTreeSet;

use super::*;

#[test]
fn every_audit_is_mixed_with_about_as_many_findings_that_would_not_have_closed() {
    let team = Team::new(json!({}));
    let (audits, others) = team.audits_and_others();
    assert_eq!(team.counts()["audits"], audits.len());
    assert!(audits.len() > 15, "{}", audits.len());
    assert!((audits.len() / 2..audits.len() * 2).contains(&others.len()));
    for id in &others {
        assert_eq!(team.decision(id)["would_close"], false);
    }

    let queue = team.ids("audit");
    assert_eq!(queue, team.ids("audit"));
    for half in queue.chunks(queue.len().div_ceil(2)) {
        let audits_in_it = half.iter().filter(|id| audits.contains(id)).count();
        assert!((half.len() / 4..half.len() * 3 / 4).contains(&audits_in_it));
    }
    let page = team.get("review?queue=approvals");
    assert_eq!(
        page["waiting"],
        json!({"audit": queue.len(), "approvals": 20})
    );
    for entry in page["items"].as_array().unwrap() {
        let decision = team.decision(&text(&entry["id"]));
        assert_eq!(decision["guard"]["kind"], "paused_by_hand");
        assert_eq!(entry["verdict"], decision["verdict"]);
    }
}

#[test]
fn nothing_tells_an_audit_from_the_others_until_its_label_is_settled() {
    let team = Team::new(json!({}));
    let (audits, others) = team.audits_and_others();
    let pair = [audits[0].clone(), others[0].clone()];
    let assert_blind = |id: &String| {
        let mut detail = team.detail(id);
        assert_eq!(id.len(), 32);
        assert_eq!(detail["similar"].take().as_array().unwrap().len(), 6);
        detail["label"].take();
        let shown = detail.to_string();
        for secret in ["decision_id", "verdict", "reasoning"] {
            assert!(
                !shown.contains(&text(&team.decision(id)[secret])),
                "{shown}"
            );
        }
        assert!(detail["agent"].is_null() && detail["entry"]["confidence"].is_null());
    };
    team.ids("audit").iter().for_each(assert_blind);

    let accepted = team.label(&pair, None);
    assert_eq!(accepted["labelled"], json!([]));
    let [first, second] = [0, 1].map(|at| &accepted["skipped"][at]["reason"]);
    assert!(first == second && text(first).contains("give a disposition"));

    let waiting = || team.get("review")["total"].as_u64().unwrap();
    let before = waiting();
    for (labelled, id) in (1..).zip(&pair) {
        team.label(std::slice::from_ref(id), Some("benign"));
        assert_eq!(waiting(), before - labelled);
        assert_eq!(team.detail(id)["label"], "benign");
        assert_blind(id);
    }
    for id in &pair {
        wait_until(|| !team.detail(id)["agent"].is_null());
        let detail = team.detail(id);
        assert_eq!(detail["agent"]["verdict"], team.decision(id)["verdict"]);
        assert_eq!(detail["label"], "benign");
    }
    assert_eq!(waiting(), before - 2);
}

#[test]
fn labels_of_the_other_findings_never_count_as_audits() {
    let team = Team::new(json!({}));
    let (audits, others) = team.audits_and_others();
    team.label(&others, Some("true_positive"));
    wait_until(|| team.counts()["attacks_caught"] == others.len());
    let counts = team.counts();
    assert_eq!(counts["audits_unanswered"], audits.len());
    assert_eq!([&counts["audited_misses"], &counts["known_misses"]], [0, 0]);
    assert!(team.get("deployments/latest")["metrics"]["miss_rate"]["value"].is_null());

    team.label(&audits[..1], Some("true_positive"));
    wait_until(|| team.counts()["audited_misses"] == 1);
    let missed = team.detail(&audits[0])["finding_id"].take();
    let is_like_it = |id: &String| team.detail(id)["similar"][0]["finding_id"] == missed;
    assert!(audits[1..].iter().any(is_like_it));
    assert!(!is_like_it(&audits[0]));
}

#[test]
fn a_field_of_analysts_is_not_shown_even_if_the_agent_saw_it() {
    let team = Team::new(json!({}));
    let mut finding = synthetic(2001);
    merge(&mut finding, &json!({"comments": "Harmless, says Bo"}));
    team.desk.write("open.jsonl", as_lines([finding]));
    team.desk
        .ok("triage open.jsonl --from-replay latest --show comments");
    let found = team.get("review?queue=approvals&search=F02001");
    let detail = team.detail(&text(&found["items"][0]["id"]));
    let fields = detail["fields"].as_array().unwrap();
    assert!(fields.contains(&json!({"name": "host", "value": "host-2001"})));
    assert!(!detail.to_string().contains("says Bo"), "{detail}");
    assert!(
        team.get("approvals?limit=1000")
            .to_string()
            .contains("says Bo")
    );
}

#[test]
fn a_search_is_text_and_pages_hold_each_entry_once() {
    let team = Team::new(json!({}));
    let total =
        |search: &str| team.get(&format!("review?queue=approvals&search={search}"))["total"].take();
    assert_eq!(total("HOST-160"), 5);
    assert_eq!(total("r1"), 10);
    for no_wildcard in ["%25", "host_160", "!", "'"] {
        assert_eq!(total(no_wildcard), 0);
    }
    let first = team.get("review?queue=approvals&limit=15");
    let second = team.get("review?queue=approvals&limit=15&offset=15");
    assert!(first["next_offset"] == 15 && second["next_offset"].is_null());
    let entries = [first, second].map(|page| page["items"].as_array().unwrap().clone());
    let times: Vec<String> = entries
        .concat()
        .iter()
        .map(|entry| text(&entry["time"]))
        .collect();
    assert!(times.is_sorted() && BTreeSet::from_iter(times).len() == 20);
    team.send(422, "GET /api/v1/review?queue=all", Value::Null);
}

#[test]
fn a_finding_that_is_decided_again_is_queued_once_and_an_audit_stays_blind() {
    let team = Team::new(json!({}));
    let blind = team.ids("audit").len();
    let audits = team.counts()["audits"].as_u64().unwrap();
    let superseded = team.ids("approvals");
    let held = team.label(&superseded[..1], None);
    team.desk
        .write("open.jsonl", as_lines((1000..1640).map(synthetic)));
    team.desk.ok("triage open.jsonl --from-replay latest");

    // Without a threshold, all 320 harmless verdicts wait for approval.
    assert_eq!(
        team.get("review")["waiting"],
        json!({"audit": blind, "approvals": 320 - audits})
    );
    assert_eq!(team.label(&superseded, None)["labelled"], json!([]));
    team.undo(404, &held);
}
