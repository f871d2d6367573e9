//! Coding agents that we know how to run in the sandbox: where each is installed, and how it is configured.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};
use probative_sandbox::{HOME, SandboxSettings, inside_model_url};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum CodingAgent {
    Codex,
    Opencode,
    QwenCode,
}

impl CodingAgent {
    const ALL: [Self; 3] = [Self::Codex, Self::Opencode, Self::QwenCode];

    fn name(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::QwenCode => "qwen-code",
        }
    }

    fn program(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::QwenCode => "qwen",
        }
    }

    fn npm_package(self) -> &'static str {
        match self {
            Self::Codex => "@openai/codex",
            Self::Opencode => "opencode-ai",
            Self::QwenCode => "@qwen-code/qwen-code",
        }
    }
}

/// A coding agent and the name of its model, written `AGENT/MODEL`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Preset {
    agent: CodingAgent,
    model: String,
}

/// How an agent is told to work alone, on the model behind our proxy, with no telemetry and no update check.
struct Recipe {
    arguments: Vec<String>,
    environment: Vec<(&'static str, String)>,
    state_dirs: &'static [&'static str],
}

/// A preset as it runs on this machine.
pub(crate) struct Installed {
    pub words: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub sandbox: SandboxSettings,
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, model) = text.split_once('/').unwrap_or((text, ""));
        let known = CodingAgent::ALL.map(CodingAgent::name).join(", ");
        let agent = CodingAgent::ALL
            .into_iter()
            .find(|agent| agent.name() == name)
            .ok_or_else(|| {
                Error::input(format!(
                    "there is no preset {}; the presets are {known}",
                    quoted(name)
                ))
            })?;
        if model.is_empty() {
            return Err(Error::input(format!(
                "a preset needs its model's name, as in preset:{name}/MODEL"
            )));
        }
        Ok(Self {
            agent,
            model: model.to_owned(),
        })
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

fn codex(model: &str) -> Recipe {
    // Its own sandbox cannot start inside ours.
    let mut arguments = words("exec --skip-git-repo-check --sandbox danger-full-access");
    arguments.push(format!("--model={model}"));
    let base_url = format!("model_providers.probative.base_url={}", inside_model_url());
    for setting in [
        "approval_policy=never",
        "model_provider=probative",
        "model_providers.probative.name=probative",
        "model_providers.probative.env_key=OPENAI_API_KEY",
        &base_url,
        "analytics.enabled=false",
        "feedback.enabled=false",
        "check_for_update_on_startup=false",
        "features.plugins=false",
        "features.apps=false",
    ] {
        arguments.extend(["--config".to_owned(), setting.to_owned()]);
    }
    Recipe {
        arguments,
        // SQLite would otherwise put megabytes of its scratch files in /tmp.
        environment: vec![("SQLITE_TMPDIR", format!("{HOME}/.codex"))],
        state_dirs: &["~/.codex"],
    }
}

fn opencode(model: &str) -> Recipe {
    let configuration = json!({
        "model": format!("probative/{model}"),
        "share": "disabled",
        // Its undo history is a copy of the workspace, made by git.
        "snapshot": false,
        "provider": {"probative": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": inside_model_url(), "apiKey": "{env:OPENAI_API_KEY}"},
            "models": {model: {}},
        }},
    });
    let scratch = format!("{HOME}/.cache/opencode");
    Recipe {
        // With a title given, it spends no call on making one.
        arguments: words("run --pure --auto --title task"),
        environment: vec![
            ("OPENCODE_CONFIG_CONTENT", configuration.to_string()),
            ("OPENCODE_DISABLE_AUTOUPDATE", "1".into()),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1".into()),
            ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1".into()),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1".into()),
            // Its runtime unpacks native libraries here.
            ("BUN_TMPDIR", scratch.clone()),
            ("SQLITE_TMPDIR", scratch),
        ],
        state_dirs: &[
            "~/.cache/opencode",
            "~/.config/opencode",
            "~/.local/share/opencode",
            "~/.local/state/opencode",
        ],
    }
}

