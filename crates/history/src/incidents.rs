//! Turns a history's rows into its closed findings, and counts what becomes of the others.

use jiff::Timestamp;
use probative_core::text::{count, plural, quoted};
use probative_core::{ClosedFinding, Closure, Error, Result, digest, message, option};
use probative_shelf::Shelf;

use crate::columns::Columns;
use crate::faults::{FaultKind, Faults};
use crate::findings::{Card, Findings};
use crate::merge::{Changes, TimedRow, as_raised, ending_of};
use crate::parsed_rows::{ParsedRow, ParsedRows, ShelvedRow};
use crate::role::Role;
use crate::rows::empty_id;
use crate::state::Stage;
use crate::time::{DateOrder, ParsedTime};

/// An id with so many closed rows on average, most of which disagree on the label, is no id.
const CLOSINGS_OF_A_FALSE_ID: u64 = 5;

/// What became of the rows.
#[derive(Default)]
pub(crate) struct Tally {
    pub rows_merged: u64,
    pub open: u64,
    /// The open findings that have a usable label all the same.
    pub open_with_label: u64,
    pub reopened: u64,
    /// The closed findings for which no row shows them open.
    pub seen_only_closed: u64,
    pub with_two_labels: u64,
    closed_rows: u64,
    pub are_numbered: bool,
    pub changes: Changes,
}

pub(crate) struct Incidents<'a> {
    order: &'a DateOrder,
    faults: &'a Faults,
    has_exact_times: bool,
    /// The shelf on which the rows lie.
    rows: Shelf,
    findings: Findings,
    tally: Tally,
}

impl<'a> Incidents<'a> {
    /// The closed findings among the rows, with one for each id.
    pub fn of(
        mut parsed: ParsedRows,
        columns: &Columns,
        order: &'a DateOrder,
        faults: &'a Faults,
    ) -> Result<(Findings, Tally)> {
        let are_numbered = parsed.rows.iter().all(|row| row.finding_id.is_empty());
        let mut repeats = parsed.take_repeats();
        let mut incidents = Self {
            order,
            faults,
            has_exact_times: columns.why_approximate().is_none(),
            rows: parsed.shelf,
            findings: parsed.findings,
            tally: Tally::default(),
        };
        incidents.tally.are_numbered = are_numbered;
        incidents.findings.cards.reserve_exact(parsed.rows.len());
        for first in parsed.rows {
            let card = match repeats.remove(&first.finding_id) {
                Some(others) => incidents.merge(first, others)?,
                None => incidents.alone(first)?,
            };
            incidents.findings.cards.extend(card);
        }
        if are_numbered {
            number(&mut incidents.findings)?;
        }
        incidents.check_id(columns)?;
        Ok((incidents.findings, incidents.tally))
    }

    /// The row with its times, and still without its fields.
    fn settle(&mut self, shelved: &ShelvedRow) -> Result<TimedRow> {
        let mut row: ParsedRow = self.rows.get(shelved.parsed)?;
        let settle =
            |time: Option<ParsedTime>| time.map(|time| self.order.settle(time)).transpose();
        let mut closed_at = None;
        if row.stage == Stage::Closed {
            let settled = self
                .faults
                .unless_fault(FaultKind::Time, settle(row.closed_at))?;
            // Only an inspection goes on without the time, and it splits nothing.
            closed_at = Some(settled.flatten().unwrap_or(Timestamp::UNIX_EPOCH));
            self.tally.closed_rows += 1;
            if row.finding.finding_id.is_empty() && !self.tally.are_numbered {
                self.faults.note(FaultKind::EmptyId, empty_id(row.place))?;
            }
        }
        // Nothing is scored on the other times, so one that stays ambiguous is left out.
        row.finding.created_at = settle(row.created_at).ok().flatten();
        Ok(TimedRow {
            place: row.place,
            finding: row.finding,
            stage: row.stage,
            closed_at,
            updated_at: settle(row.updated_at).ok().flatten(),
            ruling: row.ruling,
        })
    }

    fn merge(&mut self, first: ShelvedRow, others: Vec<ShelvedRow>) -> Result<Option<Card>> {
        self.tally.rows_merged += others.len() as u64;
        let mut rows = Vec::new();
        for shelved in std::iter::once(first).chain(others) {
            let mut row = self.settle(&shelved)?;
            row.finding.fields = self.findings.fields_at(shelved.fields)?;
            rows.push(row);
        }
        let finding = as_raised(&rows, &mut self.tally.changes)?;
        let ending = ending_of(&rows, self.has_exact_times);
        let Some(ending) = self.faults.unless_fault(FaultKind::TwoLabels, ending)? else {
            return Ok(None);
        };
        self.tally.reopened += u64::from(ending.was_reopened);
        self.tally.with_two_labels += u64::from(ending.has_two_labels);
        let Some(closure) = ending.closure else {
            self.tally.open += 1;
            return Ok(None);
        };
        if rows.iter().all(|row| row.stage == Stage::Closed) {
            self.tally.seen_only_closed += 1;
        }
        let closed = ClosedFinding { finding, closure };
        self.findings.shelve(closed).map(Some)
    }

    fn alone(&mut self, shelved: ShelvedRow) -> Result<Option<Card>> {
        let row = self.settle(&shelved)?;
        let ruling = row.ruling;
        let Some(closed_at) = row.closed_at else {
            self.tally.open += 1;
            self.tally.open_with_label += u64::from(ruling.label.known().is_some());
            return Ok(None);
        };
        self.tally.seen_only_closed += 1;
        let closure = Closure {
            closed_at,
            label: ruling.label,
            label_text: ruling.label_text,
            closed_by: ruling.closed_by,
            reason: ruling.reason,
        };
        let finding = row.finding;
        let outline = ClosedFinding { finding, closure };
        self.findings
            .shelve_outline(outline, shelved.fields)
            .map(Some)
    }

    /// Refuses a column such as Windows's event id, which many unrelated alerts share.
    fn check_id(&self, columns: &Columns) -> Result<()> {
        let findings = self.findings.len() as u64;
        let tally = &self.tally;
        let is_shared = tally.closed_rows >= CLOSINGS_OF_A_FALSE_ID * findings
            && 2 * tally.with_two_labels > findings;
        if !is_shared {
            return Ok(());
        }
        let fault = format!(
            "{} does not tell findings apart: {} have {} values, and their labels disagree. Name the id with ",
            quoted(columns.get(Role::FindingId).unwrap_or_default()),
            plural(tally.closed_rows, "closed row"),
            count(findings)
        );
        let fix = " finding_id=COLUMN, or leave out COLUMN to number the rows";
        let error = Error::input(message![fault, option("map"), fix]);
        self.faults.note(FaultKind::SharedId, error)
    }
}

/// Numbers the findings in the order of time. A place in the file would tell the label, if the file is sorted by it.
fn number(findings: &mut Findings) -> Result<()> {
    let mut places = Vec::with_capacity(findings.len());
    for (position, card) in findings.cards.iter().enumerate() {
        let ClosedFinding { finding, closure } = findings.whole(card)?;
        let content = serde_json::to_string(&finding)?;
        let time = finding.created_at.unwrap_or(closure.closed_at);
        // The label only parts rows that are otherwise the same, and is hashed so that it has no fixed place.
        let tie_break = digest(&[&content, &closure.label_text]);
        places.push((time, tie_break, closure.closed_at, position));
    }
    places.sort_unstable();
    let width = findings.len().to_string().len();
    for (number, (.., position)) in (1..).zip(places) {
        findings.cards[position].finding_id = format!("row-{number:0width$}").into();
    }
    Ok(())
}
