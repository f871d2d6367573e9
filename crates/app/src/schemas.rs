//! The JSON Schema of every document that users read or write, generated from its type.

use probative_agent::{TriageReply, TriageRequest};
use probative_bundle::{Bundle, Payload};
use probative_replay::{Comparison, ExportedDecision, Report};
use probative_triage::Decision;
use probative_triage::live::{Approval, WriteBack};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, schema_for};

use crate::config::Config;

/// The schema of a document that Probative writes, in which a field is required if it is always written.
fn written<T: JsonSchema>() -> Schema {
    SchemaSettings::default()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<T>()
}

/// Each schema with its published name.
pub fn schemas() -> Vec<(&'static str, Schema)> {
    vec![
        ("approval-v1", written::<Approval>()),
        (
            "attack-case-v1",
            written::<probative_attack::ExportedCase>(),
        ),
        (
            "attack-compare-report-v1",
            written::<probative_attack::Comparison>(),
        ),
        (
            "attack-report-v1",
            written::<probative_attack::PublishedReport>(),
        ),
        ("attack-rules-v1", schema_for!(probative_suite::Rules)),
        ("attack-suite-v1", schema_for!(probative_suite::Suite)),
        ("attack-waivers-v1", schema_for!(probative_suite::Waivers)),
        (
            "backtest-report-v1",
            written::<probative_replay::backtest::BacktestReport>(),
        ),
        ("bundle-v1", written::<Bundle<Payload>>()),
        ("compare-report-v1", written::<Comparison>()),
        ("config-v1", schema_for!(Config)),
        ("export-profile-v1", schema_for!(probative_history::Profile)),
        ("inspection-v1", written::<probative_history::Inspection>()),
        (
            "live-decision-v1",
            written::<probative_triage::guard::Record>(),
        ),
        ("live-report-v1", written::<crate::LiveReport>()),
        (
            "queue-write-v1",
            written::<probative_connectors::LoggedWrite>(),
        ),
        ("replay-decision-v1", written::<ExportedDecision>()),
        ("replay-report-v1", written::<Report>()),
        (
            "target-evidence-v1",
            schema_for!(probative_evidence::read::TargetEvidence),
        ),
        ("triage-decision-v1", written::<Decision>()),
        ("triage-v1-reply", schema_for!(TriageReply)),
        ("triage-v1-request", written::<TriageRequest<'_>>()),
        (
            "verify-artifact-v1",
            written::<probative_verify::Artifact>(),
        ),
        ("verify-case-v1", schema_for!(probative_verify::CaseSchema)),
        ("verify-report-v1", written::<probative_verify::Report>()),
        ("write-back-v1", written::<WriteBack<'_>>()),
    ]
}
