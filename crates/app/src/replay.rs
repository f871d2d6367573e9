//! Starting a replay, and carrying one on.

use std::sync::Arc;
use std::time::Duration;

use probative_agent::{Agent, AgentKind, AgentSettings, Fitted, Mode, Purpose, TriageRequest};
use probative_core::text::{count, excerpt, plural};
use probative_core::{Error, Gate, Result};
use probative_gateway::{Gateway, Tools};
use probative_history::ReadOptions;
use probative_replay::{Asking, Draft, Plan, ReplayJob, ReplayOptions};
use probative_runner::{Budget, Caller, Halt, Pace, drive};
use probative_store::{Run, RunStatus};
use probative_triage::{Fallback, Policy, Triage};

use crate::gateway::view_for_tools;
use crate::reports::check_gates;
use crate::{AgentChoice, App, Finished, Source};

/// An agent within this process takes microseconds, so its results are stored in large batches.
const BUILTIN_CONCURRENCY: usize = 512;
/// Stands in a preview for the parts of a request that are made when it is sent.
const PLACEHOLDER: &str = "assigned-when-sent";

pub struct ReplayRequest {
    pub source: Source,
    pub read: ReadOptions,
    pub agents: AgentChoice,
    pub options: ReplayOptions,
    pub repeats: u32,
    /// A run whose recorded tool results are served in place of the servers'.
    pub tools_from: Option<String>,
    pub name: Option<String>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct PaceOverrides {
    pub concurrency: Option<usize>,
    pub calls_per_second: Option<f64>,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
}

impl PaceOverrides {
    pub(crate) fn over(self, pace: Pace) -> Pace {
        Pace {
            concurrency: self.concurrency.unwrap_or(pace.concurrency),
            calls_per_second: self.calls_per_second.or(pace.calls_per_second),
            timeout: self.timeout.unwrap_or(pace.timeout),
            retries: self.retries.unwrap_or(pace.retries),
        }
    }
}

/// How one command may call its agents. A resumed run may be given others than it began with.
#[derive(Debug, Clone, Copy, Default)]
pub struct Spending {
    pub pace: PaceOverrides,
    pub budget: Budget,
    pub retry_errors: bool,
    pub keep_going: bool,
}

impl Spending {
    pub(crate) fn check<'a>(&self, mut agents: impl Iterator<Item = &'a AgentSettings>) -> Result<()> {
        let is_unpriced = |agent: &&AgentSettings| matches!(agent.kind, AgentKind::Model(_)) && agent.price.is_none();
        match agents.find(is_unpriced).filter(|_| self.budget.max_cost.is_some()) {
            Some(agent) => Err(Error::input(format!(
                "--max-cost needs a price for {}; give it with --price INPUT,OUTPUT",
                agent.name
            ))),
            None => Ok(()),
        }
    }
}

impl App {
    /// Finds what would stop the run for want of a key or a file, before the history is read.
    async fn asking(&self, request: &ReplayRequest, spending: &Spending, purpose: Purpose) -> Result<Asking> {
        let (agents, fallback) = request.agents.resolve(&self.config)?;
        let mut asking = Asking {
            agents,
            fallback,
            repeats: request.repeats,
            pace: spending.pace.over(Pace::default()),
            gateway: None,
            tools_from: None,
            view: Default::default(),
            frozen: Default::default(),
        };
        spending.check(asking.every_agent())?;
        for agent in asking.every_agent().filter(|agent| !agent.kind.is_builtin()) {
            Agent::connect(agent.clone(), None, purpose).await?;
        }
        let has_outside_agent = asking.every_agent().any(|agent| agent.kind.is_outside());
        asking.gateway = self.config.gateway.clone().filter(|_| has_outside_agent);
        if let Some(run) = &request.tools_from {
            if !has_outside_agent {
                return Err(Error::input("--tools-from is for an agent with a URL or a command; no other uses tools"));
            }
            asking.tools_from = Some(self.store.find_run(run).await?.id);
            asking.gateway.get_or_insert_default();
        }
        Ok(asking)
    }

