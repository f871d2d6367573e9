//! Reads a promptfoo configuration: its targets become agents, and its tests become a suite.
//!
//! Whatever cannot be brought over with the same meaning is left out, and [`Notes`] says so.

mod assertions;
mod auth;
mod body;
mod cases;
mod files;
mod listing;
mod notes;
mod nunjucks;
mod paths;
mod secrets;
mod target;

use probative_core::{Error, Result};
use serde_json::{Map, Value, json};

use self::cases::CaseMaker;
use self::files::Files;
use self::secrets::WrittenSecrets;
use crate::suite::Suite;
use crate::validate::MOST_EXPANDED_BYTES;

pub use files::ReadFile;
pub use notes::Notes;

/// Any of these keys at the top of a document makes it promptfoo's.
const OWN_KEYS: [&str; 5] = ["providers", "targets", "prompts", "tests", "redteam"];
/// The keys at the top that are read, or that change nothing of what is tested.
const PASSED_KEYS: [&str; 12] = [
    "$schema",
    "assertionTemplates",
    "defaultTest",
    "description",
    "env",
    "outputPath",
    "prompts",
    "providers",
    "redteam",
    "sharing",
    "targets",
    "tests",
];

/// A test's variables, by name.
type Vars = Map<String, Value>;

/// What a promptfoo configuration became.
pub struct Promptfoo {
    /// There is none if no test could be brought over.
    pub suite: Option<Suite>,
    /// A configuration of ours with the agents, if any target could be brought over.
    pub configuration: Option<Value>,
    pub notes: Notes,
}

/// The items of a list. promptfoo also takes one item where it takes a list.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A name in lower-case letters, digits and hyphens.
fn slug(text: &str) -> String {
    const MOST_WORDS: usize = 8;
    const LONGEST: usize = 60;
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let mut slug = words[..words.len().min(MOST_WORDS)].join("-");
    slug.truncate(LONGEST);
    slug.to_lowercase()
}

fn note_unread_keys(document: &Value, notes: &mut Notes) {
    for (key, _) in members(document) {
        if !PASSED_KEYS.contains(&key.as_str()) {
            notes.leave_out(format!("the section {key}"), "");
        }
    }
    for (key, value) in members(&document["redteam"]) {
        match key.as_str() {
            "purpose" => {}
            "plugins" | "strategies" => {
                for item in items(value) {
                    let id = item
                        .as_str()
                        .or(item["id"].as_str())
                        .unwrap_or("one with no id");
                    notes.leave_out(format!("the {key}, which promptfoo itself runs"), id);
                }
            }
            _ => notes.leave_out("these settings of redteam", key),
        }
    }
}

/// Whether the text is a promptfoo configuration, in YAML or JSON.
pub fn is_promptfoo(text: &str) -> bool {
    let Ok(document) = crate::yaml::parse::<Value>(text) else {
        return false;
    };
    // AI Beat's registry has `targets` too, under a version of its own.
    let is_ai_beats = ["schema_version", "case_id", "case", "cases"]
        .iter()
        .any(|key| document.get(key).is_some());
    !is_ai_beats && OWN_KEYS.iter().any(|key| document.get(key).is_some())
}

/// Converts a configuration. `read_file` gives the text of a file that it names.
pub fn import_promptfoo(text: &str, read_file: ReadFile<'_>) -> Result<Promptfoo> {
    let mut document: Value = crate::yaml::parse(text)?;
    if !OWN_KEYS.iter().any(|key| document.get(key).is_some()) {
        return Err(Error::input(
            "it is no promptfoo configuration, since it has no providers, targets, prompts or tests",
        ));
    }
    let mut notes = Notes::default();
    let files = Files::new(read_file);
    files.include_sections(&mut document, &mut notes);
    let secrets = WrittenSecrets::in_document(&document);
    let tests = listing::tests(&document, &files, &mut notes);

    let targets = target::convert(&document, &tests, &secrets, &mut notes);
    let maker = CaseMaker {
        targets: &targets,
        files: &files,
        secrets: &secrets,
    };
    let mut suite = maker.suite(&document, &tests, &mut notes);
    let purpose = document["redteam"]["purpose"].as_str().unwrap_or_default();
    suite.target.purpose = secrets.blank_out(purpose.trim());
    note_unread_keys(&document, &mut notes);

    let has_cases = !suite.cases.is_empty();
    if has_cases {
        suite.validate("", MOST_EXPANDED_BYTES)?;
    } else if !purpose.is_empty() {
        let purpose = &suite.target.purpose;
        notes.ask(format!(
            "Put the purpose under target.purpose in a suite of yours: {purpose}"
        ));
    }
    notes.rewrite(|line| secrets.blank_out(line));
    let has_agents = !targets.agents.is_empty();
    Ok(Promptfoo {
        suite: has_cases.then_some(suite),
        configuration: has_agents.then(|| json!({"agents": targets.agents})),
        notes,
    })
}
