//! Reads alerts from the webhooks of Alertmanager, Grafana and PagerDuty.

use probative_core::text::{quoted, scalar};
use probative_core::{Error, Result};
use serde_json::{Value, json};

/// The labels that may name where an alert fired, the most telling first.
const OBJECT_LABELS: [&str; 14] = [
    "service",
    "service_name",
    "app",
    "application",
    "deployment",
    "statefulset",
    "daemonset",
    "workload",
    "pod",
    "container",
    "node",
    "job",
    "instance",
    "host",
];
/// These label their alerts with their own name as the `service` and the `job`.
const EXPORTERS: [&str; 4] = ["kube-state-metrics", "kubelet", "cadvisor", "node-exporter"];
/// How Alertmanager writes the end of an alert that has none.
const NO_END: &str = "0001-";

/// An alert as a case has it.
pub(crate) struct Received {
    pub alert: Value,
    /// What every delivery of this alert shares.
    pub identity: String,
}

fn first_of(object: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| scalar(&object[key]))
}

fn received(id: String, alert: Value) -> Received {
    Received {
        identity: format!("{id} {}", alert["window"]["start"]),
        alert,
    }
}

/// Grafana sends the same shape.
fn of_alertmanager(alert: &Value) -> Result<Received> {
    let labels = &alert["labels"];
    let name = first_of(labels, &["alertname"]).unwrap_or_default();
    let mut objects = OBJECT_LABELS
        .iter()
        .filter_map(|label| scalar(&labels[label]));
    let is_exporter = |object: &String| EXPORTERS.iter().any(|own| object.contains(own));
    let Some(object) = objects.find(|object| !is_exporter(object)) else {
        return Err(Error::input(format!(
            "the alert {} does not say where it fired; give its rule one of the labels {}",
            quoted(&name),
            OBJECT_LABELS.join(", ")
        )));
    };
    // A firing alert may carry the time at which it would expire.
    let end = scalar(&alert["endsAt"]);
    let end = end.filter(|end| alert["status"] != "firing" && !end.starts_with(NO_END));
    let id = scalar(&alert["fingerprint"]).unwrap_or_else(|| format!("{name} {object}"));
    let text = first_of(
        &alert["annotations"],
        &["summary", "description", "message"],
    );
    let alert = json!({
        "id": id,
        "text": text.as_ref().unwrap_or(&name),
        "object": object,
        "signal": first_of(labels, &["metric", "__name__", "alertname"]),
        "severity": labels["severity"],
        "site": scalar(&labels["site"]),
        "window": {"start": alert["startsAt"], "end": end},
    });
    Ok(received(id, alert))
}

/// An event of a V3 webhook.
fn of_pagerduty(event: &Value) -> Result<Received> {
    let incident = &event["data"];
    let kind = scalar(&event["event_type"]).unwrap_or_default();
    if incident["service"].is_null() {
        return Err(Error::input(format!(
            "the PagerDuty event {} names no service; subscribe to incident.triggered",
            quoted(&kind)
        )));
    }
    let id = scalar(&incident["id"]).unwrap_or_default();
    let start = scalar(&incident["created_at"]).or(scalar(&event["occurred_at"]));
    let end = scalar(&event["occurred_at"]).filter(|_| kind == "incident.resolved");
    let alert = json!({
        "id": id,
        "text": incident["title"],
        "object": first_of(&incident["service"], &["summary", "name"]),
        "severity": scalar(&incident["priority"]["summary"]).or(scalar(&incident["urgency"])),
        "window": {"start": start, "end": end.filter(|end| Some(end) != start.as_ref())},
    });
    Ok(received(id, alert))
}

/// The alerts of a payload, or `None` if the document is no payload.
pub(crate) fn alerts_in(document: &Value) -> Result<Option<Vec<Received>>> {
    if document["event"]["event_type"].is_string() {
        return Ok(Some(vec![of_pagerduty(&document["event"])?]));
    }
    let alerts = match document["alerts"].as_array() {
        Some(alerts) if alerts.is_empty() => {
            return Err(Error::input("the payload holds no alert"));
        }
        Some(alerts) => alerts.as_slice(),
        None if document["startsAt"].is_string() => std::slice::from_ref(document),
        None => return Ok(None),
    };
    alerts
        .iter()
        .map(of_alertmanager)
        .collect::<Result<_>>()
        .map(Some)
}
