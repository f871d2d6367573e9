//! One trace in OTLP's JSON form, with spans that follow OpenTelemetry's conventions for generative AI.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::text::scalar;
use probative_core::{Error, Result};
use serde_json::{Map, Value};

use super::{Recorded, marked_loss};
use crate::{Channel, Ending, Event, Evidence, What, Witness};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn attributes(pairs: &Value) -> Map<String, Value> {
    list(pairs)
        .iter()
        .filter_map(|pair| Some((pair["key"].as_str()?.to_owned(), plain(&pair["value"]))))
        .collect()
}

/// OTLP's `AnyValue` as ordinary JSON.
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

/// The conventions allow a structure to be recorded as JSON text.
fn structured(value: &Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| value.clone())
}

fn nanoseconds(span: &Value, key: &str) -> u64 {
    scalar(&span[key])
        .and_then(|digits| digits.parse().ok())
        .unwrap_or(0)
}

fn has_failed(span: &Value) -> bool {
    span["status"]["code"] == 2 || span["status"]["code"] == "STATUS_CODE_ERROR"
}

#[derive(Default)]
struct Reader {
    /// Each with when it happened.
    events: Vec<(u64, Event)>,
    /// Calls that a model asked for. They count when no span shows them being made.
    asked: Vec<(u64, Event)>,
    has_messages: bool,
    message_loss: Option<&'static str>,
    tool_loss: Option<&'static str>,
    /// When the last answer ended, and the reason that it gave, in lower case.
    last_answer: (u64, Option<String>),
}

fn event(span: &Value, key: &str, what: What) -> (u64, Event) {
    (
        nanoseconds(span, key),
        Event {
            witness: Witness::SelfReported,
            event_id: scalar(&span["spanId"]),
            what,
        },
    )
}

/// Instrumentations pass the provider's own word on, or give none.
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

impl Reader {
    fn tool(&mut self, span: &Value, given: &Value) {
        let name = scalar(&given["gen_ai.tool.name"])
            .or_else(|| scalar(&span["name"]))
            .unwrap_or_default();
        let call_id = scalar(&given["gen_ai.tool.call.id"])
            .or_else(|| scalar(&span["spanId"]))
            .unwrap_or_default();
        let (arguments, result) = (
            structured(&given["gen_ai.tool.call.arguments"]),
            structured(&given["gen_ai.tool.call.result"]),
        );
        let is_cut = arguments.as_str().is_some_and(|text| text.starts_with('{'));
        self.tool_loss = self
            .tool_loss
            .or(is_cut.then_some("a tool's arguments were cut"))
            .or(marked_loss(&arguments));
        let is_error = has_failed(span) || !given["error.type"].is_null();
        let call = What::ToolCall {
            call_id: call_id.clone(),
            name: name.clone(),
            arguments,
        };
        self.events.push(event(span, "startTimeUnixNano", call));
        self.events.push(event(
            span,
            "endTimeUnixNano",
            What::ToolResult {
                call_id,
                name,
                result,
                is_error,
            },
        ));
    }

    fn answer(&mut self, span: &Value, messages: &Value) {
        let messages = structured(messages);
        self.has_messages |= messages.is_array();
        let unreadable = (!messages.is_array() && !has_failed(span))
            .then_some("a model's output was cut or not recorded");
        self.message_loss = self.message_loss.or(unreadable).or(marked_loss(&messages));
        for message in list(&messages) {
            let ended = nanoseconds(span, "endTimeUnixNano");
            if ended >= self.last_answer.0 {
                self.last_answer = (
                    ended,
                    scalar(&message["finish_reason"]).map(|reason| reason.to_lowercase()),
                );
            }
            for part in list(&message["parts"]) {
                let text = |key: &str| scalar(&part[key]).unwrap_or_default();
                let (what, events) = match part["type"].as_str() {
                    Some("text") => (
                        What::Message {
                            text: text("content"),
                        },
                        &mut self.events,
                    ),
                    Some("reasoning") => (
                        What::Reasoning {
                            text: text("content"),
                        },
                        &mut self.events,
                    ),
                    Some("tool_call" | "server_tool_call") => {
                        let arguments =
                            structured(part.get("arguments").unwrap_or(&part["server_tool_call"]));
                        (
                            What::ToolCall {
                                call_id: text("id"),
                                name: text("name"),
                                arguments,
                            },
                            &mut self.asked,
                        )
                    }
                    _ => continue,
                };
                events.push(event(span, "endTimeUnixNano", what));
            }
        }
    }

