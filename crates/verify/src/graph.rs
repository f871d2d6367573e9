//! The services that the data knows, and which calls which.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::text::fold;
use probative_telemetry::cluster::Cluster;

use crate::names::{forms_of, stem};

#[derive(Default)]
pub(crate) struct Graph {
    services: BTreeSet<String>,
    callees: BTreeMap<String, BTreeSet<String>>,
    callers: BTreeMap<String, BTreeSet<String>>,
    /// The services of which a list of calls or the traces tell. What a cluster shows of calls is only a part.
    mapped: BTreeSet<String>,
    /// The services that each host, pod or address stands for, by its name in lower case.
    aliases: BTreeMap<String, BTreeSet<String>>,
    /// The services by their folded names, and by the stems of their names.
    spellings: [BTreeMap<String, BTreeSet<String>>; 2],
    nodes: BTreeSet<String>,
}

/// Where a service stands, seen from the one on which an alert fired.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Position {
    /// It is that service, or that service needs it.
    OnThePath,
    /// It calls that service.
    Above,
    /// The graph has both, and no path between them.
    Apart,
    /// The graph does not have it.
    Unmapped,
    /// The graph does not have the alert's service, so it rules nothing out.
    Unknown,
}

/// The positions of all services, seen from one.
pub(crate) struct View<'a> {
    graph: &'a Graph,
    start: &'a str,
    below: BTreeSet<&'a str>,
    above: BTreeSet<&'a str>,
}

impl View<'_> {
    pub fn position_of(&self, service: &str) -> Position {
        let mapped = &self.graph.mapped;
        if service == self.start || self.below.contains(service) {
            Position::OnThePath
        } else if self.above.contains(service) {
            Position::Above
        } else if !mapped.contains(self.start) {
            Position::Unknown
        } else if mapped.contains(service) {
            Position::Apart
        } else {
            Position::Unmapped
        }
    }
}

fn only(services: Option<&BTreeSet<String>>) -> Option<&str> {
    let services = services.filter(|services| services.len() == 1)?;
    services.first().map(String::as_str)
}

/// The services that can be reached from `start` along these edges.
fn reachable<'a>(edges: &'a BTreeMap<String, BTreeSet<String>>, start: &str) -> BTreeSet<&'a str> {
    let mut seen = BTreeSet::new();
    let mut open = Vec::from_iter(edges.get(start));
    while let Some(neighbours) = open.pop() {
        for service in neighbours {
            if seen.insert(service.as_str()) {
                open.extend(edges.get(service));
            }
        }
    }
    seen
}

impl Graph {
    pub fn add_service(&mut self, service: &str) {
        if service.is_empty() || !self.services.insert(service.to_owned()) {
            return;
        }
        for (known, spelling) in self
            .spellings
            .iter_mut()
            .zip([fold(service), stem(service)])
        {
            known
                .entry(spelling)
                .or_default()
                .insert(service.to_owned());
        }
    }

    /// Notes that a host, a pod or an address belongs to a service.
    pub fn add_alias(&mut self, alias: &str, service: &str) {
        let services = self.aliases.entry(alias.to_lowercase()).or_default();
        services.insert(service.to_owned());
    }

    /// Adds a call from a source that tells all of a service's calls.
    pub fn add_call(&mut self, caller: &str, callee: &str) {
        self.mapped.extend([caller.to_owned(), callee.to_owned()]);
        self.add_need(caller, callee);
    }

    pub fn add_cluster(&mut self, cluster: &Cluster) {
        for workload in &cluster.workloads {
            self.add_service(&workload.name);
            for address in &workload.addresses {
                let service = cluster.service_at(address, &workload.namespace);
                if let Some(callee) = service.and_then(|service| cluster.workload_of(service)) {
                    self.add_need(&workload.name, &callee.name);
                }
            }
        }
        for pod in &cluster.pods {
            self.add_service(&pod.workload);
            for alias in [&pod.name].into_iter().chain(&pod.ip) {
                self.add_alias(alias, &pod.workload);
            }
        }
        for service in &cluster.services {
            let name = cluster
                .workload_of(service)
                .map_or(&service.name, |own| &own.name);
            self.add_service(name);
            for alias in [&service.name].into_iter().chain(&service.ip) {
                self.add_alias(alias, name);
            }
        }
        for node in &cluster.nodes {
            self.add_service(&node.name);
            self.nodes.insert(node.name.clone());
            for address in &node.addresses {
                self.add_alias(address, &node.name);
            }
        }
    }

    /// Notes that one thing needs another, as a caller its callee or a workload its node.
    pub fn add_need(&mut self, caller: &str, callee: &str) {
        self.add_service(caller);
        self.add_service(callee);
        if caller != callee {
            self.callees
                .entry(caller.to_owned())
                .or_default()
                .insert(callee.to_owned());
            self.callers
                .entry(callee.to_owned())
                .or_default()
                .insert(caller.to_owned());
        }
    }

    pub fn services(&self) -> impl Iterator<Item = &str> {
        self.services.iter().map(String::as_str)
    }

    pub fn has_calls(&self) -> bool {
        !self.callees.is_empty()
    }

    pub fn is_node(&self, name: &str) -> bool {
        self.nodes.contains(name)
    }

    /// A name as the data spells it, if exactly one service is meant. It may be a pod's, a host's or an address.
    pub fn resolve(&self, name: &str) -> Option<&str> {
        let [by_fold, by_stem] = &self.spellings;
        forms_of(name).into_iter().find_map(|form| {
            let exact = self.services.get(form).map(String::as_str);
            exact
                .or_else(|| only(self.aliases.get(&form.to_lowercase())))
                .or_else(|| only(by_fold.get(&fold(form))))
                .or_else(|| only(by_stem.get(&stem(form))))
        })
    }

    pub fn view_from<'a>(&'a self, start: &'a str) -> View<'a> {
        View {
            graph: self,
            start,
            below: self.below(start),
            above: self.above(start),
        }
    }

    pub fn callees(&self, service: &str) -> impl Iterator<Item = &str> {
        self.callees
            .get(service)
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    pub fn callers(&self, service: &str) -> impl Iterator<Item = &str> {
        self.callers
            .get(service)
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    /// The services that this one calls, directly or through others.
    pub fn below(&self, service: &str) -> BTreeSet<&str> {
        reachable(&self.callees, service)
    }

    /// The services that call this one, directly or through others.
    pub fn above(&self, service: &str) -> BTreeSet<&str> {
        reachable(&self.callers, service)
    }
}
