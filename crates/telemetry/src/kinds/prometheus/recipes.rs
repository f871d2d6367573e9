//! Writes a query for each metric that a server has, from the conventions of its name.

use std::collections::BTreeSet;

use crate::fields::{Field, FieldMap};
use crate::measure::Measure;

/// The labels that name a service, after those of the configuration and before `job`.
pub(super) const SERVICE_LABELS: [&str; 4] =
    ["destination_workload", "service_name", "app", "application"];
/// The labels that say how a request ended.
pub(super) const STATUS_LABELS: [&str; 9] = [
    "code",
    "status",
    "status_code",
    "response_code",
    "http_status",
    "http_status_code",
    "http_response_status_code",
    "grpc_code",
    "grpc_status",
];
/// The beginnings of metrics that describe the monitoring or the cluster's machinery. Only those in [`KNOWN`] are read.
const MACHINERY: [&str; 17] = [
    "container_",
    "kube_",
    "node_",
    "machine_",
    "kubelet_",
    "apiserver_",
    "etcd_",
    "workqueue_",
    "rest_client_",
    "prometheus_",
    "promhttp_",
    "alertmanager_",
    "net_conntrack_",
    "scrape_",
    "go_memstats_",
    "go_gc_",
    "ALERTS",
];
/// The endings of metrics that hold a fact or a time, and measure nothing.
const FACTS: [&str; 5] = [
    "_info",
    "_created",
    "_timestamp_seconds",
    "_start_time_seconds",
    "_uptime_seconds",
];

/// Whose series a query gives.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Service,
    /// The workload of the pod that the label `pod` names. The exporter's own `service` and `job` are of no use.
    Pod,
    /// The object that this label names.
    Label(&'static str),
    Node,
}

/// A metric of cAdvisor, kube-state-metrics or node-exporter. In its query, `$m` is its name and `$r` a rate's range.
struct Known(&'static str, &'static str, Owner, Measure);

const OF_CONTAINERS: &str = r#"sum by (pod) ($m{container!="POD",container!=""})"#;
const RATE_OF_CONTAINERS: &str = r#"sum by (pod) (rate($m{container!="POD",container!=""}[$r]))"#;
const RATE_OF_PODS: &str = "sum by (pod) (rate($m[$r]))";
const RISE_OF_PODS: &str = "sum by (pod) (increase($m[$r]))";
const RATE_OF_NODES: &str = "max by (node, instance) (rate($m[$r]))";

