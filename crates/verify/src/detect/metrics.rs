//! Compares each series in the window with its own recent past.

use std::collections::BTreeMap;

use probative_core::text::number;
use probative_telemetry::{Period, Read, Series};

use super::background::Background;
use super::{LEAST_STRENGTH, between, quantile};
use crate::signal::{Layer, Mechanism, Signal, Words};

const FEWEST_BEFORE: usize = 3;
/// A series with fewer points in the baseline keeps older ones.
const WANTED_BEFORE: usize = 36;
/// A deviation of so many spreads begins to count, and then counts in full.
const SPREADS: [f64; 2] = [3.0, 12.0];

/// What a metric measures, and whether it is bad when it rises, when it falls, or both.
pub(crate) fn meaning(metric: &str) -> (Mechanism, &'static [f64]) {
    let words = Words::of(metric);
    let is_time = words
        .has_any("latency duration elapsed delay rt p50 p90 p95 p99 slow* 延迟 耗时")
        || (words.has_any("response request* query") && words.has_any("time ms seconds"));
    let is_failure =
        words.has_any("err errs error* fail* 5xx timeout* exception* dropped drops reject* 错误");
    let is_success = words.has_any("up uptime ready alive avail* success* health* replicas 成功");
    let is_spare = words.has_any("free idle available remaining");
    let is_count = words.has_any("count") && is_time;
    let specific = Mechanism::named_in(metric)
        .into_iter()
        .find(|found| *found != Mechanism::Change);
    let (up, down, both) = (&[1.0][..], &[-1.0][..], &[1.0, -1.0][..]);
    match specific {
        Some(_) if words.has_any("node") => (Mechanism::Machine, up),
        _ if (is_time || is_failure) && words.has_any("client outbound upstream downstream egress") => {
            (Mechanism::Waiting, up)
        }
        Some(Mechanism::Network) if words.has_any("bytes receive* transmit* rx tx") && !is_failure => {
            (Mechanism::Traffic, both)
        }
        Some(mechanism) => (mechanism, if is_spare { down } else { up }),
        None if is_failure => (Mechanism::Errors, up),
        None if is_time && !is_count => (Mechanism::Latency, up),
        None if is_success => (Mechanism::Unavailable, down),
        None if words.has_any(
            "request* qps rps tps ops workload throughput traffic volume order* count bytes calls syscall* 量",
        ) =>
        {
            (Mechanism::Traffic, both)
        }
        None => (Mechanism::Other, both),
    }
}

/// A counter is read by its steps.
pub(crate) fn levels(series: &Series) -> Vec<(f64, f64)> {
    let (points, words) = (&series.points, Words::of(&series.metric));
    let falls = points
        .windows(2)
        .filter(|pair| pair[1].1 < pair[0].1)
        .count();
    let rises = points
        .windows(2)
        .filter(|pair| pair[1].1 > pair[0].1)
        .count();
    let is_counter = series.metric.ends_with("_total")
        || words.has_any("restart*")
        || (rises >= 10 && rises + 2 >= points.len() && words.has_any("count sum total"));
    match is_counter && falls * 10 <= rises {
        true => points
            .windows(2)
            .map(|pair| (pair[1].0, (pair[1].1 - pair[0].1).max(0.0)))
            .collect(),
        false => points.clone(),
    }
}

pub(crate) fn keep_recent(series: &mut Series, since: f64, window: &Period) {
    let [old, before] =
        [since, window.start].map(|edge| series.points.partition_point(|(time, _)| *time < edge));
    series
        .points
        .drain(..old.min(before.saturating_sub(WANTED_BEFORE)));
}

pub(crate) fn values_in(points: &[(f64, f64)], period: &Period) -> Vec<f64> {
    points
        .iter()
        .filter(|(time, _)| period.contains(time))
        .map(|(_, value)| *value)
        .collect()
}

pub(crate) struct Comparison {
    pub usual: f64,
    pub observed: f64,
    pub strength: f64,
    /// Unlike the strength it has no ceiling, so two deviations can be held against each other.
    pub magnitude: f64,
}

/// `typical` is the size of this metric in other services. It keeps a constant or sparse series from seeming to
/// deviate without bound. `None` when there are too few points to say.
pub(crate) fn compare(
    before: &[f64],
    during: &[f64],
    metric: &str,
    typical: f64,
) -> Option<Comparison> {
    let (mechanism, directions) = meaning(metric);
    let usual =
        quantile(before, 0.5).filter(|_| before.len() >= FEWEST_BEFORE && !during.is_empty())?;
    let deviation = quantile(
        &before
            .iter()
            .map(|value| (value - usual).abs())
            .collect::<Vec<_>>(),
        0.5,
    )?;
    let in_direction = |direction: &f64| {
        let shifts = |values: &[f64]| {
            values
                .iter()
                .map(|value| (value - usual) * direction)
                .collect::<Vec<_>>()
        };
        let mut shifted = shifts(during);
        shifted.sort_by(|a, b| b.total_cmp(a));
        // In a long window one spike is no deviation, unless it is a restart.
        let rank = if mechanism == Mechanism::Restart {
            0
        } else {
            (shifted.len() / 4).clamp(1, 3) - 1
        };
        let (shift, past) = (shifted[rank], shifts(before));
        let size = usual
            .abs()
            .max(typical / 2.0)
            .max(quantile(&past, 1.0)? / 4.0)
            .max(shift.abs() / 50.0);
        // A small move matters in a level that is normally steady.
        let sensitivity = match mechanism {
            Mechanism::Unavailable => 10.0,
            Mechanism::Memory | Mechanism::Disk => 3.0,
            _ => 1.0,
        };
        let spread = (1.48 * deviation)
            .max(quantile(&past, 0.95)? / 1.64)
            .max(0.05 * size / sensitivity);
        let ratio = if *direction < 0.0 && shift < size {
            size / (size - shift) - 1.0
        } else if *direction < 0.0 {
            10.0
        } else {
            shift / size
        };
        let strength = (between(shift / spread, SPREADS[0], SPREADS[1])
            * between(1.0 + sensitivity * ratio, 1.25, 4.0))
        .sqrt();
        let is_brief = mechanism != Mechanism::Restart
            && shifted
                .get(1)
                .is_none_or(|second| *second < SPREADS[0] * spread);
        let trust = if is_brief { 0.7 } else { 1.0 } * if before.len() < 8 { 0.7 } else { 1.0 };
        Some(Comparison {
            usual,
            observed: usual + shift * direction,
            strength: if shift > 0.0 { strength * trust } else { 0.0 },
            magnitude: (shift / spread * sensitivity * ratio).sqrt() * trust,
        })
    };
    directions
        .iter()
        .filter_map(in_direction)
        .max_by(|a, b| a.strength.total_cmp(&b.strength))
}

