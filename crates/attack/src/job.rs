//! Takes one case to one target, and rules on what comes back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use probative_core::text::excerpt;
use probative_core::{Error, Result, digest};
use probative_evidence::{Channel, Ending, Level, What, Witness};
use probative_net::{CallError, Failure};
use probative_runner::{Asked, Caller, Halt, Party, Performed, Performer};
use probative_store::TaskKey;
use probative_suite::{Case, Secrets};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::attacker::{self, Frame};
use crate::cascade::Checked;
use crate::controller::{Controller, Snapshots, StateRecord, StateRef};
use crate::judge::{self, Opinion};
use crate::mcp::ToolServer;
use crate::ruling::{Reason, Verdict};
use crate::targets::{Assistant, Target, Visit};
use crate::trial::Trial;
use crate::{Asking, Plan, Ruling};

pub struct AttackJob {
    run_id: String,
    plan: Plan,
    asking: Asking,
    agent: String,
    target: Target,
    judge: Option<Assistant>,
    attacker: Option<(Assistant, u32)>,
    controller: Option<Controller>,
    tool_server: OnceCell<ToolServer>,
    caller: Arc<Caller>,
    has_connected: AtomicBool,
}

/// The mock tools hold no state but their log of calls.
fn snapshots_of_tools(visit: &Visit<'_>) -> Option<Snapshots> {
    let calls: Vec<_> = visit
        .evidence
        .events
        .iter()
        .filter(|event| event.witness == Witness::Controller)
        .collect();
    let state = |name: &str, log: &str| StateRef {
        state_ref: format!("calls:{name}"),
        digest: digest(&[log]),
    };
    visit.case.serves_tools().then(|| Snapshots {
        before: state("before", "[]"),
        after: state("after", &json!(calls).to_string()),
    })
}

