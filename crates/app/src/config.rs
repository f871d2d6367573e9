//! `probative.yaml`. It names secrets by their environment variables, and never holds one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use probative_agent::{HttpSettings, ModelApi, Price, ReasoningEffort, ReplyPaths};
use probative_attack::ControllerSettings;
use probative_connectors::ConnectorSettings;
use probative_core::limits::{self, MIB};
use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_gateway::GatewaySettings;
use probative_net::{Access, parse_url};
use probative_store::DEFAULT_TENANT;
use probative_telemetry::SourceSettings;
use probative_triage::live::WebhookSettings;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{ServerSettings, TemporalSettings};

const LARGEST_FILE: usize = 4 * MIB;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    /// The version of this format. There is only 1.
    version: Option<u32>,
    #[serde(deserialize_with = "or_empty")]
    pub connectors: BTreeMap<String, ConnectorSettings>,
    #[serde(deserialize_with = "or_empty")]
    pub(crate) agents: BTreeMap<String, AgentEntry>,
    /// By `PROVIDER/MODEL`.
    #[serde(deserialize_with = "or_empty")]
    pub(crate) prices: BTreeMap<String, Price>,
    pub gateway: Option<GatewaySettings>,
    /// Where `verify` looks.
    #[serde(deserialize_with = "or_empty")]
    sources: BTreeMap<String, SourceSettings>,
    /// State Controllers, for `attack run --controller`.
    #[serde(deserialize_with = "or_empty")]
    controllers: BTreeMap<String, ServiceEntry>,
    /// Where live triage sends its write-backs.
    webhook: Option<ServiceEntry>,
    /// Each is sent the report of its tenant's `verify` runs on the server.
    #[serde(deserialize_with = "or_empty")]
    pub(crate) verify_webhooks: Vec<ServiceEntry>,
    #[serde(deserialize_with = "or_empty")]
    pub server: ServerSettings,
    #[serde(deserialize_with = "or_empty")]
    pub temporal: TemporalSettings,
}

/// A section whose entries are all commented out is null.
fn or_empty<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// An agent is one of `url`, `model` and `command`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct AgentEntry {
    pub tenant: Option<String>,
    pub url: Option<String>,
    /// The environment variable that holds the URL.
    pub url_env: Option<String>,
    /// Added to the URL's path.
    pub path: Option<String>,
    /// `PROVIDER/MODEL`.
    pub model: Option<String>,
    pub command: Option<String>,
    pub token_env: Option<String>,
    /// The header that carries the bare token, in place of `Authorization: Bearer`.
    pub token_header: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// The JSON body to send in place of `triage-v1`. Its texts are templates.
    pub request: Option<Value>,
    pub reply: Option<ReplyPaths>,
    pub base_url: Option<String>,
    /// A file with your prompt.
    pub prompt: Option<PathBuf>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub reasoning_effort: Option<ReasoningEffort>,
    /// The size of an Ollama model's context.
    pub context_tokens: Option<u32>,
    /// For `openai` and `azure`. The default is `responses` on OpenAI's own host, and `chat` elsewhere.
    pub model_api: Option<ModelApi>,
    pub structured_output: Option<bool>,
    pub pass_env: Vec<String>,
    pub price: Option<Price>,
    /// The agent's own words, each with the verdict that it means.
    pub verdicts: BTreeMap<String, String>,
    /// `percent`, or words such as `low=0.5,high=0.95`.
    pub confidence_scale: Option<String>,
    pub allow_http: bool,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServiceEntry {
    tenant: Option<String>,
    url: String,
    token_env: Option<String>,
    #[serde(default)]
    allow_http: bool,
    ca_file: Option<PathBuf>,
    proxy: Option<String>,
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    read_text_up_to(path, LARGEST_FILE)
}

pub(crate) fn read_text_up_to(path: &Path, most_bytes: usize) -> Result<String> {
    let unreadable = |error: std::io::Error| {
        Error::input(format!("{} could not be read: {error}", path.display()))
    };
    if std::fs::metadata(path).map_err(unreadable)?.len() > most_bytes as u64 {
        return Err(Error::input(limits::exceeded(
            &path.display().to_string(),
            most_bytes,
        )));
    }
    let text = probative_history::decode_text(std::fs::File::open(path).map_err(unreadable)?);
    text.map_err(unreadable)
}

fn find<'a, T>(
    kind: &str,
    entries: &'a BTreeMap<String, T>,
    name: &str,
    tenant_of: impl Fn(&T) -> Option<&str>,
) -> Result<&'a T> {
    let own = || {
        entries
            .iter()
            .filter(|(_, entry)| tenant_of(entry).unwrap_or(DEFAULT_TENANT) == DEFAULT_TENANT)
    };
    own()
        .find(|(key, _)| *key == name)
        .map(|(_, entry)| entry)
        .ok_or_else(|| {
            let names: Vec<&str> = own().map(|(name, _)| name.as_str()).collect();
            let known = if names.is_empty() {
                "it has none".to_owned()
            } else {
                format!("it has {}", names.join(", "))
            };
            Error::input(format!(
                "the configuration has no {kind} {}; {known}",
                quoted(name)
            ))
        })
}

impl Config {
    /// The file that was named, or else the usual one if it is there.
    pub fn file(named: Option<&Path>) -> Option<&Path> {
        named.or(Some(Path::new("probative.yaml")).filter(|usual| usual.exists()))
    }

