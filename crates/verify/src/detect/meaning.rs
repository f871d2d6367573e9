//! What a metric measures, by the words of its name.

use probative_telemetry::{Measure, Series};

use super::deviation::Harm;
use crate::signal::Mechanism;
use crate::words::Words;

const TIME: &str = "latency latencies duration elapsed delay rt p50 p90 p95 p99 slow* 延迟 耗时";
const FAILURE: &str = "err errs error* fail* 5xx 500 502 503 504 timeout* exception* dropped \
                       drops reject* 错误";
const SUCCESS: &str = "avail* success* 成功";
const ALIVE: &str = "up uptime ready alive health* replicas";
const NOT_ALIVE: &str = "unavailable unready unhealthy down";
const OUTBOUND: &str = "client outbound upstream downstream egress";
const TRANSFER: &str = "bytes receive* transmit* rx tx syscall* size";
const SPARE: &str = "free idle avail available remaining";
const SHARE: &str = "ratio share percent* pct fraction";
const REQUESTS: &str = "request* qps rps tps ops workload throughput traffic volume order* count \
                        calls invocations 量";

/// What a name or a sentence says is measured.
pub(crate) fn measure_named(name: &str) -> Measure {
    let words = Words::of(name);
    let is_count = name.ends_with("_count") || name.ends_with("_total");
    let is_time = words.has_any(TIME)
        || (words.has_any("resp* req* query processing") && words.has_any("time ms seconds"));
    let is_time = is_time && !words.has_any("count");
    let is_failure = words.has_any(FAILURE);
    let either = |spare, used| if words.has_any(SPARE) { spare } else { used };
    let mut named = Mechanism::named_in(name).into_iter();
    match named.find(|found| *found != Mechanism::Change) {
        _ if is_failure && words.has_any(OUTBOUND) => Measure::ClientErrors,
        _ if is_time && words.has_any(OUTBOUND) => Measure::ClientLatency,
        Some(Mechanism::Network) if words.has_any(TRANSFER) && !is_failure => Measure::Throughput,
        Some(Mechanism::Network) => Measure::Network,
        Some(Mechanism::Restart) => Measure::Restarts,
        Some(Mechanism::Cpu) => either(Measure::IdleCpu, Measure::Cpu),
        Some(Mechanism::Memory) => either(Measure::FreeMemory, Measure::Memory),
        Some(Mechanism::Disk) => either(Measure::FreeDisk, Measure::Disk),
        Some(_) => either(Measure::FreePool, Measure::Pool),
        None if is_failure && (words.has_any(SHARE) || name.contains('%')) => Measure::ErrorShare,
        None if is_failure => Measure::Errors,
        None if is_time => Measure::Latency,
        None if words.has_any(NOT_ALIVE) => Measure::Down,
        None if words.has_any(ALIVE) => Measure::Up,
        None if words.has_any(SUCCESS) && is_count => Measure::Throughput,
        None if words.has_any(SUCCESS) => Measure::SuccessShare,
        None if words.has_any(TRANSFER) || (is_count && words.has_any(OUTBOUND)) => {
            Measure::Throughput
        }
        None if words.has_any(REQUESTS) => Measure::Requests,
        None => Measure::Unknown,
    }
}

pub(crate) fn measure_of(series: &Series) -> Measure {
    let measure = series
        .measure
        .unwrap_or_else(|| measure_named(&series.metric));
    let is_share = matches!(measure, Measure::SuccessShare | Measure::ErrorShare);
    if is_share && series.points.iter().any(|(_, value)| *value > 100.01) {
        // Whatever its name says, this is no share.
        return Measure::Unknown;
    }
    measure
}

