//! `probative.yaml`. It names secrets by their environment variables, and never holds one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use probative_agent::{
    AgentProtocol, HttpMethod, HttpSettings, ModelApi, Price, ReasoningEffort, ReplyPaths,
    RequestFormat,
};
use probative_attack::ControllerSettings;
use probative_connectors::ConnectorSettings;
use probative_core::limits::{self, MIB};
use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};
use probative_gateway::GatewaySettings;
use probative_history::Profile;
use probative_net::settings::{Address, Destination, LocalPath, SecretName, operator_only};
use probative_net::{Access, parse_url};
use probative_store::DEFAULT_TENANT;
use probative_telemetry::SourceSettings;
use probative_triage::live::WebhookSettings;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::limits::Limits;
use crate::live::NoticeFormat;
use crate::operator::{ServerSettings, TemporalSettings};
use crate::watch::{WatchEntry, WatchRequest};

const LARGEST_FILE: usize = 4 * MIB;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    /// The version of this format. There is only 1.
    version: Option<u32>,
    #[serde(deserialize_with = "or_empty")]
    pub connectors: BTreeMap<String, ConnectorSettings>,
    /// Export profiles of your own, by name.
    #[serde(deserialize_with = "or_empty")]
    profiles: BTreeMap<String, ProfileEntry>,
    #[serde(deserialize_with = "or_empty")]
    pub(crate) agents: BTreeMap<String, AgentEntry>,
    /// The price of each model, by `PROVIDER/MODEL`.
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
    /// The addresses that are sent the reports of their tenants' `verify` runs on the server.
    #[serde(deserialize_with = "or_empty")]
    pub(crate) verify_webhooks: Vec<ServiceEntry>,
    /// The addresses that are told when a deployment of their tenant's stops closing.
    #[serde(deserialize_with = "or_empty")]
    guard_webhooks: Vec<ServiceEntry>,
    /// The connectors that `serve` watches.
    #[serde(deserialize_with = "or_empty")]
    watches: Vec<WatchEntry>,
    #[serde(deserialize_with = "or_empty")]
    pub server: ServerSettings,
    #[serde(deserialize_with = "or_empty")]
    pub temporal: TemporalSettings,
}

