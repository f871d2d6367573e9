//! One tenant's view, with the connectors and agents that its administrator registered. Those are kept encrypted.

use std::sync::Arc;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use probative_agent::AgentSettings;
use probative_connectors::{ConnectorKind, ConnectorSettings};
use probative_core::text::quoted;
use probative_core::{Error, Result, digest};
use probative_net::{Secret, parse_url};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::config::AgentEntry;
use crate::{App, Config, Front};

const KEY_VARIABLE: &str = "PROBATIVE_SECRET_KEY";
const SHORTEST_KEY: usize = 32;
/// The first byte of what is sealed.
const VERSION: u8 = 1;
const NONCE: usize = 24;
/// Given by value, where the configuration names a variable.
const SECRETS: [&str; 4] = ["token", "api_key", "password", "client_secret"];
const SECRET_HEADERS: [&str; 5] = ["auth", "key", "token", "secret", "cookie"];
const ADDRESSES: [&str; 3] = ["url", "base_url", "token_url"];
const FOR_THE_OPERATOR: [&str; 7] = [
    "path", "command", "prompt", "ca_file", "proxy", "tenant", "pass_env",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Registered {
    Connector,
    Agent,
}

impl Registered {
    pub fn name(self) -> &'static str {
        ["connector", "agent"][self as usize]
    }
}

fn cipher() -> Result<XChaCha20Poly1305> {
    let key = Secret::from_env(
        KEY_VARIABLE,
        "the key that encrypts registered connectors and agents",
    )?;
    match key.expose().len() >= SHORTEST_KEY {
        true => Ok(XChaCha20Poly1305::new(&Sha256::digest(key.expose()))),
        false => Err(Error::input(format!(
            "{KEY_VARIABLE} must be at least {SHORTEST_KEY} random characters"
        ))),
    }
}

/// `place` is bound in, so that a sealed entry cannot be moved to another tenant or name.
fn seal(plain: &[u8], place: &str) -> Result<Vec<u8>> {
    let mut nonce = [0; NONCE];
    getrandom::fill(&mut nonce)
        .map_err(|error| Error::unavailable(format!("no randomness: {error}")))?;
    let sealed = cipher()?.encrypt(
        &nonce.into(),
        Payload {
            msg: plain,
            aad: place.as_bytes(),
        },
    );
    Ok([
        &[VERSION][..],
        &nonce,
        &sealed.map_err(|_| Error::unavailable("it could not be encrypted"))?,
    ]
    .concat())
}

fn unseal(sealed: &[u8], place: &str) -> Result<Vec<u8>> {
    let (cipher, parts) = (
        cipher()?,
        sealed
            .strip_prefix(&[VERSION])
            .and_then(<[u8]>::split_first_chunk::<NONCE>),
    );
    let plain = parts.and_then(|(nonce, rest)| {
        cipher
            .decrypt(
                &(*nonce).into(),
                Payload {
                    msg: rest,
                    aad: place.as_bytes(),
                },
            )
            .ok()
    });
    plain
        .ok_or_else(|| Error::unavailable(format!("it was encrypted under another {KEY_VARIABLE}")))
}

