//! The probe of what a gateway logged about a backend.

use async_trait::async_trait;
use probative_core::text::plural;
use probative_telemetry::Missing;

use crate::bench::Bench;
use crate::cause::callees::callee_named;
use crate::names::names;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::{Mechanism, Signal};

/// Reads a gateway's lines about the backend that is its detail. An empty result proves nothing.
pub(super) struct Gateway;

#[async_trait]
impl Probe for Gateway {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 5,
            takes_detail: true,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        let gateway = &lead.alert.object;
        if lead.is_called_for && lead.suspect != gateway {
            vec![Target::with_detail(gateway, Some(lead.suspect))]
        } else {
            Vec::new()
        }
    }

    fn question(&self, object: &str) -> String {
        format!("What does the gateway {object} record of the backend?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        let backend = target.detail.as_deref().unwrap_or_default();
        format!("{} failed to reach {backend}.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let gateway = &target.object;
        let Some(named) = &target.detail else {
            return Err("the backend's name".to_owned().into());
        };
        let graph = bench.graph().await;
        let Some(backend) = graph.resolve(named) else {
            let what = format!(
                "a service to which the name {named} resolves; that is no sign that it is down"
            );
            return Err(what.into());
        };
        let logs = bench.logs(gateway).await?;
        let in_window = logs
            .read
            .rows
            .iter()
            .filter(|line| line.time >= bench.window.start);
        let is_about_it = |line: &str| {
            names(line, backend) || callee_named(graph, gateway, line) == Some(backend)
        };
        let lines = in_window.filter(|line| is_about_it(&line.message)).count();
        if lines == 0 {
            let what = format!(
                "lines of {gateway} about {backend}; \
                 an empty result is no sign that it is down, or that it is well"
            );
            return Err(what.into());
        }
        let mut signals = Vec::new();
        for found in &logs.findings.deviations {
            if found.signal.mechanism == Mechanism::Errors
                && found.line.as_deref().is_some_and(is_about_it)
            {
                signals.push(Signal {
                    object: backend.to_owned(),
                    mechanism: Mechanism::Implicated,
                    ..found.signal.clone()
                });
            }
        }
        result.is_unfinished |= logs.read.is_cut;
        result.report(&signals);
        let lines = plural(lines as u64, "line");
        let kinds = plural(signals.len() as u64, "kind");
        let line =
            format!("{gateway} has {lines} about {backend}, and {kinds} of new error among them");
        result.say(&logs.read.source, line);
        Ok(())
    }
}
