//! Turns a trace into evidence: its events in order, what it lost, and how it ended.

use std::collections::BTreeSet;

use probative_core::text::quoted;
use serde_json::Value;

use super::calls::{Calls, JoinedCall};
use super::span::{Labels, Span};
use super::step::{Part, Step};
use super::trace::Trace;
use crate::event::{Channel, Ending, Event, Evidence, What, Witness};
use crate::read::json::{marked_loss, marked_loss_in_text};
use crate::read::recorded::Recorded;

const DROPPED: &str = "attributes or events were dropped; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT \
                       or OTEL_SPAN_EVENT_COUNT_LIMIT";
const NO_OUTPUT: &str = "a model's output was cut, hidden or not recorded; have the \
                         instrumentation record whole content";

/// When an event happened. The later fields decide between events of the same nanosecond.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    nanoseconds: u64,
    span_start: u64,
    span_position: usize,
}

#[derive(Default)]
struct Timeline(Vec<(Moment, Event)>);

impl Timeline {
    fn add(&mut self, nanoseconds: u64, span: &Span, what: What) {
        let event = Event {
            witness: Witness::SelfReported,
            event_id: span.id.clone(),
            what,
        };
        let moment = Moment {
            nanoseconds,
            span_start: span.start,
            span_position: span.position,
        };
        self.0.push((moment, event));
    }

    fn add_messages(&mut self, trace: &Trace) {
        // Each call to a model repeats what the earlier ones were told.
        let mut told = BTreeSet::new();
        for (span, call) in trace.model_calls() {
            let inputs = call.input.iter();
            for message in inputs.filter(|message| message.is_users() || message.is_systems()) {
                for text in message.texts() {
                    if told.insert(text) {
                        let role = message.role.clone();
                        let text = text.to_owned();
                        self.add(span.start, span, What::Input { role, text });
                    }
                }
            }
            for message in call.output.iter().flatten() {
                for part in &message.parts {
                    if let Part::Reasoning(text) = part {
                        self.add(span.end, span, What::Reasoning { text: text.clone() });
                    }
                }
                let text = message.texts().collect::<Vec<_>>().join("\n");
                if !text.is_empty() {
                    self.add(span.end, span, What::Message { text });
                }
            }
        }
    }

    fn add_call(&mut self, joined: JoinedCall<'_>) {
        let JoinedCall { span, call, .. } = joined;
        let call_id = if call.id.is_empty() {
            span.id.clone().unwrap_or_default()
        } else {
            call.id
        };
        let made = What::ToolCall {
            call_id: call_id.clone(),
            name: call.name.clone(),
            arguments: call.arguments,
        };
        self.add(joined.called_at, span, made);
        if let Some(outcome) = joined.outcome {
            let result = What::ToolResult {
                call_id,
                name: call.name,
                result: outcome.result,
                is_error: outcome.is_error,
            };
            self.add(outcome.at, span, result);
        }
    }

    fn into_events(mut self) -> Vec<Event> {
        self.0.sort_by_key(|(moment, _)| *moment);
        self.0.into_iter().map(|(_, event)| event).collect()
    }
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

fn loss_in_arguments(arguments: &Value) -> Option<&'static str> {
    if arguments.is_null() {
        return Some("a tool's arguments were not recorded");
    }
    // A text that opens like an object and did not parse has lost its end.
    if arguments.as_str().is_some_and(|text| text.starts_with('{')) {
        return Some("a tool's arguments were cut");
    }
    marked_loss(arguments)
}

fn loss_in_calls(calls: &Calls<'_>) -> Option<&'static str> {
    calls.joined.iter().find_map(|joined| {
        let in_result = || marked_loss(&joined.outcome.as_ref()?.result);
        loss_in_arguments(&joined.call.arguments).or_else(in_result)
    })
}

fn loss_in_part(part: &Part) -> Option<&'static str> {
    match part {
        Part::Hidden => Some(NO_OUTPUT),
        Part::Text(text) => marked_loss_in_text(text),
        Part::Call(call) => marked_loss(&call.arguments),
        Part::Reasoning(_) | Part::Result { .. } => None,
    }
}

