//! What is particular to one vendor.

use serde_json::{Value, json};

use super::records::alerts;
use super::sites::{Site, WINDOW};
use crate::support::*;

fn refusing(vendor: &'static str, route: &'static str) -> Site {
    Site::with_fault(vendor, &alerts(20), move |request, reply, _| {
        if request.path.ends_with(route) {
            *reply = Reply::text(403, "no");
        }
    })
}

fn replacing(vendor: &'static str, old: &'static str, new: &'static str) -> Site {
    Site::with_fault(vendor, &alerts(20), move |_, reply, _| {
        reply.body = reply.body.replace(old, new)
    })
}

#[test]
fn sentinel_goes_on_without_entities_and_says_that_its_close_times_are_approximate() {
    let site = refusing("microsoft_sentinel", "/entities");
    let report = site
        .desk
        .ok(&format!("replay --connector-id siem {WINDOW}"));
    assert!(
        report.contains("entities could not be read for 20 findings")
            && report.contains("Close times are approximate"),
        "{report}"
    );
    assert!(
        site.desk
            .fails(&format!("connectors test siem {WINDOW}"), 1, &[])
            .out
            .contains("incidents/relations/read")
    );
}

#[test]
fn sentinel_keeps_a_users_value_within_its_path_segment() {
    let site = Site::new("microsoft_sentinel", &alerts(2));
    site.configure(json!({"workspace": "w/../x?y#z"}));
    site.cannot_be_read(&["/workspaces/w%2F..%2Fx%3Fy%23z/"]);
}

#[test]
fn qradar_without_its_closing_reasons_guesses_no_label_and_warns_of_retention() {
    let findings = refusing("qradar", "offense_closing_reasons").pull();
    assert!(
        findings.len() == 20
            && findings
                .iter()
                .all(|finding| finding["disposition"] == "unlabeled")
    );
    let notes = findings[0]["source_notes"].to_string();
    assert!(
        notes.contains("closing reason could not be read for 20 findings")
            && notes.contains("after 30 days"),
        "{notes}"
    );
}

