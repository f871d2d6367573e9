//! The probes of one service: its health, its calls, its hosts, its logs, its changes and its code.

use std::collections::BTreeMap;
use std::sync::Arc;

use probative_core::text::{excerpt, number};
use probative_telemetry::{Missing, Series, Subject, timestamp};

use super::{Bench, HOUR, Logs};
use crate::Reading;
use crate::detect::logs::{gravity, literal_part};
use crate::detect::metrics::{compare, levels, meaning, values_in};
use crate::reading::Picture;
use crate::signal::{Layer, Mechanism, Signal};

const HOURS_OF_CHANGES: f64 = 6.0;
const ON_ONE_HOST: f64 = 0.8;

impl Bench<'_> {
    fn plot(&self, series: &Series) -> Picture {
        let shown = self.window.start
            - (4.0 * (self.window.end - self.window.start)).max(HOUR / 2.0)
            ..self.window.end + HOUR / 4.0;
        let points: Vec<_> = levels(series)
            .into_iter()
            .filter(|(time, _)| shown.contains(time))
            .collect();
        Picture::series(format!("{} {}", series.service, series.metric), &points)
    }

    /// Reports a service's signals of the wanted kinds in metrics and spans. Returns the series of the strongest.
    async fn measured(
        &self,
        service: &str,
        is_wanted: fn(Mechanism) -> bool,
        reading: &mut Reading,
    ) -> Result<Option<&Series>, Missing> {
        let (metrics, spans) = (
            reading.take(self.metrics().await),
            reading.take(self.spans()),
        );
        let own = metrics.as_ref().ok().and_then(|(read, by_service)| {
            Some((
                read,
                by_service.get(service).filter(|own| own.compared > 0)?,
            ))
        });
        let traced = spans.ok().and_then(|(source, all)| {
            Some((
                source,
                all,
                *all.counts.get(service).filter(|count| **count > 0)?,
            ))
        });
        let in_metrics: Vec<&(Signal, usize)> = own
            .iter()
            .flat_map(|(_, own)| &own.signals)
            .filter(|(signal, _)| is_wanted(signal.mechanism))
            .collect();
        let in_spans = traced
            .iter()
            .flat_map(|(_, all, _)| &all.signals)
            .filter(|signal| signal.object == service && is_wanted(signal.mechanism));
        reading.report(in_metrics.iter().map(|(signal, _)| signal).chain(in_spans));
        let verdict = if reading.signals.is_empty() {
            "no deviation in"
        } else {
            "compared"
        };
        let is_relevant = |series: &&Series| {
            series.service == service
                && is_wanted(meaning(&series.metric).0)
                && !values_in(&series.points, &self.window).is_empty()
        };
        let relevant: Vec<&Series> = own
            .iter()
            .flat_map(|(read, _)| &read.rows)
            .filter(is_relevant)
            .collect();
        if let Some((read, _)) = own.filter(|_| !relevant.is_empty()) {
            reading.is_unfinished |= read.is_cut;
            reading.say(
                &read.source,
                format!(
                    "{service}: {verdict} {} series, against the hours before",
                    relevant.len()
                ),
            );
        }
        traced
            .filter(|(_, all, _)| all.with_baseline.contains(service))
            .inspect(|(source, _, count)| {
                reading.say(
                    source,
                    format!("{service}: {verdict} {count} spans, against the hours before"),
                )
            });
        let strongest = own
            .zip(in_metrics.first())
            .map(|((read, _), (_, at))| &read.rows[*at]);
        reading.picture = strongest
            .or(relevant.first().copied())
            .map(|series| self.plot(series));
        match reading.lines.is_empty() {
            true => Err(metrics.err().unwrap_or(
                format!("metrics or spans of {service}, in the window and before it").into(),
            )),
            false => Ok(strongest),
        }
    }

    pub(super) async fn health(&self, service: &str, reading: &mut Reading) -> Result<(), Missing> {
        self.measured(
            service,
            |mechanism| {
                !matches!(
                    mechanism,
                    Mechanism::Waiting | Mechanism::Traffic | Mechanism::Machine
                )
            },
            reading,
        )
        .await
        .map(drop)
    }

    pub(super) async fn bursts(&self, service: &str, reading: &mut Reading) -> Result<(), Missing> {
        let is_felt = |mechanism| {
            matches!(
                mechanism,
                Mechanism::Waiting | Mechanism::Latency | Mechanism::Errors
            )
        };
        if let Some(series) = self.measured(service, is_felt, reading).await? {
            let points = levels(series);
            let after = values_in(&points, &(self.window.end..self.window.end + HOUR / 4.0));
            let recovery = match compare(
                &values_in(&points, &self.past),
                &after[after.len().saturating_sub(3)..],
                &series.metric,
                0.0,
            ) {
                None => "nothing after the window shows whether it recovered".to_owned(),
                Some(later) if later.strength == 0.0 => {
                    format!(
                        "it recovered, to {} within 15 minutes",
                        number(later.observed)
                    )
                }
                Some(later) => format!(
                    "it did not recover, and was at {} afterwards",
                    number(later.observed)
                ),
            };
            reading.say("", format!("{service} {}: {recovery}", series.metric));
        }
        Ok(())
    }

    pub(super) async fn hosts(&self, service: &str, reading: &mut Reading) -> Result<(), Missing> {
        let (logs, mut by_host) = (self.logs(service).await, BTreeMap::<&str, f64>::new());
        let mut layer = (Layer::Logs, String::new(), "error lines");
        if let Some((read, _)) = reading
            .take(&logs)
            .ok()
            .map(|logs| &**logs)
            .filter(|(_, findings)| !findings.signals.is_empty())
        {
            layer.1.clone_from(&read.source);
            for (line, host) in read
                .rows
                .iter()
                .filter_map(|line| Some((line, line.host.as_deref()?)))
            {
                *by_host.entry(host).or_default() +=
                    f64::from(line.time >= self.window.start && gravity(line) > 0.0);
            }
        } else if let Ok((read, by_service)) = reading.take(self.metrics().await) {
            layer = (Layer::Metrics, read.source.clone(), "deviating series");
            let deviating: Vec<usize> = by_service
                .get(service)
                .iter()
                .flat_map(|own| &own.signals)
                .map(|(_, at)| *at)
                .collect();
            for (at, series) in read
                .rows
                .iter()
                .enumerate()
                .filter(|(_, series)| series.service == service)
            {
                series.host.iter().for_each(|host| {
                    *by_host.entry(host).or_default() += f64::from(deviating.contains(&at))
                });
            }
        }
        let ((layer, source, what), total) = (layer, by_host.values().sum::<f64>());
        let worst = by_host
            .iter()
            .max_by(|a, b| a.1.total_cmp(b.1))
            .filter(|_| by_host.len() >= 2 && total > 0.0);
        let (host, most) = worst.ok_or(format!(
            "trouble in {service} that is recorded by host, for two hosts or more"
        ))?;
        let text = format!(
            "{most} of the {total} {what} of {service} are on {host}, one of its {} hosts",
            by_host.len()
        );
        match most / total >= ON_ONE_HOST {
            true => reading.report([&Signal {
                object: service.to_owned(),
                layer,
                mechanism: Mechanism::OneHost,
                strength: most / total,
                source,
                text,
                figure: most.to_string(),
            }]),
            false => reading.say(&source, text),
        }
        reading.picture = Some(Picture::Bars {
            label: format!("{what} by host"),
            bars: by_host
                .iter()
                .take(12)
                .map(|(host, count)| ((*host).to_owned(), *count))
                .collect(),
        });
        Ok(())
    }

    pub(super) fn errors(
        &self,
        object: &str,
        logs: Result<Arc<Logs>, Missing>,
        reading: &mut Reading,
    ) -> Result<(), Missing> {
        let (read, findings) = &*logs?;
        let [before, during] = findings.counts;
        if during == 0 {
            return Err(format!(
                "log lines of {object} in the window; there are {before} before it, and silence clears nobody"
            )
            .into());
        }
        reading.is_unfinished |= read.is_cut;
        reading.report(findings.signals.iter().map(|(signal, _)| signal));
        reading.literal = findings
            .signals
            .iter()
            .find(|(signal, _)| signal.mechanism == Mechanism::Errors)
            .and_then(|(_, line)| literal_part(line));
        let verdict = if findings.signals.is_empty() {
            "no new error in"
        } else {
            "compared"
        };
        reading.say(
            &read.source,
            format!("{object}: {verdict} {during} lines, against {before} before the window"),
        );
        findings
            .chronic
            .iter()
            .take(3)
            .for_each(|line| reading.say("", line.clone()));
        let step = ((self.window.end - self.window.start) / 15.0).max(10.0);
        let mut counts: BTreeMap<i64, f64> = BTreeMap::new();
        for line in read
            .rows
            .iter()
            .filter(|line| line.time >= self.window.start - 45.0 * step)
        {
            *counts.entry((line.time / step) as i64).or_default() += gravity(line).ceil();
        }
        let points: Vec<_> = counts
            .into_iter()
            .map(|(at, count)| (at as f64 * step, count))
            .collect();
        reading.picture = Some(Picture::series(
            format!("warnings and errors of {object} in each {step:.0} s"),
            &points,
        ));
        Ok(())
    }

    /// A host that shows nothing is taken for quiet, so here too little to compare leaves the question open.
    pub(super) async fn host_logs(&self, host: &str, reading: &mut Reading) -> Result<(), Missing> {
        let logs = self.read_logs(Subject::Host(host)).await?;
        let (_, findings) = &*logs;
        let [before, during] = findings.counts;
        if during > 0 && findings.signals.is_empty() {
            if before == 0 || !findings.has_baseline {
                return Err(
                    format!("log lines of {host} from before the window, to compare with").into(),
                );
            }
            if findings.has_unseen_error() {
                return Err(format!(
                    "an explanation of an error that {host} had not logged before"
                )
                .into());
            }
        }
        self.errors(host, Ok(logs), reading)
    }

    pub(super) async fn changes(
        &self,
        service: &str,
        reading: &mut Reading,
    ) -> Result<(), Missing> {
        let read = self
            .sources
            .changes(
                service,
                &(self.window.start - HOURS_OF_CHANGES * HOUR..self.window.end),
            )
            .await?;
        reading.is_unfinished |= read.is_cut;
        let signal = |change: &probative_telemetry::Change| {
            let hours = ((self.window.start - change.time) / HOUR).max(0.0);
            let figure = format!("{:.0}", timestamp(change.time));
            let text = format!(
                "{service} was changed at {figure}: {}",
                excerpt(&change.description, 200)
            );
            Signal {
                object: service.to_owned(),
                layer: Layer::Changes,
                mechanism: Mechanism::Change,
                strength: 1.0 / (1.0 + hours),
                source: read.source.clone(),
                text,
                figure,
            }
        };
        let mut signals: Vec<Signal> = read.rows.iter().map(signal).collect();
        signals.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        reading.report(&signals);
        if signals.is_empty() {
            reading.say(
                &read.source,
                format!("{service}: no change is recorded in the window or the {HOURS_OF_CHANGES} hours before"),
            );
        }
        Ok(())
    }

    pub(super) async fn code(
        &self,
        service: &str,
        text: Option<&str>,
        reading: &mut Reading,
    ) -> Result<(), Missing> {
        let text = text
            .filter(|text| !text.trim().is_empty() && !text.contains(['\n', '\0']))
            .ok_or("one line of text to look for".to_owned())?;
        let read = self.sources.code(service, text, self.window.end).await?;
        let signal = |line: &probative_telemetry::CodeLine| Signal {
            object: service.to_owned(),
            layer: Layer::Code,
            mechanism: Mechanism::InCode,
            strength: 1.0,
            source: read.source.clone(),
            text: format!(
                "{}:{}: {}",
                line.path,
                line.number,
                excerpt(&line.text, 200)
            ),
            figure: String::new(),
        };
        reading.report(&read.rows.iter().map(signal).collect::<Vec<_>>());
        // A message may come from a library, so not finding it refutes nothing.
        if read.rows.is_empty() {
            Err(format!("the code that holds \"{text}\"").into())
        } else {
            Ok(())
        }
    }
}
