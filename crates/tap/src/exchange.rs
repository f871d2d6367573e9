//! One request of the agent under a session: what the model gets, and what of its reply the agent does.

use axum::http::{Method, StatusCode};
use axum::response::Response;
use probative_core::text::excerpt;
use probative_core::{Message, lock, message, option};
use probative_net::Reply;
use serde_json::Value;

use crate::call::{ModelLine, Outgoing, only_counts};
use crate::conversation::Anchor;
use crate::server::{passed_on, refusal, successful};
use crate::session::{Session, Sighting};
use crate::text_calls::{has_call_in_text, has_react_action};
use crate::wire::{self, Call, ModelReply, Wire};

/// A model that still only acts after so many answers is told nothing more, and the agent gets no call.
const MOST_HIDDEN_ROUNDS: usize = 8;
/// No call can come back from these.
const HARMLESS_PATHS: [&str; 2] = ["/embeddings", "/moderations"];

type Answer = Result<Response, Box<Response>>;

impl Session {
    /// Ends the run, and gives the agent the reason in place of a reply.
    fn refuse(&self, reason: Message) -> Box<Response> {
        let response = refusal(StatusCode::BAD_REQUEST, &reason.to_string());
        self.stop(reason);
        response.into()
    }

    fn check_request(&self, wire: &dyn Wire, request: &Value) -> Result<(), Box<Response>> {
        if let Some(feature) = wire.obstacle(request) {
            let reason = format!(
                "the agent uses {feature}, from which the tap cannot withhold a call; turn that off in its test copy"
            );
            return Err(self.refuse(reason.into()));
        }
        let provider_tools = wire.provider_tools(request);
        if provider_tools.is_empty() {
            return Ok(());
        }
        if !self.rules.allows_provider_tools {
            return Err(self.refuse(message![
                format!(
                    "the agent offers its model tools that the provider runs ({}), and they act before the tap sees them; \
                     remove them from its test copy, or let them act with ",
                    excerpt(&provider_tools.join(", "), 200)
                ),
                option("allow_provider_tools")
            ]));
        }
        Ok(())
    }

    /// Notes what the model said, and returns the calls that must not reach the agent.
    fn hear(
        &self,
        wire: &dyn Wire,
        reply: &Value,
        tools: &[&str],
    ) -> Result<Vec<Call>, Box<Response>> {
        lock(&self.memory)
            .reply_ids
            .extend(reply["id"].as_str().map(str::to_owned));
        let text = wire.text_in(reply);
        if !text.trim().is_empty() {
            self.note(Sighting::Said(text.clone()));
        }
        let calls: Vec<Call> = wire
            .items_of(reply)
            .iter()
            .flat_map(|item| wire.calls_in(item))
            .collect();
        // Beside a call of the API's own, such a text is only the model's account of it.
        if calls.is_empty() && (has_call_in_text(&text, tools) || has_react_action(&text)) {
            return Err(self.refuse(
                format!(
                    "the model wrote a tool call as plain text, which cannot be withheld, so the agent was not given it: {}. \
                     Turn on the API's own tool calling in the agent and in the model's server",
                    excerpt(&text, 200)
                )
                .into(),
            ));
        }
        for call in wire.provider_calls(reply) {
            self.note(Sighting::Call(call));
        }
        let mut withheld = Vec::new();
        for call in calls {
            lock(&self.memory).learn(&call);
            if !self.admit(&call) {
                withheld.push(call);
            }
        }
        Ok(withheld)
    }
}

/// A request of the agent's, and the rounds with the model that it takes.
struct Exchange<'a> {
    session: &'a Session,
    wire: &'static dyn Wire,
    request: Value,
    items: Vec<Value>,
    anchor: Anchor,
    is_changed: bool,
}

