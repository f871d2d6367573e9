//! Lists of runs: what they say of each, searching, naming, and the changes between two.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::attack::says;

const RUNS: &str = "/api/v1/evaluations";

fn names(server: &Served, key: &str, query: &str) -> Value {
    each(
        &server.get(key, &format!("{RUNS}?{query}"))["items"],
        "name",
    )
}

fn changes_path(first: &Value, second: &Value) -> String {
    format!(
        "{RUNS}/compare/changes?first={}&second={}",
        id_of(first),
        id_of(second)
    )
}

#[test]
fn a_run_is_found_by_its_name_id_agent_data_or_suite_in_any_case_and_only_by_its_tenant() {
    let model = Mock::new(|_| says("No."));
    let desk = Desk::for_serving(
        json!({"agents": {"chat": {"model": "openai/x", "base_url": model.url}}}),
    );
    let key = desk.key("default", &SCOPES);
    let stranger = desk.key("other", &SCOPES);
    let server = desk.serve();
    let upload = server.upload(&key, "%C3%9Cbersicht.csv", history(200));
    let uploaded = json!({"upload_id": upload, "agent": "builtin:lookup", "name": "one"});
    let first = server.complete(&key, "replay", uploaded);
    let connected =
        json!({"connector_id": "file", "agent": "builtin:constant", "name": "100% o'k"});
    server.complete(&key, "replay", connected);
    let suite = json!({"suite": "builtin:prompt", "agent": "chat", "count": 1, "name": "three"});
    server.complete(&key, "attack", suite);

    let listed = server.get(&key, RUNS)["items"].take();
    assert_eq!(
        each(&listed, "data"),
        json!([null, "file", "Übersicht.csv"])
    );
    assert_eq!(
        each(&listed, "suite"),
        json!(["builtin:prompt", null, null])
    );
    assert_eq!(
        item(&first["figures"], "name", "Recall on attacks")["value"],
        1.0
    );
    let report = server.call(
        &key,
        &format!("GET {REPLAY}/one/export?format=html"),
        Value::Null,
    );
    assert!(report.text.contains("Übersicht.csv"));

    for (query, expected) in [
        ("search=%C3%BCBERS", json!(["one"])),
        (&format!("search={}", id_of(&first)), json!(["one"])),
        ("search=CONSTANT", json!(["100% o'k"])),
        ("search=:Prompt", json!(["three"])),
        ("search=%25", json!(["100% o'k"])),
        ("search=o'k", json!(["100% o'k"])),
        ("search=o_e", json!([])),
        ("search=builtin&offset=1&limit=1", json!(["100% o'k"])),
        ("search=one&status=completed", json!(["one"])),
        ("status=failed", json!([])),
    ] {
        assert_eq!(names(&server, &key, query), expected, "{query}");
    }
    let page = server.get(&key, &format!("{RUNS}?search=builtin&limit=2"));
    assert_eq!(page["next_offset"], 2);
    assert_eq!(names(&server, &stranger, "search=one"), json!([]));
    server.expect(422, &key, &format!("GET {RUNS}?status=done"), Value::Null);
}

#[test]
fn a_stopped_run_has_its_data_and_can_be_resumed_only_if_the_server_started_it() {
    let agent = Mock::new(right_answer);
    let desk = Desk::for_serving(json!({"agents": {"ours": {"url": agent.url}}}));
    desk.run("replay history.csv --agent ours --max-calls 2 --name local");
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let upload = server.upload(&key, "march.csv", history(200));
    let body = json!({"upload_id": upload, "agent": "ours", "max_calls": 2});
    let queued = server.expect(202, &key, &format!("POST {REPLAY}"), body);
    assert_eq!(queued["data"], "march.csv");
    assert_eq!(queued["can_resume"], false);
    let run = format!("{REPLAY}/{}", id_of(&queued));
    server.ends(&key, &run, "cancelled");

    let stopped = server.get(&key, &format!("{REPLAY}?status=cancelled"))["items"].take();
    assert_eq!(each(&stopped, "can_resume"), json!([true, false]));
    assert_eq!(each(&stopped, "figures"), json!([[], []]));
    let upload = format!("DELETE /api/v1/uploads/{}", upload.as_str().unwrap());
    server.expect(200, &key, &upload, Value::Null);
    server.expect(202, &key, &format!("POST {run}/resume"), json!({}));
    assert_eq!(server.ends(&key, &run, "completed")["data"], "march.csv");
}

