//! The server's log events and Prometheus metrics. Neither holds a key, a query, a body or a run's error.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use axum::http::StatusCode;
use probative_core::lock;
use probative_runner::Progress;

/// The upper limits of the histogram of requests' durations, in seconds. A last bucket takes every request.
const BUCKETS: [f64; 6] = [0.005, 0.025, 0.05, 0.25, 1.0, 10.0];

#[derive(Default)]
struct Counters {
    /// The number of requests, by route and status.
    requests: BTreeMap<(String, u16), u64>,
    /// The number of requests that took no longer than each of [`BUCKETS`].
    requests_within: [u64; BUCKETS.len()],
    request_seconds: f64,
    /// The number of runs that have ended, by job and status.
    runs_ended: BTreeMap<(&'static str, &'static str), u64>,
}

/// Counts requests and runs, and logs them through `tracing`.
#[derive(Default)]
pub(crate) struct ActivityLog {
    counters: Mutex<Counters>,
}

impl ActivityLog {
    /// Counts a request. Only a failure of the server or a tenant's write is logged, so that polling does not fill
    /// the log.
    pub fn request(&self, route: &str, tenant: Option<&str>, status: StatusCode, took: Duration) {
        self.count_request(route, status, took.as_secs_f64());
        let has_failed = status.is_server_error();
        let was_admitted = tenant.is_some() && status != StatusCode::TOO_MANY_REQUESTS;
        let is_write = !route.starts_with("GET");
        let status = status.as_u16();
        let ms = took.as_millis() as u64;
        if has_failed {
            tracing::error!(event = "request", route, tenant, status, ms);
        } else if is_write && was_admitted {
            tracing::info!(event = "request", route, tenant, status, ms);
        }
    }

    fn count_request(&self, route: &str, status: StatusCode, seconds: f64) {
        let mut counters = lock(&self.counters);
        let labels = (route.to_owned(), status.as_u16());
        *counters.requests.entry(labels).or_default() += 1;
        for (count, limit) in counters.requests_within.iter_mut().zip(BUCKETS) {
            if seconds <= limit {
                *count += 1;
            }
        }
        counters.request_seconds += seconds;
    }

    pub fn run_ended(&self, tenant: &str, run_id: &str, job: &'static str, status: &'static str) {
        let mut counters = lock(&self.counters);
        *counters.runs_ended.entry((job, status)).or_default() += 1;
        drop(counters);
        tracing::info!(event = "run_ended", tenant, id = run_id, job, status);
    }

    /// The metrics in Prometheus's text format.
    pub fn metrics(&self, unfinished_runs: usize) -> String {
        let counters = lock(&self.counters);
        let mut text = String::from("# TYPE probative_requests_total counter\n");
        for ((route, status), count) in &counters.requests {
            let labels = format!("route=\"{route}\",status=\"{status}\"");
            text += &format!("probative_requests_total{{{labels}}} {count}\n");
        }

        text += "# TYPE probative_request_seconds histogram\n";
        for (limit, count) in BUCKETS.iter().zip(counters.requests_within) {
            text += &format!("probative_request_seconds_bucket{{le=\"{limit}\"}} {count}\n");
        }
        let requests: u64 = counters.requests.values().sum();
        let seconds = counters.request_seconds;
        text += &format!("probative_request_seconds_bucket{{le=\"+Inf\"}} {requests}\n");
        text += &format!("probative_request_seconds_sum {seconds}\n");
        text += &format!("probative_request_seconds_count {requests}\n");

        text += "# TYPE probative_runs_ended_total counter\n";
        for ((job, status), count) in &counters.runs_ended {
            let labels = format!("job=\"{job}\",status=\"{status}\"");
            text += &format!("probative_runs_ended_total{{{labels}}} {count}\n");
        }

        text += "# TYPE probative_runs_unfinished gauge\n";
        text += &format!("probative_runs_unfinished {unfinished_runs}\n");
        text
    }
}

/// Drops the notes and warnings that are meant for a user. They may quote an alert, so a server does not log them.
pub(crate) struct SilentProgress;

impl Progress for SilentProgress {
    fn note(&self, _: &str) {}

    fn warn(&self, _: &str) {}

    fn begin(&self, _: &str, _: u64, _: Option<u64>) {}

    fn advance(&self, _: u64) {}

    fn end(&self) {}
}
