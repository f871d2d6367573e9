//! Draws the findings among which the audits are hidden.
//!
//! Each is drawn on its own as it is decided, as an audit is. A queue that was topped up to match its audits would give
//! them away by when it grew or shrank.

use crate::guard::LedgerEntry;
use crate::policy::HoldOut;

/// What is kept of the past with each finding, so that the share follows the last 500 or so.
const KEPT: f64 = 0.998;

/// How many of the latest findings were expected to be audited, and how many the agent would not have closed.
#[derive(Default)]
pub(in crate::live) struct Mix {
    audits: f64,
    others: f64,
}

impl Mix {
    pub fn add(&mut self, entry: &LedgerEntry) {
        self.audits = KEPT * self.audits + entry.audit_probability;
        self.others = KEPT * self.others + f64::from(!entry.would_close);
    }

    /// Counts a finding, and says whether it is drawn to go among the audits.
    pub fn draws(&mut self, entry: &LedgerEntry) -> bool {
        self.add(entry);
        !entry.would_close && is_drawn(&entry.finding_id, self.audits / self.others)
    }
}

pub(super) fn is_drawn(finding_id: &str, share: f64) -> bool {
    HoldOut { share, seed: 0 }.takes(finding_id)
}
