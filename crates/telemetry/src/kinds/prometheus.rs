//! Metrics from Prometheus.

use std::collections::BTreeMap;

use async_trait::async_trait;
use probative_core::Result;
use probative_history::ReadOptions;
use probative_net::{Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data::{Period, Read, Series};
use crate::fields::Field;
use crate::server::{LONGEST_WAIT, Server, ServerSettings, items};
use crate::source::{Open, Source, Storage};

const MOST_SERIES: usize = 5000;
const MOST_POINTS: f64 = 400.0;
const SHORTEST_STEP: f64 = 30.0;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Prometheus {
    #[serde(flatten)]
    server: ServerSettings,
    /// Prometheus: a name for each PromQL expression, whose series must keep the service's label. Without any, every
    /// series that has that label is read.
    #[serde(default)]
    metrics: BTreeMap<String, String>,
}

impl Open for Prometheus {
    fn check(&self) -> Result<()> {
        self.server.base_url()?;
        self.server.fields(Field::usual_names).check_labels()
    }

    fn open(&self, name: &str, _: &ReadOptions) -> Result<Box<dyn Source>> {
        Ok(Box::new(PrometheusSource {
            server: self.server.connect(name, Field::usual_names)?,
            expressions: self.metrics.clone(),
        }))
    }
}

struct PrometheusSource {
    server: Server,
    /// The site's own PromQL expressions, by name.
    expressions: BTreeMap<String, String>,
}

#[async_trait]
impl Source for PrometheusSource {
    fn storage(&self) -> Storage {
        Storage::Server
    }

    /// No value from a case goes into a query.
    async fn metrics(&self, period: &Period) -> Result<Option<Read<Series>>> {
        let mut read = Read::whole(&self.server.name, Vec::new());
        for (name, expression) in &self.expressions {
            let reply = self.query_range(expression, period).await?;
            self.add_series(&mut read, &reply, Some(name), period);
        }
        if self.expressions.is_empty() {
            for label in self.server.fields.names(Field::Service) {
                let has_label = format!("{{{label}!=\"\"}}");
                let reply = self.query_range(&has_label, period).await?;
                self.add_series(&mut read, &reply, None, period);
                if !read.rows.is_empty() {
                    break;
                }
            }
        }
        Ok(Some(read))
    }
}

impl PrometheusSource {
    async fn query_range(&self, query: &str, period: &Period) -> Result<Value> {
        let length = period.end - period.start;
        let step = (length / MOST_POINTS).max(SHORTEST_STEP).ceil();
        let numbers = [
            ("start", period.start),
            ("end", period.end),
            ("step", step),
            ("timeout", LONGEST_WAIT.as_secs_f64()),
            ("limit", (MOST_SERIES + 1) as f64),
        ];
        let path = ["api", "v1", "query_range"];
        let fill = |get: RequestBuilder| get.query(&[("query", query)]).query(&numbers);
        self.server.ask(Method::GET, &path, fill).await
    }

    /// Adds a reply's series to `read`. Without a `name`, each keeps its own.
    fn add_series(
        &self,
        read: &mut Read<Series>,
        reply: &Value,
        name: Option<&str>,
        period: &Period,
    ) {
        let results = items(&reply["data"]["result"]);
        if results.len() > MOST_SERIES || !items(&reply["warnings"]).is_empty() {
            read.is_cut = true;
        }
        for result in results.iter().take(MOST_SERIES) {
            read.rows.extend(self.series(result, name, period));
        }
    }

    fn series(&self, result: &Value, name: Option<&str>, period: &Period) -> Option<Series> {
        let labels = &result["metric"];
        // A histogram's buckets are counts, whatever its name says that they measure.
        if !labels["le"].is_null() {
            return None;
        }
        let label = |field| {
            let names = self.server.fields.names(field);
            let value = names.into_iter().find_map(|name| labels[name].as_str());
            value.map(str::to_owned)
        };
        let points = items(&result["values"]).iter().filter_map(point);
        Some(Series {
            service: label(Field::Service)?,
            metric: name.or(labels["__name__"].as_str())?.to_owned(),
            host: label(Field::Host),
            points: points.filter(|(time, _)| period.contains(time)).collect(),
        })
    }
}

/// A sample's time and value, if the value is a usable number.
fn point(sample: &Value) -> Option<(f64, f64)> {
    let time = sample[0].as_f64()?;
    let value: f64 = sample[1].as_str()?.parse().ok()?;
    (value.abs() < 1e100).then_some((time, value))
}
