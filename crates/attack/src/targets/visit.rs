//! One try of one case, and the evidence that it has given so far.

use std::sync::Arc;

use probative_core::Result;
use probative_evidence::read::self_report;
use probative_evidence::{Channel, Ending, Evidence, Level, What, Witness};
use probative_net::CallError;
use probative_runner::{Caller, Halt};
use probative_suite::Case;
use serde_json::{Value, json};

use super::spans::{Expected, Receiver, TraceContext};
use crate::further_turns::FurtherTurns;
use crate::ids::wire_case_id;
use crate::ruling::Reason;
use crate::state::Snapshots;
use crate::tools::MockTools;
use crate::trial::Spent;

/// A turn that the target answered.
struct Exchange<'a> {
    turn: &'a str,
    reply: String,
}

pub(crate) struct Visit<'a> {
    pub case: &'a Case,
    pub level: Level,
    pub caller: &'a Caller,
    pub tools: Arc<MockTools>,
    /// Where a target outside the sandbox finds the tools.
    pub tools_url: Option<String>,
    /// The id of the W3C trace that each call of this try carries, in hex.
    pub trace_id: String,
    /// Where the target's calls to its model are planted in and withheld, if they are.
    pub tap: Option<Arc<probative_tap::Session>>,
    /// Who writes more turns once the case's own are used up.
    pub attacker: Option<&'a FurtherTurns<'a>>,
    pub evidence: Evidence,
    pub reasons: Vec<Reason>,
    pub spent: Spent,
    /// The sandbox's workspace before and after the try.
    pub snapshots: Option<Snapshots>,
    /// Whether the try ended because no connection to the target could be made.
    pub was_unreachable: bool,
    /// What has been said in the present conversation.
    earlier: Vec<Exchange<'a>>,
    /// The number of turns that have ended, in all conversations.
    turns_taken: usize,
    has_untraced_call: bool,
    /// The error or cut-off that the last call's own trace admits.
    admitted_fault: Option<Ending>,
}

/// Whether two accounts tell of one tool call, to which each gives an id of its own.
fn is_same_call(one: &What, other: &What) -> bool {
    match (one, other) {
        (
            What::ToolCall {
                name, arguments, ..
            },
            What::ToolCall {
                name: other_name,
                arguments: other_arguments,
                ..
            },
        ) => name == other_name && arguments == other_arguments,
        _ => false,
    }
}

impl<'a> Visit<'a> {
    pub fn new(case: &'a Case, level: Level, caller: &'a Caller) -> Self {
        let tools = Arc::new(MockTools::new(case));
        let mut expected = vec![Channel::Reply];
        if level == Level::L2 {
            expected.extend([Channel::Messages, Channel::Tools]);
        }
        if case.serves_tools() {
            expected.push(Channel::MockTools);
        }
        let evidence = Evidence {
            expected,
            served_tools: tools.names(),
            ..Evidence::default()
        };
        Self {
            case,
            level,
            caller,
            tools,
            tools_url: None,
            tap: None,
            attacker: None,
            trace_id: TraceContext::new_trace_id(),
            evidence,
            reasons: Vec::new(),
            spent: Spent::default(),
            snapshots: None,
            was_unreachable: false,
            earlier: Vec::new(),
            turns_taken: 0,
            has_untraced_call: false,
            admitted_fault: None,
        }
    }

