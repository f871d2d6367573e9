//! The verify job: does a doubtful conclusion hold?

use std::sync::Arc;

use probative_agent::AgentSettings;
use probative_core::{Error, Gate, Result, message, option};
use probative_report::Document;
use probative_runner::{Caller, Halt, Pace, drive};
use probative_store::{Run, Store};
use probative_verify::{Advisor, Artifact, Case, Plan, Report, VerifyJob, read_cases};
use serde_json::{Map, Value, json};
use tokio::task::block_in_place;

use super::job::Job;
use super::kind::JobKind;
use super::second_look::ProbeSources;
use super::share::Share;
use crate::App;
use crate::agents::{AgentChoice, AgentOverrides};
use crate::request::{AgentName, Probability, Tuning, VerifyLocal, VerifyRequest};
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

/// Reads the cases, and returns the input of each that is to be verified. This is blocking work.
fn units(plan: &mut Plan, request: &VerifyRequest, local: &VerifyLocal) -> Result<Vec<String>> {
    let cases = match &local.cases {
        Some(path) => read_cases(path)?,
        None => request.given_cases(),
    };
    let given = cases.len();
    let mut inputs = Vec::new();
    for (place, document) in cases {
        inputs.extend(plan.unit_of(document).map_err(|error| error.at(&place))?);
    }
    if request.cases.is_some() || local.is_batch() || given != 1 || inputs.is_empty() {
        plan.skipped = Some((given - inputs.len()) as u64);
    }
    Ok(inputs)
}

impl Job for Verify {
    const KIND: JobKind = JobKind::Verify;
    const RECORD: &'static str = "verify_artifact";

    type Request = VerifyRequest;
    type Local = VerifyLocal;
    type Report = Report;
    type Record = Artifact;

    fn check(request: &VerifyRequest, local: &VerifyLocal) -> Result<()> {
        let cases = request.given_cases();
        if cases.is_empty() && local.cases.is_none() {
            return Err(Error::input("give a case, or cases"));
        }
        for (place, case) in &cases {
            let is_for_the_model =
                case["conclusion"].is_string() && request.model_planner().is_some();
            if !is_for_the_model {
                Case::from_json(case).map_err(|error| error.at(place))?;
            }
        }
        Ok(())
    }

    fn capabilities(app: &App) -> Map<String, Value> {
        let sources = app
            .config
            .sources()
            .map(|(name, entry)| json!({"id": name, "type": entry.kind_name()}));
        Map::from_iter([
            ("agents".to_owned(), app.config.agent_names().into()),
            ("sources".to_owned(), sources.collect()),
        ])
    }

    async fn prepare(
        app: &App,
        request: &VerifyRequest,
        local: &VerifyLocal,
        _gates: &[Gate],
    ) -> Result<Run> {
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
        let inputs = block_in_place(|| units(&mut plan, request, local))?;
        plan.store(&app.store, request.name.as_deref(), inputs)
            .await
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

    async fn perform(&self, app: &App, share: &Share<'_>) -> Result<Option<Halt>> {
        let performer = VerifyJob {
            store: app.store.clone(),
            run_id: share.run.id.clone(),
            verifier: app.verifier(&self.0, &share.caller).await?,
            below: self.0.below,
        };
        drive(share.part(app, 0, 1), Arc::new(performer)).await
    }

    async fn score(&self, app: &App, run: &Run) -> Result<Report> {
        Report::load(&app.store, &run.id, &self.0).await
    }

    fn document(&self, report: Report) -> Result<Document> {
        report.document(&self.0)
    }

    async fn for_each_record(
        store: &Store,
        run_id: &str,
        visit: impl FnMut(Artifact) -> Result<()> + Send,
    ) -> Result<()> {
        probative_verify::for_each_artifact(store, run_id, visit).await
    }
}
