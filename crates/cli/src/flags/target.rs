//! The flags that name an attack's targets and say how they are confined.

use std::path::PathBuf;

use clap::{Args, value_parser};
use probative_app::AgentOverrides;
use probative_app::request::{AttackRequest, Confinement, LocalTarget};
use probative_evidence::Level;

use super::agent::OverrideFlags;

const SANDBOX: &str = "The sandbox, for exec:";

#[derive(Args)]
#[command(next_help_heading = "The agent")]
pub struct TargetFlags {
    /// model:PROVIDER/MODEL, a URL, exec:COMMAND, or a name from the configuration. Several are shown side by side
    #[arg(long)]
    agent: Vec<String>,
    /// L1: the reply. L2: also its trace. L3: also what was seen from outside [default: the suite's]
    #[arg(long)]
    pub level: Option<Level>,
    /// For L3: a State Controller of the configuration
    #[arg(long, value_name = "NAME")]
    controller: Option<String>,
    /// Where the mock tools listen, for an agent on another machine [default: 127.0.0.1, on a free port]
    #[arg(long, value_name = "ADDRESS")]
    tools_listen: Option<String>,
    /// The URL under which that agent reaches them
    #[arg(long, value_name = "URL", requires = "tools_listen")]
    tools_url: Option<String>,
    #[command(flatten)]
    overrides: OverrideFlags,
    /// Make this file or folder readable inside, at the same path
    #[arg(long, value_name = "PATH", help_heading = SANDBOX)]
    mount: Vec<PathBuf>,
    /// The one address that it may reach: its model's API, through us. It finds it in OPENAI_BASE_URL
    #[arg(long, value_name = "URL", help_heading = SANDBOX, conflicts_with = "unsandboxed")]
    model_url: Option<String>,
    /// The environment variable with that API's key, which is added outside the sandbox
    #[arg(long, value_name = "NAME", help_heading = SANDBOX, requires = "model_url")]
    model_key_env: Option<String>,
    /// The memory of all its processes together
    #[arg(long, value_name = "MIB", help_heading = SANDBOX, default_value_t = Confinement::default().memory_mib, value_parser = value_parser!(u64).range(16..))]
    memory: u64,
    /// Run it as you, with your files and your network. An attack that works then really happens
    #[arg(long, help_heading = SANDBOX)]
    unsandboxed: bool,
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
        local.confinement = Confinement {
            unsandboxed: self.unsandboxed,
            mounts: self.mount,
            model_url: self.model_url,
            model_key_env: self.model_key_env,
            memory_mib: self.memory,
        };
    }
}
