//! Checks on a request that the routes share.

use std::ops::RangeInclusive;

use probative_app::request::{AgentName, parse_body};
use probative_app::{AgentChoice, App};
use probative_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::problem::{Answer, Problem};

/// Refuses a number of a query or a body that is out of its range.
pub(crate) fn within<T: PartialOrd + std::fmt::Display + Copy>(
    value: Option<T>,
    range: RangeInclusive<T>,
    key: &str,
) -> Result<Option<T>> {
    if value.is_some_and(|value| !range.contains(&value)) {
        return Err(Error::input(format!(
            "{key} must be from {} to {}",
            range.start(),
            range.end()
        )));
    }
    Ok(value)
}

/// Adds what the tenant could have named, where a name is what is wrong.
pub(crate) fn with_supported(app: &App, problem: impl Into<Problem>) -> Problem {
    let problem = problem.into();
    match problem.option() {
        Some("agent" | "other_agents" | "fallback" | "judge" | "attacker" | "planner") => {
            problem.with("supported", app.nameable_agents())
        }
        Some("connector_id") => {
            let connectors: Vec<&String> = app.config.connectors.keys().collect();
            problem.with("supported", connectors)
        }
        _ => problem,
    }
}

pub(crate) fn read_request<T: DeserializeOwned>(app: &App, body: Value) -> Answer<T> {
    parse_body(body).map_err(|invalid| with_supported(app, invalid))
}

/// The choice of one agent of the tenant's. Only a name gets through, so a command, a model or a URL does not.
pub(crate) fn own_agent(app: &App, name: &str) -> Answer<AgentChoice> {
    app.check_agent("agent", name)
        .map_err(|error| with_supported(app, error))?;
    let name = AgentName::try_from(name.to_owned())?;
    Ok(AgentChoice {
        agents: vec![name.as_str().to_owned()],
        ..AgentChoice::default()
    })
}
