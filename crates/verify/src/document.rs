//! An artifact as people read it.

use std::collections::HashSet;

use probative_core::text::plural;
use probative_core::{Result, message, option};
use probative_report::{Block, Cell, Chart, Document, Section, words};
use serde::Serialize;

use crate::artifact::{Artifact, MetricReading};
use crate::case::Category;
use crate::detect::meaning::reading_of;
use crate::picture::Picture;
use crate::question::Question;

/// A variant's stored name, with spaces between its words.
fn spoken(variant: &impl Serialize) -> String {
    serde_json::json!(variant)
        .as_str()
        .unwrap_or_default()
        .replace('_', " ")
}

fn chart_of(question: &Question) -> Option<Block> {
    let window = question.window.period();
    let chart = match question.chart.clone()? {
        Picture::Series { label, points } => Chart::Timeline {
            label,
            points,
            marked: [window.start, window.end],
        },
        Picture::Bars { label, bars } => Chart::Bars { label, bars },
    };
    Some(Block::Chart(chart))
}

/// Questions as the rows of one table.
fn question_table<'a>(questions: impl Iterator<Item = &'a Question>) -> Block {
    let row = |question: &Question| {
        let found = match (&question.missing, &question.evidence) {
            (Some(missing), _) => format!("Missing: {missing}"),
            (None, cited) => cited
                .as_ref()
                .map(|cited| cited.excerpt.clone())
                .unwrap_or_default(),
        };
        vec![
            question.assertion.clone().into(),
            spoken(&question.state).into(),
            found.into(),
        ]
    };
    Block::table(&["Assertion", "State", "Found"], questions.map(row))
}

fn metric_row(reading: &MetricReading) -> Vec<Cell> {
    vec![
        Cell::Code(reading.metric.clone()),
        reading_of(reading.measure).into(),
        reading.query.clone().map_or("".into(), Cell::Code),
    ]
}

fn question_section(question: &Question) -> Section {
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    let mut add = |name: &str, cell: Cell| rows.push(vec![name.into(), cell]);
    add("Asked", question.question.clone().into());
    if let Some(cited) = &question.evidence {
        add(
            "Found",
            format!("{} ({})", cited.excerpt, cited.source).into(),
        );
    }
    if let Some(missing) = &question.missing {
        add("Missing", missing.clone().into());
    }
    if let Some(reason) = &question.rejected {
        add("The model's answer was rejected", reason.clone().into());
    }
    if let Some(cited) = &question.evidence {
        add("Query", Cell::Code(cited.query.clone()));
    }
    let mut blocks = vec![Block::table(&["State", &spoken(&question.state)], rows)];
    blocks.extend(chart_of(question));
    let kind = if question.is_recheck {
        "Recheck"
    } else {
        "Question"
    };
    Section::new(format!("{kind}: {}", question.assertion), blocks)
}

fn conclusion_row(
    name: &str,
    object: Option<&str>,
    category: Category,
    confidence: Option<f64>,
) -> Vec<Cell> {
    vec![
        name.into(),
        object.unwrap_or("nothing").into(),
        category.name().into(),
        words::confidence(confidence).into(),
    ]
}

impl Artifact {
    pub fn document(&self) -> Result<Document> {
        let no_evidence = || Block::Paragraph("No source showed anything.".to_owned());
        let evidence = self.evidence_table().unwrap_or_else(no_evidence);
        let mut sections = vec![
            self.conclusion_section(),
            Section::new("Evidence", [evidence]),
        ];
        let (tests, probes): (Vec<_>, Vec<_>) =
            self.questions.iter().partition(|own| own.test.is_some());
        if !tests.is_empty() {
            let charts = tests.iter().filter_map(|test| chart_of(test));
            sections.push(Section::new(
                "Tests of the cause",
                [question_table(tests.iter().copied())]
                    .into_iter()
                    .chain(charts),
            ));
        }
        sections.push(self.audit_section());
        sections.extend(probes.into_iter().map(question_section));
        sections.push(self.method_section());
        let subject = if self.alert.id.is_empty() {
            "an alert"
        } else {
            &self.alert.id
        };
        let title = format!("Verification of {subject}");
        Document::new(title, self.opening(), sections, self)
    }

    /// The artifact as one section of the report on many cases.
    pub(crate) fn in_brief(&self) -> Section {
        let mut blocks = vec![Block::List(self.opening())];
        blocks.extend(self.evidence_table());
        blocks.push(question_table(self.questions.iter()));
        let mut shown = HashSet::new();
        for question in &self.questions {
            if question
                .chart
                .as_ref()
                .is_some_and(|chart| shown.insert(chart.label()))
            {
                blocks.extend(chart_of(question));
            }
        }
        let mut section = Section::new(format!("{}: {}", self.alert.id, self.summary), blocks);
        section.case_id = Some(self.alert.id.clone());
        section
    }

