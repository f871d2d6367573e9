use probative_core::Result;
use probative_net::Method;
use serde_json::Value;

use super::{MOST_LINES, Server, list, literal};
use crate::settings::Field;
use crate::{LogLine, Period, Read};

impl Server {
    /// The newest lines whose `label` has this value.
    pub async fn loki_lines(
        &self,
        label: &str,
        value: &str,
        period: &Period,
    ) -> Result<Read<LogLine>> {
        let nanoseconds = |time: f64| crate::timestamp(time).as_nanosecond().to_string();
        let parameters = [
            ("query", format!("{{{label}={}}}", literal(value))),
            ("start", nanoseconds(period.start)),
            ("end", nanoseconds(period.end)),
            ("limit", MOST_LINES.to_string()),
            ("direction", "backward".to_owned()),
        ];
        let reply = self
            .ask(
                Method::GET,
                &["loki", "api", "v1", "query_range"],
                |request| request.query(&parameters),
            )
            .await?;
        let mut read = Read::whole(&self.name, Vec::new());
        for stream in list(&reply["data"]["result"]) {
            let label = |field| {
                self.settings
                    .names(field)
                    .into_iter()
                    .find_map(|name| stream["stream"][name].as_str())
                    .map(str::to_owned)
            };
            let line = |entry: &Value| {
                let (time, message) = (
                    entry[0].as_str()?.parse::<f64>().ok()? / 1e9,
                    entry[1].as_str()?.to_owned(),
                );
                Some(LogLine {
                    time,
                    host: label(Field::Host),
                    level: label(Field::Level).unwrap_or_default(),
                    message,
                })
            };
            read.rows
                .extend(list(&stream["values"]).iter().filter_map(line));
        }
        read.is_cut = read.rows.len() >= MOST_LINES;
        Ok(read)
    }
}
