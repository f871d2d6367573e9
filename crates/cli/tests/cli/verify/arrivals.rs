//! Alerts in the formats of pagers, and conclusions in prose.

use super::*;

fn firing(service: &str) -> Value {
    json!({
        "status": "firing",
        "labels": {"alertname": "HighLatency", "service": service, "severity": "page"},
        "annotations": {"summary": "It is slow"},
        "startsAt": iso(START + 300),
        "endsAt": "0001-01-01T00:00:00Z",
        "fingerprint": format!("of-{service}"),
    })
}

#[test]
fn an_alert_that_is_still_firing_ends_with_the_data_and_needs_no_conclusion() {
    let desk = Desk::with_system(&SICK_DB);
    let payload = json!({"version": "4", "status": "firing", "alerts": [firing("web")]});
    let artifact = desk.verified(&payload, "");
    assert_eq!(outcome(&artifact), "revised db dependency");
    assert_eq!(artifact["alert"]["window"]["end"], iso(START + 540));
    assert_eq!(artifact["began"], iso(START));
    let with_conclusion = json!({"alert": payload, "conclusion": "It must be search."});
    assert_eq!(
        outcome(&desk.verified(&with_conclusion, "")),
        "overturned db dependency"
    );
}

#[test]
fn each_alert_of_a_payload_is_a_case_and_the_last_delivery_of_one_counts() {
    let desk = Desk::with_system(&SICK_DB);
    let mut resolved = firing("web");
    merge(
        &mut resolved,
        &json!({"status": "resolved", "endsAt": iso(START + 480)}),
    );
    let grafana =
        json!({"orgId": 1, "state": "alerting", "alerts": [firing("web"), firing("api")]});
    desk.write(
        "cases.jsonl",
        format!("{grafana}\n{}\n", json!({"alerts": [resolved]})),
    );
    let artifacts = desk.json("verify cases.jsonl --data .")["artifacts"].take();
    let ends: Vec<_> = artifacts
        .as_array()
        .unwrap()
        .iter()
        .map(|own| own["alert"]["window"]["end"].clone())
        .collect();
    assert_eq!(ends, [iso(START + 480), iso(START + 540)]);
}

#[test]
fn an_exporters_own_name_is_not_where_an_alert_fired() {
    let desk = Desk::with_system(&SICK_DB);
    let mut alert = firing("prometheus-kube-state-metrics");
    desk.write("case.json", json!({"alerts": [alert]}).to_string());
    desk.fails(
        "verify case.json",
        2,
        &["HighLatency", "does not say where it fired"],
    );
    alert["labels"]["pod"] = "api-7d9f8c6b5-x2k4q".into();
    assert_eq!(
        desk.verified(&json!({"alerts": [alert]}), "")["object"],
        "db"
    );
}

#[test]
fn a_pagerduty_incident_is_an_alert_on_its_service() {
    let incident = json!({
        "id": "PGR0VU2",
        "type": "incident",
        "title": "The shop is slow",
        "created_at": iso(START + 120),
        "service": {"id": "PF9KMXH", "summary": "Web Service"},
        "urgency": "high",
    });
    let event = json!({"event_type": "incident.triggered", "occurred_at": iso(START + 121), "data": incident});
    let artifact = Desk::with_system(&SICK_DB).verified(&json!({"event": event}), "");
    assert_eq!(
        (&artifact["alert"]["id"], &artifact["object"]),
        (&json!("PGR0VU2"), &json!("db"))
    );
    assert_eq!(state_of(&artifact, "symptom", "web"), "confirmed");
}

#[test]
fn prose_is_searched_for_the_service_that_it_blames_and_is_never_dropped_in_silence() {
    let desk = Desk::with_system(&SICK_DB);
    let with_prose = |prose: &str| {
        let mut case = case("", json!({}));
        case["conclusion"] = json!({"analysis": prose, "tool_calls": []});
        desk.verified(&case, "")
    };
    let prose = "## Root cause\nThe pod api-7d9f8-abcde returns errors. web is only a victim.";
    let artifact = with_prose(prose);
    assert_eq!(
        (&artifact["first"]["object"], &artifact["first"]["summary"]),
        (&json!("api"), &json!(prose))
    );
    assert_eq!(outcome(&artifact), "overturned db dependency");
    let doubts = with_prose("The mainframe did it.")["audit"]["doubts"].to_string();
    assert!(doubts.contains("blames no service that the data knows"));
}
