//! Follows a configuration's `file://` references to text and data. Code is never read.

use std::path::Path;

use probative_core::Result;
use serde_json::Value;

use super::items;
use super::notes::Notes;

/// Gives the text of a file, by the path that the configuration writes.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Result<String>;

const PREFIX: &str = "file://";

pub(super) struct Files<'a> {
    read: ReadFile<'a>,
}

fn extension(path: &str) -> &str {
    let extension = Path::new(path).extension();
    extension.and_then(|it| it.to_str()).unwrap_or_default()
}

/// The path that a text refers to, if it is a reference.
pub(super) fn reference(text: &str) -> Option<&str> {
    text.strip_prefix(PREFIX)
}

impl<'a> Files<'a> {
    pub fn new(read: ReadFile<'a>) -> Self {
        Self { read }
    }

    fn read(&self, path: &str, extensions: &[&str]) -> Result<String, String> {
        if path.contains('*') || !extensions.contains(&extension(path)) {
            let kinds = extensions.join(", ");
            return Err(format!(
                "{path}, since only a single file of {kinds} is read there"
            ));
        }
        (self.read)(path).map_err(|error| format!("{path} ({error})"))
    }

    /// The text itself, or that of the file which it refers to.
    pub fn text(&self, text: &str) -> Result<String, String> {
        match reference(text) {
            Some(path) => Ok(self.read(path, &["txt", "md", "j2"])?.trim().to_owned()),
            None => Ok(text.to_owned()),
        }
    }

    fn data(&self, path: &str) -> Result<Value, String> {
        let text = self.read(path, &["yaml", "yml", "json"])?;
        crate::yaml::parse(&text).map_err(|error| format!("{path} ({error})"))
    }

    /// Replaces each reference in a list by the items of its file. Tests may name a file without `file://`.
    fn include(&self, section: &Value, is_tests: bool, notes: &mut Notes) -> Vec<Value> {
        let mut included = Vec::new();
        for item in items(section) {
            let text = item.as_str();
            let Some(path) = text.and_then(reference).or(text.filter(|_| is_tests)) else {
                included.push(item.clone());
                continue;
            };
            match self.data(path) {
                Ok(data) => included.extend_from_slice(items(&data)),
                Err(cause) => notes.leave_out(cause, ""),
            }
        }
        included
    }

    /// Puts the providers and the tests that other files hold into the document.
    pub fn include_sections(&self, document: &mut Value, notes: &mut Notes) {
        for key in ["providers", "targets", "tests"] {
            document[key] = self.include(&document[key], key == "tests", notes).into();
        }
        // One that cannot be read stays a text, so that each test is known to lack it.
        if let Some(defaults) = self.include(&document["defaultTest"], true, notes).pop() {
            document["defaultTest"] = defaults;
        }
    }
}
