//! Live triage, approvals and write-backs.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::*;

fn column<'a>(decisions: &'a [Value], name: &str) -> Vec<&'a Value> {
    decisions.iter().map(|decision| &decision[name]).collect()
}

fn finding(number: usize, host: &str) -> String {
    format!(
        "{}\n",
        json!({"finding_id": format!("F{number}"), "rule_id": "R1", "host": host})
    )
}

#[test]
fn nothing_is_closed_without_a_threshold() {
    let desk = Desk::with_history(4);
    let agent = Mock::new(right_answer);
    let triage =
        |flags: &str| desk.lines(&format!("triage history.csv --agent {} {flags}", agent.url));
    assert_eq!(
        column(&triage(""), "action"),
        [
            "escalate",
            "queue_for_approval",
            "escalate",
            "queue_for_approval"
        ]
    );
    assert_eq!(
        column(&triage("--threshold 0.95"), "action"),
        ["escalate", "close", "escalate", "close"]
    );
    assert!(
        agent
            .requests()
            .iter()
            .all(|request| request.json()["mode"] == "live"
                && !request.json()["finding"].to_string().contains("positive"))
    );
}

#[test]
fn a_duplicate_gets_a_decision_of_its_own_from_the_cache_and_an_agents_prior_is_marked() {
    let desk = Desk::new();
    let agent = Mock::new(right_answer);
    desk.write(
        "open.jsonl",
        [finding(1, "a"), finding(5, "a"), finding(9, "b")].concat(),
    );
    let decisions = desk.lines(&format!(
        "triage open.jsonl --agent {} --concurrency 1",
        agent.url
    ));
    assert_eq!(column(&decisions, "tier"), ["agent", "cache", "agent"]);
    assert_eq!(decisions[1]["finding_id"], json!("F5"));
    assert_eq!(decisions[1]["based_on"][0], decisions[0]["decision_id"]);
    assert_eq!(
        agent.requests()[1].json()["context"]["priors"],
        json!([{"signature": {"rule": "R1"}, "source": "agent", "counts": {"false_positive": 1}}])
    );
}

