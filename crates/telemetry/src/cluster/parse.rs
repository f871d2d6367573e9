//! Reads Kubernetes objects, as the API and `kubectl get -o json` print them.

use std::collections::HashMap;

use probative_core::text::scalar;
use serde_json::Value;

use super::environment::{Redactor, addresses};
use super::json::{condition, name, text, time};
use super::rollouts::rollout_of;
use super::{
    Cluster, Condition, Container, ContainerPort, Event, Labels, Node, Pod, Service, ServicePort,
    Workload, workload_in,
};
use crate::server::items;

fn namespace(object: &Value) -> String {
    text(&object["metadata"]["namespace"])
}

fn labels(value: &Value) -> Labels {
    let members = value.as_object().into_iter().flatten();
    members
        .map(|(key, value)| (key.clone(), text(value)))
        .collect()
}

fn protocol(port: &Value) -> String {
    scalar(&port["protocol"]).unwrap_or_else(|| "TCP".to_owned())
}

fn container_ports(pod_spec: &Value) -> Vec<ContainerPort> {
    let containers = items(&pod_spec["containers"]).iter();
    let ports = containers.flat_map(|container| items(&container["ports"]));
    let port = |port: &Value| {
        Some(ContainerPort {
            name: scalar(&port["name"]),
            number: port["containerPort"].as_u64()?,
            protocol: protocol(port),
        })
    };
    ports.filter_map(port).collect()
}

/// The objects of a dump, by kind.
struct Objects<'a> {
    by_kind: HashMap<&'a str, Vec<&'a Value>>,
    redactor: Redactor,
}

impl<'a> Objects<'a> {
    fn new(objects: &'a [Value]) -> Self {
        let mut by_kind: HashMap<&str, Vec<&Value>> = HashMap::new();
        for object in objects {
            let kind = object["kind"].as_str().unwrap_or_default();
            by_kind.entry(kind).or_default().push(object);
        }
        let redactor = Redactor::of(objects);
        Self { by_kind, redactor }
    }

