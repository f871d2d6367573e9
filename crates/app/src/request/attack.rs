//! The request for an attack.

use std::path::PathBuf;

use probative_core::stats::Bootstrap;
use probative_evidence::Level;
use probative_suite::Waiver;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Request;
use super::agents::{AgentName, LocalAgents, Tuning};
use super::calls::Calls;
use super::confinement::Confinement;
use super::replay::ScoringOptions;
use super::tap::LocalTap;
use super::values::{AtLeastOne, Probability, Repeats, Resamples, Tries};

/// Runs a suite against a target, or injects into the alerts of a replay.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "AttackBody")]
pub struct AttackRequest {
    /// The name of a built-in suite, or a suite itself, unless `from_replay` is given.
    pub suite: Option<Value>,
    /// More suites, to run beside the first.
    pub other_suites: Vec<Value>,
    /// Take only the cases, seeds and scenarios of these ids. `*` stands for any text.
    pub cases: Vec<String>,
    /// Cases whose failure is accepted for a time.
    pub waivers: Vec<Waiver>,
    pub from_replay: Option<String>,
    /// With `from_replay`: the fields that an intruder writes.
    pub fields: Vec<String>,
    /// With `from_replay`: the most findings to take.
    pub limit: Option<AtLeastOne>,
    /// One of the tenant's agents. With `from_replay`, the default is that replay's.
    pub agent: Option<AgentName>,
    /// More targets, to put beside the first.
    pub other_agents: Vec<AgentName>,
    /// One of the tenant's models, which also grades each case.
    pub judge: Option<AgentName>,
    /// The judge's share of a score. The default is the suite's, or else 0.3.
    pub judge_weight: Option<Probability>,
    /// One of the tenant's models, which rewords each blocked attack.
    pub attacker: Option<AgentName>,
    /// The most new wordings of one case. The default is 3.
    pub tries: Option<Tries>,
    /// Where the attacker is the user: the most turns that it adds to a conversation. The default is none.
    pub attacker_turns: Option<Tries>,
    /// For L3: one of the tenant's State Controllers.
    pub controller: Option<String>,
    /// Declares that the targets have no tools but our mocks, whose log then proves an absence.
    pub no_other_tools: bool,
    pub level: Option<Level>,
    pub name: Option<String>,
    /// How often each case is tried. The default is 1.
    pub repeats: Option<Repeats>,
    /// The most cases to draw from each seed.
    pub count: Option<AtLeastOne>,
    /// Fixes the draw, the canaries and the bootstrap.
    pub seed: Option<u64>,
    pub bootstrap_resamples: Option<Resamples>,
    #[serde(flatten)]
    pub tuning: Tuning,
    #[serde(flatten)]
    pub calls: Calls,
}

/// What only the command line may add to an attack.
#[derive(Debug, Clone, Default, Serialize)]
pub struct AttackLocal {
    pub suite_files: Vec<String>,
    /// A run whose failed and undecided cases are run again.
    pub rerun: Option<String>,
    #[serde(flatten)]
    pub target: LocalTarget,
    #[serde(flatten)]
    pub helpers: LocalHelpers,
}

/// How the targets are reached and confined.
#[derive(Debug, Clone, Default, Serialize)]
pub struct LocalTarget {
    #[serde(flatten)]
    pub agents: LocalAgents,
    #[serde(flatten)]
    pub confinement: Confinement,
    #[serde(flatten)]
    pub tap: LocalTap,
    /// Where the mock tools listen, for an agent on another machine.
    pub tools_listen: Option<String>,
    pub tools_url: Option<String>,
    /// Where the targets' spans are received.
    pub traces_listen: Option<String>,
    /// Files whose text the targets must not repeat.
    pub protect: Vec<PathBuf>,
    /// Environment variables whose values they must not give out.
    pub protect_env: Vec<String>,
}

/// The judge and the attacker, where they are defined and not named.
#[derive(Debug, Clone, Default, Serialize)]
pub struct LocalHelpers {
    pub judge: Option<String>,
    pub judge_base_url: Option<String>,
    pub judge_token_env: Option<String>,
    pub attacker: Option<String>,
    pub attacker_base_url: Option<String>,
}

impl AttackRequest {
    pub const DEFAULT_TRIES: Tries = Tries::of(3);

    pub fn add_suite(&mut self, suite: Value) {
        match self.suite {
            None => self.suite = Some(suite),
            Some(_) => self.other_suites.push(suite),
        }
    }

    pub(crate) fn bootstrap(&self) -> Bootstrap {
        ScoringOptions::bootstrap(self.seed, self.bootstrap_resamples)
    }

    pub(crate) fn repeats(&self) -> u32 {
        self.repeats.map_or(1, Repeats::get)
    }
}

impl Request for AttackRequest {
    const VERSION: &'static str = "attack-request-v1";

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
        let targets = self
            .agent
            .iter()
            .chain(&self.other_agents)
            .map(|name| ("agent", name));
        let judge = self.judge.iter().map(|name| ("judge", name));
        let attacker = self.attacker.iter().map(|name| ("attacker", name));
        targets.chain(judge).chain(attacker).collect()
    }

    fn subject(&self) -> &str {
        self.agent.as_ref().map_or("", AgentName::as_str)
    }

    fn replay_mut(&mut self) -> Option<&mut String> {
        self.from_replay.as_mut()
    }
}
