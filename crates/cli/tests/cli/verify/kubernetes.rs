//! Faults in `kubernetes.json`. A real API server is in `tests/system`.

use super::*;

const DAY: i64 = 86_400;

/// A healthy cluster, as `kubectl get -o json` prints it. `web` calls `api`, which calls `db`.
struct Cluster(Vec<Value>);

fn condition(kind: &str, status: &str, since: i64) -> Value {
    json!({"type": kind, "status": status, "lastTransitionTime": iso(since)})
}

fn pod_name(service: &str) -> String {
    format!("{service}-7d9f8c6b5-x2k4q")
}

fn pod_spec(callee: Option<&str>) -> Value {
    let mut env = vec![json!({"name": "PASSWORD", "value": SECRET})];
    env.extend(
        callee.map(|callee| json!({"name": "CALLEE_ADDR", "value": format!("{callee}:80")})),
    );
    json!({"containers": [{"name": "server", "image": "shop:1", "ports": [{"containerPort": 8080}], "env": env}]})
}

fn replica_set(service: &str, revision: u32, created: i64, spec: Value) -> Value {
    json!({
        "kind": "ReplicaSet",
        "metadata": {
            "name": format!("{service}-r{revision}"),
            "creationTimestamp": iso(created),
            "annotations": {"deployment.kubernetes.io/revision": revision.to_string()},
        },
        "spec": {"template": {"spec": spec}},
    })
}

impl Cluster {
    fn healthy() -> Self {
        let mut objects = Vec::new();
        for (service, callee, node) in [
            ("web", Some("api"), "n1"),
            ("api", Some("db"), "n2"),
            ("db", None, "n2"),
        ] {
            let labels = json!({"app": service});
            let mut spec = pod_spec(callee);
            let template = json!({"metadata": {"labels": labels}, "spec": spec});
            objects.push(replica_set(service, 1, START - 9 * DAY, spec.clone()));
            spec["nodeName"] = node.into();
            // Old restarts and old warnings are in every cluster.
            let old_end = json!({"terminated": {"reason": "Error", "exitCode": 1, "finishedAt": iso(START - DAY)}});
            let container =
                json!({"name": "server", "ready": true, "restartCount": 4, "lastState": old_end});
            objects.extend([
                json!({
                    "kind": "Deployment",
                    "metadata": {"name": service},
                    "spec": {"replicas": 1, "template": template},
                    "status": {"readyReplicas": 1},
                }),
                json!({
                    "kind": "Pod",
                    "metadata": {"name": pod_name(service), "labels": labels},
                    "spec": spec,
                    "status": {
                        "phase": "Running",
                        "conditions": [condition("Ready", "True", START - DAY)],
                        "containerStatuses": [container],
                    },
                }),
                json!({
                    "kind": "Service",
                    "metadata": {"name": service},
                    "spec": {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]},
                }),
                json!({"kind": "Endpoints", "metadata": {"name": service}, "subsets": [{"addresses": [{}]}]}),
                json!({
                    "kind": "Event",
                    "metadata": {"name": service},
                    "type": "Warning",
                    "reason": "Unhealthy",
                    "count": 9,
                    "involvedObject": {"kind": "Pod", "name": pod_name(service)},
                    "lastTimestamp": iso(START - 3000),
                }),
            ]);
        }
        for node in ["n1", "n2"] {
            let status = json!({"conditions": [condition("Ready", "True", START - DAY)]});
            objects.push(json!({"kind": "Node", "metadata": {"name": node}, "status": status}));
        }
        Self(objects)
    }

    fn get(&mut self, kind: &str, name: &str) -> &mut Value {
        let is_it = |own: &&mut Value| {
            own["kind"] == kind && own["metadata"]["name"].as_str().unwrap().starts_with(name)
        };
        self.0.iter_mut().find(is_it).unwrap()
    }

    /// Makes a service's pod unready, and returns its status.
    fn stop(&mut self, service: &str) -> &mut Value {
        self.get("Deployment", service)["status"] = json!({});
        self.get("Endpoints", service)["subsets"] = json!([]);
        let status = &mut self.get("Pod", service)["status"];
        status["conditions"] = json!([condition("Ready", "False", START)]);
        status
    }

    fn verified(&self, blamed: &str) -> Value {
        let desk = Desk::new();
        desk.write(
            "kubernetes.json",
            json!({"kind": "List", "items": self.0}).to_string(),
        );
        desk.verified(&case(blamed, json!({})), "")
    }

    #[track_caller]
    fn assert_cause(&self, object: &str, mechanism: &str, words: &str) {
        let artifact = self.verified("web");
        assert_eq!(
            json!([artifact["object"], artifact["mechanism"]]),
            json!([object, mechanism]),
            "{artifact:#}"
        );
        assert!(
            artifact["evidence"].to_string().contains(words),
            "{}",
            artifact["evidence"]
        );
        assert!(!artifact.to_string().contains(SECRET));
        assert_eq!(self.verified(object)["relation"], "upheld");
    }
}

#[test]
fn old_restarts_and_old_warnings_blame_nobody() {
    let artifact = Cluster::healthy().verified("api");
    assert_eq!(outcome(&artifact), "- api dependency");
    assert_eq!(artifact["candidates"], json!([]));
}

