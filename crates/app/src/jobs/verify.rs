//! The verify job: does a doubtful conclusion hold?

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use probative_agent::AgentSettings;
use probative_core::text::{excerpt, plural};
use probative_core::{Error, Gate, Result, message, option};
use probative_history::ReadOptions;
use probative_report::{Document, Opening};
use probative_runner::{Caller, Halt, Pace, drive};
use probative_store::{Run, Store, StoredUnit};
use probative_telemetry::Sources;
use probative_verify::{Advisor, Artifact, GivenCase, Plan, Report, VerifyJob, read_cases};
use serde_json::Value;
use tokio::task::block_in_place;

use super::capabilities::VerifyCapabilities;
use super::job::Job;
use super::kind::JobKind;
use super::second_look::ProbeSources;
use super::share::Share;
use crate::App;
use crate::agents::{AgentChoice, AgentOverrides};
use crate::gates::check_gates_on;
use crate::request::{AgentName, Probability, Tuning, VerifyLocal, VerifyRequest};
use crate::source::name_of;
use crate::spending::Spending;

pub struct Verify(Plan);

/// The model that plans, if one does.
fn planner(
    app: &App,
    request: &VerifyRequest,
    local: &VerifyLocal,
) -> Result<Option<AgentSettings>> {
    let tuning = Tuning {
        max_tokens: request.max_tokens,
        reasoning_effort: request.reasoning_effort,
        ..Tuning::default()
    };
    let choice = AgentChoice {
        agents: Vec::from_iter(AgentName::or_defined(
            request.model_planner(),
            local.planner.as_ref(),
        )),
        fallback: None,
        overrides: AgentOverrides {
            tuning,
            access: local.access.clone(),
        },
    };
    let (mut agents, _) = choice.resolve(&app.config)?;
    Ok(agents.pop())
}

/// The cases of some documents, each with its place. Of an alert that a pager sent again, the last delivery counts.
fn cases_in(documents: Vec<(String, Value)>) -> Result<Vec<(String, GivenCase)>> {
    let mut cases: Vec<(String, GivenCase)> = Vec::new();
    let mut positions = HashMap::new();
    for (place, document) in documents {
        for case in GivenCase::all_in(document).map_err(|error| error.at(&place))? {
            let position = match case.identity.clone() {
                Some(identity) => *positions.entry(identity).or_insert(cases.len()),
                None => cases.len(),
            };
            match cases.get_mut(position) {
                Some(earlier) => *earlier = (place.clone(), case),
                None => cases.push((place.clone(), case)),
            }
        }
    }
    Ok(cases)
}

/// Ends each open window with the data, so that a resumed run asks about the same time. This is blocking work.
fn close_windows(cases: &mut [(String, GivenCase)], plan: &Plan) -> Result<()> {
    if cases.iter().any(|(_, case)| case.is_open()) {
        let sources = Sources::open(&plan.sources, &ReadOptions::default())?;
        for (_, case) in cases.iter_mut().filter(|(_, case)| case.is_open()) {
            case.close(sources.of_site(case.site()).end_of_data());
        }
    }
    Ok(())
}

/// Reads the cases, and returns the unit of each that is to be verified. This is blocking work.
fn units(
    plan: &mut Plan,
    request: &VerifyRequest,
    local: &VerifyLocal,
    has_gates: bool,
) -> Result<Vec<StoredUnit>> {
    let mut cases = cases_in(match &local.cases {
        Some(path) => read_cases(path)?,
        None => request.given_cases(),
    })?;
    close_windows(&mut cases, plan)?;
    let given = cases.len();
    let mut units = Vec::new();
    for (place, case) in cases {
        units.extend(plan.unit_of(case).map_err(|error| error.at(&place))?);
    }
    let is_list = request.cases.is_some() || local.is_batch() || given != 1;
    if is_list || has_gates || units.is_empty() {
        plan.skipped = Some((given - units.len()) as u64);
    }
    Ok(units)
}

/// Warns of the files in a snapshot that no probe will read, but for the cases, the configuration and the store.
fn warn_of_unread_files(app: &App, plan: &Plan, local: &VerifyLocal) {
    let cases = local
        .cases
        .as_ref()
        .and_then(|path| path.canonicalize().ok());
    let is_our_own = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_json = name.ends_with(".json") || name.ends_with(".jsonl");
        let path = path.canonicalize().unwrap_or_default();
        let is_given = cases.as_ref().is_some_and(|cases| path.starts_with(cases));
        let is_a_store = name
            .split('.')
            .nth(1)
            .is_some_and(|ending| ending.starts_with("db"));
        is_a_store
            || name == "probative.yaml"
            || (is_json && (is_given || name.starts_with("case")))
    };
    for source in plan.sources.values() {
        let unread = source
            .unread_files()
            .into_iter()
            .filter(|path| !is_our_own(path));
        let names: Vec<String> = unread
            .filter_map(|path| Some(path.file_name()?.display().to_string()))
            .collect();
        if !names.is_empty() {
            app.progress.warn(&format!(
                "the snapshot's {} will not be read. What is read: metrics, logs, spans, changes and dependencies \
                 as tables, traces in the JSON of OTLP or Jaeger, kubernetes.json and code/",
                excerpt(&names.join(", "), 300)
            ));
        }
    }
}

