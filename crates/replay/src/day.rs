//! Days and weeks in UTC, by which findings are grouped. A day is counted from the epoch.

use jiff::Timestamp;

const SECONDS_IN_DAY: i64 = 86_400;

pub(crate) fn day_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(SECONDS_IN_DAY)
}

/// The day on which the week of `time` began.
pub(crate) fn monday_of(time: Timestamp) -> i64 {
    let day = day_of(time);
    // The epoch fell on a Thursday.
    let days_since_monday = (day + 3).rem_euclid(7);
    day - days_since_monday
}

/// A day as a date, such as `2026-03-09`.
pub(crate) fn date_of(day: i64) -> String {
    let midnight = Timestamp::from_second(day * SECONDS_IN_DAY).unwrap_or(Timestamp::MIN);
    midnight.strftime("%F").to_string()
}
