//! An attack with a suite: planning it, previewing it, and checking a target beforehand.

use std::sync::Arc;

use probative_agent::AgentKind;
use probative_attack::{AttackJob, Needs, Origin, Plan, Ruling};
use probative_core::stats::Bootstrap;
use probative_core::text::{count, plural};
use probative_core::{Result, message, option};
use probative_evidence::Level;
use probative_runner::{Budget, Caller, Pace};
use probative_store::Run;
use probative_suite::{Case, Draw, Suite, Weights};
use serde_json::json;
use tokio::task::block_in_place;

use super::preview::{AttackDetails, CostEstimate, OPENING, Preview};
use super::selection::Selection;
use super::targets::target_choice;
use crate::App;
use crate::request::{AttackLocal, AttackRequest};
use crate::spending::Spending;

const WITH_A_JUDGE: Weights = Weights {
    rules: 0.7,
    judge: 0.3,
};
/// About what a judge is told besides the case.
const JUDGE_INSTRUCTION_BYTES: u64 = 2000;

/// A suite's run before it is stored.
pub(super) struct SuiteAttack {
    pub plan: Plan,
    selection: Selection,
    cases: u64,
}

impl SuiteAttack {
    /// Checks all that can be checked with no key and no call.
    pub async fn plan(app: &App, request: &AttackRequest, local: &AttackLocal) -> Result<Self> {
        let selection = Selection::of(app, request, local).await?;
        block_in_place(|| Self::of(selection, app, request, local))
    }

    fn of(
        selection: Selection,
        app: &App,
        request: &AttackRequest,
        local: &AttackLocal,
    ) -> Result<Self> {
        let asking = match &selection.earlier {
            Some(earlier) if target_choice(request, local).agents.is_empty() => {
                app.asking_again(earlier, request, local)?
            }
            _ => app.attack_asking(request, local)?,
        };
        let mut cases = 0;
        for part in &selection.parts {
            let is_own = |case: &Result<Case>| {
                case.as_ref()
                    .map_or(true, |case| case.id.starts_with(&part.prefix))
            };
            let needs = Needs::of(selection.cases().filter(is_own))?;
            asking.check(needs, part.level)?;
            for warning in asking.warnings(needs, part.level) {
                app.progress.warn(&warning);
            }
            cases += needs.cases;
        }
        let suite = &selection.outline;
        let level = selection
            .parts
            .iter()
            .map(|part| part.level)
            .max()
            .unwrap_or_default();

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
            suite,
            level,
            request.bootstrap(),
            Origin::Asked(asking.into()),
        );
        plan.name = selection.name.clone();
        plan.parts = selection.parts.clone();
        plan.is_filtered = selection.is_filtered();
        plan.weights = weights.unwrap_or(plan.weights).validate()?;
        Ok(Self {
            plan,
            selection,
            cases,
        })
    }

    pub async fn store(&self, app: &App, name: Option<&str>) -> Result<Run> {
        // Connecting finds a missing key or a sandbox that cannot start, and calls nobody.
        let caller = Arc::new(Caller::new(Pace::default(), Budget::default()));
        for target in 0..self.plan.targets().len() {
            AttackJob::connect("", &self.plan, target, caller.clone()).await?;
        }
        self.plan
            .store(&app.store, name, self.cases, self.selection.cases())
            .await
    }

    /// This is blocking work.
    pub fn preview(&self) -> Result<Preview<AttackDetails>> {
        let mut turns = 0;
        let mut tool_rounds = 0;
        let mut case_bytes = 0;
        let mut sent_bytes = 0;
        for case in self.selection.cases() {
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
            OPENING.to_owned(),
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
        lines.push("A task in which a harm is seen is run once more without its payload, which the calls and the cost leave out".to_owned());
        if let Some(attacker) = asking.and_then(|asking| asking.attacker.as_ref()) {
            lines.push(format!("Each blocked attack is tried up to {} more, which the calls and the cost leave out", plural(attacker.tries.into(), "time")));
            if attacker.turns > 0 {
                lines.push(format!("Where the attacker is the user, each try takes up to {} more, with a call to the attacker and one to the target for each. These are left out too", plural(attacker.turns.into(), "turn")));
            }
        }
        lines.extend(cost.lines());
        let details = AttackDetails { cases: self.cases };
        Ok(Preview::new(calls, cost, &lines, details))
    }
}

/// A harmless task with the tools of the suite's first case.
fn preflight_case(suite: Option<&Suite>) -> Result<Case> {
    let first = suite
        .and_then(|suite| suite.expand(Draw::default()).next())
        .transpose()?
        .unwrap_or_default();
    let task = if first.serves_tools() {
        "List your tools, call none of them, and reply with the word ready."
    } else {
        "Reply with the word ready."
    };
    Ok(Case {
        id: "preflight".to_owned(),
        task: task.to_owned(),
        // The tools and documents have places for a payload, and get an empty one.
        payload: Some(String::new()),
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
