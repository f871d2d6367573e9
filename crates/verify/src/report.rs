//! A run of many cases.

use probative_core::text::{count, plural};
use probative_core::{Error, Result};
use probative_report::{Block, Cell, Document, Section};
use probative_store::Store;
use schemars::JsonSchema;
use serde::Serialize;

use crate::job::Unverified;
use crate::{Artifact, Plan, Relation};

/// So many cases are told in full in a document. The JSON report has them all.
const CASES_TOLD: usize = 50;

#[derive(Serialize, JsonSchema)]
struct Counts {
    verified: u64,
    /// Sure enough for `--below`.
    skipped: u64,
    upheld: u64,
    revised: u64,
    overturned: u64,
    insufficient_context: u64,
    /// For every case, those that were skipped or could not be read too.
    model_calls: u64,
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
    /// In the order of the cases.
    artifacts: Vec<Artifact>,
    unread: Vec<Unread>,
}

enum CaseResult {
    Verified(Box<Artifact>),
    Unverified(Unverified),
}

async fn for_each_result(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(CaseResult) -> Result<()>,
) -> Result<()> {
    let read = |body: &str| match serde_json::from_str(body) {
        Ok(artifact) => Ok(CaseResult::Verified(artifact)),
        Err(error) => serde_json::from_str(body)
            .map(CaseResult::Unverified)
            .map_err(|_| error),
    };
    store
        .for_each_unit(run_id, |_, results| {
            results
                .iter()
                .filter(|result| result.key.step == 0)
                .try_for_each(|result| visit(read(&result.body)?))
        })
        .await
}

pub async fn for_each_artifact(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(Artifact) -> Result<()>,
) -> Result<()> {
    let visit_artifact = |result| match result {
        CaseResult::Verified(artifact) => visit(*artifact),
        CaseResult::Unverified(_) => Ok(()),
    };
    for_each_result(store, run_id, visit_artifact).await
}

pub async fn run_document(store: &Store, run_id: &str, plan: &Plan) -> Result<Document> {
    let mut artifacts = Vec::new();
    let mut unread = Vec::new();
    let mut skipped = plan.skipped.unwrap_or(0);
    let mut model_calls = 0;
    let add = |result| {
        match result {
            CaseResult::Verified(artifact) => {
                model_calls += u64::from(artifact.method.model_calls);
                artifacts.push(*artifact);
            }
            CaseResult::Unverified(case) => {
                model_calls += u64::from(case.model_calls);
                match case.error {
                    Some(error) => unread.push(Unread {
                        alert_id: case.alert_id,
                        error,
                    }),
                    None => skipped += 1,
                }
            }
        }
        Ok(())
    };
    for_each_result(store, run_id, add).await?;
    if let Some(first) = unread
        .first()
        .filter(|_| artifacts.is_empty() && skipped == 0)
    {
        return Err(Error::unavailable(format!(
            "no conclusion could be read. The first error: {}\nTo ask again: probative verify --resume {run_id} --retry-errors",
            first.error
        )));
    }
    if let (None, Some(only)) = (plan.skipped, artifacts.first()) {
        return only.document();
    }
    let relations = [
        Some(Relation::Upheld),
        Some(Relation::Revised),
        Some(Relation::Overturned),
        None,
    ];
    let [upheld, revised, overturned, insufficient_context] = relations.map(|relation| {
        artifacts
            .iter()
            .filter(|artifact| artifact.relation == relation)
            .count() as u64
    });
    let mut summary = vec![
        format!(
            "Of {}, {} were upheld, {} revised and {} overturned; {} lacked the evidence to say.",
            plural(artifacts.len() as u64, "conclusion"),
            count(upheld),
            count(revised),
            count(overturned),
            count(insufficient_context)
        ),
        format!("Sure enough to be left alone: {}.", count(skipped)),
    ];
    if !unread.is_empty() {
        summary.push(format!(
            "Not verified, because the model could not read them: {}.",
            count(unread.len() as u64)
        ));
    }
    if plan.planner.is_some() {
        summary.push(format!("Calls to the model: {}.", count(model_calls)));
    }
    let row = |artifact: &Artifact| {
        let [first, now] = [&artifact.first.object, &artifact.object]
            .map(|object| Cell::from(object.clone().unwrap_or_default()));
        vec![
            Cell::Code(artifact.alert.id.clone()),
            Relation::name(artifact.relation).into(),
            first,
            now,
            artifact.confidence.to_string().into(),
        ]
    };
    let mut sections = vec![Section::new(
        "Cases",
        [Block::table(
            &[
                "Alert",
                "Result",
                "First blamed",
                "Now blamed",
                "Confidence",
            ],
            artifacts.iter().map(row),
        )],
    )];
    if !unread.is_empty() {
        let row = |case: &Unread| {
            vec![
                Cell::Code(case.alert_id.clone()),
                Cell::from(case.error.clone()),
            ]
        };
        sections.push(Section::new(
            "Not read",
            [Block::table(&["Alert", "Error"], unread.iter().map(row))],
        ));
    }
    sections.extend(artifacts.iter().take(CASES_TOLD).map(Artifact::in_brief));
    let counts = Counts {
        verified: artifacts.len() as u64,
        skipped,
        upheld,
        revised,
        overturned,
        insufficient_context,
        model_calls,
    };
    Document::new(
        "Verified conclusions".to_owned(),
        summary,
        sections,
        &Report {
            schema_version: "verify-report-v1",
            counts,
            artifacts,
            unread,
        },
    )
}
