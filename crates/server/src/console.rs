//! The console's files, and the routes with which it signs in and out.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::Server;
use crate::keys::{self, Claim};
use crate::problem::Answer;
use crate::sessions::{COOKIE, Session};
use crate::visitor::{Visitor, unauthorized};

const ICON: &str = concat!(
    r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8">"#,
    r##"<circle cx="4" cy="4" r="3" fill="#0b5fb3"/></svg>"##
);

struct StaticFile {
    path: &'static str,
    content_type: &'static str,
    text: &'static str,
}

/// A file that `npm run build` wrote to the crate's `console` folder, served under the same name.
macro_rules! console_file {
    ($name:literal, $content_type:expr) => {
        StaticFile {
            path: concat!("/console/", $name),
            content_type: $content_type,
            text: include_str!(concat!("../console/", $name)),
        }
    };
}

const FILES: &[StaticFile] = &[
    StaticFile {
        path: "/",
        content_type: "text/html; charset=utf-8",
        text: include_str!("../console/index.html"),
    },
    StaticFile {
        path: "/favicon.ico",
        content_type: "image/svg+xml",
        text: ICON,
    },
    console_file!("console.css", "text/css; charset=utf-8"),
    console_file!("console.js", "text/javascript; charset=utf-8"),
    console_file!("licenses.md", "text/plain; charset=utf-8"),
];

fn describe(visitor: &Visitor, session: &Session) -> Json<Value> {
    Json(json!({
        "tenant": visitor.store.tenant(),
        "scopes": visitor.scopes,
        "csrf_token": session.csrf_token,
    }))
}

async fn sign_in(State(server): State<Arc<Server>>, head: Parts) -> Answer<Response> {
    let key = keys::bearer(&head);
    let claim = key.and_then(Claim::of).ok_or_else(unauthorized)?;
    let visitor = Visitor::admit(&server, Some(claim.clone())).await?;
    let session = server.sessions.begin(claim)?;
    visitor.audit("sign in", "the console", 200).await;

    let mut cookie = format!("{COOKIE}={}; Path=/; HttpOnly; SameSite=Strict", session.id);
    let origin = head.headers.get(header::ORIGIN);
    if origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:")) {
        cookie += "; Secure";
    }
    let headers = [(header::SET_COOKIE, cookie)];
    Ok((headers, describe(&visitor, &session)).into_response())
}

/// Says who is signed in. That nobody is, is an ordinary answer.
async fn current(State(server): State<Arc<Server>>, head: Parts) -> Answer<Json<Value>> {
    if let Some(session) = server.sessions.find(&head)?
        && let Ok(visitor) = Visitor::admit(&server, Some(session.claim.clone())).await
    {
        return Ok(describe(&visitor, &session));
    }
    Ok(Json(
        json!({"tenant": null, "how": keys::first_key_command()}),
    ))
}

async fn sign_out(State(server): State<Arc<Server>>, head: Parts) -> Answer<Response> {
    server.sessions.end(&head)?;
    let headers = [(header::SET_COOKIE, format!("{COOKIE}=; Path=/; Max-Age=0"))];
    Ok((headers, Json(json!({}))).into_response())
}

pub(crate) fn router() -> Router<Arc<Server>> {
    let session = get(current).post(sign_in).delete(sign_out);
    let mut router = Router::new().route("/console/session", session);
    for file in FILES {
        let serve = async move || ([(header::CONTENT_TYPE, file.content_type)], file.text);
        router = router.route(file.path, get(serve));
    }
    router
}
