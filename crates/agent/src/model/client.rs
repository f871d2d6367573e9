//! Sends a conversation to a model, and reads its reply.

use probative_core::text::excerpt;
use probative_core::{Error, Result};
use probative_net::{CallError, Client, Method, Reply, Url, public_form};
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use super::credentials::Credentials;
use super::settings::ModelSettings;
use super::wire::{self, Format, Options};
use super::{Chat, Said, Stop, fault};
use crate::purpose::Purpose;

/// A model at its provider's address.
pub struct ChatModel {
    client: Client,
    url: Url,
    credentials: Credentials,
    format: &'static dyn Format,
    pub(super) options: Options,
}

impl ChatModel {
    pub async fn connect(settings: &ModelSettings, purpose: Purpose) -> Result<Self> {
        let format = wire::format_of(settings)?;
        let base = settings.endpoint()?;
        let credentials = match purpose {
            Purpose::Ask => Credentials::from_env(settings)?,
            Purpose::Preview => Credentials::None,
        };
        Ok(Self {
            client: Client::new(&base, &settings.access)?.scrubbing(credentials.secrets()),
            url: with_path(base, &format.path(&settings.model)),
            credentials,
            format,
            options: Options::new(settings),
        })
    }

    /// Where the request would go, and its exact body.
    pub async fn preview(&self, chat: &Chat) -> Result<(String, String)> {
        let body = self.format.request(chat, &self.options)?;
        Ok((format!("POST {}", public_form(&self.url)), body))
    }

    /// One attempt. An error inside a reply is an error like any other.
    pub async fn ask(&self, chat: &Chat) -> Result<Said, CallError> {
        let said = self.exchange(chat).await?;
        match said.stop {
            Stop::Failed(error) => Err(error),
            _ => Ok(said),
        }
    }

    /// One attempt, for a caller that also wants what the model said before its provider failed.
    pub async fn exchange(&self, chat: &Chat) -> Result<Said, CallError> {
        let body = self
            .format
            .request(chat, &self.options)
            .map_err(Error::from)?;
        let mut post = self
            .client
            .request(Method::POST, self.url.clone())
            .header(CONTENT_TYPE, "application/json");
        for (name, value) in self.format.headers() {
            post = post.header(*name, *value);
        }
        let post = post
            .headers(self.credentials.headers(&self.url, &body)?)
            .body(body);
        let reply = self.client.exchange(post).await?;
        let mut said = self.read(&reply)?;
        said.examine_text(&chat.tools, |tag| chat.was_shown(tag));
        if said.model.is_empty() {
            said.model.clone_from(&self.options.model);
        }
        Ok(said)
    }

    fn read(&self, reply: &Reply) -> Result<Said, CallError> {
        if !reply.status.is_success() {
            return Ok(Said::new(fault::of_status(reply)));
        }
        let unreadable = |cause: serde_json::Error| {
            let cause = excerpt(&cause.to_string(), 100);
            let body = excerpt(&reply.body, 200);
            CallError::permanent(format!(
                "the reply is not in the provider's format ({cause}): {body}"
            ))
        };
        let document: Value = serde_json::from_str(&reply.body).map_err(unreadable)?;
        let said = self.format.read(&document, &self.options);
        let Some(stop) = fault::within_reply(&document, &reply.headers) else {
            return said.map_err(unreadable);
        };
        Ok(match said {
            Ok(partial) => Said { stop, ..partial },
            Err(_) => Said::new(stop),
        })
    }
}

/// Consoles show the whole address of a call, so a base that already ends with the path is left as it is.
fn with_path(mut base: Url, path: &str) -> Url {
    let ending = format!("/{path}");
    let stem = base.path().trim_end_matches('/');
    let whole = format!("{}{ending}", stem.strip_suffix(&ending).unwrap_or(stem));
    base.set_path(&whole);
    base
}
