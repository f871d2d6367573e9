//! `builtin:history`: boosted trees over how past findings with the same values were labelled.
//!
//! Its settings are chosen on the last part of the training window, which stands in for the future.

use forust_ml::{GradientBooster, Matrix};
use probative_core::{Disposition, Error, Finding, Result, Verdict};
use serde::{Deserialize, Serialize};

use super::clues::{Clues, Survey};
use super::counts::{Probabilities, normalized, rounded};
use super::examples::Examples;
use super::grounds::{Ground, Past};
use super::tallies::{Estimates, Row, Tallies};
use crate::protocol::Answer;

/// Only the latest findings are learned from, which bounds the time and the stored size.
const EXAMPLES_USED: usize = 30_000;
/// With fewer examples than this there are no trees, only the counts by organization and rule.
const EXAMPLES_FOR_TREES: usize = 40;
const FOLDS: usize = 10;
/// Folds are made of stretches of time, so that a burst of alike findings mostly stays in one.
const STRETCHES: usize = 40;
const HELD_OUT_SHARE: f64 = 0.2;
/// The latest examples must hold this share of the attacks that so many usually do.
const FEWEST_OF_USUAL_ATTACKS: f64 = 0.25;
/// A trial that does not look forward in time flatters the trees, so they must beat the plain counts by this factor.
const DOUBT_AFTER_CALM: f64 = 1.05;
const ROUNDS: [usize; 4] = [30, 50, 70, 90];

#[derive(Serialize, Deserialize)]
pub struct HistoryModel {
    clues: Clues,
    learned: Learned,
    blend: Blend,
    /// The examples' ids, for citing them.
    ids: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Learned {
    #[serde(rename = "evidence")]
    tallies: Tallies,
    /// For each label that occurs, the trees that tell it from the rest.
    trees: Vec<(usize, GradientBooster)>,
}

/// How the trees' opinion is mixed with the plain counts, and how the result is sharpened or softened.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Blend {
    trees_weight: f64,
    power: f64,
}

impl Blend {
    const COUNTS_ALONE: Self = Self {
        trees_weight: 0.0,
        power: 1.0,
    };

    fn of(self, base: &Probabilities, trees: &Probabilities) -> Probabilities {
        let mixed = |class: usize| {
            self.trees_weight * trees[class] + (1.0 - self.trees_weight) * base[class]
        };
        normalized(std::array::from_fn(|class| {
            mixed(class).max(1e-6).powf(self.power)
        }))
    }
}

/// The features of some findings, laid out column by column as the trees take them.
struct FeatureTable {
    values: Vec<f64>,
    rows: usize,
    columns: usize,
}

impl FeatureTable {
    fn new(findings: &[Estimates], classes: &[usize]) -> Self {
        let rows = findings.len();
        let columns = findings
            .first()
            .map_or(0, |first| first.features(classes).count());
        let mut values = vec![0.0; columns * rows];
        for (row, estimates) in findings.iter().enumerate() {
            for (column, value) in estimates.features(classes).enumerate() {
                values[column * rows + row] = value;
            }
        }
        Self {
            values,
            rows,
            columns,
        }
    }

    fn matrix(&self) -> Matrix<'_, f64> {
        Matrix::new(&self.values, self.rows, self.columns)
    }
}

