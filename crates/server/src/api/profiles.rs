//! The routes that save how an upload is read.

use axum::Json;
use axum::http::Method;
use probative_app::request::{ProfileRequest, parse_body};
use probative_app::{App, SavedProfile};

use super::replies::Deleted;
use crate::Scope::{Read, Write};
use crate::costs;
use crate::paging::Page;
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

const ONE: &str = "/api/v1/profiles/{name}";

async fn list(call: Call) -> Answer<Json<Page<SavedProfile>>> {
    let profiles = call.visitor.app().await?.saved_profiles().await?;
    Ok(Json(Page::whole(profiles)))
}

async fn save(call: Call) -> Answer<Json<SavedProfile>> {
    let request: ProfileRequest = parse_body(call.json()?)?;
    let cost = costs::of_reading_upload(&call.visitor.store, &request.upload_id).await?;
    call.visitor.reserve(cost).await?;
    let name = call.id;
    let work = move |app: App| async move { Ok(app.save_profile(&name, request).await?) };
    call.visitor.run_task(work).await.map(Json)
}

async fn delete(call: Call) -> Answer<Json<Deleted>> {
    if !call.visitor.app().await?.delete_profile(&call.id).await? {
        return Err(Problem::new(404, "no such profile was saved"));
    }
    Ok(Json(Deleted { deleted: call.id }))
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            Method::GET,
            "/api/v1/profiles",
            Read,
            "List the saved profiles",
            list,
        )
        .reply::<Page<SavedProfile>>(),
        Route::new(Method::PUT, ONE, Write, "Save how an upload is read", save)
            .body::<ProfileRequest>()
            .reply::<SavedProfile>(),
        Route::new(Method::DELETE, ONE, Write, "Delete a saved profile", delete).reply::<Deleted>(),
    ]
}
