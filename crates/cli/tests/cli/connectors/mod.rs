//! One suite that every vendor's reader passes.

mod faults;
mod records;
mod routes;
mod sites;
mod vendors;
mod watch;

use serde_json::{Value, json};

use self::records::{Alert, Label, alerts};
use self::sites::{Site, VENDORS, WINDOW};
use crate::support::*;

/// Makes 120 alerts that closed in the window, 10 of them with a label that says nothing. One more
/// is still open, and one lies just outside each end of the window.
fn mixed() -> Vec<Alert> {
    let mut alerts = alerts(123);
    for alert in &mut alerts[..10] {
        alert.label = Label::Undetermined;
    }
    alerts[120].is_open = true;
    alerts[121].closed_at = NEW_YEAR - 1;
    alerts[122].closed_at = NEW_YEAR + 365 * 86_400;
    alerts[0].closed_at = NEW_YEAR;
    alerts
}

fn essence(findings: &[Value]) -> Vec<Value> {
    findings
        .iter()
        .map(|finding| {
            json!([
                finding["finding_id"],
                finding["closed_at"],
                finding["disposition"]
            ])
        })
        .collect()
}

fn expected() -> Vec<Value> {
    let label = |alert: &Alert| {
        alert
            .label
            .spelled("true_positive", "false_positive", "unlabeled")
    };
    mixed()[..120]
        .iter()
        .map(|alert| json!([alert.number.to_string(), iso(alert.closed_at), label(alert)]))
        .collect()
}

#[test]
fn every_reader_gives_exactly_the_windows_closed_findings_with_their_labels() {
    for vendor in VENDORS {
        let findings = Site::new(vendor, &mixed()).pull();
        assert_eq!(essence(&findings), expected(), "{vendor}");
        assert!(
            findings
                .iter()
                .all(|finding| finding["disposition_raw"] != ""
                    && (finding["rule_id"].is_string() || finding["rule_name"].is_string())),
            "{vendor}"
        );
    }
}

#[test]
fn the_agent_gets_hosts_users_and_addresses_and_nothing_unlisted() {
    for vendor in VENDORS {
        let site = Site::new(vendor, &alerts(10));
        let agent = Mock::new(|_| Reply::json(json!({"verdict": "fp"})));
        site.desk.ok(&format!(
            "replay --connector-id siem {WINDOW} --agent {}",
            agent.url
        ));
        assert_eq!(agent.calls(), 3);
        for finding in agent
            .requests()
            .iter()
            .map(|request| request.json()["finding"].to_string())
        {
            assert!(
                ["web-1", "svc-a", "10.0.0.7"]
                    .iter()
                    .all(|entity| finding.contains(entity)),
                "{vendor}: {finding}"
            );
            assert!(
                !["leak", "positive", "closed", "resolved", "malware"]
                    .iter()
                    .any(|word| finding.to_lowercase().contains(word)),
                "{vendor}: {finding}"
            );
        }
    }
}

#[test]
fn a_pulled_window_replays_to_the_same_report_as_lines_or_as_a_table() {
    for vendor in VENDORS {
        let site = Site::new(vendor, &mixed());
        let direct = site.desk.ok(&format!(
            "replay --connector-id siem {WINDOW} --exclude-latency --resamples 50"
        ));
        for file in ["pinned.jsonl", "pinned.csv"] {
            site.desk
                .ok(&format!("connectors pull siem {WINDOW} --output {file}"));
            assert_eq!(
                site.desk
                    .ok(&format!("replay {file} --exclude-latency --resamples 50")),
                direct.replace("Data: siem", &format!("Data: {file}")),
                "{vendor} {file}"
            );
        }
    }
}

#[test]
fn the_same_mapping_reads_each_vendors_export_and_ocsf() {
    for vendor in VENDORS.into_iter().chain(["ocsf"]) {
        let desk = Desk::new();
        let mut records = mixed()
            .iter()
            .map(|alert| alert.record(vendor))
            .collect::<Vec<_>>();
        if vendor == "splunk" {
            for (record, alert) in records.iter_mut().zip(mixed()) {
                record["review_time"] =
                    json!([alert.closed_at - 60, alert.closed_at].map(|time| time.to_string()));
            }
        }
        desk.write("export.json", json!({"value": records}).to_string());
        desk.configure(json!({
            "connectors": {
                "export": {"type": "file", "path": "export.json", "labels": {"3": "tp", "2": "fp"}},
            },
        }));
        desk.ok(&format!(
            "connectors pull export {WINDOW} --output pulled.jsonl"
        ));
        let findings = json_lines(&desk.read("pulled.jsonl"));
        assert_eq!(essence(&findings), expected(), "{vendor}");
        assert!(
            findings
                .iter()
                .all(|finding| !finding["fields"].to_string().contains("LEAK")),
            "{vendor}"
        );
    }
}

