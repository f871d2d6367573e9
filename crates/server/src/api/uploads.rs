//! Histories that a tenant sends to be replayed.

use axum::Json;
use axum::http::{Method, StatusCode};
use probative_app::blocking;
use probative_core::limits::{MIB, exceeded};
use probative_core::text::excerpt;
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::replies::{Deleted, Stored};
use crate::keys::Scope::Write;
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

/// A tenant's quota, as a number of uploads of the largest size.
const QUOTA: usize = 16;
const FORM_PART: &[u8] = b"content-disposition: form-data";
/// A form's first part begins within so many bytes.
const FORM_PART_WITHIN: usize = 200;
const LONGEST_NAME: usize = 200;
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
const EXTENSIONS: [&str; 6] = ["csv", "tsv", "json", "jsonl", "ndjson", "xlsx"];

#[derive(Deserialize, JsonSchema)]
struct UploadQuery {
    /// The file's name. Its extension tells the format, and a run is listed with it.
    name: Option<String>,
}

fn is_form(body: &[u8]) -> bool {
    let mut opening = body.windows(FORM_PART.len()).take(FORM_PART_WITHIN);
    body.starts_with(b"--") && opening.any(|bytes| bytes.eq_ignore_ascii_case(FORM_PART))
}

/// The extension of the file's name if it is a known one, and otherwise one that suits its first bytes.
fn extension_of(name: &str, body: &[u8]) -> &'static str {
    let name = name.to_lowercase();
    let is_named = |known: &&str| name.ends_with(&format!(".{known}"));
    if let Some(extension) = EXTENSIONS.into_iter().find(is_named) {
        extension
    } else if body.starts_with(ZIP_SIGNATURE) {
        "xlsx"
    } else {
        "txt"
    }
}

/// An id comes from the content, so the same file sent again is the same upload, and takes no more of the quota.
fn upload_id(extension: &str, body: &[u8]) -> String {
    let hash = Sha256::new()
        .chain_update(extension)
        .chain_update(body)
        .finalize();
    hex::encode(&hash[..16])
}

async fn check_quota(call: &Call, id: &str) -> Answer<()> {
    let settings = &call.visitor.server.app.config.server;
    let quota = settings.upload_mib.saturating_mul(MIB * QUOTA);
    let mut total = call.body.len();
    for (other_id, bytes) in call.visitor.store.uploads().await? {
        if other_id != id {
            total += bytes as usize;
        }
    }
    if total > quota {
        let reason = exceeded("what the tenant has uploaded in seven days", quota);
        return Err(Problem::new(413, reason));
    }
    Ok(())
}

async fn upload(call: Call) -> Answer<Json<Stored>> {
    if call.body.is_empty() {
        return Err(Problem::new(422, "the file is empty"));
    }
    if is_form(&call.body) {
        let reason = "the body must be the file itself, not a form; with curl, use --data-binary";
        return Err(Problem::new(422, reason));
    }
    let query: UploadQuery = call.query()?;
    let name = query.name.unwrap_or_default();
    let extension = extension_of(&name, &call.body);
    let body = call.body.clone();
    let hashing =
        move |_| async move { Ok(blocking(move || Ok(upload_id(extension, &body))).await?) };
    let id = call.visitor.run_task(hashing).await?;
    check_quota(&call, &id).await?;
    let store = &call.visitor.store;
    store.add_upload(&id, extension, call.body.into()).await?;
    let name = excerpt(&name, LONGEST_NAME);
    if !name.is_empty() {
        store.name_upload(&id, &name).await?;
    }
    Ok(Json(Stored { id }))
}

async fn delete(call: Call) -> Answer<Json<Deleted>> {
    if !call.visitor.store.delete_upload(&call.id).await? {
        return Err(Problem::new(404, "there is no such upload"));
    }
    Ok(Json(Deleted { deleted: call.id }))
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            Method::POST,
            "/api/v1/uploads",
            Write,
            "Upload a history",
            upload,
        )
        .upload()
        .query::<UploadQuery>()
        .answers(StatusCode::CREATED)
        .reply::<Stored>(),
        Route::new(
            Method::DELETE,
            "/api/v1/uploads/{id}",
            Write,
            "Delete an upload",
            delete,
        )
        .reply::<Deleted>(),
    ]
}
