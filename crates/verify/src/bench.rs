//! The sources as probes see them: for one window, each read and analysed at most once.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use probative_telemetry::{LogLine, Missing, Period, Read, Series, Sources, Subject};
use tokio::sync::{Mutex, OnceCell};

use crate::case::Window;
use crate::detect::{logs, metrics, spans};
use crate::graph::Graph;
use crate::precedents::Precedents;

pub(crate) const HOUR: f64 = 3600.0;
/// A snapshot's ordinary period may have been recorded well before the alert.
const SNAPSHOT_REACH: f64 = 31.0 * 24.0 * HOUR;

pub(crate) struct Metrics {
    pub read: Read<Series>,
    pub by_service: BTreeMap<String, metrics::Findings>,
}

pub(crate) struct Logs {
    pub read: Read<LogLine>,
    pub findings: logs::Findings,
}

pub(crate) struct Spans {
    pub source: String,
    pub findings: spans::Findings,
}

type LogsOnce = OnceCell<Result<Arc<Logs>, Missing>>;

pub(crate) struct Bench<'a> {
    pub sources: Sources,
    pub precedents: Option<&'a Precedents>,
    pub window: Period,
    baseline: Period,
    /// The period that the window is compared with. It is the baseline, unless only snapshots are read.
    pub past: Period,
    metrics: OnceCell<Result<Metrics, Missing>>,
    spans: OnceLock<Result<Spans, Missing>>,
    graph: OnceCell<Graph>,
    logs: Mutex<HashMap<String, Arc<LogsOnce>>>,
}

impl<'a> Bench<'a> {
    pub fn new(
        sources: &Sources,
        precedents: Option<&'a Precedents>,
        window: Window,
        site: Option<&str>,
    ) -> Self {
        let sources = sources.of_site(site);
        let window = window.period();
        let baseline_length = (4.0 * (window.end - window.start)).max(3.0 * HOUR);
        let baseline = window.start - baseline_length..window.start;
        let reach = if sources.has_servers() {
            0.0
        } else {
            SNAPSHOT_REACH
        };
        let past = baseline.start - reach..window.start;
        Self {
            sources,
            precedents,
            window,
            baseline,
            past,
            metrics: OnceCell::new(),
            spans: OnceLock::new(),
            graph: OnceCell::new(),
            logs: Mutex::default(),
        }
    }

    /// The length of the window, in seconds.
    pub fn window_length(&self) -> f64 {
        self.window.end - self.window.start
    }

    pub async fn metrics(&self) -> &Result<Metrics, Missing> {
        self.metrics.get_or_init(|| self.read_metrics()).await
    }

    async fn read_metrics(&self) -> Result<Metrics, Missing> {
        // The hour after the window shows whether a service recovered.
        let period = self.past.start..self.window.end + HOUR;
        let mut read = self.sources.metrics(&period).await?;
        for series in &mut read.rows {
            metrics::keep_recent(series, self.baseline.start, &self.window);
        }
        let by_service = metrics::analyse(&read, &self.window);
        Ok(Metrics { read, by_service })
    }

    pub fn spans(&self) -> &Result<Spans, Missing> {
        self.spans.get_or_init(|| {
            let read = self.sources.spans(&(self.past.start..self.window.end))?;
            Ok(Spans {
                source: read.source.clone(),
                findings: spans::analyse(&read, &self.window),
            })
        })
    }

    pub async fn logs(&self, service: &str) -> Result<Arc<Logs>, Missing> {
        let cell = {
            let mut cells = self.logs.lock().await;
            cells.entry(service.to_owned()).or_default().clone()
        };
        let read = || self.read_logs(Subject::Service(service));
        cell.get_or_init(read).await.clone()
    }

    /// Reads the window and the baseline apart, so that a flood in one cannot crowd the other out.
    pub async fn read_logs(&self, subject: Subject<'_>) -> Result<Arc<Logs>, Missing> {
        let (name, earlier) = match subject {
            Subject::Service(name) => (name, &self.past),
            Subject::Host(name) => (name, &self.baseline),
        };
        let before = self.sources.logs(subject, earlier).await?;
        let during = self.sources.logs(subject, &self.window).await?;
        let read = Read {
            rows: [before.rows, during.rows].concat(),
            is_cut: before.is_cut || during.is_cut,
            ..during
        };
        let findings = logs::analyse(name, &read, before.recorded_seconds, &self.window);
        Ok(Arc::new(Logs { read, findings }))
    }

    pub async fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| self.build_graph()).await
    }

    async fn build_graph(&self) -> Graph {
        let mut graph = Graph::default();
        if let Some((_, calls)) = self.sources.calls() {
            for (caller, callee) in calls {
                graph.add_call(caller, callee);
            }
        }
        if let Ok(spans) = self.spans() {
            for call in &spans.findings.calls {
                graph.add_call(&call.caller, &call.callee);
            }
            graph.services.extend(spans.findings.counts.keys().cloned());
        }
        if let Ok(metrics) = self.metrics().await {
            graph.services.extend(metrics.by_service.keys().cloned());
        }
        let logging = self.sources.logging_services().into_iter();
        graph
            .services
            .extend(logging.filter(|name| !name.is_empty()));
        graph
    }

    /// A service's name as the data spells it.
    pub async fn spelled(&self, name: &str) -> String {
        self.graph().await.resolve(name).unwrap_or(name).to_owned()
    }
}
