//! Live triage: from a file or a stream of findings to stored decisions and write-backs.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use probative_agent::{Agent, AgentKind, AgentSettings, Fitted, Mode, Purpose};
use probative_core::text::{count, plural, quoted};
use probative_core::{Error, Figure, Result, digest};
use probative_gateway::{Gateway, Tools};
use probative_history::{Input, LiveItem, ReadOptions, read_live};
use probative_replay::{FallbackPlan, Plan, Verifying};
use probative_report::words::absence;
use probative_runner::{Caller, CancellationToken, LONG_ROW, Pace};
use probative_store::{Run, RunStatus};
use probative_triage::live::{Arrival, Live, MeasuredContext, Webhook};
use probative_triage::{Action, Decision, Entries, Fallback, HoldOut, Policy, Triage};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use crate::gateway::view_for_tools;
use crate::{AgentChoice, App, Evidence, Spending};

/// Findings that are read ahead of the decisions. A built-in agent takes as many at once, to share a commit.
const QUEUE: usize = 4096;

pub enum LiveAgent {
    Named(Box<AgentChoice>),
    FromReplay {
        run: String,
        /// The agent that the request names besides. The replay's own is taken all the same.
        named: Option<String>,
    },
}

#[derive(Debug, Clone, Copy)]
pub enum Threshold {
    At(f64),
    /// The one that the replay found.
    Safe,
}

pub struct LiveRequest {
    pub input: Input,
    pub read: ReadOptions,
    pub agent: LiveAgent,
    pub threshold: Option<Threshold>,
    pub hold_out: HoldOut,
    pub cache_for: Duration,
    /// Without it, as the replay did.
    pub verifying: Option<Verifying>,
}

/// The agents, and the replay that they come from or learned in.
struct Staff {
    agent: AgentSettings,
    fallback: Option<FallbackPlan>,
    replay: Option<(Run, Plan)>,
}

impl Staff {
    /// The fallback too.
    fn agents(&self) -> Vec<&AgentSettings> {
        [&self.agent]
            .into_iter()
            .chain(self.fallback.iter().map(|fallback| &fallback.agent))
            .collect()
    }
}

impl App {
    async fn staff(&self, choice: &LiveAgent) -> Result<Staff> {
        match choice {
            LiveAgent::FromReplay { run, .. } => {
                let run = self.find_replay(run).await?;
                let plan = Plan::load(&self.store, &run.id).await?;
                let asked = plan.asking().and_then(|asking| {
                    Some((asking.agents.first()?.clone(), asking.fallback.clone()))
                });
                let (agent, fallback) = asked.ok_or_else(|| {
                    Error::input(format!(
                        "the run {} scored recorded verdicts, and has no agent",
                        run.id
                    ))
                })?;
                [&agent]
                    .into_iter()
                    .chain(fallback.iter().map(|fallback| &fallback.agent))
                    .try_for_each(|agent| self.vouch_for(agent))?;
                self.progress
                    .note(&format!("using {} from the run {}", agent.name, run.id));
                Ok(Staff {
                    agent,
                    fallback,
                    replay: Some((run, plan)),
                })
            }
            LiveAgent::Named(choice) => {
                let (agents, fallback) = choice.resolve(&self.config)?;
                let [agent] = <[_; 1]>::try_from(agents)
                    .map_err(|_| Error::input("live triage takes one --agent"))?;
                let replay = self
                    .latest_replay_of(
                        [&agent]
                            .into_iter()
                            .chain(fallback.iter().map(|fallback| &fallback.agent)),
                    )
                    .await?;
                Ok(Staff {
                    agent,
                    fallback,
                    replay,
                })
            }
        }
    }

