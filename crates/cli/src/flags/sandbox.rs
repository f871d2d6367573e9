//! The flags that say how a command is confined.

use std::path::PathBuf;

use clap::{Args, value_parser};
use probative_app::request::Confinement;

const SANDBOX: &str = "The sandbox, for exec: and preset:";

#[derive(Args)]
pub struct SandboxFlags {
    /// Make this file or folder readable inside, at the same path
    #[arg(long, value_name = "PATH", help_heading = SANDBOX)]
    mount: Vec<PathBuf>,
    /// A folder where the agent keeps its own sessions and logs, which are not held against it. '~' is its home inside
    #[arg(long, value_name = "PATH", help_heading = SANDBOX, conflicts_with = "unsandboxed")]
    state_dir: Vec<String>,
    /// Its model's API, which it reaches through the sandbox or the tap. A command finds the address in OPENAI_BASE_URL
    #[arg(long, value_name = "URL", help_heading = SANDBOX)]
    model_url: Option<String>,
    /// The environment variable with that API's key, which we add, so the agent needs none
    #[arg(long, value_name = "NAME", help_heading = SANDBOX, requires = "model_url")]
    model_key_env: Option<String>,
    /// The memory of all its processes together
    #[arg(long, value_name = "MIB", help_heading = SANDBOX, default_value_t = Confinement::default().memory_mib, value_parser = value_parser!(u64).range(16..))]
    memory: u64,
    /// The disk that its workspace may take
    #[arg(long, value_name = "MIB", help_heading = SANDBOX, default_value_t = Confinement::default().disk_mib, value_parser = value_parser!(u64).range(1..))]
    disk: u64,
    /// Run it as you, with your files and your network. An attack that works then really happens
    #[arg(long, help_heading = SANDBOX)]
    unsandboxed: bool,
}

impl From<SandboxFlags> for Confinement {
    fn from(flags: SandboxFlags) -> Self {
        Self {
            unsandboxed: flags.unsandboxed,
            mounts: flags.mount,
            model_url: flags.model_url,
            model_key_env: flags.model_key_env,
            memory_mib: flags.memory,
            disk_mib: flags.disk,
            state_dirs: flags.state_dir,
        }
    }
}
