//! One deviation that was seen, and what kind of thing it is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Evidence of two layers is independent.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Metrics,
    Logs,
    Traces,
    Changes,
    Code,
    RuleHistory,
    HostHistory,
    UserHistory,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Mechanism {
    Cpu,
    Memory,
    Disk,
    /// Connections, threads, queues and locks.
    Pool,
    Restart,
    Unavailable,
    Network,
    SlowWork,
    Latency,
    Errors,
    /// It leaves out steps that it always took.
    Interrupted,
    /// Its callers' trouble points to it.
    Implicated,
    /// On the calls that it makes.
    Waiting,
    Traffic,
    /// Of the machine, which it shares.
    Machine,
    Other,
    Change,
    OneHost,
    ComparisonDay,
    InCode,
    Precedent,
}

impl Mechanism {
    /// How much it says of a cause, and the share of that which trouble further down can explain away.
    pub(crate) fn weights(self) -> (f64, f64) {
        match self {
            Self::Cpu | Self::Memory | Self::Disk | Self::Restart => (0.95, 0.15),
            Self::Network | Self::SlowWork => (0.95, 0.3),
            Self::Unavailable => (0.9, 0.6),
            Self::Pool => (0.8, 0.6),
            Self::Other => (0.65, 0.5),
            Self::Errors | Self::Implicated => (0.8, 0.9),
            Self::Latency | Self::Interrupted => (0.7, 0.9),
            Self::Waiting => (0.3, 1.0),
            Self::Traffic | Self::Machine => (0.15, 0.5),
            Self::Change | Self::OneHost | Self::ComparisonDay | Self::InCode | Self::Precedent => {
                (0.0, 0.0)
            }
        }
    }

    /// Whether a service shows it just as well when something that it calls is at fault.
    pub(crate) fn is_symptom(self) -> bool {
        matches!(
            self,
            Self::Latency
                | Self::Errors
                | Self::Interrupted
                | Self::Waiting
                | Self::Traffic
                | Self::Machine
        )
    }

    pub(crate) fn is_slowness(self) -> bool {
        matches!(self, Self::Latency | Self::Waiting)
    }

    pub(crate) fn phrase(self) -> &'static str {
        match self {
            Self::Cpu => "a surge in CPU use",
            Self::Memory => "a surge in memory use",
            Self::Disk => "pressure on its disk",
            Self::Pool => "pressure on its connections, threads or queues",
            Self::Restart => "restarts",
            Self::Unavailable => "a loss of availability",
            Self::Network => "delay on the network to it",
            Self::SlowWork => "slowness in its own work",
            Self::Latency => "slow responses",
            Self::Errors => "new errors",
            Self::Interrupted => "requests that stop midway",
            Self::Implicated => "trouble in the services that call it",
            Self::Waiting => "slow or failing calls to others",
            Self::Traffic => "a shift in its traffic",
            Self::Machine | Self::OneHost => "trouble on one machine",
            Self::Change => "a change shortly before",
            Self::Other | Self::ComparisonDay | Self::InCode | Self::Precedent => {
                "an unusual metric"
            }
        }
    }

    /// The specific mechanisms that a metric's name, or a sentence, speaks of.
    pub(crate) fn named_in(text: &str) -> Vec<Self> {
        let vocabulary = [
            (Self::Restart, "restart* oom* crash* killed evict* 重启"),
            (Self::Cpu, "cpu* throttl* loadavg 处理器"),
            (Self::Memory, "mem memory heap rss gc swap 内存"),
            (
                Self::Disk,
                "disk* diskio io iops iowait fs filesystem inode* 磁盘",
            ),
            (
                Self::Pool,
                "pool* conn conns connection* thread* goroutines queue* lock locks deadlock* backlog lag fd fds socket* 连接 线程",
            ),
            (Self::Network, "retrans* packet* rtt dns network 网络"),
            (
                Self::Change,
                "deploy* release* rollout config* upgrade* 发布 变更",
            ),
        ];
        let words = Words::of(text);
        vocabulary
            .into_iter()
            .filter(|(_, known)| words.has_any(known))
            .map(|(mechanism, _)| mechanism)
            .collect()
    }
}

/// A name or a sentence, split at punctuation and at capitals.
pub(crate) struct Words(Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let mut spaced = String::new();
        for (c, before) in text.chars().zip([' '].into_iter().chain(text.chars())) {
            spaced.extend(
                (c.is_uppercase() && before.is_lowercase())
                    .then_some(' ')
                    .into_iter()
                    .chain(c.to_lowercase()),
            );
        }
        Self(
            spaced
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }

    /// `known` are separated by spaces. One that ends in `*` is a beginning, and one in a script without spaces may stand anywhere.
    pub fn has_any(&self, known: &str) -> bool {
        let fits = |known: &str, word: &String| match known.strip_suffix('*') {
            Some(start) => word.starts_with(start),
            None => word == known || (!known.is_ascii() && word.contains(known)),
        };
        known
            .split(' ')
            .any(|known| self.0.iter().any(|word| fits(known, word)))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Signal {
    /// A service, or for a precedent a disposition.
    pub object: String,
    pub layer: Layer,
    pub mechanism: Mechanism,
    /// From 0 to 1.
    pub strength: f64,
    pub source: String,
    /// One line of the probe's result.
    pub text: String,
    /// The number in it that matters.
    pub figure: String,
}

impl Signal {
    pub(crate) fn weight(&self) -> f64 {
        self.strength * self.mechanism.weights().0
    }
}
