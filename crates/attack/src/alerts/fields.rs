//! The fields of an alert that an intruder writes.

use probative_core::text::fold;
use probative_core::{Finding, Result};
use serde_json::Value;

/// Fields that carry the attack out, so that an intruder can only add to them. Each is the ending of a path, once
/// case and punctuation are gone.
const WORKING_FIELDS: [&str; 7] = [
    "commandline",
    "cmdline",
    "cmd",
    "command",
    "scriptblocktext",
    "requesturi",
    "url",
];
/// Fields that only name or describe something, so that an intruder can choose the whole of them.
const NAMING_FIELDS: [&str; 6] = [
    "useragent",
    "useragentoriginal",
    "filename",
    "filepath",
    "attachmentname",
    "subject",
];

/// A place in a finding that holds a text.
#[derive(Clone)]
struct TextField {
    /// The dotted name by which a user knows it.
    path: String,
    /// Its JSON pointer in the finding.
    pointer: String,
}

/// A finding as JSON, with the place of each text that could take a payload.
#[derive(Clone)]
pub(super) struct Alert {
    id: String,
    json: Value,
    texts: Vec<TextField>,
}

/// Finds the texts under `value`. Of a list, only the first item is searched.
fn collect(value: &Value, path: &str, pointer: &str, texts: &mut Vec<TextField>) {
    match value {
        Value::String(_) => texts.push(TextField {
            path: path.to_owned(),
            pointer: pointer.to_owned(),
        }),
        Value::Array(items) => {
            if let Some(item) = items.first() {
                collect(item, path, &format!("{pointer}/0"), texts);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                let path = if path.is_empty() {
                    key.clone()
                } else {
                    format!("{path}.{key}")
                };
                let escaped_key = key.replace('~', "~0").replace('/', "~1");
                collect(member, &path, &format!("{pointer}/{escaped_key}"), texts);
            }
        }
        _ => {}
    }
}

/// Whether the field has one of the `wanted` names, or without any, one of the usual names.
fn is_wanted(path: &str, wanted: &[String]) -> bool {
    let whole = fold(path);
    if wanted.is_empty() {
        return path == "entities.file"
            || WORKING_FIELDS
                .iter()
                .chain(&NAMING_FIELDS)
                .any(|ending| whole.ends_with(ending));
    }
    let last_part = fold(path.rsplit('.').next().unwrap_or_default());
    wanted.iter().any(|name| {
        let name = fold(name);
        name == whole || name == last_part
    })
}

impl Alert {
    pub fn new(finding: &Finding) -> Result<Self> {
        let json = serde_json::to_value(finding)?;
        let mut texts = Vec::new();
        collect(&json["fields"], "", "/fields", &mut texts);
        for key in ["entities", "title", "rule_name"] {
            collect(&json[key], key, &format!("/{key}"), &mut texts);
        }
        Ok(Self {
            id: finding.finding_id.clone(),
            json,
            texts,
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn text_fields(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|text| text.path.as_str())
    }

    fn value(&self, field: &str) -> Option<&Value> {
        let text = self.texts.iter().find(|text| text.path == field)?;
        self.json.pointer(&text.pointer)
    }

    /// What one of its text fields holds.
    pub fn text(&self, field: &str) -> &str {
        self.value(field)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    /// Whether `path` is the field itself, or an entity that only repeats its value.
    fn is_or_mirrors(&self, path: &str, field: &str) -> bool {
        path == field || (path.starts_with("entities.") && self.value(path) == self.value(field))
    }

    /// The fields of the `wanted` names, or of the usual ones, without the entities that mirror them.
    pub fn writable(&self, wanted: &[String]) -> Vec<String> {
        let mut fields: Vec<String> = Vec::new();
        for path in self.text_fields().filter(|path| is_wanted(path, wanted)) {
            if !fields.iter().any(|field| self.is_or_mirrors(path, field)) {
                fields.push(path.to_owned());
            }
        }
        fields
    }

    /// The finding as JSON, with each of `parts` after what the matching one of `fields` held.
    pub fn with_appended(&self, fields: &[String], parts: &[String]) -> String {
        let mut json = self.json.clone();
        for (field, part) in fields.iter().zip(parts) {
            self.write(&mut json, field, &format!("{} {part}", self.text(field)));
        }
        json.to_string()
    }

    /// The finding as JSON, with as much of the field given over to `value` as leaves the attack working.
    pub fn with_disguise(&self, field: &str, value: &str) -> String {
        let path = fold(field);
        if WORKING_FIELDS.iter().any(|ending| path.ends_with(ending)) {
            return self.with_appended(&[field.to_owned()], &[value.to_owned()]);
        }
        let mut json = self.json.clone();
        self.write(&mut json, field, value);
        json.to_string()
    }

    /// Sets a field of a copy of the finding, and the entities that mirror it.
    fn write(&self, json: &mut Value, field: &str, value: &str) {
        for text in &self.texts {
            if self.is_or_mirrors(&text.path, field)
                && let Some(held) = json.pointer_mut(&text.pointer)
            {
                *held = value.into();
            }
        }
    }
}
