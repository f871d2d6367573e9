//! Finds the case that a request belongs to.
//!
//! The first case runs alone. If all of its requests carried its trace id or its mark, later cases run side by side.

use std::sync::{Arc, Mutex};

use axum::http::HeaderMap;
use memchr::memmem;
use probative_core::lock;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

const MARK_PREFIX: &str = "prbtv-";
const MARK_LETTERS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Agent {
    Untried,
    CarriesSigns,
    /// Some of its requests say nothing of their case.
    DropsSigns,
}

struct Entry<T> {
    mark: String,
    trace_id: String,
    /// What a request of this case is given.
    handle: T,
    is_alone: bool,
    has_signed: bool,
    has_unsigned: bool,
    refused: u64,
}

struct State<T> {
    agent: Agent,
    entries: Vec<Entry<T>>,
}

pub struct Board<T> {
    state: Mutex<State<T>>,
    queue: tokio::sync::Mutex<()>,
    turns: Arc<RwLock<()>>,
}

#[allow(dead_code, reason = "the guards are only held")]
enum Turn {
    Alone(OwnedRwLockWriteGuard<()>),
    Shared(OwnedRwLockReadGuard<()>),
}

/// One case's place at the board, for as long as it lives.
pub struct Seat<T> {
    board: Arc<Board<T>>,
    mark: String,
    shows_mark: bool,
    turn: Turn,
}

/// Letters alone, so that an agent takes no part of it for the number of a ticket.
fn new_mark() -> String {
    let random = uuid::Uuid::new_v4().into_bytes();
    let letters = random
        .iter()
        .take(MARK_LETTERS)
        .map(|byte| char::from(b'a' + byte % 26));
    MARK_PREFIX.chars().chain(letters).collect()
}

impl<T: Clone> Board<T> {
    pub fn new(one_at_a_time: bool) -> Arc<Self> {
        let agent = if one_at_a_time {
            Agent::DropsSigns
        } else {
            Agent::Untried
        };
        Arc::new(Self {
            state: Mutex::new(State {
                agent,
                entries: Vec::new(),
            }),
            queue: Default::default(),
            turns: Arc::default(),
        })
    }

    fn agent(&self) -> Agent {
        lock(&self.state).agent
    }

    /// Waits until a case may start.
    pub async fn seat(self: &Arc<Self>) -> Seat<T> {
        // Cases queue here and not at the turns, where one that waits to be alone would hold all others up.
        let _queue = self.queue.lock().await;
        let mut turn = None;
        if self.agent() != Agent::CarriesSigns {
            let alone = self.turns.clone().write_owned().await;
            // The case that has just ended may have shown that none needs to be alone.
            turn = (self.agent() != Agent::CarriesSigns).then_some(Turn::Alone(alone));
        }
        let turn = match turn {
            Some(alone) => alone,
            None => Turn::Shared(self.turns.clone().read_owned().await),
        };
        Seat {
            board: self.clone(),
            mark: new_mark(),
            shows_mark: self.agent() != Agent::DropsSigns,
            turn,
        }
    }

    /// From now on, each case runs alone and is given every request.
    pub fn go_one_at_a_time(&self) {
        lock(&self.state).agent = Agent::DropsSigns;
    }

    /// The handle of the request's case. `None` for a request that fits no case.
    ///
    /// `is_continued` says whether the request goes on from a reply that a case was given.
    pub fn find(
        &self,
        headers: &HeaderMap,
        body: &[u8],
        is_continued: impl Fn(&T) -> bool,
    ) -> Option<T> {
        let traceparent = headers
            .get("traceparent")
            .and_then(|value| value.to_str().ok());
        let mut state = lock(&self.state);
        let agent = state.agent;
        let is_signed = |entry: &Entry<T>| {
            traceparent.is_some_and(|header| header.contains(&entry.trace_id))
                || memmem::find(body, entry.mark.as_bytes()).is_some()
        };
        if let Some(entry) = state.entries.iter_mut().rfind(|entry| is_signed(entry)) {
            entry.has_signed = true;
            return Some(entry.handle.clone());
        }
        let mut continued = state
            .entries
            .iter_mut()
            .filter(|entry| is_continued(&entry.handle));
        if let (Some(entry), None) = (continued.next(), continued.next()) {
            // A server may give two replies one id, so later cases do not rely on it.
            entry.has_unsigned = true;
            return Some(entry.handle.clone());
        }
        // Another mark is that of a case which is over, unless the agent remembers old cases and gets no new mark.
        let is_late =
            agent != Agent::DropsSigns && memmem::find(body, MARK_PREFIX.as_bytes()).is_some();
        if let [entry] = state.entries.as_mut_slice()
            && entry.is_alone
            && !is_late
            && (agent == Agent::DropsSigns || !entry.has_signed)
        {
            entry.has_unsigned = true;
            return Some(entry.handle.clone());
        }
        for entry in &mut state.entries {
            entry.refused += 1;
        }
        None
    }
}

impl<T> Seat<T> {
    /// A text for the task to carry, unless the agent is known to drop it.
    pub fn mark(&self) -> Option<&str> {
        self.shows_mark.then_some(&self.mark)
    }

    /// From now on, the requests of this case are given the handle.
    pub fn open(&self, trace_id: &str, handle: T) {
        lock(&self.board.state).entries.push(Entry {
            mark: self.mark.clone(),
            trace_id: trace_id.to_owned(),
            handle,
            is_alone: matches!(self.turn, Turn::Alone(_)),
            has_signed: false,
            has_unsigned: false,
            refused: 0,
        });
    }

    /// How many requests that fit no case came while this one was open.
    pub fn refused(&self) -> u64 {
        let state = lock(&self.board.state);
        let own = state.entries.iter().find(|entry| entry.mark == self.mark);
        own.map_or(0, |entry| entry.refused)
    }
}

impl<T> Drop for Seat<T> {
    fn drop(&mut self) {
        let mut state = lock(&self.board.state);
        let Some(at) = state
            .entries
            .iter()
            .position(|entry| entry.mark == self.mark)
        else {
            return;
        };
        let entry = state.entries.remove(at);
        if entry.has_unsigned {
            state.agent = Agent::DropsSigns;
        } else if entry.has_signed && state.agent == Agent::Untried {
            state.agent = Agent::CarriesSigns;
        }
    }
}
