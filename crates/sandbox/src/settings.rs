//! What a sandboxed command may see, reach and hold.

use std::path::PathBuf;

use probative_net::{Access, Url};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SandboxSettings {
    /// The files and folders that can be read inside, at the same paths.
    pub mounts: Vec<PathBuf>,
    pub model: Option<ModelEndpoint>,
    /// The most memory for all of the command's processes together.
    pub memory_mib: u64,
}

/// The model server that the command may reach, through us.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelEndpoint {
    pub url: Url,
    pub token_env: Option<String>,
    pub access: Access,
}
