//! Calls to a server, with the key from the environment.

use probative_core::text::excerpt;
use probative_core::{Error, Result};
use probative_net::{Access, CallError, Client, Method, Secret, parse_url, with_retries};
use serde_json::Value;

/// Enough to outlast a restart of the server.
const RETRIES: u32 = 6;

pub(super) struct Api {
    client: Client,
    key: Secret,
}

impl Api {
    pub fn connect(address: &str) -> Result<Self> {
        let client = Client::new(
            &parse_url(address).map_err(|error| error.at("--server"))?,
            &Access::default(),
        );
        let client = client
            .map_err(|_| Error::input("--server must be https://, or http:// on this machine"))?;
        Ok(Self {
            client,
            key: Secret::from_env("PROBATIVE_API_KEY", "your key for the server")?,
        })
    }

    /// The first part of `path` is ours, and the rest are escaped.
    async fn send(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, String)],
        body: Option<Vec<u8>>,
        idempotency_key: Option<String>,
    ) -> Result<Vec<u8>> {
        let mut url = self.client.base().clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments
                .pop_if_empty()
                .extend(path[0].split('/').chain(path[1..].iter().copied()));
        }
        let attempt = async || {
            let mut request = self
                .client
                .request(method.clone(), url.clone())
                .bearer_auth(self.key.expose())
                .query(query)
                .body(body.clone().unwrap_or_default());
            if let Some(key) = &idempotency_key {
                request = request
                    .header("idempotency-key", key)
                    .header("content-type", "application/json");
            }
            let unreached = |_| {
                CallError::transient(format!(
                    "the server at {} does not answer",
                    url.origin().ascii_serialization()
                ))
            };
            let reply = request.send().await.map_err(unreached)?;
            let (status, bytes) = (
                reply.status().as_u16(),
                reply.bytes().await.map_err(unreached)?,
            );
            let said = || {
                serde_json::from_slice::<Value>(&bytes)
                    .ok()
                    .and_then(|body| Some(body["error"]["message"].as_str()?.to_owned()))
            };
            let message = || {
                format!(
                    "the server said {status}: {}",
                    excerpt(&said().unwrap_or_default(), 2000)
                )
            };
            match status {
                200..300 => Ok(Ok(bytes.to_vec())),
                429 | 502..=504 => Err(CallError::transient(message())),
                401 | 403 | 500.. => Ok(Err(Error::unavailable(message()))),
                _ => Ok(Err(Error::input(message()))),
            }
        };
        with_retries(RETRIES, attempt).await?
    }

    pub async fn bytes(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, String)],
        body: Option<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        self.send(method, path, query, body, None).await
    }

    pub async fn json(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, String)],
        body: Option<Vec<u8>>,
    ) -> Result<Value> {
        parse(&self.bytes(method, path, query, body).await?)
    }

    /// A retry cannot start a second run.
    pub async fn start(&self, path: &str, body: Value) -> Result<Value> {
        parse(
            &self
                .send(
                    Method::POST,
                    &[path],
                    &[],
                    Some(body.to_string().into()),
                    Some(uuid::Uuid::new_v4().to_string()),
                )
                .await?,
        )
    }
}

fn parse(bytes: &[u8]) -> Result<Value> {
    serde_json::from_slice(bytes)
        .map_err(|_| Error::unavailable("the reply is not Probative's; check --server"))
}
