//! The probe of where trouble begins.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use probative_telemetry::Missing;

use super::changes::Changes;
use crate::bench::{Bench, Logs, Metrics, Spans};
use crate::detect::logs::novelty;
use crate::graph::Graph;
use crate::origin::{LEAST_SCORE, named_by, rank, relevance, shared_callees};
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::{Picture, ProbeResult};
use crate::signal::Signal;

/// The logs of at most so many services are read, the nearest to the alert's path first.
const MOST_SERVICES: usize = 300;
const READS_AT_ONCE: usize = 6;
const RANKS_TOLD: usize = 3;
const RANKS_SHOWN: usize = 8;

/// Gathers every service's signals, and ranks the services along the graph of calls.
pub(super) struct Dependencies;

#[async_trait]
impl Probe for Dependencies {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 0,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        vec![Target::new(&lead.alert.object)]
    }

    fn question(&self, object: &str) -> String {
        format!("Where around {object} does any deviation begin?")
    }

    fn assertion(&self, _: &Target, hypothesis: &Hypothesis) -> String {
        match &hypothesis.blamed {
            Some(blamed) => format!("The trouble begins in {blamed}."),
            None => "No service is at fault.".to_owned(),
        }
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let start = target.object.as_str();
        let graph = bench.graph().await;
        let mut relevance = relevance(graph, start);
        relevance.entry(start).or_insert(1.0);

        let mut survey = Survey::default();
        if let Some((source, _)) = bench.sources.calls() {
            survey.sources.insert(source.to_owned());
        }
        let metrics = result.take(bench.metrics().await);
        if let Ok(metrics) = &metrics {
            result.is_unfinished |= metrics.read.is_cut;
            survey.add_metrics(graph, metrics);
        }
        if let Ok(spans) = bench.spans() {
            survey.add_spans(spans);
        }
        let logs = survey
            .read_logs(bench, nearest_first(&relevance), result)
            .await;
        survey.add_log_signals(graph, &logs);
        survey.add_changes(bench, result).await;
        if survey.seen.is_empty() {
            let what = "metrics, logs or spans of any service, in the window and before it";
            let failure = metrics.err().filter(|missing| missing.is_unfinished);
            return Err(failure.unwrap_or_else(|| what.to_owned().into()));
        }
        survey.report(graph, &relevance, start, result);
        Ok(())
    }
}

fn nearest_first(relevance: &BTreeMap<&str, f64>) -> Vec<String> {
    let mut services: Vec<&str> = relevance.keys().copied().collect();
    services.sort_by(|a, b| relevance[b].total_cmp(&relevance[a]));
    services.into_iter().map(str::to_owned).collect()
}

/// What all the sources show of all the services.
#[derive(Default)]
struct Survey {
    signals: Vec<Signal>,
    /// The services of which some source shows anything.
    seen: BTreeSet<String>,
    sources: BTreeSet<String>,
}

impl Survey {
    fn add_metrics(&mut self, graph: &Graph, metrics: &Metrics) {
        self.sources.insert(metrics.read.source.clone());
        for (service, own) in &metrics.by_service {
            if own.compared > 0 {
                self.seen.insert(service.clone());
            }
            self.signals
                .extend(own.signals.iter().map(|found| found.signal.clone()));
        }
        let implicated = shared_callees(graph, &self.signals);
        self.signals.extend(implicated);
    }

    fn add_spans(&mut self, spans: &Spans) {
        self.sources.insert(spans.source.clone());
        for (service, count) in &spans.findings.counts {
            if *count > 0 {
                self.seen.insert(service.clone());
            }
        }
        self.signals.extend_from_slice(&spans.findings.signals);
    }

    async fn read_logs(
        &mut self,
        bench: &Bench<'_>,
        mut services: Vec<String>,
        result: &mut ProbeResult,
    ) -> Vec<Arc<Logs>> {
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
            self.sources.insert(logs.read.source.clone());
            if logs.findings.counts.during > 0 {
                self.seen.insert(service);
            }
            all.push(logs.clone());
        }
        all
    }

    fn add_log_signals(&mut self, graph: &Graph, logs: &[Arc<Logs>]) {
        let all: Vec<_> = logs.iter().map(|logs| &logs.findings).collect();
        for own in &all {
            for found in &own.signals {
                let mut signal = found.signal.clone();
                signal.strength *= novelty(&found.line, own, &all);
                self.signals.extend(named_by(graph, &signal, &found.line));
                self.signals.push(signal);
            }
        }
    }

    /// Adds the latest change of each troubled service.
    async fn add_changes(&mut self, bench: &Bench<'_>, result: &mut ProbeResult) {
        let troubled: BTreeSet<String> = self
            .signals
            .iter()
            .filter(|signal| signal.weight() >= LEAST_SCORE)
            .map(|signal| signal.object.clone())
            .collect();
        for service in troubled {
            let mut changes = ProbeResult::default();
            let outcome = Changes
                .run(bench, &Target::new(&service), &mut changes)
                .await;
            result.is_unfinished |= outcome.is_err_and(|missing| missing.is_unfinished);
            self.signals.extend(changes.signals.into_iter().take(1));
        }
    }

    fn report(
        self,
        graph: &Graph,
        relevance: &BTreeMap<&str, f64>,
        start: &str,
        result: &mut ProbeResult,
    ) {
        let ranking = rank(graph, relevance, &self.signals, &self.seen);
        let source = Vec::from_iter(self.sources).join(", ");
        let leaders = ranking.iter().take(RANKS_TOLD);
        for rank in leaders.filter(|rank| rank.score >= LEAST_SCORE) {
            let line = format!(
                "{} scores {:.2} as the origin; {} services depend on it",
                rank.service,
                rank.score,
                rank.callers.len()
            );
            result.say(&source, line);
            result.report(
                self.signals
                    .iter()
                    .filter(|signal| signal.object == rank.service),
            );
        }
        let verdict = if result.lines.is_empty() {
            "no deviation stands out in"
        } else {
            "compared"
        };
        let line = format!(
            "{verdict} {} services, of which {start} depends on {}",
            self.seen.len(),
            graph.below(start).len()
        );
        result.say(&source, line);
        if !ranking.is_empty() {
            let shown = ranking.iter().take(RANKS_SHOWN);
            result.picture = Some(Picture::Bars {
                label: "score as the origin".to_owned(),
                bars: shown
                    .map(|rank| (rank.service.clone(), rank.score))
                    .collect(),
            });
        }
        result.ranking = ranking;
        result.seen = self.seen.into_iter().collect();
    }
}
