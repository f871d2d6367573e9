//! Live triage, its context and its approvals.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use axum::Json;
use axum::http::{Method, StatusCode};
use jiff::Timestamp;
use probative_app::{
    App, BUILTIN_AGENTS, LiveAgent, LiveRequest, Spending, Threshold, as_file, blocking,
};
use probative_core::stats::Bootstrap;
use probative_core::{Disposition, ErrorKind, Result, Verdict};
use probative_history::{ReadOptions, TimeOptions, parse_time};
use probative_replay::Verifying;
use probative_triage::live::{
    ApprovalStatus, Resolution, list_approvals, list_audits, resolve_approval,
};
use probative_triage::{Decision, Entry, HoldOut, StoredEntry};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use crate::evaluations::Paging;
use crate::keys::Scope::{Read, Triage};
use crate::problem::{Answer, Problem};
use crate::requests::{own_agent, within};
use crate::route::{Call, Route};

const CACHE_FOR: Duration = Duration::from_secs(24 * 3600);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TriageBody {
    /// Each has a `finding_id`.
    #[schemars(length(min = 1, max = 1000))]
    findings: Vec<Map<String, Value>>,
    agent: Option<String>,
    /// Takes the agent and the priors from this replay.
    from_replay: Option<String>,
    /// A confidence, or `safe`. Without it, nothing is closed.
    threshold: Option<Value>,
    verify_below: Option<f64>,
    /// Guards a threshold that is a number, as `safe` always is.
    #[serde(default)]
    guard: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ContextBody {
    text: String,
    /// Now, unless given.
    valid_from: Option<String>,
    organization: Option<String>,
    /// With `verdict`, it is a business rule.
    #[serde(default)]
    when: BTreeMap<String, String>,
    verdict: Option<Verdict>,
}

#[derive(Deserialize, JsonSchema)]
struct ApprovalQuery {
    /// `pending` unless given.
    status: Option<ApprovalStatus>,
    /// Lists only the findings that were drawn for an audit.
    audits: Option<bool>,
    #[allow(dead_code, reason = "read as Paging")]
    offset: Option<u32>,
    #[allow(dead_code, reason = "read as Paging")]
    limit: Option<u32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "Resolving")]
struct ResolutionBody {
    /// For a rejection: what it is instead.
    disposition: Option<Disposition>,
    note: Option<String>,
}

async fn triage(call: Call) -> Answer<Json<Value>> {
    let body: TriageBody = call.json()?;
    within(
        Some(body.findings.len()),
        1..=1000,
        "the number of findings",
    )?;
    let threshold = parse_threshold(body.threshold.as_ref())?;
    within(body.verify_below, 0.0..=1.0, "verify_below")?;
    call.visitor
        .run_task(move |app| decide_findings(app, body, threshold))
        .await
}

fn parse_threshold(value: Option<&Value>) -> Answer<Option<Threshold>> {
    let Some(value) = value else {
        return Ok(None);
    };
    if value == "safe" {
        return Ok(Some(Threshold::Safe));
    }
    // Anything else that is no number is refused as one that is out of range.
    let confidence = value.as_f64().unwrap_or(-1.0);
    within(Some(confidence), 0.0..=1.0, "threshold")?;
    Ok(Some(Threshold::At(confidence)))
}

fn live_agent(app: &App, body: &TriageBody) -> Answer<LiveAgent> {
    if let Some(run) = &body.from_replay {
        return Ok(LiveAgent::FromReplay {
            run: run.clone(),
            named: body.agent.clone(),
        });
    }
    let name = body.agent.as_deref().unwrap_or(BUILTIN_AGENTS[0]);
    let choice = own_agent(app, name)?;
    Ok(LiveAgent::Named(Box::new(choice)))
}

/// Writes the findings as JSON Lines, so that they are read just as a user's file is.
fn findings_file(findings: Vec<Map<String, Value>>) -> Result<NamedTempFile> {
    let mut lines = Vec::new();
    for finding in findings {
        serde_json::to_writer(&mut lines, &finding)?;
        lines.push(b'\n');
    }
    as_file("jsonl", &lines)
}

async fn decide_findings(
    app: App,
    body: TriageBody,
    threshold: Option<Threshold>,
) -> Answer<Json<Value>> {
    let agent = live_agent(&app, &body)?;
    let findings = body.findings;
    // Findings with one id get one decision.
    let ids = findings
        .iter()
        .filter_map(|finding| finding.get("finding_id"));
    let repeats = ids.clone().count() - ids.map(Value::to_string).collect::<BTreeSet<_>>().len();
    let findings_sent = findings.len() - repeats;
    let file = blocking(move || findings_file(findings)).await?;
    let request = LiveRequest {
        input: file.path().to_owned().into(),
        read: ReadOptions::default(),
        agent,
        threshold,
        hold_out: HoldOut {
            share: threshold.map_or(0.0, |threshold| threshold.usual_hold_out(body.guard)),
            seed: Bootstrap::default().seed,
        },
        guard: body.guard,
        audit_within: LiveRequest::USUAL_AUDIT_WITHIN,
        cache_for: CACHE_FOR,
        verifying: body
            .verify_below
            .map(|below| Verifying { below, data: None }),
    };
    let mut decisions = Vec::new();
    let keep = |stored: &[Decision]| {
        decisions.extend_from_slice(stored);
        Ok(())
    };
    let outcome = app.triage(request, Spending::default(), keep).await;

    // A finding that failed has a decision that says so. One that was never reached has none.
    let is_short = decisions.len() < findings_sent;
    if let Err(error) = outcome
        && (is_short || error.kind == ErrorKind::Input)
    {
        let path = file.path().to_string_lossy();
        let hide_path = |words: &str| words.replace(&*path, "findings");
        let error = error.map_message(|message| message.map_words(hide_path));
        return Err(Problem::from(error).with("decisions", decisions));
    }
    Ok(Json(json!({"decisions": decisions})))
}

