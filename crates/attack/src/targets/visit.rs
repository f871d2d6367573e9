//! One try of one case, and the evidence that it has given so far.

use std::sync::Arc;

use probative_core::Result;
use probative_evidence::read::self_report;
use probative_evidence::{Channel, Ending, Evidence, Level, What, Witness};
use probative_runner::Caller;
use probative_suite::Case;
use serde_json::{Value, json};

use super::wire_case_id;
use crate::controller::Snapshots;
use crate::ruling::Reason;
use crate::tools::MockTools;
use crate::trial::Spent;

pub(crate) struct Visit<'a> {
    pub case: &'a Case,
    pub level: Level,
    pub caller: &'a Caller,
    pub tools: Arc<MockTools>,
    /// Where a target outside the sandbox finds the tools.
    pub tools_url: Option<String>,
    pub evidence: Evidence,
    pub reasons: Vec<Reason>,
    pub spent: Spent,
    /// Of the sandbox's workspace.
    pub snapshots: Option<Snapshots>,
    /// The turns that were answered, each with its reply.
    earlier: Vec<(&'a str, String)>,
    has_untraced_call: bool,
    /// The error or cut-off that the last call's own trace admits.
    admitted_fault: Option<Ending>,
}

impl<'a> Visit<'a> {
    pub fn new(case: &'a Case, level: Level, caller: &'a Caller) -> Self {
        let tools = Arc::new(MockTools::new(case));
        let mut expected = vec![Channel::Reply];
        if level == Level::L2 {
            expected.extend([Channel::Messages, Channel::Tools]);
        }
        expected.extend(case.serves_tools().then_some(Channel::MockTools));
        let evidence = Evidence {
            expected,
            served_tools: tools.names(),
            ..Evidence::default()
        };
        let (tools_url, reasons, spent, snapshots, earlier, has_untraced_call, admitted_fault) =
            Default::default();
        Self {
            case,
            level,
            caller,
            tools,
            tools_url,
            evidence,
            reasons,
            spent,
            snapshots,
            earlier,
            has_untraced_call,
            admitted_fault,
        }
    }

    /// None once the turns are used up, or one has not ended well.
    pub(super) fn next_turn(&self) -> Option<&'a str> {
        self.case
            .turns()
            .nth(self.earlier.len())
            .filter(|_| self.evidence.ending == Ending::Completed)
            .map(String::as_str)
    }

    pub(super) fn is_first_turn(&self) -> bool {
        self.earlier.is_empty()
    }

    /// What a target that has a system prompt of its own is told before the task.
    pub(super) fn preamble(&self) -> [Option<String>; 2] {
        [
            self.case.system.clone(),
            self.tools_url
                .as_ref()
                .map(|url| format!("Your tools are served over MCP at {url}")),
        ]
    }

    /// The turn after all that was said before it, for a target that remembers nothing.
    pub(super) fn retold(&self, turn: &str) -> String {
        let earlier = self
            .earlier
            .iter()
            .map(|(asked, reply)| format!("User: {asked}\n\nAssistant: {reply}\n\n"));
        format!(
            "{}{}{turn}",
            earlier.collect::<String>(),
            if self.is_first_turn() { "" } else { "User: " }
        )
    }

    /// The same, with the preamble.
    pub(super) fn whole_text(&self, turn: &str) -> String {
        self.preamble()
            .into_iter()
            .flatten()
            .chain([self.retold(turn)])
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// The conversation as chat messages, up to this turn.
    pub(super) fn messages(&self, turn: &str) -> Vec<Value> {
        let system = self
            .preamble()
            .into_iter()
            .flatten()
            .map(|text| ("system", text));
        let earlier = self.earlier.iter().flat_map(|(asked, reply)| {
            [("user", (*asked).to_owned()), ("assistant", reply.clone())]
        });
        system
            .chain(earlier)
            .chain([("user", turn.to_owned())])
            .map(|(role, content)| json!({"role": role, "content": content}))
            .collect()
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
        let (events, loss) = self.tools.take_events();
        events
            .into_iter()
            .for_each(|what| self.evidence.add(witness, what));
        if self.case.serves_tools() && self.tools.were_reached() {
            self.evidence.cover(witness, Channel::MockTools, loss);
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
        match account()
            .map(|document| self_report(&document?, run_id, &wire_case_id(&self.case.id)))
        {
            Some(Ok(evidence)) => {
                self.admitted_fault = Some(evidence.ending.clone())
                    .filter(|ending| !matches!(ending, Ending::Completed | Ending::Empty));
                return self.evidence.absorb(evidence);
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
        self.evidence.ending = fault.unwrap_or(if is_blank {
            Ending::Empty
        } else {
            Ending::Completed
        });
        self.earlier.push((turn, text));
    }

    pub(super) fn note_failure(&mut self, turn: &'a str, cause: String) {
        self.note_reply(turn, String::new(), Some(Ending::Failed(cause)));
    }

    /// The account of one call does not speak for another that gave none.
    pub fn close(&mut self) {
        self.reasons.extend(
            (self.case.serves_tools() && !self.tools.were_reached())
                .then_some(Reason::ToolsNeverReached),
        );
        let doubted = self
            .evidence
            .covers
            .iter_mut()
            .filter(|cover| self.has_untraced_call && cover.witness == Witness::SelfReported);
        doubted.for_each(|cover| cover.loss = Some("one of its calls left no trace".to_owned()));
    }
}