pub(crate) fn mechanism_of(measure: Measure) -> Mechanism {
    match measure {
        Measure::Latency => Mechanism::Latency,
        Measure::ClientLatency | Measure::ClientErrors => Mechanism::Waiting,
        Measure::Errors | Measure::ErrorShare | Measure::SuccessShare => Mechanism::Errors,
        Measure::Requests | Measure::Throughput => Mechanism::Traffic,
        Measure::Cpu | Measure::IdleCpu => Mechanism::Cpu,
        Measure::Memory | Measure::FreeMemory => Mechanism::Memory,
        Measure::Disk | Measure::FreeDisk => Mechanism::Disk,
        Measure::Pool | Measure::FreePool => Mechanism::Pool,
        Measure::Network => Mechanism::Network,
        Measure::Restarts => Mechanism::Restart,
        Measure::Up | Measure::Down => Mechanism::Unavailable,
        Measure::Unknown | Measure::Ignore => Mechanism::Other,
    }
}

/// What a move of the metric does to the service's own responses, if it measures those.
pub(crate) fn harm_of(measure: Measure) -> Option<Harm> {
    Harm::of(mechanism_of(measure))
}

/// The signs of the moves that are bad.
pub(super) fn bad_signs(measure: Measure) -> &'static [f64] {
    match measure {
        Measure::Ignore => &[],
        Measure::Requests | Measure::Throughput | Measure::Unknown => &[1.0, -1.0],
        Measure::SuccessShare
        | Measure::IdleCpu
        | Measure::FreeMemory
        | Measure::FreeDisk
        | Measure::FreePool
        | Measure::Up => &[-1.0],
        _ => &[1.0],
    }
}

/// How a metric is read, in words.
pub(crate) fn reading_of(measure: Measure) -> String {
    let name = serde_json::json!(measure);
    let name = name.as_str().unwrap_or_default();
    let consequence = match (measure, bad_signs(measure)) {
        (Measure::Unknown, _) => "a move is weak evidence",
        (_, []) => "it is no evidence",
        (_, [_, _]) => "a move is no fault by itself",
        (_, [sign]) if *sign < 0.0 => "a fall is bad",
        _ => "a rise is bad",
    };
    format!("{name}: {consequence}")
}

/// The unit that a metric's name gives, as it is written after a number.
pub(crate) fn unit_in(metric: &str) -> Option<&'static str> {
    let words = Words::of(metric);
    let units = [
        ("ms millis milliseconds", " ms"),
        ("us micros microseconds", " µs"),
        ("s sec secs seconds", " s"),
        ("percent percentage pct", "%"),
        ("bytes", " bytes"),
    ];
    let named = units.into_iter().find(|(known, _)| words.has_any(known));
    let unit = named.map(|(_, unit)| unit);
    unit.or(metric.contains('%').then_some("%"))
}

/// The milliseconds in one unit of a metric of time, if its name gives the unit.
pub(super) fn millis_in_unit(metric: &str) -> Option<f64> {
    match unit_in(metric)? {
        " µs" => Some(1e-3),
        " ms" => Some(1.0),
        " s" => Some(1e3),
        _ => None,
    }
}

/// The share of requests that lies above a metric's percentile, or 1 if its name gives none.
pub(crate) fn tail_of(metric: &str) -> f64 {
    let percentiles = [("99", 0.01), ("95", 0.05), ("90", 0.1), ("max", 0.01)];
    let named = percentiles
        .into_iter()
        .find(|(digits, _)| metric.contains(digits));
    named.map_or(1.0, |(_, tail)| tail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_of_a_resource_is_bad_when_it_falls() {
        for (name, measure) in [
            ("node_memory_MemAvailable_bytes", Measure::FreeMemory),
            ("node_filesystem_avail_bytes", Measure::FreeDisk),
            ("mem_avail", Measure::FreeMemory),
            ("availability", Measure::SuccessShare),
            ("replicas_available", Measure::Up),
        ] {
            assert_eq!(measure_named(name), measure, "{name}");
            assert_eq!(bad_signs(measure), [-1.0]);
        }
    }

    #[test]
    fn a_histograms_count_is_no_time() {
        let count = "http_request_duration_seconds_count";
        assert_eq!(measure_named(count), Measure::Requests);
        let mean = "http_request_duration_seconds:mean";
        assert_eq!(measure_named(mean), Measure::Latency);
    }
}