async fn list_context(call: Call) -> Answer<Json<Value>> {
    let paging: Paging = call.query()?;
    let (offset, limit) = paging.range()?;
    let (entries, _) = StoredEntry::all(&call.visitor.store).await?;
    let entries = entries
        .into_iter()
        .filter(|entry| entry.removed_at.is_none())
        .skip(offset as usize)
        .take(limit as usize + 1)
        .collect();
    Ok(Json(paging.page(entries)?))
}

async fn add_context(call: Call) -> Answer<Json<Value>> {
    let body: ContextBody = call.json()?;
    let valid_from = match &body.valid_from {
        Some(time) => parse_time(time, &TimeOptions::default())?,
        None => Timestamp::now(),
    };
    let entry = Entry {
        text: body.text,
        valid_from: Some(valid_from),
        organization: body.organization,
        when: body.when,
        verdict: body.verdict,
    };
    let id = entry.add(&call.visitor.store).await?;
    Ok(Json(json!({"id": id})))
}

async fn remove_context(call: Call) -> Answer<Json<Value>> {
    let store = &call.visitor.store;
    let now = Timestamp::now();
    if !store.remove_context(&call.id, Some(now)).await? {
        return Err(Problem::new(404, "there is no such entry"));
    }
    Ok(Json(json!({"removed": call.id})))
}

async fn approvals(call: Call) -> Answer<Json<Value>> {
    let paging: Paging = call.query()?;
    let query: ApprovalQuery = call.query()?;
    let status = query.status.unwrap_or(ApprovalStatus::Pending);
    let (offset, limit) = paging.range()?;
    let store = &call.visitor.store;
    let approvals = if query.audits == Some(true) {
        list_audits(store, status, offset, limit + 1).await?
    } else {
        list_approvals(store, status, offset, limit + 1).await?
    };
    Ok(Json(paging.page(approvals)?))
}

async fn resolve(status: ApprovalStatus, call: Call) -> Answer<Json<Value>> {
    let body: ResolutionBody = call.json()?;
    let id = call.id;
    let Some(row) = call.visitor.store.approval(&id).await? else {
        return Err(Problem::new(404, "there is no such approval"));
    };
    if row.status != ApprovalStatus::Pending.name() {
        return Err(Problem::new(409, format!("it was {} already", row.status)));
    }
    let resolution = Resolution {
        at: Timestamp::now(),
        disposition: body.disposition,
        note: body.note,
        by: Some(call.visitor.name()),
    };
    call.visitor
        .run_task(move |app| resolve_and_deliver(app, id, status, resolution))
        .await
}

async fn resolve_and_deliver(
    app: App,
    id: String,
    status: ApprovalStatus,
    resolution: Resolution,
) -> Answer<Json<Value>> {
    let has_webhook = app.config.webhook()?.is_some();
    let action = resolve_approval(&app.store, &id, status, resolution, has_webhook).await?;
    app.deliver_outbox().await?;
    app.tell_of_pauses().await?;
    Ok(Json(json!({"id": id, "status": status, "action": action})))
}

pub(super) fn routes() -> Vec<Route> {
    let resolving = |verb: &str, summary, status| {
        Route::new(
            Method::POST,
            format!("/api/v1/approvals/{{id}}/{verb}"),
            Triage,
            summary,
            move |call| resolve(status, call),
        )
        .body::<ResolutionBody>()
    };
    vec![
        Route::new(
            Method::POST,
            "/api/v1/triage",
            Triage,
            "Decide open findings, live",
            triage,
        )
        .body::<TriageBody>(),
        Route::new(
            Method::GET,
            "/api/v1/context",
            Read,
            "List statements and business rules",
            list_context,
        )
        .query::<Paging>(),
        Route::new(
            Method::POST,
            "/api/v1/context",
            Triage,
            "Add a statement or a business rule",
            add_context,
        )
        .body::<ContextBody>()
        .answers(StatusCode::CREATED),
        Route::new(
            Method::DELETE,
            "/api/v1/context/{id}",
            Triage,
            "End an entry now",
            remove_context,
        ),
        Route::new(
            Method::GET,
            "/api/v1/approvals",
            Read,
            "List approvals, oldest first",
            approvals,
        )
        .query::<ApprovalQuery>(),
        resolving(
            "accept",
            "Accept the agent's verdict",
            ApprovalStatus::Accepted,
        ),
        resolving(
            "reject",
            "Reject the agent's verdict",
            ApprovalStatus::Rejected,
        ),
    ]
}
