//! Tells how a history is read, without a run.

use probative_connectors::inspect_file;
use probative_core::Result;
use probative_history::{Input, Inspection, ReadOptions};

use crate::App;
use crate::source::Source;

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
                self.read_upload(&id, options, inspect_file).await.map(Some)
            }
            Source::Connector(name) => {
                let settings = self.config.connector(&name)?;
                probative_connectors::inspect(settings, &self.with_profiles(options)).await
            }
        }
    }
}