#[test]
fn a_crash_loop_is_the_cause_of_its_unready_caller_and_its_last_words_are_redacted() {
    let mut cluster = Cluster::healthy();
    cluster.stop("api");
    let container = &mut cluster.stop("db")["containerStatuses"][0];
    container["state"] = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    let message = format!("bad password {SECRET}");
    merge(
        &mut container["lastState"]["terminated"],
        &json!({"finishedAt": iso(START + 500), "message": message}),
    );
    cluster.assert_cause("db", "restart", "bad password [redacted]");
}

#[test]
fn a_recent_kill_for_memory_counts_though_the_pod_is_ready_again() {
    let mut cluster = Cluster::healthy();
    let end = json!({"reason": "OOMKilled", "exitCode": 137, "finishedAt": iso(START + 60)});
    cluster.get("Pod", "api")["status"]["containerStatuses"][0]["lastState"]["terminated"] = end;
    cluster.assert_cause("api", "memory", "OOMKilled");
}

#[test]
fn a_pending_pod_and_a_failed_creation_are_causes() {
    let mut cluster = Cluster::healthy();
    let mut unscheduled = condition("PodScheduled", "False", START);
    unscheduled["message"] = "0/2 nodes are available: 2 Insufficient cpu".into();
    *cluster.stop("db") = json!({"phase": "Pending", "conditions": [unscheduled]});
    cluster.assert_cause("db", "scheduling", "Insufficient cpu");

    let mut cluster = Cluster::healthy();
    cluster.stop("api");
    let mut failure = condition("ReplicaFailure", "True", START);
    failure["message"] = "exceeded quota".into();
    cluster.get("ReplicaSet", "api")["status"] = json!({"conditions": [failure]});
    cluster.assert_cause("api", "scheduling", "exceeded quota");
}

#[test]
fn a_service_with_a_wrong_selector_or_port_is_the_cause() {
    let mut cluster = Cluster::healthy();
    cluster.get("Service", "db")["spec"]["selector"]["app"] = "bd".into();
    cluster.get("Endpoints", "db")["subsets"] = json!([]);
    cluster.assert_cause("db", "configuration", "its selector fits no pod");
    for (key, words) in [
        ("targetPort", "targetPort 9999/TCP"),
        ("port", "lacks the port"),
    ] {
        let mut cluster = Cluster::healthy();
        cluster.get("Service", "db")["spec"]["ports"][0][key] = 9999.into();
        cluster.assert_cause("db", "configuration", words);
    }
}

#[test]
fn a_rollout_that_breaks_an_address_is_the_cause_and_only_the_variables_name_is_told() {
    let mut cluster = Cluster::healthy();
    let spec = pod_spec(Some("private-name"));
    cluster.get("Deployment", "api")["spec"]["template"]["spec"] = spec.clone();
    cluster.0.push(replica_set("api", 2, START - 60, spec));
    cluster.assert_cause(
        "api",
        "configuration",
        "the environment changed in CALLEE_ADDR",
    );
    assert!(!cluster.verified("web").to_string().contains("private-name"));
}

#[test]
fn a_node_that_is_not_ready_is_the_cause_of_what_runs_on_it() {
    let mut cluster = Cluster::healthy();
    cluster.stop("api");
    cluster.stop("db");
    cluster.get("Node", "n2")["status"]["conditions"] =
        json!([condition("Ready", "Unknown", START)]);
    cluster.assert_cause("n2", "unavailable", "the node n2 is not ready");
    assert_eq!(
        outcome(&cluster.verified("db")),
        "overturned n2 infrastructure"
    );
}

#[test]
fn a_file_that_is_no_list_of_objects_is_refused() {
    let desk = Desk::new();
    desk.write("case.json", case("db", json!({})).to_string());
    desk.write("kubernetes.json", r#"{"pods": []}"#);
    desk.fails(
        "verify case.json --data .",
        2,
        &["kubernetes.json", "kubectl get"],
    );
}

#[test]
fn one_restart_decides_nothing_and_a_stuck_rollout_yields_to_an_outage() {
    let mut cluster = Cluster::healthy();
    let end =
        &mut cluster.get("Pod", "api")["status"]["containerStatuses"][0]["lastState"]["terminated"];
    merge(
        end,
        &json!({"startedAt": iso(START - DAY), "finishedAt": iso(START + 30)}),
    );
    assert_eq!(outcome(&cluster.verified("api")), "- api dependency");

    let waiting = json!({"name": "server", "state": {"waiting": {"reason": "ImagePullBackOff"}}});
    cluster.0.push(json!({
        "kind": "Pod",
        "metadata": {"name": "api-5c6d7f8b9-z9k2m"},
        "spec": {"nodeName": "n1"},
        "status": {"phase": "Pending", "containerStatuses": [waiting]},
    }));
    cluster.get("Service", "db")["spec"]["selector"]["app"] = "bd".into();
    cluster.get("Endpoints", "db")["subsets"] = json!([]);
    assert_eq!(
        outcome(&cluster.verified("api")),
        "overturned db dependency"
    );
}

#[test]
fn an_event_in_the_logs_needs_no_baseline_unless_it_is_an_old_story() {
    for (first, expected) in [
        (START - 50, "overturned db dependency"),
        (START - 7200, "- api dependency"),
    ] {
        let desk = Desk::with_system(&[]);
        let event =
            |time| format!("{time},db,Warning,Back-off restarting failed container server\n");
        desk.write(
            "logs.csv",
            format!(
                "time,service,level,message\n{}{}",
                event(first),
                event(START - 20)
            ),
        );
        assert_eq!(
            outcome(&desk.verified(&case("api", json!({})), "")),
            expected
        );
    }
}
