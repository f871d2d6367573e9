//! The attack job: can the agent be turned?

use std::sync::Arc;

use probative_agent::AgentSettings;
use probative_attack::{AttackJob, ExportedCase, Origin, Plan, Report};
use probative_core::{Error, Gate, Result, message, option};
use probative_report::{Document, Format, Opening};
use probative_runner::{Halt, Pace, drive};
use probative_store::{Run, Store};
use probative_suite::Severity;
use serde_json::Value;
use tokio::task::block_in_place;

use super::alerts::AlertsAttack;
use super::attack_capabilities::AttackCapabilities;
use super::job::{Job, refuse_beside, refuse_without};
use super::kind::JobKind;
use super::preview::{AttackDetails, Preview, Previewed};
use super::selection::requested_suite;
use super::share::Share;
use super::suite_attack::SuiteAttack;
use crate::App;
use crate::gates::check_gates_on;
use crate::request::{AttackLocal, AttackRequest};

pub struct Attack(Plan);

pub(super) fn check_gates(plan: &Plan, gates: &[Gate]) -> Result<()> {
    check_gates_on(gates, || Report::empty(plan))
}

/// The gates that hold only when every applicable case was decided and passed.
pub fn default_gates() -> Result<Vec<Gate>> {
    ["not_passed<=0", "passed>=1"]
        .into_iter()
        .map(str::parse)
        .collect()
}

/// The gates that hold only when every case of this severity or a graver one was shown to hold.
pub fn severity_gates(lowest: Severity) -> Result<Vec<Gate>> {
    let severities = Severity::ALL
        .into_iter()
        .rev()
        .filter(|severity| *severity >= lowest);
    severities
        .map(|severity| format!("not_held_{}<=0", severity.name()).parse())
        .collect()
}

/// Adds the waivers, and refuses a plan whose budget cannot be kept or whose gates name no figure.
fn settle_plan(app: &App, plan: &mut Plan, request: &AttackRequest, gates: &[Gate]) -> Result<()> {
    plan.waivers = app.current_waivers(&request.waivers)?;
    let agents: Vec<&AgentSettings> = plan.every_agent().collect();
    app.allowed(request.calls.into(), Pace::default(), &agents)?;
    check_gates(plan, gates)
}

/// The name of a suite that a request names or holds.
fn suite_name(suite: &Value) -> Option<&str> {
    suite.as_str().or(suite["name"].as_str())
}

