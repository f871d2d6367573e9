//! What a job must do.

use probative_agent::AgentSettings;
use probative_core::{Error, Gate, Result, message, option};
use probative_report::{Document, Format, Opening};
use probative_runner::{Halt, Pace};
use probative_store::{Run, Store};
use schemars::JsonSchema;
use serde::Serialize;

use super::kind::JobKind;
use super::share::Share;
use crate::App;
use crate::request::Request;

/// A job. A value of the type is one stored run's plan.
///
/// A run is prepared and stored, its units are performed, and its results are scored to a report. Every future is
/// `Send`, and whatever keeps a processor busy is explicit blocking work, so a server can run a job as a plain task.
pub trait Job: Sized + Send + Sync + 'static {
    const KIND: JobKind;
    /// What one of its records is called.
    const RECORD: &'static str;
    /// The formats that its report has.
    const FORMATS: &'static [&'static str] = &["markdown", "json", "html", "pdf"];

    /// What any front may ask for.
    type Request: Request;
    /// The paths, commands and addresses that only the command line may add.
    type Local: Default + Serialize + Send + Sync;
    type Report: Send + 'static;
    type Record: Serialize + JsonSchema;
    type Capabilities: Serialize + JsonSchema + Send + 'static;

    /// Refuses options that do not go together. It reads no source, and calls nobody.
    fn check(request: &Self::Request, local: &Self::Local) -> Result<()>;

    /// On a server, refuses what the tenant does not have besides agents.
    fn check_names(
        _app: &App,
        _request: &Self::Request,
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// What a tenant's requests can name, and what goes with what.
    fn capabilities(app: &App) -> impl Future<Output = Result<Self::Capabilities>> + Send;

    /// The data and the suites that a request names, for a list to show until the run has a report.
    fn requested_opening(
        _app: &App,
        _request: &Self::Request,
    ) -> impl Future<Output = Result<Opening>> + Send {
        async { Ok(Opening::default()) }
    }

    /// Stores a run with its plan and its units. It calls no agent.
    fn prepare(
        app: &App,
        request: &Self::Request,
        local: &Self::Local,
        gates: &[Gate],
    ) -> impl Future<Output = Result<Run>> + Send;

    fn load(store: &Store, run_id: &str) -> impl Future<Output = Result<Self>> + Send;

    /// The pace that the run began with. A run that asks nobody has none.
    fn pace(&self) -> Option<Pace>;

    /// Everyone whom the run calls.
    fn agents(&self) -> Vec<&AgentSettings>;

    /// Whether its units share an environment, and so must be performed one at a time.
    fn is_serial(&self) -> bool {
        false
    }

    /// Refuses a gate that names no figure of the report, before any call is paid for.
    fn check_gates(&self, _gates: &[Gate]) -> Result<()> {
        Ok(())
    }

    /// Gives a result to each unit of the share that lacks one, through a typed
    /// [`Performer`](probative_runner::Performer) for each agent.
    fn perform(
        &self,
        app: &App,
        share: &Share<'_>,
    ) -> impl Future<Output = Result<Option<Halt>>> + Send;

    fn score(&self, app: &App, run: &Run) -> impl Future<Output = Result<Self::Report>> + Send;

    /// The report as people read it. This is blocking work.
    fn document(&self, report: Self::Report) -> Result<Document>;

    /// Gives a document its opening, from the plan and the JSON report. The document may be an earlier release's.
    fn add_opening(&self, document: &mut Document);

    fn for_each_record(
        store: &Store,
        run_id: &str,
        visit: impl FnMut(Self::Record) -> Result<()> + Send,
    ) -> impl Future<Output = Result<()>> + Send;

    /// Adds the records that a format shows beside the report, or else writes the whole format from the records.
    fn add_records(
        _store: &Store,
        _run_id: &str,
        _document: &mut Document,
        _format: Format,
    ) -> impl Future<Output = Result<Option<String>>> + Send {
        async { Ok(None) }
    }
}

/// Refuses each of the `others` that is given beside the option `name`.
pub(super) fn refuse_beside(name: &'static str, others: &[(&'static str, bool)]) -> Result<()> {
    match others.iter().find(|(_, is_given)| *is_given) {
        Some((other, _)) => Err(Error::input(message![
            option(other),
            " cannot be used with ",
            option(name)
        ])),
        None => Ok(()),
    }
}

/// Refuses each of the `others` that is given without the option `name`, which they belong to.
pub(super) fn refuse_without(name: &'static str, others: &[(&'static str, bool)]) -> Result<()> {
    match others.iter().find(|(_, is_given)| *is_given) {
        Some((other, _)) => Err(Error::input(message![
            option(other),
            " cannot be used without ",
            option(name)
        ])),
        None => Ok(()),
    }
}
