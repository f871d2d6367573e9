//! A Splunk search job, from its start to its last result.

use std::time::{Duration, Instant};

use probative_core::text::{excerpt, scalar};
use probative_core::{Error, Result};
use probative_net::{Method, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use crate::api::Api;
use crate::record::Members;

const NEEDS: &str = "the capability search, and read access to the notable index and its lookups (the role ess_user has them)";
const JSON: (&str, &str) = ("output_mode", "json");
const PAGE: &str = "2000";
const LONGEST_SEARCH: Duration = Duration::from_secs(2 * 3600);
const ENDED_BADLY: [&str; 6] = [
    "FAILED",
    "INTERNAL_CANCEL",
    "USER_CANCEL",
    "BAD_INPUT_CANCEL",
    "QUIT",
    "PAUSE",
];

pub(super) struct Job<'a> {
    api: &'a Api,
    route: Vec<String>,
    offset: u64,
    pub result_count: u64,
}

/// Splunk reports failures, and results that it cut short, in messages under HTTP 200.
pub(super) fn check_messages(messages: &Value) -> Result<()> {
    let listed = messages.as_array().into_iter().flatten().map(|message| {
        (
            message["type"].as_str().unwrap_or_default(),
            message["text"].to_string(),
        )
    });
    let by_type = messages
        .as_object()
        .into_iter()
        .flatten()
        .map(|(kind, texts)| (kind.as_str(), texts.to_string()));
    let is_failure = |(kind, text): &(&str, String)| {
        let is_short = ["incomplete", "truncated", "finalized"]
            .iter()
            .any(|word| text.to_lowercase().contains(word));
        matches!(kind.to_uppercase().as_str(), "FATAL" | "ERROR")
            || (is_short && !kind.eq_ignore_ascii_case("debug"))
    };
    match listed.chain(by_type).find(is_failure) {
        Some((kind, text)) => Err(Error::unavailable(format!(
            "the search is not whole: {kind} {}",
            excerpt(&text, 400)
        ))),
        None => Ok(()),
    }
}

impl<'a> Job<'a> {
    /// Starts a search, and waits until it is done.
    pub async fn run(api: &'a Api, search: &str, bounds: &[(&str, &str)]) -> Result<Self> {
        let form = [
            &[("search", search), JSON, ("max_count", "100000000")],
            bounds,
        ]
        .concat();
        let start = async |route: &[&str]| {
            api.send(Method::POST, &api.url(route, &[]), NEEDS, |post| {
                post.form(&form)
            })
            .await
        };
        let mut route = vec!["services", "search", "v2", "jobs"];
        let reply = match start(&route).await {
            // Before 9.0.1 there is no v2.
            Err(error) if error.status == Some(StatusCode::NOT_FOUND) => {
                route.remove(2);
                start(&route).await
            }
            reply => reply,
        };
        let started: Value = reply?.json()?;
        check_messages(&started["messages"])?;
        let sid = scalar(&started["sid"])
            .ok_or_else(|| Error::unavailable("the reply names no search job"))?;
        let mut job = Self {
            api,
            route: route.into_iter().map(str::to_owned).chain([sid]).collect(),
            offset: 0,
            result_count: 0,
        };
        job.result_count = job.wait().await?;
        Ok(job)
    }

    async fn get<T: serde::de::DeserializeOwned>(
        &self,
        below: Option<&str>,
        query: &[(&str, &str)],
    ) -> Result<T> {
        let route: Vec<&str> = self.route.iter().map(String::as_str).chain(below).collect();
        Ok(self
            .api
            .get(&self.api.url(&route, query), NEEDS)
            .await?
            .json()?)
    }

    async fn wait(&self) -> Result<u64> {
        let (started, mut pause) = (Instant::now(), Duration::from_millis(50));
        while started.elapsed() < LONGEST_SEARCH {
            let status: Value = self.get(None, &[JSON]).await?;
            let job = &status["entry"][0]["content"];
            check_messages(&job["messages"])?;
            let is_set = |flag: &str| {
                scalar(&job[flag]).is_some_and(|value| value == "true" || value == "1")
            };
            match job["dispatchState"].as_str() {
                None => return Err(Error::unavailable("the search job has no state")),
                Some(state) if ENDED_BADLY.contains(&state) || is_set("isFailed") => {
                    return Err(Error::unavailable(format!("the search ended as {state}")));
                }
                Some("DONE") if is_set("isFinalized") => {
                    return Err(Error::unavailable(
                        "the search was stopped before its end, perhaps by the role's time or disk quota",
                    ));
                }
                Some("DONE") => {
                    let count = scalar(&job["resultCount"]).and_then(|count| count.parse().ok());
                    return count
                        .ok_or_else(|| Error::unavailable("the search job has no resultCount"));
                }
                Some(_) => tokio::time::sleep(pause).await,
            }
            pause = (pause * 2).min(Duration::from_secs(3));
        }
        Err(Error::unavailable(
            "the search was not done within two hours; set lookback_days, or narrow the window",
        ))
    }

    pub async fn next_page(&mut self) -> Result<Option<Vec<Members>>> {
        #[derive(Deserialize)]
        struct Page {
            #[serde(default)]
            messages: Value,
            #[serde(default)]
            results: Vec<Members>,
        }
        if self.offset >= self.result_count {
            return Ok(None);
        }
        let page: Page = self
            .get(
                Some("results"),
                &[JSON, ("count", PAGE), ("offset", &self.offset.to_string())],
            )
            .await?;
        check_messages(&page.messages)?;
        if page.results.is_empty() {
            return Err(Error::unavailable(format!(
                "the search has {} results, but gave only {}",
                self.result_count, self.offset
            )));
        }
        self.offset += page.results.len() as u64;
        Ok(Some(page.results))
    }
}
