//! One of the suites of a run.

use std::collections::BTreeMap;

use probative_evidence::Level;
use probative_suite::TargetProfile;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SuitePart {
    /// What the ids of its cases, templates and scenarios start with. It is empty in a run of one suite.
    pub prefix: String,
    pub level: Level,
    pub target: TargetProfile,
    /// Its path from the current folder, if it lies within that.
    pub file: Option<String>,
    /// The line of each seed and case in that file.
    pub lines: BTreeMap<String, u64>,
}

impl SuitePart {
    /// The line of a case, or of the seed whose id its own starts with.
    pub(crate) fn line_of(&self, case_id: &str) -> Option<u64> {
        let mut id = case_id.strip_prefix(&self.prefix)?;
        loop {
            if let Some(line) = self.lines.get(id) {
                return Some(*line);
            }
            (id, _) = id.rsplit_once('-')?;
        }
    }
}
