//! The replay job: is the agent right?

use std::collections::BTreeMap;
use std::sync::Arc;

use probative_agent::{Agent, AgentSettings, Purpose};
use probative_core::text::{count, fold, quoted};
use probative_core::{Error, Gate, Result, message, option};
use probative_history::History;
use probative_replay::{
    Asking, Draft, ExportedDecision, Plan, Report, Sheet, Verifying, calibration_from, mistakes_of,
};
use probative_report::{Document, Format, Opening};
use probative_runner::{Halt, Pace, drive};
use probative_store::{Run, Store};
use probative_triage::Entries;
use probative_verify::Precedents;
use tokio::task::block_in_place;

use super::capabilities::ReplayCapabilities;
use super::job::{Job, refuse_beside, refuse_without};
use super::kind::JobKind;
use super::share::Share;
use crate::App;
use crate::agents::{AgentChoice, AgentOverrides, FallbackChoice};
use crate::gates::check_gates_on;
use crate::measured::digest_programs;
use crate::request::{AgentName, Repeats, ReplayLocal, ReplayRequest, Similar};
use crate::source::{Source, no_upload};
use crate::spending::Spending;

/// An agent within this process takes microseconds, so its results are stored in large batches.
const BUILTIN_CONCURRENCY: usize = 512;

pub struct Replay(Plan);

pub(super) fn check_gates(plan: &Plan, gates: &[Gate]) -> Result<()> {
    check_gates_on(gates, || Report::new(plan, Vec::new()))
}

pub(super) fn source(request: &ReplayRequest, local: &ReplayLocal) -> Result<Source> {
    match (&local.file, &request.connector_id, &request.upload_id) {
        (Some(path), None, None) => Ok(Source::File(path.clone().into())),
        (None, Some(name), None) => Ok(Source::Connector(name.clone())),
        (None, None, Some(id)) => Ok(Source::Upload(id.clone())),
        _ => Err(Error::input(message![
            "give either ",
            option("connector_id"),
            " or `upload_id`"
        ])),
    }
}

fn agent_choice(request: &ReplayRequest, local: &ReplayLocal) -> AgentChoice {
    let mut agents = local
        .agents
        .or_named(request.agent.as_ref(), &request.other_agents);
    if local.agents.defined.is_empty() && request.agent.is_none() {
        agents.insert(0, ReplayRequest::DEFAULT_AGENT.to_owned());
    }
    let below = request
        .fallback_below
        .unwrap_or(ReplayRequest::DEFAULT_FALLBACK_BELOW)
        .get();
    let fallback = AgentName::or_defined(request.fallback.as_ref(), local.fallback.as_ref());
    AgentChoice {
        agents,
        fallback: fallback.map(|agent| FallbackChoice { agent, below }),
        overrides: AgentOverrides {
            tuning: request.tuning.clone(),
            access: local.agents.access.clone(),
        },
    }
}

/// Who is asked, and how. It finds what would stop the run for want of a key or a file, before the history is read.
async fn asking(
    app: &App,
    request: &ReplayRequest,
    local: &ReplayLocal,
    purpose: Purpose,
) -> Result<Asking> {
    let (agents, fallback) = agent_choice(request, local).resolve(&app.config)?;
    let spending = Spending::from(request.calls);
    let data = local
        .data
        .clone()
        .map(|folder| std::path::absolute(&folder).unwrap_or(folder));
    let verifying = request.verify_below.map(|below| Verifying {
        below: below.get(),
        data,
    });
    let mut asking = Asking {
        agents,
        fallback,
        repeats: request.repeats.map_or(1, Repeats::get),
        pace: spending.pace.over(Pace::default()),
        gateway: None,
        tools_from: None,
        view: Default::default(),
        frozen: Default::default(),
        sources: verifying.as_ref().map(|_| app.configured_sources()),
        verifying,
        programs: BTreeMap::new(),
        similar: request.similar.map(Similar::get),
        only_wrong: None,
    };
    asking.programs = digest_programs(asking.every_agent());
    let every_agent: Vec<&AgentSettings> = asking.every_agent().collect();
    app.allowed(spending, asking.pace, &every_agent)?;
    for agent in &every_agent {
        if !agent.kind.is_builtin() {
            Agent::connect((*agent).clone(), None, purpose).await?;
        }
    }
    let has_outside_agent = every_agent.iter().any(|agent| agent.kind.is_outside());
    asking.gateway = app.config.gateway.clone().filter(|_| has_outside_agent);
    if let Some(run) = &request.tools_from {
        if !has_outside_agent {
            let rule = " is for an agent with a URL or a command; no other uses tools";
            return Err(Error::input(message![option("tools_from"), rule]));
        }
        asking.tools_from = Some(app.find_replay(run).await?.id);
        asking.gateway.get_or_insert_default();
    }
    Ok(asking)
}

