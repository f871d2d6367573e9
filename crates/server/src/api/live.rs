//! Live triage, its context and its approvals.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::http::{Method, StatusCode};
use jiff::Timestamp;
use probative_app::{LiveAgent, LiveRequest, Threshold};
use probative_core::stats::Bootstrap;
use probative_core::{Disposition, ErrorKind, Verdict};
use probative_history::parse_time;
use probative_replay::Verifying;
use probative_triage::live::{ApprovalStatus, Resolution, list_approvals, resolve_approval};
use probative_triage::{Decision, Entry, HoldOut, StoredEntry};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Scope::{Read, Triage};
use crate::evaluations::Paging;
use crate::problem::{Answer, Problem};
use crate::requests::{BUILTIN_AGENTS, as_file, own_agent, within};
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
    #[allow(dead_code, reason = "read as Paging")]
    offset: Option<u32>,
    #[allow(dead_code, reason = "read as Paging")]
    limit: Option<u32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct Resolving {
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
    let (threshold, share) = match &body.threshold {
        None => (None, 0.0),
        Some(word) if word == "safe" => (Some(Threshold::Safe), 0.05),
        Some(number) => (
            within(number.as_f64().or(Some(-1.0)), 0.0..=1.0, "threshold")?.map(Threshold::At),
            0.0,
        ),
    };
    let verifying = within(body.verify_below, 0.0..=1.0, "verify_below")?
        .map(|below| Verifying { below, data: None });
    call.visitor
        .laboriously(async move |app| {
            let agent = match body.from_replay {
                Some(run) => LiveAgent::FromReplay {
                    run,
                    named: body.agent,
                },
                None => LiveAgent::Named(
                    own_agent(
                        &app,
                        Some(body.agent.as_deref().unwrap_or(BUILTIN_AGENTS[0])),
                    )?
                    .into(),
                ),
            };
            let file = as_file(
                "jsonl",
                body.findings
                    .iter()
                    .map(|finding| format!("{}\n", json!(finding)))
                    .collect::<String>()
                    .as_bytes(),
            )?;
            let (hold_out, cache_for) = (
                HoldOut {
                    share,
                    seed: Bootstrap::default().seed,
                },
                Duration::from_secs(24 * 3600),
            );
            let request = LiveRequest {
                input: file.path().to_owned().into(),
                read: Default::default(),
                agent,
                threshold,
                hold_out,
                cache_for,
                verifying,
            };
            let mut decisions: Vec<Decision> = Vec::new();
            let keep = |some: &[Decision]| {
                decisions.extend_from_slice(some);
                Ok(())
            };
            let (outcome, path) = (
                app.triage(request, Default::default(), keep).await,
                file.path().to_string_lossy(),
            );
            // A finding that failed has a decision that says so. One that was never reached has none.
            let is_short = decisions.len() < body.findings.len();
            match outcome
                .err()
                .filter(|error| is_short || error.kind == ErrorKind::Input)
            {
                Some(error) => {
                    let error = error.map_message(|message| {
                        message.map_words(|words| words.replace(&*path, "findings"))
                    });
                    Err(Problem::from(error).with("decisions", decisions))
                }
                None => Ok(Json(json!({"decisions": decisions}))),
            }
        })
        .await
}

async fn list_context(call: Call) -> Answer<Json<Value>> {
    let paging: Paging = call.query()?;
    let ((offset, limit), (entries, _)) = (
        paging.range()?,
        StoredEntry::all(&call.visitor.store).await?,
    );
    paging
        .page(
            entries
                .into_iter()
                .filter(|entry| entry.removed_at.is_none())
                .skip(offset as usize)
                .take(limit as usize + 1)
                .collect(),
        )
        .map(Json)
}

async fn add_context(call: Call) -> Answer<Json<Value>> {
    let ContextBody {
        text,
        valid_from,
        organization,
        when,
        verdict,
    } = call.json()?;
    let valid_from = Some(valid_from.map_or(Ok(Timestamp::now()), |time| {
        parse_time(&time, &Default::default())
    })?);
    Ok(Json(
        json!({"id": Entry::add_all(&call.visitor.store, &[Entry { text, valid_from, organization, when, verdict }]).await?.concat()}),
    ))
}

async fn remove_context(call: Call) -> Answer<Json<Value>> {
    let was_there = call
        .visitor
        .store
        .remove_context(&call.id, Some(Timestamp::now()))
        .await?;
    was_there
        .then(|| Json(json!({"removed": call.id})))
        .ok_or_else(|| Problem::new(404, "there is no such entry"))
}

async fn approvals(call: Call) -> Answer<Json<Value>> {
    let (paging, status) = (
        call.query::<Paging>()?,
        call.query::<ApprovalQuery>()?
            .status
            .unwrap_or(ApprovalStatus::Pending),
    );
    let (offset, limit) = paging.range()?;
    paging
        .page(list_approvals(&call.visitor.store, status, offset, limit + 1).await?)
        .map(Json)
}

async fn resolve(status: ApprovalStatus, call: Call) -> Answer<Json<Value>> {
    let (Resolving { disposition, note }, id) = (call.json()?, call.id);
    match call.visitor.store.approval(&id).await? {
        None => return Err(Problem::new(404, "there is no such approval")),
        Some(row) if row.status != ApprovalStatus::Pending.name() => {
            return Err(Problem::new(409, format!("it was {} already", row.status)));
        }
        Some(_) => {}
    }
    call.visitor
        .laboriously(async move |app| {
            let resolution = Resolution {
                at: Timestamp::now(),
                disposition,
                note,
            };
            let action = resolve_approval(
                &app.store,
                &id,
                status,
                resolution,
                app.config.webhook()?.is_some(),
            )
            .await?;
            app.deliver_outbox().await?;
            Ok(Json(json!({"id": id, "status": status, "action": action})))
        })
        .await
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
        .body::<Resolving>()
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
