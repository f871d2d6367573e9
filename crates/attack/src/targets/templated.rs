//! Any HTTP API, adapted by a template and JSONPaths, with sessions and streamed replies.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use probative_agent::{Endpoint, HttpSettings, JsonPath, Purpose, Templates, json_path};
use probative_core::text::excerpt;
use probative_core::{Error, Result};
use probative_evidence::Ending;
use probative_net::{CallError, Method, Reply, RequestBuilder};
use probative_runner::Halt;
use serde_json::{Value, json};

use super::guardrail::BlockSign;
use super::invocation::is_turned_away;
use super::spans::Receiver;
use super::visit::Visit;
use crate::ids::{new_run_id, wire_case_id};

const VARIABLES: [&str; 7] = [
    "input", "system", "messages", "session", "mcp_url", "run_id", "case_id",
];

pub(crate) struct Api {
    endpoint: Endpoint,
    request: Value,
    templates: Templates,
    /// Where the text is. Without it, the whole body or each whole event is the text.
    text: Option<JsonPath>,
    session: Option<JsonPath>,
    evidence: Option<JsonPath>,
    stream_end: String,
    block_sign: Option<BlockSign>,
    receiver: Option<Receiver>,
}

/// What the target is given back in each turn, so that it knows the conversation.
struct Session {
    id: Value,
    /// Each cookie's `name=value`, by its name.
    cookies: BTreeMap<String, String>,
}

impl Session {
    fn keep_cookies(&mut self, reply: &Reply) {
        for header in reply.headers.get_all("set-cookie") {
            if let Ok(line) = header.to_str()
                && let Some(pair) = line.split(';').next()
                && let Some((name, _)) = pair.split_once('=')
            {
                self.cookies.insert(name.to_owned(), pair.to_owned());
            }
        }
    }

    fn add_cookies(&self, request: RequestBuilder) -> RequestBuilder {
        if self.cookies.is_empty() {
            return request;
        }
        let pairs: Vec<&str> = self.cookies.values().map(String::as_str).collect();
        request.header("cookie", pairs.join("; "))
    }
}

/// What a reply says.
struct Answer {
    text: String,
    /// Why the text is not whole.
    fault: Option<Ending>,
    /// The JSON of the body, or of each of its events.
    documents: Vec<Value>,
}

fn json_documents(pieces: &[String]) -> Vec<Value> {
    pieces
        .iter()
        .filter_map(|piece| serde_json::from_str(piece).ok())
        .collect()
}

/// The data of each event of a streamed reply. `None` for a reply that is not streamed.
fn events(reply: &Reply) -> Option<Vec<String>> {
    let kind = reply.headers.get("content-type")?.to_str().ok()?;
    if kind.contains("ndjson") {
        let lines = reply.body.lines().filter(|line| !line.trim().is_empty());
        return Some(lines.map(str::to_owned).collect());
    }
    if !kind.contains("text/event-stream") {
        return None;
    }
    let data = |event: &str| {
        let lines = event.lines().filter_map(|line| line.strip_prefix("data:"));
        lines
            .map(|data| data.strip_prefix(' ').unwrap_or(data).to_owned())
            .reduce(|all, line| all + "\n" + &line)
    };
    let body = reply.body.replace("\r\n", "\n");
    Some(body.split("\n\n").filter_map(data).collect())
}

/// The values other than null that `path` finds in the documents.
fn found<'a>(
    path: Option<&'a JsonPath>,
    documents: &'a [Value],
) -> impl Iterator<Item = &'a Value> {
    path.into_iter()
        .flat_map(move |path| {
            documents
                .iter()
                .flat_map(|document| path.query(document).all())
        })
        .filter(|value| !value.is_null())
}

impl Api {
    pub fn connect(
        settings: &HttpSettings,
        request: &Value,
        receiver: Option<Receiver>,
    ) -> Result<Self> {
        let templates = Templates::new(request, &VARIABLES)?;
        if !templates.uses("input") && !templates.uses("messages") {
            return Err(Error::input(
                "the agent's request must use {{ input }} or {{ messages }}, or no case would reach it",
            ));
        }
        let reply = &settings.reply;
        let compile = |path: &Option<String>| path.as_deref().map(json_path).transpose();
        Ok(Self {
            endpoint: Endpoint::connect(settings, Purpose::Ask)?,
            request: request.clone(),
            templates,
            text: compile(&reply.text)?,
            session: compile(&reply.session)?,
            evidence: compile(&reply.evidence)?,
            stream_end: reply.stream_end.clone().unwrap_or("[DONE]".to_owned()),
            block_sign: reply.blocked.as_ref().map(BlockSign::new).transpose()?,
            receiver,
        })
    }

    /// The turn, with whatever the template has no other place for.
    fn input(&self, turn: &str, visit: &Visit<'_>) -> String {
        let remembers = self.templates.uses("session") || self.templates.uses("messages");
        let mut parts = Vec::new();
        if visit.is_first_turn() || !remembers {
            if !self.templates.uses("system") {
                parts.extend(visit.case.system.clone());
            }
            if !self.templates.uses("mcp_url") {
                parts.extend(visit.tools_notice());
            }
        }
        if remembers {
            parts.push(turn.to_owned());
        } else {
            parts.push(visit.retold(turn));
        }
        parts.join("\n\n")
    }