/// Settles who is asked, and reads the history.
pub(super) async fn gather(
    app: &App,
    request: &ReplayRequest,
    local: &ReplayLocal,
    purpose: Purpose,
) -> Result<(Asking, History)> {
    let asking = asking(app, request, local, purpose).await?;
    let history = app
        .read_history(
            &source(request, local)?,
            &app.read_options_of(request).await?,
            asking.pace.retries,
        )
        .await?;
    Ok((asking, history))
}

/// Splits the history, and freezes the store's context at the cut.
pub(super) async fn draft<'a>(
    app: &App,
    request: &ReplayRequest,
    mut asking: Asking,
    history: &'a History,
) -> Result<Draft<'a>> {
    let mut options = request.options();
    let cut = Draft::cut(history, &options)?;
    if let Some(run) = &request.only_wrong {
        let run = app.find_replay(run).await?;
        options.only = Some(mistakes_of(&app.store, &run.id).await?);
        asking.only_wrong = Some(run.id);
    }
    let mut caveat = None;
    if let Some(run) = &request.calibrate_on {
        let run = app.find_replay(run).await?;
        for agent in &mut asking.agents {
            agent.calibration = Some(calibration_from(&app.store, &run.id, agent, cut).await?);
        }
        caveat = Some(format!(
            "Each confidence was calibrated on the run {}.",
            run.id
        ));
    }
    let entries = Entries::held_at(&app.store, cut).await?;
    let mut draft = block_in_place(|| Draft::of_history(history, asking, options, entries))?;
    draft.plan.source.caveats.extend(caveat);
    Ok(draft)
}

/// A run in which an agent never answered has no figure to report.
fn check_answered(report: &Report, plan: &Plan, run: &Run) -> Result<()> {
    let has_failed = |report: &&Report| {
        report.counts.errored == report.counts.labelled && report.counts.errored > 0
    };
    let Some(failed) = std::iter::once(report)
        .chain(&report.other_agents)
        .find(has_failed)
    else {
        return Ok(());
    };
    let commonest = failed.errors.first().map_or("", |(error, _)| error);
    let error = Error::unavailable(format!(
        "{} failed on all {} findings. The commonest error: {commonest}",
        failed.agent,
        count(failed.counts.errored)
    ));
    if plan.asking().is_none() {
        return Err(error);
    }
    Err(error.and(message![
        "\nTo ask again: ",
        JobKind::Replay.resume_command(run),
        " ",
        option("retry_errors")
    ]))
}

impl Job for Replay {
    const KIND: JobKind = JobKind::Replay;
    const RECORD: &'static str = "decision";

    type Request = ReplayRequest;
    type Local = ReplayLocal;
    type Report = Report;
    type Record = ExportedDecision;
    type Capabilities = ReplayCapabilities;

    fn check(request: &ReplayRequest, local: &ReplayLocal) -> Result<()> {
        source(request, local)?;
        request.read_options()?;
        if request.include_unlabeled {
            refuse_beside(
                "include_unlabeled",
                &[("sample", request.scoring.sample.is_some())],
            )?;
        }
        if request.only_wrong.is_some() {
            let others = [
                ("sample", request.scoring.sample.is_some()),
                ("include_unlabeled", request.include_unlabeled),
            ];
            refuse_beside("only_wrong", &others)?;
        }
        for limit in &request.scoring.slice_limit {
            let field = limit.value.field.name();
            if request.hide.iter().any(|hidden| fold(hidden) == field) {
                let fault = format!(" needs the {field}, which live triage would not have with ");
                return Err(Error::input(message![
                    option("slice_limit"),
                    fault,
                    option("hide")
                ]));
            }
        }
        if request.fallback.is_none() && local.fallback.is_none() {
            refuse_without(
                "fallback",
                &[("fallback_below", request.fallback_below.is_some())],
            )?;
        }
        Ok(())
    }

