//! Comparing two runs, or two files.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use probative_core::stats::Bootstrap;
use probative_core::{ConfidenceScale, Error, Result, VerdictMap};
use probative_history::{Input, ReadOptions, Role, read_verdicts};
use probative_replay::{Comparison, Plan, Sheet, Side};
use probative_report::Document;
use probative_store::RunStatus;

use crate::reports::unfinished;
use crate::{App, Front};

impl App {
    async fn side(
        &self,
        reference: &str,
        read: &ReadOptions,
        verdicts: &VerdictMap,
    ) -> Result<Side> {
        let path = Path::new(reference);
        if !path.is_file() || self.front != Front::Command {
            let run = self
                .store
                .find_run(reference)
                .await
                .map_err(|error| error.and(". It is not a file either"))?;
            if run.status != RunStatus::Completed {
                return Err(unfinished(&run));
            }
            let plan = Plan::load(&self.store, &run.id).await?;
            let (sheets, agents) = (
                Sheet::load(&self.store, &run.id, &plan).await?,
                plan.agent_names(),
            );
            let agent = agents.first().cloned().unwrap_or_default();
            if agents.len() > 1 {
                self.progress.note(&format!(
                    "the run {} has several agents; its first, {agent}, is compared",
                    run.id
                ));
            }
            return Ok(Side::new(
                run.name.unwrap_or(agent),
                sheets.into_iter().next().unwrap_or_default(),
            ));
        }
        let name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let file = File::open(path)
            .map_err(|error| Error::input(format!("{reference} could not be read: {error}")))?;
        if let Some(side) = Side::of_export(name.clone(), BufReader::new(file))
            .map_err(|error| error.at(reference))?
        {
            return Ok(side);
        }
        // Confidence is not compared, so its scale need not be declared.
        let mut read = read.clone();
        read.map.insert(Role::Confidence, String::new());
        let recorded = read_verdicts(
            &Input::File(path.to_owned()),
            &read,
            &ConfidenceScale::default(),
            false,
        )?;
        recorded
            .remarks
            .iter()
            .for_each(|remark| self.progress.note(&format!("{name}: {remark}")));
        Ok(Side::of_verdicts(name, &recorded, verdicts))
    }

    /// `None` unless it is an attack's run or export.
    async fn attack_side(&self, reference: &str) -> Result<Option<probative_attack::Side>> {
        let path = Path::new(reference);
        if let Some(file) = File::open(path)
            .ok()
            .filter(|_| path.is_file() && self.front == Front::Command)
        {
            return probative_attack::Side::of_export(reference.to_owned(), BufReader::new(file))
                .map_err(|error| error.at(reference));
        }
        match self
            .store
            .find_run(reference)
            .await
            .ok()
            .filter(|run| run.kind == probative_attack::KIND)
        {
            Some(run) if run.status != RunStatus::Completed => Err(unfinished(&run)),
            Some(run) => probative_attack::Side::of_run(
                &self.store,
                &run.id,
                run.name.unwrap_or(run.id.clone()),
            )
            .await
            .map(Some),
            None => Ok(None),
        }
    }

    /// Each of `references` is a file if there is one of that name, else a run.
    pub async fn compare(
        &self,
        references: [&str; 2],
        read: &ReadOptions,
        verdicts: &VerdictMap,
        bootstrap: Bootstrap,
    ) -> Result<Document> {
        match (
            self.attack_side(references[0]).await?,
            self.attack_side(references[1]).await?,
        ) {
            (Some(first), Some(second)) => {
                return probative_attack::Comparison::new(&first, &second, bootstrap)?.document();
            }
            (None, None) => {}
            _ => {
                return Err(Error::input(
                    "an attack's run can be compared only with another, or with its export",
                ));
            }
        }
        let mut first = self.side(references[0], read, verdicts).await?;
        let mut second = self.side(references[1], read, verdicts).await?;
        if first.name == second.name {
            first.name += " (first)";
            second.name += " (second)";
        }
        let comparison = Comparison::new(&first, &second, bootstrap);
        if comparison.counts.shared == 0 {
            return Err(Error::input(
                "the two share no finding with the same id and label; replay both on one history and window",
            ));
        }
        comparison
            .warnings
            .iter()
            .for_each(|warning| self.progress.warn(warning));
        comparison.document()
    }
}
