//! Live triage and its context.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::http::{Method, StatusCode};
use jiff::Timestamp;
use probative_app::{
    App, BUILTIN_AGENTS, LiveAgent, LiveRequest, Spending, Threshold, as_file, blocking,
};
use probative_core::stats::Bootstrap;
use probative_core::{ErrorKind, Result, Verdict};
use probative_history::{ReadOptions, TimeOptions, parse_time};
use probative_replay::Verifying;
use probative_triage::live::stored_decision;
use probative_triage::{Decision, Entry, HoldOut, StoredEntry};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use crate::keys::Scope::{Read, Triage};
use crate::paging::Paging;
use crate::problem::{Answer, Problem};
use crate::requests::{own_agent, within};
use crate::route::{Call, Route};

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
        read: ReadOptions::default(),
        agent,
        threshold,
        hold_out: HoldOut {
            share: threshold.map_or(0.0, |threshold| threshold.usual_hold_out(body.guard)),
            seed: Bootstrap::default().seed,
        },
        guard: body.guard,
        audit_within: LiveRequest::USUAL_AUDIT_WITHIN,
        cache_for: LiveRequest::USUAL_CACHE_FOR,
        verifying: body
            .verify_below
            .map(|below| Verifying { below, data: None }),
    };
    let mut decisions = Vec::new();
    let keep = |stored: &[Decision]| {
        decisions.extend_from_slice(stored);
        Ok(())
    };
    let outcome = app
        .triage(
            file.path().to_owned().into(),
            request,
            Spending::default(),
            keep,
        )
        .await;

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

async fn decision(call: Call) -> Answer<Json<Value>> {
    let stored = stored_decision(&call.visitor.store, &call.id).await?;
    stored
        .map(Json)
        .ok_or_else(|| Problem::new(404, "there is no such decision"))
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
    Ok(Json(json!(paging.page(entries)?)))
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
    let id = entry.add(&call.visitor.store, &call.visitor.name()).await?;
    Ok(Json(json!({"id": id})))
}

async fn remove_context(call: Call) -> Answer<Json<Value>> {
    let store = &call.visitor.store;
    let now = Timestamp::now();
    if !store
        .remove_context(&call.id, Some(now), &call.visitor.name())
        .await?
    {
        return Err(Problem::new(404, "there is no such entry"));
    }
    Ok(Json(json!({"removed": call.id})))
}

pub(super) fn routes() -> Vec<Route> {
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
            "/api/v1/triage/{id}",
            Read,
            "A live decision, with its finding",
            decision,
        ),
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
    ]
}
