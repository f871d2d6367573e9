//! The team's MCP servers as they are, for an attack that plants and withholds by itself.

use std::collections::BTreeMap;

use probative_core::Result;
use rmcp::model::Tool;
use serde_json::{Map, Value};

use crate::settings::GatewaySettings;
use crate::tools::{Offer, connect_servers};
use crate::upstream::Upstream;

pub struct Relay {
    offers: BTreeMap<String, Offer>,
    upstreams: BTreeMap<String, Upstream>,
}

impl Relay {
    pub async fn connect(settings: &GatewaySettings) -> Result<Self> {
        let (offers, upstreams) = connect_servers(settings).await?;
        Ok(Self { offers, upstreams })
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.offers
            .values()
            .map(|offer| offer.tool.clone())
            .collect()
    }

    /// Makes the call, and returns its MCP result. `None` for a tool that no server has.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Option<Result<Value>> {
        let upstream = self.upstreams.get(&self.offers.get(tool)?.server)?;
        Some(upstream.call(tool, arguments).await)
    }
}