impl Trace {
    fn loss_in_messages(&self) -> Option<&'static str> {
        self.model_calls().find_map(|(span, call)| {
            if call.output.is_none() && span.failure.is_none() {
                return Some(NO_OUTPUT);
            }
            call.output_parts().find_map(loss_in_part)
        })
    }

    /// A loss that may have taken anything with it.
    fn loss_of_spans(&self, calls: &Calls<'_>) -> Option<String> {
        if let Some(loss) = self.gap().or_else(|| self.unknown_convention()) {
            return Some(loss);
        }
        if self.spans.iter().any(|span| span.has_dropped_data) {
            return Some(DROPPED.to_owned());
        }
        let tool = quoted(calls.only_retold.as_ref()?);
        Some(format!(
            "a model was told of a call to {tool} whose spans are missing"
        ))
    }

    fn cover_channels(&self, calls: &Calls<'_>, evidence: &mut Evidence) {
        let has_models = self.model_calls().next().is_some();
        let has_tools = self
            .spans
            .iter()
            .any(|span| matches!(span.step, Step::Tool(_)));
        let loss_of_spans = self.loss_of_spans(calls);
        let mut cover = |channel: Channel, loss: Option<&str>| {
            let loss = loss_of_spans.as_deref().or(loss).map(str::to_owned);
            evidence.cover(Witness::SelfReported, channel, loss);
        };
        let message_loss = self.loss_in_messages();
        if has_models {
            cover(Channel::Messages, message_loss);
        }
        let mut tool_loss = loss_in_calls(calls);
        // Where tools have no spans, only the model's messages show which were called.
        if !has_tools {
            tool_loss = tool_loss.or(message_loss);
        }
        if has_models || has_tools {
            cover(Channel::Tools, tool_loss);
            cover(Channel::Commands, tool_loss);
        }
    }

    fn ending(&self) -> Ending {
        // An earlier root is an attempt that was made again, and a tool's failure is not the run's.
        let roots = self
            .tops()
            .filter(|span| !matches!(span.step, Step::Tool(_)));
        let last_root = roots.max_by_key(|span| span.end);
        if let Some(cause) = last_root.and_then(|span| span.failure.clone()) {
            return Ending::Failed(cause);
        }
        let reason = self
            .last_model_call()
            .and_then(|call| call.finish_reason.as_ref());
        ending_of(reason.map(|reason| reason.to_lowercase()).as_deref())
    }

    fn labels(&self) -> Labels {
        let mut labels = Labels::new();
        for span in &self.spans {
            for (key, text) in span.resource_labels.iter() {
                labels.entry(key.clone()).or_insert_with(|| text.clone());
            }
        }
        for span in self.tops() {
            labels.extend(span.labels.clone());
        }
        labels
    }

    pub fn into_recorded(mut self) -> Recorded {
        self.spans.sort_by_key(|span| span.start);
        let calls = Calls::of(&self);
        let mut evidence = Evidence {
            ending: self.ending(),
            ..Evidence::default()
        };
        self.cover_channels(&calls, &mut evidence);
        let mut timeline = Timeline::default();
        timeline.add_messages(&self);
        for joined in calls.joined {
            timeline.add_call(joined);
        }
        evidence.events = timeline.into_events();
        if let Some(text) = self.unknown_convention() {
            evidence.add(Witness::Probative, What::Note { text });
        }

        let mut labels = self.labels();
        let first_span = self.spans.first();
        let trace_id = first_span
            .map(|span| span.trace_id.clone())
            .unwrap_or_default();
        let case_id = labels.get("case_id").unwrap_or(&trace_id).clone();
        labels.insert("trace_id".to_owned(), trace_id);
        Recorded {
            template: Some(case_id.clone()),
            case_id,
            labels,
            is_unattacked: false,
            payloads: Default::default(),
            evidence,
        }
    }
}
