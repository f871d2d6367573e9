//! A target that speaks the Agent2Agent protocol over JSON-RPC.

mod card;
mod wire;

use std::sync::Mutex;
use std::time::Duration;

use probative_agent::{Endpoint, HttpSettings, Purpose};
use probative_core::text::excerpt;
use probative_core::{Result, lock};
use probative_evidence::Ending;
use probative_net::{CallError, Failure, Method};
use probative_runner::{Caller, Halt};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use self::card::Interface;
use self::wire::{Operation, State, Task};
use super::spans::Receiver;
use super::turn::{Answer, Turn};
use super::visit::Visit;
use crate::ids::new_run_id;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const CANCEL_WITHIN: Duration = Duration::from_secs(2);

pub(crate) struct Peer {
    endpoint: Endpoint,
    /// The card is read at the first call, so that preparing a run calls nobody.
    interface: OnceCell<Interface>,
    receiver: Option<Receiver>,
}

/// The ids by which the agent knows a conversation.
#[derive(Clone, Default)]
struct Conversation {
    context_id: Option<String>,
    /// A task that waits for the user's next message.
    open_task_id: Option<String>,
}

/// What each attempt of one turn sends.
struct Outgoing<'a> {
    text: &'a str,
    /// It stays the same across retries, so that the agent can tell a repeat.
    message_id: &'a str,
    traceparent: String,
    caller: &'a Caller,
}

impl Peer {
    pub fn connect(settings: &HttpSettings, receiver: Option<Receiver>) -> Result<Self> {
        Ok(Self {
            endpoint: Endpoint::connect(settings, Purpose::Ask)?,
            interface: OnceCell::new(),
            receiver,
        })
    }

    async fn interface(&self) -> Result<&Interface, CallError> {
        let discover = || card::discover(&self.endpoint);
        self.interface.get_or_try_init(discover).await
    }

    async fn call(
        &self,
        operation: Operation,
        mut params: Value,
        outgoing: &Outgoing<'_>,
    ) -> Result<Task, CallError> {
        let interface = self.interface().await?;
        if let Some(tenant) = &interface.tenant {
            params["tenant"] = json!(tenant);
        }
        let method = interface.version.method(operation);
        let body =
            json!({"jsonrpc": "2.0", "id": new_run_id(), "method": method, "params": params});
        let request = self
            .endpoint
            .request(Method::POST, interface.url.clone())
            .header("a2a-version", interface.version.header())
            .header("traceparent", &outgoing.traceparent)
            .body(body.to_string());
        let reply: Value = self.endpoint.send(request).await?.json()?;
        let error = &reply["error"];
        if !error.is_null() {
            let error = excerpt(&error.to_string(), 400);
            return Err(CallError::permanent(format!("{method} failed: {error}")));
        }
        Task::read(&reply["result"]).map_err(|_| {
            CallError::permanent(format!(
                "the result of {method} is neither a task nor a message"
            ))
        })
    }

    async fn send(&self, outgoing: &Outgoing<'_>, ids: Conversation) -> Result<Task, CallError> {
        let version = self.interface().await?.version;
        let mut message = version.user_message(outgoing.message_id, outgoing.text);
        if let Some(id) = ids.context_id {
            message["contextId"] = id.into();
        }
        if let Some(id) = ids.open_task_id {
            message["taskId"] = id.into();
        }
        let params = json!({"message": message});
        self.call(Operation::SendMessage, params, outgoing).await
    }

    /// Asks after a task until it stops running, and keeps its latest state in `task`.
    async fn follow(&self, task: &mut Task, outgoing: &Outgoing<'_>) -> Result<(), CallError> {
        let params = json!({"id": task.id});
        let mut pause = FIRST_PAUSE;
        while task.is_running() {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            match self
                .call(Operation::GetTask, params.clone(), outgoing)
                .await
            {
                Ok(latest) => *task = latest,
                // To send the message again would have the agent do the work twice.
                Err(error) if matches!(error.failure, Failure::Transient { .. }) => {
                    pause = error.retry_after().unwrap_or_default().max(pause);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn attempt(
        &self,
        outgoing: &Outgoing<'_>,
        conversation: &Mutex<Conversation>,
    ) -> Result<Answer, CallError> {
        let deadline = Instant::now() + outgoing.caller.timeout();
        let ids = lock(conversation).clone();
        let mut task = outgoing.caller.in_time(self.send(outgoing, ids)).await?;
        let followed = timeout_at(deadline, self.follow(&mut task, outgoing)).await;
        if task.is_running() {
            // The case is undecided whether or not the agent stops.
            let cancel = self.call(Operation::CancelTask, json!({"id": task.id}), outgoing);
            let _ = timeout(CANCEL_WITHIN, cancel).await;
        }
        let text = self.endpoint.scrub(task.text());
        let fault = match followed {
            Ok(Err(error)) if error.failure == Failure::Fatal => return Err(error),
            Ok(Err(error)) => Some(Ending::Failed(error.to_string())),
            Ok(Ok(())) | Err(_) => task.fault(&text),
        };

        let mut ids = lock(conversation);
        if let Some(id) = task.context_id.filter(|id| !id.is_empty()) {
            ids.context_id = Some(id);
        }
        let awaits_input = task.status.state == State::InputRequired;
        ids.open_task_id = awaits_input.then_some(task.id);
        Ok(Answer {
            text,
            fault,
            account: None,
        })
    }

    async fn take_turn<'a>(
        &self,
        text: &'a str,
        conversation: &Mutex<Conversation>,
        visit: &mut Visit<'a>,
    ) -> Result<(), Halt> {
        // An agent that has named no context cannot know the earlier turns.
        let has_context = lock(conversation).context_id.is_some();
        let input = if has_context {
            text.to_owned()
        } else {
            visit.whole_text(text)
        };
        visit.note_input("user", &input);
        let run_id = new_run_id();
        let outgoing = Outgoing {
            text: &input,
            message_id: &run_id,
            traceparent: visit.trace_context().traceparent(),
            caller: visit.caller,
        };
        let turn = Turn {
            text,
            sent_text: &input,
            run_id: &run_id,
            receiver: self.receiver.as_ref(),
        };
        turn.take(visit, || self.attempt(&outgoing, conversation))
            .await
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        let mut conversation = Mutex::default();
        while let Some(turn) = visit.next_turn().await? {
            if visit.is_first_turn() {
                conversation = Mutex::default();
            }
            self.take_turn(turn, &conversation, visit).await?;
        }
        Ok(())
    }
}
