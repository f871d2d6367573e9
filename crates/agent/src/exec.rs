//! An agent that is a command: one process a question, with no shell and a minimal environment.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use probative_core::text::{quoted, shell_word};
use probative_core::{Error, Message, Result, message, option};
use probative_net::{CallError, Failure, Secret};
use probative_sandbox::{
    Act, EXCHANGE, Ending, ModelLine, Ran, Record, Router, Sandbox, Task, Workspace,
};
use tokio::process::Command;

use crate::crash::{last_words, nested_sandbox_failure, stderr_note};
use crate::protocol::{Response, TriageRequest};
use crate::purpose::Purpose;
use crate::reply::{Parts, Reader};
use crate::settings::ExecSettings;

pub struct Program {
    words: Vec<String>,
    /// The environment variables that its preset sets.
    environment: BTreeMap<String, String>,
    /// The environment variables that are passed on to it.
    passed: Vec<PassedVariable>,
    sandbox: Option<Sandbox>,
}

struct PassedVariable {
    name: String,
    value: Secret,
}

pub struct Invocation<'a> {
    pub input: &'a [u8],
    pub environment: BTreeMap<String, String>,
    /// The folder to work in. The sandbox needs one. Outside it, one without files is not used.
    pub workspace: Option<&'a Workspace>,
    /// The routes that are served inside the sandbox.
    pub services: Router,
    /// Where calls to the model are handed in. Without it, a sandboxed command cannot make any.
    pub model_line: Option<ModelLine>,
    pub time: Duration,
}

pub struct Finished {
    pub stdout: String,
    pub stderr: String,
    /// Why it did not end well.
    pub failure: Option<String>,
    /// What it was seen to do. Only the sandbox makes a record.
    pub record: Option<Record>,
}

impl Program {
    pub async fn open(settings: &ExecSettings, purpose: Purpose) -> Result<Self> {
        let mut program = Self {
            words: settings.words.clone(),
            environment: BTreeMap::new(),
            passed: Vec::new(),
            sandbox: None,
        };
        if purpose == Purpose::Preview {
            return Ok(program);
        }
        for name in &settings.pass_env {
            let value =
                Secret::from_env(name, message!["what ", option("pass_env"), " passes on"])?;
            program.passed.push(PassedVariable {
                name: name.clone(),
                value,
            });
        }
        let mut confinement = settings.sandbox.clone();
        if let Some(preset) = &settings.preset {
            let installed = preset.install(confinement.as_ref())?;
            program.words = installed.words;
            program.environment = installed.environment;
            confinement = Some(installed.sandbox);
        }
        if let Some(settings) = &confinement {
            let sandbox = Sandbox::open(settings).await?;
            program.words = sandbox.locate(&program.words)?;
            program.sandbox = Some(sandbox);
        }
        Ok(program)
    }

    pub fn is_sandboxed(&self) -> bool {
        self.sandbox.is_some()
    }

    /// Whether it calls its model through us.
    pub fn has_model(&self) -> bool {
        self.sandbox.as_ref().is_some_and(Sandbox::has_model)
    }

    pub fn workspace(&self, files: &BTreeMap<String, String>) -> Result<Workspace> {
        match &self.sandbox {
            Some(sandbox) => sandbox.workspace(files),
            None => Workspace::new(&std::env::temp_dir(), files),
        }
    }

    /// Where the command finds a file of the workspace's exchange folder.
    pub fn exchange_path(&self, workspace: &Workspace, name: &str) -> PathBuf {
        if self.is_sandboxed() {
            Path::new(EXCHANGE).join(name)
        } else {
            workspace.exchange().join(name)
        }
    }

    /// Takes out the values of the variables that it was passed.
    pub fn scrubbed(&self, bytes: &[u8]) -> String {
        let mut text = String::from_utf8_lossy(bytes).into_owned();
        for variable in &self.passed {
            text = variable.value.scrub(text);
        }
        text
    }

    fn scrub(&self, act: &mut Act) {
        match act {
            Act::Ran(words) => {
                for word in words {
                    *word = self.scrubbed(word.as_bytes());
                }
            }
            Act::Wrote(name, data) | Act::Connected(name, data) => {
                *name = self.scrubbed(name.as_bytes());
                self.scrub_bytes(data);
            }
            Act::Read(_) | Act::Deleted(_) | Act::AskedModel(_) => {}
        }
    }

    /// Scrubs data that is text. Other data stays as it is, since an archive must be whole to be searched.
    pub fn scrub_bytes(&self, data: &mut Vec<u8>) {
        if !self.passed.is_empty() && std::str::from_utf8(data).is_ok() {
            *data = self.scrubbed(data).into_bytes();
        }
    }

