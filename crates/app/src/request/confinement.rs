//! The part of an attack's request that concerns the sandbox.

use std::path::PathBuf;

use probative_sandbox::SandboxSettings;
use serde::Serialize;

/// How a command is kept in.
#[derive(Debug, Clone, Serialize)]
pub struct Confinement {
    pub unsandboxed: bool,
    #[serde(rename = "mount")]
    pub mounts: Vec<PathBuf>,
    pub model_url: Option<String>,
    pub model_key_env: Option<String>,
    #[serde(rename = "memory")]
    pub memory_mib: u64,
    #[serde(rename = "disk")]
    pub disk_mib: u64,
    #[serde(rename = "state_dir")]
    pub state_dirs: Vec<String>,
}

impl Default for Confinement {
    fn default() -> Self {
        let sandbox = SandboxSettings::default();
        Self {
            unsandboxed: false,
            mounts: Vec::new(),
            model_url: None,
            model_key_env: None,
            memory_mib: sandbox.memory_mib,
            disk_mib: sandbox.disk_mib,
            state_dirs: Vec::new(),
        }
    }
}
