//! The promises of the safe threshold, and of a sample's intervals.

use probative_core::stats::{Bootstrap, Outcome};
use probative_core::{Disposition, Figure};
use probative_triage::{Measure, SliceThresholds};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sample::Sample;
use crate::score::attacks::Attacks;
use crate::score::closing::Closing;
use crate::score::graded::Graded;
use crate::score::metrics::{Metrics, Scorer};
use crate::score::tally;
use crate::score::weights::WeightedRows;

const HARMLESS: Disposition = Disposition::FalsePositive;

fn safe_threshold(rows: &[Graded]) -> Option<f64> {
    let closing = Closing {
        threshold: None,
        measure: Measure::Confidence,
        slices: &SliceThresholds::default(),
    };
    Attacks::of(&WeightedRows::new(rows, None)).safe_threshold(closing, 0.05)
}

/// The share of runs in which the safe threshold's true miss rate is over 5%. A group's attacks all fare alike.
fn promises_broken(
    groups: u32,
    size_of: impl Fn(&mut ChaCha8Rng) -> u32,
    knows_groups: bool,
) -> f64 {
    const RUNS: u32 = 1500;
    const MISSED: f64 = 0.4;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let is_broken = |_: &u32| {
        let mut rows = Vec::new();
        for group in 0..groups {
            let said = if rng.random_bool(MISSED) {
                HARMLESS
            } else {
                Disposition::TruePositive
            };
            let row = Graded {
                confidence: Some(rng.random()),
                ..Graded::new(String::new(), Disposition::TruePositive, said.into(), group)
            };
            for _ in 0..size_of(&mut rng) {
                let group = if knows_groups {
                    group
                } else {
                    rows.len() as u32
                };
                rows.push(Graded {
                    group,
                    ..row.clone()
                });
            }
        }
        safe_threshold(&rows).is_some_and(|threshold| MISSED * (1.0 - threshold) > 0.05)
    };
    (0..RUNS).filter(is_broken).count() as f64 / f64::from(RUNS)
}

#[test]
fn the_promise_is_kept_when_a_few_groups_are_far_larger_than_the_rest() {
    for (chance, size) in [(0.005, 80), (0.02, 20), (0.2, 5)] {
        let broken = promises_broken(
            200,
            |rng| if rng.random_bool(chance) { size } else { 1 },
            true,
        );
        assert!(broken < 0.055, "{broken} with groups of {size}");
    }
}

#[test]
fn copies_of_a_caught_attack_keep_the_threshold_and_copies_of_a_missed_one_do_not() {
    let attack = |said: Disposition, group| Graded {
        confidence: Some(1.0),
        ..Graded::new(String::new(), Disposition::TruePositive, said.into(), group)
    };
    let with_copies = |said| {
        let mut rows: Vec<Graded> = (0..200)
            .map(|group| attack(Disposition::TruePositive, group))
            .collect();
        rows.extend(vec![attack(said, 200); 80]);
        safe_threshold(&rows)
    };
    assert_eq!(with_copies(Disposition::TruePositive), Some(0.0));
    assert_eq!(with_copies(HARMLESS), None);
}

#[test]
fn the_safe_threshold_breaks_its_promise_in_about_one_run_of_twenty_at_most() {
    let alone = promises_broken(125, |_| 1, true);
    let in_fives = promises_broken(125, |_| 5, true);
    assert!(
        (0.02..0.06).contains(&alone) && (0.02..0.06).contains(&in_fives),
        "{alone} and {in_fives}"
    );
}

#[test]
fn the_safe_threshold_would_break_its_promise_far_more_often_if_groups_were_ignored() {
    let broken = promises_broken(125, |_| 5, false);
    assert!(broken > 0.15, "{broken}");
}

pub(super) fn metrics(rows: &[Graded], resamples: u32) -> Metrics {
    let window = WeightedRows::new(rows, None);
    let estimates = tally::estimate(
        &window,
        None,
        Bootstrap {
            resamples,
            ..Bootstrap::default()
        },
    );
    Scorer {
        window: &window,
        estimates: &estimates,
        constant: None,
        withheld: None,
    }
    .metrics(Figure::absent(0, ""))
}

#[test]
fn a_samples_intervals_cover_the_full_runs_values_at_about_their_stated_rate() {
    const RUNS: u64 = 150;
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    let row = |number: u32| {
        let (label, right) = match number % 10 {
            0 => (Disposition::TruePositive, 0.7),
            1..=6 => (HARMLESS, 0.9),
            _ => (Disposition::Benign, 0.75),
        };
        let said = if rng.random_bool(right) {
            label
        } else {
            Disposition::ALL[rng.random_range(0..4)]
        };
        Graded::new(number.to_string(), label, Outcome::from(said), number)
    };
    let window: Vec<Graded> = (0..4000).map(row).collect();
    let figures = |metrics: Metrics| {
        [
            metrics.headline_accuracy,
            metrics.malicious_recall,
            metrics.malicious_precision,
            metrics.macro_f1,
            metrics.matthews_corrcoef,
        ]
    };
    let truth = figures(metrics(&window, 200)).map(|figure| figure.value().unwrap());
    let ids: Vec<_> = window
        .iter()
        .map(|row| (row.finding_id.as_str(), row.label))
        .collect();

    let mut covered = [0; 5];
    for seed in 0..RUNS {
        let (sample, drawn) = Sample::draw(&ids, 300, seed).unwrap().unwrap();
        let weighted = |at: usize| Graded {
            weight: sample.strata[&window[at].label].weight(),
            ..window[at].clone()
        };
        let rows: Vec<Graded> = drawn.into_iter().map(weighted).collect();
        for ((figure, truth), covered) in figures(metrics(&rows, 200))
            .iter()
            .zip(truth)
            .zip(&mut covered)
        {
            *covered += u64::from(
                figure
                    .interval()
                    .is_some_and(|[lower, upper]| lower <= truth && truth <= upper),
            );
        }
    }
    let rates = covered.map(|covered| covered as f64 / RUNS as f64);
    assert!(
        rates.iter().all(|rate| *rate >= 0.9) && rates.iter().sum::<f64>() / 5.0 < 0.985,
        "{rates:?}"
    );
}
