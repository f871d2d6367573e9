//! The past findings that `builtin:history` cites for its verdict, and against it.

use probative_core::Disposition;
use probative_core::text::{count, plural, quoted};

use super::clues::{Clues, Keys, Scope};
use super::counts::total;
use super::features::Description;
use super::tallies::{Tallies, Tally};

/// Some past findings that an answer went by.
pub(super) struct Ground {
    /// Which findings they are, as in "of this rule here".
    which: String,
    pub tally: Tally,
}

impl Ground {
    fn of_value(column: &str, value: &str, scope: Scope, tally: Tally) -> Self {
        let within = match scope {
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
        Self {
            which: format!("{within}where {column} is {shown}"),
            tally,
        }
    }

    fn support(&self, class: usize) -> f64 {
        let counts = &self.tally.counts;
        f64::from(counts[class]) / f64::from(total(counts) + 2)
    }

    pub fn sentence(&self, label: Disposition) -> String {
        let which = &self.which;
        let findings = total(&self.tally.counts);
        if findings == 0 {
            return format!("There is no past finding {which}.");
        }
        let agreeing = count(self.tally.counts[label.index()].into());
        let findings = plural(findings.into(), "past finding");
        format!("Analysts closed {agreeing} of {findings} {which} as {label}.")
    }
}

/// What the history holds about one finding.
pub(super) struct Past<'a> {
    pub tallies: &'a Tallies,
    pub clues: &'a Clues,
    pub description: &'a Description,
    pub keys: &'a Keys,
}

impl Past<'_> {
    /// The values of the finding that past findings of the class had too, the most telling first.
    fn speaking_for(&self, class: usize) -> Vec<Ground> {
        let mut candidates = Vec::new();
        for (clue, key) in self.clues.0.iter().zip(&self.keys.clues) {
            let tally = self.tallies.tally(*key);
            if tally.counts[class] > 0
                && let Some(value) = self.description.values.get(&clue.column)
            {
                candidates.push(Ground::of_value(&clue.column, value, clue.scope, tally));
            }
        }
        candidates.sort_by(|a, b| b.support(class).total_cmp(&a.support(class)));
        candidates
    }

    fn of_signature(&self) -> Ground {
        Ground {
            which: "of this rule here".to_owned(),
            tally: self.tallies.tally(self.keys.signature),
        }
    }

    /// The strongest evidence for an attack if the class is harmless, and for a harmless label if it is not.
    pub fn objection(&self, class: usize) -> Option<(Ground, Disposition)> {
        let is_attack = Disposition::ALL[class].is_attack();
        let mut objections = Vec::new();
        for other in Disposition::ALL {
            if other.is_attack() != is_attack {
                let strongest = self.speaking_for(other.index()).into_iter().next();
                objections.extend(strongest.map(|ground| (ground, other)));
                objections.push((self.of_signature(), other));
            }
        }
        let support = |(ground, other): &(Ground, Disposition)| ground.support(other.index());
        objections.retain(|objection| support(objection) > 0.0);
        objections
            .into_iter()
            .max_by(|a, b| support(a).total_cmp(&support(b)))
    }

    /// The findings of the signature, and those of the two values that speak most for the class.
    pub fn grounds(&self, class: usize) -> Vec<Ground> {
        let mut grounds = vec![self.of_signature()];
        for candidate in self.speaking_for(class) {
            let is_new = grounds
                .iter()
                .all(|told| told.tally.counts != candidate.tally.counts);
            if grounds.len() < 3 && is_new {
                grounds.push(candidate);
            }
        }
        grounds
    }
}
