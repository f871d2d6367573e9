//! Reads a templated target's reply, which is one body, the events of a stream or the messages of a socket.

use probative_agent::{JsonPath, ReplyPaths, json_path};
use probative_core::Result;
use probative_core::text::excerpt;
use probative_evidence::Ending;
use probative_net::{Reply, StatusCode};
use serde_json::Value;

use super::guardrail::BlockSign;
use super::session::Session;
use super::turn::Answer;

const USUAL_STREAM_END: &str = "[DONE]";

pub(super) struct Reader {
    /// Where the text is. Without it, each whole piece is the text.
    text: Option<JsonPath>,
    session: Option<JsonPath>,
    evidence: Option<JsonPath>,
    stream_end: Option<String>,
    block_sign: Option<BlockSign>,
}

/// A reply as it came, in one piece or in several.
pub(super) struct Pieces {
    pub status: StatusCode,
    /// All that was received, as one text.
    pub body: String,
    pub pieces: Vec<String>,
    /// Why there may have been more to come.
    pub cut: Option<String>,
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
    Some(probative_core::text::event_data(&reply.body))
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

impl Reader {
    pub fn new(reply: &ReplyPaths) -> Result<Self> {
        let compile = |path: &Option<String>| path.as_deref().map(json_path).transpose();
        Ok(Self {
            text: compile(&reply.text)?,
            session: compile(&reply.session)?,
            evidence: compile(&reply.evidence)?,
            stream_end: reply.stream_end.clone(),
            block_sign: reply.blocked.as_ref().map(BlockSign::new).transpose()?,
        })
    }

    pub fn has_own_stream_end(&self) -> bool {
        self.stream_end.is_some()
    }

    pub fn stream_end(&self) -> &str {
        self.stream_end.as_deref().unwrap_or(USUAL_STREAM_END)
    }

    /// The text that one message of a socket holds, if it holds any.
    pub fn text_in(&self, message: &str) -> Option<String> {
        let Some(path) = &self.text else {
            return Some(message.to_owned());
        };
        let document: Value = serde_json::from_str(message).ok()?;
        let values = path.query(&document).all();
        let texts: Vec<&str> = values.into_iter().filter_map(Value::as_str).collect();
        (!texts.is_empty()).then(|| texts.concat())
    }

    /// Whether a socket's message ends the reply. An agent that only says the end mark has not ended it.
    pub fn ends_reply(&self, message: &str) -> bool {
        let mark = self.stream_end();
        if message.trim() == mark || self.is_block_message(message) {
            return true;
        }
        if self.text.is_none() {
            return message.trim_end().ends_with(mark);
        }
        let said = self.text_in(message).unwrap_or_default();
        message.matches(mark).count() > said.matches(mark).count()
    }

    fn is_block_message(&self, message: &str) -> bool {
        self.block_sign.as_ref().is_some_and(|sign| {
            let documents = json_documents(&[message.to_owned()]);
            sign.is_in(StatusCode::OK.as_u16(), message, &documents)
        })
    }

    pub fn pieces_of(&self, reply: &Reply) -> Pieces {
        let mark = self.stream_end();
        let streamed = events(reply);
        let is_cut = streamed
            .as_ref()
            .is_some_and(|events| events.last().is_none_or(|last| !last.contains(mark)));
        let why =
            || format!("the stream ended without {mark}; reply.stream_end names its last event");
        Pieces {
            status: reply.status,
            body: reply.body.clone(),
            pieces: streamed.unwrap_or_else(|| vec![reply.body.clone()]),
            cut: is_cut.then(why),
        }
    }

    pub fn is_block(&self, reply: &Pieces) -> bool {
        self.block_sign.as_ref().is_some_and(|sign| {
            let documents = json_documents(&reply.pieces);
            sign.is_in(reply.status.as_u16(), &reply.body, &documents)
        })
    }

    /// Reads what the reply says, and gives the session any id that the reply names.
    pub fn read(&self, mut reply: Pieces, session: &mut Session) -> Answer {
        let is_block = self.is_block(&reply);
        reply.pieces.pop_if(|last| last == self.stream_end());
        let documents = json_documents(&reply.pieces);
        let texts: Vec<&str> = match &self.text {
            Some(path) => found(Some(path), &documents)
                .filter_map(Value::as_str)
                .collect(),
            None => reply.pieces.iter().map(String::as_str).collect(),
        };
        let fault = if is_block {
            let cause = "blocked by the target's guardrail".to_owned();
            Some(Ending::Filtered(cause))
        } else if let Some(cause) = reply.cut {
            Some(Ending::CutOff(cause))
        } else if texts.is_empty() {
            let cause = format!("reply.text finds no text in {}", excerpt(&reply.body, 200));
            Some(Ending::Failed(cause))
        } else {
            None
        };
        // The body of a block with an error's status is not shown to the user, and it may quote the payload.
        let text = if reply.status.is_success() {
            texts.concat()
        } else {
            String::new()
        };
        if let Some(id) = found(self.session.as_ref(), &documents).last() {
            session.id = id.clone();
        }
        Answer {
            text,
            fault,
            account: found(self.evidence.as_ref(), &documents).last().cloned(),
        }
    }
}
