//! The parts from which an entry of the configuration is built.
//!
//! A setting that leads outside the process has a type that says so: [`Destination`], [`Address`], [`SecretName`] or
//! [`LocalPath`]. Each of these marks its JSON Schema with a [`Role`], and [`Keys`] reads the marks from the schema of
//! a whole entry. So the code that checks a tenant's entry, or resolves paths, needs no list of keys. [`Kinds`] reads
//! an entry whose `type` chooses among several structs.

mod keys;
mod kinds;
mod values;

pub use keys::Keys;
pub use kinds::Kinds;
pub use values::{Address, Destination, LocalPath, Role, Route, SecretName, operator_only};

/// An entry of the configuration, as JSON.
pub type Entry = serde_json::Map<String, serde_json::Value>;
