//! `--threshold safe` holds only on the path that its replay measured.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::server::SCOPES;
use crate::support::*;

const SAFE: &str = "triage open.jsonl --from-replay latest --threshold safe --hold-out 0";
const HARMLESS: &str = "{\"finding_id\": \"F9001\", \"rule_id\": \"R1\", \"host\": \"a\"}\n";
const ADD_RULE: &str = "context add Scanner --when host=scanner --verdict false_positive";

fn desk() -> Desk {
    let desk = Desk::with_history(600);
    desk.write("open.jsonl", HARMLESS);
    desk
}

fn replay(desk: &Desk, flags: &str) {
    desk.ok(&format!("replay history.csv --resamples 50 {flags}"));
}

#[track_caller]
fn assert_closes(desk: &Desk, flags: &str) {
    assert_eq!(desk.lines(&format!("{SAFE} {flags}"))[0]["action"], "close");
}

#[track_caller]
fn assert_refused(desk: &Desk, flags: &str, cause: &str) {
    assert_eq!(
        desk.fails(&format!("{SAFE} {flags}"), 2, &["safe threshold", cause])
            .out,
        ""
    );
}

#[track_caller]
fn assert_stopped(desk: &Desk, cause: &str) {
    let ran = desk.fails(SAFE, 0, &["closes nothing", cause]);
    assert_eq!(json_lines(&ran.out)[0]["guard"]["kind"], "context_changed");
    assert_eq!(
        desk.json("live status")["paused"]["kind"],
        "context_changed"
    );
}

#[test]
fn a_verifier_or_a_view_that_the_replay_lacked_is_refused() {
    let desk = desk();
    replay(&desk, "--agent builtin:lookup --hide src");
    assert_closes(&desk, "");
    assert_closes(&desk, "--hide src");
    assert_refused(&desk, "--verify-below 0.7", "no --verify-below");
    assert_refused(&desk, "--hide host", "no --hide");
    assert_refused(&desk, "--show comment", "no --show");
    desk.ok("triage open.jsonl --from-replay latest --threshold 0.9 --verify-below 0.7");
}

#[test]
fn a_verifier_must_keep_its_limit_and_its_sources() {
    let desk = desk();
    for folder in ["logs", "other"] {
        std::fs::create_dir(desk.path(folder)).unwrap();
    }
    let use_source = |path: &str| {
        desk.configure(json!({"sources": {"site": {"type": "snapshot", "path": path}}}))
    };
    use_source("logs");
    replay(
        &desk,
        "--agent builtin:lookup --verify-below 0.7 --data logs",
    );
    assert_closes(&desk, "");
    assert_closes(&desk, "--verify-below 0.7 --data other/../logs/");
    assert_refused(
        &desk,
        "--verify-below 0.9 --data logs",
        "--verify-below 0.7, and this has 0.9",
    );
    assert_refused(&desk, "--verify-below 0 --data logs", "this has 0");
    assert_refused(&desk, "--verify-below 0.7", "this has none");
    assert_refused(&desk, "--verify-below 0.7 --data other", "another folder");
    use_source("other");
    assert_refused(&desk, "", "sources");
    desk.configure(json!({}));
    assert_refused(&desk, "", "sources");
}

#[test]
fn a_replay_is_not_resumed_with_other_sources() {
    let desk = desk();
    let agent = Mock::new(right_answer);
    desk.fails(
        &format!(
            "replay history.csv --agent {} --verify-below 0.7 --max-calls 5",
            agent.url
        ),
        3,
        &[],
    );
    desk.configure(json!({"sources": {"site": {"type": "snapshot", "path": "."}}}));
    desk.fails("replay --resume latest", 2, &["sources", "began with"]);
    desk.configure(json!({}));
    desk.ok("replay --resume latest");
}

