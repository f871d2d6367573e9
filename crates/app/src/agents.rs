//! From the agents that a job names, its options and the configuration to each agent's settings.

mod url_keys;

use std::collections::BTreeSet;

use probative_agent::{AgentKind, AgentSettings, ModelSettings};
use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};
use probative_net::{Access, Secret, parse_url};
use probative_replay::FallbackPlan;

use crate::config::{AgentEntry, Config, read_text};
use crate::request::{AgentAccess, AtLeastOne, NotNegative, Tuning};

/// The agents that a job names.
#[derive(Debug, Clone, Default)]
pub struct AgentChoice {
    pub agents: Vec<String>,
    pub fallback: Option<FallbackChoice>,
    pub overrides: AgentOverrides,
}

/// A second agent, and the confidence below which it is asked.
#[derive(Debug, Clone)]
pub struct FallbackChoice {
    pub agent: String,
    pub below: f64,
}

/// Options that apply to each named agent that can take them.
#[derive(Debug, Clone, Default)]
pub struct AgentOverrides {
    pub tuning: Tuning,
    pub access: AgentAccess,
}

/// The kinds of agent that can take an option.
#[derive(Clone, Copy)]
enum Takers {
    Model,
    ModelOrUrl,
    Command,
}

impl Takers {
    fn include(self, kind: &AgentKind) -> bool {
        match self {
            Self::Model => matches!(kind, AgentKind::Model(_)),
            Self::ModelOrUrl => matches!(kind, AgentKind::Model(_) | AgentKind::Http(_)),
            Self::Command => matches!(kind, AgentKind::Exec(_)),
        }
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::Model => "a model",
            Self::ModelOrUrl => "a model or an agent with a URL",
            Self::Command => "a command",
        }
    }
}

impl AgentEntry {
    fn kind(&self) -> Result<AgentKind> {
        let from_env = self
            .url_env
            .as_deref()
            .map(|name| Secret::from_env(name, "the agent's URL"))
            .transpose()?;
        let url = from_env
            .as_ref()
            .map(Secret::expose)
            .or(self.url.as_deref());
        match (url, &self.model, &self.command) {
            (Some(url), None, None) => match &self.path {
                Some(path) => AgentKind::http(&format!(
                    "{}/{}",
                    url.trim_end_matches('/'),
                    path.trim_start_matches('/')
                )),
                None => AgentKind::http(url),
            },
            (None, Some(model), None) => AgentKind::model(model),
            (None, None, Some(command)) => AgentKind::exec(command),
            _ => Err(Error::input(
                "it needs exactly one of url, model and command",
            )),
        }
    }

    fn overrides(&self) -> Result<AgentOverrides> {
        let verdicts = self
            .verdicts
            .iter()
            .map(|(words, verdict)| Ok((words.clone(), verdict.parse()?)));
        let max_tokens = self
            .max_tokens
            .map(|tokens| AtLeastOne::try_from(i64::from(tokens)));
        let temperature = self.temperature.map(NotNegative::try_from);
        let tuning = Tuning {
            temperature: temperature
                .transpose()
                .map_err(|error| error.at("temperature"))?,
            max_tokens: max_tokens
                .transpose()
                .map_err(|error| error.at("max_tokens"))?,
            reasoning_effort: self.reasoning_effort,
            no_structured_output: self.structured_output == Some(false),
            verdicts: verdicts.collect::<Result<_>>()?,
            confidence_scale: self
                .confidence_scale
                .as_deref()
                .map(str::parse)
                .transpose()?,
        };
        let access = AgentAccess {
            base_url: self.base_url.clone(),
            token_env: self.token_env.clone(),
            prompt: self.prompt.clone(),
            pass_env: self.pass_env.clone(),
            allow_http: self.allow_http,
            price: self.price,
            context_tokens: self.context_tokens,
            model_api: self.model_api,
        };
        Ok(AgentOverrides { tuning, access })
    }

