//! Times as exports and people write them.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};
use probative_core::text::quoted;
use probative_core::{Error, Result};
use regex::{Captures, Regex};

#[derive(Debug, Clone, Default)]
pub struct TimeOptions {
    /// A strftime pattern, tried before the built-in spellings.
    pub format: Option<String>,
    /// The zone of times that name none. UTC when absent.
    pub zone: Option<TimeZone>,
}

/// What a text can mean. A date such as 03/04/2026 has two readings until the rest of the file decides.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Certain(Timestamp),
    DayFirst(Timestamp),
    MonthFirst(Timestamp),
    Either {
        day_first: Timestamp,
        month_first: Timestamp,
    },
}

const DAY_OR_MONTH_FIX: &str =
    "say which with --time-format, such as '%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'";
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
        (?P<a>\d{1,4}|[a-z]{3,9}) (?:st|nd|rd|th)? (?P<separator>[-/.\s])\s*
        (?P<b>\d{1,2}|[a-z]{3,9}) (?:st|nd|rd|th)? [-/.,\s]+
        (?P<c>\d{1,4})\.?
        (?: (?:t|[,@\s]+(?:at\s+)?)
            (?P<hour>\d{1,2}):(?P<minute>\d\d) (?::(?P<second>\d\d) (?:[.,](?P<fraction>\d{1,9})\d*)?)?
            \s*(?:(?P<half>[ap])\.?m\.?)?
            \s*(?P<utc>z|utc|gmt)? \s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)? (?:\s*utc)?
        )?$",
    )
    .expect("a valid pattern")
});

pub fn parse_zone(text: &str) -> Result<TimeZone> {
    let offset = || {
        BrokenDownTime::parse("%:z", text)
            .or_else(|_| BrokenDownTime::parse("%z", text))
            .ok()?
            .offset()
    };
    TimeZone::get(text)
        .ok()
        .or_else(|| offset().map(TimeZone::fixed))
        .ok_or_else(|| {
            Error::input(format!(
                "{} is not a time zone; use a name such as Europe/Berlin, or +02:00",
                quoted(text)
            ))
        })
}

/// Reads a column of `(place, text)` cells, in which one date may show how the others are to be read.
pub fn parse_times(
    cells: &[(&str, Option<String>)],
    options: &TimeOptions,
) -> Result<Vec<Option<Timestamp>>> {
    let mut order = DateOrder::default();
    let mut readings = Vec::new();
    for (place, text) in cells {
        let unreadable = |text: &str| {
            Error::input(format!(
                "{place}: {} is not a time; write it as 2026-03-13, or see --time-format",
                quoted(text)
            ))
        };
        let reading = text
            .as_deref()
            .map(|text| options.read(text).ok_or_else(|| unreadable(text)))
            .transpose()?;
        reading.inspect(|reading| order.observe(*reading, || (*place).to_owned()));
        readings.push(reading);
    }
    readings
        .into_iter()
        .map(|reading| reading.map(|reading| order.settle(reading)).transpose())
        .collect()
}

/// Reads one time that stands alone, so that no other can say whether its day or its month comes first.
pub fn parse_time(text: &str, options: &TimeOptions) -> Result<Timestamp> {
    match options.read(text) {
        Some(Reading::Certain(time) | Reading::DayFirst(time) | Reading::MonthFirst(time)) => {
            Ok(time)
        }
        Some(Reading::Either { .. }) => Err(Error::input(format!(
            "in {} the day and month cannot be told apart; write it as 2026-03-04",
            quoted(text)
        ))),
        None => Err(Error::input(format!(
            "{} is not a time; write it as 2026-03-13 or 2026-03-13T08:00:00Z",
            quoted(text)
        ))),
    }
}

impl TimeOptions {
    pub(crate) fn read(&self, text: &str) -> Option<Reading> {
        let text = text.trim();
        let reading = match self
            .format
            .as_deref()
            .and_then(|format| self.by_format(format, text))
        {
            Some(time) => Reading::Certain(time),
            None => match text.parse().ok().or_else(|| self.by_digits(text)) {
                Some(time) => Reading::Certain(time),
                // A declared format is the only way to read a date whose order could be wrong.
                None => self.by_spelling(text).filter(|reading| {
                    self.format.is_none() || matches!(reading, Reading::Certain(_))
                })?,
            },
        };
        let (Reading::Certain(time)
        | Reading::DayFirst(time)
        | Reading::MonthFirst(time)
        | Reading::Either {
            day_first: time, ..
        }) = reading;
        // Exports write 1970 or the year 1 for "never", and 9999 for "not yet".
        const YEAR: i64 = 31_556_952;
        (YEAR..230 * YEAR)
            .contains(&time.as_second())
            .then_some(reading)
    }

