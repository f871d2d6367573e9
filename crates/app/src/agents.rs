//! From `--agent`, its flags and the configuration to an agent's settings.

use std::collections::BTreeSet;
use std::path::PathBuf;

use probative_agent::{AgentKind, AgentSettings, ModelApi, Price, ReasoningEffort};
use probative_core::text::quoted;
use probative_core::{ConfidenceScale, Error, Result, Verdict};
use probative_net::{Access, Secret, parse_url};
use probative_replay::FallbackPlan;

use crate::Config;
use crate::config::{AgentEntry, read_text};

/// The agents that a command names.
#[derive(Debug, Clone, Default)]
pub struct AgentChoice {
    pub agents: Vec<String>,
    /// A second agent, and the confidence below which it is asked.
    pub fallback: Option<(String, f64)>,
    pub overrides: AgentOverrides,
}

/// Flags that apply to each named agent that can take them.
#[derive(Debug, Clone, Default)]
pub struct AgentOverrides {
    pub base_url: Option<String>,
    pub token_env: Option<String>,
    pub prompt: Option<PathBuf>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub reasoning_effort: Option<ReasoningEffort>,
    pub context_tokens: Option<u32>,
    pub model_api: Option<ModelApi>,
    pub no_structured_output: bool,
    pub pass_env: Vec<String>,
    pub allow_http: bool,
    pub price: Option<Price>,
    pub verdicts: Vec<(String, Verdict)>,
    pub confidence_scale: Option<ConfidenceScale>,
}

impl AgentEntry {
    pub(crate) fn settings(&self) -> Result<AgentSettings> {
        let from_env = self
            .url_env
            .as_deref()
            .map(|name| Secret::from_env(name, "the agent's URL"))
            .transpose()?;
        let url = from_env
            .as_ref()
            .map(Secret::expose)
            .or(self.url.as_deref());
        let mut kind = match (url, &self.model, &self.command) {
            (Some(url), None, None) => match &self.path {
                Some(path) => AgentKind::http(&format!(
                    "{}/{}",
                    url.trim_end_matches('/'),
                    path.trim_start_matches('/')
                ))?,
                None => AgentKind::http(url)?,
            },
            (None, Some(model), None) => AgentKind::model(model)?,
            (None, None, Some(command)) => AgentKind::exec(command)?,
            _ => {
                return Err(Error::input(
                    "it needs exactly one of url, model and command",
                ));
            }
        };
        let access = Access {
            allow_http: self.allow_http,
            ca_file: self.ca_file.clone(),
            proxy: self.proxy.clone(),
        };
        match &mut kind {
            AgentKind::Http(http) => {
                (http.token_header, http.headers) =
                    (self.token_header.clone(), self.headers.clone());
                (http.request, http.reply, http.access) = (
                    self.request.clone(),
                    self.reply.clone().unwrap_or_default(),
                    access,
                );
            }
            _ if self.token_header.is_some()
                || !self.headers.is_empty()
                || self.request.is_some()
                || self.reply.is_some() =>
            {
                return Err(Error::input(
                    "token_header, headers, request and reply are for an agent with a url",
                ));
            }
            AgentKind::Model(model) => model.access = access,
            _ => {}
        }
        let overrides = AgentOverrides {
            base_url: self.base_url.clone(),
            token_env: self.token_env.clone(),
            prompt: self.prompt.clone(),
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            reasoning_effort: self.reasoning_effort,
            context_tokens: self.context_tokens,
            model_api: self.model_api,
            no_structured_output: self.structured_output == Some(false),
            pass_env: self.pass_env.clone(),
            allow_http: self.allow_http,
            price: self.price,
            verdicts: self
                .verdicts
                .iter()
                .map(|(words, verdict)| Ok((words.clone(), verdict.parse()?)))
                .collect::<Result<_>>()?,
            confidence_scale: self
                .confidence_scale
                .as_deref()
                .map(str::parse)
                .transpose()?,
        };
        let mut settings = [AgentSettings::from(kind)];
        if let Some((flag, kinds)) = overrides.misplaced(&settings) {
            return Err(Error::input(format!(
                "{} is only for {kinds}",
                flag.trim_start_matches("no-").replace('-', "_")
            )));
        }
        overrides.apply(&mut settings[0])?;
        let [settings] = settings;
        Ok(settings)
    }
}

