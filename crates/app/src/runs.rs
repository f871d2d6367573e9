//! The life of a stored run, whichever job it is of: working on it, stopping, resuming and completing it.

use std::ops::Range;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use probative_agent::AgentSettings;
use probative_core::text::{count, plural, quoted};
use probative_core::{Error, Gate, Result};
use probative_runner::{Caller, Halt, Pace};
use probative_store::{Run, RunStatus};

use crate::{App, Finished, Front, Spending};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Job {
    Replay,
    Attack,
    Verify,
}

impl Job {
    pub fn of(run: &Run) -> Result<Self> {
        match run.kind.as_str() {
            "replay" | "score" => Ok(Self::Replay),
            probative_attack::KIND => Ok(Self::Attack),
            probative_verify::KIND => Ok(Self::Verify),
            _ => Err(Error::unavailable(
                "this run was made by a newer Probative; upgrade this one",
            )),
        }
    }

    pub fn name(self) -> &'static str {
        ["replay", "attack", "verify"][self as usize]
    }

    pub(crate) fn resume_command(self, run: &Run) -> String {
        format!(
            "probative {} --resume {}",
            ["replay", "attack run", "verify"][self as usize],
            run.id
        )
    }
}

/// What to type to have a whole run's failures asked again.
pub fn retry_hint(run: &Run) -> Result<String> {
    Ok(format!(
        "To ask again: {} --retry-errors",
        Job::of(run)?.resume_command(run)
    ))
}

/// Has other machines call [`App::work`] on a run, until it is whole or must stop.
pub trait Cluster: Send + Sync {
    fn work<'a>(
        &'a self,
        app: &'a App,
        run: &'a Run,
        spending: Spending,
    ) -> LocalBoxFuture<'a, Result<Option<Halt>>>;
}

#[allow(clippy::large_enum_variant, reason = "a command holds one")]
enum Plan {
    Replay(probative_replay::Plan),
    Attack(probative_attack::Plan),
    Verify(probative_verify::Plan),
}

impl Plan {
    /// The pace that it began with. `None` when it asks nobody.
    fn pace(&self) -> Option<Pace> {
        match self {
            Self::Replay(plan) => Some(plan.asking()?.pace),
            Self::Attack(plan) => plan.pace(),
            Self::Verify(plan) => Some(plan.pace),
        }
    }

    fn agents(&self) -> Vec<&AgentSettings> {
        match self {
            Self::Replay(plan) => plan
                .asking()
                .into_iter()
                .flat_map(|asking| asking.every_agent())
                .collect(),
            Self::Attack(plan) => plan.every_agent().collect(),
            Self::Verify(plan) => plan.planner.iter().collect(),
        }
    }
}

/// Some of a run's units, and how they may be worked on.
pub(crate) struct Share<'a> {
    pub run: &'a Run,
    units: Range<u32>,
    spending: Spending,
    pub caller: Arc<Caller>,
}

impl App {
    pub(crate) async fn check_name(&self, name: Option<&str>) -> Result<()> {
        match name {
            Some(name) => self.store.check_name(name).await,
            None => Ok(()),
        }
    }

    /// Here `latest` passes over the runs of other jobs, and over replays that failed or were stopped.
    pub async fn find_replay(&self, reference: &str) -> Result<Run> {
        let latest = match reference {
            "latest" => (self
                .store
                .page_of_runs(["replay"; 2], 0, 100)
                .await?
                .into_iter())
            .min_by_key(|run| matches!(run.status, RunStatus::Failed | RunStatus::Cancelled)),
            _ => Some(self.store.find_run(reference).await?),
        };
        latest.filter(|run| Job::of(run).ok() == Some(Job::Replay)).ok_or_else(|| {
            Error::input(format!(
                "{} is no replay; `probative replay` makes one, and `probative runs list` shows them",
                quoted(reference)
            ))
        })
    }

