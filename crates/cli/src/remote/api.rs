//! Calls to a server, with the key from the environment.

use probative_core::text::excerpt;
use probative_core::{Error, Result};
use probative_net::{
    Access, CallError, Client, Method, RequestBuilder, Secret, Url, parse_url, with_retries,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Enough to outlast a restart of the server.
const RETRIES: u32 = 6;

pub(super) struct Api {
    client: Client,
    key: Secret,
}

#[derive(Default, Deserialize)]
struct Problem {
    error: Cause,
}

#[derive(Default, Deserialize)]
struct Cause {
    message: String,
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes)
        .map_err(|_| Error::unavailable("the reply is not Probative's; check --server"))
}

impl Api {
    pub fn connect(address: &str) -> Result<Self> {
        let url = parse_url(address).map_err(|error| error.in_option("server"))?;
        let client = Client::new(&url, &Access::default())
            .map_err(|_| Error::input("--server must be https://, or http:// on this machine"))?;
        let key = Secret::from_env("PROBATIVE_API_KEY", "your key for the server")?;
        Ok(Self { client, key })
    }

    /// The first part of `path` is ours, and each of the others is escaped as one segment.
    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.client.base().clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments
                .pop_if_empty()
                .extend(path[0].split('/'))
                .extend(&path[1..]);
        }
        url
    }

    /// One attempt. The outer error is worth another, and the inner one is the server's last word.
    async fn attempt(&self, request: RequestBuilder) -> Result<Result<Vec<u8>>, CallError> {
        let origin = self.client.base().origin().ascii_serialization();
        let unreached = |_| CallError::transient(format!("the server at {origin} does not answer"));
        let reply = request
            .bearer_auth(self.key.expose())
            .send()
            .await
            .map_err(unreached)?;
        let status = reply.status();
        let bytes = reply.bytes().await.map_err(unreached)?;
        if status.is_success() {
            return Ok(Ok(bytes.to_vec()));
        }
        let problem: Problem = serde_json::from_slice(&bytes).unwrap_or_default();
        let message = format!(
            "the server said {}: {}",
            status.as_u16(),
            excerpt(&problem.error.message, 2000)
        );
        match status.as_u16() {
            429 | 502..=504 => Err(CallError::transient(message)),
            401 | 403 | 500.. => Ok(Err(Error::unavailable(message))),
            _ => Ok(Err(Error::input(message))),
        }
    }

    pub async fn bytes(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, String)],
        body: Option<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let url = self.url(path);
        let attempt = || {
            let request = self
                .client
                .request(method.clone(), url.clone())
                .query(query);
            self.attempt(request.body(body.clone().unwrap_or_default()))
        };
        with_retries(RETRIES, attempt).await?
    }

    pub async fn json<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, String)],
        body: Option<Vec<u8>>,
    ) -> Result<T> {
        parse(&self.bytes(method, path, query, body).await?)
    }

    /// Starts a run. It sends an idempotency key, so that a retry cannot start a second one.
    pub async fn start<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<T> {
        let url = self.url(&[path]);
        let idempotency_key = uuid::Uuid::new_v4().to_string();
        let attempt = || {
            let request = self.client.request(Method::POST, url.clone());
            self.attempt(
                request
                    .header("idempotency-key", &idempotency_key)
                    .json(&body),
            )
        };
        parse(&with_retries(RETRIES, attempt).await??)
    }
}
