//! The probe of what was changed in a service.

use async_trait::async_trait;
use probative_core::text::excerpt;
use probative_telemetry::{Missing, timestamp};

use crate::bench::{Bench, HOUR};
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::{Layer, Mechanism, Signal};

const HOURS_OF_CHANGES: f64 = 6.0;

/// Lists the changes to a service. A more recent change is a stronger signal.
pub(super) struct Changes;

#[async_trait]
impl Probe for Changes {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 4,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        vec![Target::new(lead.suspect)]
    }

    fn question(&self, object: &str) -> String {
        format!("What was changed in {object} in the hours before?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("{} was changed shortly before.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let service = &target.object;
        let period = bench.window.start - HOURS_OF_CHANGES * HOUR..bench.window.end;
        let read = bench.sources.changes(service, &period).await?;
        result.is_unfinished |= read.is_cut;
        let mut signals = Vec::new();
        for change in &read.rows {
            let hours_before = ((bench.window.start - change.time) / HOUR).max(0.0);
            let time = format!("{:.0}", timestamp(change.time));
            let description = excerpt(&change.description, 200);
            signals.push(Signal {
                object: service.clone(),
                layer: Layer::Changes,
                mechanism: Mechanism::Change,
                strength: 1.0 / (1.0 + hours_before),
                source: read.source.clone(),
                text: format!("{service} was changed at {time}: {description}"),
                figure: time,
            });
        }
        signals.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        result.report(&signals);
        if signals.is_empty() {
            let line = format!(
                "{service}: no change is recorded in the window \
                 or the {HOURS_OF_CHANGES} hours before"
            );
            result.say(&read.source, line);
        }
        Ok(())
    }
}
