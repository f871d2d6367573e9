//! Shares, and differences of paired shares, among observations that may be weighted and may come in groups.
//!
//! Each interval is a score interval at the number of independent observations that these are worth. It depends on
//! the observations alone, so a figure has the same interval wherever it is worked out.

use super::binomial::{Z_95, tango, unseen_share, wilson};
use super::ratio;
use crate::figure::{Figure, IntervalMethod};

/// A variance under this is an error of rounding.
const NO_VARIANCE: f64 = 1e-14;

/// One observation, or one group of them.
#[derive(Debug, Clone, Copy, Default)]
struct Unit {
    weight: f64,
    /// The sum of the weighted values.
    sum: f64,
}

/// The sums over units from which the variance of a weighted mean follows.
#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    units: u64,
    weights_squared: f64,
    sums_squared: f64,
    products: f64,
}

impl Moments {
    fn with(self, unit: Unit) -> Self {
        Self {
            units: self.units + u64::from(unit.weight > 0.0),
            weights_squared: self.weights_squared + unit.weight * unit.weight,
            sums_squared: self.sums_squared + unit.sum * unit.sum,
            products: self.products + unit.weight * unit.sum,
        }
    }
}

/// What the units of an interval are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Units {
    Observations,
    Groups,
}

/// A weighted mean. Add the observations in the order of their groups' numbers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mean {
    count: u64,
    total: Unit,
    /// The weighted sum of the squared values.
    squares: f64,
    heaviest: f64,
    observations: Moments,
    earlier_groups: Moments,
    last_group: Unit,
    last_group_number: u32,
}

impl Mean {
    /// An empty mean, for a sample in which an observation that was not drawn could have weighed `heaviest`.
    pub fn with_heaviest(heaviest: f64) -> Self {
        Self {
            heaviest,
            ..Self::default()
        }
    }

    /// The unweighted mean of `(value, group)` observations in any order.
    pub fn of(observations: impl Iterator<Item = (f64, u32)>) -> Self {
        let mut observations: Vec<_> = observations.collect();
        observations.sort_by_key(|(_, group)| *group);
        let mut mean = Self::default();
        for (value, group) in observations {
            mean.add(value, 1.0, group);
        }
        mean
    }

