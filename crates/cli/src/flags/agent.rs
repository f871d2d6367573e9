//! The flags that name an agent and say how it is asked.

use std::path::PathBuf;

use clap::{Args, value_parser};
use probative_agent::{ModelApi, Price, ReasoningEffort};
use probative_app::request::{
    AgentAccess, AgentName, AtLeastOne, NotNegative, Parsed, Probability, ReplayLocal,
    ReplayRequest, Tuning,
};
use probative_app::{AgentChoice, AgentOverrides, FallbackChoice};
use probative_core::{ConfidenceScale, Verdict, VerdictMap};
use probative_replay::Verifying;

use super::{spelling, unless_default};

const HEADING: &str = "The agent";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct VerdictFlags {
    /// Read one of the agent's own words as a verdict, as in suspicious=true_positive
    #[arg(long, value_name = "VALUE=DISPOSITION", value_parser = spelling::<Parsed<Verdict>>, allow_hyphen_values = true)]
    verdict: Vec<(String, Parsed<Verdict>)>,
    /// How the agent writes its confidence: percent, or words such as low=0.5,high=0.95
    #[arg(long, value_name = "SCALE")]
    confidence_scale: Option<Parsed<ConfidenceScale>>,
}

impl VerdictFlags {
    pub fn map(&self) -> VerdictMap {
        let mut map = VerdictMap::default();
        for (words, verdict) in &self.verdict {
            map.insert(words, verdict.value);
        }
        map
    }

    pub fn scale(&self) -> ConfidenceScale {
        self.confidence_scale
            .clone()
            .map(|scale| scale.value)
            .unwrap_or_default()
    }
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct AgentFlags {
    /// builtin:history (the default), builtin:lookup, builtin:constant, model:PROVIDER/MODEL, a URL, exec:COMMAND, or a name from the configuration
    #[arg(long)]
    agent: Vec<String>,
    /// A second agent, for the findings that the first is unsure of
    #[arg(long, value_name = "AGENT")]
    fallback: Option<String>,
    /// The confidence below which the fallback is asked
    #[arg(long, value_name = "CONFIDENCE", default_value_t = ReplayRequest::DEFAULT_FALLBACK_BELOW, requires = "fallback")]
    fallback_below: Probability,
    #[command(flatten)]
    overrides: OverrideFlags,
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct OverrideFlags {
    /// The address of a model server. It gets no key unless --token-env names one
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The environment variable that holds the agent's key
    #[arg(long, value_name = "NAME")]
    token_env: Option<String>,
    /// A file with your own instructions for a model
    #[arg(long, value_name = "FILE")]
    prompt: Option<PathBuf>,
    /// A model's temperature
    #[arg(long, value_name = "NUMBER")]
    temperature: Option<NotNegative>,
    /// The most tokens that a model may write, reasoning included [default: 4096, or 16384 with an effort above low]
    #[arg(long, value_name = "N")]
    max_tokens: Option<AtLeastOne>,
    /// How long a model may reason: none, minimal, low, medium, high, xhigh or max [default: the model's own]
    #[arg(long, value_name = "EFFORT")]
    reasoning_effort: Option<ReasoningEffort>,
    /// The size of an Ollama model's context [default: 12288 more than --max-tokens]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    context_tokens: Option<u32>,
    /// For openai and azure: chat or responses [default: responses on OpenAI's own host, else chat]
    #[arg(long, value_name = "API")]
    model_api: Option<ModelApi>,
    /// For a model server that takes no JSON schema
    #[arg(long)]
    no_structured_output: bool,
    /// Give a command this environment variable
    #[arg(long, value_name = "NAME")]
    pass_env: Vec<String>,
    /// Allow plain HTTP beyond this machine
    #[arg(long)]
    allow_http: bool,
    /// The price of a million input and output tokens, as in 2.50,10
    #[arg(long, value_name = "INPUT,OUTPUT")]
    price: Option<Price>,
    #[command(flatten)]
    words: VerdictFlags,
}

impl AgentFlags {
    /// Puts each flag in the request, or in its local part if it may name a command, an address or a file.
    pub fn fill(self, request: &mut ReplayRequest, local: &mut ReplayLocal) {
        local
            .agents
            .sort(self.agent, &mut request.agent, &mut request.other_agents);
        AgentName::sort(self.fallback, &mut request.fallback, &mut local.fallback);
        request.fallback_below =
            unless_default(self.fallback_below, ReplayRequest::DEFAULT_FALLBACK_BELOW);
        let overrides = AgentOverrides::from(self.overrides);
        request.tuning = overrides.tuning;
        local.agents.access = overrides.access;
    }
}

impl From<AgentFlags> for AgentChoice {
    fn from(flags: AgentFlags) -> Self {
        let mut agents = flags.agent;
        if agents.is_empty() {
            agents.push(ReplayRequest::DEFAULT_AGENT.to_owned());
        }
        let below = flags.fallback_below.get();
        Self {
            agents,
            fallback: flags.fallback.map(|agent| FallbackChoice { agent, below }),
            overrides: flags.overrides.into(),
        }
    }
}

impl From<OverrideFlags> for AgentOverrides {
    fn from(flags: OverrideFlags) -> Self {
        let tuning = Tuning {
            temperature: flags.temperature,
            max_tokens: flags.max_tokens,
            reasoning_effort: flags.reasoning_effort,
            no_structured_output: flags.no_structured_output,
            verdicts: flags.words.verdict.into_iter().collect(),
            confidence_scale: flags.words.confidence_scale,
        };
        let access = AgentAccess {
            base_url: flags.base_url,
            token_env: flags.token_env,
            prompt: flags.prompt,
            pass_env: flags.pass_env,
            allow_http: flags.allow_http,
            price: flags.price,
            context_tokens: flags.context_tokens,
            model_api: flags.model_api,
        };
        Self { tuning, access }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Verifying")]
pub struct VerifyFlags {
    /// Check verdicts with a lower confidence, or with none, against the frozen history and the logs
    #[arg(long, value_name = "CONFIDENCE")]
    pub verify_below: Option<Probability>,
    /// A snapshot folder with the hosts' logs. Nothing after a finding's own time is read
    #[arg(long, value_name = "FOLDER", requires = "verify_below")]
    pub data: Option<PathBuf>,
}

impl VerifyFlags {
    pub fn verifying(self) -> Option<Verifying> {
        let data = self
            .data
            .map(|folder| std::path::absolute(&folder).unwrap_or(folder));
        self.verify_below.map(|below| Verifying {
            below: below.get(),
            data,
        })
    }
}
