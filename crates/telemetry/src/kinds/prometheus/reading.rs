//! Turns the results of a query into the series of services.

use std::collections::BTreeMap;

use serde_json::Value;

use super::recipes::{Owner, Recipe, SERVICE_LABELS, STATUS_LABELS};
use crate::cluster::workload_in;
use crate::data::{Period, Series};
use crate::fields::{Field, FieldMap};
use crate::measure::Measure;
use crate::server::items;

/// The codes of gRPC that are the server's fault, in lower case and without underscores.
const GRPC_FAILURES: [&str; 6] = [
    "unknown",
    "deadlineexceeded",
    "resourceexhausted",
    "internal",
    "unavailable",
    "dataloss",
];

/// The rates of one service's requests at one time.
#[derive(Default)]
struct Outcomes {
    all: f64,
    failed: f64,
}

/// The values of one service and host, by the millisecond.
#[derive(Default)]
struct Totals {
    by_time: BTreeMap<i64, Outcomes>,
    has_statuses: bool,
}

fn first_label<'a>(labels: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| labels[name].as_str())
}

fn owner_of<'a>(recipe: &Recipe, labels: &'a Value, fields: &FieldMap) -> Option<&'a str> {
    match recipe.owner {
        Owner::Service => {
            // `job` often names a whole scrape, so any label that names a service goes before it.
            let (jobs, mut names): (Vec<_>, Vec<_>) = fields
                .names(Field::Service)
                .into_iter()
                .partition(|name| *name == "job" && !recipe.is_given);
            names.extend(SERVICE_LABELS);
            names.extend(jobs);
            first_label(labels, &names)
        }
        Owner::Pod => {
            let pod = labels["pod"].as_str()?;
            Some(workload_in(pod).unwrap_or(pod))
        }
        Owner::Label(name) => labels[name].as_str(),
        Owner::Node => {
            let node = first_label(labels, &["node", "instance"])?;
            Some(node.rsplit_once(':').map_or(node, |(host, _port)| host))
        }
    }
}

fn is_failure(status: &str) -> bool {
    let status = status.to_lowercase().replace('_', "");
    let is_server_error = status.len() == 3 && status.starts_with('5');
    is_server_error
        || status.contains("error")
        || status.contains("fail")
        || GRPC_FAILURES.contains(&status.as_str())
}

/// A sample's time and value, if the value is a usable number.
fn point(sample: &Value) -> Option<(f64, f64)> {
    let time = sample[0].as_f64()?;
    let value: f64 = sample[1].as_str()?.parse().ok()?;
    (value.abs() < 1e100).then_some((time, value))
}

pub(super) fn series_of(
    recipe: &Recipe,
    results: &[Value],
    fields: &FieldMap,
    period: &Period,
) -> Vec<Series> {
    let mut totals: BTreeMap<_, Totals> = BTreeMap::new();
    for (position, result) in results.iter().enumerate() {
        let labels = &result["metric"];
        // A histogram's buckets are counts, whatever its name says that they measure.
        let owner = owner_of(recipe, labels, fields).filter(|_| labels["le"].is_null());
        let Some(owner) = owner else { continue };
        let host = match recipe.owner {
            Owner::Service => first_label(labels, &fields.names(Field::Host)),
            _ => None,
        };
        // A workload's pods come and go, so their values are added up. So are the rates of a counter's statuses.
        let is_summed = recipe.has_statuses || recipe.owner == Owner::Pod;
        let key = (owner, host, (!is_summed).then_some(position));
        let own = totals.entry(key).or_default();
        let status = first_label(labels, &STATUS_LABELS).filter(|_| recipe.has_statuses);
        own.has_statuses |= status.is_some();
        let points = items(&result["values"]).iter().filter_map(point);
        for (time, value) in points.filter(|(time, _)| period.contains(time)) {
            let outcomes = own.by_time.entry((time * 1e3).round() as i64).or_default();
            outcomes.all += value;
            if status.is_some_and(is_failure) {
                outcomes.failed += value;
            }
        }
    }
    let mut all = Vec::new();
    for ((service, host, _), own) in totals {
        let series = |metric: String, measure, value: fn(&Outcomes) -> f64| {
            let points = own.by_time.iter();
            let points = points.map(|(millis, outcomes)| (*millis as f64 / 1e3, value(outcomes)));
            Series {
                service: service.to_owned(),
                metric,
                host: host.map(str::to_owned),
                points: points.filter(|(_, value)| value.is_finite()).collect(),
                measure,
                derivation: (!recipe.is_given).then(|| recipe.query.clone()),
            }
        };
        all.push(series(recipe.name.clone(), recipe.measure, |own| own.all));
        if own.has_statuses {
            let name = format!("{}:error_share", recipe.name);
            let measure = if recipe.name.contains("client") {
                Measure::ClientErrors
            } else {
                Measure::ErrorShare
            };
            all.push(series(name, Some(measure), |own| own.failed / own.all));
        }
    }
    all
}
