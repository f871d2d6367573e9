//! A run of many cases.

use probative_core::text::{count, plural};
use probative_core::{Error, Result};
use probative_report::{Block, Cell, Document, Section};
use probative_store::Store;
use schemars::JsonSchema;
use serde::Serialize;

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
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    #[schemars(extend("const" = "verify-report-v1"))]
    schema_version: &'static str,
    counts: Counts,
    /// In the order of the cases.
    artifacts: Vec<Artifact>,
}

pub async fn for_each_artifact(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(Artifact) -> Result<()>,
) -> Result<()> {
    store
        .for_each_unit(run_id, |_, results| {
            results
                .iter()
                .filter(|result| result.key.step == 0)
                .try_for_each(|result| visit(serde_json::from_str(&result.body)?))
        })
        .await
}

pub async fn run_document(store: &Store, run_id: &str, plan: &Plan) -> Result<Document> {
    let mut artifacts = Vec::new();
    let add = |artifact| {
        artifacts.push(artifact);
        Ok(())
    };
    for_each_artifact(store, run_id, add).await?;
    let Some(skipped) = plan.skipped else {
        return artifacts.first().ok_or_else(|| Error::unavailable("the run has lost its artifact"))?.document();
    };
    let relations = [Some(Relation::Upheld), Some(Relation::Revised), Some(Relation::Overturned), None];
    let [upheld, revised, overturned, insufficient_context] =
        relations.map(|relation| artifacts.iter().filter(|artifact| artifact.relation == relation).count() as u64);
    let summary = vec![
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
    let row = |artifact: &Artifact| {
        let [first, now] =
            [&artifact.first.object, &artifact.object].map(|object| Cell::from(object.clone().unwrap_or_default()));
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
        [Block::table(&["Alert", "Result", "First blamed", "Now blamed", "Confidence"], artifacts.iter().map(row))],
    )];
    sections.extend(artifacts.iter().take(CASES_TOLD).map(Artifact::in_brief));
    let counts =
        Counts { verified: artifacts.len() as u64, skipped, upheld, revised, overturned, insufficient_context };
    Document::new(
        "Verified conclusions".to_owned(),
        summary,
        sections,
        &Report { schema_version: "verify-report-v1", counts, artifacts },
    )
}
