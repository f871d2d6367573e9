//! The path: duplicate cache, context, business rules, agent, second look, decision, writes.

use std::sync::Arc;

use probative_agent::{Agent, Answer, Cost, Mode, Response, TriageRequest};
use probative_core::{Context, Finding, Result, Signature, Verdict};
use probative_gateway::{Gateway, Handling, ToolCall};
use probative_runner::{Asked, Called, Caller, Halt, Party};

use crate::ports::read_context;
use crate::rules::first_match;
use crate::{
    Action, Call, ContextReader, Decision, DecisionWriter, Earlier, Policy, SecondLook, Tier, Write,
};

/// A second agent, for the findings that the first is unsure of.
pub struct Fallback {
    pub agent: Agent,
    pub below: f64,
}

pub struct Triage {
    pub mode: Mode,
    pub agent: Agent,
    pub fallback: Option<Fallback>,
    pub caller: Arc<Caller>,
    pub policy: Policy,
    /// Offered to outside agents.
    pub gateway: Option<Arc<Gateway>>,
    pub second_look: Option<Box<dyn SecondLook>>,
}

/// What the agents made of a finding.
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
}

impl Decision {
    /// The agent whose reply or error this is. A rule or the cache asks nobody.
    pub fn asked(&self) -> Asked {
        // A filter's block is an answer of the provider's, and no sign of an outage.
        let failure = self.error.clone().filter(|_| !self.was_filtered());
        match self.tier {
            Tier::Agent => Asked::from([(Party::Agent, failure)]),
            Tier::Fallback => Asked::from([(Party::Fallback, failure)]),
            Tier::Input | Tier::Cache | Tier::Rule => Asked::new(),
        }
    }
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
        let (consulted, context) = match reader.duplicate(finding) {
            Some(Earlier {
                decision_id,
                answer,
            }) => (
                Consulted::without_asking(
                    Tier::Cache,
                    Answer {
                        based_on: vec![decision_id],
                        ..answer
                    },
                ),
                None,
            ),
            None => {
                let context = read_context(reader, finding);
                let consulted = match first_match(&context.business_rules, finding)? {
                    Some(answer) => Consulted::without_asking(Tier::Rule, answer),
                    None => self.consult(decision_id, finding, &context).await?,
                };
                (consulted, Some(context))
            }
        };
        let Consulted {
            tier,
            mut answer,
            calls,
            tool_calls,
        } = consulted;
        let verification = match (&self.second_look, &mut answer, tier) {
            (Some(second_look), Ok(answer), Tier::Agent | Tier::Fallback) => {
                second_look.verify(finding, reader.as_of(), answer).await?
            }
            _ => None,
        };
        let fresh_answer = answer
            .as_ref()
            .ok()
            .filter(|_| matches!(tier, Tier::Agent | Tier::Fallback))
            .cloned();
        // A failure must not use up the key under which a later, real verdict is sent.
        let id = if answer.is_ok() {
            decision_id.to_owned()
        } else {
            format!("{decision_id}-error")
        };
        let mut decision = Decision::new(
            id,
            Some(finding.finding_id.clone()),
            self.mode,
            tier,
            answer,
        );
        (decision.calls, decision.tool_calls, decision.context) =
            (calls, tool_calls, context.map(Into::into));
        decision.verification = verification;
        if !reader.was_escalated_by_a_person(finding) {
            self.policy.apply(&mut decision);
        }

        writer.write(Write::Decision(&decision, finding))?;
        if let Some(answer) = fresh_answer {
            if let Some((signature, disposition)) =
                Signature::of(finding).zip(answer.verdict.known())
            {
                writer.write(Write::Prior(signature, disposition))?;
            }
            writer.write(Write::CacheEntry(Earlier {
                decision_id: decision.decision_id.clone(),
                answer,
            }))?;
        }
        if decision.action == Action::QueueForApproval {
            writer.write(Write::Approval(&decision))?;
        }
        writer.write(Write::WriteBack(&decision))?;
        for _ in decision
            .tool_calls
            .iter()
            .filter(|call| call.handling == Handling::Intercepted)
        {
            writer.write(Write::ToolCall)?;
        }
        Ok(decision)
    }

    async fn consult(
        &self,
        id: &str,
        finding: &Finding,
        context: &Context,
    ) -> Result<Consulted, Halt> {
        let first = self
            .ask(
                &self.agent,
                Tier::Agent,
                TriageRequest::new(id, self.mode, finding, context),
            )
            .await?;
        let confidence = first
            .answer
            .as_ref()
            .ok()
            .filter(|answer| answer.verdict != Verdict::NeedsReview)
            .and_then(|answer| answer.confidence);
        let Some(fallback) = self
            .fallback
            .as_ref()
            .filter(|fallback| confidence.is_none_or(|sure| sure < fallback.below))
        else {
            return Ok(first);
        };
        let second = self
            .ask(
                &fallback.agent,
                Tier::Fallback,
                TriageRequest::new(id, self.mode, finding, context),
            )
            .await?;
        Ok(Consulted {
            calls: [first.calls, second.calls].concat(),
            tool_calls: [first.tool_calls, second.tool_calls].concat(),
            ..second
        })
    }

    async fn call(
        &self,
        agent: &Agent,
        request: &TriageRequest<'_>,
    ) -> Result<Called<Response>, Halt> {
        if agent.settings().kind.is_builtin() {
            return Ok(Caller::call_freely(agent.ask(request, None)).await);
        }
        if !agent.needs_model_line() {
            return self
                .caller
                .call(
                    || agent.ask(request, None),
                    |response| response.cost.map(Cost::amount),
                )
                .await;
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

    async fn ask(
        &self,
        agent: &Agent,
        tier: Tier,
        mut request: TriageRequest<'_>,
    ) -> Result<Consulted, Halt> {
        let kind = &agent.settings().kind;
        let session = self
            .gateway
            .as_ref()
            .filter(|_| kind.is_outside())
            .map(|gateway| gateway.open(request.finding, request.context.as_of));
        request.gateway = session
            .as_ref()
            .map(|session| probative_agent::Gateway { url: session.url() });
        let called = self.call(agent, &request).await?;
        let latency_ms = called.latency.as_micros() as f64 / 1e3;
        let call = Call {
            tier,
            attempts: called.attempts,
            latency_ms,
            model: None,
            usage: None,
            cost: None,
            thinking: None,
            provider_filtered: false,
        };
        let (answer, call) = match called.outcome {
            Err(error) => (Err(error.to_string()), call),
            Ok(reply) => (
                reply.answer,
                Call {
                    model: reply.model,
                    usage: reply.usage,
                    cost: reply.cost,
                    thinking: reply.thinking,
                    provider_filtered: reply.provider_filtered,
                    ..call
                },
            ),
        };
        Ok(Consulted {
            tier,
            answer,
            calls: vec![call],
            tool_calls: session.map(|session| session.close()).unwrap_or_default(),
        })
    }
}