    pub(crate) fn settings(&self) -> Result<AgentSettings> {
        let mut kind = self.kind()?;
        let access = Access {
            allow_http: self.allow_http,
            ca_file: self.ca_file.clone(),
            proxy: self.proxy.clone(),
        };
        if !matches!(kind, AgentKind::Http(_)) {
            self.refuse_url_keys()?;
        }
        match &mut kind {
            AgentKind::Http(http) => {
                self.apply_url_keys(http)?;
                http.access = access;
            }
            AgentKind::Model(model) => model.access = access,
            _ => {}
        }
        let overrides = self.overrides()?;
        let mut settings = AgentSettings::from(kind);
        if let Some((name, takers)) = overrides.misplaced(std::slice::from_ref(&settings)) {
            let key = name.trim_start_matches("no_");
            return Err(Error::input(format!(
                "{key} is only for {}",
                takers.in_words()
            )));
        }
        overrides.apply(&mut settings)?;
        Ok(settings)
    }
}

impl AgentOverrides {
    /// An option that was given and that none of the agents can take, with the kinds of agent that can.
    fn misplaced(&self, agents: &[AgentSettings]) -> Option<(&'static str, Takers)> {
        let Self { tuning, access } = self;
        let options = [
            ("base_url", access.base_url.is_some(), Takers::Model),
            ("prompt", access.prompt.is_some(), Takers::Model),
            ("temperature", tuning.temperature.is_some(), Takers::Model),
            ("max_tokens", tuning.max_tokens.is_some(), Takers::Model),
            (
                "reasoning_effort",
                tuning.reasoning_effort.is_some(),
                Takers::Model,
            ),
            (
                "context_tokens",
                access.context_tokens.is_some(),
                Takers::Model,
            ),
            ("model_api", access.model_api.is_some(), Takers::Model),
            (
                "no_structured_output",
                tuning.no_structured_output,
                Takers::Model,
            ),
            ("token_env", access.token_env.is_some(), Takers::ModelOrUrl),
            ("pass_env", !access.pass_env.is_empty(), Takers::Command),
        ];
        for (name, is_given, takers) in options {
            if is_given && !agents.iter().any(|agent| takers.include(&agent.kind)) {
                return Some((name, takers));
            }
        }
        None
    }

    fn apply_to_model(&self, model: &mut ModelSettings) -> Result<()> {
        let Self { tuning, access } = self;
        if let Some(base_url) = &access.base_url {
            model.base_url = Some(parse_url(base_url)?);
            // A key that was named for one address is not sent to another.
            model.token_env = None;
        }
        if let Some(prompt) = &access.prompt {
            model.prompt = Some(read_text(prompt)?);
        }
        model.token_env = access.token_env.clone().or(model.token_env.take());
        model.context_tokens = access.context_tokens.or(model.context_tokens);
        model.model_api = access.model_api.or(model.model_api);
        model.access.allow_http |= access.allow_http;
        model.temperature = tuning
            .temperature
            .map(NotNegative::get)
            .or(model.temperature);
        model.max_tokens = tuning.max_tokens.map(AtLeastOne::get).or(model.max_tokens);
        model.reasoning_effort = tuning.reasoning_effort.or(model.reasoning_effort);
        model.structured_output &= !tuning.no_structured_output;
        Ok(())
    }

