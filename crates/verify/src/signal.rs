//! One deviation that was seen, and what kind of thing it is.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::picture::Picture;
use crate::words::Words;

/// A kind of source. Evidence from two layers counts as independent.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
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
    Cluster,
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
    /// A service leaves out steps that it always took.
    Interrupted,
    /// The trouble of a service's callers points to it.
    Implicated,
    /// Slowness or failures in the calls that a service makes.
    Waiting,
    Traffic,
    /// Trouble in the machine that a service shares with others.
    Machine,
    Other,
    Change,
    OneHost,
    ComparisonDay,
    InCode,
    Precedent,
    Scheduling,
    Configuration,
}

impl Mechanism {
    /// How much it says of a cause, from 0 to 1.
    pub(crate) fn weight(self) -> f64 {
        match self {
            Self::Cpu
            | Self::Memory
            | Self::Disk
            | Self::Restart
            | Self::Network
            | Self::SlowWork
            | Self::Scheduling
            | Self::Configuration => 0.95,
            Self::Unavailable => 0.9,
            Self::Pool | Self::Errors | Self::Implicated => 0.8,
            Self::Latency | Self::Interrupted => 0.7,
            Self::Other | Self::Waiting => 0.3,
            Self::Traffic | Self::Machine => 0.15,
            Self::Change | Self::OneHost | Self::ComparisonDay | Self::InCode | Self::Precedent => {
                0.0
            }
        }
    }

    /// The share of its weight that trouble further down can explain away.
    pub(crate) fn explainable_share(self) -> f64 {
        match self {
            Self::Scheduling | Self::Configuration => 0.0,
            Self::Cpu | Self::Memory | Self::Disk => 0.15,
            Self::Network | Self::SlowWork => 0.3,
            Self::Other | Self::Traffic | Self::Machine => 0.5,
            Self::Restart | Self::Unavailable | Self::Pool => 0.6,
            Self::Errors | Self::Implicated | Self::Latency | Self::Interrupted => 0.9,
            Self::Waiting => 1.0,
            Self::Change | Self::OneHost | Self::ComparisonDay | Self::InCode | Self::Precedent => {
                0.0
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
        matches!(
            self,
            Self::Latency | Self::Waiting | Self::SlowWork | Self::Network
        )
    }

    /// Whether it is the use of a resource, which harms nobody until the service's responses suffer.
    pub(crate) fn is_resource(self) -> bool {
        matches!(
            self,
            Self::Cpu | Self::Memory | Self::Disk | Self::Pool | Self::Other
        )
    }

    pub(crate) fn phrase(self) -> &'static str {
        match self {
            Self::Cpu => "a surge in CPU use",
            Self::Memory => "pressure on its memory",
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
            Self::Scheduling => "pods that cannot be created or placed",
            Self::Configuration => "a configuration that cannot work",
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
                "pool* conn conns connection* thread* goroutines queue* lock locks \
                 deadlock* backlog lag fd fds socket* 连接 线程",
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

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Signal {
    /// A service, or for a precedent a disposition.
    pub object: String,
    pub layer: Layer,
    pub mechanism: Mechanism,
    /// How clear the deviation is, from 0 to 1.
    pub strength: f64,
    pub source: String,
    /// One line of the probe's result.
    pub text: String,
    /// The number in the line that matters.
    pub figure: String,
    /// When it began, in seconds since 1970.
    #[serde(default)]
    pub began: Option<f64>,
    /// The series that the line cites.
    #[serde(skip)]
    pub chart: Option<Arc<Picture>>,
}

impl Signal {
    pub(crate) fn new(object: &str, layer: Layer, mechanism: Mechanism, strength: f64) -> Self {
        Self {
            object: object.to_owned(),
            layer,
            mechanism,
            strength,
            source: String::new(),
            text: String::new(),
            figure: String::new(),
            began: None,
            chart: None,
        }
    }

    /// Adds the line that tells of it, with its source and the number in it that matters.
    pub(crate) fn told(self, source: &str, text: String, figure: String) -> Self {
        Self {
            source: source.to_owned(),
            text,
            figure,
            ..self
        }
    }

    pub(crate) fn since(self, time: f64) -> Self {
        let began = Some(time);
        Self { began, ..self }
    }

    pub(crate) fn charted(self, chart: Picture) -> Self {
        let chart = Some(Arc::new(chart));
        Self { chart, ..self }
    }

    pub(crate) fn weight(&self) -> f64 {
        self.strength * self.mechanism.weight()
    }
}