impl AgentOverrides {
    /// A setting that none of the agents can take, with the kinds of agent that can.
    fn misplaced(&self, agents: &[AgentSettings]) -> Option<(&'static str, &'static str)> {
        let any = |is: fn(&AgentKind) -> bool| agents.iter().any(|agent| is(&agent.kind));
        let model = (any(|kind| matches!(kind, AgentKind::Model(_))), "a model");
        let remote = (
            any(|kind| matches!(kind, AgentKind::Model(_) | AgentKind::Http(_))),
            "a model or an agent with a URL",
        );
        let command = (any(|kind| matches!(kind, AgentKind::Exec(_))), "a command");
        let flags = [
            ("base-url", self.base_url.is_some(), model),
            ("prompt", self.prompt.is_some(), model),
            ("temperature", self.temperature.is_some(), model),
            ("max-tokens", self.max_tokens.is_some(), model),
            ("reasoning-effort", self.reasoning_effort.is_some(), model),
            ("context-tokens", self.context_tokens.is_some(), model),
            ("model-api", self.model_api.is_some(), model),
            ("no-structured-output", self.no_structured_output, model),
            ("token-env", self.token_env.is_some(), remote),
            ("pass-env", !self.pass_env.is_empty(), command),
        ];
        flags
            .into_iter()
            .find(|(_, is_given, (is_taken, _))| *is_given && !is_taken)
            .map(|(flag, _, (_, kinds))| (flag, kinds))
    }

    fn apply(&self, agent: &mut AgentSettings) -> Result<()> {
        match &mut agent.kind {
            AgentKind::Builtin(_) => return Ok(()),
            AgentKind::Model(model) => {
                if let Some(base_url) = &self.base_url {
                    // A key that was named for one address is not sent to another.
                    (model.base_url, model.token_env) = (Some(parse_url(base_url)?), None);
                }
                model.token_env = self.token_env.clone().or(model.token_env.take());
                model.prompt = self
                    .prompt
                    .as_deref()
                    .map(read_text)
                    .transpose()?
                    .or(model.prompt.take());
                model.temperature = self.temperature.or(model.temperature);
                model.max_tokens = self.max_tokens.or(model.max_tokens);
                model.reasoning_effort = self.reasoning_effort.or(model.reasoning_effort);
                model.context_tokens = self.context_tokens.or(model.context_tokens);
                model.model_api = self.model_api.or(model.model_api);
                model.structured_output &= !self.no_structured_output;
                model.access.allow_http |= self.allow_http;
            }
            AgentKind::Http(http) => {
                http.token_env = self.token_env.clone().or(http.token_env.take());
                http.access.allow_http |= self.allow_http;
            }
            AgentKind::Exec(exec) => exec.pass_env.extend(self.pass_env.iter().cloned()),
        }
        agent.price = self.price.or(agent.price);
        self.verdicts
            .iter()
            .for_each(|(words, verdict)| agent.verdicts.insert(words, *verdict));
        if let Some(scale) = &self.confidence_scale {
            agent.confidence_scale = scale.clone();
        }
        Ok(())
    }
}

impl AgentChoice {
    /// The agents, each with a name of its own, and the fallback.
    pub(crate) fn resolve(
        &self,
        config: &Config,
    ) -> Result<(Vec<AgentSettings>, Option<FallbackPlan>)> {
        let named = self
            .agents
            .iter()
            .chain(self.fallback.iter().map(|(agent, _)| agent));
        let mut agents: Vec<AgentSettings> = named
            .map(|text| look_up(text, config))
            .collect::<Result<_>>()?;
        if let Some((flag, kinds)) = self.overrides.misplaced(&agents) {
            return Err(Error::input(format!(
                "--{flag} is only for {kinds}, and no --agent is one"
            )));
        }
        agents
            .iter_mut()
            .try_for_each(|agent| self.overrides.apply(agent))?;
        let origins: BTreeSet<String> = agents
            .iter()
            .filter_map(|agent| agent.kind.origin())
            .collect();
        if self.overrides.token_env.is_some() && origins.len() > 1 {
            return Err(Error::input(
                "--token-env would send one key to several hosts; give each agent its token_env in the configuration",
            ));
        }
        let mut names = BTreeSet::new();
        for (number, agent) in (1..).zip(&mut agents) {
            if !names.insert(agent.name.clone()) {
                agent.name = format!("{} ({number})", agent.name);
            }
        }
        let fallback = self.fallback.as_ref().and_then(|(_, below)| {
            Some(FallbackPlan {
                agent: agents.pop()?,
                below: *below,
            })
        });
        Ok((agents, fallback))
    }
}

fn look_up(text: &str, config: &Config) -> Result<AgentSettings> {
    let mut settings = match AgentKind::parse(text)? {
        Some(kind) => kind.into(),
        None => {
            let settings = config
                .agent(text)?
                .settings()
                .map_err(|error| error.at(format!("the agent {}", quoted(text))))?;
            AgentSettings {
                name: text.to_owned(),
                ..settings
            }
        }
    };
    let listed = settings
        .kind
        .public_name()
        .strip_prefix("model:")
        .and_then(|model| config.prices.get(model));
    settings.price = settings.price.or(listed.copied());
    match settings.price {
        Some(price)
            if ![price.input_per_million, price.output_per_million]
                .iter()
                .all(|amount| amount.is_finite() && *amount >= 0.0) =>
        {
            Err(Error::input(format!(
                "the price of {} must be a number that is not negative",
                settings.name
            )))
        }
        _ => Ok(settings),
    }
}
