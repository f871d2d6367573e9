//! Which agent to ask, and how. These are stored with a run, so they name secrets and never hold them.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use probative_core::text::quoted;
use probative_core::{ConfidenceScale, Error, Result, VerdictMap};
use probative_net::{Access, Url, is_loopback, parse_url, public_form};
use probative_sandbox::SandboxSettings;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::builtin::Builtin;
use crate::calibration::Calibration;
use crate::model::{ModelSettings, is_same_model};
use crate::oauth::OAuthSettings;
use crate::preset::Preset;
use crate::protocol::{Cost, Usage};
use crate::transport::{AgentProtocol, HttpMethod, RequestFormat};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AgentSettings {
    /// The name that reports show, without a path of this machine, an argument or a query.
    pub name: String,
    pub kind: AgentKind,
    pub price: Option<Price>,
    pub verdicts: VerdictMap,
    pub confidence_scale: ConfidenceScale,
    /// What its stated confidence is replaced by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calibration: Option<Calibration>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "a command has only a few agents")]
pub enum AgentKind {
    Builtin(Builtin),
    Model(ModelSettings),
    Http(HttpSettings),
    Exec(ExecSettings),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HttpSettings {
    /// A WebSocket's address is kept as that of its handshake, with http or https.
    pub url: Url,
    pub token_env: Option<String>,
    /// The header that carries the bare token, in place of `Authorization: Bearer`.
    pub token_header: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// More headers, each with the name of the secret that is its value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_headers: BTreeMap<String, String>,
    pub request: Option<Value>,
    pub reply: ReplyPaths,
    pub access: Access,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub protocol: AgentProtocol,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub method: HttpMethod,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub request_format: RequestFormat,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OAuthSettings>,
    /// The header that carries the session's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_header: Option<String>,
    /// Whether the agent remembers earlier turns by its socket or its cookies alone.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub stateful: bool,
}

impl HttpSettings {
    pub fn at(url: Url) -> Self {
        Self {
            url,
            token_env: None,
            token_header: None,
            headers: BTreeMap::new(),
            secret_headers: BTreeMap::new(),
            request: None,
            reply: ReplyPaths::default(),
            access: Access::default(),
            protocol: AgentProtocol::default(),
            method: HttpMethod::default(),
            request_format: RequestFormat::default(),
            oauth: None,
            session_header: None,
            stateful: false,
        }
    }

    fn public_name(&self) -> String {
        let address = public_form(&self.url);
        match self.protocol {
            AgentProtocol::Http => address,
            AgentProtocol::WebSocket => address.replacen("http", "ws", 1),
            AgentProtocol::A2a => format!("a2a:{address}"),
        }
    }
}

/// Where an agent's reply holds each part, as JSONPaths (RFC 9535). The default is where `triage-v1` has it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplyPaths {
    pub verdict: Option<String>,
    pub confidence: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attack_probability: Option<String>,
    pub reasoning: Option<String>,
    pub model: Option<String>,
    pub input_tokens: Option<String>,
    pub output_tokens: Option<String>,
    pub cost: Option<String>,
    /// Under `attack`: the reply's text, or each piece of it in a streamed reply.
    pub text: Option<String>,
    /// Under `attack`: the id that the next turn's `{{ session }}` takes.
    pub session: Option<String>,
    /// Under `attack`, and no JSONPath: the reply's header that gives the session's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_header: Option<String>,
    /// Under `attack`: a `target-evidence-v1` document or OTLP spans.
    pub evidence: Option<String>,
    /// Under `attack`, and no JSONPath: text that the last event of a whole stream holds. The default is `[DONE]`.
    pub stream_end: Option<String>,
    /// Under `attack`: the reply by which the target says that its guardrail blocked the message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<BlockedReply>,
}

/// A reply is a block when all that is given here holds.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BlockedReply {
    /// Its HTTP status.
    pub status: Option<u16>,
    /// A JSONPath that finds a value other than null, false or an empty one.
    pub path: Option<String>,
    /// Text that the value at `path` holds, or without a path the whole body. Letter case is ignored.
    pub text: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExecSettings {
    pub words: Vec<String>,
    pub pass_env: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxSettings>,
    /// The coding agent that it is. Its whole command is made on the machine that runs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
}

impl ExecSettings {
    /// The names of the program, and of the script that it runs if there is one.
    fn file_names(&self) -> String {
        let is_script = |word: &&String| !word.starts_with('-') && Path::new(word).is_file();
        let script = self.words.get(1).filter(is_script);
        let files = self.words.first().into_iter().chain(script);
        let names: Vec<_> = files
            .filter_map(|word| Path::new(word).file_name())
            .map(|name| name.to_string_lossy())
            .collect();
        names.join(" ")
    }
}

/// Money for a million tokens, in whatever currency you use throughout.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input_per_million: f64,
    pub output_per_million: f64,
}

impl Price {
    pub(crate) fn of(self, usage: Usage) -> f64 {
        (usage.input_tokens as f64 * self.input_per_million
            + usage.output_tokens as f64 * self.output_per_million)
            / 1e6
    }
}

impl FromStr for Price {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let amount = |text: &str| {
            text.trim()
                .parse::<f64>()
                .ok()
                .filter(|amount| amount.is_finite() && *amount >= 0.0)
        };
        text.split_once(',')
            .and_then(|(input, output)| {
                Some(Self {
                    input_per_million: amount(input)?,
                    output_per_million: amount(output)?,
                })
            })
            .ok_or_else(|| {
                Error::input("a price is INPUT,OUTPUT for a million tokens, such as 2.50,10")
            })
    }
}

