//! The routes that start, watch, stop, resume and delete runs.

use axum::Json;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use probative_app::request::ResumeRequest;
use probative_app::{Attack, Job, JobKind, Previewed, Replay, for_job};
use probative_store::RunStatus;
use serde_json::{Value, json};

use crate::Scope::{Read, Write};
use crate::evaluations::{Evaluation, Paging};
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

pub(super) const ROOT: &str = "/api/v1/evaluations";
const LONGEST_IDEMPOTENCY_KEY: usize = 200;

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
    call.visitor.describe(run).map(Json)
}

async fn capabilities<J: Job>(call: Call) -> Answer<Json<Value>> {
    let mut known = J::capabilities(&call.visitor.app().await?);
    known.insert("formats".to_owned(), J::FORMATS.into());
    Ok(Json(known.into()))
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
    visitor.describe(run).map(Json)
}

async fn delete(job: JobKind, call: Call) -> Answer<Json<Value>> {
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
    Ok(Json(json!({"deleted": run.id})))
}

fn list(path: String, job: Option<JobKind>) -> Route {
    let list =
        move |call: Call| async move { call.visitor.list(job, call.query()?).await.map(Json) };
    Route::new(Method::GET, path, Read, "List runs, newest first", list).query::<Paging>()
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
        .query::<Paging>(),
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
        preview::<Replay>("How a history is read, the number of calls and their cost"),
        preview::<Attack>("The number of cases and calls, and their cost"),
    ]);
    routes
}
