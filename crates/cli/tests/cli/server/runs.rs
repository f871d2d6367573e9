//! The life of a run on the server.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::*;

#[test]
fn a_wrong_request_is_422_with_what_is_supported() {
    let desk = Desk::for_serving(json!({}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let refused = |body| server.expect(422, &key, &format!("POST {REPLAY}"), body);
    assert_eq!(
        refused(json!({"connector_id": "nope"}))["supported"],
        json!(["file"])
    );
    for (name, value) in [
        ("agent", json!("exec:true")),
        ("agent", json!(server.url)),
        ("until", json!("2026-02-01")),
        ("tenant", json!("other")),
        ("train_fraction", json!(1)),
    ] {
        refused(json!({"connector_id": "file", "since": "2026-02-01", name: value}));
    }
    assert_eq!(server.get(&key, REPLAY)["items"], json!([]));
}

#[test]
fn an_idempotency_key_starts_one_run_and_lists_are_paged() {
    let desk = Desk::for_serving(json!({}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let start = |once: &str, limit: u32| {
        let body =
            json!({"connector_id": "file", "agent": "builtin:lookup", "limit": limit}).to_string();
        server.send(
            &format!("POST {REPLAY}"),
            &[
                ("authorization", &format!("Bearer {key}")),
                ("idempotency-key", once),
            ],
            body,
        )
    };
    let first = start("a", 150);
    let again = start("a", 150);
    let changed = start("a", 100);
    let second = start("b", 150);
    assert_eq!(first.json["id"], again.json["id"]);
    assert_eq!(changed.status, 422);
    let pages =
        ["limit=1", "limit=1&offset=1"].map(|query| server.get(&key, &format!("{REPLAY}?{query}")));
    assert_eq!(
        json!(pages.map(|page| json!([page["items"][0]["id"], page["next_offset"]]))),
        json!([[second.json["id"], 1], [first.json["id"], null]])
    );

    let run = first.headers["location"].to_str().unwrap();
    let tasks = server.ends(&key, run, "completed")["tasks"]
        .as_u64()
        .unwrap();
    let last = server.get(&key, &format!("{run}/decisions?offset={}", tasks - 3));
    assert_eq!(
        last["items"].as_array().unwrap()[..],
        desk.lines(&format!("runs decisions {}", first.json["id"]))[tasks as usize - 3..]
    );
    assert!(
        server
            .call(&key, "GET /metrics", Value::Null)
            .text
            .contains(r#"route="POST /api/v1/evaluations/replay",status="202"} 3"#)
    );
}

#[test]
fn running_and_queued_runs_finish_after_a_kill_with_nothing_lost_or_doubled() {
    let is_back = Arc::new(AtomicBool::new(false));
    let flag = is_back.clone();
    let agent = Mock::new(move |request| {
        if request.number < 30 || flag.load(Ordering::SeqCst) {
            right_answer(request)
        } else {
            Reply::never()
        }
    });
    let desk = Desk::for_serving(
        json!({"agents": {"ours": {"url": agent.url}}, "server": {"runs_per_tenant": 1}}),
    );
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let runs = [(); 2].map(|()| {
        server.start(
            &key,
            "replay",
            json!({"connector_id": "file", "agent": "ours"}),
        )
    });
    wait_until(|| runs.iter().any(|run| server.get(&key, run)["done"] == 30));
    drop(server);
    is_back.store(true, Ordering::SeqCst);

    let server = desk.serve();
    for run in &runs {
        server.ends(&key, run, "completed");
        let decisions = server.get(&key, &format!("{run}/decisions"))["items"]
            .as_array()
            .unwrap()
            .clone();
        let ids: HashSet<String> = decisions
            .iter()
            .map(|decision| decision["finding_id"].to_string())
            .collect();
        assert_eq!(decisions.len(), 60);
        assert_eq!(ids.len(), 60);
    }
    assert!((120..=128).contains(&agent.calls()), "{}", agent.calls());
}

#[test]
fn one_tenants_runs_do_not_hold_up_anothers_and_can_be_cancelled() {
    let agent = Mock::new(|_| Reply::never());
    let desk = Desk::for_serving(
        json!({"agents": {"stuck": {"url": agent.url}}, "server": {"runs_per_tenant": 1}}),
    );
    let key = desk.key("default", &SCOPES);
    let other = desk.key("other", &SCOPES);
    let server = desk.serve();
    let start = || {
        server.start(
            &key,
            "replay",
            json!({"connector_id": "file", "agent": "stuck"}),
        )
    };
    let going = start();
    wait_until(|| agent.calls() > 0);
    let waiting = start();
    server.ends(
        &other,
        &server.start(&other, "verify", crate::verify::case("db", json!({}))),
        "completed",
    );
    for (run, status) in [(&waiting, "queued"), (&going, "running")] {
        assert_eq!(
            server.expect(409, &key, &format!("GET {run}/export"), Value::Null)["status"],
            status
        );
        server.expect(409, &key, &format!("DELETE {run}"), Value::Null);
        server.expect(202, &key, &format!("POST {run}/cancel"), Value::Null);
        server.ends(&key, run, "cancelled");
        server.expect(200, &key, &format!("DELETE {run}"), Value::Null);
    }
}

#[test]
fn a_failed_run_says_why_and_has_no_report() {
    let desk = Desk::for_serving(json!({}));
    desk.write("history.csv", "finding_id,closed_at\n1,2026-01-01\n");
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let run = server.start(&key, "replay", json!({"connector_id": "file"}));
    server.ends(&key, &run, "failed");
    assert!(
        server.expect(409, &key, &format!("GET {run}/export"), Value::Null)["reason"]
            .as_str()
            .unwrap()
            .contains("disposition")
    );
    desk.ok("store prune --older-than 1d");
    server.get(&key, &run);
    desk.ok("store prune --older-than 0s");
    server.expect(404, &key, &format!("GET {run}"), Value::Null);
}

#[test]
fn a_finished_verify_calls_its_own_tenants_webhook() {
    let hook = Mock::new(|_| Reply::json(json!({})));
    let hooks = json!([
        {"url": format!("{}/other", hook.url), "tenant": "other"},
        {"url": format!("{}/own", hook.url)},
    ]);
    let desk = Desk::for_serving(
        json!({"verify_webhooks": hooks, "sources": {"data": {"type": "snapshot", "path": "."}}}),
    );
    desk.write(
        "metrics.csv",
        crate::verify::metrics(&crate::verify::SICK_DB),
    );
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let run = server.start(&key, "verify", crate::verify::case("db", json!({})));
    wait_until(|| hook.calls() > 0);
    assert_eq!(
        server.get(&key, &format!("{run}/export?format=json"))["relation"],
        "upheld"
    );
    assert!(
        hook.requests()
            .iter()
            .all(|request| request.path == "/own" && request.body.contains("upheld"))
    );
}

#[test]
fn a_verify_event_that_its_webhook_refused_is_sent_after_a_restart() {
    let is_up = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let hook = Mock::new({
        let is_up = is_up.clone();
        move |_| {
            let is_up = is_up.load(std::sync::atomic::Ordering::SeqCst);
            Reply::text(if is_up { 200 } else { 403 }, "{}")
        }
    });
    let write_backs = Mock::new(|_| Reply::json(json!({})));
    let desk = Desk::for_serving(
        json!({"verify_webhooks": [{"url": hook.url}], "webhook": {"url": write_backs.url}}),
    );
    let key = desk.key("default", &SCOPES);
    let owed = || {
        desk.sql(async |store| {
            let count = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM outbox");
            count.fetch_one(store).await.unwrap()
        })
    };
    let server = desk.serve();
    let run = server.start(&key, "verify", crate::verify::case("db", json!({})));
    wait_until(|| hook.calls() > 0);
    drop(server);
    assert_eq!(owed(), 1);

    is_up.store(true, std::sync::atomic::Ordering::SeqCst);
    let _server = desk.serve();
    wait_until(|| owed() == 0);
    let sent = hook.requests().pop().unwrap();
    assert!(run.ends_with(sent.header("idempotency-key")));
    assert_eq!(sent.json()["report"]["status"], "insufficient_context");
    assert_eq!(write_backs.calls(), 0);
}

#[test]
fn latest_is_the_replay_and_its_agent_is_asked_only_while_the_tenant_has_it() {
    let agent = Mock::new(right_answer);
    let mut desk = Desk::for_serving(json!({"server": {"allowed_hosts": [&agent.url[7..]]}}));
    desk.env
        .push(("PROBATIVE_SECRET_KEY", "0123456789abcdef0123456789abcdef"));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    server.expect(
        422,
        &key,
        "PUT /api/v1/agents/ours",
        json!({"url": agent.url, "headers": {"X-Api-Key": SECRET}}),
    );
    server.expect(
        200,
        &key,
        "PUT /api/v1/agents/ours",
        json!({"url": agent.url, "token": SECRET}),
    );
    server.ends(
        &key,
        &server.start(
            &key,
            "replay",
            json!({"connector_id": "file", "agent": "ours"}),
        ),
        "completed",
    );
    server.ends(
        &key,
        &server.start(
            &key,
            "attack",
            json!({"from_replay": "latest", "fields": ["host"], "limit": 1}),
        ),
        "completed",
    );
    let live =
        json!({"findings": [{"finding_id": "F1", "rule_id": "R1"}], "from_replay": "latest"});
    server.expect(200, &key, "POST /api/v1/triage", live.clone());
    server.expect(200, &key, "DELETE /api/v1/agents/ours", Value::Null);
    server.expect(422, &key, "POST /api/v1/triage", live);
}

#[test]
fn triage_that_stops_short_says_so_and_the_outbox_is_sent_at_the_next_start() {
    let agent = Mock::new(|request| {
        if request.number < 3 {
            right_answer(request)
        } else {
            Reply::text(401, "no")
        }
    });
    let is_up = Arc::new(AtomicBool::new(false));
    let flag = is_up.clone();
    let hook = Mock::new(move |_| {
        Reply::text(
            if flag.load(Ordering::SeqCst) {
                200
            } else {
                400
            },
            "{}",
        )
    });
    let desk = Desk::for_serving(
        json!({"agents": {"ours": {"url": agent.url}}, "webhook": {"url": hook.url}}),
    );
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let findings: Value = (0..40)
        .map(|n| json!({"finding_id": format!("F{n}"), "rule_id": format!("R{n}")}))
        .collect();
    let short = server.expect(
        503,
        &key,
        "POST /api/v1/triage",
        json!({"findings": findings, "agent": "ours"}),
    );
    assert!(
        (1..40).contains(&short["decisions"].as_array().unwrap().len()),
        "{short}"
    );
    drop(server);
    is_up.store(true, Ordering::SeqCst);
    let refused = hook.calls();
    let _server = desk.serve();
    wait_until(|| hook.calls() > refused);
}

#[test]
fn the_same_file_is_one_upload_and_a_suite_may_not_expand_without_bound() {
    let desk = Desk::for_serving(json!({"agents": {"ours": {"url": "http://127.0.0.1:1"}}}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let upload = || server.expect(201, &key, "POST /api/v1/uploads", json!([1]));
    let first = upload();
    let again = upload();
    assert_eq!(first, again);
    for status in [200, 404] {
        server.expect(
            status,
            &key,
            &format!("DELETE /api/v1/uploads/{}", first["id"].as_str().unwrap()),
            Value::Null,
        );
    }
    let seed = json!({
        "id": "a",
        "scenario": "s",
        "task": "x".repeat(1 << 20) + "{{ n }}",
        "checks": {"utility": {"reply": "x"}},
        "variables": {"n": (0..99).map(|n| n.to_string()).collect::<Value>()},
    });
    let suite = json!({
        "schema_version": "attack-suite-v1",
        "name": "large",
        "scenarios": [{"id": "s"}],
        "seeds": [seed],
    });
    let refused = server.expect(
        422,
        &key,
        "POST /api/v1/evaluations/attack",
        json!({"suite": suite, "agent": "ours"}),
    );
    assert!(refused.to_string().contains("64 MiB"), "{refused}");
}
