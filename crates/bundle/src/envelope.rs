//! The file: a payload, and beside it the signature over its RFC 8785 form.

use std::collections::HashSet;
use std::fmt;

use probative_core::limits::{MIB, describe_json_error};
use probative_core::text::quoted;
use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::keys::{SigningKey, VerifyingKey};

pub const LARGEST_BUNDLE: usize = 256 * MIB;
/// RFC 8785 reads every number as a double, which cannot tell larger integers apart.
pub(crate) const LARGEST_INTEGER: u64 = (1 << 53) - 1;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bundle<P = Value> {
    pub payload: P,
    pub integrity: Integrity,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Integrity {
    pub payload_sha256: String,
    /// `Ed25519` or `HMAC-SHA256`.
    pub algorithm: String,
    /// The signature, in hexadecimal.
    pub signature: String,
}

impl<P: Serialize> Bundle<P> {
    pub fn sign(payload: P, key: &SigningKey) -> Result<Self> {
        let bytes = serde_json_canonicalizer::to_vec(&payload)?;
        let signature = key.sign(&bytes)?;
        Ok(Self {
            payload,
            integrity: Integrity {
                payload_sha256: hex::encode(Sha256::digest(&bytes)),
                algorithm: key.algorithm().to_owned(),
                signature,
            },
        })
    }
}

impl Bundle {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| {
            if error.is_data() {
                Error::input("it is not a bundle").because(error)
            } else {
                Error::input(format!("it is damaged: {}", describe_json_error(&error)))
            }
        })
    }

    /// Why the bundle is not to be trusted, if it is not. `json` is the text that it was parsed from.
    pub fn fault(&self, json: &str, key: &VerifyingKey) -> Result<Option<String>> {
        let bytes = serde_json_canonicalizer::to_vec(&self.payload)?;
        if let Err(error) = serde_json::from_str::<Unambiguous>(json) {
            return Ok(Some(format!("it was edited: {error}")));
        }
        if hex::encode(Sha256::digest(&bytes)) != self.integrity.payload_sha256 {
            let fault = "it was edited: the payload does not match its digest";
            return Ok(Some(fault.to_owned()));
        }
        if self.integrity.algorithm != key.algorithm() {
            return Ok(Some(format!(
                "it says that it is signed with {}, and this key is for {}",
                quoted(&self.integrity.algorithm),
                key.algorithm()
            )));
        }
        if !key.verifies(&bytes, &self.integrity.signature) {
            let fault = "the signature does not match: it was edited, or signed with another key";
            return Ok(Some(fault.to_owned()));
        }
        Ok(None)
    }
}

/// JSON that every parser reads alike. With a repeated key, a reader might be shown a value that was never signed.
struct Unambiguous;

impl<'de> Deserialize<'de> for Unambiguous {
    fn deserialize<D: de::Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_any(Self)
    }
}

/// Writes the methods of a visitor that takes any scalar.
macro_rules! accept {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Unambiguous {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some((key, Self)) = entries.next_entry::<String, Self>()? {
            if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(format!(
                    "the key {} stands twice",
                    quoted(&key)
                )));
            }
        }
        Ok(self)
    }
}
