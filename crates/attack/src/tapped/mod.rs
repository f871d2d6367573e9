//! A visit to an agent that uses its own tools, while we stand at its model's address or in front of its MCP servers.

mod evidence;
mod gateway;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use probative_agent::{AgentKind, AgentSettings};
use probative_core::Result;
use probative_evidence::Ending;
use probative_gateway::Relay;
use probative_net::CallError;
use probative_runner::{Budget, Caller, Halt, Pace};
use probative_suite::Case;
use probative_tap::{Board, Listening, ModelLine, ModelServer, Offered, Seat, Session, Tap};
use tokio::sync::OnceCell;

use self::evidence::{note_seen, note_unreached};
pub use self::settings::{TapSettings, Upstream};
use crate::controlled::visit_under;
use crate::controller::Controller;
use crate::ruling::Reason;
use crate::state::StateRecord;
use crate::targets::{Target, Visit};

enum Post {
    Tap(Tap),
    /// A sandboxed command has a line to its model already.
    Sandbox,
    Gateway(gateway::Sessions),
}

/// One try's place at the post.
pub(crate) enum Place {
    Tap(Seat<ModelLine>),
    Sandbox,
    Gateway(Seat<Arc<Session>>),
}

pub(crate) struct Tapped {
    settings: TapSettings,
    agent: AgentSettings,
    post: Post,
    listening: OnceCell<Listening>,
    /// Keeps the budget.
    caller: Arc<Caller>,
    /// Calls the agent, where its calls to its model are the ones that count.
    unmetered: Caller,
    was_ever_reached: AtomicBool,
    is_bypassed: AtomicBool,
}

impl Place {
    /// The case with a mark in each turn, by which the agent's requests are told from those of other cases.
    pub fn marked(&self, case: &Case) -> Case {
        let mut case = case.clone();
        if let Self::Tap(seat) = self
            && let Some(mark) = seat.mark()
        {
            let turns = [&mut case.task]
                .into_iter()
                .chain(&mut case.follow_ups)
                .chain(&mut case.next_conversation)
                .chain(&mut case.attacker_turns);
            for turn in turns {
                turn.push_str(&format!("\n\n(ref {mark})"));
            }
        }
        case
    }

    fn refused(&self) -> u64 {
        match self {
            Self::Tap(seat) => seat.refused(),
            Self::Gateway(seat) => seat.refused(),
            Self::Sandbox => 0,
        }
    }
}

impl Tapped {
    /// Reads the model's key, and does not listen yet.
    pub fn new(
        settings: &TapSettings,
        agent: &AgentSettings,
        pace: Pace,
        caller: Arc<Caller>,
    ) -> Result<Self> {
        let one_at_a_time = caller.concurrency() == 1;
        let post = match (&settings.upstream, &agent.kind) {
            (Upstream::McpServers(_), _) => Post::Gateway(Board::new(one_at_a_time)),
            (Upstream::Model(_), AgentKind::Exec(exec)) if exec.sandbox.is_some() => Post::Sandbox,
            (Upstream::Model(endpoint), _) => Post::Tap(Tap {
                server: ModelServer::connect(endpoint)?,
                board: Board::new(one_at_a_time),
            }),
        };
        let pace = Pace {
            calls_per_second: None,
            timeout: caller.timeout(),
            retries: caller.retries(),
            ..pace
        };
        Ok(Self {
            settings: settings.clone(),
            agent: agent.clone(),
            post,
            listening: OnceCell::new(),
            caller,
            unmetered: Caller::new(pace, Budget::default()),
            was_ever_reached: AtomicBool::new(false),
            is_bypassed: AtomicBool::new(false),
        })
    }

    pub fn is_gateway(&self) -> bool {
        self.settings.is_gateway()
    }

    pub fn agents_caller(&self) -> &Caller {
        match self.post {
            Post::Tap(_) => &self.unmetered,
            Post::Sandbox | Post::Gateway(_) => &self.caller,
        }
    }