impl Learned {
    fn fit(rows: &[&Row], clues: &Clues, rounds: usize) -> Result<Self> {
        let mut learned = Self {
            tallies: Tallies::count(rows.iter().copied()),
            trees: Vec::new(),
        };
        if rounds == 0 {
            return Ok(learned);
        }
        // Each row is read against the other folds, as a new finding is read against findings that are not itself.
        let fold_of = |row: &Row| row.index * STRETCHES / rows.len() % FOLDS;
        let mut estimates = Vec::new();
        let mut labels = Vec::new();
        for fold in 0..FOLDS {
            let others = Tallies::count(rows.iter().copied().filter(|row| fold_of(row) != fold));
            for row in rows.iter().filter(|row| fold_of(row) == fold) {
                estimates.push(others.estimates(&row.keys, clues));
                labels.push(row.label);
            }
        }
        let classes: Vec<usize> = (0..4)
            .filter(|class| labels.contains(class) && labels.iter().any(|label| label != class))
            .collect();
        let table = FeatureTable::new(&estimates, &classes);
        for class in classes {
            let targets: Vec<f64> = labels
                .iter()
                .map(|label| f64::from(u8::from(*label == class)))
                .collect();
            let mut trees = GradientBooster::default()
                .set_iterations(rounds)
                .set_learning_rate(0.08)
                .set_max_depth(4)
                .set_nbins(48)
                .set_l2(3.0)
                .set_colsample_bytree(0.18)
                .set_parallel(false);
            trees
                .fit_unweighted(&table.matrix(), &targets, None)
                .map_err(|error| {
                    Error::unavailable(format!("builtin:history could not learn: {error}"))
                })?;
            learned.trees.push((class, trees));
        }
        Ok(learned)
    }

    fn trees_say(&self, findings: &[Estimates]) -> Vec<Probabilities> {
        let mut opinions = vec![[1e-6; 4]; findings.len()];
        let classes: Vec<usize> = self.trees.iter().map(|(class, _)| *class).collect();
        let table = FeatureTable::new(findings, &classes);
        for (class, trees) in &self.trees {
            let log_odds = trees.predict(&table.matrix(), false);
            for (opinion, log_odds) in opinions.iter_mut().zip(log_odds) {
                opinion[*class] = 1.0 / (1.0 + (-log_odds).exp());
            }
        }
        opinions.into_iter().map(normalized).collect()
    }
}

struct Settings {
    rounds: usize,
    blend: Blend,
}

impl Settings {
    const NO_TREES: Self = Self {
        rounds: 0,
        blend: Blend::COUNTS_ALONE,
    };
}

fn first_latest(rows: &[Row]) -> usize {
    (rows.len() as f64 * (1.0 - HELD_OUT_SHARE)) as usize
}

/// Whether attacks have nearly ceased among the latest rows, which would then reward any setting that ignores attacks.
fn has_calmed(rows: &[Row]) -> bool {
    let attacks = |rows: &[Row]| {
        rows.iter()
            .filter(|row| Disposition::ALL[row.label].is_attack())
            .count() as f64
    };
    attacks(&rows[first_latest(rows)..]) < FEWEST_OF_USUAL_ATTACKS * HELD_OUT_SHARE * attacks(rows)
}

/// The rows to learn from in a trial, and those that judge it: the latest, or after a calm, stretches from all times.
fn split_for_trial(rows: &[Row], has_calmed: bool) -> (Vec<&Row>, Vec<&Row>) {
    let every = (1.0 / HELD_OUT_SHARE) as usize;
    rows.iter().partition(|row| {
        if has_calmed {
            !(row.index * STRETCHES / rows.len()).is_multiple_of(every)
        } else {
            row.index < first_latest(rows)
        }
    })
}

/// The settings with the least log loss on some examples, after learning from the others.
fn choose_settings(rows: &[Row], clues: &Clues) -> Result<Settings> {
    let has_calmed = has_calmed(rows);
    let (learned, judges) = split_for_trial(rows, has_calmed);
    let mut trial = Learned::fit(&learned, clues, ROUNDS[ROUNDS.len() - 1])?;
    let held_out: Vec<Estimates> = judges
        .iter()
        .map(|row| trial.tallies.estimates(&row.keys, clues))
        .collect();
    let mut best = Settings::NO_TREES;
    let mut least_loss = f64::INFINITY;
    for rounds in ROUNDS {
        for (_, trees) in &mut trial.trees {
            trees.prediction_iteration = Some(rounds);
        }
        let opinions = trial.trees_say(&held_out);
        for trees_weight in [0.0, 0.25, 0.5, 0.7, 0.85, 1.0] {
            for power in [0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5] {
                let blend = Blend {
                    trees_weight,
                    power,
                };
                let cases = held_out.iter().zip(&opinions).zip(&judges);
                let loss: f64 = cases
                    .map(|((estimates, trees), row)| {
                        -blend.of(&estimates.base, trees)[row.label].ln()
                    })
                    .sum();
                // A few held-out findings that all went well must not buy certainty.
                let loss = loss + 20.0 * (power - 1.0).powi(2);
                let is_doubted = has_calmed && trees_weight > 0.0;
                let loss = if is_doubted {
                    loss * DOUBT_AFTER_CALM
                } else {
                    loss
                };
                if loss < least_loss {
                    least_loss = loss;
                    best = Settings {
                        rounds: if trees_weight > 0.0 { rounds } else { 0 },
                        blend,
                    };
                }
            }
        }
    }
    Ok(best)
}

