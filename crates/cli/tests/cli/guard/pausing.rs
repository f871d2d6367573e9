//! Pauses, and the promise.

use std::io::{BufRead, BufReader, Write};

use super::*;
use crate::server::SCOPES;

#[test]
fn a_pause_by_hand_is_told_once_in_each_form_and_ends_with_resume() {
    let desk = deployed();
    let hook = Mock::new(|_| Reply::text(200, "ok"));
    let hooks = ["json", "slack", "teams"]
        .map(|format| json!({"url": format!("{}/{format}", hook.url), "format": format}));
    desk.configure(json!({"guard_webhooks": hooks}));
    desk.triage(1000..1010);
    desk.ok("live pause --by ana --note '<!channel> incident'");
    assert_eq!(closures(&desk.triage(1100..1200)), 0);
    let told: Vec<Value> = hook.requests().iter().map(Request::json).collect();
    assert_eq!(told.len(), 3);
    assert_eq!(told[0]["kind"], "paused_by_hand");
    assert_eq!(told[1]["blocks"][0]["text"]["type"], "plain_text");
    assert!(!told[1]["text"].as_str().unwrap().contains("channel"));
    assert_eq!(told[2]["attachments"][0]["content"]["type"], "AdaptiveCard");
    assert_eq!(desk.status()["events"][0]["by"], "ana");
    desk.ok("live resume");
    assert!(closures(&desk.triage(1200..1300)) > 30);
}

#[test]
fn an_overdue_audit_pauses_closing_until_it_is_answered() {
    let desk = deployed();
    let first = desk.triage(1000..1200);
    let impatient = format!("{SAFE} --audit-within 0.001s");
    let second = desk.triage_with((1200..1300).map(synthetic), &impatient);
    assert_eq!(closures(&second), 0);
    assert_eq!(desk.status()["paused"]["kind"], "audits_overdue");
    desk.answer(&first);
    let without_new_audits = format!("{impatient} --hold-out 0");
    assert_eq!(
        closures(&desk.triage_with((1300..1400).map(synthetic), &without_new_audits)),
        50
    );
}

#[test]
fn audits_that_find_attacks_break_the_promise_and_pause_closing() {
    let desk = deployed();
    let decisions = desk.triage(1000..1600);
    desk.label(
        decisions.iter().filter(|decision| !is_closed(decision)),
        attack,
    );
    let status = desk.status();
    assert_eq!(status["promise"], "broken");
    assert_eq!(status["paused"]["kind"], "miss_rate_over_limit");
    let [lower, upper] = [0, 1].map(|end| {
        status["metrics"]["miss_rate"]["interval"][end]
            .as_f64()
            .unwrap()
    });
    let truth = closures(&decisions) as f64 / 600.0;
    assert!(
        0.05 < lower && lower <= truth && truth <= upper,
        "{lower} {truth} {upper}"
    );
    desk.fails("live status --gate 'miss_rate.upper<=0.05'", 1, &[]);
    assert_eq!(closures(&desk.triage(1600..1700)), 0);
}

#[test]
fn the_promise_is_shown_only_once_the_audits_are_answered() {
    let desk = deployed();
    let decisions = desk.triage(1000..3400);
    desk.label(
        decisions
            .iter()
            .filter(|decision| decision["action"] == "escalate"),
        attack,
    );
    assert_eq!(desk.status()["promise"], "not_yet_shown");
    desk.answer(&decisions);
    assert_eq!(desk.status()["promise"], "shown");
    desk.ok("live status --gate 'miss_rate.upper<=0.05' --output status.pdf");
    desk.ok("live status --output status.html");
    assert!(desk.read("status.html").contains("By organization"));
}

#[test]
fn a_tenant_steers_only_its_own_deployment_through_the_api() {
    let desk = deployed();
    let own = desk.key("default", &SCOPES);
    let other = desk.key("other", &SCOPES);
    let server = desk.serve();
    let findings: Vec<Value> = (1000..1200).map(synthetic).collect();
    let body = json!({"findings": findings, "from_replay": "latest", "threshold": "safe"});
    server.expect(200, &own, "POST /api/v1/triage", body);
    let audits = server.get(&own, "/api/v1/approvals?audits=true")["items"].take();
    let ids = json!({"ids": [audits[0]["id"], audits[1]["id"], "none"]});
    let resolved = server.expect(200, &own, "POST /api/v1/approvals/accept", ids.clone());
    assert_eq!(resolved["not_pending"], json!(["none"]));
    assert_eq!(
        server.expect(200, &other, "POST /api/v1/approvals/reject", ids)["resolved"],
        json!([])
    );

    let labels = json!({"labels": [{"finding_id": audits[2]["finding"]["finding_id"], "disposition": "true_positive"}]});
    assert_eq!(
        server.expect(200, &other, "POST /api/v1/feedback", labels.clone())["unknown"],
        1
    );
    assert_eq!(
        server.expect(200, &own, "POST /api/v1/feedback", labels)["misses"],
        1
    );
    let counts = server.get(&own, "/api/v1/deployments/latest")["counts"].take();
    assert_eq!(
        counts["audits_unanswered"],
        audits.as_array().unwrap().len() - 3
    );

    server.expect(
        404,
        &other,
        "POST /api/v1/deployments/latest/pause",
        json!({}),
    );
    server.expect(
        200,
        &own,
        "POST /api/v1/deployments/latest/pause",
        json!({}),
    );
    assert!(
        server
            .call(&own, "GET /metrics", Value::Null)
            .text
            .contains("probative_deployments_paused 1")
    );
}

#[test]
fn an_audit_becomes_overdue_within_a_stream_that_never_gets_a_label() {
    let desk = deployed();
    let mut child = desk
        .command(&format!("triage - {SAFE} --audit-within 0.001s"))
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut decide = |number| {
        writeln!(input, "{}", synthetic(number)).unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()
    };
    let decisions: Vec<Value> = (1000..1160).map(&mut decide).collect();
    assert_eq!(decisions[159]["guard"]["kind"], "audits_overdue");
    drop(input);
    assert!(child.wait().unwrap().success());
}