impl Config {
    /// Adds a registered entry, once it is seen to name nothing of this machine's and only allowed hosts.
    fn admit(
        &mut self,
        kind: Registered,
        name: &str,
        place: &str,
        mut entry: Map<String, Value>,
    ) -> Result<()> {
        if let Some(key) = entry
            .keys()
            .find(|key| key.ends_with("_env") || FOR_THE_OPERATOR.contains(&key.as_str()))
        {
            return Err(Error::input(format!(
                "{} is for the operator's configuration; give a secret by value, as {}",
                quoted(key),
                SECRETS.join(", ")
            )));
        } else if !entry
            .get("url")
            .or(entry.get("base_url"))
            .is_some_and(Value::is_string)
        {
            return Err(Error::input("it needs a url or a base_url"));
        }
        for address in ADDRESSES.iter().filter_map(|key| entry.get(*key)?.as_str()) {
            let url = parse_url(address)?;
            if !self.server.allows(&url) {
                return Err(Error::input(format!(
                    "{} is not among the operator's server.allowed_hosts",
                    url.origin().ascii_serialization()
                )));
            }
        }
        let headers = entry
            .get("headers")
            .and_then(Value::as_object)
            .into_iter()
            .flat_map(Map::keys);
        if let Some(name) = headers.into_iter().find(|name| {
            SECRET_HEADERS
                .iter()
                .any(|word| name.to_lowercase().contains(word))
        }) {
            return Err(Error::input(format!(
                "headers are stored with each run in the clear; give {} as token, with token_header",
                quoted(name)
            )));
        }
        // A run that names the old host must never be handed the secret of a new one.
        let (mut secrets, hosts) = (
            Vec::new(),
            json!(ADDRESSES.map(|key| entry.get(key))).to_string(),
        );
        for key in SECRETS {
            if let Some(value) = entry.remove(key) {
                let variable = format!("STORED_{}", digest(&[place, key, &hosts]));
                secrets.push((
                    Secret::new(
                        value
                            .as_str()
                            .ok_or_else(|| Error::input(format!("{key} must be a text")))?,
                    ),
                    variable.clone(),
                ));
                entry.insert(format!("{key}_env"), variable.into());
            }
        }
        let unreadable = |error: serde_json::Error| Error::input(error.to_string());
        match kind {
            Registered::Connector => {
                let settings: ConnectorSettings =
                    serde_json::from_value(entry.into()).map_err(unreadable)?;
                if settings.kind == ConnectorKind::File {
                    return Err(Error::input("a file is not registered; upload it"));
                }
                settings.check()?;
                self.connectors.entry(name.to_owned()).or_insert(settings);
            }
            Registered::Agent => {
                let settings: AgentEntry =
                    serde_json::from_value(entry.into()).map_err(unreadable)?;
                settings.settings()?;
                self.agents.entry(name.to_owned()).or_insert(settings);
            }
        }
        secrets
            .into_iter()
            .for_each(|(secret, variable)| secret.provide(&variable));
        Ok(())
    }
}

impl App {
    /// `self` must hold the whole configuration. An entry that can no longer be used is left out, with a warning.
    pub async fn for_tenant(&self, tenant: &str) -> Result<Self> {
        let (store, mut config) = (self.store.for_tenant(tenant), self.config.of_tenant(tenant));
        for (kind_name, name, sealed) in store.registrations().await? {
            let kind = if kind_name == Registered::Agent.name() {
                Registered::Agent
            } else {
                Registered::Connector
            };
            let place = digest(&[tenant, kind.name(), &name]);
            if let Err(error) = unseal(&sealed, &place).and_then(|plain| {
                config.admit(kind, &name, &place, serde_json::from_slice(&plain)?)
            }) {
                tracing::warn!("the {kind_name} {name} of {tenant} is left out: {error}");
            }
        }
        Ok(Self {
            config: Arc::new(config),
            store,
            ..self.clone()
        })
    }

    /// A stored run names its agent in full. A server calls it only while the tenant still has that very agent.
    pub(crate) fn vouch_for(&self, stored: &AgentSettings) -> Result<()> {
        if self.front != Front::Server || stored.kind.is_builtin() {
            return Ok(());
        }
        let current = self
            .config
            .agents
            .get(&stored.name)
            .map(AgentEntry::settings)
            .transpose()?;
        match current.is_some_and(|current| json!(current.kind) == json!(stored.kind)) {
            true => Ok(()),
            false => Err(Error::input(format!(
                "that run's agent, {}, is not one of the tenant's, or has changed since; replay it again",
                quoted(&stored.name)
            ))),
        }
    }

    /// `self` must hold the whole configuration.
    pub async fn register(
        &self,
        tenant: &str,
        kind: Registered,
        name: &str,
        entry: Map<String, Value>,
    ) -> Result<()> {
        let (mut config, place) = (
            self.config.of_tenant(tenant),
            digest(&[tenant, kind.name(), name]),
        );
        if !(1..=64).contains(&name.len())
            || !name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            return Err(Error::input(
                "a name is up to 64 letters, digits, hyphens and underscores",
            ));
        } else if if kind == Registered::Agent {
            config.agents.contains_key(name)
        } else {
            config.connectors.contains_key(name)
        } {
            return Err(Error::input(format!(
                "the operator's configuration has a {} of that name",
                kind.name()
            )));
        }
        let plain = serde_json::to_vec(&entry)?;
        config.admit(kind, name, &place, entry)?;
        self.store
            .for_tenant(tenant)
            .register(kind.name(), name, &seal(&plain, &place)?)
            .await
    }
}
