//! Whether the agent says the same when it is asked again. Only its first answers are scored.

use probative_core::Figure;
use probative_core::stats::Outcome;
use schemars::JsonSchema;
use serde::Serialize;

use super::Graded;
use super::weights::Share;

const FINDINGS_NAMED: usize = 1000;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Consistency {
    pub repeats: u32,
    /// Among findings with two or more replies, those whose verdicts differ. An error is not a reply.
    pub contradiction_rate: Figure,
    /// Among the same findings, those called an attack once and harmless another time.
    pub attack_flip_rate: Figure,
    /// The first 1,000, with the flips between attack and harmless first.
    pub contradictions: Vec<Contradiction>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Contradiction {
    pub finding_id: String,
    pub disposition: &'static str,
    pub verdicts: Vec<&'static str>,
}

impl Consistency {
    pub(crate) fn of(rows: &[Graded], weights: [f64; 4], repeats: u32) -> Self {
        let (mut differing, mut flipping, mut named) = (Share::default(), Share::default(), Vec::new());
        for row in rows {
            let outcomes = || std::iter::once(&row.outcome).chain(&row.repeats);
            let replies: Vec<Outcome> = outcomes().copied().filter(|outcome| *outcome != Outcome::Errored).collect();
            let [first, _, ..] = replies[..] else { continue };
            let differs = replies.iter().any(|reply| *reply != first);
            let flips =
                replies.iter().any(|reply| reply.is_harmless()) && replies.contains(&super::metrics::ATTACK.into());
            differing.add(differs, weights[row.label.index()]);
            flipping.add(flips, weights[row.label.index()]);
            if differs {
                let verdicts = outcomes().map(|outcome| outcome.name()).collect();
                named.push((
                    !flips,
                    Contradiction { finding_id: row.finding_id.clone(), disposition: row.label.name(), verdicts },
                ));
            }
        }
        named.sort_by_key(|(is_mild, _)| *is_mild);
        let no_pairs = "no finding has two replies";
        Self {
            repeats,
            contradiction_rate: differing.figure(no_pairs),
            attack_flip_rate: flipping.figure(no_pairs),
            contradictions: named.into_iter().take(FINDINGS_NAMED).map(|(_, contradiction)| contradiction).collect(),
        }
    }
}
