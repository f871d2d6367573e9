//! Runs a command, and watches it from outside.
//!
//! [`run`] runs any command to its end. [`Sandbox`] runs one under bubblewrap in a scratch [`Workspace`], while
//! strace, which stays outside, makes a [`Record`] of what it and its descendants do.

#[cfg(target_os = "linux")]
mod confine;
#[cfg(target_os = "linux")]
mod launch;
mod layout;
mod model_call;
mod process;
mod proxy;
mod record;
mod trace;
mod workspace;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use probative_core::Result;
use probative_net::{Access, Url};
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use launch::launch_if_asked;
pub use model_call::{ModelCall, ModelLine};
pub use process::{Ending, Ran, run};
pub use record::{Act, Record, read_trace};
pub use workspace::{Snapshot, Workspace, check_relative};

/// The working folder, as the command sees it.
pub const WORKSPACE: &str = "/workspace";
/// A folder for what we and the command hand each other. It is no part of the record.
pub const EXCHANGE: &str = "/run/probative";
/// The file there for the command's own trace. Writing it is not recorded.
pub const ACCOUNT: &str = "evidence.json";
/// The one address that answers inside the sandbox.
pub const INSIDE_URL: &str = "http://127.0.0.1:47813";
const INSIDE_PORT: u16 = 47813;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SandboxSettings {
    /// Readable inside, at the same paths.
    pub mounts: Vec<PathBuf>,
    pub model: Option<ModelEndpoint>,
    /// For all its processes together.
    pub memory_mib: u64,
}

/// The model server that the command may reach, through us.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelEndpoint {
    pub url: Url,
    pub token_env: Option<String>,
    pub access: Access,
}

pub struct Sandbox {
    layout: layout::Layout,
    proxy: proxy::Proxy,
    memory_bytes: u64,
}

/// One run of a command.
pub struct Task<'a> {
    pub words: &'a [String],
    pub environment: BTreeMap<String, String>,
    pub input: &'a [u8],
    pub workspace: &'a Workspace,
    /// Served at [`INSIDE_URL`], beside the model.
    pub services: axum::Router,
    /// Without it, the model cannot be reached.
    pub model_line: Option<ModelLine>,
    pub time: Duration,
}

impl Sandbox {
    /// Starts the sandbox once, so that a machine which cannot is found out before any case.
    pub async fn open(settings: &SandboxSettings) -> Result<Self> {
        let sandbox = Self {
            layout: layout::Layout::new(&settings.mounts)?,
            proxy: proxy::Proxy::new(settings.model.as_ref())?,
            memory_bytes: settings
                .memory_mib
                .saturating_mul(probative_core::limits::MIB as u64),
        };
        let (words, workspace) = (["true".to_owned()], sandbox.workspace(&BTreeMap::new())?);
        let (environment, services, time) = (
            BTreeMap::new(),
            axum::Router::new(),
            Duration::from_secs(60),
        );
        let task = Task {
            words: &words,
            environment,
            input: b"",
            workspace: &workspace,
            services,
            model_line: None,
            time,
        };
        sandbox.run(task).await?;
        Ok(sandbox)
    }

    pub fn has_model(&self) -> bool {
        self.proxy.has_model()
    }

    pub fn workspace(&self, files: &BTreeMap<String, String>) -> Result<Workspace> {
        Workspace::new(self.layout.scratch.path(), files)
    }

    /// The command with its files named as they are seen inside.
    pub fn locate(&self, words: &[String]) -> Result<Vec<String>> {
        self.layout.locate(words)
    }

    /// A file that the command names, and that exists here but not inside.
    pub fn unmounted<'a>(&self, words: &'a [String]) -> Option<&'a String> {
        self.layout.unmounted(words)
    }

    #[cfg(not(target_os = "linux"))]
    pub async fn run(&self, _: Task<'_>) -> Result<(Ran, Record)> {
        Err(layout::cannot_start(
            "it needs Linux",
            "Run Probative in a Linux container or virtual machine",
        ))
    }
}

#[cfg(not(target_os = "linux"))]
pub fn launch_if_asked() -> Option<std::process::ExitCode> {
    None
}
