//! Traces from Tempo.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use probative_core::Result;
use probative_history::ReadOptions;
use probative_net::{Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data::Period;
use crate::fields::Field;
use crate::server::{REQUESTS_AT_ONCE, Server, ServerSettings, items};
use crate::source::{Open, Source, Storage};
use crate::traces::Traces;
use crate::traces::json::SpanReader;

const TRACES_OF_A_SEARCH: i64 = 60;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Tempo {
    #[serde(flatten)]
    server: ServerSettings,
}

impl Open for Tempo {
    fn check(&self) -> Result<()> {
        self.server.base_url()?;
        Ok(())
    }

    fn open(&self, name: &str, _: &ReadOptions) -> Result<Box<dyn Source>> {
        let server = self.server.connect(name, Field::usual_names)?;
        Ok(Box::new(TempoSource { server }))
    }
}

struct TempoSource {
    server: Server,
}

#[async_trait]
impl Source for TempoSource {
    fn storage(&self) -> Storage {
        Storage::Server
    }

    async fn traces(&self, periods: &[Period]) -> Result<Option<Arc<Traces>>> {
        let mut ids = BTreeSet::new();
        for period in periods {
            ids.extend(self.search(period).await?);
        }
        let fetches: Vec<_> = ids.iter().map(|id| self.trace(id)).collect();
        let mut replies = stream::iter(fetches).buffered(REQUESTS_AT_ONCE);
        let mut reader = SpanReader::default();
        while let Some(trace) = replies.try_next().await? {
            reader.add(&trace);
        }
        let traces = Traces::join(&self.server.name, reader.spans, true);
        Ok(Some(Arc::new(traces)))
    }
}

impl TempoSource {
    /// The ids of the first traces that the server finds in the period.
    async fn search(&self, period: &Period) -> Result<Vec<String>> {
        let numbers = [
            ("start", period.start.floor() as i64),
            ("end", period.end.ceil() as i64),
            ("limit", TRACES_OF_A_SEARCH),
        ];
        let fill = |get: RequestBuilder| get.query(&[("q", "{}")]).query(&numbers);
        let reply = self
            .server
            .ask(Method::GET, &["api", "search"], fill)
            .await?;
        let ids = items(&reply["traces"]).iter();
        let ids = ids.filter_map(|trace| trace["traceID"].as_str());
        // A search drops the leading zeros of an id.
        Ok(ids.map(|id| format!("{id:0>32}")).collect())
    }

    async fn trace(&self, id: &str) -> Result<Value> {
        let as_json = |get: RequestBuilder| get.header("accept", "application/json");
        let path = ["api", "traces", id];
        self.server.ask(Method::GET, &path, as_json).await
    }
}
