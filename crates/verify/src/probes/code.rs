//! The probe of where a message stands in a service's code.

use async_trait::async_trait;
use probative_core::text::excerpt;
use probative_telemetry::Missing;

use crate::bench::Bench;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::{Layer, Mechanism, Signal};

/// Searches the code of a service for the text that is its detail.
pub(super) struct Code;

#[async_trait]
impl Probe for Code {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 8,
            takes_detail: true,
        }
    }

    fn first_targets(&self, _: &Lead<'_>) -> Vec<Target> {
        // The text to look for comes from an earlier answer, in `planner::follow_ups`.
        Vec::new()
    }

    fn question(&self, object: &str) -> String {
        format!("Where does the code of {object} hold the text?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("The error comes from the code of {}.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let service = &target.object;
        let text = target.detail.as_deref().unwrap_or_default();
        if text.trim().is_empty() || text.contains(['\n', '\0']) {
            return Err("one line of text to look for".to_owned().into());
        }
        let read = bench.sources.code(service, text, bench.window.end).await?;
        // A message may come from a library, so not finding it refutes nothing.
        if read.rows.is_empty() {
            return Err(format!("the code that holds \"{text}\"").into());
        }
        let mut signals = Vec::new();
        for line in &read.rows {
            signals.push(Signal {
                object: service.clone(),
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
            });
        }
        result.report(&signals);
        Ok(())
    }
}
