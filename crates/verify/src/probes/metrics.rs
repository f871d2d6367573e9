//! The probe of how a service's metrics were understood.

use async_trait::async_trait;
use probative_telemetry::Missing;

use crate::bench::Bench;
use crate::detect::meaning::reading_of;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;

/// Lists each series of a service, with what it was taken to measure and the query that gave it.
pub(super) struct Metrics;

#[async_trait]
impl Probe for Metrics {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 10,
            takes_detail: false,
        }
    }

    fn first_targets(&self, _: &Lead<'_>) -> Vec<Target> {
        Vec::new()
    }

    fn question(&self, object: &str) -> String {
        format!("Which metrics does {object} have, and how is each understood?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("A metric of {} deviates.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let service = &target.object;
        let metrics = result.take(bench.metrics().await)?;
        let own = metrics.by_service.get(service);
        let own = own.ok_or_else(|| format!("metrics of {service}"))?;
        result.report(crate::detect::deviation::notable(own.deviations()));
        for reading in &own.readings {
            let mut line = format!(
                "{} is read as {}",
                reading.name(),
                reading_of(reading.measure)
            );
            if let Some(query) = &reading.series.derivation {
                line += &format!("; from {query}");
            }
            result.say(&metrics.source, line);
        }
        Ok(())
    }
}
