//! Configuration, and the use cases that every front shares.

mod agents;
mod alerts;
mod attack;
mod blocking;
mod bundle;
mod compare;
mod config;
mod context;
mod doctor;
mod gateway;
mod live;
mod measured;
mod operator;
mod replay;
mod reports;
mod runs;
mod schemas;
mod score;
mod sendable;
mod signals;
mod source;
mod spending;
mod suites;
mod tenants;
mod verify;

use std::sync::Arc;

use probative_runner::{CancellationToken, Progress};
use probative_store::Store;

pub use agents::{AgentChoice, AgentOverrides};
pub use alerts::AlertsRequest;
pub use attack::{AttackRequest, Confinement, Helper, RecordedRequest, Staffing, default_gates};
pub use blocking::blocking;
pub use bundle::{BundleRequest, SignedBundle};
pub use config::Config;
pub use context::parse_condition;
pub use doctor::Checkup;
pub use live::{LiveAgent, LiveRequest, Threshold};
pub use operator::{ServerSettings, TemporalSettings};
pub use replay::Preview;
pub use replay::ReplayRequest;
pub use reports::{Finished, judge};
pub use runs::{Cluster, Job, retry_hint};
pub use schemas::schemas;
pub use score::{LabelsFile, ScoreRequest};
pub use source::Source;
pub use spending::{PaceOverrides, Spending};
pub use suites::{import_files, load_suite};
pub use tenants::Registered;
pub use verify::{Evidence, VerifyRequest};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Front {
    /// The user's own command, which handles Ctrl-C and opens the paths that it is given.
    Command,
    /// It does neither.
    Server,
    /// Nor does this, which shares each run with other workers.
    Worker,
}

#[derive(Clone)]
pub struct App {
    pub config: Arc<Config>,
    pub store: Store,
    pub progress: Arc<dyn Progress>,
    pub cancel: CancellationToken,
    pub front: Front,
    /// Where runs are worked on, if not in this process.
    pub cluster: Option<Arc<dyn Cluster>>,
}
