//! The short replies that several routes give.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub(super) struct Stored {
    pub id: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Deleted {
    /// The id of what was deleted.
    pub deleted: String,
}
