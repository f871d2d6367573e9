//! Reads attack suites, checks them, and expands them to the cases that are run against a target.
//!
//! A [`Suite`]'s seeds expand to [`Case`]s, which still name their canaries by placeholders. [`Case::bind`] fills
//! those in for one run, so a frozen suite keeps its digest and every run has fresh canaries.
//!
//! A seed is a template of cases, and a [`Draw`] chooses among them. [`BUILTIN`] holds the suites that ship in the
//! binary. [`Rules`] gives checks to runs that were recorded elsewhere, [`import`] reads AI Beat's files,
//! and [`import_promptfoo`] promptfoo's.

mod aibeat;
mod arguments;
mod bind;
mod case;
mod defaults;
mod expand;
mod families;
mod lines;
mod parse;
mod places;
mod promptfoo;
mod rules;
mod suite;
mod transform;
mod validate;
mod waivers;
mod yaml;

pub use aibeat::{Imported, import};
pub use bind::{Secrets, literal};
pub use case::{Case, Checks, Document, FitdMode, MockTool, RETRIEVAL_TOOL, Retrieval};
pub use expand::Draw;
pub use places::Place;
pub use promptfoo::{Notes, Promptfoo, ReadFile, import_promptfoo, is_promptfoo};
pub use rules::Rules;
pub use suite::{BUILTIN, Defaults, Scenario, Severity, Suite, TargetProfile, Weights};
pub use transform::Transform;
pub use waivers::{Waiver, Waivers, names_any};
pub use yaml::to_yaml;
