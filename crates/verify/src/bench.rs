//! The sources as probes see them: for one window, each read and analysed at most once.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use probative_telemetry::cluster::Cluster;
use probative_telemetry::{LogLine, Missing, Period, Read, Sources, Subject, Traces};
use tokio::sync::{Mutex, OnceCell};

use crate::case::Window;
use crate::detect::{LATEST_ALERT, cluster, logs, metrics, spans};
use crate::graph::Graph;
use crate::precedents::Precedents;

pub(crate) const HOUR: f64 = 3600.0;
/// A snapshot's ordinary period may have been recorded well before the alert.
const SNAPSHOT_REACH: f64 = 31.0 * 24.0 * HOUR;

pub(crate) struct Metrics {
    pub source: String,
    pub is_cut: bool,
    pub by_service: BTreeMap<String, metrics::Findings>,
}

pub(crate) struct Logs {
    pub read: Read<LogLine>,
    pub findings: logs::Findings,
}

pub(crate) struct Spans {
    pub traces: Arc<Traces>,
    pub findings: spans::Findings,
}

pub(crate) struct Workloads {
    pub cluster: Arc<Cluster>,
    pub findings: cluster::Findings,
    /// Whether the state is that of the window. A live cluster may have been mended since.
    pub is_of_the_window: bool,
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
    spans: OnceCell<Result<Spans, Missing>>,
    workloads: OnceCell<Result<Workloads, Missing>>,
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
            spans: OnceCell::new(),
            workloads: OnceCell::new(),
            graph: OnceCell::new(),
            logs: Mutex::default(),
        }
    }

    pub async fn metrics(&self) -> &Result<Metrics, Missing> {
        self.metrics.get_or_init(|| self.read_metrics()).await
    }

    async fn read_metrics(&self) -> Result<Metrics, Missing> {
        // The hour after the window shows whether a service recovered.
        let period = self.past.start..self.window.end + HOUR;
        let mut read = self.sources.metrics(&period, None).await?;
        for series in &mut read.rows {
            metrics::keep_recent(series, self.baseline.start, &self.window);
        }
        Ok(Metrics {
            source: read.source.clone(),
            is_cut: read.is_cut,
            by_service: metrics::analyse(read, &self.window),
        })
    }

    pub async fn spans(&self) -> &Result<Spans, Missing> {
        self.spans.get_or_init(|| self.read_spans()).await
    }

    async fn read_spans(&self) -> Result<Spans, Missing> {
        // A server gives only some traces of each period, so several periods spread them over the time.
        let Period { start, end } = self.window;
        let third = (end - start) / 3.0;
        let edges = [
            self.baseline.start,
            start - 2.0 * LATEST_ALERT,
            start - LATEST_ALERT,
            start - LATEST_ALERT / 3.0,
            start,
            start + third,
            end - third,
            end,
        ];
        let periods: Vec<Period> = edges.windows(2).map(|pair| pair[0]..pair[1]).collect();
        let traces = self.sources.traces(&periods).await?;
        let findings = self.excerpt(&traces).analyse();
        Ok(Spans { traces, findings })
    }

    pub fn excerpt<'t>(&'t self, traces: &'t Traces) -> spans::Excerpt<'t> {
        spans::Excerpt {
            traces,
            window: &self.window,
            whole: self.past.start..self.window.end,
        }
    }

    pub async fn workloads(&self) -> &Result<Workloads, Missing> {
        let read = || async {
            let cluster = self.sources.cluster().await?;
            let latest = self.window.end + LATEST_ALERT;
            Ok(Workloads {
                findings: cluster::analyse(&cluster, &self.window),
                is_of_the_window: cluster.read_at.is_none_or(|time| time <= latest),
                cluster,
            })
        };
        self.workloads.get_or_init(read).await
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
        let mut read = self.sources.logs(subject, earlier).await?;
        let during = self.sources.logs(subject, &self.window).await?;
        read.rows.extend(during.rows);
        read.is_cut |= during.is_cut;
        let findings = logs::analyse(name, &read, &self.window);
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
        if let Ok(Spans { traces, .. }) = self.spans().await {
            for (caller, callee) in &traces.calls {
                graph.add_call(caller, callee);
            }
            for operation in &traces.operations {
                graph.add_service(&operation.service);
            }
        }
        if let Ok(metrics) = self.metrics().await {
            for (service, own) in &metrics.by_service {
                graph.add_service(service);
                for host in own
                    .readings
                    .iter()
                    .filter_map(|own| own.series.host.as_ref())
                {
                    graph.add_alias(host, service);
                }
            }
        }
        for (service, hosts) in self.sources.logging_services() {
            graph.add_service(&service);
            for host in hosts.iter().filter(|_| !service.is_empty()) {
                graph.add_alias(host, &service);
            }
        }
        if let Ok(workloads) = self.workloads().await {
            graph.add_cluster(&workloads.cluster);
            for (workload, node) in &workloads.findings.placements {
                graph.add_need(workload, node);
            }
        }
        graph
    }

    /// A service's name as the data spells it.
    pub async fn spelled(&self, name: &str) -> String {
        self.graph().await.resolve(name).unwrap_or(name).to_owned()
    }
}
