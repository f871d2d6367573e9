//! Logs from Loki.

use async_trait::async_trait;
use probative_core::Result;
use probative_history::ReadOptions;
use probative_net::{Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data::{Period, Read, Subject, timestamp};
use crate::fields::Field;
use crate::lines::{LogLine, RawLine};
use crate::server::{MOST_LINES, Server, ServerSettings, items};
use crate::source::{Open, Source, Storage};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Loki {
    #[serde(flatten)]
    server: ServerSettings,
}

fn usual_names(field: Field) -> [&'static str; 2] {
    match field {
        Field::Service => ["service", "service_name"],
        Field::Host => ["host", "pod"],
        other => other.usual_names(),
    }
}

impl Open for Loki {
    fn check(&self) -> Result<()> {
        self.server.base_url()?;
        self.server.fields(usual_names).check_labels()
    }

    fn open(&self, name: &str, _: &ReadOptions) -> Result<Box<dyn Source>> {
        let server = self.server.connect(name, usual_names)?;
        Ok(Box::new(LokiSource { server }))
    }
}

struct LokiSource {
    server: Server,
}

#[async_trait]
impl Source for LokiSource {
    fn storage(&self) -> Storage {
        Storage::Server
    }

    async fn logs(&self, subject: Subject<'_>, period: &Period) -> Result<Option<Read<LogLine>>> {
        let search = |label, value| self.newest_lines(label, value, period);
        let read = self.server.search_logs(subject, search).await?;
        Ok(Some(read))
    }
}

impl LokiSource {
    /// The newest lines whose `label` has this value.
    async fn newest_lines(
        &self,
        label: &str,
        value: &str,
        period: &Period,
    ) -> Result<Read<RawLine>> {
        let nanoseconds = |time: f64| timestamp(time).as_nanosecond().to_string();
        // A string of LogQL takes Go's escapes, and JSON's are among those.
        let literal = Value::from(value).to_string();
        let parameters = [
            ("query", format!("{{{label}={literal}}}")),
            ("start", nanoseconds(period.start)),
            ("end", nanoseconds(period.end)),
            ("limit", MOST_LINES.to_string()),
            ("direction", "backward".to_owned()),
        ];
        let path = ["loki", "api", "v1", "query_range"];
        let fill = |get: RequestBuilder| get.query(&parameters);
        let reply = self.server.ask(Method::GET, &path, fill).await?;
        let mut read = Read::whole(&self.server.name, Vec::new());
        for stream in items(&reply["data"]["result"]) {
            for entry in items(&stream["values"]) {
                read.rows.extend(self.line(&stream["stream"], entry));
            }
        }
        read.is_cut = read.rows.len() >= MOST_LINES;
        Ok(read)
    }

    fn line(&self, labels: &Value, entry: &Value) -> Option<RawLine> {
        let label = |field| {
            let names = self.server.fields.names(field);
            let value = names.into_iter().find_map(|name| labels[name].as_str());
            value.map(Into::into)
        };
        let nanoseconds: f64 = entry[0].as_str()?.parse().ok()?;
        Some(RawLine {
            time: nanoseconds / 1e9,
            host: label(Field::Host),
            level: label(Field::Level),
            message: entry[1].as_str()?.to_owned(),
        })
    }
}