#[test]
fn a_stream_is_answered_line_by_line_and_goes_on_after_a_bad_line() {
    let desk = Desk::with_history(200);
    desk.ok("replay history.csv --agent builtin:lookup");
    let mut child = desk
        .command("triage - --agent builtin:lookup")
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut exchange = |line: &str| {
        input.write_all(line.as_bytes()).unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()
    };
    assert_eq!(exchange(&finding(1, "a"))["verdict"], "false_positive");
    let unread = exchange("{broken\n");
    assert!(unread["error"].as_str().unwrap().contains("line 2") && unread["action"] == "escalate");
    assert_eq!(
        exchange(&finding(2, "b"))["schema_version"],
        "triage-decision-v1"
    );
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_persons_answer_is_written_back_and_becomes_an_analysts_prior() {
    let desk = Desk::new();
    let agent = Mock::new(right_answer);
    let webhook = Mock::new(|_| Reply::text(204, ""));
    desk.configure(json!({"webhook": {"url": webhook.url, "token_env": "SECRET"}}));
    let triage = |input: String| {
        json_lines(
            &desk
                .feed(&format!("triage - --agent {}", agent.url), &input)
                .out,
        )
        .remove(0)
    };
    let id = triage(finding(1, "a"))["decision_id"].take();
    desk.ok(&format!("approvals reject {id} --disposition tp"));
    desk.fails(&format!("approvals accept {id}"), 2, &["rejected already"]);
    let sent = webhook.requests().pop().unwrap();
    assert_eq!(sent.json()["action"], json!("escalate"));
    assert_eq!(sent.json()["decided_by"], json!("analyst"));
    assert_eq!(sent.header("authorization"), format!("Bearer {SECRET}"));

    let next = triage(finding(5, "a"));
    assert_eq!(next["tier"], json!("agent"));
    assert_eq!(next["context"]["priors"][0]["source"], json!("analyst"));
    assert_eq!(
        next["context"]["priors"][0]["counts"],
        json!({"true_positive": 1})
    );
}

#[test]
fn a_run_killed_halfway_loses_no_decision_and_each_write_back_has_one_key() {
    let desk = Desk::with_history(60);
    let is_stuck = Arc::new(AtomicBool::new(true));
    let stuck = is_stuck.clone();
    let down = is_stuck.clone();
    let agent = Mock::new(move |request| {
        if number_of(request) >= 30 && stuck.load(SeqCst) {
            Reply::never()
        } else {
            right_answer(request)
        }
    });
    let webhook = Mock::new(move |request| {
        if request.number >= 5 && down.load(SeqCst) {
            Reply::never()
        } else {
            Reply::text(200, "")
        }
    });
    desk.configure(json!({"webhook": {"url": webhook.url}}));
    let command = format!("triage history.csv --agent {}", agent.url);
    let mut child = desk.command(&command).spawn().unwrap();
    let printed: Vec<String> = BufReader::new(child.stdout.as_mut().unwrap())
        .lines()
        .take(30)
        .map(Result::unwrap)
        .collect();
    wait_until(|| webhook.calls() > 5);
    child.kill().unwrap();
    child.wait().unwrap();

    is_stuck.store(false, SeqCst);
    let again = desk.lines(&command);
    assert_eq!(
        column(&json_lines(&printed.join("\n")), "decision_id"),
        column(&again[..30], "decision_id")
    );
    assert_eq!(
        agent
            .requests()
            .iter()
            .filter(|request| number_of(request) < 30)
            .count(),
        30
    );
    let mut keys: HashMap<String, HashSet<String>> = HashMap::new();
    for request in webhook.requests() {
        keys.entry(request.json()["finding_id"].to_string())
            .or_default()
            .insert(request.header("idempotency-key").to_owned());
    }
    assert!(
        keys.len() == 60 && keys.values().all(|keys| keys.len() == 1),
        "{keys:?}"
    );
}

#[test]
fn a_write_back_waits_in_the_outbox_while_the_webhook_is_down() {
    let desk = Desk::with_history(3);
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let webhook = Mock::new(move |_| Reply::text(if down.load(SeqCst) { 503 } else { 200 }, ""));
    desk.configure(json!({"webhook": {"url": webhook.url}}));
    assert!(
        desk.run("triage history.csv --retries 0")
            .err
            .contains("3 write-backs will be sent")
    );
    is_down.store(false, SeqCst);
    let failed = webhook.calls();
    desk.ok("triage -");
    desk.ok("triage -");
    assert_eq!(webhook.calls() - failed, 3);
}

#[test]
fn a_webhook_that_hangs_keeps_no_command_from_ending() {
    let desk = Desk::with_history(3);
    let webhook = Mock::new(|_| Reply::never());
    desk.configure(json!({"webhook": {"url": webhook.url}}));
    let words = [
        "it took nothing",
        "3 write-backs will be sent from the outbox",
    ];
    let ran = desk.fails("triage history.csv", 0, &words);
    assert_eq!(json_lines(&ran.out).len(), 3);
    // Waiting for the request's own time limit would have led to a second try.
    assert!(webhook.calls() <= 3);

    let mended = Mock::new(|_| Reply::text(200, ""));
    desk.configure(json!({"webhook": {"url": mended.url}}));
    desk.ok("triage -");
    assert_eq!(mended.calls(), 3);
}

#[test]
fn a_finding_whose_id_cannot_be_stored_is_escalated_and_the_others_go_on() {
    let desk = Desk::new();
    let agent = Mock::new(right_answer);
    let webhook = Mock::new(|_| Reply::text(200, ""));
    desk.configure(json!({"webhook": {"url": webhook.url}}));
    let ids = ["F\u{0}1".to_owned(), "F".repeat(6000), "F1".to_owned()];
    let line = |id: &String| format!("{}\n", json!({"finding_id": id, "rule_id": "R1"}));
    desk.write("open.jsonl", ids.iter().map(line).collect::<String>());
    let triage = format!("triage open.jsonl --agent {} --threshold 0.9", agent.url);
    let decisions = desk.lines(&triage);
    assert_eq!(json!(column(&decisions, "finding_id")), json!(ids));
    assert_eq!(
        column(&decisions, "action"),
        ["escalate", "escalate", "close"]
    );
    assert_eq!(
        decisions[0]["error"],
        "its finding_id holds a NUL character"
    );
    assert_eq!(
        decisions[1]["error"],
        "its finding_id is longer than 2,000 bytes"
    );
    assert_eq!(agent.calls(), 1);
    assert_eq!(webhook.calls(), 3);
    assert_eq!(desk.lines(&triage)[..2], decisions[..2]);
}

#[test]
fn a_watch_leaves_an_alert_whose_id_cannot_be_stored_to_people() {
    let desk = Desk::new();
    desk.ok("init");
    let queue = desk.read("examples/queue.csv");
    let rows: Vec<&str> = queue.lines().take(4).collect();
    let rows = rows.join("\n").replace("SYN-1501", &"F".repeat(6000));
    desk.write("examples/queue.csv", rows);
    desk.ok("replay examples/history.csv --agent builtin:lookup --resamples 10");
    let watch = "watch --connector-id queue --from-replay latest --once";
    desk.fails(watch, 0, &["decided 2 alerts", "1 left to people"]);
}

#[test]
fn a_finding_that_is_decided_again_counts_once_with_its_latest_verdict() {
    let desk = Desk::new();
    let agent = Mock::new(|request| {
        let is_attack = request.json()["finding"].to_string().contains("taken-over");
        Reply::json(json!({"verdict": if is_attack { "tp" } else { "fp" }}))
    });
    let triage = |findings: &[String]| {
        let arguments = format!("triage - --agent {} --concurrency 1", agent.url);
        let mut decisions = json_lines(&desk.feed(&arguments, &findings.concat()).out);
        decisions.pop().unwrap()
    };
    let counts = |decision: Value, source: &str| {
        crate::server::item(&decision["context"]["priors"], "source", source)["counts"].clone()
    };
    for host in ["a", "b"] {
        let decision = triage(&[finding(1, host)]);
        desk.ok(&format!("approvals accept {}", decision["decision_id"]));
    }
    let decision = triage(&[finding(1, "c"), finding(1, "taken-over"), finding(2, "d")]);
    assert_eq!(
        counts(decision.clone(), "agent"),
        json!({"true_positive": 1})
    );
    assert_eq!(counts(decision, "analyst"), json!({"false_positive": 1}));
    assert_eq!(
        counts(triage(&[finding(3, "e")]), "agent"),
        json!({"true_positive": 1, "false_positive": 1})
    );
}

#[test]
fn the_safe_threshold_is_adopted_with_a_seeded_hold_out() {
    let desk = Desk::with_history(400);
    desk.ok("replay history.csv --agent builtin:lookup --limit 20");
    desk.fails(
        "triage history.csv --from-replay latest --threshold safe",
        2,
        &["no safe threshold", "59"],
    );
    desk.ok("replay history.csv --agent builtin:lookup");
    let held_out = |flags: &str| {
        let decisions = desk.lines(&format!(
            "triage history.csv --from-replay latest --threshold safe --hold-out 0.2 {flags}"
        ));
        let held: Vec<Value> = decisions
            .iter()
            .filter(|decision| decision["held_out"] == true)
            .cloned()
            .collect();
        assert!(
            held.iter()
                .all(|decision| decision["action"] == "queue_for_approval")
                && (20..60).contains(&held.len())
        );
        assert_eq!(
            decisions
                .iter()
                .filter(|decision| decision["action"] == "close")
                .count()
                + held.len(),
            200
        );
        held.into_iter()
            .map(|mut decision| decision["finding_id"].take())
            .collect::<Vec<_>>()
    };
    assert_eq!(held_out(""), held_out("--cache-for 0"));
    assert_ne!(held_out(""), held_out("--seed 2"));
}

#[test]
fn a_removed_rule_stops_deciding_at_once() {
    let desk = Desk::new();
    let agent = Mock::new(right_answer);
    let rule = desk
        .ok("context add 'Always look at the vault' --when host=VAULT-* --verdict needs_review");
    let tier = |number| {
        json_lines(
            &desk
                .feed(
                    &format!("triage - --agent {}", agent.url),
                    &finding(number, "vault-1"),
                )
                .out,
        )[0]["tier"]
            .clone()
    };
    assert_eq!(tier(1), json!("rule"));
    assert_eq!(agent.calls(), 0);
    desk.ok(&format!("context remove {rule}"));
    assert_eq!(tier(5), json!("agent"));
    assert_eq!(desk.json("context list"), json!([]));
}

#[test]
fn a_newer_decision_supersedes_an_approval_and_a_persons_escalation_stands() {
    let desk = Desk::new();
    let agent = Mock::new(right_answer);
    let triage = |host: &str, flags: &str| {
        json_lines(
            &desk
                .feed(
                    &format!("triage - --agent {} {flags}", agent.url),
                    &finding(1, host),
                )
                .out,
        )
        .remove(0)
    };
    let stale = triage("a", "")["decision_id"].take();
    let fresh = triage("b", "")["decision_id"].take();
    desk.fails(&format!("approvals accept {stale}"), 2, &["superseded"]);
    desk.ok("context add 'About others' --organization other");
    assert_eq!(triage("b", "")["replayed"], true);
    desk.ok(&format!("approvals reject {fresh}"));
    assert_eq!(triage("b", "--threshold 0.5")["action"], "escalate");
}
