//! The routes that start, watch, stop, resume and delete runs.

use axum::Json;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use probative_app::request::ResumeRequest;
use probative_app::{Attack, Job, JobKind, Preview, Previewed, Replay, RunFilter, Verify, for_job};
use probative_store::RunStatus;
use schemars::JsonSchema;
use serde::Deserialize;

use super::replies::Deleted;
use crate::Scope::{Read, Write};
use crate::evaluations::Evaluation;
use crate::paging::{CountedPage, Page, Paging};
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

pub(super) const ROOT: &str = "/api/v1/evaluations";
const LONGEST_IDEMPOTENCY_KEY: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct RunSearch {
    /// A part of the name, id, agent, data or suite, in any letter case.
    search: Option<String>,
    #[schemars(with = "Option<String>")]
    #[schemars(extend("enum" = ["queued", "running", "completed", "failed", "cancelled", null]))]
    status: Option<RunStatus>,
}

#[derive(JsonSchema)]
#[expect(
    dead_code,
    reason = "it gives the schema of a query that is read in two parts"
)]
struct RunsQuery {
    #[serde(flatten)]
    paging: Paging,
    #[serde(flatten)]
    search: RunSearch,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NameBody {
    /// One line of up to 200 bytes, which no other run has.
    name: String,
}

/// The path of one of a job's routes.
pub(super) fn path_of(job: JobKind, rest: &str) -> String {
    format!("{ROOT}/{}{rest}", job.name())
}

fn idempotency_key(call: &Call) -> Answer<Option<&str>> {
    let Some(key) = call.head.headers.get("idempotency-key") else {
        return Ok(None);
    };
    match key.to_str() {
        Ok("") => Ok(None),
        Ok(key) if key.len() <= LONGEST_IDEMPOTENCY_KEY => Ok(Some(key)),
        _ => Err(Problem::new(
            422,
            "an Idempotency-Key is up to 200 ASCII characters",
        )),
    }
}

async fn start<J: Job>(call: Call) -> Answer<Response> {
    let evaluation = call
        .visitor
        .start::<J>(call.json()?, idempotency_key(&call)?)
        .await?;
    let location = path_of(J::KIND, &format!("/{}", evaluation.id));
    Ok(([(header::LOCATION, location)], Json(evaluation)).into_response())
}

async fn resume<J: Job>(call: Call) -> Answer<Json<Evaluation>> {
    call.visitor
        .resume::<J>(&call.id, call.json()?)
        .await
        .map(Json)
}

async fn status(job: Option<JobKind>, call: Call) -> Answer<Json<Evaluation>> {
    let run = call.visitor.run(job, &call.id).await?;
    call.visitor.describe(run).await.map(Json)
}

async fn rename(call: Call) -> Answer<Json<Evaluation>> {
    let visitor = &call.visitor;
    let mut run = visitor.run(None, &call.id).await?;
    let NameBody { name } = call.json()?;
    if run.name.as_ref() != Some(&name) {
        visitor.store.rename_run(&run.id, &name).await?;
        run.name = Some(name);
    }
    visitor.describe(run).await.map(Json)
}

async fn capabilities<J: Job>(call: Call) -> Answer<Json<J::Capabilities>> {
    let app = call.visitor.app().await?;
    Ok(Json(J::capabilities(&app).await?))
}

async fn cancel(job: JobKind, call: Call) -> Answer<Json<Evaluation>> {
    let visitor = &call.visitor;
    let run = visitor.run(Some(job), &call.id).await?;
    let Some(active) = visitor
        .server
        .scheduler
        .active_run(visitor.store.tenant(), &run.id)
    else {
        return Err(
            Problem::new(409, "the run is not going on this server").with("status", run.status)
        );
    };
    active.cancel.cancel();
    visitor.describe(run).await.map(Json)
}

async fn delete(job: JobKind, call: Call) -> Answer<Json<Deleted>> {
    let visitor = &call.visitor;
    let run = visitor.run(Some(job), &call.id).await?;
    let is_unfinished = matches!(run.status, RunStatus::Queued | RunStatus::Running);
    if is_unfinished
        && visitor
            .server
            .scheduler
            .active_run(visitor.store.tenant(), &run.id)
            .is_some()
    {
        return Err(Problem::new(409, "cancel the run first").with("status", run.status));
    }
    visitor.store.delete_run(&run.id).await?;
    Ok(Json(Deleted { deleted: run.id }))
}

async fn list_runs(job: Option<JobKind>, call: Call) -> Answer<Json<Page<Evaluation>>> {
    let RunSearch { search, status } = call.query()?;
    let filter = RunFilter {
        job,
        status,
        search: search.unwrap_or_default(),
    };
    call.visitor.list(&filter, call.query()?).await.map(Json)
}

fn list(path: String, job: Option<JobKind>) -> Route {
    let list = move |call| list_runs(job, call);
    Route::new(Method::GET, path, Read, "List runs, newest first", list)
        .query::<RunsQuery>()
        .reply::<Page<Evaluation>>()
}

fn preview<J: Previewed>(summary: &'static str) -> Route {
    let preview =
        |call: Call| async move { call.visitor.preview::<J>(call.json()?).await.map(Json) };
    Route::new(
        Method::POST,
        path_of(J::KIND, "/preview"),
        Write,
        summary,
        preview,
    )
    .body::<J::Request>()
    .reply::<Preview<J::Details>>()
}

fn of_job<J: Job>() -> Vec<Route> {
    let job = J::KIND;
    let at = |rest| path_of(job, rest);
    let records = move |call: Call| async move {
        call.visitor
            .records(Some(job), &call.id, call.query()?)
            .await
            .map(Json)
    };
    vec![
        Route::new(Method::POST, at(""), Write, "Start a run", start::<J>)
            .answers(StatusCode::ACCEPTED)
            .body::<J::Request>()
            .reply::<Evaluation>(),
        list(at(""), Some(job)),
        Route::new(
            Method::GET,
            at("/capabilities"),
            Read,
            "What the tenant can name in a request",
            capabilities::<J>,
        )
        .reply::<J::Capabilities>(),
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
        )
        .reply::<Deleted>(),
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
            Method::POST,
            at("/{id}/resume"),
            Write,
            "Go on with a run that failed or was stopped",
            resume::<J>,
        )
        .answers(StatusCode::ACCEPTED)
        .body::<ResumeRequest>()
        .reply::<Evaluation>(),
        Route::new(
            Method::GET,
            at("/{id}/decisions"),
            Read,
            "A run's decisions, cases or artifacts",
            records,
        )
        .query::<Paging>()
        .reply::<CountedPage<J::Record>>(),
    ]
}

pub(super) fn routes() -> Vec<Route> {
    let mut routes = Vec::new();
    for job in JobKind::ALL {
        routes.extend(for_job!(job, J => of_job::<J>()));
    }
    routes.extend([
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
            Method::PUT,
            "/api/v1/runs/{id}/name",
            Write,
            "Name a run of any job",
            rename,
        )
        .body::<NameBody>()
        .reply::<Evaluation>(),
        preview::<Replay>("How a history is read, the number of calls and their cost"),
        preview::<Attack>("The number of cases and calls, and their cost"),
        preview::<Verify>("The most probes and calls to the planner"),
    ]);
    routes
}
