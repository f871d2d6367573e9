//! Triages the open alerts that are new or have changed, and puts their writes in the outbox.

use std::collections::{HashMap, HashSet};

use probative_connectors::{Alert, State};
use probative_core::text::quoted;
use probative_core::{Error, Finding, Result, Signature};
use probative_runner::{Halt, LONG_ROW};
use probative_triage::{Action, Decision, HoldOut, Tier};

use super::Emit;
use super::book::{Stage, Unconfirmed, Watched};
use super::comment::comment_on;
use super::request::WriteMode;
use super::watcher::{Tally, Watcher};

/// An alert on which the agent has failed so often, while it answered on others, is asked about only in sweeps.
const PROMPT_RETRIES: u32 = 5;

impl Watcher<'_> {
    /// A list may lag behind our closure, so only the alert itself shows that a person has reopened it.
    async fn notice_reopening(&self, mut watched: Watched) -> Result<()> {
        let now = self.queue.fetch(&watched.finding_id).await?;
        if !matches!(now.state, State::Closed(_)) {
            watched.stage = Stage::Reopened;
            self.book.put(&watched).await?;
        }
        Ok(())
    }

    fn needs_deciding(&self, alert: &Alert, watched: &Watched, is_sweep: bool) -> bool {
        let is_decided = watched.version == alert.version && watched.setting == self.setting;
        let is_put_off = watched.failures >= PROMPT_RETRIES && !is_sweep;
        !is_decided && !is_put_off && !watched.is_in_flight() && watched.stage != Stage::Reopened
    }

    /// An audit gets no comment. The same share of those that were not in the draw get none, so silence tells nothing.
    fn is_silent(&self, decision: &Decision, finding_id: &str) -> bool {
        let was_in_draw = decision
            .audit_probability
            .is_some_and(|probability| probability > 0.0);
        let draw = HoldOut {
            share: self.live.guard.with(|guard| guard.standing.audit_rate),
            seed: self.request.seed.wrapping_add(1),
        };
        decision.held_out || (!was_in_draw && draw.takes(finding_id))
    }

    fn plan_writes(&self, watched: &mut Watched, decision: &Decision) {
        let write = self.request.write;
        let is_news = decision.verdict.is_some() && decision.verdict != watched.commented;
        let wants_comment = write >= WriteMode::Comment
            && is_news
            && !self.is_silent(decision, &watched.finding_id);
        // An earlier try at this very comment may have arrived.
        let may_be_there = watched.decision_id == decision.decision_id
            && watched
                .comment
                .as_ref()
                .is_some_and(|comment| comment.may_be_there);
        watched.comment = wants_comment.then(|| Unconfirmed {
            text: comment_on(decision, self.app.config.server.public_url.as_deref()),
            may_be_there,
        });
        watched.stage = if write == WriteMode::Close && decision.action == Action::Close {
            Stage::ToClose
        } else if wants_comment {
            Stage::ToComment
        } else if watched.commented.is_some() {
            Stage::Commented
        } else {
            Stage::Triaged
        };
        watched.decision_id.clone_from(&decision.decision_id);
        watched.verdict = decision.verdict;
    }

    /// Returns the decisions that were stored, and why the others were not made.
    async fn decide(&self, findings: Vec<Finding>) -> Result<(Vec<Decision>, Option<Halt>)> {
        let mut decisions = Vec::new();
        let keep = |stored: &[Decision]| {
            decisions.extend_from_slice(stored);
            Ok(())
        };
        let arrivals = futures::stream::iter(findings.into_iter().map(Ok).collect::<Vec<_>>());
        let halt = self
            .live
            .clone()
            .run(arrivals, &self.app.cancel, &*self.app.progress, keep)
            .await?;
        Ok((decisions, halt))
    }

    /// The alerts that must be decided, and for each its record and its version.
    async fn choose(
        &self,
        alerts: Vec<Alert>,
        is_sweep: bool,
    ) -> Result<(Vec<Alert>, HashMap<String, (Watched, String)>)> {
        let ids: Vec<String> = alerts.iter().map(|alert| alert.id.clone()).collect();
        let mut known = self.book.known(&ids).await?;
        let mut seen = HashSet::new();
        let mut chosen = Vec::new();
        let mut records = HashMap::new();
        for alert in alerts {
            if matches!(alert.state, State::Closed(_)) || !seen.insert(alert.id.clone()) {
                continue;
            }
            let mut watched = known.remove(&alert.id).unwrap_or_default();
            watched.finding_id.clone_from(&alert.id);
            if watched.stage == Stage::Closed {
                self.notice_reopening(watched).await?;
            } else if self.needs_deciding(&alert, &watched, is_sweep) {
                watched.signature = Signature::of(&alert.outline);
                records.insert(alert.id.clone(), (watched, alert.version.clone()));
                chosen.push(alert);
            }
        }
        Ok((chosen, records))
    }

    /// Takes a page of open alerts. A crash before its writes are stored loses nothing, since deciding again repeats no call.
    pub(super) async fn take_open(
        &self,
        alerts: Vec<Alert>,
        is_sweep: bool,
        emit: Emit<'_>,
        tally: &mut Tally,
    ) -> Result<()> {
        let (chosen, mut records) = self.choose(alerts, is_sweep).await?;
        if chosen.is_empty() {
            return Ok(());
        }
        let ids: Vec<String> = chosen.iter().map(|alert| alert.id.clone()).collect();
        let mut findings = Vec::new();
        for (id, finding) in ids.iter().zip(self.queue.findings(chosen).await?) {
            match finding {
                Ok(finding) => findings.push(finding),
                Err(error) => self.app.progress.warn(&format!(
                    "the alert {} is left to people: {error}",
                    quoted(id)
                )),
            }
        }
        let (decisions, halt) = self.decide(findings).await?;
        let mut rows = Vec::new();
        let mut failed = 0;
        let is_answer = |decision: &Decision| {
            !decision.replayed && decision.error.is_none() && !decision.calls.is_empty()
        };
        let has_answered = decisions.iter().any(is_answer);
        tally.has_answered |= has_answered;
        for decision in &decisions {
            // Its id cannot be a key of the book, so the alert stays open for people and is not written to.
            if decision.tier == Tier::Input {
                tally.left += 1;
                continue;
            }
            let Some((mut watched, version)) = decision
                .finding_id
                .as_ref()
                .and_then(|id| records.remove(id))
            else {
                continue;
            };
            self.plan_writes(&mut watched, decision);
            if decision.error.is_some() && !decision.was_filtered() {
                failed += 1;
                watched.failures += u32::from(has_answered);
                watched.version.clear();
                tally.must_look_back |= watched.failures < PROMPT_RETRIES;
                tally.last_failure.clone_from(&decision.error);
            } else {
                watched.failures = 0;
                watched.version = version;
                watched.setting.clone_from(&self.setting);
            }
            rows.push(watched);
        }
        self.book.put_all(&rows).await?;
        tally.failed += failed;
        tally.decided += rows.len() as u64 - failed;
        self.app.progress.advance(rows.len() as u64);
        emit(&decisions)?;
        if let Some(halt) = halt {
            tally.is_out_of_budget = matches!(halt, Halt::Budget(_));
            return Err(halt.into());
        }
        if !has_answered && failed >= LONG_ROW as u64 {
            return Err(agent_is_down(tally));
        }
        Ok(())
    }
}

pub(super) fn agent_is_down(tally: &Tally) -> Error {
    let last = tally.last_failure.as_deref().unwrap_or_default();
    Error::unavailable(format!(
        "the agent keeps failing, so nothing was written. The last error: {last}"
    ))
}
