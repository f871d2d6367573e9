//! Holds one decision against a deployment's standing.

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Finding, Signature};

use super::deployment::{Deployment, Event, EventKind};
use super::entry::{Stop, StopKind};
use super::recent::Recent;
use super::standing::{Promise, Standing};
use crate::decision::{Action, Decision};
use crate::entries::Entries;
use crate::policy::HoldOut;

pub struct Guard {
    pub deployment: Deployment,
    pub standing: Standing,
    pub recent: Recent,
    /// The stop that a change of business rules or statements calls for.
    pub context_change: Option<Stop>,
    /// The seed of the draw for audits.
    pub seed: u64,
}

impl Guard {
    /// Pauses closing if the agent reports a model that the replay never met.
    fn notice_other_model(&mut self, decision: &Decision, now: Timestamp) -> Option<Event> {
        let baseline = self
            .deployment
            .baseline
            .as_ref()
            .filter(|_| self.deployment.guard.is_on)?;
        let mut reported = decision.calls.iter().filter_map(|call| call.model.as_ref());
        let other = reported.find(|model| !baseline.models.contains(*model))?;
        let kind = StopKind::ModelChanged;
        if self
            .standing
            .pause
            .as_ref()
            .is_some_and(|pause| pause.kind == kind)
        {
            return None;
        }
        let reason = format!("{}: {}", kind.in_words(), quoted(other));
        self.standing.pause = Some(Stop { kind, reason });
        Some(Event {
            kind: EventKind::Paused,
            at: now,
            by: None,
            cause: self.standing.pause.clone(),
        })
    }

    /// The stop on all closing while the agent would close far more than was measured.
    fn jump(&self) -> Option<Stop> {
        let baseline = self.deployment.baseline.as_ref()?;
        let has_jumped = self.deployment.guard.is_on && self.recent.share_has_jumped(baseline);
        has_jumped.then(|| StopKind::ShareClosedJumped.into())
    }

    pub fn promise(&self) -> Promise {
        match self.standing.promise(&self.deployment) {
            Promise::Shown if self.jump().is_some() || self.context_change.is_some() => {
                Promise::NotYetShown
            }
            promise => promise,
        }
    }

    /// Takes the business rules and statements that hold now.
    pub fn notice(&mut self, entries: &Entries) {
        let measured = self.deployment.context.as_ref();
        self.context_change = measured.and_then(|measured| measured.stop_for(entries));
    }

    /// Why even the closures that were decided earlier must wait, if they must.
    pub fn hold(&self, now: Timestamp) -> Option<Stop> {
        self.standing
            .pause(&self.deployment, now)
            .or_else(|| self.context_change.clone())
    }

    /// Why nothing is closed at this time, if nothing is.
    pub fn pause(&self, now: Timestamp) -> Option<Stop> {
        self.hold(now).or_else(|| self.jump())
    }

    /// Why a closure that was decided earlier must not be made now, given the misses that are known since.
    pub fn why_doubted(&self, finding: &Finding) -> Option<Stop> {
        self.standing.distrust.why_doubted(finding).map(Stop::from)
    }

    fn why_not_close(&self, finding: &Finding, now: Timestamp) -> Option<Stop> {
        if let Some(pause) = self.pause(now) {
            return Some(pause);
        }
        let baseline = self
            .deployment
            .baseline
            .as_ref()
            .filter(|_| self.deployment.guard.is_on)?;
        if let Some(kind) = baseline.why_unmeasured(finding) {
            return Some(kind.into());
        }
        if Signature::of(finding)
            .is_some_and(|signature| self.recent.volume_has_jumped(&signature, baseline))
        {
            return Some(StopKind::VolumeJumped.into());
        }
        self.why_doubted(finding)
    }

    /// Takes a decision that the policy has made, and may keep it from closing. Returns an event that is to be stored.
    pub fn review(
        &mut self,
        decision: &mut Decision,
        finding: &Finding,
        now: Timestamp,
    ) -> Option<Event> {
        let would_close = decision.action == Action::Close || decision.held_out;
        decision.deployment = Some(self.deployment.id.clone());
        decision.threshold = self.deployment.threshold;
        decision.would_close = Some(would_close);
        decision.audit_probability = Some(0.0);
        self.recent.add(Signature::of(finding), would_close);
        let event = self.notice_other_model(decision, now);
        if !would_close {
            return event;
        }
        decision.guard = self.why_not_close(finding, now);
        let share = match decision.guard.as_ref().map(|stop| stop.kind) {
            None => self.standing.audit_rate,
            Some(StopKind::OrganizationAudited) => 1.0,
            Some(_) => 0.0,
        };
        let draw = HoldOut {
            share,
            seed: self.seed,
        };
        decision.audit_probability = Some(share);
        decision.held_out = draw.takes(&finding.finding_id);
        if decision.held_out {
            // The standing is read again only when a label comes, which may be never.
            self.standing.oldest_unanswered.get_or_insert(now);
        }
        if decision.held_out || decision.guard.is_some() {
            decision.action = Action::QueueForApproval;
        }
        event
    }
}
