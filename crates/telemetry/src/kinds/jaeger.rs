//! Traces from Jaeger, through version 3 of its API.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_net::{Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data::{Period, timestamp};
use crate::fields::Field;
use crate::server::{REQUESTS_AT_ONCE, Server, ServerSettings, items};
use crate::source::{Open, Source, Storage};
use crate::traces::Traces;
use crate::traces::json::SpanReader;

const MOST_SERVICES: usize = 100;
const TRACES_OF_A_SEARCH: usize = 25;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Jaeger {
    #[serde(flatten)]
    server: ServerSettings,
}

impl Open for Jaeger {
    fn check(&self) -> Result<()> {
        self.server.base_url()?;
        Ok(())
    }

    fn open(&self, name: &str, _: &ReadOptions) -> Result<Box<dyn Source>> {
        let server = self.server.connect(name, Field::usual_names)?;
        Ok(Box::new(JaegerSource { server }))
    }
}

struct JaegerSource {
    server: Server,
}

#[async_trait]
impl Source for JaegerSource {
    fn storage(&self) -> Storage {
        Storage::Server
    }

    async fn traces(&self, periods: &[Period]) -> Result<Option<Arc<Traces>>> {
        let path = ["api", "v3", "services"];
        let listed = self.server.ask(Method::GET, &path, |get| get).await?;
        let services = items(&listed["services"]).iter().filter_map(Value::as_str);
        // Jaeger traces its own queries, and those belong to no alert.
        let services = services.filter(|name| !name.starts_with("jaeger"));
        let mut searches = Vec::new();
        for service in services.take(MOST_SERVICES) {
            searches.extend(periods.iter().map(|period| self.search(service, period)));
        }
        let mut replies = stream::iter(searches).buffered(REQUESTS_AT_ONCE);
        let mut reader = SpanReader::default();
        while let Some(documents) = replies.try_next().await? {
            documents.iter().for_each(|document| reader.add(document));
        }
        let traces = Traces::join(&self.server.name, reader.spans, true);
        Ok(Some(Arc::new(traces)))
    }
}

impl JaegerSource {
    async fn search(&self, service: &str, period: &Period) -> Result<Vec<Value>> {
        // Newer servers prefer other spellings, and still take these.
        let parameters = [
            ("query.service_name", service.to_owned()),
            ("query.start_time_min", timestamp(period.start).to_string()),
            ("query.start_time_max", timestamp(period.end).to_string()),
            ("query.num_traces", TRACES_OF_A_SEARCH.to_string()),
        ];
        let fill = |get: RequestBuilder| get.query(&parameters);
        let path = ["api", "v3", "traces"];
        let reply = match self.server.send(Method::GET, &path, fill).await {
            Ok(reply) => reply,
            // Some versions answer so to a search that finds nothing.
            Err(error) if error.status.is_some_and(|status| status == 404) => return Ok(Vec::new()),
            Err(error) => return Err(self.server.failure(error)),
        };
        // The reply is a stream, in which each trace may be a document of its own.
        let documents = serde_json::Deserializer::from_str(&reply.body).into_iter();
        documents.collect::<Result<_, _>>().map_err(|error| {
            let failure = Error::unavailable("the reply is not JSON").because(error);
            failure.at(&self.server.name)
        })
    }
}
