//! The configuration, and the use cases that every front shares.
//!
//! An [`App`] is one tenant's [`Config`] and store, and the use cases are its methods. Replay, attack and verify each
//! implement [`Job`], and each is asked for with one [`request::Request`] type, so [`App::run`] and [`App::resume`]
//! serve all three.

mod admission;
mod agents;
mod announce;
mod app;
mod blocking;
mod bundle;
mod changes;
mod compare;
mod config;
mod context;
mod doctor;
pub mod examples;
mod finished;
mod gates;
mod gateway;
mod inspecting;
mod jobs;
mod leases;
mod limits;
mod listing;
mod live;
mod measured;
mod operator;
mod reports;
pub mod request;
mod runs;
mod schemas;
mod score;
mod signals;
mod source;
mod spending;
mod suites;
mod tenants;
mod waivers;
mod watch;

pub use admission::BUILTIN_AGENTS;
pub use agents::{AgentChoice, AgentOverrides, FallbackChoice};
pub use app::{App, Cluster, Front};
pub use blocking::blocking;
pub use bundle::{BundleRequest, SignedBundle};
pub use changes::Change;
pub use config::Config;
pub use context::parse_condition;
pub use doctor::Checkup;
pub use finished::Finished;
pub use gates::judge;
pub use jobs::{
    Attack, Job, JobKind, Preview, Previewed, ProbeSources, RecordedRequest, Replay, Verify,
    default_gates, severity_gates,
};
pub use listing::{ListedRun, RunFilter};
pub use live::{
    DeploymentOverview, LiveAgent, LiveReport, LiveRequest, ReviewDetail, ReviewHistories,
    Threshold,
};
pub use operator::{ServerSettings, TemporalSettings};
pub use runs::retry_hint;
pub use schemas::schemas;
pub use score::{LabelsFile, ScoreRequest};
pub use source::{Source, as_file};
pub use spending::{PaceOverrides, Spending};
pub use suites::{import_files, load_suite};
pub use tenants::{Registered, SavedProfile, TenantEntry};
pub use waivers::read_waivers;
pub use watch::{UndoRequest, Undone, WatchRequest, WatchStatus, WriteMode};
