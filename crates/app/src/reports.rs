//! Serving a run's report, and judging gates on it.

use probative_core::{Error, Gate, GateOutcome, Result};
use probative_report::{Document, Format, Rendering, Style, render};
use probative_store::Run;
use serde::Serialize;
use serde_json::Value;

use crate::{App, Job};

/// A completed run with its report.
pub struct Finished {
    pub run: Run,
    pub document: Document,
}

/// A gate that names no figure is found out before any call is paid for.
pub(crate) fn check_gates_on<T: Serialize>(
    gates: &[Gate],
    empty_report: impl FnOnce() -> T,
) -> Result<()> {
    match gates.is_empty() {
        true => Ok(()),
        false => judge(gates, &serde_json::to_value(empty_report())?).map(drop),
    }
}

/// Judges each gate on a JSON report. In a run of several agents, it is judged on each.
pub fn judge(gates: &[Gate], report: &Value) -> Result<Vec<GateOutcome>> {
    let others = report["other_agents"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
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
    /// A stored run with its report. Only a completed run has one.
    pub async fn finished(&self, run: Run) -> Result<Finished> {
        match self.store.document(&run.id).await? {
            Some(json) => Ok(Finished {
                document: Document::from_stored(&json)?,
                run,
            }),
            None => Err(unfinished(&run)),
        }
    }

    async fn render(
        &self,
        Finished { run, document }: &Finished,
        style: &Style,
    ) -> Result<Rendering> {
        let (store, mut document) = (&self.store, document.clone());
        let whole = |text: String| Rendering {
            bytes: text.into_bytes(),
            warning: None,
        };
        match (Job::of(run)?, style.format) {
            (Job::Replay, Format::Html) => {
                document.items = Some(probative_replay::browse(store, &run.id).await?)
            }
            (Job::Attack, Format::Html) => {
                document.items = Some(probative_attack::browse(store, &run.id).await?)
            }
            (Job::Attack, Format::Junit) => {
                return probative_attack::junit(store, &run.id).await.map(whole);
            }
            (Job::Attack, Format::Sarif) => {
                return probative_attack::sarif(store, &run.id).await.map(whole);
            }
            (Job::Attack, Format::Json) => {
                let mut cases = Vec::new();
                let add = |ruling, _, _| {
                    Ok(serde_json::value::to_raw_value(&ruling).map(|case| cases.push(case))?)
                };
                probative_attack::for_each_ruling(store, &run.id, add).await?;
                document.listed = Some(("cases", cases));
            }
            _ => {}
        }
        render(document, style)
    }

    /// A rendering is stored when it is first made, and served as stored from then on.
    pub async fn rendering(&self, finished: &Finished, style: &Style) -> Result<Rendering> {
        let (run_id, name) = (&finished.run.id, style.name());
        let warning_name = format!("{name}:warning");
        if let Some(bytes) = self.store.rendering(run_id, &name).await? {
            let warning = self.store.rendering(run_id, &warning_name).await?;
            return Ok(Rendering {
                bytes,
                warning: warning.map(|text| String::from_utf8_lossy(&text).into_owned()),
            });
        }
        let rendering = self.render(finished, style).await?;
        if let Some(warning) = &rendering.warning {
            self.store
                .keep_rendering(run_id, &warning_name, warning.as_bytes())
                .await?;
        }
        self.store
            .keep_rendering(run_id, &name, &rendering.bytes)
            .await?;
        Ok(rendering)
    }
}

pub(crate) fn unfinished(run: &Run) -> Error {
    let advice = Job::of(run)
        .map(|job| format!("; finish it with `{}`", job.resume_command(run)))
        .unwrap_or_default();
    Error::input(format!(
        "the run {} is not completed but {}{advice}",
        run.id,
        run.status.name()
    ))
}
