//! The data that sources give.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::measure::Measure;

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
    /// What it measures, where the configuration or the source says. Otherwise only its name tells.
    pub measure: Option<Measure>,
    /// The query that a source wrote by itself to get it.
    pub derivation: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Change {
    pub time: f64,
    pub description: String,
}

/// What a source gave.
#[derive(Debug, Clone)]
pub struct Read<T> {
    pub source: String,
    pub rows: Vec<T>,
    /// Whether a limit left rows out.
    pub is_cut: bool,
}

impl<T> Read<T> {
    pub fn whole(source: &str, rows: Vec<T>) -> Self {
        Self {
            source: source.to_owned(),
            rows,
            is_cut: false,
        }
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

/// The rows that lie in the period. `rows` must be in the order of time.
pub(crate) fn within<'a, T>(rows: &'a [T], period: &Period, time: impl Fn(&T) -> f64) -> &'a [T] {
    let start = rows.partition_point(|row| time(row) < period.start);
    let end = rows.partition_point(|row| time(row) < period.end);
    &rows[start..end.max(start)]
}
