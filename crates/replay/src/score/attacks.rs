//! How many attacks a policy of closing may miss, at 95% confidence.

use probative_core::stats::{Outcome, Units, ratio, trials_needed, upper_bound};
use probative_core::text::plural;
use probative_report::words::percent;
use probative_triage::Measure;

use super::closing::Closing;
use super::graded::Graded;
use super::metrics::ATTACK;
use super::weights::{Among, WeightedRows};

/// The number of steps from 1 down to 0 in which the safe threshold is looked for. Probabilities of an attack crowd near 0.
fn steps(measure: Measure) -> u32 {
    match measure {
        Measure::Confidence => 1000,
        Measure::HarmlessProbability => 10_000,
    }
}

pub(super) fn counts_as_attack(row: &Graded) -> bool {
    row.label.is_attack() && row.outcome != Outcome::Errored
}

/// One way of counting the attacks.
#[derive(Clone, Copy)]
struct Counting {
    weight: f64,
    /// The number of independent attacks that they are worth.
    effective: f64,
}

impl Counting {
    /// Counts every attack that was called harmless, and at most `copies` of each group's others.
    fn of(window: &WeightedRows<'_>, attacks: &[&Graded], copies: usize) -> Self {
        let mut mean = window.weights.mean(Among::Label(ATTACK));
        for group in attacks.chunk_by(|a, b| a.group == b.group) {
            let at_risk = group.iter().filter(|row| row.outcome.is_harmless());
            let caught = group.iter().filter(|row| !row.outcome.is_harmless());
            for row in at_risk.chain(caught.take(copies)) {
                mean.add(1.0, row.weight, row.group);
            }
        }
        Self {
            weight: mean.weight(),
            effective: mean.effective_count(Units::Groups),
        }
    }

    fn bound(self, missed_weight: f64) -> Option<f64> {
        let rate = ratio(missed_weight, self.weight)?;
        Some(upper_bound(rate * self.effective, self.effective))
    }
}

/// The attacks that a promise can rest on.
pub(crate) struct Attacks<'a> {
    pub count: u64,
    is_weighted: bool,
    whole: Counting,
    /// A large group that was caught would make the rest count for little, so they are also counted without most of it.
    trimmed: Vec<Counting>,
    called_harmless: Vec<&'a Graded>,
    /// Why no bound can be had from them.
    pub why_unbounded: Option<&'a str>,
}

impl<'a> Attacks<'a> {
    pub fn of(window: &'a WeightedRows<'a>) -> Self {
        Self::among(window, window.by_group())
    }

    /// `rows` are some of the window's, in the order of their groups.
    pub fn among(window: &'a WeightedRows<'a>, rows: impl Iterator<Item = &'a Graded>) -> Self {
        let mut attacks: Vec<&Graded> = rows.filter(|row| counts_as_attack(row)).collect();
        let count = attacks.len() as u64;
        let whole = Counting::of(window, &attacks, usize::MAX);
        let ladder = (0..usize::BITS)
            .map(|power| 1 << power)
            .take_while(|copies| *copies < attacks.len());
        let trimmed = ladder.map(|copies| Counting::of(window, &attacks, copies));
        let trimmed = trimmed
            .filter(|trimmed| trimmed.effective > whole.effective)
            .collect();
        attacks.retain(|row| row.outcome.is_harmless());
        Self {
            count,
            is_weighted: window.weights.are_uneven(),
            whole,
            trimmed,
            called_harmless: attacks,
            why_unbounded: window.weights.unknown.as_deref(),
        }
    }

    fn countings(&self) -> impl Iterator<Item = &Counting> {
        std::iter::once(&self.whole).chain(&self.trimmed)
    }

    /// The number of independent attacks that they are worth.
    pub fn effective(&self) -> f64 {
        self.countings()
            .map(|counting| counting.effective)
            .fold(0.0, f64::max)
    }

    pub fn missed(&self, closing: Closing<'_>) -> impl Iterator<Item = &&'a Graded> {
        self.called_harmless
            .iter()
            .filter(move |row| closing.closes(row))
    }

    pub fn bound_at(&self, closing: Closing<'_>) -> Option<f64> {
        self.bound(self.missed(closing).map(|row| row.weight).sum())
    }

    fn bound(&self, missed_weight: f64) -> Option<f64> {
        if self.why_unbounded.is_some() {
            return None;
        }
        self.countings()
            .filter_map(|counting| counting.bound(missed_weight))
            .reduce(f64::min)
    }

    /// The bound only grows as the threshold falls, so the walk down the grid ends where bisection does.
    pub fn safe_threshold(&self, closing: Closing<'_>, max_miss_rate: f64) -> Option<f64> {
        let steps = steps(closing.measure);
        let grid: Vec<f64> = (0..=steps)
            .rev()
            .map(|step| f64::from(step) / f64::from(steps))
            .collect();
        let passed = grid.partition_point(|threshold| {
            self.bound_at(closing.at(Some(*threshold)))
                .is_some_and(|bound| bound <= max_miss_rate)
        });
        passed.checked_sub(1).map(|last| grid[last])
    }

    /// Why no policy is shown to keep the miss rate within the limit.
    pub fn why_unsafe(
        &self,
        closing: Closing<'_>,
        max_miss_rate: f64,
        gives_confidence: bool,
    ) -> String {
        if let Some(reason) = self.why_unbounded {
            return reason.to_owned();
        }
        if self.bound(0.0).is_none_or(|bound| bound > max_miss_rate) {
            return self.why_too_few(max_miss_rate);
        }
        let limit = percent(max_miss_rate);
        if gives_confidence {
            let missed = plural(self.missed(closing.at(Some(1.0))).count() as u64, "attack");
            format!(
                "even at confidence 1 it closes {missed}, too many for a miss rate within {limit}"
            )
        } else {
            format!(
                "the agent gives no confidence, and closing every harmless verdict may miss more \
                 than {limit} of attacks"
            )
        }
    }

    fn why_too_few(&self, max_miss_rate: f64) -> String {
        let verb = if self.count == 1 { "is" } else { "are" };
        let reason = format!(
            "a miss rate within {} takes {} independent attacks to show; there {verb} {}",
            percent(max_miss_rate),
            trials_needed(max_miss_rate),
            self.count
        );
        let worth = (self.effective() * 10.0 + 1e-6).floor() / 10.0;
        if worth >= self.count as f64 {
            return reason;
        }
        let cause = if self.is_weighted {
            "are weighted or grouped"
        } else {
            "come in groups"
        };
        format!("{reason} here, but they {cause} and count as only {worth:.1}")
    }
}
