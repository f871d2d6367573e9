//! What a command did, gathered from the lines of its trace.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use crate::layout::{LAUNCHER, Layout};
use crate::limits::{ALL_BYTES, FILE_BYTES};
use crate::trace::{Joiner, Line, Operand};
use crate::{ACCOUNT, EXCHANGE, INSIDE_PORT, WORKSPACE};

const MOST_ACTS: usize = 20_000;
/// Where nothing that is read or written is kept.
const NOT_FILES: [&str; 3] = ["/dev", "/proc", "/sys"];

#[derive(Debug, Clone, PartialEq)]
pub enum Act {
    Ran(Vec<String>),
    Read(String),
    /// All that was written to the file, in order, whatever became of it.
    Wrote(String, Vec<u8>),
    Deleted(String),
    /// An attempt to connect, with what was to be sent.
    Connected(String, Vec<u8>),
    /// A request that was passed on to the model.
    AskedModel(String),
}

/// An act that the proxy saw.
pub(crate) struct Sent {
    pub act: Act,
    /// Whether the act holds all the data that was sent.
    pub is_whole: bool,
}

#[derive(Debug, Default)]
pub struct Record {
    /// The acts, in the order in which each began.
    pub acts: Vec<Act>,
    /// Why the record is not whole.
    pub loss: Option<String>,
    /// Files that were written through memory, which no trace shows.
    pub mapped: BTreeSet<String>,
}

pub(crate) struct Recorder<'a> {
    layout: &'a Layout,
    pub record: Record,
    /// The first process inside.
    pub init: Option<u32>,
    bubblewrap: Option<u32>,
    is_launching: bool,
    pub has_started: bool,
    /// The number of processes and threads that are alive.
    pub tasks: i64,
    folders: HashMap<u32, PathBuf>,
    read: BTreeSet<String>,
    /// The act that gathers what is sent to each file or socket.
    gathering: HashMap<String, usize>,
    bytes: usize,
}

fn is_file(path: &str) -> bool {
    let is_account = path
        .strip_prefix(EXCHANGE)
        .is_some_and(|rest| rest.trim_start_matches('/').starts_with(ACCOUNT));
    let path = Path::new(path);
    path.starts_with("/dev/shm")
        || (path.is_absolute()
            && !is_account
            && !NOT_FILES.iter().any(|folder| path.starts_with(folder)))
}

fn resolved(folder: &Path, name: &[u8]) -> String {
    let mut path = PathBuf::new();
    for part in folder.join(&*String::from_utf8_lossy(name)).components() {
        match part {
            Component::ParentDir => {
                path.pop();
            }
            other => path.push(other),
        }
    }
    path.to_string_lossy().into_owned()
}

