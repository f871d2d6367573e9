//! Takes a vendor's records one at a time, and makes a history of those that were closed in the window.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};
use probative_core::text::{fold, plural};
use probative_core::{ClosedFinding, Closure, Error, Fields, Label, Result, limits};
use probative_history::{AllowList, History, ReadOptions, SourceNotes, View, Window};
use probative_runner::Progress;

use crate::record::{Closed, Format, Members};

const USUAL_WINDOW: SignedDuration = SignedDuration::from_hours(90 * 24);

pub(crate) struct Collector<'a> {
    format: &'static Format,
    options: &'a ReadOptions,
    progress: Option<&'a dyn Progress>,
    window: Window,
    view: View,
    allowed: AllowList,
    /// By id: the finding's position, and what stands in for its close time.
    known: HashMap<String, (usize, Option<&'static str>)>,
    findings: Vec<ClosedFinding>,
    records: u64,
    not_closed: u64,
    limit: Option<u64>,
    /// What was refused, with the reason and the number of findings that lack it.
    refused: BTreeMap<&'static str, (String, u64)>,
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
            known: HashMap::new(),
            findings: Vec::new(),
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
        let since = options
            .window
            .since
            .unwrap_or(until.checked_sub(USUAL_WINDOW).unwrap_or(Timestamp::MIN));
        let mut collector = Self {
            window: Window::new(Some(since), Some(until))?,
            limit,
            progress: Some(progress),
            ..Self::of_file(format, options)
        };
        format.name.clone_into(&mut collector.notes.kind);
        if options.window.since.is_none() {
            collector
                .notes
                .caveats
                .push("No --since was given, so the window is 90 days long.".to_owned());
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
        self.progress
            .inspect(|progress| progress.begin("reading", self.records, Some(total)));
    }

    /// Whether a record would be kept, and so is worth another request.
    pub fn wants(&self, record: &Members) -> bool {
        (self.format.map)(record)
            .ok()
            .flatten()
            .is_some_and(|closed| self.window.holds(closed.closed_at))
    }

    /// Notes that `findings` more lack `what`, because the server refused it.
    pub fn note_refusal(&mut self, what: &'static str, reason: &str, findings: u64) {
        self.refused
            .entry(what)
            .or_insert_with(|| (reason.to_owned(), 0))
            .1 += findings;
    }

    pub fn refusals(&self) -> Vec<String> {
        self.refused
            .iter()
            .map(|(what, (reason, _))| format!("{what} could not be read: {reason}"))
            .collect()
    }

    /// A record from a SIEM that cannot be read is the SIEM's failure, not the user's.
    pub fn take_page(&mut self, page: Vec<Members>) -> Result<()> {
        self.progress
            .inspect(|progress| progress.advance(page.len() as u64));
        page.into_iter()
            .try_for_each(|record| self.take(record))
            .map_err(|error| Error::unavailable(error.message))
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
        record.values().try_for_each(limits::check_value)?;
        self.view.filter(&mut record)?;
        let (label, label_text) = self.label(&closed);
        let Closed {
            mut finding,
            closed_at,
            stand_in,
            closed_by,
            reason,
            ..
        } = closed;
        finding.fields = Fields::new(&record)?;
        self.keep(
            ClosedFinding {
                finding,
                closure: Closure {
                    closed_at,
                    label,
                    label_text,
                    closed_by,
                    reason,
                },
            },
            stand_in,
        );
        Ok(())
    }

    /// Of two records with one id, the later stands, with the exact close time if either has one.
    fn keep(&mut self, mut new: ClosedFinding, stand_in: Option<&'static str>) {
        let Some((at, known_stand_in)) = self.known.get_mut(&new.finding.finding_id) else {
            self.known.insert(
                new.finding.finding_id.clone(),
                (self.findings.len(), stand_in),
            );
            return self.findings.push(new);
        };
        self.notes.rows_merged += 1;
        let old = &mut self.findings[*at];
        let (old_time, new_time) = (old.closure.closed_at, new.closure.closed_at);
        if new_time >= old_time {
            std::mem::swap(old, &mut new);
        }
        (old.closure.closed_at, *known_stand_in) = match (*known_stand_in, stand_in) {
            (None, Some(_)) => (old_time, None),
            (Some(_), None) => (new_time, None),
            _ => (old_time.max(new_time), stand_in),
        };
    }

    /// A label and tags that name two dispositions name none.
    fn label(&self, closed: &Closed) -> (Label, String) {
        let stock = |text: &String| {
            let folded = fold(text);
            self.format
                .labels
                .iter()
                .find(|(spelling, _)| *spelling == folded)
                .map(|(_, label)| Label::Known(*label))
        };
        let own = |text: &String| self.options.labels.own(text);
        let given = closed
            .label
            .iter()
            .find_map(own)
            .or_else(|| closed.label.iter().find_map(stock));
        let tagged = closed
            .tags
            .iter()
            .filter_map(|tag| own(tag).or_else(|| stock(tag)))
            .filter(|label| label.known().is_some());
        let named: BTreeSet<Label> = closed
            .label
            .first()
            .map(|_| given.unwrap_or(Label::Unlabeled))
            .into_iter()
            .chain(tagged)
            .collect();
        let text = match closed.label.first() {
            Some(text) if named.len() == 1 => text.clone(),
            text => text
                .into_iter()
                .chain(&closed.tags)
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(", "),
        };
        (
            own(&text)
                .or(named.first().copied().filter(|_| named.len() == 1))
                .unwrap_or(Label::Unlabeled),
            text,
        )
    }

    pub fn finish(mut self) -> Result<History> {
        let mut stand_ins: BTreeMap<&str, u64> = BTreeMap::new();
        self.known
            .into_values()
            .filter_map(|(_, stand_in)| stand_in)
            .for_each(|why| *stand_ins.entry(why).or_default() += 1);
        let reasons: Vec<String> = stand_ins
            .into_iter()
            .map(|(why, findings)| format!("for {} it is {why}", plural(findings, "finding")))
            .collect();
        self.notes.approximate_close_times =
            Some(reasons.join("; ")).filter(|reasons| !reasons.is_empty());
        for (what, (_, findings)) in self.refused {
            self.notes.caveats.push(format!(
                "{what} could not be read for {}; `probative connectors test` says why.",
                plural(findings, "finding")
            ));
        }
        if self.not_closed > 0 {
            self.notes.caveats.push(format!(
                "Not closed, and left out: {}.",
                plural(self.not_closed, "record")
            ));
        }
        let has_label = |closed: &ClosedFinding| closed.closure.label.known().is_some();
        if !self.findings.is_empty() && !self.findings.iter().any(has_label) {
            self.notes
                .caveats
                .push(self.format.without_labels.to_owned());
        } else if !self.findings.is_empty()
            && !self.findings.iter().any(|closed| {
                closed
                    .closure
                    .label
                    .known()
                    .is_some_and(|label| label.is_attack())
            })
        {
            self.notes.warnings.push(
                "No finding is labelled as an attack. Check that this site has a label for one, and that it is mapped."
                    .to_owned(),
            );
        }
        let remark = format!(
            "reading {} as {}",
            plural(self.records, "record"),
            self.format.name
        );
        let mut history = History::assemble(self.findings, self.view, self.notes)?;
        history.remarks.push(remark);
        history.remarks.extend(history.notes.caveats.clone());
        Ok(history)
    }
}
