//! `backtest`.

use super::*;

const BACKTEST: &str = "backtest history.jsonl --agent builtin:lookup --train-fraction 0.25";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("history.jsonl", as_lines((0..3200).map(closed)));
    desk
}

fn kinds(report: &Value) -> Vec<&str> {
    let acts = report["acts"].as_array().unwrap();
    acts.iter()
        .map(|act| act["kind"].as_str().unwrap())
        .collect()
}

#[test]
fn a_steady_history_is_closed_but_for_its_audits_and_nothing_is_stored() {
    let desk = desk();
    let report = desk.json(&format!("{BACKTEST} --refit-every 90d"));
    let counts = &report["counts"];
    assert_eq!(
        json!([counts["findings"], counts["attacks_missed"]]),
        json!([2400, 0])
    );
    assert_eq!(
        counts["closed"].as_u64().unwrap() + counts["audits"].as_u64().unwrap(),
        1200
    );
    assert_eq!(report["promise"], "shown");
    assert_eq!(
        kinds(&report)
            .iter()
            .filter(|kind| kind.starts_with("refit"))
            .count(),
        6
    );
    assert_eq!(desk.json("runs list"), json!([]));
    desk.ok(&format!(
        "{BACKTEST} --refit-every 0 --output backtest.html --gate 'miss_rate.upper<=0.05'"
    ));
    assert_eq!(desk.read("backtest.html").matches("<figure>").count(), 2);
}

#[test]
fn the_guard_cuts_the_misses_of_a_hostile_organization_as_soon_as_labels_come() {
    let desk = desk();
    let run = |flags: &str| {
        desk.json(&format!(
            "{BACKTEST} --refit-every 0 --hostile organization=ACME {flags}"
        ))
    };
    let missed = |report: &Value| report["counts"]["attacks_missed"].as_u64().unwrap();
    let unguarded = run("--no-guard --hold-out 0");
    assert_eq!(missed(&unguarded), 300);
    assert!(unguarded["metrics"]["estimated_miss_rate"]["value"].is_null());
    let guarded = run("");
    assert!(missed(&guarded) < 40 && kinds(&guarded).contains(&"miss_found"));
    assert!(missed(&run("--label-delay 6d")) > missed(&guarded));
    desk.fails(
        &format!("{BACKTEST} --hostile rule=R9"),
        2,
        &["--hostile", "R9"],
    );
}

#[test]
fn an_outside_agent_is_never_told_a_label_of_the_deployments_findings() {
    let desk = desk();
    let agent = Mock::new(right_answer);
    desk.ok(&format!(
        "backtest history.jsonl --agent {} --train-fraction 0.25 --limit 100",
        agent.url
    ));
    assert_eq!(agent.calls(), 240 + 100);
    for request in agent.requests() {
        let request = request.json();
        assert_eq!(request["mode"], "shadow");
        assert_eq!(
            request["context"]["priors"][0]["counts"]
                .as_object()
                .unwrap()
                .values()
                .next()
                .unwrap(),
            70
        );
    }
    desk.fails(
        &format!("backtest history.jsonl --agent {} --max-calls 5", agent.url),
        3,
        &["--max-calls"],
    );
}
