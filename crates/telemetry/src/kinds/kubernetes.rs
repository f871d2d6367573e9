//! The present state of a Kubernetes cluster, from its API server.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use probative_core::Result;
use probative_history::ReadOptions;
use probative_net::{Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::cluster::{Cluster, cluster_of};
use crate::data::seconds;
use crate::fields::Field;
use crate::server::{Server, ServerSettings};
use crate::source::{Open, Source, Storage};

const OBJECTS_OF_A_PAGE: &str = "500";
const MOST_OF_A_KIND: usize = 10_000;
/// The cases of one run share a reading that is no older than this.
const FRESH_SECONDS: f64 = 60.0;

struct Resource {
    kind: &'static str,
    group: &'static [&'static str],
    plural: &'static str,
}

const fn resource(
    kind: &'static str,
    group: &'static [&'static str],
    plural: &'static str,
) -> Resource {
    Resource {
        kind,
        group,
        plural,
    }
}

const CORE: &[&str] = &["api", "v1"];
const APPS: &[&str] = &["apis", "apps", "v1"];
const NODES: Resource = resource("Node", CORE, "nodes");
const IN_A_NAMESPACE: [Resource; 7] = [
    resource("Pod", CORE, "pods"),
    resource("Service", CORE, "services"),
    resource("Endpoints", CORE, "endpoints"),
    resource("Event", CORE, "events"),
    resource("Deployment", APPS, "deployments"),
    resource("ReplicaSet", APPS, "replicasets"),
    resource("StatefulSet", APPS, "statefulsets"),
];

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Kubernetes {
    #[serde(flatten)]
    server: ServerSettings,
    /// Kubernetes: the one namespace to read. Without it, all are read.
    namespace: Option<String>,
}

impl Open for Kubernetes {
    fn check(&self) -> Result<()> {
        self.server.base_url()?;
        Ok(())
    }

    fn open(&self, name: &str, _: &ReadOptions) -> Result<Box<dyn Source>> {
        Ok(Box::new(KubernetesSource {
            server: self.server.connect(name, Field::usual_names)?,
            namespace: self.namespace.clone(),
            last_reading: Mutex::default(),
        }))
    }
}

struct KubernetesSource {
    server: Server,
    namespace: Option<String>,
    last_reading: Mutex<Option<Arc<Cluster>>>,
}

/// The objects that have been listed so far.
#[derive(Default)]
struct Listing {
    objects: Vec<Value>,
    is_cut: bool,
}

#[async_trait]
impl Source for KubernetesSource {
    fn storage(&self) -> Storage {
        Storage::Server
    }

    async fn cluster(&self) -> Result<Option<Arc<Cluster>>> {
        let mut last_reading = self.last_reading.lock().await;
        let now = seconds(Timestamp::now());
        let is_fresh = |cluster: &Arc<Cluster>| cluster.read_at > Some(now - FRESH_SECONDS);
        if !last_reading.as_ref().is_some_and(is_fresh) {
            *last_reading = Some(Arc::new(self.read(now).await?));
        }
        Ok(last_reading.clone())
    }
}

impl KubernetesSource {
    async fn read(&self, now: f64) -> Result<Cluster> {
        let mut listing = Listing::default();
        for resource in &IN_A_NAMESPACE {
            let namespace = self.namespace.as_deref();
            self.list(resource, namespace, &mut listing).await?;
        }
        // A role in one namespace cannot list the nodes, and the rest is still worth having.
        let has_nodes = self.list(&NODES, None, &mut listing).await.is_ok();
        Ok(Cluster {
            read_at: Some(now),
            is_cut: listing.is_cut || !has_nodes,
            ..cluster_of(&self.server.name, &listing.objects)
        })
    }

    async fn list(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        listing: &mut Listing,
    ) -> Result<()> {
        let mut path = resource.group.to_vec();
        if let Some(namespace) = namespace {
            path.extend(["namespaces", namespace]);
        }
        path.push(resource.plural);
        let listed_before = listing.objects.len();
        let mut next = String::new();
        loop {
            let parameters = [("limit", OBJECTS_OF_A_PAGE), ("continue", &next)];
            let fill = |get: RequestBuilder| get.query(&parameters);
            let mut page = self.server.ask(Method::GET, &path, fill).await?;
            let objects = page["items"].as_array_mut().map(std::mem::take);
            let objects = objects.unwrap_or_default();
            let is_empty = objects.is_empty();
            for mut object in objects.into_iter().filter(Value::is_object) {
                // The items of a list do not repeat their kind.
                object["kind"] = resource.kind.into();
                listing.objects.push(object);
            }
            let token = page["metadata"]["continue"].as_str().unwrap_or_default();
            if token.is_empty() {
                return Ok(());
            }
            if is_empty || listing.objects.len() - listed_before >= MOST_OF_A_KIND {
                listing.is_cut = true;
                return Ok(());
            }
            token.clone_into(&mut next);
        }
    }
}
