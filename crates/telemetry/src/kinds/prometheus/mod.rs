//! Metrics from Prometheus.

mod reading;
mod recipes;

use std::collections::BTreeMap;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use probative_core::Result;
use probative_history::ReadOptions;
use probative_net::{Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::recipes::{Cookbook, Recipe};
use crate::data::{Period, Read, Series};
use crate::fields::Field;
use crate::server::{LONGEST_WAIT, REQUESTS_AT_ONCE, Server, ServerSettings, items};
use crate::source::{Open, Source, Storage};

const MOST_SERIES_OF_A_QUERY: usize = 5000;
const MOST_SERIES: usize = 20_000;
const MOST_QUERIES: usize = 300;
const MOST_POINTS: f64 = 400.0;
const SHORTEST_STEP: f64 = 30.0;
/// A rate needs two samples, and most sites take one each minute or more often.
const SHORTEST_RATE: f64 = 120.0;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Prometheus {
    #[serde(flatten)]
    server: ServerSettings,
    /// Prometheus: a name for each PromQL expression, whose series must keep the service's label. Without any, the
    /// queries are written from the names of the server's metrics.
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

fn step_of(period: &Period) -> f64 {
    let length = period.end - period.start;
    (length / MOST_POINTS).max(SHORTEST_STEP).ceil()
}

#[async_trait]
impl Source for PrometheusSource {
    fn storage(&self) -> Storage {
        Storage::Server
    }

    /// No value from a case goes into a query.
    async fn metrics(&self, period: &Period, only: Option<&str>) -> Result<Option<Read<Series>>> {
        let mut recipes = self.recipes(period).await?;
        recipes.retain(|recipe| only.is_none_or(|metric| metric.starts_with(&recipe.name)));
        let mut read = Read::whole(&self.server.name, Vec::new());
        read.is_cut = recipes.len() > MOST_QUERIES;
        recipes.truncate(MOST_QUERIES);
        let queries: Vec<_> = recipes
            .iter()
            .map(|recipe| self.follow(recipe, period))
            .collect();
        let mut parts = stream::iter(queries).buffered(REQUESTS_AT_ONCE);
        while let Some(part) = parts.try_next().await? {
            read.is_cut |= part.is_cut;
            read.rows.extend(part.rows);
            if read.rows.len() > MOST_SERIES {
                read.is_cut = true;
                break;
            }
        }
        Ok(Some(read))
    }
}

impl PrometheusSource {
    async fn recipes(&self, period: &Period) -> Result<Vec<Recipe>> {
        if !self.expressions.is_empty() {
            let given = self.expressions.iter();
            return Ok(given
                .map(|(name, query)| Recipe::given(name, query))
                .collect());
        }
        let path = ["api", "v1", "label", "__name__", "values"];
        let bounds = [("start", period.start), ("end", period.end)];
        let fill = |get: RequestBuilder| get.query(&bounds);
        let reply = self.server.ask(Method::GET, &path, fill).await?;
        let names = items(&reply["data"]).iter().filter_map(Value::as_str);
        let cookbook = Cookbook {
            names: names.collect(),
            fields: &self.server.fields,
            rate_seconds: step_of(period).max(SHORTEST_RATE),
        };
        Ok(cookbook.recipes())
    }

    async fn follow(&self, recipe: &Recipe, period: &Period) -> Result<Read<Series>> {
        let numbers = [
            ("start", period.start),
            ("end", period.end),
            ("step", step_of(period)),
            ("timeout", LONGEST_WAIT.as_secs_f64()),
            ("limit", (MOST_SERIES_OF_A_QUERY + 1) as f64),
        ];
        let path = ["api", "v1", "query_range"];
        let fill = |get: RequestBuilder| get.query(&[("query", &recipe.query)]).query(&numbers);
        let reply = self.server.ask(Method::GET, &path, fill).await?;
        let results = items(&reply["data"]["result"]);
        let kept = &results[..results.len().min(MOST_SERIES_OF_A_QUERY)];
        let series = reading::series_of(recipe, kept, &self.server.fields, period);
        let mut read = Read::whole(&self.server.name, series);
        read.is_cut = kept.len() < results.len() || !items(&reply["warnings"]).is_empty();
        Ok(read)
    }
}
