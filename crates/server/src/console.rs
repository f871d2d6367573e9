//! The console's files, and the cookie that stands for a key in a browser.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use crate::problem::{Answer, Problem};
use crate::visitor::Visitor;
use crate::{Server, keys, lock, route};

const COOKIE: &str = "probative_session";
const LIFETIME: Duration = Duration::from_secs(12 * 3600);
const SESSIONS_PER_KEY: usize = 100;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 9] = [
    (
        "/",
        "text/html; charset=utf-8",
        include_str!("../console/index.html"),
    ),
    ("/console/report.css", "text/css", probative_report::STYLE),
    (
        "/console/console.css",
        "text/css",
        include_str!("../console/console.css"),
    ),
    (
        "/console/main.js",
        SCRIPT,
        include_str!("../console/main.js"),
    ),
    (
        "/console/page.js",
        SCRIPT,
        include_str!("../console/page.js"),
    ),
    (
        "/console/runs.js",
        SCRIPT,
        include_str!("../console/runs.js"),
    ),
    (
        "/console/start.js",
        SCRIPT,
        include_str!("../console/start.js"),
    ),
    (
        "/console/approvals.js",
        SCRIPT,
        include_str!("../console/approvals.js"),
    ),
    (
        "/favicon.ico",
        "image/svg+xml",
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><circle cx="4" cy="4" r="3" fill="#0b5fb3"/></svg>"##,
    ),
];

#[derive(Clone)]
struct Session {
    claim: (String, String),
    csrf_token: String,
    began: Instant,
}

/// They are kept in memory, so a restart signs everyone out.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, Session>>);

fn cookie(head: &Parts) -> Option<&str> {
    let pairs = head
        .headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|line| line.to_str().ok())
        .flat_map(|line| line.split(';'));
    pairs
        .filter_map(|pair| pair.trim().split_once('='))
        .find(|(name, _)| *name == COOKIE)
        .map(|(_, value)| value)
}

impl Sessions {
    /// Another site can make a browser send the cookie, but cannot read the token that every write must also carry.
    fn find(&self, head: &Parts) -> Answer<Option<Session>> {
        let session = cookie(head)
            .and_then(|id| lock(&self.0).get(id).cloned())
            .filter(|session| session.began.elapsed() < LIFETIME);
        let has_token = |session: &Session| {
            head.headers
                .get("x-csrf-token")
                .is_some_and(|token| *token == session.csrf_token)
        };
        match session {
            Some(session) if head.method != Method::GET && !has_token(&session) => Err(
                Problem::new(403, "the X-CSRF-Token header is missing or wrong"),
            ),
            session => Ok(session),
        }
    }

    pub fn claim(&self, head: &Parts) -> Answer<Option<(String, String)>> {
        Ok(self.find(head)?.map(|session| session.claim))
    }
}

fn describe(visitor: &Visitor, session: &Session) -> Json<serde_json::Value> {
    Json(
        json!({"tenant": visitor.store.tenant(), "scopes": visitor.scopes, "csrf_token": session.csrf_token}),
    )
}

async fn sign_in(State(server): State<Arc<Server>>, head: Parts) -> Answer<Response> {
    let claim = route::bearer(&head).and_then(keys::claim);
    let (visitor, id) = (
        Visitor::admit(&server, claim.clone()).await?,
        keys::random_hex::<32>()?,
    );
    let session = Session {
        claim: claim.unwrap_or_default(),
        csrf_token: keys::random_hex::<32>()?,
        began: Instant::now(),
    };
    visitor.audit("sign in", "the console", 200).await;
    let mut sessions = lock(&server.sessions.0);
    let is_crowded = sessions
        .values()
        .filter(|other| other.claim == session.claim)
        .count()
        >= SESSIONS_PER_KEY;
    sessions.retain(|_, other| {
        other.began.elapsed() < LIFETIME && !(is_crowded && other.claim == session.claim)
    });
    sessions.insert(id.clone(), session.clone());
    let is_secure = head
        .headers
        .get(header::ORIGIN)
        .is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = format!(
        "{COOKIE}={id}; Path=/; HttpOnly; SameSite=Strict{}",
        if is_secure { "; Secure" } else { "" }
    );
    Ok(([(header::SET_COOKIE, cookie)], describe(&visitor, &session)).into_response())
}

/// Not being signed in is an ordinary answer here.
async fn current(
    State(server): State<Arc<Server>>,
    head: Parts,
) -> Answer<Json<serde_json::Value>> {
    let session = server.sessions.find(&head)?;
    let visitor = Visitor::admit(&server, session.clone().map(|session| session.claim))
        .await
        .ok();
    Ok(visitor.zip(session).map_or_else(
        || Json(json!({"tenant": null, "how": keys::FIRST_KEY})),
        |(visitor, session)| describe(&visitor, &session),
    ))
}

async fn sign_out(State(server): State<Arc<Server>>, head: Parts) -> Answer<Response> {
    server.sessions.find(&head)?;
    cookie(&head).map(|id| lock(&server.sessions.0).remove(id));
    Ok((
        [(header::SET_COOKIE, format!("{COOKIE}=; Path=/; Max-Age=0"))],
        Json(json!({})),
    )
        .into_response())
}

pub(crate) fn router() -> Router<Arc<Server>> {
    let sessions = Router::new().route(
        "/console/session",
        get(current).post(sign_in).delete(sign_out),
    );
    FILES
        .into_iter()
        .fold(sessions, |router, (path, kind, text)| {
            router.route(
                path,
                get(async move || ([(header::CONTENT_TYPE, kind)], text)),
            )
        })
}
