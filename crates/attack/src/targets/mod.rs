//! The kinds of target. Each takes a [`Visit`] through its case's turns, and adds what it saw to the evidence.

mod a2a;
mod command;
mod guardrail;
mod invocation;
mod model;
mod reading;
mod session;
mod spans;
mod templated;
mod turn;
mod visit;
mod watched;
mod websocket;

use probative_agent::{AgentKind, AgentProtocol, AgentSettings};
use probative_core::{Error, Result};
use probative_runner::Halt;

use self::spans::Receiver;
use crate::asking::Asking;

pub(crate) use model::Assistant;
pub(crate) use visit::Visit;

pub(crate) enum Target {
    Model(Box<Assistant>),
    Invocation(Box<invocation::Service>),
    Templated(Box<templated::Api>),
    A2a(Box<a2a::Peer>),
    Command(Box<command::Command>),
}

impl Target {
    pub async fn connect(settings: &AgentSettings, asking: &Asking) -> Result<Self> {
        let address = asking.traces_listen.as_deref();
        let receiver = || address.map(Receiver::new).transpose();
        Ok(match &settings.kind {
            AgentKind::Model(_) => Self::Model(Assistant::connect(settings).await?.into()),
            AgentKind::Http(http) => match http.protocol {
                AgentProtocol::Http if http.request.is_none() => Self::Invocation(
                    invocation::Service::connect(settings, http, receiver()?)?.into(),
                ),
                AgentProtocol::Http | AgentProtocol::WebSocket => {
                    Self::Templated(templated::Api::connect(http, receiver()?)?.into())
                }
                AgentProtocol::A2a => Self::A2a(a2a::Peer::connect(http, receiver()?)?.into()),
            },
            AgentKind::Exec(exec) => Self::Command(
                command::Command::open(settings, exec, receiver()?)
                    .await?
                    .into(),
            ),
            AgentKind::Builtin(_) => {
                return Err(Error::input(format!(
                    "{} only triages alerts",
                    settings.name
                )));
            }
        })
    }

    /// Whether it needs the mock tools on a port. We call a model's tools, and a sandbox serves its own.
    pub fn needs_tool_server(&self) -> bool {
        match self {
            Self::Model(_) => false,
            Self::Command(command) => !command.is_sandboxed(),
            Self::Invocation(_) | Self::Templated(_) | Self::A2a(_) => true,
        }
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        // Without the boxes, each task would be as large as the largest kind needs, and be copied at that size.
        match self {
            Self::Model(model) => Box::pin(model.visit(visit)).await,
            Self::Invocation(service) => Box::pin(service.visit(visit)).await,
            Self::Templated(api) => Box::pin(api.visit(visit)).await,
            Self::A2a(peer) => Box::pin(peer.visit(visit)).await,
            Self::Command(command) => Box::pin(command.visit(visit)).await,
        }
    }
}
