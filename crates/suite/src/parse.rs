//! Reads a suite from its text.

use probative_core::text::quoted;
use probative_core::{Error, Result};

use crate::suite::{Suite, VERSION};
use crate::validate::MOST_EXPANDED_BYTES;

impl Suite {
    /// Reads a suite, and refuses it at its first fault, with the line.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_within(text, MOST_EXPANDED_BYTES)
    }

    /// Reads a suite, and also refuses it if its seeds expand to more than `most_bytes` of cases.
    pub fn parse_within(text: &str, most_bytes: usize) -> Result<Self> {
        let suite: Self = crate::yaml::parse(text)?;
        if suite.schema_version != VERSION {
            return Err(Error::input(format!(
                "schema_version is {}, and this Probative reads {VERSION}",
                quoted(&suite.schema_version)
            )));
        }
        suite.validate(text, most_bytes)?;
        if suite.digest.is_some() && suite.digest != Some(suite.content_digest()?) {
            return Err(Error::input(
                "it was changed after it was frozen; restore it, or remove its digest and freeze it under a new version",
            ));
        }
        Ok(suite)
    }
}
