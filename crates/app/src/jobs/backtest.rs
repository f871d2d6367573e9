//! A backtest. It reads its history and chooses its agent as a replay does, and stores nothing.

use std::sync::Arc;

use probative_agent::Purpose;
use probative_core::{Error, Result, message, option};
use probative_replay::backtest::{self, BacktestOptions};
use probative_replay::{Bench, Draft};
use probative_report::Document;
use probative_runner::Caller;
use probative_triage::Entries;

use super::job::Job;
use super::replay::{Replay, draft, gather, source};
use crate::App;
use crate::request::{ReplayLocal, ReplayRequest};
use crate::spending::Spending;

fn refuse_unfit(request: &ReplayRequest) -> Result<()> {
    if request.scoring.sample.is_some() {
        return Err(Error::input(message![
            "a backtest triages every finding, so it takes no ",
            option("sample"),
            "; ",
            option("limit"),
            " ends it early"
        ]));
    }
    Ok(())
}

impl App {
    pub async fn backtest(
        &self,
        request: &ReplayRequest,
        local: &ReplayLocal,
        options: &BacktestOptions,
    ) -> Result<Document> {
        Replay::check(request, local)?;
        refuse_unfit(request)?;
        let (asking, history) = gather(self, request, local, Purpose::Ask).await?;
        if asking.agents.len() > 1 {
            return Err(Error::input(message![
                "a backtest takes one ",
                option("agent")
            ]));
        }
        let mut plan = draft(self, request, asking.clone(), &history).await?.plan;
        plan.source_name = source(request, local)?.name(&self.store).await?;
        let split = request.options();
        let entries = Entries::held_at(&self.store, Draft::cut(&history, &split)?).await?;
        let every_agent: Vec<_> = asking.every_agent().collect();
        let spending = self.allowed(Spending::from(request.calls), asking.pace, &every_agent)?;
        let caller = Arc::new(Caller::new(asking.pace, spending.budget));
        let mut bench = Bench::new(&plan, &asking, entries, caller);
        bench.gateway = self.gateway_for(&plan).await?;
        if let Some(reason) = bench.why_no_refit() {
            self.progress
                .note(&format!("there will be no refit: {reason}"));
        }
        self.stop_on_signal();
        let running = backtest::run(
            &bench,
            &history,
            &split,
            options,
            &*self.progress,
            &self.cancel,
        );
        let mut document = running.await?.document()?;
        document.opening.data = plan.data_name();
        Ok(document)
    }
}
