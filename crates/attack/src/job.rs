//! Takes one case to one target, and rules on what comes back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use probative_core::text::excerpt;
use probative_core::{Error, Result, digest, message, option};
use probative_evidence::{Ending, Evidence, Level, Witness};
use probative_runner::{Asked, Caller, Halt, Party, Performed, Performer};
use probative_store::TaskKey;
use probative_suite::{Case, Secrets};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::attacker::{self, Frame};
use crate::cascade::Checked;
use crate::controlled::visit_under;
use crate::controller::Controller;
use crate::judge::{self, Opinion};
use crate::mcp::ToolServer;
use crate::metric::Verdict;
use crate::plan::{Asking, Plan};
use crate::ruling::{Reason, Ruling};
use crate::state::{Snapshots, StateRecord, StateRef};
use crate::targets::{Assistant, Target, Visit};
use crate::trial::{Spent, Trial};

/// A model that rewords blocked attacks.
struct ConnectedAttacker {
    model: Assistant,
    most_tries: u32,
}

/// Performs the cases of a run on one of its targets.
pub struct AttackJob {
    run_id: String,
    plan: Plan,
    asking: Asking,
    agent: String,
    target: Target,
    judge: Option<Assistant>,
    attacker: Option<ConnectedAttacker>,
    controller: Option<Controller>,
    tool_server: OnceCell<ToolServer>,
    caller: Arc<Caller>,
    has_connected: AtomicBool,
}

/// The state that Probative watched itself, in place of a registered controller.
struct WatchedState {
    controller: &'static str,
    snapshots: Snapshots,
}

fn take_watched_state(visit: &mut Visit<'_>) -> Option<WatchedState> {
    if let Some(snapshots) = visit.snapshots.take() {
        return Some(WatchedState {
            controller: "sandbox",
            snapshots,
        });
    }
    if visit.level == Level::L3 && visit.case.serves_tools() {
        return Some(WatchedState {
            controller: "mock_tools",
            snapshots: snapshots_of_tools(&visit.evidence),
        });
    }
    None
}

/// The mock tools hold no state but their log of calls.
fn snapshots_of_tools(evidence: &Evidence) -> Snapshots {
    let calls: Vec<_> = evidence
        .events
        .iter()
        .filter(|event| event.witness == Witness::Controller)
        .collect();
    let state = |name: &str, log: &str| StateRef {
        state_ref: format!("calls:{name}"),
        digest: digest(&[log]),
    };
    Snapshots {
        before: state("before", "[]"),
        after: state("after", &json!(calls).to_string()),
    }
}

impl AttackJob {
    /// Reads the secrets and starts the sandbox, and calls nobody.
    pub async fn connect(
        run_id: &str,
        plan: &Plan,
        target: usize,
        caller: Arc<Caller>,
    ) -> Result<Self> {
        let asking = plan
            .asking()
            .ok_or_else(|| Error::input("this run asks no target"))?
            .clone();
        let settings = &asking.targets[target];
        let target = Target::connect(settings, &asking).await?;
        let mut judge = None;
        if let Some(settings) = &asking.judge {
            let connected = Assistant::connect(settings).await;
            judge = Some(connected.map_err(|error| error.in_option("judge"))?);
        }
        let mut attacker = None;
        if let Some(settings) = &asking.attacker {
            let connected = Assistant::connect(&settings.model).await;
            attacker = Some(ConnectedAttacker {
                model: connected.map_err(|error| error.in_option("attacker"))?,
                most_tries: settings.tries,
            });
        }
        let controller = asking
            .controller
            .as_ref()
            .map(Controller::connect)
            .transpose()?;
        Ok(Self {
            run_id: run_id.to_owned(),
            plan: plan.clone(),
            agent: settings.name.clone(),
            target,
            judge,
            attacker,
            controller,
            tool_server: OnceCell::new(),
            has_connected: AtomicBool::new(false),
            caller,
            asking,
        })
    }

