//! Flags that several subcommands share, and the parsers of their values.

mod agent;
mod reading;
mod report;
mod scoring;
mod target;

use std::str::FromStr;
use std::time::Duration;

use probative_core::{Error, Result};

pub use agent::{AgentFlags, CallFlags, OverrideFlags, VerdictFlags, VerifyFlags};
pub use reading::{FileFlags, ReadFlags, ViewFlags, WindowFlags};
pub use report::{ListFlags, ReportFlags};
pub use scoring::{BootstrapFlags, GateFlags, ScoringFlags};
pub use target::TargetFlags;

fn number(text: &str, is_allowed: impl Fn(f64) -> bool, allowed: &str) -> Result<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && is_allowed(*number))
        .ok_or_else(|| Error::input(format!("it must be {allowed}")))
}

pub fn probability(text: &str) -> Result<f64> {
    number(
        text,
        |number| (0.0..=1.0).contains(&number),
        "a number from 0 to 1, such as 0.9",
    )
}

fn fraction(text: &str) -> Result<f64> {
    number(
        text,
        |number| number > 0.0 && number < 1.0,
        "a number above 0 and below 1, such as 0.05 for 5%",
    )
}

fn positive(text: &str) -> Result<f64> {
    number(text, |number| number > 0.0, "a number above 0")
}

/// Seconds, or a length such as `90s`, `15m`, `24h` or `7d`.
pub fn duration(text: &str) -> Result<Duration> {
    let seconds = text
        .parse()
        .ok()
        .or_else(|| Some(text.strip_suffix('d')?.parse::<f64>().ok()? * 86_400.0));
    let seconds =
        seconds.or_else(|| Some(text.parse::<jiff::SignedDuration>().ok()?.as_secs_f64()));
    let length = seconds
        .filter(|seconds| *seconds < 1e9)
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    length
        .ok_or_else(|| Error::input("it must be seconds, or a length such as 90s, 15m, 24h or 7d"))
}

/// `VALUE=MEANING`. The value may hold an equals sign, and the meaning never does.
fn spelling<T: FromStr<Err = Error>>(text: &str) -> Result<(String, T)> {
    let (value, meaning) = text.rsplit_once('=').ok_or_else(|| {
        Error::input("it must be VALUE=DISPOSITION, such as 'Not an issue=benign'")
    })?;
    Ok((value.to_owned(), meaning.parse()?))
}
