//! Grades verdicts that were recorded elsewhere.

use probative_core::{ConfidenceScale, Error, Gate, Result, VerdictMap, message, option};
use probative_history::{
    ColumnMap, Correction, History, Input, ReadOptions, RecordedVerdicts, read_corrections,
    read_verdicts,
};
use probative_replay::{Draft, LabelSource, ReplayOptions, Report};

use crate::App;
use crate::blocking::blocking;
use crate::finished::Finished;
use crate::gates::check_gates_on;
use crate::source::{Source, name_of};

pub struct ScoreRequest {
    pub input: Input,
    pub read: ReadOptions,
    pub verdicts: VerdictMap,
    pub confidence_scale: ConfidenceScale,
    pub labels: Option<LabelsFile>,
    pub options: ReplayOptions,
    pub name: Option<String>,
}

/// A history or a list of corrections, from which the verdicts' labels are taken.
pub struct LabelsFile {
    pub input: Input,
    pub map: ColumnMap,
}

/// What a [`LabelsFile`] turned out to hold.
enum Labels {
    Corrections(Vec<Correction>),
    History(Box<History>),
}

/// Returns `None` if the file is a history.
fn corrections_in(input: &Input, read: &ReadOptions) -> Result<Option<Vec<Correction>>> {
    match read_corrections(input, read) {
        // A vendor's export has none of the usual columns, and is a history all the same.
        Err(_) if probative_connectors::is_export(input, read) => Ok(None),
        outcome => outcome,
    }
}

/// The columns of the labels' file have an option of their own, which its errors must name.
fn naming_labels_map(error: Error) -> Error {
    error.map_message(|message| message.renaming("map", "labels_map"))
}

impl App {
    /// Stores the recorded verdicts as a run, and scores it.
    pub async fn score(&self, request: ScoreRequest, gates: &[Gate]) -> Result<Finished> {
        self.check_name(request.name.as_deref()).await?;
        let recorded = self.read_recorded_verdicts(&request).await?;
        let history;
        let labels = match request.labels {
            None => LabelSource::Own,
            Some(file) => match self.read_labels(file, request.read).await? {
                Labels::Corrections(corrections) => LabelSource::Corrected(corrections),
                Labels::History(read) => {
                    history = read;
                    LabelSource::History(&history)
                }
            },
        };
        let mut draft = Draft::of_verdicts(recorded, labels, request.verdicts, request.options)?;
        draft.plan.source_name = name_of(&request.input);
        check_gates_on(gates, || Report::new(&draft.plan, Vec::new()))?;
        let name = request.name.as_deref();
        let (store, _lease) = self.store.lease_new_run().await?;
        let run = draft.store(&store, name, None, Vec::new()).await?;
        self.progress.note(&format!("run {}", run.id));
        self.complete(run).await
    }

    async fn read_recorded_verdicts(&self, request: &ScoreRequest) -> Result<RecordedVerdicts> {
        let input = request.input.clone();
        let read = request.read.clone();
        let scale = request.confidence_scale.clone();
        let has_labels_file = request.labels.is_some();
        self.progress.begin("reading", 0, None);
        let recorded =
            blocking(move || read_verdicts(&input, &read, &scale, has_labels_file)).await;
        self.progress.end();
        let recorded = recorded?;
        for remark in &recorded.remarks {
            self.progress.note(remark);
        }
        Ok(recorded)
    }

    async fn read_labels(&self, file: LabelsFile, mut read: ReadOptions) -> Result<Labels> {
        let LabelsFile { input, map } = file;
        if matches!(input, Input::Stdin) {
            let reason = message![option("labels"), " needs a file, not standard input"];
            return Err(Error::input(reason));
        }
        read.map = map;
        let read = self.with_profiles(read);
        let reading = {
            let input = input.clone();
            let read = read.clone();
            blocking(move || corrections_in(&input, &read))
        };
        if let Some(corrections) = reading.await.map_err(naming_labels_map)? {
            self.progress.note(&format!(
                "{input} has no close times, so it is read as a list of labels, with no split"
            ));
            return Ok(Labels::Corrections(corrections));
        }
        let history = self.read_history(&Source::File(input), &read, 0).await;
        let history = history.map_err(naming_labels_map)?;
        Ok(Labels::History(Box::new(history)))
    }
}
