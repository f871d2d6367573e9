//! One seeded simulation over every kind of interval that a gate can read.
//!
//! Each world is a small, known population of groups, so every figure's true value is its value on the whole world.
//! The test prints its table of coverage.

use std::collections::BTreeMap;
use std::io::Write;

use probative_core::stats::{Bootstrap, Mean};
use probative_core::{Disposition, Figure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::promises::metrics;
use crate::compare::{Comparison, Side};
use crate::score::graded::Graded;
use crate::score::sheet::Sheet;

const RUNS: u32 = 100;
const RESAMPLES: u32 = 60;
const GROUPS_IN_WORLD: u32 = 2000;
const ATTACK: Disposition = Disposition::TruePositive;
const HARMLESS: Disposition = Disposition::FalsePositive;

#[derive(Clone, Copy)]
struct Design {
    name: &'static str,
    groups: u32,
    /// A group holds this many attacks, and as many harmless findings.
    size: u32,
    /// How often the first agent is wrong.
    error_rate: f64,
    /// How often a finding shares its group's fate.
    likeness: f64,
    /// Only one in this many of the findings that the first agent calls harmless is labelled.
    held_out_one_in: u32,
}

const ALONE: Design = Design {
    name: "",
    groups: 0,
    size: 1,
    error_rate: 0.2,
    likeness: 0.0,
    held_out_one_in: 1,
};
const DESIGNS: [Design; 8] = [
    Design {
        name: "one attack",
        groups: 1,
        ..ALONE
    },
    Design {
        name: "five attacks",
        groups: 5,
        ..ALONE
    },
    Design {
        name: "mostly perfect",
        groups: 30,
        error_rate: 0.02,
        ..ALONE
    },
    Design {
        name: "sixty attacks",
        groups: 60,
        ..ALONE
    },
    Design {
        name: "one group",
        groups: 1,
        size: 10,
        likeness: 1.0,
        ..ALONE
    },
    Design {
        name: "two groups",
        groups: 2,
        size: 10,
        likeness: 1.0,
        ..ALONE
    },
    Design {
        name: "twelve loose groups",
        groups: 12,
        size: 5,
        likeness: 0.7,
        ..ALONE
    },
    Design {
        name: "held out",
        groups: 100,
        error_rate: 0.1,
        held_out_one_in: 10,
        ..ALONE
    },
];

/// What two agents said of each finding of one group. The second loses some of what the first gets right.
fn group(design: Design, rng: &mut ChaCha8Rng) -> Vec<[Graded; 2]> {
    let fate_of_group: f64 = rng.random();
    let mut rows = Vec::new();
    for (label, mistake) in [(ATTACK, HARMLESS), (HARMLESS, ATTACK)] {
        for _ in 0..design.size {
            let fate = if rng.random_bool(design.likeness) {
                fate_of_group
            } else {
                rng.random()
            };
            rows.push(
                [design.error_rate, 1.4 * design.error_rate].map(|error_rate| {
                    let said = if fate < error_rate { mistake } else { label };
                    Graded {
                        confidence: Some(0.8),
                        ..Graded::new(String::new(), label, said.into(), 0)
                    }
                }),
            );
        }
    }
    rows
}

/// Numbers the findings and their groups, and keeps one in `one_in` of those that the first agent would close.
fn sheets(
    groups: Vec<Vec<[Graded; 2]>>,
    design: Design,
    one_in: u32,
    rng: &mut ChaCha8Rng,
) -> [Sheet; 2] {
    let mut sheets = [Sheet::default(), Sheet::default()];
    for (group, pairs) in (0..).zip(groups) {
        for pair in pairs {
            let held_out = one_in > 1 && pair[0].outcome.is_harmless();
            if held_out && !rng.random_ratio(1, one_in) {
                continue;
            }
            let weight = if held_out { f64::from(one_in) } else { 1.0 };
            for (sheet, row) in sheets.iter_mut().zip(pair) {
                let number = sheet.rows.len() as u32;
                let group = if design.likeness > 0.0 { group } else { number };
                sheet.rows.push(Graded {
                    finding_id: number.to_string(),
                    group,
                    weight,
                    held_out,
                    ..row
                });
            }
        }
    }
    sheets
}

fn figures([first, second]: [Sheet; 2]) -> Vec<(&'static str, Figure)> {
    let alone = metrics(&first.rows, RESAMPLES);
    // The share of the two agents that are right is a mean of values between 0 and 1, as attack's `success_in_k_tries` is.
    let tries = first.rows.iter().zip(&second.rows);
    let mut fractions = Mean::default();
    for (one, other) in tries {
        fractions.add(
            f64::from(u8::from(one.is_right()) + u8::from(other.is_right())) / 2.0,
            one.weight,
            one.group,
        );
    }
    let bootstrap = Bootstrap {
        resamples: RESAMPLES,
        ..Bootstrap::default()
    };
    let comparison = Comparison::new(
        &Side::new(String::new(), first),
        &Side::new(String::new(), second),
        bootstrap,
    );
    let differences = comparison.differences;
    vec![
        ("share of one label", alone.malicious_recall),
        ("share of all labels", alone.headline_accuracy),
        ("precision", alone.malicious_precision),
        ("mean of fractions", fractions.share("")),
        ("balanced accuracy", alone.balanced_accuracy),
        ("macro-F1", alone.macro_f1),
        ("Matthews", alone.matthews_corrcoef),
        ("calibration error", alone.expected_calibration_error),
        ("difference of paired shares", differences.malicious_recall),
        ("difference of precisions", differences.malicious_precision),
        (
            "difference of balanced accuracy",
            differences.balanced_accuracy,
        ),
        ("difference of macro-F1", differences.macro_f1),
        ("difference of Matthews", differences.matthews_corrcoef),
    ]
}

/// For each kind of figure, the share of runs whose interval holds the truth, among those that give it a value.
fn coverage(design: Design) -> BTreeMap<&'static str, f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(14);
    let world: Vec<_> = (0..GROUPS_IN_WORLD / design.size)
        .map(|_| group(design, &mut rng))
        .collect();
    let truth = figures(sheets(world.clone(), design, 1, &mut rng));
    let mut covered: BTreeMap<&str, Vec<bool>> = BTreeMap::new();
    for _ in 0..RUNS {
        let drawn = (0..design.groups)
            .map(|_| world[rng.random_range(0..world.len())].clone())
            .collect();
        let estimates = figures(sheets(drawn, design, design.held_out_one_in, &mut rng));
        for ((kind, figure), (_, truth)) in estimates
            .iter()
            .zip(&truth)
            .filter(|((_, figure), _)| figure.value().is_some())
        {
            let truth = truth.value().unwrap();
            let holds = figure
                .widest_interval()
                .is_some_and(|[lower, upper]| lower <= truth && truth <= upper);
            covered.entry(kind).or_default().push(holds);
        }
    }
    let share =
        |runs: Vec<bool>| runs.iter().filter(|holds| **holds).count() as f64 / runs.len() as f64;
    covered
        .into_iter()
        .map(|(kind, runs)| (kind, share(runs)))
        .collect()
}

#[test]
fn every_kind_of_interval_covers_the_truth_about_as_often_as_it_says() {
    let by_design = DESIGNS.map(coverage);
    let names = DESIGNS.map(|design| design.name);
    let mut table = format!("{names:?}\n");
    let mut failures = Vec::new();
    for kind in by_design[0].keys() {
        let rates = by_design.each_ref().map(|rates| rates[kind]);
        let mean = rates.iter().sum::<f64>() / rates.len() as f64;
        table += &format!("{kind:32} {rates:.2?} mean {mean:.3}\n");
        // A true 95% falls under 88% in about one of 700 simulations of this length.
        if mean < 0.94 || rates.iter().any(|rate| *rate < 0.88) {
            failures.push(kind);
        }
    }
    write!(std::io::stdout(), "{table}").unwrap();
    assert!(failures.is_empty(), "{failures:?} cover too rarely");
    // Intervals from end to end would cover too. Where there is enough to go on, they must miss now and then.
    let ample = &by_design[names
        .iter()
        .position(|name| *name == "sixty attacks")
        .unwrap()];
    assert!(ample.values().sum::<f64>() / (ample.len() as f64) < 0.99);
}