    pub fn add(&mut self, value: f64, weight: f64, group: u32) {
        debug_assert!(
            group >= self.last_group_number,
            "the observations are not in the order of their groups"
        );
        if group != self.last_group_number {
            self.earlier_groups = self.earlier_groups.with(self.last_group);
            self.last_group = Unit::default();
            self.last_group_number = group;
        }
        let sum = value * weight;
        self.count += 1;
        self.total.weight += weight;
        self.total.sum += sum;
        self.squares += sum * value;
        self.heaviest = self.heaviest.max(weight);
        self.observations = self.observations.with(Unit { weight, sum });
        self.last_group.weight += weight;
        self.last_group.sum += sum;
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn weight(&self) -> f64 {
        self.total.weight
    }

    /// The number of units, but no more than the number of the heaviest observations that would weigh as much.
    pub fn unit_count(&self, units: Units) -> f64 {
        (self.moments(units).units as f64).min(self.count_of_heaviest())
    }

    /// How many independent observations these are worth if all of a unit fare alike: (Σ weight)² ÷ Σ(weight²), and
    /// no more than the number of the heaviest that would weigh as much.
    pub fn effective_count(&self, units: Units) -> f64 {
        self.kish_count(units).min(self.count_of_heaviest())
    }

    fn count_of_heaviest(&self) -> f64 {
        ratio(self.total.weight, self.heaviest).unwrap_or(0.0)
    }

    /// The mean of values from 0 to 1, with Wilson's interval, or `reason` when there are none.
    pub fn share(&self, reason: &str) -> Figure {
        self.figure(reason, [0.0, 1.0], IntervalMethod::Wilson, wilson)
    }

    /// The mean of paired changes, each -1, 0 or 1, with Tango's interval, or `reason` when there are none.
    pub fn paired_difference(&self, reason: &str) -> Figure {
        self.figure(
            reason,
            [-1.0, 1.0],
            IntervalMethod::Tango,
            |difference, pairs| {
                let changed = self.squares / self.total.weight;
                let lost = ((changed - difference) / 2.0).max(0.0);
                let gained = ((changed + difference) / 2.0).max(0.0);
                tango(lost, gained, pairs)
            },
        )
    }

    fn figure(
        &self,
        reason: &str,
        [least, most]: [f64; 2],
        method: IntervalMethod,
        score_interval: impl Fn(f64, f64) -> [f64; 2],
    ) -> Figure {
        let Some(mean) = ratio(self.total.sum, self.total.weight) else {
            return Figure::absent(0, reason);
        };
        let mean = mean.clamp(least, most);
        let interval = |units: Units| {
            // One group shows nothing of how groups differ.
            if units == Units::Groups && self.moments(units).units == 1 {
                return [least, most];
            }
            let size = self
                .design_size(mean, units)
                .min(self.design_size(mean, Units::Observations));
            let [lower, upper] = score_interval(mean, size);
            // Units that agree show no variance, yet a few of them cannot rule out others that go wholly the other way.
            let unseen = unseen_share(self.effective_count(units));
            [
                lower.min(mean - unseen * (mean - least)),
                upper.max(mean + unseen * (most - mean)),
            ]
        };
        Figure::measured(mean, self.count)
            .with_interval(Some(interval(Units::Observations)), method)
            .with_clustered_interval(Some(interval(Units::Groups)))
    }

    fn moments(&self, units: Units) -> Moments {
        match units {
            Units::Observations => self.observations,
            Units::Groups => self.earlier_groups.with(self.last_group),
        }
    }

    fn kish_count(&self, units: Units) -> f64 {
        ratio(
            self.total.weight * self.total.weight,
            self.moments(units).weights_squared,
        )
        .unwrap_or(0.0)
    }

    /// The number of independent observations whose mean would vary as this one does from unit to unit.
    fn design_size(&self, mean: f64, units: Units) -> f64 {
        let moments = self.moments(units);
        let kish_count = self.kish_count(units);
        let variance_of_one = self.squares / self.total.weight - mean * mean;
        let residuals = moments.sums_squared - 2.0 * mean * moments.products
            + mean * mean * moments.weights_squared;
        let variance_of_mean = residuals / (self.total.weight * self.total.weight);
        if variance_of_one < NO_VARIANCE || kish_count <= 1.0 {
            return kish_count;
        }
        let size = variance_of_one / variance_of_mean.max(NO_VARIANCE);
        // A variance taken from few units is itself unsure. The allowance stops at units that fare wholly alike.
        let cautious_size = (size / few_units_factor(kish_count)).max(kish_count);
        size.min(cautious_size).min(self.count as f64)
    }
}

/// Bessel's correction times (t ÷ z)², with Student's t from the first term of its expansion about z.
fn few_units_factor(units: f64) -> f64 {
    let freedom = units - 1.0;
    let t_over_z = 1.0 + (Z_95 * Z_95 + 1.0) / (4.0 * freedom);
    units / freedom * t_over_z * t_over_z
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(actual: Option<[f64; 2]>, expected: [f64; 2]) {
        let actual = actual.unwrap();
        assert!(
            (actual[0] - expected[0]).abs() + (actual[1] - expected[1]).abs() < 1e-9,
            "{actual:?} {expected:?}"
        );
    }

    #[test]
    fn independent_observations_get_the_plain_score_intervals() {
        for hits in 0..=20 {
            let values = || (0..20).map(|at| (f64::from(at < hits), at));
            let share = f64::from(hits) / 20.0;
            assert_near(
                Mean::of(values()).share("").widest_interval(),
                wilson(share, 20.0),
            );
            assert_near(
                Mean::of(values()).paired_difference("").widest_interval(),
                tango(0.0, share, 20.0),
            );
        }
    }

    #[test]
    fn copies_within_a_group_count_once() {
        for hits in [0, 3, 10] {
            let copies = Mean::of((0..250).map(|at| (f64::from(at % 10 < hits), at % 10)));
            assert_near(
                copies.share("").clustered_interval(),
                wilson(f64::from(hits) / 10.0, 10.0),
            );
        }
    }

    #[test]
    fn a_heavy_observation_that_was_not_drawn_widens_the_interval() {
        let mut mean = Mean::with_heaviest(20.0);
        for group in 0..100 {
            mean.add(0.0, 1.0, group);
        }
        assert_near(mean.share("").interval(), wilson(0.0, 5.0));
    }
}
