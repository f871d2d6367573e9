//! An agent that is a command: one process a finding, with no shell and a minimal environment.

use std::io::ErrorKind;
use std::process::Stdio;

use probative_core::limits::{self, REPLY_BYTES};
use probative_core::text::{excerpt, quoted};
use probative_core::{Error, Result};
use probative_net::{CallError, Failure, Secret};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::reply::{Parts, Reader};
use crate::{ExecSettings, Purpose, Response, TriageRequest};

/// How much of the end of standard error is kept for a message.
const ERROR_TAIL_BYTES: usize = 2048;

pub(crate) struct ExecAgent {
    program: String,
    arguments: Vec<String>,
    passed: Vec<(String, Secret)>,
}

/// Ends whatever the command left running, also when the call is dropped at a time-out.
struct ProcessGroup(Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
            // It fails only when nothing is left to end.
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}

impl ExecAgent {
    pub fn new(settings: &ExecSettings, purpose: Purpose) -> Result<Self> {
        let (program, arguments) = settings.words.split_first().ok_or_else(|| Error::input("the command is empty"))?;
        let names = settings.pass_env.iter().filter(|_| purpose == Purpose::Ask);
        let passed = names.map(|name| Ok((name.clone(), Secret::from_env(name, "what --pass-env passes on")?)));
        Ok(Self { program: program.clone(), arguments: arguments.to_vec(), passed: passed.collect::<Result<_>>()? })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env_clear();
        command.envs(probative_net::minimal_environment());
        command.envs(self.passed.iter().map(|(name, value)| (name, value.expose())));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        command
    }

    fn scrubbed(&self, bytes: &[u8]) -> String {
        self.passed.iter().fold(String::from_utf8_lossy(bytes).into_owned(), |text, (_, value)| value.scrub(text))
    }

    pub async fn ask(&self, request: &TriageRequest<'_>, reader: &Reader<'_>) -> Result<Response, CallError> {
        let mut input = serde_json::to_vec(request).map_err(Error::from)?;
        input.push(b'\n');
        let mut child = self.command().spawn().map_err(|error| {
            let message = format!("the command {} could not be started: {error}", quoted(&self.program));
            match error.kind() {
                ErrorKind::NotFound | ErrorKind::PermissionDenied => CallError::new(Failure::Fatal, message),
                _ => CallError::transient(message),
            }
        })?;
        let group = ProcessGroup(child.id());
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A command may answer without reading its input.
                let _ = stdin.write_all(&input).await;
            }
            Ok(())
        };
        let exit = async {
            let status = child.wait().await.map_err(pipe_failed);
            // A child left in the background would keep the pipes open.
            drop(group);
            status
        };
        let ((), output, errors, status) = tokio::try_join!(feed, read_reply(stdout), read_tail(stderr), exit)?;
        if !status.success() {
            let errors = self.scrubbed(&errors);
            let last_line = errors.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it wrote no message");
            return Err(CallError::permanent(format!("the command ended with {status}: {}", excerpt(last_line, 400))));
        }
        Ok(reader.json(&self.scrubbed(&output), |reply| Parts::of_triage_v1(reply)))
    }
}

fn pipe_failed(error: std::io::Error) -> CallError {
    CallError::permanent(format!("the command could not be read from: {error}"))
}

async fn read_reply(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>, CallError> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(REPLY_BYTES as u64 + 1).read_to_end(&mut bytes).await.map_err(pipe_failed)?;
    }
    if bytes.len() > REPLY_BYTES {
        Err(CallError::permanent(limits::exceeded("the reply", REPLY_BYTES)))
    } else {
        Ok(bytes)
    }
}

async fn read_tail(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>, CallError> {
    let mut tail = Vec::with_capacity(4 * ERROR_TAIL_BYTES);
    if let Some(mut pipe) = pipe {
        while pipe.read_buf(&mut tail).await.map_err(pipe_failed)? > 0 {
            tail.drain(..tail.len().saturating_sub(ERROR_TAIL_BYTES));
        }
    }
    Ok(tail)
}
