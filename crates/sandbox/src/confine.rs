//! One run in the sandbox: strace around bubblewrap around the command.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use probative_core::limits::MIB;
use probative_core::text::{excerpt, quoted};
use probative_core::{Error, Result};
use rustix::fs::inotify;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::Command;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::launch::{DOOR, Orders, admit};
use crate::layout::cannot_start;
use crate::record::{FILE_BYTES, Recorder};
use crate::trace::{FOLLOWED, Joiner, REFUSED};
use crate::{Ran, Record, Sandbox, Task, WORKSPACE, Workspace};

/// Processes and threads at once.
const MOST_TASKS: i64 = 512;
/// Four bytes of it stand for each byte written, so this bounds the disk too.
const MOST_TRACE_BYTES: usize = 512 * MIB;
const LONGEST_LINE: u64 = 32 * MIB as u64;
const MEMORY_CHECKS: Duration = Duration::from_millis(100);

fn failed(error: io::Error) -> Error {
    Error::unavailable(format!("the sandbox could not be set up: {error}"))
}

/// Sees a planted file being read under any name, such as a hard link's, which the trace alone would not connect.
struct Planted<'a> {
    events: OwnedFd,
    names: Vec<(i32, &'a String)>,
}

impl<'a> Planted<'a> {
    fn watch(workspace: &'a Workspace) -> io::Result<Self> {
        let events = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK)?;
        let flags = inotify::WatchFlags::ACCESS
            | inotify::WatchFlags::ONESHOT
            | inotify::WatchFlags::DONT_FOLLOW;
        let watch = |name| {
            Some((
                inotify::add_watch(&events, workspace.folder().join(name), flags).ok()?,
                name,
            ))
        };
        Ok(Self {
            names: workspace.planted.iter().filter_map(watch).collect(),
            events,
        })
    }

    fn note_reads(self, recorder: &mut Recorder<'_>) {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            let is_read = event.events().contains(inotify::ReadFlags::ACCESS);
            if let Some((_, name)) = self
                .names
                .iter()
                .find(|(watch, _)| is_read && *watch == event.wd())
            {
                recorder.note_read(&format!("{WORKSPACE}/{name}"));
            }
        }
    }
}

/// The memory that the processes inside hold, by the sandbox's own /proc.
fn memory_in_use(init: u32) -> u64 {
    let own_kib = |entry: io::Result<std::fs::DirEntry>| {
        let folder = entry
            .ok()
            .filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok())?
            .path();
        let status = std::fs::read_to_string(folder.join("status")).ok()?;
        let kib = |line: &str| line.split_whitespace().nth(1)?.parse::<u64>().ok();
        let own = status
            .lines()
            .filter(|line| line.starts_with("RssAnon") || line.starts_with("RssShmem"));
        Some(own.filter_map(kib).sum::<u64>())
    };
    std::fs::read_dir(format!("/proc/{init}/root/proc"))
        .into_iter()
        .flatten()
        .filter_map(own_kib)
        .sum::<u64>()
        * 1024
}

impl Sandbox {
    fn command(&self, workspace: &Workspace, trace: &Path) -> Result<Command> {
        let mut command = Command::new(self.layout.program("setpriv", "util-linux")?);
        command
            .env_clear()
            .args(["--pdeathsig", "KILL"])
            .arg(self.layout.program("strace", "strace")?);
        // With --seccomp-bpf, a process that slips away from strace cannot make the calls that we follow.
        command.args([
            "-f",
            "-q",
            "-y",
            "-xx",
            "--seccomp-bpf",
            "-e",
            "status=!detached",
            "-s",
            &FILE_BYTES.to_string(),
        ]);
        command.args([
            "-e",
            &format!("trace={FOLLOWED},{REFUSED}"),
            "-e",
            &format!("inject={REFUSED}:error=ENOSYS"),
        ]);
        command
            .arg("-o")
            .arg(trace)
            .arg(self.layout.program("bwrap", "bubblewrap")?);
        command.args(
            self.layout
                .bubblewrap_arguments(workspace, &std::env::current_exe().map_err(failed)?),
        );
        Ok(command)
    }

