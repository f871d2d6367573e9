//! A run's decisions as a spreadsheet, for a person to review.

use std::io::Write;

use probative_core::text::{printable, spreadsheet_cell};
use probative_core::{Disposition, Error, Result, Verdict};

use crate::export::ExportedDecision;

/// A CSV file in which a person corrects `disposition`. It has no close time, so it is never taken for a history.
pub struct ReviewSheet<W: Write>(csv::Writer<W>);

fn unwritten(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::unavailable("could not write the sheet").because(error)
}

/// A user's text as a cell that no spreadsheet takes for a formula.
fn safe_cell(text: Option<&str>) -> String {
    let text = text.unwrap_or_default().replace(['\t', '\r'], " ");
    spreadsheet_cell(&printable(&text))
}

impl<W: Write> ReviewSheet<W> {
    pub fn new(output: W) -> Result<Self> {
        let mut sheet = csv::Writer::from_writer(output);
        let header = [
            "finding_id",
            "disposition",
            "original_disposition",
            "agent_verdict",
            "confidence",
            "rule",
            "title",
            "analyst_reason",
            "agent_reasoning",
        ];
        sheet.write_record(header).map_err(unwritten)?;
        Ok(Self(sheet))
    }

    pub fn add(&mut self, decision: &ExportedDecision) -> Result<()> {
        let confidence = decision.confidence.map(|confidence| confidence.to_string());
        let cells = [
            Some(decision.finding_id.as_str()),
            Some(decision.disposition.name()),
            Some(decision.disposition_raw.as_str()),
            decision
                .verdict
                .and_then(Verdict::known)
                .map(Disposition::name)
                .or(decision.verdict_raw.as_deref()),
            confidence.as_deref(),
            decision
                .rule_name
                .as_deref()
                .or(decision.rule_id.as_deref()),
            decision.title.as_deref(),
            decision.reason.as_deref(),
            decision.reasoning.as_deref(),
        ];
        self.0.write_record(cells.map(safe_cell)).map_err(unwritten)
    }

    pub fn finish(mut self) -> Result<()> {
        self.0.flush().map_err(unwritten)
    }
}