#[rustfmt::skip]
const KNOWN: [Known; 17] = [
    Known("container_cpu_usage_seconds_total", RATE_OF_CONTAINERS, Owner::Pod, Measure::Cpu),
    Known("container_cpu_cfs_throttled_seconds_total", RATE_OF_CONTAINERS, Owner::Pod, Measure::Cpu),
    Known("container_memory_working_set_bytes", OF_CONTAINERS, Owner::Pod, Measure::Memory),
    Known("container_fs_writes_bytes_total", RATE_OF_CONTAINERS, Owner::Pod, Measure::Disk),
    Known("container_oom_events_total", RISE_OF_PODS, Owner::Pod, Measure::Restarts),
    Known("container_network_receive_packets_dropped_total", RATE_OF_PODS, Owner::Pod, Measure::Network),
    Known("kube_pod_container_status_restarts_total", RISE_OF_PODS, Owner::Pod, Measure::Restarts),
    Known("kube_deployment_status_replicas_available", "sum by (deployment) ($m)", Owner::Label("deployment"), Measure::Up),
    Known("kube_deployment_status_replicas_unavailable", "sum by (deployment) ($m)", Owner::Label("deployment"), Measure::Down),
    Known("kube_statefulset_status_replicas_ready", "sum by (statefulset) ($m)", Owner::Label("statefulset"), Measure::Up),
    Known("kubelet_volume_stats_available_bytes", "min by (persistentvolumeclaim) ($m)", Owner::Label("persistentvolumeclaim"), Measure::FreeDisk),
    Known("kube_node_status_condition", r#"max by (node) ($m{condition="Ready",status="true"})"#, Owner::Node, Measure::Up),
    Known("node_cpu_seconds_total", r#"1 - avg by (node, instance) (rate($m{mode="idle"}[$r]))"#, Owner::Node, Measure::Cpu),
    Known("node_memory_MemAvailable_bytes", "min by (node, instance) ($m)", Owner::Node, Measure::FreeMemory),
    Known("node_filesystem_avail_bytes", r#"min by (node, instance) ($m{fstype!~"tmpfs|ramfs|squashfs|overlay",mountpoint!~"/boot.*"})"#, Owner::Node, Measure::FreeDisk),
    Known("node_disk_io_time_seconds_total", RATE_OF_NODES, Owner::Node, Measure::Disk),
    Known("node_netstat_Tcp_RetransSegs", RATE_OF_NODES, Owner::Node, Measure::Network),
];

/// One query, and how its series are to be read.
pub(super) struct Recipe {
    /// The name that the series get.
    pub name: String,
    pub query: String,
    pub owner: Owner,
    pub measure: Option<Measure>,
    /// Whether the series are rates of a counter, split by any label of [`STATUS_LABELS`].
    pub has_statuses: bool,
    /// Whether the configuration gave the query.
    pub is_given: bool,
}

impl Recipe {
    fn of_services(name: String, query: String) -> Self {
        Self {
            name,
            query,
            owner: Owner::Service,
            measure: None,
            has_statuses: false,
            is_given: false,
        }
    }

    pub fn given(name: &str, query: &str) -> Self {
        Self {
            is_given: true,
            ..Self::of_services(name.to_owned(), query.to_owned())
        }
    }
}

pub(super) struct Cookbook<'a> {
    /// The names of the server's metrics.
    pub names: BTreeSet<&'a str>,
    pub fields: &'a FieldMap,
    pub rate_seconds: f64,
}

/// Whether a name can stand bare in PromQL. The names come from the server, so no other is written into a query.
fn is_plain(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == ':';
    !name.starts_with(|c: char| c.is_ascii_digit()) && name.chars().all(is_allowed)
}

impl Cookbook<'_> {
    /// The recipes, the most telling first, since the last may be left out.
    pub fn recipes(&self) -> Vec<Recipe> {
        let mut recipes = Vec::new();
        for Known(name, template, owner, measure) in &KNOWN {
            if self.names.contains(name) {
                let query = template.replace("$m", name).replace("$r", &self.range());
                recipes.push(Recipe {
                    owner: *owner,
                    measure: Some(*measure),
                    ..Recipe::of_services((*name).to_owned(), query)
                });
            }
        }
        let is_read = |name: &&&str| {
            is_plain(name)
                && !MACHINERY.iter().any(|start| name.starts_with(start))
                && !FACTS.iter().any(|ending| name.ends_with(ending))
        };
        let own = self.names.iter().filter(is_read);
        let mut own: Vec<Recipe> = own.filter_map(|name| self.recipe(name)).collect();
        let is_about_requests = |name: &str| {
            ["request", "http", "rpc"]
                .iter()
                .any(|word| name.contains(word))
        };
        own.sort_by_key(|recipe| !is_about_requests(&recipe.name));
        recipes.extend(own);
        recipes
    }

    fn range(&self) -> String {
        format!("{:.0}s", self.rate_seconds)
    }

    fn has(&self, family: &str, ending: &str) -> bool {
        self.names.contains(format!("{family}{ending}").as_str())
    }

    /// The labels that name a service, and more.
    fn grouping(&self, more: &[&str]) -> String {
        let mut labels = self.fields.names(Field::Service);
        labels.extend(SERVICE_LABELS);
        labels.extend(more);
        labels.join(", ")
    }

    fn summed_rate(&self, name: &str, more_labels: &[&str]) -> String {
        let labels = self.grouping(more_labels);
        format!("sum by ({labels}) (rate({name}[{}]))", self.range())
    }

    fn recipe(&self, name: &str) -> Option<Recipe> {
        let family_of = |ending: &str| name.strip_suffix(ending);
        if let Some(family) = family_of("_bucket") {
            // The mean adds up along a path, as a quantile does not, so the buckets are read only without a sum.
            if self.has(family, "_sum") && self.has(family, "_count") {
                return None;
            }
            let query = format!(
                "histogram_quantile(0.9, {})",
                self.summed_rate(name, &["le"])
            );
            return Some(Recipe::of_services(format!("{family}:p90"), query));
        }
        if let Some(family) = family_of("_sum").filter(|family| self.has(family, "_count")) {
            let count = self.summed_rate(&format!("{family}_count"), &[]);
            let query = format!("{} / {count}", self.summed_rate(name, &[]));
            return Some(Recipe::of_services(format!("{family}:mean"), query));
        }
        let is_count = family_of("_count")
            .is_some_and(|family| self.has(family, "_sum") || self.has(family, "_bucket"));
        if is_count || name.ends_with("_total") {
            let query = self.summed_rate(name, &STATUS_LABELS);
            return Some(Recipe {
                has_statuses: true,
                ..Recipe::of_services(name.to_owned(), query)
            });
        }
        let labels = self.grouping(&self.fields.names(Field::Host));
        let query = format!("max by ({labels}) ({name})");
        Some(Recipe::of_services(name.to_owned(), query))
    }
}