#[test]
fn business_rules_that_could_close_more_than_the_replays_stop_all_closing() {
    let desk = desk();
    replay(&desk, "--agent builtin:lookup");
    desk.ok("context add 'No built-in agent reads this'");
    assert_closes(&desk, "");
    let rule = desk.ok(&format!("{ADD_RULE} --since 2025-01-01"));
    assert_stopped(&desk, &format!("{} was added", rule.trim()));
    let cautious =
        desk.ok("context add Vault --when host=vault --verdict needs_review --since 2025-01-01");
    replay(&desk, "--agent builtin:lookup");
    assert_closes(&desk, "");
    desk.ok(&format!("context remove {rule}"));
    desk.ok("context add Safe --when host=safe --verdict true_positive");
    assert_closes(&desk, "");
    desk.ok(&format!("context remove {cautious}"));
    assert_stopped(&desk, &format!("{} was removed", cautious.trim()));
}

#[test]
fn a_rule_added_to_a_running_stream_closes_nothing() {
    let desk = desk();
    replay(&desk, "--agent builtin:lookup");
    let mut child = desk
        .command(&SAFE.replace("open.jsonl", "-"))
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    input.write_all(HARMLESS.as_bytes()).unwrap();
    assert_eq!(
        json_lines(&output.next().unwrap().unwrap())[0]["action"],
        "close"
    );
    desk.ok(ADD_RULE);
    input
        .write_all(b"{\"finding_id\": \"F9000\", \"rule_id\": \"R0\", \"host\": \"scanner\"}\n")
        .unwrap();
    let decision = json_lines(&output.next().unwrap().unwrap()).remove(0);
    assert_eq!(
        json!([decision["tier"], decision["action"]]),
        json!(["rule", "queue_for_approval"])
    );
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_outside_agent_keeps_its_address_its_tools_and_its_statements() {
    let desk = desk();
    let measured = Mock::new(right_answer);
    let other = Mock::new(right_answer);
    desk.configure(json!({"agents": {"ours": {"url": measured.url}}}));
    replay(&desk, "--agent ours");
    desk.configure(json!({"agents": {"ours": {"url": other.url}}}));
    assert_closes(&desk, "");
    desk.fails(&format!("{SAFE} --agent ours"), 2, &["--from-replay"]);
    desk.configure(json!({"gateway": {"servers": {"siem": {"url": other.url}}}}));
    assert_refused(&desk, "", "gateway");
    desk.configure(json!({}));
    desk.ok("context add 'Everything on Mondays is a test'");
    assert_stopped(&desk, "was added");
    assert_eq!(other.calls(), 0);
}

#[cfg(unix)]
#[test]
fn an_edited_script_is_another_agent() {
    let desk = desk();
    let script = r#"read -r request
case $request in
  *'"rule_id":"R'[02]*) echo '{"verdict": "true_positive", "confidence": 0.95}' ;;
  *) echo '{"verdict": "false_positive", "confidence": 0.95}' ;;
esac
"#;
    desk.write("agent.sh", script);
    replay(&desk, "--agent 'exec:sh agent.sh'");
    assert_closes(&desk, "");
    desk.write(
        "agent.sh",
        script.replace("true_positive", "false_positive"),
    );
    assert_refused(&desk, "", "agent.sh");
}

#[test]
fn the_server_refuses_the_same_changes() {
    let desk = desk();
    replay(&desk, "--agent builtin:lookup");
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let triage = |status: u16, more: Value| {
        let mut body =
            json!({"findings": json_lines(HARMLESS), "from_replay": "latest", "threshold": "safe"});
        body.as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        server
            .expect(status, &key, "POST /api/v1/triage", body)
            .to_string()
    };
    triage(200, json!({"agent": "builtin:lookup"}));
    assert!(triage(422, json!({"verify_below": 0.7})).contains("no `verify_below`"));
    assert!(triage(422, json!({"agent": "builtin:history"})).contains("agent is builtin:lookup"));
    desk.ok(ADD_RULE);
    assert!(triage(200, json!({})).contains("was added"));
    triage(200, json!({"threshold": 0.9}));
}
