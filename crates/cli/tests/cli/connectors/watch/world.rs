//! The state of a mock SIEM, and each vendor's record of it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::super::records::{Alert, Label};
use crate::support::*;

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

#[derive(Debug, Clone, PartialEq)]
pub enum Status {
    New,
    InProgress,
    /// With the vendor's own spelling of the label.
    Closed(String),
}

#[derive(Debug, Clone)]
pub struct Ticket {
    pub number: usize,
    pub status: Status,
    pub owner: Option<&'static str>,
    pub description: Option<String>,
    /// The number of alerts or events in it.
    pub size: u32,
    pub changed_at: i64,
    pub version: u32,
    /// Each comment's text, by its id.
    pub comments: BTreeMap<String, String>,
    /// How often the API closed it.
    pub closures: u32,
}

impl Ticket {
    /// One with an odd number has a rule that the history shows to be harmless.
    pub fn new(number: usize) -> Self {
        Self {
            number,
            status: Status::New,
            owner: None,
            description: Some("Synthetic".to_owned()),
            size: 1,
            changed_at: now() - 60,
            version: 0,
            comments: BTreeMap::new(),
            closures: 0,
        }
    }

    pub fn touch(&mut self) {
        self.changed_at = now();
        self.version += 1;
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.status, Status::Closed(_))
    }

    /// An analyst closes it, as an attack or as a false positive.
    pub fn judge(&mut self, vendor: &str, is_attack: bool) {
        let (attack, harmless) = match vendor {
            "splunk" => ("disposition:1", "disposition:3"),
            "elastic" => ("true_positive", "false_positive"),
            "qradar" => ("3", "2"),
            "defender" => ("truePositive", "falsePositive"),
            _ => ("TruePositive", "FalsePositive"),
        };
        self.status = Status::Closed(if is_attack { attack } else { harmless }.to_owned());
        self.touch();
    }

    fn by_status(&self, [new, in_progress, closed]: [&'static str; 3]) -> &'static str {
        match self.status {
            Status::New => new,
            Status::InProgress => in_progress,
            Status::Closed(_) => closed,
        }
    }

    pub fn record(&self, vendor: &str) -> Value {
        let stock = Alert {
            number: self.number,
            label: Label::Undetermined,
            closed_at: NEW_YEAR,
            is_open: true,
        };
        let mut record = stock.record(vendor);
        let label = match &self.status {
            Status::Closed(label) => Some(label),
            _ => None,
        };
        let time = iso(self.changed_at);
        let millis = self.changed_at * 1000;
        let texts: Vec<&String> = self.comments.values().collect();
        let comments: Vec<Value> = texts.iter().map(|text| json!({"comment": text})).collect();
        let own = match vendor {
            "splunk" => json!({
                "status": self.by_status(["1", "2", "5"]),
                "disposition": label,
                "owner": self.owner.unwrap_or("unassigned"),
                "_indextime": self.changed_at.to_string(),
                "review_time": self.changed_at.to_string(),
                "count": self.size.to_string(),
                "comment": "Only the latest review's",
            }),
            "microsoft_sentinel" => {
                let properties = json!({
                    "status": self.by_status(["New", "Active", "Closed"]),
                    "classification": label,
                    "severity": "Low",
                    "description": self.description,
                    "owner": {"objectId": null, "assignedTo": self.owner},
                    "lastModifiedTimeUtc": time,
                    "additionalData": {"alertsCount": self.size, "commentsCount": texts.len()},
                });
                merge(&mut record["properties"], &properties);
                json!({"etag": format!("\"{}\"", self.version)})
            }
            "elastic" => json!({
                "kibana.alert.workflow_status": self.by_status(["open", "acknowledged", "closed"]),
                "kibana": {"alert": {"workflow_reason": label, "workflow_assignee_ids": Vec::from_iter(self.owner)}},
                "kibana.alert.last_detected": time,
                "kibana.alert.workflow_status_updated_at": time,
                "kibana.alert.reason": format!("{} events", self.size),
            }),
            "qradar" => json!({
                "status": self.by_status(["OPEN", "HIDDEN", "CLOSED"]),
                "closing_reason_id": label.map(|id| id.parse::<u32>().unwrap()),
                "assigned_to": self.owner,
                "last_persisted_time": millis,
                "close_time": label.map(|_| millis),
                "event_count": self.size,
            }),
            "defender" => json!({
                "status": self.by_status(["new", "inProgress", "resolved"]),
                "classification": label,
                "assignedTo": self.owner,
                "lastUpdateDateTime": time,
                "lastActivityDateTime": iso(NEW_YEAR + i64::from(self.size)),
                "comments": comments,
            }),
            "defender_endpoint" => json!({
                "status": self.by_status(["New", "InProgress", "Resolved"]),
                "classification": label,
                "assignedTo": self.owner,
                "lastUpdateTime": time,
                "lastEventTime": iso(NEW_YEAR + i64::from(self.size)),
                "comments": comments,
            }),
            _ => json!({
                "stage": self.by_status(["New", "InProgress", "Closed"]),
                "status": label.map_or("New", String::as_str),
                "assignee": self.owner,
                "_updatedAt": millis,
                "observableCount": self.size,
                "description": format!("{} events", self.size),
            }),
        };
        merge(&mut record, &own);
        record
    }
}

/// What a request did.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    ListedOpen,
    Read,
    Commented,
    Closed,
    Other,
}

