//! Runs queries. A probe sees the sources and one query, and nothing of the conclusion or the artifact.

mod dependencies;
mod gateway;
mod history;
mod service;
mod volume;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use probative_telemetry::{LogLine, Missing, Period, Read, Series, Sources, Subject};
use tokio::sync::{Mutex, OnceCell};

use crate::case::Window;
use crate::detect::{logs, metrics, spans};
use crate::graph::Graph;
use crate::query::Tool;
use crate::{Precedents, Query, Reading};

const HOUR: f64 = 3600.0;
/// A snapshot's ordinary period may have been recorded well before the alert.
const SNAPSHOT_REACH: f64 = 31.0 * 24.0 * HOUR;

type Metrics = (
    Read<Series>,
    std::collections::BTreeMap<String, metrics::Findings>,
);
type Logs = (Read<LogLine>, logs::Findings);

type LogsOnce = OnceCell<Result<Arc<Logs>, Missing>>;

/// The sources as one window sees them. Each is read at most once.
pub(crate) struct Bench<'a> {
    sources: Sources,
    precedents: Option<&'a Precedents>,
    window: Period,
    baseline: Period,
    /// All that may be compared with. It is the baseline, unless only snapshots are read.
    past: Period,
    metrics: OnceCell<Result<Metrics, Missing>>,
    spans: OnceLock<Result<(String, spans::Findings), Missing>>,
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
        let window = window.period();
        let baseline =
            window.start - (4.0 * (window.end - window.start)).max(3.0 * HOUR)..window.start;
        let (metrics, spans, graph, logs) = Default::default();
        let sources = sources.of_site(site);
        let past = baseline.start
            - if sources.has_servers() {
                0.0
            } else {
                SNAPSHOT_REACH
            }..window.start;
        Self {
            sources,
            precedents,
            window,
            baseline,
            past,
            metrics,
            spans,
            graph,
            logs,
        }
    }

    /// With the hour after the window, to see a recovery.
    async fn metrics(&self) -> &Result<Metrics, Missing> {
        let read = async || {
            let mut read = self
                .sources
                .metrics(&(self.past.start..self.window.end + HOUR))
                .await?;
            read.rows
                .iter_mut()
                .for_each(|series| metrics::keep_recent(series, self.baseline.start, &self.window));
            let findings = metrics::analyse(&read, &self.window);
            Ok((read, findings))
        };
        self.metrics.get_or_init(read).await
    }

    fn spans(&self) -> &Result<(String, spans::Findings), Missing> {
        self.spans.get_or_init(|| {
            self.sources
                .spans(&(self.past.start..self.window.end))
                .map(|read| (read.source.clone(), spans::analyse(&read, &self.window)))
        })
    }

    /// The window and the baseline are read apart, so that a flood in one cannot crowd the other out.
    async fn read_logs(&self, subject: Subject<'_>) -> Result<Arc<Logs>, Missing> {
        let earlier = if matches!(subject, Subject::Service(_)) {
            &self.past
        } else {
            &self.baseline
        };
        let (before, during) = (
            self.sources.logs(subject, earlier).await?,
            self.sources.logs(subject, &self.window).await?,
        );
        let (Subject::Service(name) | Subject::Host(name)) = subject;
        let read = Read {
            rows: [before.rows, during.rows].concat(),
            is_cut: before.is_cut || during.is_cut,
            ..during
        };
        let findings = logs::analyse(name, &read, before.recorded_seconds, &self.window);
        Ok(Arc::new((read, findings)))
    }

    async fn logs(&self, service: &str) -> Result<Arc<Logs>, Missing> {
        let cell = self
            .logs
            .lock()
            .await
            .entry(service.to_owned())
            .or_default()
            .clone();
        cell.get_or_init(|| self.read_logs(Subject::Service(service)))
            .await
            .clone()
    }

    async fn graph(&self) -> &Graph {
        let build = async || {
            let mut graph = Graph::default();
            let traced = self
                .spans()
                .iter()
                .flat_map(|(_, findings)| &findings.calls);
            self.sources
                .calls()
                .into_iter()
                .flat_map(|(_, calls)| calls)
                .chain(traced)
                .for_each(|(caller, callee)| graph.add_call(caller, callee));
            graph.services.extend(
                self.spans()
                    .iter()
                    .flat_map(|(_, findings)| findings.counts.keys().cloned()),
            );
            graph.services.extend(
                self.metrics()
                    .await
                    .iter()
                    .flat_map(|(_, by_service)| by_service.keys().cloned()),
            );
            graph.services.extend(
                self.sources
                    .logging_services()
                    .into_iter()
                    .filter(|name| !name.is_empty()),
            );
            graph
        };
        self.graph.get_or_init(build).await
    }

    /// A service's name as the data spells it.
    pub async fn spelled(&self, name: &str) -> String {
        self.graph().await.resolve(name).unwrap_or(name).to_owned()
    }

    pub async fn run(&self, query: &Query) -> Reading {
        let object = if Tool::FOR_FAULTS.contains(&query.tool) {
            self.spelled(&query.object).await
        } else {
            query.object.clone()
        };
        let (mut reading, detail) = (
            Reading {
                query: query.to_string(),
                object: object.clone(),
                ..Reading::default()
            },
            query.detail.as_deref(),
        );
        let found = &mut reading;
        let outcome = match query.tool {
            Tool::Bursts => self.bursts(&object, found).await,
            Tool::Health => self.health(&object, found).await,
            Tool::Hosts => self.hosts(&object, found).await,
            Tool::Gateway => self.gateway(&object, detail, found).await,
            Tool::Volume => self.volume(&object, detail, found).await,
            Tool::Errors => self.errors(&object, self.logs(&object).await, found),
            Tool::HostLogs => self.host_logs(&object, found).await,
            Tool::Changes => self.changes(&object, found).await,
            Tool::Dependencies => self.dependencies(&object, found).await,
            Tool::Code => self.code(&object, detail, found).await,
            Tool::RuleHistory | Tool::HostHistory | Tool::UserHistory | Tool::Neighbours => {
                self.history(query, found)
            }
        };
        if let Err(missing) = outcome {
            reading.is_unfinished |= missing.is_unfinished;
            reading.missing = Some(missing.what);
        }
        reading
    }
}
