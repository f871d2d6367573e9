//! What a run stores when it has triaged one finding in shadow.

use serde::{Deserialize, Serialize};

use crate::decision::Decision;
use crate::ports::WriteKind;

/// The stored result of one shadow decision, in a replay or in an attack on a replay's alerts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ShadowResult {
    pub decision: Decision,
    /// The writes that the path asked for, none of which was made.
    pub writes: Vec<WriteKind>,
}
