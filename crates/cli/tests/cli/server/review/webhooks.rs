//! No answer waits for a webhook.

use std::collections::HashSet;

use super::*;

#[test]
fn while_the_webhooks_hang_every_route_answers_and_nothing_is_sent_twice() {
    let hook = Mock::new(|_| Reply::never());
    let guard_hook = Mock::new(|_| Reply::never());
    let team = Team::new(
        json!({"webhook": {"url": hook.url}, "guard_webhooks": [{"url": guard_hook.url}]}),
    );
    let _second_server = team.desk.serve();
    let ids = team.ids("approvals");
    team.send(200, "POST /api/v1/deployments/latest/pause", json!({}));
    wait_until(|| guard_hook.calls() > 0);

    // There are more of these than a tenant has places for tasks.
    for id in &ids[..6] {
        let approval = text(&team.decision(id)["decision_id"]);
        team.send(
            200,
            &format!("POST /api/v1/approvals/{approval}/accept"),
            json!({}),
        );
    }
    let label = json!({"finding_id": "F01000", "disposition": "true_positive"});
    team.send(200, "POST /api/v1/feedback", json!({"labels": [label]}));
    let live = json!({"findings": [synthetic(3000)], "from_replay": "latest", "threshold": "safe"});
    team.send(200, "POST /api/v1/triage", live);
    team.label(&ids[6..7], None);
    wait_until(|| team.approvals("accepted").len() == 7);
    team.get("evaluations/replay/latest/export?format=json");

    let sent = hook.requests();
    let keys: HashSet<&str> = sent
        .iter()
        .map(|one| one.header("idempotency-key"))
        .collect();
    assert!(!sent.is_empty() && keys.len() == sent.len());
    assert_eq!(guard_hook.calls(), 1);
}

#[test]
fn write_backs_and_a_pause_are_sent_without_another_request() {
    let hook = Mock::new(|_| Reply::json(json!({})));
    let team =
        Team::new(json!({"webhook": {"url": hook.url}, "guard_webhooks": [{"url": hook.url}]}));
    let findings: Vec<Value> = (3000..3003).map(synthetic).collect();
    let live = json!({"findings": findings, "from_replay": "latest"});
    team.send(200, "POST /api/v1/triage", live);
    wait_until(|| hook.calls() == 3);

    // This deployment has no guard.
    team.send(200, "POST /api/v1/deployments/latest/pause", json!({}));
    wait_until(|| hook.calls() == 4);
    assert_eq!(hook.requests()[3].json()["kind"], "paused_by_hand");
}
