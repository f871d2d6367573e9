//! Gathers what all the sources show of all the services.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::StreamExt;
use probative_telemetry::Missing;

use crate::bench::{Bench, Logs, Metrics, Spans, Workloads};
use crate::cause::symptom::{Symptom, Witness};
use crate::detect::deviation::{Deviation, Grounds};
use crate::detect::logs::novelty;
use crate::detect::meaning::harm_of;
use crate::detect::reading::Reading;
use crate::graph::{Graph, Position};
use crate::probe_result::ProbeResult;
use crate::signal::{Layer, Mechanism};

/// The logs of at most so many services are read, those on the alert's path first.
const MOST_SERVICES: usize = 300;
const READS_AT_ONCE: usize = 6;
/// A service with so many lines before the window logged steadily.
const STEADY_LINES: usize = 20;
/// What stands for the signal of an alert that names none, and whose text speaks of one of these.
pub(super) const SLOWNESS: &str = "slowness";
pub(super) const FAILURES: &str = "failures";

#[derive(Default)]
pub(super) struct Survey {
    pub deviations: Vec<Deviation>,
    /// The services of which each layer shows anything in the window.
    pub seen_by_layer: BTreeMap<Layer, BTreeSet<String>>,
    /// The services whose latency or failures were compared with before.
    pub measured: BTreeSet<String>,
    /// Those, and the services that went on logging as before.
    pub answering: BTreeSet<String>,
    /// The services that logged steadily before the window, and show no sign of life in it.
    pub fallen_silent: BTreeSet<String>,
    /// The services that some source shows to be down.
    down: BTreeSet<String>,
    pub sources: BTreeSet<String>,
}

impl Survey {
    pub async fn take(
        bench: &Bench<'_>,
        start: &str,
        result: &mut ProbeResult,
    ) -> Result<Self, Missing> {
        let mut survey = Self::default();
        if let Some((source, _)) = bench.sources.calls() {
            survey.sources.insert(source.to_owned());
        }
        let metrics = result.take(bench.metrics().await);
        let spans = result.take(bench.spans().await);
        let workloads = result.take(bench.workloads().await);
        if let Ok(metrics) = metrics {
            result.is_unfinished |= metrics.is_cut;
            survey.add_metrics(metrics);
        }
        if let Ok(spans) = spans {
            survey.add_spans(spans);
        }
        if let Ok(workloads) = workloads {
            result.is_unfinished |= workloads.cluster.is_cut;
            survey.add_cluster(workloads);
        }
        let logs = read_logs(bench, start, result).await;
        survey.add_logs(&logs);
        if survey.seen_by_layer.is_empty() && survey.deviations.is_empty() {
            let what = "metrics, logs or spans of any service, in the window and before it";
            let failures = [metrics.err(), spans.err(), workloads.err()];
            let failure = failures
                .into_iter()
                .flatten()
                .find(|missing| missing.is_unfinished);
            return Err(failure.unwrap_or_else(|| what.to_owned().into()));
        }
        let seen = survey.seen();
        let steady = logs
            .iter()
            .filter(|(_, logs)| logs.findings.lines_before >= STEADY_LINES);
        let names = steady.map(|(name, _)| name.clone());
        survey.fallen_silent = names.filter(|name| !seen.contains(name)).collect();
        survey.answering.extend(survey.measured.iter().cloned());
        Ok(survey)
    }

    pub fn seen(&self) -> BTreeSet<String> {
        self.seen_by_layer.values().flatten().cloned().collect()
    }

    /// The services that show no sign of life in the window, or that are known to be down.
    pub fn silent(&self, graph: &Graph) -> BTreeSet<String> {
        let seen = self.seen();
        let unseen = graph.services().filter(|service| !seen.contains(*service));
        unseen
            .map(str::to_owned)
            .chain(self.down.iter().cloned())
            .collect()
    }

    /// The alert's own signal, in the metrics, the spans or the logs of its service.
    pub async fn symptom(&self, bench: &Bench<'_>, start: &str, signal: Option<&str>) -> Symptom {
        let window = &bench.window;
        let mut witnesses = Vec::new();
        if let Ok(metrics) = bench.metrics().await
            && let Some(own) = metrics.by_service.get(start)
        {
            let volume = own.volume(window);
            witnesses.extend(own.readings.iter().map(|reading| Witness {
                reading,
                source: &metrics.source,
                volume: volume.clone(),
            }));
        }
        let mut of_spans = Vec::new();
        if let Ok(Spans { traces, .. }) = bench.spans().await {
            let excerpt = bench.excerpt(traces);
            let (series, count) = excerpt.responses_of(start);
            for series in series {
                let mut reading = Reading::new(series, window);
                reading.comparison = reading.sample().compare(window);
                of_spans.push((reading, &traces.source, excerpt.volume(count, window.start)));
            }
        }
        witnesses.extend(of_spans.iter().map(|(reading, source, volume)| Witness {
            reading,
            source,
            volume: volume.clone(),
        }));
        let logs = bench.logs(start).await;
        let logged = logs
            .as_ref()
            .map_or(&[][..], |logs| &logs.findings.deviations);
        let find = |signal| Symptom::find(start, signal, &witnesses, logged, window);
        let symptom = find(signal);
        // A text that says that requests fail may be of requests that time out, which the data shows as slow ones.
        if signal == Some(FAILURES) && symptom.onset.is_none() {
            let slowness = find(Some(SLOWNESS));
            if slowness.onset.is_some() {
                return slowness;
            }
        }
        symptom
    }