    fn in_zone(&self, civil: DateTime, offset: Option<Offset>) -> Option<Timestamp> {
        match (offset, &self.zone) {
            (None, Some(zone)) => zone.to_timestamp(civil).ok(),
            _ => offset.unwrap_or(Offset::UTC).to_timestamp(civil).ok(),
        }
    }

    fn by_format(&self, format: &str, text: &str) -> Option<Timestamp> {
        let parts = BrokenDownTime::parse(format, text).ok()?;
        let zoned = || {
            parts
                .to_zoned_datetime()
                .ok()
                .map(|zoned| zoned.timestamp())
        };
        parts
            .to_timestamp()
            .ok()
            .or_else(zoned)
            .or_else(|| self.in_zone(parts.to_datetime().ok()?, None))
    }

    /// Epoch times, told apart by their length, and ISO 8601 without separators.
    fn by_digits(&self, text: &str) -> Option<Timestamp> {
        let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
        if !whole
            .bytes()
            .chain(fraction.bytes())
            .all(|byte| byte.is_ascii_digit() || byte == b'T')
        {
            return None;
        }
        let unit_digits = match whole.len() {
            8 => return self.by_format("%Y%m%d", text),
            14 => return self.by_format("%Y%m%d%H%M%S", text),
            15 if whole.contains('T') => return self.in_zone(text.parse().ok()?, None),
            // As milliseconds, these would lie in the 1970s.
            12 if whole.starts_with("20") => return self.by_format("%Y%m%d%H%M", text),
            9..=10 => 9,
            12..=13 => 6,
            15..=16 => 3,
            18..=19 => 0,
            _ => return None,
        };
        Timestamp::from_nanosecond(
            format!("{whole}{fraction:0<unit_digits$.unit_digits$}")
                .parse()
                .ok()?,
        )
        .ok()
    }

    fn by_spelling(&self, text: &str) -> Option<Reading> {
        let text = text.replace(['\u{a0}', '\u{202f}'], " ");
        let parts = SPELLING.captures(&text)?;
        let (time, offset) = (time_of_day(&parts)?, offset(&parts)?);
        let (a, b, c) = (&parts["a"], &parts["b"], &parts["c"]);
        let on = |year: &str, month: &str, day: &str| {
            let year = match year.len() {
                2 => 2000 + year.parse::<i16>().ok()?,
                4 => year.parse().ok()?,
                _ => return None,
            };
            self.in_zone(
                Date::new(year, month_number(month)?, day.parse().ok()?)
                    .ok()?
                    .to_datetime(time),
                offset,
            )
        };
        let is_word = |part: &str| part.starts_with(char::is_alphabetic);
        if is_word(a) {
            on(c, a, b).map(Reading::Certain)
        } else if a.len() == 4 {
            on(a, b, c).map(Reading::Certain)
        } else if is_word(b) {
            on(c, b, a).map(Reading::Certain)
        } else if c.len() == 2 && &parts["separator"] == "-" {
            // 26-03-13 could begin with the year.
            None
        } else {
            match (on(c, b, a), on(c, a, b)) {
                (Some(one), Some(other)) if one == other => Some(Reading::Certain(one)),
                (Some(day_first), Some(month_first)) => Some(Reading::Either {
                    day_first,
                    month_first,
                }),
                (day_first, month_first) => day_first
                    .map(Reading::DayFirst)
                    .or(month_first.map(Reading::MonthFirst)),
            }
        }
    }
}

fn month_number(text: &str) -> Option<i8> {
    let by_name = || {
        MONTHS
            .iter()
            .position(|month| month.starts_with(&text.to_lowercase()))
            .map(|at| at as i8 + 1)
    };
    text.parse().ok().or_else(by_name)
}

fn number(parts: &Captures<'_>, name: &str) -> Option<i8> {
    parts
        .name(name)
        .map_or(Some(0), |digits| digits.as_str().parse().ok())
}

