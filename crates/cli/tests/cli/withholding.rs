//! The agent never sees the answer.

use serde_json::{Value, json};

use crate::support::*;

fn desk() -> Desk {
    let finding = |n: usize| {
        let nested = json!({
            "process": {"cmd": "whoami"},
            "notes": [{"text": "LEAK"}],
            "case": {"owner": {"name": "LEAK"}},
        });
        let finding = json!({
            "finding_id": format!("F{n:04}"),
            "closed_at": iso(NEW_YEAR + 60 * n as i64),
            "disposition": label_of(n),
            "rule_id": format!("R{}", n % 4),
            "closed_by": "LEAK",
            "reason": "LEAK",
            "Analyst Comment": "LEAK",
            "kibana.alert.workflow_tags": ["LEAK"],
            "alert": nested,
            "raw": json!({"status": "LEAK", "port": 22}).to_string(),
            "bucket": format!("LEAK-{}", label_of(n).len()),
            "site": "north",
        });
        format!("{finding}\n")
    };
    let desk = Desk::new();
    desk.write("history.jsonl", (0..200).map(finding).collect::<String>());
    desk
}

#[test]
fn nothing_that_analysts_wrote_reaches_the_agent_and_the_report_lists_it() {
    let desk = desk();
    let agent = Mock::new(right_answer);
    let report = desk.json(&format!("replay history.jsonl --agent {}", agent.url));
    for request in agent.requests() {
        let finding = &request.json()["finding"];
        assert!(
            !request.body.contains("LEAK") && !finding.to_string().contains("2026"),
            "{}",
            request.body
        );
        assert_eq!(
            finding["fields"],
            json!({
                "alert": {"process": {"cmd": "whoami"}, "case": {}},
                "raw": "{\"port\":22}",
                "site": "north",
            })
        );
    }
    let withheld = report["method"]["source"]["withheld"].as_array().unwrap();
    assert!(
        withheld.contains(
            &json!({"field": "bucket", "reason": "restates the label or the close time"})
        ),
        "{withheld:?}"
    );
    assert!(
        withheld
            .iter()
            .any(|entry| entry["field"] == "alert.case.owner")
    );
}

#[test]
fn hide_and_show_overrule_but_never_show_the_answer() {
    let desk = desk();
    let preview =
        desk.ok("replay history.jsonl --dry-run --hide site --hide rule_id --show bucket");
    let request: Value = serde_json::from_str(preview.lines().last().unwrap()).unwrap();
    assert!(
        request["finding"]["fields"]["site"].is_null() && request["finding"]["rule_id"].is_null()
    );
    assert!(
        request["finding"]["fields"]["bucket"].is_string()
            && request["context"]["priors"] == json!([])
    );
    desk.fails(
        "replay history.jsonl --show disposition",
        2,
        &["part of the answer"],
    );
    desk.fails("replay history.jsonl --hide stie", 2, &["names no field"]);
}

#[test]
fn a_dry_run_prints_the_very_request_and_calls_nothing() {
    let desk = desk();
    let agent = Mock::new(right_answer);
    let preview = desk.ok(&format!(
        "replay history.jsonl --agent {} --dry-run",
        agent.url
    ));
    assert!(
        preview.contains("Calls: 60") && preview.contains("Training window: 140"),
        "{preview}"
    );
    assert_eq!(agent.calls(), 0);
    assert_eq!(desk.json("runs list"), json!([]));

    desk.ok(&format!(
        "replay history.jsonl --agent {} --concurrency 1",
        agent.url
    ));
    let sent = &agent.requests()[0];
    assert_eq!(
        preview.lines().last().unwrap().replace(
            "assigned-when-sent",
            sent.json()["request_id"].as_str().unwrap()
        ),
        sent.body
    );
}

#[test]
fn a_label_in_the_title_and_a_copy_of_the_close_time_are_withheld_but_a_noisy_feed_is_not() {
    let row = |n: usize| {
        let time = iso(NEW_YEAR + 3600 * n as i64);
        let is_attack = n.is_multiple_of(2);
        let feed = if is_attack != n.is_multiple_of(7) {
            "malicious"
        } else {
            "benign"
        };
        format!(
            "F{n},{time},{},R{},[{}] Odd logon,{time},{feed}\n",
            label_of(n),
            n % 3,
            if is_attack { "TP" } else { "FP" }
        )
    };
    let desk = Desk::new();
    desk.write(
        "h.csv",
        "id,closed_at,disposition,rule_id,title,Generated,intel\n".to_owned()
            + &(0..200).map(row).collect::<String>(),
    );
    let preview = desk.ok("replay h.csv --dry-run");
    let request: Value = serde_json::from_str(preview.lines().last().unwrap()).unwrap();
    assert!(request["finding"]["title"].is_null(), "{request}");
    assert_eq!(
        request["finding"]["fields"]
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["intel"]
    );
}
