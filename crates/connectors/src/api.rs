//! Requests to one vendor's API: its credentials, their renewal, and retries.

use std::time::{Duration, Instant};

use probative_core::limits::MIB;
use probative_core::{Error, Result};
use probative_net::{
    CallError, Client, HeaderMap, Method, Reply, RequestBuilder, Secret, StatusCode, Url,
    parse_url, with_retries,
};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::settings::{ConnectorKind, ConnectorSettings, required};

const PAGE_BYTES: usize = 128 * MIB;
const REPLY_WITHIN: Duration = Duration::from_secs(300);
/// A token is renewed when this share of its life has passed.
const TOKEN_LIFE_USED: f64 = 0.9;

enum Credentials {
    /// A header's name, what stands before the secret in it, and the secret.
    Header(&'static str, &'static str, Secret),
    Basic(String, Secret),
    OAuth(Box<OAuth>),
}

struct OAuth {
    issuer: Client,
    client_id: String,
    secret: Secret,
    scope: String,
    /// With the time from which it is not to be used.
    token: Mutex<Option<(Secret, Instant)>>,
}

pub(crate) struct Api {
    client: Client,
    credentials: Credentials,
    retries: u32,
}

impl OAuth {
    /// The current token, unless it is the one that was just `refused`.
    async fn token(&self, refused: Option<&Secret>, retries: u32) -> Result<Secret, CallError> {
        #[derive(Deserialize)]
        struct Granted {
            access_token: String,
            expires_in: Option<serde_json::Value>,
        }
        let mut held = self.token.lock().await;
        let is_good = |(token, stale_at): &&(Secret, Instant)| {
            Instant::now() < *stale_at
                && refused.is_none_or(|refused| refused.expose() != token.expose())
        };
        if let Some((token, _)) = held.as_ref().filter(is_good) {
            return Ok(token.clone());
        }
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", &self.client_id),
            ("client_secret", self.secret.expose()),
            ("scope", &self.scope),
        ];
        let ask = || {
            self.issuer.send(
                self.issuer
                    .request(Method::POST, self.issuer.base().clone())
                    .timeout(REPLY_WITHIN)
                    .form(&form),
            )
        };
        let no_token = |why: String| {
            CallError::permanent(format!(
                "no token was granted ({why}); check token_url, client_id and the client secret"
            ))
        };
        let reply = with_retries(retries, ask)
            .await
            .map_err(|error| no_token(error.to_string()))?;
        let granted: Granted = reply
            .json()
            .map_err(|_| no_token("the reply has no access_token".to_owned()))?;
        let seconds = granted
            .expires_in
            .as_ref()
            .and_then(probative_core::text::scalar)
            .and_then(|text| text.parse::<u32>().ok());
        let life = Duration::from_secs(seconds.unwrap_or(3600).into()).mul_f64(TOKEN_LIFE_USED);
        Ok(held
            .insert((Secret::new(granted.access_token), Instant::now() + life))
            .0
            .clone())
    }
}

impl Credentials {
    fn of(settings: &ConnectorSettings, base: &Url) -> Result<Self> {
        let secret = |variable: &Option<String>, key: &str| {
            Secret::from_env(
                required(variable, key)?,
                &format!("the secret that {key} names"),
            )
        };
        let is_microsoft = matches!(
            settings.kind,
            ConnectorKind::MicrosoftSentinel | ConnectorKind::Defender
        );
        Ok(
            match (
                &settings.token_env,
                &settings.api_key_env,
                &settings.username,
                &settings.client_id,
            ) {
                (Some(_), None, None, None) if settings.kind == ConnectorKind::Qradar => {
                    Self::Header("SEC", "", secret(&settings.token_env, "token_env")?)
                }
                (Some(_), None, None, None) => Self::Header(
                    "authorization",
                    "Bearer ",
                    secret(&settings.token_env, "token_env")?,
                ),
                (None, Some(_), None, None) => Self::Header(
                    "authorization",
                    "ApiKey ",
                    secret(&settings.api_key_env, "api_key_env")?,
                ),
                (None, None, Some(user), None) => Self::Basic(
                    user.clone(),
                    secret(&settings.password_env, "password_env")?,
                ),
                (None, None, None, Some(client_id)) => {
                    let secret = secret(&settings.client_secret_env, "client_secret_env")?;
                    let issuer = Client::new(
                        &parse_url(required(&settings.token_url, "token_url")?)?,
                        &settings.access(),
                    )?;
                    // A token for another audience is refused whatever its permissions, so the scope follows the host.
                    let scope = settings.scope.clone().unwrap_or_else(|| {
                        format!("{}/.default", base.origin().ascii_serialization())
                    });
                    let issuer = issuer.scrubbing([secret.clone()]);
                    Self::OAuth(Box::new(OAuth {
                        issuer,
                        client_id: client_id.clone(),
                        secret,
                        scope,
                        token: Mutex::default(),
                    }))
                }
                _ if is_microsoft => {
                    return Err(Error::input(
                        "it needs either token_url, client_id and client_secret_env, or token_env",
                    ));
                }
                _ if settings.kind == ConnectorKind::Elastic => {
                    return Err(Error::input(
                        "it needs one of api_key_env, token_env, or username and password_env",
                    ));
                }
                _ => {
                    return Err(Error::input(
                        "it needs either token_env, or username and password_env",
                    ));
                }
            },
        )
    }
}

