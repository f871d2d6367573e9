//! Grading verdicts that were recorded elsewhere.

use probative_core::{ConfidenceScale, Error, Gate, Result, VerdictMap};
use probative_history::{ColumnMap, Input, ReadOptions, read_corrections, read_verdicts};
use probative_replay::{Draft, LabelSource, ReplayOptions};

use crate::replay::check_gates;
use crate::{App, Finished, Source};

pub struct ScoreRequest {
    pub input: Input,
    pub read: ReadOptions,
    pub verdicts: VerdictMap,
    pub confidence_scale: ConfidenceScale,
    /// A history or a list of corrections, with the names of its columns.
    pub labels: Option<(Input, ColumnMap)>,
    pub options: ReplayOptions,
    pub name: Option<String>,
}

impl App {
    pub async fn score(&self, request: ScoreRequest, gates: &[Gate]) -> Result<Finished> {
        let ScoreRequest {
            input,
            read,
            verdicts,
            confidence_scale,
            labels,
            options,
            name,
        } = request;
        self.check_name(name.as_deref()).await?;
        self.progress.begin("reading", 0, None);
        let recorded = read_verdicts(&input, &read, &confidence_scale, labels.is_some());
        self.progress.end();
        let recorded = recorded?;
        recorded
            .remarks
            .iter()
            .for_each(|remark| self.progress.note(remark));

        let history;
        let labels = match labels {
            None => LabelSource::Own,
            Some((Input::Stdin, _)) => {
                return Err(Error::input("--labels needs a file, not standard input"));
            }
            Some((input, map)) => {
                let read = ReadOptions { map, ..read };
                let own_flag = |error: Error| {
                    error.map_message(|message| message.renaming("map", "labels_map"))
                };
                match read_corrections(&input, &read) {
                    Ok(Some(corrections)) => {
                        self.progress.note(&format!(
                            "{input} has no close times, so it is read as a list of labels, with no split"
                        ));
                        LabelSource::Corrected(corrections)
                    }
                    // A vendor's export has none of the usual columns, and is a history all the same.
                    Err(error) if !probative_connectors::is_export(&input, &read) => {
                        return Err(own_flag(error));
                    }
                    _ => {
                        history = self
                            .read_history(&Source::File(input), &read, 0)
                            .await
                            .map_err(own_flag)?;
                        LabelSource::History(&history)
                    }
                }
            }
        };
        let draft = Draft::of_verdicts(recorded, labels, verdicts, options)?;
        check_gates(&draft.plan, gates)?;
        let (run, _) = draft
            .store(&self.store, name.as_deref(), None, None)
            .await?;
        self.progress.note(&format!("run {}", run.id));
        self.complete(run).await
    }
}
