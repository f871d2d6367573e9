//! Ways in which other programs have lost data from these APIs.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::records::{Alert, Label, alerts};
use super::sites::{Site, WINDOW};
use crate::support::*;

fn ids(findings: &[Value]) -> Vec<usize> {
    let mut ids: Vec<usize> = findings
        .iter()
        .map(|finding| finding["finding_id"].as_str().unwrap().parse().unwrap())
        .collect();
    ids.sort_unstable();
    ids
}

#[track_caller]
fn assert_whole(site: &Site, count: usize) {
    assert_eq!(ids(&site.pull()), (0..count).collect::<Vec<_>>());
}

fn edited(vendor: &'static str, count: usize, edit: impl Fn(usize, &mut Value)) -> Site {
    let mut records: Vec<Value> = alerts(count)
        .iter()
        .map(|alert| alert.record(vendor))
        .collect();
    for (number, record) in records.iter_mut().enumerate() {
        edit(number, record);
    }
    Site::of_records(vendor, records, Box::new(|_, _, _| {}))
}

#[test]
fn sentinel_follows_the_link_past_the_first_fifty() {
    assert_eq!(
        Site::new("microsoft_sentinel", &alerts(130)).pull().len(),
        130
    );
}

#[test]
fn sentinel_keeps_the_first_page_and_the_last() {
    let ids = ids(&Site::new("microsoft_sentinel", &alerts(101)).pull());
    assert_eq!(ids[0], 0);
    assert_eq!(ids[100], 100);
}

#[test]
fn sentinel_sends_no_empty_option_and_alters_no_link() {
    let site = Site::new("microsoft_sentinel", &alerts(60));
    site.configure(json!({"entities": false}));
    assert_whole(&site, 60);
    assert!(
        site.mock
            .requests()
            .iter()
            .all(|request| !request.raw_query.contains("=&") && !request.raw_query.ends_with('='))
    );
}

#[test]
fn sentinel_reads_a_time_without_a_zone_and_skips_an_unusable_entity() {
    let site = Site::with_fault("microsoft_sentinel", &alerts(1), |_, reply, _| {
        reply.body = reply.body.replace(":00Z", ":00").replace(
            r#""entities":["#,
            r#""entities":[{"Error": "too long"}, "?", {"kind": "Host", "properties": null},"#,
        );
    });
    let finding = &site.pull()[0];
    assert_eq!(finding["closed_at"], json!("2026-01-01T01:00:00Z"));
    assert_eq!(finding["entities"]["host"], json!(["web-1"]));
}

#[test]
fn defender_goes_on_after_a_page_shorter_than_it_asked_for() {
    assert_whole(&Site::new("defender", &alerts(130)), 130);
    assert_whole(&Site::new("defender_endpoint", &alerts(130)), 130);
}

#[test]
fn defender_keeps_alerts_that_share_a_time_across_a_page_edge() {
    let tied: Vec<Alert> = alerts(120)
        .into_iter()
        .map(|alert| Alert {
            closed_at: NEW_YEAR,
            ..alert
        })
        .collect();
    assert_whole(&Site::new("defender", &tied), 120);
}

#[test]
fn graph_drops_an_open_alert_that_the_filter_let_through() {
    assert_whole(
        &edited("defender", 5, |number, alert| {
            alert["status"] = if number == 4 {
                "inProgress"
            } else {
                "resolved"
            }
            .into()
        }),
        4,
    );
}

#[test]
fn graph_reads_any_number_of_fractional_digits() {
    let site = edited("defender", 4, |number, alert| {
        alert["resolvedDateTime"] = format!(
            "2026-02-01T00:00:00{}Z",
            ["", ".12", ".123", ".1234567"][number]
        )
        .into()
    });
    assert_eq!(site.pull()[3]["closed_at"], "2026-02-01T00:00:00.1234567Z");
}

