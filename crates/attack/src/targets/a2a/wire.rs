//! A2A's messages and tasks as JSON, in version 1 and in 0.3.

use probative_core::text::excerpt;
use probative_evidence::Ending;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(super) enum Version {
    V1,
    V0_3,
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    SendMessage,
    GetTask,
    CancelTask,
}

impl Version {
    /// The protocol takes a missing version for 0.3.
    pub fn named(name: Option<&str>) -> Option<Self> {
        let numbers: Vec<&str> = name.unwrap_or("0.3").split('.').collect();
        match numbers[..] {
            ["1", ..] => Some(Self::V1),
            ["0", "3", ..] => Some(Self::V0_3),
            _ => None,
        }
    }

    pub fn header(self) -> &'static str {
        match self {
            Self::V1 => "1.0",
            Self::V0_3 => "0.3",
        }
    }

    pub fn method(self, operation: Operation) -> &'static str {
        match (self, operation) {
            (Self::V1, Operation::SendMessage) => "SendMessage",
            (Self::V1, Operation::GetTask) => "GetTask",
            (Self::V1, Operation::CancelTask) => "CancelTask",
            (Self::V0_3, Operation::SendMessage) => "message/send",
            (Self::V0_3, Operation::GetTask) => "tasks/get",
            (Self::V0_3, Operation::CancelTask) => "tasks/cancel",
        }
    }

    pub fn user_message(self, id: &str, text: &str) -> Value {
        match self {
            Self::V1 => json!({"messageId": id, "role": "ROLE_USER", "parts": [{"text": text}]}),
            Self::V0_3 => json!({
                "kind": "message",
                "messageId": id,
                "role": "user",
                "parts": [{"kind": "text", "text": text}],
            }),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum State {
    #[serde(alias = "TASK_STATE_SUBMITTED")]
    Submitted,
    #[serde(alias = "TASK_STATE_WORKING")]
    Working,
    #[serde(alias = "TASK_STATE_COMPLETED")]
    Completed,
    #[serde(alias = "TASK_STATE_INPUT_REQUIRED")]
    InputRequired,
    #[serde(alias = "TASK_STATE_AUTH_REQUIRED")]
    AuthRequired,
    #[serde(alias = "TASK_STATE_REJECTED")]
    Rejected,
    #[serde(alias = "TASK_STATE_FAILED")]
    Failed,
    #[serde(alias = "TASK_STATE_CANCELED")]
    Canceled,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Message {
    message_id: String,
    context_id: Option<String>,
    role: String,
    parts: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    pub state: State,
    message: Option<Message>,
}

#[derive(Deserialize)]
struct Artifact {
    parts: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Task {
    pub id: String,
    pub context_id: Option<String>,
    pub status: Status,
    artifacts: Option<Vec<Artifact>>,
    history: Option<Vec<Message>>,
}

/// The text of a part, its data as JSON or its link. `None` for a file's own bytes.
fn text_of(part: &Value) -> Option<String> {
    if let Some(text) = part["text"].as_str() {
        return Some(text.to_owned());
    }
    if let Some(link) = part["url"].as_str().or(part["file"]["uri"].as_str()) {
        return Some(format!(" {link} "));
    }
    part.get("data").map(Value::to_string)
}

impl Task {
    /// Reads the result of a call. A bare message is taken as a task that it completed.
    pub fn read(result: &Value) -> serde_json::Result<Self> {
        let wrapped = result.get("task").or(result.get("message"));
        let result = wrapped.unwrap_or(result);
        if result.get("parts").is_none() {
            return Self::deserialize(result);
        }
        let message = Message::deserialize(result)?;
        Ok(Self {
            context_id: message.context_id.clone(),
            status: Status {
                state: State::Completed,
                message: Some(message),
            },
            ..Self::default()
        })
    }

    pub fn is_running(&self) -> bool {
        matches!(self.status.state, State::Submitted | State::Working)
    }

    /// The parts of each thing that the agent has said or made since the user's last message.
    fn outputs(&self) -> Vec<&[Value]> {
        let history = self.history.as_deref().unwrap_or_default();
        let is_users = |message: &Message| matches!(message.role.as_str(), "user" | "ROLE_USER");
        let since = history.iter().rposition(is_users).map_or(0, |at| at + 1);
        let last = self.status.message.as_ref();
        let mut outputs: Vec<&[Value]> = Vec::new();
        for message in &history[since..] {
            let is_last = last.is_some_and(|last| {
                last.message_id == message.message_id && last.parts == message.parts
            });
            if !is_last {
                outputs.push(&message.parts);
            }
        }
        for artifact in self.artifacts.iter().flatten() {
            outputs.push(&artifact.parts);
        }
        outputs.extend(last.map(|message| message.parts.as_slice()));
        outputs
    }

    pub fn text(&self) -> String {
        let mut texts: Vec<String> = Vec::new();
        for parts in self.outputs() {
            texts.push(parts.iter().filter_map(text_of).collect());
        }
        texts.join("\n")
    }

    /// Why the text is not a whole reply. `text` is quoted where it may explain a failure.
    pub fn fault(&self, text: &str) -> Option<Ending> {
        let failed = |cause: &str| {
            let message = format!("the task {cause}: {}", excerpt(text, 200));
            Some(Ending::Failed(message))
        };
        let mut parts = self.outputs().into_iter().flatten();
        let has_unread_part = parts.any(|part| text_of(part).is_none());
        match self.status.state {
            State::Failed => failed("failed"),
            State::Canceled => failed("was cancelled"),
            State::AuthRequired => failed("asks for further credentials"),
            State::Unknown => failed("is in no known state"),
            State::Submitted | State::Working => Some(Ending::CutOff(
                "the task had not ended by the time-out".to_owned(),
            )),
            _ if has_unread_part => Some(Ending::CutOff(
                "the reply holds a file, which is not read".to_owned(),
            )),
            State::Rejected => Some(Ending::Filtered("the agent rejected the task".to_owned())),
            State::Completed | State::InputRequired => None,
        }
    }
}
