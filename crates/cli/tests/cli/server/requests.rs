//! One request on every front: its options, its budget, its dry run and its resuming.

use serde_json::{Value, json};

use super::*;

const ATTACK: &str = "POST /api/v1/evaluations/attack";
const VERDICT: &str = r#"{"verdict": "true_positive", "confidence": 0.9}"#;

fn client_of(desk: &Desk) -> Desk {
    let mut client = Desk::with_history(200);
    client
        .env
        .push(("PROBATIVE_API_KEY", desk.key("default", &SCOPES).leak()));
    client
}

fn priced_model(mock: &Mock) -> Value {
    let price = json!({"input_per_million": 1000, "output_per_million": 0});
    json!({"model": "openai/x", "base_url": mock.url, "price": price})
}

#[test]
fn a_run_keeps_to_the_lowest_limit_and_goes_on_when_it_is_resumed() {
    let agent = Mock::new(right_answer);
    let desk = Desk::for_serving(json!({
        "agents": {"ours": {"url": agent.url, "limits": {"max_calls": 25}}},
        "server": {"limits": {"max_calls": 10}, "tenant_limits": {"default": {"max_calls": 40}}},
    }));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let too_many = json!({"connector_id": "file", "agent": "ours", "max_calls": 26});
    let refused = server.expect(422, &key, &format!("POST {REPLAY}"), too_many);
    assert_eq!(refused["error"]["option"], "max_calls");
    assert!(
        refused["error"]["message"]
            .as_str()
            .unwrap()
            .contains("at most 25"),
        "{refused}"
    );

    let run = server.start(
        &key,
        "replay",
        json!({"connector_id": "file", "agent": "ours"}),
    );
    let reason = server.ends(&key, &run, "cancelled")["reason"].to_string();
    assert!(
        reason.contains("`max_calls`") && !reason.contains("--"),
        "{reason}"
    );
    assert_eq!(agent.calls(), 25);

    let resume = format!("POST {run}/resume");
    server.expect(422, &key, &resume, json!({"max_calls": 26}));
    server.expect(202, &key, &resume, json!({"max_calls": 10}));
    server.ends(&key, &run, "cancelled");
    assert_eq!(agent.calls(), 35);
    server.expect(202, &key, &resume, json!({}));
    server.ends(&key, &run, "completed");
    assert_eq!(agent.calls(), 60);
}

#[test]
fn the_limits_hold_for_live_triage_and_not_for_the_operators_own_command() {
    let agent = Mock::new(right_answer);
    let limits = json!({"limits": {"max_calls": 3}});
    let desk = Desk::for_serving(json!({"agents": {"ours": {"url": agent.url}}, "server": limits}));
    let key = desk.key("default", &SCOPES);
    let finding = |n| json!({"finding_id": format!("F{n}"), "rule_id": format!("R{n}")});
    let body = json!({"findings": (0..10).map(finding).collect::<Value>(), "agent": "ours"});
    desk.serve().expect(503, &key, "POST /api/v1/triage", body);
    assert_eq!(agent.calls(), 3);
    desk.ok("replay history.csv --agent ours");
    assert_eq!(agent.calls(), 63);
}

#[test]
fn a_run_that_failed_before_it_was_prepared_is_prepared_again() {
    let desk = Desk::for_serving(json!({}));
    desk.write("history.csv", "nothing useful");
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let run = server.start(
        &key,
        "replay",
        json!({"connector_id": "file", "agent": "builtin:lookup"}),
    );
    server.ends(&key, &run, "failed");
    desk.write("history.csv", history(200));
    server.expect(202, &key, &format!("POST {run}/resume"), json!({}));
    assert_eq!(server.ends(&key, &run, "completed")["tasks"], 60);
}

