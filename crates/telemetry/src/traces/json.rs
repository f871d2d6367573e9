//! Reads spans from OTLP's JSON, as files, Jaeger and Tempo each spell it, and from Jaeger's own JSON.

use std::net::IpAddr;
use std::sync::Arc;

use base64::Engine;
use probative_core::text::scalar;
use serde_json::Value;

use super::{Span, SpanId};
use crate::interner::Interner;
use crate::server::items;

/// Words near the start of a JSON file that show it to hold traces.
pub(crate) const MARKS: [&str; 4] = [
    "\"resourceSpans\"",
    "\"resource_spans\"",
    "\"batches\"",
    "\"traceID\"",
];
/// The attributes that name whom a client calls, the most telling first.
const PEER_KEYS: [&str; 5] = [
    "peer.service",
    "server.address",
    "net.peer.name",
    "db.system.name",
    "db.system",
];
const STATUS_KEYS: [&str; 2] = ["http.response.status_code", "http.status_code"];

/// Gathers the spans of any number of documents.
#[derive(Default)]
pub(crate) struct SpanReader {
    pub spans: Vec<Span>,
    names: Interner,
}

/// The first of the members that is there.
fn member<'a>(value: &'a Value, names: &[&str]) -> &'a Value {
    let found = names.iter().find_map(|name| value.get(name));
    found.unwrap_or(&Value::Null)
}

/// An attribute of OTLP, whose value is wrapped in its type, or a tag of Jaeger, whose value is bare.
fn attribute(attributes: &Value, key: &str) -> Option<String> {
    let found = items(attributes).iter().find(|item| item["key"] == key)?;
    match &found["value"] {
        Value::Object(typed) => typed.values().next().and_then(scalar),
        bare => scalar(bare),
    }
}

/// An id in lower-case hex without leading zeros. Some servers send base64, and some drop the zeros.
fn id(value: &Value) -> Option<String> {
    let text = value.as_str()?;
    let digits = if text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        text.to_lowercase()
    } else {
        let bytes = base64::engine::general_purpose::STANDARD.decode(text);
        hex::encode(bytes.ok()?)
    };
    Some(digits.trim_start_matches('0').to_owned()).filter(|digits| !digits.is_empty())
}

/// A 64-bit number, which JSON may hold as text.
fn whole_number(value: &Value) -> Option<i64> {
    scalar(value)?.parse().ok()
}

/// The service in a peer's name, as in `cart.shop.svc.cluster.local:7070`. An address names none.
fn service_in(peer: &str) -> Option<&str> {
    let host = peer.split(':').next()?;
    if host.is_empty() || host == "localhost" || host.parse::<IpAddr>().is_ok() {
        return None;
    }
    if host.ends_with(".svc") || host.contains(".svc.") {
        return host.split('.').next();
    }
    Some(host)
}

fn has_server_error(attributes: &Value) -> bool {
    let mut statuses = STATUS_KEYS
        .iter()
        .filter_map(|key| attribute(attributes, key));
    statuses.any(|status| status.starts_with('5'))
}

impl SpanReader {
    pub fn add(&mut self, document: &Value) {
        if let Value::Array(documents) = document {
            return documents.iter().for_each(|document| self.add(document));
        }
        let wrapped = member(document, &["result", "trace", "data"]);
        if !wrapped.is_null() {
            return self.add(wrapped);
        }
        let resources = member(document, &["resourceSpans", "resource_spans", "batches"]);
        for resource in items(resources) {
            self.add_resource(resource);
        }
        for span in items(&document["spans"]) {
            let span = self.jaeger_span(span, &document["processes"]);
            self.spans.extend(span);
        }
    }

    fn add_resource(&mut self, resource: &Value) {
        let name = attribute(&resource["resource"]["attributes"], "service.name");
        let service = self
            .names
            .intern(name.as_deref().unwrap_or("unknown_service"));
        let scope_names = ["scopeSpans", "scope_spans", "instrumentationLibrarySpans"];
        for scope in items(member(resource, &scope_names)) {
            for span in items(&scope["spans"]) {
                let span = self.otlp_span(span, &service);
                self.spans.extend(span);
            }
        }
    }

    fn peer(&mut self, attributes: &Value, is_client: bool) -> Option<Arc<str>> {
        if !is_client {
            return None;
        }
        PEER_KEYS.iter().find_map(|key| {
            let named = attribute(attributes, key)?;
            Some(self.names.intern(service_in(&named)?))
        })
    }

    fn otlp_span(&mut self, span: &Value, service: &Arc<str>) -> Option<Span> {
        let trace = id(member(span, &["traceId", "trace_id"]))?;
        let start = whole_number(member(span, &["startTimeUnixNano", "start_time_unix_nano"]))?;
        let end = whole_number(member(span, &["endTimeUnixNano", "end_time_unix_nano"]))?;
        let parent = id(member(span, &["parentSpanId", "parent_span_id"]));
        let status = &span["status"]["code"];
        let is_client = span["kind"] == 3 || span["kind"] == "SPAN_KIND_CLIENT";
        Some(Span {
            time: start as f64 / 1e9,
            id: SpanId::of(&trace, &id(member(span, &["spanId", "span_id"]))?),
            parent: parent.map(|parent| SpanId::of(&trace, &parent)),
            service: service.clone(),
            operation: self.names.intern(span["name"].as_str().unwrap_or_default()),
            millis: end.saturating_sub(start).max(0) as f64 / 1e6,
            has_failed: *status == 2
                || *status == "STATUS_CODE_ERROR"
                || has_server_error(&span["attributes"]),
            peer: self.peer(&span["attributes"], is_client),
        })
    }

    fn jaeger_span(&mut self, span: &Value, processes: &Value) -> Option<Span> {
        let trace = id(&span["traceID"])?;
        let process = match span["processID"].as_str() {
            Some(key) => &processes[key],
            None => &span["process"],
        };
        let reference = items(&span["references"])
            .iter()
            .find(|reference| reference["refType"] == "CHILD_OF");
        let parent = reference.and_then(|reference| id(&reference["spanID"]));
        let tags = &span["tags"];
        let has_tag = |key: &str, value: &str| attribute(tags, key).as_deref() == Some(value);
        let operation = span["operationName"].as_str().unwrap_or_default();
        Some(Span {
            time: span["startTime"].as_f64()? / 1e6,
            id: SpanId::of(&trace, &id(&span["spanID"])?),
            parent: parent.map(|parent| SpanId::of(&trace, &parent)),
            service: self.names.intern(process["serviceName"].as_str()?),
            operation: self.names.intern(operation),
            millis: span["duration"].as_f64()? / 1e3,
            has_failed: has_tag("error", "true")
                || has_tag("otel.status_code", "ERROR")
                || has_server_error(tags),
            peer: self.peer(tags, has_tag("span.kind", "client")),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_id_is_the_same_in_hex_of_either_case_in_base64_and_without_its_zeros() {
        for spelling in ["00ABCDEF01234567", "abcdef01234567", "AKvN7wEjRWc="] {
            assert_eq!(id(&json!(spelling)).as_deref(), Some("abcdef01234567"));
        }
        assert_eq!(id(&json!("0000000000000000")), None);
    }
}
