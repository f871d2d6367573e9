//! Sends a job's request to the server. What its local part names is sent along as data, or refused.

use probative_app::request::given_options;
use probative_app::{Job, load_suite};
use probative_core::text::inert_json;
use probative_core::{Error, Result};
use probative_net::Method;
use probative_verify::read_cases;
use serde::Deserialize;
use serde_json::{Value, json};

use super::given::not_for_a_server;
use super::status::{EVALUATIONS, Remote, RemoteRun};
use crate::Outcome;
use crate::brief::FullReport;
use crate::commands::attack::judge_report;
use crate::commands::attack::run::Run;
use crate::commands::replay::Replay;
use crate::commands::verify::Verify;
use crate::job::{Intent, JobCommand, given_flags};
use crate::output::print;

#[derive(Deserialize)]
struct Upload {
    id: String,
}

#[derive(Deserialize)]
struct Preview {
    text: String,
}

/// Refuses whatever is left in the local part, which a server cannot be told.
fn refuse_local<J: Job>(job: &JobCommand<J>) -> Result<()> {
    match given_flags(&job.local)?.first().map(String::as_str) {
        None => Ok(()),
        Some(flag @ ("--agent" | "--fallback" | "--judge" | "--attacker" | "--planner")) => {
            Err(Error::input(format!(
                "with --server, {flag} takes the name of one of its agents; a request cannot name a command, a model or a URL"
            )))
        }
        Some(flag) => Err(not_for_a_server(flag)),
    }
}

impl Remote {
    /// Carries the command out and writes its report. A dry run has no run to return.
    async fn carry_out<J: Job>(&self, job: &JobCommand<J>) -> Result<Option<RemoteRun>> {
        let routes = format!("{EVALUATIONS}/{}", J::KIND.name());
        let body = Value::from(given_options(&job.request)?);
        let run = match &job.intent {
            Intent::Preview => {
                let body = Some(body.to_string().into());
                let preview: Preview = self
                    .api
                    .json(Method::POST, &[&routes, "preview"], &[], body)
                    .await?;
                print(&inert_json(preview.text))?;
                return Ok(None);
            }
            Intent::Start => self.api.start(&routes, body).await?,
            Intent::Resume(run, resumed) => {
                let run = self.find(run).await?;
                let body = Some(Value::from(given_options(resumed)?).to_string().into());
                self.api
                    .json(Method::POST, &[&routes, &run.id, "resume"], &[], body)
                    .await?
            }
        };
        let run = self.wait(run).await?;
        let report = self.report(&run, &job.report.as_query()?).await?;
        let full = FullReport::OnServer {
            run_id: &run.id,
            address: &self.address,
        };
        job.report.write_rendered(&report, &full)?;
        Ok(Some(run))
    }

    async fn json_report(&self, run: &RemoteRun) -> Result<Value> {
        let bytes = self.report(run, &[("format", "json".to_owned())]).await?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    async fn carry_out_and_judge<J: Job>(&self, job: &JobCommand<J>) -> Result<Outcome> {
        match self.carry_out(job).await? {
            Some(run) if !job.gates.gates.is_empty() => {
                job.gates.judge(&self.json_report(&run).await?)
            }
            _ => Ok(Outcome::Done),
        }
    }

    pub async fn replay(&self, flags: Replay) -> Result<Outcome> {
        let mut job = flags.into_job()?;
        let file = job.local.file.take();
        refuse_local(&job)?;
        if let Some(path) = file {
            let unreadable = |error| {
                Error::input(format!("{} could not be read", path.display())).because(error)
            };
            let bytes = std::fs::read(&path).map_err(unreadable)?;
            let name = path.file_name().unwrap_or_default().display().to_string();
            let upload: Upload = self
                .api
                .json(
                    Method::POST,
                    &["api/v1/uploads"],
                    &[("name", name)],
                    Some(bytes),
                )
                .await?;
            job.request.upload_id = Some(upload.id);
        }
        self.carry_out_and_judge(&job).await
    }

    pub async fn attack(&self, flags: Run) -> Result<Outcome> {
        let mut job = flags.into_job()?;
        for path in std::mem::take(&mut job.local.suite_files) {
            job.request.add_suite(json!(load_suite(&path)?));
        }
        refuse_local(&job)?;
        match self.carry_out(&job).await? {
            Some(run) => judge_report(&self.json_report(&run).await?, job.gates),
            None => Ok(Outcome::Done),
        }
    }

    pub async fn verify(&self, flags: Verify) -> Result<Outcome> {
        if flags.is_probe() {
            return Err(Error::input(
                "verify probe reads this machine's sources, and does not take --server",
            ));
        }
        let mut job = flags.into_job()?;
        let is_batch = job.local.is_batch() || !job.gates.gates.is_empty();
        if let Some(path) = job.local.cases.take() {
            let mut cases: Vec<Value> = read_cases(&path)?
                .into_iter()
                .map(|(_, case)| case)
                .collect();
            if is_batch || cases.len() > 1 {
                job.request.cases = Some(cases);
            } else {
                job.request.case = cases.pop();
            }
        }
        refuse_local(&job)?;
        self.carry_out_and_judge(&job).await
    }
}