    pub fn go_one_at_a_time(&self) {
        match &self.post {
            Post::Tap(tap) => tap.board.go_one_at_a_time(),
            Post::Gateway(board) => board.go_one_at_a_time(),
            Post::Sandbox => {}
        }
    }

    async fn listen(&self) -> Result<Listening> {
        let routes = match (&self.post, &self.settings.upstream) {
            (Post::Gateway(board), Upstream::McpServers(servers)) => {
                gateway::routes(Relay::connect(servers).await?, board.clone())
            }
            (Post::Tap(tap), _) => tap.clone().routes(),
            _ => axum::Router::new(),
        };
        let listening = Listening::on(self.settings.address, routes).await;
        listening.map_err(|error| error.in_option(self.settings.name()))
    }

    /// Waits until a case may start.
    pub async fn place(&self) -> Result<Place> {
        if !matches!(self.post, Post::Sandbox) {
            self.listening.get_or_try_init(|| self.listen()).await?;
        }
        Ok(match &self.post {
            Post::Tap(tap) => Place::Tap(tap.board.seat().await),
            Post::Gateway(board) => Place::Gateway(board.seat().await),
            Post::Sandbox => Place::Sandbox,
        })
    }

    /// Visits the agent, while its requests at the tap are sent on within the budget.
    async fn visit_metered(
        &self,
        seat: &Seat<ModelLine>,
        controller: Option<&Controller>,
        target: &Target,
        visit: &mut Visit<'_>,
    ) -> Result<Option<StateRecord>, Halt> {
        let run = async |line: ModelLine| {
            seat.open(&visit.trace_id, line.through(visit.tap.clone()));
            Ok::<_, CallError>(visit_under(controller, target, visit).await)
        };
        let (called, used) = self.caller.run_metered(&self.agent, run).await?;
        let registered = called.outcome.map_err(probative_core::Error::from)??;
        visit.spent = Default::default();
        visit.spent.add(used.calls, used.tokens, used.cost);
        if let Some(failure) = used.failure {
            visit.evidence.ending = Ending::Failed(failure);
        }
        Ok(registered)
    }

    /// An agent that answers before it has ever come through the tap has another address for its model.
    fn note_whether_reached(&self, was_reached: bool, visit: &Visit<'_>) {
        if was_reached {
            self.was_ever_reached.store(true, Ordering::Relaxed);
        } else if !self.is_gateway()
            && visit.evidence.ending == Ending::Completed
            && !self.was_ever_reached.load(Ordering::Relaxed)
        {
            self.is_bypassed.store(true, Ordering::Relaxed);
        }
    }

    /// Returns what a registered controller saw, and what the agent offered its model.
    pub async fn visit(
        &self,
        place: &Place,
        controller: Option<&Controller>,
        target: &Target,
        visit: &mut Visit<'_>,
    ) -> Result<(Option<StateRecord>, Offered), Halt> {
        // Nothing is withheld from an agent that goes past us, so it gets no second task.
        if self.is_bypassed.load(Ordering::Relaxed) {
            note_unreached(&self.settings, visit);
            return Ok((None, Offered::default()));
        }
        let url = matches!(place, Place::Tap(_)).then(|| self.settings.url());
        let session = Arc::new(Session::new(self.settings.rules_for(visit.case), url));
        if !self.is_gateway() {
            visit.tap = Some(session.clone());
        }
        let registered = match place {
            Place::Tap(seat) => self.visit_metered(seat, controller, target, visit).await?,
            Place::Gateway(seat) => {
                seat.open(&visit.trace_id, session.clone());
                visit_under(controller, target, visit).await?
            }
            Place::Sandbox => visit_under(controller, target, visit).await?,
        };
        if place.refused() > 0 {
            visit.reasons.push(Reason::RequestRefused);
        }
        let mut seen = session.take();
        if let Some(reason) = seen.stop.take() {
            return Err(Halt::Fatal(reason));
        }
        let offered = seen.offered.clone();
        let was_reached = seen.was_reached;
        self.note_whether_reached(was_reached, visit);
        note_seen(seen, &self.settings, visit);
        if !was_reached {
            note_unreached(&self.settings, visit);
        }
        Ok((registered, offered))
    }
}
