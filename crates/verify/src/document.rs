//! An artifact as people read it.

use probative_core::{Result, message, option};
use probative_report::{Block, Cell, Chart, Document, Section};
use serde::Serialize;

use crate::artifact::Artifact;
use crate::case::Category;
use crate::probe_result::Picture;
use crate::question::Question;

/// A variant's stored name, with spaces between its words.
fn spoken(variant: &impl Serialize) -> String {
    serde_json::json!(variant)
        .as_str()
        .unwrap_or_default()
        .replace('_', " ")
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
    if let Some(picture) = question.chart.clone() {
        let window = question.window.period();
        blocks.push(Block::Chart(match picture {
            Picture::Series { label, points } => Chart::Timeline {
                label,
                points,
                marked: [window.start, window.end],
            },
            Picture::Bars { label, bars } => Chart::Bars { label, bars },
        }));
    }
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
    let confidence = confidence.map_or("none".to_owned(), |value| value.to_string());
    vec![
        name.into(),
        object.unwrap_or("nothing").into(),
        category.name().into(),
        confidence.into(),
    ]
}

impl Artifact {
    pub fn document(&self) -> Result<Document> {
        let no_evidence = || Block::Paragraph("No source showed anything.".to_owned());
        let evidence = self.evidence_table().unwrap_or_else(no_evidence);
        let mut sections = vec![
            self.conclusion_section(),
            Section::new("Evidence", [evidence]),
            self.audit_section(),
        ];
        sections.extend(self.questions.iter().map(question_section));
        sections.push(self.method_section());
        let subject = if self.alert.id.is_empty() {
            "an alert"
        } else {
            &self.alert.id
        };
        let title = format!("Verification of {subject}");
        Document::new(title, self.summary_lines(), sections, self)
    }

    /// The artifact as one section of the report on many cases.
    pub(crate) fn in_brief(&self) -> Section {
        let mut blocks = vec![Block::Paragraph(self.conclusion.clone())];
        blocks.extend(self.setup_problems().into_iter().map(Block::Paragraph));
        blocks.extend(self.evidence_table());
        Section::new(format!("{}: {}", self.alert.id, self.summary), blocks)
    }

    fn summary_lines(&self) -> Vec<String> {
        let layers: Vec<String> = self.method.layers.iter().map(spoken).collect();
        let grounds = if layers.is_empty() {
            String::new()
        } else {
            format!(", on evidence from {}", layers.join(", "))
        };
        let mut lines = vec![
            self.summary.clone(),
            format!("Confidence: {}{grounds}.", self.confidence),
        ];
        lines.extend_from_slice(&self.method.caps);
        lines.extend(self.setup_problems());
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
        if let Some(first) = rejected.first() {
            problems.push(format!(
                "The model's answer was of no use in {} of {} probes, whose own results stand. \
                 The first: {first}",
                rejected.len(),
                questions.len()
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
            Block::Paragraph(self.conclusion.clone()),
            Block::table(&["Conclusion", "Blames", "Category", "Confidence"], rows),
            Block::Paragraph(format!("Reasoning: {}.", self.reasoning)),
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
        let notes =
            vec![
            format!("Planner: {}, with {} calls to a model.", method.planner, method.model_calls),
            recheck,
            "Confidence is a band that follows from the number of independent layers of evidence. \
             It is not a fitted probability.".to_owned(),
            "A fault that leaves no trace in these sources cannot be found.".to_owned(),
        ];
        Section::new("Method", [Block::List(notes)])
    }
}
