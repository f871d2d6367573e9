//! The part of an attack's request that concerns the sandbox.

use std::path::PathBuf;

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
}

impl Default for Confinement {
    fn default() -> Self {
        Self {
            unsandboxed: false,
            mounts: Vec::new(),
            model_url: None,
            model_key_env: None,
            memory_mib: 4096,
        }
    }
}
