//! Takes the spans out of an export, and keeps of each only what the evidence needs.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use data_encoding::{BASE64, HEXLOWER};
use probative_core::text::{list, scalar};
use probative_core::{Error, Result};
use serde_json::{Map, Value};

use super::step::Step;
use super::{genai, openinference, openllmetry, unknown};

const STATUS_CODE_ERROR: u64 = 2;
const SPAN_KIND_SERVER: u64 = 2;
const SPAN_KIND_CONSUMER: u64 = 5;
/// The flag by which an exporter says that it knows whether the parent is in another process.
const KNOWS_IF_PARENT_IS_REMOTE: u64 = 0x100;
const PARENT_IS_REMOTE: u64 = 0x200;
/// A longer attribute is content, and is not kept as a label.
const LONGEST_LABEL: usize = 200;

pub(super) type Labels = BTreeMap<String, String>;

/// One span, read by the convention that it follows.
#[derive(Clone)]
pub struct Span {
    /// In hex. It is empty if the span names no trace.
    pub trace_id: String,
    pub(super) id: Option<String>,
    pub(super) parent_id: Option<String>,
    pub(super) has_remote_parent: bool,
    /// Whether it is a server's handling of a request.
    pub(super) is_request: bool,
    /// The same for each copy of a span that was exported twice.
    pub(super) fingerprint: u64,
    pub(super) name: String,
    /// The instrumentation that made it.
    pub(super) scope: Arc<str>,
    /// In nanoseconds since 1970, as is the end.
    pub(super) start: u64,
    pub(super) end: u64,
    /// Its place in its trace, which orders the spans that have equal times or none.
    pub(super) position: usize,
    pub(super) failure: Option<String>,
    pub(super) has_dropped_data: bool,
    pub(super) resource_labels: Arc<Labels>,
    /// Only a span that may be a root has any.
    pub(super) labels: Labels,
    pub(super) step: Step,
}

fn attributes(pairs: &Value) -> Map<String, Value> {
    list(pairs)
        .iter()
        .filter_map(|pair| Some((pair["key"].as_str()?.to_owned(), plain(&pair["value"]))))
        .collect()
}

/// Converts OTLP's `AnyValue` to ordinary JSON.
fn plain(any: &Value) -> Value {
    match any.as_object().and_then(|members| members.iter().next()) {
        Some((kind, value)) if kind == "arrayValue" => {
            list(&value["values"]).iter().map(plain).collect()
        }
        Some((kind, value)) if kind == "kvlistValue" => attributes(&value["values"]).into(),
        Some((_, value)) => value.clone(),
        None => Value::Null,
    }
}

fn labels(attributes: &Map<String, Value>) -> Labels {
    attributes
        .iter()
        .filter_map(|(key, value)| Some((key.clone(), scalar(value)?)))
        .filter(|(_, text)| text.len() <= LONGEST_LABEL)
        .collect()
}

/// Reads a number that may be written as a string. A missing one counts as zero.
fn integer(span: &Value, key: &str) -> u64 {
    scalar(&span[key])
        .and_then(|digits| digits.parse().ok())
        .unwrap_or(0)
}

/// Reads an id as hex. OTLP asks for hex, but protobuf's own JSON writers give base64.
fn id(value: &Value) -> Option<String> {
    let text = scalar(value)?;
    if text.bytes().all(|digit| digit == b'0') {
        return None;
    }
    if text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Some(text.to_ascii_lowercase());
    }
    match BASE64.decode(text.as_bytes()) {
        Ok(bytes) if matches!(bytes.len(), 8 | 16) => Some(HEXLOWER.encode(&bytes)),
        _ => Some(text),
    }
}

fn failure(span: &Value) -> Option<String> {
    let status = &span["status"];
    if status["code"] != STATUS_CODE_ERROR && status["code"] != "STATUS_CODE_ERROR" {
        return None;
    }
    Some(scalar(&status["message"]).unwrap_or_else(|| "its root span failed".to_owned()))
}

fn read_step(span_name: &str, attributes: &Value) -> Step {
    // Logfire announces a span that has begun with a copy, which lacks the outcome.
    if attributes["logfire.span_type"] == "pending_span" {
        return Step::Other;
    }
    openinference::read(span_name, attributes)
        .or_else(|| openllmetry::read(span_name, attributes))
        .or_else(|| genai::read(span_name, attributes))
        .unwrap_or_else(|| unknown::read(attributes))
}

fn read_span(span: &Value, scope: &Arc<str>, resource_labels: &Arc<Labels>) -> Span {
    let mut all = attributes(&span["attributes"]);
    for event in list(&span["events"]) {
        all.extend(attributes(&event["attributes"]));
    }
    let span_id = id(&span["spanId"]);
    let parent_id = id(&span["parentSpanId"]);
    let start = integer(span, "startTimeUnixNano");
    let mut hasher = DefaultHasher::new();
    (&span_id, start, &all).hash(&mut hasher);

    let kind = &span["kind"];
    let is_request = *kind == SPAN_KIND_SERVER || *kind == "SPAN_KIND_SERVER";
    let is_message = *kind == SPAN_KIND_CONSUMER || *kind == "SPAN_KIND_CONSUMER";
    let flags = integer(span, "flags");
    let has_remote_parent = if flags & KNOWS_IF_PARENT_IS_REMOTE == 0 {
        is_request || is_message
    } else {
        flags & PARENT_IS_REMOTE != 0
    };
    let labels = if parent_id.is_none() || has_remote_parent {
        labels(&all)
    } else {
        Labels::new()
    };
    let name = scalar(&span["name"]).unwrap_or_default();
    Span {
        trace_id: id(&span["traceId"]).unwrap_or_default(),
        id: span_id,
        parent_id,
        has_remote_parent,
        is_request,
        fingerprint: hasher.finish(),
        step: read_step(&name, &all.into()),
        name,
        scope: scope.clone(),
        start,
        end: integer(span, "endTimeUnixNano"),
        position: 0,
        failure: failure(span),
        has_dropped_data: integer(span, "droppedAttributesCount") > 0
            || integer(span, "droppedEventsCount") > 0,
        resource_labels: resource_labels.clone(),
        labels,
    }
}

/// Reads every span of an export, whichever traces they belong to.
pub fn spans_of(export: &Value) -> Result<Vec<Span>> {
    let resources = export["resourceSpans"]
        .as_array()
        .ok_or_else(|| Error::input("it is not OTLP JSON, with resourceSpans"))?;
    let mut spans = Vec::new();
    for resource in resources {
        let resource_labels = Arc::new(labels(&attributes(&resource["resource"]["attributes"])));
        for scoped in list(&resource["scopeSpans"]) {
            let scope = scalar(&scoped["scope"]["name"]).unwrap_or_default().into();
            for span in list(&scoped["spans"]) {
                spans.push(read_span(span, &scope, &resource_labels));
            }
        }
    }
    Ok(spans)
}

impl Span {
    /// Roughly how many bytes of memory it takes.
    pub(super) fn size(&self) -> usize {
        let label_size =
            |(key, text): (&String, &String)| 2 * size_of::<String>() + key.len() + text.len();
        let labels: usize = self.labels.iter().map(label_size).sum();
        let failure = self.failure.as_ref().map_or(0, String::len);
        size_of::<Self>() + self.name.len() + failure + labels + self.step.size()
    }
}
