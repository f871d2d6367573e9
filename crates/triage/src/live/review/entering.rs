//! What is stored of a finding when it enters a queue.

use jiff::Timestamp;
use probative_core::text::excerpt;
use probative_core::{Disposition, EntityKind, Finding, Result, Signature, Verdict, digest};
use probative_store::NewReview;
use serde::{Deserialize, Serialize};

use super::queue::Queue;
use crate::decision::{Action, Decision};
use crate::live::stored::signature_key;

const LONGEST_NAME: usize = 200;

/// All that a list needs of a review. The store's version covers it.
#[derive(Serialize, Deserialize)]
pub(super) struct Summary {
    pub rule: Option<String>,
    pub time: Timestamp,
    pub host: Option<String>,
    pub severity: Option<String>,
    pub verdict: Option<Disposition>,
    pub confidence: Option<f64>,
}

/// What a person would call a finding's rule.
pub fn rule_name(finding: &Finding) -> Option<String> {
    let names = [&finding.rule_name, &finding.title, &finding.rule_id];
    let name = names.into_iter().flatten().next()?;
    Some(excerpt(name, LONGEST_NAME))
}

fn first_host(finding: &Finding) -> Option<String> {
    let mut entities = finding.entities.iter();
    let (_, host) = entities.find(|(kind, _)| *kind == EntityKind::Host)?;
    Some(excerpt(host, LONGEST_NAME))
}

fn words_of(finding: &Finding, summary: &Summary) -> String {
    let texts = [
        Some(&finding.finding_id),
        finding.rule_id.as_ref(),
        summary.rule.as_ref(),
        summary.host.as_ref(),
        summary.severity.as_ref(),
    ];
    let texts = texts.into_iter().flatten();
    let words: Vec<String> = texts.map(|text| excerpt(text, LONGEST_NAME)).collect();
    words.join("\n").to_lowercase()
}

/// The review that a decision calls for, if any. `is_mixed_in` says that it was drawn to go among the audits.
pub(in crate::live) fn review_for(
    decision: &Decision,
    finding: &Finding,
    decided_at: Timestamp,
    is_mixed_in: bool,
) -> Result<Option<NewReview>> {
    let has_approval = decision.action == Action::QueueForApproval;
    let queue = if decision.held_out || (is_mixed_in && decision.verdict.is_some()) {
        Queue::Audit
    } else if has_approval {
        Queue::Approvals
    } else {
        return Ok(None);
    };
    let severity = finding.severity.as_deref();
    let summary = Summary {
        rule: rule_name(finding),
        time: finding.created_at.unwrap_or(decided_at),
        host: first_host(finding),
        severity: severity.map(|severity| excerpt(severity, LONGEST_NAME)),
        verdict: decision.verdict.and_then(Verdict::known),
        confidence: decision.confidence,
    };
    let signature = match Signature::of(finding) {
        Some(signature) => signature_key(&signature)?,
        None => String::new(),
    };
    // The decision's own id would lead to its verdict.
    let id = digest(&["review", &decision.decision_id]);
    Ok(Some(NewReview {
        place: format!("{decided_at:.6} {:.6} {id}", summary.time),
        id,
        decision_id: decision.decision_id.clone(),
        queue: queue.name(),
        has_approval,
        signature,
        words: words_of(finding, &summary),
        body: serde_json::to_string(&summary)?,
    }))
}
