//! The list of deployments, and a newcomer's first one.

use sqlx::Executor;

use super::*;

#[test]
fn the_overview_agrees_with_the_status() {
    let team = Team::new(json!({}));
    let answer = |(id, decision): (&String, &Value)| {
        let label = label_of(id[1..].parse().unwrap());
        (decision["action"] != "close").then(|| json!({"finding_id": id, "disposition": label}))
    };
    let labels: Vec<Value> = team.decisions.iter().filter_map(answer).collect();
    team.send(200, "POST /api/v1/feedback", json!({"labels": labels}));
    let pause = "POST /api/v1/deployments/latest/pause";
    team.send(200, pause, json!({"note": "An incident"}));

    let status = team.desk.json("live status");
    let overview = team.get("deployments")["items"][0].take();
    assert_eq!(overview["id"], status["deployment"]);
    assert_eq!(overview["promise"]["state"], "not_yet_shown");
    assert!(
        team.desk
            .ok("live status")
            .contains(&text(&overview["promise"]["text"]))
    );
    let figures = &overview["figures"];
    for (at, count) in ["findings", "closed", "audits"].into_iter().enumerate() {
        assert_eq!(
            figures[at]["value"].as_f64(),
            status["counts"][count].as_f64()
        );
    }
    assert_eq!(value(&figures[3]), value(&status["metrics"]["miss_rate"]));
    assert_eq!(overview["miss_rate"]["limit"], 0.05);
    assert_eq!(overview["miss_rate"]["points"][0]["figure"], figures[3]);
    assert_eq!(
        overview["stopped"],
        json!([{"reason": "closing was paused by hand", "count": 20}])
    );
    let paused = &overview["paused"];
    assert_eq!(paused["reason"], status["paused"]["reason"]);
    assert!(text(&paused["by"]).starts_with("key ") && paused["since"].is_string());

    team.desk.write("open.jsonl", as_lines([synthetic(3000)]));
    team.desk.ok("triage open.jsonl --from-replay latest");
    let newest = team.get("deployments?limit=1");
    assert_eq!(newest["items"][0]["promise"]["state"], "none");
    assert_eq!(newest["next_offset"], 1);
}

#[test]
fn each_point_is_the_miss_rate_of_what_had_been_decided() {
    let team = Team::new(json!({}));
    let (audits, others) = team.audits_and_others();
    let late_audit = audits.last().unwrap();
    team.label(&audits[..1], Some("false_positive"));
    team.label(
        &[others[0].clone(), late_audit.clone()],
        Some("true_positive"),
    );
    wait_until(|| team.counts()["audited_misses"] == 1 && team.counts()["attacks_caught"] == 1);
    team.desk.sql(async |connection| {
        let backdate = "UPDATE ledger SET decided_at = strftime('%Y-%m-%dT%H:%M:%S.000000Z', decided_at, '-2 days') \
                        WHERE finding_id < 'F01300'; \
                        UPDATE ledger SET body = json_set(body, '$.decided_at', decided_at)";
        connection.execute(backdate).await.unwrap();
    });
    let overview = team.get("deployments")["items"][0].take();
    let points = overview["miss_rate"]["points"].as_array().unwrap();
    let rates: Vec<f64> = points.iter().map(|point| value(&point["figure"])).collect();
    // The one miss stands for the nine that were not drawn, beside two attacks that a person saw.
    assert_eq!(rates[..2], [0.0, 0.0]);
    assert!((rates[2] - 9.0 / 11.0).abs() < 1e-9, "{rates:?}");
}

#[test]
fn the_examples_give_a_deployment_with_something_on_every_page() {
    let desk = Desk::new();
    desk.ok("init");
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let upload = |name: &str, content: String| {
        let headers = [("authorization", &*format!("Bearer {key}"))];
        let route = format!("POST /api/v1/uploads?name={name}");
        server.send(&route, &headers, content).json["id"].take()
    };
    let example = |name: &str| upload(name, desk.read(&format!("examples/{name}")));
    let run = server.start(&key, "replay", json!({"upload_id": example("history.csv")}));
    let run_id = server.ends(&key, &run, "completed")["id"].take();
    let triage = |status: u16, upload_id: Value| {
        let body = json!({"upload_id": upload_id, "from_replay": run_id, "threshold": "safe"});
        server.expect(status, &key, "POST /api/v1/triage", body)
    };
    let decided = triage(200, example("queue.csv"));
    assert_eq!(decided["decisions"].as_array().unwrap().len(), 120);

    let counts = server.get(&key, "/api/v1/deployments/latest")["counts"].take();
    let waiting = server.get(&key, "/api/v1/review")["waiting"].take();
    let number = |value: &Value| value.as_u64().unwrap();
    assert!(
        number(&counts["closed"]) > 10 && number(&counts["audits"]) > 0,
        "{counts}"
    );
    assert!(
        number(&waiting["audit"]) > number(&counts["audits"]),
        "{waiting} {counts}"
    );
    assert!(number(&waiting["approvals"]) > 0, "{waiting}");

    triage(422, json!("unknown"));
    triage(422, Value::Null);
    triage(413, upload("large.csv", "x\n".repeat(600_000)));
}