fn time_of_day(parts: &Captures<'_>) -> Option<Time> {
    let hour = match (number(parts, "hour")?, parts.name("half")) {
        (hour @ 1..=12, Some(half)) => {
            hour % 12
                + if half.as_str().eq_ignore_ascii_case("p") {
                    12
                } else {
                    0
                }
        }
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
    let seconds =
        i32::from(number(parts, "hours")?) * 3600 + i32::from(number(parts, "minutes")?) * 60;
    Offset::from_seconds(if sign.as_str() == "-" {
        -seconds
    } else {
        seconds
    })
    .ok()
    .map(Some)
}

/// Gathers, over a whole file, the evidence for whether days or months come first.
#[derive(Default)]
pub(crate) struct DateOrder {
    day_first: Option<String>,
    month_first: Option<String>,
    either: Option<String>,
}

impl DateOrder {
    /// `example` names the cell, should it be needed in a message.
    pub fn observe(&mut self, reading: Reading, example: impl FnOnce() -> String) {
        let first_of_its_kind = match reading {
            Reading::Certain(_) => return,
            Reading::DayFirst(_) => &mut self.day_first,
            Reading::MonthFirst(_) => &mut self.month_first,
            Reading::Either { .. } => &mut self.either,
        };
        first_of_its_kind.get_or_insert_with(example);
    }

    pub fn settle(&self, reading: Reading) -> Result<Timestamp> {
        match (reading, &self.day_first, &self.month_first) {
            (Reading::Certain(time), ..) => Ok(time),
            (_, Some(one), Some(other)) => Err(Error::input(format!(
                "{one} has the day first, but {other} has the month first; make the dates alike, and {DAY_OR_MONTH_FIX}"
            ))),
            (Reading::DayFirst(time) | Reading::MonthFirst(time), ..) => Ok(time),
            (Reading::Either { day_first, .. }, Some(_), None) => Ok(day_first),
            (Reading::Either { month_first, .. }, None, Some(_)) => Ok(month_first),
            (Reading::Either { .. }, None, None) => Err(Error::input(format!(
                "{}: the day and month cannot be told apart; {DAY_OR_MONTH_FIX}",
                self.either.as_deref().unwrap_or_default()
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str) -> String {
        parse_time(text, &TimeOptions::default())
            .map_or_else(|error| error.to_string(), |time| time.to_string())
    }

    #[test]
    fn usual_spellings_need_no_flag() {
        for text in [
            "2026-03-13T00:01:00Z",
            "2026-03-13 00:01",
            "2026-03-13T00:01:00.0000000",
            "2026-03-12T16:01:00.00-0800",
            "2026-03-13 02:01:00 +02:00",
            "2026-03-13 00:01:00 UTC",
            "2026/03/13 0:01",
            "Mar 13, 2026 @ 00:01:00.000",
            "3/13/2026, 12:01:00.000 AM",
            "3/13/26 12:01\u{202f}am",
            "13.03.2026 00:01",
            "13-Mar-2026 00:01",
            "March 13th, 2026 at 12:01 AM",
            "Fri, 13 Mar 2026 00:01:00 GMT",
            "20260313T000100Z",
            "20260313000100",
            "1773360060",
            "1773360060.000",
            "1773360060000",
            "1773360060000000000",
        ] {
            assert_eq!(read(text), "2026-03-13T00:01:00Z", "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in [
            "",
            "0",
            "46094.5",
            "1.77E+12",
            "26-03-13",
            "2026-02-30",
            "0001-01-01T00:00:00Z",
            "3/13/2026 1:00 EST",
        ] {
            assert!(read(text).contains("is not a time"), "{text}");
        }
        assert!(read("03/04/2026").contains("cannot be told apart"));
    }

    #[test]
    fn a_format_and_a_zone_settle_the_rest() {
        let options = TimeOptions {
            format: Some("%d/%m/%Y %H:%M".into()),
            zone: Some(parse_zone("Europe/Berlin").unwrap()),
        };
        assert_eq!(
            parse_time("03/04/2026 12:00", &options)
                .unwrap()
                .to_string(),
            "2026-04-03T10:00:00Z"
        );
        assert_eq!(
            parse_time("2026-04-03T12:00:00Z", &options)
                .unwrap()
                .to_string(),
            "2026-04-03T12:00:00Z"
        );
        assert!(parse_time("04/13/2026 12:00", &options).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_instant_survives_each_spelling(second in 1_000_000_000i64..4_000_000_000) {
            let time = Timestamp::from_second(second).unwrap();
            for format in ["%s", "%b %-d, %Y @ %H:%M:%S.000", "%Y/%m/%d %-I:%M:%S %p", "%d %B %Y %T"] {
                prop_assert_eq!(read(&time.strftime(format).to_string()), time.to_string());
            }
        }
    }
}
