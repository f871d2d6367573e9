//! What the labels show about the miss rate.

use probative_core::stats::{fewest_missed, likely_missed, most_missed};
use probative_core::{Figure, IntervalMethod};

use super::entry::{LedgerEntry, Record, Route};

/// The numbers of some findings by their route.
#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    pub closed: u64,
    pub audited: u64,
    pub seen: u64,
    /// The lowest chance of an audit that any closed or audited finding had.
    pub lowest_chance: Option<f64>,
}

impl Totals {
    pub fn add(&mut self, route: Route, findings: u64, chance: f64) {
        match route {
            Route::Closed => self.closed += findings,
            Route::Audited => self.audited += findings,
            Route::Seen => self.seen += findings,
        }
        if route != Route::Seen {
            self.lowest_chance = Some(
                self.lowest_chance
                    .map_or(chance, |lowest| lowest.min(chance)),
            );
        }
    }

    pub fn add_entry(&mut self, entry: &LedgerEntry) {
        self.add(entry.route(), 1, entry.audit_probability);
    }

    /// Why the labels cannot be weighted to all of the findings, if they cannot.
    pub fn why_unweighted(&self) -> Option<&'static str> {
        let has_unaudited = self.closed > 0 && self.lowest_chance == Some(0.0);
        has_unaudited.then_some(
            "findings were closed with no chance of an audit, so no label stands for them",
        )
    }

    pub fn all(&self) -> u64 {
        self.closed + self.audited + self.seen
    }
}

/// The miss rate is the attacks that were closed unread, as a share of all attacks.
#[derive(Debug, Clone, Default)]
pub struct MissEvidence {
    pub totals: Totals,
    /// For each attack that an audit found, the chance of that audit.
    pub found: Vec<f64>,
    /// The same for each audit that has no answer.
    pub unanswered: Vec<f64>,
    /// The attacks among the findings that were escalated or queued.
    pub caught: u64,
    /// The escalated or queued findings that have a label.
    pub seen_labelled: u64,
    /// The closed findings that a person later called attacks.
    pub known_missed: u64,
    /// Those that a person called harmless, as when a watch runs beside the analysts.
    pub known_harmless: u64,
}

fn share(missed: f64, reached_a_person: f64) -> f64 {
    if missed > 0.0 {
        missed / (missed + reached_a_person)
    } else {
        0.0
    }
}

impl MissEvidence {
    /// Takes a finding's label. The finding itself is counted in `totals`.
    pub fn add_label(&mut self, record: &Record) {
        let chance = record.entry.audit_probability;
        match (record.entry.route(), record.is_attack()) {
            (Route::Audited, Some(true)) => self.found.push(chance),
            (Route::Audited, None) => self.unanswered.push(chance),
            (Route::Closed, Some(true)) => self.known_missed += 1,
            (Route::Closed, Some(false)) => self.known_harmless += 1,
            (Route::Seen, Some(is_attack)) => {
                self.seen_labelled += 1;
                self.caught += u64::from(is_attack);
            }
            _ => {}
        }
    }

    /// The attacks that a person is known to have been given.
    pub fn reached_a_person(&self) -> f64 {
        self.caught as f64 + self.found.len() as f64
    }

    /// The escalated or queued findings that have no label.
    pub fn seen_unlabelled(&self) -> u64 {
        self.totals.seen.saturating_sub(self.seen_labelled)
    }

    fn within_what_is_possible(&self, missed: f64) -> f64 {
        missed
            .max(self.known_missed as f64)
            .min(self.totals.closed.saturating_sub(self.known_harmless) as f64)
    }

    /// The most attacks that can have been missed, if every unanswered audit is one.
    pub fn most_missed(&self) -> f64 {
        if self.totals.closed == 0 {
            return 0.0;
        }
        let worst = [&self.found[..], &self.unanswered].concat();
        let lowest_chance = self.totals.lowest_chance.unwrap_or(0.0);
        self.within_what_is_possible(most_missed(&worst, lowest_chance))
    }

    /// Each end assumes of the unlabelled findings whatever moves it furthest.
    pub fn interval(&self) -> [f64; 2] {
        let reached = self.reached_a_person();
        let unlabelled = self.seen_unlabelled() as f64 + self.unanswered.len() as f64;
        let fewest = self.within_what_is_possible(fewest_missed(&self.found));
        [
            share(fewest, reached + unlabelled),
            share(self.most_missed(), reached),
        ]
    }

    pub fn miss_rate(&self) -> Figure {
        let attacks = self.caught + self.found.len() as u64 + self.known_missed;
        let answered = self
            .totals
            .audited
            .saturating_sub(self.unanswered.len() as u64);
        if attacks == 0 {
            return Figure::absent(0, "no finding has been labelled as an attack");
        }
        if self.totals.closed > 0 && answered + self.known_missed + self.known_harmless == 0 {
            return Figure::absent(
                attacks,
                "no audit has been answered, so nothing is known of what was closed",
            );
        }
        let missed = self.within_what_is_possible(likely_missed(&self.found));
        let value = share(missed, self.reached_a_person());
        let [lower, upper] = self.interval();
        let interval = [lower.min(value), upper.max(value)];
        Figure::measured(value, attacks)
            .with_interval(Some(interval), IntervalMethod::ConfidenceSequence)
    }
}
