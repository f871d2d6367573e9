//! What a run is, fixed and stored before any call.

use std::collections::BTreeMap;
use std::path::PathBuf;

use probative_agent::{AgentSettings, Fitted};
use probative_core::stats::Bootstrap;
use probative_core::text::plural;
use probative_core::{Error, Result};
use probative_gateway::GatewaySettings;
use probative_history::{SourceNotes, ViewRules};
use probative_runner::Pace;
use probative_store::Store;
use probative_triage::{FrozenCounts, SliceLimit, Snapshot};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::labels::LabelStudy;
use crate::sample::Sample;
use crate::split::Split;
use crate::unit::Reference;

pub(crate) const VERSION: &str = "replay-plan-v1";
pub(crate) const PLAN: &str = "plan";
pub(crate) const TOOLS: &str = "tools-v1";
pub(crate) const SNAPSHOT: &str = "snapshot";

/// The name of the part that holds a built-in agent as it was fitted.
pub(crate) fn fitted_part(agent: &AgentSettings) -> String {
    format!("fitted-v1:{}", agent.kind.public_name())
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub(crate) schema_version: String,
    /// The name of the file or the connector that was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_name: Option<String>,
    pub source: SourceNotes,
    pub census: Census,
    pub split: Option<Split>,
    pub sample: Option<Sample>,
    pub scoring: Scoring,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slice_limits: Vec<SliceLimit>,
    pub origin: Origin,
    pub labels: LabelStudy,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Census {
    pub findings_read: u64,
    pub findings_labelled: u64,
    pub train_findings: u64,
    pub test_findings: u64,
    /// The findings in the test window that have no usable label.
    pub unlabeled: u64,
    /// The findings that have a unit.
    pub units: u64,
    /// The findings in the test window that live triage closed, and that no person labelled.
    #[serde(default)]
    pub own_closures: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Scoring {
    pub bootstrap: Bootstrap,
    /// The confidence at which auto-close is graded, besides the safe one.
    pub threshold: f64,
    /// The user named `threshold`, so the headline figures of auto-close are of it and not of the safe one.
    #[serde(default)]
    pub is_threshold_given: bool,
    pub max_miss_rate: f64,
    /// A run that began without this may hold answers that lack the probability, so it goes by confidence.
    #[serde(default)]
    pub uses_attack_probability: bool,
}

/// All that a safe threshold is chosen under.
#[derive(Debug, Clone, Default)]
pub(crate) struct Terms {
    pub scoring: Scoring,
    pub slice_limits: Vec<SliceLimit>,
    /// Why the labels cannot show the misses, if they cannot.
    pub misses_hidden: Option<String>,
}

impl Default for Scoring {
    fn default() -> Self {
        Self {
            bootstrap: Bootstrap::default(),
            threshold: 0.9,
            is_threshold_given: false,
            max_miss_rate: 0.05,
            uses_attack_probability: true,
        }
    }
}

/// Where the verdicts come from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Asked(Box<Asking>),
    Recorded(Recording),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asking {
    pub agents: Vec<AgentSettings>,
    pub fallback: Option<FallbackPlan>,
    pub repeats: u32,
    pub pace: Pace,
    pub gateway: Option<GatewaySettings>,
    /// The id of the run whose recorded tool results are served in place of the servers'.
    pub tools_from: Option<String>,
    pub view: ViewRules,
    pub frozen: FrozenCounts,
    #[serde(default)]
    pub verifying: Option<Verifying>,
    /// With `verifying`, the configuration's sources when the run began.
    #[serde(default)]
    pub sources: Option<serde_json::Value>,
    /// A digest of each file that holds a command agent's code, by the word that names it.
    #[serde(default)]
    pub programs: BTreeMap<String, String>,
    /// How many similar past findings are given with each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub similar: Option<u32>,
    /// The id of the run whose mistakes are the only findings that are asked about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_wrong: Option<String>,
}

/// Sends the verdicts with a confidence under `below` through `verify`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Verifying {
    pub below: f64,
    /// A snapshot with logs, for the probes to search.
    pub data: Option<PathBuf>,
}

impl Asking {
    /// The agents that are asked first, and the fallback.
    pub fn every_agent(&self) -> impl Iterator<Item = &AgentSettings> {
        self.agents
            .iter()
            .chain(self.fallback.iter().map(|fallback| &fallback.agent))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FallbackPlan {
    pub agent: AgentSettings,
    pub below: f64,
}

/// How a file of verdicts met its labels.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Recording {
    /// Verdicts on findings that are not in the history's test window. They are not graded.
    pub verdicts_outside_test_window: u64,
    /// Labelled test findings that the file has no verdict for. Each counts as an error.
    pub findings_without_verdict: u64,
    /// Labels that `--labels` changed. Null without it.
    pub labels_changed: Option<u64>,
    /// Rows of `--labels` whose id is not among the verdicts.
    pub labels_unmatched: u64,
    /// Why the labelled rows cannot be weighted to all of the findings. Every estimate is then withheld.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weights_unknown: Option<String>,
}

async fn part(store: &Store, run_id: &str, name: &str) -> Result<String> {
    store
        .part(run_id, name)
        .await?
        .ok_or_else(|| Error::unavailable(format!("the run {run_id} has lost its {name}")))
}

impl Plan {
    pub async fn load(store: &Store, run_id: &str) -> Result<Self> {
        store.versioned_part(run_id, PLAN, VERSION).await
    }

    /// What to call the history. A run that kept no name is known by its connector's type or its export's profile.
    pub fn data_name(&self) -> Option<String> {
        let source = &self.source;
        let connector = Some(&source.kind).filter(|kind| !matches!(kind.as_str(), "" | "file"));
        let name = self.source_name.as_ref();
        name.or(connector).or(source.profile.as_ref()).cloned()
    }

    pub fn asking(&self) -> Option<&Asking> {
        match &self.origin {
            Origin::Asked(asking) => Some(asking),
            Origin::Recorded(_) => None,
        }
    }

    /// The number of findings that a unit stands for, by its file and by the run's sample. `None` when neither says.
    pub(crate) fn weight_of(&self, reference: &Reference) -> Option<f64> {
        let label = reference.label.known()?;
        let stratum = self
            .sample
            .as_ref()
            .and_then(|sample| sample.strata.get(&label));
        match stratum {
            Some(stratum) => Some(stratum.weight() * reference.weight.unwrap_or(1.0)),
            None => reference.weight,
        }
    }

    pub(crate) fn weights_unknown(&self) -> Option<String> {
        match &self.origin {
            Origin::Asked(asking) => asking.only_wrong.as_ref().map(|run| {
                format!(
                    "only the mistakes of the run {run} were asked about, which is no fair estimate"
                )
            }),
            Origin::Recorded(recording) => recording.weights_unknown.clone(),
        }
    }

    pub(crate) fn terms(&self) -> Terms {
        let closed = self.census.own_closures;
        let reason = format!(
            "live triage closed {} of the test window unread, so the attacks that it missed have no label; \
             `probative live status` weights the audits for them",
            plural(closed, "finding")
        );
        Terms {
            scoring: self.scoring,
            slice_limits: self.slice_limits.clone(),
            misses_hidden: (closed > 0).then_some(reason),
        }
    }

    pub fn agent_names(&self) -> Vec<String> {
        match self.asking() {
            Some(asking) => asking
                .agents
                .iter()
                .map(|agent| agent.name.clone())
                .collect(),
            None => vec!["recorded verdicts".to_owned()],
        }
    }

    /// The number of results that the run has when it is whole.
    pub fn tasks(&self) -> u64 {
        let per_unit = match self.asking() {
            Some(asking) => asking.agents.len() as u64 * u64::from(asking.repeats),
            None => 1,
        };
        self.census.units * per_unit
    }

    /// The context that was frozen at the cut. A run that asked no agent has none.
    pub async fn snapshot(&self, store: &Store, run_id: &str) -> Result<Option<Snapshot>> {
        match self.asking().and(self.split.as_ref()) {
            Some(split) => {
                Snapshot::from_stored(&part(store, run_id, SNAPSHOT).await?, split.cut).map(Some)
            }
            None => Ok(None),
        }
    }

    /// The gateway's list of tools, if the run had one.
    pub async fn tools(store: &Store, run_id: &str) -> Result<Option<String>> {
        store.part(run_id, TOOLS).await
    }

    /// A built-in agent as it learned from the training window.
    pub async fn fitted(
        store: &Store,
        run_id: &str,
        agent: &AgentSettings,
    ) -> Result<Option<Fitted>> {
        if !agent.kind.is_builtin() {
            return Ok(None);
        }
        let stored = part(store, run_id, &fitted_part(agent)).await?;
        Ok(Some(serde_json::from_str(&stored)?))
    }
}
