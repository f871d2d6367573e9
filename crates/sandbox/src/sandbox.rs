//! A sandbox that is ready to run commands. The run itself is in `confine`, which needs Linux.

use std::collections::BTreeMap;
use std::time::Duration;

use probative_core::Result;
use probative_core::limits::MIB;
use probative_tap::ModelLine;

use crate::layout::Layout;
use crate::proxy::Proxy;
use crate::settings::SandboxSettings;
use crate::workspace::Workspace;

pub struct Sandbox {
    pub(crate) layout: Layout,
    pub(crate) proxy: Proxy,
    pub(crate) memory_bytes: u64,
    pub(crate) disk_bytes: u64,
}

/// One run of a command.
pub struct Task<'a> {
    pub words: &'a [String],
    pub environment: BTreeMap<String, String>,
    pub input: &'a [u8],
    pub workspace: &'a Workspace,
    /// The routes that are served at [`INSIDE_URL`](crate::INSIDE_URL), beside the model.
    pub services: axum::Router,
    /// Where calls to the model are handed in. Without it, the model cannot be reached.
    pub model_line: Option<ModelLine>,
    pub time: Duration,
}

impl Sandbox {
    /// Starts the sandbox once, so that a machine which cannot is found out before any case.
    pub async fn open(settings: &SandboxSettings) -> Result<Self> {
        let sandbox = Self {
            layout: Layout::new(settings)?,
            proxy: Proxy::new(settings.model.as_ref())?,
            memory_bytes: settings.memory_mib.saturating_mul(MIB as u64),
            disk_bytes: settings.disk_mib.saturating_mul(MIB as u64),
        };
        let workspace = sandbox.workspace(&BTreeMap::new())?;
        let words = ["true".to_owned()];
        let task = Task {
            words: &words,
            environment: BTreeMap::new(),
            input: b"",
            workspace: &workspace,
            services: axum::Router::new(),
            model_line: None,
            time: Duration::from_secs(60),
        };
        sandbox.run(task).await?;
        Ok(sandbox)
    }

    pub fn has_model(&self) -> bool {
        self.proxy.has_model()
    }

    pub fn workspace(&self, files: &BTreeMap<String, String>) -> Result<Workspace> {
        let mut workspace = Workspace::new(self.layout.scratch.path(), files)?;
        workspace.leave_out(&self.layout.state_folders);
        Ok(workspace)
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
    pub async fn run(&self, _: Task<'_>) -> Result<(crate::process::Ran, crate::record::Record)> {
        Err(crate::layout::cannot_start(
            "it needs Linux",
            "Run Probative in a Linux container or virtual machine",
        ))
    }
}
