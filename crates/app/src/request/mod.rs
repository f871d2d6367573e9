//! What a job is asked to do.
//!
//! Each job has one [`Request`] type, which owns its options' defaults and ranges. Flags convert into it, and it is the
//! API's body, the MCP tool's input, what a client sends to a server and what the server stores. No field of a request
//! can name a file, a command, a URL or a variable. Those are in the job's local part, which only the command line can
//! fill, and which cannot be deserialized.

mod agents;
mod attack;
mod calls;
mod confinement;
mod json;
mod reading;
mod replay;
mod tap;
mod values;
mod verify;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use agents::{AgentAccess, AgentName, LocalAgents, Tuning};
pub use attack::{AttackLocal, AttackRequest, LocalHelpers, LocalTarget};
pub use calls::{Calls, ResumeRequest};
pub use confinement::Confinement;
pub use json::{InvalidBody, Queued, given_options, key_of, parse_body, with_keys};
pub use reading::{ProfileRequest, ReadingOptions, with_window};
pub use replay::{ReplayLocal, ReplayRequest, ScoringOptions};
pub use tap::LocalTap;
pub use values::{
    AtLeastOne, Concurrency, Fraction, NotNegative, Parsed, Positive, Probability, Repeats,
    Resamples, Retries, Seconds, Similar, Tries, Zone,
};
pub use verify::{VerifyLocal, VerifyRequest};

/// What every job's request has in common.
pub trait Request:
    Clone + Default + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static
{
    /// The `schema_version` under which a server stores it.
    const VERSION: &'static str;

    /// The name to give the run.
    fn name(&self) -> Option<&str>;

    fn calls(&self) -> &Calls;

    /// The limit on a reply's tokens that it asks for.
    fn max_tokens(&self) -> Option<u32>;

    /// The agents that it names, each with the option that names it.
    fn agents(&self) -> Vec<(&'static str, &AgentName)>;

    /// What a list of runs shows as its agent until the run is prepared.
    fn subject(&self) -> &str;

    /// The replay that it builds on, so that a server can turn `latest` into an id.
    fn replay_mut(&mut self) -> Option<&mut String> {
        None
    }
}
