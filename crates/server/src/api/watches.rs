//! Following, pausing and resuming watches.

use axum::Json;
use axum::http::Method;
use probative_app::WatchStatus;

use crate::keys::Scope::{Read, Triage};
use crate::paging::Page;
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

fn no_watch() -> Problem {
    Problem::new(404, "that connector is not watched")
}

async fn list(call: Call) -> Answer<Json<Page<WatchStatus>>> {
    let watches = WatchStatus::all(&call.visitor.store).await?;
    Ok(Json(Page::whole(watches)))
}

async fn status(call: Call) -> Answer<Json<WatchStatus>> {
    let watches = WatchStatus::all(&call.visitor.store).await?;
    let named = watches.into_iter().find(|watch| watch.connector == call.id);
    named.map(Json).ok_or_else(no_watch)
}

async fn switch(is_paused: bool, call: Call) -> Answer<Json<WatchStatus>> {
    let by = is_paused.then(|| call.visitor.name());
    if !call
        .visitor
        .store
        .pause_watch(&call.id, by.as_deref())
        .await?
    {
        return Err(no_watch());
    }
    status(call).await
}

pub(super) fn routes() -> Vec<Route> {
    let at = |rest: &str| format!("/api/v1/watches/{{id}}{rest}");
    vec![
        Route::new(
            Method::GET,
            "/api/v1/watches",
            Read,
            "How each watch is doing",
            list,
        )
        .reply::<Page<WatchStatus>>(),
        Route::new(
            Method::GET,
            at(""),
            Read,
            "How the watch of this connector is doing",
            status,
        )
        .reply::<WatchStatus>(),
        Route::new(
            Method::POST,
            at("/pause"),
            Triage,
            "Poll and write nothing until it is resumed",
            |call| switch(true, call),
        )
        .reply::<WatchStatus>(),
        Route::new(
            Method::POST,
            at("/resume"),
            Triage,
            "Let it poll and write again",
            |call| switch(false, call),
        )
        .reply::<WatchStatus>(),
    ]
}
