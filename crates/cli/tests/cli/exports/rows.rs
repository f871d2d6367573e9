//! Open alerts, several rows for one id, and columns that are missing or repeated.

use serde_json::json;

use super::{field_names, inspect, withheld};
use crate::support::*;

const VERSIONS: [&str; 5] = [
    "1,2026-01-01T08:00Z,New,,,R1,medium,3,",
    "1,2026-01-01T09:00Z,Active,,,R1,low,3,",
    "1,2026-01-01T10:00Z,Closed,2026-01-01T10:00Z,FP,R1,low,3,tuned",
    "1,2026-01-02T08:00Z,Active,,,R1,high,3,tuned",
    "1,2026-01-02T09:00Z,Closed,2026-01-02T09:00Z,TP,R1,high,3,isolated",
];
const VERSIONS_HEADER: &str = "id,last modified,status,closed_at,label,rule,severity,events,plan\n";
const ALERTS: &str = "\
finding_id,closed_at,disposition,rule_id,severity,host
I2,2026-01-03,TP,cred-dump,critical,dc01
I2,2026-01-03,TP,login-fail,low,ws1
";

#[test]
fn open_alerts_are_counted_and_left_out_however_their_close_time_is_written() {
    let desk = Desk::new();
    let nevers = [
        "",
        "-",
        "—",
        "N/A",
        "0",
        "0001-01-01T00:00:00Z",
        "1/1/0001 12:00:00 AM",
        "1970-01-01 00:00",
        "9999-12-31T23:59:59Z",
    ];
    let open = (0..)
        .zip(nevers)
        .map(|(n, never)| format!("O{n},{never},,R1,h,s\n"));
    desk.write("h.csv", history(20) + &open.collect::<String>());
    let report = desk.json("replay h.csv");
    assert_eq!(report["counts"]["findings_read"], 20);
    assert_eq!(report["method"]["source"]["findings_open"], 9);
    assert!(
        desk.ok("runs export latest")
            .contains("Still open, and left out: 9 alerts")
    );

    desk.write("h.csv", history(20) + "O1,last week,,R1,h,s\n");
    desk.fails("replay h.csv", 2, &["row 22", "\"last week\""]);
    desk.write("h.csv", "id,closed_at,label\n1,,\n");
    desk.fails("replay h.csv", 2, &["still open"]);
}

#[test]
fn open_alerts_that_come_first_in_json_do_not_hide_the_close_time() {
    let open = (0..300).map(|n| json!({"id": n, "created": "2026-01-01", "status": "new"}));
    let closed = json!({"id": "x", "created": "2026-01-01", "status": "done", "closed": "2026-01-02", "label": "FP"});
    let records: Vec<_> = open.chain([closed]).collect();
    let read = inspect("h.json", &json!(records).to_string());
    assert_eq!(read["labelled"], 1);
    assert_eq!(read["source"]["findings_open"], 300);
    assert_eq!(read["source"]["approximate_close_times"], json!(null));
}

#[test]
fn versions_are_seen_as_raised_and_labelled_by_the_latest_closing_in_any_order() {
    for turn in 0..VERSIONS.len() {
        let mut rows = VERSIONS;
        rows.rotate_left(turn);
        let read = inspect("h.csv", &(VERSIONS_HEADER.to_owned() + &rows.join("\n")));
        assert_eq!(
            read["labels"],
            json!([{"text": "TP", "read_as": "true_positive", "findings": 1}])
        );
        assert_eq!(read["source"]["findings_reopened"], 1);
        assert_eq!(read["example"]["severity"], "medium");
        assert_eq!(read["example"]["fields"], json!({"events": "3"}));
    }
}

#[test]
fn an_incident_that_was_reopened_and_is_still_open_has_no_label() {
    let read = inspect(
        "h.csv",
        &(VERSIONS_HEADER.to_owned() + &VERSIONS[..4].join("\n")),
    );
    assert_eq!(read["findings"], 0);
    assert_eq!(read["source"]["findings_open"], 1);
}

#[test]
fn a_field_that_changed_in_one_incident_is_withheld_from_one_that_shows_only_its_closing() {
    let only_closed = "\n2,2026-01-05T10:00Z,Closed,2026-01-05T10:00Z,TP,R1,high,7,isolated";
    let read = inspect(
        "h.csv",
        &(VERSIONS_HEADER.to_owned() + &VERSIONS.join("\n") + only_closed),
    );
    assert_eq!(field_names(&read["example"]), ["events"]);
    assert!(withheld(&read).contains(&"plan"));
    assert!(
        read["source"]["warnings"]
            .to_string()
            .contains("The severity changes")
    );
}

#[test]
fn alerts_of_one_incident_keep_every_rule_and_the_highest_severity() {
    let lines: Vec<&str> = ALERTS.lines().collect();
    let finding = &inspect("h.csv", ALERTS)["example"];
    assert_eq!(finding["rule_id"], "cred-dump, login-fail");
    assert_eq!(finding["severity"], "critical");
    assert_eq!(finding["entities"]["host"], json!(["dc01", "ws1"]));
    assert_eq!(
        finding,
        &inspect("h.csv", &[lines[0], lines[2], lines[1]].join("\n"))["example"]
    );
}

