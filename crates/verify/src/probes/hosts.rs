//! The probe of how a service's trouble is spread over its hosts.

use std::collections::BTreeMap;

use async_trait::async_trait;
use probative_telemetry::{Level, Missing};

use crate::bench::{Bench, Logs, Metrics};
use crate::detect::deviation::Deviation;
use crate::picture::Picture;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::{Layer, Mechanism, Signal};

/// The share of the trouble that one host must have to stand out.
const ON_ONE_HOST: f64 = 0.8;
const HOSTS_SHOWN: usize = 12;

/// Counts a service's error lines by host, or else its deviating series.
pub(super) struct Hosts;

#[async_trait]
impl Probe for Hosts {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 7,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        if lead.is_called_for {
            vec![Target::new(lead.suspect)]
        } else {
            Vec::new()
        }
    }

    fn question(&self, object: &str) -> String {
        format!("How is any trouble in {object} spread over its hosts?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("The trouble in {} is on one host.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let service = &target.object;
        let logs = bench.logs(service).await;
        let spread = match result.take(&logs) {
            Ok(logs) if !logs.findings.deviations.is_empty() => {
                Some(Spread::of_logs(logs, bench.window.start))
            }
            _ => {
                let metrics = result.take(bench.metrics().await).ok();
                metrics.map(|metrics| Spread::of_metrics(metrics, service))
            }
        };
        spread
            .and_then(|spread| spread.report(service, result))
            .ok_or_else(|| {
                format!("trouble in {service} that is recorded by host, for two hosts or more")
                    .into()
            })
    }
}

struct Spread<'a> {
    layer: Layer,
    source: &'a str,
    /// What was counted, as a plural noun.
    counted: &'static str,
    by_host: BTreeMap<&'a str, f64>,
}

impl<'a> Spread<'a> {
    fn of_logs(logs: &'a Logs, since: f64) -> Self {
        let mut by_host = BTreeMap::new();
        for line in &logs.read.rows {
            if let Some(host) = line.host.as_deref() {
                let is_trouble = line.time >= since && line.level > Level::Ordinary;
                *by_host.entry(host).or_default() += f64::from(is_trouble);
            }
        }
        Self {
            layer: Layer::Logs,
            source: &logs.read.source,
            counted: "error lines",
            by_host,
        }
    }

    fn of_metrics(metrics: &'a Metrics, service: &str) -> Self {
        let own = metrics.by_service.get(service);
        let mut by_host = BTreeMap::new();
        for reading in own.into_iter().flat_map(|own| &own.readings) {
            if let Some(host) = reading.series.host.as_deref() {
                let deviates = reading.deviation.iter().any(Deviation::is_notable);
                *by_host.entry(host).or_default() += f64::from(deviates);
            }
        }
        Self {
            layer: Layer::Metrics,
            source: &metrics.source,
            counted: "deviating series",
            by_host,
        }
    }

    /// Writes the spread into `result`. Returns `None` when there is no trouble, or only one host.
    fn report(&self, service: &str, result: &mut ProbeResult) -> Option<()> {
        let total: f64 = self.by_host.values().sum();
        let hosts = self.by_host.len();
        if hosts < 2 || total == 0.0 {
            return None;
        }
        let (host, most) = self.by_host.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        let counted = self.counted;
        let text = format!(
            "{most} of the {total} {counted} of {service} are on {host}, one of its {hosts} hosts"
        );
        let share = most / total;
        if share >= ON_ONE_HOST {
            let signal = Signal::new(service, self.layer, Mechanism::OneHost, share);
            result.report([&signal.told(self.source, text, most.to_string())]);
        } else {
            result.say(self.source, text);
        }
        let shown = self.by_host.iter().take(HOSTS_SHOWN);
        result.picture = Some(Picture::Bars {
            label: format!("{counted} by host"),
            bars: shown
                .map(|(host, count)| ((*host).to_owned(), *count))
                .collect(),
        });
        Some(())
    }
}
