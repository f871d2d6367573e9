use probative_core::Result;
use probative_core::text::scalar;
use probative_history::value_at;
use probative_net::Method;
use serde_json::{Value, json};

use super::{LONGEST_WAIT, MOST_LINES, Server, list};
use crate::settings::Field;
use crate::{LogLine, Period, Read};

impl Server {
    /// The newest lines whose `field` has this value.
    pub async fn elasticsearch_lines(
        &self,
        field: &str,
        value: &str,
        period: &Period,
    ) -> Result<Read<LogLine>> {
        let (times, [from, to]) = (
            self.settings.names(Field::Time),
            [period.start, period.end].map(|time| (time * 1e3) as i64),
        );
        let any =
            |clauses: Vec<Value>| json!({"bool": {"should": clauses, "minimum_should_match": 1}});
        // A field that was mapped by default is matched exactly only through its keyword.
        let is_named = any([field.to_owned(), format!("{field}.keyword")]
            .map(|field| json!({"term": {field: value}}))
            .into());
        let is_within = any(times
            .iter()
            .map(
                |time| json!({"range": {*time: {"gte": from, "lt": to, "format": "epoch_millis"}}}),
            )
            .collect());
        let sort: Vec<Value> = times
            .iter()
            .map(|time| json!({*time: {"order": "desc", "unmapped_type": "date", "numeric_type": "date"}}))
            .collect();
        let fields = [Field::Service, Field::Host, Field::Level, Field::Message]
            .map(|field| self.settings.names(field))
            .concat();
        let body = json!({
            "size": MOST_LINES, "timeout": format!("{}s", LONGEST_WAIT.as_secs() - 5), "track_total_hits": false, "_source": fields,
            "query": {"bool": {"filter": [is_named, is_within]}}, "sort": sort,
        });
        let path = [
            self.settings.index.as_deref().unwrap_or_default(),
            "_search",
        ];
        let reply = self
            .ask(Method::POST, &path, |request| request.json(&body))
            .await?;
        let line = |hit: &Value| {
            let source = hit["_source"].as_object()?;
            let text = |name: &str| value_at(source, name).and_then(scalar);
            let cell = |field| self.settings.names(field).into_iter().find_map(text);
            let time = list(&hit["sort"])
                .iter()
                .filter_map(Value::as_f64)
                .map(|millis| millis / 1e3)
                .find(|time| period.contains(time))?;
            // On an analysed field, the term `api` also finds `api-gateway`.
            text(field).filter(|found| found.eq_ignore_ascii_case(value))?;
            Some(LogLine {
                time,
                host: cell(Field::Host),
                level: cell(Field::Level).unwrap_or_default(),
                message: cell(Field::Message)?,
            })
        };
        let hits = list(&reply["hits"]["hits"]);
        let is_cut = hits.len() >= MOST_LINES
            || reply["timed_out"] == true
            || reply["_shards"]["failed"].as_u64() > Some(0);
        Ok(Read {
            is_cut,
            ..Read::whole(&self.name, hits.iter().filter_map(line).collect())
        })
    }
}
