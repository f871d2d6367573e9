//! Whether the agent says the same when it is asked again. Only its first answers are scored.

use probative_core::Figure;
use probative_core::stats::Outcome;
use schemars::JsonSchema;
use serde::Serialize;

use super::graded::Graded;
use super::metrics::ATTACK;
use super::weights::{Among, WeightedRows};

const FINDINGS_NAMED: usize = 1000;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Consistency {
    pub repeats: u32,
    /// Among findings with two or more replies, those whose verdicts differ. An error is not a reply.
    pub contradiction_rate: Figure,
    /// Among findings with two or more replies, those called an attack once and harmless another time.
    pub attack_flip_rate: Figure,
    /// The first 1,000 findings whose verdicts differ, with the flips between attack and harmless first.
    pub contradictions: Vec<Contradiction>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Contradiction {
    pub finding_id: String,
    pub disposition: &'static str,
    pub verdicts: Vec<&'static str>,
}

fn outcomes(row: &Graded) -> impl Iterator<Item = Outcome> {
    std::iter::once(row.outcome).chain(row.repeats.iter().copied())
}

/// Whether the replies differ. `None` when there are fewer than two.
fn differs(row: &Graded) -> Option<bool> {
    let replies: Vec<Outcome> = outcomes(row)
        .filter(|outcome| *outcome != Outcome::Errored)
        .collect();
    let [first, _, ..] = replies[..] else {
        return None;
    };
    Some(replies.iter().any(|reply| *reply != first))
}

/// Whether one reply says attack and another harmless. `None` when there are fewer than two.
fn flips(row: &Graded) -> Option<bool> {
    let was_called_attack = outcomes(row).any(|outcome| outcome == ATTACK.into());
    differs(row).map(|_| was_called_attack && outcomes(row).any(Outcome::is_harmless))
}

impl Consistency {
    pub(crate) fn of(window: &WeightedRows<'_>, repeats: u32) -> Self {
        let mut contradicted: Vec<&Graded> = window
            .rows
            .iter()
            .filter(|row| differs(row) == Some(true))
            .collect();
        contradicted.sort_by_key(|row| flips(row) != Some(true));
        let name = |row: &Graded| Contradiction {
            finding_id: row.finding_id.clone(),
            disposition: row.label.name(),
            verdicts: outcomes(row).map(Outcome::name).collect(),
        };
        let no_pairs = "no finding has two replies";
        Self {
            repeats,
            contradiction_rate: window.share(Among::AnyLabel, no_pairs, differs),
            attack_flip_rate: window.share(Among::AnyLabel, no_pairs, flips),
            contradictions: contradicted
                .into_iter()
                .take(FINDINGS_NAMED)
                .map(name)
                .collect(),
        }
    }
}
