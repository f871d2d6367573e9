//! The probe of a service's log lines.

use async_trait::async_trait;
use probative_core::text::plural;
use probative_telemetry::{Level, LogLine, Missing, frames_in};

use crate::bench::{Bench, Logs};
use crate::detect::deviation::{Grounds, notable};
use crate::detect::logs::literal_part;
use crate::picture::Picture;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::Mechanism;

const CHRONIC_ERRORS_TOLD: usize = 3;
/// The innermost frames are often of libraries, so this many are kept.
const FRAMES_FOLLOWED: usize = 12;

/// Looks for errors that are new, and for steps that have gone missing.
pub(super) struct Errors;

#[async_trait]
impl Probe for Errors {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 3,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        vec![Target::new(lead.suspect)]
    }

    fn question(&self, object: &str) -> String {
        format!("How do the log lines of {object} compare with before?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("{} logged something new.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let logs = bench.logs(&target.object).await?;
        report_logs(bench, &target.object, &logs, result)
    }
}

/// Reports what is new in the logs of a service or a host.
pub(super) fn report_logs(
    bench: &Bench<'_>,
    object: &str,
    logs: &Logs,
    result: &mut ProbeResult,
) -> Result<(), Missing> {
    let Logs { read, findings } = logs;
    let (before, during) = (findings.lines_before, findings.lines_during);
    if during == 0
        && findings
            .deviations
            .iter()
            .all(|own| own.grounds != Grounds::State)
    {
        let what = format!(
            "log lines of {object} in the window; there are {before} before it, \
             and silence clears nobody"
        );
        return Err(what.into());
    }
    result.is_unfinished |= read.is_cut;
    result.report(notable(&findings.deviations));
    let strongest_error = findings
        .deviations
        .iter()
        .find(|found| found.signal.mechanism == Mechanism::Errors);
    result.literal = strongest_error.and_then(|found| lead_into_code(found.line.as_deref()?));
    let lines = plural(during as u64, "line");
    let line = match (findings.has_baseline, findings.deviations.is_empty()) {
        (false, _) => {
            format!("{object}: {lines}, and too little before the window to compare")
        }
        (true, true) => {
            format!("{object}: no new error in {lines}, against {before} before the window")
        }
        (true, false) => {
            format!("{object}: compared {lines} with {before} before the window")
        }
    };
    result.say(&read.source, line);
    for line in findings.chronic.iter().take(CHRONIC_ERRORS_TOLD) {
        result.say("", line.clone());
    }
    if result.picture.is_none() {
        let count = |line: &LogLine| (line.time, f64::from(line.level > Level::Ordinary));
        let what = format!("warnings and errors of {object}");
        let counts = read.rows.iter().map(count);
        result.picture = Some(Picture::of_counts(&what, counts, &bench.window));
    }
    Ok(())
}

/// What leads from an error to the code: the frames of its stack trace as `path:line`, or else its words.
fn lead_into_code(entry: &str) -> Option<String> {
    let frames = frames_in(entry).into_iter().take(FRAMES_FOLLOWED);
    let places: Vec<String> = frames
        .map(|frame| format!("{}:{}", frame.path, frame.line))
        .collect();
    if places.is_empty() {
        return literal_part(entry);
    }
    Some(places.join(" "))
}