#[test]
fn graph_206_is_not_a_whole_reply() {
    let partial = |_: &Request, reply: &mut Reply, _: &mut Vec<Value>| {
        *reply = Reply::text(206, r#"{"value": []}"#).header("warning", "199 - \"Provider/401/12\"")
    };
    Site::with_fault("defender", &alerts(4), partial).cannot_be_read(&["206", "Provider/401"]);
}

#[test]
fn defender_renews_a_token_that_expires_midway() {
    let generation = Arc::new(OnceLock::<Arc<std::sync::atomic::AtomicUsize>>::new());
    let shared = generation.clone();
    let site = Site::with_fault("defender_endpoint", &alerts(130), move |_, _, _| {
        shared.get().unwrap().store(1, SeqCst)
    });
    generation.set(site.token_generation.clone()).unwrap();
    assert_whole(&site, 130);
    assert_eq!(
        site.mock
            .requests()
            .iter()
            .filter(|request| request.path == "/token")
            .count(),
        2
    );
}

#[test]
fn defender_asks_for_a_token_whose_audience_is_the_api_host() {
    let site = Site::new("defender_endpoint", &alerts(4));
    assert_whole(&site, 4);
    site.configure(json!({"scope": "https://other.example/.default"}));
    site.cannot_be_read(&["403", "a token for this host"]);
}

#[test]
fn splunk_names_a_count_for_every_page() {
    let site = Site::new("splunk", &alerts(101));
    assert_whole(&site, 101);
    assert!(
        site.mock
            .requests()
            .iter()
            .filter(|request| request.path.ends_with("/results"))
            .all(|request| request.count("count").is_some())
    );
}

#[test]
fn splunk_reads_past_the_cap_on_one_call() {
    assert_whole(&Site::new("splunk", &alerts(251)), 251);
}

#[test]
fn splunk_loses_nothing_when_notables_arrive_or_repeat_while_it_pages() {
    let mut repeated = alerts(120);
    repeated.splice(50..50, alerts(50));
    let site = Site::with_fault("splunk", &repeated, |request, _, records| {
        if request.path.ends_with("/results") && !request.path.contains("reviews") {
            records.insert(
                0,
                Alert {
                    number: 999,
                    ..alerts(1)[0]
                }
                .record("splunk"),
            );
        }
    });
    assert_whole(&site, 120);
}

#[test]
fn splunk_finds_a_notable_raised_years_before_it_was_closed() {
    assert_whole(
        &edited("splunk", 3, |_, notable| {
            notable["_time"] = "2019-01-01T00:00:00.000-08:00".into()
        }),
        3,
    );
}

#[test]
fn splunk_export_lines_are_read_one_by_one_without_their_previews() {
    let desk = Desk::new();
    desk.configure(json!({"connectors": {"export": {"type": "file", "path": "export.json"}}}));
    for count in [0, 1, 5] {
        let line = |alert: &Alert, preview: bool| {
            format!(
                "{}\n",
                json!({"preview": preview, "lastrow": true, "result": alert.record("splunk")})
            )
        };
        desk.write(
            "export.json",
            line(&alerts(9)[8], true)
                + &alerts(count)
                    .iter()
                    .map(|alert| line(alert, false))
                    .collect::<String>(),
        );
        assert!(
            desk.ok("connectors test export")
                .contains(&format!("the {count} closed finding"))
        );
    }
}

#[test]
fn elastic_reads_and_withholds_dotted_nested_and_mixed_keys_alike() {
    let site = edited("elastic", 3, |number, alert| {
        let rule = alert
            .as_object_mut()
            .unwrap()
            .shift_remove("kibana.alert.rule.name")
            .unwrap();
        match number {
            0 => alert["kibana.alert.rule.name"] = rule,
            1 => alert["kibana"]["alert"]["rule"] = json!({"name": rule, "note": "LEAK"}),
            _ => {
                alert["kibana.alert"] =
                    json!({"rule.name": rule, "workflow_assignee_ids": ["LEAK"]})
            }
        }
    });
    for (number, finding) in site.pull().iter().enumerate() {
        assert!(
            finding["rule_name"] == format!("Rule {number}")
                && !finding["fields"].to_string().contains("LEAK"),
            "{finding}"
        );
    }
}

#[test]
fn elastic_reads_an_alert_from_before_version_8() {
    let old = json!({
        "@timestamp": "2026-02-01T00:00:00Z",
        "signal": {"status": "closed", "rule": {"name": "Old"}},
        "kibana.alert.workflow_tags": ["False Positive"],
    });
    let finding = &edited("elastic", 1, |_, alert| *alert = old.clone()).pull()[0];
    assert_eq!(finding["finding_id"], "doc0");
    assert_eq!(finding["rule_name"], "Old");
    assert_eq!(finding["disposition"], "false_positive");
    assert!(
        finding["source_notes"]["approximate_close_times"]
            .as_str()
            .unwrap()
            .contains("when the alert was raised")
    );
}

#[test]
fn qradar_filters_on_the_close_time_and_sorts_by_id() {
    let site = Site::new("qradar", &alerts(120));
    assert_whole(&site, 120);
    let asked = site
        .mock
        .requests()
        .into_iter()
        .rfind(|request| request.path.ends_with("/offenses"))
        .unwrap();
    assert_eq!(
        asked.param("filter").unwrap(),
        "status=\"CLOSED\" and close_time>=1767225600000 and close_time<1798761600000"
    );
}

#[test]
fn qradar_sends_its_token_on_every_route() {
    let site = Site::new("qradar", &alerts(4));
    assert!(
        !site
            .desk
            .ok(&format!("connectors test siem {WINDOW}"))
            .contains("could not be read")
    );
    assert!(
        site.mock
            .requests()
            .iter()
            .any(|request| request.path.ends_with("offense_types"))
    );
    assert!(
        site.mock
            .requests()
            .iter()
            .all(|request| request.header("sec") == SECRET)
    );
}

#[test]
fn thehive_always_names_its_page() {
    let site = Site::new("thehive", &alerts(130));
    assert_whole(&site, 130);
    assert!(
        site.mock
            .requests()
            .iter()
            .all(|request| request.body.contains(r#""_name":"page""#))
    );
}

#[test]
fn a_row_that_leaves_the_list_during_offset_paging_hides_no_other() {
    for vendor in ["qradar", "defender_endpoint", "thehive"] {
        let has_left = AtomicBool::new(false);
        let harmless: Vec<Alert> = alerts(130)
            .into_iter()
            .map(|alert| Alert {
                label: Label::FalsePositive,
                ..alert
            })
            .collect();
        let site = Site::with_fault(vendor, &harmless, move |_, reply, records| {
            if reply.body.contains("LEAK")
                && reply.body.contains("Rule 3")
                && !has_left.swap(true, SeqCst)
            {
                records.drain(..3);
            }
        });
        assert_whole(&site, 130);
    }
}

#[test]
fn links_that_go_round_end_the_read() {
    Site::with_fault("defender", &alerts(130), |_, reply, _| {
        reply.body = reply.body.replace("%3D100", "%3D50")
    })
    .cannot_be_read(&["circle"]);
}

#[test]
fn qradar_without_a_total_still_notices_rows_that_leave() {
    let site = Site::with_fault("qradar", &alerts(130), |request, reply, records| {
        *reply = Reply::text(reply.status, reply.body.clone());
        if request.path.ends_with("/offenses") && records.len() == 130 {
            records.drain(..3);
        }
    });
    assert_whole(&site, 130);
}