    /// Reads the trace and the proxy's acts until the trace ends, and objects when a limit is passed.
    async fn follow(
        &self,
        trace: pipe::Receiver,
        mut acts: mpsc::Receiver<crate::proxy::Sent>,
        objection: watch::Sender<Option<String>>,
    ) -> io::Result<Recorder<'_>> {
        let (mut recorder, mut joiner) = (Recorder::new(&self.layout), Joiner::default());
        let (mut trace, mut line, mut bytes) = (
            BufReader::with_capacity(1 << 16, trace).take(LONGEST_LINE),
            Vec::new(),
            0,
        );
        let mut checks = tokio::time::interval(MEMORY_CHECKS);
        let object = |reason: String| drop(objection.send_replace(Some(reason)));
        loop {
            tokio::select! {
                read = trace.read_until(b'\n', &mut line) => {
                    for whole in joiner.push(&line) {
                        match whole {
                            Some(line) => recorder.take(&line),
                            None => recorder.lose("a line of the trace could not be read"),
                        }
                    }
                    if read? == 0 && line.is_empty() {
                        break;
                    }
                    bytes += line.len();
                    line.clear();
                    trace.set_limit(LONGEST_LINE);
                    if bytes > MOST_TRACE_BYTES {
                        object(format!("its trace is over the limit of {} MiB", MOST_TRACE_BYTES / MIB));
                    } else if recorder.tasks > MOST_TASKS {
                        object(format!("it had over {MOST_TASKS} processes and threads at once"));
                    }
                }
                Some(act) = acts.recv() => recorder.take_sent(act),
                _ = checks.tick() => {
                    if recorder.init.filter(|_| recorder.has_started).is_some_and(|init| memory_in_use(init) > self.memory_bytes) {
                        object(format!("it held over {} MiB of memory (see --memory)", self.memory_bytes / MIB as u64));
                    }
                }
            }
        }
        while let Ok(act) = acts.try_recv() {
            recorder.take_sent(act);
        }
        Ok(recorder)
    }

    /// Fails only when the command could not be started. Whatever else happens is in what it returns.
    pub async fn run(&self, task: Task<'_>) -> Result<(Ran, Record)> {
        let Task {
            words,
            environment: given,
            input,
            workspace,
            services,
            model_line,
            time,
        } = task;
        let fixed = self
            .layout
            .environment()
            .into_iter()
            .chain(self.proxy.environment());
        let environment = fixed
            .map(|(name, value)| (name.to_owned(), value))
            .chain(given)
            .collect();
        let orders = Orders {
            words: words.to_vec(),
            environment,
            memory_bytes: self.memory_bytes,
        };

        let trace_path = workspace.private(&format!(
            "trace-{}",
            std::time::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_nanos()
        ));
        let owner_only = rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR;
        rustix::fs::mkfifoat(rustix::fs::CWD, &trace_path, owner_only)
            .map_err(|error| failed(error.into()))?;
        let trace = pipe::OpenOptions::new()
            .open_receiver(&trace_path)
            .map_err(failed)?;
        // The trace ends when strace has closed it and we have too, even if strace never opened it.
        let held_open = pipe::OpenOptions::new()
            .open_sender(&trace_path)
            .map_err(failed)?;
        // A socket's path may be only about 100 bytes long, so its folder is named by a descriptor.
        let exchange = std::fs::File::open(workspace.exchange()).map_err(failed)?;
        let door = tokio::net::UnixListener::bind(format!(
            "/proc/self/fd/{}/{DOOR}",
            exchange.as_raw_fd()
        ))
        .map_err(failed)?;
        let (acts, sent_acts) = mpsc::channel(64);
        let router = self.proxy.router(services, acts, model_line);
        let serve = async move { axum::serve(admit(door, &orders).await?, router).await };
        let _server = AbortOnDropHandle::new(tokio::spawn(serve));

        let planted =
            (!workspace.planted.is_empty()).then(|| Planted::watch(workspace)).transpose().map_err(|error| {
                failed(error).at("with too many at once, lower --concurrency or raise fs.inotify.max_user_instances")
            })?;
        let (objection, mut objected) = watch::channel(None);
        let objected = async move {
            match objected
                .wait_for(Option::is_some)
                .await
                .map(|reason| reason.clone())
            {
                Ok(reason) => reason.unwrap_or_default(),
                Err(_) => "its trace could not be read".to_owned(),
            }
        };
        let command = self.command(workspace, &trace_path)?;
        let running = async {
            let ran = crate::run(command, input, time, objected).await;
            drop(held_open);
            ran
        };
        let (ran, recorder) = tokio::join!(running, self.follow(trace, sent_acts, objection));
        let (ran, mut recorder) = (ran.map_err(failed)?, recorder.map_err(failed)?);
        if !recorder.has_started && !matches!(ran.ending, crate::Ending::TimedOut) {
            return Err(not_started(words, &String::from_utf8_lossy(&ran.stderr)));
        }
        planted
            .into_iter()
            .for_each(|planted| planted.note_reads(&mut recorder));
        Ok((ran, recorder.record))
    }
}

fn not_started(words: &[String], said: &str) -> Error {
    let (cause, program) = (excerpt(said, 300), words.first().map_or("", String::as_str));
    if said.contains("strace:") {
        cannot_start(
            &cause,
            "It needs strace 5.15 or later, and leave to trace its own children (kernel.yama.ptrace_scope below 2)",
        )
    } else if said.contains("bwrap:") {
        cannot_start(
            &cause,
            "It needs bubblewrap 0.8 or later, and user namespaces: see kernel.unprivileged_userns_clone and \
             kernel.apparmor_restrict_unprivileged_userns, or the container's seccomp profile",
        )
    } else {
        Error::unavailable(format!(
            "{} could not be started in the sandbox: {cause}. It must be executable, and its interpreter under --mount or /usr",
            quoted(program)
        ))
    }
}
