//! Synthetic alerts in each vendor's shape. `LEAK` stands wherever an analyst wrote, and in a field
//! that is new tomorrow.

use serde_json::{Value, json};

use crate::support::{NEW_YEAR, iso};

#[derive(Debug, Clone, Copy)]
pub enum Label {
    Attack,
    FalsePositive,
    /// The analyst chose a label that says nothing.
    Undetermined,
}

impl Label {
    /// Chooses among a vendor's three spellings.
    pub fn spelled<T>(self, attack: T, false_positive: T, undetermined: T) -> T {
        match self {
            Self::Attack => attack,
            Self::FalsePositive => false_positive,
            Self::Undetermined => undetermined,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Alert {
    pub number: usize,
    pub label: Label,
    pub closed_at: i64,
    pub is_open: bool,
}

/// Makes one alert an hour, of which every other one is an attack.
pub fn alerts(count: usize) -> Vec<Alert> {
    (0..count)
        .map(|number| Alert {
            number,
            label: if number.is_multiple_of(2) {
                Label::Attack
            } else {
                Label::FalsePositive
            },
            closed_at: NEW_YEAR + 3600 * (number as i64 + 1),
            is_open: false,
        })
        .collect()
}

impl Alert {
    pub fn record(&self, vendor: &str) -> Value {
        let id = self.number.to_string();
        let rule = format!("Rule {}", self.number % 4);
        let closed = iso(self.closed_at);
        let raised = iso(self.closed_at - 1800);
        let millis = self.closed_at * 1000;
        let label = self.label;
        let status =
            |open: &'static str, closed: &'static str| if self.is_open { open } else { closed };
        let mut record = match vendor {
            "splunk" => json!({
                "event_id": id,
                "rule_id": id,
                "search_name": rule,
                "_time": raised,
                "review_time": (self.closed_at + 600).to_string(),
                "status": status("2", "5"),
                "disposition": label.spelled("disposition:1", "disposition:3", "disposition:6"),
                "comment": "LEAK",
                "urgency": "LEAK",
                "dest_risk_score": "LEAK",
                "dest": ["web-1", "web-2"],
                "user": "svc-a",
                "src": "10.0.0.7",
            }),
            "microsoft_sentinel" => {
                json!({
                    "name": id,
                    "type": "Microsoft.SecurityInsights/incidents",
                    "etag": "LEAK",
                    "properties": {
                        "title": rule,
                        "status": status("Active", "Closed"),
                        "createdTimeUtc": raised,
                        "lastModifiedTimeUtc": closed,
                        "classification":
                            label.spelled("TruePositive", "FalsePositive", "Undetermined"),
                        "classificationComment": "LEAK",
                        "classificationReason": "SuspiciousActivity",
                        "labels": [{"labelName": "LEAK"}],
                        "relatedAnalyticRuleIds": [format!("/alertRules/{rule}")],
                        "additionalData": {"commentsCount": "LEAK"},
                    },
                })
            }
            "elastic" => json!({
                "@timestamp": raised,
                "kibana.alert.uuid": id,
                "kibana.alert.rule.name": rule,
                "kibana.alert.workflow_status": status("open", "closed"),
                "kibana": {
                    "alert": {
                        "workflow_reason":
                            label.spelled("true_positive", "false_positive", "duplicate"),
                        "workflow_tags": ["LEAK"],
                        "case_ids": ["LEAK"],
                    },
                },
                "kibana.alert.workflow_status_updated_at": closed,
                "host": {"name": "web-1"},
                "user.name": "svc-a",
                "source": {"ip": "10.0.0.7"},
                "process": {"command_line": "whoami /all", "tomorrow": "LEAK"},
            }),
            "qradar" => json!({
                "id": self.number,
                "description": format!("{rule}\n"),
                "status": status("OPEN", "CLOSED"),
                "start_time": millis - 1_800_000,
                "close_time": millis,
                "closing_reason_id": label.spelled(3, 2, 54),
                "closing_user": "LEAK",
                "assigned_to": "LEAK",
                "rules": [{"id": self.number % 4}],
                "offense_type": 3,
                "offense_source": "svc-a",
                "source_address_ids": [7],
                "log_sources": [{"name": "web-1"}],
            }),
            "defender" => json!({
                "id": id,
                "providerAlertId": id,
                "title": rule,
                "detectorId": rule,
                "status": status("new", "resolved"),
                "createdDateTime": raised,
                "resolvedDateTime": closed,
                "lastUpdateDateTime": "2030-01-01T00:00:00Z",
                "classification": label.spelled("truePositive", "falsePositive", "unknown"),
                "determination": "malware",
                "comments": [{"comment": "LEAK"}],
                "evidence": [
                    {
                        "deviceDnsName": "web-1",
                        "verdict": "LEAK",
                        "roles": ["LEAK"],
                        "tomorrow": "LEAK",
                    },
                    {"userAccount": {"accountName": "svc-a"}},
                    {"ipAddress": "10.0.0.7"},
                ],
            }),
            "defender_endpoint" => json!({
                "id": id,
                "title": rule,
                "status": status("New", "Resolved"),
                "alertCreationTime": raised,
                "resolvedTime": closed,
                "investigationState": "LEAK",
                "classification": label.spelled("TruePositive", "FalsePositive", "Unknown"),
                "determination": "Malware",
                "computerDnsName": "web-1",
                "relatedUser": {"userName": "svc-a"},
                "evidence": [{"entityType": "Ip", "ipAddress": "10.0.0.7"}],
            }),
            "thehive" => json!({
                "_id": id,
                "_type": "Alert",
                "source": "edr",
                "title": rule,
                "stage": status("New", "Closed"),
                "closedDate": millis,
                "summary": "LEAK",
                "tags": ["LEAK"],
                "status": if self.is_open {
                    "New"
                } else {
                    label.spelled("TruePositive", "FalsePositive", "Duplicate")
                },
            }),
            _ => json!({
                "class_uid": 2004,
                "activity_id": if self.is_open { 1 } else { 3 },
                "time": millis,
                "end_time": 1,
                "verdict_id": label.spelled(2, 1, 4),
                "comment": "LEAK",
                "finding_info": {"uid": id, "analytic": {"name": rule}},
                "device": {"hostname": "web-1"},
                "evidences": [{"user": {"name": "svc-a"}, "verdict": "LEAK"}],
            }),
        };
        record["tomorrow"] = "LEAK".into();
        record
    }
}
