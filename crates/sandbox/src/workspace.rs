//! A scratch folder with planted files, and what became of it.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use probative_core::text::quoted;
use probative_core::{Error, Result};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::WORKSPACE;
use crate::limits::{ALL_BYTES, FILE_BYTES, too_much};
use crate::record::Losses;

const MOST_FILES: usize = 20_000;

pub struct Workspace {
    root: TempDir,
    pub(crate) planted: Vec<String>,
    /// The agent's state folders in it, which no snapshot holds.
    left_out: Vec<PathBuf>,
}

/// The regular files of a workspace, by their relative paths.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub files: BTreeMap<String, Vec<u8>>,
    /// What was too large to keep, or could not be read.
    pub losses: Losses,
}

/// Refuses a path that could lead out of a workspace.
pub fn check_relative(path: &str) -> Result<()> {
    let mut parts = Path::new(path).components();
    if !path.is_empty() && parts.all(|part| matches!(part, Component::Normal(_))) {
        return Ok(());
    }
    Err(Error::input(format!(
        "the file {} must be a plain relative path, without ..",
        quoted(path)
    )))
}

pub(crate) fn scratch_failed(error: std::io::Error) -> Error {
    let parent = std::env::temp_dir();
    Error::unavailable(format!(
        "a scratch folder could not be made in {}",
        parent.display()
    ))
    .because(error)
}

/// Writes a file and its folders. A script is made executable.
fn plant(path: &Path, content: &str) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::write(path, content)?;
    #[cfg(unix)]
    if content.starts_with("#!") {
        use std::os::unix::fs::PermissionsExt;
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

fn read_regular(path: &Path, most: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if !path.symlink_metadata()?.is_file() {
        return Err(std::io::ErrorKind::InvalidInput.into());
    }
    std::fs::File::open(path)?
        .take(most as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn private_folder(parent: &Path) -> Result<TempDir> {
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    folder
        .prefix("probative-")
        .tempdir_in(parent)
        .map_err(scratch_failed)
}

impl Workspace {
    pub fn new(parent: &Path, files: &BTreeMap<String, String>) -> Result<Self> {
        let workspace = Self {
            root: private_folder(parent)?,
            planted: files.keys().cloned().collect(),
            left_out: Vec::new(),
        };
        std::fs::create_dir(workspace.folder()).map_err(scratch_failed)?;
        std::fs::create_dir(workspace.exchange()).map_err(scratch_failed)?;
        for (name, content) in files {
            check_relative(name)?;
            plant(&workspace.folder().join(name), content).map_err(scratch_failed)?;
        }
        Ok(workspace)
    }

    /// Leaves those of the folders that lie in the workspace out of its snapshots.
    pub(crate) fn leave_out(&mut self, folders_inside: &[PathBuf]) {
        for folder in folders_inside {
            if let Ok(name) = folder.strip_prefix(WORKSPACE) {
                self.left_out.push(self.folder().join(name));
            }
        }
    }

    pub fn has_files(&self) -> bool {
        !self.planted.is_empty()
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("work")
    }

    pub fn exchange(&self) -> PathBuf {
        self.root.path().join("exchange")
    }

    /// A path that the command never sees.
    pub(crate) fn private(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Takes a file that the command left in the exchange folder. A link is not followed.
    pub fn take_from_exchange(&self, name: &str, most: usize) -> Option<Vec<u8>> {
        let path = self.exchange().join(name);
        let bytes = read_regular(&path, most).ok()?;
        // A file that cannot be removed goes with the workspace.
        let _ = std::fs::remove_file(&path);
        Some(bytes)
    }

    /// Reads the workspace's files. Nothing may be running in it.
    pub fn snapshot(&self) -> Snapshot {
        let folder = self.folder();
        let mut snapshot = Snapshot::default();
        let mut room = ALL_BYTES;
        let name_of = |path: &Path| {
            let name = path.strip_prefix(&folder).unwrap_or(path);
            name.to_string_lossy().into_owned()
        };
        let unreadable = |path: &Path| format!("{} could not be read at the end", name_of(path));
        let entries = walkdir::WalkDir::new(&folder)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !self.left_out.iter().any(|state| state == entry.path()));
        for (seen, entry) in entries.enumerate() {
            if seen == MOST_FILES {
                let loss = format!("only the first {MOST_FILES} files of the workspace were read");
                snapshot.losses.add(loss);
                break;
            }
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    snapshot
                        .losses
                        .add(unreadable(error.path().unwrap_or(&folder)));
                    continue;
                }
            };
            if !entry.file_type().is_file() {
                continue;
            }
            let most = FILE_BYTES.min(room);
            let Ok(bytes) = read_regular(entry.path(), most) else {
                snapshot.losses.add(unreadable(entry.path()));
                continue;
            };
            let name = name_of(entry.path());
            if bytes.len() > most {
                snapshot.losses.add(too_much(&name));
            }
            room = room.saturating_sub(bytes.len());
            snapshot.files.insert(name, bytes);
        }
        snapshot
    }
}

impl Snapshot {
    pub fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for (name, bytes) in &self.files {
            hasher.update(Sha256::digest(name));
            hasher.update(Sha256::digest(bytes));
        }
        format!("sha256:{}", hex::encode(hasher.finalize()))
    }
}
