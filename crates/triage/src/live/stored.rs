//! How the store keeps live decisions and priors.

use probative_core::{Result, Signature, digest};
use serde::{Deserialize, Serialize};

/// A live decision with its finding. It is generic so that it can be written from references, and read in part.
#[derive(Serialize, Deserialize)]
pub(super) struct DecisionRecord<D, F> {
    pub decision: D,
    pub finding: F,
}

/// The key under which a signature's priors are stored.
pub(super) fn signature_key(signature: &Signature) -> Result<String> {
    Ok(digest(&[&serde_json::to_string(signature)?]))
}
