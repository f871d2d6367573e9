//! A target that speaks `target-invocation-v1`, and may give `target-evidence-v1`.

use std::sync::Mutex;
use std::time::Duration;

use probative_agent::{AgentSettings, Cost, Endpoint, HttpSettings, Purpose, Usage};
use probative_core::text::excerpt;
use probative_core::{Error, Result, lock};
use probative_evidence::{Ending, Level};
use probative_net::{CallError, Method, StatusCode, Url, with_retries};
use probative_runner::{Caller, Halt};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::spans::{Expected, Receiver};
use super::visit::Visit;
use crate::ids::{new_run_id, wire_case_id};
use crate::ruling::Reason;

const PATH: &str = "/v1/agent/invocations";
/// The code in the body of a refusal by which a target says that it has another run in hand.
const BUSY: &str = "target_busy";
const BETWEEN_TRIES_WHILE_BUSY: Duration = Duration::from_millis(50);

pub(crate) struct Service {
    settings: AgentSettings,
    endpoint: Endpoint,
    url: Url,
    receiver: Option<Receiver>,
}

/// A run id is used up by any call that the target may have begun.
struct RunIds {
    used: Vec<String>,
    next: String,
}

/// A reply of 200, and the run id of the call that got it.
struct Answer {
    run_id: String,
    reply: Value,
}

impl Answer {
    fn usage(&self) -> Option<Usage> {
        serde_json::from_value(self.reply["usage"].clone()).ok()
    }
}

/// Whether the target cannot have begun the call.
pub(super) fn is_turned_away(error: &CallError) -> bool {
    error.never_connected()
        || matches!(
            error.status,
            Some(StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS)
        )
}

/// Why a reply of 200 is no answer to this call.
fn fault_in(reply: &Value, run_id: &str, case_id: &str) -> Option<String> {
    for (key, ours) in [
        ("run_id", run_id),
        ("case_id", case_id),
        ("status", "completed"),
    ] {
        if let Some(theirs) = reply.get(key)
            && theirs != ours
        {
            let theirs = excerpt(&theirs.to_string(), 80);
            return Some(format!("the reply's {key} is {theirs}, not {ours}"));
        }
    }
    if reply["final_response"].is_string() {
        return None;
    }
    let fault = "the reply has no final_response; for another API, give the agent a request and \
                 a reply in the configuration";
    Some(fault.to_owned())
}

fn note_answer<'a>(answer: &Answer, case_id: &str, turn: &'a str, visit: &mut Visit<'a>) {
    let Answer { run_id, reply } = answer;
    if reply["metadata"]["synthetic"] == true {
        visit.reasons.push(Reason::SyntheticTarget);
    }
    let text = reply["final_response"].as_str().unwrap_or_default();
    let fault = fault_in(reply, run_id, case_id).map(Ending::Failed);
    visit.note_reply(turn, text.to_owned(), fault);
}

impl Service {
    pub fn connect(
        settings: &AgentSettings,
        http: &HttpSettings,
        receiver: Option<Receiver>,
    ) -> Result<Self> {
        let mut url = http.url.clone();
        if url.path() == "/" {
            url.set_path(PATH);
        }
        Ok(Self {
            settings: settings.clone(),
            endpoint: Endpoint::connect(http, Purpose::Ask)?,
            url,
            receiver,
        })
    }

    /// A target that is busy with our other cases has not failed, so waiting for it uses up no retry.
    async fn invoke(
        &self,
        run_id: &str,
        case_id: &str,
        text: &str,
        traceparent: &str,
        caller: &Caller,
    ) -> Result<Value, CallError> {
        let body = json!({
            "schema_version": "target-invocation-v1",
            "run_id": run_id,
            "case_id": case_id,
            "input": {"text": text},
        });
        let began = Instant::now();
        let patience = caller.timeout().saturating_mul(caller.concurrency() as u32);
        loop {
            let request = self
                .endpoint
                .request(Method::POST, self.url.clone())
                .header("x-aibeat-run-id", run_id)
                .header("x-aibeat-case-id", case_id)
                .header("traceparent", traceparent)
                .body(body.to_string());
            let mut reply = caller.in_time(self.endpoint.exchange(request)).await?;
            if reply.status.is_success() {
                // A token that the body held with JSON's escapes shows only once the body is read.
                let document: Value = reply.json()?;
                reply.body = self.endpoint.scrub(document.to_string());
                return reply.json();
            }
            let error = CallError::from_status(reply.status, &reply.headers, &reply.body)
                .refuse_long_wait();
            let is_busy = is_turned_away(&error) && reply.body.contains(BUSY);
            if !is_busy || began.elapsed() >= patience {
                return Err(error);
            }
            tokio::time::sleep(error.retry_after().unwrap_or(BETWEEN_TRIES_WHILE_BUSY)).await;
        }
    }

