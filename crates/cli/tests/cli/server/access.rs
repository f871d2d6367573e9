//! Keys, tenants, secrets and limits.

use serde_json::{Value, json};

use super::*;

#[test]
fn no_route_lets_in_no_key_the_wrong_scope_or_another_tenant() {
    let agent = Mock::new(|_| crate::attack::says("No."));
    let mut desk = Desk::for_serving(json!({"server": {"allowed_hosts": [&agent.url[7..]]}}));
    desk.env
        .push(("PROBATIVE_SECRET_KEY", "0123456789abcdef0123456789abcdef"));
    let owner = desk.key("default", &SCOPES);
    let stranger = desk.key("other", &SCOPES);
    let server = desk.serve();
    server.expect(
        200,
        &owner,
        "PUT /api/v1/agents/mine",
        json!({"model": "openai/x", "base_url": agent.url}),
    );
    server.expect(
        200,
        &owner,
        "PUT /api/v1/connectors/mine",
        json!({"type": "qradar", "base_url": agent.url, "token": SECRET}),
    );
    let runs = [
        server.start(
            &owner,
            "replay",
            json!({"connector_id": "file", "agent": "builtin:lookup"}),
        ),
        server.start(
            &owner,
            "attack",
            json!({"suite": "builtin:prompt", "agent": "mine", "count": 2}),
        ),
        server.start(&owner, "verify", crate::verify::case("db", json!({}))),
    ];
    let ids = runs.each_ref().map(|run| {
        server.ends(&owner, run, "completed")["id"]
            .as_str()
            .unwrap()
            .to_owned()
    });
    server.expect(
        200,
        &owner,
        "POST /api/v1/triage",
        json!({"findings": [{"finding_id": "L", "rule_id": "R1"}], "from_replay": ids[0]}),
    );
    let entry =
        server.expect(201, &owner, "POST /api/v1/context", json!({"text": "Ours"}))["id"].clone();
    let first_of = |path: &str| server.get(&owner, path)["items"][0]["id"].clone();
    let things = [
        ("attack", json!(ids[1])),
        ("verify", json!(ids[2])),
        ("replay", json!(ids[0])),
        ("runs", json!(ids[0])),
        ("context", entry),
        (
            "deployments",
            server.get(&owner, "/api/v1/deployments/latest")["deployment"].take(),
        ),
        (
            "uploads",
            server.expect(201, &owner, "POST /api/v1/uploads", json!([1]))["id"].take(),
        ),
        ("approvals", first_of("/api/v1/approvals")),
        ("triage", first_of("/api/v1/approvals")),
        ("review", first_of("/api/v1/review?queue=approvals")),
        ("watches", json!("watched-siem")),
        ("keys", first_of("/api/v1/keys")),
    ];
    let lacking = SCOPES.map(|scope| {
        desk.key(
            "default",
            &SCOPES
                .into_iter()
                .filter(|other| *other != scope)
                .collect::<Vec<_>>(),
        )
    });

    let document = server.send("GET /api/v1/openapi.json", &[], "").json;
    let mut walked = 0;
    for (path, methods) in document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, _)| !path.ends_with('z'))
    {
        for (method, operation) in methods.as_object().unwrap() {
            let id = things
                .iter()
                .find(|(kind, _)| path.contains(kind))
                .map_or("", |(_, id)| id.as_str().unwrap());
            let query = if path.contains("/compare") {
                format!("?first={0}&second={0}", ids[0])
            } else {
                String::new()
            };
            let route = format!(
                "{} {}{query}",
                method.to_uppercase(),
                path.replace("{id}", id).replace("{name}", "mine")
            );
            let scope = SCOPES
                .iter()
                .position(|scope| operation["security"][0]["key"][0] == *scope)
                .unwrap();
            assert_eq!(server.send(&route, &[], "").status, 401, "{route}");
            server.expect(
                401,
                &stranger.replace("other", "default"),
                &route,
                Value::Null,
            );
            server.expect(403, &lacking[scope], &route, Value::Null);
            let answer = server.call(&stranger, &route, Value::Null);
            if (path.contains('{') && method != "put") || !query.is_empty() {
                assert_eq!(answer.status, 404, "{route}");
            }
            let own = things
                .iter()
                .map(|(_, id)| id.as_str().unwrap())
                .chain(["\"mine\"", "\"file\""]);
            // The stranger's audit log names what it tried itself, in vain.
            let is_own_try = |own: &str| {
                path.ends_with("audit")
                    && answer.json["items"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .all(|entry| {
                            entry["status"].as_u64() >= Some(400)
                                || !entry.to_string().contains(own)
                        })
            };
            for own in own.filter(|own| !route.contains(own) && !is_own_try(own)) {
                assert!(!answer.text.contains(own), "{route}: {}", answer.text);
            }
            walked += 1;
        }
    }
    assert!(walked > 45, "{walked}");
    assert_eq!(server.send("POST /mcp", &[], "{}").status, 401);
    server.expect(
        422,
        &stranger,
        &format!("POST {REPLAY}"),
        json!({"connector_id": "file"}),
    );
    server.expect(
        422,
        &stranger,
        "POST /api/v1/evaluations/attack",
        json!({"from_replay": ids[0]}),
    );
    for run in &runs {
        server.ends(&owner, run, "completed");
    }
}

