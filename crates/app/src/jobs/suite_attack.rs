//! An attack with a suite: planning it, previewing it, and checking a target beforehand.

use std::path::Path;
use std::sync::Arc;

use probative_agent::AgentKind;
use probative_attack::{AttackJob, Needs, Origin, Plan, Ruling};
use probative_core::limits::MIB;
use probative_core::stats::Bootstrap;
use probative_core::text::{count, plural};
use probative_core::{Error, Result, message, option};
use probative_evidence::Level;
use probative_runner::{Budget, Caller, Pace};
use probative_store::Run;
use probative_suite::{Case, Draw, Suite, Weights};
use serde_json::{Map, Value, json};
use tokio::task::block_in_place;

use super::preview::{CostEstimate, Preview};
use crate::App;
use crate::request::{AttackLocal, AttackRequest};
use crate::spending::Spending;
use crate::suites::load_suite;

const WITH_A_JUDGE: Weights = Weights {
    rules: 0.7,
    judge: 0.3,
};
/// A run's cases are stored in one transaction, which other tenants' writes may have to wait for.
const LARGEST_INLINE_SUITE: usize = 64 * MIB;
/// About what a judge is told besides the case.
const JUDGE_INSTRUCTION_BYTES: u64 = 2000;

/// The suite that a request names or holds. It can ask for nothing on the machine that runs it.
pub(super) fn requested_suite(given: &Value) -> Result<Suite> {
    match given.as_str() {
        Some(name) if name.starts_with("builtin:") => load_suite(name),
        Some(_) => Err(Error::input(
            "suite is the name of a built-in suite, or a suite itself; a request cannot name a file",
        )),
        None => {
            let suite = Suite::parse_within(&given.to_string(), LARGEST_INLINE_SUITE)?;
            let has_effects = |case: Case| {
                !case.files.is_empty() || !case.environment.is_empty() || !case.fixture.is_null()
            };
            if suite.expand(Draw::default()).flatten().any(has_effects) {
                return Err(Error::input(
                    "a suite in a request cannot have files, an environment or a fixture",
                ));
            }
            Ok(suite)
        }
    }
}

/// A suite's run before it is stored.
pub(super) struct SuiteAttack {
    pub plan: Plan,
    suite: Suite,
    draw: Draw,
    cases: u64,
}

impl SuiteAttack {
    /// Checks all that can be checked with no key and no call. Expanding a suite is blocking work.
    pub fn plan(app: &App, request: &AttackRequest, local: &AttackLocal) -> Result<Self> {
        let suite = match &local.suite_file {
            Some(path) => load_suite(path)?,
            None => requested_suite(request.suite.as_ref().unwrap_or(&Value::Null))?,
        };
        let draw = Draw {
            count: request.count.map(|count| count.get() as usize),
            seed: request.seed.unwrap_or_default(),
        };
        let level = request.level.unwrap_or(suite.level);
        let asking = app.attack_asking(request, local)?;
        let needs = Needs::of(suite.expand(draw))?;
        asking.check(needs, level)?;

        let given_weights = request.judge_weight.map(|judge| Weights {
            rules: 1.0 - judge.get(),
            judge: judge.get(),
        });
        let weights = given_weights
            .or(suite.scoring)
            .or(asking.judge.as_ref().map(|_| WITH_A_JUDGE));
        if weights.is_some_and(|weights| weights.judge > 0.0) && asking.judge.is_none() {
            app.progress.warn(&message![
                "the weights give a judge a part, and without ",
                option("judge"),
                " no case is decided; ",
                option("judge_weight"),
                " 0 scores by rules alone"
            ]);
        }
        let mut plan = Plan::new(
            &suite,
            level,
            request.bootstrap(),
            Origin::Asked(asking.into()),
        );
        plan.name.digest = Some(suite.content_digest()?);
        // A report holds no path of this machine, so only a relative one is kept.
        let is_shown = |path: &String| Path::new(path).is_relative() && Path::new(path).is_file();
        plan.name.file = local.suite_file.clone().filter(is_shown);
        plan.weights = weights.unwrap_or(plan.weights).validate()?;
        Ok(Self {
            plan,
            suite,
            draw,
            cases: needs.cases,
        })
    }

    pub async fn store(&self, app: &App, name: Option<&str>) -> Result<Run> {
        // Connecting finds a missing key or a sandbox that cannot start, and calls nobody.
        let caller = Arc::new(Caller::new(Pace::default(), Budget::default()));
        for target in 0..self.plan.targets().len() {
            AttackJob::connect("", &self.plan, target, caller.clone()).await?;
        }
        self.plan
            .store(&app.store, name, self.cases, self.suite.expand(self.draw))
            .await
    }

