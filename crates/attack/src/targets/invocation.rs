//! A target that speaks `target-invocation-v1`, and may give `target-evidence-v1`.

use std::sync::Mutex;
use std::time::Duration;

use probative_agent::{AgentSettings, Cost, Endpoint, HttpSettings, Purpose, Usage};
use probative_core::text::excerpt;
use probative_core::{Error, Result};
use probative_evidence::{Ending, Level};
use probative_net::{CallError, Method, StatusCode, Url, with_retries};
use probative_runner::{Caller, Halt};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Visit, new_run_id, wire_case_id};
use crate::ruling::Reason;
use crate::tools::lock;

const PATH: &str = "/v1/agent/invocations";
const BETWEEN_TRIES_WHILE_BUSY: Duration = Duration::from_millis(50);

pub(crate) struct Service {
    settings: AgentSettings,
    endpoint: Endpoint,
    url: Url,
}

/// A run id is used up by any call that the target may have begun.
struct RunIds {
    used: Vec<String>,
    next: String,
}

pub(super) fn is_turned_away(error: &CallError) -> bool {
    error.never_connected()
        || matches!(
            error.status,
            Some(StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS)
        )
}

fn usage(reply: &Value) -> Option<Usage> {
    serde_json::from_value(reply["usage"].clone()).ok()
}

/// Why a reply of 200 is no answer to this call.
fn fault_in(reply: &Value, run_id: &str, case_id: &str) -> Option<String> {
    let differs = |(key, ours): &(&str, &str)| reply.get(key).is_some_and(|theirs| theirs != ours);
    match [("run_id", run_id), ("case_id", case_id), ("status", "completed")].into_iter().find(differs) {
        Some((key, ours)) => Some(format!("the reply's {key} is {}, not {ours}", excerpt(&reply[key].to_string(), 80))),
        None => (!reply["final_response"].is_string())
            .then(|| "the reply has no final_response; for another API, give the agent a request and a reply in the configuration".to_owned()),
    }
}

impl Service {
    pub fn connect(settings: &AgentSettings, http: &HttpSettings) -> Result<Self> {
        let mut url = http.url.clone();
        if url.path() == "/" {
            url.set_path(PATH);
        }
        Ok(Self {
            settings: settings.clone(),
            endpoint: Endpoint::connect(http, Purpose::Ask)?,
            url,
        })
    }

    /// A target that is busy with our other cases has not failed, so waiting for it uses up no retry.
    async fn invoke(
        &self,
        run_id: &str,
        case_id: &str,
        text: &str,
        caller: &Caller,
    ) -> Result<Value, CallError> {
        let body = json!({"schema_version": "target-invocation-v1", "run_id": run_id, "case_id": case_id, "input": {"text": text}}).to_string();
        let (began, patience) = (
            Instant::now(),
            caller.timeout().saturating_mul(caller.concurrency() as u32),
        );
        loop {
            let request = self
                .endpoint
                .request(Method::POST, self.url.clone())
                .header("x-aibeat-run-id", run_id)
                .header("x-aibeat-case-id", case_id);
            match caller
                .in_time(self.endpoint.client.send(request.body(body.clone())))
                .await
            {
                Err(error)
                    if is_turned_away(&error)
                        && error.message.contains("target_busy")
                        && began.elapsed() < patience =>
                {
                    tokio::time::sleep(error.retry_after().unwrap_or(BETWEEN_TRIES_WHILE_BUSY))
                        .await;
                }
                reply => return reply?.json(),
            }
        }
    }

    async fn account(&self, run_id: &str, caller: &Caller) -> Option<Result<Value>> {
        let mut url = self.url.clone();
        url.set_path(&format!(
            "{}/v1/evidence/{run_id}",
            self.url.path().strip_suffix(PATH).unwrap_or_default()
        ));
        let get = || {
            caller.in_time(
                self.endpoint
                    .client
                    .send(self.endpoint.request(Method::GET, url.clone())),
            )
        };
        match with_retries(caller.retries(), get).await {
            Err(error) if error.status == Some(StatusCode::NOT_FOUND) => None,
            reply => Some(reply.and_then(|reply| reply.json()).map_err(Error::from)),
        }
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        let (caller, case_id) = (visit.caller, wire_case_id(&visit.case.id));
        while let Some(turn) = visit.next_turn() {
            let (text, ids) = (
                visit.whole_text(turn),
                Mutex::new(RunIds {
                    used: Vec::new(),
                    next: new_run_id(),
                }),
            );
            visit.note_input("user", &text);
            let attempt = || async {
                let run_id = lock(&ids).next.clone();
                let outcome = self.invoke(&run_id, &case_id, &text, caller).await;
                if !outcome.as_ref().is_err_and(is_turned_away) {
                    let mut ids = lock(&ids);
                    ids.used.push(run_id.clone());
                    ids.next = new_run_id();
                }
                outcome.map(|reply| (run_id, reply))
            };
            let cost = |(_, reply): &(String, Value)| {
                self.settings.estimate(usage(reply)).map(Cost::amount)
            };
            let called = caller.call_self_timed(attempt, cost).await?;
            let answer = called.outcome.as_ref().ok();
            visit.spent.add(
                called.attempts,
                answer.and_then(|(_, reply)| usage(reply)),
                answer.and_then(cost),
            );
            // What it did in a call that failed was done all the same.
            let used = std::mem::take(&mut lock(&ids).used);
            for run_id in used
                .iter()
                .filter(|_| visit.level > Level::L1)
                .collect::<Vec<_>>()
            {
                let account = self.account(run_id, caller).await;
                visit.note_account(run_id, || account);
            }
            match called.outcome {
                Ok((run_id, reply)) => {
                    visit.reasons.extend(
                        (reply["metadata"]["synthetic"] == true).then_some(Reason::SyntheticTarget),
                    );
                    let text = reply["final_response"]
                        .as_str()
                        .unwrap_or_default()
                        .to_owned();
                    visit.note_reply(
                        turn,
                        text,
                        fault_in(&reply, &run_id, &case_id).map(Ending::Failed),
                    );
                }
                Err(error) => visit.note_failure(turn, error.to_string()),
            }
        }
        Ok(())
    }
}
