//! Tells how a history is read, without a run.

use probative_connectors::inspect_file;
use probative_core::Result;
use probative_history::{Input, Inspection, ReadOptions};

use crate::App;
use crate::source::Source;

/// Inspects a file, or lists its sheets if it is a workbook that cannot be read as asked.
fn inspect_or_list_sheets(input: &Input, options: &ReadOptions) -> Result<Inspection> {
    inspect_file(input, options).or_else(|error| {
        let path = format!("{input}: ");
        let error = error.map_message(|text| text.map_words(|words| words.replace(&path, "")));
        Inspection::of_unread_workbook(input, error)
    })
}

/// The operator may keep a connector's columns from the tenant, so only what an agent would see has samples.
fn without_withheld_samples(mut inspection: Inspection) -> Inspection {
    for column in &mut inspection.columns {
        if column.withheld.is_some() {
            column.samples.clear();
        }
    }
    inspection
}

impl App {
    /// Reads a file as a replay would, but past its faults, so that all are told at once.
    pub async fn inspect_file(&self, input: Input, options: ReadOptions) -> Result<Inspection> {
        let options = self.with_profiles(options);
        let inspection = self.read_file(input, options, inspect_file).await;
        self.progress.end();
        inspection
    }

    /// As [`Self::inspect_file`], for any source. It is `None` for a SIEM, which is not read again for this.
    pub(crate) async fn inspect(
        &self,
        source: Source,
        options: ReadOptions,
    ) -> Result<Option<Inspection>> {
        match source {
            Source::File(input) => self.inspect_file(input, options).await.map(Some),
            Source::Upload(id) => {
                let options = self.with_profiles(options);
                let inspection = self.read_upload(&id, options, inspect_or_list_sheets);
                inspection.await.map(Some)
            }
            Source::Connector(name) => {
                let settings = self.config.connector(&name)?;
                let options = self.with_profiles(options);
                let inspection = probative_connectors::inspect(settings, &options).await?;
                Ok(inspection.map(without_withheld_samples))
            }
        }
    }
}