    pub async fn replay(&self, request: ReplayRequest, spending: Spending, gates: &[Gate]) -> Result<Finished> {
        if let Some(name) = &request.name {
            self.store.check_name(name).await?;
        }
        let asking = self.asking(&request, &spending, Purpose::Ask).await?;
        let (run, plan, gateway) = {
            let history = self.read_history(&request.source, &request.read, asking.pace.retries).await?;
            let draft = Draft::of_history(&history, asking, request.options, &self.store).await?;
            check_gates(&draft.plan, gates)?;
            let gateway = self.gateway_for(&draft.plan).await?;
            self.progress.begin("preparing", 0, None);
            let tools = gateway.as_ref().map(|gateway| gateway.catalog()).transpose()?;
            let stored = draft.store(&self.store, request.name.as_deref(), tools).await;
            self.progress.end();
            stored.map(|(run, plan)| (run, plan, gateway))?
        };
        self.progress.note(&format!("run {}", run.id));
        self.carry_on(run, &plan, gateway, spending).await
    }

    pub async fn resume(&self, run: &str, spending: Spending, gates: &[Gate]) -> Result<Finished> {
        let run = self.store.find_run(run).await?;
        let plan = Plan::load(&self.store, &run.id).await?;
        check_gates(&plan, gates)?;
        self.progress.note(&format!("run {}", run.id));
        let (_, failures) = self.store.result_counts(&run.id).await?;
        if run.status == RunStatus::Completed && !(spending.retry_errors && failures > 0 && plan.asking().is_some()) {
            return self.finished(run).await;
        }
        spending.check(plan.asking().into_iter().flat_map(Asking::every_agent))?;
        let gateway = self.gateway_for(&plan).await?;
        self.store.set_status(&run.id, RunStatus::Running, None, None).await?;
        self.carry_on(run, &plan, gateway, spending).await
    }

    async fn gateway_for(&self, plan: &Plan) -> Result<Option<Arc<Gateway>>> {
        let Some((asking, settings)) = plan.asking().and_then(|asking| Some((asking, asking.gateway.as_ref()?))) else {
            return Ok(None);
        };
        let tools = match &asking.tools_from {
            Some(run) => self.recorded_tools(run, view_for_tools(plan)).await?,
            None => Tools::connect(settings, view_for_tools(plan)).await?,
        };
        Ok(Some(Arc::new(Gateway::listen(tools, settings).await?)))
    }

    pub(crate) async fn connect_stored(&self, run_id: &str, agent: &AgentSettings) -> Result<Agent> {
        Agent::connect(agent.clone(), Plan::fitted(&self.store, run_id, agent).await?, Purpose::Ask).await
    }

    async fn carry_on(
        &self,
        run: Run,
        plan: &Plan,
        gateway: Option<Arc<Gateway>>,
        spending: Spending,
    ) -> Result<Finished> {
        self.stop_on_signal();
        let asked = self.ask_all(&run, plan, gateway, spending).await;
        self.progress.end();
        let (status, error) = match asked {
            Ok(None) => return self.complete(run, plan).await,
            Ok(Some(halt @ (Halt::Cancelled | Halt::Budget(_)))) => (RunStatus::Cancelled, Error::from(halt)),
            Ok(Some(halt)) => (RunStatus::Failed, halt.into()),
            Err(error) => (RunStatus::Failed, error),
        };
        self.store.set_status(&run.id, status, Some(&error.message), None).await?;
        let (done, _) = self.store.result_counts(&run.id).await?;
        let (done, tasks) = (count(done), plural(run.tasks, "result"));
        let message = format!("{error}\n{done} of {tasks} are stored. To go on: probative replay --resume {}", run.id);
        Err(Error { message, ..error })
    }