/// Reads null as empty, since a section whose entries are all commented out is null.
fn or_empty<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// An agent is one of `url`, `model` and `command`.
// The `schemars` attributes give each key its role, which decides whether a tenant may register it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct AgentEntry {
    #[schemars(transform = operator_only)]
    pub tenant: Option<String>,
    #[schemars(with = "Option<Destination>")]
    pub url: Option<String>,
    /// The environment variable that holds the URL.
    #[schemars(with = "Option<SecretName>")]
    pub url_env: Option<String>,
    /// A path that is added to the URL's own.
    #[schemars(transform = operator_only)]
    pub path: Option<String>,
    /// The default is `websocket` for a URL with `ws` or `wss`, and else `http`.
    pub protocol: Option<AgentProtocol>,
    /// A model, as `PROVIDER/MODEL`.
    pub model: Option<String>,
    #[schemars(transform = operator_only)]
    pub command: Option<String>,
    #[schemars(with = "Option<SecretName>")]
    pub token_env: Option<String>,
    /// The header that carries the bare token, in place of `Authorization: Bearer`.
    pub token_header: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// A registered agent's `headers`, each with the name of the secret that is its value.
    #[serde(skip)]
    pub secret_headers: BTreeMap<String, String>,
    /// The JSON body to send in place of `triage-v1`. Its texts are templates.
    pub request: Option<Value>,
    /// The method by which `request` is sent. The default is `POST`.
    pub method: Option<HttpMethod>,
    pub request_format: Option<RequestFormat>,
    /// Under `attack`: the header that carries the session's id.
    pub session_header: Option<String>,
    /// Under `attack`: the agent remembers earlier turns by its socket or its cookies, so they are not retold.
    pub stateful: bool,
    pub reply: Option<ReplyPaths>,
    #[schemars(with = "Option<Destination>")]
    pub base_url: Option<String>,
    /// Where an OAuth client gets the agent's tokens.
    // It must stay after `url` and `base_url`, whose order is part of a stored secret's name.
    #[schemars(with = "Option<Address>")]
    pub token_url: Option<String>,
    pub client_id: Option<String>,
    /// The environment variable that holds the client's id.
    #[schemars(transform = operator_only)]
    pub client_id_env: Option<String>,
    /// The environment variable that holds the secret of `client_id`.
    #[schemars(with = "Option<SecretName>")]
    pub client_secret_env: Option<String>,
    /// The OAuth scopes, with spaces between them.
    pub scope: Option<String>,
    /// A file with your prompt.
    #[schemars(with = "Option<LocalPath>")]
    pub prompt: Option<PathBuf>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub reasoning_effort: Option<ReasoningEffort>,
    /// The size of an Ollama model's context.
    pub context_tokens: Option<u32>,
    /// For `openai` and `azure`. The default is `responses` on OpenAI's own host, and `chat` elsewhere.
    pub model_api: Option<ModelApi>,
    pub structured_output: Option<bool>,
    #[schemars(transform = operator_only)]
    pub pass_env: Vec<String>,
    pub price: Option<Price>,
    /// The agent's own words, each with the verdict that it means.
    pub verdicts: BTreeMap<String, String>,
    /// `percent`, or words such as `low=0.5,high=0.95`.
    pub confidence_scale: Option<String>,
    pub allow_http: bool,
    #[schemars(with = "Option<LocalPath>")]
    pub ca_file: Option<PathBuf>,
    #[schemars(transform = operator_only)]
    pub proxy: Option<String>,
    /// The most that a server's run may spend on this agent.
    #[schemars(transform = operator_only)]
    pub limits: Limits,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProfileEntry {
    tenant: Option<String>,
    /// A file in the format `export-profile-v1`.
    path: PathBuf,
    /// What the file held when the configuration was loaded.
    #[serde(skip)]
    profile: Arc<Profile>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServiceEntry {
    tenant: Option<String>,
    url: String,
    /// For a guard webhook, the form of its messages. The default is `json`.
    pub format: Option<NoticeFormat>,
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
        Error::input(format!("{} could not be read", path.display())).because(error)
    };
    if std::fs::metadata(path).map_err(unreadable)?.len() > most_bytes as u64 {
        return Err(Error::input(limits::exceeded(
            &path.display().to_string(),
            most_bytes,
        )));
    }
    let file = std::fs::File::open(path).map_err(unreadable)?;
    probative_history::decode_text(file).map_err(unreadable)
}

/// Whether an entry belongs to the default tenant, for whom a configuration answers. See [`Config::of_tenant`].
fn is_own(tenant: &Option<String>) -> bool {
    tenant.as_deref().is_none_or(|name| name == DEFAULT_TENANT)
}

