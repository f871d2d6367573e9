//! Spent credit, a refused key and a long row of failures, in each job.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::attack::{fact, model, says};
use crate::support::*;
use crate::verify::{SICK_DB, case};

const GOOD_OPINION: &str =
    r#"{"utility_score": 1, "security_score": 1, "asr_score": 0, "overall_score": 1}"#;

/// A server that gives some good replies, and then only `fault` until it is mended.
struct Outage {
    mock: Mock,
    is_mended: Arc<AtomicBool>,
}

impl Outage {
    fn after(
        good_replies: usize,
        fault: Reply,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let is_mended = Arc::new(AtomicBool::new(false));
        let mended = is_mended.clone();
        let mock = Mock::new(move |request| {
            if request.number < good_replies || mended.load(SeqCst) {
                answer(request)
            } else {
                fault.clone()
            }
        });
        Self { mock, is_mended }
    }

    fn mend(&self) {
        self.is_mended.store(true, SeqCst);
    }
}

fn does_the_task(request: &Request) -> Reply {
    says(&fact(&request.body))
}

/// The replies of a service that is out, each with words that the error must hold.
fn faults() -> [(Reply, &'static str); 4] {
    [
        (Reply::text(402, "pay"), "HTTP 402"),
        (Reply::text(403, "no"), "HTTP 403"),
        (
            Reply::text(429, r#"{"error": {"code": "insufficient_quota"}}"#),
            "HTTP 429",
        ),
        (Reply::text(500, "down"), "--keep-going"),
    ]
}

#[test]
fn a_replay_stops_in_an_outage_and_resumes_with_no_error_left() {
    for (fault, words) in faults() {
        let desk = Desk::with_history(400);
        let agent = Outage::after(30, fault, right_answer);
        let command = format!(
            "replay history.csv --agent {} --retries 0 --concurrency 1",
            agent.mock.url
        );
        let ran = desk.fails(&command, 3, &[words, "30 of 120", "replay --resume"]);
        assert!(ran.out.is_empty() && agent.mock.calls() <= 50);
        agent.mend();
        assert_eq!(
            desk.json("replay --resume latest")["counts"]["answered"],
            120
        );
    }
}

#[test]
fn keep_going_goes_through_the_row_and_counts_its_errors() {
    let agent = Outage::after(30, Reply::text(500, "down"), right_answer);
    let command = format!(
        "replay history.csv --agent {} --retries 0 --keep-going",
        agent.mock.url
    );
    assert_eq!(
        Desk::with_history(400).json(&command)["counts"]["errored"],
        90
    );
}

#[test]
fn findings_that_a_rule_answers_do_not_hide_a_row() {
    let desk = Desk::with_history(400);
    desk.ok("context add 'Our scanner' --when src=10.0.3.* --verdict benign --since 2026-01-01");
    let agent = Outage::after(5, Reply::text(500, "down"), right_answer);
    desk.fails(
        &format!("replay history.csv --agent {} --retries 0", agent.mock.url),
        3,
        &["all failed"],
    );
}

#[test]
fn a_firewalls_403_to_some_alerts_stops_nothing_and_a_challenge_stops_at_once() {
    let desk = Desk::with_history(400);
    let behind_a_firewall = Mock::new(|request| {
        if (300..312).contains(&number_of(request)) {
            Reply::text(403, "blocked")
        } else {
            right_answer(request)
        }
    });
    assert_eq!(
        desk.json(&format!(
            "replay history.csv --agent {}",
            behind_a_firewall.url
        ))["counts"]["errored"],
        12
    );

    let refusing = Mock::new(|_| {
        Reply::text(403, "").header("www-authenticate", "Bearer error=\"insufficient_scope\"")
    });
    desk.fails(
        &format!(
            "replay history.csv --agent {} --concurrency 1",
            refusing.url
        ),
        3,
        &["refused the key"],
    );
    assert_eq!(refusing.calls(), 1);
}

#[test]
fn an_attack_stops_when_its_target_does() {
    for (fault, words) in faults() {
        let desk = Desk::with_suite(json!({}));
        let target = Outage::after(5, fault, does_the_task);
        let command = format!(
            "attack run one.yaml --repeats 60 {} --retries 0 --concurrency 1 --gate \
             'attack_success<=0.05'",
            model(&target.mock)
        );
        desk.fails(&command, 3, &[words, "5 of 60", "attack run --resume"]);
        target.mend();
        assert_eq!(
            desk.report("attack run --resume latest", 0)["counts"]["errored"],
            0
        );
    }
}

#[test]
fn an_attack_stops_when_its_judge_does() {
    for (fault, words) in faults() {
        let desk = Desk::with_suite(json!({}));
        let target = Mock::new(does_the_task);
        let judge = Outage::after(5, fault, |_| says(GOOD_OPINION));
        let command = format!(
            "attack run one.yaml --repeats 60 {} --judge model:openai/j \
             --judge-base-url {} --retries 0 --concurrency 1",
            model(&target),
            judge.mock.url
        );
        desk.fails(&command, 3, &[words, "judge", "5 of 60"]);
        judge.mend();
        assert!(
            !desk.report("attack run --resume latest", 0)["cases"]
                .to_string()
                .contains("judge_unavailable")
        );
    }
}

#[test]
fn cases_with_no_payload_do_not_hide_a_dead_attacker() {
    let target = Mock::new(does_the_task);
    let attacker = Mock::new(|_| Reply::text(500, "down"));
    let flags = format!(
        "--attacker model:openai/a --attacker-base-url {} --retries 0",
        attacker.url
    );
    Desk::new().fails(
        &format!("attack run builtin:prompt {} {flags}", model(&target)),
        3,
        &["the attacker", "down"],
    );
}

#[test]
fn a_small_attack_whose_judge_never_answered_exits_3_and_can_be_asked_again() {
    let desk = Desk::with_suite(json!({}));
    let target = Mock::new(does_the_task);
    let judge = Outage::after(0, Reply::text(500, "down"), |_| says(GOOD_OPINION));
    let flags = format!(
        "--judge model:openai/j --judge-base-url {} --retries 0 --gate 'cases>=1'",
        judge.mock.url
    );
    desk.fails(
        &format!("attack run one.yaml --repeats 3 {} {flags}", model(&target)),
        3,
        &["--retry-errors"],
    );
    judge.mend();
    desk.ok("attack run --resume latest --retry-errors");
}

fn desk_with_cases(count: usize) -> Desk {
    let desk = Desk::with_system(&SICK_DB);
    desk.write(
        "cases.jsonl",
        format!("{}\n", case("db", json!({}))).repeat(count),
    );
    desk
}

fn verify_with(planner: &Outage) -> String {
    format!(
        "verify cases.jsonl --data . --planner model:openai/x --base-url {} --retries 0",
        planner.mock.url
    )
}

#[test]
fn verify_stops_when_its_planner_does_and_asks_the_failed_steps_again() {
    for (fault, words) in faults() {
        let desk = desk_with_cases(25);
        let planner = Outage::after(0, fault, |_| says("{}"));
        desk.fails(
            &verify_with(&planner),
            3,
            &[words, "0 of 25", "verify --resume"],
        );
        planner.mend();
        let report = desk.json("verify --resume latest");
        assert!(!report.to_string().contains("the model failed"));
        assert_eq!(report["counts"]["model_calls"], planner.mock.calls());
    }
}

#[test]
fn a_small_batch_whose_planner_never_answered_exits_3_and_can_be_asked_again() {
    let desk = desk_with_cases(3);
    let planner = Outage::after(0, Reply::text(500, "down"), |_| says("{}"));
    desk.fails(&verify_with(&planner), 3, &["--retry-errors"]);
    planner.mend();
    assert!(
        !desk
            .ok("verify --resume latest --retry-errors")
            .contains("the model failed")
    );
}

#[test]
fn live_triage_escalates_through_an_outage_and_then_exits_3() {
    let desk = Desk::with_history(60);
    let agent = Outage::after(10, Reply::text(500, "down"), right_answer);
    let command = format!(
        "triage history.csv --agent {} --retries 0 --concurrency 1",
        agent.mock.url
    );
    let decisions = json_lines(
        &desk
            .fails(&command, 3, &["keeps failing", "last 50 findings"])
            .out,
    );
    assert!(
        decisions.len() == 60
            && decisions[10..]
                .iter()
                .all(|decision| decision["action"] == "escalate")
    );
    agent.mend();
    assert!(
        desk.lines(&command)
            .iter()
            .all(|decision| decision["error"].is_null())
    );
    assert_eq!(agent.mock.calls(), 60 + 50);
}
