//! Requests to one vendor's API, with credentials and retries.

use probative_core::Result;
use probative_core::limits::MIB;
use probative_net::settings::Route;
use probative_net::{
    CallError, Client, HeaderMap, Method, Reply, RequestBuilder, Secret, StatusCode, Url,
    parse_url, with_retries,
};

use crate::credentials::{Credentials, REPLY_WITHIN, SignIn, required};

const PAGE_BYTES: usize = 128 * MIB;

pub(crate) struct Api {
    client: Client,
    credentials: Credentials,
    retries: u32,
}

impl Api {
    /// Prepares to call the route's `base_url`, or else the vendor's `usual_url`.
    pub fn connect(
        route: &Route,
        usual_url: Option<&'static str>,
        sign_in: &impl SignIn,
        retries: u32,
    ) -> Result<Self> {
        let base = match (&route.base_url, usual_url) {
            (None, Some(usual)) => parse_url(usual)?,
            (given, _) => required(given, "base_url")?.url()?,
        };
        Self::at(&base, route, sign_in, retries)
    }

    /// Prepares to call another server of the same site, with the same credentials.
    pub fn at(base: &Url, route: &Route, sign_in: &impl SignIn, retries: u32) -> Result<Self> {
        let client = Client::new(base, &route.access())?.with_reply_limit(PAGE_BYTES);
        Ok(Self {
            credentials: sign_in.credentials(route, base)?,
            client,
            retries,
        })
    }

    /// Sends a token bare in this header, in place of `Authorization: Bearer`.
    #[must_use]
    pub fn with_token_header(mut self, header: &'static str) -> Self {
        if let Credentials::Header { name, prefix, .. } = &mut self.credentials {
            *name = header;
            *prefix = "";
        }
        self
    }

    /// The base address with more segments and a query. Each segment and value stays one, whatever it holds.
    pub fn url(&self, segments: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.client.base().clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
            // Not every server reads + as a space. A real + has been escaped by now.
            let encoded = url.query().unwrap_or_default();
            let encoded = encoded.replace('+', "%20").replace("%24", "$");
            url.set_query(Some(&encoded));
        }
        url
    }

    /// Sends a request, with retries. A refusal's message names the permission that it `needs`.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        needs: &str,
        build: impl Fn(RequestBuilder) -> RequestBuilder + Sync,
    ) -> Result<Reply, CallError> {
        let request = || build(self.client.request(method.clone(), url.clone()));
        let reply = with_retries(self.retries, || self.send_signed_in(&request))
            .await
            .map_err(|error| explain(error, &method, url, needs))?;
        check_complete(&reply)?;
        Ok(reply)
    }

    /// Sends a write. It is tried again only if it was throttled, since after any other failure it may have been made.
    pub async fn write(
        &self,
        method: Method,
        url: &Url,
        needs: &str,
        build: impl Fn(RequestBuilder) -> RequestBuilder + Sync,
    ) -> Result<Reply, CallError> {
        let request = || build(self.client.request(method.clone(), url.clone()));
        let unless_throttled = || async {
            match self.send_signed_in(&request).await {
                Err(error) if error.status == Some(StatusCode::TOO_MANY_REQUESTS) => Err(error),
                outcome => Ok(outcome),
            }
        };
        let outcome = with_retries(self.retries, unless_throttled).await.flatten();
        outcome.map_err(|error| explain(error, &method, url, needs))
    }

    /// The bearer token that requests are sent with, if there is one.
    pub async fn token(&self) -> Result<Option<Secret>, CallError> {
        match &self.credentials {
            Credentials::Header { secret, .. } => Ok(Some(secret.clone())),
            Credentials::Basic { .. } => Ok(None),
            Credentials::OAuth(oauth) => oauth.token(None, self.retries).await.map(Some),
        }
    }

    pub async fn get(&self, url: &Url, needs: &str) -> Result<Reply, CallError> {
        self.send(Method::GET, url, needs, |request| request).await
    }

    /// Sends a POST that has no body.
    pub async fn post_empty(&self, url: &Url, needs: &str) -> Result<Reply, CallError> {
        let without_body = |post: RequestBuilder| post.header("content-length", "0");
        self.send(Method::POST, url, needs, without_body).await
    }

    /// Sends a request once, or twice if an OAuth token turns out to need renewing.
    async fn send_signed_in(
        &self,
        request: &(dyn Fn() -> RequestBuilder + Sync),
    ) -> Result<Reply, CallError> {
        let oauth = match &self.credentials {
            Credentials::Header { secret, .. } => return self.attempt(request(), secret).await,
            Credentials::Basic { password, .. } => return self.attempt(request(), password).await,
            Credentials::OAuth(oauth) => oauth,
        };
        let token = oauth.token(None, self.retries).await?;
        match self.attempt(request(), &token).await {
            Err(error) if error.status == Some(StatusCode::UNAUTHORIZED) => {
                let renewed = oauth.token(Some(&token), self.retries).await?;
                self.attempt(request(), &renewed).await
            }
            outcome => outcome,
        }
    }

    async fn attempt(&self, request: RequestBuilder, secret: &Secret) -> Result<Reply, CallError> {
        let request = match &self.credentials {
            Credentials::Header { name, prefix, .. } => {
                request.headers(secret_header(name, prefix, secret)?)
            }
            Credentials::Basic { username, .. } => {
                request.basic_auth(username, Some(secret.expose()))
            }
            Credentials::OAuth(_) => {
                request.headers(secret_header("authorization", "Bearer ", secret)?)
            }
        };
        let request = request
            .header("accept", "application/json")
            .timeout(REPLY_WITHIN);
        self.client.send(request).await.map_err(|mut error| {
            let scrub = |words: &str| secret.scrub(words.to_owned());
            error.message = error.message.map_words(scrub);
            error
        })
    }
}

fn secret_header(name: &str, prefix: &str, secret: &Secret) -> Result<HeaderMap, CallError> {
    let name = name
        .parse()
        .map_err(|_| CallError::permanent("not a header's name"))?;
    Ok(HeaderMap::from_iter([(name, secret.header(prefix)?)]))
}

/// Adds the request to an error's message, and for a refusal what would mend it.
fn explain(mut error: CallError, method: &Method, url: &Url, needs: &str) -> CallError {
    let hint = match error.status {
        Some(StatusCode::UNAUTHORIZED) => {
            ". The credentials were refused; check that they are right and have not expired"
                .to_owned()
        }
        Some(StatusCode::FORBIDDEN) => format!(". The missing permission: {needs}"),
        _ => String::new(),
    };
    let request = format!("{method} {}: ", url.path());
    error.message = probative_core::message![request, error.message, hint];
    error
}

fn check_complete(reply: &Reply) -> Result<(), CallError> {
    let warning = reply.headers.get("warning");
    let warning = warning.and_then(|value| value.to_str().ok());
    // With a Content-Range, 206 only says that this is the page that was asked for.
    let is_partial =
        reply.status == StatusCode::PARTIAL_CONTENT && !reply.headers.contains_key("content-range");
    // Graph's warning 199 names a provider that did not answer.
    let lacks_provider = warning.is_some_and(|warning| warning.starts_with("199"));
    if is_partial || lacks_provider {
        return Err(CallError::permanent(format!(
            "the reply is incomplete (HTTP {}): {}",
            reply.status.as_u16(),
            warning.unwrap_or("no reason was given")
        )));
    }
    Ok(())
}

/// Whether the server will not give this, as opposed to having failed to.
pub(crate) fn is_refusal(error: &CallError) -> bool {
    error
        .status
        .is_some_and(|status| matches!(status.as_u16(), 401 | 403 | 404))
}