    async fn check_names(app: &App, request: &ReplayRequest) -> Result<()> {
        if request.reading.profile.is_some() {
            let options = app.read_options_of(request).await?;
            app.with_profiles(options).profiles.chosen()?;
        }
        if let Some(name) = request
            .connector_id
            .as_ref()
            .filter(|name| !app.config.connectors.contains_key(*name))
        {
            let fault = format!(
                "there is no connector {} that can be replayed",
                quoted(name)
            );
            return Err(Error::input(fault).in_option("connector_id"));
        }
        if let Some(id) = &request.upload_id
            && app.store.uploads().await?.iter().all(|(own, _)| own != id)
        {
            return Err(no_upload());
        }
        Ok(())
    }

    async fn capabilities(app: &App) -> Result<ReplayCapabilities> {
        ReplayCapabilities::of(app).await
    }

    async fn requested_opening(app: &App, request: &ReplayRequest) -> Result<Opening> {
        let source = source(request, &ReplayLocal::default())?;
        Ok(Opening {
            data: source.name(&app.store).await?,
            ..Opening::default()
        })
    }

    async fn prepare(
        app: &App,
        request: &ReplayRequest,
        local: &ReplayLocal,
        gates: &[Gate],
    ) -> Result<Run> {
        let (asking, history) = gather(app, request, local, Purpose::Ask).await?;
        let mut draft = draft(app, request, asking, &history).await?;
        draft.plan.source_name = source(request, local)?.name(&app.store).await?;
        check_gates(&draft.plan, gates)?;
        if request.cache {
            draft.reuse_answers(&app.store).await?;
        }
        let gateway = app.gateway_for(&draft.plan).await?;
        let tools = gateway.map(|gateway| gateway.catalog()).transpose()?;
        app.progress.begin("preparing", 0, None);
        let parts = block_in_place(|| draft.fit())?;
        let precedents = Precedents::pages(&history.findings, draft.training());
        draft.add_pages(Box::new(precedents));
        let run = draft
            .store(&app.store, request.name.as_deref(), tools, parts)
            .await;
        app.progress.end();
        run
    }

    async fn load(store: &Store, run_id: &str) -> Result<Self> {
        Plan::load(store, run_id).await.map(Self)
    }

    fn pace(&self) -> Option<Pace> {
        Some(self.0.asking()?.pace)
    }

    fn agents(&self) -> Vec<&AgentSettings> {
        self.0
            .asking()
            .into_iter()
            .flat_map(Asking::every_agent)
            .collect()
    }

    fn check_gates(&self, gates: &[Gate]) -> Result<()> {
        check_gates(&self.0, gates)
    }

    async fn perform(&self, app: &App, share: &Share<'_>) -> Result<Option<Halt>> {
        let Some(asking) = self.0.asking() else {
            return Ok(None);
        };
        app.check_sources(&share.run.id, asking)?;
        for (index, agent) in (0..).zip(&asking.agents) {
            let performer = app
                .shadow_job(
                    share,
                    &share.run.id,
                    &self.0,
                    agent,
                    asking.fallback.as_ref(),
                )
                .await?;
            let mut part = share.part(app, index, asking.repeats);
            if agent.kind.is_builtin() && asking.fallback.is_none() {
                part.concurrency = BUILTIN_CONCURRENCY;
            }
            if let Some(halt) = drive(part, Arc::new(performer)).await? {
                return Ok(Some(halt));
            }
        }
        Ok(None)
    }

    async fn score(&self, app: &App, run: &Run) -> Result<Report> {
        let sheets = Sheet::load(&app.store, &run.id, &self.0).await?;
        let report = block_in_place(|| Report::new(&self.0, sheets));
        check_answered(&report, &self.0, run)?;
        if report.counts.labelled == 0 {
            let fault = "no finding to be graded has a usable label, so nothing was measured; see ";
            app.progress
                .warn(&message![fault, option("label"), " and ", option("map")]);
        }
        Ok(report)
    }

    fn document(&self, report: Report) -> Result<Document> {
        probative_replay::document(&report)
    }

    fn add_opening(&self, document: &mut Document) {
        probative_replay::add_opening(document, &self.0);
    }

    async fn for_each_record(
        store: &Store,
        run_id: &str,
        visit: impl FnMut(ExportedDecision) -> Result<()> + Send,
    ) -> Result<()> {
        probative_replay::for_each_decision(store, run_id, visit).await
    }

    async fn add_records(
        store: &Store,
        run_id: &str,
        document: &mut Document,
        format: Format,
    ) -> Result<Option<String>> {
        if format == Format::Html {
            document.items = Some(probative_replay::browse(store, run_id).await?);
        }
        Ok(None)
    }
}