#[derive(Default)]
pub struct World {
    pub tickets: BTreeMap<usize, Ticket>,
    pub is_read_only: bool,
    /// It answers success to a closure, and makes none.
    pub ignores_closures: bool,
    /// The rows of each search that was started.
    pub searches: Vec<Vec<Value>>,
    pub step: Option<Step>,
}

impl World {
    pub fn ticket(&mut self, id: &str) -> Option<&mut Ticket> {
        self.tickets.get_mut(&id.parse().ok()?)
    }

    pub fn list(&mut self, vendor: &str, wants_closed: bool, since: i64) -> Vec<Value> {
        self.step = (!wants_closed).then_some(Step::ListedOpen);
        let is_listed = |ticket: &&Ticket| {
            let has_status = if wants_closed {
                ticket.is_closed()
            } else {
                ticket.status == Status::New
            };
            has_status && ticket.changed_at >= since
        };
        self.tickets
            .values()
            .filter(is_listed)
            .map(|ticket| ticket.record(vendor))
            .collect()
    }

    pub fn read(&mut self, vendor: &str, id: &str) -> Option<Value> {
        self.step = Some(Step::Read);
        Some(self.ticket(id)?.record(vendor))
    }

    pub fn comments(&mut self, id: &str, key: &str) -> Option<Vec<Value>> {
        let comments = self.ticket(id)?.comments.iter();
        Some(
            comments
                .map(|(id, text)| json!({"_id": id, key: text}))
                .collect(),
        )
    }

    /// Without an id of its own, each comment is a new one.
    pub fn comment(&mut self, id: &str, own_id: Option<&str>, text: &str) -> Option<()> {
        self.step = Some(Step::Commented);
        let ticket = self.ticket(id)?;
        let own_id = own_id.map_or(ticket.comments.len().to_string(), str::to_owned);
        ticket.comments.insert(own_id, text.to_owned());
        ticket.touch();
        Some(())
    }

    /// Closes it with a label, or without one opens it.
    pub fn set(&mut self, id: &str, label: Option<&str>) -> Option<()> {
        self.step = label.map(|_| Step::Closed);
        if self.ignores_closures {
            return Some(());
        }
        let ticket = self.ticket(id)?;
        ticket.status = label.map_or(Status::New, |label| Status::Closed(label.to_owned()));
        ticket.closures += u32::from(label.is_some());
        ticket.touch();
        Some(())
    }
}
