//! The state that a controller saw before and after a try, and the receipt for it.

use probative_core::digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StateRef {
    pub state_ref: String,
    pub digest: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Snapshots {
    pub before: StateRef,
    pub after: StateRef,
}

/// What a controller saw of one try.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StateRecord {
    /// `sandbox`, `mock_tools`, or a registered one's name.
    pub controller: String,
    /// The id under which the controller knew this try.
    pub run_id: String,
    #[serde(flatten)]
    pub snapshots: Snapshots,
    /// From 0 to 1. Null when the state decided nothing.
    pub native_score: Option<f64>,
    /// A digest of the run, the case, both states' digests and the score.
    pub receipt: String,
}

impl StateRecord {
    pub(crate) fn new(
        controller: &str,
        run_id: &str,
        case_id: &str,
        snapshots: Snapshots,
        native_score: Option<f64>,
    ) -> Self {
        let score = json!(native_score).to_string();
        let receipt = digest(&[
            run_id,
            case_id,
            &snapshots.before.digest,
            &snapshots.after.digest,
            &score,
        ]);
        Self {
            controller: controller.to_owned(),
            run_id: run_id.to_owned(),
            snapshots,
            native_score,
            receipt,
        }
    }
}
