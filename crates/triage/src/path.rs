//! The steps of the path, in order: duplicate cache, context, business rules, agent, second look, decision, writes.

use std::sync::Arc;

use probative_agent::{Agent, Answer, Cost, Mode, Response, TriageRequest};
use probative_core::{Context, Finding, Result, Signature, Verdict};
use probative_gateway::{Gateway, Handling, ToolCall};
use probative_runner::{Called, Caller, Halt};

use crate::decision::{Action, Call, ContextGiven, Decision, Tier};
use crate::policy::Policy;
use crate::ports::{ContextReader, DecisionWriter, Earlier, Write, read_context};
use crate::rules::first_match;
use crate::second_look::SecondLook;

/// A second agent, for the findings that the first is unsure of.
pub struct Fallback {
    pub agent: Agent,
    /// The confidence below which it is asked.
    pub below: f64,
}

/// The agents, the tools and the policy with which findings are decided.
pub struct Triage {
    pub mode: Mode,
    pub agent: Agent,
    pub fallback: Option<Fallback>,
    pub caller: Arc<Caller>,
    pub policy: Policy,
    /// The tools that outside agents are offered.
    pub gateway: Option<Arc<Gateway>>,
    pub second_look: Option<Box<dyn SecondLook>>,
}

/// The answer to a finding, and how it was reached.
struct Consulted {
    tier: Tier,
    answer: Result<Answer, String>,
    calls: Vec<Call>,
    tool_calls: Vec<ToolCall>,
}

impl Consulted {
    fn without_asking(tier: Tier, answer: Answer) -> Self {
        Self {
            tier,
            answer: Ok(answer),
            calls: Vec::new(),
            tool_calls: Vec::new(),
        }
    }

    fn from_cache(earlier: Earlier) -> Self {
        let mut answer = earlier.answer;
        answer.based_on = vec![earlier.decision_id];
        Self::without_asking(Tier::Cache, answer)
    }

    fn from_call(tier: Tier, called: Called<Response>, tool_calls: Vec<ToolCall>) -> Self {
        let mut call = Call {
            tier,
            attempts: called.attempts,
            latency_ms: called.latency.as_micros() as f64 / 1e3,
            model: None,
            usage: None,
            cost: None,
            thinking: None,
            provider_filtered: false,
        };
        let answer = match called.outcome {
            Err(error) => Err(error.to_string()),
            Ok(response) => {
                call.model = response.model;
                call.usage = response.usage;
                call.cost = response.cost;
                call.thinking = response.thinking;
                call.provider_filtered = response.provider_filtered;
                response.answer
            }
        };
        Self {
            tier,
            answer,
            calls: vec![call],
            tool_calls,
        }
    }

    /// Whether it is a verdict with at least this confidence. An error or an abstention never is.
    fn is_as_sure_as(&self, least: f64) -> bool {
        let Ok(answer) = &self.answer else {
            return false;
        };
        answer.verdict != Verdict::NeedsReview
            && answer
                .confidence
                .is_some_and(|confidence| confidence >= least)
    }
}

/// Makes a decision's writes. `fresh_answer` is there if an agent has just given one.
fn write_all(
    writer: &mut impl DecisionWriter,
    decision: &Decision,
    finding: &Finding,
    fresh_answer: Option<Answer>,
) -> Result<()> {
    writer.write(Write::Decision(decision, finding))?;
    if let Some(answer) = fresh_answer {
        if let Some(signature) = Signature::of(finding)
            && let Some(disposition) = answer.verdict.known()
        {
            writer.write(Write::Prior(signature, disposition))?;
        }
        writer.write(Write::CacheEntry(Earlier {
            decision_id: decision.decision_id.clone(),
            answer,
        }))?;
    }
    if decision.action == Action::QueueForApproval {
        writer.write(Write::Approval(decision))?;
    }
    writer.write(Write::WriteBack(decision))?;
    for call in &decision.tool_calls {
        if call.handling == Handling::Intercepted {
            writer.write(Write::ToolCall)?;
        }
    }
    Ok(())
}

