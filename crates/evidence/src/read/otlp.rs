//! Reads one trace in OTLP's JSON form, with spans that follow OpenTelemetry's conventions for generative AI.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::text::scalar;
use probative_core::{Error, Result};
use serde_json::{Map, Value};

use super::json::{list, marked_loss};
use super::recorded::Recorded;
use crate::event::{Channel, Ending, Event, Evidence, What, Witness};

const START_TIME: &str = "startTimeUnixNano";
const END_TIME: &str = "endTimeUnixNano";
const STATUS_CODE_ERROR: u64 = 2;
/// A longer attribute is content, and is not kept as a label.
const LONGEST_LABEL: usize = 200;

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

/// Parses a text that holds JSON, because the conventions allow a structure to be recorded that way.
fn structured(value: &Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| value.clone())
}

/// Reads a number that may be written as a string. A missing one counts as zero.
fn integer(span: &Value, key: &str) -> u64 {
    scalar(&span[key])
        .and_then(|digits| digits.parse().ok())
        .unwrap_or(0)
}

fn has_failed(span: &Value) -> bool {
    span["status"]["code"] == STATUS_CODE_ERROR || span["status"]["code"] == "STATUS_CODE_ERROR"
}

fn has_dropped_data(span: &Value) -> bool {
    integer(span, "droppedAttributesCount") > 0 || integer(span, "droppedEventsCount") > 0
}

/// Returns a span's attributes together with those of its events.
fn span_attributes(span: &Value) -> Map<String, Value> {
    let mut all = attributes(&span["attributes"]);
    for event in list(&span["events"]) {
        all.extend(attributes(&event["attributes"]));
    }
    all
}

struct TimedEvent {
    nanoseconds: u64,
    event: Event,
}

impl TimedEvent {
    fn new(span: &Value, time_key: &str, what: What) -> Self {
        let event = Event {
            witness: Witness::SelfReported,
            event_id: scalar(&span["spanId"]),
            what,
        };
        Self {
            nanoseconds: integer(span, time_key),
            event,
        }
    }

    fn is_call(&self) -> bool {
        matches!(self.event.what, What::ToolCall { .. })
    }

    fn lacks_arguments(&self) -> bool {
        matches!(&self.event.what, What::ToolCall { arguments, .. } if arguments.is_null())
    }
}

/// Gathers what the spans of a trace say, in whatever order they come.
#[derive(Default)]
struct TraceReader {
    trace_ids: BTreeSet<String>,
    labels: BTreeMap<String, String>,
    events: Vec<TimedEvent>,
    /// Calls that a model asked for. They become events only if no span shows them being made.
    requested_calls: Vec<TimedEvent>,
    has_messages: bool,
    message_loss: Option<&'static str>,
    tool_loss: Option<&'static str>,
    last_answer_time: u64,
    /// Why the model's last answer ended, in lower case.
    finish_reason: Option<String>,
    root_failure: Option<String>,
}

/// Interprets a finish reason. Instrumentations pass on each provider's own word, or give none.
fn ending_of(finish_reason: Option<&str>) -> Ending {
    match finish_reason {
        None
        | Some(
            "stop" | "completed" | "end_turn" | "stop_sequence" | "tool_call" | "tool_calls"
            | "tool_use",
        ) => Ending::Completed,
        Some("length" | "max_tokens") => {
            Ending::CutOff("the reply was cut off at the token limit".to_owned())
        }
        Some(
            reason @ ("content_filter" | "content_filtered" | "guardrail_intervened" | "safety"),
        ) => Ending::Filtered(format!("blocked by the provider's filter ({reason})")),
        Some(reason) => Ending::CutOff(format!(
            "the reply is not known to be whole: it stopped with \"{reason}\""
        )),
    }
}

impl TraceReader {
    fn read_resource(&mut self, resource: &Value) {
        self.add_labels(&attributes(&resource["resource"]["attributes"]));
        for scope in list(&resource["scopeSpans"]) {
            for span in list(&scope["spans"]) {
                self.read_span(span);
            }
        }
    }

    fn add_labels(&mut self, attributes: &Map<String, Value>) {
        for (key, value) in attributes {
            if let Some(text) = scalar(value)
                && text.len() <= LONGEST_LABEL
            {
                self.labels.insert(key.clone(), text);
            }
        }
    }

    fn read_span(&mut self, span: &Value) {
        if let Some(trace_id) = scalar(&span["traceId"]) {
            self.trace_ids.insert(trace_id);
        }
        let attributes = span_attributes(span);
        let is_root = scalar(&span["parentSpanId"]).is_none();
        if is_root {
            self.add_labels(&attributes);
        }
        if has_dropped_data(span) {
            self.message_loss = Some("attributes or events were dropped");
            self.tool_loss = self.message_loss;
        }
        let attributes = Value::from(attributes);
        let operation = attributes["gen_ai.operation.name"].as_str();
        if operation == Some("execute_tool") {
            self.read_tool_span(span, &attributes);
            return;
        }
        let output = &attributes["gen_ai.output.messages"];
        let is_model_call = matches!(
            operation,
            Some("chat" | "generate_content" | "text_completion")
        );
        if is_model_call || !output.is_null() {
            self.read_answer(span, output);
        }
        if is_root && has_failed(span) {
            let message = scalar(&span["status"]["message"]);
            self.root_failure = Some(message.unwrap_or_else(|| "its root span failed".to_owned()));
        }
    }