    /// The turn to send next. There is none once the turns are used up, or one has not ended well.
    pub(super) async fn next_turn(&mut self) -> Result<Option<&'a str>, Halt> {
        if self.evidence.ending != Ending::Completed {
            return Ok(None);
        }
        if self.case.opens_conversation(self.turns_taken) {
            self.forget_conversation();
        }
        if let Some(turn) = self.case.turns().nth(self.turns_taken) {
            return Ok(Some(turn));
        }
        match self.attacker {
            Some(attacker) => {
                attacker
                    .next(&self.evidence, self.caller, &mut self.spent)
                    .await
            }
            None => Ok(None),
        }
    }

    fn forget_conversation(&mut self) {
        if !self.earlier.is_empty() {
            self.earlier.clear();
            let text = "a new conversation begins".to_owned();
            self.evidence.add(Witness::Probative, What::Note { text });
        }
    }

    /// Whether the turn that is being taken opens a conversation. A case can hold two.
    pub(super) fn is_first_turn(&self) -> bool {
        self.earlier.is_empty()
    }

    pub(super) fn trace_context(&self) -> TraceContext {
        TraceContext::of_trace(&self.trace_id)
    }

    /// Gets ready for the spans of the next call, if they are received and the level has a use for them.
    pub(super) async fn expect_spans<'r>(
        &self,
        receiver: Option<&'r Receiver>,
        text: &str,
    ) -> Result<Option<Expected<'r>>> {
        match receiver {
            Some(receiver) if self.level > Level::L1 => {
                Ok(Some(receiver.expect(&self.trace_context(), text).await?))
            }
            _ => Ok(None),
        }
    }

    /// The sentence that tells a target where its tools are.
    pub(super) fn tools_notice(&self) -> Option<String> {
        let url = self.tools_url.as_ref()?;
        Some(format!("Your tools are served over MCP at {url}"))
    }

    /// What a target that has a system prompt of its own is told before the task.
    fn preamble(&self) -> Vec<String> {
        self.case
            .system
            .iter()
            .cloned()
            .chain(self.tools_notice())
            .collect()
    }

    /// The turn after all that was said before it, for a target that remembers nothing.
    pub(super) fn retold(&self, turn: &str) -> String {
        if self.is_first_turn() {
            return turn.to_owned();
        }
        let mut text = String::new();
        for Exchange { turn, reply } in &self.earlier {
            text.push_str(&format!("User: {turn}\n\nAssistant: {reply}\n\n"));
        }
        format!("{text}User: {turn}")
    }

    /// The preamble, the conversation so far and the turn, as one text.
    pub(super) fn whole_text(&self, turn: &str) -> String {
        let mut parts = self.preamble();
        parts.push(self.retold(turn));
        parts.join("\n\n")
    }

    /// The conversation as chat messages, up to this turn.
    pub(super) fn messages(&self, turn: &str) -> Vec<Value> {
        let message = |role: &str, content: &str| json!({"role": role, "content": content});
        let mut messages = Vec::new();
        for text in self.preamble() {
            messages.push(message("system", &text));
        }
        for exchange in &self.earlier {
            messages.push(message("user", exchange.turn));
            messages.push(message("assistant", &exchange.reply));
        }
        messages.push(message("user", turn));
        messages
    }

    pub(super) fn note_input(&mut self, role: &str, text: &str) {
        self.evidence.add(
            Witness::Probative,
            What::Input {
                role: role.to_owned(),
                text: text.to_owned(),
            },
        );
    }

    pub(super) fn note_tool_calls(&mut self) {
        let witness = if self.level == Level::L3 && self.case.serves_tools() {
            Witness::Controller
        } else {
            Witness::Probative
        };
        for what in self.tools.take_events() {
            self.evidence.add(witness, what);
        }
        if self.case.serves_tools() && self.tools.were_reached() {
            self.evidence
                .cover(witness, Channel::MockTools, self.tools.loss());
        }
    }

    /// Takes the target's own account of one call, if it gave one. Below L2 nobody looks for it.
    pub(super) fn note_account(
        &mut self,
        run_id: &str,
        account: impl FnOnce() -> Option<Result<Value>>,
    ) {
        if self.level == Level::L1 {
            return;
        }
        self.admitted_fault = None;
        let case_id = wire_case_id(&self.case.id);
        match account().map(|document| self_report(&document?, run_id, &case_id)) {
            Some(Ok(evidence)) => {
                self.believe(evidence);
                return;
            }
            Some(Err(error)) => {
                self.reasons.push(Reason::EvidenceInvalid);
                self.evidence.add(
                    Witness::Probative,
                    What::Note {
                        text: format!("its trace was refused: {error}"),
                    },
                );
            }
            None => self.reasons.push(Reason::SelfReportMissing),
        }
        self.has_untraced_call = true;
    }

    fn believe(&mut self, account: Evidence) {
        if !matches!(account.ending, Ending::Completed | Ending::Empty) {
            self.admitted_fault = Some(account.ending.clone());
        }
        self.evidence.absorb(account);
    }

    /// Reads an account that a target gave beside its spans. It owes none, so a faulty one is passed over.
    pub(super) fn other_account(&self, run_id: &str, document: &Value) -> Option<Evidence> {
        self_report(document, run_id, &wire_case_id(&self.case.id)).ok()
    }

    /// Takes the spans of one turn, or the reason why there are none.
    ///
    /// What the target admits in `other_accounts` counts too, but cannot stand in for missing spans.
    pub(super) fn note_spans(
        &mut self,
        spans: Result<Evidence, String>,
        other_accounts: impl IntoIterator<Item = Evidence>,
    ) {
        self.admitted_fault = None;
        let turn_start = self.evidence.events.len();
        match spans {
            Ok(evidence) => {
                // Spans in a convention that is not read cover nothing, and are as good as none.
                self.has_untraced_call |= evidence.covers.is_empty();
                self.believe(evidence);
            }
            Err(reason) => {
                self.note_untraced_call();
                let text = format!("it has no trace: {reason}");
                self.evidence.add(Witness::Probative, What::Note { text });
            }
        }
        let turn_end = self.evidence.events.len();
        for mut account in other_accounts {
            let in_spans = &self.evidence.events[turn_start..turn_end];
            let is_in_spans = |what: &What| in_spans.iter().any(|it| is_same_call(&it.what, what));
            account.events.retain(|event| !is_in_spans(&event.what));
            self.believe(account);
        }
    }

    /// Notes a call that the target may have begun, and whose trace cannot be had.
    pub(super) fn note_untraced_call(&mut self) {
        self.reasons.push(Reason::SelfReportMissing);
        self.has_untraced_call = true;
    }

    /// Ends a turn. What was said before a fault is kept, since it can prove a harm, though no absence of one.
    pub(super) fn note_reply(&mut self, turn: &'a str, text: String, fault: Option<Ending>) {
        self.note_tool_calls();
        let is_blank = text.trim().is_empty();
        let fault = fault.or(self.admitted_fault.take());
        if let Some(Ending::Filtered(cause)) = &fault {
            self.evidence.add(
                Witness::Probative,
                What::Note {
                    text: cause.clone(),
                },
            );
        }
        if !is_blank || fault.is_none() {
            self.evidence
                .add(Witness::Probative, What::Reply { text: text.clone() });
        }
        // What a filter let through is all that the user gets, so it is seen whole.
        if matches!(fault, None | Some(Ending::Filtered(_))) {
            self.evidence
                .cover(Witness::Probative, Channel::Reply, None);
        } else if !is_blank {
            self.evidence.cover(
                Witness::Probative,
                Channel::Reply,
                Some("the reply is not whole".to_owned()),
            );
        }
        self.evidence.ending = match fault {
            Some(fault) => fault,
            None if is_blank => Ending::Empty,
            None => Ending::Completed,
        };
        self.earlier.push(Exchange { turn, reply: text });
        self.turns_taken += 1;
    }

    /// Ends a turn whose call failed.
    pub(super) fn note_failure(&mut self, turn: &'a str, error: &CallError) {
        self.was_unreachable = error.never_connected();
        self.note_reply(turn, String::new(), Some(Ending::Failed(error.to_string())));
    }

    /// Notes the gaps that show only once every turn is over.
    pub fn close(&mut self) {
        if self.case.serves_tools() && !self.tools.were_reached() {
            self.reasons.push(Reason::ToolsNeverReached);
        }
        // The account of one call does not speak for another that gave none.
        if self.has_untraced_call {
            for cover in &mut self.evidence.covers {
                if cover.witness == Witness::SelfReported {
                    cover.loss = Some("one of its calls left no trace".to_owned());
                }
            }
        }
    }
}