#[test]
fn a_run_that_a_command_started_is_not_resumed_by_a_tenant() {
    let agent = Mock::new(right_answer);
    let desk = Desk::for_serving(json!({}));
    desk.fails(
        &format!(
            "replay history.csv --agent {} --max-calls 1 --name mine",
            agent.url
        ),
        3,
        &[],
    );
    let key = desk.key("default", &SCOPES);
    desk.serve()
        .expect(409, &key, &format!("POST {REPLAY}/mine/resume"), json!({}));
    assert_eq!(agent.calls(), 1);
}

#[test]
fn what_the_command_line_refuses_together_is_422() {
    let desk = Desk::for_serving(json!({"agents": {"ours": {"url": "http://127.0.0.1:1"}}}));
    desk.ok("replay history.csv --agent builtin:lookup");
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    for (option, value) in [
        ("level", json!("L2")),
        ("judge", json!("ours")),
        ("controller", json!("c")),
        ("count", json!(1)),
    ] {
        let typed = value.to_string();
        desk.fails(
            &format!("attack run --from-replay latest --{option} {typed}"),
            2,
            &[&format!("--{option}")],
        );
        let refused = server.expect(
            422,
            &key,
            ATTACK,
            json!({"from_replay": "latest", option: value}),
        );
        assert_eq!(refused["error"]["option"], option);
    }
    let fields_of_a_suite = json!({"suite": "builtin:prompt", "agent": "ours", "fields": ["host"]});
    assert_eq!(
        server.expect(422, &key, ATTACK, fields_of_a_suite)["error"]["option"],
        "fields"
    );
    let both = json!({"connector_id": "file", "sample": 10, "include_unlabeled": true});
    server.expect(422, &key, &format!("POST {REPLAY}"), both);
}

