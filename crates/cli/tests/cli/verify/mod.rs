//! `verify`, on small synthetic systems: `web` calls `api` and `search`, and `api` calls `db`.

mod arrivals;
mod causes;
mod flow;
mod generator;
mod grading;
mod harmless;
mod kubernetes;
mod models;
mod properties;
mod rules;
mod sources;
mod traces;

use serde_json::{Value, json};

use crate::support::*;

/// The window is the ten minutes from here.
pub const START: i64 = NEW_YEAR + 10 * 86_400;

pub fn case(blamed: &str, more: Value) -> Value {
    let mut conclusion = json!({
        "summary": format!("Probably {blamed}."),
        "object": blamed,
        "category": "dependency",
        "confidence": 0.5,
    });
    merge(&mut conclusion, &more);
    json!({
        "alert": {
            "id": "a1",
            "text": "Slow",
            "object": "web",
            "signal": "latency",
            "window": {"start": iso(START), "end": iso(START + 600)},
        },
        "conclusion": conclusion,
    })
}

/// Each of `raised` is a service's metric that is ten times its usual in the window.
pub fn metrics(raised: &[&str]) -> String {
    let mut table = "time,service,metric,value\n".to_owned();
    for (minute, service, metric) in (-30..10).flat_map(|minute| {
        ["web", "api", "db", "search", "batch"]
            .into_iter()
            .flat_map(move |service| ["latency", "cpu"].map(|metric| (minute, service, metric)))
    }) {
        let factor = if minute >= 0 && raised.contains(&format!("{service} {metric}").as_str()) {
            10.0
        } else {
            1.0
        };
        table += &format!(
            "{},{service},{metric},{}\n",
            iso(START + 60 * minute),
            (8.5 + (minute % 3) as f64 / 2.0) * factor
        );
    }
    table
}

pub fn logs(service: &str, error: &str) -> String {
    let line = |minute: i64| {
        format!(
            "{},{service},h{},{}\n",
            iso(START + 60 * minute),
            minute.abs() % 2,
            if minute < 0 {
                "INFO,served".to_owned()
            } else {
                format!("ERROR,{error}")
            }
        )
    };
    "time,service,host,level,message\n".to_owned() + &(-30..10).map(line).collect::<String>()
}

pub const SICK_DB: [&str; 4] = ["db cpu", "db latency", "api latency", "web latency"];

impl Desk {
    pub fn with_system(raised: &[&str]) -> Self {
        let desk = Self::new();
        desk.write("metrics.csv", metrics(raised));
        desk.write(
            "dependencies.csv",
            "caller,callee\nweb,api\nweb,search\napi,db\n",
        );
        desk
    }

    #[track_caller]
    pub fn verified(&self, case: &Value, flags: &str) -> Value {
        self.write("case.json", case.to_string());
        self.json(&format!("verify case.json --data . {flags}"))
    }
}

pub fn outcome(artifact: &Value) -> String {
    ["relation", "object", "category"]
        .map(|key| artifact[key].as_str().unwrap_or("-"))
        .join(" ")
}

pub fn question<'a>(artifact: &'a Value, words: &str) -> &'a Value {
    let found = artifact["questions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|question| question["assertion"].as_str().unwrap().contains(words));
    found.unwrap_or_else(|| panic!("no question about {words} in {artifact:#}"))
}

pub fn excerpt(question: &Value) -> &str {
    question["evidence"]["excerpt"].as_str().unwrap()
}

/// The state of one test of a service.
pub fn state_of<'a>(artifact: &'a Value, test: &str, service: &str) -> &'a str {
    let mut questions = artifact["questions"].as_array().unwrap().iter();
    let found =
        questions.find(|question| question["test"] == test && question["object"] == service);
    let found = found.unwrap_or_else(|| panic!("no test {test} of {service} in {artifact:#}"));
    found["state"].as_str().unwrap()
}
