//! `builtin:history`: boosted trees over how past findings with the same values were labelled.
//!
//! Its settings are chosen on the last part of the training window, which stands in for the future.

use forust_ml::{GradientBooster, Matrix};
use probative_core::text::{count, plural, quoted};
use probative_core::{Disposition, Error, Finding, Result, Verdict};
use serde::{Deserialize, Serialize};

use super::evidence::{Clues, Evidence, Keys, Reading, Sample, Scope, Tally, normalized};
use super::features::Description;
use super::{Example, Probabilities, rounded, total};
use crate::Answer;

/// Only the latest findings are learned from, which bounds the time and the stored size.
const EXAMPLES_USED: usize = 30_000;
/// With fewer examples than this there are no trees, only the counts by organization and rule.
const EXAMPLES_FOR_TREES: usize = 40;
const FOLDS: usize = 10;
/// Folds are made of stretches of time, so that a burst of alike findings mostly stays in one.
const STRETCHES: usize = 40;
const HELD_OUT_SHARE: f64 = 0.2;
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
    evidence: Evidence,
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

fn column_major(readings: &[Reading], classes: &[usize]) -> (Vec<f64>, usize) {
    let width = readings
        .first()
        .map_or(0, |reading| reading.features(classes).count());
    let mut data = vec![0.0; width * readings.len()];
    for (row, reading) in readings.iter().enumerate() {
        reading
            .features(classes)
            .enumerate()
            .for_each(|(column, value)| data[column * readings.len() + row] = value);
    }
    (data, width)
}

impl Learned {
    fn fit(rows: &[(Keys, usize)], clues: &Clues, rounds: usize) -> Result<Self> {
        let indexed = || {
            rows.iter()
                .enumerate()
                .map(|(index, (keys, label))| (index, keys, *label))
        };
        let mut learned = Self {
            evidence: Evidence::count(indexed()),
            trees: Vec::new(),
        };
        if rounds == 0 {
            return Ok(learned);
        }
        // Each row is read against the other folds, as a new finding is read against findings that are not itself.
        let fold_of = |index: usize| index * STRETCHES / rows.len() % FOLDS;
        let (mut readings, mut labels) = (Vec::new(), Vec::new());
        for fold in 0..FOLDS {
            let others = Evidence::count(indexed().filter(|(index, ..)| fold_of(*index) != fold));
            for (_, keys, label) in indexed().filter(|(index, ..)| fold_of(*index) == fold) {
                readings.push(others.read(keys, clues));
                labels.push(label);
            }
        }
        let classes: Vec<usize> = (0..4)
            .filter(|class| labels.contains(class) && labels.iter().any(|label| label != class))
            .collect();
        let (data, width) = column_major(&readings, &classes);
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
                .fit_unweighted(&Matrix::new(&data, readings.len(), width), &targets, None)
                .map_err(|error| {
                    Error::unavailable(format!("builtin:history could not learn: {error}"))
                })?;
            learned.trees.push((class, trees));
        }
        Ok(learned)
    }

    fn trees_say(&self, readings: &[Reading]) -> Vec<Probabilities> {
        let mut opinions = vec![[1e-6; 4]; readings.len()];
        let (data, width) = column_major(
            readings,
            &self
                .trees
                .iter()
                .map(|(class, _)| *class)
                .collect::<Vec<_>>(),
        );
        for (class, trees) in &self.trees {
            let log_odds = trees.predict(&Matrix::new(&data, readings.len(), width), false);
            for (opinion, log_odds) in opinions.iter_mut().zip(log_odds) {
                opinion[*class] = 1.0 / (1.0 + (-log_odds).exp());
            }
        }
        opinions.into_iter().map(normalized).collect()
    }
}

/// The number of rounds and the blend with the least log loss on the latest examples, learning from the earlier.
fn choose_settings(rows: &[(Keys, usize)], clues: &Clues) -> Result<(usize, Blend)> {
    let (earlier, latest) = rows.split_at((rows.len() as f64 * (1.0 - HELD_OUT_SHARE)) as usize);
    let mut trial = Learned::fit(earlier, clues, ROUNDS[ROUNDS.len() - 1])?;
    let readings: Vec<Reading> = latest
        .iter()
        .map(|(keys, _)| trial.evidence.read(keys, clues))
        .collect();
    let mut best = (f64::INFINITY, 0, Blend::COUNTS_ALONE);
    for rounds in ROUNDS {
        trial
            .trees
            .iter_mut()
            .for_each(|(_, trees)| trees.prediction_iteration = Some(rounds));
        let opinions = trial.trees_say(&readings);
        for trees_weight in [0.0, 0.25, 0.5, 0.7, 0.85, 1.0] {
            for power in [0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5] {
                let blend = Blend {
                    trees_weight,
                    power,
                };
                let cases = readings.iter().zip(&opinions).zip(latest);
                let loss: f64 = cases
                    .map(|((reading, trees), (_, label))| {
                        -blend.of(&reading.base, trees)[*label].ln()
                    })
                    .sum();
                // A few held-out findings that all went well must not buy certainty.
                let loss = loss + 20.0 * (power - 1.0).powi(2);
                if loss < best.0 {
                    best = (loss, if trees_weight > 0.0 { rounds } else { 0 }, blend);
                }
            }
        }
    }
    Ok((best.1, best.2))
}

