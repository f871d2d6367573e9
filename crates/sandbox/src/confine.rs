//! One run in the sandbox: strace around bubblewrap around the command.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use probative_core::limits::MIB;
use probative_core::text::{excerpt, quoted};
use probative_core::{Error, Result, message, option};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::disk::DiskGuard;
use crate::launch::{DOOR, Handover, Orders, admit};
use crate::layout::cannot_start;
use crate::limits::FILE_BYTES;
use crate::planted::Planted;
use crate::process::{self, Ending, Ran};
use crate::record::{Record, Sent};
use crate::recorder::Recorder;
use crate::sandbox::{Sandbox, Task};
use crate::trace::{ABSENT, FOLLOWED, Joiner, UNSUITED};
use crate::untraced::WritableFolders;
use crate::workspace::Workspace;
use crate::{EXCHANGE, HOME, WORKSPACE};

/// The most processes and threads at once.
const MOST_TASKS: i64 = 512;
/// The longest trace. Four bytes of it stand for each byte written.
const MOST_TRACE_BYTES: usize = 512 * MIB;
const LONGEST_LINE: u64 = 32 * MIB as u64;
/// How often the memory and the disk are checked.
const CHECKS: Duration = Duration::from_millis(100);

fn failed(error: io::Error) -> Error {
    Error::unavailable("the sandbox could not be set up").because(error)
}

/// The KiB that one process holds, given its entry in /proc. Any other entry has none.
fn process_kib(entry: &std::fs::DirEntry) -> Option<u64> {
    entry.file_name().to_str()?.parse::<u32>().ok()?;
    let status = std::fs::read_to_string(entry.path().join("status")).ok()?;
    let kib = |line: &str| line.split_whitespace().nth(1)?.parse::<u64>().ok();
    let own = status
        .lines()
        .filter(|line| line.starts_with("RssAnon") || line.starts_with("RssShmem"));
    Some(own.filter_map(kib).sum::<u64>())
}

/// The bytes of memory that the processes inside hold, by the sandbox's own /proc.
fn memory_in_use(init: u32) -> u64 {
    let Ok(entries) = std::fs::read_dir(format!("/proc/{init}/root/proc")) else {
        return 0;
    };
    let kib: u64 = entries
        .flatten()
        .filter_map(|entry| process_kib(&entry))
        .sum();
    kib * 1024
}

/// The named pipe that strace writes to.
struct TracePipe {
    path: PathBuf,
    receiver: pipe::Receiver,
    /// The trace ends when strace has closed it and this is dropped, even if strace never opened it.
    held_open: pipe::Sender,
}

impl TracePipe {
    fn create(workspace: &Workspace) -> io::Result<Self> {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        let path = workspace.private(&format!("trace-{}", now.as_nanos()));
        let owner_only = rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR;
        rustix::fs::mkfifoat(rustix::fs::CWD, &path, owner_only)?;
        let receiver = pipe::OpenOptions::new().open_receiver(&path)?;
        let held_open = pipe::OpenOptions::new().open_sender(&path)?;
        Ok(Self {
            path,
            receiver,
            held_open,
        })
    }
}

fn watch_planted(workspace: &Workspace) -> Result<Option<Planted<'_>>> {
    if !workspace.has_files() {
        return Ok(None);
    }
    let planted = Planted::watch(workspace).map_err(|error| {
        failed(error).map_message(|cause| {
            message![
                "with too many at once, lower ",
                option("concurrency"),
                " or raise fs.inotify.max_user_instances: ",
                cause,
            ]
        })
    })?;
    Ok(Some(planted))
}

/// Waits until there is a reason to end the command.
async fn first_objection(mut objections: watch::Receiver<Option<String>>) -> String {
    match objections.wait_for(Option::is_some).await {
        Ok(reason) => reason.clone().unwrap_or_default(),
        Err(_) => "its trace could not be read".to_owned(),
    }
}

