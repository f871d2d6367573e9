//! Retries, budgets, stopping and resuming.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::*;

fn request_ids(requests: &[Request]) -> HashSet<String> {
    requests
        .iter()
        .map(|request| request.json()["request_id"].to_string())
        .collect()
}

#[test]
fn a_retry_keeps_its_request_id_and_does_not_come_before_retry_after() {
    let first_call = std::sync::OnceLock::new();
    let agent = Mock::new(move |request| {
        if first_call.get_or_init(Instant::now).elapsed() < Duration::from_secs(1) {
            Reply::text(429, "").header("retry-after", "1")
        } else {
            right_answer(request)
        }
    });
    Desk::with_history(20).ok(&format!(
        "replay history.csv --limit 1 --retries 1 --agent {}",
        agent.url
    ));
    assert_eq!(agent.calls(), 2);
    assert_eq!(request_ids(&agent.requests()).len(), 1);
}

#[test]
fn a_wrong_key_stops_the_run_at_once() {
    let agent = Mock::new(|request| {
        Reply::text(401, format!("bad key {}", request.header("authorization")))
    });
    Desk::with_history(1000).fails(
        &format!(
            "replay history.csv --agent {} --token-env SECRET",
            agent.url
        ),
        3,
        &["refused the key"],
    );
    assert!(agent.calls() <= 8);
}

#[test]
fn when_the_first_calls_all_fail_the_rest_are_not_tried() {
    let desk = Desk::with_history(1000);
    let agent = Mock::new(|_| Reply::text(500, "out of order"));
    let ran = desk.fails(
        &format!(
            "replay history.csv --agent {} --retries 0 --gate 'macro_f1>=0'",
            agent.url
        ),
        3,
        &["all failed", "out of order"],
    );
    assert!(ran.out.is_empty() && agent.calls() < 30);
}

#[test]
fn budgets_stop_a_run_that_can_then_be_resumed() {
    let desk = Desk::with_history(200);
    let agent = Mock::new(|_| Reply::json(json!({"verdict": "fp", "usage": {"cost": 1.0}})));
    desk.fails(
        &format!("replay history.csv --agent {} --max-calls 25", agent.url),
        3,
        &["--max-calls 25", "25 of 60", "--resume"],
    );
    desk.fails("runs export latest", 2, &["not completed"]);
    desk.fails(
        "replay --resume latest --max-cost 10.5",
        3,
        &["--max-cost", "35 of 60"],
    );
    assert_eq!(
        desk.json("replay --resume latest")["counts"]["answered"],
        json!(60)
    );
    assert_eq!(agent.calls(), 60);
    desk.fails(
        "replay history.csv --agent model:ollama/m --max-cost 1",
        2,
        &["--price"],
    );
}

#[cfg(unix)]
#[test]
fn after_ctrl_c_or_a_kill_only_the_calls_in_flight_are_repeated() {
    for (signal, status) in [("-INT", Some(130)), ("-KILL", None)] {
        let desk = Desk::with_history(200);
        let is_stuck = Arc::new(AtomicBool::new(true));
        let stuck = is_stuck.clone();
        let agent = Mock::new(move |request| {
            if request.number >= 20 && stuck.load(SeqCst) {
                Reply::never()
            } else {
                right_answer(request)
            }
        });
        let mut child = desk
            .command(&format!(
                "replay history.csv --agent {} --concurrency 4",
                agent.url
            ))
            .spawn()
            .unwrap();
        wait_until(|| agent.calls() == 24);
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {signal} {}", child.id())])
            .status()
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), status);

        is_stuck.store(false, SeqCst);
        std::fs::remove_file(desk.path("history.csv")).unwrap();
        assert_eq!(
            desk.json("replay --resume latest")["counts"]["answered"],
            60
        );
        assert_eq!(agent.calls(), 64);
        assert_eq!(request_ids(&agent.requests()).len(), 60);
    }
}

#[test]
fn retry_errors_asks_again_only_where_the_agent_failed() {
    let desk = Desk::with_history(200);
    let agent = Mock::new(|request| {
        if request.number < 60 && number_of(request).is_multiple_of(10) {
            Reply::text(400, "")
        } else {
            right_answer(request)
        }
    });
    assert_eq!(
        desk.json(&format!("replay history.csv --agent {}", agent.url))["counts"]["errored"],
        6
    );
    assert_eq!(
        desk.json("replay --resume latest")["counts"]["errored"],
        json!(6)
    );
    assert_eq!(agent.calls(), 60);
    assert_eq!(
        desk.json("replay --resume latest --retry-errors")["counts"]["errored"],
        json!(0)
    );
    assert_eq!(agent.calls(), 66);
    assert_eq!(desk.json("runs export latest")["counts"]["errored"], 0);
}

#[test]
fn a_rate_limit_keeps_within_a_servers_quota() {
    let started = Instant::now();
    let refused = Arc::new(AtomicUsize::new(0));
    let counted = refused.clone();
    let agent = Mock::new(move |request| {
        counted.fetch_add(
            usize::from(request.number as f64 > 1.0 + started.elapsed().as_secs_f64() * 10.0),
            SeqCst,
        );
        right_answer(request)
    });
    Desk::with_history(40).ok(&format!(
        "replay history.csv --rate 10 --agent {}",
        agent.url
    ));
    assert_eq!(agent.calls(), 12);
    assert_eq!(refused.load(SeqCst), 0);
}
