//! Puts an agent on the triage path, with the context and the tools that a replay froze.

use std::sync::Arc;

use probative_agent::{Agent, AgentSettings, Mode, Purpose};
use probative_core::{Error, Result};
use probative_gateway::{Gateway, Tools};
use probative_replay::{FallbackPlan, Plan, ReplayJob};
use probative_triage::{Fallback, Policy, Triage};

use super::second_look::ProbeSources;
use super::share::Share;
use crate::App;
use crate::gateway::view_for_tools;

impl App {
    /// Starts the gateway that a replay's outside agents get their tools from, if it has one.
    pub(super) async fn gateway_for(&self, plan: &Plan) -> Result<Option<Arc<Gateway>>> {
        let Some(asking) = plan.asking() else {
            return Ok(None);
        };
        let Some(settings) = &asking.gateway else {
            return Ok(None);
        };
        let tools = match &asking.tools_from {
            Some(run) => self.recorded_tools(run, view_for_tools(plan)).await?,
            None => Tools::connect(settings, view_for_tools(plan)).await?,
        };
        Ok(Some(Arc::new(Gateway::listen(tools, settings).await?)))
    }

    /// Connects an agent. A built-in one is taken as that replay fitted it.
    pub(crate) async fn connect_stored(
        &self,
        replay_id: &str,
        agent: &AgentSettings,
    ) -> Result<Agent> {
        let fitted = Plan::fitted(&self.store, replay_id, agent).await?;
        Agent::connect(agent.clone(), fitted, Purpose::Ask).await
    }

    pub(super) async fn shadow_job(
        &self,
        share: &Share<'_>,
        replay_id: &str,
        plan: &Plan,
        agent: &AgentSettings,
        fallback: Option<&FallbackPlan>,
    ) -> Result<ReplayJob> {
        let snapshot = plan.snapshot(&self.store, replay_id).await?;
        let snapshot =
            snapshot.ok_or_else(|| Error::input(format!("the run {replay_id} asked no agent")))?;
        let fallback = match fallback {
            Some(fallback) => {
                let agent = self.connect_stored(replay_id, &fallback.agent).await?;
                Some(Fallback {
                    agent,
                    below: fallback.below,
                })
            }
            None => None,
        };
        let second_look = match plan.asking().and_then(|asking| asking.verifying.clone()) {
            Some(verifying) => {
                let sources = ProbeSources {
                    data: verifying.data,
                    history: Some(replay_id.to_owned()),
                };
                Some(
                    self.second_look(verifying.below, &sources, &share.caller)
                        .await?,
                )
            }
            None => None,
        };
        let triage = Triage {
            mode: Mode::Shadow,
            agent: self.connect_stored(replay_id, agent).await?,
            fallback,
            caller: share.caller.clone(),
            policy: Policy {
                threshold: Some(plan.scoring.threshold),
                ..Policy::default()
            },
            gateway: self.gateway_for(plan).await?,
            second_look,
        };
        Ok(ReplayJob {
            run_id: share.run.id.clone(),
            triage,
            snapshot: Arc::new(snapshot),
        })
    }
}
