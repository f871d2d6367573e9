//! Finds what is wrong in the state of a Kubernetes cluster. A state needs no baseline.

use std::collections::{BTreeSet, HashMap, HashSet};

use probative_core::text::{excerpt, plural};
use probative_telemetry::Period;
use probative_telemetry::cluster::{Cluster, Condition, Container, Event, Node, Pod, Workload};

use super::deviation::{Deviation, Grounds};
use super::{LATEST_ALERT, TOGETHER, routing};
use crate::signal::{Layer, Mechanism, Signal};

/// The strength of a state that stops a service now.
pub(super) const BROKEN: f64 = 1.0;
/// The strength of a state that hampers a service, or that did so a moment ago.
pub(super) const HAMPERED: f64 = 0.7;
/// The most strength that a pod's state has while its workload has all its replicas ready, as in a stuck rollout.
const BESIDE_READY_REPLICAS: f64 = 0.55;
/// The strength of what healthy clusters often show too.
pub(super) const COMMON: f64 = 0.35;
/// The share of its strength that a pod's trouble keeps when its node is the cause.
const ON_A_BAD_NODE: f64 = 0.25;
/// The reasons for which a container waits that only a change to its configuration ends.
const CANNOT_START: [&str; 7] = [
    "ImagePullBackOff",
    "ErrImagePull",
    "ErrImageNeverPull",
    "InvalidImageName",
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
];

/// Something that is wrong with a service or a node.
pub(super) struct Fault {
    pub mechanism: Mechanism,
    pub strength: f64,
    pub text: String,
    pub since: Option<f64>,
}

impl Fault {
    pub fn new(mechanism: Mechanism, strength: f64, text: String) -> Self {
        Self {
            mechanism,
            strength,
            text,
            since: None,
        }
    }

    pub fn since(self, since: Option<f64>) -> Self {
        Self { since, ..self }
    }

