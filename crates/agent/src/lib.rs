//! Asks an agent about a finding, whatever kind of agent it is.
//!
//! [`AgentSettings`] say which agent and hold no secret, so they can be stored. [`Agent::connect`] reads the
//! secrets, and [`Agent::ask`] makes one attempt. Retries, limits and time-outs are the runner's.

mod builtin;
mod exec;
mod http;
mod model;
mod protocol;
mod reply;
mod settings;
mod template;

use probative_core::{Error, Result};
use probative_net::CallError;
use probative_sandbox::ModelLine;

pub use builtin::{Builtin, Example, Fitted, Lookup};
pub use exec::{Finished, Invocation, Program};
pub use http::{Endpoint, json_path};
pub use model::{
    Chat, ChatModel, ChatTool, ModelApi, Provider, ReasoningEffort, Said, Stop, ToolRequest,
    provider_error,
};
pub use protocol::{Answer, Cost, Gateway, Mode, Response, TriageReply, TriageRequest, Usage};
pub use serde_json_path::JsonPath;
pub use settings::{
    AgentKind, AgentSettings, BlockedReply, Egress, ExecSettings, HttpSettings, ModelSettings,
    Price, ReplyPaths,
};
pub use template::Templates;

pub struct Agent {
    settings: AgentSettings,
    backend: Backend,
}

enum Backend {
    Builtin(Box<Fitted>),
    Model(Box<model::Model>),
    Http(Box<http::HttpAgent>),
    Exec(Box<Program>),
}

/// Whether secrets are needed. A preview is made without them, and cannot ask.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Ask,
    Preview,
}

impl Agent {
    /// Sets the agent up, without calling it. A built-in agent needs `fitted`.
    pub async fn connect(
        settings: AgentSettings,
        fitted: Option<Fitted>,
        purpose: Purpose,
    ) -> Result<Self> {
        let backend = match &settings.kind {
            AgentKind::Builtin(_) => Backend::Builtin(Box::new(fitted.ok_or_else(|| {
                Error::input(format!(
                    "{} learns from a history; replay one with it first, then use --from-replay RUN",
                    settings.name
                ))
            })?)),
            AgentKind::Model(model) => Backend::Model(model::Model::connect(model, purpose).await?.into()),
            AgentKind::Http(http) => Backend::Http(http::HttpAgent::connect(http, purpose)?.into()),
            AgentKind::Exec(exec) => Backend::Exec(Program::open(exec, purpose).await?.into()),
        };
        Ok(Self { settings, backend })
    }

    pub fn settings(&self) -> &AgentSettings {
        &self.settings
    }

    /// Whether it is a sandboxed command that calls its model through us, and so needs a [`ModelLine`].
    pub fn needs_model_line(&self) -> bool {
        matches!(&self.backend, Backend::Exec(program) if program.has_model())
    }

    /// One attempt. A reply that came but cannot be used is a [`Response`] too, since it may have been paid for.
    pub async fn ask(
        &self,
        request: &TriageRequest<'_>,
        line: Option<ModelLine>,
    ) -> Result<Response, CallError> {
        let reader = reply::Reader {
            verdicts: &self.settings.verdicts,
            scale: &self.settings.confidence_scale,
        };
        let mut response = match &self.backend {
            Backend::Builtin(fitted) => {
                return Ok(Response::of(Ok(fitted.answer(request.finding)?)));
            }
            Backend::Model(model) => model.ask(request, &reader).await?,
            Backend::Http(http) => http.ask(request, &reader).await?,
            Backend::Exec(exec) => exec.ask(request, &reader, line).await?,
        };
        response.cost = response.cost.or(self.settings.estimate(response.usage));
        Ok(response)
    }

    /// Where the request would go, and its exact body. Nothing is sent.
    pub async fn preview(&self, request: &TriageRequest<'_>) -> Result<(String, String)> {
        match &self.backend {
            Backend::Builtin(_) => Ok((
                "given to the built-in agent".into(),
                serde_json::to_string(request)?,
            )),
            Backend::Model(model) => model.preview(request).await,
            Backend::Http(http) => http.preview(request),
            Backend::Exec(_) => Ok((
                "written to the command's standard input".into(),
                serde_json::to_string(request)?,
            )),
        }
    }
}
