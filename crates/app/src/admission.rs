//! What a server checks before it takes a request: that it names only the tenant's own, within the operator's limits.

use probative_agent::AgentSettings;
use probative_core::{Error, Result, message, option};
use probative_runner::Pace;

use crate::agents::configured_name;
use crate::limits::Limits;
use crate::request::{AgentName, Calls, Request};
use crate::spending::Spending;
use crate::{App, Front};

pub const BUILTIN_AGENTS: [&str; 3] = ["builtin:history", "builtin:lookup", "builtin:constant"];
/// Each agent of a run is connected and scored by itself, so their number is bounded.
const MOST_AGENTS: usize = 20;

impl App {
    /// The agents that a request may name.
    pub fn nameable_agents(&self) -> Vec<String> {
        let configured = self.config.agent_names().into_iter();
        let configured = configured.filter(|name| AgentName::try_from(name.clone()).is_ok());
        BUILTIN_AGENTS
            .map(str::to_owned)
            .into_iter()
            .chain(configured)
            .collect()
    }

    /// Refuses an agent that the tenant does not have. `option_name` is the option that named it.
    pub fn check_agent(&self, option_name: &'static str, agent: &str) -> Result<()> {
        let nameable = self.nameable_agents();
        if nameable.iter().any(|known| known == agent) {
            return Ok(());
        }
        let rule = format!(
            " must be one of {}; a request cannot name a command, a model or a URL",
            nameable.join(", ")
        );
        Err(Error::input(message![option(option_name), rule]))
    }

    /// The tenant's limits, lowered by those of each of these agents.
    fn limits<'a>(&self, agents: impl Iterator<Item = &'a str>) -> Limits {
        let server = &self.config.server;
        let own = server
            .tenant_limits
            .get(self.store.tenant())
            .copied()
            .unwrap_or_default();
        let of_agents = agents
            .filter_map(|name| self.config.agents.get(name))
            .map(|entry| entry.limits);
        of_agents.fold(own.or(server.limits).or(Limits::USUAL), Limits::and)
    }

    /// `inherited` is the agent of a replay that the request builds on and may call.
    pub(crate) fn check_request(
        &self,
        request: &impl Request,
        inherited: Option<&str>,
    ) -> Result<()> {
        let agents = request.agents();
        if agents.len() > MOST_AGENTS {
            return Err(Error::input(format!(
                "a request names at most {MOST_AGENTS} agents"
            )));
        }
        for (option_name, agent) in &agents {
            self.check_agent(option_name, agent.as_str())?;
        }
        let names = agents
            .iter()
            .map(|(_, agent)| agent.as_str())
            .chain(inherited);
        self.limits(names)
            .check(request.calls(), request.max_tokens())
    }

    pub(crate) fn check_calls<'a>(
        &self,
        calls: &Calls,
        agents: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        self.limits(agents).check(calls, None)
    }

    /// What may really be spent on these agents. The limits hold on a server, and not for the operator's own commands.
    pub(crate) fn allowed(
        &self,
        spending: Spending,
        usual: Pace,
        agents: &[&AgentSettings],
    ) -> Result<Spending> {
        if self.front != Front::Server {
            spending.check(agents.iter().copied())?;
            return Ok(spending);
        }
        self.limits(agents.iter().map(|agent| configured_name(agent)))
            .bound(spending, usual, agents)
    }
}
