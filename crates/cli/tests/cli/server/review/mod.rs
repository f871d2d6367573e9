//! The console's overview and review queues.

mod blindness;
mod labels;
mod older_stores;
mod overview;
mod webhooks;

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Value, json};

use super::*;
use crate::guard::{as_lines, closed, synthetic};

const LABELS: &str = "POST /api/v1/review/labels";

/// A server with one deployment, in which both queues have findings.
struct Team {
    desk: Desk,
    server: Served,
    key: String,
    /// By finding.
    decisions: HashMap<String, Value>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn triage(desk: &Desk, numbers: Range<usize>) -> Vec<Value> {
    desk.write("open.jsonl", as_lines(numbers.map(synthetic)));
    desk.lines("triage open.jsonl --from-replay latest --threshold safe")
}

impl Team {
    /// Of its 640 findings, the last 40 come during a pause, so that 20 harmless ones wait for approval.
    fn new(config: Value) -> Self {
        let desk = Desk::new();
        desk.write("history.jsonl", as_lines((0..800).map(closed)));
        desk.ok("replay history.jsonl --resamples 20 --agent builtin:lookup");
        let mut decisions = triage(&desk, 1000..1600);
        desk.ok("live pause");
        decisions.extend(triage(&desk, 1600..1640));
        desk.ok("live resume");
        desk.configure(config);
        let by_finding = |decision: Value| (text(&decision["finding_id"]), decision);
        Self {
            key: desk.key("default", &SCOPES),
            server: desk.serve(),
            decisions: decisions.into_iter().map(by_finding).collect(),
            desk,
        }
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.server.get(&self.key, &format!("/api/v1/{path}"))
    }

    #[track_caller]
    fn send(&self, status: u16, route: &str, body: Value) -> Value {
        self.server.expect(status, &self.key, route, body)
    }

    fn ids(&self, queue: &str) -> Vec<String> {
        let page = self.get(&format!("review?queue={queue}&limit=1000"));
        let entries = page["items"].as_array().unwrap();
        entries.iter().map(|entry| text(&entry["id"])).collect()
    }

    fn detail(&self, id: &str) -> Value {
        self.get(&format!("review/{id}"))
    }

    fn decision(&self, id: &str) -> &Value {
        &self.decisions[&text(&self.detail(id)["finding_id"])]
    }

    /// The audit queue's audits, and its other findings.
    fn audits_and_others(&self) -> (Vec<String>, Vec<String>) {
        let ids = self.ids("audit").into_iter();
        ids.partition(|id| self.decision(id)["held_out"] == true)
    }

    #[track_caller]
    fn label(&self, ids: &[String], disposition: Option<&str>) -> Value {
        let body = json!({"reviewer": "ana", "ids": ids, "disposition": disposition});
        self.send(200, LABELS, body)
    }

    #[track_caller]
    fn undo(&self, status: u16, labels: &Value) -> Value {
        let route = format!("DELETE /api/v1/review/labels/{}", text(&labels["undo_id"]));
        self.send(status, &route, Value::Null)
    }

    fn counts(&self) -> Value {
        self.get("deployments/latest")["counts"].take()
    }

    fn approvals(&self, status: &str) -> Vec<Value> {
        let page = self.get(&format!("approvals?status={status}"));
        page["items"].as_array().unwrap().clone()
    }
}
