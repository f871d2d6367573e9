//! The statistics that the jobs share: intervals, tests, the bootstrap and the confusion matrix.

mod audits;
pub(crate) mod binomial;
mod bootstrap;
mod calibration;
mod confusion;
mod draw;
mod mean;

pub use audits::{ShiftDetector, fewest_missed, likely_missed, most_missed};
pub use binomial::{
    effective_count, mcnemar_p_value, tango, trials_needed, unseen_share, upper_bound, wilson,
};
pub use bootstrap::{Bootstrap, Resampled, Unseen, percentile};
pub use calibration::Calibration;
pub use confusion::{Confusion, Outcome};
pub use mean::{Mean, Units};

/// `part ÷ whole`, or nothing when there is no whole.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