    pub fn of(self, service: &str, cluster: &Cluster) -> Deviation {
        let mut signal = Signal::new(service, Layer::Cluster, self.mechanism, self.strength).told(
            &cluster.source,
            self.text,
            String::new(),
        );
        signal.began = self.since;
        Deviation::new(signal, Grounds::State, self.mechanism.phrase())
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    pub deviations: Vec<Deviation>,
    /// Pairs of a workload and a troubled node that it needs.
    pub placements: BTreeSet<(String, String)>,
}

fn quote(condition: &Condition) -> String {
    let Condition {
        reason, message, ..
    } = condition;
    match (reason.is_empty(), message.is_empty()) {
        (true, true) => "no reason is given".to_owned(),
        (false, false) => format!("{reason}: {}", excerpt(message, 200)),
        _ => excerpt(&format!("{reason}{message}"), 200),
    }
}

fn container_fault(pod: &Pod, container: &Container, window: &Period) -> Option<Fault> {
    let name = &pod.name;
    let waiting = container.waiting.as_ref();
    if let Some(waiting) = waiting.filter(|own| CANNOT_START.contains(&own.reason.as_str())) {
        let text = format!("the pod {name} cannot start: {}", quote(waiting));
        return Some(Fault::new(Mechanism::Configuration, BROKEN, text).since(pod.unready_since));
    }
    let is_looping = waiting.is_some_and(|waiting| waiting.reason == "CrashLoopBackOff");
    let last_end = container.last_end.as_ref();
    let ended_at = last_end.and_then(|end| end.since);
    // An old restart is common, and means little.
    if !is_looping && ended_at.is_none_or(|time| time < window.start - LATEST_ALERT) {
        return None;
    }
    let is_out_of_memory = last_end.is_some_and(|end| end.reason.contains("OOMKilled"));
    let mechanism = if is_out_of_memory {
        Mechanism::Memory
    } else {
        Mechanism::Restart
    };
    let state = if is_looping {
        "is in CrashLoopBackOff, and "
    } else {
        ""
    };
    let mut text = format!(
        "the pod {name} {state}has had {}",
        plural(container.restarts, "restart")
    );
    if let Some(end) = last_end {
        text += &format!("; {} last ended with {}", container.name, quote(end));
    }
    let fault = if is_looping || !pod.is_ready {
        Fault::new(mechanism, BROKEN, text).since(pod.unready_since.or(ended_at))
    } else {
        // A single restart is common too. A pod that restarts again and again had a short last run.
        let was_short = container
            .last_run_seconds
            .is_some_and(|run| run < LATEST_ALERT);
        let keeps_ending =
            was_short && container.restarts > 1 && ended_at >= Some(window.start - TOGETHER);
        let strength = if is_out_of_memory || keeps_ending {
            HAMPERED
        } else {
            COMMON
        };
        Fault::new(mechanism, strength, text).since(ended_at)
    };
    Some(fault)
}

fn pod_faults(pod: &Pod, window: &Period) -> Vec<Fault> {
    let containers = pod.containers.iter();
    let mut faults: Vec<Fault> = containers
        .filter_map(|container| container_fault(pod, container, window))
        .collect();
    if let Some(unscheduled) = &pod.unscheduled {
        let text = format!("the pod {} is pending: {}", pod.name, quote(unscheduled));
        let since = unscheduled.since.or(pod.created);
        faults.push(Fault::new(Mechanism::Scheduling, BROKEN, text).since(since));
    }
    if let Some(failure) = &pod.failure
        && pod.unready_since >= Some(window.start - LATEST_ALERT)
    {
        let text = format!("the pod {} failed: {}", pod.name, quote(failure));
        faults.push(Fault::new(Mechanism::Restart, HAMPERED, text).since(pod.unready_since));
    }
    faults
}

/// A warning about a pod that still exists. One about a pod that is ready again is what any start leaves behind.
fn event_fault(event: &Event, pod: &Pod) -> Option<Fault> {
    let strength = match (pod.is_ready, event.count) {
        (false, _) => HAMPERED,
        (true, 3..) if event.last > pod.created.map(|time| time + TOGETHER) => COMMON,
        (true, _) => return None,
    };
    let mechanism = match event.reason.as_str() {
        "FailedMount" | "FailedAttachVolume" => Mechanism::Configuration,
        "FailedScheduling" => Mechanism::Scheduling,
        _ => Mechanism::Unavailable,
    };
    Some(Fault::new(mechanism, strength, describe(event)).since(event.first))
}

fn describe(event: &Event) -> String {
    format!(
        "{} had the warning {} {}: {}",
        event.name,
        event.reason,
        plural(event.count, "time"),
        excerpt(&event.message, 200)
    )
}

fn node_fault(node: &Node, problem: &Condition) -> Fault {
    let (mechanism, strength, state) = match problem.reason.as_str() {
        _ if !node.is_ready => (Mechanism::Unavailable, BROKEN, "is not ready"),
        reason if reason.contains("Memory") => (Mechanism::Memory, HAMPERED, "lacks memory"),
        reason if reason.contains("Disk") => (Mechanism::Disk, HAMPERED, "lacks disk space"),
        _ => (Mechanism::Unavailable, HAMPERED, "is in trouble"),
    };
    let text = format!("the node {} {state}: {}", node.name, quote(problem));
    Fault::new(mechanism, strength, text).since(problem.since)
}

struct Analysis<'a> {
    cluster: &'a Cluster,
    window: &'a Period,
    /// The recent warnings, by the name of their object.
    warnings: HashMap<&'a str, Vec<&'a Event>>,
    /// The recent failures to create a pod, by the name of the workload.
    failed_creations: HashMap<&'a str, &'a Event>,
    bad_nodes: Vec<&'a Node>,
    findings: Findings,
}

impl<'a> Analysis<'a> {
    fn new(cluster: &'a Cluster, window: &'a Period) -> Self {
        let mut warnings: HashMap<&str, Vec<&Event>> = HashMap::new();
        let mut failed_creations = HashMap::new();
        let is_recent = |event: &&Event| event.last >= Some(window.start - TOGETHER);
        for event in cluster.events.iter().filter(is_recent) {
            warnings.entry(&event.name).or_default().push(event);
            if event.reason == "FailedCreate" {
                let deployment = event
                    .name
                    .rsplit_once('-')
                    .filter(|_| event.kind == "ReplicaSet");
                let workload = deployment.map_or(event.name.as_str(), |(name, _hash)| name);
                failed_creations.insert(workload, event);
            }
        }
        let bad_nodes = cluster
            .nodes
            .iter()
            .filter(|node| !node.problems.is_empty());
        Self {
            cluster,
            window,
            warnings,
            failed_creations,
            bad_nodes: bad_nodes.collect(),
            findings: Findings::default(),
        }
    }

    fn add(&mut self, service: &str, mut fault: Fault, bad_node: Option<&Node>) {
        if let Some(node) = bad_node {
            fault.strength *= ON_A_BAD_NODE;
            fault.text += &format!("; it needs the troubled node {}", node.name);
        }
        self.findings
            .deviations
            .push(fault.of(service, self.cluster));
    }

