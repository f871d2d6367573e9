//! The probe of a service's log lines.

use std::collections::BTreeMap;

use async_trait::async_trait;
use probative_telemetry::Missing;

use crate::bench::{Bench, Logs};
use crate::detect::Sides;
use crate::detect::logs::{gravity, literal_part};
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::{Picture, ProbeResult};
use crate::signal::Mechanism;

const CHRONIC_ERRORS_TOLD: usize = 3;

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
    let Sides { before, during } = findings.counts;
    if during == 0 {
        let what = format!(
            "log lines of {object} in the window; there are {before} before it, \
             and silence clears nobody"
        );
        return Err(what.into());
    }
    result.is_unfinished |= read.is_cut;
    result.report(findings.signals.iter().map(|found| &found.signal));
    let strongest_error = findings
        .signals
        .iter()
        .find(|found| found.signal.mechanism == Mechanism::Errors);
    result.literal = strongest_error.and_then(|found| literal_part(&found.line));
    let verdict = if findings.signals.is_empty() {
        "no new error in"
    } else {
        "compared"
    };
    let line = format!("{object}: {verdict} {during} lines, against {before} before the window");
    result.say(&read.source, line);
    for line in findings.chronic.iter().take(CHRONIC_ERRORS_TOLD) {
        result.say("", line.clone());
    }
    result.picture = Some(plot(bench, object, logs));
    Ok(())
}

fn plot(bench: &Bench<'_>, object: &str, logs: &Logs) -> Picture {
    let step = (bench.window_length() / 15.0).max(10.0);
    let since = bench.window.start - 45.0 * step;
    let mut counts: BTreeMap<i64, f64> = BTreeMap::new();
    for line in logs.read.rows.iter().filter(|line| line.time >= since) {
        *counts.entry((line.time / step) as i64).or_default() += gravity(line).ceil();
    }
    let points: Vec<_> = counts
        .into_iter()
        .map(|(slot, count)| (slot as f64 * step, count))
        .collect();
    let label = format!("warnings and errors of {object} in each {step:.0} s");
    Picture::series(label, &points)
}
