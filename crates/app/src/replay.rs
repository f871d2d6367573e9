//! Starting a replay, and carrying one on.

use std::collections::BTreeMap;
use std::sync::Arc;

use probative_agent::{Agent, AgentSettings, Fitted, Mode, Purpose, TriageRequest};
use probative_core::text::{count, excerpt, plural};
use probative_core::{Error, Gate, Result};
use probative_gateway::{Gateway, Tools};
use probative_history::{ReadOptions, SourceNotes};
use probative_replay::{
    Asking, Draft, FallbackPlan, Plan, ReplayJob, ReplayOptions, Report, Sheet, Verifying, document,
};
use probative_report::Document;
use probative_runner::{Halt, Pace, drive};
use probative_store::Run;
use probative_triage::{Fallback, Policy, Triage};

use probative_verify::Precedents;
use serde_json::{Value, json};

use crate::gateway::view_for_tools;
use crate::measured::digest_programs;
use crate::reports::check_gates_on;
use crate::runs::Share;
use crate::{AgentChoice, App, Evidence, Source, Spending};

/// An agent within this process takes microseconds, so its results are stored in large batches.
const BUILTIN_CONCURRENCY: usize = 512;
const LABELS_SHOWN: usize = 200;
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
    pub verifying: Option<Verifying>,
    pub name: Option<String>,
}

#[derive(serde::Serialize)]
pub struct Preview {
    counts: Value,
    /// Before any retry.
    calls: u64,
    labels: Vec<Value>,
    /// Which column was read as what, and what else the reader noticed.
    remarks: Vec<String>,
    source: SourceNotes,
}

pub(crate) fn check_gates(plan: &Plan, gates: &[Gate]) -> Result<()> {
    check_gates_on(gates, || Report::new(plan, Vec::new()))
}

