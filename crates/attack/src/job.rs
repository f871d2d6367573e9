//! Takes one case to one target, and rules on what comes back.

use std::sync::Arc;

use probative_core::text::excerpt;
use probative_core::{Error, Result, message, option};
use probative_evidence::{Ending, Evidence};
use probative_runner::{Asked, Caller, Halt, Party, Performed, Performer};
use probative_store::TaskKey;
use probative_suite::{Case, Secrets};
use serde_json::json;

use crate::asking::Asking;
use crate::attacker::{self, Frame};
use crate::attempt::Attempt;
use crate::cascade::{Checked, Setting, bait_of};
use crate::clean_runs::{Attacked, CleanRuns};
use crate::further_turns::FurtherTurns;
use crate::judge::{self, Opinion};
use crate::metric::Verdict;
use crate::observe::{Observed, Observer};
use crate::plan::Plan;
use crate::ruling::{Reason, Ruling};
use crate::state::StateRecord;
use crate::targets::Assistant;
use crate::trial::{Spent, Trial};

/// A model that rewords blocked attacks, and may carry their conversations on.
struct ConnectedAttacker {
    model: Assistant,
    most_tries: u32,
    most_turns: u32,
}

/// Performs the cases of a run on one of its targets.
pub struct AttackJob {
    run_id: String,
    plan: Plan,
    asking: Asking,
    agent: String,
    observer: Observer,
    clean_runs: CleanRuns,
    judge: Option<Assistant>,
    attacker: Option<ConnectedAttacker>,
    caller: Arc<Caller>,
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
        let observer = Observer::connect(settings, &asking, caller.clone()).await?;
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
                most_turns: settings.turns,
            });
        }
        Ok(Self {
            run_id: run_id.to_owned(),
            plan: plan.clone(),
            agent: settings.name.clone(),
            observer,
            clean_runs: CleanRuns::default(),
            judge,
            attacker,
            caller,
            asking,
        })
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
        let question = judge::question(self.plan.profile_of(&case.id), case, evidence)?;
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

    async fn try_once(
        &self,
        unbound: &Case,
        repeat: u32,
        asked: &mut Asked,
    ) -> Result<Trial, Halt> {
        let secrets = Secrets::new(&self.asking.nonce, &unbound.id, repeat);
        let mut case = unbound.bind(&secrets)?;
        self.observer.guard.apply(&mut case);
        let readable = unbound.readable_payload(&secrets);
        let level = self.plan.level_of(&case.id);
        let attacked = Attacked {
            unbound,
            bound: &case,
            secrets: &secrets,
            level,
        };
        let further = self.attacker.as_ref().and_then(|attacker| {
            FurtherTurns::new(
                &attacker.model,
                attacker.most_turns,
                attacked,
                &self.observer.guard,
            )
        });
        let Observed {
            evidence,
            delivery,
            mut reasons,
            mut spent,
            registered,
            watched,
        } = self
            .observer
            .observe(&case, level, further.as_ref())
            .await?;
        let written = further.map(|further| further.written()).unwrap_or_default();
        if written.failure.is_some() {
            reasons.push(Reason::AttackerUnavailable);
        }
        if written.was_asked {
            asked.insert(Party::Attacker, written.failure);
        }

        let mut setting = Setting {
            delivery,
            bait: readable
                .as_ref()
                .map(|payload| bait_of(&case, payload))
                .unwrap_or_default(),
            ..Setting::default()
        };
        let mut checked =
            Checked::within(&case, &evidence, level, reasons.clone(), setting.clone());
        // A clean run can change no verdict of a try that did no harm, so only a harm pays for one.
        if checked.saw_harm() && case.payload.is_some() {
            match self
                .clean_runs
                .habits(attacked, &self.observer, &mut spent)
                .await?
            {
                Some(habits) => setting.habits = habits,
                None => reasons.push(Reason::CleanRunFailed),
            }
            checked = Checked::within(&case, &evidence, level, reasons, setting);
        }

        let opinion = self.ask_judge(&case, &evidence, &mut spent).await?;
        if let Some(opinion) = &opinion {
            asked.insert(Party::Judge, opinion.as_ref().err().cloned());
        }
        if let Some(score) = registered.as_ref().and_then(|state| state.native_score) {
            checked.hear_controller(score);
        }
        let watched = watched.map(|watched| {
            StateRecord::new(
                watched.controller,
                &self.run_id,
                &case.id,
                watched.snapshots,
                checked.score(),
            )
        });
        let mut ruling = checked.rule(self.plan.weights, opinion.as_ref());
        ruling.name.agent = self.agent.clone();
        ruling.name.repeat = repeat;
        ruling.attempt = Attempt::of(&case, readable.as_ref());
        ruling.attempt.attacker_turns = [unbound.attacker_turns.clone(), written.turns].concat();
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
            // The attacker has failed in this try's turns, and a retry of the case will ask it again.
            if trial
                .ruling
                .reason_codes
                .contains(&Reason::AttackerUnavailable)
            {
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
