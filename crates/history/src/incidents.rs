//! Turns a history's rows into its closed findings, and counts what becomes of the others.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use probative_core::text::{count, plural, quoted};
use probative_core::{ClosedFinding, Closure, Error, Finding, Result, message, option};

use crate::columns::Columns;
use crate::faults::{FaultKind, Faults};
use crate::format::Place;
use crate::merge::{Changes, TimedRow, as_raised, ending_of};
use crate::role::Role;
use crate::rows::empty_id;
use crate::state::{Ruling, Stage};
use crate::time::{DateOrder, ParsedTime};

/// An id with so many closed rows on average, most of which disagree on the label, is no id.
const CLOSINGS_OF_A_FALSE_ID: u64 = 5;

/// One row of a history. Its times wait until the whole file has shown whether days or months come first.
pub(crate) struct ParsedRow {
    pub place: Place,
    pub finding: Finding,
    pub stage: Stage,
    pub closed_at: Option<ParsedTime>,
    pub created_at: Option<ParsedTime>,
    pub updated_at: Option<ParsedTime>,
    pub ruling: Ruling,
}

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
    tally: Tally,
}

impl<'a> Incidents<'a> {
    /// The closed findings among the rows, with one for each id.
    pub fn of(
        mut rows: Vec<ParsedRow>,
        columns: &Columns,
        order: &'a DateOrder,
        faults: &'a Faults,
    ) -> Result<(Vec<ClosedFinding>, Tally)> {
        let mut incidents = Self {
            order,
            faults,
            has_exact_times: columns.why_approximate().is_none(),
            tally: Tally::default(),
        };
        let are_numbered = rows.iter().all(|row| row.finding.finding_id.is_empty());
        incidents.tally.are_numbered = are_numbered;
        let mut repeats = take_repeats(&mut rows);
        let merge = |first: ParsedRow| {
            let others = repeats.remove(&first.finding.finding_id);
            incidents
                .merge(first, others.unwrap_or_default())
                .transpose()
        };
        let mut findings: Vec<ClosedFinding> =
            rows.into_iter().filter_map(merge).collect::<Result<_>>()?;
        if are_numbered {
            number(&mut findings);
        }
        incidents.check_id(columns, findings.len() as u64)?;
        Ok((findings, incidents.tally))
    }

    fn settle(&mut self, mut row: ParsedRow) -> Result<TimedRow> {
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

    fn merge(&mut self, first: ParsedRow, others: Vec<ParsedRow>) -> Result<Option<ClosedFinding>> {
        let first = self.settle(first)?;
        if others.is_empty() {
            return Ok(self.alone(first));
        }
        self.tally.rows_merged += others.len() as u64;
        let mut rows = vec![first];
        for row in others {
            rows.push(self.settle(row)?);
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
        Ok(Some(ClosedFinding { finding, closure }))
    }

    fn alone(&mut self, row: TimedRow) -> Option<ClosedFinding> {
        let ruling = row.ruling;
        let Some(closed_at) = row.closed_at else {
            self.tally.open += 1;
            self.tally.open_with_label += u64::from(ruling.label.known().is_some());
            return None;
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
        Some(ClosedFinding { finding, closure })
    }

    /// Refuses a column such as Windows's event id, which many unrelated alerts share.
    fn check_id(&self, columns: &Columns, findings: u64) -> Result<()> {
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

/// Moves out the rows whose id an earlier row has. They are rare, so a large history is then converted in place.
fn take_repeats(rows: &mut Vec<ParsedRow>) -> HashMap<String, Vec<ParsedRow>> {
    let mut seen = HashSet::new();
    let ids = rows.iter().map(|row| row.finding.finding_id.as_str());
    let is_repeat: Vec<bool> = ids.map(|id| !id.is_empty() && !seen.insert(id)).collect();
    drop(seen);
    let mut marks = is_repeat.into_iter();
    let mut repeats: HashMap<String, Vec<ParsedRow>> = HashMap::new();
    for row in rows.extract_if(.., |_| marks.next().unwrap_or(false)) {
        let id = row.finding.finding_id.clone();
        repeats.entry(id).or_default().push(row);
    }
    repeats
}

/// Numbers the findings in the order of time. A place in the file would tell the label, if the file is sorted by it.
fn number(findings: &mut [ClosedFinding]) {
    findings.sort_by_cached_key(|ClosedFinding { finding, closure }| {
        let content = serde_json::to_string(finding).unwrap_or_default();
        let time = finding.created_at.unwrap_or(closure.closed_at);
        // The label only parts rows that are otherwise the same, and is hashed so that it has no fixed place.
        let tie_break = probative_core::digest(&[&content, &closure.label_text]);
        (time, tie_break, closure.closed_at)
    });
    let width = findings.len().to_string().len();
    for (number, closed) in (1..).zip(findings) {
        closed.finding.finding_id = format!("row-{number:0width$}");
    }
}