#[test]
fn a_key_stops_when_it_is_revoked_or_expires_or_its_tenant_is_deleted() {
    let desk = Desk::for_serving(json!({}));
    let revoked = desk.key("default", &SCOPES);
    let deleted = desk.key("gone", &SCOPES);
    let server = desk.serve();
    let expiring = desk.ok("keys create --tenant default --scope reports:read --expires-in 1s");
    server.get(&revoked, REPLAY);
    server.ends(
        &deleted,
        &server.start(&deleted, "verify", crate::verify::case("db", json!({}))),
        "completed",
    );
    desk.ok(&format!("keys revoke {}", desk.json("keys list")[0]["id"]));
    desk.ok("store delete-tenant gone");
    server.expect(401, &revoked, &format!("GET {REPLAY}"), Value::Null);
    server.expect(401, &deleted, &format!("GET {REPLAY}"), Value::Null);
    wait_until(|| {
        server
            .call(expiring.trim(), &format!("GET {REPLAY}"), Value::Null)
            .status
            == 401
    });
    assert_eq!(
        server.get(&desk.key("gone", &SCOPES), "/api/v1/evaluations")["items"],
        json!([])
    );
}

#[test]
fn a_registered_secret_is_used_and_never_kept_or_shown_in_the_clear() {
    let agent = Mock::new(right_answer);
    let mut desk = Desk::for_serving(json!({"server": {"allowed_hosts": [&agent.url[7..]]}}));
    desk.env = vec![("PROBATIVE_SECRET_KEY", "0123456789abcdef0123456789abcdef")];
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    for entry in [
        json!({"url": "https://elsewhere.example"}),
        json!({"command": "true"}),
        json!({"url": agent.url, "token_env": "PATH"}),
        json!({"url": agent.url, "ca_file": "history.csv"}),
        json!({"model": "openai/x"}),
    ] {
        server.expect(422, &key, "PUT /api/v1/agents/ours", entry);
    }
    server.expect(
        422,
        &key,
        "PUT /api/v1/connectors/ours",
        json!({"type": "file", "path": "history.csv"}),
    );
    server.expect(
        200,
        &key,
        "PUT /api/v1/agents/ours",
        json!({"url": agent.url, "token": SECRET}),
    );
    let run = server.start(
        &key,
        "replay",
        json!({"connector_id": "file", "agent": "ours"}),
    );
    server.ends(&key, &run, "completed");
    assert_eq!(
        agent.requests()[0].header("authorization"),
        format!("Bearer {SECRET}")
    );

    let audit = server.get(&key, "/api/v1/audit");
    assert_eq!(audit["items"][0]["target"], run);
    let files = ["store.db", "store.db-wal", "server.log"]
        .map(|name| String::from_utf8_lossy(&std::fs::read(desk.path(name)).unwrap()).into_owned());
    let replies = [
        audit,
        server.get(&key, "/api/v1/agents"),
        server.get(&key, &format!("{run}/export?format=json")),
    ]
    .map(|reply| reply.to_string());
    assert!(
        files
            .iter()
            .chain(&replies)
            .all(|text| !text.contains(SECRET) && !text.contains(&key))
    );
    assert!(!files[2].contains("host-1") && json_lines(&files[2]).len() > 2);
}