    fn note_seen(&mut self, layer: Layer, service: &str) {
        let seen = self.seen_by_layer.entry(layer).or_default();
        seen.insert(service.to_owned());
    }

    fn add<'a>(&mut self, deviations: impl IntoIterator<Item = &'a Deviation>) {
        for deviation in deviations {
            if deviation.signal.mechanism == Mechanism::Unavailable && deviation.is_notable() {
                self.down.insert(deviation.service().to_owned());
            }
            self.deviations.push(deviation.clone());
        }
    }

    fn add_metrics(&mut self, metrics: &Metrics) {
        self.sources.insert(metrics.source.clone());
        for (service, own) in &metrics.by_service {
            if own.compared().next().is_some() {
                self.note_seen(Layer::Metrics, service);
            }
            if own
                .compared()
                .any(|reading| harm_of(reading.measure).is_some())
            {
                self.measured.insert(service.clone());
            }
            self.add(own.deviations());
        }
    }

    fn add_spans(&mut self, spans: &Spans) {
        self.sources.insert(spans.traces.source.clone());
        let findings = &spans.findings;
        for (service, _) in findings.counts.iter().filter(|(_, count)| **count > 0) {
            self.note_seen(Layer::Traces, service);
            if findings.with_baseline.contains(service) {
                self.measured.insert(service.clone());
            }
        }
        self.add(&findings.deviations);
    }

    fn add_cluster(&mut self, workloads: &Workloads) {
        let cluster = &workloads.cluster;
        self.sources.insert(cluster.source.clone());
        if workloads.is_of_the_window {
            let of_pods = cluster.pods.iter().map(|pod| &pod.workload);
            let of_workloads = cluster.workloads.iter().map(|own| &own.name);
            for name in of_pods
                .chain(of_workloads)
                .chain(cluster.nodes.iter().map(|node| &node.name))
            {
                self.note_seen(Layer::Cluster, name);
            }
        }
        self.add(&workloads.findings.deviations);
    }

    fn add_logs(&mut self, logs: &[(String, Arc<Logs>)]) {
        let all: Vec<_> = logs.iter().map(|(_, logs)| &logs.findings).collect();
        let is_state = |own: &Deviation| own.grounds == Grounds::State;
        // Where nobody logs, the recording has stopped, and silence says nothing.
        if all
            .iter()
            .all(|own| own.lines_during == 0 && !own.deviations.iter().any(is_state))
        {
            return;
        }
        for (service, Logs { read, findings }) in logs.iter().map(|(name, logs)| (name, &**logs)) {
            self.sources.insert(read.source.clone());
            if findings.lines_during > 0 {
                self.note_seen(Layer::Logs, service);
                if findings.has_baseline {
                    self.answering.insert(service.clone());
                }
            }
            for found in &findings.deviations {
                let credit = novelty(&found.kin, findings, &all);
                self.add([&Deviation {
                    credit,
                    ..found.clone()
                }]);
            }
        }
    }
}

async fn read_logs(
    bench: &Bench<'_>,
    start: &str,
    result: &mut ProbeResult,
) -> Vec<(String, Arc<Logs>)> {
    let graph = bench.graph().await;
    let view = graph.view_from(start);
    let others = graph
        .services()
        .filter(|service| *service != start && !graph.is_node(service));
    let mut services: Vec<String> = [start]
        .into_iter()
        .chain(others)
        .map(str::to_owned)
        .collect();
    services.sort_by_key(|service| view.position_of(service) != Position::OnThePath);
    let has_unread = services.len() > MOST_SERVICES;
    services.truncate(MOST_SERVICES);
    let read = |service: String| async move { (bench.logs(&service).await, service) };
    let mut reads = futures::stream::iter(services)
        .map(read)
        .buffered(READS_AT_ONCE);
    let mut all = Vec::new();
    while let Some((logs, service)) = reads.next().await {
        // A source that fails for one service is not pressed for the rest.
        let Ok(logs) = result.take(&logs) else { break };
        result.is_unfinished |= logs.read.is_cut || has_unread;
        all.push((service, logs.clone()));
    }
    all
}
