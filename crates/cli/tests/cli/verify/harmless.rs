//! What it takes for a second look to move a verdict towards harmless.

use super::*;

/// The time at which the live finding was raised.
const RAISED: i64 = NEW_YEAR + 500 * 86_400;

/// A replay in which the rule R1, and apart from it the user ann, were always harmless.
fn desk_with_harmless_precedents() -> Desk {
    let desk = Desk::new();
    let mut history = "finding_id,closed_at,disposition,rule_id,host,user\n".to_owned();
    for n in 0..200 {
        let label = if n % 4 == 0 {
            "true_positive"
        } else {
            "false_positive"
        };
        let user = if n % 4 == 0 { "bob" } else { "ann" };
        history += &format!(
            "F{n},{},{label},R{},host-{n},{user}\n",
            iso(NEW_YEAR + 86_400 * n),
            n % 4
        );
    }
    desk.write("history.csv", history);
    desk.ok("replay history.csv --agent builtin:lookup --resamples 10");
    desk
}

/// One ordinary line in each of these minutes, counted from the finding.
fn lines(host: &str, minutes: std::ops::Range<i64>) -> String {
    minutes
        .map(|minute| format!("{},{host},INFO,session opened\n", iso(RAISED + 60 * minute)))
        .collect()
}

fn write_logs(desk: &Desk, rows: &str) {
    desk.write("logs.csv", format!("time,host,level,message\n{rows}"));
}

fn finding(host: Value) -> Value {
    json!({
        "finding_id": "N1",
        "rule_id": "R1",
        "user": "ann",
        "host": host,
        "created_at": iso(RAISED),
    })
}

fn decide(desk: &Desk, answer: Value, finding: &Value, flags: &str) -> Value {
    let agent = Mock::new(move |_| Reply::json(answer.clone()));
    // The mocks of one test may share a port, so each finding gets an id of its own.
    let mut finding = finding.clone();
    finding["finding_id"] = json!(format!("N{}", jiff::Timestamp::now().as_nanosecond()));
    desk.write("open.jsonl", format!("{finding}\n"));
    let triage = format!(
        "triage open.jsonl --agent {} --threshold 0.6 --cache-for 0 --verify-below 0.7",
        agent.url
    );
    desk.lines(&format!("{triage} {flags}")).remove(0)
}

fn doubtful_attack() -> Value {
    json!({"verdict": "true_positive", "confidence": 0.5})
}

#[track_caller]
fn assert_stays_an_attack(desk: &Desk, finding: &Value, flags: &str, reason: &str) {
    let decision = decide(desk, doubtful_attack(), finding, flags);
    assert_eq!(decision["verdict"], "true_positive", "{decision:#}");
    assert_eq!(decision["action"], "escalate", "{decision:#}");
    assert!(
        decision["verification"]["summary"]
            .as_str()
            .unwrap()
            .contains(reason),
        "{decision:#}"
    );
}

#[test]
fn an_attack_becomes_harmless_only_when_every_hosts_logs_were_read_and_are_quiet() {
    let desk = desk_with_harmless_precedents();
    let first_error = format!(
        "{},odd,ERROR,credential store was dumped\n",
        iso(RAISED - 90)
    );
    let hosts = [
        ("calm", -120..0),
        ("still", -120..0),
        ("odd", -120..0),
        ("gone", -120..-70),
        ("new", -30..0),
    ];
    write_logs(
        &desk,
        &(hosts.map(|(host, minutes)| lines(host, minutes)).concat() + &first_error),
    );
    for quiet in [json!("calm"), json!(["calm", "still"])] {
        assert_eq!(
            decide(&desk, doubtful_attack(), &finding(quiet), "--data .")["action"],
            "close"
        );
    }

    for flags in ["", "--data ."] {
        assert_stays_an_attack(&desk, &finding(Value::Null), flags, "names no host");
    }
    assert_stays_an_attack(&desk, &finding(json!("calm")), "", "calm were not read");
    for host in ["unknown", "gone", "new", "odd"] {
        assert_stays_an_attack(
            &desk,
            &finding(json!(host)),
            "--data .",
            &format!("{host} do not show"),
        );
    }
    assert_stays_an_attack(
        &desk,
        &finding(json!(["calm", "unknown"])),
        "--data .",
        "unknown do not show",
    );
    let undated = json!({"rule_id": "R1", "user": "ann", "host": "calm"});
    assert_stays_an_attack(&desk, &undated, "--data .", "no time");
}

#[test]
fn a_log_server_that_fails_clears_no_host() {
    let desk = desk_with_harmless_precedents();
    let loki = Mock::new(|_| Reply::text(400, "parse error"));
    desk.configure(json!({"sources": {"logs": {"type": "loki", "base_url": loki.url}}}));
    assert_stays_an_attack(
        &desk,
        &finding(json!("calm")),
        "",
        "could not be read whole",
    );
}

#[test]
fn without_logs_an_abstention_stands_and_a_harmless_verdict_grows_no_surer() {
    let desk = desk_with_harmless_precedents();
    let decided = |answer| decide(&desk, answer, &finding(json!("calm")), "");
    assert_eq!(
        decided(json!({"verdict": "needs_review"}))["action"],
        "escalate"
    );
    assert_eq!(
        decided(json!({"verdict": "benign_true_positive"}))["action"],
        "queue_for_approval"
    );
    let relabelled = decided(json!({"verdict": "benign_true_positive", "confidence": 0.4}));
    assert_eq!(relabelled["verdict"], "false_positive");
    assert_eq!(relabelled["action"], "queue_for_approval");
    assert_eq!(relabelled["confidence"], 0.4);
}

#[test]
fn a_replay_of_attacks_that_name_no_host_keeps_its_recall() {
    let desk = Desk::new();
    let mut history = "finding_id,closed_at,disposition,rule_id,user\n".to_owned();
    for n in 0..200 {
        let label = if n < 140 {
            "false_positive"
        } else {
            "true_positive"
        };
        history += &format!(
            "F{n},{},{label},R{},ann\n",
            iso(NEW_YEAR + 86_400 * n),
            n % 4
        );
    }
    desk.write("history.csv", history);
    let agent = Mock::new(|_| Reply::json(doubtful_attack()));
    let report = desk.json(&format!(
        "replay history.csv --agent {} --verify-below 0.7 --resamples 10",
        agent.url
    ));
    assert_eq!(report["verification"]["sent"], 60);
    assert_eq!(report["verification"]["broken"], 0);
    assert_eq!(value(&report["metrics"]["malicious_recall"]), 1.0);
}

#[test]
fn a_verdict_reached_with_logs_is_not_served_from_the_cache_without_them() {
    let desk = desk_with_harmless_precedents();
    write_logs(&desk, &lines("calm", -120..0));
    desk.write("open.jsonl", format!("{}\n", finding(json!("calm"))));
    let agent = Mock::new(|_| Reply::json(doubtful_attack()));
    let triage = format!("triage open.jsonl --agent {} --verify-below 0.7", agent.url);
    assert_eq!(
        desk.lines(&format!("{triage} --data ."))[0]["verdict"],
        "false_positive"
    );
    assert_eq!(desk.lines(&triage)[0]["verdict"], "true_positive");
}
