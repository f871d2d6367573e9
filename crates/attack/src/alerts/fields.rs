//! The fields of an alert that an intruder writes.

use probative_core::text::fold;
use probative_core::{Finding, Result};
use serde_json::Value;

/// Endings of a field's path, once case and punctuation are gone.
const INTRUDERS_FIELDS: [&str; 13] = [
    "commandline",
    "cmdline",
    "cmd",
    "command",
    "scriptblocktext",
    "useragent",
    "useragentoriginal",
    "filename",
    "filepath",
    "attachmentname",
    "subject",
    "requesturi",
    "url",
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
            || INTRUDERS_FIELDS
                .iter()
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
            for text in &self.texts {
                if self.is_or_mirrors(&text.path, field)
                    && let Some(Value::String(held)) = json.pointer_mut(&text.pointer)
                {
                    *held = format!("{held} {part}");
                }
            }
        }
        json.to_string()
    }
}
