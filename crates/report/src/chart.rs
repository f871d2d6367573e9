//! What a chart shows.

use probative_core::Figure;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chart {
    /// Each series has one figure for each measure.
    Intervals {
        measures: Vec<String>,
        series: Vec<Series>,
    },
    /// `(seconds since 1970, value)`, with a period shaded.
    Timeline {
        label: String,
        points: Vec<(f64, f64)>,
        marked: [f64; 2],
    },
    Bars {
        label: String,
        bars: Vec<(String, f64)>,
    },
    /// Counts, shaded by their share of their row.
    Matrix {
        caption: String,
        columns: Vec<String>,
        rows: Vec<(String, Vec<u64>)>,
    },
    /// Stated confidence against the share that was right.
    Reliability { points: Vec<Point>, answers: u64 },
    /// The share closed against the share of attacks missed.
    TradeOff {
        points: Vec<Point>,
        limit: f64,
        attacks: u64,
    },
    /// Shares over time. Times are seconds since 1970, and `marks` are those at which something happened.
    Course {
        label: String,
        curves: Vec<Curve>,
        limit: Option<f64>,
        marks: Vec<f64>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Curve {
    pub name: String,
    /// `(time, share)`.
    pub points: Vec<(f64, f64)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub figures: Vec<Figure>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub y_range: [f64; 2],
    pub label: Option<String>,
}
