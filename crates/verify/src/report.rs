//! The report on a run of many cases.

use probative_core::text::{count, plural};
use probative_core::{Error, Result, message, option};
use probative_report::words::{agreeing, confidence};
use probative_report::{Block, Cell, Document, Section};
use probative_store::Store;
use schemars::JsonSchema;
use serde::Serialize;

use crate::artifact::{Artifact, Relation};
use crate::given::Truth;
use crate::grading::{ConfidenceBand, Grading, Metrics};
use crate::plan::Plan;
use crate::unit::CaseResult;

/// So many cases are told in full in a document. The JSON report has them all.
const CASES_TOLD: usize = 500;

#[derive(Default, Serialize, JsonSchema)]
struct Counts {
    verified: u64,
    /// The cases that were sure enough to be left alone.
    skipped: u64,
    upheld: u64,
    revised: u64,
    overturned: u64,
    insufficient_context: u64,
    /// The calls for all cases, with those that were skipped or could not be read.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    model_calls: u64,
    /// The verified cases that carry their true cause.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    graded: u64,
}

/// A conclusion in prose that the model could not read. It was not verified.
#[derive(Serialize, JsonSchema)]
struct Unread {
    alert_id: String,
    error: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    #[schemars(extend("const" = "verify-report-v1"))]
    schema_version: &'static str,
    counts: Counts,
    /// How the results compare with the true causes that the cases carry.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    metrics: Metrics,
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    by_confidence: Vec<ConfidenceBand>,
    /// The artifacts, in the order of the cases.
    artifacts: Vec<Artifact>,
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    unread: Vec<Unread>,
    #[serde(skip)]
    grading: Grading,
}

async fn for_each_result(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(CaseResult, Option<Truth>) -> Result<()> + Send,
) -> Result<()> {
    store
        .for_each_unit(run_id, |unit, results| {
            let reference = Some(unit.reference.as_str()).filter(|text| !text.is_empty());
            // The steps after the first are the ledger's.
            for result in results.iter().filter(|result| result.key.step == 0) {
                let truth = reference.map(serde_json::from_str).transpose()?;
                visit(CaseResult::parse(&result.body)?, truth)?;
            }
            Ok(())
        })
        .await
}

/// Visits the artifacts of a run, in the order of its cases.
pub async fn for_each_artifact(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(Artifact) -> Result<()> + Send,
) -> Result<()> {
    let visit_artifact = |result, _| match result {
        CaseResult::Verified(artifact) => visit(*artifact),
        CaseResult::Unverified(_) => Ok(()),
    };
    for_each_result(store, run_id, visit_artifact).await
}

impl Report {
    /// The report on no case, which has the name of every figure.
    pub fn empty() -> Self {
        let grading = Grading::default();
        Self {
            schema_version: "verify-report-v1",
            counts: Counts::default(),
            metrics: grading.metrics(),
            by_confidence: Vec::new(),
            artifacts: Vec::new(),
            unread: Vec::new(),
            grading,
        }
    }

    /// Counts a run's stored results. It fails if no conclusion could be read.
    pub async fn load(store: &Store, run_id: &str, plan: &Plan) -> Result<Self> {
        let mut report = Self::empty();
        report.counts.skipped = plan.skipped.unwrap_or(0);
        let add = |result, truth| {
            report.add(result, truth);
            Ok(())
        };
        for_each_result(store, run_id, add).await?;
        report.metrics = report.grading.metrics();
        report.by_confidence = report.grading.by_confidence();
        if let Some(first) = report.unread.first()
            && report.artifacts.is_empty()
            && report.counts.skipped == 0
        {
            return Err(Error::unavailable(message![
                format!(
                    "no conclusion could be read. The first error: {}",
                    first.error
                ),
                "\nTo ask again: probative verify ",
                option("resume"),
                format!(" {run_id} "),
                option("retry_errors")
            ]));
        }
        Ok(report)
    }

    /// The report on the run's cases, or the artifact of its single case.
    pub fn document(&self, plan: &Plan) -> Result<Document> {
        if plan.skipped.is_none()
            && let Some(only) = self.artifacts.first()
        {
            return only.document();
        }
        let title = "Verified conclusions".to_owned();
        Document::new(title, self.summary(plan), self.sections(), self)
    }

    fn add(&mut self, result: CaseResult, truth: Option<Truth>) {
        let counts = &mut self.counts;
        match result {
            CaseResult::Verified(artifact) => {
                counts.verified += 1;
                counts.model_calls += u64::from(artifact.method.model_calls);
                match artifact.relation {
                    Some(Relation::Upheld) => counts.upheld += 1,
                    Some(Relation::Revised) => counts.revised += 1,
                    Some(Relation::Overturned) => counts.overturned += 1,
                    None => counts.insufficient_context += 1,
                }
                if let Some(truth) = truth {
                    counts.graded += 1;
                    self.grading.add(&artifact, &truth);
                }
                self.artifacts.push(*artifact);
            }
            CaseResult::Unverified(case) => {
                counts.model_calls += u64::from(case.model_calls);
                match case.error {
                    Some(error) => self.unread.push(Unread {
                        alert_id: case.alert_id,
                        error,
                    }),
                    None => counts.skipped += 1,
                }
            }
        }
    }

    fn summary(&self, plan: &Plan) -> Vec<String> {
        let counts = &self.counts;
        let outcomes = format!(
            "Of {}, {} upheld, {} revised and {} overturned; {} lacked the evidence to say.",
            plural(counts.verified, "conclusion"),
            agreeing(counts.upheld, "was", "were"),
            count(counts.revised),
            count(counts.overturned),
            count(counts.insufficient_context)
        );
        let skipped = format!("Sure enough to be left alone: {}.", count(counts.skipped));
        let mut summary = vec![outcomes];
        summary.extend(self.grading.summary());
        summary.push(skipped);
        if !self.unread.is_empty() {
            summary.push(format!(
                "Not verified, because the model could not read them: {}.",
                count(self.unread.len() as u64)
            ));
        }
        if plan.planner.is_some() {
            summary.push(format!(
                "Calls to the model: {}.",
                count(counts.model_calls)
            ));
        }
        summary
    }

    fn sections(&self) -> Vec<Section> {
        let headings = [
            "Alert",
            "Result",
            "First blamed",
            "Now blamed",
            "Confidence",
        ];
        let cases = Block::table(&headings, self.artifacts.iter().map(case_row));
        let mut blocks = vec![cases];
        if self.artifacts.len() > CASES_TOLD {
            let note =
                format!("The first {CASES_TOLD} are told below. The JSON report has them all.");
            blocks.push(Block::Paragraph(note));
        }
        let mut sections = Vec::from_iter(self.grading.section());
        sections.push(Section::new("Cases", blocks));
        if !self.unread.is_empty() {
            let row =
                |case: &Unread| vec![Cell::Code(case.alert_id.clone()), case.error.clone().into()];
            let unread = Block::table(&["Alert", "Error"], self.unread.iter().map(row));
            sections.push(Section::new("Not read", [unread]));
        }
        let told = self.artifacts.iter().take(CASES_TOLD);
        sections.extend(told.map(Artifact::in_brief));
        sections
    }
}

fn case_row(artifact: &Artifact) -> Vec<Cell> {
    vec![
        Cell::Code(artifact.alert.id.clone()),
        Relation::name(artifact.relation).into(),
        artifact.first.object.clone().unwrap_or_default().into(),
        artifact.object.clone().unwrap_or_default().into(),
        confidence(Some(artifact.confidence)).into(),
    ]
}