#[test]
fn a_failure_on_a_later_page_leaves_no_report_and_no_file() {
    for vendor in VENDORS {
        let site = Site::with_fault(vendor, &alerts(160), |_, reply, _| {
            if reply.body.contains("\"159\"") || reply.body.contains("\"id\":159") {
                *reply = Reply::text(500, "the vendor's own reason");
            }
        });
        site.cannot_be_read(&["the vendor's own reason"]);
        site.desk.fails(
            &format!("connectors pull siem {WINDOW} --retries 0 --output half.jsonl"),
            3,
            &[],
        );
        assert!(!site.desk.path("half.jsonl").exists());
    }
}

#[test]
fn wrong_credentials_and_a_missing_permission_are_named() {
    for vendor in VENDORS {
        let mut site = Site::with_fault(vendor, &alerts(4), |_, reply, _| {
            *reply = Reply::text(403, "no")
        });
        site.desk.fails(
            "connectors test siem --since 2026-01-01",
            3,
            &["The missing permission: "],
        );
        site.desk.env = vec![("SECRET", "another-secret")];
        assert!(
            !site
                .desk
                .fails("connectors test siem --since 2026-01-01", 3, &["401"])
                .err
                .contains("another-secret")
        );
        site.desk.env.clear();
        site.desk
            .fails("connectors test siem", 2, &["SECRET is not set"]);
    }
}

#[test]
fn a_test_shows_how_each_label_maps_and_a_site_maps_its_own() {
    let site = Site::new("qradar", &mixed());
    let shown = |site: &Site| {
        site.desk
            .ok(&format!("connectors test siem {WINDOW}"))
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert!(
        shown(&site).contains("False Positive 10 unlabeled Policy Violation 55 true_positive"),
        "{}",
        shown(&site)
    );
    site.configure(json!({
        "labels": {"false positive": "false_positive", "Policy Violation": "benign_true_positive"},
    }));
    assert!(
        shown(&site)
            .contains("Policy Violation 55 benign_true_positive False Positive 10 false_positive"),
        "{}",
        shown(&site)
    );
}

#[test]
fn basic_authentication_works_where_the_vendor_has_it() {
    for vendor in ["splunk", "elastic", "qradar", "thehive"] {
        let site = Site::new(vendor, &alerts(4));
        site.configure(json!({
            "token_env": null,
            "api_key_env": null,
            "username": "reader",
            "password_env": "SECRET",
        }));
        assert_eq!(site.pull().len(), 4, "{vendor}");
    }
}

#[test]
fn credentials_follow_no_link_or_redirect_to_another_origin() {
    let elsewhere = Mock::new(|_| Reply::json(json!({"value": []})));
    let link = elsewhere.url.clone();
    let target = elsewhere.url.clone();
    Site::with_fault("defender", &alerts(60), move |request, reply, _| {
        reply.body = reply.body.replace(&request.origin(), &link)
    })
    .cannot_be_read(&["refused to follow"]);
    Site::with_fault("qradar", &alerts(4), move |_, reply, _| {
        *reply = Reply::text(302, "").header("location", target.clone())
    })
    .cannot_be_read(&["redirect"]);
    assert_eq!(elsewhere.calls(), 0);
}

#[test]
fn a_configured_proxy_carries_every_request() {
    let site = Site::new("qradar", &alerts(4));
    site.configure(
        json!({"base_url": "http://qradar.invalid", "allow_http": true, "proxy": site.mock.url}),
    );
    assert_eq!(site.pull().len(), 4);
    assert!(
        site.mock
            .requests()
            .iter()
            .all(|request| request.header("host") == "qradar.invalid")
    );
}

#[test]
fn a_mock_splunk_replayed_twice_gives_the_same_bytes() {
    let site = Site::new("splunk", &alerts(200));
    let replay = |flags: &str| {
        site.desk
            .ok(&format!("replay --connector-id siem {WINDOW} {flags}"))
    };
    assert_eq!(replay("--exclude-latency"), replay("--exclude-latency"));
    let report = || serde_json::from_str::<Value>(&replay("--format json")).unwrap();
    let mut first = report();
    let mut second = report();
    assert!(
        first["cost"]["latency_ms"].take().is_object()
            && second["cost"]["latency_ms"].take().is_object()
    );
    assert_eq!(first, second);
    assert_eq!(first["counts"]["train_findings"], 140);
    assert_eq!(first["counts"]["test_findings"], 60);
    assert_eq!(first["method"]["shadow_writes"]["decision"], 60);
    assert!(
        site.desk
            .ok("runs export latest")
            .contains("| Headline accuracy                | 100.0%")
    );
    assert_eq!(site.desk.lines("runs decisions latest").len(), 60);
}
