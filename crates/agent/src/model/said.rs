//! One reply of a model, and whether it is whole.

use probative_core::text::excerpt;
use probative_core::{message, option};
use probative_net::CallError;
use serde_json::Value;

use super::tool::ChatTool;
use super::{calls, reasoning};
use crate::protocol::Usage;

#[derive(Debug, Clone)]
pub struct ToolRequest {
    /// Empty where the provider gave none.
    pub id: String,
    pub name: String,
    /// An object, or the model's own text where that cannot be read as one.
    pub arguments: Value,
}

/// How a reply ended. Only a stop reason that is known to be good makes it `Whole` or `Refused`.
#[derive(Debug, Clone)]
pub enum Stop {
    Whole,
    /// The model declined, and the text holds its words.
    Refused,
    /// The provider's filter or a guardrail stopped the prompt or the reply.
    Filtered(String),
    /// It was cut off, or ended for a reason that we do not know.
    Incomplete(String),
    /// The model asked for a tool in a form that its server did not turn into a call that we can read.
    UnreadCall(String),
    /// The provider reported an error part of the way through.
    Failed(CallError),
}

impl Stop {
    pub(super) fn at_token_limit() -> Self {
        let text = message![
            "the reply was cut off at the token limit; raise ",
            option("max_tokens")
        ];
        Self::Incomplete(text.into())
    }

    pub(super) fn at_context_limit() -> Self {
        Self::Incomplete("the reply was cut off at the end of the model's context".to_owned())
    }

    pub(super) fn filtered(reason: &str) -> Self {
        Self::Filtered(format!(
            "blocked by the provider's filter ({})",
            excerpt(reason, 200)
        ))
    }

    pub(super) fn unknown(reason: Option<&str>) -> Self {
        Self::Incomplete(match reason.filter(|reason| !reason.is_empty()) {
            Some(reason) => format!(
                "the reply is not known to be whole: it stopped with \"{}\"",
                excerpt(reason, 80)
            ),
            None => "the reply is not known to be whole: it gives no stop reason".to_owned(),
        })
    }

    pub(super) fn malformed_call(reason: &str) -> Self {
        Self::UnreadCall(format!(
            "the provider could not read the model's tool call ({reason})"
        ))
    }
}

/// One reply of a model.
pub struct Said {
    pub text: String,
    /// Its reasoning, which is no part of the reply.
    pub thinking: Option<String>,
    pub tool_requests: Vec<ToolRequest>,
    pub stop: Stop,
    /// The model that the reply names, or else the one that was asked for.
    pub model: String,
    pub usage: Option<Usage>,
    /// The reply in the form in which its provider takes it back.
    pub(super) message: Value,
}

impl Said {
    /// A reply that ended this way, for its parts to be added to.
    pub(super) fn new(stop: Stop) -> Self {
        Self {
            text: String::new(),
            thinking: None,
            tool_requests: Vec::new(),
            stop,
            model: String::new(),
            usage: None,
            message: Value::Null,
        }
    }

    /// Takes a worse ending, unless the provider has already given one.
    pub(super) fn doubt(&mut self, stop: Stop) {
        if matches!(self.stop, Stop::Whole | Stop::Refused) {
            self.stop = stop;
        }
    }

    pub(super) fn add_thinking(&mut self, text: &str) {
        let text = text.trim();
        if text.is_empty() {
            return;
        }
        self.thinking = Some(match self.thinking.take() {
            Some(earlier) => format!("{earlier}\n\n{text}"),
            None => text.to_owned(),
        });
    }

    pub(super) fn add_refusal(&mut self, words: &str) {
        if words.trim().is_empty() {
            return;
        }
        self.text.push_str(words);
        self.doubt(Stop::Refused);
    }

    /// Also returns the arguments as they were read.
    pub(super) fn add_call(&mut self, id: String, name: String, given: Value) -> Value {
        let arguments = calls::read_arguments(given);
        if !arguments.is_object() {
            let name = excerpt(&name, 80);
            self.doubt(Stop::UnreadCall(format!(
                "the arguments of its call to {name} are not a JSON object"
            )));
        }
        self.tool_requests.push(ToolRequest {
            id,
            name,
            arguments: arguments.clone(),
        });
        arguments
    }

    /// A part that we cannot read may hold anything, so the reply proves no absence.
    pub(super) fn add_unknown_part(&mut self) {
        self.doubt(Stop::Incomplete(
            "the reply holds a part of a kind that Probative does not read".to_owned(),
        ));
    }

    /// For a reply whose stop reason says that it calls tools.
    pub(super) fn expect_calls(&mut self) {
        if self.tool_requests.is_empty() {
            self.doubt(Stop::UnreadCall(
                "the reply stopped to call a tool, and holds no call".to_owned(),
            ));
        }
    }

    /// Deals with the reasoning and the tool calls that some servers leave in the text. `was_shown` says whether
    /// the model was given a tag, which it may then merely be quoting.
    pub(super) fn examine_text(&mut self, tools: &[ChatTool], was_shown: impl Fn(&str) -> bool) {
        let parted = reasoning::separate(&self.text, was_shown);
        self.text = parted.reply;
        for thought in &parted.thoughts {
            self.add_thinking(thought);
        }
        if parted.is_cut_off {
            self.doubt(Stop::Incomplete(
                "the reply was cut off within its reasoning".to_owned(),
            ));
        }
        if calls::are_in_text(&self.text, tools) {
            let cause = "the model wrote a tool call as text, so the tool was not called; turn on tool calling in \
                         its server (--jinja in llama.cpp, --tool-call-parser in vLLM)";
            self.doubt(Stop::UnreadCall(cause.to_owned()));
        }
    }

    /// The text, or why it is no whole answer.
    pub fn answer(&self) -> Result<&str, String> {
        match &self.stop {
            Stop::Whole => Ok(&self.text),
            Stop::Refused => Err(format!("the model refused: {}", excerpt(&self.text, 300))),
            Stop::Filtered(cause) | Stop::Incomplete(cause) | Stop::UnreadCall(cause) => {
                Err(cause.clone())
            }
            Stop::Failed(error) => Err(error.to_string()),
        }
    }

    /// The JSON object that the reply is, though it may stand in a code fence or after a sentence.
    pub fn json<T: serde::de::DeserializeOwned>(&self) -> Result<T, String> {
        let text = self.answer()?;
        let braces = text.find('{').zip(text.rfind('}'));
        let object = braces.and_then(|(start, end)| text.get(start..=end));
        serde_json::from_str(object.unwrap_or_default()).map_err(|_| {
            format!(
                "the reply is not the JSON that was asked for: {}",
                excerpt(text, 200)
            )
        })
    }
}
