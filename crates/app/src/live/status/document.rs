//! A deployment's report, laid out for a reader.

use probative_core::Result;
use probative_core::text::{count, number, plural};
use probative_report::words::{absence, agreeing, figure, percent};
use probative_report::{Block, Cell, Document, Headline, Section, Unit};
use probative_triage::guard::{EventKind, Promise};

use super::report::LiveReport;
use crate::watch::WatchStatus;

const ROWS_SHOWN: usize = 50;
const METHOD: [&str; 4] = [
    "The miss rate is the share of attacks that were closed unread. Each attack that an audit found stands for those that were not drawn.",
    "Its interval is a confidence sequence, which holds however often it is looked at. Each slice has its own, so among many slices one may be wrong.",
    "The upper end takes every unanswered audit for an attack. The lower end takes every unlabelled finding that a person was given for an attack that was caught.",
    "All of it holds only against your analysts' labels.",
];

impl LiveReport {
    pub(super) fn about_promise(&self) -> String {
        let limit = percent(self.max_miss_rate);
        let miss_rate = &self.metrics.miss_rate;
        let rate = match miss_rate.value() {
            Some(_) => format!("The miss rate is {}.", figure(miss_rate, Unit::Percent)),
            None => format!("There is no miss rate yet: {}.", absence(miss_rate)),
        };
        match self.promise {
            Promise::Shown => {
                format!("It is shown that at most {limit} of attacks were missed. {rate}")
            }
            Promise::Broken => {
                format!("The promise is broken: more than {limit} of attacks were missed. {rate}")
            }
            Promise::NotYetShown => {
                format!("It is not yet shown that at most {limit} of attacks were missed. {rate}")
            }
        }
    }

    fn warnings(&self) -> Vec<String> {
        let counts = &self.counts;
        let mut sentences = Vec::new();
        if let Some(pause) = &self.paused {
            sentences.push(format!("Nothing is being closed: {}.", pause.reason));
        }
        if self.agent_changed {
            sentences.push(
                "The agent has reported another model, which voids the promise. Replay it again."
                    .to_owned(),
            );
        }
        if self.alarm {
            sentences.push(format!(
                "Audits have lately found too many attacks. The audit rate is {}.",
                percent(self.audit_rate)
            ));
        }
        if counts.audits_unanswered > 0 {
            let audits = count(counts.audits_unanswered);
            sentences.push(format!("Audits without an answer: {audits} of {}. Until answered, each counts against the promise.", count(counts.audits)));
        }
        if counts.unlabelled > 0 {
            sentences.push(format!(
                "Given to a person and not labelled: {}. Attacks among them would lower the miss rate; `probative feedback` takes their labels.",
                plural(counts.unlabelled, "finding")
            ));
        }
        if !self.to_review.is_empty() {
            let findings = plural(self.to_review.len() as u64, "closed finding");
            sentences.push(format!(
                "Listed below for review, as resembling a miss: {findings}."
            ));
        }
        sentences
    }

    fn summary(&self) -> Vec<String> {
        let counts = &self.counts;
        let mut sentences = vec![self.about_promise()];
        sentences.extend(self.warnings());
        if let Some(needed) = self
            .still_needed
            .as_ref()
            .filter(|needed| needed.attacks_caught > 0)
        {
            let audits = needed
                .audits
                .map(|audits| format!(", and about {} on the way", plural(audits, "audit")));
            sentences.push(format!(
                "If no further audit finds an attack, showing it takes about {} caught and labelled{}.",
                agreeing(needed.attacks_caught, "attack more that is", "attacks more that are"),
                audits.unwrap_or_default()
            ));
        }
        sentences.push(format!(
            "Of {}, {} closed, {} escalated and {} queued, of which {} waiting.",
            plural(counts.findings, "finding"),
            agreeing(counts.closed, "was", "were"),
            count(counts.escalated),
            count(counts.queued),
            agreeing(counts.waiting, "is", "are")
        ));
        if counts.would_have_closed > 0 {
            let findings = plural(counts.would_have_closed, "finding");
            sentences.push(format!(
                "The agent would have closed {findings} more, which no watch has closed."
            ));
        }
        sentences.extend(self.watches.iter().flat_map(WatchStatus::sentences));
        if let Some(hours) = self.hours_saved {
            sentences.push(format!(
                "At the minutes that were stated, closing saved {} analyst hours.",
                number(hours)
            ));
        }
        sentences
    }

