//! One way to ask an agent of any kind.

use probative_core::{Error, Result, message, option};
use probative_net::CallError;
use probative_sandbox::ModelLine;

use crate::builtin::Fitted;
use crate::exec::Program;
use crate::http::HttpAgent;
use crate::model::Model;
use crate::protocol::{Response, TriageRequest};
use crate::purpose::Purpose;
use crate::reply::Reader;
use crate::settings::{AgentKind, AgentSettings};

/// An agent that is ready to be asked.
pub struct Agent {
    settings: AgentSettings,
    backend: Backend,
}

enum Backend {
    Builtin(Box<Fitted>),
    Model(Box<Model>),
    Http(Box<HttpAgent>),
    Exec(Box<Program>),
}

fn unfitted(name: &str) -> Error {
    Error::input(message![
        name,
        " learns from a history; replay one with it first, then use ",
        option("from_replay"),
        " RUN",
    ])
}

impl Agent {
    /// Sets the agent up, without calling it. A built-in agent needs `fitted`.
    pub async fn connect(
        settings: AgentSettings,
        fitted: Option<Fitted>,
        purpose: Purpose,
    ) -> Result<Self> {
        let backend = match &settings.kind {
            AgentKind::Builtin(_) => {
                let fitted = fitted.ok_or_else(|| unfitted(&settings.name))?;
                Backend::Builtin(fitted.into())
            }
            AgentKind::Model(model) => Backend::Model(Model::connect(model, purpose).await?.into()),
            AgentKind::Http(http) => Backend::Http(HttpAgent::connect(http, purpose)?.into()),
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
        let reader = Reader {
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
        if let (Some(calibration), Ok(answer)) = (self.settings.calibration, &mut response.answer) {
            answer.confidence = answer.confidence.map(|stated| calibration.apply(stated));
        }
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
