//! Whether days or months come first in a file's dates.

use jiff::Timestamp;
use probative_core::{Error, Message, Result, message, option};
use serde::{Deserialize, Serialize};

/// What a time's text can mean. A date such as 03/04/2026 has two meanings until the rest of the file decides.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum ParsedTime {
    Certain(Timestamp),
    /// A date that is valid only with the day first, such as 13/03/2026.
    DayFirst(Timestamp),
    /// A date that is valid only with the month first, such as 03/13/2026.
    MonthFirst(Timestamp),
    Either {
        day_first: Timestamp,
        month_first: Timestamp,
    },
}

impl ParsedTime {
    /// Whether it lies from 1971 to 2199. Exports write 1970 or the year 1 for "never", and 9999 for "not yet".
    pub(super) fn is_plausible(self) -> bool {
        const SECONDS_IN_YEAR: i64 = 31_556_952;
        let time = match self {
            Self::Certain(time) | Self::DayFirst(time) | Self::MonthFirst(time) => time,
            Self::Either { day_first, .. } => day_first,
        };
        (SECONDS_IN_YEAR..230 * SECONDS_IN_YEAR).contains(&time.as_second())
    }
}

/// Gathers, over a whole file, the evidence for whether days or months come first.
///
/// Each field names the first cell that held a date of its kind.
#[derive(Default)]
pub(crate) struct DateOrder {
    day_first: Option<String>,
    month_first: Option<String>,
    either: Option<String>,
}

impl DateOrder {
    /// `example` names the cell, should it be needed in a message.
    pub fn observe(&mut self, time: ParsedTime, example: impl FnOnce() -> String) {
        let first_of_its_kind = match time {
            ParsedTime::Certain(_) => return,
            ParsedTime::DayFirst(_) => &mut self.day_first,
            ParsedTime::MonthFirst(_) => &mut self.month_first,
            ParsedTime::Either { .. } => &mut self.either,
        };
        first_of_its_kind.get_or_insert_with(example);
    }

    /// The one meaning that the observed dates leave for `time`.
    pub fn settle(&self, time: ParsedTime) -> Result<Timestamp> {
        match (time, &self.day_first, &self.month_first) {
            (ParsedTime::Certain(time), ..) => Ok(time),
            (_, Some(one), Some(other)) => Err(Error::input(message![
                format!("{one} has the day first, but {other} has the month first; "),
                "make the dates alike, and ",
                ask_for_format(),
            ])),
            (ParsedTime::DayFirst(time) | ParsedTime::MonthFirst(time), ..) => Ok(time),
            (ParsedTime::Either { day_first, .. }, Some(_), None) => Ok(day_first),
            (ParsedTime::Either { month_first, .. }, None, Some(_)) => Ok(month_first),
            (ParsedTime::Either { .. }, None, None) => {
                let error =
                    Error::input("the day and month cannot be told apart; ").and(ask_for_format());
                Err(error.at(self.either.as_deref().unwrap_or_default()))
            }
        }
    }
}

fn ask_for_format() -> Message {
    message![
        "say which with ",
        option("time_format"),
        ", such as '%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'"
    ]
}
