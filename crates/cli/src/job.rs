//! What the command lines of replay, attack and verify have in common.

use clap::{Args, Id};
use probative_app::request::{ResumeRequest, given_options};
use probative_app::{App, Finished, Job, Previewed};
use probative_core::Result;
use probative_core::text::inert_json;
use serde::Serialize;

use crate::Outcome;
use crate::flags::{GateFlags, ReportFlags, ids_of};
use crate::output::print;

pub enum Intent {
    Start,
    /// Says what the run would take, and calls nobody.
    Preview,
    /// Goes on with the run of this id or name.
    Resume(String, ResumeRequest),
}

/// A job's flags as its request. It is carried out here, or sent to a server.
pub struct JobCommand<J: Job> {
    pub intent: Intent,
    pub request: J::Request,
    pub local: J::Local,
    pub report: ReportFlags,
    pub gates: GateFlags,
}

/// The flags of `T`, which `--resume` refuses, without those that an earlier release took beside it and ignored.
pub fn refused_on_resume<T: Args>(ignored: &[&str]) -> Vec<Id> {
    let mut ids = ids_of::<T>();
    ids.retain(|id| !ignored.contains(&id.as_str()));
    ids
}

/// The flag of each option that differs from its default.
pub fn given_flags<T: Serialize + Default>(options: &T) -> Result<Vec<String>> {
    let keys = given_options(options)?.into_iter().map(|(key, _)| key);
    Ok(keys
        .map(|key| format!("--{}", key.replace('_', "-")))
        .collect())
}

impl<J: Job> JobCommand<J> {
    /// Starts or resumes the run in this process, and takes it to its report.
    pub async fn run(&self, app: &App) -> Result<Finished> {
        let gates = &self.gates.gates;
        let Intent::Resume(run, resumed) = &self.intent else {
            return app.run::<J>(&self.request, &self.local, gates).await;
        };
        let resumable = given_flags(&resumed.calls)?;
        for flag in given_flags(&self.request)?
            .into_iter()
            .chain(given_flags(&self.local)?)
        {
            if !resumable.contains(&flag) {
                app.progress.warn(&format!(
                    "{flag} is ignored, since a resumed run keeps what it began with"
                ));
            }
        }
        app.resume::<J>(run, *resumed, gates).await
    }
}

impl<J: Previewed> JobCommand<J> {
    pub async fn preview(&self, app: &App) -> Result<Outcome> {
        J::check(&self.request, &self.local)?;
        let preview = J::preview(app, &self.request, &self.local, &self.gates.gates).await?;
        print(&inert_json(preview.text))?;
        Ok(Outcome::Done)
    }
}
