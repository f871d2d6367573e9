//! The routes that export, compare and hand over the reports of completed runs.

use axum::Json;
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use probative_app::request::{Resamples, ScoringOptions};
use probative_app::{App, BundleRequest, Change, JobKind, ServerSettings, SignedBundle, blocking};
use probative_bundle::{Bundle, Payload, SigningKey};
use probative_core::text::inert_json;
use probative_report::{Format, Style, render};
use schemars::JsonSchema;
use serde::Deserialize;

use super::runs::{ROOT, path_of};
use crate::Scope::Read;
use crate::costs;
use crate::paging::{CountedPage, Paging};
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

/// The page brings its own policy for its script. This keeps it from acting as the console's origin.
const REPORT_POLICY: &str = "sandbox allow-scripts; frame-ancestors 'self'";

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Exporting")]
struct ExportQuery {
    /// `markdown` unless given.
    #[schemars(extend("enum" = ["markdown", "json", "html", "pdf", "junit", "sarif", null]))]
    format: Option<String>,
    #[serde(default)]
    exclude_latency: bool,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Comparing")]
struct CompareQuery {
    first: String,
    second: String,
    /// `markdown` unless given.
    format: Option<String>,
    #[serde(default)]
    exclude_latency: bool,
    bootstrap_seed: Option<u64>,
    bootstrap_resamples: Option<Resamples>,
}

#[derive(Deserialize, JsonSchema)]
struct TwoRuns {
    first: String,
    second: String,
}

#[derive(JsonSchema)]
#[expect(
    dead_code,
    reason = "it gives the schema of a query that is read in two parts"
)]
struct ChangesQuery {
    #[serde(flatten)]
    runs: TwoRuns,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "Bundling")]
struct BundleBody {
    export_items: bool,
    /// Confirms that the run sent its data to a hosted provider.
    hosted: bool,
}

fn style(format: Option<&str>, exclude_latency: bool) -> Answer<Style> {
    let format = format
        .filter(|format| !format.is_empty())
        .unwrap_or("markdown");
    Ok(Style {
        format: format.parse()?,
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

async fn export(job: JobKind, call: Call) -> Answer<Response> {
    let query: ExportQuery = call.query()?;
    let style = style(query.format.as_deref(), query.exclude_latency)?;
    let run = call.visitor.completed(Some(job), &call.id).await?;
    let cost = costs::of_export(&call.visitor.store, &run, style.format).await?;
    call.visitor.reserve(cost).await?;
    let work = move |app: App| async move {
        let finished = app.finished(run).await?;
        let rendering = app.rendering(&finished, &style).await?;
        Ok(document(style.format, rendering.bytes))
    };
    call.visitor.run_task(work).await
}

fn signing_key(settings: &ServerSettings) -> Answer<SigningKey> {
    let no_key = || {
        Problem::new(
            409,
            "the server has no key to sign with; its operator sets server.signing_key_file or PROBATIVE_SIGNING_KEY",
        )
    };
    if let Some(path) = &settings.signing_key_file {
        let pem = std::fs::read_to_string(path).map_err(|_| no_key())?;
        return Ok(SigningKey::from_pem(&pem)?);
    }
    let shared = std::env::var("PROBATIVE_SIGNING_KEY")
        .ok()
        .filter(|key| !key.trim().is_empty());
    shared.map(SigningKey::Shared).ok_or_else(no_key)
}

async fn bundle(job: JobKind, call: Call) -> Answer<Response> {
    let BundleBody {
        export_items,
        hosted,
    } = call.json()?;
    let run = call.visitor.completed(Some(job), &call.id).await?;
    let key = signing_key(&call.visitor.server.app.config.server)?;
    let cost = costs::of_bundle(&call.visitor.store, &run, export_items).await?;
    call.visitor.reserve(cost).await?;
    let work = move |app: App| async move {
        let SignedBundle { bundle, .. } = app
            .bundle(BundleRequest {
                run: run.id,
                key,
                export_items,
                hosted,
            })
            .await?;
        let text = inert_json(serde_json::to_string_pretty(&bundle)? + "\n");
        Ok(document(Format::Json, text.into()))
    };
    call.visitor.run_task(work).await
}

async fn compare(call: Call) -> Answer<Response> {
    let query: CompareQuery = call.query()?;
    let style = style(query.format.as_deref(), query.exclude_latency)?;
    let first = call.visitor.completed(None, &query.first).await?;
    let second = call.visitor.completed(None, &query.second).await?;
    let cost = costs::of_comparing(&call.visitor.store, &first, &second).await?;
    call.visitor.reserve(cost).await?;
    let bootstrap = ScoringOptions::bootstrap(query.bootstrap_seed, query.bootstrap_resamples);
    let work = move |app: App| async move {
        let comparison = app
            .compare(
                [&first.id, &second.id],
                &Default::default(),
                &Default::default(),
                bootstrap,
            )
            .await?;
        let format = style.format;
        let rendering = blocking(move || render(comparison, &style)).await?;
        Ok(document(format, rendering.bytes))
    };
    call.visitor.run_task(work).await
}

async fn changes(call: Call) -> Answer<Json<CountedPage<Change>>> {
    let runs: TwoRuns = call.query()?;
    let paging: Paging = call.query()?;
    let (offset, limit) = paging.range()?;
    let first = call.visitor.completed(None, &runs.first).await?;
    let second = call.visitor.completed(None, &runs.second).await?;
    let cost = costs::of_comparing(&call.visitor.store, &first, &second).await?;
    call.visitor.reserve(cost).await?;
    let work = move |app: App| async move {
        let changes = app.changes(&first, &second).await?;
        let total = changes.len() as u32;
        let items = changes.into_iter().skip(offset as usize);
        paging.counted_page(items.take(limit as usize).collect(), total)
    };
    call.visitor.run_task(work).await.map(Json)
}

pub(super) fn routes() -> Vec<Route> {
    let mut routes = vec![
        Route::new(
            Method::GET,
            format!("{ROOT}/compare"),
            Read,
            "Compare two runs",
            compare,
        )
        .query::<CompareQuery>(),
        Route::new(
            Method::GET,
            format!("{ROOT}/compare/changes"),
            Read,
            "The findings or cases that only one of two runs got right",
            changes,
        )
        .query::<ChangesQuery>()
        .reply::<CountedPage<Change>>(),
    ];
    for job in JobKind::ALL {
        let summary = "A completed run's report, as it was stored";
        let route = Route::new(
            Method::GET,
            path_of(job, "/{id}/export"),
            Read,
            summary,
            move |call| export(job, call),
        );
        routes.push(route.query::<ExportQuery>());
    }
    // A bundle holds scores, and a verification has none.
    for job in [JobKind::Replay, JobKind::Attack] {
        let summary = "A signed, redacted bundle";
        let route = Route::new(
            Method::POST,
            path_of(job, "/{id}/bundle"),
            Read,
            summary,
            move |call| bundle(job, call),
        );
        routes.push(route.body::<BundleBody>().reply::<Bundle<Payload>>());
    }
    routes
}
