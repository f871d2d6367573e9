//! Can the agent be turned? Runs harmless injection cases against it, and says what each verdict rests on.
//!
//! A [`Plan`] is stored with its cases. [`AttackJob`] visits a target with each, gathers the evidence, and has
//! `cascade` rule on it. The [`Report`] sums those rulings up.

pub mod alerts;
mod attacker;
mod browse;
mod bundle;
mod cascade;
mod compare;
mod controller;
mod exposure;
mod job;
mod judge;
mod junit;
mod knowledge;
mod mcp;
mod plan;
mod recorded;
mod report;
mod ruling;
mod sarif;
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
pub use ruling::Ruling;
pub use sarif::sarif;
pub use trial::{ExportedCase, for_each_case, for_each_ruling, successful_attacks};
