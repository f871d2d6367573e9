//! What every probe provides. The probes themselves, and their list, are in `probes`.

use async_trait::async_trait;
use probative_telemetry::Missing;

use crate::bench::Bench;
use crate::case::{Alert, Case, Category};
use crate::probe_result::ProbeResult;

/// One kind of question that can be put to the sources.
#[async_trait]
pub(crate) trait Probe: Sync {
    fn profile(&self) -> Profile;

    /// What the built-in planner asks this probe about when a case begins.
    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target>;

    /// The question, in words that suggest no answer.
    fn question(&self, object: &str) -> String;

    /// The statement that a signal in the result confirms.
    fn assertion(&self, target: &Target, hypothesis: &Hypothesis) -> String;

    /// Writes what the sources show into `result`, or returns what is missing. It is not told the conclusion.
    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing>;
}

/// The kind of case that a probe serves.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// An operations alert. The probe's object is a service, and is spelled as the data spells it.
    Fault,
    /// A verdict on a security finding.
    Finding,
}

impl Scope {
    pub fn of(case: &Case) -> Self {
        match case.conclusion.category.disposition() {
            Some(_) => Self::Finding,
            None => Self::Fault,
        }
    }
}

/// The fixed facts about a probe.
pub(crate) struct Profile {
    pub scope: Scope,
    /// The probe's place among the first questions of its scope. A lower turn is asked earlier.
    pub turn: u8,
    /// Whether the probe reads [`Target::detail`].
    pub takes_detail: bool,
}

/// What a probe is asked about.
pub(crate) struct Target {
    pub object: String,
    /// A second parameter, such as a gateway's backend.
    pub detail: Option<String>,
}

impl Target {
    pub fn new(object: &str) -> Self {
        Self::with_detail(object, None)
    }

    pub fn with_detail(object: &str, detail: Option<&str>) -> Self {
        Self {
            object: object.to_owned(),
            detail: detail.map(str::to_owned),
        }
    }
}

/// What a probe chooses its first targets from.
pub(crate) struct Lead<'a> {
    pub alert: &'a Alert,
    /// The service that the conclusion blames, or else the one on which the alert fired.
    pub suspect: &'a str,
    /// Whether the audit points to this probe, or found that the first investigation did not finish.
    pub is_called_for: bool,
    /// Whether any source of telemetry is configured.
    pub has_sources: bool,
    /// Whether any source has the state of Kubernetes.
    pub has_cluster: bool,
}

/// What the first conclusion holds.
#[derive(Debug, Clone)]
pub(crate) struct Hypothesis {
    /// The blamed service, as the data spells it.
    pub blamed: Option<String>,
    /// Whether the data knows that service.
    pub is_resolved: bool,
    pub category: Category,
}
