//! The calls that a sandboxed or tapped agent makes to its model. They count, and our call to the agent does not.

use std::sync::Mutex;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use probative_agent::{AgentSettings, Cost, Usage, provider_error};
use probative_core::{lock, message, option};
use probative_net::{CallError, Failure};
use probative_tap::{ModelCall, ModelLine};
use tokio::time::Instant;

use crate::budget::Charge;
use crate::caller::{Called, Caller};
use crate::halt::Halt;
use crate::usage;

/// The most calls that one command has in flight. Its further calls wait.
const MOST_AT_ONCE: usize = 16;

/// What one run of a command asked of its model.
#[derive(Debug, Default)]
pub struct ModelUse {
    pub calls: u32,
    pub tokens: Option<Usage>,
    pub cost: Option<f64>,
    /// Why its last call failed, if it did. What the command said then is no answer of the model's.
    pub failure: Option<String>,
}

impl ModelUse {
    fn add_reply(&mut self, tokens: Option<Usage>, cost: Option<f64>) {
        self.failure = None;
        if let Some(tokens) = tokens {
            let total = self.tokens.get_or_insert_default();
            total.input_tokens = total.input_tokens.saturating_add(tokens.input_tokens);
            total.output_tokens = total.output_tokens.saturating_add(tokens.output_tokens);
        }
        if let Some(cost) = cost {
            *self.cost.get_or_insert(0.0) += cost;
        }
    }
}

fn unusable_model(error: CallError) -> Halt {
    Halt::Fatal(message![
        "the model at ",
        option("model_url"),
        " cannot be used: ",
        error.message,
        ". Check the account's credit, and the key that ",
        option("model_key_env"),
        " names",
    ])
}

impl Caller {
    /// Sends one of the command's calls, once. The command does its own retries.
    async fn pass_on(
        &self,
        call: ModelCall,
        agent: &AgentSettings,
        used: &Mutex<ModelUse>,
    ) -> Result<(), Halt> {
        let admission = self.admit().await?;
        lock(used).calls += 1;
        let sent = call.send().await;
        let error = match &sent {
            Ok(reply) => provider_error(reply),
            Err(error) => Some(error.clone()),
        };
        if call.is_free() {
            // A key may lack the right to list models and still work, so an error here is no failure.
            admission.settle(Charge::Nothing, None).await;
        } else if let Some(error) = error {
            admission.settle(Charge::Nothing, error.retry_after()).await;
            if error.failure == Failure::Fatal {
                return Err(unusable_model(error));
            }
            lock(used).failure = Some(format!("its model failed: {error}"));
        } else if let Ok(reply) = &sent {
            let reported = usage::read(&reply.body);
            let estimated = agent.estimate(reported.tokens).map(Cost::amount);
            let cost = reported.cost.or(estimated);
            lock(used).add_reply(reported.tokens, cost);
            admission.settle(Charge::of_reply(cost), None).await;
        }
        call.answer(sent);
        Ok(())
    }

    /// Runs a command once. On a [`Halt`] it is ended where it stands, so nothing is graded that a budget cut short.
    pub async fn run_metered<T, F>(
        &self,
        agent: &AgentSettings,
        run: impl FnOnce(ModelLine) -> F,
    ) -> Result<(Called<T>, ModelUse), Halt>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let (line, mut calls) = ModelLine::open();
        let used = Mutex::new(ModelUse::default());
        let started = Instant::now();
        let mut running = Box::pin(run(line));
        let mut passing = FuturesUnordered::new();
        let outcome = loop {
            tokio::select! {
                biased;
                Some(passed) = passing.next() => passed?,
                outcome = &mut running => break outcome,
                Some(call) = calls.recv(), if passing.len() < MOST_AT_ONCE => {
                    passing.push(self.pass_on(call, agent, &used));
                }
            }
        };
        if let Err(error) = &outcome
            && error.failure == Failure::Fatal
        {
            return Err(Halt::of_fatal(error));
        }
        let used = std::mem::take(&mut *lock(&used));
        let called = Called {
            outcome,
            attempts: used.calls,
            latency: started.elapsed(),
        };
        Ok((called, used))
    }
}
