//! Starting, watching, reading, comparing and handing over runs.

use axum::Json;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use probative_app::{BundleRequest, Job};
use probative_bundle::SigningKey;

use probative_core::text::inert_json;
use probative_report::{Format, Style, render};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Scope::{Read, Write};
use crate::evaluations::{Evaluation, Paging};
use crate::problem::{Answer, Problem};
use crate::requests::{AttackBody, BUILTIN_AGENTS, ReplayBody, VerifyBody, bootstrap};
use crate::route::{Call, Route};

const ROOT: &str = "/api/v1/evaluations";
/// The page brings its own policy for its script. This keeps it from acting as the console's origin.
const REPORT_POLICY: &str = "sandbox allow-scripts; frame-ancestors 'self'";

#[derive(Deserialize, JsonSchema)]
struct Exporting {
    /// `markdown` unless given.
    #[schemars(extend("enum" = ["markdown", "json", "html", "pdf", "junit", "sarif", null]))]
    format: Option<String>,
    #[serde(default)]
    exclude_latency: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Comparing {
    first: String,
    second: String,
    /// `markdown` unless given.
    format: Option<String>,
    #[serde(default)]
    exclude_latency: bool,
    bootstrap_seed: Option<u64>,
    bootstrap_resamples: Option<u32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct Bundling {
    export_items: bool,
    /// Confirms that the run sent its data to a hosted provider.
    hosted: bool,
}

fn style(call: &Call) -> Answer<Style> {
    let Exporting {
        format,
        exclude_latency,
    } = call.query()?;
    Ok(Style {
        format: format
            .as_deref()
            .filter(|format| !format.is_empty())
            .unwrap_or("markdown")
            .parse()?,
        exclude_latency,
        fonts: Vec::new(),
    })
}

fn document(format: Format, bytes: Vec<u8>) -> Response {
    let kind = match format {
        Format::Markdown => "text/markdown; charset=utf-8",
        Format::Json => "application/json",
        Format::Html => "text/html; charset=utf-8",
        Format::Pdf => "application/pdf",
        Format::Junit => "application/xml",
        Format::Sarif => "application/sarif+json",
    };
    (
        [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, REPORT_POLICY),
        ],
        bytes,
    )
        .into_response()
}

async fn start(job: Job, call: Call) -> Answer<Response> {
    let key = call
        .head
        .headers
        .get("idempotency-key")
        .map(|key| key.to_str().ok().filter(|key| key.len() <= 200));
    let key = key
        .map(|key| {
            key.ok_or_else(|| Problem::new(422, "an Idempotency-Key is up to 200 ASCII characters"))
        })
        .transpose()?;
    let evaluation = json!(
        call.visitor
            .start(job, call.json()?, key.filter(|key| !key.is_empty()))
            .await?
    );
    Ok((
        [(
            header::LOCATION,
            format!(
                "{ROOT}/{}/{}",
                job.name(),
                evaluation["id"].as_str().unwrap_or_default()
            ),
        )],
        Json(evaluation),
    )
        .into_response())
}

async fn status(job: Option<Job>, call: Call) -> Answer<Json<Evaluation>> {
    call.visitor
        .describe(call.visitor.run(job, &call.id).await?)
        .map(Json)
}

async fn capabilities(job: Job, call: Call) -> Answer<Json<Value>> {
    let app = call.visitor.app().await?;
    let builtin = BUILTIN_AGENTS
        .iter()
        .filter(|_| job == Job::Replay)
        .map(|name| (*name).to_owned());
    let mut known = json!({"agents": builtin.chain(app.config.agent_names()).collect::<Vec<_>>(), "formats": ["markdown", "json", "html", "pdf"]});
    match job {
        Job::Replay => {
            known["connectors"] = app
                .config
                .connectors
                .iter()
                .map(|(name, entry)| json!({"id": name, "type": entry.kind_name()}))
                .collect();
            known["upload_mib"] = app.config.server.upload_mib.into();
        }
        Job::Attack => {
            known["suites"] = json!(probative_suite::BUILTIN.map(|(name, _)| name));
            known["formats"] = json!(["markdown", "json", "html", "pdf", "junit", "sarif"]);
        }
        Job::Verify => {
            known["sources"] = app
                .config
                .sources()
                .map(|(name, entry)| json!({"id": name, "type": entry.kind_name()}))
                .collect()
        }
    }
    Ok(Json(known))
}

async fn export(job: Job, call: Call) -> Answer<Response> {
    let (style, run) = (
        style(&call)?,
        call.visitor.completed(Some(job), &call.id).await?,
    );
    call.visitor
        .laboriously(async move |app| {
            Ok(document(
                style.format,
                app.rendering(&app.finished(run).await?, &style)
                    .await?
                    .bytes,
            ))
        })
        .await
}

async fn cancel(job: Job, call: Call) -> Answer<Json<Evaluation>> {
    let run = call.visitor.run(Some(job), &call.id).await?;
    let going = call
        .visitor
        .server
        .scheduler
        .going(call.visitor.store.tenant(), &run.id);
    going
        .ok_or_else(|| {
            Problem::new(409, "the run is not going on this server").with("status", run.status)
        })?
        .cancel
        .cancel();
    call.visitor.describe(run).map(Json)
}

async fn delete(job: Job, call: Call) -> Answer<Json<Value>> {
    let run = call.visitor.run(Some(job), &call.id).await?;
    if matches!(run.status.name(), "queued" | "running")
        && call
            .visitor
            .server
            .scheduler
            .going(call.visitor.store.tenant(), &run.id)
            .is_some()
    {
        return Err(Problem::new(409, "cancel the run first").with("status", run.status));
    }
    call.visitor.store.delete_run(&run.id).await?;
    Ok(Json(json!({"deleted": run.id})))
}

async fn bundle(job: Job, call: Call) -> Answer<Response> {
    let (
        Bundling {
            export_items,
            hosted,
        },
        run,
    ) = (
        call.json()?,
        call.visitor.completed(Some(job), &call.id).await?.id,
    );
    let no_key = || {
        Problem::new(
            409,
            "the server has no key to sign with; its operator sets server.signing_key_file or PROBATIVE_SIGNING_KEY",
        )
    };
    let key = match &call.visitor.server.app.config.server.signing_key_file {
        Some(path) => SigningKey::from_pem(&std::fs::read_to_string(path).map_err(|_| no_key())?)?,
        None => SigningKey::Shared(
            std::env::var("PROBATIVE_SIGNING_KEY")
                .ok()
                .filter(|key| !key.trim().is_empty())
                .ok_or_else(no_key)?,
        ),
    };
    call.visitor
        .laboriously(async move |app| {
            let probative_app::SignedBundle { bundle, .. } = app
                .bundle(BundleRequest {
                    run,
                    key,
                    export_items,
                    hosted,
                })
                .await?;
            Ok(document(
                Format::Json,
                inert_json(serde_json::to_string_pretty(&bundle)? + "\n").into(),
            ))
        })
        .await
}

async fn compare(call: Call) -> Answer<Response> {
    let Comparing {
        first,
        second,
        format,
        exclude_latency,
        bootstrap_seed,
        bootstrap_resamples,
    } = call.query()?;
    let style = Style {
        format: format.as_deref().unwrap_or("markdown").parse()?,
        exclude_latency,
        fonts: Vec::new(),
    };
    let (runs, bootstrap) = (
        [
            call.visitor.completed(None, &first).await?.id,
            call.visitor.completed(None, &second).await?.id,
        ],
        bootstrap(bootstrap_seed, bootstrap_resamples)?,
    );
    call.visitor
        .laboriously(async move |app| {
            let comparison = app
                .compare(
                    [&runs[0], &runs[1]],
                    &Default::default(),
                    &Default::default(),
                    bootstrap,
                )
                .await?;
            Ok(document(style.format, render(comparison, &style)?.bytes))
        })
        .await
}

async fn preview(call: Call) -> Answer<Json<Value>> {
    let body: ReplayBody = call.json()?;
    call.visitor
        .laboriously(async move |app| {
            Ok(Json(json!(
                body.with_history(&app, async |request| app
                    .preview(request, Default::default())
                    .await)
                    .await?
            )))
        })
        .await
}

fn list(path: String, job: Option<Job>) -> Route {
    Route::new(
        Method::GET,
        path,
        Read,
        "List runs, newest first",
        move |call: Call| async move { call.visitor.list(job, call.query()?).await.map(Json) },
    )
    .query::<Paging>()
}

fn of_job(job: Job) -> Vec<Route> {
    let at = |rest: &str| format!("{ROOT}/{}{rest}", job.name());
    let starting = Route::new(Method::POST, at(""), Write, "Start a run", move |call| {
        start(job, call)
    })
    .answers(StatusCode::ACCEPTED)
    .reply::<Evaluation>();
    let records = move |call: Call| async move {
        call.visitor
            .records(Some(job), &call.id, call.query()?)
            .await
            .map(Json)
    };
    let mut routes = vec![
        [
            Route::body::<ReplayBody>,
            Route::body::<AttackBody>,
            Route::body::<VerifyBody>,
        ][job as usize](starting),
        list(at(""), Some(job)),
        Route::new(
            Method::GET,
            at("/capabilities"),
            Read,
            "What the tenant can name in a request",
            move |call| capabilities(job, call),
        ),
        Route::new(
            Method::GET,
            at("/{id}"),
            Read,
            "A run's status and progress",
            move |call| status(Some(job), call),
        )
        .reply::<Evaluation>(),
        Route::new(
            Method::DELETE,
            at("/{id}"),
            Write,
            "Delete a run",
            move |call| delete(job, call),
        ),
        Route::new(
            Method::POST,
            at("/{id}/cancel"),
            Write,
            "Cancel a run",
            move |call| cancel(job, call),
        )
        .answers(StatusCode::ACCEPTED)
        .reply::<Evaluation>(),
        Route::new(
            Method::GET,
            at("/{id}/export"),
            Read,
            "A completed run's report, as it was stored",
            move |call| export(job, call),
        )
        .query::<Exporting>(),
        Route::new(
            Method::GET,
            at("/{id}/decisions"),
            Read,
            "A run's decisions, cases or artifacts",
            records,
        )
        .query::<Paging>(),
    ];
    let bundling = Route::new(
        Method::POST,
        at("/{id}/bundle"),
        Read,
        "A signed, redacted bundle",
        move |call| bundle(job, call),
    );
    routes.extend((job != Job::Verify).then(|| bundling.body::<Bundling>()));
    routes
}

pub(super) fn routes() -> Vec<Route> {
    let shared = [
        list(ROOT.to_owned(), None),
        Route::new(
            Method::GET,
            "/api/v1/runs/{id}",
            Read,
            "The status of a run of any job",
            |call| status(None, call),
        )
        .reply::<Evaluation>(),
        Route::new(
            Method::GET,
            format!("{ROOT}/compare"),
            Read,
            "Compare two runs",
            compare,
        )
        .query::<Comparing>(),
        Route::new(
            Method::POST,
            format!("{ROOT}/replay/preview"),
            Write,
            "How a history is read, and the number of calls",
            preview,
        )
        .body::<ReplayBody>(),
    ];
    [Job::Replay, Job::Attack, Job::Verify]
        .into_iter()
        .flat_map(of_job)
        .chain(shared)
        .collect()
}