#[test]
fn elastic_fails_on_failed_shards_a_time_out_a_short_read_and_an_unmatched_index() {
    replacing(
        "elastic",
        r#""failed":0"#,
        r#""failed":1,"failures":["disk"]"#,
    )
    .cannot_be_read(&["shards failed", "disk"]);
    replacing("elastic", r#""timed_out":false"#, r#""timed_out":true"#)
        .cannot_be_read(&["timed out"]);
    replacing("elastic", r#""value":20"#, r#""value":21"#).cannot_be_read(&["gave only 20"]);
    replacing(
        "elastic",
        r#""_shards":{"total":1"#,
        r#""_shards":{"total":0"#,
    )
    .cannot_be_read(&["no index matches"]);
}

#[test]
fn elastic_labels_need_a_reason_or_tags_that_agree() {
    let cases = [
        (
            Value::Null,
            json!(["False Positive", "Duplicate"]),
            "false_positive",
        ),
        (
            Value::Null,
            json!(["False Positive", "True Positive"]),
            "unlabeled",
        ),
        (
            json!("true_positive"),
            json!(["False Positive"]),
            "unlabeled",
        ),
        (
            json!("automated_closure"),
            json!(["False Positive"]),
            "unlabeled",
        ),
        (json!("benign_positive"), json!([]), "benign_true_positive"),
    ];
    let record = |(alert, (reason, tags, _)): (super::Alert, &(Value, Value, &str))| {
        let mut record = alert.record("elastic");
        record["kibana"]["alert"] = json!({"workflow_reason": reason, "workflow_tags": tags});
        record
    };
    let findings = Site::of_records(
        "elastic",
        alerts(5).into_iter().zip(&cases).map(record).collect(),
        Box::new(|_, _, _| {}),
    )
    .pull();
    assert_eq!(
        findings
            .iter()
            .map(|finding| &finding["disposition"])
            .collect::<Vec<_>>(),
        cases.map(|(.., label)| label)
    );
    let report = replacing("elastic", "workflow_reason", "other")
        .desk
        .ok(&format!("replay --connector-id siem {WINDOW}"));
    assert!(
        report.contains("Nothing was measured") && report.contains("Elastic records no label"),
        "{report}"
    );
}

#[test]
fn splunk_fails_on_a_fatal_message_a_failed_job_and_one_that_was_cut_short() {
    replacing(
        "splunk",
        r#""messages":[]"#,
        r#""messages":[{"type":"FATAL","text":"peer down"}]"#,
    )
    .cannot_be_read(&["peer down"]);
    replacing("splunk", "DONE", "FAILED").cannot_be_read(&["ended as FAILED"]);
    replacing(
        "splunk",
        r#""resultCount""#,
        r#""isFinalized":true,"resultCount""#,
    )
    .cannot_be_read(&["stopped before its end"]);
    replacing("splunk", r#""resultCount":20"#, r#""resultCount":25"#)
        .cannot_be_read(&["gave only 20"]);
}

#[test]
fn splunk_runs_a_sites_own_search_and_checks_its_fields() {
    let searches = |site: &Site| {
        site.mock
            .requests()
            .iter()
            .filter_map(|request| request.param("search"))
            .collect::<Vec<_>>()
    };
    let site = Site::new("splunk", &alerts(4));
    site.configure(json!({"saved_search": r#"x\" | delete"#}));
    assert_eq!(site.pull().len(), 4);
    assert_eq!(
        searches(&site),
        vec![r#"| savedsearch "x\\\" | delete""#.to_owned()]
    );

    let site = replacing("splunk", "\"disposition\"", "\"outcome\"");
    site.configure(json!({"search_override": "index=reviewed"}));
    site.cannot_be_read(&["returned no disposition or disposition_label"]);
    assert_eq!(searches(&site), ["search index=reviewed"]);
}

#[test]
fn a_site_can_show_a_field_of_its_own_but_not_the_answer() {
    let site = Site::new("splunk", &alerts(4));
    site.configure(json!({"show": ["tomorrow"], "hide": ["dest"]}));
    let fields = &site.pull()[0]["fields"];
    assert!(
        fields["tomorrow"] == "LEAK" && fields["dest"].is_null(),
        "{fields}"
    );
    site.desk.fails(
        &format!("replay --connector-id siem {WINDOW} --show disposition"),
        2,
        &["--show"],
    );
}

/// A Graph that takes `$top` for a limit on the whole list, and gives no link. It has no alert past `reach`.
fn graph_without_links(alert_count: usize, page: usize, reach: usize, counts: bool) -> Site {
    Site::with_fault(
        "defender",
        &alerts(alert_count),
        move |request, reply, records| {
            let skip = request.count("$skip").unwrap_or(0);
            let given: Vec<&Value> = records.iter().take(reach).skip(skip).take(page).collect();
            let mut body = json!({"value": given});
            if counts && request.param("$count").is_some() {
                body["@odata.count"] = records.len().into();
            }
            *reply = Reply::json(body);
        },
    )
}

#[test]
fn defender_does_not_take_a_page_without_a_link_for_the_last() {
    assert_eq!(graph_without_links(120, 50, 120, true).pull().len(), 120);
    assert_eq!(
        graph_without_links(1100, 1000, 1100, false).pull().len(),
        1100
    );
    graph_without_links(120, 50, 100, true).cannot_be_read(&["counts 120", "only 100"]);
}

#[test]
fn qradar_is_spoken_to_in_a_version_that_the_console_has() {
    let site = Site::new("qradar", &alerts(3));
    assert_eq!(site.pull().len(), 3);
    site.configure(json!({"api_version": "26.0"}));
    site.cannot_be_read(&["422"]);
}

#[test]
fn ocsf_incidents_that_share_their_first_finding_stay_apart() {
    let incident = |findings: [&str; 2], verdict_id: u32| {
        let list = findings.map(|uid| json!({"uid": uid}));
        json!({"class_uid": 2005, "activity_id": 3, "time": NEW_YEAR, "verdict_id": verdict_id, "finding_info_list": list})
    };
    let desk = Desk::new();
    let incidents = [
        incident(["a", "b"], 1),
        incident(["a", "c"], 2),
        incident(["c", "a"], 2),
    ];
    desk.write("h.json", json!(incidents).to_string());
    assert_eq!(desk.json("inspect h.json")["findings"], 2);
}
