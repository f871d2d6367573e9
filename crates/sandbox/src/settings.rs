//! What a sandboxed command may see, reach and hold.

use std::path::PathBuf;

use probative_tap::ModelEndpoint;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SandboxSettings {
    /// The files and folders that can be read inside, at the same paths.
    pub mounts: Vec<PathBuf>,
    pub model: Option<ModelEndpoint>,
    /// The most memory for all of the command's processes together.
    pub memory_mib: u64,
    /// The most disk for its workspace.
    #[serde(default = "default_disk_mib")]
    pub disk_mib: u64,
    /// The folders in which the agent keeps its own state, as the user wrote them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub state_dirs: Vec<String>,
}

fn default_disk_mib() -> u64 {
    SandboxSettings::default().disk_mib
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            mounts: Vec::new(),
            model: None,
            memory_mib: 4096,
            disk_mib: 1024,
            state_dirs: Vec::new(),
        }
    }
}
