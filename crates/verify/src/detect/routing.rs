//! Finds Services and addresses in a cluster that lead nowhere.

use probative_telemetry::cluster::{
    Address, Cluster, ContainerPort, Pod, Service, ServicePort, Workload,
};

use super::cluster::{BROKEN, COMMON, Fault, HAMPERED};
use super::deviation::Deviation;
use crate::signal::Mechanism;

fn leads_to(port: &ServicePort, declared: &ContainerPort) -> bool {
    let is_named = declared.name.as_ref() == Some(&port.target);
    (is_named || declared.number.to_string() == port.target) && declared.protocol == port.protocol
}

fn port_fault(service: &Service, declared: &[ContainerPort]) -> Option<Fault> {
    // A container may listen on a number that it does not declare, so one that declares none shows nothing.
    let can_tell = |port: &ServicePort| !declared.is_empty() || port.target.parse::<u16>().is_err();
    let is_wrong =
        |port: &&ServicePort| can_tell(port) && !declared.iter().any(|own| leads_to(port, own));
    let wrong: Vec<&ServicePort> = service.ports.iter().filter(is_wrong).collect();
    let first = wrong.first()?;
    let listed = declared
        .iter()
        .map(|own| format!("{}/{}", own.number, own.protocol));
    let text = format!(
        "the Service {} sends its port {} to the targetPort {}/{}, and its pods declare [{}]",
        service.name,
        first.number,
        first.target,
        first.protocol,
        listed.collect::<Vec<_>>().join(", ")
    );
    let strength = if wrong.len() == service.ports.len() {
        HAMPERED
    } else {
        COMMON
    };
    Some(Fault::new(Mechanism::Configuration, strength, text))
}

fn service_fault(
    cluster: &Cluster,
    service: &Service,
    workload: Option<&Workload>,
) -> Option<Fault> {
    if service.selector.is_empty() {
        return None;
    }
    let name = &service.name;
    let is_selected = |pod: &&Pod| service.selects(&pod.namespace, &pod.labels);
    let selected: Vec<&Pod> = cluster.pods.iter().filter(is_selected).collect();
    let is_empty = service
        .endpoints
        .map_or(selected.is_empty(), |count| count == 0);
    let fault = |mechanism, strength, why: String| {
        let text = format!("the Service {name} has no endpoints: {why}");
        Some(Fault::new(mechanism, strength, text))
    };
    let declared = selected.first().map(|pod| &pod.ports);
    let wrong_port = declared.or(workload.map(|own| &own.ports));
    let wrong_port = wrong_port.and_then(|declared| port_fault(service, declared));
    match workload {
        _ if !is_empty => wrong_port,
        Some(own) if own.desired == 0 => fault(
            Mechanism::Unavailable,
            HAMPERED,
            format!("{} is scaled to zero replicas", own.name),
        ),
        Some(own) if selected.is_empty() && !service.selects(&own.namespace, &own.labels) => {
            let why = format!("its selector fits no pod of {}", own.name);
            fault(Mechanism::Configuration, BROKEN, why)
        }
        _ if selected.iter().any(|pod| pod.is_ready) => {
            let why = wrong_port.map_or("its pods are ready".to_owned(), |fault| fault.text);
            fault(Mechanism::Configuration, BROKEN, why)
        }
        None if selected.is_empty() => fault(
            Mechanism::Unavailable,
            HAMPERED,
            "it selects no pod".to_owned(),
        ),
        // The pods are not ready, and that is told of them.
        _ => None,
    }
}

fn is_served(cluster: &Cluster, address: &Address, namespace: &str) -> bool {
    let has_port = |service: &Service| {
        let is_it = |port: &ServicePort| address.port.is_none_or(|own| own == port.number);
        service.ports.is_empty() || service.ports.iter().any(is_it)
    };
    cluster.service_at(address, namespace).is_some_and(has_port)
}

/// The fault of an address that no Service serves. It is the caller's if the address changed, and else may be the callee's.
fn address_fault(cluster: &Cluster, caller: &Workload, address: &Address) -> Option<Deviation> {
    let Workload {
        name, namespace, ..
    } = caller;
    if is_served(cluster, address, namespace) {
        return None;
    }
    let variable = &address.variable;
    if let Some(rollout) = &caller.rollout {
        let mut earlier = rollout.earlier_addresses.iter();
        if earlier.any(|old| old.variable == *variable && is_served(cluster, old, namespace)) {
            let text = format!(
                "since its last rollout, the {variable} of {name} leads to no Service's port"
            );
            let fault = Fault::new(Mechanism::Configuration, BROKEN, text);
            return Some(fault.since(Some(rollout.time)).of(name, cluster));
        }
    }
    // An address of no Service at all may be of an optional part, or lie outside the cluster.
    let service = cluster.service_at(address, namespace)?;
    let callee = cluster.workload_of(service)?;
    // A Service that keeps its pods' own port, or that another caller reaches, is as it should be.
    let keeps_its_pods_port = service
        .ports
        .iter()
        .any(|port| port.number.to_string() == port.target);
    let reaches_it = |other: &Address| {
        other.host == address.host && other.port.is_some() && is_served(cluster, other, namespace)
    };
    let is_reached = cluster
        .workloads
        .iter()
        .flat_map(|own| &own.addresses)
        .any(reaches_it);
    let text = format!(
        "the Service {} lacks the port in the {variable} of {name}",
        service.name
    );
    let at_fault = if keeps_its_pods_port || is_reached {
        name
    } else {
        &callee.name
    };
    Some(Fault::new(Mechanism::Configuration, HAMPERED, text).of(at_fault, cluster))
}

pub(super) fn faults(cluster: &Cluster) -> Vec<Deviation> {
    let mut found = Vec::new();
    for service in &cluster.services {
        let workload = cluster.workload_of(service);
        let name = workload.map_or(&service.name, |own| &own.name);
        let fault = service_fault(cluster, service, workload);
        found.extend(fault.map(|fault| fault.of(name, cluster)));
    }
    for caller in &cluster.workloads {
        let addresses = caller.addresses.iter();
        found.extend(addresses.filter_map(|address| address_fault(cluster, caller, address)));
    }
    found
}
