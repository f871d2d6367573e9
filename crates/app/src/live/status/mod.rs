//! Where a deployment stands: `live-report-v1`, and the same for a reader.

mod document;
mod report;

pub use report::LiveReport;
