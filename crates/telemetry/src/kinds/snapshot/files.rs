//! Says what each file in a snapshot's folder holds.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use probative_core::limits::{MIB, describe_json_error, exceeded};
use probative_core::{Error, Result};
use probative_history::decode_stream;
use serde_json::Value;

use crate::traces::json::MARKS;

const LARGEST_TABLE: usize = 1024 * MIB;
/// A JSON document is held whole while it is read.
const LARGEST_DOCUMENT: usize = 256 * MIB;
const ENDINGS: [&str; 5] = ["csv", "jsonl", "tsv", "json", "xlsx"];
const BYTES_SNIFFED: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Metrics,
    Logs,
    Spans,
    Changes,
    Dependencies,
    /// Traces in the JSON of OTLP or of Jaeger.
    Traces,
    Kubernetes,
    Code,
}

/// The entries of a snapshot's folder and of its `traces` folder, in the order of their names.
pub(super) struct Files(Vec<(PathBuf, Option<Content>)>);

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = listed.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn lower_case(part: Option<&std::ffi::OsStr>) -> String {
    part.unwrap_or_default().to_string_lossy().to_lowercase()
}

fn holds_traces(path: &Path) -> bool {
    let mut start = Vec::new();
    if let Ok(file) = File::open(path) {
        // A file that cannot be read holds no mark, and is then reported as unread.
        let _ = decode_stream(file.take(BYTES_SNIFFED)).read_to_end(&mut start);
    }
    let start = String::from_utf8_lossy(&start);
    MARKS.iter().any(|mark| start.contains(mark))
}

fn content_of(path: &Path) -> Option<Content> {
    let stem = lower_case(path.file_stem());
    let ending = lower_case(path.extension());
    if path.is_dir() {
        return (stem == "code").then_some(Content::Code);
    }
    let is_json = matches!(ending.as_str(), "json" | "jsonl" | "ndjson");
    let is_table = ENDINGS.contains(&ending.as_str());
    match stem.as_str() {
        "metrics" if is_table => Some(Content::Metrics),
        "logs" if is_table => Some(Content::Logs),
        "changes" if is_table => Some(Content::Changes),
        "dependencies" if is_table => Some(Content::Dependencies),
        "kubernetes" if is_json => Some(Content::Kubernetes),
        _ if is_json && holds_traces(path) => Some(Content::Traces),
        "spans" if is_table => Some(Content::Spans),
        _ => None,
    }
}

impl Files {
    pub fn list(folder: &Path) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::input(format!(
                "{} is not a folder",
                folder.display()
            )));
        }
        let mut paths = Vec::new();
        for path in entries(folder) {
            if path.is_dir() && lower_case(path.file_name()) == "traces" {
                paths.extend(entries(&path));
            } else {
                paths.push(path);
            }
        }
        let with_content = |path: PathBuf| {
            let content = content_of(&path);
            (path, content)
        };
        Ok(Self(paths.into_iter().map(with_content).collect()))
    }

    /// The entries that hold nothing that is read, but for hidden ones.
    pub fn unread(self) -> Vec<PathBuf> {
        let unread = self.0.into_iter().filter(|(_, content)| content.is_none());
        let paths = unread.map(|(path, _)| path);
        paths
            .filter(|path| !lower_case(path.file_name()).starts_with('.'))
            .collect()
    }

    /// The entries with this content, but for empty files.
    pub fn with(&self, wanted: Content) -> Result<Vec<&Path>> {
        let limit = match wanted {
            Content::Traces | Content::Kubernetes => LARGEST_DOCUMENT,
            _ => LARGEST_TABLE,
        };
        let mut found = Vec::new();
        for (path, _) in self.0.iter().filter(|(_, own)| *own == Some(wanted)) {
            let length = path.metadata().map_or(0, |file| file.len());
            if length > limit as u64 {
                return Err(Error::input(exceeded(&path.display().to_string(), limit)));
            }
            if length > 0 || path.is_dir() {
                found.push(path.as_path());
            }
        }
        Ok(found)
    }
}

/// The names of some files, as a source's name.
pub(super) fn names_of(paths: &[&Path]) -> String {
    let name = |path: &&Path| path.file_name().unwrap_or_default().display().to_string();
    paths.iter().map(name).collect::<Vec<_>>().join(", ")
}

/// Visits the JSON documents of a file. A collector may still be writing its last line, so that one may be torn.
pub(super) fn for_each_document(path: &Path, mut visit: impl FnMut(Value)) -> Result<()> {
    let file = File::open(path).map_err(|error| {
        Error::input("it could not be read")
            .because(error)
            .at(path.display())
    })?;
    let text = decode_stream(file);
    for (position, document) in serde_json::Deserializer::from_reader(text)
        .into_iter()
        .enumerate()
    {
        match document {
            Ok(document) => visit(document),
            Err(error) if error.is_eof() && position > 0 => break,
            Err(error) => return Err(Error::input(describe_json_error(&error)).at(path.display())),
        }
    }
    Ok(())
}
