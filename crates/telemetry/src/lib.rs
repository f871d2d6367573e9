//! Bounded, read-only access to a site's metrics, logs, spans, changes and code.
//!
//! [`Sources`] answers each need from a snapshot folder or a live server. What it cannot give is a [`Missing`], which
//! is never the same as an empty [`Read`].

mod code;
mod live;
mod numbers;
mod settings;
mod snapshot;
mod sources;

use std::ops::Range;

pub use settings::SourceSettings;
pub use sources::{Sources, Subject};

/// In seconds since 1970.
pub type Period = Range<f64>;

#[derive(Debug, Clone)]
pub struct Series {
    pub service: String,
    pub metric: String,
    pub host: Option<String>,
    /// `(time, value)`, in the order of time. Every value is finite.
    pub points: Vec<(f64, f64)>,
}

#[derive(Debug, Clone)]
pub struct LogLine {
    pub time: f64,
    pub host: Option<String>,
    pub level: String,
    pub message: String,
}

#[derive(Debug, Clone)]
pub struct Span {
    pub time: f64,
    /// Each holds its trace's id.
    pub id: String,
    pub parent: Option<String>,
    pub service: String,
    pub operation: String,
    pub millis: f64,
    pub has_failed: bool,
}

#[derive(Debug, Clone)]
pub struct Change {
    pub time: f64,
    pub description: String,
}

#[derive(Debug, Clone)]
pub struct CodeLine {
    pub path: String,
    pub number: usize,
    pub text: String,
}

/// What a source gave.
#[derive(Debug, Clone)]
pub struct Read<T> {
    pub source: String,
    pub rows: Vec<T>,
    /// Whether a limit left rows out.
    pub is_cut: bool,
    /// For logs: the seconds of the period in which the source was recording anything.
    pub recorded_seconds: f64,
}

impl<T> Read<T> {
    pub(crate) fn whole(source: &str, rows: Vec<T>) -> Self {
        Self {
            source: source.to_owned(),
            rows,
            is_cut: false,
            recorded_seconds: 0.0,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Missing {
    pub what: String,
    /// A source that is there failed or ran out of time.
    pub is_unfinished: bool,
}

impl From<String> for Missing {
    fn from(what: String) -> Self {
        Self {
            what,
            is_unfinished: false,
        }
    }
}

impl From<probative_core::Error> for Missing {
    fn from(error: probative_core::Error) -> Self {
        Self {
            what: error.to_string(),
            is_unfinished: true,
        }
    }
}

pub fn seconds(time: jiff::Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

/// To the millisecond.
pub fn timestamp(seconds: f64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond((seconds * 1e3).round() as i64).unwrap_or_default()
}
