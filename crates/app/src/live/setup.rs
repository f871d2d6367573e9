//! Assembles the live triage path from a request.

use std::sync::Arc;

use probative_agent::{Agent, Mode, Purpose};
use probative_core::{Message, Result, digest};
use probative_gateway::{Gateway, Tools};
use probative_history::ViewRules;
use probative_replay::Verifying;
use probative_runner::{Caller, Pace};
use probative_triage::live::{Live, Webhook};
use probative_triage::{Fallback, SecondLook, Triage};
use serde_json::json;

use super::agents::ChosenAgents;
use super::deployment::deployment_id;
use super::request::{LiveAgent, LiveRequest};
use crate::gateway::view_for_tools;
use crate::spending::Spending;
use crate::{App, ProbeSources};

/// The number of findings that are read ahead of the decisions. A built-in agent takes as many at once, so that they
/// share a commit.
pub(super) const READ_AHEAD: usize = 4096;

fn inherit_view(view: &mut ViewRules, from_replay: &ViewRules) {
    view.hide.extend(from_replay.hide.iter().cloned());
    view.show.extend(from_replay.show.iter().cloned());
    view.restating.extend(from_replay.restating.iter().cloned());
}

impl App {
    /// Connects to everything on the path, and adds the replay's view of a finding to the request's own.
    pub(crate) async fn set_up_live(
        &self,
        request: &mut LiveRequest,
        spending: Spending,
    ) -> Result<Live> {
        let chosen = self.choose_live_agents(&request.agent).await?;
        let followed = match request.agent {
            LiveAgent::FromReplay { .. } => chosen.asking(),
            LiveAgent::Named(_) => None,
        };
        let changes = match followed {
            Some(asking) => {
                let verifying = request.verifying.as_ref();
                self.changes_since(asking, &chosen.all(), &request.read.view, verifying)
                    .await?
            }
            None => Vec::new(),
        };
        let mut policy = self.live_policy(request, &chosen, &changes).await?;
        let deployment = deployment_id(&chosen, &policy);
        let mut agent_identity = String::new();
        let mut refitted_baseline = None;
        let agent = match self.refit_of(chosen.replay_id(), &deployment).await? {
            Some(refit) => {
                self.progress
                    .note(&format!("using the refit of {:.0}", refit.at));
                agent_identity = refit.at.to_string();
                policy = refit.passed.policy;
                refitted_baseline = Some(refit.passed.baseline);
                Agent::connect(chosen.agent.clone(), Some(refit.fitted), Purpose::Ask).await?
            }
            None => self.connect_chosen(&chosen, &chosen.agent).await?,
        };
        policy.hold_out = (request.hold_out.share > 0.0).then_some(request.hold_out);
        let history = match &chosen.replay {
            Some(replay) => replay.plan.snapshot(&self.store, &replay.run.id).await?,
            None => None,
        };
        if let Some(threshold) = policy.threshold.filter(|_| request.is_guarded()) {
            self.progress
                .note(&format!("closing {}", policy.measure.describe(threshold)));
        }

        let mut usual_pace = Pace::default();
        if let Some(asking) = chosen.asking() {
            inherit_view(&mut request.read.view, &asking.view);
            usual_pace = asking.pace;
        }
        let spending = self.allowed(spending, usual_pace, &chosen.all())?;
        let pace = spending.pace.over(usual_pace);
        let caller = Arc::new(Caller::new(pace, spending.budget));
        let gateway = self.live_gateway(&chosen, &request.read.view).await?;

        let inherited = followed.and_then(|asking| asking.verifying.clone());
        let verifying = request.verifying.clone().or(inherited);
        let second_look = match &verifying {
            Some(verifying) => Some(self.live_second_look(&chosen, verifying, &caller).await?),
            None => None,
        };
        let triage = Triage {
            mode: Mode::Live,
            agent,
            fallback: self.live_fallback(&chosen).await?,
            caller,
            second_look,
            policy,
            gateway,
        };
        let concurrency = if chosen.are_all_builtin() {
            READ_AHEAD
        } else {
            pace.concurrency
        };
        let guard = self
            .deploy(
                request,
                &chosen,
                history.as_ref(),
                deployment,
                &triage.policy,
                refitted_baseline,
            )
            .await?;
        agent_identity += &self.path_identity(&chosen, verifying.as_ref(), &changes)?;
        Ok(Live {
            guard,
            store: self.store.clone(),
            triage,
            agent_identity,
            history,
            cache_for: request.cache_for,
            webhook: None,
            concurrency,
            in_order: false,
        })
    }

    async fn live_gateway(
        &self,
        chosen: &ChosenAgents,
        view: &ViewRules,
    ) -> Result<Option<Arc<Gateway>>> {
        let Some(settings) = &self.config.gateway else {
            return Ok(None);
        };
        if !chosen.has_outside_agent() {
            return Ok(None);
        }
        let mut view = view.clone();
        if let Some(replay) = &chosen.replay {
            view.hide.extend(view_for_tools(&replay.plan).hide);
        }
        let tools = Tools::connect(settings, view).await?;
        let gateway = Gateway::listen(tools, settings).await?;
        Ok(Some(Arc::new(gateway)))
    }

    async fn live_fallback(&self, chosen: &ChosenAgents) -> Result<Option<Fallback>> {
        let Some(fallback) = &chosen.fallback else {
            return Ok(None);
        };
        Ok(Some(Fallback {
            agent: self.connect_chosen(chosen, &fallback.agent).await?,
            below: fallback.below,
        }))
    }

    async fn live_second_look(
        &self,
        chosen: &ChosenAgents,
        verifying: &Verifying,
        caller: &Arc<Caller>,
    ) -> Result<Box<dyn SecondLook>> {
        let history = match chosen.replay_id() {
            Some(run_id) => Some(run_id.to_owned()),
            None => {
                let replays = self.completed_replays().await?;
                replays.first().map(|latest| latest.id.clone())
            }
        };
        if let Some(run_id) = &history {
            self.progress
                .note(&format!("the probes ask the history of the run {run_id}"));
        } else {
            self.progress
                .warn("there is no replay whose history the probes could ask");
        }
        let sources = ProbeSources {
            data: verifying.data.clone(),
            history,
        };
        self.second_look(verifying.below, &sources, caller).await
    }

    /// A digest of the whole path. It keeps the cache from serving a verdict that was reached on another path.
    fn path_identity(
        &self,
        chosen: &ChosenAgents,
        verifying: Option<&Verifying>,
        changes: &[Message],
    ) -> Result<String> {
        let mut path = serde_json::to_string(&(&chosen.agent, &chosen.fallback))?;
        if let Some(verifying) = verifying {
            path += &json!([verifying, self.configured_sources()]).to_string();
        }
        for change in changes {
            path.push_str(change);
        }
        Ok(digest(&[&path, chosen.replay_id().unwrap_or_default()]))
    }

    pub(super) fn connect_webhook(&self, retries: u32) -> Result<Option<Webhook>> {
        match self.config.webhook()? {
            Some(settings) => Ok(Some(Webhook::connect(&settings, retries)?)),
            None => Ok(None),
        }
    }
}
