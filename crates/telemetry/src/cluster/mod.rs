//! The state of a Kubernetes cluster, as far as it bears on a fault.
//!
//! No value of an environment variable is kept. Of one that is an address in the cluster, the host and the port are.

mod environment;
mod json;
mod parse;
mod rollouts;

use std::collections::BTreeMap;

pub(crate) use self::parse::cluster_of;

pub type Labels = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub struct Cluster {
    pub source: String,
    /// When a live cluster was read. A file is taken to show the end of the alert's window.
    pub read_at: Option<f64>,
    /// The latest time at which anything in it happened.
    pub last_time: Option<f64>,
    pub is_cut: bool,
    pub workloads: Vec<Workload>,
    pub pods: Vec<Pod>,
    pub services: Vec<Service>,
    pub events: Vec<Event>,
    pub nodes: Vec<Node>,
}

/// A condition that is not as it should be.
#[derive(Debug, Clone)]
pub struct Condition {
    pub reason: String,
    pub message: String,
    pub since: Option<f64>,
}

/// A Deployment, a StatefulSet or a DaemonSet.
#[derive(Debug)]
pub struct Workload {
    pub name: String,
    pub namespace: String,
    pub desired: u64,
    pub ready: u64,
    /// Since when too few of its replicas are available.
    pub unavailable_since: Option<f64>,
    /// Why its pods cannot be created.
    pub creation_failure: Option<Condition>,
    /// The labels of its pods.
    pub labels: Labels,
    pub ports: Vec<ContainerPort>,
    pub addresses: Vec<Address>,
    pub rollout: Option<Rollout>,
}

#[derive(Debug, Clone)]
pub struct ContainerPort {
    pub name: Option<String>,
    pub number: u64,
    pub protocol: String,
}

/// A host and a port in an environment variable.
#[derive(Debug, Clone, PartialEq)]
pub struct Address {
    pub variable: String,
    /// The first label of the host's name. It is shown only when it is a Service's name.
    pub host: String,
    pub port: Option<u64>,
}

/// The change from a workload's previous revision to its current one.
#[derive(Debug)]
pub struct Rollout {
    pub time: f64,
    /// What differs, in words.
    pub differences: Vec<String>,
    pub earlier_addresses: Vec<Address>,
}

#[derive(Debug)]
pub struct Pod {
    pub name: String,
    pub namespace: String,
    /// The name of its workload, or else its own.
    pub workload: String,
    pub node: Option<String>,
    pub ip: Option<String>,
    pub labels: Labels,
    pub ports: Vec<ContainerPort>,
    pub created: Option<f64>,
    pub is_ready: bool,
    pub unready_since: Option<f64>,
    /// Why no node has taken it.
    pub unscheduled: Option<Condition>,
    /// Why it was ended, as when it is evicted.
    pub failure: Option<Condition>,
    pub containers: Vec<Container>,
}

#[derive(Debug)]
pub struct Container {
    pub name: String,
    pub restarts: u64,
    /// Why it is not running.
    pub waiting: Option<Condition>,
    /// How its last run ended.
    pub last_end: Option<Condition>,
    /// How long the run before its last restart lasted.
    pub last_run_seconds: Option<f64>,
}

#[derive(Debug)]
pub struct Service {
    pub name: String,
    pub namespace: String,
    pub ip: Option<String>,
    pub selector: Labels,
    pub ports: Vec<ServicePort>,
    /// The number of its ready addresses, if its Endpoints were read.
    pub endpoints: Option<usize>,
}

#[derive(Debug)]
pub struct ServicePort {
    pub number: u64,
    /// The container's port, as a number or a name.
    pub target: String,
    pub protocol: String,
}

/// An event of the type Warning.
#[derive(Debug)]
pub struct Event {
    /// The kind and the name of the object that it is about.
    pub kind: String,
    pub name: String,
    pub reason: String,
    pub message: String,
    pub count: u64,
    pub first: Option<f64>,
    pub last: Option<f64>,
}

#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub addresses: Vec<String>,
    pub problems: Vec<Condition>,
    pub is_cordoned: bool,
    pub is_ready: bool,
}

impl Service {
    pub fn selects(&self, namespace: &str, labels: &Labels) -> bool {
        let is_met = |(key, value)| labels.get(key) == Some(value);
        namespace == self.namespace && !self.selector.is_empty() && self.selector.iter().all(is_met)
    }
}

impl Cluster {
    /// The workload behind a Service: the one of its name, or else one that it selects.
    pub fn workload_of(&self, service: &Service) -> Option<&Workload> {
        let all = || self.workloads.iter();
        let is_namesake =
            |own: &&Workload| own.name == service.name && own.namespace == service.namespace;
        let is_selected = |own: &&Workload| service.selects(&own.namespace, &own.labels);
        all().find(is_namesake).or_else(|| all().find(is_selected))
    }

    /// The Service that an address means, seen from a namespace.
    pub fn service_at(&self, address: &Address, namespace: &str) -> Option<&Service> {
        let named = || self.services.iter().filter(|own| own.name == address.host);
        named()
            .find(|own| own.namespace == namespace)
            .or_else(|| named().next())
    }
}

/// The workload's name in a pod's name, if that ends as Kubernetes ends the names that it makes.
pub fn workload_in(pod: &str) -> Option<&str> {
    let is_suffix = |part: &str, lengths: std::ops::RangeInclusive<usize>| {
        lengths.contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    // Kubernetes draws its suffixes from letters and digits that spell no word.
    let is_random = |part: &str| !part.contains(['a', 'e', 'i', 'o', 'u']);
    let has_digit = |part: &str| part.contains(|c: char| c.is_ascii_digit());
    let (rest, last) = pod.rsplit_once('-')?;
    if let Some((workload, hash)) = rest.rsplit_once('-')
        && is_suffix(last, 5..=5)
        && is_suffix(hash, 5..=10)
        && (has_digit(hash) || is_random(hash))
    {
        return Some(workload);
    }
    let is_ordinal = last.parse::<u32>().is_ok();
    (is_ordinal || (is_suffix(last, 5..=5) && is_random(last))).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pods_name_gives_its_workload_and_a_services_name_gives_none() {
        for pod in ["user-db-7d9f8c6b5-x2k4q", "user-db-0", "user-db-x2k4q"] {
            assert_eq!(workload_in(pod), Some("user-db"));
        }
        for name in ["user-db", "ts-order-other", "redis-cache", "ledger"] {
            assert_eq!(workload_in(name), None);
        }
    }
}
