//! Changes and code from a git repository.

use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use async_trait::async_trait;
use probative_core::limits::MIB;
use probative_core::text::{excerpt, fold};
use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_net::settings::LocalPath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::code::{CodeLine, Frame, MOST_CODE_LINES, Needle};
use crate::data::{Change, Period, Read, timestamp};
use crate::source::{Open, Source, Storage};

const MOST_COMMITS: usize = 500;
/// The history is read of so many of the places that a search finds.
const PLACES_FOLLOWED: usize = 3;
const COMMITS_OF_A_PLACE: usize = 3;
const COMMIT_FORMAT: &str = "--format=%x00%ct commit %h: %s";
const MOST_OUTPUT: u64 = 4 * MIB as u64;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Git {
    path: Option<LocalPath>,
    /// Git: the one service that the repository holds. Without it, a commit is of the service that its paths name.
    service: Option<String>,
}

impl Git {
    fn folder(&self) -> Result<PathBuf> {
        match &self.path {
            Some(path) => Ok(path.as_path().to_owned()),
            None => Err(Error::input("it needs a path")),
        }
    }
}

impl Open for Git {
    fn check(&self) -> Result<()> {
        self.folder()?;
        Ok(())
    }

    fn open(&self, name: &str, _: &ReadOptions) -> Result<Box<dyn Source>> {
        Ok(Box::new(Repository {
            name: name.to_owned(),
            folder: self.folder()?,
            service: self.service.clone(),
        }))
    }
}

struct Repository {
    name: String,
    folder: PathBuf,
    /// The one service that the repository holds, if it holds only one.
    service: Option<String>,
}

#[async_trait]
impl Source for Repository {
    fn storage(&self) -> Storage {
        Storage::Repository
    }

    async fn changes(&self, service: &str, period: &Period) -> Result<Option<Read<Change>>> {
        if !self.may_hold(service) {
            return Ok(None);
        }
        let arguments = [
            "log",
            &format!("--max-count={MOST_COMMITS}"),
            "--name-only",
            "--no-renames",
            COMMIT_FORMAT,
            &format!("--since={:.0}", timestamp(period.start)),
            &format!("--until={:.0}", timestamp(period.end)),
        ];
        let log = self.git(&arguments).await?;
        let commits = log
            .split('\0')
            .filter_map(|entry| self.commit(entry, service));
        let mut read = Read::whole(&self.name, commits.collect());
        read.is_cut = log.matches('\0').count() == MOST_COMMITS;
        Ok(Some(read))
    }

    async fn code(
        &self,
        service: &str,
        needle: &Needle,
        at: f64,
    ) -> Result<Option<Read<CodeLine>>> {
        if !self.may_hold(service) {
            return Ok(None);
        }
        let before = format!("--before={:.0}", timestamp(at));
        let commit = self.git(&["rev-list", "-1", &before, "HEAD"]).await?;
        let commit = commit.trim();
        if commit.is_empty() {
            return Ok(Some(Read::whole(&self.name, Vec::new())));
        }
        let lines = match needle {
            Needle::Text(text) => self.lines_with(text, commit).await?,
            Needle::Frames(frames) => self.first_own_frame(frames, service, commit).await?,
        };
        let mut read = Read::first_lines(&self.name, lines.into_iter());
        for line in read.rows.iter_mut().take(PLACES_FOLLOWED) {
            line.commits = self.commits_of(line, commit).await?;
        }
        Ok(Some(read))
    }
}

impl Repository {
    async fn line_at(&self, path: &str, number: usize, commit: &str) -> Result<Option<CodeLine>> {
        let content = self.git(&["show", &format!("{commit}:./{path}")]).await?;
        Ok(CodeLine::in_file(path, &content, number))
    }