impl Api {
    pub fn connect(
        settings: &ConnectorSettings,
        usual_url: Option<&str>,
        retries: u32,
    ) -> Result<Self> {
        let base = parse_url(required(
            &settings.base_url.clone().or(usual_url.map(str::to_owned)),
            "base_url",
        )?)?;
        let client = Client::new(&base, &settings.access())?.with_reply_limit(PAGE_BYTES);
        Ok(Self {
            credentials: Credentials::of(settings, &base)?,
            client,
            retries,
        })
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
            url.set_query(
                url.query()
                    .map(|query| query.replace('+', "%20").replace("%24", "$"))
                    .as_deref(),
            );
        }
        url
    }

    async fn attempt(&self, request: RequestBuilder, secret: &Secret) -> Result<Reply, CallError> {
        let header = |name: &'static str, prefix: &str| {
            let name = name
                .parse()
                .map_err(|_| CallError::permanent("not a header's name"))?;
            Ok::<_, CallError>(HeaderMap::from_iter([(name, secret.header(prefix)?)]))
        };
        let request = match &self.credentials {
            Credentials::Header(name, prefix, _) => request.headers(header(name, prefix)?),
            Credentials::Basic(user, _) => request.basic_auth(user, Some(secret.expose())),
            Credentials::OAuth(_) => request.headers(header("authorization", "Bearer ")?),
        };
        let sent = self
            .client
            .send(
                request
                    .header("accept", "application/json")
                    .timeout(REPLY_WITHIN),
            )
            .await;
        sent.map_err(|error| CallError {
            message: error
                .message
                .map_words(|words| secret.scrub(words.to_owned())),
            ..error
        })
    }

    /// Sends a request, with retries. A refusal's message names the permission that it `needs`.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        needs: &str,
        build: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, CallError> {
        let request = || build(self.client.request(method.clone(), url.clone()));
        let authorized = || async {
            match &self.credentials {
                Credentials::Header(.., secret) | Credentials::Basic(_, secret) => {
                    self.attempt(request(), secret).await
                }
                Credentials::OAuth(oauth) => {
                    let token = oauth.token(None, self.retries).await?;
                    match self.attempt(request(), &token).await {
                        Err(error) if error.status == Some(StatusCode::UNAUTHORIZED) => {
                            self.attempt(request(), &oauth.token(Some(&token), self.retries).await?)
                                .await
                        }
                        outcome => outcome,
                    }
                }
            }
        };
        let reply = with_retries(self.retries, authorized).await.map_err(|error| {
            let hint = match error.status {
                Some(StatusCode::UNAUTHORIZED) => {
                    ". The credentials were refused; check that they are right and have not expired".to_owned()
                }
                Some(StatusCode::FORBIDDEN) => format!(". The missing permission: {needs}"),
                _ => String::new(),
            };
            CallError { message: format!("{method} {}: {error}{hint}", url.path()).into(), ..error }
        })?;
        // With a Content-Range, 206 only says that this is the page that was asked for. Graph's warning 199 names a
        // provider that did not answer.
        let warning = reply
            .headers
            .get("warning")
            .and_then(|value| value.to_str().ok());
        let is_partial = reply.status == StatusCode::PARTIAL_CONTENT
            && !reply.headers.contains_key("content-range");
        if is_partial || warning.is_some_and(|warning| warning.starts_with("199")) {
            let reason = warning.unwrap_or("no reason was given");
            return Err(CallError::permanent(format!(
                "the reply is incomplete (HTTP {}): {reason}",
                reply.status.as_u16()
            )));
        }
        Ok(reply)
    }

    pub async fn get(&self, url: &Url, needs: &str) -> Result<Reply, CallError> {
        self.send(Method::GET, url, needs, |request| request).await
    }
}

/// Whether the server will not give this, as opposed to having failed to.
pub(crate) fn is_refusal(error: &CallError) -> bool {
    error
        .status
        .is_some_and(|status| matches!(status.as_u16(), 401 | 403 | 404))
}