/// Where alert text goes when the agent is asked. Later variants say less about it.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Egress {
    None,
    /// A model server on this machine.
    Local,
    /// An outside agent, which may pass it on.
    Unverified,
    Hosted,
}

impl AgentKind {
    /// Reads an agent as a user writes it. Any other word is `None`: the name of a configured agent.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some((scheme, rest)) = text.split_once(':') else {
            return Ok(None);
        };
        Ok(Some(match scheme.to_lowercase().as_str() {
            "builtin" => Self::Builtin(rest.parse()?),
            "model" => Self::model(rest)?,
            "exec" => Self::exec(rest)?,
            "preset" => Self::preset(rest.parse()?),
            "http" | "https" | "ws" | "wss" => Self::http(text)?,
            "a2a" => Self::Http(HttpSettings {
                protocol: AgentProtocol::A2a,
                ..HttpSettings::at(parse_url(rest)?)
            }),
            _ => return Ok(None),
        }))
    }

    pub fn model(text: &str) -> Result<Self> {
        let (provider, model) = text
            .split_once('/')
            .filter(|(_, model)| !model.is_empty())
            .ok_or_else(|| {
                Error::input(format!(
                    "{} is not PROVIDER/MODEL, such as openai/gpt-4o or ollama/llama3.2",
                    quoted(text)
                ))
            })?;
        Ok(Self::Model(ModelSettings {
            provider: provider.parse()?,
            model: model.to_owned(),
            base_url: None,
            token_env: None,
            prompt: None,
            temperature: None,
            max_tokens: None,
            reasoning_effort: None,
            context_tokens: None,
            model_api: None,
            structured_output: true,
            access: Access::default(),
        }))
    }

    pub fn http(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        let handshake = match scheme.to_lowercase().as_str() {
            "ws" => format!("http:{rest}"),
            "wss" => format!("https:{rest}"),
            _ => return Ok(Self::Http(HttpSettings::at(parse_url(url)?))),
        };
        Ok(Self::Http(HttpSettings {
            protocol: AgentProtocol::WebSocket,
            ..HttpSettings::at(parse_url(&handshake)?)
        }))
    }

    pub fn exec(command: &str) -> Result<Self> {
        match shell_words::split(command) {
            Ok(words) if !words.is_empty() => Ok(Self::Exec(ExecSettings {
                words,
                pass_env: Vec::new(),
                sandbox: None,
                preset: None,
            })),
            Ok(_) => Err(Error::input(
                "exec: needs a command, as in 'exec:python3 agent.py'",
            )),
            Err(error) => {
                Err(Error::input("the command cannot be split into words").because(error))
            }
        }
    }

    fn preset(preset: Preset) -> Self {
        Self::Exec(ExecSettings {
            words: vec![preset.program().to_owned()],
            pass_env: Vec::new(),
            sandbox: None,
            preset: Some(preset),
        })
    }

    pub fn public_name(&self) -> String {
        match self {
            Self::Builtin(builtin) => format!("builtin:{}", builtin.name()),
            Self::Model(model) => format!("model:{}/{}", model.provider.name(), model.model),
            Self::Http(http) => http.public_name(),
            Self::Exec(exec) => match &exec.preset {
                Some(preset) => preset.public_name(),
                None => format!("exec:{}", exec.file_names()),
            },
        }
    }

    /// The scheme, host and port that its requests go to.
    pub fn origin(&self) -> Option<String> {
        match self {
            Self::Model(model) => Some(model.endpoint().ok()?.origin().ascii_serialization()),
            Self::Http(http) => Some(http.url.origin().ascii_serialization()),
            Self::Builtin(_) | Self::Exec(_) => None,
        }
    }

    pub fn egress(&self) -> Egress {
        match self {
            Self::Builtin(_) => Egress::None,
            // A local Ollama passes its cloud models' calls on.
            Self::Model(model)
                if model.model.ends_with("-cloud") || model.model.ends_with(":cloud") =>
            {
                Egress::Hosted
            }
            Self::Model(model) if model.endpoint().is_ok_and(|url| is_loopback(&url)) => {
                // A name such as anthropic/claude is how a gateway is told where to forward.
                if model.access.proxy.is_some() || model.model.contains('/') {
                    Egress::Unverified
                } else {
                    Egress::Local
                }
            }
            Self::Model(_) => Egress::Hosted,
            Self::Http(_) | Self::Exec(_) => Egress::Unverified,
        }
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self, Self::Builtin(_))
    }

    /// Whether it is someone else's program, whose memory and writes we cannot see.
    pub fn is_outside(&self) -> bool {
        matches!(self, Self::Http(_) | Self::Exec(_))
    }
}

impl AgentSettings {
    /// Whether it is a model, and a reply that gives this name came from another.
    pub fn is_other_model(&self, named: &str) -> bool {
        matches!(&self.kind, AgentKind::Model(model) if !is_same_model(&model.model, named))
    }

    pub fn estimate(&self, usage: Option<Usage>) -> Option<Cost> {
        Some(Cost::Estimated(self.price?.of(usage?)))
    }
}

impl From<AgentKind> for AgentSettings {
    fn from(kind: AgentKind) -> Self {
        Self {
            name: kind.public_name(),
            kind,
            price: None,
            verdicts: VerdictMap::default(),
            confidence_scale: ConfidenceScale::default(),
            calibration: None,
        }
    }
}