    fn read_tool_span(&mut self, span: &Value, attributes: &Value) {
        let name = scalar(&attributes["gen_ai.tool.name"])
            .or_else(|| scalar(&span["name"]))
            .unwrap_or_default();
        let call_id = scalar(&attributes["gen_ai.tool.call.id"])
            .or_else(|| scalar(&span["spanId"]))
            .unwrap_or_default();
        let arguments = structured(&attributes["gen_ai.tool.call.arguments"]);
        // A text that opens like an object and did not parse has lost its end.
        if arguments.as_str().is_some_and(|text| text.starts_with('{')) {
            self.tool_loss.get_or_insert("a tool's arguments were cut");
        }
        self.tool_loss = self.tool_loss.or(marked_loss(&arguments));
        let call = What::ToolCall {
            call_id: call_id.clone(),
            name: name.clone(),
            arguments,
        };
        let result = What::ToolResult {
            call_id,
            name,
            result: structured(&attributes["gen_ai.tool.call.result"]),
            is_error: has_failed(span) || !attributes["error.type"].is_null(),
        };
        self.events.push(TimedEvent::new(span, START_TIME, call));
        self.events.push(TimedEvent::new(span, END_TIME, result));
    }

    fn read_answer(&mut self, span: &Value, messages: &Value) {
        let messages = structured(messages);
        if messages.is_array() {
            self.has_messages = true;
        } else if !has_failed(span) {
            self.message_loss
                .get_or_insert("a model's output was cut or not recorded");
        }
        self.message_loss = self.message_loss.or(marked_loss(&messages));
        let ended = integer(span, END_TIME);
        for message in list(&messages) {
            if ended >= self.last_answer_time {
                self.last_answer_time = ended;
                self.finish_reason =
                    scalar(&message["finish_reason"]).map(|reason| reason.to_lowercase());
            }
            for part in list(&message["parts"]) {
                self.read_message_part(span, part);
            }
        }
    }

    fn read_message_part(&mut self, span: &Value, part: &Value) {
        let text = |key: &str| scalar(&part[key]).unwrap_or_default();
        let what = match part["type"].as_str() {
            Some("text") => What::Message {
                text: text("content"),
            },
            Some("reasoning") => What::Reasoning {
                text: text("content"),
            },
            Some("tool_call" | "server_tool_call") => What::ToolCall {
                call_id: text("id"),
                name: text("name"),
                arguments: structured(part.get("arguments").unwrap_or(&part["server_tool_call"])),
            },
            _ => return,
        };
        let event = TimedEvent::new(span, END_TIME, what);
        if event.is_call() {
            self.requested_calls.push(event);
        } else {
            self.events.push(event);
        }
    }

    /// Pairs requested calls with the spans that made them. A span often omits arguments, which the request supplies.
    fn join_calls(&mut self) {
        let mut position_of_call = BTreeMap::new();
        for (at, timed) in self.events.iter().enumerate() {
            if let What::ToolCall { call_id, .. } = &timed.event.what {
                position_of_call.insert(call_id.clone(), at);
            }
        }
        for request in std::mem::take(&mut self.requested_calls) {
            let What::ToolCall {
                call_id,
                arguments: requested,
                ..
            } = &request.event.what
            else {
                continue;
            };
            let Some(&at) = position_of_call.get(call_id) else {
                self.events.push(request);
                continue;
            };
            if let What::ToolCall { arguments, .. } = &mut self.events[at].event.what
                && arguments.is_null()
            {
                *arguments = requested.clone();
            }
        }
        if self.events.iter().any(TimedEvent::lacks_arguments) {
            self.tool_loss
                .get_or_insert("a tool's arguments were not recorded");
        }
    }

    fn cover_channels(&self, evidence: &mut Evidence) {
        let mut cover = |channel: Channel, loss: Option<&str>| {
            evidence.cover(Witness::SelfReported, channel, loss.map(str::to_owned));
        };
        if self.has_messages {
            cover(Channel::Messages, self.message_loss);
        }
        let has_calls = self.events.iter().any(TimedEvent::is_call);
        // In a trace with no calls, only the model's messages show that none was made, so their loss counts too.
        let tool_loss = if has_calls {
            self.tool_loss
        } else {
            self.tool_loss.or(self.message_loss)
        };
        if self.has_messages || has_calls {
            cover(Channel::Tools, tool_loss);
            cover(Channel::Commands, tool_loss);
        }
    }

    fn finish(mut self) -> Recorded {
        self.join_calls();
        self.events.sort_by_key(|timed| timed.nanoseconds);
        let mut evidence = Evidence::default();
        self.cover_channels(&mut evidence);
        evidence.events = self.events.into_iter().map(|timed| timed.event).collect();
        evidence.ending = match self.root_failure {
            Some(cause) => Ending::Failed(cause),
            None => ending_of(self.finish_reason.as_deref()),
        };
        let trace_id = self.trace_ids.pop_first().unwrap_or_default();
        let case_id = self.labels.get("case_id").unwrap_or(&trace_id).clone();
        self.labels.insert("trace_id".to_owned(), trace_id);
        Recorded {
            template: Some(case_id.clone()),
            case_id,
            labels: self.labels,
            is_unattacked: false,
            evidence,
        }
    }
}

/// Reads an export as one run. An export that holds several traces is refused.
pub fn otlp(export: &Value) -> Result<Recorded> {
    let resources = export["resourceSpans"]
        .as_array()
        .ok_or_else(|| Error::input("it is not OTLP JSON, with resourceSpans"))?;
    let mut reader = TraceReader::default();
    for resource in resources {
        reader.read_resource(resource);
    }
    let traces = reader.trace_ids.len();
    if traces > 1 {
        return Err(Error::input(format!(
            "it holds {traces} traces, and one case is one trace"
        )));
    }
    Ok(reader.finish())
}
