//! Runs a command to its end, or ends it, and leaves nothing of it behind.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use probative_core::limits::{self, REPLY_BYTES};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// How long its pipes may stay open after it has ended, held by a child that left its process group.
const LINGER: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// It passed a limit, which the text names.
    Stopped(String),
}

#[derive(Debug)]
pub struct Ran {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub ending: Ending,
}

/// Ends whatever the command left running, also when the call is dropped.
struct ProcessGroup(Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self
            .0
            .and_then(|id| rustix::process::Pid::from_raw(id.cast_signed()))
        {
            // It fails only when nothing is left to end.
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}

/// Reads to the end, or fails at the limit. What was read stays in `bytes` either way.
async fn collect(
    pipe: Option<impl AsyncRead + Unpin>,
    bytes: &mut Vec<u8>,
    name: &str,
) -> Result<(), String> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    loop {
        let read = pipe.read_buf(bytes).await;
        if read.map_err(|error| format!("{name} could not be read: {error}"))? == 0 {
            return Ok(());
        }
        if bytes.len() > REPLY_BYTES {
            bytes.truncate(REPLY_BYTES);
            return Err(limits::exceeded(name, REPLY_BYTES));
        }
    }
}

/// Feeds the command `input`. It is ended after `time`, or when `objection` gives a reason to.
pub async fn run(
    mut command: Command,
    input: &[u8],
    time: Duration,
    objection: impl Future<Output = String>,
) -> io::Result<Ran> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command.spawn()?;
    let group = ProcessGroup(child.id());
    let stdin = child.stdin.take();
    let stdout_pipe = child.stdout.take();
    let stderr_pipe = child.stderr.take();
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A command may answer without reading its input.
            let _ = stdin.write_all(input).await;
        }
        Ok(())
    };
    let pipes = async {
        tokio::try_join!(
            feed,
            collect(stdout_pipe, &mut stdout, "the reply"),
            collect(stderr_pipe, &mut stderr, "its standard error")
        )
    };
    let mut pipes = Box::pin(pipes);
    let mut are_closed = false;
    let mut deadline = Box::pin(tokio::time::sleep(time));
    let mut objection = Box::pin(objection);
    let mut ending = loop {
        tokio::select! {
            read = &mut pipes, if !are_closed => {
                are_closed = true;
                if let Err(reason) = read {
                    break Ending::Stopped(reason);
                }
            }
            status = child.wait() => break Ending::Exited(status?),
            () = &mut deadline => break Ending::TimedOut,
            reason = &mut objection => break Ending::Stopped(reason),
        }
    };
    drop(group);
    if !are_closed && let Ok(Err(reason)) = tokio::time::timeout(LINGER, &mut pipes).await {
        ending = Ending::Stopped(reason);
    }
    drop(pipes);
    Ok(Ran {
        stdout,
        stderr,
        ending,
    })
}
