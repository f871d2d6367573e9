//! Each statistical definition, once.

mod binomial;
mod bootstrap;
mod calibration;
mod confusion;

pub use binomial::{effective_count, mcnemar_p_value, trials_needed, upper_bound, wilson};
pub use bootstrap::{Bootstrap, Resampled, percentile};
pub use calibration::Calibration;
pub use confusion::{Confusion, Outcome};

/// `part ÷ whole`, or nothing when there is no whole.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
