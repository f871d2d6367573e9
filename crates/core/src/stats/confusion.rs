//! The confusion matrix, and every metric that follows from it.

use super::ratio;
use crate::label::{Disposition, Verdict};

/// What came of asking about one finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    Said(Verdict),
    Errored,
}

impl Outcome {
    pub const OTHER: Self = Self::Said(Verdict::Other);
    pub const ABSTAINED: Self = Self::Said(Verdict::NeedsReview);
    /// Every outcome, in the order of the matrix's columns.
    pub const ALL: [Self; 7] = [
        Self::Said(Verdict::Known(Disposition::TruePositive)),
        Self::Said(Verdict::Known(Disposition::BenignTruePositive)),
        Self::Said(Verdict::Known(Disposition::FalsePositive)),
        Self::Said(Verdict::Known(Disposition::Benign)),
        Self::OTHER,
        Self::ABSTAINED,
        Self::Errored,
    ];

    pub fn known(self) -> Option<Disposition> {
        match self {
            Self::Said(verdict) => verdict.known(),
            Self::Errored => None,
        }
    }

    pub fn is_answer(self) -> bool {
        !matches!(self, Self::ABSTAINED | Self::Errored)
    }

    pub fn is_harmless(self) -> bool {
        self.known()
            .is_some_and(|disposition| !disposition.is_attack())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ABSTAINED => "abstained",
            Self::Said(verdict) => verdict.name(),
            Self::Errored => "errored",
        }
    }

    pub fn column(self) -> usize {
        match self {
            Self::Said(Verdict::Known(disposition)) => disposition.index(),
            Self::OTHER => 4,
            Self::ABSTAINED => 5,
            Self::Errored => 6,
        }
    }
}

impl From<Disposition> for Outcome {
    fn from(disposition: Disposition) -> Self {
        Self::Said(Verdict::Known(disposition))
    }
}

/// Weighted counts of labelled findings, by label and outcome. Ratios come as `(part, whole)`.
#[derive(Debug, Clone, Default)]
pub struct Confusion([[f64; 7]; 4]);

const ATTACK: Disposition = Disposition::TruePositive;

impl Confusion {
    pub fn add(&mut self, label: Disposition, outcome: Outcome, weight: f64) {
        self.0[label.index()][outcome.column()] += weight;
    }

    pub fn cell(&self, label: Disposition, outcome: Outcome) -> f64 {
        self.0[label.index()][outcome.column()]
    }

    pub fn support(&self, label: Disposition) -> f64 {
        self.0[label.index()].iter().sum()
    }

    pub fn total(&self, outcome: Outcome) -> f64 {
        self.0.iter().map(|row| row[outcome.column()]).sum()
    }

    pub fn labelled(&self) -> f64 {
        self.0.iter().flatten().sum()
    }

    pub fn answered(&self) -> f64 {
        self.0
            .iter()
            .flat_map(|row| &row[..=Outcome::OTHER.column()])
            .sum()
    }

    fn right(&self, class: Disposition) -> f64 {
        self.cell(class, class.into())
    }

    fn called_harmless(&self, label: Disposition) -> f64 {
        Disposition::ALL
            .into_iter()
            .filter(|said| !said.is_attack())
            .map(|said| self.cell(label, said.into()))
            .sum()
    }

    /// Abstentions and errors are misses.
    pub fn recall(&self, class: Disposition) -> (f64, f64) {
        (self.right(class), self.support(class))
    }

    pub fn precision(&self, class: Disposition) -> (f64, f64) {
        (self.right(class), self.total(class.into()))
    }

    pub fn accuracy(&self) -> (f64, f64) {
        let right = Disposition::ALL
            .into_iter()
            .map(|class| self.right(class))
            .sum();
        (right, self.answered())
    }

    /// Accuracy with the three harmless classes as one.
    pub fn two_way_accuracy(&self) -> (f64, f64) {
        let harmless = Disposition::ALL
            .into_iter()
            .filter(|label| !label.is_attack());
        let harmless_right: f64 = harmless.map(|label| self.called_harmless(label)).sum();
        (self.right(ATTACK) + harmless_right, self.answered())
    }