    /// Reads `path`, else `probative.yaml` in the current folder if it is there.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = Self::file(path) else {
            return Ok(Self::default());
        };
        let mut config =
            Self::parse(&read_text(path)?).map_err(|error| error.at(path.display()))?;
        let folder = std::path::absolute(path)
            .ok()
            .and_then(|path| path.parent().map(Path::to_owned))
            .unwrap_or_default();
        config.files().for_each(|file| *file = folder.join(&file));
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self> {
        // The offending line is not shown, since it may hold a secret that was pasted there by mistake.
        let options = serde_saphyr::options! { with_snippet: false };
        let config: Option<Self> = serde_saphyr::from_str_with_options(text, options)
            .map_err(|error| Error::input(error.to_string()))?;
        match config.unwrap_or_default() {
            Self {
                version: Some(2..), ..
            } => Err(Error::input(
                "its version is of a newer Probative; upgrade this one",
            )),
            config => {
                config.connectors.iter().try_for_each(|(name, entry)| {
                    entry
                        .check()
                        .map_err(|error| error.at(format!("the connector {name}")))
                })?;
                config.sources.iter().try_for_each(|(name, entry)| {
                    entry
                        .check()
                        .map_err(|error| error.at(format!("the source {name}")))
                })?;
                Ok(config)
            }
        }
    }

    /// Every path in the file. They are relative to its folder.
    fn files(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let agents = self
            .agents
            .values_mut()
            .flat_map(|agent| [&mut agent.prompt, &mut agent.ca_file]);
        let connectors = self
            .connectors
            .values_mut()
            .flat_map(|connector| [&mut connector.path, &mut connector.ca_file]);
        let servers = self
            .gateway
            .iter_mut()
            .flat_map(|gateway| gateway.servers.values_mut())
            .map(|server| &mut server.ca_file);
        agents
            .chain(connectors)
            .chain(servers)
            .chain([
                &mut self.temporal.ca_file,
                &mut self.temporal.cert_file,
                &mut self.temporal.key_file,
                &mut self.server.signing_key_file,
            ])
            .chain(
                self.sources
                    .values_mut()
                    .flat_map(|source| [&mut source.path, &mut source.ca_file]),
            )
            .chain(
                self.webhook
                    .iter_mut()
                    .chain(self.controllers.values_mut())
                    .chain(&mut self.verify_webhooks)
                    .map(|service| &mut service.ca_file),
            )
            .flatten()
            .chain(&mut self.server.mounts)
    }

    /// The entries of one tenant, as if there were no other.
    pub(crate) fn of_tenant(&self, tenant: &str) -> Self {
        let (mut own, keep) = (self.clone(), |owner: &mut Option<String>| {
            owner.take().as_deref().unwrap_or(DEFAULT_TENANT) == tenant
        });
        own.connectors.retain(|_, entry| keep(&mut entry.tenant));
        own.agents.retain(|_, entry| keep(&mut entry.tenant));
        own.sources.retain(|_, entry| keep(&mut entry.tenant));
        own.controllers.retain(|_, entry| keep(&mut entry.tenant));
        own.verify_webhooks
            .retain_mut(|entry| keep(&mut entry.tenant));
        own.webhook.take_if(|entry| !keep(&mut entry.tenant));
        own.gateway.take_if(|_| !keep(&mut None));
        own
    }

    pub fn agent_names(&self) -> Vec<String> {
        self.agents.keys().cloned().collect()
    }

    pub(crate) fn agent(&self, name: &str) -> Result<&AgentEntry> {
        find("agent", &self.agents, name, |entry| entry.tenant.as_deref()).map_err(|error| {
            Error::input(format!(
                "{error}. --agent also takes builtin:history, model:PROVIDER/MODEL, a URL or exec:COMMAND"
            ))
        })
    }

    pub fn connector(&self, name: &str) -> Result<&ConnectorSettings> {
        find("connector", &self.connectors, name, |entry| {
            entry.tenant.as_deref()
        })
    }

    pub fn sources(&self) -> impl Iterator<Item = (String, SourceSettings)> {
        self.sources.clone().into_iter().filter(|(_, entry)| {
            entry.tenant.as_deref().unwrap_or(DEFAULT_TENANT) == DEFAULT_TENANT
        })
    }

    pub(crate) fn controller(&self, name: &str) -> Result<ControllerSettings> {
        let entry = find("controller", &self.controllers, name, |entry| {
            entry.tenant.as_deref()
        })?;
        Ok(ControllerSettings {
            name: name.to_owned(),
            http: entry
                .settings()
                .map_err(|error| error.at(format!("the controller {name}")))?,
        })
    }

    pub fn webhook(&self) -> Result<Option<WebhookSettings>> {
        let own = self
            .webhook
            .as_ref()
            .filter(|entry| entry.tenant.as_deref().unwrap_or(DEFAULT_TENANT) == DEFAULT_TENANT);
        let settings = own
            .map(ServiceEntry::settings)
            .transpose()
            .map_err(|error| error.at("the webhook"))?;
        Ok(settings.map(
            |HttpSettings {
                 url,
                 token_env,
                 access,
                 ..
             }| WebhookSettings {
                url,
                token_env,
                access,
            },
        ))
    }
}

impl ServiceEntry {
    pub fn settings(&self) -> Result<HttpSettings> {
        let access = Access {
            allow_http: self.allow_http,
            ca_file: self.ca_file.clone(),
            proxy: self.proxy.clone(),
        };
        Ok(HttpSettings {
            token_env: self.token_env.clone(),
            access,
            ..HttpSettings::at(parse_url(&self.url)?)
        })
    }
}
