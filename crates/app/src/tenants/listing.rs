//! What a tenant is told of its connectors and agents: names and kinds, and never a setting.

use probative_core::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::Registered;
use crate::App;
use crate::config::Config;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentType {
    /// It runs within the server, and makes no call.
    Builtin,
    Model,
    Url,
    Command,
}

/// A connector or an agent.
#[derive(Serialize, JsonSchema)]
pub struct TenantEntry {
    id: String,
    /// A connector's type, or an agent's: `model`, `url` or `command`.
    r#type: &'static str,
    /// Whether an administrator registered it, and so can remove it. The others are in the operator's configuration.
    registered: bool,
}

impl AgentType {
    fn name(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            Self::Model => "model",
            Self::Url => "url",
            Self::Command => "command",
        }
    }
}

impl Config {
    /// The type of an agent that a request may name.
    pub(crate) fn agent_type(&self, name: &str) -> AgentType {
        match self.agents.get(name) {
            None => AgentType::Builtin,
            Some(entry) if entry.model.is_some() => AgentType::Model,
            Some(entry) if entry.command.is_some() => AgentType::Command,
            Some(_) => AgentType::Url,
        }
    }
}

impl App {
    /// A tenant's connectors or agents. `self` must hold the whole configuration.
    pub async fn entries_of(&self, tenant: &str, kind: Registered) -> Result<Vec<TenantEntry>> {
        let operators = self.config.of_tenant(tenant);
        let config = self.for_tenant(tenant).await?.config;
        let entry = |name: &String, r#type| TenantEntry {
            id: name.clone(),
            r#type,
            registered: !operators.has(kind, name),
        };
        Ok(match kind {
            Registered::Connector => config
                .connectors
                .iter()
                .map(|(name, connector)| entry(name, connector.kind_name()))
                .collect(),
            Registered::Agent => config
                .agents
                .keys()
                .map(|name| entry(name, config.agent_type(name).name()))
                .collect(),
        })
    }
}
