//! A replay takes the live path, knows only what was known at the cut, and changes nothing.

use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Executor};

use crate::support::*;

/// Every row of every table, as text.
fn dump(desk: &Desk) -> Vec<String> {
    desk.sql(async |connection| {
        let tables = "SELECT m.name, group_concat('quote(' || c.name || ')', ' || ') FROM \
             sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' GROUP \
             BY 1";
        let mut rows = Vec::new();
        for (table, columns) in sqlx::query_as::<_, (String, String)>(tables)
            .fetch_all(&mut *connection)
            .await
            .unwrap()
        {
            let select = AssertSqlSafe(format!(
                "SELECT '{table} ' || {columns} FROM {table} ORDER BY 1"
            ));
            rows.extend(
                sqlx::query_scalar::<_, String>(select)
                    .fetch_all(&mut *connection)
                    .await
                    .unwrap(),
            );
        }
        rows
    })
}

fn test_window(desk: &Desk) {
    let history = history(200);
    desk.write(
        "open.csv",
        history
            .lines()
            .take(1)
            .chain(history.lines().skip(141))
            .collect::<Vec<_>>()
            .join("\n"),
    );
}

fn questions(requests: &[Request]) -> Vec<Value> {
    let mut questions: Vec<Value> = requests
        .iter()
        .map(|request| json!([request.json()["finding"], request.json()["context"]]))
        .collect();
    questions.sort_by_key(Value::to_string);
    questions
}

#[test]
fn live_triage_in_between_changes_nothing_that_a_replay_is_given() {
    let desk = Desk::with_history(200);
    let agent = Mock::new(right_answer);
    test_window(&desk);
    desk.ok("context add 'The scanner runs on Mondays' --since 2026-01-01");
    desk.ok(&format!("replay history.csv --agent {}", agent.url));
    desk.ok("triage open.csv --from-replay latest");
    desk.ok(&format!(
        "approvals accept {}",
        desk.json("approvals list")[0]["id"]
    ));
    desk.ok("context add 'Learned since'");
    desk.ok(&format!("replay history.csv --agent {}", agent.url));
    let requests = agent.requests();
    assert_eq!(requests.len(), 180);
    assert_eq!(questions(&requests[..60]), questions(&requests[120..]));

    let context = &questions(&requests[..60])[0][1];
    assert_eq!(context["as_of"], json!(iso(NEW_YEAR + 139 * 86_400)));
    assert_eq!(
        context["statements"][0]["text"],
        json!("The scanner runs on Mondays")
    );
    assert_eq!(
        context["priors"],
        json!([{"signature": {"rule": "R0"}, "source": "analyst", "counts": {"true_positive": 35}}])
    );
}

#[test]
fn a_replay_changes_no_table_but_its_runs_and_sends_no_webhook() {
    let desk = Desk::with_history(200);
    let webhook = Mock::new(|_| Reply::text(200, ""));
    test_window(&desk);
    desk.ok("replay history.csv --agent builtin:lookup");
    desk.ok("triage open.csv --from-replay latest");
    desk.configure(json!({"webhook": {"url": webhook.url}}));
    let before = dump(&desk);
    let report = desk.json("replay history.csv --agent builtin:lookup --threshold 1");
    let run = desk.json("runs list")[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(
        dump(&desk)
            .into_iter()
            .filter(|row| !row.contains(&run))
            .collect::<Vec<_>>(),
        before
    );
    assert_eq!(webhook.calls(), 0);
    assert_eq!(report["method"]["tool_calls"], json!(0));
    assert_eq!(
        report["method"]["shadow_writes"],
        json!({
            "decision": 60,
            "prior": 60,
            "cache_entry": 60,
            "approval": 30,
            "write_back": 60,
            "tool_call": 0,
        })
    );
}

#[test]
fn with_the_same_context_live_and_shadow_give_the_same_verdicts() {
    let desk = Desk::with_history(200);
    test_window(&desk);
    desk.ok("context add 'Our scanner' --when src=10.0.3.* --verdict benign --since 2026-01-01");
    desk.ok("replay history.csv");
    let essence = |decisions: Vec<Value>| {
        decisions
            .iter()
            .map(|d| {
                json!([
                    d["finding_id"],
                    d["verdict"],
                    d["confidence"],
                    d["tier"],
                    d["action"]
                ])
            })
            .collect::<Vec<_>>()
    };
    let shadow = essence(desk.lines("runs decisions latest"));
    assert_eq!(
        shadow,
        essence(desk.lines("triage open.csv --from-replay latest --threshold 0.9"))
    );
    assert_eq!(
        shadow
            .iter()
            .filter(|decision| decision[3] == "rule")
            .count(),
        9
    );
}

#[test]
fn every_test_finding_is_asked_however_like_the_last() {
    let desk = Desk::new();
    let agent = Mock::new(right_answer);
    let rows: String = (0..100)
        .map(|n| format!("F{n},{},fp,same\n", iso(NEW_YEAR + n)))
        .collect();
    desk.write("alike.csv", format!("id,closed_at,label,rule\n{rows}"));
    desk.ok(&format!(
        "replay alike.csv --agent {} --concurrency 1",
        agent.url
    ));
    assert_eq!(agent.calls(), 30);
    assert!(
        agent
            .requests()
            .iter()
            .all(|request| request.json()["context"] == agent.requests()[0].json()["context"])
    );
}

#[test]
fn the_method_counts_frozen_untimed_and_unreadable_context() {
    let desk = Desk::with_history(200);
    let agent = Mock::new(right_answer);
    desk.write(
        "context.csv",
        "Text;Valid From;When;Verdict\nEarly;13/01/2026;;\nLate;01/12/2026;;\n\
         Undated;;;\nA rule;02/01/2026;host=none;fp\n",
    );
    assert_eq!(
        desk.ok("context import context.csv"),
        desk.ok("context import context.csv")
    );
    assert_eq!(desk.json("context list").as_array().unwrap().len(), 4);
    desk.sql(async |store| {
        store
            .execute(
                "INSERT INTO context_entries VALUES ('default', 'bad', '{', \
                 '2026-01-01T00:00:00Z', NULL, NULL, NULL)",
            )
            .await
            .unwrap()
    });
    let method = &desk.json(&format!("replay history.csv --agent {}", agent.url))["method"];
    let frozen = &method["frozen_context"];
    assert_eq!(frozen["statements"], 2);
    assert_eq!(frozen["statements_without_timestamp"], 1);
    assert_eq!(frozen["business_rules"], 1);
    assert_eq!(frozen["priors"], 4);
    assert!(
        frozen["unread"][0].as_str().unwrap().contains("\"bad\"")
            && method["limits"].to_string().contains("beyond our sight")
    );
}

#[test]
fn a_snapshot_from_another_instant_is_refused() {
    let desk = Desk::with_history(200);
    let agent = Mock::new(right_answer);
    desk.fails(
        &format!("replay history.csv --agent {} --max-calls 1", agent.url),
        3,
        &["--resume"],
    );
    desk.sql(async |store| {
        store
            .execute(
                "UPDATE run_parts SET body = replace(body, '2026-05', '2026-09') WHERE name \
                 = 'snapshot'",
            )
            .await
            .unwrap()
    });
    desk.fails("replay --resume latest", 3, &["not at its cut"]);
    assert_eq!(agent.calls(), 1);
}