    fn slice_sections(&self) -> Vec<Section> {
        let mut sections = Vec::new();
        for (name, values) in self.slices.iter().rev() {
            let mut values: Vec<_> = values.iter().collect();
            if *name == "week" {
                values.reverse();
            } else {
                values.sort_by_key(|(_, metrics)| std::cmp::Reverse(metrics.share_closed.n()));
            }
            let rows = values.iter().take(ROWS_SHOWN).map(|(value, metrics)| {
                vec![
                    Cell::from(value.as_str()),
                    Cell::percent(&metrics.share_closed),
                    Cell::percent(&metrics.miss_rate),
                ]
            });
            let mut blocks = vec![Block::table(&["Slice", "Closed", "Miss rate"], rows)];
            if values.len() > ROWS_SHOWN {
                blocks.push(Block::Paragraph("The JSON report has the rest.".to_owned()));
            }
            sections.push(Section::new(format!("By {name}"), blocks));
        }
        sections
    }

    fn guard_section(&self) -> Section {
        let state = if self.guarded { "on" } else { "off" };
        let mut blocks = vec![Block::Paragraph(format!(
            "The guard is {state}, and the audit rate is {}.",
            percent(self.audit_rate)
        ))];
        if !self.stopped.is_empty() {
            let rows = self
                .stopped
                .iter()
                .map(|(kind, findings)| vec![kind.in_words().into(), (*findings).into()]);
            blocks.push(Block::table(&["Not closed, because", "Findings"], rows));
        }
        let mut rows = Vec::new();
        for event in self.events.iter().rev().take(ROWS_SHOWN) {
            let what = match event.kind {
                EventKind::Paused => "Paused",
                EventKind::Resumed => "Resumed",
                EventKind::Announced => "Announced",
                EventKind::Refitted => "Refitted",
            };
            let why = event.cause.as_ref().map_or("", |cause| &cause.reason);
            let by = event.by.as_deref().unwrap_or("the guard");
            rows.push(vec![
                format!("{:.0}", event.at).into(),
                what.into(),
                by.into(),
                why.into(),
            ]);
        }
        if !rows.is_empty() {
            blocks.push(Block::table(&["When", "What", "By", "Why"], rows));
        }
        Section::new("The guard", blocks)
    }

    fn headlines(&self) -> Vec<Headline> {
        let counts = &self.counts;
        vec![
            Headline::words("Promise", self.promise.in_words()),
            Headline::of("Miss rate", &self.metrics.miss_rate, Unit::Percent),
            Headline::of("Closed", &self.metrics.share_closed, Unit::Percent),
            Headline::count(
                "Audits unanswered",
                counts.audits_unanswered,
                Some(counts.audits),
            ),
        ]
    }

    pub fn document(&self) -> Result<Document> {
        let mut sections = vec![self.guard_section()];
        if !self.to_review.is_empty() {
            let rows = self.to_review.iter().map(|id| vec![Cell::Code(id.clone())]);
            sections.push(Section::new(
                "Closures to review",
                [Block::table(&["Finding"], rows)],
            ));
        }
        sections.extend(self.slice_sections());
        sections.push(Section::new(
            "Method",
            [Block::List(METHOD.map(str::to_owned).into())],
        ));
        let title = format!("Deployment {} of {}", self.deployment, self.agent);
        let mut document = Document::new(title, self.summary(), sections, self)?;
        document.opening.figures = self.headlines();
        Ok(document)
    }
}
