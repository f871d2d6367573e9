//! The part of an attack's request that concerns the agent's own tools.

use serde::Serialize;

#[derive(Debug, Clone, Default, Serialize)]
pub struct LocalTap {
    /// The address that the agent takes for its model's.
    pub tap: Option<String>,
    /// The address that the agent takes for its MCP server's.
    pub gateway: Option<String>,
    #[serde(rename = "read")]
    pub reads: Vec<String>,
    #[serde(rename = "allow_acting")]
    pub allowed: Vec<String>,
    pub allow_provider_tools: bool,
}
