//! An artifact as people read it.

use probative_core::Result;
use probative_report::{Block, Cell, Chart, Document, Section};
use serde::Serialize;

use crate::Artifact;
use crate::question::Question;
use crate::reading::Picture;

fn spoken(variant: &impl Serialize) -> String {
    serde_json::json!(variant)
        .as_str()
        .unwrap_or_default()
        .replace('_', " ")
}

fn question_section(question: &Question) -> Section {
    let facts = [
        ("Asked", Some(question.question.clone().into())),
        (
            "Found",
            question
                .evidence
                .as_ref()
                .map(|evidence| format!("{} ({})", evidence.excerpt, evidence.source).into()),
        ),
        ("Missing", question.missing.clone().map(Cell::from)),
        (
            "The model's answer was rejected",
            question.rejected.clone().map(Cell::from),
        ),
        (
            "Query",
            question
                .evidence
                .as_ref()
                .map(|evidence| Cell::Code(evidence.query.clone())),
        ),
    ];
    let table = Block::table(
        &["State", &spoken(&question.state)],
        facts
            .into_iter()
            .filter_map(|(name, cell)| Some(vec![name.into(), cell?])),
    );
    let window = question.window.period();
    let chart = question.chart.clone().map(|picture| match picture {
        Picture::Series { label, points } => Chart::Timeline {
            label,
            points,
            marked: [window.start, window.end],
        },
        Picture::Bars { label, bars } => Chart::Bars { label, bars },
    });
    Section::new(
        format!(
            "{}: {}",
            if question.is_recheck {
                "Recheck"
            } else {
                "Question"
            },
            question.assertion
        ),
        [table].into_iter().chain(chart.map(Block::Chart)),
    )
}

impl Artifact {
    fn evidence_table(&self) -> Option<Block> {
        let rows = self.evidence.iter().map(|evidence| {
            vec![
                evidence.source.clone().into(),
                evidence.excerpt.clone().into(),
                Cell::Code(evidence.query.clone()),
            ]
        });
        (!self.evidence.is_empty()).then(|| {
            Block::table(
                &["Source", "Excerpt", "Query, for probative verify probe"],
                rows,
            )
        })
    }

    /// What went wrong with the set-up, which a reader would otherwise find only among the questions.
    pub(crate) fn setbacks(&self) -> impl Iterator<Item = String> {
        let rejected: Vec<&String> = self
            .questions
            .iter()
            .filter_map(|question| question.rejected.as_ref())
            .collect();
        let of_model = rejected.first().map(|first| {
            let (some, all) = (rejected.len(), self.questions.len());
            format!("The model's answer was of no use in {some} of {all} probes, whose own results stand. The first: {first}")
        });
        let of_sources = self.questions.iter().all(|question| question.evidence.is_none()).then(|| {
            "No source answered. Check --data or the configuration's sources, and the alert's window.".to_owned()
        });
        of_model.into_iter().chain(of_sources)
    }

    pub(crate) fn in_brief(&self) -> Section {
        Section::new(
            format!("{}: {}", self.alert.id, self.summary),
            [self.conclusion.clone()]
                .into_iter()
                .chain(self.setbacks())
                .map(Block::Paragraph)
                .chain(self.evidence_table()),
        )
    }

    pub fn document(&self) -> Result<Document> {
        let (first, method) = (&self.first, &self.method);
        let layers = method
            .layers
            .iter()
            .map(spoken)
            .collect::<Vec<_>>()
            .join(", ");
        let grounds = if layers.is_empty() {
            String::new()
        } else {
            format!(", on evidence from {layers}")
        };
        let summary = [
            self.summary.clone(),
            format!("Confidence: {}{grounds}.", self.confidence),
        ]
        .into_iter()
        .chain(method.caps.clone())
        .chain(self.setbacks())
        .collect();
        let side = |name: &str,
                    object: &Option<String>,
                    category: crate::Category,
                    confidence: Option<f64>| {
            vec![
                name.into(),
                object.clone().unwrap_or("nothing".to_owned()).into(),
                category.name().into(),
                confidence
                    .map_or("none".to_owned(), |value| value.to_string())
                    .into(),
            ]
        };
        let sides = [
            side("First", &first.object, first.category, first.confidence),
            side(
                if self.relation.is_some() {
                    "Verified"
                } else {
                    "Undecided"
                },
                &self.object,
                self.category,
                Some(self.confidence),
            ),
        ];
        let alert = format!(
            "The alert, on {} from {} to {}: {}",
            self.alert.object, self.alert.window.start, self.alert.window.end, self.alert.text
        );
        let doubts = self.audit.doubts.iter().map(|doubt| {
            vec![
                spoken(&doubt.kind).into(),
                doubt.grounds.clone().into(),
                doubt.strategy.clone().into(),
            ]
        });
        let mut sections = vec![
            Section::new(
                "Conclusion",
                [
                    Block::Paragraph(self.conclusion.clone()),
                    Block::table(&["Conclusion", "Blames", "Category", "Confidence"], sides),
                    Block::Paragraph(format!("Reasoning: {}.", self.reasoning)),
                ],
            ),
            Section::new(
                "Evidence",
                [self
                    .evidence_table()
                    .unwrap_or(Block::Paragraph("No source showed anything.".to_owned()))],
            ),
            Section::new(
                "Audit",
                [
                    Block::List(vec![
                        alert,
                        format!("The first conclusion: {}", first.summary),
                    ]),
                    Block::table(&["Doubt", "Grounds", "Strategy"], doubts),
                ],
            ),
        ];
        sections.extend(self.questions.iter().map(question_section));
        let notes = [
            format!("Planner: {}, with {} calls to a model.", method.planner, method.model_calls),
            method.recheck.as_ref().map_or("There was no independent recheck.".to_owned(), |reason| format!("The alert was rechecked from the start. {reason}")),
            "Confidence is a band that follows from the number of independent layers of evidence. It is not a fitted probability.".to_owned(),
            "A fault that leaves no trace in these sources cannot be found.".to_owned(),
        ];
        sections.push(Section::new("Method", [Block::List(notes.into())]));
        Document::new(
            format!(
                "Verification of {}",
                if self.alert.id.is_empty() {
                    "an alert"
                } else {
                    &self.alert.id
                }
            ),
            summary,
            sections,
            self,
        )
    }
}