    /// A server waits for its store to come back, and then takes the run up again.
    async fn note_stop(
        &self,
        run: &Run,
        status: RunStatus,
        error: &Error,
        reason: Option<&str>,
    ) -> Result<()> {
        match self.front == Front::Server && error.kind == probative_core::ErrorKind::Store {
            true => Err(error.clone()),
            false => self.store.set_status(&run.id, status, reason, None).await,
        }
    }

    async fn plan(&self, run: &Run) -> Result<Plan> {
        Ok(match Job::of(run)? {
            Job::Replay => Plan::Replay(probative_replay::Plan::load(&self.store, &run.id).await?),
            Job::Verify => Plan::Verify(probative_verify::Plan::load(&self.store, &run.id).await?),
            Job::Attack => Plan::Attack(probative_attack::Plan::load(&self.store, &run.id).await?),
        })
    }

    /// One agent's part of a share.
    pub(crate) fn part<'a>(
        &'a self,
        share: &'a Share<'_>,
        agent: u32,
        repeats: u32,
    ) -> probative_runner::Run<'a> {
        probative_runner::Run {
            store: &self.store,
            run_id: &share.run.id,
            agent,
            repeats,
            units: share.units.clone(),
            concurrency: share.caller.concurrency(),
            retry_errors: share.spending.retry_errors,
            keep_going: share.spending.keep_going,
            cancel: &self.cancel,
            progress: &*self.progress,
        }
    }

    /// Gives a result to each of these units that lacks one.
    pub async fn work(
        &self,
        run: &Run,
        units: Range<u32>,
        spending: Spending,
    ) -> Result<Option<Halt>> {
        let plan = self.plan(run).await?;
        let Some(pace) = plan.pace() else {
            return Ok(None);
        };
        let caller = Caller::new(spending.pace.over(pace), spending.budget);
        let caller = Arc::new(if self.front == Front::Worker {
            caller.sharing(&self.store, &run.id)
        } else {
            caller
        });
        let share = Share {
            run,
            units,
            spending,
            caller,
        };
        match &plan {
            Plan::Replay(plan) => self.work_on_replay(&share, plan).await,
            Plan::Attack(plan) => self.work_on_attack(&share, plan).await,
            Plan::Verify(plan) => self.work_on_verify(&share, plan).await,
        }
    }

    /// How many units a run has in flight at once. `None` when they share an environment, and must stay on one machine.
    pub async fn concurrency(&self, run: &Run, spending: Spending) -> Result<Option<usize>> {
        let plan = self.plan(run).await?;
        let is_serial = matches!(&plan, Plan::Attack(plan) if plan.asking().is_some_and(|asking| asking.controller.is_some()));
        Ok(plan
            .pace()
            .filter(|_| !is_serial)
            .map(|pace| spending.pace.over(pace).concurrency))
    }

    /// A run's decisions, cases or artifacts, as JSON.
    pub async fn for_each_record(
        &self,
        run: &Run,
        units: Range<u32>,
        mut visit: impl FnMut(serde_json::Value) -> Result<()>,
    ) -> Result<()> {
        let store = self.store.only_units(units);
        match Job::of(run)? {
            Job::Replay => {
                probative_replay::for_each_decision(&store, &run.id, |record| {
                    visit(serde_json::to_value(record)?)
                })
                .await
            }
            Job::Attack => {
                probative_attack::for_each_case(&store, &run.id, |record| {
                    visit(serde_json::to_value(record)?)
                })
                .await
            }
            Job::Verify => {
                probative_verify::for_each_artifact(&store, &run.id, |record| {
                    visit(serde_json::to_value(record)?)
                })
                .await
            }
        }
    }

    /// Works on a run until it is whole, and completes it.
    pub async fn carry_on(&self, run: Run, spending: Spending) -> Result<Finished> {
        self.progress.note(&format!("run {}", run.id));
        self.stop_on_signal();
        let (stored, failures) = self.store.result_counts(&run.id).await?;
        self.progress.begin(
            "asking",
            stored - if spending.retry_errors { failures } else { 0 },
            Some(run.tasks),
        );
        let worked = match &self.cluster {
            Some(cluster) => cluster.work(self, &run, spending).await,
            None => self.work(&run, 0..u32::MAX, spending).await,
        };
        self.progress.end();
        let (status, error) = match worked {
            Ok(None) => return self.complete(run).await,
            Ok(Some(halt @ (Halt::Cancelled | Halt::Budget(_)))) => {
                (RunStatus::Cancelled, Error::from(halt))
            }
            Ok(Some(halt)) => (RunStatus::Failed, halt.into()),
            Err(error) => (RunStatus::Failed, error),
        };
        self.note_stop(&run, status, &error, Some(&error.message))
            .await?;
        let (done, tasks) = (
            count(self.store.result_counts(&run.id).await?.0),
            plural(run.tasks, "result"),
        );
        let resume = Job::of(&run)?.resume_command(&run);
        Err(error.and(format!(
            "\nStored: {done} of {tasks}. To go on with the same settings: {resume}"
        )))
    }

    pub async fn resume(
        &self,
        run: &str,
        job: Job,
        spending: Spending,
        gates: &[Gate],
    ) -> Result<Finished> {
        let run = self.store.find_run(run).await?;
        let (own_job, plan) = (Job::of(&run)?, self.plan(&run).await?);
        if own_job != job {
            return Err(Error::input(format!(
                "that is a run of {}; go on with `{}`",
                run.kind,
                own_job.resume_command(&run)
            )));
        }
        match &plan {
            Plan::Replay(plan) => crate::replay::check_gates(plan, gates)?,
            Plan::Attack(plan) => crate::attack::check_gates(plan, gates)?,
            Plan::Verify(_) => {}
        }
        let (_, failures) = self.store.result_counts(&run.id).await?;
        if run.status == RunStatus::Completed
            && !(spending.retry_errors && failures > 0 && plan.pace().is_some())
        {
            self.progress.note(&format!("run {}", run.id));
            return self.finished(run).await;
        }
        spending.check(plan.agents().into_iter())?;
        self.store
            .set_status(&run.id, RunStatus::Running, None, None)
            .await?;
        self.carry_on(run, spending).await
    }

    /// Fails when a run of several cases, too few for a long row of failures, had a failure in each.
    pub async fn check_something_worked(&self, run: &Run) -> Result<()> {
        let (stored, failures) = self.store.result_counts(&run.id).await?;
        if stored > 1 && failures == stored {
            let hint = retry_hint(run)?;
            return Err(Error::unavailable(format!(
                "a model failed on every case; the report has the errors.\n{hint}"
            )));
        }
        Ok(())
    }

    /// Scores a run that has all its results, and stores the report.
    pub(crate) async fn complete(&self, run: Run) -> Result<Finished> {
        self.progress.begin("scoring", 0, None);
        let document = match &self.plan(&run).await? {
            Plan::Replay(plan) => self.replay_document(&run, plan).await,
            Plan::Verify(plan) => probative_verify::run_document(&self.store, &run.id, plan).await,
            Plan::Attack(plan) => probative_attack::Report::load(&self.store, &run.id, plan)
                .await?
                .document(plan),
        };
        self.progress.end();
        match document {
            Ok(document) => {
                self.store
                    .set_status(
                        &run.id,
                        RunStatus::Completed,
                        None,
                        Some(&serde_json::to_string(&document)?),
                    )
                    .await?;
                Ok(Finished {
                    run: Run {
                        status: RunStatus::Completed,
                        reason: None,
                        ..run
                    },
                    document,
                })
            }
            Err(error) => {
                self.note_stop(
                    &run,
                    RunStatus::Failed,
                    &error,
                    error.message.lines().next(),
                )
                .await?;
                Err(error)
            }
        }
    }
}
