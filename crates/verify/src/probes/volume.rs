//! Volume against its own baseline, and against the day that a ratio compares it with.

use probative_core::text::{fold, number};
use probative_telemetry::{Missing, Period};

use super::{Bench, HOUR};
use crate::Reading;
use crate::detect::metrics::{levels, meaning, values_in};
use crate::detect::quantile;
use crate::reading::Picture;
use crate::signal::{Layer, Mechanism, Signal};

const DAYS: usize = 7;
/// A volume within this factor of another is the same.
const TOLERANCE: f64 = 1.25;

fn differs(a: f64, b: f64) -> bool {
    a.max(b) > a.min(b) * TOLERANCE
}

impl Bench<'_> {
    /// The name and the mean of the service's volume in a period, with its source.
    async fn mean_volume(
        &self,
        service: &str,
        wanted: Option<&str>,
        period: Period,
    ) -> Result<Option<(String, f64, String)>, Missing> {
        let read = self.sources.metrics(&period).await?;
        let own = || read.rows.iter().filter(|series| series.service == service);
        let named =
            own().find(|series| wanted.is_some_and(|name| fold(name) == fold(&series.metric)));
        let Some(metric) = named
            .or(own().find(|series| meaning(&series.metric).0 == Mechanism::Traffic))
            .map(|series| &series.metric)
        else {
            return Ok(None);
        };
        let values = own()
            .filter(|series| series.metric == *metric)
            .map(|series| values_in(&levels(series), &period))
            .filter(|values| !values.is_empty());
        let total = values
            .map(|values| values.iter().sum::<f64>() / values.len() as f64)
            .reduce(|a, b| a + b);
        Ok(total.map(|total| (metric.clone(), total, read.source.clone())))
    }

    pub(super) async fn volume(
        &self,
        service: &str,
        wanted: Option<&str>,
        reading: &mut Reading,
    ) -> Result<(), Missing> {
        let (metric, today, source) = self
            .mean_volume(service, wanted, self.window.clone())
            .await?
            .ok_or(format!("a volume metric of {service} in the window"))?;
        let mut days = Vec::new();
        for (day, shift) in (1..=DAYS).map(|day| (day, day as f64 * 24.0 * HOUR)) {
            let earlier = self
                .mean_volume(
                    service,
                    Some(&metric),
                    self.window.start - shift..self.window.end - shift,
                )
                .await?;
            days.extend(earlier.map(|(_, volume, _)| (day, volume)));
        }
        // The comparison day is yesterday or the same day last week, so neither may stand for the baseline alone.
        let (compared, others): (Vec<_>, Vec<_>) =
            days.iter().partition(|(day, _)| [1, DAYS].contains(day));
        let (usual, of_what) = match quantile(
            &others.iter().map(|(_, volume)| *volume).collect::<Vec<_>>(),
            0.5,
        ) {
            Some(usual) => (
                usual,
                format!("the same window on {} other days", others.len()),
            ),
            None => {
                let before = self
                    .mean_volume(
                        service,
                        Some(&metric),
                        self.window.start - HOUR..self.window.start,
                    )
                    .await?;
                (
                    before
                        .ok_or(format!(
                            "{metric} of {service} before the window or on other days"
                        ))?
                        .1,
                    "the hour before".to_owned(),
                )
            }
        };
        let signal = |mechanism, value: f64, text| Signal {
            object: service.to_owned(),
            layer: Layer::Metrics,
            mechanism,
            strength: 1.0,
            source: source.clone(),
            text,
            figure: number(value),
        };
        let text = format!(
            "{service} {metric} averaged {}, against a baseline of {} from {of_what}",
            number(today),
            number(usual)
        );
        let odd_day = compared
            .iter()
            .find(|(_, volume)| differs(*volume, usual) && differs(*volume, today));
        match (differs(today, usual), odd_day) {
            (true, _) => reading.report([&signal(Mechanism::Traffic, today, text)]),
            (false, Some((day, volume))) => {
                let text = format!(
                    "{text}; the comparison day, {day} before, was the abnormal one at {}",
                    number(*volume)
                );
                reading.report([&signal(Mechanism::ComparisonDay, *volume, text)]);
            }
            (false, None) => reading.say(&source, text),
        }
        let bars = [
            ("the window".to_owned(), today),
            ("baseline".to_owned(), usual),
        ]
        .into_iter()
        .chain(
            days.iter()
                .map(|(day, volume)| (format!("{day} d before"), *volume)),
        );
        reading.picture = Some(Picture::Bars {
            label: format!("{service} {metric}"),
            bars: bars.collect(),
        });
        Ok(())
    }
}
