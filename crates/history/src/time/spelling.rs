//! Dates that are spelled out in three parts, such as `13.03.2026 00:01` or `March 13th, 2026 at 12:01 AM`.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use regex::{Captures, Regex};

use super::order::ParsedTime;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[expect(
    clippy::expect_used,
    reason = "the pattern is a constant, and every test of this module compiles it"
)]
static SPELLING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?ix-u)^
        (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
        (?P<first>\d{1,4}|[a-z]{3,9}) (?:st|nd|rd|th)? (?P<separator>[-/.\s])\s*
        (?P<middle>\d{1,2}|[a-z]{3,9}) (?:st|nd|rd|th)? [-/.,\s]+
        (?P<last>\d{1,4})\.?
        (?: (?:t|[,@\s]+(?:at\s+)?)
            (?P<hour>\d{1,2}):(?P<minute>\d\d) (?::(?P<second>\d\d) (?:[.,](?P<fraction>\d{1,9})\d*)?)?
            \s*(?:(?P<half>[ap])\.?m\.?)?
            \s*(?P<utc>z|utc|gmt)? \s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)? (?:\s*utc)?
        )?$",
    )
    .expect("a valid pattern")
});

/// The instant of a civil time, by its own offset, else in `zone`, else in UTC.
pub(super) fn in_zone(
    civil: DateTime,
    offset: Option<Offset>,
    zone: Option<&TimeZone>,
) -> Option<Timestamp> {
    match (offset, zone) {
        (None, Some(zone)) => zone.to_timestamp(civil).ok(),
        _ => offset.unwrap_or(Offset::UTC).to_timestamp(civil).ok(),
    }
}

pub(super) fn read(text: &str, zone: Option<&TimeZone>) -> Option<ParsedTime> {
    let text = text.replace(['\u{a0}', '\u{202f}'], " ");
    let parts = SPELLING.captures(&text)?;
    let time = time_of_day(&parts)?;
    let offset = offset(&parts)?;
    let on = |year: &str, month: &str, day: &str| {
        in_zone(date(year, month, day)?.to_datetime(time), offset, zone)
    };
    let is_word = |part: &str| part.starts_with(char::is_alphabetic);

    let first = &parts["first"];
    let middle = &parts["middle"];
    let last = &parts["last"];
    if is_word(first) {
        on(last, first, middle).map(ParsedTime::Certain)
    } else if first.len() == 4 {
        on(first, middle, last).map(ParsedTime::Certain)
    } else if is_word(middle) {
        on(last, middle, first).map(ParsedTime::Certain)
    } else if last.len() == 2 && &parts["separator"] == "-" {
        // 26-03-13 could begin with the year.
        None
    } else {
        match (on(last, middle, first), on(last, first, middle)) {
            (Some(one), Some(other)) if one == other => Some(ParsedTime::Certain(one)),
            (Some(day_first), Some(month_first)) => Some(ParsedTime::Either {
                day_first,
                month_first,
            }),
            (Some(day_first), None) => Some(ParsedTime::DayFirst(day_first)),
            (None, Some(month_first)) => Some(ParsedTime::MonthFirst(month_first)),
            (None, None) => None,
        }
    }
}

fn date(year: &str, month: &str, day: &str) -> Option<Date> {
    let year = match year.len() {
        2 => 2000 + year.parse::<i16>().ok()?,
        4 => year.parse().ok()?,
        _ => return None,
    };
    Date::new(year, month_number(month)?, day.parse().ok()?).ok()
}

fn month_number(text: &str) -> Option<i8> {
    if let Ok(number) = text.parse() {
        return Some(number);
    }
    let name = text.to_lowercase();
    let position = MONTHS.iter().position(|month| month.starts_with(&name))?;
    Some(position as i8 + 1)
}

/// The number in a group of the pattern, or 0 when the text leaves that group out.
fn number(parts: &Captures<'_>, name: &str) -> Option<i8> {
    parts
        .name(name)
        .map_or(Some(0), |digits| digits.as_str().parse().ok())
}

fn time_of_day(parts: &Captures<'_>) -> Option<Time> {
    let hour = match (number(parts, "hour")?, parts.name("half")) {
        (hour @ 1..=12, Some(half)) if half.as_str().eq_ignore_ascii_case("p") => hour % 12 + 12,
        (hour @ 1..=12, Some(_)) => hour % 12,
        (_, Some(_)) => return None,
        (hour, None) => hour,
    };
    let nanos = parts.name("fraction").map_or(Some(0), |digits| {
        format!("{:0<9}", digits.as_str()).parse().ok()
    })?;
    Time::new(
        hour,
        number(parts, "minute")?,
        number(parts, "second")?,
        nanos,
    )
    .ok()
}

/// The offset that the text names, if any; `None` when it names an impossible one.
fn offset(parts: &Captures<'_>) -> Option<Option<Offset>> {
    let Some(sign) = parts.name("sign") else {
        return Some(parts.name("utc").map(|_| Offset::UTC));
    };
    let hours = i32::from(number(parts, "hours")?);
    let minutes = i32::from(number(parts, "minutes")?);
    let direction = if sign.as_str() == "-" { -1 } else { 1 };
    let offset = Offset::from_seconds(direction * (hours * 3600 + minutes * 60)).ok()?;
    Some(Some(offset))
}