impl HistoryModel {
    pub(super) fn fit(examples: &[Example<'_>]) -> Result<Self> {
        let examples = &examples[examples.len().saturating_sub(EXAMPLES_USED)..];
        let describe =
            |example: &Example<'_>| Ok((Description::of(example.finding)?, example.label.index()));
        let samples: Vec<Sample> = examples.iter().map(describe).collect::<Result<_>>()?;
        let clues = Clues::choose(&samples);
        let rows: Vec<(Keys, usize)> = samples
            .into_iter()
            .map(|(description, label)| (clues.keys(&description), label))
            .collect();
        let (rounds, blend) = match rows.len() < EXAMPLES_FOR_TREES {
            true => (0, Blend::COUNTS_ALONE),
            false => choose_settings(&rows, &clues)?,
        };
        let ids = examples
            .iter()
            .map(|example| example.finding.finding_id.clone())
            .collect();
        Ok(Self {
            learned: Learned::fit(&rows, &clues, rounds)?,
            clues,
            blend,
            ids,
        })
    }

    pub(super) fn answer(&self, finding: &Finding) -> Result<Answer> {
        let description = Description::of(finding)?;
        let keys = self.clues.keys(&description);
        let reading = [self.learned.evidence.read(&keys, &self.clues)];
        let probabilities = self
            .blend
            .of(&reading[0].base, &self.learned.trees_say(&reading)[0]);
        let class = (0..4)
            .rev()
            .max_by(|a, b| probabilities[*a].total_cmp(&probabilities[*b]))
            .unwrap_or_default();
        let (reasoning, based_on) = self.explain(&description, &keys, class);
        let verdict = Verdict::Known(Disposition::ALL[class]);
        Ok(Answer {
            based_on,
            ..Answer::new(verdict, Some(rounded(probabilities[class])), reasoning)
        })
    }

    /// The counts for the signature and for the two values that speak most for the verdict, and a finding of each.
    fn explain(
        &self,
        description: &Description,
        keys: &Keys,
        class: usize,
    ) -> (String, Vec<String>) {
        let evidence = &self.learned.evidence;
        let support =
            |Tally(counts, _): &Tally| f64::from(counts[class]) / f64::from(total(counts) + 2);
        let mut clues: Vec<_> = (self.clues.0.iter().zip(&keys.clues))
            .filter_map(|(clue, key)| {
                Some((
                    clue,
                    description.values.get(&clue.column)?,
                    evidence.tally(*key),
                ))
            })
            .filter(|(.., tally)| tally.0[class] > 0)
            .collect();
        clues.sort_by(|a, b| support(&b.2).total_cmp(&support(&a.2)));

        let mut reasons = vec![(
            "of this rule here".to_owned(),
            evidence.tally(keys.signature),
        )];
        for (clue, value, tally) in clues {
            if reasons.len() < 3 && reasons.iter().all(|(_, told)| told.0 != tally.0) {
                let within = match clue.scope {
                    Scope::Everywhere => "",
                    Scope::Organization => "in this organization ",
                    Scope::Signature => "of this rule ",
                };
                // A value that was cut short could read as an indicator that the alert does not hold.
                let shown = if value.chars().count() <= 80 {
                    quoted(value)
                } else {
                    "the same".to_owned()
                };
                reasons.push((format!("{within}where {} is {shown}", clue.column), tally));
            }
        }
        let sentence = |(which, Tally(counts, _)): &(String, Tally)| match total(counts) {
            0 => format!("There is no past finding {which}."),
            n => {
                let (agreeing, label) = (count(counts[class].into()), Disposition::ALL[class]);
                format!(
                    "Analysts closed {agreeing} of {} {which} as {label}.",
                    plural(n.into(), "past finding")
                )
            }
        };
        let cited = reasons
            .iter()
            .filter(|(_, tally)| tally.0[class] > 0)
            .filter_map(|(_, tally)| self.ids.get(tally.1[class] as usize));
        let mut based_on: Vec<String> = cited.cloned().collect();
        based_on.sort();
        based_on.dedup();
        (
            reasons.iter().map(sentence).collect::<Vec<_>>().join(" "),
            based_on,
        )
    }
}
