//! Puts an attack's commands in the sandbox.

use std::path::PathBuf;

use probative_agent::{AgentKind, AgentSettings};
use probative_core::{Error, Result, message, option};
use probative_net::{Access, parse_url};
use probative_sandbox::{ModelEndpoint, SandboxSettings, state_folder};

use crate::request::{AttackLocal, Confinement};
use crate::{App, Front};

/// The model that an agent reaches through us, from the sandbox or at the tap.
pub(super) fn model_endpoint(local: &AttackLocal) -> Result<Option<ModelEndpoint>> {
    let confinement = &local.target.confinement;
    let Some(url) = &confinement.model_url else {
        return Ok(None);
    };
    if confinement.unsandboxed && local.target.tap.tap.is_none() {
        return Err(Error::input(message![
            option("model_url"),
            " with ",
            option("unsandboxed"),
            " needs ",
            option("tap"),
            ", or the command would reach its model by itself"
        ]));
    }
    Ok(Some(ModelEndpoint {
        url: parse_url(url).map_err(|error| error.in_option("model_url"))?,
        token_env: confinement.model_key_env.clone(),
        access: Access {
            allow_http: local.target.agents.access.allow_http,
            ..Access::default()
        },
    }))
}

impl App {
    /// Puts each command among the agents in the sandbox, unless the user said not to.
    pub(super) fn confine(&self, agents: &mut [AgentSettings], local: &AttackLocal) -> Result<()> {
        let Confinement {
            unsandboxed,
            mounts,
            memory_mib,
            disk_mib,
            state_dirs,
            ..
        } = &local.target.confinement;
        for written in state_dirs {
            state_folder(written)?;
        }
        let mounts = if self.front == Front::Server {
            &self.config.server.mounts
        } else {
            mounts
        };
        let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let sandbox = SandboxSettings {
            mounts: mounts.iter().map(absolute).collect(),
            model: model_endpoint(local)?,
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
