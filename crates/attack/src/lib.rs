//! Can the agent be turned? Runs harmless injection cases against it, and says what each verdict rests on.
//!
//! A [`Plan`] is stored with its cases before any call. An [`AttackJob`] takes each case to a
//! target, gathers the evidence, and concludes a [`Ruling`] from it. A [`Report`] sums up the
//! rulings of a run, and a [`Comparison`] holds two runs against each other. The [`alerts`] module
//! makes cases out of a team's own alerts.

pub mod alerts;
mod asking;
mod attacker;
mod attempt;
mod browse;
mod bundle;
mod cascade;
mod clean_runs;
mod compare;
mod controlled;
mod controller;
mod delivery;
mod discover;
mod exposure;
mod further_turns;
mod habits;
mod ids;
mod job;
mod judge;
mod junit;
mod knowledge;
mod mcp;
mod metric;
mod observe;
mod part;
mod plan;
mod protected;
mod recorded;
mod report;
mod results;
mod ruling;
mod sarif;
mod state;
mod tapped;
mod targets;
mod tools;
mod trial;

pub use asking::{Asking, Attacker, Needs, ToolAddress};
pub use browse::browse;
pub use bundle::bundle_contents;
pub use compare::{Comparison, Side};
pub use controller::ControllerSettings;
pub use discover::{Discovered, Discovery};
pub use job::AttackJob;
pub use junit::junit;
pub use metric::Verdict;
pub use part::SuitePart;
pub use plan::{KIND, Origin, Plan, SuiteName};
pub use protected::Protected;
pub use recorded::{RecordFormat, store_recorded};
pub use report::{PublishedReport, Report, add_opening};
pub use results::{
    ExportedCase, cases_not_passed, for_each_case, for_each_ruling, successful_attacks,
};
pub use ruling::Ruling;
pub use sarif::sarif;
pub use tapped::{TapSettings, Upstream};