#[test]
fn live_triage_never_closes_an_incident_for_its_milder_alert() {
    let desk = Desk::new();
    let agent = Mock::new(|request| {
        let is_attack = request.json()["finding"]["severity"] == "critical";
        Reply::json(json!({"verdict": if is_attack { "TP" } else { "FP" }, "confidence": 0.99}))
    });
    let flags = format!("--agent {} --threshold 0.9", agent.url);
    desk.write("open.csv", ALERTS);
    let decisions = desk.lines(&format!("triage open.csv {flags}"));
    assert_eq!(decisions.len(), 1);
    assert_eq!(decisions[0]["action"], "escalate");

    let alert = |rule, severity| json!({"id": "I3", "rule_id": rule, "severity": severity});
    let stream = format!(
        "{}\n{}\n",
        alert("cred-dump", "critical"),
        alert("login-fail", "low")
    );
    let decisions = json_lines(&desk.feed(&format!("triage - {flags}"), &stream).out);
    let actions: Vec<_> = decisions
        .iter()
        .map(|decision| &decision["action"])
        .collect();
    assert_eq!(actions, ["escalate", "escalate"]);
}

#[test]
fn a_column_that_unrelated_alerts_share_is_not_taken_for_their_id() {
    let desk = Desk::new();
    let row = |n: usize| {
        format!(
            "{},{},{}\n",
            4624 + n % 3,
            iso(NEW_YEAR + n as i64),
            label_of(n)
        )
    };
    desk.write(
        "h.csv",
        "EventID,closed_at,label\n".to_owned() + &(0..40).map(row).collect::<String>(),
    );
    desk.fails(
        "replay h.csv",
        2,
        &["does not tell findings apart", "--map"],
    );
    assert_eq!(desk.json("inspect h.csv --map finding_id=")["findings"], 40);
}

#[test]
fn of_two_columns_the_id_is_the_one_that_is_filled_and_unique_in_live_triage_too() {
    let table = "id,alert_id,event_id,closed_at,label\n,7,e1,2026-01-01,TP\nx,7,e2,2026-01-02,FP\n";
    assert_eq!(inspect("h.csv", table)["example"]["finding_id"], "e2");
    let desk = Desk::new();
    desk.write("h.csv", table);
    let agent = Mock::new(|_| Reply::json(json!({"verdict": "TP"})));
    let decisions = desk.lines(&format!("triage h.csv --agent {}", agent.url));
    assert_eq!(decisions[0]["finding_id"], "e1");
}

#[test]
fn without_an_id_or_a_close_time_the_summary_says_what_stood_in() {
    let desk = Desk::new();
    let row = |n: usize| {
        format!(
            "{},{},Resolved\n",
            iso(NEW_YEAR + 3600 * n as i64),
            label_of(n)
        )
    };
    let rows: String = (0..40).map(row).collect();
    desk.write(
        "h.csv",
        format!("Detected,Verdict,Status\n{rows}2026-02-01,,New\n"),
    );
    let report = desk.ok("replay h.csv");
    let (summary, _) = report.split_once("\n## ").unwrap();
    assert!(
        summary.contains("rows were numbered") && summary.contains("split by the time"),
        "{summary}"
    );
    let report = desk.json("runs export latest");
    assert_eq!(report["counts"]["findings_read"], 40);
    assert_eq!(report["method"]["source"]["findings_open"], 1);
}

#[test]
fn repeated_headers_are_a_list_tags_are_read_singly_and_a_map_reaches_into_a_cell() {
    let table = r#"id,closed_at,label,label,url,url,raw
1,2026-01-01,edr,"tier1, False Positive",a,b,"{""agent"": {""name"": ""ws1""}, ""port"": 22}"
"#;
    let read = inspect("h.csv --map host=raw.agent.name", table);
    assert_eq!(read["labels"][0]["read_as"], "false_positive");
    assert_eq!(read["example"]["entities"], json!({"host": ["ws1"]}));
    assert_eq!(
        read["example"]["fields"],
        json!({"url": ["a", "b"], "raw": "{\"port\":22}"})
    );
    let misspelt = inspect("h.csv --map host=raw.agent.nmae", table);
    assert!(
        misspelt["unsettled"][0]["problem"]
            .to_string()
            .contains("names no column")
    );
}

#[test]
fn a_header_below_row_100_is_refused_by_the_limits_name() {
    let desk = Desk::new();
    desk.write("h.csv", "A title,2026\n".repeat(99) + &history(20));
    desk.ok("replay h.csv");
    desk.write("h.csv", "A title,2026\n".repeat(100) + &history(20));
    desk.fails("replay h.csv", 2, &["limit of the first 100 rows"]);

    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_column(0, 0, ["A title"; 100]).unwrap();
    sheet
        .write_row(100, 0, ["id", "closed_at", "label"])
        .unwrap();
    book.save(desk.path("h.xlsx")).unwrap();
    desk.fails("replay h.xlsx", 2, &["limit of the first 100 rows"]);
}