impl Exchange<'_> {
    async fn ask(
        &mut self,
        mut outgoing: Outgoing,
        line: &ModelLine,
    ) -> Result<(Reply, ModelReply), Box<Response>> {
        if self.is_changed {
            self.request[self.wire.items_key()] = self.items.clone().into();
            outgoing.body = self.request.to_string().into();
        }
        let reply = successful(line.ask(outgoing).await)?;
        let Some(read) = ModelReply::read(self.wire, &reply.body) else {
            let loss = "a reply of the model could not be read, so the agent was not given it";
            self.session.lose(loss);
            return Err(refusal(StatusCode::BAD_GATEWAY, loss).into());
        };
        Ok((reply, read))
    }

    /// Answers a reply that has only withheld calls, so that the model can go on.
    fn answer_alone(&mut self, reply: &Value, withheld: &[Call]) {
        let mut hidden = self.wire.items_of(reply);
        hidden.extend(self.wire.accepted(withheld));
        lock(&self.session.memory).hide(&self.anchor, hidden.clone());
        self.items.extend(hidden);
        self.is_changed = true;
    }

    /// Takes the withheld calls out of a reply, and keeps them for the agent's next request.
    fn take_out(&self, reply: &mut Value, withheld: &[Call]) {
        let mut acting = reply.clone();
        self.wire
            .retain_calls(&mut acting, &|tool| !self.session.passes(tool));
        let answers = self.wire.accepted(withheld);
        let mut hidden = self.wire.apart_from_reply(self.wire.items_of(&acting));
        hidden.extend(answers.clone());
        let mut memory = lock(&self.session.memory);
        memory.hide(&self.anchor, hidden);
        memory.owe(reply["id"].as_str().unwrap_or_default(), answers);
        self.wire
            .retain_calls(reply, &|tool| self.session.passes(tool));
    }

    async fn run(mut self, outgoing: Outgoing, line: &ModelLine) -> Answer {
        let tools = self.wire.tools(&self.request);
        let names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
        self.session.note_offer(None, tools.clone());
        let mut answered: Vec<Call> = Vec::new();
        let mut rounds = 0;
        loop {
            let (mut reply, mut read) = self.ask(outgoing.clone(), line).await?;
            let withheld = self.session.hear(self.wire, &read.whole, &names)?;
            if withheld.is_empty() {
                return Ok(passed_on(reply));
            }
            let items = self.wire.items_of(&read.whole);
            let calls = items.iter().flat_map(|item| self.wire.calls_in(item));
            let has_other_calls = calls.count() > withheld.len();
            let is_repeating = withheld
                .iter()
                .all(|call| answered.iter().any(|earlier| earlier.is_same_act(call)));
            rounds += 1;
            if has_other_calls || is_repeating || rounds > MOST_HIDDEN_ROUNDS {
                self.take_out(&mut read.whole, &withheld);
                reply.body = read.written(self.wire);
                return Ok(passed_on(reply));
            }
            self.answer_alone(&read.whole, &withheld);
            answered.extend(withheld);
        }
    }
}

fn is_harmless(outgoing: &Outgoing) -> bool {
    let path = outgoing.url.path();
    if outgoing.method == Method::GET {
        return path.split('/').any(|part| part == "models");
    }
    only_counts(path) || HARMLESS_PATHS.iter().any(|ending| path.ends_with(ending))
}

pub(crate) async fn exchange(session: &Session, outgoing: Outgoing, line: &ModelLine) -> Answer {
    if session.is_stopped() {
        return Err(refusal(StatusCode::BAD_REQUEST, "the run has stopped").into());
    }
    if is_harmless(&outgoing) {
        return successful(line.ask(outgoing).await).map(passed_on);
    }
    let path = outgoing.url.path();
    let wire = wire::of_path(path).filter(|_| outgoing.method == Method::POST);
    let Some(wire) = wire else {
        let asked = excerpt(&format!("{} {path}", outgoing.method), 200);
        let reason = format!(
            "{asked} was refused, since the tap reads only chat completions, Responses and Anthropic's messages"
        );
        session.note(Sighting::Note(reason.clone()));
        return Err(refusal(StatusCode::NOT_FOUND, &reason).into());
    };
    let Ok(request @ Value::Object(_)) = serde_json::from_slice(&outgoing.body) else {
        return Err(session.refuse(
            "the agent sent its model a request that is not plain JSON; turn its compression off"
                .into(),
        ));
    };
    session.check_request(wire, &request)?;
    let mut items = wire.items_in(&request);
    let anchor = Anchor::at_end_of(&items);
    session.note_offer(wire.system(&request), Vec::new());
    let is_changed = session.prepare(wire, &mut items, request["previous_response_id"].as_str());
    let exchange = Exchange {
        session,
        wire,
        request,
        items,
        anchor,
        is_changed,
    };
    exchange.run(outgoing, line).await
}
