//! Puts an attack's commands in the sandbox.

use std::path::PathBuf;

use probative_agent::{AgentKind, AgentSettings};
use probative_core::Result;
use probative_net::{Access, parse_url};
use probative_sandbox::{ModelEndpoint, SandboxSettings, state_folder};

use crate::request::{AttackLocal, Confinement};
use crate::{App, Front};

impl App {
    /// Puts each command among the agents in the sandbox, unless the user said not to.
    pub(super) fn confine(&self, agents: &mut [AgentSettings], local: &AttackLocal) -> Result<()> {
        let Confinement {
            unsandboxed,
            mounts,
            model_url,
            model_key_env,
            memory_mib,
            disk_mib,
            state_dirs,
        } = &local.target.confinement;
        for written in state_dirs {
            state_folder(written)?;
        }
        let access = Access {
            allow_http: local.target.agents.access.allow_http,
            ..Access::default()
        };
        let model_url = model_url
            .as_deref()
            .map(parse_url)
            .transpose()
            .map_err(|error| error.in_option("model_url"))?;
        let mounts = if self.front == Front::Server {
            &self.config.server.mounts
        } else {
            mounts
        };
        let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let sandbox = SandboxSettings {
            mounts: mounts.iter().map(absolute).collect(),
            model: model_url.map(|url| ModelEndpoint {
                url,
                token_env: model_key_env.clone(),
                access,
            }),
            memory_mib: *memory_mib,
            disk_mib: *disk_mib,
            state_dirs: state_dirs.clone(),
        };
        for agent in agents {
            if let AgentKind::Exec(exec) = &mut agent.kind {
                exec.sandbox = if *unsandboxed {
                    None
                } else {
                    Some(sandbox.clone())
                };
            }
        }
        Ok(())
    }
}
