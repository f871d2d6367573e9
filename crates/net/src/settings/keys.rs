//! The keys of a settings struct, read from its schema.

use std::path::Path;

use probative_core::Result;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Entry;
use super::values::{ROLE_KEYWORD, Role};

/// The keys of a settings struct in the order of its fields, each with its schema.
#[derive(Debug, Clone, Default)]
pub struct Keys(pub(super) Entry);

impl Keys {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T>();
        let properties = schema.get("properties").and_then(Value::as_object);
        Self(properties.cloned().unwrap_or_default())
    }

    /// These keys, and after them those that only `other` has.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        for (key, schema) in &other.0 {
            self.0.entry(key).or_insert_with(|| schema.clone());
        }
        self
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// The role of a key. One that holds roles deeper down cannot be checked, and so is for the operator alone.
    pub fn role(&self, key: &str) -> Option<Role> {
        let schema = self.0.get(key)?;
        if let Some(role) = schema.get(ROLE_KEYWORD) {
            return Role::deserialize(role).ok();
        }
        holds_role(schema).then_some(Role::OperatorOnly)
    }

    /// The keys that have one of these roles.
    pub fn with_roles(&self, roles: &[Role]) -> Vec<&str> {
        let mut names = self.names();
        names.retain(|key| self.role(key).is_some_and(|role| roles.contains(&role)));
        names
    }

    /// Makes each local path in `settings`, whose keys these are, start from `folder`.
    pub fn resolve_paths<T>(&self, settings: &mut T, folder: &Path) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let mut entry = serde_json::to_value(&*settings)?;
        for key in self.with_roles(&[Role::LocalPath]) {
            if let Some(path) = entry[key].as_str() {
                entry[key] = serde_json::to_value(folder.join(path).into_os_string())?;
            }
        }
        *settings = serde_json::from_value(entry)?;
        Ok(())
    }
}

fn holds_role(schema: &Value) -> bool {
    match schema {
        Value::Object(members) => {
            members.contains_key(ROLE_KEYWORD) || members.values().any(holds_role)
        }
        Value::Array(items) => items.iter().any(holds_role),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::values::{Address, Route, SecretName};

    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Example {
        #[serde(flatten)]
        route: Route,
        /// A comment does not hide the role.
        login: Option<Address>,
        pin_env: SecretName,
        mirrors: Vec<Address>,
        index: String,
    }

    #[test]
    fn a_keys_role_follows_from_its_type_whatever_its_name() {
        let keys = Keys::of::<Example>();
        assert_eq!(keys.role("base_url"), Some(Role::Destination));
        assert_eq!(keys.role("login"), Some(Role::Address));
        assert_eq!(keys.role("pin_env"), Some(Role::Secret));
        assert_eq!(keys.role("ca_file"), Some(Role::LocalPath));
        assert_eq!(keys.role("proxy"), Some(Role::OperatorOnly));
        assert_eq!(keys.role("mirrors"), Some(Role::OperatorOnly));
        assert_eq!(keys.role("index"), None);
    }

    #[cfg(unix)]
    #[test]
    fn paths_are_resolved_from_a_folder_whose_name_is_not_utf8() {
        use std::os::unix::ffi::OsStrExt;

        let folder = Path::new(std::ffi::OsStr::from_bytes(b"/caf\xe9"));
        let entry = r#"{"ca_file": "ca.pem", "pin_env": "PIN", "mirrors": [], "index": "a"}"#;
        let mut example: Example = serde_json::from_str(entry).unwrap();
        let keys = Keys::of::<Example>();
        keys.resolve_paths(&mut example, folder).unwrap();
        assert_eq!(example.route.access().ca_file, Some(folder.join("ca.pem")));
        assert_eq!(example.index, "a");
    }
}
