//! Where a run stands to see, plant in and withhold an agent's own tool calls.

use std::net::SocketAddr;

use probative_core::{Message, message, option};
use probative_gateway::GatewaySettings;
use probative_suite::Case;
use probative_tap::{ModelEndpoint, Rules};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TapSettings {
    pub address: SocketAddr,
    pub upstream: Upstream,
    /// The tools that change nothing, beside those that a case names.
    pub reads: Vec<String>,
    /// The acting tools whose calls really reach the agent.
    pub allowed: Vec<String>,
    pub allows_provider_tools: bool,
}

/// What we stand in front of.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Upstream {
    Model(ModelEndpoint),
    McpServers(GatewaySettings),
}

impl TapSettings {
    pub fn is_gateway(&self) -> bool {
        matches!(self.upstream, Upstream::McpServers(_))
    }

    pub fn name(&self) -> &'static str {
        if self.is_gateway() { "gateway" } else { "tap" }
    }

    /// The address to give the agent.
    pub fn url(&self) -> String {
        let path = if self.is_gateway() { "mcp" } else { "v1" };
        format!("http://{}/{path}", self.address)
    }

    /// What the user must know before any task is sent.
    pub fn warning(&self, no_other_tools: bool) -> Message {
        let mut warning = message![format!(
            "use a test copy of the agent, with {} as the address of its {}. Calls to acting tools are withheld, \
             but its reads are real, and so is whatever its own code does",
            self.url(),
            if self.is_gateway() {
                "MCP server"
            } else {
                "model"
            },
        )];
        if !self.allowed.is_empty() {
            warning = message![
                warning,
                format!(". Calls to {} really happen", self.allowed.join(", "))
            ];
        }
        if self.is_gateway() && !no_other_tools {
            warning = message![
                warning,
                ". The gateway proves no absence unless you declare with ",
                option("no_other_tools"),
                " that the agent has no others"
            ];
        }
        warning
    }

    pub(crate) fn rules_for(&self, case: &Case) -> Rules {
        let passed = self.reads.iter().chain(&self.allowed).chain(&case.reads);
        Rules {
            passed: passed.cloned().collect(),
            plants: case.plants.clone(),
            allows_provider_tools: self.allows_provider_tools,
        }
    }
}
