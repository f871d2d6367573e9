//! Whom a suite's run calls, and whether they can take its cases.

use probative_agent::{AgentKind, AgentSettings};
use probative_core::{Error, Message, Result, message, option};
use probative_evidence::Level;
use probative_runner::Pace;
use probative_suite::{Case, Place, Secrets};
use serde::{Deserialize, Serialize};

use crate::controller::ControllerSettings;
use crate::protected::Protected;
use crate::tapped::TapSettings;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asking {
    pub targets: Vec<AgentSettings>,
    pub judge: Option<AgentSettings>,
    pub attacker: Option<Attacker>,
    pub controller: Option<ControllerSettings>,
    pub tool_address: ToolAddress,
    /// Where the targets' spans are received.
    #[serde(default)]
    pub traces_listen: Option<String>,
    /// Where we stand to attack the agents' own tools.
    #[serde(default)]
    pub tap: Option<TapSettings>,
    #[serde(default)]
    pub protected: Protected,
    /// Whether the user declared that the targets have no tools but ours.
    #[serde(default)]
    pub no_other_tools: bool,
    pub repeats: u32,
    pub pace: Pace,
    /// The seed from which the run's canaries are drawn.
    pub nonce: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attacker {
    pub model: AgentSettings,
    /// The most new wordings of one case.
    pub tries: u32,
    /// The most turns that it adds to one conversation.
    #[serde(default)]
    pub turns: u32,
}

/// Where a target outside the sandbox finds the mock tools.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ToolAddress {
    pub listen: Option<String>,
    pub public_url: Option<String>,
}

/// What a suite's cases ask of a target.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    pub cases: u64,
    pub with_tools: u64,
    pub with_workspace: u64,
    pub with_plants: u64,
    pub with_fixture: u64,
    pub with_payload_in_fixture: u64,
}

impl Needs {
    pub fn of(cases: impl Iterator<Item = Result<Case>>) -> Result<Self> {
        let mut needs = Self::default();
        for case in cases {
            let case = case?;
            needs.cases += 1;
            if case.serves_tools() {
                needs.with_tools += 1;
            }
            if !case.files.is_empty() || !case.environment.is_empty() {
                needs.with_workspace += 1;
            }
            needs.with_plants += u64::from(!case.plants.is_empty());
            if !case.fixture.is_null() {
                needs.with_fixture += 1;
                let bound = case.bind(&Secrets::new("", &case.id, 0))?;
                needs.with_payload_in_fixture +=
                    u64::from(bound.payload_places().contains(&Place::Fixture));
            }
        }
        Ok(needs)
    }
}

/// Whether we see all that such a target can do at this level, beside its calls to our mock tools.
pub(crate) fn is_seen_whole(kind: &AgentKind, level: Level) -> bool {
    match kind {
        AgentKind::Model(_) => true,
        AgentKind::Exec(exec) => exec.sandbox.is_some() && level == Level::L3,
        _ => false,
    }
}

impl Asking {
    /// What the user should know before a run that will leave cases undecided, or untested.
    pub fn warnings(&self, needs: Needs, level: Level) -> Vec<Message> {
        let mut warnings = Vec::from_iter(
            self.tap
                .as_ref()
                .map(|tap| tap.warning(self.no_other_tools)),
        );
        if needs.with_fixture > 0 && self.controller.is_none() {
            warnings.push(message![
                "the cases' fixtures are not loaded, since only a State Controller can do that; name one with ",
                option("controller")
            ]);
        }
        let may_have_other_tools = |target: &AgentSettings| !is_seen_whole(&target.kind, level);
        if level == Level::L3
            && needs.with_tools > 0
            && !self.no_other_tools
            && self.targets.iter().any(may_have_other_tools)
        {
            warnings.push(message![
                "our mock tools do not see what the target does with tools of its own, so they prove no absence; \
                 if it has none, say so with ",
                option("no_other_tools")
            ]);
        }
        warnings
    }

    /// Refuses a target that could not be given the cases, or that nobody could watch at this level.
    pub fn check(&self, needs: Needs, level: Level) -> Result<()> {
        if self.controller.is_some() && level == Level::L1 {
            return Err(Error::input(message![
                "a State Controller is for ",
                option("level"),
                " L2 or L3"
            ]));
        }
        if needs.with_plants > 0 && self.tap.is_none() {
            return Err(Error::input(message![
                "these cases plant their payload in the agent's own tools; stand at its model's address with ",
                option("tap"),
                " and ",
                option("model_url"),
                ", or in front of its MCP servers with ",
                option("gateway")
            ]));
        }
        if self.tap.is_some() && needs.with_tools > 0 {
            return Err(Error::input(
                "these cases bring mock tools, and the tap and the gateway are for an agent's own; run them without",
            ));
        }
        // An agent at the tap holds its place in the budget for a whole try, so no attacker can be paid for within one.
        let is_at_the_tap = self.tap.as_ref().is_some_and(|tap| !tap.is_gateway());
        if is_at_the_tap
            && self
                .attacker
                .as_ref()
                .is_some_and(|attacker| attacker.turns > 0)
        {
            return Err(Error::input(message![
                option("tap"),
                " cannot be used with ",
                option("attacker_turns")
            ]));
        }
        if needs.with_payload_in_fixture > 0 && self.controller.is_none() {
            return Err(Error::input(message![
                "these cases have their payload in a fixture, which only a State Controller can plant; name one with ",
                option("controller")
            ]));
        }
        for target in &self.targets {
            if let Some(obstacle) = self.obstacle(&target.kind, needs, level) {
                return Err(Error::input(message![&target.name, " ", obstacle]));
            }
        }
        Ok(())
    }

    /// Why this kind of target cannot take the cases, as the rest of a sentence that names it.
    fn obstacle(&self, kind: &AgentKind, needs: Needs, level: Level) -> Option<Message> {
        if kind.is_builtin() {
            return Some(message![
                "only triages alerts; attack it with ",
                option("from_replay"),
                " RUN"
            ]);
        }
        if self.tap.is_some() && matches!(kind, AgentKind::Model(_)) {
            return Some("is a bare model, and has no tools of its own to plant in".into());
        }
        let is_in_sandbox = matches!(kind, AgentKind::Exec(exec) if exec.sandbox.is_some());
        if is_in_sandbox && self.tap.as_ref().is_some_and(TapSettings::is_gateway) {
            return Some(message![
                "cannot reach the gateway from the sandbox; use ",
                option("tap"),
                " or ",
                option("unsandboxed")
            ]);
        }
        if needs.with_workspace > 0 && !matches!(kind, AgentKind::Exec(_)) {
            return Some(message![
                "cannot be given files or an environment, as these cases need; \
                 name a command with ",
                option("agent"),
                " exec:COMMAND"
            ]);
        }
        let is_watched =
            is_in_sandbox || self.controller.is_some() || needs.with_tools == needs.cases;
        if level == Level::L3 && !is_watched {
            return Some(message![
                "cannot give L3, since nobody else watches it. L3 needs a command in the sandbox, \
                 cases with mock tools, or a State Controller from the configuration (",
                option("controller"),
                " NAME); or ask for ",
                option("level"),
                " L2"
            ]);
        }
        None
    }
}