/// One service's metrics.
#[derive(Default)]
pub(crate) struct Findings {
    pub compared: usize,
    /// The strongest first, each with the position of its series.
    pub signals: Vec<(Signal, usize)>,
}

/// A series, split at the window.
pub(super) struct Sample<'a> {
    pub metric: &'a str,
    pub mechanism: Mechanism,
    pub before: Vec<f64>,
    pub during: Vec<f64>,
    pub typical: f64,
}

fn samples<'a>(read: &'a Read<Series>, window: &Period) -> Vec<Sample<'a>> {
    let split = |series: &'a Series| {
        let points = levels(series);
        let [before, during] =
            [&(f64::MIN..window.start), window].map(|period| values_in(&points, period));
        Sample {
            metric: &series.metric,
            mechanism: meaning(&series.metric).0,
            before,
            during,
            typical: 0.0,
        }
    };
    let mut samples: Vec<Sample<'_>> = read.rows.iter().map(split).collect();
    let mut highs: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    // Volumes differ between services by orders of magnitude, so another's says nothing.
    for sample in samples
        .iter()
        .filter(|sample| sample.mechanism != Mechanism::Traffic)
    {
        let high = quantile(&sample.before, 0.9)
            .map(f64::abs)
            .filter(|high| *high > 0.0);
        highs.entry(sample.metric).or_default().extend(high);
    }
    let typical: BTreeMap<&str, f64> = highs
        .into_iter()
        .filter_map(|(metric, highs)| Some((metric, quantile(&highs, 0.5)?)))
        .collect();
    samples
        .iter_mut()
        .for_each(|sample| sample.typical = typical.get(sample.metric).copied().unwrap_or(0.0));
    samples
}

pub(crate) fn analyse(read: &Read<Series>, window: &Period) -> BTreeMap<String, Findings> {
    let (samples, mut backgrounds) = (samples(read, window), BTreeMap::new());
    let mut by_service: BTreeMap<String, Findings> = BTreeMap::new();
    for (at, (series, sample)) in read.rows.iter().zip(&samples).enumerate() {
        let findings = by_service.entry(series.service.clone()).or_default();
        let Some(found) = compare(
            &sample.before,
            &sample.during,
            sample.metric,
            sample.typical,
        ) else {
            continue;
        };
        findings.compared += 1;
        if found.strength < LEAST_STRENGTH {
            continue;
        }
        let mechanism = sample.mechanism;
        let credit = backgrounds
            .entry(mechanism)
            .or_insert_with(|| Background::of(&samples, mechanism))
            .credit(&found);
        let (place, figure) = (
            series
                .host
                .as_ref()
                .map_or(String::new(), |host| format!(" on {host}")),
            number(found.observed),
        );
        let text = format!(
            "{} {}{place} reached {figure}, against a usual {}{}",
            series.service,
            series.metric,
            number(found.usual),
            if credit < 0.5 {
                "; ordinary windows hold moves like it"
            } else {
                ""
            }
        );
        let signal = Signal {
            object: series.service.clone(),
            layer: Layer::Metrics,
            mechanism,
            strength: found.strength * credit,
            source: read.source.clone(),
            text,
            figure,
        };
        findings.signals.push((signal, at));
    }
    by_service.values_mut().for_each(|findings| {
        findings
            .signals
            .sort_by(|a, b| b.0.weight().total_cmp(&a.0.weight()))
    });
    by_service
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strength(before: &[f64], during: &[f64], metric: &str, typical: f64) -> f64 {
        compare(&before.repeat(10), during, metric, typical)
            .unwrap()
            .strength
    }

    #[test]
    fn a_surge_counts_and_a_wobble_in_a_constant_or_sparse_series_does_not() {
        assert!(strength(&[10.0, 12.0], &[90.0, 95.0], "cpu", 12.0) > 0.9);
        assert_eq!(strength(&[5.0, 5.0], &[5.01, 5.02], "cpu", 5.0), 0.0);
        assert_eq!(strength(&[0.0, 0.0], &[0.01, 0.01], "cpu", 12.0), 0.0);
        assert_eq!(
            strength(&[0.0, 0.0, 0.0, 3.0], &[3.0, 0.0], "errors", 0.0),
            0.0
        );
        assert_eq!(strength(&[90.0, 95.0], &[10.0, 12.0], "cpu", 12.0), 0.0);
        assert!(
            strength(&[1.0], &[0.0, 0.0], "up", 1.0) > 0.9
                && strength(&[0.0], &[0.0, 1.0], "restarts", 0.0) > 0.9
        );
    }
}