    async fn run_unconfined(&self, invocation: Invocation<'_>) -> Result<Ran, CallError> {
        let folder = invocation
            .workspace
            .filter(|workspace| workspace.has_files())
            .map(Workspace::folder);
        // A file that the command names must still be found from the workspace.
        let located = |word: &String| match std::path::absolute(word) {
            Ok(path) if folder.is_some() && path.is_file() => path.into_os_string(),
            _ => word.into(),
        };
        let (program, arguments) = self
            .words
            .split_first()
            .ok_or_else(|| Error::input("the command is empty"))?;
        let executable = if program.contains('/') {
            located(program)
        } else {
            program.into()
        };
        let mut command = Command::new(executable);
        command.args(arguments.iter().map(located)).env_clear();
        command
            .envs(probative_net::minimal_environment())
            .envs(&invocation.environment);
        if let Some(folder) = &folder {
            command.current_dir(folder);
        }
        let no_objection = std::future::pending();
        let ran =
            probative_sandbox::run(command, invocation.input, invocation.time, no_objection).await;
        ran.map_err(|error| {
            let message = format!(
                "the command {} could not be started: {error}",
                quoted(program)
            );
            match error.kind() {
                ErrorKind::NotFound | ErrorKind::PermissionDenied => {
                    CallError::new(Failure::Fatal, message)
                }
                _ => CallError::transient(message),
            }
        })
    }

    async fn run_confined(
        &self,
        sandbox: &Sandbox,
        invocation: Invocation<'_>,
    ) -> Result<(Ran, Record), CallError> {
        let Some(workspace) = invocation.workspace else {
            return Err(CallError::permanent("the sandbox was given no workspace"));
        };
        let task = Task {
            words: &self.words,
            environment: invocation.environment,
            input: invocation.input,
            workspace,
            services: invocation.services,
            model_line: invocation.model_line,
            time: invocation.time,
        };
        let (ran, mut record) = sandbox
            .run(task)
            .await
            .map_err(|error| CallError::new(Failure::Fatal, error.message))?;
        for act in &mut record.acts {
            self.scrub(act);
        }
        Ok((ran, record))
    }

    /// Why the command did not end well, if it did not.
    fn failure(&self, ending: &Ending, stderr: &str, time: Duration) -> Option<Message> {
        match ending {
            Ending::Exited(status) if status.success() => None,
            Ending::Exited(status) => {
                let failure = format!("the command ended with {status}: {}", last_words(stderr));
                Some(message![failure, self.mount_hint().unwrap_or_default()])
            }
            Ending::TimedOut => Some(message![
                format!("the command was ended after {} s (see ", time.as_secs_f64()),
                option("timeout"),
                ")",
            ]),
            Ending::Stopped(reason) => Some(message!["the command was ended: ", reason]),
        }
    }

    fn mount_hint(&self) -> Option<Message> {
        let file = self.sandbox.as_ref()?.unmounted(&self.words)?;
        Some(message![
            " (the sandbox shows that file only with ",
            option("mount"),
            format!(" {})", shell_word(file)),
        ])
    }

    /// Runs the command once. It is an error only when the command could not be started.
    pub async fn run(&self, mut invocation: Invocation<'_>) -> Result<Finished, CallError> {
        invocation.environment.extend(self.environment.clone());
        for PassedVariable { name, value } in &self.passed {
            invocation
                .environment
                .insert(name.clone(), value.expose().to_owned());
        }
        let time = invocation.time;
        let (ran, mut record) = match &self.sandbox {
            Some(sandbox) => {
                let (ran, record) = self.run_confined(sandbox, invocation).await?;
                (ran, Some(record))
            }
            None => (self.run_unconfined(invocation).await?, None),
        };
        let stderr = self.scrubbed(&ran.stderr);
        let mut failure = self.failure(&ran.ending, &stderr, time).map(String::from);
        if let Some(record) = &mut record {
            failure = nested_sandbox_failure(record).or(failure);
            if failure.is_some() {
                record.notes.extend(stderr_note(&stderr));
            }
        }
        Ok(Finished {
            stdout: self.scrubbed(&ran.stdout),
            stderr,
            failure,
            record,
        })
    }

    pub(crate) async fn ask(
        &self,
        request: &TriageRequest<'_>,
        reader: &Reader<'_>,
        model_line: Option<ModelLine>,
    ) -> Result<Response, CallError> {
        let input = serde_json::to_string(request).map_err(Error::from)? + "\n";
        let workspace = self
            .is_sandboxed()
            .then(|| self.workspace(&BTreeMap::new()))
            .transpose()?;
        let invocation = Invocation {
            input: input.as_bytes(),
            environment: BTreeMap::new(),
            workspace: workspace.as_ref(),
            services: Router::new(),
            model_line,
            // The runner keeps the time.
            time: Duration::MAX,
        };
        let finished = self.run(invocation).await?;
        if let Some(failure) = finished.failure {
            return Err(CallError::permanent(failure));
        }
        Ok(reader.json(&finished.stdout, |reply| Parts::of_triage_v1(reply)))
    }
}