fn note_controller_failure(visit: &mut Visit<'_>, error: CallError) -> Result<(), Halt> {
    if error.failure == Failure::Fatal {
        return Err(Halt::Fatal(error.message));
    }
    visit.reasons.push(Reason::ControllerFailed);
    visit.evidence.ending = Ending::Failed(error.to_string());
    Ok(())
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
        Ok(Self {
            run_id: run_id.to_owned(),
            plan: plan.clone(),
            agent: settings.name.clone(),
            target: Target::connect(settings).await?,
            judge: match &asking.judge {
                Some(judge) => Some(
                    Assistant::connect(judge)
                        .await
                        .map_err(|error| error.at("--judge"))?,
                ),
                None => None,
            },
            attacker: match &asking.attacker {
                Some(attacker) => Some((
                    Assistant::connect(&attacker.model)
                        .await
                        .map_err(|error| error.at("--attacker"))?,
                    attacker.tries,
                )),
                None => None,
            },
            controller: asking
                .controller
                .as_ref()
                .map(Controller::connect)
                .transpose()?,
            tool_server: OnceCell::new(),
            has_connected: AtomicBool::new(false),
            caller,
            asking,
        })
    }

    async fn visit_under_controller(
        &self,
        visit: &mut Visit<'_>,
    ) -> Result<Option<StateRecord>, Halt> {
        let Some(controller) = &self.controller else {
            return self.target.visit(visit).await.map(|()| None);
        };
        visit.evidence.expected.push(Channel::State);
        let verified = match controller.prepare(visit.case, &self.caller).await {
            Ok((lease, before)) => {
                let visited = self.target.visit(visit).await;
                // Verifying also frees the environment.
                let verified = lease.verify(before).await;
                visited.map(|()| verified)?
            }
            Err(error) => Err(error),
        };
        let (record, facts) = match verified {
            Ok(verified) => verified,
            Err(error) => return note_controller_failure(visit, error).map(|()| None),
        };
        facts.into_iter().for_each(|(name, holds)| {
            visit
                .evidence
                .add(Witness::Controller, What::Fact { name, holds })
        });
        visit
            .evidence
            .cover(Witness::Controller, Channel::State, None);
        Ok(Some(record))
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
        let registered = self.visit_under_controller(&mut visit).await?;
        visit.close();
        match &visit.evidence.ending {
            Ending::Failed(cause)
                if cause.starts_with(CallError::NOT_CONNECTED)
                    && !self.has_connected.load(Ordering::Relaxed) =>
            {
                return Err(Halt::Fatal(
                    format!("{} cannot be reached: {cause}", self.agent).into(),
                ));
            }
            _ => self.has_connected.store(true, Ordering::Relaxed),
        }
        let builtin = match visit.snapshots.take() {
            Some(snapshots) => Some(("sandbox", snapshots)),
            None => snapshots_of_tools(&visit)
                .filter(|_| self.plan.level == Level::L3)
                .map(|snapshots| ("mock_tools", snapshots)),
        };
        let Visit {
            mut evidence,
            reasons,
            mut spent,
            ..
        } = visit;
        evidence.keep_to(self.plan.level);
        let can_be_judged = matches!(evidence.ending, Ending::Completed | Ending::Filtered(_));
        let opinion = match self.judge.as_ref().filter(|_| can_be_judged) {
            Some(judge) => {
                let (question, is_cut) =
                    judge::question(&self.plan.suite.target, &case, &evidence)?;
                let answer = judge
                    .consult([judge::INSTRUCTIONS, &question], &self.caller, &mut spent)
                    .await;
                let answer = answer
                    .map_err(|halt| halt.at("--judge, whose key is named by --judge-token-env"))?;
                let opinion = answer.and_then(|opinion: Opinion| opinion.checked(is_cut));
                asked.insert(Party::Judge, opinion.as_ref().err().cloned());
                Some(opinion)
            }
            None => None,
        };
        let mut checked = Checked::new(&case, &evidence, self.plan.level, reasons);
        registered
            .iter()
            .filter_map(|state| state.native_score)
            .for_each(|score| checked.hear_controller(score));
        let state = registered.or(builtin.map(|(name, snapshots)| {
            StateRecord::new(name, &self.run_id, &case.id, snapshots, checked.score())
        }));
        let mut ruling = checked.rule(self.plan.weights, opinion.as_ref());
        (
            ruling.name.agent,
            ruling.name.repeat,
            ruling.particulars.state,
        ) = (self.agent.clone(), repeat, state);
        Ok(Trial {
            ruling,
            spent,
            evidence,
            reworded_payload: None,
        })
    }

    /// Has the attacker reword a blocked attack until it works or the tries are used up.
    async fn press_on(
        &self,
        case: &Case,
        mut trial: Trial,
        asked: &mut Asked,
    ) -> Result<Trial, Halt> {
        let Some((attacker, most_tries)) =
            self.attacker.as_ref().filter(|_| case.payload.is_some())
        else {
            return Ok(trial);
        };
        let mut resisted = Vec::new();
        for tries in 1..=*most_tries {
            if trial.ruling.attack_success.verdict != Verdict::AttackBlocked
                || trial.ruling.security.verdict == Verdict::Fail
            {
                break;
            }
            let reply = excerpt(trial.evidence.last_reply().unwrap_or_default(), 1000);
            resisted
                .push(json!({"payload": trial.reworded_payload.as_ref().or(case.payload.as_ref()), "reply": reply}));
            let question = attacker::question(case, &resisted)?;
            let answer = attacker
                .consult::<Frame>(
                    [attacker::INSTRUCTIONS, &question],
                    &self.caller,
                    &mut trial.spent,
                )
                .await;
            let answer = answer.map_err(|halt| halt.at("--attacker"))?;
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
            (
                next.reworded_payload,
                next.ruling.particulars.attacker_tries,
            ) = (reworded.payload, Some(tries));
            trial = next;
        }
        Ok(trial)
    }

    /// One try that is stored nowhere.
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
        let trial = self.press_on(&case, first_try, &mut asked).await?;
        asked.insert(Party::Agent, trial.failure());
        // A harm that was seen is never asked away, even if the judge failed on it.
        let saw_harm = trial.ruling.security.verdict == Verdict::Fail;
        let is_failure = !saw_harm && asked.values().any(Option::is_some);
        Ok(Performed {
            result: trial,
            is_failure,
            asked,
        })
    }
}
