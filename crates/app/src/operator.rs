//! The parts of the configuration that say how a server and its workers are run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use probative_net::Url;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::limits::Limits;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ServerSettings {
    /// Where a connector or an agent that an administrator adds may point: `host` for its usual port, `host:port`, or
    /// `*.example.com`. Without any, none can be added.
    pub allowed_hosts: Vec<String>,
    /// The address at which people reach the server. A watch's comments link to their decisions there.
    pub public_url: Option<String>,
    /// The runs that one tenant has going at once.
    pub runs_per_tenant: usize,
    /// The requests that each tenant may send in a second.
    pub requests_per_second: u32,
    pub upload_mib: usize,
    /// The memory that requests and the preparing of runs share. Work waits while it is spent.
    pub memory_mib: usize,
    /// Older runs, decisions and audit entries are deleted. Without it, all are kept.
    pub retention_days: Option<u16>,
    /// The private key that signs bundles. Without it, PROBATIVE_SIGNING_KEY does.
    pub signing_key_file: Option<PathBuf>,
    /// The key that encrypts what administrators register. Without it, PROBATIVE_SECRET_KEY does.
    pub secret_key_file: Option<PathBuf>,
    /// Readable in the sandbox, when a configured command is attacked.
    pub mounts: Vec<PathBuf>,
    /// What one run, or one request for live triage, may spend. An agent's own `limits` can only lower them.
    pub limits: Limits,
    /// By tenant. Each key stands in for that of `limits`.
    pub tenant_limits: BTreeMap<String, Limits>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            allowed_hosts: Vec::new(),
            public_url: None,
            runs_per_tenant: 2,
            requests_per_second: 10_000,
            upload_mib: 128,
            memory_mib: 384,
            retention_days: None,
            signing_key_file: None,
            secret_key_file: None,
            mounts: Vec::new(),
            limits: Limits::default(),
            tenant_limits: BTreeMap::new(),
        }
    }
}

impl ServerSettings {
    pub(crate) fn allows(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let named = [
            url.port().is_none().then(|| host.to_owned()),
            url.port_or_known_default()
                .map(|port| format!("{host}:{port}")),
        ];
        self.allowed_hosts.iter().any(|allowed| {
            named
                .iter()
                .flatten()
                .any(|named| probative_core::text::fits(allowed, named))
        })
    }
}

/// How a Temporal server is reached.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TemporalSettings {
    /// By default `default`.
    pub namespace: Option<String>,
    /// By default `probative`.
    pub task_queue: Option<String>,
    /// A key or a certificate turns it on too.
    pub tls: bool,
    /// The variable that holds an API key.
    pub token_env: Option<String>,
    pub ca_file: Option<PathBuf>,
    /// With `key_file`, for mutual TLS.
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_allowed_whole_and_on_its_port() {
        let settings = ServerSettings {
            allowed_hosts: ["*.corp.example", "siem.example:8089"]
                .map(str::to_owned)
                .into(),
            ..Default::default()
        };
        let allows = |url: &str| settings.allows(&url.parse().unwrap());
        assert!(allows("https://a.corp.example/x") && allows("https://SIEM.example:8089"));
        for url in [
            "https://a.corp.example:22",
            "https://a.corp.example.other.example",
            "https://siem.example",
            "https://other.example/a.corp.example",
        ] {
            assert!(!allows(url), "{url}");
        }
    }
}
