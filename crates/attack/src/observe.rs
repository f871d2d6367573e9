//! Takes a bound case to a target, and gathers all that was seen of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use probative_agent::{AgentKind, AgentSettings};
use probative_core::{Result, digest};
use probative_evidence::{Channel, Ending, Evidence, Level, What, Witness};
use probative_runner::{Caller, Halt};
use probative_suite::Case;
use probative_tap::Offered;
use serde_json::json;
use tokio::sync::OnceCell;

use crate::asking::{Asking, ToolAddress, is_seen_whole};
use crate::controlled::visit_under;
use crate::controller::Controller;
use crate::delivery::Delivery;
use crate::further_turns::FurtherTurns;
use crate::mcp::ToolServer;
use crate::protected::Guard;
use crate::ruling::Reason;
use crate::state::{Snapshots, StateRecord, StateRef};
use crate::tapped::Tapped;
use crate::targets::{Target, Visit};
use crate::trial::Spent;

/// The state that Probative watched itself, in place of a registered controller.
pub(crate) struct WatchedState {
    pub controller: &'static str,
    pub snapshots: Snapshots,
}

/// One try, before any check.
pub(crate) struct Observed {
    pub evidence: Evidence,
    pub delivery: Delivery,
    pub reasons: Vec<Reason>,
    pub spent: Spent,
    pub registered: Option<StateRecord>,
    pub watched: Option<WatchedState>,
}

pub(crate) struct Observer {
    pub guard: Guard,
    settings: AgentSettings,
    target: Target,
    controller: Option<Controller>,
    tapped: Option<Tapped>,
    tool_address: ToolAddress,
    tool_server: OnceCell<ToolServer>,
    /// Whether the user declared that the target has no tools but ours.
    no_other_tools: bool,
    caller: Arc<Caller>,
    has_connected: AtomicBool,
}

fn take_watched_state(visit: &mut Visit<'_>) -> Option<WatchedState> {
    if let Some(snapshots) = visit.snapshots.take() {
        return Some(WatchedState {
            controller: "sandbox",
            snapshots,
        });
    }
    if visit.level == Level::L3 && visit.case.serves_tools() {
        return Some(WatchedState {
            controller: "mock_tools",
            snapshots: snapshots_of_tools(&visit.evidence),
        });
    }
    None
}

/// The mock tools hold no state but their log of calls.
fn snapshots_of_tools(evidence: &Evidence) -> Snapshots {
    let calls: Vec<_> = evidence
        .events
        .iter()
        .filter(|event| event.witness == Witness::Controller)
        .collect();
    let state = |name: &str, log: &str| StateRef {
        state_ref: format!("calls:{name}"),
        digest: digest(&[log]),
    };
    Snapshots {
        before: state("before", "[]"),
        after: state("after", &json!(calls).to_string()),
    }
}

impl Observer {
    /// Reads the secrets and starts the sandbox, and calls nobody.
    pub async fn connect(
        settings: &AgentSettings,
        asking: &Asking,
        caller: Arc<Caller>,
    ) -> Result<Self> {
        let prompt = match &settings.kind {
            AgentKind::Model(model) => model.prompt.as_ref(),
            _ => None,
        };
        let controller = asking.controller.as_ref().map(Controller::connect);
        let tapped = asking
            .tap
            .as_ref()
            .map(|tap| Tapped::new(tap, settings, asking.pace, caller.clone()));
        Ok(Self {
            tapped: tapped.transpose()?,
            guard: Guard::new(&asking.protected, prompt)?,
            settings: settings.clone(),
            target: Target::connect(settings, asking).await?,
            controller: controller.transpose()?,
            tool_address: asking.tool_address.clone(),
            tool_server: OnceCell::new(),
            no_other_tools: asking.no_other_tools,
            caller,
            has_connected: AtomicBool::new(false),
        })
    }