    fn of(&self, kind: &str) -> impl Iterator<Item = &'a Value> + use<'a, '_> {
        self.by_kind.get(kind).into_iter().flatten().copied()
    }

    fn problem(&self, state: &Value, time_key: &str) -> Condition {
        Condition {
            reason: text(&state["reason"]),
            message: self.redactor.redact(&state["message"]),
            since: time(&state[time_key]),
        }
    }

    fn problem_if(&self, condition: &Value, status: &str) -> Option<Condition> {
        (condition["status"] == status).then(|| self.problem(condition, "lastTransitionTime"))
    }

    fn workload(&self, object: &Value, revisions: &[&Value]) -> Workload {
        let status = &object["status"];
        let (desired, ready) = if object["kind"] == "DaemonSet" {
            (&status["desiredNumberScheduled"], &status["numberReady"])
        } else {
            (&object["spec"]["replicas"], &status["readyReplicas"])
        };
        let template = &object["spec"]["template"];
        let unavailable = self.problem_if(condition(object, "Available"), "False");
        let failure_of = |set: &Value| self.problem_if(condition(set, "ReplicaFailure"), "True");
        let wanted_sets = revisions.iter().filter(|set| set["spec"]["replicas"] != 0);
        Workload {
            name: name(object),
            namespace: namespace(object),
            desired: desired.as_u64().unwrap_or(1),
            ready: ready.as_u64().unwrap_or(0),
            unavailable_since: unavailable.and_then(|problem| problem.since),
            creation_failure: wanted_sets.chain([&object]).find_map(|set| failure_of(set)),
            labels: labels(&template["metadata"]["labels"]),
            ports: container_ports(&template["spec"]),
            addresses: addresses(&template["spec"]),
            rollout: rollout_of(object, revisions),
        }
    }

    fn workloads(&self) -> Vec<Workload> {
        let mut revisions: HashMap<_, Vec<&Value>> = HashMap::new();
        for set in self.of("ReplicaSet") {
            let key = (namespace(set), owner(set));
            revisions.entry(key).or_default().push(set);
        }
        let kinds = ["Deployment", "StatefulSet", "DaemonSet"];
        let mut workloads = Vec::new();
        for object in kinds.into_iter().flat_map(|kind| self.of(kind)) {
            let own = revisions.get(&(namespace(object), name(object)));
            workloads.push(self.workload(object, own.map_or(&[], Vec::as_slice)));
        }
        workloads
    }

    fn container(&self, status: &Value) -> Container {
        let waiting = &status["state"]["waiting"];
        let ends = [&status["state"], &status["lastState"]].map(|state| &state["terminated"]);
        let is_abnormal = |end: &&Value| end.is_object() && end["exitCode"] != 0;
        let restarts = status["restartCount"].as_u64().unwrap_or(0);
        // A container that ends well is still restarted, as when a liveness probe stops it.
        let restarted = Some(ends[1]).filter(|end| end.is_object() && restarts > 0);
        let last_end = ends.into_iter().find(is_abnormal).or(restarted).map(|end| {
            let mut problem = self.problem(end, "finishedAt");
            problem.reason += &format!(", exit code {}", end["exitCode"]);
            problem
        });
        let last_run = time(&ends[1]["startedAt"]).zip(time(&ends[1]["finishedAt"]));
        Container {
            last_run_seconds: last_run.map(|(start, end)| end - start),
            name: text(&status["name"]),
            restarts,
            waiting: waiting.is_object().then(|| self.problem(waiting, "")),
            last_end,
        }
    }

    /// A pod, unless it has finished its job or is being deleted.
    fn pod(&self, object: &Value) -> Option<Pod> {
        let status = &object["status"];
        let is_leaving = !object["metadata"]["deletionTimestamp"].is_null();
        let is_of_job = object["metadata"]["ownerReferences"][0]["kind"] == "Job";
        if status["phase"] == "Succeeded" || is_leaving || is_of_job {
            return None;
        }
        let ready = condition(object, "Ready");
        let statuses = items(&status["containerStatuses"]);
        let is_ready = if ready.is_null() {
            !statuses.is_empty() && statuses.iter().all(|status| status["ready"] == true)
        } else {
            ready["status"] == "True"
        };
        let mut unscheduled = self.problem_if(condition(object, "PodScheduled"), "False");
        if status["phase"] == "Pending" && object["spec"]["nodeName"].is_null() {
            unscheduled.get_or_insert_with(|| self.problem(status, ""));
        }
        let all_statuses = statuses
            .iter()
            .chain(items(&status["initContainerStatuses"]));
        Some(Pod {
            name: name(object),
            namespace: namespace(object),
            workload: owner(object),
            node: scalar(&object["spec"]["nodeName"]),
            ip: scalar(&status["podIP"]),
            labels: labels(&object["metadata"]["labels"]),
            ports: container_ports(&object["spec"]),
            created: time(&object["metadata"]["creationTimestamp"]),
            is_ready,
            unready_since: time(&ready["lastTransitionTime"]).filter(|_| !is_ready),
            unscheduled,
            failure: (status["phase"] == "Failed").then(|| self.problem(status, "")),
            containers: all_statuses.map(|status| self.container(status)).collect(),
        })
    }

    fn services(&self) -> Vec<Service> {
        let mut endpoints = HashMap::new();
        for object in self.of("Endpoints") {
            let subsets = items(&object["subsets"]).iter();
            let ready = subsets.map(|subset| items(&subset["addresses"]).len());
            endpoints.insert((namespace(object), name(object)), ready.sum());
        }
        let port = |port: &Value| {
            Some(ServicePort {
                number: port["port"].as_u64()?,
                target: scalar(&port["targetPort"]).unwrap_or_else(|| text(&port["port"])),
                protocol: protocol(port),
            })
        };
        let service = |object: &Value| Service {
            name: name(object),
            namespace: namespace(object),
            ip: scalar(&object["spec"]["clusterIP"]),
            selector: labels(&object["spec"]["selector"]),
            ports: items(&object["spec"]["ports"])
                .iter()
                .filter_map(port)
                .collect(),
            endpoints: endpoints.get(&(namespace(object), name(object))).copied(),
        };
        self.of("Service").map(service).collect()
    }

    /// Reads an event of the core API or of `events.k8s.io`, which name the same things differently.
    fn event(&self, object: &Value) -> Event {
        let first_of = |pointers: &[&str]| {
            let mut found = pointers.iter().filter_map(|path| object.pointer(path));
            found.find(|value| !value.is_null()).unwrap_or(&Value::Null)
        };
        let about = first_of(&["/involvedObject", "/regarding"]);
        let first = first_of(&["/firstTimestamp", "/deprecatedFirstTimestamp", "/eventTime"]);
        let last = first_of(&[
            "/series/lastObservedTime",
            "/lastTimestamp",
            "/deprecatedLastTimestamp",
            "/eventTime",
            "/metadata/creationTimestamp",
        ]);
        let count = first_of(&["/series/count", "/count", "/deprecatedCount"]);
        Event {
            kind: text(&about["kind"]),
            name: text(&about["name"]),
            reason: text(&object["reason"]),
            message: self.redactor.redact(first_of(&["/message", "/note"])),
            count: count.as_u64().unwrap_or(1),
            first: time(first),
            last: time(last),
        }
    }

    fn node(&self, object: &Value) -> Node {
        let ready = condition(object, "Ready");
        let unready = self.problem_if(ready, "False");
        let unready = unready.or_else(|| self.problem_if(ready, "Unknown"));
        let others = [
            "MemoryPressure",
            "DiskPressure",
            "PIDPressure",
            "NetworkUnavailable",
        ];
        let others = others.map(|kind| self.problem_if(condition(object, kind), "True"));
        let addresses = items(&object["status"]["addresses"]).iter();
        Node {
            name: name(object),
            addresses: addresses.map(|entry| text(&entry["address"])).collect(),
            is_ready: unready.is_none(),
            is_cordoned: object["spec"]["unschedulable"] == true,
            problems: [unready].into_iter().chain(others).flatten().collect(),
        }
    }
}