    /// The troubled node that a pod runs on, or whose loss leaves it nowhere to run.
    fn bad_node_of(&self, pod: &Pod) -> Option<&'a Node> {
        let message = pod.unscheduled.as_ref().map_or("", |own| &own.message);
        let is_tainted =
            ["not-ready", "unreachable", "-pressure"].map(|taint| message.contains(taint));
        let is_needed =
            |node: &&Node| pod.node.as_ref() == Some(&node.name) || is_tainted.contains(&true);
        self.bad_nodes.iter().copied().find(is_needed)
    }

    fn judge_pod(&mut self, pod: &Pod, is_spare: bool) {
        let bad_node = self.bad_node_of(pod);
        if let Some(node) = bad_node {
            let placement = (pod.workload.clone(), node.name.clone());
            self.findings.placements.insert(placement);
        }
        let mut faults = pod_faults(pod, self.window);
        let warnings = self.warnings.get(pod.name.as_str()).into_iter().flatten();
        faults.extend(warnings.filter_map(|event| event_fault(event, pod)));
        for mut fault in faults {
            if is_spare {
                fault.strength = fault.strength.min(BESIDE_READY_REPLICAS);
            }
            self.add(&pod.workload, fault, bad_node);
        }
        self.judge_cordons(pod);
    }

    /// A cordon that keeps a pod pending may be the fault, or the pod's need for that node may be. Both are candidates.
    fn judge_cordons(&mut self, pod: &Pod) {
        let unscheduled = pod.unscheduled.as_ref();
        let Some(unscheduled) = unscheduled.filter(|own| own.message.contains("unschedulable"))
        else {
            return;
        };
        for node in self.cluster.nodes.iter().filter(|node| node.is_cordoned) {
            let text = format!(
                "the node {} is cordoned, and the pod {} is pending",
                node.name, pod.name
            );
            let fault = Fault::new(Mechanism::Scheduling, BROKEN, text).since(unscheduled.since);
            self.add(&node.name, fault, None);
            self.findings
                .placements
                .insert((pod.workload.clone(), node.name.clone()));
        }
    }

    fn judge_workload(&mut self, workload: &Workload, pods: &[&Pod]) {
        let Workload {
            name,
            desired,
            ready,
            ..
        } = workload;
        let failed_creation = self.failed_creations.get(name.as_str());
        if let Some(failure) = &workload.creation_failure {
            let text = format!("the pods of {name} cannot be created: {}", quote(failure));
            self.add(
                name,
                Fault::new(Mechanism::Scheduling, BROKEN, text).since(failure.since),
                None,
            );
        } else if let Some(event) = failed_creation {
            let strength = if ready < desired { BROKEN } else { HAMPERED };
            let fault = Fault::new(Mechanism::Scheduling, strength, describe(event));
            self.add(name, fault.since(event.first), None);
        }
        if ready >= desired {
            return;
        }
        let unready = || pods.iter().filter(|pod| !pod.is_ready);
        let times = unready().filter_map(|pod| pod.unready_since);
        let since = workload.unavailable_since.or(times.reduce(f64::max));
        let strength = if *ready == 0 { BROKEN } else { HAMPERED };
        let text = format!(
            "{name} has {ready} of its {} ready",
            plural(*desired, "replica")
        );
        let bad_node = pods.iter().find_map(|pod| self.bad_node_of(pod));
        self.add(
            name,
            Fault::new(Mechanism::Unavailable, strength, text).since(since),
            bad_node,
        );
    }
}

pub(crate) fn analyse(cluster: &Cluster, window: &Period) -> Findings {
    let mut analysis = Analysis::new(cluster, window);
    let mut pods: HashMap<(&str, &str), Vec<&Pod>> = HashMap::new();
    let whole = cluster
        .workloads
        .iter()
        .filter(|own| own.ready >= own.desired);
    let whole: HashSet<_> = whole.map(|own| (&own.namespace, &own.name)).collect();
    for pod in &cluster.pods {
        let is_spare = !pod.is_ready && whole.contains(&(&pod.namespace, &pod.workload));
        analysis.judge_pod(pod, is_spare);
        pods.entry((&pod.namespace, &pod.workload))
            .or_default()
            .push(pod);
    }
    for workload in &cluster.workloads {
        let own = pods.get(&(workload.namespace.as_str(), workload.name.as_str()));
        analysis.judge_workload(workload, own.map_or(&[], Vec::as_slice));
    }
    for node in &cluster.nodes {
        if let Some(problem) = node.problems.first() {
            analysis.add(&node.name, node_fault(node, problem), None);
        }
    }
    let mut findings = analysis.findings;
    findings.deviations.extend(routing::faults(cluster));
    findings
}
