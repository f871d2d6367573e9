//! Compares two runs, or two files.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use probative_attack::{Comparison as AttackComparison, Side as AttackSide};
use probative_core::stats::Bootstrap;
use probative_core::{ConfidenceScale, Error, Result, VerdictMap};
use probative_history::{Input, ReadOptions, Role, read_verdicts};
use probative_replay::{Comparison, Plan, Sheet, Side};
use probative_report::Document;
use probative_store::RunStatus;

use crate::blocking::blocking;
use crate::finished::unfinished;
use crate::{App, Front};

/// The names that the two sides know, each once.
fn names_of_both(first: Option<&str>, second: Option<&str>) -> Option<String> {
    match (first, second) {
        (Some(first), Some(second)) if first != second => Some(format!("{first} and {second}")),
        _ => first.or(second).map(str::to_owned),
    }
}

fn compare_attacks(
    first: &AttackSide,
    second: &AttackSide,
    bootstrap: Bootstrap,
) -> Result<Document> {
    let mut document = AttackComparison::new(first, second, bootstrap)?.document()?;
    document.opening.suite = names_of_both(first.suite.as_deref(), second.suite.as_deref());
    Ok(document)
}

impl App {
    /// Compares the second of `references` with the first. Each is a file if there is one of that name, else a run.
    pub async fn compare(
        &self,
        references: [&str; 2],
        read: &ReadOptions,
        verdicts: &VerdictMap,
        bootstrap: Bootstrap,
    ) -> Result<Document> {
        let [first, second] = references;
        let first_attack = self.attack_side(first).await?;
        let second_attack = self.attack_side(second).await?;
        match (first_attack, second_attack) {
            (Some(first), Some(second)) => {
                blocking(move || compare_attacks(&first, &second, bootstrap)).await
            }
            (None, None) => {
                let first = self.replay_side(first, read, verdicts).await?;
                let second = self.replay_side(second, read, verdicts).await?;
                let app = self.clone();
                blocking(move || app.compare_replays(first, second, bootstrap)).await
            }
            _ => Err(Error::input(
                "an attack's run can be compared only with another, or with its export",
            )),
        }
    }

    fn compare_replays(
        &self,
        mut first: Side,
        mut second: Side,
        bootstrap: Bootstrap,
    ) -> Result<Document> {
        if first.name == second.name {
            first.name += " (first)";
            second.name += " (second)";
        }
        let comparison = Comparison::new(&first, &second, bootstrap);
        if comparison.counts.shared == 0 {
            return Err(Error::input(
                "the two share no finding with the same id and label; \
                 replay both on one history and window",
            ));
        }
        for warning in &comparison.warnings {
            self.progress.warn(warning);
        }
        let mut document = comparison.document()?;
        document.opening.data =
            names_of_both(first.data_name.as_deref(), second.data_name.as_deref());
        Ok(document)
    }

    /// Only the user's own command opens a path. For any other front, a reference is always a run.
    fn names_a_file(&self, reference: &str) -> bool {
        self.front == Front::Command && Path::new(reference).is_file()
    }

    async fn replay_side(
        &self,
        reference: &str,
        read: &ReadOptions,
        verdicts: &VerdictMap,
    ) -> Result<Side> {
        if !self.names_a_file(reference) {
            return self.side_of_run(reference).await;
        }
        let app = self.clone();
        let reference = reference.to_owned();
        let read = read.clone();
        let verdicts = verdicts.clone();
        blocking(move || app.side_of_file(&reference, read, &verdicts)).await
    }

    async fn side_of_run(&self, reference: &str) -> Result<Side> {
        let found = self.store.find_run(reference).await;
        let run = found.map_err(|error| error.and(". It is not a file either"))?;
        if run.status != RunStatus::Completed {
            return Err(unfinished(&run));
        }
        let plan = Plan::load(&self.store, &run.id).await?;
        let sheets = Sheet::load(&self.store, &run.id, &plan).await?;
        let agents = plan.agent_names();
        let agent = agents.first().cloned().unwrap_or_default();
        if agents.len() > 1 {
            self.progress.note(&format!(
                "the run {} has several agents; its first, {agent}, is compared",
                run.id
            ));
        }
        let sheet = sheets.into_iter().next().unwrap_or_default();
        Ok(Side::of_run(run.name.unwrap_or(agent), sheet, &plan))
    }

    /// Reads a run's exported decisions, or else a file of verdicts that were recorded elsewhere.
    fn side_of_file(
        &self,
        reference: &str,
        mut read: ReadOptions,
        verdicts: &VerdictMap,
    ) -> Result<Side> {
        let path = Path::new(reference);
        let stem = path.file_stem().unwrap_or_default();
        let name = stem.to_string_lossy().into_owned();
        let file = File::open(path).map_err(|error| {
            Error::input(format!("{reference} could not be read")).because(error)
        })?;
        let export = Side::of_export(name.clone(), BufReader::new(file));
        if let Some(side) = export.map_err(|error| error.at(reference))? {
            return Ok(side);
        }
        let input = Input::File(path.to_owned());
        let scale = ConfidenceScale::default();
        let recorded = read_verdicts(&input, &read, &scale, false).or_else(|_| {
            // Only the share safely closed needs a confidence, so one on another scale does not stop the comparison.
            read.map.insert(Role::Confidence, String::new());
            read_verdicts(&input, &read, &scale, false)
        })?;
        for remark in &recorded.remarks {
            self.progress.note(&format!("{name}: {remark}"));
        }
        Ok(Side::of_verdicts(name, &recorded, verdicts))
    }

    /// Returns `None` unless the reference is an attack's run or its export.
    async fn attack_side(&self, reference: &str) -> Result<Option<AttackSide>> {
        if self.names_a_file(reference)
            && let Ok(file) = File::open(reference)
        {
            let name = reference.to_owned();
            let side = blocking(move || AttackSide::of_export(name, BufReader::new(file))).await;
            return side.map_err(|error| error.at(reference));
        }
        let Ok(run) = self.store.find_run(reference).await else {
            return Ok(None);
        };
        if run.kind != probative_attack::KIND {
            return Ok(None);
        }
        if run.status != RunStatus::Completed {
            return Err(unfinished(&run));
        }
        let name = run.name.unwrap_or(run.id.clone());
        let side = AttackSide::of_run(&self.store, &run.id, name).await?;
        Ok(Some(side))
    }
}