/// Checks all that can be checked with no call, and makes the run's plan and its units.
pub(super) async fn plan_with_units(
    app: &App,
    request: &VerifyRequest,
    local: &VerifyLocal,
    gates: &[Gate],
) -> Result<(Plan, Vec<StoredUnit>)> {
    check_gates_on(gates, Report::empty)?;
    let spending = Spending::from(request.calls);
    let sources = ProbeSources {
        data: local.data.clone(),
        history: request.history.clone(),
    };
    let planner = planner(app, request, local)?;
    let mut plan = app
        .verify_plan(&sources, planner, spending.pace.over(Pace::default()))
        .await?;
    plan.below = request.below.map(Probability::get);
    plan.source_name = local.cases.clone().and_then(|path| name_of(&path.into()));
    if let Some(folder) = local.data.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Error::input(message![
            option("data"),
            format!(" {} is not a folder", folder.display())
        ]));
    }
    if let Some(planner) = &plan.planner {
        app.allowed(spending, plan.pace, &[planner])?;
        // Connecting finds a missing key, and calls nobody.
        Advisor::connect(planner, Arc::new(Caller::new(plan.pace, spending.budget))).await?;
    }
    let units = block_in_place(|| {
        warn_of_unread_files(app, &plan, local);
        units(&mut plan, request, local, !gates.is_empty())
    })?;
    Ok((plan, units))
}

impl Job for Verify {
    const KIND: JobKind = JobKind::Verify;
    const RECORD: &'static str = "verify_artifact";

    type Request = VerifyRequest;
    type Local = VerifyLocal;
    type Report = Report;
    type Record = Artifact;
    type Capabilities = VerifyCapabilities;

    fn check(request: &VerifyRequest, local: &VerifyLocal) -> Result<()> {
        let cases = request.given_cases();
        if cases.is_empty() && local.cases.is_none() {
            return Err(Error::input("give a case, or cases"));
        }
        let plan = Plan::new(Default::default(), None, None, Pace::default());
        for (place, mut case) in cases_in(cases)? {
            if case.is_open() {
                case.close(None);
            }
            plan.unit_of(case).map_err(|error| error.at(&place))?;
        }
        Ok(())
    }

    async fn capabilities(app: &App) -> Result<VerifyCapabilities> {
        Ok(VerifyCapabilities::of(app))
    }

    async fn requested_opening(_: &App, request: &VerifyRequest) -> Result<Opening> {
        let cases = block_in_place(|| cases_in(request.given_cases()))?;
        let data = match cases.as_slice() {
            [(_, only)] => only.alert_id().map(|id| excerpt(id, 200)),
            several => Some(plural(several.len() as u64, "case")),
        };
        Ok(Opening {
            data,
            ..Opening::default()
        })
    }

    async fn prepare(
        app: &App,
        request: &VerifyRequest,
        local: &VerifyLocal,
        gates: &[Gate],
    ) -> Result<Run> {
        let (plan, units) = plan_with_units(app, request, local, gates).await?;
        plan.store(&app.store, request.name.as_deref(), units).await
    }

    async fn load(store: &Store, run_id: &str) -> Result<Self> {
        Plan::load(store, run_id).await.map(Self)
    }

    fn pace(&self) -> Option<Pace> {
        Some(self.0.pace)
    }

    fn agents(&self) -> Vec<&AgentSettings> {
        self.0.planner.iter().collect()
    }

    fn check_gates(&self, gates: &[Gate]) -> Result<()> {
        if self.0.skipped.is_none() && !gates.is_empty() {
            return Err(Error::input(message![
                option("gate"),
                " needs the report on a list of cases, and this run began as a single one"
            ]));
        }
        check_gates_on(gates, Report::empty)
    }

    async fn perform(&self, app: &App, share: &Share<'_>) -> Result<Option<Halt>> {
        let verifier = app.verifier(&self.0, &share.caller).await?;
        let performer = VerifyJob::new(
            app.store.clone(),
            share.run.id.clone(),
            verifier,
            self.0.below,
        );
        drive(share.part(app, 0, 1), Arc::new(performer)).await
    }

    async fn score(&self, app: &App, run: &Run) -> Result<Report> {
        Report::load(&app.store, &run.id, &self.0).await
    }

    fn document(&self, report: Report) -> Result<Document> {
        report.document(&self.0)
    }

    fn add_opening(&self, document: &mut Document) {
        probative_verify::add_opening(document, &self.0);
    }

    async fn for_each_record(
        store: &Store,
        run_id: &str,
        visit: impl FnMut(Artifact) -> Result<()> + Send,
    ) -> Result<()> {
        probative_verify::for_each_artifact(store, run_id, visit).await
    }
}
