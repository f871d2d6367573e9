//! Times as exports and people write them.

mod order;
mod spelling;

use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};

use self::spelling::in_zone;

pub(crate) use self::order::{DateOrder, ParsedTime};

#[derive(Debug, Clone, Default)]
pub struct TimeOptions {
    /// A strftime pattern, tried before the built-in spellings.
    pub format: Option<String>,
    /// The zone of times that name none. UTC when absent.
    pub zone: Option<TimeZone>,
}

/// Reads a zone's name, such as `Europe/Berlin`, or a fixed offset, such as `+02:00`.
pub fn parse_zone(text: &str) -> Result<TimeZone> {
    if let Ok(zone) = TimeZone::get(text) {
        return Ok(zone);
    }
    let parts = BrokenDownTime::parse("%:z", text).or_else(|_| BrokenDownTime::parse("%z", text));
    match parts.ok().and_then(|parts| parts.offset()) {
        Some(offset) => Ok(TimeZone::fixed(offset)),
        None => Err(Error::input(format!(
            "{} is not a time zone; use a name such as Europe/Berlin, or +02:00",
            quoted(text)
        ))),
    }
}

/// Reads a column of `(place, text)` cells, in which one date may show how the others are to be read.
pub fn parse_times(
    cells: &[(impl std::fmt::Display, Option<String>)],
    options: &TimeOptions,
) -> Result<Vec<Option<Timestamp>>> {
    let mut order = DateOrder::default();
    let mut times = Vec::new();
    for (place, text) in cells {
        let Some(text) = text else {
            times.push(None);
            continue;
        };
        let Some(time) = options.read(text) else {
            let error = Error::input(message![
                format!(
                    "{} is not a time; write it as 2026-03-13, or see ",
                    quoted(text)
                ),
                option("time_format"),
            ]);
            return Err(error.at(place));
        };
        order.observe(time, || place.to_string());
        times.push(Some(time));
    }
    let settle = |time: Option<ParsedTime>| time.map(|time| order.settle(time)).transpose();
    times.into_iter().map(settle).collect()
}

/// Reads one time that stands alone, so that no other can say whether its day or its month comes first.
pub fn parse_time(text: &str, options: &TimeOptions) -> Result<Timestamp> {
    match options.read(text) {
        Some(
            ParsedTime::Certain(time) | ParsedTime::DayFirst(time) | ParsedTime::MonthFirst(time),
        ) => Ok(time),
        Some(ParsedTime::Either { .. }) => Err(Error::input(format!(
            "in {} the day and month cannot be told apart; write it as 2026-03-04",
            quoted(text)
        ))),
        None => Err(Error::input(format!(
            "{} is not a time; write it as 2026-03-13 or 2026-03-13T08:00:00Z",
            quoted(text)
        ))),
    }
}

/// Whether a text is one of the times that exports write for "never" or "not yet", such as the year 1.
pub(crate) fn means_never(text: &str) -> bool {
    const YEARS: [&str; 9] = [
        "0000", "0001", "1601", "1753", "1899", "1900", "1969", "1970", "9999",
    ];
    /// The first second of the year 1, counted from 1970.
    const YEAR_ONE: &str = "-62135596800";
    let numbers = text.split(|c: char| !c.is_ascii_digit());
    let mut date = numbers.filter(|number| !number.is_empty()).take(3);
    let is_a_date = text.parse::<f64>().is_err();
    matches!(text, "0" | "0.0" | "-1")
        || text.starts_with(YEAR_ONE)
        || (is_a_date && date.any(|number| YEARS.contains(&number)))
}

impl TimeOptions {
    pub(crate) fn read(&self, text: &str) -> Option<ParsedTime> {
        let text = text.trim();
        let time = match self.read_certain(text) {
            Some(time) => ParsedTime::Certain(time),
            None => spelling::read(text, self.zone.as_ref())?,
        };
        // Once a format is declared, it is the only way to read a date whose order could be wrong.
        if self.format.is_some() && !matches!(time, ParsedTime::Certain(_)) {
            return None;
        }
        time.is_plausible().then_some(time)
    }

    /// Reads the forms that have one meaning: the declared format, ISO 8601 and plain digits.
    fn read_certain(&self, text: &str) -> Option<Timestamp> {
        if let Some(format) = &self.format
            && let Some(time) = self.by_format(format, text)
        {
            return Some(time);
        }
        text.parse().ok().or_else(|| self.by_digits(text))
    }

    fn by_format(&self, format: &str, text: &str) -> Option<Timestamp> {
        let parts = BrokenDownTime::parse(format, text).ok()?;
        if let Ok(time) = parts.to_timestamp() {
            return Some(time);
        }
        if let Ok(zoned) = parts.to_zoned_datetime() {
            return Some(zoned.timestamp());
        }
        in_zone(parts.to_datetime().ok()?, None, self.zone.as_ref())
    }

    /// Reads epoch times, told apart by their length, and ISO 8601 without separators.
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
            15 if whole.contains('T') => {
                return in_zone(text.parse().ok()?, None, self.zone.as_ref());
            }
            // As milliseconds, these would lie in the 1970s.
            12 if whole.starts_with("20") => return self.by_format("%Y%m%d%H%M", text),
            9..=10 => 9,
            12..=13 => 6,
            15..=16 => 3,
            18..=19 => 0,
            _ => return None,
        };
        let nanoseconds = format!("{whole}{fraction:0<unit_digits$.unit_digits$}");
        Timestamp::from_nanosecond(nanoseconds.parse().ok()?).ok()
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
