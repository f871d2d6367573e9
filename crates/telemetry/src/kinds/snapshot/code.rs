//! Searches the code in a snapshot's folder.

use std::path::Path;

use probative_core::limits::MIB;
use walkdir::{DirEntry, WalkDir};

use crate::data::{CodeLine, Read};

const MOST_FILES: usize = 50_000;
const LARGEST_FILE: u64 = MIB as u64;

/// The first lines that hold `text`. Links are not followed, so nothing outside the folder is read.
pub(super) fn search(folder: &Path, text: &str) -> Read<CodeLine> {
    let entries = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    let files = entries.flatten().filter(is_small_file).take(MOST_FILES);
    let lines = files.flat_map(|file| search_file(folder, file.path(), text));
    Read::first_lines("code/", lines)
}

fn is_small_file(entry: &DirEntry) -> bool {
    entry
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE)
}

fn search_file(folder: &Path, file: &Path, text: &str) -> Vec<CodeLine> {
    let relative = file.strip_prefix(folder).unwrap_or(file);
    let content = std::fs::read_to_string(file).unwrap_or_default();
    let mut found = Vec::new();
    for (index, line) in content.lines().enumerate() {
        if line.contains(text) {
            found.push(CodeLine {
                path: relative.display().to_string(),
                number: index + 1,
                text: line.to_owned(),
            });
        }
    }
    found
}
