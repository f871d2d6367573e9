//! The `gateway` section of the configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GatewaySettings {
    /// The MCP servers that the gateway stands in front of.
    pub servers: BTreeMap<String, ServerSettings>,
    /// The address to listen on. By default a free port on loopback.
    pub listen: Option<String>,
    /// The address by which an agent on another machine reaches `listen`.
    pub public_url: Option<String>,
    #[serde(default)]
    pub clamp_to: ClampTo,
}

/// The latest time that a tool may be asked about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClampTo {
    #[default]
    Cut,
    /// When the finding was raised, if that is later than the cut.
    Finding,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerSettings {
    /// A server on standard input and output. It is split into words, with no shell.
    pub command: Option<String>,
    /// Environment variables that the command is given.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// A server over streamable HTTP.
    pub url: Option<String>,
    /// The environment variable that holds its bearer token.
    pub token_env: Option<String>,
    #[serde(default)]
    pub allow_http: bool,
    pub ca_file: Option<PathBuf>,
    /// The tools that change nothing. No other is ever called.
    #[serde(default)]
    pub reads: Vec<String>,
    /// The arguments that end a range of time, as names or dotted paths.
    #[serde(default)]
    pub time_arguments: Vec<String>,
}