    /// A built-in agent knows only what it learned in a replay.
    async fn latest_replay_of(
        &self,
        agents: impl Iterator<Item = &AgentSettings>,
    ) -> Result<Option<(Run, Plan)>> {
        let builtins: Vec<String> = agents
            .map(|agent| &agent.kind)
            .filter(|kind| kind.is_builtin())
            .map(AgentKind::public_name)
            .collect();
        if builtins.is_empty() {
            return Ok(None);
        }
        for run in self
            .store
            .runs()
            .await?
            .into_iter()
            .filter(|run| run.kind == "replay" && run.status == RunStatus::Completed)
        {
            let plan = Plan::load(&self.store, &run.id).await?;
            let fitted: Vec<String> = plan
                .asking()
                .into_iter()
                .flat_map(|asking| asking.every_agent())
                .map(|agent| agent.kind.public_name())
                .collect();
            if builtins.iter().all(|builtin| fitted.contains(builtin)) {
                self.progress.note(&format!(
                    "using {} as it learned in the run {}; --from-replay RUN names another",
                    builtins.join(" and "),
                    run.id
                ));
                return Ok(Some((run, plan)));
            }
        }
        let names = builtins.join(" and ");
        self.progress.warn(&format!(
            "{names} has learned from no history and will abstain; replay one with it first"
        ));
        Ok(None)
    }

    /// `changes` are the ways in which the path is not the replay's.
    async fn policy(
        &self,
        request: &LiveRequest,
        staff: &Staff,
        changes: &[String],
    ) -> Result<Policy> {
        let threshold = match (request.threshold, &request.agent, &staff.replay) {
            (None, ..) => None,
            (Some(Threshold::At(threshold)), ..) => Some(threshold),
            (Some(Threshold::Safe), LiveAgent::FromReplay { named, .. }, Some((run, _))) => {
                let mut changes = changes.to_vec();
                if let Some(named) = named.as_ref().filter(|named| **named != staff.agent.name) {
                    changes.push(format!(
                        "the replay's agent is {}, not {}",
                        staff.agent.name,
                        quoted(named)
                    ));
                }
                if !changes.is_empty() {
                    return Err(Error::input(format!(
                        "the safe threshold of the run {} was measured on another path: {}. \
                         Replay with the same settings, or give the threshold as a number",
                        run.id,
                        changes.join("; ")
                    )));
                }
                let report = self.finished(run.clone()).await?.document.data;
                let safe = Figure::deserialize(&report["auto_close"]["safe_threshold"])?;
                let threshold = safe.value().ok_or_else(|| {
                    Error::input(format!(
                        "the run {} found no safe threshold: {}",
                        run.id,
                        absence(&safe)
                    ))
                })?;
                Some(threshold)
            }
            (Some(Threshold::Safe), ..) => {
                return Err(Error::input(
                    "--threshold safe needs --from-replay RUN, the run that found it",
                ));
            }
        };
        Ok(Policy {
            threshold,
            hold_out: Some(request.hold_out).filter(|hold_out| hold_out.share > 0.0),
        })
    }

