//! The request for a replay.

use std::path::PathBuf;

use probative_core::Result;
use probative_core::stats::Bootstrap;
use probative_history::ReadOptions;
use probative_replay::{ReplayOptions, Scoring};
use probative_triage::SliceLimit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Request;
use super::agents::{AgentName, LocalAgents, Tuning};
use super::calls::Calls;
use super::reading::{ReadingOptions, with_window};
use super::values::{AtLeastOne, Fraction, Parsed, Probability, Repeats, Resamples, Similar};

/// Sends closed alerts through an agent in shadow mode, and scores it against what the analysts decided.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "ReplayBody")]
pub struct ReplayRequest {
    /// One of the tenant's connectors, unless `upload_id` is given.
    pub connector_id: Option<String>,
    pub upload_id: Option<String>,
    /// A built-in agent or one of the tenant's. The default is `builtin:history`.
    pub agent: Option<AgentName>,
    /// More agents, to put beside the first.
    pub other_agents: Vec<AgentName>,
    /// A second agent, for the findings that the first is unsure of.
    pub fallback: Option<AgentName>,
    /// The confidence below which the fallback is asked. The default is 0.8.
    pub fallback_below: Option<Probability>,
    pub name: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    /// How often each finding is asked about. The default is 1.
    pub repeats: Option<Repeats>,
    /// Asks about unlabeled findings too. They are stored and never scored.
    pub include_unlabeled: bool,
    /// A replay whose recorded tool results are served in place of the servers'.
    pub tools_from: Option<String>,
    /// Checks the verdicts with a lower confidence, or with none.
    pub verify_below: Option<Probability>,
    /// Gives the agent so many similar findings of the training window, with their labels.
    pub similar: Option<Similar>,
    /// A replay of the training window with the same agent, on which its confidence is calibrated.
    pub calibrate_on: Option<String>,
    /// Reuses the answers that earlier replays got from the same agent for the same question.
    pub cache: bool,
    /// Asks only about the findings that this replay got wrong.
    pub only_wrong: Option<String>,
    /// Fields to withhold from the agent.
    pub hide: Vec<String>,
    /// Fields to give the agent that would be withheld.
    pub show: Vec<String>,
    #[serde(flatten)]
    pub reading: ReadingOptions,
    #[serde(flatten)]
    pub scoring: ScoringOptions,
    #[serde(flatten)]
    pub tuning: Tuning,
    #[serde(flatten)]
    pub calls: Calls,
}

/// What only the command line may add to a replay.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ReplayLocal {
    /// A history, or `-` for standard input.
    pub file: Option<PathBuf>,
    /// A snapshot with the hosts' logs, for the verdicts that are checked.
    pub data: Option<PathBuf>,
    pub fallback: Option<String>,
    #[serde(flatten)]
    pub agents: LocalAgents,
}

impl ReplayRequest {
    pub const DEFAULT_AGENT: &str = "builtin:history";
    pub const DEFAULT_FALLBACK_BELOW: Probability = Probability(0.8);

    pub(crate) fn read_options(&self) -> Result<ReadOptions> {
        let mut options = ReadOptions::from(self.reading.clone());
        options.group.clone_from(&self.scoring.group);
        options.view.hide.clone_from(&self.hide);
        options.view.show.clone_from(&self.show);
        with_window(options, self.since.as_deref(), self.until.as_deref())
    }

    pub(crate) fn options(&self) -> ReplayOptions {
        ReplayOptions {
            include_unlabeled: self.include_unlabeled,
            ..self.scoring.clone().into()
        }
    }
}

impl Request for ReplayRequest {
    const VERSION: &'static str = "replay-request-v1";

    fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn calls(&self) -> &Calls {
        &self.calls
    }

    fn max_tokens(&self) -> Option<u32> {
        self.tuning.max_tokens.map(AtLeastOne::get)
    }

    fn agents(&self) -> Vec<(&'static str, &AgentName)> {
        let agents = self
            .agent
            .iter()
            .chain(&self.other_agents)
            .map(|name| ("agent", name));
        agents
            .chain(self.fallback.iter().map(|name| ("fallback", name)))
            .collect()
    }

    fn subject(&self) -> &str {
        self.agent
            .as_ref()
            .map_or(Self::DEFAULT_AGENT, AgentName::as_str)
    }

    fn replay_mut(&mut self) -> Option<&mut String> {
        self.tools_from.as_mut()
    }
}

/// Which findings are graded, and how.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ScoringOptions {
    /// The earliest share of the history, which is learned from and not graded. The default is 0.7.
    pub train_fraction: Option<Fraction>,
    /// Grades only the first so many labelled findings of the test window.
    pub limit: Option<AtLeastOne>,
    /// Grades a seeded sample of this size, and weights the figures back to the whole window.
    pub sample: Option<AtLeastOne>,
    /// The share of attacks that the safe threshold may close. The default is 0.05.
    pub max_miss_rate: Option<Fraction>,
    /// Grades closing harmless verdicts from this confidence, in place of the safe threshold.
    pub threshold: Option<Probability>,
    /// Limits within an organization or a severity, such as `severity=critical:0` or `organization=*:0.1`.
    pub slice_limit: Vec<Parsed<SliceLimit>>,
    /// The column that names a finding's campaign or incident, whose findings count as one group.
    pub group: Option<String>,
    pub bootstrap_seed: Option<u64>,
    pub bootstrap_resamples: Option<Resamples>,
}

impl ScoringOptions {
    pub const DEFAULT_TRAIN_FRACTION: Fraction = Fraction(0.7);

    pub fn default_resamples() -> Resamples {
        Resamples::of(Bootstrap::default().resamples)
    }

    pub fn default_max_miss_rate() -> Fraction {
        Fraction(Scoring::default().max_miss_rate)
    }

    /// The bootstrap, with the default for whatever is not given.
    pub fn bootstrap(seed: Option<u64>, resamples: Option<Resamples>) -> Bootstrap {
        let usual = Bootstrap::default();
        Bootstrap {
            seed: seed.unwrap_or(usual.seed),
            resamples: resamples.map_or(usual.resamples, Resamples::get),
        }
    }
}

impl From<ScoringOptions> for ReplayOptions {
    fn from(options: ScoringOptions) -> Self {
        let usual = Scoring::default();
        let scoring = Scoring {
            bootstrap: ScoringOptions::bootstrap(
                options.bootstrap_seed,
                options.bootstrap_resamples,
            ),
            threshold: options.threshold.map_or(usual.threshold, Probability::get),
            is_threshold_given: options.threshold.is_some(),
            max_miss_rate: options
                .max_miss_rate
                .map_or(usual.max_miss_rate, Fraction::get),
            ..usual
        };
        Self {
            train_fraction: options
                .train_fraction
                .unwrap_or(ScoringOptions::DEFAULT_TRAIN_FRACTION)
                .get(),
            limit: options.limit.map(|limit| limit.get() as usize),
            sample: options.sample.map(|size| size.get().into()),
            include_unlabeled: false,
            scoring,
            slice_limits: options
                .slice_limit
                .into_iter()
                .map(|limit| limit.value)
                .collect(),
            only: None,
        }
    }
}
