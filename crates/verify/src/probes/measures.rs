//! Reports one service's metrics and spans, for the probes of its health and of its calls.

use probative_telemetry::{Missing, Series};

use crate::bench::{Bench, HOUR, Metrics, Spans};
use crate::detect::meaning::mechanism_of;
use crate::detect::metrics::{levels, values_in};
use crate::probe_result::{Picture, ProbeResult};
use crate::signal::Mechanism;

/// Reports a service's signals of the wanted kinds. Returns the series of the strongest signal in its metrics.
pub(super) async fn report_measures<'a>(
    bench: &'a Bench<'_>,
    service: &str,
    is_wanted: fn(Mechanism) -> bool,
    result: &mut ProbeResult,
) -> Result<Option<&'a Series>, Missing> {
    let all_metrics = result.take(bench.metrics().await);
    let all_spans = result.take(bench.spans());
    let metrics = all_metrics
        .as_ref()
        .ok()
        .copied()
        .filter(|metrics| was_compared(metrics, service));
    let spans = all_spans
        .ok()
        .filter(|spans| span_count(spans, service) > 0);

    let mut signals = Vec::new();
    let mut strongest = None;
    if let Some(metrics) = metrics {
        for found in &metrics.by_service[service].signals {
            if is_wanted(found.signal.mechanism) {
                signals.push(&found.signal);
                strongest.get_or_insert(&metrics.read.rows[found.series]);
            }
        }
    }
    if let Some(spans) = spans {
        let all = spans.findings.signals.iter();
        signals
            .extend(all.filter(|signal| signal.object == service && is_wanted(signal.mechanism)));
    }
    result.report(signals);

    let verdict = if result.signals.is_empty() {
        "no deviation in"
    } else {
        "compared"
    };
    if let Some(metrics) = metrics {
        let is_relevant = |series: &&Series| {
            series.service == service
                && is_wanted(mechanism_of(&series.metric))
                && !values_in(&series.points, &bench.window).is_empty()
        };
        let relevant: Vec<&Series> = metrics.read.rows.iter().filter(is_relevant).collect();
        if !relevant.is_empty() {
            result.is_unfinished |= metrics.read.is_cut;
            let count = relevant.len();
            let line = format!("{service}: {verdict} {count} series, against the hours before");
            result.say(&metrics.read.source, line);
        }
        let shown = strongest.or(relevant.first().copied());
        result.picture = shown.map(|series| plot(bench, series));
    }
    if let Some(spans) = spans
        && spans.findings.with_baseline.contains(service)
    {
        let count = span_count(spans, service);
        let line = format!("{service}: {verdict} {count} spans, against the hours before");
        result.say(&spans.source, line);
    }
    if result.lines.is_empty() {
        all_metrics?;
        return Err(format!("metrics or spans of {service}, in the window and before it").into());
    }
    Ok(strongest)
}

fn was_compared(metrics: &Metrics, service: &str) -> bool {
    metrics
        .by_service
        .get(service)
        .is_some_and(|own| own.compared > 0)
}

fn span_count(spans: &Spans, service: &str) -> usize {
    spans.findings.counts.get(service).copied().unwrap_or(0)
}

fn plot(bench: &Bench<'_>, series: &Series) -> Picture {
    let lead_in = (4.0 * bench.window_length()).max(HOUR / 2.0);
    let shown = bench.window.start - lead_in..bench.window.end + HOUR / 4.0;
    let mut points = levels(series);
    points.retain(|(time, _)| shown.contains(time));
    Picture::series(format!("{} {}", series.service, series.metric), &points)
}
