//! What a metric measures, by the words of its name.

use crate::signal::Mechanism;
use crate::words::Words;

const TIME: &str = "latency duration elapsed delay rt p50 p90 p95 p99 slow* 延迟 耗时";
const FAILURE: &str = "err errs error* fail* 5xx timeout* exception* dropped drops reject* 错误";
const SUCCESS: &str = "up uptime ready alive avail* success* health* replicas 成功";
const OUTBOUND: &str = "client outbound upstream downstream egress";
const TRANSFER: &str = "bytes receive* transmit* rx tx";
const SPARE: &str = "free idle available remaining";
const TRAFFIC: &str = "request* qps rps tps ops workload throughput traffic volume order* count \
                       bytes calls syscall* 量";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Up,
    Down,
}

impl Direction {
    pub fn sign(self) -> f64 {
        match self {
            Self::Up => 1.0,
            Self::Down => -1.0,
        }
    }
}

pub(crate) fn mechanism_of(metric: &str) -> Mechanism {
    let words = Words::of(metric);
    let is_time = words.has_any(TIME)
        || (words.has_any("response request* query") && words.has_any("time ms seconds"));
    let is_failure = words.has_any(FAILURE);
    let specific = Mechanism::named_in(metric)
        .into_iter()
        .find(|found| *found != Mechanism::Change);
    match specific {
        Some(_) if words.has_any("node") => Mechanism::Machine,
        _ if (is_time || is_failure) && words.has_any(OUTBOUND) => Mechanism::Waiting,
        Some(Mechanism::Network) if words.has_any(TRANSFER) && !is_failure => Mechanism::Traffic,
        Some(mechanism) => mechanism,
        None if is_failure => Mechanism::Errors,
        None if is_time && !words.has_any("count") => Mechanism::Latency,
        None if words.has_any(SUCCESS) => Mechanism::Unavailable,
        None if words.has_any(TRAFFIC) => Mechanism::Traffic,
        None => Mechanism::Other,
    }
}

/// The directions in which a move of the metric, which measures `mechanism`, is bad.
pub(super) fn bad_directions(metric: &str, mechanism: Mechanism) -> &'static [Direction] {
    match mechanism {
        Mechanism::Traffic | Mechanism::Other => &[Direction::Up, Direction::Down],
        Mechanism::Unavailable => &[Direction::Down],
        Mechanism::Machine | Mechanism::Waiting | Mechanism::Errors | Mechanism::Latency => {
            &[Direction::Up]
        }
        _ if Words::of(metric).has_any(SPARE) => &[Direction::Down],
        _ => &[Direction::Up],
    }
}
