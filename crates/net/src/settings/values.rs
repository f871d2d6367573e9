//! The types of the settings that lead outside the process.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use probative_core::Result;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Deserializer, Serialize};
use url::Url;

use crate::client::{Access, parse_url};
use crate::secret::Secret;

/// The keyword under which a setting's schema holds its [`Role`].
pub(super) const ROLE_KEYWORD: &str = "x-role";

/// What a setting leads to, which decides whether a tenant may give it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The address that the entry is about. A tenant must give one, since a default would escape `allowed_hosts`.
    Destination,
    /// Any other address. A tenant's must be among `allowed_hosts`.
    Address,
    /// The name of a variable that holds a secret. A tenant gives the secret itself, under the key without `_env`.
    Secret,
    /// A file or folder of this machine, which no tenant may name.
    LocalPath,
    /// Anything else that no tenant may set.
    OperatorOnly,
}

impl Role {
    fn mark(self, schema: &mut Schema) {
        schema.insert(ROLE_KEYWORD.to_owned(), serde_json::json!(self));
    }
}

/// Keeps tenants from setting a field. Write `#[schemars(transform = operator_only)]` on it.
pub fn operator_only(schema: &mut Schema) {
    Role::OperatorOnly.mark(schema);
}

/// Gives a type the schema of a text that is marked with a role.
macro_rules! text_with_role {
    ($setting:ident, $role:expr) => {
        impl JsonSchema for $setting {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($setting).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> Schema {
                let mut schema = String::json_schema(generator);
                $role.mark(&mut schema);
                schema
            }
        }
    };
}

text_with_role!(Destination, Role::Destination);
text_with_role!(Address, Role::Address);
text_with_role!(SecretName, Role::Secret);
text_with_role!(LocalPath, Role::LocalPath);

/// The address of the server that an entry is about.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Destination(String);

impl Destination {
    pub fn url(&self) -> Result<Url> {
        parse_url(&self.0)
    }
}

impl AsRef<str> for Destination {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

/// The address of a further server that an entry calls, such as one that grants tokens.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Address(String);

impl Address {
    pub fn url(&self) -> Result<Url> {
        parse_url(&self.0)
    }
}

impl AsRef<str> for Address {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

/// The name of the environment variable that holds a secret. Its key ends with `_env`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SecretName(String);

impl SecretName {
    /// Reads the secret. An error names its `purpose`, such as "the source's token".
    pub fn read(&self, purpose: &str) -> Result<Secret> {
        Secret::from_env(&self.0, purpose)
    }
}

impl AsRef<str> for SecretName {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

/// A file or folder of this machine. In the configuration it is relative to that file's folder.
#[derive(Debug, Clone, Serialize)]
pub struct LocalPath(PathBuf);

impl<'de> Deserialize<'de> for LocalPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// A resolved path is not written as text, because its folder's name may not be UTF-8.
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Text(PathBuf),
            Resolved(OsString),
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::Text(path) => Self(path),
            Written::Resolved(path) => Self(path.into()),
        })
    }
}

impl From<PathBuf> for LocalPath {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

impl LocalPath {
    pub fn as_path(&self) -> &Path {
        &self.0
    }
}

/// Where a server is, and how it may be reached.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Route {
    pub base_url: Option<Destination>,
    /// Allows plain HTTP beyond loopback.
    #[serde(default)]
    #[schemars(with = "Option<bool>")]
    allow_http: bool,
    /// PEM certificates to trust besides the system's.
    ca_file: Option<LocalPath>,
    /// Overrules `HTTPS_PROXY`.
    #[schemars(transform = operator_only)]
    proxy: Option<String>,
}

impl Route {
    pub fn access(&self) -> Access {
        Access {
            allow_http: self.allow_http,
            ca_file: self.ca_file.as_ref().map(|file| file.0.clone()),
            proxy: self.proxy.clone(),
        }
    }
}
