//! A cause must explain the alert. Each deviation is tested against the alert's symptom, and what passes is ranked.
//!
//! Nothing here does I/O, and nothing but [`verdict`] knows the first conclusion.

pub(crate) mod callees;
pub(crate) mod check;
mod onset;
pub(crate) mod ranking;
mod size;
pub(crate) mod symptom;
pub(crate) mod trial;
pub(crate) mod verdict;

use probative_telemetry::timestamp;

/// A time as the findings write it.
pub(crate) fn clock(time: f64) -> String {
    timestamp(time)
        .strftime("%Y-%m-%d %H:%M:%S UTC")
        .to_string()
}

/// A length of time, in the one unit that suits it.
pub(crate) fn duration(seconds: f64) -> String {
    match seconds.abs() {
        seconds @ ..120.0 => format!("{seconds:.0} s"),
        seconds @ ..7200.0 => format!("{:.0} min", seconds / 60.0),
        seconds => format!("{:.0} h", seconds / 3600.0),
    }
}
