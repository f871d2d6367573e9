//! What the live servers share: one origin, a time limit, and values that stay values.

mod elasticsearch;
mod loki;
mod prometheus;

use std::time::Duration;

use probative_core::{Error, Result, limits};
use probative_net::{Access, Client, Method, RequestBuilder, Secret, parse_url, with_retries};
use serde_json::Value;

use crate::SourceSettings;

const LONGEST_WAIT: Duration = Duration::from_secs(30);
const RETRIES: u32 = 1;
/// Loki's own default limit, and half of Elasticsearch's.
const MOST_LINES: usize = 5000;

pub(crate) struct Server {
    pub name: String,
    pub settings: SourceSettings,
    client: Client,
    secret: Option<Secret>,
}

/// A string literal of PromQL and LogQL, which take Go's escapes. JSON's are among those.
fn literal(value: &str) -> String {
    Value::from(value).to_string()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Server {
    pub fn connect(name: &str, settings: &SourceSettings) -> Result<Self> {
        let access = Access {
            allow_http: settings.allow_http,
            ca_file: settings.ca_file.clone(),
            proxy: settings.proxy.clone(),
        };
        let secret = settings
            .token_env
            .as_deref()
            .map(|variable| Secret::from_env(variable, "the source's token"))
            .transpose()?;
        let client = Client::new(
            &parse_url(settings.base_url.as_deref().unwrap_or_default())?,
            &access,
        )?;
        let client = client
            .scrubbing(secret.clone())
            .with_reply_limit(64 * limits::MIB);
        Ok(Self {
            name: name.to_owned(),
            settings: settings.clone(),
            client,
            secret,
        })
    }

    async fn ask(
        &self,
        method: Method,
        path: &[&str],
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value> {
        let mut url = self.client.base().clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let send = || {
            let request = self.settings.headers.iter().fold(
                self.client.request(method.clone(), url.clone()),
                |request, (name, value)| request.header(name, value),
            );
            self.client.send(fill(
                match (
                    &self.settings.username,
                    self.secret.as_ref().map(Secret::expose),
                ) {
                    (Some(user), password) => request.basic_auth(user, password),
                    (None, Some(token)) => request.bearer_auth(token),
                    (None, None) => request,
                },
            ))
        };
        let reply = tokio::time::timeout(LONGEST_WAIT, with_retries(RETRIES, send)).await;
        let reply = reply.map_err(|_| {
            Error::unavailable(format!("no answer within {} s", LONGEST_WAIT.as_secs()))
        });
        reply
            .and_then(|reply| Ok(reply?.json()?))
            .map_err(|error| error.at(&self.name))
    }
}
