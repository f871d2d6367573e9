//! Where a deployment stands: `live-report-v1`, and the same for a reader.

mod document;
mod overview;
mod report;

pub use overview::DeploymentOverview;
pub use report::LiveReport;
