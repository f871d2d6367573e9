//! The probe of the slow or failed calls of a service.

use async_trait::async_trait;
use probative_telemetry::Missing;

use super::measures::report_measures;
use crate::bench::{Bench, HOUR};
use crate::detect::reading::Reading;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::Mechanism;

/// Looks for a burst of slow or failed calls, and for a recovery after it.
pub(super) struct Bursts;

#[async_trait]
impl Probe for Bursts {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 1,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        vec![Target::new(&lead.alert.object)]
    }

    fn question(&self, object: &str) -> String {
        format!("How did the calls that {object} makes fare, during the window and after it?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("{} had a burst of slow or failed calls.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let service = &target.object;
        if let Some(reading) = report_measures(bench, service, is_about_calls, result).await? {
            let recovery = describe_recovery(bench, reading);
            result.say(
                "",
                format!("{service} {}: {recovery}", reading.series.metric),
            );
        }
        Ok(())
    }
}

fn is_about_calls(mechanism: Mechanism) -> bool {
    matches!(
        mechanism,
        Mechanism::Waiting | Mechanism::Latency | Mechanism::Errors
    )
}

fn describe_recovery(bench: &Bench<'_>, reading: &Reading) -> String {
    let afterwards = bench.window.end..bench.window.end + HOUR / 4.0;
    let mut points = reading.series.points.iter();
    let latest = points.rfind(|(time, _)| afterwards.contains(time));
    let Some(((_, value), found)) = latest.zip(reading.comparison.as_ref()) else {
        return "nothing after the window shows whether it recovered".to_owned();
    };
    let level = reading.amount(*value);
    if (value - found.usual).abs() < found.size.shift / 4.0 {
        format!("it recovered, to {level} within 15 minutes")
    } else {
        format!("it did not recover, and was at {level} afterwards")
    }
}
