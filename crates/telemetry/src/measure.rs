//! What a metric measures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a metric measures, which also says in which direction it is bad.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The time that the service takes to answer.
    Latency,
    /// The time that the service waits for others.
    ClientLatency,
    /// A number of failures.
    Errors,
    /// The share of its requests that fail.
    ErrorShare,
    /// The failures of the service's calls to others.
    ClientErrors,
    /// The share of its requests that succeed.
    SuccessShare,
    /// A number of requests.
    Requests,
    /// Any other amount of work, such as bytes.
    Throughput,
    Cpu,
    IdleCpu,
    Memory,
    FreeMemory,
    Disk,
    FreeDisk,
    /// Connections, threads, queues and locks in use.
    Pool,
    FreePool,
    /// Lost or repeated packets.
    Network,
    Restarts,
    /// Whether it is up, or how many of its replicas are.
    Up,
    /// How many of its replicas are not up.
    Down,
    /// Any move is weak evidence.
    Unknown,
    /// It is never evidence.
    Ignore,
}
