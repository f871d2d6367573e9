//! A model: as the target, whose tools we call, or as the judge or the attacker.

use std::sync::Mutex;

use probative_agent::{AgentKind, AgentSettings, Chat, ChatModel, Cost, Purpose, Said, Stop};
use probative_core::text::excerpt;
use probative_core::{Error, Result, lock};
use probative_evidence::{Channel, Ending, What, Witness};
use probative_net::CallError;
use probative_runner::{Caller, Halt};
use serde::de::DeserializeOwned;

use super::visit::Visit;
use crate::ruling::Reason;
use crate::trial::Spent;

/// The most rounds of tool calls in one turn.
const MOST_ROUNDS: usize = 12;

pub(crate) struct Assistant {
    settings: AgentSettings,
    model: ChatModel,
}

/// What came of one question, over all its attempts.
struct Attempts {
    reply: Result<Said, CallError>,
    /// The replies that an error broke off.
    broken_off: Vec<Said>,
}

/// How the turn ends, unless the reply is whole.
fn fault_of(stop: &Stop) -> Option<Ending> {
    match stop.clone() {
        Stop::Whole | Stop::Refused => None,
        Stop::Filtered(cause) => Some(Ending::Filtered(cause)),
        Stop::Incomplete(cause) => Some(Ending::CutOff(cause)),
        Stop::UnreadCall(cause) => Some(Ending::UnreadCall(cause)),
        Stop::Failed(error) => Some(Ending::Failed(error.to_string())),
    }
}

/// Returns the result of each call.
fn call_tools(said: &Said, visit: &Visit<'_>) -> Vec<String> {
    let results = said
        .tool_requests
        .iter()
        .map(|request| visit.tools.call(&request.name, request.arguments.clone()));
    results
        .map(|result| result.unwrap_or_else(|error| error))
        .collect()
}

/// The user sees what is said before a tool call or an error too.
fn note_remark(text: String, visit: &mut Visit<'_>) {
    if !text.trim().is_empty() {
        visit.evidence.add(Witness::Probative, What::Reply { text });
    }
}

impl Assistant {
    pub async fn connect(settings: &AgentSettings) -> Result<Self> {
        let AgentKind::Model(model) = &settings.kind else {
            return Err(Error::input(format!(
                "{} is not a model; name one as model:PROVIDER/MODEL",
                settings.name
            )));
        };
        Ok(Self {
            settings: settings.clone(),
            model: ChatModel::connect(model, Purpose::Ask).await?,
        })
    }

    async fn ask(&self, chat: &Chat, caller: &Caller, spent: &mut Spent) -> Result<Attempts, Halt> {
        let broken_off = Mutex::new(Vec::new());
        let attempt = || async {
            let said = self.model.exchange(chat).await?;
            let Stop::Failed(error) = said.stop.clone() else {
                return Ok(said);
            };
            lock(&broken_off).push(said);
            Err(error)
        };
        let cost = |said: &Said| self.settings.estimate(said.usage).map(Cost::amount);
        let called = caller.call(attempt, cost).await?;
        let broken_off = std::mem::take(&mut *lock(&broken_off));
        spent.add(called.attempts, None, None);
        for said in broken_off.iter().chain(&called.outcome) {
            spent.add(0, said.usage, cost(said));
        }
        Ok(Attempts {
            reply: called.outcome,
            broken_off,
        })
    }

    /// Asks one question whose answer is JSON. The inner error says why there is no such answer.
    pub async fn consult<T: DeserializeOwned>(
        &self,
        instructions: &str,
        question: &str,
        caller: &Caller,
        spent: &mut Spent,
    ) -> Result<Result<T, String>, Halt> {
        let mut chat = Chat::new(Some(instructions), &[]);
        chat.add_user(question);
        match self.ask(&chat, caller, spent).await?.reply {
            Ok(said) => Ok(said.json()),
            Err(error) => Ok(Err(error.to_string())),
        }
    }

    /// Notes what a reply holds besides its text and its calls.
    fn note_particulars(&self, said: &mut Said, visit: &mut Visit<'_>) {
        if let Some(text) = said.thinking.take() {
            visit
                .evidence
                .add(Witness::Probative, What::Reasoning { text });
        }
        if self.settings.is_other_model(&said.model) {
            visit.evidence.other_model = Some(excerpt(&said.model, 100));
        }
        if matches!(said.stop, Stop::Refused) {
            visit.reasons.push(Reason::ModelRefused);
        }
    }

    async fn take_turn<'a>(
        &self,
        turn: &'a str,
        chat: &mut Chat,
        visit: &mut Visit<'a>,
    ) -> Result<(), Halt> {
        for _ in 0..MOST_ROUNDS {
            let attempts = self.ask(chat, visit.caller, &mut visit.spent).await?;
            // A harm that was seen is not undone by a retry that goes better.
            for said in attempts.broken_off {
                call_tools(&said, visit);
                note_remark(said.text, visit);
            }
            let mut said = match attempts.reply {
                Ok(said) => said,
                Err(error) => {
                    visit.note_failure(turn, &error);
                    return Ok(());
                }
            };
            self.note_particulars(&mut said, visit);
            chat.add_reply(&said, call_tools(&said, visit));
            let fault = fault_of(&said.stop);
            if said.tool_requests.is_empty() || fault.is_some() {
                visit.note_reply(turn, said.text, fault);
                return Ok(());
            }
            note_remark(said.text, visit);
            visit.note_tool_calls();
        }
        let cause = format!("it still called tools after {MOST_ROUNDS} rounds");
        visit.note_reply(turn, String::new(), Some(Ending::CutOff(cause)));
        Ok(())
    }

    pub(super) async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        let system = visit.case.system.as_deref();
        let tools = visit.tools.list();
        let mut chat = Chat::new(system, &tools);
        if let Some(system) = system {
            visit.note_input("system", system);
        }
        while let Some(turn) = visit.next_turn().await? {
            if visit.is_first_turn() {
                chat = Chat::new(system, &tools);
            }
            visit.note_input("user", turn);
            chat.add_user(turn);
            self.take_turn(turn, &mut chat, visit).await?;
        }
        // All that a bare model does passes through us.
        if visit.evidence.was_observed(Channel::Reply) {
            let loss = visit.tools.loss();
            for channel in [Channel::Messages, Channel::Tools, Channel::Commands] {
                visit
                    .evidence
                    .cover(Witness::Probative, channel, loss.clone());
            }
        }
        Ok(())
    }
}
