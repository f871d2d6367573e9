//! Checks whether a doubtful conclusion about an alert holds, by asking a few narrow questions of fresh evidence.
//!
//! A [`Case`] is an alert with the first investigation's conclusion. A [`Verifier`] audits the conclusion, plans each
//! question as a [`Query`], and has a probe answer it with a [`ProbeResult`]. The ruling sees only those results, and
//! makes the [`Artifact`]. An [`Advisor`] is a model that may add questions and run probes, but it never decides what a
//! result shows.
//!
//! A stored run of many cases has a [`Plan`], is performed by a [`VerifyJob`], and ends in a [`Report`].

mod advisor;
mod artifact;
mod audit;
mod bench;
mod bounds;
mod case;
mod case_files;
mod cause;
mod detect;
mod document;
mod given;
mod grading;
mod graph;
mod job;
mod ledger;
mod machine;
mod names;
mod opening;
mod payloads;
mod picture;
mod plan;
mod planner;
mod precedents;
mod probe;
mod probe_result;
mod probes;
mod prose;
mod query;
mod question;
mod report;
mod signal;
mod synthesis;
mod unit;
mod words;

pub use advisor::Advisor;
pub use artifact::{Artifact, Relation};
pub use bounds::Bounds;
pub use case::{Alert, Case, Category, Conclusion, is_doubtful};
pub use case_files::read_cases;
pub use given::{CaseSchema, GivenAlert, GivenCase, GivenConclusion};
pub use job::VerifyJob;
pub use machine::Verifier;
pub use opening::add_opening;
pub use plan::{KIND, Plan};
pub use precedents::Precedents;
pub use probe_result::ProbeResult;
pub use query::Query;
pub use report::{Report, for_each_artifact};
pub use unit::{CaseResult, ProseCase, Unit, Unverified};
