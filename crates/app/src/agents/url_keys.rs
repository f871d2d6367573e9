//! The keys of an agent's entry that only an agent with a URL can have.

use probative_agent::{AgentProtocol, HttpSettings, OAuthSettings};
use probative_core::{Error, Result};
use probative_net::{Secret, parse_url};

use crate::config::AgentEntry;

/// Refuses the first of these keys that is given, with the rule that it breaks.
fn refuse_given(keys: &[(&str, bool)], rule: &str) -> Result<()> {
    match keys.iter().find(|(_, is_given)| *is_given) {
        Some((key, _)) => Err(Error::input(format!("{key} {rule}"))),
        None => Ok(()),
    }
}

impl AgentEntry {
    fn oauth_keys(&self) -> [(&'static str, bool); 5] {
        [
            ("token_url", self.token_url.is_some()),
            ("client_id", self.client_id.is_some()),
            ("client_id_env", self.client_id_env.is_some()),
            ("client_secret_env", self.client_secret_env.is_some()),
            ("scope", self.scope.is_some()),
        ]
    }

    fn http_keys(&self) -> [(&'static str, bool); 2] {
        [
            ("method", self.method.is_some()),
            ("request_format", self.request_format.is_some()),
        ]
    }

    fn session_keys(&self) -> [(&'static str, bool); 2] {
        [
            ("session_header", self.session_header.is_some()),
            ("stateful", self.stateful),
        ]
    }

    pub(super) fn refuse_url_keys(&self) -> Result<()> {
        let has_template_keys = self.request.is_some() || self.reply.is_some();
        if self.token_header.is_some() || !self.headers.is_empty() || has_template_keys {
            return Err(Error::input(
                "token_header, headers, request and reply are for an agent with a url",
            ));
        }
        let mut keys = vec![("protocol", self.protocol.is_some())];
        keys.extend(self.oauth_keys());
        keys.extend(self.http_keys());
        keys.extend(self.session_keys());
        refuse_given(&keys, "is for an agent with a url")
    }

    /// Refuses a key that the protocol would pass over in silence.
    fn refuse_unused_keys(&self, protocol: AgentProtocol) -> Result<()> {
        let mut keys = self.http_keys().to_vec();
        match protocol {
            AgentProtocol::Http if self.request.is_some() => Ok(()),
            AgentProtocol::Http => {
                keys.extend(self.session_keys());
                refuse_given(&keys, "needs a request beside it")
            }
            AgentProtocol::WebSocket => {
                let reply = self.reply.as_ref();
                let reads_header = reply.is_some_and(|reply| reply.session_header.is_some());
                keys.push(("reply.session_header", reads_header));
                refuse_given(&keys, "is not for a WebSocket; remove it")
            }
            AgentProtocol::A2a => {
                keys.extend(self.session_keys());
                keys.push(("request", self.request.is_some()));
                keys.push(("reply", self.reply.is_some()));
                refuse_given(
                    &keys,
                    "is not for A2A, which has its own messages; remove it",
                )
            }
        }
    }

    fn client_id(&self) -> Result<Option<String>> {
        let Some(variable) = &self.client_id_env else {
            return Ok(self.client_id.clone());
        };
        let id = Secret::from_env(variable, "the agent's client id")?;
        Ok(Some(id.expose().to_owned()))
    }

    fn oauth(&self) -> Result<Option<OAuthSettings>> {
        if !self.oauth_keys().iter().any(|(_, is_given)| *is_given) {
            return Ok(None);
        }
        let token_keys = [
            ("token_env", self.token_env.is_some()),
            ("token_header", self.token_header.is_some()),
        ];
        refuse_given(
            &token_keys,
            "is not for an agent with an OAuth client; remove one",
        )?;
        let (Some(token_url), Some(client_id), Some(variable)) =
            (&self.token_url, self.client_id()?, &self.client_secret_env)
        else {
            return Err(Error::input(
                "an OAuth client needs token_url, client_id and client_secret_env",
            ));
        };
        Ok(Some(OAuthSettings {
            token_url: parse_url(token_url).map_err(|error| error.at("token_url"))?,
            client_id,
            client_secret_env: variable.clone(),
            scope: self.scope.clone(),
        }))
    }

    pub(super) fn apply_url_keys(&self, http: &mut HttpSettings) -> Result<()> {
        let protocol = self.protocol.unwrap_or(http.protocol);
        if http.protocol == AgentProtocol::WebSocket && protocol != http.protocol {
            return Err(Error::input(
                "its url is a WebSocket's, and its protocol is another; remove protocol",
            ));
        }
        self.refuse_unused_keys(protocol)?;
        http.protocol = protocol;
        http.token_header = self.token_header.clone();
        http.headers = self.headers.clone();
        http.secret_headers = self.secret_headers.clone();
        http.request = self.request.clone();
        http.reply = self.reply.clone().unwrap_or_default();
        http.method = self.method.unwrap_or_default();
        http.request_format = self.request_format.unwrap_or_default();
        http.session_header = self.session_header.clone();
        http.stateful = self.stateful;
        http.oauth = self.oauth()?;
        if let Some(template) = &http.request {
            http.request_format.check(template)?;
        }
        Ok(())
    }
}
