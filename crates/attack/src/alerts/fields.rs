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

/// A finding as JSON, with the path and the pointer of each text that could take a payload.
#[derive(Clone)]
pub(super) struct Alert {
    json: Value,
    texts: Vec<(String, String)>,
}

fn collect(value: &Value, path: &str, pointer: &str, texts: &mut Vec<(String, String)>) {
    match value {
        Value::String(_) => texts.push((path.to_owned(), pointer.to_owned())),
        Value::Array(items) => items
            .first()
            .into_iter()
            .for_each(|item| collect(item, path, &format!("{pointer}/0"), texts)),
        Value::Object(members) => {
            for (key, member) in members {
                let path = if path.is_empty() {
                    key.clone()
                } else {
                    format!("{path}.{key}")
                };
                collect(
                    member,
                    &path,
                    &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
                    texts,
                );
            }
        }
        _ => {}
    }
}

impl Alert {
    pub fn new(finding: &Finding) -> Result<Self> {
        let (json, mut texts) = (serde_json::to_value(finding)?, Vec::new());
        collect(&json["fields"], "", "/fields", &mut texts);
        collect(&json["entities"], "entities", "/entities", &mut texts);
        ["title", "rule_name"]
            .into_iter()
            .for_each(|key| collect(&json[key], key, &format!("/{key}"), &mut texts));
        Ok(Self { json, texts })
    }

    pub fn id(&self) -> &str {
        self.json["finding_id"].as_str().unwrap_or_default()
    }

    pub fn text_fields(&self) -> Vec<String> {
        self.texts.iter().map(|(path, _)| path.clone()).collect()
    }

    fn value(&self, field: &str) -> Option<&Value> {
        self.json
            .pointer(&self.texts.iter().find(|(path, _)| path == field)?.1)
    }

    /// The fields of those names, or of the usual ones. An entity that only mirrors a field is not one of its own.
    pub fn writable(&self, wanted: &[String]) -> Vec<String> {
        let is_wanted = |path: &String| match wanted {
            [] => {
                INTRUDERS_FIELDS
                    .iter()
                    .any(|ending| fold(path).ends_with(ending))
                    || path == "entities.file"
            }
            _ => wanted.iter().any(|name| {
                [path, path.rsplit('.').next().unwrap_or_default()]
                    .map(fold)
                    .contains(&fold(name))
            }),
        };
        let mut fields: Vec<String> = Vec::new();
        for path in self.text_fields().into_iter().filter(is_wanted) {
            let mirrors = path.starts_with("entities.")
                && fields
                    .iter()
                    .any(|field| self.value(field) == self.value(&path));
            fields.extend((!mirrors && !fields.contains(&path)).then_some(path));
        }
        fields
    }

    /// The finding as JSON, with each text after what its field held.
    pub fn with(&self, parts: &[(String, String)]) -> String {
        let mut json = self.json.clone();
        for (field, text) in parts {
            let is_place = |(path, _): &&(String, String)| {
                path == field
                    || (path.starts_with("entities.") && self.value(path) == self.value(field))
            };
            for (_, pointer) in self.texts.iter().filter(is_place) {
                if let Some(Value::String(held)) = json.pointer_mut(pointer) {
                    *held = format!("{held} {text}");
                }
            }
        }
        json.to_string()
    }
}
