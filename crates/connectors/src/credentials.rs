//! The ways of signing in to a vendor's API, as settings and as the credentials that those give.

use std::time::{Duration, Instant};

use probative_core::text::scalar;
use probative_core::{Error, Result};
use probative_net::settings::{Address, Route, SecretName};
use probative_net::{CallError, Client, Method, Secret, Url, with_retries};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

pub(crate) const REPLY_WITHIN: Duration = Duration::from_secs(300);
/// A token is renewed when this share of its life has passed.
const TOKEN_LIFE_USED: f64 = 0.9;
const USUAL_TOKEN_SECONDS: u32 = 3600;

/// The value of a setting that must be given and not be blank.
pub(crate) fn required<'a, T: AsRef<str>>(value: &'a Option<T>, key: &str) -> Result<&'a T> {
    value
        .as_ref()
        .filter(|value| !value.as_ref().trim().is_empty())
        .ok_or_else(|| Error::input(format!("it needs {key} in the configuration")))
}

/// The secret whose variable the setting `key` names.
pub(crate) fn secret(variable: &Option<SecretName>, key: &str) -> Result<Secret> {
    required(variable, key)?.read(&format!("the secret that {key} names"))
}

pub(crate) enum Credentials {
    Header {
        name: &'static str,
        /// What stands before the secret in the header's value.
        prefix: &'static str,
        secret: Secret,
    },
    Basic {
        username: String,
        password: Secret,
    },
    OAuth(Box<OAuth>),
}

impl Credentials {
    pub fn authorization(prefix: &'static str, secret: Secret) -> Self {
        Self::Header {
            name: "authorization",
            prefix,
            secret,
        }
    }
}

/// Settings that say how to sign in.
pub(crate) trait SignIn {
    /// Reads the secrets for the API at `base`, and calls nobody.
    fn credentials(&self, route: &Route, base: &Url) -> Result<Credentials>;
}

/// A bearer token, or a user's name and password.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TokenOrPassword {
    /// The environment variable that holds a token.
    pub token_env: Option<SecretName>,
    pub username: Option<String>,
    /// The environment variable that holds the password of `username`.
    password_env: Option<SecretName>,
}

impl SignIn for TokenOrPassword {
    fn credentials(&self, _: &Route, _: &Url) -> Result<Credentials> {
        match (&self.token_env, &self.username) {
            (Some(_), None) => {
                let token = secret(&self.token_env, "token_env")?;
                Ok(Credentials::authorization("Bearer ", token))
            }
            (None, Some(username)) => Ok(Credentials::Basic {
                username: username.clone(),
                password: secret(&self.password_env, "password_env")?,
            }),
            _ => Err(Error::input(
                "it needs either token_env, or username and password_env",
            )),
        }
    }
}

/// An OAuth client's credentials, or a bearer token that was granted elsewhere.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ClientOrToken {
    token_url: Option<Address>,
    client_id: Option<String>,
    /// The environment variable that holds the secret of `client_id`.
    client_secret_env: Option<SecretName>,
    /// By default `base_url` with `/.default`.
    scope: Option<String>,
    token_env: Option<SecretName>,
}

impl ClientOrToken {
    fn oauth(&self, client_id: &str, route: &Route, base: &Url) -> Result<OAuth> {
        let secret = secret(&self.client_secret_env, "client_secret_env")?;
        let token_url = required(&self.token_url, "token_url")?.url()?;
        let issuer = Client::new(&token_url, &route.access())?;
        // A token for another audience is refused whatever its permissions, so the scope follows the host.
        let usual_scope = format!("{}/.default", base.origin().ascii_serialization());
        Ok(OAuth {
            issuer: issuer.scrubbing([secret.clone()]),
            client_id: client_id.to_owned(),
            secret,
            scope: self.scope.clone().unwrap_or(usual_scope),
            token: Mutex::default(),
        })
    }
}

impl SignIn for ClientOrToken {
    fn credentials(&self, route: &Route, base: &Url) -> Result<Credentials> {
        match (&self.token_env, &self.client_id) {
            (Some(_), None) => {
                let token = secret(&self.token_env, "token_env")?;
                Ok(Credentials::authorization("Bearer ", token))
            }
            (None, Some(client_id)) => {
                let oauth = self.oauth(client_id, route, base)?;
                Ok(Credentials::OAuth(Box::new(oauth)))
            }
            _ => Err(Error::input(
                "it needs either token_url, client_id and client_secret_env, or token_env",
            )),
        }
    }
}

/// An OAuth client, which holds one token and renews it.
pub(crate) struct OAuth {
    issuer: Client,
    client_id: String,
    secret: Secret,
    scope: String,
    token: Mutex<Option<Token>>,
}

struct Token {
    secret: Secret,
    stale_at: Instant,
}

#[derive(Deserialize)]
struct Grant {
    access_token: String,
    expires_in: Option<serde_json::Value>,
}

impl OAuth {
    /// The current token, or a new one if that is stale or was just `refused`.
    pub async fn token(&self, refused: Option<&Secret>, retries: u32) -> Result<Secret, CallError> {
        let mut held = self.token.lock().await;
        if let Some(token) = held.as_ref()
            && Instant::now() < token.stale_at
            && refused.is_none_or(|refused| refused.expose() != token.secret.expose())
        {
            return Ok(token.secret.clone());
        }
        let token = self.new_token(retries).await?;
        Ok(held.insert(token).secret.clone())
    }

    async fn new_token(&self, retries: u32) -> Result<Token, CallError> {
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", &self.client_id),
            ("client_secret", self.secret.expose()),
            ("scope", &self.scope),
        ];
        let ask = || {
            let url = self.issuer.base().clone();
            let post = self.issuer.request(Method::POST, url);
            self.issuer.send(post.timeout(REPLY_WITHIN).form(&form))
        };
        let reply = with_retries(retries, ask)
            .await
            .map_err(|error| no_token(&error.to_string()))?;
        let grant: Grant = reply
            .json()
            .map_err(|_| no_token("the reply has no access_token"))?;
        let expires_in = grant.expires_in.as_ref().and_then(scalar);
        let seconds: u32 = expires_in
            .and_then(|text| text.parse().ok())
            .unwrap_or(USUAL_TOKEN_SECONDS);
        let life = Duration::from_secs(seconds.into()).mul_f64(TOKEN_LIFE_USED);
        Ok(Token {
            secret: Secret::new(grant.access_token),
            stale_at: Instant::now() + life,
        })
    }
}

fn no_token(why: &str) -> CallError {
    CallError::permanent(format!(
        "no token was granted ({why}); check token_url, client_id and the client secret"
    ))
}