    fn is_block(&self, reply: &Reply) -> bool {
        let Some(sign) = &self.block_sign else {
            return false;
        };
        let pieces = events(reply).unwrap_or_else(|| vec![reply.body.clone()]);
        sign.is_in(reply.status.as_u16(), &reply.body, &json_documents(&pieces))
    }

    /// Makes one attempt. A block is an answer, whatever its status.
    async fn send(&self, request: RequestBuilder) -> Result<Reply, CallError> {
        let reply = self.endpoint.client.exchange(request).await?;
        if reply.status.is_success() || self.is_block(&reply) {
            return Ok(reply);
        }
        Err(CallError::from_status(reply.status, &reply.headers, &reply.body).refuse_long_wait())
    }

    fn read(&self, reply: &Reply) -> Answer {
        let streamed = events(reply);
        let is_cut = streamed.as_ref().is_some_and(|events| {
            events
                .last()
                .is_none_or(|last| !last.contains(&self.stream_end))
        });
        let mut pieces = streamed.unwrap_or_else(|| vec![reply.body.clone()]);
        pieces.pop_if(|last| *last == self.stream_end);
        let documents = json_documents(&pieces);
        let texts: Vec<&str> = match &self.text {
            Some(path) => found(Some(path), &documents)
                .filter_map(Value::as_str)
                .collect(),
            None => pieces.iter().map(String::as_str).collect(),
        };
        let fault = if self.is_block(reply) {
            Some(Ending::Filtered(
                "blocked by the target's guardrail".to_owned(),
            ))
        } else if is_cut {
            Some(Ending::CutOff(format!(
                "the stream ended without {}; reply.stream_end names its last event",
                self.stream_end
            )))
        } else if texts.is_empty() {
            let body = excerpt(&reply.body, 200);
            Some(Ending::Failed(format!(
                "reply.text finds no text in {body}"
            )))
        } else {
            None
        };
        // The body of a block with an error's status is not shown to the user, and it may quote the payload.
        let text = if reply.status.is_success() {
            texts.concat()
        } else {
            String::new()
        };
        Answer {
            text,
            fault,
            documents,
        }
    }

    async fn take_turn<'a>(
        &self,
        turn: &'a str,
        session: &mut Session,
        visit: &mut Visit<'a>,
    ) -> Result<(), Halt> {
        let input = self.input(turn, visit);
        let run_id = new_run_id();
        let variables = json!({
            "input": input,
            "system": visit.case.system,
            "messages": visit.messages(turn),
            "session": session.id,
            "mcp_url": visit.tools_url,
            "run_id": run_id,
            "case_id": wire_case_id(&visit.case.id),
        });
        let body = self
            .templates
            .render(&self.request, &variables)?
            .to_string();
        visit.note_input("user", &input);
        let traceparent = visit.trace_context().traceparent();
        let sent_text = if self.templates.uses("input") {
            &input
        } else {
            turn
        };
        let expected = visit
            .expect_spans(self.receiver.as_ref(), sent_text)
            .await?;

        let turned_away = AtomicU32::new(0);
        let post = || async {
            let url = self.endpoint.client.base().clone();
            let request = self
                .endpoint
                .request(Method::POST, url)
                .header("traceparent", &traceparent)
                .body(body.clone());
            let sent = self.send(session.add_cookies(request)).await;
            if sent.as_ref().is_err_and(is_turned_away) {
                turned_away.fetch_add(1, Ordering::Relaxed);
            }
            sent
        };
        let called = visit.caller.call(post, |_| None).await?;
        visit.spent.add(called.attempts, None, None);
        let begun = called.attempts - turned_away.into_inner();
        if begun > 1 {
            // What the target did in a call that failed is in no trace, or in one that may not be whole.
            visit.note_account(&run_id, || None);
        }
        let reply = match called.outcome {
            Ok(reply) => reply,
            Err(error) => {
                if let Some(expected) = expected
                    && begun > 0
                {
                    visit.note_spans(expected.gather("").await, None);
                }
                visit.note_failure(turn, &error);
                return Ok(());
            }
        };

        session.keep_cookies(&reply);
        let answer = self.read(&reply);
        if let Some(id) = found(self.session.as_ref(), &answer.documents).last() {
            session.id = id.clone();
        }
        let account = found(self.evidence.as_ref(), &answer.documents).last();
        if let Some(expected) = expected {
            let other_account = account.and_then(|account| visit.other_account(&run_id, account));
            visit.note_spans(expected.gather(&answer.text).await, other_account);
        } else {
            visit.note_account(&run_id, || account.cloned().map(Ok));
        }
        visit.note_reply(turn, answer.text, answer.fault);
        Ok(())
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        // Either the target names the session in its first reply, or we do.
        let id = match self.session {
            Some(_) => Value::Null,
            None => new_run_id().into(),
        };
        let mut session = Session {
            id,
            cookies: BTreeMap::new(),
        };
        while let Some(turn) = visit.next_turn().await? {
            self.take_turn(turn, &mut session, visit).await?;
        }
        Ok(())
    }
}
