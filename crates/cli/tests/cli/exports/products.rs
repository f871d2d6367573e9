//! Each shipped profile on one closed and one open alert, and a profile of the user's own.
//!
//! `LEAK` stands wherever analysts write.

use serde_json::{Value, json};

use super::inspect;
use crate::support::*;

/// The profile must be found, leave out the open alert, read the label, and give the finding each value at its pointer.
#[track_caller]
fn check(profile: &str, file: &str, content: &str, label: &str, expected: Value) {
    let read = inspect(file, content);
    assert_eq!(read["source"]["profile"], profile);
    assert_eq!(read["unsettled"], json!([]));
    assert_eq!(read["findings"], 1);
    assert_eq!(read["source"]["findings_open"], 1);
    assert_eq!(read["labels"][0]["read_as"], label);
    let finding = &read["example"];
    assert!(!finding.to_string().contains("LEAK"), "{finding}");
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(
            finding.pointer(pointer),
            Some(value),
            "{pointer} in {finding}"
        );
    }
}

/// A closed record, and the same with these changes as an open one.
fn pair(closed: Value, changes: Value) -> Value {
    let mut open = closed.clone();
    merge(&mut open, &changes);
    json!([open, closed])
}

#[test]
fn sentinel() {
    let table = r#"TimeGenerated [UTC],IncidentName,Title,Severity,Status,Classification,ModifiedBy,CreatedTime [UTC],ClosedTime [UTC],IncidentNumber,RelatedAnalyticRuleIds
2026-03-02T10:00Z,g1,Sweep,Low,Closed,BenignPositive,LEAK,2026-03-02T08:00Z,2026-03-02T10:00Z,7,"[""r1""]"
2026-03-02T08:00Z,g1,Sweep,High,New,,LEAK,2026-03-02T08:00Z,,7,"[""r1""]"
2026-03-03T08:00Z,g2,Sweep,High,Active,,LEAK,2026-03-02T08:00Z,2026-03-02T11:00Z,8,[]
"#;
    let expected = json!({"/severity": "High", "/rule_id": "r1", "/fields": {}});
    check(
        "sentinel-incidents",
        "h.csv",
        table,
        "benign_true_positive",
        expected,
    );
}

#[test]
fn defender_portal() {
    let table = r#"Incident name,Incident Id,Tags,Impacted assets,Active alerts,Last update time,Status,Classification,Creation time
Sweep,7,LEAK,"Devices: ws1, ws2,Accounts: ann,Apps: Mail",LEAK,2026-03-02T10:00Z,Resolved,True alert,2026-03-02T08:00Z
Sweep,8,-,-,1,2026-03-02T10:00Z,Active,Not set,2026-03-02T08:00Z
"#;
    let expected = json!({"/entities": {"host": ["ws1", "ws2"], "user": ["ann"]}});
    check("defender-portal", "h.csv", table, "true_positive", expected);
}

#[test]
fn splunk_notables() {
    let table =
        "_time,dest,disposition_label,event_id,host,review_time,search_name,status_label,id,comment
2026-03-02T08:00Z,ws1,False Positive - Inaccurate Data,e1,search-head,1772445600,Sweep,Closed,,LEAK
2026-03-02T08:00Z,ws1,,e2,search-head,1772445600,Sweep,In Progress,1,
";
    let expected =
        json!({"/finding_id": "e1", "/entities/host": ["ws1"], "/fields": {"dest": "ws1"}});
    check(
        "splunk-notables",
        "h.csv",
        table,
        "false_positive",
        expected,
    );
}

#[test]
fn kibana_discover() {
    let table = r#"@timestamp,_id,kibana.alert.rule.name,kibana.alert.workflow_status,kibana.alert.workflow_status_updated_at,kibana.alert.workflow_reason,kibana.alert.workflow_tags,host.name,source.ip
"Mar 2, 2026 @ 08:00:00.000",a,Sweep,closed,"Mar 2, 2026 @ 10:00:00.000",-,"LEAK, False Positive",ws1,"192.0.2.1, 192.0.2.2"
"Mar 2, 2026 @ 08:00:00.000",b,Sweep,acknowledged,"Mar 2, 2026 @ 09:00:00.000",-,-,ws1,-
"#;
    let expected = json!({"/entities/ip": ["192.0.2.1", "192.0.2.2"], "/rule_name": "Sweep"});
    check(
        "kibana-discover",
        "h.csv",
        table,
        "false_positive",
        expected,
    );
}

