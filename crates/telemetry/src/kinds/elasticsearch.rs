//! Logs from Elasticsearch or OpenSearch.

use async_trait::async_trait;
use probative_core::text::scalar;
use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_history::value_at;
use probative_net::settings::SecretName;
use probative_net::{Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::data::{Period, Read, Subject};
use crate::fields::Field;
use crate::lines::{LogLine, RawLine};
use crate::server::{LONGEST_WAIT, MOST_LINES, Server, ServerSettings, items};
use crate::source::{Open, Source, Storage};

/// Where the Elastic Common Schema keeps a stack trace.
const STACK_TRACE: &str = "error.stack_trace";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Elasticsearch {
    #[serde(flatten)]
    server: ServerSettings,
    /// Elasticsearch: the index, alias or pattern.
    index: Option<String>,
    /// Elasticsearch: the variable that holds an API key, in its `encoded` form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    api_key_env: Option<SecretName>,
}

fn usual_names(field: Field) -> [&'static str; 2] {
    match field {
        Field::Service => ["service.name", "service"],
        Field::Host => ["host.name", "host"],
        Field::Level => ["log.level", "level"],
        other => other.usual_names(),
    }
}

impl Open for Elasticsearch {
    fn check(&self) -> Result<()> {
        self.server.base_url()?;
        if self.index.is_none() {
            return Err(Error::input("it needs an index"));
        }
        if self.api_key_env.is_some() && self.server.has_credentials() {
            return Err(Error::input(
                "give api_key_env alone, without token_env or username",
            ));
        }
        Ok(())
    }

    fn open(&self, name: &str, _: &ReadOptions) -> Result<Box<dyn Source>> {
        let server = match &self.api_key_env {
            Some(key) => self.server.connect_with_api_key(name, usual_names, key)?,
            None => self.server.connect(name, usual_names)?,
        };
        Ok(Box::new(ElasticsearchSource {
            server,
            index: self.index.clone().unwrap_or_default(),
        }))
    }
}

struct ElasticsearchSource {
    server: Server,
    index: String,
}

#[async_trait]
impl Source for ElasticsearchSource {
    fn storage(&self) -> Storage {
        Storage::Server
    }

    async fn logs(&self, subject: Subject<'_>, period: &Period) -> Result<Option<Read<LogLine>>> {
        let search = |field, value| self.newest_lines(field, value, period);
        let read = self.server.search_logs(subject, search).await?;
        Ok(Some(read))
    }
}

fn any_of(clauses: &[Value]) -> Value {
    json!({"bool": {"should": clauses, "minimum_should_match": 1}})
}

impl ElasticsearchSource {
    /// The newest lines whose `field` has this value.
    async fn newest_lines(
        &self,
        field: &str,
        value: &str,
        period: &Period,
    ) -> Result<Read<RawLine>> {
        let body = self.search_body(field, value, period);
        let path = [self.index.as_str(), "_search"];
        let fill = |post: RequestBuilder| post.json(&body);
        let reply = self.server.ask(Method::POST, &path, fill).await?;
        let hits = items(&reply["hits"]["hits"]);
        let lines = hits
            .iter()
            .filter_map(|hit| self.line(hit, field, value, period));
        let mut read = Read::whole(&self.server.name, lines.collect());
        read.is_cut = hits.len() >= MOST_LINES
            || reply["timed_out"] == true
            || reply["_shards"]["failed"].as_u64() > Some(0);
        Ok(read)
    }

    fn search_body(&self, field: &str, value: &str, period: &Period) -> Value {
        // A field that was mapped by default is matched exactly only through its keyword.
        let keyword = format!("{field}.keyword");
        let is_named = [
            json!({"term": {field: value}}),
            json!({"term": {keyword: value}}),
        ];
        let range = json!({
            "gte": (period.start * 1e3) as i64,
            "lt": (period.end * 1e3) as i64,
            "format": "epoch_millis",
        });
        let newest_first = json!({
            "order": "desc",
            "unmapped_type": "date",
            "numeric_type": "date",
        });
        let mut is_within = Vec::new();
        let mut sort = Vec::new();
        for time in self.server.fields.names(Field::Time) {
            is_within.push(json!({"range": {time: range}}));
            sort.push(json!({time: newest_first}));
        }
        let mut returned = vec![STACK_TRACE];
        for wanted in [Field::Service, Field::Host, Field::Level, Field::Message] {
            returned.extend(self.server.fields.names(wanted));
        }
        json!({
            "size": MOST_LINES,
            "timeout": format!("{}s", LONGEST_WAIT.as_secs() - 5),
            "track_total_hits": false,
            "_source": returned,
            "query": {"bool": {"filter": [any_of(&is_named), any_of(&is_within)]}},
            "sort": sort,
        })
    }

    fn line(&self, hit: &Value, field: &str, value: &str, period: &Period) -> Option<RawLine> {
        let source = hit["_source"].as_object()?;
        let text = |name: &str| value_at(source, name).and_then(scalar);
        // On an analysed field, the term `api` also finds `api-gateway`.
        if !text(field)?.eq_ignore_ascii_case(value) {
            return None;
        }
        let time = items(&hit["sort"])
            .iter()
            .filter_map(Value::as_f64)
            .map(|millis| millis / 1e3)
            .find(|time| period.contains(time))?;
        let cell = |field| self.server.fields.names(field).into_iter().find_map(text);
        let mut message = cell(Field::Message)?;
        if let Some(trace) = text(STACK_TRACE) {
            message = format!("{message}\n{trace}");
        }
        Some(RawLine {
            time,
            host: cell(Field::Host).map(Into::into),
            level: cell(Field::Level).map(Into::into),
            message,
        })
    }
}
