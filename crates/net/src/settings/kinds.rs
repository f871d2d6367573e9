//! Reads an entry whose `type` chooses among several structs.
//!
//! Serde would buffer the values until it has seen the tag, and YAML would then have to guess their types:
//! `api_version: 26.0` would be a number, and `workspace: no` a boolean. So each value is read here as the type that
//! its key's schema gives.

use std::collections::BTreeMap;
use std::fmt;

use schemars::{Schema, json_schema};
use serde::Deserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde_json::{Value, json};

use super::Entry;
use super::keys::Keys;

const TAG: &str = "type";

/// The keys of every kind of one section's entries.
pub struct Kinds {
    by_name: BTreeMap<&'static str, Keys>,
    all: Keys,
}

impl Kinds {
    /// Takes the keys that all kinds share, and each kind's name with its own keys.
    pub fn new(shared: &Keys, kinds: &[(&'static str, Keys)]) -> Self {
        let names: Vec<&str> = kinds.iter().map(|(name, _)| *name).collect();
        let mut tag = Keys::default();
        let tag_schema = json!({"type": "string", "enum": names});
        tag.0.insert(TAG.to_owned(), tag_schema);
        let shared = tag.and(shared);

        let mut all = shared.clone();
        let mut by_name = BTreeMap::new();
        for (name, own) in kinds {
            by_name.insert(*name, shared.clone().and(own));
            for (key, schema) in &own.0 {
                let known = all.0.entry(key).or_insert_with(|| schema.clone());
                if Shape::of(known) != Shape::of(schema) {
                    // Two kinds give the key different types, so it is read as it is written.
                    *known = json!({});
                }
            }
        }
        Self { by_name, all }
    }

    /// The keys of the kind with this name. For an unknown name, those of all kinds.
    pub fn keys(&self, kind: &str) -> &Keys {
        self.by_name.get(kind).unwrap_or(&self.all)
    }

    /// The keys of all kinds. Where kinds disagree on a key's role, the kind that `entry` names decides.
    pub fn keys_for(&self, entry: &Entry) -> Keys {
        let kind = entry.get(TAG).and_then(Value::as_str).unwrap_or_default();
        self.keys(kind).clone().and(&self.all)
    }

    /// The schema of an entry of any kind.
    pub fn schema(&self) -> Schema {
        json_schema!({
            "type": "object",
            "properties": self.all.0,
            "additionalProperties": false,
            "required": [TAG],
        })
    }

    /// Reads an entry, and gives it to `build` without its null values. A key that no kind has is refused.
    pub fn read<'de, D: Deserializer<'de>, T>(
        &self,
        deserializer: D,
        build: fn(&Entry) -> serde_json::Result<T>,
    ) -> Result<T, D::Error> {
        deserializer.deserialize_map(EntryVisitor {
            keys: &self.all,
            build,
        })
    }
}

/// The type as which a value is read.
#[derive(PartialEq)]
enum Shape {
    Text,
    Flag,
    Integer,
    Texts,
    TextsByName,
    Other,
}

impl Shape {
    fn of(schema: &Value) -> Self {
        if has_type(schema, "string") {
            Self::Text
        } else if has_type(schema, "boolean") {
            Self::Flag
        } else if has_type(schema, "integer") {
            Self::Integer
        } else if has_type(&schema["items"], "string") {
            Self::Texts
        } else if has_type(&schema["additionalProperties"], "string") {
            Self::TextsByName
        } else {
            Self::Other
        }
    }

    fn next_value<'de, A: MapAccess<'de>>(&self, map: &mut A) -> Result<Value, A::Error> {
        Ok(match self {
            Self::Text => map.next_value::<Option<String>>()?.into(),
            Self::Flag => map.next_value::<Option<bool>>()?.into(),
            Self::Integer => map.next_value::<Option<i64>>()?.into(),
            Self::Texts => map.next_value::<Option<Vec<String>>>()?.into(),
            Self::TextsByName => {
                let texts: Option<BTreeMap<String, String>> = map.next_value()?;
                json!(texts)
            }
            Self::Other => map.next_value()?,
        })
    }
}

fn has_type(schema: &Value, wanted: &str) -> bool {
    match &schema["type"] {
        Value::Array(types) => types.iter().any(|name| name == wanted),
        name => name == wanted,
    }
}

struct EntryVisitor<'a, T> {
    keys: &'a Keys,
    build: fn(&Entry) -> serde_json::Result<T>,
}

impl<'de, T> Visitor<'de> for EntryVisitor<'_, T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an entry with a type")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let mut entry = Entry::new();
        while let Some(key) = map.next_key::<String>()? {
            let Some(schema) = self.keys.0.get(&key) else {
                let known = self.keys.names().join(", ");
                return Err(Error::custom(format!(
                    "unknown field `{key}`, expected one of {known}"
                )));
            };
            let value = Shape::of(schema).next_value(&mut map)?;
            if !value.is_null() {
                entry.insert(key, value);
            }
        }
        (self.build)(&entry).map_err(Error::custom)
    }
}