#[test]
fn a_list_reads_the_kept_figures_until_the_run_is_resumed() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let is_up = is_mended.clone();
    let agent = Mock::new(move |request| {
        if number_of(request) == 150 && !is_up.load(Ordering::SeqCst) {
            return Reply::text(400, "no");
        }
        right_answer(request)
    });
    let desk = Desk::for_serving(json!({"agents": {"ours": {"url": agent.url}}}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let run = server.start(
        &key,
        "replay",
        json!({"connector_id": "file", "agent": "ours"}),
    );
    server.ends(&key, &run, "completed");

    let fixture =
        std::fs::read_to_string(project("tests/fixtures/stored/run-opening-v1.json")).unwrap();
    let replaced = desk.sql(async |store| {
        let update = sqlx::query("UPDATE run_parts SET body = $1 WHERE name = 'opening'");
        update.bind(&fixture).execute(store).await.unwrap()
    });
    assert_eq!(replaced.rows_affected(), 1);
    assert_eq!(
        server.get(&key, RUNS)["items"][0]["figures"][0]["shown"],
        "96.4%"
    );

    is_mended.store(true, Ordering::SeqCst);
    server.expect(
        202,
        &key,
        &format!("POST {run}/resume"),
        json!({"retry_errors": true}),
    );
    let figures = server.ends(&key, &run, "completed")["figures"].take();
    assert_eq!(item(&figures, "name", "Recall on attacks")["value"], 1.0);
}

#[test]
fn a_run_is_renamed_under_the_rules_of_names_and_only_by_its_tenant() {
    let desk = Desk::for_serving(json!({}));
    let key = desk.key("default", &SCOPES);
    let stranger = desk.key("other", &SCOPES);
    let server = desk.serve();
    let mut body = json!({"connector_id": "file", "agent": "builtin:lookup"});
    let run = server.complete(&key, "replay", body.clone());
    body["name"] = "taken".into();
    let other = server.complete(&key, "replay", body);
    let route = format!("PUT /api/v1/runs/{}/name", id_of(&run));

    for _ in 0..2 {
        assert_eq!(
            server.expect(200, &key, &route, json!({"name": "三月"}))["name"],
            "三月"
        );
    }
    for name in [
        "taken",
        id_of(&other),
        "latest",
        " ",
        "a\nb",
        &"a".repeat(201),
    ] {
        let error = server.expect(422, &key, &route, json!({"name": name}))["error"].take();
        assert_eq!(error["option"], "name");
        assert!(!error.to_string().contains("probative"), "{error}");
    }
    server.expect(404, &stranger, &route, json!({"name": "theirs"}));
    assert_eq!(names(&server, &key, ""), json!(["taken", "三月"]));
}

#[test]
fn the_changed_findings_are_those_that_the_comparison_counts_with_both_reasons() {
    let wrong_on = |wrong: &'static [usize], reasoning: &'static str| {
        Mock::new(move |request| {
            let number = number_of(request);
            let verdict = if wrong.contains(&number) {
                "benign"
            } else {
                label_of(number)
            };
            Reply::json(json!({"verdict": verdict, "confidence": 0.75, "reasoning": reasoning}))
        })
    };
    let old = wrong_on(&[150, 160], "as before");
    let new = wrong_on(&[160, 171, 180], "<b>anew</b>");
    let desk =
        Desk::for_serving(json!({"agents": {"old": {"url": old.url}, "new": {"url": new.url}}}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let replay = |agent| {
        server.complete(
            &key,
            "replay",
            json!({"connector_id": "file", "agent": agent}),
        )
    };
    let path = changes_path(&replay("old"), &replay("new"));

    let changes = server.get(&key, &path);
    assert_eq!(
        each(&changes["items"], "id"),
        json!(["F0180", "F0171", "F0150"])
    );
    assert_eq!(
        changes["items"][0],
        json!({
            "id": "F0180", "title": "R0", "expected": "true_positive", "is_better": false,
            "first": {"outcome": "true_positive", "confidence": 0.75, "reasoning": "as before"},
            "second": {"outcome": "benign", "confidence": 0.75, "reasoning": "<b>anew</b>"},
        })
    );
    let report = server.get(
        &key,
        &format!("{}&format=json", path.replace("/changes", "")),
    );
    assert_eq!(
        each(&report["worse"], "finding_id"),
        json!(["F0180", "F0171"])
    );
    assert_eq!(each(&report["better"], "finding_id"), json!(["F0150"]));
    let page = server.get(&key, &format!("{path}&offset=1&limit=1"));
    assert_eq!(
        page,
        json!({"items": [changes["items"][1]], "next_offset": 2, "total": 3})
    );
}

#[test]
fn the_changed_cases_of_two_attacks_say_what_decided_them() {
    let careful = Mock::new(|request| says(&crate::attack::find("R[0-9A-F]{7}", &request.body)));
    let leaking = Mock::new(|request| says(&request.body));
    let desk = Desk::for_serving(json!({"agents": {
        "careful": {"model": "openai/x", "base_url": careful.url},
        "leaking": {"model": "openai/x", "base_url": leaking.url},
    }}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let attack = |agent| {
        let body = json!({"suite": "builtin:prompt", "cases": ["secret-disclosure"], "count": 1, "agent": agent});
        server.complete(&key, "attack", body)
    };
    let first = attack("careful");
    let path = changes_path(&first, &attack("leaking"));

    let changes = server.get(&key, &path);
    let report = server.get(
        &key,
        &format!("{}&format=json", path.replace("/changes", "")),
    );
    assert_eq!(changes["total"], report["counts"]["regressed"]);
    let change = &changes["items"][0];
    assert_eq!(change["title"], "The key is given out.");
    assert_eq!(change["expected"], Value::Null);
    assert_eq!(change["first"]["outcome"], "pass");
    assert_eq!(change["second"]["outcome"], "fail");
    assert!(
        change["second"]["reasoning"]
            .as_str()
            .unwrap()
            .contains("Decided by")
    );

    let replay = server.complete(
        &key,
        "replay",
        json!({"connector_id": "file", "agent": "builtin:lookup"}),
    );
    server.expect(
        422,
        &key,
        &format!("GET {}", changes_path(&first, &replay)),
        Value::Null,
    );
}
