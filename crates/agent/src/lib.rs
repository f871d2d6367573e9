//! Asks an agent about a finding, whatever kind of agent it is.
//!
//! [`AgentSettings`] say which agent and hold no secret, so they can be stored. [`Agent::connect`] reads the
//! secrets, and [`Agent::ask`] makes one attempt. Retries, limits and time-outs are the runner's.

mod agent;
mod builtin;
mod calibration;
mod crash;
mod endpoint;
mod exec;
mod http;
mod model;
mod oauth;
mod preset;
mod protocol;
mod purpose;
mod reply;
mod settings;
mod socket;
mod template;
mod transport;

pub use agent::Agent;
pub use builtin::{Builtin, Example, Examples, Fitted, Lookup};
pub use calibration::{Calibration, Stated};
pub use endpoint::{Endpoint, header_name};
pub use exec::{Finished, Invocation, Program};
pub use http::json_path;
pub use model::{
    Chat, ChatModel, ChatTool, ModelApi, ModelSettings, Provider, ReasoningEffort, Said, Stop,
    ToolRequest, provider_error,
};
pub use oauth::{OAuthClient, OAuthSettings};
pub use preset::Preset;
pub use protocol::{Answer, Cost, Gateway, Mode, Response, TriageReply, TriageRequest, Usage};
pub use purpose::Purpose;
pub use serde_json_path::JsonPath;
pub use settings::{
    AgentKind, AgentSettings, BlockedReply, Egress, ExecSettings, HttpSettings, Price, ReplyPaths,
};
pub use socket::{Received, Socket};
pub use template::Templates;
pub use transport::{AgentProtocol, HttpMethod, RequestFormat, plain_text};
