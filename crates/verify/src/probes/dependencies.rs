//! Dependencies and impact: every service's signals, ranked along the graph.

use std::collections::BTreeSet;

use futures::StreamExt;
use probative_telemetry::Missing;

use super::Bench;
use crate::Reading;
use crate::detect::logs::novelty;
use crate::origin::{LEAST_SCORE, named_by, rank, relevance, shared_callees};
use crate::reading::Picture;
use crate::signal::Signal;

/// The logs of at most so many services are read, the nearest to the alert's path first.
const MOST_SERVICES: usize = 300;
const READS_AT_ONCE: usize = 6;
const RANKS_TOLD: usize = 3;

impl Bench<'_> {
    pub(super) async fn dependencies(
        &self,
        start: &str,
        reading: &mut Reading,
    ) -> Result<(), Missing> {
        let graph = self.graph().await;
        let (mut relevance, mut signals, mut seen) = (
            relevance(graph, start),
            Vec::<Signal>::new(),
            BTreeSet::new(),
        );
        relevance.entry(start).or_insert(1.0);
        let mut sources =
            BTreeSet::from_iter(self.sources.calls().map(|(name, _)| name.to_owned()));
        let metrics = reading.take(self.metrics().await);
        if let Ok((read, by_service)) = &metrics {
            reading.is_unfinished |= read.is_cut;
            sources.insert(read.source.clone());
            seen.extend(
                by_service
                    .iter()
                    .filter(|(_, own)| own.compared > 0)
                    .map(|(service, _)| service.clone()),
            );
            signals.extend(
                by_service
                    .values()
                    .flat_map(|own| &own.signals)
                    .map(|(signal, _)| signal.clone()),
            );
            signals.extend(shared_callees(graph, &signals));
        }
        if let Ok((source, findings)) = self.spans() {
            sources.insert(source.clone());
            seen.extend(
                findings
                    .counts
                    .iter()
                    .filter(|(_, count)| **count > 0)
                    .map(|(service, _)| service.clone()),
            );
            signals.extend(findings.signals.iter().cloned());
        }
        let mut nearest: Vec<String> = relevance
            .keys()
            .map(|service| (*service).to_owned())
            .collect();
        nearest.sort_by(|a, b| relevance[b.as_str()].total_cmp(&relevance[a.as_str()]));
        let has_unread = nearest.len() > MOST_SERVICES;
        let read_logs = |service: String| async move { (self.logs(&service).await, service) };
        let mut all_logs = futures::stream::iter(nearest.into_iter().take(MOST_SERVICES))
            .map(read_logs)
            .buffered(READS_AT_ONCE);
        let mut logged = Vec::new();
        while let Some((logs, service)) = all_logs.next().await {
            // A source that fails for one service is not pressed for the rest.
            let Ok(logs) = reading.take(&logs) else { break };
            let (read, findings) = &**logs;
            reading.is_unfinished |= read.is_cut || has_unread;
            sources.insert(read.source.clone());
            seen.extend((findings.counts[1] > 0).then_some(service));
            logged.push(logs.clone());
        }
        let logged: Vec<_> = logged.iter().map(|logs| &logs.1).collect();
        for (own, (signal, line)) in logged
            .iter()
            .flat_map(|own| own.signals.iter().map(move |found| (own, found)))
        {
            let signal = Signal {
                strength: signal.strength * novelty(line, own, &logged),
                ..signal.clone()
            };
            signals.extend(named_by(graph, &signal, line).into_iter().chain([signal]));
        }
        for service in signals
            .iter()
            .filter(|signal| signal.weight() >= LEAST_SCORE)
            .map(|signal| signal.object.clone())
            .collect::<BTreeSet<_>>()
        {
            let mut changes = Reading::default();
            reading.is_unfinished |= self
                .changes(&service, &mut changes)
                .await
                .is_err_and(|missing| missing.is_unfinished);
            signals.extend(changes.signals.into_iter().take(1));
        }
        if seen.is_empty() {
            return Err(metrics
                .err()
                .filter(|missing| missing.is_unfinished)
                .unwrap_or(
                    "metrics, logs or spans of any service, in the window and before it"
                        .to_owned()
                        .into(),
                ));
        }

        let (ranking, source) = (
            rank(graph, &relevance, &signals, &seen),
            Vec::from_iter(sources).join(", "),
        );
        for rank in ranking
            .iter()
            .take(RANKS_TOLD)
            .filter(|rank| rank.score >= LEAST_SCORE)
        {
            reading.say(
                &source,
                format!(
                    "{} scores {:.2} as the origin; {} services depend on it",
                    rank.service,
                    rank.score,
                    rank.callers.len()
                ),
            );
            reading.report(
                signals
                    .iter()
                    .filter(|signal| signal.object == rank.service),
            );
        }
        let verdict = if reading.lines.is_empty() {
            "no deviation stands out in"
        } else {
            "compared"
        };
        reading.say(
            &source,
            format!(
                "{verdict} {} services, of which {start} depends on {}",
                seen.len(),
                graph.below(start).len()
            ),
        );
        let bars: Vec<_> = ranking
            .iter()
            .take(8)
            .map(|rank| (rank.service.clone(), rank.score))
            .collect();
        reading.picture = (!bars.is_empty()).then(|| Picture::Bars {
            label: "score as the origin".to_owned(),
            bars,
        });
        (reading.ranking, reading.seen) = (ranking, seen.into_iter().collect());
        Ok(())
    }
}
