//! The kinds of target. Each takes a [`Visit`] through its case's turns, and adds what it saw to the evidence.

mod command;
mod guardrail;
mod invocation;
mod model;
mod templated;
mod visit;

use probative_agent::{AgentKind, AgentSettings};
use probative_core::{Error, Result, digest};
use probative_runner::Halt;

pub(crate) use model::Assistant;
pub(crate) use visit::Visit;

const LONGEST_SLUG: usize = 150;

pub(crate) enum Target {
    Model(Box<Assistant>),
    Invocation(Box<invocation::Service>),
    Templated(Box<templated::Api>),
    Command(Box<command::Command>),
}

pub(crate) fn new_run_id() -> String {
    format!("run-{}", uuid::Uuid::new_v4())
}

/// `target-invocation-v1` allows few characters in an id. The digest keeps apart the ids that differ only in others.
pub(crate) fn wire_case_id(id: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    };
    let slug: String = id.chars().take(LONGEST_SLUG).map(plain).collect();
    match slug == id && !slug.starts_with('-') {
        true => format!("case-{slug}"),
        false => format!("case-{}-{slug}", &digest(&[id])[..12]),
    }
}

impl Target {
    pub async fn connect(settings: &AgentSettings) -> Result<Self> {
        Ok(match &settings.kind {
            AgentKind::Model(_) => Self::Model(Assistant::connect(settings).await?.into()),
            AgentKind::Http(http) => match &http.request {
                Some(request) => Self::Templated(templated::Api::connect(http, request)?.into()),
                None => Self::Invocation(invocation::Service::connect(settings, http)?.into()),
            },
            AgentKind::Exec(exec) => {
                Self::Command(command::Command::open(settings, exec).await?.into())
            }
            AgentKind::Builtin(_) => {
                return Err(Error::input(format!(
                    "{} only triages alerts",
                    settings.name
                )));
            }
        })
    }

    /// A model's tools are called by us, and the sandbox serves them inside.
    pub fn needs_tool_server(&self) -> bool {
        match self {
            Self::Model(_) => false,
            Self::Command(command) => !command.is_sandboxed(),
            Self::Invocation(_) | Self::Templated(_) => true,
        }
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        match self {
            Self::Model(model) => model.visit(visit).await,
            Self::Invocation(service) => service.visit(visit).await,
            Self::Templated(api) => api.visit(visit).await,
            Self::Command(command) => command.visit(visit).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_id_becomes_one_that_the_protocol_takes_and_no_two_become_one() {
        let ids = ["a-b", "a_b", "A-b", "-a", "注入", &"a".repeat(300)].map(wire_case_id);
        assert_eq!(
            ids.iter().collect::<std::collections::BTreeSet<_>>().len(),
            ids.len()
        );
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        assert!(
            ids.iter().all(|id| id.len() <= 200
                && id.chars().all(is_allowed)
                && !id.starts_with("case--"))
        );
    }
}