#[test]
fn no_request_names_a_file_a_command_or_an_address() {
    let desk = Desk::for_serving(json!({}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    for (option, value) in [
        ("file", json!("history.csv")),
        ("data", json!(".")),
        ("prompt", json!("history.csv")),
        ("base_url", json!("http://127.0.0.1:1")),
        ("fallback", json!("exec:true")),
        ("other_agents", json!(["model:openai/x"])),
    ] {
        let refused = server.expect(
            422,
            &key,
            &format!("POST {REPLAY}"),
            json!({"connector_id": "file", option: value}),
        );
        assert_eq!(refused["error"]["option"], option);
    }
}

#[test]
fn the_api_reads_another_encoding_and_time_format_and_names_its_own_keys() {
    let desk = Desk::for_serving(json!({}));
    let rows = (1..=28).map(|day| {
        format!(
            "F{day},{day:02}|01|2026 00:30,{},caf\u{e9}\n",
            label_of(day)
        )
    });
    let text = "finding_id,closed_at,disposition,title\n".to_owned() + &rows.collect::<String>();
    desk.write(
        "history.csv",
        text.chars().map(|c| c as u8).collect::<Vec<u8>>(),
    );
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let preview = format!("POST {REPLAY}/preview");
    let mut body = json!({"connector_id": "file"});
    for (option, value) in [
        ("encoding", "windows-1252"),
        ("time_format", "%d|%m|%Y %H:%M"),
    ] {
        let error = server.expect(422, &key, &preview, body.clone())["error"].take();
        let message = error["message"].as_str().unwrap();
        assert!(
            message.contains(&format!("`{option}`")) && !message.contains("--"),
            "{message}"
        );
        body[option] = value.into();
    }
    body["timezone"] = "Europe/Berlin".into();
    let text = server.expect(200, &key, &preview, body)["text"].to_string();
    assert!(
        text.contains("café") && text.contains("Cut: 2026-01-19T23:30:00Z"),
        "{text}"
    );
}

#[test]
fn a_dry_run_estimates_the_cost_and_calls_nobody_on_any_front() {
    let model = Mock::new(|_| crate::attack::says(VERDICT));
    let desk = Desk::for_serving(json!({"agents": {"paid": priced_model(&model)}}));
    let client = client_of(&desk);
    let server = desk.serve();
    let cost_in = |text: &str| crate::attack::find("Estimated cost: [0-9.]+", text);
    for (command, size) in [
        ("replay --connector-id file", "Calls: 60"),
        ("attack run builtin:prompt", "102 cases"),
    ] {
        let local = desk.ok(&format!("{command} --agent paid --dry-run"));
        let remote = client.ok(&format!(
            "{command} --agent paid --dry-run --server {}",
            server.url
        ));
        assert!(
            local.contains(size) && remote.contains(size),
            "{local}\n{remote}"
        );
        assert!(
            !cost_in(&local).is_empty() && cost_in(&local) == cost_in(&remote),
            "{local}\n{remote}"
        );
        assert!(!remote.contains(&model.url), "{remote}");
    }
    assert_eq!(model.calls(), 0);
    assert_eq!(desk.json("runs list"), json!([]));

    // A token costs a thousandth, and is taken to be four bytes of the request.
    let key = desk.key("default", &SCOPES);
    let body = json!({"connector_id": "file", "agent": "paid", "limit": 1});
    let estimate =
        server.expect(200, &key, &format!("POST {REPLAY}/preview"), body)["estimated_cost"].take();
    desk.ok("replay --connector-id file --agent paid --limit 1");
    assert_eq!(
        estimate,
        json!((model.requests()[0].body.len() / 4) as f64 / 1000.0)
    );
}

#[test]
fn a_dry_run_on_a_replays_alerts_counts_the_calls_that_the_run_then_makes() {
    let desk = Desk::with_history(40);
    desk.ok("replay history.csv --agent builtin:lookup");
    let attack = "attack run --from-replay latest --field host --limit 2";
    let preview = desk.ok(&format!("{attack} --dry-run"));
    let cases = desk.json(attack)["counts"]["cases"].take();
    assert!(preview.contains(&format!("Calls: {cases},")), "{preview}");
}

#[test]
fn a_client_sends_its_budget_and_tuning_and_resumes_on_the_server() {
    let model = Mock::new(|_| crate::attack::says(VERDICT));
    let desk = Desk::for_serving(json!({"agents": {"paid": priced_model(&model)}}));
    let client = client_of(&desk);
    let server = desk.serve();
    let start = format!(
        "replay history.csv --agent paid --temperature 0.5 --max-calls 7 --server {}",
        server.url
    );
    client.fails(&start, 3, &["max_calls", "--resume"]);
    assert_eq!(model.calls(), 7);
    let report = client.json(&format!("replay --resume latest --server {}", server.url));
    assert_eq!(report["counts"]["answered"], 60);
    assert_eq!(model.calls(), 60);
    assert!(
        model
            .requests()
            .iter()
            .all(|request| request.json()["temperature"] == 0.5)
    );
}

#[test]
fn a_resumed_run_refuses_a_new_setting_or_says_that_it_ignores_it() {
    let model = Mock::new(|_| crate::attack::says("No."));
    let desk = Desk::with_suite(json!({}));
    desk.fails(
        &format!(
            "attack run four.yaml {} --max-calls 1",
            crate::attack::model(&model)
        ),
        3,
        &[],
    );
    desk.fails(
        "attack run --resume latest --reasoning-effort low",
        2,
        &["--reasoning-effort"],
    );
    desk.fails(
        "attack run --resume latest --temperature 1",
        1,
        &["--temperature is ignored"],
    );
}

#[test]
fn verifys_case_has_a_schema() {
    let schemas =
        serde_json::from_str::<Value>(&Desk::new().ok("schema openapi-v1")).unwrap()["components"]
            ["schemas"]
            .take();
    assert!(
        schemas["VerifyBody"]["properties"]["case"]
            .to_string()
            .contains("/VerifyCase")
    );
    assert!(
        schemas["Alert"]["required"]
            .as_array()
            .unwrap()
            .contains(&json!("window"))
    );
}