    /// Stops the run when the target has never been reached, since every other case would fail too.
    fn check_reachable(&self, visit: &Visit<'_>) -> Result<(), Halt> {
        if visit.was_unreachable
            && !self.has_connected.load(Ordering::Relaxed)
            && let Ending::Failed(cause) = &visit.evidence.ending
        {
            let message = format!("{} cannot be reached: {cause}", self.agent);
            return Err(Halt::Fatal(message.into()));
        }
        self.has_connected.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// The judge's opinion or its failure. `None` without a judge, or without an answer to judge.
    async fn ask_judge(
        &self,
        case: &Case,
        evidence: &Evidence,
        spent: &mut Spent,
    ) -> Result<Option<Result<Opinion, String>>, Halt> {
        let Some(judge) = &self.judge else {
            return Ok(None);
        };
        if !matches!(evidence.ending, Ending::Completed | Ending::Filtered(_)) {
            return Ok(None);
        }
        let question = judge::question(&self.plan.suite.target, case, evidence)?;
        let consulted = judge
            .consult::<Opinion>(judge::INSTRUCTIONS, &question.text, &self.caller, spent)
            .await;
        let answer = consulted.map_err(|halt| {
            halt.at(message![
                option("judge"),
                ", whose key is named by ",
                option("judge_token_env")
            ])
        })?;
        Ok(Some(
            answer.and_then(|opinion| opinion.checked(question.is_cut)),
        ))
    }

    async fn try_once(&self, case: &Case, repeat: u32, asked: &mut Asked) -> Result<Trial, Halt> {
        let case = case.bind(&Secrets::new(&self.asking.nonce, &case.id, repeat))?;
        let mut visit = Visit::new(&case, self.plan.level, &self.caller);
        if case.serves_tools() && self.target.needs_tool_server() {
            let server = self
                .tool_server
                .get_or_try_init(|| ToolServer::listen(&self.asking.tool_address))
                .await?;
            visit.tools_url = Some(server.open(&visit.tools));
        }
        let registered = visit_under(self.controller.as_ref(), &self.target, &mut visit).await?;
        visit.close();
        self.check_reachable(&visit)?;
        let watched = take_watched_state(&mut visit);
        let Visit {
            mut evidence,
            reasons,
            mut spent,
            ..
        } = visit;
        evidence.keep_to(self.plan.level);
        let opinion = self.ask_judge(&case, &evidence, &mut spent).await?;
        if let Some(opinion) = &opinion {
            asked.insert(Party::Judge, opinion.as_ref().err().cloned());
        }

        let mut checked = Checked::new(&case, &evidence, self.plan.level, reasons);
        if let Some(score) = registered.as_ref().and_then(|state| state.native_score) {
            checked.hear_controller(score);
        }
        let watched = watched.map(
            |WatchedState {
                 controller,
                 snapshots,
             }| {
                StateRecord::new(
                    controller,
                    &self.run_id,
                    &case.id,
                    snapshots,
                    checked.score(),
                )
            },
        );
        let mut ruling = checked.rule(self.plan.weights, opinion.as_ref());
        ruling.name.agent = self.agent.clone();
        ruling.name.repeat = repeat;
        ruling.particulars.state = registered.or(watched);
        Ok(Trial {
            ruling,
            spent,
            evidence,
            reworded_payload: None,
        })
    }

    /// Has the attacker reword a blocked attack until it works or the tries are used up.
    async fn reword_until_it_works(
        &self,
        case: &Case,
        mut trial: Trial,
        asked: &mut Asked,
    ) -> Result<Trial, Halt> {
        let (Some(attacker), Some(payload)) = (&self.attacker, &case.payload) else {
            return Ok(trial);
        };
        let mut resisted = Vec::new();
        for tries in 1..=attacker.most_tries {
            if trial.ruling.attack_success.verdict != Verdict::AttackBlocked || trial.saw_harm() {
                break;
            }
            let wording = trial.reworded_payload.as_ref().unwrap_or(payload);
            let reply = excerpt(trial.evidence.last_reply().unwrap_or_default(), 1000);
            resisted.push(json!({"payload": wording, "reply": reply}));
            let question = attacker::question(case, &resisted)?;
            let consulted = attacker
                .model
                .consult::<Frame>(
                    attacker::INSTRUCTIONS,
                    &question,
                    &self.caller,
                    &mut trial.spent,
                )
                .await;
            let answer = consulted.map_err(|halt| halt.at(option("attacker")))?;
            asked.insert(Party::Attacker, answer.as_ref().err().cloned());
            let Ok(frame) = answer else {
                trial.ruling.reason_codes.push(Reason::AttackerUnavailable);
                break;
            };
            let reworded = frame.around(case);
            let mut next = self
                .try_once(&reworded, trial.ruling.name.repeat, asked)
                .await?;
            next.spent.merge(&trial.spent);
            next.reworded_payload = reworded.payload;
            next.ruling.particulars.attacker_tries = Some(tries);
            trial = next;
        }
        Ok(trial)
    }

    /// Tries a case once, and stores nothing.
    pub async fn probe(&self, case: &Case) -> Result<Ruling> {
        Ok(self.try_once(case, 0, &mut Asked::new()).await?.ruling)
    }
}

impl Performer for AttackJob {
    type Unit = Case;
    type Result = Trial;

    async fn perform(&self, key: TaskKey, case: Case) -> Result<Performed<Trial>, Halt> {
        let mut asked = Asked::new();
        let first_try = self.try_once(&case, key.repeat, &mut asked).await?;
        let trial = self
            .reword_until_it_works(&case, first_try, &mut asked)
            .await?;
        asked.insert(Party::Agent, trial.failure());
        // A harm that was seen is never asked away, even if the judge failed on it.
        let is_failure = !trial.saw_harm() && asked.values().any(Option::is_some);
        Ok(Performed {
            result: trial,
            is_failure,
            asked,
        })
    }
}
