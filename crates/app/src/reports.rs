//! Finishing a run with its report, and serving that report.

use probative_core::text::count;
use probative_core::{Error, Gate, GateOutcome, Result};
use probative_replay::{Plan, Report, Sheet, browse, document};
use probative_report::{Document, Format, Rendering, Style, render};
use probative_store::{Run, RunStatus};
use serde_json::Value;

use crate::App;

/// A completed run with its report.
pub struct Finished {
    pub run: Run,
    pub document: Document,
}

/// A gate that names no figure is found out before any call is paid for.
pub(crate) fn check_gates(plan: &Plan, gates: &[Gate]) -> Result<()> {
    match gates.is_empty() {
        true => Ok(()),
        false => judge(gates, &serde_json::to_value(Report::new(plan, Vec::new()))?).map(drop),
    }
}

/// Judges each gate on a JSON report. In a run of several agents, it is judged on each.
pub fn judge(gates: &[Gate], report: &Value) -> Result<Vec<GateOutcome>> {
    let others = report["other_agents"].as_array().map_or(&[][..], Vec::as_slice);
    let mut outcomes = Vec::new();
    for report in std::iter::once(report).chain(others) {
        for gate in gates {
            let mut outcome = gate.judge(report)?;
            if let Some(agent) = report["agent"].as_str().filter(|_| !others.is_empty()) {
                outcome.message = format!("{agent}: {}", outcome.message);
            }
            outcomes.push(outcome);
        }
    }
    Ok(outcomes)
}

impl App {
    /// Scores a run that has all its results, and stores the report.
    pub(crate) async fn complete(&self, run: Run, plan: &Plan) -> Result<Finished> {
        self.progress.begin("scoring", 0, None);
        let report = Sheet::load(&self.store, &run.id, plan).await.map(|sheets| Report::new(plan, sheets));
        self.progress.end();
        let report = report?;
        let has_failed =
            |report: &&Report| report.counts.errored == report.counts.labelled && report.counts.errored > 0;
        if let Some(failed) = std::iter::once(&report).chain(&report.other_agents).find(has_failed) {
            let commonest = failed.errors.first().map_or("", |(error, _)| error);
            let mut message = format!(
                "{} failed on all {} findings. The commonest error: {commonest}",
                failed.agent,
                count(failed.counts.errored)
            );
            self.store.set_status(&run.id, RunStatus::Failed, Some(&message), None).await?;
            if plan.asking().is_some() {
                message += &format!("\nTo ask again: probative replay --resume {} --retry-errors", run.id);
            }
            return Err(Error::unavailable(message));
        }
        let document = document(&report)?;
        if report.counts.labelled == 0 {
            self.progress.note(
                "warning: no finding to be graded has a usable label, so nothing was measured; see --label and --map",
            );
        }
        self.store.set_status(&run.id, RunStatus::Completed, None, Some(&serde_json::to_string(&document)?)).await?;
        Ok(Finished { run: Run { status: RunStatus::Completed, reason: None, ..run }, document })
    }

    /// A stored run with its report. Only a completed run has one.
    pub async fn finished(&self, run: Run) -> Result<Finished> {
        match self.store.document(&run.id).await? {
            Some(json) => Ok(Finished { document: Document::from_stored(&json)?, run }),
            None => Err(unfinished(&run)),
        }
    }

    /// A rendering is stored when it is first made, and served as stored from then on.
    pub async fn rendering(&self, finished: &Finished, style: &Style) -> Result<Rendering> {
        let (run_id, name) = (&finished.run.id, style.name());
        let warning_name = format!("{name}:warning");
        if let Some(bytes) = self.store.rendering(run_id, &name).await? {
            let warning = self.store.rendering(run_id, &warning_name).await?;
            return Ok(Rendering { bytes, warning: warning.map(|text| String::from_utf8_lossy(&text).into_owned()) });
        }
        let mut document = finished.document.clone();
        if style.format == Format::Html {
            document.items = Some(browse(&self.store, run_id).await?);
        }
        let rendering = render(document, style)?;
        if let Some(warning) = &rendering.warning {
            self.store.keep_rendering(run_id, &warning_name, warning.as_bytes()).await?;
        }
        self.store.keep_rendering(run_id, &name, &rendering.bytes).await?;
        Ok(rendering)
    }
}

pub(crate) fn unfinished(run: &Run) -> Error {
    Error::input(format!(
        "the run {} is not completed but {}; finish it with `probative replay --resume {0}`",
        run.id,
        run.status.name()
    ))
}
