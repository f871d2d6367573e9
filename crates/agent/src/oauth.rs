//! An OAuth client of the client credentials grant, which holds one token and renews it.

use std::time::{Duration, Instant};

use probative_core::Result;
use probative_core::text::scalar;
use probative_net::{
    Access, CallError, Client, Failure, FailureSource, Method, Secret, Url, with_retries,
};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

const GRANT_WITHIN: Duration = Duration::from_secs(300);
/// A token is renewed when this share of its life has passed.
const TOKEN_LIFE_USED: f64 = 0.9;
const USUAL_TOKEN_SECONDS: u32 = 3600;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OAuthSettings {
    pub token_url: Url,
    pub client_id: String,
    pub client_secret_env: String,
    pub scope: Option<String>,
}

pub struct OAuthClient {
    issuer: Client,
    client_id: String,
    secret: Secret,
    scope: Option<String>,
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

impl OAuthClient {
    /// Calls nobody. `secret` is what the variable in `settings` holds.
    pub fn new(settings: &OAuthSettings, secret: Secret, access: &Access) -> Result<Self> {
        let issuer = Client::new(&settings.token_url, access)?;
        Ok(Self {
            issuer: issuer.scrubbing([secret.clone()]),
            client_id: settings.client_id.clone(),
            secret,
            scope: settings.scope.clone(),
            token: Mutex::default(),
        })
    }

    /// The current token, or a new one if that is stale or was just `refused`.
    ///
    /// A failure is transient while the issuer is down, and fatal when it refuses the client.
    pub async fn token(&self, refused: Option<&Secret>, retries: u32) -> Result<Secret, CallError> {
        let mut held = self.token.lock().await;
        if let Some(token) = held.as_ref()
            && Instant::now() < token.stale_at
            && refused.is_none_or(|refused| refused.expose() != token.secret.expose())
        {
            return Ok(token.secret.clone());
        }
        let token = self.new_token(retries).await.map_err(no_token)?;
        Ok(held.insert(token).secret.clone())
    }

    async fn new_token(&self, retries: u32) -> Result<Token, CallError> {
        let mut form = vec![
            ("grant_type", "client_credentials"),
            ("client_id", &self.client_id),
            ("client_secret", self.secret.expose()),
        ];
        if let Some(scope) = &self.scope {
            form.push(("scope", scope));
        }
        let ask = || {
            let url = self.issuer.base().clone();
            let post = self.issuer.request(Method::POST, url);
            self.issuer.send(post.timeout(GRANT_WITHIN).form(&form))
        };
        let reply = with_retries(retries, ask).await?;
        let grant: Grant = reply
            .json()
            .map_err(|_| CallError::permanent("the reply has no access_token"))?;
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

fn no_token(cause: CallError) -> CallError {
    let failure = match cause.failure {
        Failure::Transient { .. } => cause.failure,
        Failure::Permanent | Failure::Fatal => Failure::Fatal,
    };
    let message =
        format!("no token was granted ({cause}); check token_url, client_id and the client secret");
    CallError {
        // Without a token, nothing is sent to the server that asks for it.
        source: FailureSource::Connecting,
        ..CallError::new(failure, message)
    }
}
