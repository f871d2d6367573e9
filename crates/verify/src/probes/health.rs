//! The probe of a service's own resources, restarts and responses.

use async_trait::async_trait;
use probative_telemetry::Missing;

use super::measures::report_measures;
use crate::bench::Bench;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::Mechanism;

/// Compares the metrics and spans of a service with the hours before.
pub(super) struct Health;

#[async_trait]
impl Probe for Health {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 2,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        vec![Target::new(lead.suspect)]
    }

    fn question(&self, object: &str) -> String {
        format!("How do the resources, restarts and responses of {object} compare with before?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("{} itself was unhealthy.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        report_measures(bench, &target.object, is_own_trouble, result).await?;
        Ok(())
    }
}

fn is_own_trouble(mechanism: Mechanism) -> bool {
    !matches!(
        mechanism,
        Mechanism::Waiting | Mechanism::Traffic | Mechanism::Machine
    )
}
