//! The ways of signing in to a vendor's API, as settings and as the credentials that those give.

use std::time::Duration;

use probative_agent::{OAuthClient, OAuthSettings};
use probative_core::{Error, Result};
use probative_net::settings::{Address, Route, SecretName};
use probative_net::{CallError, Secret, Url};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const REPLY_WITHIN: Duration = Duration::from_secs(300);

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
        let variable = required(&self.client_secret_env, "client_secret_env")?;
        // A token for another audience is refused whatever its permissions, so the scope follows the host.
        let usual_scope = format!("{}/.default", base.origin().ascii_serialization());
        let settings = OAuthSettings {
            token_url,
            client_id: client_id.to_owned(),
            client_secret_env: variable.as_ref().to_owned(),
            scope: Some(self.scope.clone().unwrap_or(usual_scope)),
        };
        Ok(OAuth(OAuthClient::new(&settings, secret, &route.access())?))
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

pub(crate) struct OAuth(OAuthClient);

impl OAuth {
    /// The current token, or a new one if that is stale or was just `refused`.
    pub async fn token(&self, refused: Option<&Secret>, retries: u32) -> Result<Secret, CallError> {
        let granted = self.0.token(refused, retries).await;
        // The retries are used up, so the call that needed the token is not tried again.
        granted.map_err(|error| CallError::permanent(error.message))
    }
}
