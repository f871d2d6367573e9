//! An entry under `connectors` in the configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;

use probative_core::{Error, LabelMap, Result};
use probative_history::{ReadOptions, parse_zone};
use probative_net::Access;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConnectorKind {
    File,
    Splunk,
    MicrosoftSentinel,
    Elastic,
    Qradar,
    Defender,
    Thehive,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DefenderApi {
    Graph,
    Endpoint,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HiveRecords {
    Alerts,
    Cases,
}

/// Each `_env` names the environment variable that holds a secret.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectorSettings {
    #[serde(rename = "type")]
    pub kind: ConnectorKind,
    pub tenant: Option<String>,
    /// The site's own labels, each with its disposition.
    pub labels: Option<BTreeMap<String, String>>,
    pub hide: Option<Vec<String>>,
    pub show: Option<Vec<String>>,

    pub path: Option<PathBuf>,
    /// Field to column.
    pub map: Option<BTreeMap<String, String>>,
    pub time_format: Option<String>,
    pub timezone: Option<String>,
    pub encoding: Option<String>,
    pub sheet: Option<String>,

    pub base_url: Option<String>,
    pub allow_http: Option<bool>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
    pub token_env: Option<String>,
    pub api_key_env: Option<String>,
    pub username: Option<String>,
    pub password_env: Option<String>,
    pub token_url: Option<String>,
    pub client_id: Option<String>,
    pub client_secret_env: Option<String>,
    /// By default `base_url` with `/.default`.
    pub scope: Option<String>,
    pub api_version: Option<String>,

    pub search_override: Option<String>,
    pub saved_search: Option<String>,
    /// How long before the window a notable may have been raised. By default, any time.
    pub lookback_days: Option<u16>,
    pub subscription_id: Option<String>,
    pub resource_group: Option<String>,
    pub workspace: Option<String>,
    /// Set to false to save one request for each finding.
    pub entities: Option<bool>,
    pub index: Option<String>,
    pub api: Option<DefenderApi>,
    pub organization: Option<String>,
    pub records: Option<HiveRecords>,
}

const FOR_ALL: &str = "type tenant labels hide show";
const FOR_SIEMS: &str = "base_url allow_http ca_file proxy";

impl ConnectorKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Splunk => "splunk",
            Self::MicrosoftSentinel => "microsoft_sentinel",
            Self::Elastic => "elastic",
            Self::Qradar => "qradar",
            Self::Defender => "defender",
            Self::Thehive => "thehive",
        }
    }

    fn own_keys(self) -> &'static str {
        match self {
            Self::File => "path map time_format timezone encoding sheet",
            Self::Splunk => {
                "token_env username password_env search_override saved_search lookback_days"
            }
            Self::MicrosoftSentinel => {
                "token_url client_id client_secret_env scope token_env api_version subscription_id resource_group workspace entities"
            }
            Self::Elastic => "api_key_env token_env username password_env index",
            Self::Qradar => "token_env username password_env api_version",
            Self::Defender => "token_url client_id client_secret_env scope token_env api",
            Self::Thehive => "token_env username password_env organization records entities",
        }
    }
}

impl ConnectorSettings {
    /// Refuses a key that belongs to another type of connector.
    pub fn check(&self) -> Result<()> {
        let shared = if self.kind == ConnectorKind::File {
            ""
        } else {
            FOR_SIEMS
        };
        let known: Vec<&str> = [FOR_ALL, shared, self.kind.own_keys()]
            .into_iter()
            .flat_map(str::split_whitespace)
            .collect();
        let given = serde_json::to_value(self)?;
        match given
            .as_object()
            .into_iter()
            .flatten()
            .find(|(key, value)| !value.is_null() && !known.contains(&key.as_str()))
        {
            Some((key, _)) => Err(Error::input(format!(
                "a {} connector has no key {key}; it takes {}",
                self.kind.name(),
                known.join(", ")
            ))),
            None => self.read_options(&ReadOptions::default()).map(drop),
        }
    }

    pub(crate) fn access(&self) -> Access {
        Access {
            allow_http: self.allow_http == Some(true),
            ca_file: self.ca_file.clone(),
            proxy: self.proxy.clone(),
        }
    }

    /// This entry's settings, with the command's flags over them.
    pub(crate) fn read_options(&self, flags: &ReadOptions) -> Result<ReadOptions> {
        let mut options = ReadOptions {
            labels: LabelMap::default(),
            ..flags.clone()
        };
        for (spelling, label) in self.labels.iter().flatten() {
            options.labels.insert(spelling, label.parse()?);
        }
        options.labels.extend(&flags.labels);
        for (field, column) in self.map.iter().flatten() {
            options
                .map
                .entry(field.parse()?)
                .or_insert_with(|| column.clone());
        }
        options
            .view
            .hide
            .extend(self.hide.iter().flatten().cloned());
        options
            .view
            .show
            .extend(self.show.iter().flatten().cloned());
        options.time.format = options.time.format.or(self.time_format.clone());
        options.time.zone = options.time.zone.or(self
            .timezone
            .as_deref()
            .map(parse_zone)
            .transpose()?);
        options.file.encoding = options.file.encoding.or(self.encoding.clone());
        options.file.sheet = options.file.sheet.or(self.sheet.clone());
        Ok(options)
    }
}

pub(crate) fn required<'a>(value: &'a Option<String>, key: &str) -> Result<&'a str> {
    value
        .as_deref()
        .filter(|value| !value.trim().is_empty())
        .ok_or_else(|| Error::input(format!("it needs {key} in the configuration")))
}
