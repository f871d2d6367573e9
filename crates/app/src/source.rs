//! Where closed findings come from.

use probative_core::Result;
use probative_core::text::{count, plural};
use probative_history::{History, Input, ReadOptions};

use crate::App;

#[derive(Debug, Clone)]
pub enum Source {
    File(Input),
    /// By its name in the configuration.
    Connector(String),
}

impl App {
    pub async fn read_history(
        &self,
        source: &Source,
        options: &ReadOptions,
        retries: u32,
    ) -> Result<History> {
        let history = match source {
            Source::File(input) => {
                self.progress.begin("reading", 0, None);
                probative_connectors::read_file(input, options)
            }
            Source::Connector(name) => {
                let read = probative_connectors::read(
                    self.config.connector(name)?,
                    options,
                    retries,
                    &*self.progress,
                )
                .await;
                read.map_err(|error| error.at(format!("the connector {name}")))
            }
        };
        self.progress.end();
        let history = history?;
        history
            .remarks
            .iter()
            .for_each(|remark| self.progress.note(remark));
        let labelled = history
            .findings
            .iter()
            .filter(|closed| closed.closure.label.known().is_some())
            .count();
        self.progress.note(&format!(
            "read {}, {} with a usable label",
            plural(history.findings.len() as u64, "finding"),
            count(labelled as u64)
        ));
        Ok(history)
    }
}