impl App {
    /// Finds what would stop the run for want of a key or a file, before the history is read.
    async fn asking(
        &self,
        request: &ReplayRequest,
        spending: &Spending,
        purpose: Purpose,
    ) -> Result<Asking> {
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
            verifying: request.verifying.clone(),
            sources: request
                .verifying
                .as_ref()
                .map(|_| self.configured_sources()),
            programs: BTreeMap::new(),
        };
        asking.programs = digest_programs(asking.every_agent());
        spending.check(asking.every_agent())?;
        for agent in asking
            .every_agent()
            .filter(|agent| !agent.kind.is_builtin())
        {
            Agent::connect(agent.clone(), None, purpose).await?;
        }
        let has_outside_agent = asking.every_agent().any(|agent| agent.kind.is_outside());
        asking.gateway = self.config.gateway.clone().filter(|_| has_outside_agent);
        if let Some(run) = &request.tools_from {
            if !has_outside_agent {
                return Err(Error::input(
                    "--tools-from is for an agent with a URL or a command; no other uses tools",
                ));
            }
            asking.tools_from = Some(self.find_replay(run).await?.id);
            asking.gateway.get_or_insert_default();
        }
        Ok(asking)
    }

    /// Reads the history and stores the run, with no call to an agent.
    pub async fn start_replay(
        &self,
        request: ReplayRequest,
        spending: Spending,
        gates: &[Gate],
    ) -> Result<Run> {
        self.check_name(request.name.as_deref()).await?;
        let asking = self.asking(&request, &spending, Purpose::Ask).await?;
        let history = self
            .read_history(&request.source, &request.read, asking.pace.retries)
            .await?;
        let draft = Draft::of_history(&history, asking, request.options, &self.store).await?;
        check_gates(&draft.plan, gates)?;
        let tools = self
            .gateway_for(&draft.plan)
            .await?
            .map(|gateway| gateway.catalog())
            .transpose()?;
        self.progress.begin("preparing", 0, None);
        let precedents = (
            Precedents::PART.to_owned(),
            serde_json::to_string(&Precedents::of(draft.training()))?,
        );
        let stored = draft
            .store(
                &self.store,
                request.name.as_deref(),
                tools,
                Some(precedents),
            )
            .await;
        self.progress.end();
        stored.map(|(run, _)| run)
    }

    async fn gateway_for(&self, plan: &Plan) -> Result<Option<Arc<Gateway>>> {
        let Some((asking, settings)) = plan
            .asking()
            .and_then(|asking| Some((asking, asking.gateway.as_ref()?)))
        else {
            return Ok(None);
        };
        let tools = match &asking.tools_from {
            Some(run) => self.recorded_tools(run, view_for_tools(plan)).await?,
            None => Tools::connect(settings, view_for_tools(plan)).await?,
        };
        Ok(Some(Arc::new(Gateway::listen(tools, settings).await?)))
    }

    pub(crate) async fn connect_stored(
        &self,
        run_id: &str,
        agent: &AgentSettings,
    ) -> Result<Agent> {
        Agent::connect(
            agent.clone(),
            Plan::fitted(&self.store, run_id, agent).await?,
            Purpose::Ask,
        )
        .await
    }

    /// One agent on the triage path, with the context and the tools that a replay froze.
    pub(crate) async fn shadow_job(
        &self,
        share: &Share<'_>,
        replay: (&str, &Plan),
        agent: &AgentSettings,
        fallback: Option<&FallbackPlan>,
    ) -> Result<ReplayJob> {
        let (replay_id, plan) = replay;
        let snapshot = plan.snapshot(&self.store, replay_id).await?;
        let snapshot =
            snapshot.ok_or_else(|| Error::input(format!("the run {replay_id} asked no agent")))?;
        let fallback = match fallback {
            Some(fallback) => Some(Fallback {
                agent: self.connect_stored(replay_id, &fallback.agent).await?,
                below: fallback.below,
            }),
            None => None,
        };
        let triage = Triage {
            mode: Mode::Shadow,
            agent: self.connect_stored(replay_id, agent).await?,
            fallback,
            caller: share.caller.clone(),
            policy: Policy {
                threshold: Some(plan.scoring.threshold),
                hold_out: None,
            },
            gateway: self.gateway_for(plan).await?,
            second_look: match plan.asking().and_then(|asking| asking.verifying.clone()) {
                Some(Verifying { below, data }) => Some(
                    self.second_look(
                        below,
                        &Evidence {
                            data,
                            history: Some(replay_id.to_owned()),
                        },
                        &share.caller,
                    )
                    .await?,
                ),
                None => None,
            },
        };
        Ok(ReplayJob {
            run_id: share.run.id.clone(),
            triage,
            snapshot: Arc::new(snapshot),
        })
    }

    pub(crate) async fn work_on_replay(
        &self,
        share: &Share<'_>,
        plan: &Plan,
    ) -> Result<Option<Halt>> {
        let Some(asking) = plan.asking() else {
            return Ok(None);
        };
        self.check_sources(&share.run.id, asking)?;
        for (index, settings) in (0..).zip(&asking.agents) {
            let job = self
                .shadow_job(
                    share,
                    (&share.run.id, plan),
                    settings,
                    asking.fallback.as_ref(),
                )
                .await?;
            let mut part = self.part(share, index, asking.repeats);
            if settings.kind.is_builtin() && asking.fallback.is_none() {
                part.concurrency = BUILTIN_CONCURRENCY;
            }
            if let Some(halt) = drive(part, Arc::new(job)).await? {
                return Ok(Some(halt));
            }
        }
        Ok(None)
    }

    pub(crate) async fn replay_document(&self, run: &Run, plan: &Plan) -> Result<Document> {
        let report = Report::new(plan, Sheet::load(&self.store, &run.id, plan).await?);
        let has_failed = |report: &&Report| {
            report.counts.errored == report.counts.labelled && report.counts.errored > 0
        };
        if let Some(failed) = std::iter::once(&report)
            .chain(&report.other_agents)
            .find(has_failed)
        {
            let commonest = failed.errors.first().map_or("", |(error, _)| error);
            let retry = plan.asking().map(|_| {
                format!(
                    "\nTo ask again: probative replay --resume {} --retry-errors",
                    run.id
                )
            });
            return Err(Error::unavailable(format!(
                "{} failed on all {} findings. The commonest error: {commonest}{}",
                failed.agent,
                count(failed.counts.errored),
                retry.unwrap_or_default()
            )));
        }
        if report.counts.labelled == 0 {
            self.progress.warn(
                "no finding to be graded has a usable label, so nothing was measured; see --label and --map",
            );
        }
        document(&report)
    }

    /// How a history is read, and what a replay of it would take. Nothing is called or stored.
    pub async fn preview(&self, request: ReplayRequest, spending: Spending) -> Result<Preview> {
        let asking = self.asking(&request, &spending, Purpose::Preview).await?;
        let history = self
            .read_history(&request.source, &request.read, asking.pace.retries)
            .await?;
        let (plan, mut labels) = (
            Draft::of_history(&history, asking, request.options, &self.store)
                .await?
                .plan,
            BTreeMap::new(),
        );
        for closure in history.findings.iter().map(|closed| &closed.closure) {
            labels
                .entry(excerpt(&closure.label_text, 200))
                .or_insert((closure.label, 0))
                .1 += 1;
        }
        let labels = labels
            .into_iter()
            .take(LABELS_SHOWN)
            .map(|(text, (read_as, findings))| json!({"text": text, "read_as": read_as, "findings": findings}));
        Ok(Preview {
            counts: json!(plan.census),
            calls: plan.tasks(),
            labels: labels.collect(),
            remarks: history.remarks.clone(),
            source: history.notes.clone(),
        })
    }

    /// The counts, the split, the number of calls and one request for each agent. Nothing is called or stored.
    pub async fn dry_run(
        &self,
        request: ReplayRequest,
        spending: Spending,
        gates: &[Gate],
    ) -> Result<String> {
        let asking = self.asking(&request, &spending, Purpose::Preview).await?;
        let history = self
            .read_history(&request.source, &request.read, asking.pace.retries)
            .await?;
        let draft =
            Draft::of_history(&history, asking.clone(), request.options, &self.store).await?;
        check_gates(&draft.plan, gates)?;
        let census = draft.plan.census;
        let mut lines = vec![
            "Dry run: no agent was called and nothing was stored.".to_owned(),
            format!(
                "Read: {}, {} labelled",
                plural(census.findings_read, "finding"),
                count(census.findings_labelled)
            ),
            format!(
                "Training window: {}",
                plural(census.train_findings, "finding")
            ),
            format!(
                "Test window: {}, {} unlabeled",
                plural(census.test_findings, "finding"),
                count(census.unlabeled)
            ),
        ];
        lines.extend(
            draft
                .plan
                .split
                .iter()
                .map(|split| format!("Cut: {}", split.cut)),
        );
        lines.push(format!(
            "Calls: {}, before any retry",
            count(draft.plan.tasks())
        ));
        lines.extend(
            asking
                .fallback
                .iter()
                .map(|fallback| format!("Calls to {}: at most as many again", fallback.agent.name)),
        );
        lines.extend(history.notes.withheld.iter().map(|withheld| {
            format!(
                "Withheld: {} ({})",
                excerpt(&withheld.field, 200),
                excerpt(&withheld.reason, 200)
            )
        }));
        if let Some((finding, context)) = draft.first_question() {
            for settings in asking.every_agent() {
                let mut question = TriageRequest::new(PLACEHOLDER, Mode::Shadow, finding, &context);
                let has_gateway = asking.gateway.is_some() && settings.kind.is_outside();
                question.gateway = has_gateway.then(|| probative_agent::Gateway {
                    url: PLACEHOLDER.to_owned(),
                });
                let agent =
                    Agent::connect(settings.clone(), Some(Fitted::untaught()), Purpose::Preview)
                        .await?;
                let (destination, body) = agent.preview(&question).await?;
                lines.push(format!(
                    "\nThe first request for {} ({destination}):\n{body}",
                    settings.name
                ));
            }
        }
        Ok(lines.join("\n") + "\n")
    }
}
