//! Reads and writes YAML, with limits high enough for large suites.

use probative_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MOST_NODES: usize = 10_000_000;

/// Parses YAML or JSON. An error names its line.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    let budget = serde_saphyr::budget! { max_nodes: MOST_NODES, max_events: 2 * MOST_NODES, enforce_alias_anchor_ratio: false };
    let options =
        serde_saphyr::options! { with_snippet: false, strict_booleans: true, budget: budget };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| Error::input(error.to_string()))
}

pub fn to_yaml(document: &impl Serialize) -> Result<String> {
    serde_saphyr::to_string(&serde_json::to_value(document)?)
        .map_err(|error| Error::unavailable(format!("the YAML could not be written: {error}")))
}