    /// The briefing, and any problem with the set-up. An artifact of an earlier release has only its summary.
    fn opening(&self) -> Vec<String> {
        let mut lines = self.briefing.clone();
        if lines.is_empty() {
            lines.push(self.summary.clone());
        }
        lines.extend(self.setup_problems());
        lines
    }

    /// What the confidence rests on, and what held it down.
    fn confidence_lines(&self) -> Vec<String> {
        let layers: Vec<String> = self.method.layers.iter().map(spoken).collect();
        let grounds = if layers.is_empty() {
            String::new()
        } else {
            format!(", on evidence from {}", layers.join(", "))
        };
        let mut lines = vec![format!(
            "Confidence: {}{grounds}.",
            words::confidence(Some(self.confidence))
        )];
        lines.extend_from_slice(&self.method.caps);
        lines
    }

    /// What went wrong with the set-up, which a reader would otherwise find only among the questions.
    fn setup_problems(&self) -> Vec<String> {
        let questions = &self.questions;
        let mut problems = Vec::new();
        let rejected: Vec<&String> = questions
            .iter()
            .filter_map(|question| question.rejected.as_ref())
            .collect();
        let is_of_a_probe = |question: &&Question| question.test.is_none();
        if let Some(first) = rejected.first() {
            problems.push(format!(
                "The model's answer was of no use in {} of {}, whose own results stand. \
                 The first: {first}",
                rejected.len(),
                plural(
                    questions.iter().filter(is_of_a_probe).count() as u64,
                    "probe"
                )
            ));
        }
        if questions.iter().all(|question| question.evidence.is_none()) {
            let advice = message![
                "No source answered. Check ",
                option("data"),
                " or the configuration's sources, and the alert's window."
            ];
            problems.push(advice.into());
        }
        problems
    }

    fn evidence_table(&self) -> Option<Block> {
        if self.evidence.is_empty() {
            return None;
        }
        let rows = self.evidence.iter().map(|cited| {
            vec![
                cited.source.clone().into(),
                cited.excerpt.clone().into(),
                Cell::Code(cited.query.clone()),
            ]
        });
        let headings = ["Source", "Excerpt", "Query, for probative verify probe"];
        Some(Block::table(&headings, rows))
    }

    fn conclusion_section(&self) -> Section {
        let first = &self.first;
        let outcome = if self.relation.is_some() {
            "Verified"
        } else {
            "Undecided"
        };
        let rows = [
            conclusion_row(
                "First",
                first.object.as_deref(),
                first.category,
                first.confidence,
            ),
            conclusion_row(
                outcome,
                self.object.as_deref(),
                self.category,
                Some(self.confidence),
            ),
        ];
        let blocks = [
            Block::table(&["Conclusion", "Blames", "Category", "Confidence"], rows),
            Block::Paragraph(format!("Reasoning: {}.", self.reasoning)),
            Block::List(self.confidence_lines()),
        ];
        Section::new("Conclusion", blocks)
    }

    fn audit_section(&self) -> Section {
        let alert = &self.alert;
        let given = vec![
            format!(
                "The alert, on {} from {} to {}: {}",
                alert.object, alert.window.start, alert.window.end, alert.text
            ),
            format!("The first conclusion: {}", self.first.summary),
        ];
        let doubts = self.audit.doubts.iter().map(|doubt| {
            vec![
                spoken(&doubt.kind).into(),
                doubt.grounds.clone().into(),
                doubt.strategy.clone().into(),
            ]
        });
        let table = Block::table(&["Doubt", "Grounds", "Strategy"], doubts);
        Section::new("Audit", [Block::List(given), table])
    }

    fn method_section(&self) -> Section {
        let method = &self.method;
        let recheck = match &method.recheck {
            Some(reason) => format!("The alert was rechecked from the start. {reason}"),
            None => "There was no independent recheck.".to_owned(),
        };
        let calls = plural(method.model_calls.into(), "call");
        let notes = vec![
            format!("Planner: {}, with {calls} to a model.", method.planner),
            recheck,
            "Confidence is a band that follows from the number of independent layers of evidence. \
             It is not a fitted probability."
                .to_owned(),
            "A fault that leaves no trace in these sources cannot be found.".to_owned(),
        ];
        let mut blocks = vec![Block::List(notes)];
        if !method.metrics.is_empty() {
            let advice = "Where a metric is read wrongly, correct it under \"measures\" in its source's entry.";
            blocks.push(Block::Paragraph(advice.to_owned()));
            blocks.push(Block::table(
                &["Metric", "Read as", "Query"],
                method.metrics.iter().map(metric_row),
            ));
        }
        Section::new("Method", blocks)
    }
}
