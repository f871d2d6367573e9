//! Reports one service's metrics and spans, for the probes of its health and of its calls.

use probative_core::text::plural;
use probative_telemetry::Missing;

use crate::bench::Bench;
use crate::detect::deviation::Deviation;
use crate::detect::reading::Reading;
use crate::probe_result::ProbeResult;
use crate::signal::{Mechanism, Signal};

/// A deviation's signal, less what ordinary times hold of the like.
pub(super) fn credited(deviation: &Deviation) -> Signal {
    Signal {
        strength: deviation.signal.strength * deviation.credit,
        ..deviation.signal.clone()
    }
}

/// Reports a service's signals of the wanted kinds. Returns the series that deviates most.
pub(super) async fn report_measures<'a>(
    bench: &'a Bench<'_>,
    service: &str,
    is_wanted: fn(Mechanism) -> bool,
    result: &mut ProbeResult,
) -> Result<Option<&'a Reading>, Missing> {
    let metrics = result.take(bench.metrics().await);
    let spans = result.take(bench.spans().await).ok();
    let own = metrics
        .as_ref()
        .ok()
        .and_then(|all| all.by_service.get(service));
    let is_told = |found: &&Deviation| {
        found.service() == service && found.is_notable() && is_wanted(found.signal.mechanism)
    };
    let in_metrics = own.into_iter().flat_map(|own| own.deviations());
    let in_spans = spans.into_iter().flat_map(|all| &all.findings.deviations);
    let signals: Vec<Signal> = in_metrics
        .chain(in_spans)
        .filter(is_told)
        .map(credited)
        .collect();
    result.report(&signals);

    let verdict = if signals.is_empty() {
        "no deviation in"
    } else {
        "compared"
    };
    let compared = own.into_iter().flat_map(|own| own.compared());
    let compared: Vec<&Reading> = compared.filter(|own| is_wanted(own.mechanism())).collect();
    if let Ok(metrics) = metrics
        && let Some(first) = compared.first()
    {
        result.is_unfinished |= metrics.is_cut;
        let line = match compared.len() {
            1 => format!(
                "{service}: {verdict} {}, against the time before",
                first.series.metric
            ),
            count => format!("{service}: {verdict} {count} series, against the time before"),
        };
        // The line is about every series, so one of several would be no picture of it.
        if result.lines.is_empty() && compared.len() == 1 {
            result.picture = Some(first.plot(&bench.window));
        }
        result.say(&metrics.source, line);
    }
    if let Some(spans) = spans
        && spans.findings.with_baseline.contains(service)
        && let Some(count) = spans
            .findings
            .counts
            .get(service)
            .filter(|count| **count > 0)
    {
        let counted = plural(*count as u64, "span");
        let line = format!("{service}: {verdict} {counted}, against the time before");
        result.say(&spans.traces.source, line);
    }
    if result.lines.is_empty() {
        metrics?;
        return Err(format!("metrics or spans of {service}, in the window and before it").into());
    }
    let weight = |own: &Reading| {
        own.deviation
            .as_ref()
            .map_or(0.0, |found| credited(found).weight())
    };
    let deviating = compared
        .into_iter()
        .filter(|own| own.deviation.iter().any(Deviation::is_notable));
    Ok(deviating.max_by(|a, b| weight(a).total_cmp(&weight(b))))
}