#[test]
fn qradar_console() {
    let table = r#"id,magnitude,description,formattedOffenseType,attacker,startTime,formattedClosedDate,localizedCloseReason,closeUser,assignedToUser
7,4,Sweep,Source IP,192.0.2.1,"Mar 2, 2026, 8:00:00 AM","Mar 2, 2026, 10:00:00 AM",Non-Issue,LEAK,LEAK
8,4,Sweep,Source IP,192.0.2.1,"Mar 2, 2026, 8:00:00 AM",null,null,null,null
"#;
    let expected = json!({"/title": "Sweep", "/entities/ip": ["192.0.2.1"]});
    check("qradar-console", "h.csv", table, "benign", expected);
}

#[test]
fn cortex_xsoar() {
    let closed = json!({
        "id": "7", "name": "Sweep on ws1", "type": "Sweep", "account": "acc_main", "status": 2, "severity": 3,
        "created": "2026-03-02T08:00:00Z", "closed": "2026-03-02T10:00:00Z", "openDuration": "LEAK",
        "closeReason": "False Positive", "closeNotes": "LEAK",
        "CustomFields": {"hostname": "ws1", "remediationsla": {"endDate": "LEAK"}, "analystcomment": "LEAK"},
    });
    let records = pair(
        closed,
        json!({"id": "8", "status": 1, "closed": "0001-01-01T00:00:00Z"}),
    );
    let expected = json!({"/title": "Sweep on ws1", "/severity": "high", "/entities": {"host": ["ws1"]}, "/fields/CustomFields": {"hostname": "ws1"}});
    check(
        "cortex-xsoar",
        "h.json",
        &json!({"total": 2, "data": records}).to_string(),
        "false_positive",
        expected,
    );
}

#[test]
fn cortex_xdr() {
    let closed = json!({
        "incident_id": "7", "creation_time": 1_772_438_400_000_u64, "resolved_timestamp": 1_772_445_600_000_u64,
        "status": "resolved_security_testing", "manual_severity": "LEAK", "starred": "LEAK", "hosts": ["ws1"],
    });
    let records = pair(
        closed,
        json!({"incident_id": "8", "status": "new", "resolved_timestamp": null}),
    );
    let reply = json!({"reply": {"incidents": records}}).to_string();
    check(
        "cortex-xdr",
        "h.json",
        &reply,
        "benign_true_positive",
        json!({"/entities/host": ["ws1"]}),
    );
}

#[test]
fn sentinelone() {
    let table = "Status,Threat Details,Endpoints,Incident Status,Analyst Verdict,Reported Time (UTC),Classification,Completed Actions
LEAK,a.exe,ws1,Resolved,True positive,2026-03-02T08:00Z,Malware,LEAK
Mitigated,b.exe,ws1,Unresolved,Undefined,2026-03-02T08:00Z,Malware,kill
";
    let expected = json!({"/finding_id": "row-1", "/fields": {"Classification": "Malware"}});
    check("sentinelone", "h.csv", table, "true_positive", expected);
}

#[test]
fn crowdstrike_falcon() {
    let closed = json!({
        "composite_id": "c:1", "status": "closed", "tags": ["LEAK", "false_positive"], "name": "Sweep",
        "created_timestamp": "2026-03-02T08:00:00Z", "updated_timestamp": "2026-03-02T10:00:00Z",
        "seconds_to_resolved": "LEAK", "device": {"hostname": "ws1"}, "cmdline": "a.exe /s",
    });
    let records = pair(
        closed,
        json!({"composite_id": "c:2", "status": "in_progress"}),
    );
    let expected = json!({"/entities": {"host": ["ws1"], "command_line": ["a.exe /s"]}});
    check(
        "crowdstrike-falcon",
        "h.json",
        &json!({"resources": records}).to_string(),
        "false_positive",
        expected,
    );
}

#[test]
fn google_secops() {
    let closed = json!({
        "id": "de_1", "createdTime": "2026-03-02T08:00:00Z", "detectionTime": "2026-03-02T08:00:00Z",
        "detection": [{"ruleName": "sweep", "ruleId": "ru_1"}],
        "feedbackSummary": {"status": "CLOSED", "reason": "REASON_MALICIOUS", "comment": "LEAK", "createdTime": "2026-03-02T10:00:00Z"},
        "collectionElements": [{"references": [{"event": {"principal": {"hostname": "ws1"}}}]}],
    });
    let records = pair(
        closed,
        json!({"id": "de_2", "feedbackSummary": {"status": "OPEN", "verdict": "VERDICT_UNSPECIFIED"}}),
    );
    let expected = json!({"/rule_id": "ru_1", "/entities/host": ["ws1"]});
    check(
        "google-secops",
        "h.json",
        &json!({"alerts": {"alerts": records}}).to_string(),
        "true_positive",
        expected,
    );
}

