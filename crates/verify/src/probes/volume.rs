//! The probe of a service's volume.

use async_trait::async_trait;
use probative_core::text::{fold, number};
use probative_telemetry::{Measure, Missing, Period};

use crate::bench::{Bench, HOUR};
use crate::detect::meaning::measure_of;
use crate::detect::metrics::mean_in;
use crate::detect::quantile;
use crate::detect::reading::levels;
use crate::picture::Picture;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::{Layer, Mechanism, Signal};

const DAYS: usize = 7;
/// A volume within this factor of another is the same.
const TOLERANCE: f64 = 1.25;

/// Holds the volume against its own baseline, and against the day that a ratio compares it with.
pub(super) struct Volume;

#[async_trait]
impl Probe for Volume {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 6,
            takes_detail: true,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        let alert = lead.alert;
        if lead.is_called_for {
            vec![Target::with_detail(&alert.object, alert.signal.as_deref())]
        } else {
            Vec::new()
        }
    }

    fn question(&self, object: &str) -> String {
        format!(
            "How does the volume of {object} compare with its baseline \
             and with the comparison day?"
        )
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("The volume of {} left its baseline.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let service = &target.object;
        let metric = volume_metric(bench, service, target.detail.as_deref()).await?;
        let today = mean_volume(bench, service, &metric, &bench.window).await?;
        let today = today.ok_or_else(|| format!("a volume metric of {service} in the window"))?;
        let days = earlier_days(bench, service, &today.metric).await?;
        let baseline = find_baseline(bench, service, &today.metric, &days).await?;
        report(service, &today, &baseline, &days, result);

        let mut bars = vec![
            ("the window".to_owned(), today.volume),
            ("baseline".to_owned(), baseline.volume),
        ];
        for day in &days {
            bars.push((format!("{} d before", day.days_before), day.volume));
        }
        let label = format!("{service} {}", today.metric);
        result.picture = Some(Picture::Bars { label, bars });
        Ok(())
    }
}

struct MeanVolume {
    metric: String,
    volume: f64,
    source: String,
}

/// The volume in the same window on an earlier day.
struct Day {
    days_before: usize,
    volume: f64,
}

impl Day {
    /// Whether an alert's ratio may compare with this day: yesterday, or the same day last week.
    fn is_comparison_day(&self) -> bool {
        self.days_before == 1 || self.days_before == DAYS
    }
}

struct Baseline {
    volume: f64,
    /// The period that the volume was taken from, in words.
    origin: String,
}

fn differs(a: f64, b: f64) -> bool {
    a.max(b) > a.min(b) * TOLERANCE
}

/// The name of the service's metric that is wanted, or else of its first metric of traffic.
async fn volume_metric(
    bench: &Bench<'_>,
    service: &str,
    wanted: Option<&str>,
) -> Result<String, Missing> {
    let metrics = bench.metrics().await.as_ref().map_err(Missing::clone)?;
    let own = metrics.by_service.get(service);
    let all = || {
        own.into_iter()
            .flat_map(|own| &own.readings)
            .map(|reading| &reading.series)
    };
    let named = wanted.and_then(|name| all().find(|series| fold(name) == fold(&series.metric)));
    let measuring = |measure| all().find(|series| measure_of(series) == measure);
    let chosen = named
        .or(measuring(Measure::Requests))
        .or(measuring(Measure::Throughput));
    let chosen = chosen.ok_or_else(|| format!("a volume metric of {service} in the window"))?;
    Ok(chosen.metric.clone())
}

/// Sums the means of a service's series of one metric.
async fn mean_volume(
    bench: &Bench<'_>,
    service: &str,
    metric: &str,
    period: &Period,
) -> Result<Option<MeanVolume>, Missing> {
    let read = bench.sources.metrics(period, Some(metric)).await?;
    let all = read.rows.iter();
    let own = all.filter(|series| series.service == service && series.metric == metric);
    let means = own.filter_map(|series| mean_in(&levels(series), period));
    let total = means.reduce(|a, b| a + b);
    Ok(total.map(|volume| MeanVolume {
        metric: metric.to_owned(),
        volume,
        source: read.source.clone(),
    }))
}

async fn earlier_days(bench: &Bench<'_>, service: &str, metric: &str) -> Result<Vec<Day>, Missing> {
    let mut days = Vec::new();
    for days_before in 1..=DAYS {
        let shift = days_before as f64 * 24.0 * HOUR;
        let period = bench.window.start - shift..bench.window.end - shift;
        if let Some(mean) = mean_volume(bench, service, metric, &period).await? {
            days.push(Day {
                days_before,
                volume: mean.volume,
            });
        }
    }
    Ok(days)
}

/// Finds the usual volume. A comparison day may be the abnormal one, so it has no part in the baseline.
async fn find_baseline(
    bench: &Bench<'_>,
    service: &str,
    metric: &str,
    days: &[Day],
) -> Result<Baseline, Missing> {
    let others: Vec<f64> = days
        .iter()
        .filter(|day| !day.is_comparison_day())
        .map(|day| day.volume)
        .collect();
    if let Some(volume) = quantile(others.iter().copied(), 0.5) {
        let origin = format!("the same window on {} other days", others.len());
        return Ok(Baseline { volume, origin });
    }
    let hour_before = bench.window.start - HOUR..bench.window.start;
    let mean = mean_volume(bench, service, metric, &hour_before).await?;
    let mean =
        mean.ok_or_else(|| format!("{metric} of {service} before the window or on other days"))?;
    Ok(Baseline {
        volume: mean.volume,
        origin: "the hour before".to_owned(),
    })
}

fn report(
    service: &str,
    today: &MeanVolume,
    baseline: &Baseline,
    days: &[Day],
    result: &mut ProbeResult,
) {
    let signal = |mechanism, volume: f64, text| {
        Signal::new(service, Layer::Metrics, mechanism, 1.0).told(
            &today.source,
            text,
            number(volume),
        )
    };
    let text = format!(
        "{service} {} averaged {}, against a baseline of {} from {}",
        today.metric,
        number(today.volume),
        number(baseline.volume),
        baseline.origin
    );
    let odd_day = days.iter().find(|day| {
        day.is_comparison_day()
            && differs(day.volume, baseline.volume)
            && differs(day.volume, today.volume)
    });
    if differs(today.volume, baseline.volume) {
        result.report([&signal(Mechanism::Traffic, today.volume, text)]);
    } else if let Some(day) = odd_day {
        let text = format!(
            "{text}; the comparison day, {} before, was the abnormal one at {}",
            day.days_before,
            number(day.volume)
        );
        result.report([&signal(Mechanism::ComparisonDay, day.volume, text)]);
    } else {
        result.say(&today.source, text);
    }
}
