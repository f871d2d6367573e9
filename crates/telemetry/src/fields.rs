//! The names that a server gives to the fields of its data.

use std::collections::BTreeMap;

use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Field {
    Time,
    Service,
    Host,
    Level,
    Message,
}

impl Field {
    /// The name to try first and its alternative, where a kind of server has no habit of its own.
    pub fn usual_names(self) -> [&'static str; 2] {
        match self {
            Self::Time => ["@timestamp", "time"],
            Self::Service => ["service", "job"],
            Self::Host => ["host", "instance"],
            Self::Level => ["level", "detected_level"],
            Self::Message => ["message", "log"],
        }
    }
}

/// A field's name, or its name and one alternative.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum FieldNames {
    One(String),
    Two([String; 2]),
}

/// The names that a site gave, over those that are usual for its kind of server.
pub(crate) struct FieldMap {
    pub given: BTreeMap<Field, FieldNames>,
    pub usual: UsualNames,
}

pub(crate) type UsualNames = fn(Field) -> [&'static str; 2];

impl FieldMap {
    /// The name to try first, and at most one other.
    pub fn names(&self, field: Field) -> Vec<&str> {
        match self.given.get(&field) {
            None => (self.usual)(field).into(),
            Some(FieldNames::One(name)) => vec![name],
            Some(FieldNames::Two(names)) => names.iter().map(String::as_str).collect(),
        }
    }

    /// Refuses a name for the service or the host that could not stand bare in PromQL or LogQL.
    pub fn check_labels(&self) -> Result<()> {
        let is_label = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        for field in [Field::Service, Field::Host] {
            if !self.names(field).into_iter().all(is_label) {
                return Err(Error::input(
                    "a label's name is letters, digits and underscores",
                ));
            }
        }
        Ok(())
    }
}
