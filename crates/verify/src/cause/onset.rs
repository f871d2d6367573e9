//! The test of onset: a cause changed with the symptom or just before, and was not already so.

use probative_telemetry::Period;

use super::check::{Check, Test};
use super::symptom::Onset;
use super::{clock, duration};
use crate::detect::deviation::Deviation;
use crate::detect::{LATEST_ALERT, TOGETHER};
use crate::signal::{Layer, Mechanism};

/// A cluster's state may harm nobody until an old pod goes, so only one that is older than this was already so.
const OLDEST_STATE: f64 = 6.0 * 3600.0;

/// One source may show a thing so many seconds later than another, since rates are taken over a few minutes.
const REPORTING_LAG: f64 = 180.0;

pub(super) fn check(deviation: &Deviation, symptom: Option<Onset>, window: &Period) -> Check {
    let service = deviation.service();
    let Some(began) = deviation.signal.began else {
        return Check::unanswered(Test::Onset, format!("the time at which {service} changed"));
    };
    let (reference, against) = match symptom {
        Some(onset) => (onset.earliest, "the symptom"),
        None => (window.start, "the alert"),
    };
    let lead = reference - began;
    let order = match lead {
        1.0.. => format!("{} before {against}", duration(lead)),
        ..-1.0 => format!("{} after {against}", duration(lead)),
        _ => format!("together with {against}"),
    };
    let told = format!("{service} changed at {}, {order}", clock(began));
    let doubt = |why: &str| Check::unanswered(Test::Onset, format!("{why}: {told}"));
    let is_state = deviation.signal.layer == Layer::Cluster;
    let fills_up = matches!(
        deviation.signal.mechanism,
        Mechanism::Memory | Mechanism::Disk | Mechanism::Pool
    );
    if began > window.end + TOGETHER {
        return Check::failed(Test::Onset, format!("{told}, when the window had ended"));
    }
    if lead >= TOGETHER {
        let earliest_cause = match symptom {
            _ if is_state => OLDEST_STATE,
            Some(_) => TOGETHER,
            None => LATEST_ALERT,
        };
        return if fills_up && deviation.is_growing {
            doubt("the time at which a growing use became too much")
        } else if lead < earliest_cause {
            doubt("a sign that the symptom began as early")
        } else {
            Check::failed(Test::Onset, format!("{told}, so it was already so"))
        };
    }
    let Some(onset) = symptom else {
        return Check::passed(Test::Onset, told);
    };
    let slack = REPORTING_LAG.max(2.0 * onset.step.max(deviation.step));
    if began <= onset.latest + slack {
        Check::passed(Test::Onset, told)
    } else if is_state || began <= window.start + slack {
        // A pod may have failed before its last restart, and a step in the baseline may date the symptom too early.
        doubt("a sign that it changed before the symptom")
    } else {
        Check::failed(Test::Onset, format!("{told}, too late to be its cause"))
    }
}
