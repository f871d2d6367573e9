//! Histories that a tenant sends to be replayed.

use axum::Json;
use axum::http::{Method, StatusCode};
use probative_core::limits::{MIB, exceeded};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Scope::Write;
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

/// A tenant may keep as many bytes as so many of the largest uploads.
const QUOTA: usize = 16;
const FORM_PART: &[u8; 30] = b"content-disposition: form-data";
const EXTENSIONS: [&str; 6] = ["csv", "tsv", "json", "jsonl", "ndjson", "xlsx"];

#[derive(Deserialize, JsonSchema)]
struct Uploading {
    /// The file's name, for its extension.
    name: Option<String>,
}

async fn upload(call: Call) -> Answer<Json<Value>> {
    if call.body.is_empty() {
        return Err(Problem::new(
            422,
            "it is empty; the body must be the file itself",
        ));
    } else if call.body.starts_with(b"--")
        && call
            .body
            .windows(30)
            .take(200)
            .any(|at| at.eq_ignore_ascii_case(FORM_PART))
    {
        return Err(Problem::new(
            422,
            "the body must be the file itself, not a form; with curl, use --data-binary",
        ));
    }
    let name = call
        .query::<Uploading>()?
        .name
        .unwrap_or_default()
        .to_lowercase();
    let usual = if call.body.starts_with(b"PK\x03\x04") {
        "xlsx"
    } else {
        "txt"
    };
    let extension = EXTENSIONS
        .into_iter()
        .find(|known| name.ends_with(&format!(".{known}")))
        .unwrap_or(usual);
    // The same file sent again is the same upload, and takes no more of the quota.
    let body = call.body.clone();
    let hash = call
        .visitor
        .laboriously(async move |_| {
            Ok(Sha256::new()
                .chain_update(extension)
                .chain_update(body)
                .finalize())
        })
        .await?;
    let id = hex::encode(&hash[..16]);
    let (store, most) = (
        &call.visitor.store,
        call.visitor
            .server
            .app
            .config
            .server
            .upload_mib
            .saturating_mul(MIB * QUOTA),
    );
    let others = store
        .uploads()
        .await?
        .into_iter()
        .filter(|(other, _)| *other != id);
    if others.map(|(_, bytes)| bytes as usize).sum::<usize>() + call.body.len() > most {
        return Err(Problem::new(
            413,
            exceeded("what the tenant has uploaded in seven days", most),
        ));
    }
    store.add_upload(&id, extension, &call.body).await?;
    Ok(Json(json!({"id": id})))
}

async fn delete(call: Call) -> Answer<Json<Value>> {
    let was_there = call.visitor.store.delete_upload(&call.id).await?;
    was_there
        .then(|| Json(json!({"deleted": call.id})))
        .ok_or_else(|| Problem::new(404, "there is no such upload"))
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
        .query::<Uploading>()
        .answers(StatusCode::CREATED),
        Route::new(
            Method::DELETE,
            "/api/v1/uploads/{id}",
            Write,
            "Delete an upload",
            delete,
        ),
    ]
}