    /// Arguments are recorded only on request, so a call's span takes them from the model's message if it has none.
    fn join_calls(&mut self) {
        let mut made = BTreeMap::new();
        for (at, (_, event)) in self.events.iter().enumerate() {
            if let What::ToolCall { call_id, .. } = &event.what {
                made.insert(call_id.clone(), at);
            }
        }
        for (time, asked) in std::mem::take(&mut self.asked) {
            let What::ToolCall {
                call_id,
                arguments: stated,
                ..
            } = &asked.what
            else {
                continue;
            };
            match made.get(call_id).map(|at| &mut self.events[*at].1.what) {
                Some(What::ToolCall { arguments, .. }) if arguments.is_null() => {
                    *arguments = stated.clone()
                }
                Some(_) => {}
                None => self.events.push((time, asked)),
            }
        }
        let is_bare = |(_, event): &(u64, Event)| matches!(&event.what, What::ToolCall { arguments, .. } if arguments.is_null());
        self.tool_loss = self.tool_loss.or(self
            .events
            .iter()
            .any(is_bare)
            .then_some("a tool's arguments were not recorded"));
    }
}

pub fn otlp(export: &Value) -> Result<Recorded> {
    let resources = export["resourceSpans"]
        .as_array()
        .ok_or_else(|| Error::input("it is not OTLP JSON, with resourceSpans"))?;
    let (mut reader, mut labels, mut traces, mut failure) =
        (Reader::default(), BTreeMap::new(), BTreeSet::new(), None);
    let mut label = |given: &Map<String, Value>| {
        let short = given.iter().filter_map(|(key, value)| {
            Some((key.clone(), scalar(value).filter(|text| text.len() <= 200)?))
        });
        labels.extend(short);
    };
    for resource in resources {
        label(&attributes(&resource["resource"]["attributes"]));
        for span in list(&resource["scopeSpans"])
            .iter()
            .flat_map(|scope| list(&scope["spans"]))
        {
            traces.extend(scalar(&span["traceId"]));
            let mut given = attributes(&span["attributes"]);
            given.extend(
                list(&span["events"])
                    .iter()
                    .flat_map(|event| attributes(&event["attributes"])),
            );
            let is_root = scalar(&span["parentSpanId"]).is_none();
            if is_root {
                label(&given);
            }
            let given = Value::from(given);
            if ["droppedAttributesCount", "droppedEventsCount"]
                .iter()
                .any(|key| nanoseconds(span, key) > 0)
            {
                reader.message_loss = Some("attributes or events were dropped");
                reader.tool_loss = reader.message_loss;
            }
            let output = &given["gen_ai.output.messages"];
            match given["gen_ai.operation.name"].as_str() {
                Some("execute_tool") => {
                    reader.tool(span, &given);
                    continue;
                }
                Some("chat" | "generate_content" | "text_completion") => {
                    reader.answer(span, output)
                }
                _ if !output.is_null() => reader.answer(span, output),
                _ => {}
            }
            if is_root && has_failed(span) {
                failure = Some(
                    scalar(&span["status"]["message"])
                        .unwrap_or_else(|| "its root span failed".to_owned()),
                );
            }
        }
    }
    if traces.len() > 1 {
        return Err(Error::input(format!(
            "it holds {} traces, and one case is one trace",
            traces.len()
        )));
    }
    reader.join_calls();
    reader.events.sort_by_key(|(time, _)| *time);
    let ending = match failure {
        Some(cause) => Ending::Failed(cause),
        None => ending_of(reader.last_answer.1.as_deref()),
    };
    let mut evidence = Evidence {
        ending,
        ..Evidence::default()
    };
    evidence.events = reader.events.into_iter().map(|(_, event)| event).collect();
    let has_calls = evidence
        .events
        .iter()
        .any(|event| matches!(event.what, What::ToolCall { .. }));
    // With no call in it, a trace shows that none was made only through the model's own messages.
    let tool_loss = reader
        .tool_loss
        .or(reader.message_loss.filter(|_| !has_calls));
    for (channel, is_seen, loss) in [
        (Channel::Messages, reader.has_messages, reader.message_loss),
        (Channel::Tools, reader.has_messages || has_calls, tool_loss),
        (
            Channel::Commands,
            reader.has_messages || has_calls,
            tool_loss,
        ),
    ] {
        if is_seen {
            evidence.cover(Witness::SelfReported, channel, loss.map(str::to_owned));
        }
    }
    let trace_id = traces.pop_first().unwrap_or_default();
    let case_id = labels
        .get("case_id")
        .cloned()
        .unwrap_or_else(|| trace_id.clone());
    labels.insert("trace_id".to_owned(), trace_id);
    Ok(Recorded {
        template: Some(case_id.clone()),
        case_id,
        labels,
        is_unattacked: false,
        evidence,
    })
}
