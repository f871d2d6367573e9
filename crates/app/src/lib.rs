//! Configuration, and the use cases that every front shares.

mod agents;
mod bundle;
mod compare;
mod config;
mod context;
mod gateway;
mod live;
mod replay;
mod reports;
mod schemas;
mod score;
mod signals;
mod source;

use std::sync::Arc;

use probative_runner::{CancellationToken, Progress};
use probative_store::Store;

pub use agents::{AgentChoice, AgentOverrides};
pub use bundle::BundleRequest;
pub use config::Config;
pub use context::parse_condition;
pub use live::{LiveAgent, LiveRequest, Threshold};
pub use replay::{PaceOverrides, ReplayRequest, Spending};
pub use reports::{Finished, judge};
pub use schemas::schemas;
pub use score::ScoreRequest;
pub use source::Source;

pub struct App {
    pub config: Config,
    pub store: Store,
    pub progress: Arc<dyn Progress>,
    pub cancel: CancellationToken,
}