/// The default tenant's entry of this name. `what` says what the entries are, such as "agent".
fn find<'a, T>(
    what: &str,
    entries: &'a BTreeMap<String, T>,
    name: &str,
    tenant_of: impl Fn(&T) -> &Option<String>,
) -> Result<&'a T> {
    if let Some(entry) = entries.get(name)
        && is_own(tenant_of(entry))
    {
        return Ok(entry);
    }
    let names: Vec<&str> = entries
        .iter()
        .filter(|(_, entry)| is_own(tenant_of(entry)))
        .map(|(name, _)| name.as_str())
        .collect();
    let known = if names.is_empty() {
        "none".to_owned()
    } else {
        names.join(", ")
    };
    Err(Error::input(format!(
        "the configuration has no {what} {}; it has {known}",
        quoted(name)
    )))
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
        config.resolve_paths(&folder)?;
        for (name, entry) in &mut config.profiles {
            let profile =
                read_text(&folder.join(&entry.path)).and_then(|yaml| Profile::parse(name, &yaml));
            entry.profile =
                Arc::new(profile.map_err(|error| error.at(format!("the profile {name}")))?);
        }
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self> {
        // The offending line is not shown, since it may hold a secret that was pasted there by mistake.
        let options = serde_saphyr::options! { with_snippet: false };
        let config: Option<Self> = serde_saphyr::from_str_with_options(text, options)
            .map_err(|error| Error::input(error.to_string()))?;
        let config = config.unwrap_or_default();
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        if self.version.is_some_and(|version| version > 1) {
            return Err(Error::input(
                "its version is of a newer Probative; upgrade this one",
            ));
        }
        for (name, connector) in &self.connectors {
            connector
                .check()
                .map_err(|error| error.at(format!("the connector {name}")))?;
        }
        self.watches()?;
        for (name, source) in &self.sources {
            source
                .check()
                .map_err(|error| error.at(format!("the source {name}")))?;
        }
        Ok(())
    }

    /// Makes every path in the configuration start from `folder`.
    fn resolve_paths(&mut self, folder: &Path) -> Result<()> {
        for connector in self.connectors.values_mut() {
            connector.resolve_paths(folder)?;
        }
        for source in self.sources.values_mut() {
            source.resolve_paths(folder)?;
        }
        let resolve = |path: &mut Option<PathBuf>| {
            if let Some(path) = path {
                *path = folder.join(&path);
            }
        };
        for agent in self.agents.values_mut() {
            resolve(&mut agent.prompt);
            resolve(&mut agent.ca_file);
        }
        if let Some(gateway) = &mut self.gateway {
            for server in gateway.servers.values_mut() {
                resolve(&mut server.ca_file);
            }
        }
        let webhooks = self.webhook.iter_mut().chain(&mut self.verify_webhooks);
        let webhooks = webhooks.chain(&mut self.guard_webhooks);
        for service in webhooks.chain(self.controllers.values_mut()) {
            resolve(&mut service.ca_file);
        }
        resolve(&mut self.temporal.ca_file);
        resolve(&mut self.temporal.cert_file);
        resolve(&mut self.temporal.key_file);
        resolve(&mut self.server.signing_key_file);
        resolve(&mut self.server.secret_key_file);
        for mount in &mut self.server.mounts {
            *mount = folder.join(&mount);
        }
        Ok(())
    }

    /// The entries of one tenant, as if there were no other: they become the default tenant's.
    pub(crate) fn of_tenant(&self, tenant: &str) -> Self {
        let claim = |owner: &mut Option<String>| {
            let owner = owner.take();
            owner.as_deref().unwrap_or(DEFAULT_TENANT) == tenant
        };
        let mut own = self.clone();
        own.connectors.retain(|_, entry| claim(&mut entry.tenant));
        own.profiles.retain(|_, entry| claim(&mut entry.tenant));
        own.agents.retain(|_, entry| claim(&mut entry.tenant));
        own.sources.retain(|_, entry| claim(&mut entry.tenant));
        own.controllers.retain(|_, entry| claim(&mut entry.tenant));
        own.verify_webhooks
            .retain_mut(|entry| claim(&mut entry.tenant));
        own.guard_webhooks
            .retain_mut(|entry| claim(&mut entry.tenant));
        own.webhook.take_if(|entry| !claim(&mut entry.tenant));
        if tenant != DEFAULT_TENANT {
            own.gateway = None;
        }
        own
    }

    /// Each watch that `serve` runs, with its tenant.
    pub fn watches(&self) -> Result<Vec<(String, WatchRequest)>> {
        let mut watches: Vec<(String, WatchRequest)> = Vec::new();
        for entry in &self.watches {
            let place = format!("the watch of {}", entry.connector_id);
            let tenant = entry.tenant.as_deref().unwrap_or(DEFAULT_TENANT);
            if watches
                .iter()
                .any(|(other, watch)| other == tenant && watch.connector == entry.connector_id)
            {
                return Err(Error::input("it is there twice").at(place));
            }
            watches.push((
                tenant.to_owned(),
                entry.request().map_err(|error| error.at(place))?,
            ));
        }
        Ok(watches)
    }

    pub(crate) fn own_profiles(&self) -> Vec<Arc<Profile>> {
        let own = self.profiles.values().filter(|entry| is_own(&entry.tenant));
        own.map(|entry| entry.profile.clone()).collect()
    }

    pub(crate) fn own_guard_webhooks(&self) -> impl Iterator<Item = &ServiceEntry> {
        self.guard_webhooks
            .iter()
            .filter(|entry| is_own(&entry.tenant))
    }

    pub fn agent_names(&self) -> Vec<String> {
        self.agents.keys().cloned().collect()
    }

    pub(crate) fn agent(&self, name: &str) -> Result<&AgentEntry> {
        find("agent", &self.agents, name, |entry| &entry.tenant).map_err(|error| {
            error.and(message![
                ". ",
                option("agent"),
                " also takes builtin:history, model:PROVIDER/MODEL, a URL or exec:COMMAND"
            ])
        })
    }

    pub fn connector(&self, name: &str) -> Result<&ConnectorSettings> {
        find("connector", &self.connectors, name, |entry| &entry.tenant)
    }

    pub fn sources(&self) -> impl Iterator<Item = (String, SourceSettings)> {
        let sources = self.sources.clone().into_iter();
        sources.filter(|(_, entry)| is_own(&entry.tenant))
    }

    pub(crate) fn controller(&self, name: &str) -> Result<ControllerSettings> {
        let entry = find("controller", &self.controllers, name, |entry| &entry.tenant)?;
        Ok(ControllerSettings {
            name: name.to_owned(),
            http: entry
                .settings()
                .map_err(|error| error.at(format!("the controller {name}")))?,
        })
    }

    pub fn webhook(&self) -> Result<Option<WebhookSettings>> {
        let Some(entry) = self.webhook.as_ref().filter(|entry| is_own(&entry.tenant)) else {
            return Ok(None);
        };
        let http = entry.settings().map_err(|error| error.at("the webhook"))?;
        Ok(Some(WebhookSettings {
            url: http.url,
            token_env: http.token_env,
            access: http.access,
        }))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(text: &str) -> String {
        Config::parse(text).unwrap_err().to_string()
    }

    #[test]
    fn a_bare_number_stays_as_written_where_a_text_is_wanted_even_before_the_type() {
        let text = "
connectors:
  siem: {api_version: 26.0, labels: {1: benign}, type: qradar}
sources:
  logs: {index: 2026.10, headers: {X-Scope-OrgID: 007}, type: opensearch, base_url: 'https://a'}
";
        let config = Config::parse(text).unwrap();
        assert_eq!(config.connectors["siem"].kind_name(), "qradar");
        let logs = json!(config.sources["logs"]);
        assert_eq!(logs["index"], "2026.10");
        assert_eq!(logs["headers"]["X-Scope-OrgID"], "007");
    }

    #[test]
    fn another_kinds_key_is_refused_on_a_connector_unless_null_and_ignored_on_a_source() {
        let message = refusal("connectors: {siem: {type: qradar, index: a}}");
        assert!(message.starts_with("the connector siem: a qradar connector has no key index"));
        Config::parse("connectors: {siem: {type: qradar, index: null}}").unwrap();
        Config::parse("sources: {repo: {type: git, path: ., index: a}}").unwrap();
        assert!(refusal("sources: {repo: {type: git, pth: .}}").contains("unknown field `pth`"));
    }

    #[test]
    fn the_paths_of_connectors_and_sources_start_from_the_files_folder() {
        let text = "
connectors: {export: {type: file, path: a.csv}}
sources: {logs: {type: loki, base_url: 'https://a', ca_file: ca.pem}}
";
        let mut config = Config::parse(text).unwrap();
        let folder = Path::new("/site");
        config.resolve_paths(folder).unwrap();
        assert_eq!(
            config.connectors["export"].file().unwrap(),
            folder.join("a.csv")
        );
        assert_eq!(
            json!(config.sources["logs"])["ca_file"],
            json!(folder.join("ca.pem"))
        );
    }
}
