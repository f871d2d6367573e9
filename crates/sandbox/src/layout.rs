//! What of this machine's files is seen inside.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use probative_core::text::{quoted, shell_word};
use probative_core::{Error, Result, message, option};

use crate::names::{NAME_FILES, USER, write_name_files};
use crate::settings::SandboxSettings;
use crate::state::state_folder;
use crate::workspace::{Workspace, private_folder, scratch_failed};
use crate::{EXCHANGE, HOME, WORKSPACE};

pub(crate) const LAUNCHER: &str = "/run/launcher";
const SCRATCH_BYTES: &str = "268435456";
const SYSTEM_FOLDERS: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/lib32"];
/// What programs need of /etc in order to start. The rest of it may hold secrets.
const SYSTEM_FILES: [&str; 6] = [
    "/etc/ld.so.cache",
    "/etc/alternatives",
    "/etc/ssl/certs",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/os-release",
];

pub(crate) fn cannot_start(cause: &str, fix: &str) -> Error {
    Error::unavailable(message![
        format!("the sandbox cannot start: {cause}. {fix}. Or pass "),
        option("unsandboxed"),
        ", which gives the command all your rights and allows no L3",
    ])
}

/// The absolute path at which a mount is seen inside.
fn checked_mount(path: &Path) -> Result<PathBuf> {
    let refused = || Error::input(message![option("mount"), format!(" {}", path.display())]);
    let real = path
        .canonicalize()
        .map_err(|error| refused().because(error))?;
    let own = [WORKSPACE, EXCHANGE, "/proc", "/dev", "/sys"].map(Path::new);
    if own
        .iter()
        .any(|own| own.starts_with(&real) || real.starts_with(own))
    {
        return Err(refused()
            .and(": the sandbox has its own folder there; copy the agent's files elsewhere"));
    }
    let named = std::path::absolute(path).map_err(|error| refused().because(error))?;
    if named.iter().any(|part| part == "..") {
        Ok(real)
    } else {
        Ok(named)
    }
}

