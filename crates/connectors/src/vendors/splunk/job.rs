//! A Splunk search job, from its start to its last result.

use std::time::{Duration, Instant};

use probative_core::text::{excerpt, scalar};
use probative_core::{Error, Result};
use probative_net::{CallError, Method, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use crate::api::Api;
use crate::record::Members;

const NEEDS: &str = "the capability search, and read access to the notable index and its lookups \
    (the role ess_user has them)";
const JSON: (&str, &str) = ("output_mode", "json");
const JOBS: &[&str] = &["services", "search", "v2", "jobs"];
const JOBS_BEFORE_9_0_1: &[&str] = &["services", "search", "jobs"];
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
    match messages {
        Value::Array(listed) => {
            for message in listed {
                let kind = message["type"].as_str().unwrap_or_default();
                check_message(kind, &message["text"].to_string())?;
            }
        }
        Value::Object(by_kind) => {
            for (kind, texts) in by_kind {
                check_message(kind, &texts.to_string())?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn check_message(kind: &str, text: &str) -> Result<()> {
    let lowercase = text.to_lowercase();
    let signs_of_a_cut = ["incomplete", "truncated", "finalized"];
    let is_cut = signs_of_a_cut.iter().any(|word| lowercase.contains(word));
    let is_error = matches!(kind.to_uppercase().as_str(), "FATAL" | "ERROR");
    if is_error || (is_cut && !kind.eq_ignore_ascii_case("debug")) {
        return Err(Error::unavailable(format!(
            "the search is not whole: {kind} {}",
            excerpt(text, 400)
        )));
    }
    Ok(())
}

async fn post_form(api: &Api, path: &[&str], form: &[(&str, &str)]) -> Result<Value, CallError> {
    let url = api.url(path, &[]);
    let reply = api
        .send(Method::POST, &url, NEEDS, |post| post.form(form))
        .await?;
    reply.json()
}

impl<'a> Job<'a> {
    /// Starts a search, and waits until it is done.
    pub async fn run(api: &'a Api, search: &str, bounds: &[(&str, &str)]) -> Result<Self> {
        let mut form = vec![("search", search), JSON, ("max_count", "100000000")];
        form.extend(bounds);
        let mut route = JOBS;
        let mut reply = post_form(api, route, &form).await;
        if let Err(error) = &reply
            && error.status == Some(StatusCode::NOT_FOUND)
        {
            route = JOBS_BEFORE_9_0_1;
            reply = post_form(api, route, &form).await;
        }
        let started = reply?;
        check_messages(&started["messages"])?;
        let sid = scalar(&started["sid"])
            .ok_or_else(|| Error::unavailable("the reply names no search job"))?;
        let mut route: Vec<String> = route.iter().copied().map(str::to_owned).collect();
        route.push(sid);
        let mut job = Self {
            api,
            route,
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
        let url = self.api.url(&route, query);
        Ok(self.api.get(&url, NEEDS).await?.json()?)
    }

    /// Waits until the search is done, and gives the number of its results.
    async fn wait(&self) -> Result<u64> {
        let started = Instant::now();
        let mut pause = Duration::from_millis(50);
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
                        "the search was stopped before its end, \
                         perhaps by the role's time or disk quota",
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
        let offset = self.offset.to_string();
        let query = [JSON, ("count", PAGE), ("offset", &offset)];
        let page: Page = self.get(Some("results"), &query).await?;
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