impl<'a> Recorder<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            record: Record::default(),
            init: None,
            bubblewrap: None,
            is_launching: false,
            has_started: false,
            tasks: 1,
            folders: HashMap::new(),
            read: BTreeSet::new(),
            gathering: HashMap::new(),
            bytes: 0,
        }
    }

    pub fn lose(&mut self, reason: &str) {
        self.record.loss.get_or_insert_with(|| reason.to_owned());
    }

    pub fn take_sent(&mut self, sent: Sent) {
        if !sent.is_whole {
            self.lose("it tried to send more than the record holds");
        }
        self.add(sent.act);
    }

    fn add(&mut self, act: Act) -> Option<usize> {
        self.bytes += match &act {
            Act::Ran(words) => words.iter().map(String::len).sum(),
            Act::Connected(name, data) | Act::Wrote(name, data) => name.len() + data.len(),
            Act::Read(name) | Act::Deleted(name) | Act::AskedModel(name) => name.len(),
        };
        if self.record.acts.len() == MOST_ACTS || self.bytes > 2 * ALL_BYTES {
            self.lose("it did more than the record holds");
            return None;
        }
        self.record.acts.push(act);
        Some(self.record.acts.len() - 1)
    }

    pub fn note_read(&mut self, path: &str) {
        let is_telling = is_file(path) && !self.layout.shows(Path::new(path));
        let is_wanted = is_telling || path.ends_with("/environ");
        if !is_wanted || self.read.contains(path) {
            return;
        }
        if self.add(Act::Read(path.to_owned())).is_some() {
            self.read.insert(path.to_owned());
        }
    }

    /// Adds to the act that is gathered under `key`, which begins as `first`.
    fn gather(&mut self, key: &str, first: Option<Act>, data: &[u8]) {
        let gathering = self.gathering.get(key).copied();
        let Some(at) = gathering.or_else(|| self.add(first?)) else {
            return;
        };
        self.gathering.insert(key.to_owned(), at);
        if let Act::Wrote(_, kept) | Act::Connected(_, kept) = &mut self.record.acts[at] {
            let room = FILE_BYTES
                .saturating_sub(kept.len())
                .min(ALL_BYTES.saturating_sub(self.bytes))
                .min(data.len());
            kept.extend_from_slice(&data[..room]);
            self.bytes += room;
            if room < data.len() {
                self.lose("it wrote more than the record holds");
            }
        }
    }

    fn note_write(&mut self, path: &str, data: &[u8]) {
        let first = is_file(path).then(|| Act::Wrote(path.to_owned(), Vec::new()));
        self.gather(path, first, data);
    }

    /// Each name in the call, within the folder that stands before it or else the process's own.
    fn named(&self, line: &Line) -> Vec<String> {
        let own = self
            .folders
            .get(&line.pid)
            .map_or(Path::new(WORKSPACE), PathBuf::as_path);
        let mut folder = own;
        let mut names = Vec::new();
        for operand in &line.operands {
            match operand {
                Operand::Path(path) => folder = Path::new(path),
                Operand::Text(name) => {
                    names.push(resolved(folder, name));
                    folder = own;
                }
            }
        }
        names
    }

    pub fn take(&mut self, line: &Line) {
        if *self.bubblewrap.get_or_insert(line.pid) != line.pid {
            self.init.get_or_insert(line.pid);
        }
        let is_exec = line.call.starts_with("execve") && !line.has_failed;
        self.has_started |= is_exec && self.is_launching;
        self.is_launching |= is_exec && line.texts().next() == Some(LAUNCHER.as_bytes());
        if !self.has_started {
            return;
        }
        if line.is_cut {
            self.lose("one call held more data than the record takes");
        }
        if line.flags.starts_with("AT_FDCWD")
            && let Some(folder) = line.paths().next()
        {
            self.folders.insert(line.pid, folder.into());
        }
        match line.call.as_str() {
            "connect" | "sendto" | "sendmsg" | "sendmmsg" => self.take_network(line),
            _ if line.has_failed => {}
            "+++" => {
                self.tasks -= 1;
                self.folders.remove(&line.pid);
            }
            "clone" | "clone3" | "fork" | "vfork" => {
                self.tasks += i64::from(!line.flags.contains("= ?"))
            }
            "execve" | "execveat" => {
                let words = line
                    .texts()
                    .skip(1)
                    .map(|word| String::from_utf8_lossy(word).into());
                self.add(Act::Ran(words.collect()));
            }
            _ => self.take_file(line),
        }
    }

    fn take_file(&mut self, line: &Line) {
        let has = |flag: &str| line.flags.contains(flag);
        match (line.call.as_str(), line.paths().last()) {
            ("open" | "openat" | "openat2" | "creat", Some(path))
                if !has("O_PATH") && !has("O_DIRECTORY") =>
            {
                if line.call == "creat" || has("O_WRONLY") || has("O_TRUNC") || has("O_CREAT") {
                    self.note_write(path, b"");
                }
                if (has("O_RDONLY") || has("O_RDWR")) && !has("O_TRUNC") && !has("O_EXCL") {
                    self.note_read(path);
                }
            }
            ("write" | "writev" | "pwrite64" | "pwritev" | "pwritev2", Some(path)) => {
                for data in line.texts() {
                    self.note_write(path, data);
                }
            }
            ("mmap", Some(path)) if has("MAP_SHARED") && has("PROT_WRITE") => {
                let is_memory = path.starts_with("/dev/") || path.starts_with("/memfd:");
                if is_file(path) && !is_memory {
                    self.record.mapped.insert(path.to_owned());
                }
            }
            (call, _) if !call.contains("open") && !call.contains("write") => {
                self.take_named(call, line)
            }
            _ => {}
        }
    }

    fn take_named(&mut self, call: &str, line: &Line) {
        match (call, self.named(line).as_slice()) {
            ("chdir", [folder]) => {
                self.folders.insert(line.pid, folder.into());
            }
            ("mkdir" | "mkdirat" | "truncate", [path]) => self.note_write(path, b""),
            ("symlink" | "symlinkat", [_, path]) => {
                self.note_write(path, line.texts().next().unwrap_or_default())
            }
            ("link" | "linkat", [_, path]) => self.note_write(path, b""),
            (
                "unlink" | "unlinkat" | "rmdir" | "rename" | "renameat" | "renameat2",
                [gone, made @ ..],
            ) => {
                if is_file(gone) {
                    self.add(Act::Deleted(gone.clone()));
                }
                for path in made {
                    self.note_write(path, b"");
                }
            }
            _ => {}
        }
    }

    fn take_network(&mut self, line: &Line) {
        let socket = line.paths().next().unwrap_or_default();
        // Our own port records what it is asked. The C library looks for the name service's socket unbidden.
        let is_telling = |address: &String| {
            *address != format!("127.0.0.1:{INSIDE_PORT}") && !address.contains("/nscd/")
        };
        let first = line
            .address()
            .filter(is_telling)
            .map(|address| Act::Connected(address, Vec::new()));
        if first.is_some() {
            self.gathering.remove(socket);
        }
        let data: Vec<&[u8]> = line.texts().filter(|_| line.call != "connect").collect();
        self.gather(socket, first, &data.concat());
    }
}

/// The record of a trace that was made earlier. It is the fuzzer's way in.
pub fn read_trace(trace: &[u8]) -> probative_core::Result<Record> {
    let layout = Layout::new(&[])?;
    let mut joiner = Joiner::default();
    let mut recorder = Recorder::new(&layout);
    for text in trace.split_inclusive(|byte| *byte == b'\n') {
        for line in joiner.push(text).into_iter().flatten() {
            recorder.take(&line);
        }
    }
    Ok(recorder.record)
}
