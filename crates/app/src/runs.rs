//! The life of a run, whichever job it is of: preparing it, working on it, stopping, resuming and completing it.

use std::ops::Range;
use std::sync::Arc;

use probative_core::text::{count, plural};
use probative_core::{Error, ErrorKind, Gate, Message, Result, message, option};
use probative_report::Document;
use probative_runner::{Caller, Halt};
use probative_store::{NewRun, Run, RunStatus};
use tokio::task::block_in_place;

use crate::agents::configured_name;
use crate::finished::Finished;
use crate::jobs::{Job, JobKind, Share};
use crate::listing::opening_to_keep;
use crate::request::{Queued, Request, ResumeRequest, with_keys};
use crate::spending::Spending;
use crate::{App, Front, for_job};

const ALL_UNITS: Range<u32> = 0..u32::MAX;

/// What to type to have a whole run's failures asked again.
pub fn retry_hint(run: &Run) -> Result<Message> {
    Ok(message![
        "To ask again: ",
        JobKind::of(run)?.resume_command(run),
        " ",
        option("retry_errors")
    ])
}

impl App {
    /// Checks a request, and takes its run from the start to its report.
    pub async fn run<J: Job>(
        &self,
        request: &J::Request,
        local: &J::Local,
        gates: &[Gate],
    ) -> Result<Finished> {
        J::check(request, local)?;
        self.check_name(request.name()).await?;
        let (leased, _lease) = self.lease_new_run().await?;
        let run = J::prepare(&leased, request, local, gates).await?;
        self.carry_on::<J>(run, (*request.calls()).into()).await
    }

    /// Finds what a server can find wrong with a request before it reads any source. The replay that the request builds
    /// on is named by its id from then on.
    pub async fn admit<J: Job>(&self, request: &mut J::Request) -> Result<()> {
        block_in_place(|| J::check(request, &J::Local::default()))?;
        J::check_names(self, request).await?;
        let mut inherited = None;
        if let Some(reference) = request.replay_mut() {
            let replay = self.find_replay(reference).await?;
            *reference = replay.id;
            inherited = Some(replay.subject);
        }
        // An attack that names no target calls the replay's agent.
        let inherited = inherited.filter(|_| request.subject().is_empty());
        self.check_request(request, inherited.as_deref())
    }

    /// Stores a request as a run that a server will start.
    pub async fn queue<J: Job>(
        &self,
        request: J::Request,
        idempotency_key: Option<&str>,
    ) -> Result<Run> {
        let opening = opening_to_keep(J::requested_opening(self, &request).await?)?;
        let queued = Queued {
            request,
            resumed_with: None,
        };
        let new = NewRun {
            name: queued.request.name(),
            kind: J::KIND.name(),
            subject: queued.request.subject(),
            tasks: 0,
            parts: Vec::new(),
        };
        self.store
            .queue_run(new, &queued.to_stored()?, &opening, idempotency_key)
            .await
    }

    /// Finds what a server can find wrong with resuming a run, which `first` asked for.
    pub async fn admit_resuming<J: Job>(
        &self,
        run: &Run,
        first: &J::Request,
        request: &ResumeRequest,
    ) -> Result<()> {
        if !self.store.is_filled(&run.id).await? {
            let names = first.agents().into_iter().map(|(_, agent)| agent.as_str());
            return self.check_calls(&request.calls, names);
        }
        let job = J::load(&self.store, &run.id).await?;
        let agents = job.agents();
        for agent in &agents {
            self.vouch_for(agent)?;
        }
        self.check_calls(&request.calls, agents.into_iter().map(configured_name))
    }

    /// Whether every agent of a run is built in, so that it waits for nobody.
    pub async fn is_offline<J: Job>(&self, run: &Run) -> Result<bool> {
        let job = J::load(&self.store, &run.id).await?;
        let agents = job.agents();
        Ok(!agents.is_empty() && agents.iter().all(|agent| agent.kind.is_builtin()))
    }

    async fn work_on<J: Job>(
        &self,
        job: &J,
        run: &Run,
        units: Range<u32>,
        spending: Spending,
    ) -> Result<Option<Halt>> {
        let Some(pace) = job.pace() else {
            return Ok(None);
        };
        let mut caller = Caller::new(spending.pace.over(pace), spending.budget);
        if self.front == Front::Worker {
            caller = caller.sharing(&self.store, &run.id);
        }
        job.perform(
            self,
            &Share {
                run,
                units,
                spending,
                caller: Arc::new(caller),
            },
        )
        .await
    }

    /// Gives a result to each of these units that lacks one.
    pub async fn work(
        &self,
        run: &Run,
        units: Range<u32>,
        spending: Spending,
    ) -> Result<Option<Halt>> {
        for_job!(JobKind::of(run)?, J => {
            let job = J::load(&self.store, &run.id).await?;
            self.work_on(&job, run, units, spending).await
        })
    }

    /// Works on all of a run, here or on the cluster, within what may be spent.
    async fn work_on_all<J: Job>(
        &self,
        job: &J,
        run: &Run,
        spending: Spending,
    ) -> Result<Option<Halt>> {
        let Some(pace) = job.pace() else {
            return Ok(None);
        };
        let spending = self.allowed(spending, pace, &job.agents())?;
        let Some(cluster) = &self.cluster else {
            // Workers may still be on the run, if the command that handed it to them was killed.
            let reason = serde_json::to_string(&Halt::Cancelled)?;
            self.store.halt_dispatch(&run.id, &reason).await?;
            return self.work_on(job, run, ALL_UNITS, spending).await;
        };
        let concurrency = if job.is_serial() {
            None
        } else {
            Some(spending.pace.over(pace).concurrency)
        };
        cluster.work(self, run, spending, concurrency).await
    }

