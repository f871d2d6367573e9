//! Reads the documents of cases from a file, a folder or standard input.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use probative_core::limits::{self, MIB};
use probative_core::{Error, Result};
use probative_history::decode_text;
use serde_json::Value;

const LARGEST_FILE: usize = 256 * MIB;

/// The documents of a file, or of a folder's JSON files in the order of their names, each with where it stands.
pub fn read_cases(path: &Path) -> Result<Vec<(String, Value)>> {
    let mut cases = Vec::new();
    for file in files_at(path) {
        for (number, document) in (1..).zip(documents_of(&file)?) {
            cases.push((format!("{}: case {number}", file.display()), document));
        }
    }
    if cases.is_empty() {
        return Err(Error::input(format!("{} holds no case", path.display())));
    }
    Ok(cases)
}

fn files_at(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(path) else {
        return vec![path.to_owned()];
    };
    let paths = entries.flatten().map(|entry| entry.path());
    let mut files: Vec<PathBuf> = paths.filter(|path| is_json(path)).collect();
    files.sort();
    files
}

fn is_json(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ending.eq_ignore_ascii_case("json") || ending.eq_ignore_ascii_case("jsonl")
}

fn text_of(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let unreadable =
        |error: std::io::Error| Error::input(format!("{name} could not be read")).because(error);
    if path == Path::new("-") {
        return decode_text(std::io::stdin().take(LARGEST_FILE as u64)).map_err(unreadable);
    }
    if path.metadata().map_err(unreadable)?.len() > LARGEST_FILE as u64 {
        return Err(Error::input(limits::exceeded(&name, LARGEST_FILE)));
    }
    File::open(path).and_then(decode_text).map_err(unreadable)
}

/// The JSON values of a file, one after another. An array stands for its items.
fn documents_of(path: &Path) -> Result<Vec<Value>> {
    let text = text_of(path)?;
    let mut documents = Vec::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter() {
        match value {
            Ok(Value::Array(items)) => documents.extend(items),
            Ok(document) => documents.push(document),
            Err(error) => {
                return Err(Error::input(limits::describe_json_error(&error)).at(path.display()));
            }
        }
    }
    Ok(documents)
}
