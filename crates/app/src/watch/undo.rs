//! Reopens alerts that a watch closed.

use jiff::Timestamp;
use probative_connectors::{Queue, State};
use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_net::CallError;
use probative_runner::{Halt, Pace};

use super::book::{Stage, Watched};
use crate::App;

const PAGE: u64 = 500;

/// Which closures to undo. One must meet all that is given.
pub struct UndoRequest {
    pub connector: String,
    pub findings: Vec<String>,
    pub rule: Option<String>,
    pub organization: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub dry_run: bool,
}

impl UndoRequest {
    fn names(&self, watched: &Watched) -> bool {
        let signature = watched.signature.as_ref();
        let is = |wanted: &Option<String>, own: Option<&String>| {
            wanted
                .as_ref()
                .is_none_or(|wanted| own.is_some_and(|own| own.eq_ignore_ascii_case(wanted)))
        };
        (self.findings.is_empty() || self.findings.contains(&watched.finding_id))
            && is(&self.rule, signature.map(|signature| &signature.rule))
            && is(
                &self.organization,
                signature.and_then(|signature| signature.organization.as_ref()),
            )
            && self.since <= watched.closed_at
            && self
                .until
                .is_none_or(|until| watched.closed_at < Some(until))
    }
}

pub enum Undone {
    Reopened,
    WouldBeReopened,
    /// A person has reopened or reclassified it since.
    LeftAsItIs,
    Failed(String),
}

async fn reopen(queue: &Queue, watched: &Watched) -> Result<Undone, CallError> {
    let alert = queue.fetch(&watched.finding_id).await?;
    if !queue.is_closed_as(&alert, watched.disposition()) {
        return Ok(Undone::LeftAsItIs);
    }
    let sent = queue.reopen(&alert).await;
    if matches!(
        queue.fetch(&watched.finding_id).await?.state,
        State::Closed(_)
    ) {
        sent?;
        return Err(CallError::permanent(
            "the SIEM answered success, and the alert is still closed",
        ));
    }
    Ok(Undone::Reopened)
}

impl App {
    /// Tells `report` what became of each closure that the request names. No watch closes these alerts again.
    pub async fn undo(
        &self,
        request: &UndoRequest,
        mut report: impl FnMut(&str, Undone) -> Result<()>,
    ) -> Result<()> {
        let settings = self.config.connector(&request.connector)?;
        let queue = Queue::connect(
            settings,
            &self.with_profiles(ReadOptions::default()),
            Pace::default().retries,
        )?;
        if let Some(reason) = queue.why_no_reopening().or(queue.why_no_writes()) {
            return Err(Error::input(reason));
        }
        self.stop_on_signal();
        let book = self.book(&request.connector);
        for stage in [Stage::Closing, Stage::Closed] {
            let mut after = String::new();
            while let page = book.at(stage, &after, PAGE).await?
                && let Some(last) = page.last()
            {
                after.clone_from(&last.finding_id);
                for mut watched in page.into_iter().filter(|watched| request.names(watched)) {
                    if self.cancel.is_cancelled() {
                        return Err(Halt::Cancelled.into());
                    }
                    let undone = if request.dry_run {
                        Ok(Undone::WouldBeReopened)
                    } else {
                        reopen(&queue, &watched).await
                    };
                    if matches!(undone, Ok(Undone::Reopened | Undone::LeftAsItIs)) {
                        let was_ours =
                            stage == Stage::Closed || matches!(undone, Ok(Undone::Reopened));
                        watched.stage = if was_ours {
                            Stage::Reopened
                        } else {
                            Stage::Left
                        };
                        book.put(&watched).await?;
                    }
                    report(
                        &watched.finding_id,
                        undone.unwrap_or_else(|error| Undone::Failed(error.to_string())),
                    )?;
                }
            }
        }
        Ok(())
    }
}