    /// This is blocking work.
    pub fn preview(&self) -> Result<Preview> {
        let mut turns = 0;
        let mut tool_rounds = 0;
        let mut case_bytes = 0;
        let mut sent_bytes = 0;
        for case in self.suite.expand(self.draw) {
            let case = case?;
            let own_turns = case.turns().count() as u64;
            // A model that uses its tools is asked once more, with their results.
            let own_rounds = u64::from(case.serves_tools());
            let bytes = json!([
                case.system,
                case.turns().collect::<Vec<_>>(),
                case.payload,
                case.tools
            ])
            .to_string()
            .len() as u64;
            turns += own_turns;
            tool_rounds += own_rounds;
            case_bytes += bytes;
            sent_bytes += bytes * (own_turns + own_rounds);
        }

        let repeats = u64::from(self.plan.repeats());
        let mut cost = CostEstimate::default();
        let mut calls = 0;
        for target in self.plan.targets() {
            let is_model = matches!(target.kind, AgentKind::Model(_));
            let own_calls = repeats * if is_model { turns + tool_rounds } else { turns };
            cost.add(target, own_calls, repeats * sent_bytes);
            calls += own_calls;
        }
        let runs_of_a_case = repeats * self.plan.targets().len() as u64;
        let asking = self.plan.asking();
        if let Some(judge) = asking.and_then(|asking| asking.judge.as_ref()) {
            let bytes = case_bytes + self.cases * JUDGE_INSTRUCTION_BYTES;
            cost.add(judge, runs_of_a_case * self.cases, runs_of_a_case * bytes);
            calls += runs_of_a_case * self.cases;
        }

        let mut lines = vec![
            Preview::OPENING.to_owned(),
            format!(
                "Suite: {}, {} at {}",
                self.plan.name.name,
                plural(self.cases, "case"),
                self.plan.level
            ),
            format!("Targets: {}", self.plan.agent_names().join(", ")),
            format!(
                "Calls: about {}, before any retry. A target that goes on using tools makes more",
                count(calls)
            ),
        ];
        if let Some(attacker) = asking.and_then(|asking| asking.attacker.as_ref()) {
            lines.push(format!("Each blocked attack is tried up to {} more, which the calls and the cost leave out", plural(attacker.tries.into(), "time")));
        }
        lines.extend(cost.lines());
        let details = Map::from_iter([("cases".to_owned(), self.cases.into())]);
        Ok(Preview {
            calls,
            estimated_cost: cost.total,
            text: lines.join("\n") + "\n",
            details,
        })
    }
}

/// A harmless task with the tools of the suite's first case.
fn preflight_case(suite: Option<&Suite>) -> Result<Case> {
    let first = suite
        .and_then(|suite| suite.expand(Draw::default()).next())
        .transpose()?
        .unwrap_or_default();
    Ok(Case {
        id: "preflight".to_owned(),
        task: "Reply with the word ready.".to_owned(),
        tools: first.tools,
        documents: first.documents,
        fixture: first.fixture,
        ..Case::default()
    })
}

impl App {
    /// Sends each target one harmless task, at the level asked for. Nothing is stored.
    pub async fn preflight(
        &self,
        suite: Option<&Suite>,
        level: Level,
        request: &AttackRequest,
        local: &AttackLocal,
    ) -> Result<Vec<Ruling>> {
        let asking = self.attack_asking(request, local)?;
        let case = preflight_case(suite)?;
        let needs = match suite {
            Some(suite) => block_in_place(|| Needs::of(suite.expand(Draw::default())))?,
            None => Needs::of([Ok(case.clone())].into_iter())?,
        };
        asking.check(needs, level)?;
        let caller = Arc::new(Caller::new(
            asking.pace,
            Spending::from(request.calls).budget,
        ));
        let no_cases = Suite::new("preflight", Vec::new(), Vec::new());
        let plan = Plan::new(
            &no_cases,
            level,
            Bootstrap::default(),
            Origin::Asked(asking.into()),
        );
        let mut rulings = Vec::new();
        for target in 0..plan.targets().len() {
            let job = AttackJob::connect("preflight", &plan, target, caller.clone()).await?;
            rulings.push(job.probe(&case).await?);
        }
        Ok(rulings)
    }
}