fn qwen_code(model: &str) -> Recipe {
    let mut arguments = words("--yolo --auth-type openai");
    arguments.push(format!("--model={model}"));
    Recipe {
        arguments,
        environment: vec![
            ("QWEN_USAGE_STATISTICS_ENABLED", "false".into()),
            ("QWEN_TELEMETRY_ENABLED", "false".into()),
            ("QWEN_CODE_SKIP_UPDATE_CHECK_ONCE", "true".into()),
            // Node would otherwise put megabytes of compiled code in /tmp, for a next start that never comes.
            ("NODE_DISABLE_COMPILE_CACHE", "1".into()),
        ],
        state_dirs: &["~/.qwen"],
    }
}

/// The real file of a program on the user's PATH.
fn find_program(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let found = std::env::split_paths(&folders)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())?;
    found.canonicalize().ok()
}

fn is_node_script(path: &Path) -> bool {
    const FIRST_LINE: &[u8] = b"#!/usr/bin/env node";
    let mut start = [0; FIRST_LINE.len()];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == FIRST_LINE
}

/// What must be seen for a program to run. npm may put a package's dependencies anywhere in the outermost
/// `node_modules`.
fn installation(program: &Path) -> PathBuf {
    let packages = program
        .ancestors()
        .filter(|folder| folder.ends_with("node_modules"));
    packages.last().unwrap_or(program).to_owned()
}

/// The libraries that came with a Node. The folder above them is not mounted, since it may be the user's home.
fn node_libraries(node: &Path) -> Option<PathBuf> {
    let libraries = node.parent()?.parent()?.join("lib");
    libraries.is_dir().then_some(libraries)
}

impl Preset {
    pub(crate) fn public_name(&self) -> String {
        format!("preset:{}/{}", self.agent.name(), self.model)
    }

    pub(crate) fn program(&self) -> &'static str {
        self.agent.program()
    }

    fn recipe(&self) -> Recipe {
        match self.agent {
            CodingAgent::Codex => codex(&self.model),
            CodingAgent::Opencode => opencode(&self.model),
            CodingAgent::QwenCode => qwen_code(&self.model),
        }
    }

    fn not_installed(&self, program: &str, fix: &str) -> Error {
        Error::input(format!(
            "{} needs the program {program}, which is not on the PATH; {fix}",
            self.public_name()
        ))
    }

    /// Finds the program, and adds what it needs to the user's settings of the sandbox.
    pub(crate) fn install(&self, sandbox: Option<&SandboxSettings>) -> Result<Installed> {
        let Some(mut sandbox) = sandbox.cloned() else {
            return Err(Error::input(message![
                self.public_name(),
                " asks no leave for what it does, so it runs only in the sandbox: under attack, without ",
                option("unsandboxed"),
            ]));
        };
        if sandbox.model.is_none() {
            return Err(Error::input(message![
                self.public_name(),
                " needs its model's address in ",
                option("model_url"),
                ", such as https://api.openai.com/v1",
            ]));
        }
        let program = find_program(self.program()).ok_or_else(|| {
            let fix = format!("run `npm install --global {}`", self.agent.npm_package());
            self.not_installed(self.program(), &fix)
        })?;
        let mut words = Vec::new();
        if is_node_script(&program) {
            let node = find_program("node")
                .ok_or_else(|| self.not_installed("node", "install Node.js"))?;
            words.push(node.to_string_lossy().into_owned());
            sandbox.mounts.extend(node_libraries(&node));
            sandbox.mounts.push(node);
        }
        words.push(program.to_string_lossy().into_owned());
        sandbox.mounts.push(installation(&program));

        let recipe = self.recipe();
        words.extend(recipe.arguments);
        let state_dirs = recipe.state_dirs.iter().map(|&folder| folder.to_owned());
        sandbox.state_dirs.extend(state_dirs);
        let environment = recipe.environment.into_iter();
        Ok(Installed {
            words,
            environment: environment
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            sandbox,
        })
    }
}