impl HistoryModel {
    /// It is `None` when there are no examples.
    pub(super) fn fit(examples: &impl Examples) -> Result<Option<Self>> {
        let mut survey = Survey::default();
        let mut ids = Vec::new();
        examples.for_each_latest(EXAMPLES_USED, |example| {
            survey.add(example.finding, example.label.index())?;
            ids.push(example.finding.finding_id.clone());
            Ok(())
        })?;
        if ids.is_empty() {
            return Ok(None);
        }
        let clues = Clues::choose(survey);
        // The examples are read again, since only now is it known which of their values to keep.
        let mut rows = Vec::new();
        examples.for_each_latest(EXAMPLES_USED, |example| {
            rows.push(Row {
                index: rows.len(),
                keys: clues.keys(&clues.describe(example.finding)?),
                label: example.label.index(),
            });
            Ok(())
        })?;
        let Settings { rounds, blend } = if rows.len() < EXAMPLES_FOR_TREES {
            Settings::NO_TREES
        } else {
            choose_settings(&rows, &clues)?
        };
        Ok(Some(Self {
            learned: Learned::fit(&Vec::from_iter(&rows), &clues, rounds)?,
            clues,
            blend,
            ids,
        }))
    }

    pub(super) fn answer(&self, finding: &Finding) -> Result<Answer> {
        let description = self.clues.describe(finding)?;
        let keys = self.clues.keys(&description);
        let estimates = self.learned.tallies.estimates(&keys, &self.clues);
        let opinions = self.learned.trees_say(std::slice::from_ref(&estimates));
        let probabilities = self.blend.of(&estimates.base, &opinions[0]);
        let class = (0..4)
            .rev()
            .max_by(|a, b| probabilities[*a].total_cmp(&probabilities[*b]))
            .unwrap_or_default();
        let label = Disposition::ALL[class];
        let past = Past {
            tallies: &self.learned.tallies,
            clues: &self.clues,
            description: &description,
            keys: &keys,
        };
        let grounds = past.grounds(class);
        let mut sentences: Vec<String> = grounds
            .iter()
            .map(|ground| ground.sentence(label))
            .collect();
        if let Some((ground, other)) = past.objection(class) {
            sentences.push(format!("Against it: {}", ground.sentence(other)));
        }
        let attack = probabilities[Disposition::TruePositive.index()];
        let confidence = rounded(probabilities[class]);
        Ok(Answer {
            based_on: self.cited(&grounds, class),
            attack_probability: Some((attack * 1e4).ceil() / 1e4),
            ..Answer::new(Verdict::Known(label), Some(confidence), sentences.join(" "))
        })
    }

    /// The id of each ground's latest finding of the class.
    fn cited(&self, grounds: &[Ground], class: usize) -> Vec<String> {
        let mut ids: Vec<String> = grounds
            .iter()
            .filter(|ground| ground.tally.counts[class] > 0)
            .filter_map(|ground| self.ids.get(ground.tally.latest[class] as usize))
            .cloned()
            .collect();
        ids.sort();
        ids.dedup();
        ids
    }
}
