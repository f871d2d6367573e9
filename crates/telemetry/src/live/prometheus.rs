use probative_core::Result;
use probative_net::Method;
use serde_json::Value;

use super::{LONGEST_WAIT, Server, list};
use crate::settings::Field;
use crate::{Period, Read, Series};

const MOST_SERIES: usize = 5000;
const MOST_POINTS: f64 = 400.0;
const SHORTEST_STEP: f64 = 30.0;

impl Server {
    async fn query_range(&self, query: &str, period: &Period) -> Result<Value> {
        let step = ((period.end - period.start) / MOST_POINTS)
            .max(SHORTEST_STEP)
            .ceil();
        let numbers = [
            ("start", period.start),
            ("end", period.end),
            ("step", step),
            ("timeout", LONGEST_WAIT.as_secs_f64()),
            ("limit", (MOST_SERIES + 1) as f64),
        ];
        self.ask(Method::GET, &["api", "v1", "query_range"], |request| {
            request.query(&[("query", query)]).query(&numbers)
        })
        .await
    }

    /// Every service's series. No value of a case's goes into the query.
    pub async fn prometheus_series(&self, period: &Period) -> Result<Read<Series>> {
        let (services, hosts) = (
            self.settings.names(Field::Service),
            self.settings.names(Field::Host),
        );
        let named = self
            .settings
            .metrics
            .iter()
            .map(|(name, query)| (Some(name.as_str()), query.clone()));
        let raw = services
            .iter()
            .filter(|_| self.settings.metrics.is_empty())
            .map(|label| (None, format!("{{{label}!=\"\"}}")));
        let mut read = Read::whole(&self.name, Vec::new());
        for (name, query) in named.chain(raw).collect::<Vec<_>>() {
            if name.is_none() && !read.rows.is_empty() {
                break;
            }
            let reply = self.query_range(&query, period).await?;
            let results = list(&reply["data"]["result"]);
            read.is_cut |= results.len() > MOST_SERIES || !list(&reply["warnings"]).is_empty();
            for result in results.iter().take(MOST_SERIES) {
                let label = |names: &[&str]| {
                    names
                        .iter()
                        .find_map(|name| result["metric"][name].as_str())
                        .map(str::to_owned)
                };
                let point = |point: &Value| {
                    Some((
                        point[0].as_f64()?,
                        point[1]
                            .as_str()?
                            .parse::<f64>()
                            .ok()
                            .filter(|value| value.abs() < 1e100)?,
                    ))
                };
                let points = list(&result["values"])
                    .iter()
                    .filter_map(point)
                    .filter(|(time, _)| period.contains(time))
                    .collect();
                // A histogram's buckets are counts, whatever its name says that they measure.
                let metric = name
                    .map(str::to_owned)
                    .or_else(|| label(&["__name__"]))
                    .filter(|_| result["metric"]["le"].is_null());
                read.rows.extend(
                    label(&services)
                        .zip(metric)
                        .map(|(service, metric)| Series {
                            service,
                            metric,
                            host: label(&hosts),
                            points,
                        }),
                );
            }
        }
        Ok(read)
    }
}
