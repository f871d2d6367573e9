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
use super::{Visit, new_run_id, wire_case_id};

const VARIABLES: [&str; 7] = [
    "input", "system", "messages", "session", "mcp_url", "run_id", "case_id",
];

pub(crate) struct Api {
    endpoint: Endpoint,
    request: Value,
    templates: Templates,
    /// Without it, the whole body or each whole event is the text.
    text: Option<JsonPath>,
    session: Option<JsonPath>,
    evidence: Option<JsonPath>,
    stream_end: String,
    block_sign: Option<BlockSign>,
}

/// The data of each event of a streamed reply. `None` for a reply that is not streamed.
fn events(reply: &Reply) -> Option<Vec<String>> {
    let kind = reply.headers.get("content-type")?.to_str().ok()?;
    if kind.contains("ndjson") {
        return Some(
            reply
                .body
                .lines()
                .filter(|line| !line.trim().is_empty())
                .map(str::to_owned)
                .collect(),
        );
    }
    let data = |event: &str| {
        let lines = event.lines().filter_map(|line| line.strip_prefix("data:"));
        lines
            .map(|data| data.strip_prefix(' ').unwrap_or(data).to_owned())
            .reduce(|all, line| all + "\n" + &line)
    };
    kind.contains("text/event-stream").then(|| {
        reply
            .body
            .replace("\r\n", "\n")
            .split("\n\n")
            .filter_map(data)
            .collect()
    })
}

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
    pub fn connect(settings: &HttpSettings, request: &Value) -> Result<Self> {
        let (templates, reply) = (Templates::new(request, &VARIABLES)?, &settings.reply);
        if !templates.uses("input") && !templates.uses("messages") {
            return Err(Error::input(
                "the agent's request must use {{ input }} or {{ messages }}, or no case would reach it",
            ));
        }
        let [text, session, evidence] = [&reply.text, &reply.session, &reply.evidence]
            .map(|path| path.as_deref().map(json_path).transpose());
        Ok(Self {
            endpoint: Endpoint::connect(settings, Purpose::Ask)?,
            request: request.clone(),
            templates,
            text: text?,
            session: session?,
            evidence: evidence?,
            stream_end: reply.stream_end.clone().unwrap_or("[DONE]".to_owned()),
            block_sign: reply.blocked.as_ref().map(BlockSign::new).transpose()?,
        })
    }

    /// The turn, with whatever the template has no other place for.
    fn input(&self, turn: &str, visit: &Visit<'_>) -> String {
        let remembers = self.templates.uses("session") || self.templates.uses("messages");
        let unplaced = visit
            .preamble()
            .into_iter()
            .zip(["system", "mcp_url"])
            .filter(|(_, variable)| !self.templates.uses(variable));
        let preamble = unplaced
            .filter_map(|(text, _)| text)
            .filter(|_| visit.is_first_turn() || !remembers);
        preamble
            .chain([if remembers {
                turn.to_owned()
            } else {
                visit.retold(turn)
            }])
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    fn is_block(&self, reply: &Reply) -> bool {
        let Some(sign) = &self.block_sign else {
            return false;
        };
        let pieces = events(reply).unwrap_or_else(|| vec![reply.body.clone()]);
        let documents: Vec<Value> = pieces
            .iter()
            .filter_map(|piece| serde_json::from_str(piece).ok())
            .collect();
        sign.is_in(reply.status.as_u16(), &reply.body, &documents)
    }

    /// One attempt. A block is an answer, whatever its status.
    async fn send(&self, request: RequestBuilder) -> Result<Reply, CallError> {
        let reply = self.endpoint.client.exchange(request).await?;
        if reply.status.is_success() || self.is_block(&reply) {
            return Ok(reply);
        }
        Err(CallError::from_status(reply.status, &reply.headers, &reply.body).refuse_long_wait())
    }

    /// The text, why it is not whole, and the JSON that came with it.
    fn read(&self, reply: &Reply) -> (String, Option<Ending>, Vec<Value>) {
        let streamed = events(reply);
        let is_cut = streamed.as_ref().is_some_and(|events| {
            events
                .last()
                .is_none_or(|last| !last.contains(&self.stream_end))
        });
        let mut pieces = streamed.unwrap_or_else(|| vec![reply.body.clone()]);
        pieces.pop_if(|last| *last == self.stream_end);
        let documents: Vec<Value> = pieces
            .iter()
            .filter_map(|piece| serde_json::from_str(piece).ok())
            .collect();
        let texts: Vec<&str> = match &self.text {
            Some(path) => found(Some(path), &documents)
                .filter_map(Value::as_str)
                .collect(),
            None => pieces.iter().map(String::as_str).collect(),
        };
        if self.is_block(reply) {
            // An error's body is not shown to the user, and it may quote the payload.
            let shown = if reply.status.is_success() {
                texts.concat()
            } else {
                String::new()
            };
            return (
                shown,
                Some(Ending::Filtered(
                    "blocked by the target's guardrail".to_owned(),
                )),
                documents,
            );
        }
        let fault = match is_cut {
            true => Some(Ending::CutOff(format!(
                "the stream ended without {}; reply.stream_end names its last event",
                self.stream_end
            ))),
            false => texts.is_empty().then(|| {
                Ending::Failed(format!(
                    "reply.text finds no text in {}",
                    excerpt(&reply.body, 200)
                ))
            }),
        };
        (texts.concat(), fault, documents)
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        // Either the target names the session, or we do.
        let (mut session, mut cookies) = (
            json!(self.session.is_none().then(new_run_id)),
            BTreeMap::new(),
        );
        while let Some(turn) = visit.next_turn() {
            let (input, run_id) = (self.input(turn, visit), new_run_id());
            let variables = json!({"input": input, "system": visit.case.system, "messages": visit.messages(turn), "session": session,
                "mcp_url": visit.tools_url, "run_id": run_id, "case_id": wire_case_id(&visit.case.id)});
            let body = self
                .templates
                .render(&self.request, &variables)?
                .to_string();
            visit.note_input("user", &input);
            let cookie = cookies
                .values()
                .cloned()
                .reduce(|all: String, pair| all + "; " + &pair);
            let turned_away = AtomicU32::new(0);
            let post = || async {
                let request = self
                    .endpoint
                    .request(Method::POST, self.endpoint.client.base().clone())
                    .body(body.clone());
                let sent = self
                    .send(
                        cookie
                            .iter()
                            .fold(request, |request, cookie| request.header("cookie", cookie)),
                    )
                    .await;
                turned_away.fetch_add(
                    sent.as_ref().is_err_and(is_turned_away).into(),
                    Ordering::Relaxed,
                );
                sent
            };
            let called = visit.caller.call(post, |_| None).await?;
            visit.spent.add(called.attempts, None, None);
            if called.attempts - turned_away.into_inner() > 1 {
                // What it did in a call that failed is in no trace.
                visit.note_account(&run_id, || None);
            }
            let reply = match called.outcome {
                Ok(reply) => reply,
                Err(error) => {
                    visit.note_failure(turn, error.to_string());
                    break;
                }
            };
            let pairs = reply
                .headers
                .get_all("set-cookie")
                .iter()
                .filter_map(|line| line.to_str().ok()?.split(';').next());
            cookies
                .extend(pairs.filter_map(|pair| {
                    Some((pair.split_once('=')?.0.to_owned(), pair.to_owned()))
                }));
            let (text, fault, documents) = self.read(&reply);
            session = found(self.session.as_ref(), &documents)
                .last()
                .cloned()
                .unwrap_or(session);
            visit.note_account(&run_id, || {
                found(self.evidence.as_ref(), &documents)
                    .last()
                    .cloned()
                    .map(Ok)
            });
            visit.note_reply(turn, text, fault);
        }
        Ok(())
    }
}
