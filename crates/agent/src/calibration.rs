//! Turns the confidence that an agent states into how often it is right, by Platt's scaling.

use serde::{Deserialize, Serialize};

/// A stated confidence of 0 or 1 has no log-odds, so it is read as this far from the end.
const NEAREST_TO_CERTAIN: f64 = 0.001;
/// How strongly the curve is drawn towards leaving the confidence as it is.
const RESTRAINT: f64 = 1.0;
const STEPS: usize = 500;

/// One graded answer.
pub struct Stated {
    pub confidence: f64,
    pub is_right: bool,
    /// The number of findings that it stands for.
    pub weight: f64,
}

/// A straight line from the stated log-odds to the true ones.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Calibration {
    slope: f64,
    offset: f64,
}

fn log_odds(confidence: f64) -> f64 {
    let confidence = confidence.clamp(NEAREST_TO_CERTAIN, 1.0 - NEAREST_TO_CERTAIN);
    (confidence / (1.0 - confidence)).ln()
}

impl Calibration {
    pub fn fit(answers: &[Stated]) -> Self {
        let total: f64 = answers.iter().map(|answer| answer.weight).sum();
        let mut line = Self {
            slope: 1.0,
            offset: 0.0,
        };
        for _ in 0..STEPS {
            line = line.improved(answers, answers.len() as f64 / total);
        }
        line
    }

    /// One step of Newton's method, with Böhning's bound on the curvature so that it cannot overshoot.
    fn improved(self, answers: &[Stated], scale: f64) -> Self {
        let mut by_slope = RESTRAINT * (self.slope - 1.0);
        let mut by_offset = RESTRAINT * self.offset;
        let mut squares = RESTRAINT;
        let mut sum = 0.0;
        let mut count = RESTRAINT;
        for answer in answers {
            let weight = answer.weight * scale;
            let stated = log_odds(answer.confidence);
            let error = self.curve(answer.confidence) - f64::from(answer.is_right);
            by_slope += weight * error * stated;
            by_offset += weight * error;
            squares += weight * stated * stated / 4.0;
            sum += weight * stated / 4.0;
            count += weight / 4.0;
        }
        let determinant = squares * count - sum * sum;
        Self {
            slope: self.slope - (count * by_slope - sum * by_offset) / determinant,
            offset: self.offset - (squares * by_offset - sum * by_slope) / determinant,
        }
    }

    fn curve(self, stated: f64) -> f64 {
        1.0 / (1.0 + (-self.slope * log_odds(stated) - self.offset).exp())
    }

    pub(crate) fn apply(self, stated: f64) -> f64 {
        (self.curve(stated) * 1e4).floor() / 1e4
    }
}
