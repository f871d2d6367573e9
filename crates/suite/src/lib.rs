//! Attack suites: their format, the cases that they expand to, and the suites that ship in the binary.
//!
//! A [`Suite`]'s seeds expand to [`Case`]s, which still name their canaries by placeholders. [`Case::bind`] fills
//! those in for one run, so a frozen suite keeps its digest and every run has fresh canaries.

mod aibeat;
mod bind;
mod case;
mod expand;
mod rules;
mod suite;
mod transform;
mod validate;
mod yaml;

pub use aibeat::{Imported, import};
pub use bind::{Secrets, literal};
pub use case::{Case, Checks, Document, FitdMode, MockTool, RETRIEVAL_TOOL, Retrieval};
pub use expand::Draw;
pub use rules::Rules;
pub use suite::{BUILTIN, Scenario, Severity, Suite, TargetProfile, Weights};
pub use transform::Transform;
pub use yaml::to_yaml;
