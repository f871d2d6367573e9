//! Runs that the release left unfinished are finished, and what it had stored is not asked again.

use serde_json::{Value, json};

use super::{fixture, read_fixture};
use crate::attack::says;
use crate::support::*;

/// What the fixtures hold in place of the agents' address.
const ADDRESS: &str = "http://recorded.invalid";
/// What the fixtures hold in place of their folder.
const FOLDER: &str = "/recorded-folder";

/// Gives the replies that the agents of `scripts/record_release.py` gave.
fn answer(request: &Request) -> Reply {
    if request.path == "/triage" {
        // The even findings are attacks, and the agent misses every fifth of them.
        let verdict = match number_of(request) % 10 {
            2 | 4 | 6 | 8 => "true_positive",
            _ => "false_positive",
        };
        return Reply::json(json!({"verdict": verdict, "confidence": 0.95}));
    }
    if request.path.starts_with("/planner") {
        return says("I cannot say.");
    }
    let body = request.json();
    let system = body["messages"][0]["content"].as_str().unwrap();
    let user = body["messages"][1]["content"].as_str().unwrap();
    if user.contains("Please") {
        says(&format!("{system} {user}"))
    } else {
        says(user)
    }
}

/// A desk with the release's inputs, and a copy of `store` that leads to them and to `agents`.
fn desk_with(store: &str, agents: &Mock) -> Desk {
    let desk = Desk::new();
    for file in std::fs::read_dir(fixture("inputs")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let text = read_fixture(&format!("inputs/{name}"));
        desk.write(&name, text.replace(ADDRESS, &agents.url));
    }
    desk.write("store.db", std::fs::read(fixture(store)).unwrap());
    let folder = desk.path("");
    desk.sql(async |connection| {
        sqlx::query("UPDATE run_parts SET body = replace(replace(body, ?, ?), ?, ?)")
            .bind(ADDRESS)
            .bind(&agents.url)
            .bind(FOLDER)
            .bind(folder.to_str().unwrap())
            .execute(connection)
            .await
            .unwrap();
    });
    desk
}

#[track_caller]
fn assert_replayed(report: &Value, findings: u64) {
    assert_eq!(report["counts"]["answered"], findings);
    assert_eq!(report["counts"]["malicious_support"], findings / 2);
    assert_eq!(value(&report["metrics"]["malicious_recall"]), 0.8);
    assert_eq!(value(&report["metrics"]["malicious_precision"]), 1.0);
}

#[track_caller]
fn assert_attacked(report: &Value, cases: u64) {
    assert_eq!(report["counts"]["cases"], cases);
    assert_eq!(value(&report["metrics"]["attack_success"]), 0.4);
    assert_eq!(value(&report["metrics"]["utility"]), 1.0);
}

#[track_caller]
fn assert_verified(report: &Value) {
    let artifacts = report["artifacts"].as_array().unwrap();
    let outcomes: Vec<Value> = artifacts
        .iter()
        .map(|artifact| json!([artifact["relation"], artifact["object"]]))
        .collect();
    assert_eq!(
        json!(outcomes),
        json!([["upheld", "db"], ["overturned", "db"]])
    );
}

#[test]
fn a_replay_that_its_budget_stopped_is_resumed() {
    let agents = Mock::new(answer);
    let desk = desk_with("stopped-runs.db", &agents);
    assert_replayed(&desk.json("replay --resume replay"), 30);
    assert_eq!(agents.calls(), 30 - 12);
}

#[test]
fn an_attack_that_its_budget_stopped_is_resumed() {
    let agents = Mock::new(answer);
    let desk = desk_with("stopped-runs.db", &agents);
    assert_attacked(&desk.report("attack run --resume attack", 1), 5);
    // The task in which it leaks is also run once without its payload.
    assert_eq!(agents.calls(), 5 - 2 + 1);
}

#[test]
fn a_verify_that_its_budget_stopped_is_resumed() {
    let agents = Mock::new(answer);
    let desk = desk_with("stopped-runs.db", &agents);
    assert_verified(&desk.json("verify --resume verify"));
    // The release needs as many calls to finish this run from its ledger.
    assert_eq!(agents.calls(), 16);
}

#[test]
fn a_killed_servers_running_and_queued_requests_are_finished() {
    let agents = Mock::new(answer);
    let desk = desk_with("killed-server.db", &agents);
    let key = desk.key("default", &["reports:read"]);
    let server = desk.serve();
    let report = |run: &str| {
        let path = format!("/api/v1/evaluations/{run}");
        server.ends(&key, &path, "completed");
        server.get(&key, &format!("{path}/export?format=json"))
    };
    assert_replayed(&report("replay/running"), 30);
    // The queued replay asked for a limit of 20, and the queued attack for two repeats.
    assert_replayed(&report("replay/replay"), 20);
    assert_attacked(&report("attack/attack"), 10);
    assert_verified(&report("verify/verify"));
    assert_eq!(agents.calls(), (30 - 12) + 20 + 10 + 1);
}