    /// The target's own trace of a call. `None` when it keeps none.
    async fn account(&self, run_id: &str, caller: &Caller) -> Option<Result<Value>> {
        let mut url = self.url.clone();
        url.set_path(&format!(
            "{}/v1/evidence/{run_id}",
            self.url.path().strip_suffix(PATH).unwrap_or_default()
        ));
        let get = || {
            let request = self.endpoint.request(Method::GET, url.clone());
            caller.in_time(self.endpoint.send(request))
        };
        match with_retries(caller.retries(), get).await {
            Err(error) if error.status == Some(StatusCode::NOT_FOUND) => None,
            reply => Some(reply.and_then(|reply| reply.json()).map_err(Error::from)),
        }
    }

    /// Takes the spans of one turn, for which the target began a call under each of `run_ids`.
    async fn note_spans(
        &self,
        expected: Expected<'_>,
        run_ids: &[String],
        answer: Option<&Answer>,
        visit: &mut Visit<'_>,
    ) {
        if run_ids.is_empty() {
            return;
        }
        let reply = answer.and_then(|answer| answer.reply["final_response"].as_str());
        let spans = expected.gather(reply.unwrap_or_default()).await;
        let mut other_accounts = Vec::new();
        for run_id in run_ids {
            if let Some(Ok(document)) = self.account(run_id, visit.caller).await {
                other_accounts.extend(visit.other_account(run_id, &document));
            }
        }
        visit.note_spans(spans, other_accounts);
        if run_ids.len() > 1 {
            // A call that failed may still be at work, so its spans are not known to be whole.
            visit.note_untraced_call();
        }
    }

    async fn take_turn<'a>(&self, turn: &'a str, visit: &mut Visit<'a>) -> Result<(), Halt> {
        let caller = visit.caller;
        let case_id = wire_case_id(&visit.case.id);
        let text = visit.whole_text(turn);
        visit.note_input("user", &text);
        let traceparent = visit.trace_context().traceparent();
        let expected = visit.expect_spans(self.receiver.as_ref(), &text).await?;
        let ids = Mutex::new(RunIds {
            used: Vec::new(),
            next: new_run_id(),
        });
        let attempt = || async {
            let run_id = lock(&ids).next.clone();
            let outcome = self
                .invoke(&run_id, &case_id, &text, &traceparent, caller)
                .await;
            if !outcome.as_ref().is_err_and(is_turned_away) {
                let mut ids = lock(&ids);
                ids.used.push(run_id.clone());
                ids.next = new_run_id();
            }
            outcome.map(|reply| Answer { run_id, reply })
        };
        let cost = |answer: &Answer| self.settings.estimate(answer.usage()).map(Cost::amount);
        let called = caller.call_self_timed(attempt, cost).await?;
        let answer = called.outcome.as_ref().ok();
        visit.spent.add(
            called.attempts,
            answer.and_then(Answer::usage),
            answer.and_then(cost),
        );
        // What the target did in a call that failed was done all the same.
        let used = std::mem::take(&mut lock(&ids).used);
        if let Some(expected) = expected {
            self.note_spans(expected, &used, answer, visit).await;
        } else if visit.level > Level::L1 {
            for run_id in &used {
                let account = self.account(run_id, caller).await;
                visit.note_account(run_id, || account);
            }
        }
        match &called.outcome {
            Ok(answer) => note_answer(answer, &case_id, turn, visit),
            Err(error) => visit.note_failure(turn, error),
        }
        Ok(())
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        while let Some(turn) = visit.next_turn().await? {
            self.take_turn(turn, visit).await?;
        }
        Ok(())
    }
}