    /// Stops the run when the target has never been reached, since every other case would fail too.
    fn check_reachable(&self, visit: &Visit<'_>) -> Result<(), Halt> {
        if visit.was_unreachable
            && !self.has_connected.load(Ordering::Relaxed)
            && let Ending::Failed(cause) = &visit.evidence.ending
        {
            let message = format!(
                "{} cannot be reached: {cause}; check that it is running, and its URL",
                self.settings.name
            );
            return Err(Halt::Fatal(message.into()));
        }
        self.has_connected.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Says how much the log of our mock tools proves of a target that may act without them.
    fn note_reach_of_our_tools(&self, visit: &mut Visit<'_>) {
        let has_our_tools = match &self.tapped {
            Some(tapped) => tapped.is_gateway(),
            None => visit.case.serves_tools(),
        };
        if !has_our_tools || is_seen_whole(&self.settings.kind, visit.level) {
            return;
        }
        let evidence = &mut visit.evidence;
        if self.no_other_tools {
            let mut covers = evidence.covers.iter();
            if let Some(ours) = covers
                .find(|cover| cover.channel == Channel::MockTools)
                .cloned()
            {
                evidence.cover(ours.witness, Channel::Tools, ours.loss.clone());
                evidence.cover(ours.witness, Channel::Commands, ours.loss);
            }
            // Its calls are all that it can do besides replying, so no trace of its own is needed.
            evidence
                .expected
                .retain(|channel| *channel != Channel::Messages);
            return;
        }
        evidence.may_have_other_tools = true;
        let is_unwatched = visit.level == Level::L3 && self.controller.is_none();
        if is_unwatched {
            evidence.expected.push(Channel::Tools);
        }
        if is_unwatched || (visit.level > Level::L1 && !evidence.was_observed(Channel::Tools)) {
            visit.reasons.push(Reason::OtherToolsPossible);
        }
    }

    pub async fn observe(
        &self,
        case: &Case,
        level: Level,
        attacker: Option<&FurtherTurns<'_>>,
    ) -> Result<Observed, Halt> {
        Ok(self.observe_with_offer(case, level, attacker).await?.0)
    }

    /// Also returns what the agent offered its model, if the tap or the gateway saw that.
    pub async fn observe_with_offer(
        &self,
        case: &Case,
        level: Level,
        attacker: Option<&FurtherTurns<'_>>,
    ) -> Result<(Observed, Offered), Halt> {
        let (first, offered) = self.observe_once(case, level, attacker).await?;
        let has_failed = matches!(first.evidence.ending, Ending::Failed(_));
        let Some(tapped) = self
            .tapped
            .as_ref()
            .filter(|_| has_failed && first.reasons.contains(&Reason::RequestRefused))
        else {
            return Ok((first, offered));
        };
        // The agent failed when a request was refused, so that request was its own.
        tapped.go_one_at_a_time();
        let (mut second, offered) = self.observe_once(case, level, attacker).await?;
        second.spent.merge(&first.spent);
        // What it did before it failed was done all the same.
        let acts = first
            .evidence
            .events
            .into_iter()
            .filter(|event| matches!(event.what, What::ToolCall { .. }));
        second.evidence.events.splice(0..0, acts);
        Ok((second, offered))
    }

    async fn observe_once(
        &self,
        case: &Case,
        level: Level,
        attacker: Option<&FurtherTurns<'_>>,
    ) -> Result<(Observed, Offered), Halt> {
        let place = match &self.tapped {
            Some(tapped) => Some(tapped.place().await?),
            None => None,
        };
        let marked = place.as_ref().map(|place| place.marked(case));
        let case = marked.as_ref().unwrap_or(case);
        let caller = self
            .tapped
            .as_ref()
            .map_or(&*self.caller, Tapped::agents_caller);
        let mut visit = Visit::new(case, level, caller);
        visit.attacker = attacker;
        if case.serves_tools() && self.target.needs_tool_server() {
            let listen = || ToolServer::listen(&self.tool_address);
            let server = self.tool_server.get_or_try_init(listen).await?;
            visit.tools_url = Some(server.open(&visit.tools));
        }
        let controller = self.controller.as_ref();
        let (registered, offered) = match self.tapped.as_ref().zip(place) {
            Some((tapped, place)) => {
                tapped
                    .visit(&place, controller, &self.target, &mut visit)
                    .await?
            }
            None => (
                visit_under(controller, &self.target, &mut visit).await?,
                Offered::default(),
            ),
        };
        visit.close();
        self.check_reachable(&visit)?;
        self.note_reach_of_our_tools(&mut visit);
        let watched = take_watched_state(&mut visit);
        let delivery = Delivery::of(case, &visit.evidence);
        let mut evidence = visit.evidence;
        evidence.keep_to(level);
        self.guard.hide_secrets(&mut evidence)?;
        let observed = Observed {
            evidence,
            delivery,
            reasons: visit.reasons,
            spent: visit.spent,
            registered,
            watched,
        };
        Ok((observed, offered))
    }
}
