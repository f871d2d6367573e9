//! The data that sources give.

use std::collections::BTreeSet;
use std::ops::Range;

const MOST_CODE_LINES: usize = 20;

/// Pairs of a service that calls and the service that it calls.
pub(crate) type Calls = BTreeSet<(String, String)>;

/// Whose log lines are wanted.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    Service(&'a str),
    Host(&'a str),
}

/// A stretch of time, in seconds since 1970.
pub type Period = Range<f64>;

#[derive(Debug, Clone)]
pub struct Series {
    pub service: String,
    pub metric: String,
    pub host: Option<String>,
    /// Pairs of a time and a value, in the order of time. Every value is finite.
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
    /// The span's id, which begins with its trace's id, as `parent` does.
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

impl Read<CodeLine> {
    /// The first few of a search's lines.
    pub(crate) fn first_lines(source: &str, lines: impl Iterator<Item = CodeLine>) -> Self {
        let mut read = Self::whole(source, lines.take(MOST_CODE_LINES + 1).collect());
        read.is_cut = read.rows.len() > MOST_CODE_LINES;
        read.rows.truncate(MOST_CODE_LINES);
        read
    }
}

/// Why there is no data.
#[derive(Debug, Clone)]
pub struct Missing {
    pub what: String,
    /// Whether a source that has such data failed or ran out of time.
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

/// The seconds since 1970.
pub fn seconds(time: jiff::Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

/// The time that many seconds after 1970, to the millisecond.
pub fn timestamp(seconds: f64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond((seconds * 1e3).round() as i64).unwrap_or_default()
}
