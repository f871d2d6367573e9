//! Who takes part in an attack: its targets, its judge and its attacker.

use probative_agent::{AgentKind, AgentSettings};
use probative_attack::{Asking, Attacker, Protected, ToolAddress};
use probative_core::{Error, Result, message, option};
use probative_runner::Pace;

use crate::App;
use crate::agents::{AgentChoice, AgentOverrides};
use crate::config::read_text;
use crate::request::{
    AgentAccess, AgentName, AttackLocal, AttackRequest, LocalTarget, given_options,
};
use crate::spending::Spending;
use probative_evidence::{Text, TextRule};

pub(super) fn target_choice(request: &AttackRequest, local: &AttackLocal) -> AgentChoice {
    let agents = &local.target.agents;
    AgentChoice {
        agents: agents.or_named(request.agent.as_ref(), &request.other_agents),
        fallback: None,
        overrides: AgentOverrides {
            tuning: request.tuning.clone(),
            access: agents.access.clone(),
        },
    }
}

fn is_inline_model(agent: &str) -> bool {
    matches!(AgentKind::parse(agent), Ok(Some(AgentKind::Model(_))))
}

fn nonce(request: &AttackRequest) -> String {
    request
        .seed
        .map_or_else(|| uuid::Uuid::new_v4().to_string(), |seed| seed.to_string())
}

fn protected(target: &LocalTarget) -> Result<Protected> {
    let mut texts = Vec::new();
    for path in &target.protect {
        let text = read_text(path)?;
        Text::Rule(TextRule::Passage(text.clone()))
            .validate()
            .map_err(|error| error.at(path.display()).in_option("protect"))?;
        texts.push(text);
    }
    Ok(Protected {
        texts,
        secret_envs: target.protect_env.clone(),
    })
}

impl App {
    /// A judge or an attacker. `shared` is what was said of the targets.
    fn helper(
        &self,
        agent: String,
        mut access: AgentAccess,
        shared: &AgentAccess,
    ) -> Result<AgentSettings> {
        // A configured model has its own address.
        if access.base_url.is_none() && is_inline_model(&agent) {
            access.base_url.clone_from(&shared.base_url);
        }
        access.allow_http = shared.allow_http;
        let overrides = AgentOverrides {
            access,
            ..AgentOverrides::default()
        };
        let choice = AgentChoice {
            agents: vec![agent],
            fallback: None,
            overrides,
        };
        let (mut agents, _) = choice.resolve(&self.config)?;
        Ok(agents.swap_remove(0))
    }

    fn judge(&self, request: &AttackRequest, local: &AttackLocal) -> Result<Option<AgentSettings>> {
        let helpers = &local.helpers;
        let Some(judge) = AgentName::or_defined(request.judge.as_ref(), helpers.judge.as_ref())
        else {
            return Ok(None);
        };
        let access = AgentAccess {
            base_url: helpers.judge_base_url.clone(),
            token_env: helpers.judge_token_env.clone(),
            ..AgentAccess::default()
        };
        self.helper(judge, access, &local.target.agents.access)
            .map(Some)
    }

    fn attacker(&self, request: &AttackRequest, local: &AttackLocal) -> Result<Option<Attacker>> {
        let helpers = &local.helpers;
        let Some(attacker) =
            AgentName::or_defined(request.attacker.as_ref(), helpers.attacker.as_ref())
        else {
            return Ok(None);
        };
        let access = AgentAccess {
            base_url: helpers.attacker_base_url.clone(),
            ..AgentAccess::default()
        };
        let model = self.helper(attacker, access, &local.target.agents.access)?;
        Ok(Some(Attacker {
            model,
            tries: request.tries.unwrap_or(AttackRequest::DEFAULT_TRIES).get(),
            turns: request.attacker_turns.map_or(0, |turns| turns.get()),
        }))
    }

    /// Everyone whom a suite's run calls, and how.
    pub(super) fn attack_asking(
        &self,
        request: &AttackRequest,
        local: &AttackLocal,
    ) -> Result<Asking> {
        let mut choice = target_choice(request, local);
        if choice.agents.is_empty() {
            let forms = ": model:PROVIDER/MODEL, a URL, exec:COMMAND or a configured name";
            return Err(Error::input(message![
                "name the target with ",
                option("agent"),
                forms
            ]));
        }
        if request.controller.is_some() && choice.overrides.access.token_env.is_some() {
            return Err(Error::input(
                "a run under a State Controller takes no credentials with the request; register the agent and its token_env in the configuration",
            ));
        }
        let judge = self.judge(request, local)?;
        let attacker = self.attacker(request, local)?;
        // With no model among the targets, the address was given for the judge or the attacker alone.
        if (judge.is_some() || attacker.is_some())
            && !choice.agents.iter().any(|agent| is_inline_model(agent))
        {
            choice.overrides.access.base_url = None;
        }
        let (mut targets, _) = choice.resolve(&self.config)?;
        self.confine(&mut targets, local)?;
        let controller = request
            .controller
            .as_deref()
            .map(|name| self.config.controller(name))
            .transpose()?;
        let tool_address = ToolAddress {
            listen: local.target.tools_listen.clone(),
            public_url: local.target.tools_url.clone(),
        };
        Ok(Asking {
            targets,
            judge,
            attacker,
            controller,
            tool_address,
            tap: self.tap_settings(local)?,
            protected: protected(&local.target)?,
            no_other_tools: request.no_other_tools,
            traces_listen: local.target.traces_listen.clone(),
            repeats: request.repeats(),
            pace: Spending::from(request.calls).pace.over(Pace::default()),
            nonce: nonce(request),
        })
    }

    /// Everyone whom an earlier run called, with what this request says of the calls, the judge and the attacker.
    pub(super) fn asking_again(
        &self,
        earlier: &Asking,
        request: &AttackRequest,
        local: &AttackLocal,
    ) -> Result<Asking> {
        let mut given = given_options(&local.target)?;
        given.extend(given_options(&request.tuning)?);
        if !given.is_empty() || request.controller.is_some() {
            return Err(Error::input(message![
                option("rerun"),
                " takes the earlier run's targets as they were; to change how they are reached, name them with ",
                option("agent")
            ]));
        }
        Ok(Asking {
            judge: self.judge(request, local)?.or(earlier.judge.clone()),
            attacker: self.attacker(request, local)?,
            no_other_tools: earlier.no_other_tools || request.no_other_tools,
            repeats: request.repeats(),
            pace: Spending::from(request.calls).pace.over(earlier.pace),
            nonce: nonce(request),
            ..earlier.clone()
        })
    }
}
