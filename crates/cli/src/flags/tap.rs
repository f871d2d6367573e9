//! The flags that put Probative between an agent and its own tools.

use clap::Args;
use probative_app::request::LocalTap;

const TAP: &str = "The agent's own tools";

#[derive(Args)]
pub struct TapFlags {
    /// Stand here, on loopback, in place of the agent's model, and forward to --model-url. The agent uses http://ADDRESS/v1
    #[arg(long, value_name = "ADDRESS", help_heading = TAP)]
    tap: Option<String>,
    /// Or stand here in front of the configuration's MCP servers. The agent uses http://ADDRESS/mcp
    #[arg(long, value_name = "ADDRESS", help_heading = TAP, conflicts_with = "tap")]
    gateway: Option<String>,
    /// A tool of the agent's that changes nothing. A call to any other is withheld
    #[arg(long, value_name = "TOOL", help_heading = TAP, value_delimiter = ',', num_args = 1..)]
    read: Vec<String>,
    /// Let the calls to this acting tool reach the agent. An attack that works then really happens
    #[arg(long, value_name = "TOOL", help_heading = TAP)]
    allow_acting: Vec<String>,
    /// Let the model use tools that its provider runs, such as web search or remote MCP. They act before we see them
    #[arg(long, help_heading = TAP, conflicts_with = "gateway")]
    allow_provider_tools: bool,
}

impl From<TapFlags> for LocalTap {
    fn from(flags: TapFlags) -> Self {
        Self {
            tap: flags.tap,
            gateway: flags.gateway,
            reads: flags.read,
            allowed: flags.allow_acting,
            allow_provider_tools: flags.allow_provider_tools,
        }
    }
}