    async fn lines_with(&self, text: &str, commit: &str) -> Result<Vec<CodeLine>> {
        let mut arguments = vec!["grep", "-z", "-n", "-I", "-F", "--no-color"];
        arguments.extend(["-e", text, commit, "--"]);
        let found = self.git(&arguments).await?;
        let places: Vec<_> = found.lines().filter_map(place).collect();
        let mut lines = Vec::new();
        for (path, number) in places.into_iter().take(MOST_CODE_LINES + 1) {
            lines.extend(self.line_at(path, number, commit).await?);
        }
        Ok(lines)
    }

    async fn first_own_frame(
        &self,
        frames: &[Frame],
        service: &str,
        commit: &str,
    ) -> Result<Vec<CodeLine>> {
        let listing = ["ls-tree", "-r", "-z", "--name-only", commit];
        let listed = self.git(&listing).await?;
        let paths: Vec<String> = listed.split('\0').map(str::to_owned).collect();
        for frame in frames {
            if let Some(path) = frame.file_among(&paths, service)
                && let Some(line) = self.line_at(path, frame.line, commit).await?
            {
                return Ok(vec![line]);
            }
        }
        Ok(Vec::new())
    }

    /// The last commits, up to `commit`, that touched the function around a line.
    async fn commits_of(&self, line: &CodeLine, commit: &str) -> Result<Vec<Change>> {
        let (first, last) = (line.extent.start(), line.extent.end());
        let arguments = [
            "log",
            &format!("--max-count={COMMITS_OF_A_PLACE}"),
            "--no-patch",
            COMMIT_FORMAT,
            &format!("-L{first},{last}:{}", line.path),
            commit,
        ];
        let log = self.git(&arguments).await?;
        Ok(log.split('\0').filter_map(change).collect())
    }

    fn may_hold(&self, service: &str) -> bool {
        self.service.as_ref().is_none_or(|own| own == service)
    }

    /// An entry of the log. In a repository of several services, it must touch a folder of this service's name.
    fn commit(&self, entry: &str, service: &str) -> Option<Change> {
        let mut path_parts = entry.lines().skip(1).flat_map(|path| path.split('/'));
        if self.service.is_none() && !path_parts.any(|part| fold(part) == fold(service)) {
            return None;
        }
        change(entry)
    }

    /// Runs git, and gives its output up to a limit.
    async fn git(&self, arguments: &[&str]) -> Result<String> {
        let error = match tokio::time::timeout(LONGEST_WAIT, self.run(arguments)).await {
            // Exit status 1 is how `git grep` says that it found nothing.
            Ok(Ok(output)) if output.status.code().is_some_and(|code| code > 1) => {
                Error::unavailable(excerpt(&String::from_utf8_lossy(&output.stderr), 300))
            }
            Ok(Ok(output)) => return Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            Ok(Err(error)) => Error::unavailable("git could not be run").because(error),
            Err(_) => Error::unavailable("git ran out of time"),
        };
        Err(error.at(&self.name))
    }

    async fn run(&self, arguments: &[&str]) -> std::io::Result<Output> {
        let mut child = Command::new("git")
            .env_clear()
            .envs(probative_net::minimal_environment())
            .env("GIT_NO_LAZY_FETCH", "1")
            .arg("--no-pager")
            .args(["-c", "core.fsmonitor=false"])
            .args(["-c", "log.showSignature=false"])
            .arg("-C")
            .arg(&self.folder)
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut stdout = Vec::new();
        if let Some(pipe) = child.stdout.take() {
            pipe.take(MOST_OUTPUT).read_to_end(&mut stdout).await?;
        }
        let ended = child.wait_with_output().await?;
        Ok(Output { stdout, ..ended })
    }
}

/// Reads the first line of an entry of the log.
fn change(entry: &str) -> Option<Change> {
    let (time, description) = entry.lines().next()?.split_once(' ')?;
    Some(Change {
        time: time.parse().ok()?,
        description: description.to_owned(),
    })
}

/// The path and the number in a line of `git grep -z -n`, which is `commit:path`, the line's number and its text.
fn place(line: &str) -> Option<(&str, usize)> {
    let mut parts = line.splitn(3, '\0');
    let (_commit, path) = parts.next()?.split_once(':')?;
    Some((path, parts.next()?.parse().ok()?))
}
