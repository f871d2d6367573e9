//! Joins the three places where a trace may show one tool call: a model's request, the tool's own
//! span, and the conversation that a model is given afterwards.

use serde_json::Value;

use super::span::Span;
use super::step::{Call, Part, Step};
use super::trace::Trace;
use crate::read::json::marked_loss;

/// One call to a tool.
pub(super) struct JoinedCall<'a> {
    /// The span that shows it best.
    pub span: &'a Span,
    pub call: Call,
    pub called_at: u64,
    pub outcome: Option<ToolOutcome>,
    /// The span of the model that asked for it.
    requested_in: Option<&'a Span>,
}

pub(super) struct ToolOutcome {
    pub result: Value,
    pub is_error: bool,
    pub at: u64,
}

#[derive(Default)]
pub(super) struct Calls<'a> {
    pub joined: Vec<JoinedCall<'a>>,
    /// A tool whose call is known only from the conversation, so that the spans which made it are missing.
    pub only_retold: Option<String>,
}

impl<'a> Calls<'a> {
    /// The trace's spans must be in order of time.
    pub fn of(trace: &'a Trace) -> Self {
        let mut calls = Self::default();
        for span in &trace.spans {
            calls.add_run(span);
        }
        for (span, model) in trace.model_calls() {
            for part in model.output_parts() {
                if let Part::Call(request) = part {
                    calls.add_request(span, request);
                }
            }
        }
        for (span, model) in trace.model_calls() {
            for part in model.input.iter().flat_map(|message| &message.parts) {
                match part {
                    Part::Call(call) => calls.add_retold_call(span, call),
                    Part::Result { call_id, result } => calls.add_result(span, call_id, result),
                    _ => {}
                }
            }
        }
        calls
    }

    fn add_run(&mut self, span: &'a Span) {
        let Step::Tool(run) = &span.step else {
            return;
        };
        self.joined.push(JoinedCall {
            span,
            call: run.call.clone(),
            called_at: span.start,
            outcome: Some(ToolOutcome {
                result: run.result.clone(),
                is_error: run.is_error || span.failure.is_some(),
                at: span.end,
            }),
            requested_in: None,
        });
    }

    /// Finds the tool's span that carried out a request. Ids may be missing, or be used twice.
    fn run_of(&self, request: &Call) -> Option<usize> {
        let is_open = |run: &JoinedCall<'_>| run.requested_in.is_none();
        let has_same_id = |call: &Call| !call.id.is_empty() && call.id == request.id;
        let find = |fits: &dyn Fn(&Call) -> bool| {
            self.joined
                .iter()
                .position(|run| is_open(run) && fits(&run.call))
        };
        let could_be_it = |call: &Call| {
            call.name == request.name && (call.id.is_empty() || request.id.is_empty())
        };
        find(&|call| has_same_id(call) && call.name == request.name)
            .or_else(|| find(&|call| could_be_it(call) && call.arguments == request.arguments))
            .or_else(|| find(&|call| could_be_it(call) && !call.arguments.is_object()))
    }

    /// Whether another instrumentation has recorded this very request.
    fn is_recorded_twice(&self, span: &Span, request: &Call) -> bool {
        self.joined.iter().any(|known| {
            let is_same_moment = known.requested_in.is_some_and(|other| {
                other.id != span.id && other.start < span.end && span.start < other.end
            });
            is_same_moment && !request.id.is_empty() && known.call == *request
        })
    }

    fn add_request(&mut self, span: &'a Span, request: &Call) {
        let Some(at) = self.run_of(request) else {
            if !self.is_recorded_twice(span, request) {
                self.add_call_without_run(span, request, span.end);
            }
            return;
        };
        let run = &mut self.joined[at];
        run.requested_in = Some(span);
        if run.call.id.is_empty() {
            run.call.id.clone_from(&request.id);
        }
        // A tool's span may omit the arguments, hide them, or give a lone one without its name.
        let is_readable =
            request.arguments.is_object() && marked_loss(&request.arguments).is_none();
        if run.call.arguments.is_null() || (!run.call.arguments.is_object() && is_readable) {
            run.call.arguments = request.arguments.clone();
        }
    }

    fn add_call_without_run(&mut self, span: &'a Span, call: &Call, called_at: u64) {
        self.joined.push(JoinedCall {
            span,
            call: call.clone(),
            called_at,
            outcome: None,
            requested_in: Some(span),
        });
    }

    fn add_retold_call(&mut self, span: &'a Span, call: &Call) {
        let is_known = self.joined.iter().any(|known| {
            let lacks_id = known.call.id.is_empty() || call.id.is_empty();
            known.call.name == call.name && (lacks_id || known.call.id == call.id)
        });
        if !is_known {
            self.only_retold.get_or_insert_with(|| call.name.clone());
            self.add_call_without_run(span, call, span.start);
        }
    }

    fn add_result(&mut self, span: &Span, call_id: &str, result: &Value) {
        let same_id = || self.joined.iter().filter(|known| known.call.id == call_id);
        let is_known = same_id()
            .flat_map(|known| &known.outcome)
            .any(|outcome| outcome.result == *result);
        if is_known {
            return;
        }
        let lacks_result = |known: &&mut JoinedCall<'_>| {
            let outcome = known.outcome.as_ref();
            known.call.id == call_id && outcome.is_none_or(|outcome| outcome.result.is_null())
        };
        if let Some(known) = self.joined.iter_mut().find(lacks_result) {
            let outcome = known.outcome.get_or_insert(ToolOutcome {
                result: Value::Null,
                is_error: false,
                at: span.start.max(known.called_at),
            });
            outcome.result = result.clone();
        }
    }
}