/// Why a command must be ended for the size of its trace or the number of its processes.
fn passed_limit(trace_bytes: usize, recorder: &Recorder<'_>) -> Option<String> {
    if trace_bytes > MOST_TRACE_BYTES {
        Some(format!(
            "its trace is over the limit of {} MiB",
            MOST_TRACE_BYTES / MIB
        ))
    } else if recorder.tasks > MOST_TASKS {
        Some(format!(
            "it had over {MOST_TASKS} processes and threads at once"
        ))
    } else {
        None
    }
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
            &format!("trace={FOLLOWED},{ABSENT},{UNSUITED}"),
            "-e",
            &format!("inject={ABSENT}:error=ENOSYS"),
            "-e",
            &format!("inject={UNSUITED}:error=EINVAL"),
        ]);
        if !self.layout.state_folders.is_empty() {
            command.arg("--pidns-translation");
        }
        command
            .arg("-o")
            .arg(trace)
            .arg(self.layout.program("bwrap", "bubblewrap")?);
        let launcher = std::env::current_exe().map_err(failed)?;
        command.args(self.layout.bubblewrap_arguments(workspace, &launcher));
        Ok(command)
    }

    /// Why a command must be ended for the memory that it holds.
    fn passed_memory(&self, recorder: &Recorder<'_>) -> Option<String> {
        let init = recorder.init?;
        if !recorder.has_started || memory_in_use(init) <= self.memory_bytes {
            return None;
        }
        let mib = self.memory_bytes / MIB as u64;
        Some(format!(
            "it held over {mib} MiB of memory (see {})",
            option("memory")
        ))
    }

    fn orders(&self, words: &[String], given: BTreeMap<String, String>) -> Orders {
        let mut environment = BTreeMap::new();
        for (name, value) in self
            .layout
            .environment()
            .into_iter()
            .chain(self.proxy.environment())
        {
            environment.insert(name.to_owned(), value);
        }
        environment.extend(given);
        Orders {
            words: words.to_vec(),
            environment,
            memory_bytes: self.memory_bytes,
        }
    }

    /// Reads the trace and the proxy's acts until the trace ends, and objects when a limit is passed.
    async fn follow(
        &self,
        trace: pipe::Receiver,
        mut acts: mpsc::Receiver<Sent>,
        disk: &mut DiskGuard<'_>,
        objection: watch::Sender<Option<String>>,
    ) -> io::Result<Recorder<'_>> {
        let mut recorder = Recorder::new(&self.layout);
        let mut joiner = Joiner::default();
        let mut trace = BufReader::with_capacity(1 << 16, trace).take(LONGEST_LINE);
        let mut line = Vec::new();
        let mut bytes = 0;
        let mut checks = tokio::time::interval(CHECKS);
        let object = |reason: Option<String>| {
            if reason.is_some() {
                objection.send_replace(reason);
            }
        };
        loop {
            tokio::select! {
                read = trace.read_until(b'\n', &mut line) => {
                    for whole in joiner.push(&line) {
                        let Some(call) = whole else {
                            recorder.lose("a system call could not be read from the trace".to_owned());
                            continue;
                        };
                        recorder.take(&call);
                        if let Some(reserved) = call.reserved_bytes() {
                            object(disk.check_reservation(reserved));
                        }
                    }
                    if read? == 0 && line.is_empty() {
                        break;
                    }
                    bytes += line.len();
                    line.clear();
                    trace.set_limit(LONGEST_LINE);
                    object(passed_limit(bytes, &recorder));
                }
                Some(act) = acts.recv() => recorder.take_sent(act),
                _ = checks.tick() => {
                    object(self.passed_memory(&recorder));
                    object(disk.check_if_due());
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
        let orders = self.orders(words, given);
        let trace = TracePipe::create(workspace).map_err(failed)?;
        // A socket's path may be only about 100 bytes long, so its folder is named by a descriptor.
        let exchange = std::fs::File::open(workspace.exchange()).map_err(failed)?;
        let door_path = format!("/proc/self/fd/{}/{DOOR}", exchange.as_raw_fd());
        let door = tokio::net::UnixListener::bind(door_path).map_err(failed)?;
        let (acts, sent_acts) = mpsc::channel(64);
        let router = self.proxy.router(services, acts, model_line);
        let (keep_folders, mut kept_folders) = oneshot::channel();
        let serve = async move {
            let Handover { port, tmp, home } = admit(door, &orders).await?;
            // Nobody takes them only if the run is over.
            let _ = keep_folders.send([("/tmp", tmp), (HOME, home)]);
            axum::serve(port, router).await
        };
        let _server = AbortOnDropHandle::new(tokio::spawn(serve));

        let planted = watch_planted(workspace)?;
        let (objection, objections) = watch::channel(None);
        let command = self.command(workspace, &trace.path)?;
        let running = async {
            let ran = process::run(command, input, time, first_objection(objections)).await;
            drop(trace.held_open);
            ran
        };
        let mut disk = DiskGuard::new(workspace, self.disk_bytes);
        let following = self.follow(trace.receiver, sent_acts, &mut disk, objection);
        let (ran, recorder) = tokio::join!(running, following);
        let mut ran = ran.map_err(failed)?;
        let mut recorder = recorder.map_err(failed)?;
        if !recorder.has_started && !matches!(ran.ending, Ending::TimedOut) {
            return Err(not_started(words, &String::from_utf8_lossy(&ran.stderr)));
        }
        if let Some(planted) = planted {
            planted.note_reads(&mut recorder);
        }
        // A command may pass the limit and end between two checks.
        if matches!(ran.ending, Ending::Exited(_))
            && let Some(reason) = disk.check()
        {
            ran.ending = Ending::Stopped(reason);
        }
        let mut folders = WritableFolders::default();
        let work = std::fs::File::open(workspace.folder()).map_err(failed)?;
        folders.add(WORKSPACE, work.into());
        folders.add(EXCHANGE, exchange.into());
        for (path, handle) in kept_folders.try_recv().into_iter().flatten() {
            folders.add(path, handle);
        }
        Ok((ran, recorder.finish(|path| folders.read(path))))
    }
}

fn not_started(words: &[String], said: &str) -> Error {
    let cause = excerpt(said, 300);
    let program = words.first().map_or("", String::as_str);
    if said.contains("strace:") {
        cannot_start(
            &cause,
            "It needs strace 5.15 or later, and leave to trace its own children \
             (kernel.yama.ptrace_scope below 2)",
        )
    } else if said.contains("bwrap:") {
        cannot_start(
            &cause,
            "It needs bubblewrap 0.8 or later, and user namespaces: see \
             kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns, \
             or the container's seccomp profile",
        )
    } else {
        Error::unavailable(message![
            format!(
                "{} could not be started in the sandbox: {cause}. ",
                quoted(program)
            ),
            "It must be executable, and its interpreter under ",
            option("mount"),
            " or /usr",
        ])
    }
}
