//! Reads waivers, and keeps those that still hold.

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_suite::{Waiver, Waivers};

use crate::App;
use crate::config::read_text;

pub fn read_waivers(path: &Path) -> Result<Vec<Waiver>> {
    Waivers::parse(&read_text(path)?).map_err(|error| error.at(path.display()))
}

/// Refuses a waiver that does not say why, or until when.
fn last_day(waiver: &Waiver) -> Result<Date> {
    let refuse =
        |fault: String| Error::input(format!("the waiver of {} {fault}", quoted(&waiver.case)));
    if waiver.reason.trim().is_empty() {
        return Err(refuse("needs a reason".to_owned()));
    }
    waiver.expires.trim().parse().map_err(|_| {
        refuse(format!(
            "expires on {}; write the day as 2027-03-31",
            quoted(&waiver.expires)
        ))
    })
}

impl App {
    /// The waivers that have not expired. Each of the others gets a warning.
    pub(crate) fn current_waivers(&self, waivers: &[Waiver]) -> Result<Vec<Waiver>> {
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let mut current = Vec::new();
        for waiver in waivers {
            let last_day = last_day(waiver)?;
            if last_day >= today {
                current.push(waiver.clone());
            } else {
                let case = quoted(&waiver.case);
                self.progress.warn(&format!(
                    "the waiver of {case} expired on {last_day}, so its cases count again"
                ));
            }
        }
        Ok(current)
    }
}