    fn apply(&self, agent: &mut AgentSettings) -> Result<()> {
        let Self { tuning, access } = self;
        match &mut agent.kind {
            AgentKind::Builtin(_) => return Ok(()),
            AgentKind::Model(model) => self.apply_to_model(model)?,
            AgentKind::Http(http) => {
                http.token_env = access.token_env.clone().or(http.token_env.take());
                http.access.allow_http |= access.allow_http;
            }
            AgentKind::Exec(exec) => exec.pass_env.extend(access.pass_env.iter().cloned()),
        }
        agent.price = access.price.or(agent.price);
        for (words, verdict) in &tuning.verdicts {
            agent.verdicts.insert(words, verdict.value);
        }
        if let Some(scale) = &tuning.confidence_scale {
            agent.confidence_scale = scale.value.clone();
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
            .chain(self.fallback.iter().map(|fallback| &fallback.agent));
        let mut agents: Vec<AgentSettings> = named
            .map(|text| look_up(text, config))
            .collect::<Result<_>>()?;
        if let Some((name, takers)) = self.overrides.misplaced(&agents) {
            let rule = format!(" is only for {}, and no ", takers.in_words());
            return Err(Error::input(message![
                option(name),
                rule,
                option("agent"),
                " is one"
            ]));
        }
        for agent in &mut agents {
            self.overrides.apply(agent)?;
        }
        let origins: BTreeSet<String> = agents
            .iter()
            .filter_map(|agent| agent.kind.origin())
            .collect();
        if self.overrides.access.token_env.is_some() && origins.len() > 1 {
            let fault = " would send one key to several hosts; give each agent its token_env in the configuration";
            return Err(Error::input(message![option("token_env"), fault]));
        }
        number_repeated_names(&mut agents);
        let fallback = self.fallback.as_ref().and_then(|fallback| {
            let agent = agents.pop()?;
            Some(FallbackPlan {
                agent,
                below: fallback.below,
            })
        });
        Ok((agents, fallback))
    }
}

fn number_repeated_names(agents: &mut [AgentSettings]) {
    let mut names = BTreeSet::new();
    for (number, agent) in (1..).zip(agents) {
        if !names.insert(agent.name.clone()) {
            agent.name = format!("{} ({number})", agent.name);
        }
    }
}

/// An agent's name in the configuration, without the number that tells it from another of the same name.
pub(crate) fn configured_name(agent: &AgentSettings) -> &str {
    let numbered = agent
        .name
        .strip_suffix(')')
        .and_then(|name| name.rsplit_once(" ("));
    match numbered {
        Some((name, number)) if number.parse::<u32>().is_ok() => name,
        _ => &agent.name,
    }
}

/// Whether two agents are called in the same way, apart from what a request may tune and from the sandbox.
pub(crate) fn is_same_agent(first: &AgentKind, second: &AgentKind) -> bool {
    let untuned = |kind: &AgentKind| {
        let mut kind = kind.clone();
        match &mut kind {
            AgentKind::Model(model) => {
                model.temperature = None;
                model.max_tokens = None;
                model.reasoning_effort = None;
                model.structured_output = true;
            }
            AgentKind::Exec(exec) => exec.sandbox = None,
            // A run of an earlier release holds a registered agent's headers by value.
            AgentKind::Http(http) => {
                for (name, variable) in std::mem::take(&mut http.secret_headers) {
                    let value = match Secret::from_env(&variable, "a header") {
                        Ok(secret) => secret.expose().to_owned(),
                        Err(_) => variable,
                    };
                    http.headers.insert(name, value);
                }
            }
            AgentKind::Builtin(_) => {}
        }
        serde_json::json!(kind)
    };
    untuned(first) == untuned(second)
}

fn look_up(text: &str, config: &Config) -> Result<AgentSettings> {
    let mut settings = match AgentKind::parse(text)? {
        Some(kind) => kind.into(),
        None => {
            let settings = config.agent(text)?.settings();
            let settings =
                settings.map_err(|error| error.at(format!("the agent {}", quoted(text))))?;
            AgentSettings {
                name: text.to_owned(),
                ..settings
            }
        }
    };
    if let AgentKind::Model(model) = &settings.kind {
        let listed = config
            .prices
            .get(&format!("{}/{}", model.provider.name(), model.model));
        settings.price = settings.price.or(listed.copied());
    }
    let is_amount = |amount: f64| amount.is_finite() && amount >= 0.0;
    if settings.price.is_some_and(|price| {
        !is_amount(price.input_per_million) || !is_amount(price.output_per_million)
    }) {
        return Err(Error::input(format!(
            "the price of {} must be a number that is not negative",
            settings.name
        )));
    }
    Ok(settings)
}
