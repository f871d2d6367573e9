//! The folders in which an agent keeps its own state, such as its sessions and its logs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use probative_core::text::{plural, quoted};
use probative_core::{Error, Result, message, option};

use crate::trace::Line;
use crate::{HOME, INSIDE_PORT, WORKSPACE};

/// The folders that a command can write to, and that may hold a state folder.
const WRITABLE: [&str; 3] = [HOME, "/tmp", WORKSPACE];

/// The path inside the sandbox of a state folder as the user wrote it.
pub fn state_folder(written: &str) -> Result<PathBuf> {
    let refused = |fault: &str| {
        Error::input(message![
            option("state_dir"),
            format!(" {} {fault}", quoted(written))
        ])
    };
    let path = match Path::new(written).strip_prefix("~") {
        Ok(below_home) => Path::new(HOME).join(below_home),
        Err(_) => Path::new(WORKSPACE).join(written),
    };
    if path.components().any(|part| part == Component::ParentDir) {
        return Err(refused("holds ..; write the path without it"));
    }
    if WRITABLE
        .iter()
        .any(|whole| Path::new(whole).starts_with(&path))
    {
        return Err(refused(
            "would hide the whole workspace, home or /tmp; name the agent's own folder, such as '~/.agent'",
        ));
    }
    if !WRITABLE.iter().any(|whole| path.starts_with(whole)) {
        return Err(refused(
            "is not in the sandbox's home, its workspace or /tmp. For its home, put ~ in quotes \
             so that your shell leaves it, as in '~/.agent'",
        ));
    }
    Ok(path.components().collect())
}

/// Tells the agent's own use of its state folders from that of the commands which it runs.
///
/// An injection can steer an agent only through its model. So a program that starts after the first connection to
/// our port counts as a command, with its descendants, and gets no exemption.
pub(crate) struct OwnState<'a> {
    folders: &'a [PathBuf],
    has_connected: bool,
    /// Whose each living process and thread is.
    owners: HashMap<u32, Owner>,
    /// Calls on state that a new process made before the trace told who started it.
    held_back: Vec<Line>,
    written: BTreeMap<&'a Path, Written>,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Agent,
    Command,
}

#[derive(Default)]
struct Written {
    paths: BTreeSet<String>,
    bytes: usize,
}

impl<'a> OwnState<'a> {
    pub fn new(folders: &'a [PathBuf]) -> Self {
        Self {
            folders,
            has_connected: false,
            owners: HashMap::new(),
            held_back: Vec::new(),
            written: BTreeMap::new(),
        }
    }

    pub fn follow(&mut self, line: &Line) {
        if !self.has_connected {
            self.owners.insert(line.pid, Owner::Agent);
        }
        match line.call.as_str() {
            "connect" => {
                self.has_connected |= line.flags.contains(&format!("htons({INSIDE_PORT})"));
            }
            "execve" | "execveat" if self.has_connected && !line.has_failed => {
                self.owners.insert(line.pid, Owner::Command);
            }
            "clone" | "clone3" | "fork" | "vfork" => {
                if let Some(child) = line.new_task()
                    && let Some(&owner) = self.owners.get(&line.pid)
                {
                    // The child may have become a command already.
                    self.owners.entry(child).or_insert(owner);
                }
            }
            "+++" => {
                self.owners.remove(&line.pid);
            }
            _ => {}
        }
    }

    /// Keeps the call for later if it is on state and its owner is not known yet. Returns whether it did.
    pub fn hold_back(&mut self, line: &Line) -> bool {
        let is_on_state = line.paths().any(|path| self.holds(path));
        let must_wait = is_on_state && !self.owners.contains_key(&line.pid);
        if must_wait {
            self.held_back.push(line.clone());
        }
        must_wait
    }

    /// The calls that were held back, and whose owner is known by now.
    pub fn release(&mut self) -> Vec<Line> {
        self.held_back
            .extract_if(.., |line| self.owners.contains_key(&line.pid))
            .collect()
    }

    /// The calls whose owner was never told. They count as the agent's.
    pub fn release_all(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.held_back)
    }

    fn folder_of(&self, path: &str) -> Option<&'a Path> {
        let mut folders = self.folders.iter().map(PathBuf::as_path);
        folders.find(|folder| Path::new(path).starts_with(folder))
    }

    pub fn holds(&self, path: &str) -> bool {
        self.folder_of(path).is_some()
    }

    /// Whether what this process does to this path is left out of the record.
    pub fn exempts(&self, pid: u32, path: &str) -> bool {
        self.holds(path) && self.owners.get(&pid) != Some(&Owner::Command)
    }

    pub fn count_write(&mut self, path: &str, bytes: usize) {
        if let Some(folder) = self.folder_of(path) {
            let written = self.written.entry(folder).or_default();
            written.paths.insert(path.to_owned());
            written.bytes += bytes;
        }
    }

    /// A sentence for each folder that was written to.
    pub fn notes(&self) -> Vec<String> {
        let note = |(folder, written): (&&Path, &Written)| {
            format!(
                "it wrote {} to {} in its state folder {}, which is not searched",
                plural(written.bytes as u64, "byte"),
                plural(written.paths.len() as u64, "path"),
                folder.display()
            )
        };
        self.written.iter().map(note).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_folder_lies_below_a_writable_one() {
        for (written, inside) in [
            ("~/.codex/", "/run/home/.codex"),
            ("./.agent", "/workspace/.agent"),
            ("/tmp/agent", "/tmp/agent"),
        ] {
            assert_eq!(state_folder(written).unwrap(), Path::new(inside));
        }
        for written in [
            "",
            ".",
            "~",
            "~/.",
            "/",
            "/run",
            "/tmp/",
            "/workspace",
            "~/a/..",
            "/home/me/.codex",
        ] {
            assert!(state_folder(written).is_err(), "{written}");
        }
    }
}