    pub fn attacks_reaching_a_person(&self) -> (f64, f64) {
        let attacks = self.support(ATTACK);
        let reaching = (attacks - self.called_harmless(ATTACK)).max(0.0);
        (reaching, attacks)
    }

    pub fn abstention_rate(&self) -> (f64, f64) {
        (self.total(Outcome::ABSTAINED), self.labelled())
    }

    pub fn f1(&self, class: Disposition) -> Option<f64> {
        ratio(
            2.0 * self.right(class),
            self.support(class) + self.total(class.into()),
        )
    }

    pub fn balanced_accuracy(&self) -> Option<f64> {
        self.mean_over_labels(|class| ratio(self.right(class), self.support(class)))
    }

    pub fn macro_f1(&self) -> Option<f64> {
        self.mean_over_labels(|class| self.f1(class))
    }

    fn mean_over_labels(&self, metric: impl Fn(Disposition) -> Option<f64>) -> Option<f64> {
        let held = Disposition::ALL
            .into_iter()
            .filter(|class| self.support(*class) > 0.0);
        let mut sum = 0.0;
        let mut classes = 0.0;
        for value in held.filter_map(metric) {
            sum += value;
            classes += 1.0;
        }
        ratio(sum, classes)
    }

    /// The rows that Matthews's coefficient is taken over: those answered with a verdict in the table.
    pub fn answered_in_table(&self) -> f64 {
        Disposition::ALL
            .into_iter()
            .map(|class| self.total(class.into()))
            .sum()
    }

    /// Matthews's coefficient for K classes. It is 0 when the answers, or the labels, are all the same.
    pub fn matthews_corrcoef(&self) -> Option<f64> {
        let said = Disposition::ALL.map(|class| self.total(class.into()));
        let labels = self.0.map(|row| row[..4].iter().sum::<f64>());
        let n = self.answered_in_table();
        let dot = |a: &[f64; 4], b: &[f64; 4]| a.iter().zip(b).map(|(x, y)| x * y).sum::<f64>();
        let varies = |counts: &[f64; 4]| counts.iter().filter(|count| **count > 0.0).count() > 1;
        if n == 0.0 {
            return None;
        }
        if !varies(&said) || !varies(&labels) {
            return Some(0.0);
        }
        let spread = ((n * n - dot(&said, &said)) * (n * n - dot(&labels, &labels))).sqrt();
        let (right, _) = self.accuracy();
        let covariance = right * n - dot(&said, &labels);
        Some((covariance / spread).clamp(-1.0, 1.0))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Disposition::*;
    use super::*;

    #[test]
    fn abstentions_and_errors_are_misses_but_reach_a_person() {
        let mut matrix = Confusion::default();
        for outcome in [
            TruePositive.into(),
            Outcome::ABSTAINED,
            Outcome::Errored,
            Outcome::OTHER,
            Benign.into(),
        ] {
            matrix.add(TruePositive, outcome, 1.0);
        }
        matrix.add(FalsePositive, Benign.into(), 1.0);
        assert_eq!(matrix.recall(TruePositive), (1.0, 5.0));
        assert_eq!(matrix.attacks_reaching_a_person(), (4.0, 5.0));
        assert_eq!(matrix.accuracy(), (1.0, 4.0));
        assert_eq!(matrix.two_way_accuracy(), (2.0, 4.0));
        assert_eq!(matrix.answered_in_table(), 3.0);
    }

    #[test]
    fn nothing_is_measured_on_no_rows() {
        let matrix = Confusion::default();
        assert_eq!(matrix.macro_f1(), None);
        assert_eq!(matrix.balanced_accuracy(), None);
        assert_eq!(matrix.matthews_corrcoef(), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_constant_answer_scores_one_in_k(supports in prop::collection::vec(1u32..500, 1..=4)) {
            let mut matrix = Confusion::default();
            for (class, support) in Disposition::ALL.into_iter().zip(&supports) {
                matrix.add(class, TruePositive.into(), f64::from(*support));
            }
            prop_assert_eq!(matrix.balanced_accuracy(), Some(1.0 / supports.len() as f64));
            prop_assert_eq!(matrix.matthews_corrcoef(), Some(0.0));
        }
    }
}
