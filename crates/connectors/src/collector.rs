//! Takes a vendor's records one at a time, and makes a history of those that were closed in the window.

use std::collections::{BTreeMap, HashMap};

use jiff::{SignedDuration, Timestamp};
use probative_core::text::plural;
use probative_core::{ClosedFinding, Closure, Error, Fields, Result, limits, message, option};
use probative_history::{AllowList, Findings, History, ReadOptions, SourceNotes, View, Window};
use probative_runner::Progress;

use crate::labels::read_label;
use crate::record::{Format, Members};

const USUAL_WINDOW: SignedDuration = SignedDuration::from_hours(90 * 24);

/// A finding that was kept.
struct Kept {
    position: usize,
    /// What stands in for its close time.
    stand_in: Option<&'static str>,
}

/// Something that the server refused to give.
struct Refusal {
    reason: String,
    /// The number of findings that lack it.
    findings: u64,
}

pub(crate) struct Collector<'a> {
    format: &'static Format,
    options: &'a ReadOptions,
    progress: Option<&'a dyn Progress>,
    window: Window,
    view: View,
    allowed: AllowList,
    kept_by_id: HashMap<String, Kept>,
    findings: Findings,
    records: u64,
    not_closed: u64,
    /// The number of findings after which a probe stops.
    limit: Option<u64>,
    /// The refusals, by a description of what was refused.
    refused: BTreeMap<&'static str, Refusal>,
    pub notes: SourceNotes,
}

impl<'a> Collector<'a> {
    pub fn of_file(format: &'static Format, options: &'a ReadOptions) -> Self {
        Self {
            format,
            options,
            progress: None,
            window: options.window,
            view: View::new(options.view.clone()),
            allowed: AllowList::new(format.allowed, format.answers, format.moved),
            kept_by_id: HashMap::new(),
            findings: Findings::default(),
            records: 0,
            not_closed: 0,
            limit: None,
            refused: BTreeMap::new(),
            notes: SourceNotes {
                kind: format!("file ({})", format.name),
                window: options.window,
                ..SourceNotes::default()
            },
        }
    }

    /// Fixes both ends of the window. Only those that the user gave are noted, since a report holds no wall-clock time.
    pub fn of_siem(
        format: &'static Format,
        options: &'a ReadOptions,
        limit: Option<u64>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let until = options.window.until.unwrap_or_else(Timestamp::now);
        let usual_since = until.checked_sub(USUAL_WINDOW).unwrap_or(Timestamp::MIN);
        let since = options.window.since.unwrap_or(usual_since);
        let mut collector = Self {
            window: Window::new(Some(since), Some(until))?,
            limit,
            progress: Some(progress),
            ..Self::of_file(format, options)
        };
        format.name.clone_into(&mut collector.notes.kind);
        if options.window.since.is_none() {
            let caveat = message![
                "No ",
                option("since"),
                " was given, so the window is 90 days long."
            ];
            collector.notes.caveats.push(caveat.into());
        }
        progress.note(&format!(
            "reading what was closed from {since:.0} until {until:.0}"
        ));
        Ok(collector)
    }

    pub fn since(&self) -> Timestamp {
        self.window.since.unwrap_or(Timestamp::MIN)
    }

    pub fn until(&self) -> Timestamp {
        self.window.until.unwrap_or(Timestamp::MAX)
    }

    /// Whether a probe has seen enough.
    pub fn is_full(&self) -> bool {
        self.limit
            .is_some_and(|limit| self.findings.len() as u64 >= limit)
    }

    /// Tells the user how many records there will be.
    pub fn expect(&self, total: u64) {
        if let Some(progress) = self.progress {
            progress.begin("reading", self.records, Some(total));
        }
    }

    /// Whether a record would be kept, and so is worth another request.
    pub fn wants(&self, record: &Members) -> bool {
        (self.format.map)(record)
            .ok()
            .flatten()
            .is_some_and(|closed| self.window.holds(closed.closed_at))
    }

    /// Notes that one more finding lacks `what`, because the server refused it.
    pub fn note_refusal(&mut self, what: &'static str, reason: &str) {
        let refusal = self.refused.entry(what).or_insert_with(|| Refusal {
            reason: reason.to_owned(),
            findings: 0,
        });
        refusal.findings += 1;
    }

    pub fn refusals(&self) -> Vec<String> {
        self.refused
            .iter()
            .map(|(what, refusal)| format!("{what} could not be read: {}", refusal.reason))
            .collect()
    }