    /// Records why a run stopped. If the store is what failed, a server waits for it and takes the run up again.
    async fn note_stop(&self, run: &Run, status: RunStatus, error: &Error) -> Result<()> {
        if self.front != Front::Server {
            return self
                .store
                .set_status(&run.id, status, Some(&error.message), None)
                .await;
        }
        if error.kind == ErrorKind::Store {
            return Err(error.clone());
        }
        self.store
            .set_status(&run.id, status, Some(&with_keys(&error.message)), None)
            .await
    }

    /// Works on a prepared run until it is whole, and completes it. The caller holds its lease.
    pub async fn carry_on<J: Job>(&self, run: Run, spending: Spending) -> Result<Finished> {
        self.progress.note(&format!("run {}", run.id));
        self.stop_on_signal();
        let job = J::load(&self.store, &run.id).await?;
        let (stored, failures) = self.store.result_counts(&run.id).await?;
        let done = if spending.retry_errors {
            stored - failures
        } else {
            stored
        };
        self.progress.begin("asking", done, Some(run.tasks));
        let worked = self.work_on_all(&job, &run, spending).await;
        self.progress.end();

        let is_cancelled = matches!(worked, Ok(Some(Halt::Cancelled | Halt::Budget(_))));
        let error = match worked {
            Ok(None) => return self.complete_job(&job, run).await,
            Ok(Some(halt)) => halt.into(),
            Err(error) => error,
        };
        let status = if is_cancelled {
            RunStatus::Cancelled
        } else {
            RunStatus::Failed
        };
        self.note_stop(&run, status, &error).await?;
        let (stored, _) = self.store.result_counts(&run.id).await?;
        let progress = format!(
            "\nStored: {} of {}. ",
            count(stored),
            plural(run.tasks, "result")
        );
        Err(error.and(message![
            progress,
            "To go on with the same settings: ",
            J::KIND.resume_command(&run)
        ]))
    }

    /// Goes on with a run that was stopped. One that is completed is served as it is, unless failures are to be retried.
    pub async fn resume<J: Job>(
        &self,
        reference: &str,
        request: ResumeRequest,
        gates: &[Gate],
    ) -> Result<Finished> {
        let run = self.store.find_run(reference).await?;
        let kind = JobKind::of(&run)?;
        if kind != J::KIND {
            let fault = format!("that is a run of {}; go on with `", run.kind);
            return Err(Error::input(message![
                fault,
                kind.resume_command(&run),
                "`"
            ]));
        }
        let job = J::load(&self.store, &run.id).await?;
        job.check_gates(gates)?;
        let _lease = self.lease_run(&run.id).await?;
        // The last holder of the lease may have completed it.
        let run = self.store.find_run(&run.id).await?;
        let (_, failures) = self.store.result_counts(&run.id).await?;
        let has_more_to_ask = request.retry_errors && failures > 0 && job.pace().is_some();
        if run.status == RunStatus::Completed && !has_more_to_ask {
            self.progress.note(&format!("run {}", run.id));
            return self.finished(run).await;
        }
        let spending = Spending::from(request);
        spending.check(job.agents().into_iter())?;
        self.store
            .set_status(&run.id, RunStatus::Running, None, None)
            .await?;
        self.carry_on::<J>(run, spending).await
    }

    /// Fails when a run of several cases, too few for a long row of failures, had a failure in each.
    pub async fn check_something_worked(&self, run: &Run) -> Result<()> {
        let (stored, failures) = self.store.result_counts(&run.id).await?;
        if stored > 1 && failures == stored {
            let fault = "a model failed on every case; the report has the errors.\n";
            return Err(Error::unavailable(message![fault, retry_hint(run)?]));
        }
        Ok(())
    }

    /// Scores a run that has all its results, and stores the report.
    pub(crate) async fn complete(&self, run: Run) -> Result<Finished> {
        for_job!(JobKind::of(&run)?, J => {
            let job = J::load(&self.store, &run.id).await?;
            self.complete_job(&job, run).await
        })
    }

    async fn document_of<J: Job>(&self, job: &J, run: &Run) -> Result<Document> {
        let report = job.score(self, run).await?;
        let mut document = block_in_place(|| job.document(report))?;
        job.add_opening(&mut document);
        Ok(document)
    }

    async fn complete_job<J: Job>(&self, job: &J, run: Run) -> Result<Finished> {
        self.progress.begin("scoring", 0, None);
        let document = self.document_of(job, &run).await;
        self.progress.end();
        let document = match document {
            Ok(document) => document,
            Err(error) => {
                // The lines after the first say what to type, which is no part of the reason.
                let reason =
                    Error::new(error.kind, error.message.lines().next().unwrap_or_default());
                self.note_stop(&run, RunStatus::Failed, &reason).await?;
                return Err(error);
            }
        };
        let stored = serde_json::to_string(&document)?;
        self.store
            .set_status(&run.id, RunStatus::Completed, None, Some(&stored))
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
}
