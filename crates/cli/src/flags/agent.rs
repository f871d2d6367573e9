use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use probative_agent::{ModelApi, Price, ReasoningEffort};
use probative_app::{AgentChoice, AgentOverrides, PaceOverrides, Spending};
use probative_core::{ConfidenceScale, Verdict, VerdictMap};
use probative_runner::Budget;

use super::{duration, number, positive, probability, spelling};

const HEADING: &str = "The agent";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct VerdictFlags {
    /// Read one of the agent's own words as a verdict, as in suspicious=true_positive
    #[arg(long, value_name = "VALUE=DISPOSITION", value_parser = spelling::<Verdict>, allow_hyphen_values = true)]
    verdict: Vec<(String, Verdict)>,
    /// How the agent writes its confidence: percent, or words such as low=0.5,high=0.95
    #[arg(long, value_name = "SCALE")]
    pub confidence_scale: Option<ConfidenceScale>,
}

impl VerdictFlags {
    pub fn map(&self) -> VerdictMap {
        let mut map = VerdictMap::default();
        self.verdict
            .iter()
            .for_each(|(words, verdict)| map.insert(words, *verdict));
        map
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
    #[arg(long, value_name = "CONFIDENCE", default_value_t = 0.8, value_parser = probability, requires = "fallback")]
    fallback_below: f64,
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
    #[arg(long, value_name = "NUMBER", value_parser = |text: &str| number(text, |number| number >= 0.0, "a number that is not negative"))]
    temperature: Option<f64>,
    /// The most tokens that a model may write, reasoning included [default: 4096, or 16384 with an effort above low]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_tokens: Option<u32>,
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

impl From<AgentFlags> for AgentChoice {
    fn from(flags: AgentFlags) -> Self {
        Self {
            agents: if flags.agent.is_empty() {
                vec!["builtin:history".to_owned()]
            } else {
                flags.agent
            },
            fallback: flags.fallback.map(|agent| (agent, flags.fallback_below)),
            overrides: flags.overrides.into(),
        }
    }
}

impl From<OverrideFlags> for AgentOverrides {
    fn from(flags: OverrideFlags) -> Self {
        Self {
            base_url: flags.base_url,
            token_env: flags.token_env,
            prompt: flags.prompt,
            temperature: flags.temperature,
            max_tokens: flags.max_tokens,
            reasoning_effort: flags.reasoning_effort,
            context_tokens: flags.context_tokens,
            model_api: flags.model_api,
            no_structured_output: flags.no_structured_output,
            pass_env: flags.pass_env,
            allow_http: flags.allow_http,
            price: flags.price,
            verdicts: flags.words.verdict,
            confidence_scale: flags.words.confidence_scale,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Calls")]
pub struct CallFlags {
    /// Calls at once [default: 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=4096))]
    concurrency: Option<u16>,
    /// The most calls in a second; 0.5 is one every two seconds
    #[arg(long, value_name = "PER_SECOND", value_parser = positive)]
    rate: Option<f64>,
    /// How long one call may take [default: 120s]
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    timeout: Option<Duration>,
    /// How often a call that failed for a passing reason is tried again [default: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(0..=1000))]
    retries: Option<u32>,
    /// Stop after this many calls, retries included
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// Stop before this much is spent
    #[arg(long, value_name = "AMOUNT", value_parser = positive)]
    max_cost: Option<f64>,
}

impl From<CallFlags> for Spending {
    fn from(flags: CallFlags) -> Self {
        Self {
            pace: PaceOverrides {
                concurrency: flags.concurrency.map(usize::from),
                calls_per_second: flags.rate,
                timeout: flags.timeout,
                retries: flags.retries,
            },
            budget: Budget {
                max_calls: flags.max_calls,
                max_cost: flags.max_cost,
            },
            ..Self::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Verifying")]
pub struct VerifyFlags {
    /// Check verdicts with a lower confidence, or with none, against the frozen history and the logs
    #[arg(long, value_name = "CONFIDENCE", value_parser = probability)]
    verify_below: Option<f64>,
    /// A snapshot folder with the hosts' logs. Nothing after a finding's own time is read
    #[arg(long, value_name = "FOLDER", requires = "verify_below")]
    data: Option<PathBuf>,
}

impl VerifyFlags {
    pub fn verifying(self) -> Option<probative_replay::Verifying> {
        let data = self
            .data
            .map(|folder| std::path::absolute(&folder).unwrap_or(folder));
        self.verify_below
            .map(|below| probative_replay::Verifying { below, data })
    }
}