    /// Takes a page from a SIEM. A record that cannot be read is then the SIEM's failure, not the user's.
    pub fn take_page(&mut self, page: Vec<Members>) -> Result<()> {
        if let Some(progress) = self.progress {
            progress.advance(page.len() as u64);
        }
        for record in page {
            self.take(record)
                .map_err(|error| Error::unavailable(error.message))?;
        }
        Ok(())
    }

    pub fn take(&mut self, record: Members) -> Result<()> {
        let Some(mut record) = (self.format.unwrap)(record)? else {
            return Ok(());
        };
        self.records += 1;
        let Some(closed) = (self.format.map)(&record)? else {
            self.not_closed += 1;
            return Ok(());
        };
        if !self.window.holds(closed.closed_at) {
            self.notes.findings_outside_window += 1;
            return Ok(());
        }
        self.view.keep_only(&mut record, &self.allowed);
        for value in record.values() {
            limits::check_value(value)?;
        }
        self.view.filter(&mut record)?;
        let read = read_label(&closed, self.format, &self.options.labels);
        let mut finding = closed.finding;
        finding.fields = Fields::new(&record)?;
        let closure = Closure {
            closed_at: closed.closed_at,
            label: read.label,
            label_text: read.text,
            closed_by: closed.closed_by,
            reason: closed.reason,
        };
        self.keep(ClosedFinding { finding, closure }, closed.stand_in)
    }

    /// Of two records with one id, the later stands, with the exact close time if either has one.
    fn keep(&mut self, new: ClosedFinding, stand_in: Option<&'static str>) -> Result<()> {
        let id = &new.finding.finding_id;
        let Some(kept) = self.kept_by_id.get_mut(id) else {
            let position = self.findings.len();
            self.kept_by_id
                .insert(id.clone(), Kept { position, stand_in });
            return self.findings.push(new);
        };
        self.notes.rows_merged += 1;
        let old_time = self.findings.cards[kept.position].closed_at;
        let new_time = new.closure.closed_at;
        if new_time >= old_time {
            self.findings.cards[kept.position] = self.findings.shelve(new)?;
        }
        self.findings.cards[kept.position].closed_at = match (kept.stand_in, stand_in) {
            (None, Some(_)) => old_time,
            (Some(_), None) => new_time,
            _ => old_time.max(new_time),
        };
        if kept.stand_in.is_some() {
            kept.stand_in = stand_in;
        }
        Ok(())
    }

    /// Says for how many findings something else stands in for the close time, if it does for any.
    fn describe_stand_ins(&self) -> Option<String> {
        let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
        for stand_in in self.kept_by_id.values().filter_map(|kept| kept.stand_in) {
            *counts.entry(stand_in).or_default() += 1;
        }
        if counts.is_empty() {
            return None;
        }
        let clauses: Vec<String> = counts
            .into_iter()
            .map(|(what, findings)| format!("for {} it is {what}", plural(findings, "finding")))
            .collect();
        Some(clauses.join("; "))
    }

    fn note_what_was_left_out(&mut self) {
        for (what, refusal) in &self.refused {
            self.notes.caveats.push(format!(
                "{what} could not be read for {}; `probative connectors test` says why.",
                plural(refusal.findings, "finding")
            ));
        }
        if self.not_closed > 0 {
            let records = plural(self.not_closed, "record");
            self.notes
                .caveats
                .push(format!("Not closed, and left out: {records}."));
        }
    }

    fn note_missing_labels(&mut self) {
        if self.findings.is_empty() {
            return;
        }
        let mut labels = self
            .findings
            .cards
            .iter()
            .filter_map(|card| card.label.known())
            .peekable();
        if labels.peek().is_none() {
            self.notes
                .caveats
                .push(self.format.without_labels.to_owned());
        } else if !labels.any(|label| label.is_attack()) {
            let warning = "No finding is labelled as an attack. \
                Check that this site has a label for one, and that it is mapped.";
            self.notes.warnings.push(warning.to_owned());
        }
    }

    pub fn finish(mut self) -> Result<History> {
        self.notes.approximate_close_times = self.describe_stand_ins();
        self.note_what_was_left_out();
        self.note_missing_labels();
        // The index is freed first, since assembling a large history takes memory too.
        drop(self.kept_by_id);
        let records = plural(self.records, "record");
        let remark = format!("reading {records} as {}", self.format.name);
        let mut history = History::assemble(self.findings, self.view, self.notes)?;
        history.remarks.push(remark);
        history.remarks.extend(history.notes.caveats.clone());
        Ok(history)
    }
}
