//! An agent's address, with the headers and credentials that each request to it carries.

use std::collections::VecDeque;
use std::sync::Mutex;

use probative_core::text::quoted;
use probative_core::{Error, Result, lock};
use probative_net::{
    CallError, Client, Failure, HeaderMap, Method, Reply, RequestBuilder, Secret, StatusCode, Url,
};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};

use crate::oauth::OAuthClient;
use crate::purpose::Purpose;
use crate::settings::HttpSettings;
use crate::transport::AgentProtocol;

/// An agent may echo a token after it was renewed, so this many of the latest are blanked out.
const TOKENS_REMEMBERED: usize = 16;

pub struct Endpoint {
    /// It knows nothing of OAuth, so an agent is called through [`Self::exchange`] or [`Self::send`].
    pub client: Client,
    headers: HeaderMap,
    oauth: Option<OAuthClient>,
    /// The tokens that the agent was sent, with the newest last.
    tokens: Mutex<VecDeque<Secret>>,
}

pub fn header_name(name: &str) -> Result<HeaderName> {
    name.parse()
        .map_err(|_| Error::input(format!("{} is not a header's name", quoted(name))))
}

fn plain_headers(settings: &HttpSettings) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if let Some(kind) = settings.request_format.content_type() {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    }
    for (name, value) in &settings.headers {
        let value = value.parse().map_err(|_| {
            Error::input(format!("the header {} has an invalid value", quoted(name)))
        })?;
        headers.insert(header_name(name)?, value);
    }
    Ok(headers)
}

fn with_bearer(request: RequestBuilder, token: &Secret) -> Result<RequestBuilder> {
    let header = (AUTHORIZATION, token.header("Bearer ")?);
    Ok(request.headers(HeaderMap::from_iter([header])))
}

impl Endpoint {
    pub fn connect(settings: &HttpSettings, purpose: Purpose) -> Result<Self> {
        if settings.token_env.is_some() && settings.oauth.is_some() {
            return Err(Error::input(
                "the agent has both token_env and an OAuth client; give it only one",
            ));
        }
        let client = if settings.protocol == AgentProtocol::WebSocket {
            Client::for_upgrades(&settings.url, &settings.access)?
        } else {
            Client::new(&settings.url, &settings.access)?
        };
        let mut endpoint = Self {
            client,
            headers: plain_headers(settings)?,
            oauth: None,
            tokens: Mutex::default(),
        };
        if purpose == Purpose::Ask {
            endpoint.read_credentials(settings)?;
        }
        Ok(endpoint)
    }

    fn read_credentials(&mut self, settings: &HttpSettings) -> Result<()> {
        for (name, variable) in &settings.secret_headers {
            let value = Secret::from_env(variable, "a registered agent's header")?;
            self.headers.insert(header_name(name)?, value.header("")?);
        }
        if let Some(variable) = &settings.token_env {
            let token = Secret::from_env(variable, "the agent's token")?;
            match &settings.token_header {
                Some(name) => self.headers.insert(header_name(name)?, token.header("")?),
                None => self.headers.insert(AUTHORIZATION, token.header("Bearer ")?),
            };
            self.remember(&token);
            self.client = self.client.clone().scrubbing([token]);
        }
        if let Some(oauth) = &settings.oauth {
            let secret = Secret::from_env(&oauth.client_secret_env, "the agent's client secret")?;
            self.oauth = Some(OAuthClient::new(oauth, secret, &settings.access)?);
        }
        Ok(())
    }

    pub fn url(&self) -> &Url {
        self.client.base()
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client
            .request(method, url)
            .headers(self.headers.clone())
    }

    /// Makes one attempt, and returns the reply whatever its status.
    pub async fn exchange(&self, request: RequestBuilder) -> Result<Reply, CallError> {
        let attempt = |request| async {
            let mut reply = self.client.exchange(request).await?;
            reply.body = self.scrub(reply.body);
            Ok((reply.status, reply))
        };
        self.signed_in(request, attempt).await
    }

    /// Makes one attempt. Any status but 2xx is an error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply, CallError> {
        let reply = self.exchange(request).await?;
        if reply.status.is_success() {
            return Ok(reply);
        }
        Err(CallError::from_status(reply.status, &reply.headers, &reply.body).refuse_long_wait())
    }

    /// Blanks the agent's tokens out of what it said. A text that was joined from pieces needs this again.
    pub fn scrub(&self, mut text: String) -> String {
        let tokens = lock(&self.tokens);
        for token in tokens.iter() {
            text = token.scrub(text);
        }
        text
    }

    fn remember(&self, token: &Secret) {
        let mut tokens = lock(&self.tokens);
        if tokens.iter().any(|known| known.expose() == token.expose()) {
            return;
        }
        if tokens.len() == TOKENS_REMEMBERED {
            tokens.pop_front();
        }
        tokens.push_back(token.clone());
    }

    /// Sends a request once, or twice if its OAuth token turns out to need renewing.
    pub(crate) async fn signed_in<T, F>(
        &self,
        request: RequestBuilder,
        attempt: impl Fn(RequestBuilder) -> F,
    ) -> Result<T, CallError>
    where
        F: Future<Output = Result<(StatusCode, T), CallError>>,
    {
        let Some(oauth) = &self.oauth else {
            return Ok(attempt(request).await?.1);
        };
        let spare = request.try_clone();
        // The caller's own retries cover an issuer that is down.
        let token = oauth.token(None, 0).await?;
        self.remember(&token);
        let (status, reply) = attempt(with_bearer(request, &token)?).await?;
        let Some(spare) = spare.filter(|_| status == StatusCode::UNAUTHORIZED) else {
            return Ok(reply);
        };

        let renewed = oauth.token(Some(&token), 0).await?;
        self.remember(&renewed);
        let (status, reply) = attempt(with_bearer(spare, &renewed)?).await?;
        if status == StatusCode::UNAUTHORIZED {
            return Err(CallError::new(
                Failure::Fatal,
                "it answered HTTP 401 to a token that was just granted; check scope and token_url",
            ));
        }
        Ok(reply)
    }
}
