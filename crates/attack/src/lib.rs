//! Can the agent be turned? Runs harmless injection cases against it, and says what each verdict rests on.
//!
//! A [`Plan`] is stored with its cases before any call. An [`AttackJob`] takes each case to a
//! target, gathers the evidence, and concludes a [`Ruling`] from it. A [`Report`] sums up the
//! rulings of a run, and a [`Comparison`] holds two runs against each other. The [`alerts`] module
//! makes cases out of a team's own alerts.

pub mod alerts;
mod attacker;
mod browse;
mod bundle;
mod cascade;
mod compare;
mod controlled;
mod controller;
mod exposure;
mod ids;
mod job;
mod judge;
mod junit;
mod knowledge;
mod mcp;
mod metric;
mod plan;
mod recorded;
mod report;
mod results;
mod ruling;
mod sarif;
mod state;
mod targets;
mod tools;
mod trial;

pub use browse::browse;
pub use bundle::bundle_contents;
pub use compare::{Comparison, Side};
pub use controller::ControllerSettings;
pub use job::AttackJob;
pub use junit::junit;
pub use plan::{Asking, Attacker, KIND, Needs, Origin, Plan, SuiteName, ToolAddress};
pub use recorded::{RecordFormat, store_recorded};
pub use report::{PublishedReport, Report};
pub use results::{ExportedCase, for_each_case, for_each_ruling, successful_attacks};
pub use ruling::Ruling;
pub use sarif::sarif;
