//! Live triage of the findings in a request or an upload.

use std::collections::BTreeSet;

use axum::Json;
use axum::http::Method;
use probative_app::{
    App, BUILTIN_AGENTS, LiveAgent, LiveRequest, Spending, Threshold, as_file, blocking,
};
use probative_core::limits::{MIB, exceeded};
use probative_core::stats::Bootstrap;
use probative_core::{ErrorKind, Result};
use probative_history::ReadOptions;
use probative_replay::Verifying;
use probative_triage::live::stored_decision;
use probative_triage::{Decision, HoldOut};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use crate::chores::Chore;
use crate::costs;
use crate::keys::Scope::{Read, Triage};
use crate::problem::{Answer, Problem};
use crate::requests::{own_agent, within};
use crate::route::{Call, Route};
use crate::visitor::Visitor;

/// The answer holds every decision, so the file must be small.
const LARGEST_UPLOAD: usize = MIB;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TriageBody {
    /// Each has a `finding_id`.
    #[schemars(length(min = 1, max = 1000))]
    findings: Option<Vec<Map<String, Value>>>,
    /// In place of `findings`: an uploaded file of open findings, of up to 1 MiB.
    upload_id: Option<String>,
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

#[derive(Serialize, JsonSchema)]
struct TriageDecisions {
    decisions: Vec<Decision>,
}

/// The findings of a request, as a file for the reader.
struct Findings {
    file: NamedTempFile,
    /// The number of decisions that they call for. It is not known of an upload.
    expected: Option<usize>,
}

async fn triage(call: Call) -> Answer<Json<TriageDecisions>> {
    let body: TriageBody = call.json()?;
    if body.findings.is_some() == body.upload_id.is_some() {
        return Err(Problem::new(422, "give either `findings` or `upload_id`"));
    }
    let findings = body.findings.as_ref().map(Vec::len);
    within(findings, 1..=1000, "the number of findings")?;
    let threshold = parse_threshold(body.threshold.as_ref())?;
    within(body.verify_below, 0.0..=1.0, "verify_below")?;
    if let Some(id) = &body.upload_id {
        reserve_for_upload(&call.visitor, id).await?;
    }
    let visitor = call.visitor.clone();
    call.visitor
        .run_task(move |app| decide_findings(app, visitor, body, threshold))
        .await
}

/// Refuses an upload that is too large before it is loaded, and takes the memory for reading any other.
async fn reserve_for_upload(visitor: &Visitor, id: &str) -> Answer<()> {
    let upload = visitor.store.size_of_upload(id).await?;
    if upload.is_some_and(|(_, bytes)| bytes > LARGEST_UPLOAD) {
        let reason = exceeded("an upload for live triage", LARGEST_UPLOAD);
        return Err(Problem::new(413, reason));
    }
    let cost = costs::of_reading_upload(&visitor.store, id).await?;
    visitor.reserve(cost).await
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

impl Findings {
    /// Writes the findings as JSON Lines, so that they are read just as a user's file is.
    fn sent(findings: &[Map<String, Value>]) -> Result<Self> {
        let mut lines = Vec::new();
        for finding in findings {
            serde_json::to_writer(&mut lines, finding)?;
            lines.push(b'\n');
        }
        // Findings with one id get one decision.
        let ids = findings
            .iter()
            .filter_map(|finding| finding.get("finding_id"));
        let repeats =
            ids.clone().count() - ids.map(Value::to_string).collect::<BTreeSet<_>>().len();
        Ok(Self {
            file: as_file("jsonl", &lines)?,
            expected: Some(findings.len() - repeats),
        })
    }

    async fn uploaded(app: &App, id: &str) -> Answer<Self> {
        let Some((extension, bytes)) = app.store.upload(id).await? else {
            let reason = "there is no such upload; uploads are kept for seven days";
            return Err(Problem::new(422, reason));
        };
        Ok(Self {
            file: blocking(move || as_file(&extension, &bytes)).await?,
            expected: None,
        })
    }
}

async fn decide_findings(
    app: App,
    visitor: Visitor,
    body: TriageBody,
    threshold: Option<Threshold>,
) -> Answer<Json<TriageDecisions>> {
    let agent = live_agent(&app, &body)?;
    let sent = body.findings.unwrap_or_default();
    let Findings { file, expected } = match &body.upload_id {
        Some(id) => Findings::uploaded(&app, id).await?,
        None => blocking(move || Findings::sent(&sent)).await?,
    };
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
        visitor.wake(Chore::SendWriteBacks);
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
    visitor.wake_webhooks();

    // A finding that failed has a decision that says so. One that was never reached has none.
    let is_short = expected.is_none_or(|expected| decisions.len() < expected);
    if let Err(error) = outcome
        && (is_short || error.kind == ErrorKind::Input)
    {
        let path = file.path().to_string_lossy();
        let hide_path = |words: &str| words.replace(&*path, "findings");
        let error = error.map_message(|message| message.map_words(hide_path));
        return Err(Problem::from(error).with("decisions", decisions));
    }
    Ok(Json(TriageDecisions { decisions }))
}

async fn decision(call: Call) -> Answer<Json<Value>> {
    let bytes = call.visitor.store.size_of_decision(&call.id).await?;
    call.visitor.reserve(costs::of_page(bytes)).await?;
    let stored = stored_decision(&call.visitor.store, &call.id).await?;
    stored
        .map(Json)
        .ok_or_else(|| Problem::new(404, "there is no such decision"))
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
        .body::<TriageBody>()
        .reply::<TriageDecisions>(),
        Route::new(
            Method::GET,
            "/api/v1/triage/{id}",
            Read,
            "A live decision, with its finding",
            decision,
        ),
    ]
}
