//! The arithmetic on counts of labels.

/// How many findings had each label, in the order of [`probative_core::Disposition::ALL`].
pub(super) type Counts = [u32; 4];
pub(super) type Probabilities = [f64; 4];

pub(super) fn total(counts: &Counts) -> u32 {
    counts.iter().sum()
}

/// The shares of `counts`, drawn towards `prior` as if it had been seen `strength` times.
pub(super) fn smoothed(counts: &Counts, prior: &Probabilities, strength: f64) -> Probabilities {
    std::array::from_fn(|class| {
        (f64::from(counts[class]) + strength * prior[class]) / (f64::from(total(counts)) + strength)
    })
}

pub(super) fn normalized(weights: Probabilities) -> Probabilities {
    let sum: f64 = weights.iter().sum();
    weights.map(|weight| weight / sum)
}

/// Rounds down to four digits, which say all that a confidence can.
pub(super) fn rounded(probability: f64) -> f64 {
    (probability * 1e4).floor() / 1e4
}
