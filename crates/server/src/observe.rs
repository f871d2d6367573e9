//! Logs as JSON Lines, and Prometheus metrics. Neither holds a key, a query, a body or a run's error.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

use probative_core::text::inert_json;
use probative_runner::Progress;
use serde_json::{Value, json};

use crate::lock;

const BUCKETS: [f64; 7] = [0.005, 0.025, 0.05, 0.25, 1.0, 10.0, f64::INFINITY];

#[derive(Default)]
struct Counters {
    requests: BTreeMap<(String, u16), u64>,
    within: [u64; BUCKETS.len()],
    seconds: f64,
    runs_ended: BTreeMap<(&'static str, &'static str), u64>,
}

pub(crate) struct Log {
    is_quiet: bool,
    counters: Mutex<Counters>,
}

impl Log {
    pub fn new(is_quiet: bool) -> Self {
        Self {
            is_quiet,
            counters: Mutex::default(),
        }
    }

    pub fn event(&self, level: &str, event: &str, fields: Value) {
        if !self.is_quiet || level != "info" {
            let mut line = json!({"at": jiff::Timestamp::now(), "level": level, "event": event});
            fields
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| line[key] = value.clone());
            let _ = std::io::stderr().write_all(inert_json(format!("{line}\n")).as_bytes());
        }
    }

    pub fn warn(&self, message: &str) {
        self.event("warning", "warning", json!({"message": message}));
    }

    /// Reads that succeed are only counted, so that polling does not fill the log.
    pub fn request(&self, route: &str, tenant: Option<&str>, status: u16, took: Duration) {
        let mut counters = lock(&self.counters);
        *counters
            .requests
            .entry((route.to_owned(), status))
            .or_default() += 1;
        counters
            .within
            .iter_mut()
            .zip(BUCKETS)
            .for_each(|(count, limit)| *count += u64::from(took.as_secs_f64() <= limit));
        counters.seconds += took.as_secs_f64();
        drop(counters);
        if status >= 500 || (!route.starts_with("GET") && tenant.is_some() && status != 429) {
            self.event(
                if status >= 500 { "error" } else { "info" },
                "request",
                json!({"route": route, "tenant": tenant, "status": status, "ms": took.as_millis()}),
            );
        }
    }

    pub fn run_ended(&self, tenant: &str, run_id: &str, job: &'static str, status: &'static str) {
        *lock(&self.counters)
            .runs_ended
            .entry((job, status))
            .or_default() += 1;
        self.event(
            "info",
            "run_ended",
            json!({"tenant": tenant, "id": run_id, "job": job, "status": status}),
        );
    }

    pub fn metrics(&self, unfinished_runs: usize) -> String {
        let counters = lock(&self.counters);
        let mut lines = vec!["# TYPE probative_requests_total counter".to_owned()];
        lines.extend(counters.requests.iter().map(|((route, status), n)| {
            format!("probative_requests_total{{route=\"{route}\",status=\"{status}\"}} {n}")
        }));
        lines.push("# TYPE probative_request_seconds histogram".to_owned());
        lines.extend(BUCKETS.iter().zip(counters.within).map(|(limit, n)| {
            format!(
                "probative_request_seconds_bucket{{le=\"{}\"}} {n}",
                limit.to_string().replace("inf", "+Inf")
            )
        }));
        lines.push(format!(
            "probative_request_seconds_sum {}\nprobative_request_seconds_count {}",
            counters.seconds,
            counters.within[BUCKETS.len() - 1]
        ));
        lines.push("# TYPE probative_runs_ended_total counter".to_owned());
        lines.extend(counters.runs_ended.iter().map(|((job, status), n)| {
            format!("probative_runs_ended_total{{job=\"{job}\",status=\"{status}\"}} {n}")
        }));
        lines.push(format!(
            "# TYPE probative_runs_unfinished gauge\nprobative_runs_unfinished {unfinished_runs}\n"
        ));
        lines.join("\n")
    }
}

/// Notes and warnings for a user may quote an alert, so they are not logged.
impl Progress for Log {
    fn note(&self, _: &str) {}

    fn warn(&self, _: &str) {}

    fn begin(&self, _: &str, _: u64, _: Option<u64>) {}

    fn advance(&self, _: u64) {}

    fn end(&self) {}
}
