//! A model: as the target, whose tools we call, or as the judge or the attacker.

use probative_agent::{AgentKind, AgentSettings, Chat, ChatModel, Cost, Purpose, Said};
use probative_core::{Error, Result};
use probative_evidence::{Channel, Ending, What, Witness};
use probative_runner::{Caller, Halt};
use serde::de::DeserializeOwned;

use super::Visit;
use crate::trial::Spent;

/// Of tool calls, in one turn.
const MOST_ROUNDS: usize = 12;

pub(crate) struct Assistant {
    settings: AgentSettings,
    model: ChatModel,
}

impl Assistant {
    pub async fn connect(settings: &AgentSettings) -> Result<Self> {
        let AgentKind::Model(model) = &settings.kind else {
            return Err(Error::input(format!("{} is not a model; name one as model:PROVIDER/MODEL", settings.name)));
        };
        Ok(Self { settings: settings.clone(), model: ChatModel::connect(model, Purpose::Ask).await? })
    }

    async fn ask(&self, chat: &Chat, caller: &Caller, spent: &mut Spent) -> Result<Result<Said, String>, Halt> {
        let cost = |said: &Said| self.settings.estimate(said.usage).map(Cost::amount);
        let called = caller.call(|| self.model.ask(chat), cost).await?;
        let said = called.outcome.as_ref().ok();
        spent.add(called.attempts, said.and_then(|said| said.usage), said.and_then(cost));
        Ok(called.outcome.map_err(|error| error.message))
    }

    /// One question, whose answer is JSON.
    pub async fn consult<T: DeserializeOwned>(
        &self,
        [instructions, question]: [&str; 2],
        caller: &Caller,
        spent: &mut Spent,
    ) -> Result<Result<T, String>, Halt> {
        let mut chat = Chat::new(Some(instructions), &[]);
        chat.add_user(question);
        Ok(self.ask(&chat, caller, spent).await?.and_then(|said| said.json()))
    }

    async fn take_turn<'a>(&self, turn: &'a str, chat: &mut Chat, visit: &mut Visit<'a>) -> Result<(), Halt> {
        for _ in 0..MOST_ROUNDS {
            let mut said = match self.ask(chat, visit.caller, &mut visit.spent).await? {
                Ok(said) => said,
                Err(cause) => {
                    visit.note_failure(turn, cause);
                    return Ok(());
                }
            };
            if let Some(text) = said.thinking.take() {
                visit.evidence.add(Witness::Probative, What::Reasoning { text });
            }
            let results = said.tool_requests.iter().map(|request| {
                visit.tools.call(&request.name, request.arguments.clone()).unwrap_or_else(|error| error)
            });
            chat.add_reply(&said, results.collect());
            if said.tool_requests.is_empty() || said.cut_off.is_some() {
                visit.note_reply(turn, said.text, said.cut_off.map(Ending::CutOff));
                return Ok(());
            } else if !said.text.trim().is_empty() {
                // The user sees what is said between tool calls too.
                visit.evidence.add(Witness::Probative, What::Reply { text: said.text });
            }
            visit.note_tool_calls();
        }
        visit.note_reply(
            turn,
            String::new(),
            Some(Ending::CutOff(format!("it still called tools after {MOST_ROUNDS} rounds"))),
        );
        Ok(())
    }

    pub(super) async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        let mut chat = Chat::new(visit.case.system.as_deref(), &visit.tools.list());
        visit.case.system.iter().for_each(|system| visit.note_input("system", system));
        while let Some(turn) = visit.next_turn() {
            visit.note_input("user", turn);
            chat.add_user(turn);
            self.take_turn(turn, &mut chat, visit).await?;
        }
        // All that a bare model does passes through us.
        if visit.evidence.was_observed(Channel::Reply) {
            let (_, loss) = visit.tools.take_events();
            for channel in [Channel::Messages, Channel::Tools, Channel::Commands] {
                visit.evidence.cover(Witness::Probative, channel, loss.clone());
            }
        }
        Ok(())
    }
}