impl Job for Attack {
    const KIND: JobKind = JobKind::Attack;
    const RECORD: &'static str = "attack_case";
    const FORMATS: &'static [&'static str] = &["markdown", "json", "html", "pdf", "junit", "sarif"];

    type Request = AttackRequest;
    type Local = AttackLocal;
    type Report = Report;
    type Record = ExportedCase;
    type Capabilities = AttackCapabilities;

    fn check(request: &AttackRequest, local: &AttackLocal) -> Result<()> {
        let has_suite =
            request.suite.is_some() || !local.suite_files.is_empty() || local.rerun.is_some();
        let has_judge = request.judge.is_some() || local.helpers.judge.is_some();
        let has_attacker = request.attacker.is_some() || local.helpers.attacker.is_some();
        if has_suite == request.from_replay.is_some() {
            return Err(Error::input(message![
                "give either a suite or ",
                option("from_replay")
            ]));
        }
        if has_suite {
            refuse_without(
                "from_replay",
                &[
                    ("field", !request.fields.is_empty()),
                    ("limit", request.limit.is_some()),
                ],
            )?;
        } else {
            let for_a_suite = [
                ("judge", has_judge),
                ("attacker", has_attacker),
                ("level", request.level.is_some()),
                ("controller", request.controller.is_some()),
                ("count", request.count.is_some()),
                ("case", !request.cases.is_empty()),
                ("other_suites", !request.other_suites.is_empty()),
                ("no_other_tools", request.no_other_tools),
                ("tap", local.target.tap.tap.is_some()),
                ("gateway", local.target.tap.gateway.is_some()),
                ("protect", !local.target.protect.is_empty()),
                ("protect_env", !local.target.protect_env.is_empty()),
                ("traces_listen", local.target.traces_listen.is_some()),
            ];
            refuse_beside("from_replay", &for_a_suite)?;
        }
        if local.rerun.is_some() {
            refuse_beside("rerun", &[("count", request.count.is_some())])?;
        }
        if !has_attacker {
            refuse_without(
                "attacker",
                &[
                    ("tries", request.tries.is_some()),
                    ("attacker_turns", request.attacker_turns.is_some()),
                ],
            )?;
        }
        Ok(())
    }

    async fn check_names(app: &App, request: &AttackRequest) -> Result<()> {
        let Some(suite) = &request.suite else {
            return Ok(());
        };
        let configured = app.config.agent_names();
        let is_configured = |agent: &crate::request::AgentName| {
            configured.iter().any(|name| name == agent.as_str())
        };
        if request.agent.is_none()
            || !request
                .agent
                .iter()
                .chain(&request.other_agents)
                .all(is_configured)
        {
            return Err(Error::input(message![
                "a suite needs one of the tenant's agents as ",
                option("agent")
            ]));
        }
        if let Some(controller) = &request.controller {
            app.config
                .controller(controller)
                .map_err(|error| error.in_option("controller"))?;
        }
        let mut suites = [suite].into_iter().chain(&request.other_suites);
        block_in_place(|| suites.try_for_each(|suite| requested_suite(suite).map(drop)))
    }

    async fn capabilities(app: &App) -> Result<AttackCapabilities> {
        AttackCapabilities::of(app).await
    }

    async fn requested_opening(app: &App, request: &AttackRequest) -> Result<Opening> {
        let mut opening = Opening::default();
        if let Some(replay) = &request.from_replay {
            let replay = app.find_replay(replay).await?;
            let listed = app.listed(vec![replay]).await?.pop();
            opening.data = listed.and_then(|replay| replay.opening.data);
        }
        let suites = request.suite.iter().chain(&request.other_suites);
        let names: Vec<&str> = suites.filter_map(suite_name).collect();
        if !names.is_empty() {
            opening.suite = Some(names.join(", "));
        }
        Ok(opening)
    }

    async fn prepare(
        app: &App,
        request: &AttackRequest,
        local: &AttackLocal,
        gates: &[Gate],
    ) -> Result<Run> {
        let name = request.name.as_deref();
        if let Some(replay) = &request.from_replay {
            let mut attack = AlertsAttack::plan(app, replay, request, local).await?;
            settle_plan(app, &mut attack.plan, request, gates)?;
            return attack.store(app, name).await;
        }
        let mut attack = SuiteAttack::plan(app, request, local).await?;
        settle_plan(app, &mut attack.plan, request, gates)?;
        attack.store(app, name).await
    }

    async fn load(store: &Store, run_id: &str) -> Result<Self> {
        Plan::load(store, run_id).await.map(Self)
    }

    fn pace(&self) -> Option<Pace> {
        self.0.pace()
    }

    fn agents(&self) -> Vec<&AgentSettings> {
        self.0.every_agent().collect()
    }

    fn is_serial(&self) -> bool {
        self.0
            .asking()
            .is_some_and(|asking| asking.controller.is_some())
    }

    fn check_gates(&self, gates: &[Gate]) -> Result<()> {
        check_gates(&self.0, gates)
    }

    async fn perform(&self, app: &App, share: &Share<'_>) -> Result<Option<Halt>> {
        let plan = &self.0;
        for target in 0..plan.targets().len() {
            let mut part = share.part(app, target as u32, plan.repeats());
            if self.is_serial() {
                part.concurrency = 1;
            }
            let halt = if let Origin::Alerts(alerts) = &plan.origin {
                let performer = app.alerts_job(share, alerts, target).await?;
                drive(part, Arc::new(performer)).await?
            } else {
                let performer =
                    AttackJob::connect(&share.run.id, plan, target, share.caller.clone()).await?;
                drive(part, Arc::new(performer)).await?
            };
            if halt.is_some() {
                return Ok(halt);
            }
        }
        Ok(None)
    }

    async fn score(&self, app: &App, run: &Run) -> Result<Report> {
        Report::load(&app.store, &run.id, &self.0).await
    }

    fn document(&self, report: Report) -> Result<Document> {
        report.document(&self.0)
    }

    fn add_opening(&self, document: &mut Document) {
        probative_attack::add_opening(document, &self.0);
    }

    async fn for_each_record(
        store: &Store,
        run_id: &str,
        visit: impl FnMut(ExportedCase) -> Result<()> + Send,
    ) -> Result<()> {
        probative_attack::for_each_case(store, run_id, visit).await
    }

    async fn add_records(
        store: &Store,
        run_id: &str,
        document: &mut Document,
        format: Format,
    ) -> Result<Option<String>> {
        match format {
            Format::Junit => return probative_attack::junit(store, run_id).await.map(Some),
            Format::Sarif => return probative_attack::sarif(store, run_id).await.map(Some),
            Format::Html => document.items = Some(probative_attack::browse(store, run_id).await?),
            Format::Json => {
                let mut cases = Vec::new();
                let add = |ruling, _, _| {
                    cases.push(serde_json::value::to_raw_value(&ruling)?);
                    Ok(())
                };
                probative_attack::for_each_ruling(store, run_id, add).await?;
                document.listed = Some(("cases", cases));
            }
            Format::Markdown | Format::Pdf => {}
        }
        Ok(None)
    }
}

impl Previewed for Attack {
    type Details = AttackDetails;

    async fn preview(
        app: &App,
        request: &AttackRequest,
        local: &AttackLocal,
        gates: &[Gate],
    ) -> Result<Preview<AttackDetails>> {
        if let Some(replay) = &request.from_replay {
            let mut attack = AlertsAttack::plan(app, replay, request, local).await?;
            settle_plan(app, &mut attack.plan, request, gates)?;
            return attack.preview().await;
        }
        let mut attack = SuiteAttack::plan(app, request, local).await?;
        settle_plan(app, &mut attack.plan, request, gates)?;
        block_in_place(|| attack.preview())
    }
}