    async fn ask_all(
        &self,
        run: &Run,
        plan: &Plan,
        gateway: Option<Arc<Gateway>>,
        spending: Spending,
    ) -> Result<Option<Halt>> {
        let Some((asking, snapshot)) = plan.asking().zip(plan.snapshot(&self.store, &run.id).await?) else {
            return Ok(None);
        };
        let (pace, snapshot) = (spending.pace.over(asking.pace), Arc::new(snapshot));
        let caller = Arc::new(Caller::new(pace, spending.budget));
        let (stored, failures) = self.store.result_counts(&run.id).await?;
        self.progress.begin("asking", stored - if spending.retry_errors { failures } else { 0 }, Some(run.tasks));
        for (index, settings) in (0..).zip(&asking.agents) {
            let fallback = match &asking.fallback {
                Some(fallback) => Some(Fallback {
                    agent: self.connect_stored(&run.id, &fallback.agent).await?,
                    below: fallback.below,
                }),
                None => None,
            };
            let is_in_process = settings.kind.is_builtin() && fallback.is_none();
            let triage = Triage {
                mode: Mode::Shadow,
                agent: self.connect_stored(&run.id, settings).await?,
                fallback,
                caller: caller.clone(),
                policy: Policy { threshold: Some(plan.scoring.threshold), hold_out: None },
                gateway: gateway.clone(),
            };
            let share = probative_runner::Run {
                store: &self.store,
                run_id: &run.id,
                agent: index,
                repeats: asking.repeats,
                concurrency: if is_in_process { BUILTIN_CONCURRENCY } else { pace.concurrency },
                retry_errors: spending.retry_errors,
                keep_going: spending.keep_going,
                cancel: &self.cancel,
                progress: &*self.progress,
            };
            if let Some(halt) =
                drive(share, Arc::new(ReplayJob { run_id: run.id.clone(), triage, snapshot: snapshot.clone() })).await?
            {
                return Ok(Some(halt));
            }
        }
        Ok(None)
    }

    /// The counts, the split, the number of calls and one request for each agent. Nothing is called or stored.
    pub async fn dry_run(&self, request: ReplayRequest, spending: Spending, gates: &[Gate]) -> Result<String> {
        let asking = self.asking(&request, &spending, Purpose::Preview).await?;
        let history = self.read_history(&request.source, &request.read, asking.pace.retries).await?;
        let draft = Draft::of_history(&history, asking.clone(), request.options, &self.store).await?;
        check_gates(&draft.plan, gates)?;
        let census = draft.plan.census;
        let mut lines = vec![
            "Dry run: no agent was called and nothing was stored.".to_owned(),
            format!("Read: {}, {} labelled", plural(census.findings_read, "finding"), count(census.findings_labelled)),
            format!("Training window: {}", plural(census.train_findings, "finding")),
            format!("Test window: {}, {} unlabeled", plural(census.test_findings, "finding"), count(census.unlabeled)),
        ];
        lines.extend(draft.plan.split.iter().map(|split| format!("Cut: {}", split.cut)));
        lines.push(format!("Calls: {}, before any retry", count(draft.plan.tasks())));
        lines.extend(
            asking.fallback.iter().map(|fallback| format!("Calls to {}: at most as many again", fallback.agent.name)),
        );
        lines.extend(history.notes.withheld.iter().map(|withheld| {
            format!("Withheld: {} ({})", excerpt(&withheld.field, 200), excerpt(&withheld.reason, 200))
        }));
        if let Some((finding, context)) = draft.first_question() {
            for settings in asking.every_agent() {
                let mut question = TriageRequest::new(PLACEHOLDER, Mode::Shadow, finding, &context);
                let has_gateway = asking.gateway.is_some() && settings.kind.is_outside();
                question.gateway = has_gateway.then(|| probative_agent::Gateway { url: PLACEHOLDER.to_owned() });
                let agent = Agent::connect(settings.clone(), Some(Fitted::untaught()), Purpose::Preview).await?;
                let (destination, body) = agent.preview(&question).await?;
                lines.push(format!("\nThe first request for {} ({destination}):\n{body}", settings.name));
            }
        }
        Ok(lines.join("\n") + "\n")
    }
}
