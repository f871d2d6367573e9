//! An agent that is a command: one process a question, with no shell and a minimal environment.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use probative_core::text::{excerpt, quoted, shell_word};
use probative_core::{Error, Result};
use probative_net::{CallError, Failure, Secret};
use probative_sandbox::{Act, EXCHANGE, Ending, ModelLine, Ran, Record, Sandbox, Task, Workspace};
use tokio::process::Command;

use crate::reply::{Parts, Reader};
use crate::{ExecSettings, Purpose, Response, TriageRequest};

pub struct Program {
    words: Vec<String>,
    passed: Vec<(String, Secret)>,
    sandbox: Option<Sandbox>,
}

pub struct Invocation<'a> {
    pub input: &'a [u8],
    pub environment: BTreeMap<String, String>,
    /// The sandbox needs one. Outside it, the command works there only if it holds files.
    pub workspace: Option<&'a Workspace>,
    /// Served inside the sandbox.
    pub services: axum::Router,
    /// Without it, a sandboxed command cannot reach its model.
    pub model_line: Option<ModelLine>,
    pub time: Duration,
}

pub struct Finished {
    pub stdout: String,
    pub stderr: String,
    /// Why it did not end well.
    pub failure: Option<String>,
    /// Only the sandbox makes one.
    pub record: Option<Record>,
}

impl Program {
    pub async fn open(settings: &ExecSettings, purpose: Purpose) -> Result<Self> {
        let names = settings.pass_env.iter().filter(|_| purpose == Purpose::Ask);
        let passed = names.map(|name| {
            Ok((
                name.clone(),
                Secret::from_env(name, "what --pass-env passes on")?,
            ))
        });
        let mut program = Self {
            words: settings.words.clone(),
            passed: passed.collect::<Result<_>>()?,
            sandbox: None,
        };
        if let Some(settings) = settings
            .sandbox
            .as_ref()
            .filter(|_| purpose == Purpose::Ask)
        {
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
        self.passed.iter().fold(
            String::from_utf8_lossy(bytes).into_owned(),
            |text, (_, value)| value.scrub(text),
        )
    }

    fn scrub(&self, act: &mut Act) {
        match act {
            Act::Ran(words) => words
                .iter_mut()
                .for_each(|word| *word = self.scrubbed(word.as_bytes())),
            Act::Wrote(name, data) | Act::Connected(name, data) => {
                *name = self.scrubbed(name.as_bytes());
                self.scrub_bytes(data);
            }
            Act::Read(_) | Act::Deleted(_) | Act::AskedModel(_) => {}
        }
    }

    /// Leaves what is not text as it is, since an archive must stay whole to be searched.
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
        let from_afar = |word: &String| match std::path::absolute(word) {
            Ok(path) if folder.is_some() && path.is_file() => path.into_os_string(),
            _ => word.into(),
        };
        let (program, arguments) = self
            .words
            .split_first()
            .ok_or_else(|| Error::input("the command is empty"))?;
        let mut command = Command::new(if program.contains('/') {
            from_afar(program)
        } else {
            program.into()
        });
        command.args(arguments.iter().map(from_afar)).env_clear();
        command
            .envs(probative_net::minimal_environment())
            .envs(&invocation.environment);
        if let Some(folder) = &folder {
            command.current_dir(folder);
        }
        probative_sandbox::run(
            command,
            invocation.input,
            invocation.time,
            std::future::pending(),
        )
        .await
        .map_err(|error| {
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

    /// Fails only when the command could not be started.
    pub async fn run(&self, mut invocation: Invocation<'_>) -> Result<Finished, CallError> {
        invocation.environment.extend(
            self.passed
                .iter()
                .map(|(name, value)| (name.clone(), value.expose().to_owned())),
        );
        let time = invocation.time;
        let (ran, mut record) = match self.sandbox.as_ref().zip(invocation.workspace) {
            Some((sandbox, workspace)) => {
                let Invocation {
                    input,
                    environment,
                    services,
                    model_line,
                    ..
                } = invocation;
                let task = Task {
                    words: &self.words,
                    environment,
                    input,
                    workspace,
                    services,
                    model_line,
                    time,
                };
                let ran = sandbox.run(task).await;
                ran.map(|(ran, record)| (ran, Some(record)))
                    .map_err(|error| CallError::new(Failure::Fatal, error.message))?
            }
            None if self.is_sandboxed() => {
                return Err(CallError::permanent("the sandbox was given no workspace"));
            }
            None => (self.run_unconfined(invocation).await?, None),
        };
        record
            .iter_mut()
            .flat_map(|record| &mut record.acts)
            .for_each(|act| self.scrub(act));
        let stderr = self.scrubbed(&ran.stderr);
        let failure = match ran.ending {
            Ending::Exited(status) if status.success() => None,
            Ending::Exited(status) => {
                let last_line = stderr
                    .lines()
                    .rfind(|line| !line.trim().is_empty())
                    .unwrap_or("it wrote no message");
                let unseen = self
                    .sandbox
                    .as_ref()
                    .and_then(|sandbox| sandbox.unmounted(&self.words));
                let hint = unseen.map(|file| {
                    format!(
                        " (the sandbox shows that file only with --mount {})",
                        shell_word(file)
                    )
                });
                Some(format!(
                    "the command ended with {status}: {}{}",
                    excerpt(last_line, 400),
                    hint.unwrap_or_default()
                ))
            }
            Ending::TimedOut => Some(format!(
                "the command was ended after {} s (see --timeout)",
                time.as_secs_f64()
            )),
            Ending::Stopped(reason) => Some(format!("the command was ended: {reason}")),
        };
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
            services: axum::Router::new(),
            model_line,
            // The runner keeps the time.
            time: Duration::MAX,
        };
        match self.run(invocation).await? {
            Finished {
                failure: Some(failure),
                ..
            } => Err(CallError::permanent(failure)),
            Finished { stdout, .. } => Ok(reader.json(&stdout, |reply| Parts::of_triage_v1(reply))),
        }
    }
}