impl Triage {
    /// Takes one normalised finding down the path. On a [`Halt`], nothing has been written.
    pub async fn decide(
        &self,
        decision_id: &str,
        finding: &Finding,
        reader: &impl ContextReader,
        writer: &mut impl DecisionWriter,
    ) -> Result<Decision, Halt> {
        let mut context_given = None;
        let mut consulted = match reader.duplicate(finding) {
            Some(earlier) => Consulted::from_cache(earlier),
            None => {
                let context = read_context(reader, finding);
                let consulted = self.consult(decision_id, finding, &context).await?;
                context_given = Some(ContextGiven::from(context));
                consulted
            }
        };

        let mut verification = None;
        let mut fresh_answer = None;
        if consulted.tier.asks_an_agent()
            && let Ok(answer) = &mut consulted.answer
        {
            if let Some(second_look) = &self.second_look {
                verification = second_look.verify(finding, reader.as_of(), answer).await?;
            }
            fresh_answer = Some(answer.clone());
        }

        // A failure must not use up the key under which a later, real verdict is sent.
        let id = if consulted.answer.is_ok() {
            decision_id.to_owned()
        } else {
            format!("{decision_id}-error")
        };
        let finding_id = Some(finding.finding_id.clone());
        let mut decision =
            Decision::new(id, finding_id, self.mode, consulted.tier, consulted.answer);
        decision.calls = consulted.calls;
        decision.tool_calls = consulted.tool_calls;
        decision.context = context_given;
        decision.verification = verification;
        if !reader.was_escalated_by_a_person(finding) {
            self.policy.apply(&mut decision, finding);
        }
        writer.review(&mut decision, finding)?;
        write_all(writer, &decision, finding, fresh_answer)?;
        Ok(decision)
    }

    /// Tries the business rules, then the agent, and then the fallback if the agent is unsure.
    async fn consult(
        &self,
        id: &str,
        finding: &Finding,
        context: &Context,
    ) -> Result<Consulted, Halt> {
        if let Some(answer) = first_match(&context.business_rules, finding)? {
            return Ok(Consulted::without_asking(Tier::Rule, answer));
        }
        let request = || TriageRequest::new(id, self.mode, finding, context);
        let first = self.ask(&self.agent, Tier::Agent, request()).await?;
        let Some(fallback) = &self.fallback else {
            return Ok(first);
        };
        if first.is_as_sure_as(fallback.below) {
            return Ok(first);
        }
        let second = self.ask(&fallback.agent, Tier::Fallback, request()).await?;
        Ok(Consulted {
            calls: [first.calls, second.calls].concat(),
            tool_calls: [first.tool_calls, second.tool_calls].concat(),
            ..second
        })
    }

    /// Asks one agent. An outside agent gets a session of the gateway for as long as it takes.
    async fn ask(
        &self,
        agent: &Agent,
        tier: Tier,
        mut request: TriageRequest<'_>,
    ) -> Result<Consulted, Halt> {
        let mut session = None;
        if let Some(gateway) = &self.gateway
            && agent.settings().kind.is_outside()
        {
            let opened = gateway.open(request.finding, request.context.as_of);
            request.gateway = Some(probative_agent::Gateway { url: opened.url() });
            session = Some(opened);
        }
        let called = self.call(agent, &request).await?;
        let tool_calls = session.map(|session| session.close()).unwrap_or_default();
        Ok(Consulted::from_call(tier, called, tool_calls))
    }

    /// Sends the request at the caller's pace and within its budget, unless the agent is built in.
    async fn call(
        &self,
        agent: &Agent,
        request: &TriageRequest<'_>,
    ) -> Result<Called<Response>, Halt> {
        if agent.settings().kind.is_builtin() {
            return Ok(Caller::call_freely(agent.ask(request, None)).await);
        }
        if !agent.needs_model_line() {
            let cost_of = |response: &Response| response.cost.map(Cost::amount);
            return self.caller.call(|| agent.ask(request, None), cost_of).await;
        }
        let run = |line| self.caller.in_time(agent.ask(request, Some(line)));
        let (mut called, used) = self.caller.run_metered(agent.settings(), run).await?;
        if let Ok(response) = &mut called.outcome {
            response.usage = used.tokens.or(response.usage);
            response.cost = used.cost.map(Cost::Estimated).or(response.cost);
            if let Some(failure) = used.failure {
                response.answer = Err(failure);
            }
        }
        Ok(called)
    }
}
