//! Searches the code in a snapshot's folder.

use std::path::Path;

use probative_core::limits::MIB;
use walkdir::{DirEntry, WalkDir};

use crate::code::{CodeLine, MOST_CODE_LINES, Needle};
use crate::data::Read;

const MOST_FILES: usize = 50_000;
const LARGEST_FILE: u64 = MIB as u64;

/// The first lines that the needle means. Links are not followed, so nothing outside the folder is read.
pub(super) fn search(folder: &Path, service: &str, needle: &Needle) -> Read<CodeLine> {
    let paths = paths_in(folder);
    let content = |path: &str| std::fs::read_to_string(folder.join(path)).unwrap_or_default();
    match needle {
        Needle::Text(text) => {
            let search_file = |path: &String| lines_with(text, path, &content(path));
            Read::first_lines("code/", paths.iter().flat_map(search_file))
        }
        Needle::Frames(frames) => {
            let lines = frames.iter().filter_map(|frame| {
                let path = frame.file_among(&paths, service)?;
                CodeLine::in_file(path, &content(path), frame.line)
            });
            Read::first_lines("code/", lines.take(1))
        }
    }
}

fn paths_in(folder: &Path) -> Vec<String> {
    let entries = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    let files = entries.flatten().filter(is_small_file).take(MOST_FILES);
    let relative =
        |file: DirEntry| Some(file.path().strip_prefix(folder).ok()?.to_str()?.to_owned());
    files.filter_map(relative).collect()
}

fn is_small_file(entry: &DirEntry) -> bool {
    entry
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE)
}

fn lines_with(text: &str, path: &str, content: &str) -> Vec<CodeLine> {
    let numbered = (1..).zip(content.lines());
    let found = numbered.filter(|(_, line)| line.contains(text));
    found
        .take(MOST_CODE_LINES + 1)
        .filter_map(|(number, _)| CodeLine::in_file(path, content, number))
        .collect()
}
