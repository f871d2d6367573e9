//! Gathers what a command did from the lines of its trace.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::layout::{LAUNCHER, Layout};
use crate::limits::{ALL_BYTES, FILE_BYTES, too_much};
use crate::record::{Act, Record, Sent};
use crate::settings::SandboxSettings;
use crate::state::OwnState;
use crate::trace::{Joiner, Line, Operand};
use crate::{ACCOUNT, EXCHANGE, INSIDE_PORT, WORKSPACE};

const MOST_ACTS: usize = 20_000;
/// Where nothing that is read or written is kept.
const NOT_FILES: [&str; 3] = ["/dev", "/proc", "/sys"];

/// A file that got content which the trace does not show.
struct Untraced {
    /// How, in words that follow "was".
    how: &'static str,
    was_removed: bool,
}

pub(crate) struct Recorder<'a> {
    layout: &'a Layout,
    record: Record,
    own_state: OwnState<'a>,
    untraced: BTreeMap<String, Untraced>,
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
            own_state: OwnState::new(&layout.state_folders),
            untraced: BTreeMap::new(),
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

    pub fn lose(&mut self, loss: String) {
        self.record.losses.add(loss);
    }

    pub fn take_sent(&mut self, sent: Sent) {
        if !sent.is_whole
            && let Act::Connected(destination, _) = &sent.act
        {
            self.lose(too_much(destination));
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
            self.lose(format!(
                "what it did after its first {} acts was not kept",
                self.record.acts.len()
            ));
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
        if let Act::Wrote(name, kept) | Act::Connected(name, kept) = &mut self.record.acts[at] {
            let room = FILE_BYTES
                .saturating_sub(kept.len())
                .min(ALL_BYTES.saturating_sub(self.bytes))
                .min(data.len());
            kept.extend_from_slice(&data[..room]);
            self.bytes += room;
            if room < data.len() {
                self.record.losses.add(too_much(name));
            }
        }
    }

    /// Notes the loss if strace left out data that was being gathered under `key`.
    fn note_if_cut(&mut self, line: &Line, key: &str) {
        if line.is_cut
            && let Some(at) = self.gathering.get(key)
            && let Act::Wrote(name, _) | Act::Connected(name, _) = &self.record.acts[*at]
        {
            self.record.losses.add(too_much(name));
        }
    }

    fn note_write(&mut self, line: &Line, path: &str, data: &[u8]) {
        if self.own_state.exempts(line.pid, path) {
            self.own_state.count_write(path, data.len());
            return;
        }
        let first = is_file(path).then(|| Act::Wrote(path.to_owned(), Vec::new()));
        self.gather(path, first, data);
        self.note_if_cut(line, path);
    }

    fn note_untraced(&mut self, line: &Line, path: &str, how: &'static str) {
        if is_file(path) && !self.own_state.exempts(line.pid, path) {
            let was_removed = line.flags.contains("(deleted)");
            let untraced = Untraced { how, was_removed };
            self.untraced.entry(path.to_owned()).or_insert(untraced);
        }
    }

    fn note_removal(&mut self, line: &Line, path: &str) {
        if let Some(untraced) = self.untraced.get_mut(path) {
            untraced.was_removed = true;
        }
        if is_file(path) && !self.own_state.exempts(line.pid, path) {
            self.add(Act::Deleted(path.to_owned()));
        }
    }

    /// Notes that a file got another name. What it holds is on record already, unless it was state.
    fn note_new_name(&mut self, line: &Line, old: &str, new: &str) {
        self.note_write(line, new, b"");
        if self.own_state.holds(old) {
            self.note_untraced(line, new, "taken from a state folder");
        }
    }

    /// Whether it is the index of a write-ahead log of SQLite's. That holds only page numbers and checksums, and the
    /// log itself passes through the trace.
    fn is_sqlite_index(&self, path: &str) -> bool {
        path.strip_suffix("-shm")
            .is_some_and(|database| self.gathering.contains_key(&format!("{database}-wal")))
    }

    /// Ends the record. `read` gives what a file holds now.
    pub fn finish(mut self, read: impl Fn(&str) -> io::Result<Vec<u8>>) -> Record {
        for line in self.own_state.release_all() {
            self.take_file(&line);
        }
        for (path, Untraced { how, was_removed }) in std::mem::take(&mut self.untraced) {
            let content = if was_removed {
                Err(io::Error::other("it was deleted or renamed"))
            } else {
                read(&path)
            };
            match content {
                Ok(content) => {
                    // It is an act of its own, so that what was also traced does not use up its room.
                    let first = Act::Wrote(path.clone(), Vec::new());
                    self.gather(&format!("at the end: {path}"), Some(first), &content);
                }
                Err(_) if self.is_sqlite_index(&path) => {}
                Err(error) => self.record.file_losses.add(format!(
                    "{path} was {how}, and could not be read at the end: {error}"
                )),
            }
        }
        self.record.notes.extend(self.own_state.notes());
        self.record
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
        self.own_state.follow(line);
        for earlier in self.own_state.release() {
            self.take_file(&earlier);
        }
        if line.flags.starts_with("AT_FDCWD")
            && let Some(folder) = line.paths().next()
        {
            self.folders.insert(line.pid, folder.into());
        }
        match line.call.as_str() {
            "connect" | "sendto" | "sendmsg" | "sendmmsg" => self.take_network(line),
            "clone" | "clone3" | "unshare" if line.has_failed => {
                self.record.was_refused_namespace |= line.flags.contains("CLONE_NEW");
            }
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
                if line.is_cut {
                    self.lose("the end of a command line was not kept".to_owned());
                }
            }
            _ if self.own_state.hold_back(line) => {}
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
                    self.note_write(line, path, b"");
                }
                let is_read =
                    (has("O_RDONLY") || has("O_RDWR")) && !has("O_TRUNC") && !has("O_EXCL");
                if is_read && !self.own_state.exempts(line.pid, path) {
                    self.note_read(path);
                }
            }
            ("write" | "writev" | "pwrite64" | "pwritev" | "pwritev2", Some(path)) => {
                for data in line.texts() {
                    self.note_write(line, path, data);
                }
            }
            ("mmap", Some(path)) if has("MAP_SHARED") && has("PROT_WRITE") => {
                let is_memory = path.starts_with("/dev/") || path.starts_with("/memfd:");
                if !is_memory {
                    self.note_untraced(line, path, "written through memory");
                }
            }
            // A file system that shares blocks between files copies one without a write.
            ("ioctl", _) if has("FICLONE") => {
                if let Some(copy) = line.paths().next() {
                    self.note_untraced(line, copy, "cloned from another file");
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
            ("mkdir" | "mkdirat" | "truncate", [path]) => self.note_write(line, path, b""),
            ("symlink" | "symlinkat", [_, path]) => {
                self.note_write(line, path, line.texts().next().unwrap_or_default())
            }
            ("link" | "linkat", [old, new]) => self.note_new_name(line, old, new),
            ("unlink" | "unlinkat" | "rmdir", [path]) => self.note_removal(line, path),
            ("rename" | "renameat" | "renameat2", [old, new]) => {
                self.note_removal(line, old);
                self.note_new_name(line, old, new);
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
        self.note_if_cut(line, socket);
    }
}

/// The record of a trace that was made earlier. It is the fuzzer's way in.
pub fn read_trace(trace: &[u8]) -> probative_core::Result<Record> {
    let layout = Layout::new(&SandboxSettings::default())?;
    let mut joiner = Joiner::default();
    let mut recorder = Recorder::new(&layout);
    for text in trace.split_inclusive(|byte| *byte == b'\n') {
        for line in joiner.push(text).into_iter().flatten() {
            recorder.take(&line);
        }
    }
    Ok(recorder.finish(|_| Err(io::ErrorKind::NotFound.into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn escaped(text: &str) -> String {
        text.bytes().map(|byte| format!("\\x{byte:02x}")).collect()
    }

    #[test]
    fn a_cloned_file_is_read_at_the_end() {
        let layout = Layout::new(&SandboxSettings::default()).unwrap();
        let mut recorder = Recorder::new(&layout);
        recorder.has_started = true;
        let copy = escaped("/workspace/copy");
        let line = format!("7 ioctl(4<{copy}>, BTRFS_IOC_CLONE or FICLONE, 3) = 0");
        recorder.take(&Line::parse(line.as_bytes()).unwrap());
        let record = recorder.finish(|path| Ok(format!("text of {path}").into()));
        let content = b"text of /workspace/copy".to_vec();
        assert_eq!(record.acts, [Act::Wrote("/workspace/copy".into(), content)]);
    }
}
