//! Serves a run's report in each format, and its records.

use std::ops::Range;

use probative_core::Result;
use probative_report::{Rendering, Style, render};
use probative_store::Run;
use serde_json::Value;

use crate::blocking::blocking;
use crate::finished::Finished;
use crate::jobs::{Job, JobKind};
use crate::{App, for_job};

impl App {
    async fn render(&self, finished: &Finished, style: &Style) -> Result<Rendering> {
        let run = &finished.run;
        let mut document = finished.document.clone();
        let whole = for_job!(JobKind::of(run)?, J => {
            J::add_records(&self.store, &run.id, &mut document, style.format).await?
        });
        if let Some(text) = whole {
            return Ok(Rendering {
                bytes: text.into_bytes(),
                warning: None,
            });
        }
        let style = style.clone();
        blocking(move || render(document, &style)).await
    }

    /// A rendering is stored when it is first made, and served as stored from then on. One that shows gates is never
    /// stored, since they belong to one command and not to the run.
    pub async fn rendering(&self, finished: &Finished, style: &Style) -> Result<Rendering> {
        if !finished.document.gates.is_empty() {
            return self.render(finished, style).await;
        }
        let run_id = &finished.run.id;
        let name = style.stored_name();
        let warning_name = format!("{name}:warning");
        if let Some(bytes) = self.store.rendering(run_id, &name).await? {
            let warning = self.store.rendering(run_id, &warning_name).await?;
            let warning = warning.map(|text| String::from_utf8_lossy(&text).into_owned());
            return Ok(Rendering { bytes, warning });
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

    /// Visits the decisions, cases or artifacts of these units, as JSON.
    pub async fn for_each_record(
        &self,
        run: &Run,
        units: Range<u32>,
        mut visit: impl FnMut(Value) -> Result<()> + Send,
    ) -> Result<()> {
        let store = self.store.only_units(units);
        for_job!(JobKind::of(run)?, J => {
            J::for_each_record(&store, &run.id, |record| visit(serde_json::to_value(record)?)).await
        })
    }
}
