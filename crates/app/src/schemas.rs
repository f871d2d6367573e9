//! The JSON Schema of every document that users read or write, generated from its type.

use probative_agent::{TriageReply, TriageRequest};
use probative_replay::{Comparison, ExportedDecision, Report};
use probative_triage::Decision;
use probative_triage::live::{Approval, WriteBack};
use schemars::{Schema, schema_for};

use crate::Config;

pub fn schemas() -> Vec<(&'static str, Schema)> {
    vec![
        ("approval-v1", schema_for!(Approval)),
        ("bundle-v1", schema_for!(probative_bundle::Bundle<probative_bundle::Payload>)),
        ("compare-report-v1", schema_for!(Comparison)),
        ("config-v1", schema_for!(Config)),
        ("replay-decision-v1", schema_for!(ExportedDecision)),
        ("replay-report-v1", schema_for!(Report)),
        ("triage-decision-v1", schema_for!(Decision)),
        ("triage-v1-reply", schema_for!(TriageReply)),
        ("triage-v1-request", schema_for!(TriageRequest<'_>)),
        ("write-back-v1", schema_for!(WriteBack<'_>)),
    ]
}
