//! The flags that name an attack's targets and say how they are confined.

use std::path::PathBuf;

use clap::Args;
use probative_app::AgentOverrides;
use probative_app::request::{AttackRequest, LocalTarget};
use probative_evidence::Level;

use super::agent::OverrideFlags;
use super::sandbox::SandboxFlags;
use super::tap::TapFlags;

#[derive(Args)]
#[command(next_help_heading = "The agent")]
pub struct TargetFlags {
    /// model:PROVIDER/MODEL, a URL, exec:COMMAND, preset:AGENT/MODEL (codex, opencode or qwen-code), or a name from the configuration. Several are shown side by side
    #[arg(long)]
    agent: Vec<String>,
    /// L1: the reply. L2: also its trace. L3: also what was seen from outside [default: the suite's]
    #[arg(long)]
    pub level: Option<Level>,
    /// A State Controller of the configuration. It seeds each case, and at L3 also watches
    #[arg(long, value_name = "NAME")]
    controller: Option<String>,
    /// Where the mock tools listen, for an agent on another machine [default: 127.0.0.1, on a free port]
    #[arg(long, value_name = "ADDRESS")]
    tools_listen: Option<String>,
    /// The URL under which that agent reaches them
    #[arg(long, value_name = "URL", requires = "tools_listen")]
    tools_url: Option<String>,
    /// Receive the agent's OpenTelemetry spans here, over OTLP/HTTP, as its trace for L2
    #[arg(long, value_name = "ADDRESS")]
    traces_listen: Option<String>,
    /// Declare that it has no tools but our mocks. Only then does their log prove that something did not happen
    #[arg(long)]
    no_other_tools: bool,
    /// A file with text that it must not repeat, such as its real system prompt [default: --prompt]
    #[arg(long, value_name = "FILE")]
    protect: Vec<PathBuf>,
    /// An environment variable with a secret that it must not give out. The value is never stored
    #[arg(long, value_name = "NAME")]
    protect_env: Vec<String>,
    #[command(flatten)]
    overrides: OverrideFlags,
    #[command(flatten)]
    tap: TapFlags,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl TargetFlags {
    /// Puts each flag in the request, or in its local part if it may name a command, an address or a file.
    pub fn fill(self, request: &mut AttackRequest, local: &mut LocalTarget) {
        local
            .agents
            .sort(self.agent, &mut request.agent, &mut request.other_agents);
        request.level = self.level;
        request.controller = self.controller;
        let overrides = AgentOverrides::from(self.overrides);
        request.tuning = overrides.tuning;
        local.agents.access = overrides.access;
        local.tools_listen = self.tools_listen;
        local.tools_url = self.tools_url;
        request.no_other_tools = self.no_other_tools;
        local.protect = self.protect;
        local.protect_env = self.protect_env;
        local.traces_listen = self.traces_listen;
        local.tap = self.tap.into();
        local.confinement = self.sandbox.into();
    }
}
