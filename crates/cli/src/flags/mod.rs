//! Flags that several subcommands share, and the parsers of their values.
//!
//! The flags of a job convert into its request, which owns each option's range and default, and into its local part.

mod agent;
mod calls;
mod person;
mod reading;
mod report;
mod sandbox;
mod scoring;
mod tap;
mod target;

use std::str::FromStr;
use std::time::Duration;

use clap::{Args, Command, Id};
use probative_app::request::{Probability, Seconds};
use probative_core::{Error, Result};

pub use agent::{AgentFlags, VerdictFlags, VerifyFlags};
pub use calls::{CallFlags, RunCallFlags};
pub use person::PersonFlags;
pub use reading::{FileFlags, ReadFlags, ViewFlags, WindowFlags};
pub use report::{ListFlags, ReportFlags};
pub use scoring::{BootstrapFlags, GateFlags, ScoringFlags};
pub use target::TargetFlags;

/// The ids of all the flags of a struct, so that no list of them has to be kept beside it.
pub fn ids_of<T: Args>() -> Vec<Id> {
    let command = T::augment_args(Command::new("flags"));
    command
        .get_arguments()
        .map(|argument| argument.get_id().clone())
        .collect()
}

/// A flag's value, unless it is the default that the help shows. The request then leaves it to whoever runs it.
pub fn unless_default<T: PartialEq>(value: T, default: T) -> Option<T> {
    (value != default).then_some(value)
}

pub fn probability(text: &str) -> Result<f64> {
    text.parse().map(Probability::get)
}

/// Reads seconds, or a length such as `90s`, `15m`, `24h` or `7d`.
fn seconds(text: &str) -> Result<Seconds> {
    let in_days = || Some(text.strip_suffix('d')?.parse::<f64>().ok()? * 86_400.0);
    let with_units = || Some(text.parse::<jiff::SignedDuration>().ok()?.as_secs_f64());
    let number = text.parse().ok().or_else(in_days).or_else(with_units);
    let seconds = number.and_then(|number: f64| number.try_into().ok());
    seconds
        .ok_or_else(|| Error::input("it must be seconds, or a length such as 90s, 15m, 24h or 7d"))
}

pub fn duration(text: &str) -> Result<Duration> {
    seconds(text).map(Seconds::duration)
}

/// Reads `VALUE=MEANING`. The value may hold an equals sign, and the meaning never does.
fn spelling<T: FromStr<Err = Error>>(text: &str) -> Result<(String, T)> {
    let (value, meaning) = text.rsplit_once('=').ok_or_else(|| {
        Error::input("it must be VALUE=DISPOSITION, such as 'Not an issue=benign'")
    })?;
    Ok((value.to_owned(), meaning.parse()?))
}
