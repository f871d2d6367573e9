//! Chooses the agents for live triage, and the replay that they come from or learned in.

use probative_agent::{Agent, AgentSettings, Fitted, Purpose};
use probative_core::{Error, Result, message, option};
use probative_replay::{Asking, FallbackPlan, Plan};
use probative_store::{Run, RunStatus};

use super::request::LiveAgent;
use crate::App;
use crate::agents::AgentChoice;

pub(super) struct StoredReplay {
    pub run: Run,
    pub plan: Plan,
}

pub(super) struct ChosenAgents {
    pub agent: AgentSettings,
    pub fallback: Option<FallbackPlan>,
    /// The replay that the agents come from, or that the built-in ones learned in.
    pub replay: Option<StoredReplay>,
}

impl ChosenAgents {
    /// The agent, and then its fallback.
    pub fn all(&self) -> Vec<&AgentSettings> {
        let mut agents = vec![&self.agent];
        if let Some(fallback) = &self.fallback {
            agents.push(&fallback.agent);
        }
        agents
    }

    /// How the replay asked its agents.
    pub fn asking(&self) -> Option<&Asking> {
        self.replay.as_ref()?.plan.asking()
    }

    pub fn replay_id(&self) -> Option<&str> {
        Some(&self.replay.as_ref()?.run.id)
    }

    pub fn are_all_builtin(&self) -> bool {
        self.all().iter().all(|agent| agent.kind.is_builtin())
    }

    pub fn has_outside_agent(&self) -> bool {
        self.all().iter().any(|agent| agent.kind.is_outside())
    }

    fn builtin_names(&self) -> Vec<String> {
        self.all()
            .iter()
            .filter(|agent| agent.kind.is_builtin())
            .map(|agent| agent.kind.public_name())
            .collect()
    }
}

fn has_fitted_all(plan: &Plan, builtins: &[String]) -> bool {
    let Some(asking) = plan.asking() else {
        return false;
    };
    let fitted: Vec<String> = asking
        .every_agent()
        .map(|agent| agent.kind.public_name())
        .collect();
    builtins.iter().all(|builtin| fitted.contains(builtin))
}

impl App {
    pub(super) async fn choose_live_agents(&self, choice: &LiveAgent) -> Result<ChosenAgents> {
        match choice {
            LiveAgent::FromReplay { run, .. } => self.agents_of_replay(run).await,
            LiveAgent::Named(choice) => self.named_live_agents(choice).await,
        }
    }

    async fn agents_of_replay(&self, reference: &str) -> Result<ChosenAgents> {
        let run = self.find_replay(reference).await?;
        let plan = Plan::load(&self.store, &run.id).await?;
        let Some(agent) = plan.asking().and_then(|asking| asking.agents.first()) else {
            return Err(Error::input(format!(
                "the run {} scored recorded verdicts, and has no agent",
                run.id
            )));
        };
        let note = format!("using {} from the run {}", agent.name, run.id);
        let chosen = ChosenAgents {
            agent: agent.clone(),
            fallback: plan.asking().and_then(|asking| asking.fallback.clone()),
            replay: Some(StoredReplay { run, plan }),
        };
        for agent in chosen.all() {
            self.vouch_for(agent)?;
        }
        self.progress.note(&note);
        Ok(chosen)
    }

    async fn named_live_agents(&self, choice: &AgentChoice) -> Result<ChosenAgents> {
        let (agents, fallback) = choice.resolve(&self.config)?;
        let Ok([agent]) = <[AgentSettings; 1]>::try_from(agents) else {
            let reason = message!["live triage takes one ", option("agent")];
            return Err(Error::input(reason));
        };
        let mut chosen = ChosenAgents {
            agent,
            fallback,
            replay: None,
        };
        let builtins = chosen.builtin_names();
        if !builtins.is_empty() {
            chosen.replay = self.latest_replay_of(&builtins).await?;
        }
        Ok(chosen)
    }

    /// The completed replays, newest first.
    pub(super) async fn completed_replays(&self) -> Result<Vec<Run>> {
        let mut runs = self.store.runs().await?;
        runs.retain(|run| run.kind == "replay" && run.status == RunStatus::Completed);
        Ok(runs)
    }

    /// Finds the latest replay that fitted all these built-in agents, which know only what they learned in one.
    async fn latest_replay_of(&self, builtins: &[String]) -> Result<Option<StoredReplay>> {
        let names = builtins.join(" and ");
        for run in self.completed_replays().await? {
            let plan = Plan::load(&self.store, &run.id).await?;
            if has_fitted_all(&plan, builtins) {
                self.progress.note(&message![
                    format!("using {names} as it learned in the run {}; ", run.id),
                    option("from_replay"),
                    " RUN names another"
                ]);
                return Ok(Some(StoredReplay { run, plan }));
            }
        }
        self.progress.warn(&format!(
            "{names} has learned from no history and will abstain; replay one with it first"
        ));
        Ok(None)
    }

    /// Connects to one of the chosen agents, as it was fitted in their replay if they have one.
    pub(super) async fn connect_chosen(
        &self,
        chosen: &ChosenAgents,
        agent: &AgentSettings,
    ) -> Result<Agent> {
        match chosen.replay_id() {
            Some(run_id) => self.connect_stored(run_id, agent).await,
            None => Agent::connect(agent.clone(), Some(Fitted::untaught()), Purpose::Ask).await,
        }
    }
}
