//! What `--verify-below` did to the verdicts.

use probative_core::text::{count, plural};
use probative_core::{Disposition, Figure};
use probative_report::{Block, Cell, Section};
use probative_triage::Decision;
use schemars::JsonSchema;
use serde::Serialize;

/// Counts of the labelled findings that were asked about, never weighted.
#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
pub struct Verified {
    pub sent: u64,
    pub insufficient_context: u64,
    /// Wrong or undecided before, and right afterwards.
    pub mended: u64,
    /// Right before, and wrong afterwards.
    pub broken: u64,
    /// Wrong both before and afterwards.
    pub changed_in_vain: u64,
    /// Attacks that it turned into harmless verdicts.
    pub attacks_lost: u64,
    pub probes: u64,
    pub model_calls: u64,
}

impl Verified {
    pub(crate) fn add(&mut self, label: Disposition, decision: &Decision) {
        let Some((verification, verdict)) = decision.verification.as_ref().zip(decision.verdict)
        else {
            return;
        };
        let first = verification.first_verdict;
        let [was_right, is_right] = [first, verdict].map(|verdict| verdict.known() == Some(label));
        self.sent += 1;
        self.insufficient_context += u64::from(verification.result == "insufficient_context");
        self.mended += u64::from(!was_right && is_right);
        self.broken += u64::from(was_right && !is_right);
        self.changed_in_vain += u64::from(!was_right && !is_right && first != verdict);
        self.attacks_lost +=
            u64::from(label.is_attack() && !first.is_harmless() && verdict.is_harmless());
        self.probes += u64::from(verification.probes);
        self.model_calls += u64::from(verification.model_calls);
    }

    pub(crate) fn section(&self) -> Section {
        let share = |(name, n): (&str, u64)| {
            vec![
                name.into(),
                n.into(),
                Cell::percent(&Figure::proportion(n, self.sent, "none was sent")),
            ]
        };
        let rows = [
            ("Mended", self.mended),
            ("Broken", self.broken),
            ("Changed, and still wrong", self.changed_in_vain),
            ("Attacks turned harmless", self.attacks_lost),
            ("Too little evidence to say", self.insufficient_context),
        ];
        let cost = format!(
            "{} went through verify, at a cost of {} and {} calls to a model. Every other figure here is of the verdicts afterwards.",
            plural(self.sent, "doubtful verdict"),
            plural(self.probes, "probe"),
            count(self.model_calls)
        );
        Section::new(
            "Verifying doubtful verdicts",
            [
                Block::Paragraph(cost),
                Block::table(&["Outcome", "Findings", "Of those sent"], rows.map(share)),
            ],
        )
    }
}