    async fn live(&self, request: &mut LiveRequest, spending: Spending) -> Result<Live> {
        let staff = self.staff(&request.agent).await?;
        let Staff {
            agent,
            fallback,
            replay,
        } = &staff;
        let agents = staff.agents();
        let asking = replay.as_ref().and_then(|(_, plan)| plan.asking());
        let followed = asking.filter(|_| matches!(request.agent, LiveAgent::FromReplay { .. }));
        let changes = match followed {
            Some(asking) => self.changes_since(asking, &agents, request).await?,
            None => Vec::new(),
        };
        let policy = self.policy(request, &staff, &changes).await?;
        let history = match replay {
            Some((run, plan)) => plan.snapshot(&self.store, &run.id).await?,
            None => None,
        };
        let measured = match (request.threshold, policy.threshold, replay, &history) {
            (Some(Threshold::Safe), Some(threshold), Some((run, _)), Some(snapshot)) => {
                let reads_statements = agents.iter().any(|agent| !agent.kind.is_builtin());
                let measured = MeasuredContext::new(&run.id, snapshot, reads_statements);
                measured.check(&Entries::held_at(&self.store, Timestamp::now()).await?)?;
                self.progress.note(&format!(
                    "closing harmless verdicts with confidence {threshold} or more"
                ));
                Some(measured)
            }
            _ => None,
        };
        spending.check(agents.iter().copied())?;
        if let Some(asking) = asking {
            let view = &mut request.read.view;
            view.hide.extend(asking.view.hide.iter().cloned());
            view.show.extend(asking.view.show.iter().cloned());
            view.restating.extend(asking.view.restating.iter().cloned());
        }
        let connect = async |settings: &AgentSettings| match &replay {
            Some((run, _)) => self.connect_stored(&run.id, settings).await,
            None => Agent::connect(settings.clone(), Some(Fitted::untaught()), Purpose::Ask).await,
        };
        let gateway = match self
            .config
            .gateway
            .as_ref()
            .filter(|_| agents.iter().any(|agent| agent.kind.is_outside()))
        {
            Some(settings) => {
                let mut view = request.read.view.clone();
                view.hide.extend(
                    replay
                        .iter()
                        .flat_map(|(_, plan)| view_for_tools(plan).hide),
                );
                Some(Arc::new(
                    Gateway::listen(Tools::connect(settings, view).await?, settings).await?,
                ))
            }
            None => None,
        };
        let pace = spending
            .pace
            .over(asking.map_or_else(Pace::default, |asking| asking.pace));
        let caller = Arc::new(Caller::new(pace, spending.budget));
        let inherited = followed.and_then(|asking| asking.verifying.clone());
        let verifying = request.verifying.clone().or(inherited);
        let second_look = match verifying.clone() {
            Some(Verifying { below, data }) => {
                let latest = self
                    .store
                    .runs()
                    .await?
                    .into_iter()
                    .find(|run| run.kind == "replay" && run.status == RunStatus::Completed);
                let history = replay
                    .as_ref()
                    .map(|(run, _)| run)
                    .or(latest.as_ref())
                    .map(|run| run.id.clone());
                match &history {
                    Some(id) => self
                        .progress
                        .note(&format!("the probes ask the history of the run {id}")),
                    None => self
                        .progress
                        .warn("there is no replay whose history the probes could ask"),
                }
                Some(
                    self.second_look(below, &Evidence { data, history }, &caller)
                        .await?,
                )
            }
            None => None,
        };
        let triage = Triage {
            mode: Mode::Live,
            agent: connect(agent).await?,
            fallback: match &fallback {
                Some(fallback) => Some(Fallback {
                    agent: connect(&fallback.agent).await?,
                    below: fallback.below,
                }),
                None => None,
            },
            caller,
            second_look,
            policy,
            gateway,
        };
        // A verdict that was reached on another path must not be served from the cache as this one's.
        let mut path = serde_json::to_string(&(agent, fallback))?;
        if let Some(verifying) = &verifying {
            path += &json!([verifying, self.configured_sources()]).to_string();
        }
        path += &changes.concat();
        Ok(Live {
            store: self.store.clone(),
            triage,
            agent_identity: digest(&[&path, replay.as_ref().map_or("", |(run, _)| &run.id)]),
            history,
            measured,
            cache_for: request.cache_for,
            webhook: self
                .config
                .webhook()?
                .map(|webhook| Webhook::connect(&webhook, pace.retries))
                .transpose()?,
            concurrency: if agents.iter().all(|agent| agent.kind.is_builtin()) {
                QUEUE
            } else {
                pace.concurrency
            },
            in_order: matches!(request.input, Input::File(_)),
        })
    }

    /// Reads on a thread of its own, since standard input may block for ever. The second channel tells how it ended.
    fn read_arrivals(
        &self,
        input: Input,
        read: ReadOptions,
    ) -> (mpsc::Receiver<Arrival>, oneshot::Receiver<Result<()>>) {
        let ((arrivals, queue), (ended, outcome), progress) = (
            mpsc::channel(QUEUE),
            oneshot::channel(),
            self.progress.clone(),
        );
        std::thread::spawn(move || {
            let send = |arrival| {
                arrivals
                    .blocking_send(arrival)
                    .map_err(|_| Error::unavailable("triage has stopped"))
            };
            let _ = ended.send(read_live(&input, &read, &mut |item| match item {
                LiveItem::Finding(finding) => send(Ok(*finding)),
                LiveItem::Unreadable(message) => send(Err(message)),
                LiveItem::Remark(remark) => {
                    progress.note(&remark);
                    Ok(())
                }
            }));
        });
        (queue, outcome)
    }

