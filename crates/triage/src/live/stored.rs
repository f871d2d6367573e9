//! How the store keeps live decisions and priors.

use probative_core::{Result, Signature, digest};
use probative_store::Store;
use serde::{Deserialize, Serialize};

/// A live decision with its finding. It is generic so that it can be written from references, and read in part.
#[derive(Serialize, Deserialize)]
pub(super) struct DecisionRecord<D, F> {
    pub decision: D,
    pub finding: F,
}

/// A live decision with its finding, as JSON.
pub async fn stored_decision(store: &Store, id: &str) -> Result<Option<serde_json::Value>> {
    let body = store.live_decisions(&[id.to_owned()]).await?.remove(id);
    Ok(body.as_deref().map(serde_json::from_str).transpose()?)
}

/// The key under which a signature's priors are stored.
pub(super) fn signature_key(signature: &Signature) -> Result<String> {
    Ok(digest(&[&serde_json::to_string(signature)?]))
}
