//! Whether stated confidence matches how often the agent is right.

use super::ratio;

const BINS: usize = 10;

#[derive(Debug, Clone, Copy, Default)]
pub struct Bin {
    pub weight: f64,
    pub right: f64,
    /// The weighted sum of the confidences.
    pub confidence: f64,
}

/// Ten equal bins of confidence.
#[derive(Debug, Clone, Default)]
pub struct Calibration {
    pub bins: [Bin; BINS],
}

impl Calibration {
    /// The bin of a confidence. A bin includes its lower edge, and the last one includes 1.0.
    pub fn bin_of(confidence: f64) -> usize {
        // Edges are compared, not multiplied out, so that 0.3, 0.6 and 0.7 each open a bin.
        (1..BINS)
            .take_while(|edge| confidence >= *edge as f64 / BINS as f64)
            .count()
    }

    pub fn add(&mut self, bin: usize, confidence: f64, right: bool, weight: f64) {
        let bin = &mut self.bins[bin];
        bin.weight += weight;
        bin.confidence += confidence * weight;
        if right {
            bin.right += weight;
        }
    }

    pub fn weight(&self) -> f64 {
        self.bins.iter().map(|bin| bin.weight).sum()
    }

    pub fn expected_error(&self) -> Option<f64> {
        let gaps = self
            .bins
            .iter()
            .map(|bin| (bin.right - bin.confidence).abs());
        ratio(gaps.sum(), self.weight())
    }

    /// The most by which the two expected errors can differ, given how each bin's gap differs.
    pub fn distance(&self, other: &Self) -> Option<f64> {
        let gap = |bin: &Bin, weight: f64| ratio(bin.right - bin.confidence, weight);
        let pairs = self.bins.iter().zip(&other.bins);
        let our_weight = self.weight();
        let their_weight = other.weight();
        pairs
            .map(|(ours, theirs)| Some((gap(ours, our_weight)? - gap(theirs, their_weight)?).abs()))
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tenth_opens_a_bin() {
        assert_eq!(
            [0.0, 0.299, 0.3, 0.6, 0.7, 0.9, 1.0].map(Calibration::bin_of),
            [0, 2, 3, 6, 7, 9, 9]
        );
    }

    #[test]
    fn the_error_is_the_weighted_gap() {
        let mut calibration = Calibration::default();
        assert_eq!(calibration.expected_error(), None);
        calibration.add(9, 1.0, false, 1.0);
        calibration.add(5, 0.5, true, 3.0);
        assert_eq!(calibration.expected_error(), Some((1.0 + 1.5) / 4.0));
    }
}