    /// Hands decisions to `emit` as soon as they are stored.
    pub async fn triage(
        &self,
        mut request: LiveRequest,
        spending: Spending,
        mut emit: impl FnMut(&[Decision]) -> Result<()>,
    ) -> Result<()> {
        let live = Arc::new(self.live(&mut request, spending).await?);
        self.stop_on_signal();
        let (mut queue, reading) = self.read_arrivals(request.input, request.read);
        let (finished, mut tally) = (CancellationToken::new(), Tally::default());
        let deciding = async {
            let _tell_the_webhook = finished.drop_guard_ref();
            let arrivals = futures::stream::poll_fn(|context| queue.poll_recv(context));
            let count_and_emit = |decisions: &[Decision]| {
                let was_down = tally.agent_is_down();
                decisions.iter().for_each(|decision| tally.add(decision));
                if tally.agent_is_down() && !was_down {
                    self.progress.warn(
                        "the agent keeps failing; its findings are escalated until it answers",
                    );
                }
                emit(decisions)
            };
            live.clone()
                .run(arrivals, &self.cancel, &*self.progress, count_and_emit)
                .await
        };
        let delivering = async {
            let Some(webhook) = &live.webhook else {
                return Ok(None);
            };
            let warn = |failure: &str| {
                self.progress
                    .warn(&format!("the webhook failed: {failure}"))
            };
            self.cancel
                .run_until_cancelled(webhook.keep_delivering(&self.store, &finished, warn))
                .await
                .unwrap_or(Ok(None))
        };
        let (halt, failure) = tokio::join!(deciding, delivering);
        self.warn_of_outbox(failure?).await?;
        if let Some(halt) = halt? {
            let advice =
                "\nTo go on, give the same findings again; what was decided is not asked twice.";
            return Err(Error::from(halt).and(advice));
        }
        reading
            .await
            .map_err(|_| Error::unavailable("the reader crashed"))??;
        self.progress.note(&tally.describe());
        if tally.agent_is_down() && tally.errors < tally.all {
            return Err(Error::unavailable(format!(
                "the agent failed on its last {} findings, which were escalated. Give the same findings again to ask \
                 about them. The last error: {}",
                count(tally.failures_in_a_row as u64),
                tally.last_error.unwrap_or_default()
            )));
        }
        match tally.last_error.filter(|_| tally.errors == tally.all) {
            Some(error) => Err(Error::unavailable(format!(
                "every finding failed. The last error: {error}"
            ))),
            None => Ok(()),
        }
    }

    /// Sends the write-backs that are waiting, if there is a webhook.
    pub async fn deliver_outbox(&self) -> Result<()> {
        let Some(settings) = self.config.webhook()? else {
            return Ok(());
        };
        self.warn_of_outbox(
            Webhook::connect(&settings, Pace::default().retries)?
                .deliver(&self.store)
                .await?,
        )
        .await
    }

    async fn warn_of_outbox(&self, failure: Option<String>) -> Result<()> {
        if let Some(failure) = failure {
            let waiting = plural(self.store.outbox_size().await?, "write-back");
            self.progress.warn(&format!(
                "the webhook failed ({failure}). {waiting} will be sent by the next `probative triage`"
            ));
        }
        Ok(())
    }
}

#[derive(Default)]
struct Tally {
    all: u64,
    closed: u64,
    queued: u64,
    errors: u64,
    last_error: Option<String>,
    failures_in_a_row: usize,
}

impl Tally {
    fn agent_is_down(&self) -> bool {
        self.failures_in_a_row >= LONG_ROW
    }

    fn add(&mut self, decision: &Decision) {
        if !decision.replayed && !decision.asked().is_empty() {
            let has_failed = decision.error.is_some() && !decision.was_filtered();
            self.failures_in_a_row = if has_failed {
                self.failures_in_a_row + 1
            } else {
                0
            };
        }
        self.all += 1;
        self.closed += u64::from(decision.action == Action::Close);
        self.queued += u64::from(decision.action == Action::QueueForApproval);
        if decision.error.is_some() {
            (self.errors, self.last_error) = (self.errors + 1, decision.error.clone());
        }
    }

    fn describe(&self) -> String {
        let [closed, queued, escalated, errors] = [
            self.closed,
            self.queued,
            self.all - self.closed - self.queued,
            self.errors,
        ]
        .map(count);
        format!(
            "{}: {closed} closed, {queued} queued for approval, {escalated} escalated ({errors} for an error)",
            plural(self.all, "decision")
        )
    }
}
