//! The probe of a service's state in Kubernetes.

use async_trait::async_trait;
use probative_core::text::plural;
use probative_telemetry::Missing;

use crate::bench::Bench;
use crate::cause::clock;
use crate::detect::deviation::notable;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;

/// Reads the replicas, pods, Services and warnings of a workload, or the conditions of a node.
pub(super) struct Workload;

#[async_trait]
impl Probe for Workload {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 9,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        if lead.has_cluster {
            vec![Target::new(lead.suspect)]
        } else {
            Vec::new()
        }
    }

    fn question(&self, object: &str) -> String {
        format!("In what state does Kubernetes show {object}?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("Kubernetes shows a fault of {}.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let name = &target.object;
        let workloads = result.take(bench.workloads().await)?;
        let cluster = &workloads.cluster;
        result.is_unfinished |= cluster.is_cut;
        let faults = notable(&workloads.findings.deviations);
        result.report(faults.filter(|signal| signal.object == *name));
        if !result.signals.is_empty() {
            return Ok(());
        }
        if let Some(time) = cluster.read_at.filter(|_| !workloads.is_of_the_window) {
            let what = format!(
                "the state of {name} in the window; it was read at {}",
                clock(time)
            );
            return Err(what.into());
        }
        let pods = cluster.pods.iter().filter(|pod| pod.workload == *name);
        let ready = pods.filter(|pod| pod.is_ready).count();
        let line = if cluster.nodes.iter().any(|node| node.name == *name) {
            format!("the node {name} is ready, and under no pressure")
        } else if ready > 0 || cluster.workloads.iter().any(|own| own.name == *name) {
            format!(
                "{name} has {}, and no fault",
                plural(ready as u64, "ready pod")
            )
        } else {
            return Err(format!("a workload or a node of the name {name}").into());
        };
        result.say(&cluster.source, line);
        Ok(())
    }
}
