//! The cookie that stands for a key in a browser.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::request::Parts;
use axum::http::{Method, header};
use probative_core::{Result, lock};

use crate::keys::{Claim, random_hex};
use crate::problem::{Answer, Problem};

pub(crate) const COOKIE: &str = "probative_session";
const LIFETIME: Duration = Duration::from_secs(12 * 3600);
const SESSIONS_PER_KEY: usize = 100;

#[derive(Clone)]
pub(crate) struct Session {
    /// The cookie's value.
    pub id: String,
    pub claim: Claim,
    pub csrf_token: String,
    began: Instant,
}

impl Session {
    fn is_current(&self) -> bool {
        self.began.elapsed() < LIFETIME
    }
}

/// The sessions by id. They are kept in memory, so a restart signs everyone out.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, Session>>);

fn session_id(head: &Parts) -> Option<&str> {
    let headers = head.headers.get_all(header::COOKIE).iter();
    let cookies = headers
        .filter_map(|line| line.to_str().ok())
        .flat_map(|line| line.split(';'));
    for cookie in cookies {
        if let Some((COOKIE, id)) = cookie.trim().split_once('=') {
            return Some(id);
        }
    }
    None
}

impl Sessions {
    /// Begins a session for a key that was accepted. If the key has too many already, they all end.
    pub fn begin(&self, claim: Claim) -> Result<Session> {
        let session = Session {
            id: random_hex::<32>()?,
            claim,
            csrf_token: random_hex::<32>()?,
            began: Instant::now(),
        };
        let mut sessions = lock(&self.0);
        let of_this_key = sessions
            .values()
            .filter(|other| other.claim == session.claim);
        if of_this_key.count() >= SESSIONS_PER_KEY {
            sessions.retain(|_, other| other.claim != session.claim);
        }
        sessions.retain(|_, other| other.is_current());
        sessions.insert(session.id.clone(), session.clone());
        Ok(session)
    }

    /// The session that a request's cookie names. A write must also carry the session's token, because another site
    /// can make a browser send the cookie, but cannot read the token.
    pub fn find(&self, head: &Parts) -> Answer<Option<Session>> {
        let named = session_id(head).and_then(|id| lock(&self.0).get(id).cloned());
        let Some(session) = named.filter(Session::is_current) else {
            return Ok(None);
        };
        let token = head.headers.get("x-csrf-token");
        let has_token = token.is_some_and(|token| *token == session.csrf_token);
        if head.method != Method::GET && !has_token {
            let reason = "the X-CSRF-Token header is missing or wrong";
            return Err(Problem::new(403, reason));
        }
        Ok(Some(session))
    }

    /// Ends the session that a request's cookie names, if there is one.
    pub fn end(&self, head: &Parts) -> Answer<()> {
        if let Some(session) = self.find(head)? {
            lock(&self.0).remove(&session.id);
        }
        Ok(())
    }
}