#[test]
fn servicenow() {
    let table = "number,short_description,state,opened_at,resolved_at,close_code,close_notes,business_duration,cmdb_ci,u_source
SIR7,Sweep,Closed,2026-03-02 08:00:00,2026-03-02 10:00:00,False positive,LEAK,LEAK,ws1,edr
SIR8,Sweep,Analysis,2026-03-02 08:00:00,,,,,ws1,edr
";
    let expected = json!({"/title": "Sweep", "/fields": {"u_source": "edr"}});
    check("servicenow", "h.csv", table, "false_positive", expected);
}

#[test]
fn jira() {
    let table = "Summary,Issue key,Status,Resolution,Created,Resolved,Labels,Labels,Custom field (Hostname),Comment,Comment
Sweep,SOC-7,Done,Done,02/Mar/26 8:00 AM,02/Mar/26 10:00 AM,LEAK,true-positive,ws1,LEAK,LEAK
Sweep,SOC-8,To Do,,02/Mar/26 8:00 AM,,,,ws1,,
";
    let expected = json!({"/title": "Sweep", "/fields": {"Custom field (Hostname)": "ws1"}});
    check("jira", "h.csv", table, "true_positive", expected);
}

#[test]
fn dfir_iris() {
    let closed = json!({
        "alert_id": 7, "alert_title": "Sweep", "alert_creation_time": "2026-03-02T08:00:00", "alert_note": "LEAK",
        "alert_resolution_status_id": 3, "status": {"status_name": "Closed"}, "severity": {"severity_name": "High"},
        "resolution_status": {"resolution_status_name": "True Positive Without Impact"},
        "modification_history": {"1772445600.0": {"user": "LEAK"}}, "assets": [{"asset_name": "ws1"}],
    });
    let records = pair(
        closed,
        json!({"alert_id": 8, "status": {"status_name": "New"}, "resolution_status": null}),
    );
    let reply = json!({"status": "success", "data": {"total": 2, "alerts": records}}).to_string();
    check(
        "dfir-iris",
        "h.json",
        &reply,
        "true_positive",
        json!({"/severity": "High", "/entities/host": ["ws1"]}),
    );
}

#[test]
fn a_users_own_profile_is_recognised_named_in_the_report_and_used_live() {
    let desk = Desk::new();
    let profile = include_str!("../../../../../tests/fixtures/export-profile-v1.yaml");
    desk.write("ours.yaml", profile);
    desk.configure(json!({"profiles": {"ours": {"path": "ours.yaml"}}}));
    let row = |n: usize| {
        format!(
            "{n};{:02}.01.2026;{};ws{n};LEAK;scan\n",
            n + 1,
            ["echt", "Fehlalarm"][n % 2]
        )
    };
    let rows: String = (0..10).map(row).collect();
    desk.write(
        "h.csv",
        format!("Export\nNr;Erledigt;Urteil;Rechner;Bemerkung;Art\n{rows}"),
    );
    assert!(
        desk.ok("replay h.csv")
            .contains("read with the profile ours")
    );
    let finding = &desk.lines("runs decisions latest")[0]["evidence"]["finding"];
    assert_eq!(finding["fields"], json!({"Art": "scan"}));
    assert_eq!(finding["entities"]["host"], json!(["ws7"]));

    let agent = Mock::new(|_| Reply::json(json!({"verdict": "TP"})));
    desk.ok(&format!("triage h.csv --agent {}", agent.url));
    assert!(
        agent
            .requests()
            .iter()
            .all(|request| !request.body.contains("LEAK"))
    );
    assert_eq!(agent.calls(), 10);

    desk.fails("replay h.csv --profile none", 2, &["no column for"]);
    desk.fails(
        "replay h.csv --profile jria",
        2,
        &["--profile", "ours", "jira"],
    );
    desk.write("ours.yaml", "colums: {}");
    desk.fails("replay h.csv", 2, &["the profile ours", "colums"]);
}
