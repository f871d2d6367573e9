//! Two processes on one run or one file, and the runs of processes that were killed.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::{Arc, RwLock};

use serde_json::{Value, json};

use crate::server::SCOPES;
use crate::support::*;

/// An agent that answers nothing while the lock is held for writing.
fn gated_agent() -> (Mock, Arc<RwLock<()>>) {
    let gate = Arc::new(RwLock::new(()));
    let passing = gate.clone();
    let agent = Mock::new(move |request| {
        let _open = passing.read();
        right_answer(request)
    });
    (agent, gate)
}

fn finish(child: Child) -> Ran {
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(ran.status, 0, "{}", ran.err);
    ran
}

fn latest(desk: &Desk) -> Value {
    desk.json("runs list")[0].take()
}

#[test]
fn a_run_that_is_being_worked_on_is_neither_resumed_nor_deleted() {
    let desk = Desk::with_history(40);
    let (agent, gate) = gated_agent();
    let closed = gate.write().unwrap();
    let replay = format!("replay history.csv --agent {}", agent.url);
    let first = desk.command(&replay).spawn().unwrap();
    wait_until(|| agent.calls() > 0);
    for command in ["replay --resume latest", "runs delete latest"] {
        desk.fails(command, 3, &["another process is working on the run"]);
    }
    assert_eq!(latest(&desk)["status"], "running");
    drop(closed);
    finish(first);
    assert_eq!(agent.calls(), 12);
    for file in std::fs::read_dir(desk.path("")).unwrap() {
        let name = file.unwrap().file_name();
        assert!(!name.to_string_lossy().contains("lock"), "{name:?}");
    }
}

#[test]
fn a_killed_run_is_listed_as_failed_and_can_be_resumed() {
    let desk = Desk::with_history(40);
    let (agent, gate) = gated_agent();
    let closed = gate.write().unwrap();
    let replay = format!("replay history.csv --agent {}", agent.url);
    let mut killed = desk.command(&replay).spawn().unwrap();
    wait_until(|| agent.calls() > 0);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    drop(closed);
    let run = latest(&desk);
    assert_eq!(run["status"], "failed");
    assert_eq!(run["reason"], "its command ended before the run did");
    assert_eq!(
        desk.json("replay --resume latest")["counts"]["answered"],
        12
    );
}

#[test]
fn a_server_leaves_a_run_to_the_mcp_process_that_is_working_on_it() {
    let (agent, gate) = gated_agent();
    let closed = gate.write().unwrap();
    let desk = Desk::for_serving(json!({"agents": {"ours": {"url": agent.url}}}));
    let key = desk.key("default", &SCOPES);
    let mut command = desk.command("mcp");
    let mut mcp = command.env("PROBATIVE_API_KEY", &key).spawn().unwrap();
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let start =
        json!({"name": "start_replay", "arguments": {"connector_id": "file", "agent": "ours"}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": start}),
    ] {
        writeln!(mcp.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
    wait_until(|| agent.calls() > 0);
    let server = desk.serve();
    let run = latest(&desk);
    let path = format!("/api/v1/evaluations/replay/{}", run["id"].as_str().unwrap());
    assert_eq!(server.get(&key, &path)["status"], "running");
    drop(closed);
    server.ends(&key, &path, "completed");
    mcp.kill().and_then(|()| mcp.wait()).unwrap();
    assert_eq!(agent.calls(), 60);
}

#[test]
fn a_second_triage_of_one_file_waits_and_asks_nothing() {
    let desk = Desk::with_history(8);
    let (agent, gate) = gated_agent();
    let closed = gate.write().unwrap();
    let triage = |file: &str| {
        let arguments = format!("triage {file} --agent {}", agent.url);
        desk.command(&arguments).spawn().unwrap()
    };
    let first = triage("history.csv");
    wait_until(|| agent.calls() > 0);
    let mut second = triage("./history.csv");
    let mut warnings = BufReader::new(second.stderr.take().unwrap()).lines();
    let warning = warnings.next().unwrap().unwrap();
    assert!(warning.contains("another process is triaging"), "{warning}");
    drop(closed);
    finish(first);
    let decisions = json_lines(&finish(second).out);
    assert_eq!(decisions.len(), 8);
    assert!(
        decisions
            .iter()
            .all(|decision| decision["replayed"] == true)
    );
    assert_eq!(agent.calls(), 8);
}
