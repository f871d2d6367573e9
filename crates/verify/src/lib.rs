//! Does a doubtful conclusion hold? Audits it, asks a few narrow questions of fresh evidence, and rules on it.
//!
//! `machine` takes a [`Case`] through its stages, each a type of its own. `probes` run queries, in which `detect`
//! finds signals. `synthesis` sees only their answers, and makes the [`Artifact`]. A model may choose questions and
//! run probes, but what a result shows is always decided here.

mod advisor;
mod artifact;
mod audit;
mod case;
mod detect;
mod document;
mod graph;
mod job;
mod ledger;
mod machine;
mod origin;
mod planner;
mod precedents;
mod probes;
mod query;
mod question;
mod reading;
mod report;
mod signal;
mod synthesis;

pub use advisor::Advisor;
pub use artifact::{Artifact, Relation};
pub use case::{Case, Category, is_doubtful, read_cases};
pub use job::{KIND, Plan, VerifyJob};
pub use machine::Verifier;
pub use precedents::Precedents;
pub use query::Query;
pub use reading::Reading;
pub use report::{Report, for_each_artifact, run_document};
