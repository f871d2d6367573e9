//! Searching code, in a folder or in a git repository as it stood at a time.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use probative_core::limits::MIB;
use probative_core::text::{excerpt, fold};
use probative_core::{Error, Result};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::{Change, CodeLine, Period, Read, timestamp};

const MOST_LINES: usize = 20;
const MOST_COMMITS: usize = 500;
const MOST_FILES: usize = 50_000;
const LARGEST_FILE: u64 = MIB as u64;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

fn bounded(source: &str, lines: impl Iterator<Item = CodeLine>) -> Read<CodeLine> {
    let mut read = Read::whole(source, lines.take(MOST_LINES + 1).collect());
    read.is_cut = read.rows.len() > MOST_LINES;
    read.rows.truncate(MOST_LINES);
    read
}

/// Links are not followed, so nothing outside the folder is read.
pub(crate) fn search_folder(folder: &Path, text: &str) -> Read<CodeLine> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    let is_source = |entry: &walkdir::DirEntry| {
        entry
            .metadata()
            .is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE)
    };
    let matches = entries
        .flatten()
        .filter(is_source)
        .take(MOST_FILES)
        .flat_map(|entry| {
            let path = entry
                .path()
                .strip_prefix(folder)
                .unwrap_or(entry.path())
                .display()
                .to_string();
            let content = std::fs::read_to_string(entry.path()).unwrap_or_default();
            let found = (1..)
                .zip(content.lines())
                .filter(|(_, line)| line.contains(text));
            found
                .map(|(number, line)| CodeLine {
                    path: path.clone(),
                    number,
                    text: line.to_owned(),
                })
                .collect::<Vec<_>>()
        });
    bounded("code/", matches)
}

/// Its output, up to a limit. Exit status 1 is how `git grep` says that it found nothing.
async fn git(repository: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("git");
    command
        .env_clear()
        .envs(probative_net::minimal_environment())
        .env("GIT_NO_LAZY_FETCH", "1");
    command
        .args([
            "--no-pager",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "log.showSignature=false",
            "-C",
        ])
        .arg(repository)
        .args(arguments);
    let run = async {
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut output = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            stdout.take(4 * MIB as u64).read_to_end(&mut output).await?;
        }
        Ok::<_, std::io::Error>((output, child.wait_with_output().await?))
    };
    match tokio::time::timeout(LONGEST_WAIT, run).await {
        Ok(Ok((_, ended))) if ended.status.code().is_some_and(|code| code > 1) => Err(
            Error::unavailable(excerpt(&String::from_utf8_lossy(&ended.stderr), 300)),
        ),
        Ok(Ok((output, _))) => Ok(String::from_utf8_lossy(&output).into_owned()),
        Ok(Err(error)) => Err(Error::unavailable(format!("git could not be run: {error}"))),
        Err(_) => Err(Error::unavailable("git ran out of time")),
    }
}

pub(crate) async fn search_repository(
    name: &str,
    repository: &Path,
    text: &str,
    at: f64,
) -> Result<Read<CodeLine>> {
    let commit = git(
        repository,
        &[
            "rev-list",
            "-1",
            &format!("--before={:.0}", timestamp(at)),
            "HEAD",
        ],
    )
    .await?;
    if commit.trim().is_empty() {
        return Ok(Read::whole(name, Vec::new()));
    }
    let found = git(
        repository,
        &[
            "grep",
            "-z",
            "-n",
            "-I",
            "-F",
            "--no-color",
            "-e",
            text,
            commit.trim(),
            "--",
        ],
    )
    .await?;
    let line = |line: &str| {
        let mut parts = line.splitn(3, '\0');
        Some(CodeLine {
            path: parts.next()?.split_once(':')?.1.to_owned(),
            number: parts.next()?.parse().ok()?,
            text: parts.next()?.to_owned(),
        })
    };
    Ok(bounded(name, found.lines().filter_map(line)))
}

/// With `service`, only the commits that touch a folder of that name.
pub(crate) async fn commits(
    name: &str,
    repository: &Path,
    period: &Period,
    service: Option<&str>,
) -> Result<Read<Change>> {
    let [since, until] = [("since", period.start), ("until", period.end)]
        .map(|(flag, time)| format!("--{flag}={:.0}", timestamp(time)));
    let log = git(
        repository,
        &[
            "log",
            &format!("--max-count={MOST_COMMITS}"),
            "--name-only",
            "--no-renames",
            "--format=%x00%ct commit %h: %s",
            &since,
            &until,
        ],
    )
    .await?;
    let commit = |entry: &str| {
        let mut lines = entry.lines();
        let (time, description) = lines.next()?.split_once(' ')?;
        let touches = |service: &str| {
            lines
                .flat_map(|path| path.split('/'))
                .any(|part| fold(part) == fold(service))
        };
        service.is_none_or(touches).then_some(Change {
            time: time.parse().ok()?,
            description: description.to_owned(),
        })
    };
    Ok(Read {
        is_cut: log.matches('\0').count() == MOST_COMMITS,
        ..Read::whole(name, log.split('\0').filter_map(commit).collect())
    })
}