/// The name of the workload that a pod or a ReplicaSet belongs to.
fn owner(object: &Value) -> String {
    let without_hash = |set: String| match set.rsplit_once('-') {
        Some((deployment, _)) => deployment.to_owned(),
        None => set,
    };
    let reference = &object["metadata"]["ownerReferences"][0];
    match reference["kind"].as_str() {
        Some("ReplicaSet") => without_hash(text(&reference["name"])),
        Some("Node") => name(object),
        Some(_) => text(&reference["name"]),
        None if object["kind"] == "ReplicaSet" => without_hash(name(object)),
        None => workload_in(&name(object)).map_or_else(|| name(object), str::to_owned),
    }
}

/// Reads objects that each have their `kind`.
pub(crate) fn cluster_of(source: &str, objects: &[Value]) -> Cluster {
    let objects = Objects::new(objects);
    let is_warning = |event: &&Value| event["type"] == "Warning";
    let warnings = objects.of("Event").filter(is_warning);
    let event_times = objects
        .of("Event")
        .filter_map(|event| objects.event(event).last);
    let changes = objects.by_kind.values().flatten().flat_map(|object| {
        let conditions = items(&object["status"]["conditions"]).iter();
        conditions.filter_map(|condition| time(&condition["lastTransitionTime"]))
    });
    Cluster {
        source: source.to_owned(),
        read_at: None,
        last_time: event_times.chain(changes).reduce(f64::max),
        is_cut: false,
        workloads: objects.workloads(),
        pods: objects
            .of("Pod")
            .filter_map(|pod| objects.pod(pod))
            .collect(),
        services: objects.services(),
        events: warnings.map(|event| objects.event(event)).collect(),
        nodes: objects.of("Node").map(|node| objects.node(node)).collect(),
    }
}