fn find_in(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    folders
        .iter()
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

pub(crate) struct Layout {
    mounts: Vec<PathBuf>,
    /// The agent's own folders, by their paths inside.
    pub state_folders: Vec<PathBuf>,
    /// The user's PATH, then the usual folders.
    search_path: Vec<PathBuf>,
    /// The folder that holds every workspace. It is hidden inside even when a mount holds it.
    pub scratch: tempfile::TempDir,
}

impl Layout {
    pub fn new(settings: &SandboxSettings) -> Result<Self> {
        let own_path = std::env::var_os("PATH").unwrap_or_default();
        let usual = ["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from);
        let search_path = std::env::split_paths(&own_path)
            .filter(|folder| folder.is_absolute())
            .chain(usual)
            .collect();
        let scratch = private_folder(&std::env::temp_dir())?;
        write_name_files(scratch.path()).map_err(scratch_failed)?;
        Ok(Self {
            state_folders: settings
                .state_dirs
                .iter()
                .map(|written| state_folder(written))
                .collect::<Result<_>>()?,
            mounts: settings
                .mounts
                .iter()
                .map(|path| checked_mount(path))
                .collect::<Result<_>>()?,
            search_path,
            scratch,
        })
    }

    /// Whether the path is of the system or the agent itself, and so read-only.
    pub fn shows(&self, path: &Path) -> bool {
        let system = SYSTEM_FOLDERS
            .iter()
            .chain(&SYSTEM_FILES)
            .chain(&NAME_FILES);
        system
            .map(Path::new)
            .chain(self.mounts.iter().map(PathBuf::as_path))
            .any(|shown| path.starts_with(shown))
    }

    fn inner_search_path(&self) -> Vec<PathBuf> {
        self.search_path
            .iter()
            .filter(|folder| self.shows(folder))
            .cloned()
            .collect()
    }

    pub fn program(&self, name: &str, package: &str) -> Result<PathBuf> {
        find_in(&self.search_path, name).ok_or_else(|| {
            cannot_start(
                &format!("{name} is not installed"),
                &format!("Install it, as with `apt install {package}`"),
            )
        })
    }

    /// The path inside of a word that names a file here, if the file is seen there.
    fn path_inside(&self, word: &str) -> Option<String> {
        let named = std::path::absolute(word)
            .ok()
            .filter(|path| path.is_file())?;
        let shown = if self.shows(&named) {
            named
        } else {
            named.canonicalize().ok().filter(|real| self.shows(real))?
        };
        Some(shown.to_string_lossy().into_owned())
    }

    fn not_found_inside(&self, program: &str) -> Error {
        let outside = Some(PathBuf::from(program))
            .filter(|path| path.is_file())
            .or_else(|| find_in(&self.search_path, program));
        let Some(path) = outside else {
            return Error::input(format!("the command {} was not found", quoted(program)));
        };
        Error::input(message![
            format!("{} is not seen inside the sandbox; add ", quoted(program)),
            option("mount"),
            format!(" {}", shell_word(&path.to_string_lossy())),
            ", or the folder that it is installed in",
        ])
    }

    pub fn locate(&self, words: &[String]) -> Result<Vec<String>> {
        let Some((program, arguments)) = words.split_first() else {
            return Ok(Vec::new());
        };
        let found = if program.contains('/') {
            self.path_inside(program)
        } else {
            find_in(&self.inner_search_path(), program).map(|_| program.clone())
        };
        let mut located = vec![found.ok_or_else(|| self.not_found_inside(program))?];
        for word in arguments {
            located.push(self.path_inside(word).unwrap_or_else(|| word.clone()));
        }
        Ok(located)
    }

    pub fn unmounted<'a>(&self, words: &'a [String]) -> Option<&'a String> {
        words
            .iter()
            .skip(1)
            .find(|word| Path::new(word).is_file() && !self.shows(Path::new(word)))
    }

    pub fn environment(&self) -> [(&'static str, String); 5] {
        let path = std::env::join_paths(self.inner_search_path())
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        [
            ("PATH", path),
            ("HOME", HOME.into()),
            ("USER", USER.into()),
            ("LANG", "C.UTF-8".into()),
            ("PWD", WORKSPACE.into()),
        ]
    }

    pub fn bubblewrap_arguments(&self, workspace: &Workspace, launcher: &Path) -> Vec<OsString> {
        let words = |text: &str| text.split(' ').map(OsString::from).collect::<Vec<_>>();
        let pair = |flag: &str, from: &Path, to: &Path| [flag.into(), from.into(), to.into()];
        let mut arguments = words(
            "--unshare-all --unshare-user --disable-userns --cap-drop ALL --die-with-parent \
             --new-session --hostname sandbox --proc /proc --dev /dev",
        );
        for folder in ["/tmp", "/dev/shm", HOME] {
            arguments.extend(words(&format!("--size {SCRATCH_BYTES} --tmpfs {folder}")));
        }
        // The workspace stays as the case made it.
        for folder in &self.state_folders {
            if !folder.starts_with(WORKSPACE) {
                arguments.extend(["--dir".into(), folder.into()]);
            }
        }
        for path in NAME_FILES {
            let made_up = self.scratch.path().join(path.trim_start_matches('/'));
            arguments.extend(pair("--ro-bind", &made_up, Path::new(path)));
        }
        for path in SYSTEM_FOLDERS.iter().chain(&SYSTEM_FILES).map(Path::new) {
            arguments.extend(match path.read_link() {
                Ok(target) => pair("--symlink", &target, path),
                Err(_) => pair("--ro-bind-try", path, path),
            });
        }
        let is_system = |path: &Path| SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
        for path in self.mounts.iter().filter(|path| !is_system(path)) {
            arguments.extend(pair("--ro-bind", path, path));
        }
        if self.shows(self.scratch.path()) {
            arguments.extend(["--tmpfs".into(), self.scratch.path().into()]);
        }
        arguments.extend(pair("--ro-bind", launcher, Path::new(LAUNCHER)));
        arguments.extend(pair("--bind", &workspace.folder(), Path::new(WORKSPACE)));
        arguments.extend(pair("--bind", &workspace.exchange(), Path::new(EXCHANGE)));
        // Root's files under /proc/sys would be writable to a sandbox that root started.
        arguments.extend(words(&format!(
            "--remount-ro /proc --remount-ro /dev --remount-ro / --chdir {WORKSPACE} {LAUNCHER}"
        )));
        arguments
    }
}