#[test]
fn a_registered_header_is_sent_and_not_stored_and_an_older_run_that_holds_it_resumes() {
    let agent = Mock::new(right_answer);
    let mut desk = Desk::for_serving(json!({"server": {"allowed_hosts": [&agent.url[7..]]}}));
    desk.env = vec![("PROBATIVE_SECRET_KEY", "0123456789abcdef0123456789abcdef")];
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let register = |value: &str| {
        let entry = json!({"url": agent.url, "headers": {"x-pass": value}});
        server.expect(200, &key, "PUT /api/v1/agents/ours", entry);
    };
    register(SECRET);
    let body = json!({"connector_id": "file", "agent": "ours", "max_calls": 5});
    let run = server.start(&key, "replay", body);
    server.ends(&key, &run, "cancelled");
    let resume = format!("POST {run}/resume");
    register("another");
    let refusal = server.expect(422, &key, &resume, json!({}));
    assert!(
        refusal.to_string().contains("has changed since"),
        "{refusal}"
    );
    register(SECRET);
    drop(server);
    for name in ["store.db", "store.db-wal"] {
        let bytes = std::fs::read(desk.path(name)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET));
    }

    desk.sql(async |connection| {
        let select = sqlx::query_scalar("SELECT body FROM run_parts WHERE name = 'plan'");
        let plan: String = select.fetch_one(&mut *connection).await.unwrap();
        let hidden = crate::attack::find(r#""headers":\{\},"secret_headers":\{.*?\}"#, &plan);
        assert!(!hidden.is_empty(), "{plan}");
        let as_released = plan.replace(&hidden, &format!(r#""headers":{{"x-pass":"{SECRET}"}}"#));
        let update = sqlx::query("UPDATE run_parts SET body = ? WHERE name = 'plan'");
        update.bind(as_released).execute(connection).await.unwrap();
    });
    let server = desk.serve();
    server.expect(202, &key, &resume, json!({}));
    server.ends(&key, &run, "completed");
    let requests = agent.requests();
    assert_eq!(requests.len(), 60);
    assert!(
        requests
            .iter()
            .all(|request| request.header("x-pass") == SECRET)
    );
}

#[test]
fn bodies_uploads_and_rates_have_limits() {
    let desk = Desk::for_serving(json!({"server": {"upload_mib": 1, "requests_per_second": 3}}));
    let key = desk.key("default", &SCOPES);
    let other = desk.key("other", &SCOPES);
    let server = desk.serve();
    assert_eq!(
        server
            .send(
                "POST /api/v1/uploads",
                &[("authorization", &format!("Bearer {key}"))],
                vec![b'a'; (1 << 20) + 1]
            )
            .status,
        413
    );
    server.expect(
        413,
        &key,
        &format!("POST {REPLAY}"),
        "a".repeat(8 << 20).into(),
    );
    wait_until(|| {
        server
            .call(&key, &format!("GET {REPLAY}"), Value::Null)
            .headers
            .contains_key("retry-after")
    });
    server.get(&other, REPLAY);
}

#[test]
fn a_cookie_cannot_write_without_its_token() {
    let desk = Desk::for_serving(json!({}));
    let server = desk.serve();
    wait_until(|| desk.read("server.log").contains("probative keys create"));
    let session = server.call(
        &desk.key("default", &SCOPES),
        "POST /console/session",
        Value::Null,
    );
    let (cookie, flags) = session.headers["set-cookie"]
        .to_str()
        .unwrap()
        .split_once(';')
        .unwrap();
    assert!(flags.contains("HttpOnly") && flags.contains("SameSite=Strict"));
    let headers = [
        ("cookie", cookie),
        ("x-csrf-token", session.json["csrf_token"].as_str().unwrap()),
    ];
    let add = |headers: &[(&str, &str)]| {
        server
            .send("POST /api/v1/context", headers, r#"{"text": "Ours"}"#)
            .status
    };
    assert_eq!(add(&headers[..1]), 403);
    assert_eq!(add(&headers), 201);
    server.send("DELETE /console/session", &headers, "");
    assert_eq!(add(&headers), 401);
}
