//! The agent's figures, and the baselines'.

use std::collections::BTreeMap;

use probative_core::stats::{Calibration, Confusion, Outcome, ratio};
use probative_core::{Disposition, Figure};
use schemars::JsonSchema;
use serde::Serialize;

use super::estimates::{Estimates, SIGNED, UNSIGNED};
use super::graded::Graded;
use super::tally::{Rival, Tally};
use super::weights::{Among, Hits, WeightedRows};

pub(crate) const ATTACK: Disposition = Disposition::TruePositive;
/// With fewer attacks than this, accuracy is mostly a measure of closing harmless alerts.
pub(crate) const LEAST_ATTACKS: u64 = 30;
pub(crate) const NO_ATTACKS: &str = "the graded findings hold no attack";
pub(crate) const NO_ANSWERS: &str = "the agent answered no labelled finding";
pub(crate) const NO_LABELS: &str = "no finding is labelled";
const NO_TRAINING: &str = "not measured: there is no labelled training window";

/// Why accuracies are withheld, if they are.
pub(crate) fn too_few_attacks(attacks: u64) -> Option<String> {
    (attacks < LEAST_ATTACKS)
        .then(|| format!("withheld: {attacks} malicious, and it needs {LEAST_ATTACKS}"))
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Metrics {
    pub malicious_recall: Figure,
    pub malicious_precision: Figure,
    pub attacks_reaching_a_person: Figure,
    pub headline_accuracy: Figure,
    pub two_way_accuracy: Figure,
    pub balanced_accuracy: Figure,
    pub matthews_corrcoef: Figure,
    pub macro_f1: Figure,
    pub abstention_rate: Figure,
    pub expected_calibration_error: Figure,
    pub hallucination_rate: Figure,
}

/// The figures by which agents and baselines are set side by side.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Scores {
    pub malicious_recall: Figure,
    pub headline_accuracy: Figure,
    pub two_way_accuracy: Figure,
    pub balanced_accuracy: Figure,
    pub matthews_corrcoef: Figure,
    pub macro_f1: Figure,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Baselines {
    pub constant: Baseline,
    pub lookup: Baseline,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Baseline {
    #[serde(flatten)]
    pub scores: Scores,
    /// The scores on the findings that the agent answered. Null when it answered them all.
    pub on_answered: Option<Scores>,
    /// The agent's macro-F1 less this baseline's, on the same findings.
    pub agent_macro_f1_lead: Figure,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ClassScores {
    pub support: u64,
    pub precision: Figure,
    pub recall: Figure,
    pub f1: Figure,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CalibrationTable {
    pub answers_without_confidence: u64,
    /// The bins that hold an answer.
    pub bins: Vec<CalibrationBin>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CalibrationBin {
    pub from: f64,
    pub to: f64,
    pub mean_confidence: f64,
    pub accuracy: Figure,
}

pub(crate) struct Scorer<'a> {
    pub window: &'a WeightedRows<'a>,
    pub estimates: &'a Estimates<Tally>,
    pub constant: Option<Disposition>,
    pub withheld: Option<&'a str>,
}

fn agents_outcome(row: &Graded) -> Option<Outcome> {
    Some(row.outcome)
}

impl Scorer<'_> {
    /// A share of the confusion matrix of `said`, which leaves a row out by giving `None`.
    fn share(
        &self,
        said: impl Fn(&Graded) -> Option<Outcome>,
        among: Among,
        reason: &str,
        counts: impl Fn(&Confusion) -> (f64, f64),
    ) -> Figure {
        let hits = Hits::of(counts);
        self.window
            .share(among, reason, |row| hits.at(row.label, said(row)?))
    }

    /// `of` is the confusion matrix of `said`.
    fn scores(
        &self,
        said: impl Fn(&Graded) -> Option<Outcome>,
        of: impl Fn(&Tally) -> &Confusion,
        no_rows: &str,
    ) -> Scores {
        let estimates = self.estimates;
        let is_empty = of(&estimates.unweighted).labelled() == 0.0;
        let unless_empty = |reason| if is_empty { no_rows } else { reason };
        let no_attacks = unless_empty(NO_ATTACKS);
        let no_answers = unless_empty(NO_ANSWERS);
        let withheld = self.withheld.filter(|_| !is_empty);
        let labelled = |tally: &Tally| of(tally).labelled();
        let in_table = unless_empty("not measured: no verdict is one of the four dispositions");
        Scores {
            malicious_recall: self.share(&said, Among::Label(ATTACK), no_attacks, |matrix| {
                matrix.recall(ATTACK)
            }),
            headline_accuracy: self
                .share(&said, Among::AnyLabel, no_answers, Confusion::accuracy)
                .withheld_for(withheld),
            two_way_accuracy: self
                .share(
                    &said,
                    Among::AnyLabel,
                    no_answers,
                    Confusion::two_way_accuracy,
                )
                .withheld_for(withheld),
            balanced_accuracy: estimates.figure(labelled, no_rows, UNSIGNED, |tally| {
                of(tally).balanced_accuracy()
            }),
            matthews_corrcoef: estimates.figure(
                |tally| of(tally).answered_in_table(),
                in_table,
                SIGNED,
                |tally| of(tally).matthews_corrcoef(),
            ),
            macro_f1: estimates.figure(labelled, no_rows, UNSIGNED, |tally| of(tally).macro_f1()),
        }
    }

    pub fn metrics(&self, hallucination_rate: Figure) -> Metrics {
        let estimates = self.estimates;
        let scores = self.scores(agents_outcome, |tally| &tally.agent, NO_LABELS);
        Metrics {
            malicious_recall: scores.malicious_recall,
            malicious_precision: self.share(
                agents_outcome,
                Among::AnyLabel,
                "the agent called nothing an attack",
                |matrix| matrix.precision(ATTACK),
            ),
            attacks_reaching_a_person: self.share(
                agents_outcome,
                Among::Label(ATTACK),
                NO_ATTACKS,
                Confusion::attacks_reaching_a_person,
            ),
            headline_accuracy: scores.headline_accuracy,
            two_way_accuracy: scores.two_way_accuracy,
            balanced_accuracy: scores.balanced_accuracy,
            matthews_corrcoef: scores.matthews_corrcoef,
            macro_f1: scores.macro_f1,
            abstention_rate: self.share(
                agents_outcome,
                Among::AnyLabel,
                NO_LABELS,
                Confusion::abstention_rate,
            ),
            expected_calibration_error: estimates.calibration_error(|tally| &tally.calibration),
            hallucination_rate,
        }
    }

    fn baseline(
        &self,
        answer: impl Fn(&Graded) -> Option<Disposition>,
        of: impl Fn(&Tally) -> &Rival,
        no_rows: &str,
    ) -> Baseline {
        let Rival { all, on_answered } = of(&self.estimates.unweighted);
        let lead = |tally: &Tally| Some(tally.agent.macro_f1()? - of(tally).all.macro_f1()?);
        let said = |row: &Graded| answer(row).map(Outcome::from);
        let said_if_answered = |row: &Graded| said(row).filter(|_| row.outcome.is_answer());
        Baseline {
            scores: self.scores(said, |tally| &of(tally).all, no_rows),
            on_answered: (on_answered.labelled() < all.labelled())
                .then(|| self.scores(said_if_answered, |tally| &of(tally).on_answered, NO_ANSWERS)),
            agent_macro_f1_lead: self.estimates.figure(
                |tally| of(tally).all.labelled(),
                no_rows,
                SIGNED,
                lead,
            ),
        }
    }

    pub fn baselines(&self) -> Baselines {
        Baselines {
            constant: self.baseline(|_| self.constant, |tally| &tally.constant, NO_LABELS),
            lookup: self.baseline(|row| row.lookup, |tally| &tally.lookup, NO_TRAINING),
        }
    }

    pub fn per_class(&self) -> BTreeMap<Disposition, ClassScores> {
        let estimates = self.estimates;
        let scores = |class: Disposition| ClassScores {
            support: estimates.unweighted.agent.support(class) as u64,
            precision: self.share(
                agents_outcome,
                Among::AnyLabel,
                "never answered",
                |matrix| matrix.precision(class),
            ),
            recall: self.share(
                agents_outcome,
                Among::Label(class),
                "never labelled",
                |matrix| matrix.recall(class),
            ),
            f1: estimates.figure(
                |tally| tally.agent.support(class),
                "neither labelled nor answered",
                UNSIGNED,
                |tally| tally.agent.f1(class),
            ),
        };
        Disposition::ALL
            .into_iter()
            .map(|class| (class, scores(class)))
            .collect()
    }

    pub fn calibration(&self) -> CalibrationTable {
        let estimates = self.estimates;
        let observed = &estimates.observed().calibration.bins;
        let mut bins = Vec::new();
        for (at, bin) in observed.iter().enumerate() {
            let Some(mean_confidence) = ratio(bin.confidence, bin.weight) else {
                continue;
            };
            let is_right =
                |row: &Graded| (Calibration::bin_of(row.confidence?) == at).then(|| row.is_right());
            bins.push(CalibrationBin {
                from: at as f64 / observed.len() as f64,
                to: (at + 1) as f64 / observed.len() as f64,
                mean_confidence,
                accuracy: self.window.share(Among::AnyLabel, "", is_right),
            });
        }
        let Tally {
            agent, calibration, ..
        } = &estimates.unweighted;
        CalibrationTable {
            answers_without_confidence: (agent.answered() - calibration.weight()) as u64,
            bins,
        }
    }
}

/// For each label, how many findings got each answer. A verdict outside the table stands as it was written.
pub(crate) fn confusion_matrix(rows: &[Graded]) -> BTreeMap<Disposition, BTreeMap<String, u64>> {
    let mut counts: BTreeMap<(Disposition, Outcome, Option<&str>), u64> = BTreeMap::new();
    for row in rows {
        let cell = (row.label, row.outcome, row.other_verdict.as_deref());
        *counts.entry(cell).or_default() += 1;
    }
    let mut matrix: BTreeMap<Disposition, BTreeMap<String, u64>> = BTreeMap::new();
    for ((label, outcome, words), count) in counts {
        // An agent's own word must not be taken for one of our columns.
        let column = match words {
            Some(words @ ("abstained" | "errored")) => format!("\"{words}\""),
            words => words.unwrap_or(outcome.name()).to_owned(),
        };
        matrix.entry(label).or_default().insert(column, count);
    }
    matrix
}
