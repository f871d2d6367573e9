//! Finds where, in a row of requests or log lines, the bad ones became more frequent.

use probative_telemetry::Period;

use super::{LATEST_ALERT, TOGETHER};

/// Another split must make the data so many times likelier, as a logarithm, to replace the window's start.
const CLEARLY_BETTER: f64 = 4.0;

/// Some things, of which some are bad.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    pub bad: usize,
    pub all: usize,
}

impl Tally {
    pub fn share(self) -> f64 {
        self.bad as f64 / self.all.max(1) as f64
    }

    fn log_likelihood(self) -> f64 {
        let term = |count: usize| match count {
            0 => 0.0,
            _ => count as f64 * (count as f64 / self.all as f64).ln(),
        };
        term(self.bad) + term(self.all - self.bad)
    }
}

/// A row of things, split where the trouble begins.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shift {
    pub before: Tally,
    pub after: Tally,
    /// The time of the first bad thing after the split.
    pub began: f64,
}

impl Shift {
    /// How much likelier the split makes the data than one steady share does, as a logarithm. It is 0 for a fall.
    pub fn evidence(&self) -> f64 {
        if self.after.share() <= self.before.share() {
            return 0.0;
        }
        let whole = Tally {
            bad: self.before.bad + self.after.bad,
            all: self.before.all + self.after.all,
        };
        self.before.log_likelihood() + self.after.log_likelihood() - whole.log_likelihood()
    }

    /// Splits things that are in the order of time and end with the window. It is `None` if the window has no bad one.
    ///
    /// The split is at the window's start, unless another is clearly better and was seen to happen. One that follows a
    /// gap in the recording was not.
    pub fn find<T>(
        things: &[T],
        window: &Period,
        time: impl Fn(&T) -> f64,
        is_bad: impl Fn(&T) -> bool,
    ) -> Option<Self> {
        let start = things.partition_point(|thing| time(thing) < window.start);
        let first_bad = things[start..].iter().find(|thing| is_bad(thing))?;
        let count_bad = |things: &[T]| things.iter().filter(|thing| is_bad(thing)).count();
        let all_bad = count_bad(things);
        let split_at = |position: usize, bad_before: usize, began: f64| Self {
            before: Tally {
                bad: bad_before,
                all: position,
            },
            after: Tally {
                bad: all_bad - bad_before,
                all: things.len() - position,
            },
            began,
        };
        let mut best = split_at(start, count_bad(&things[..start]), time(first_bad));
        let mut to_beat = best.evidence() + CLEARLY_BETTER;
        let earliest = things.partition_point(|thing| time(thing) < window.start - LATEST_ALERT);
        let earliest = earliest.max(1);
        let mut bad_before = count_bad(&things[..earliest]);
        for position in earliest..things.len() {
            let (previous, thing) = (&things[position - 1], &things[position]);
            if !is_bad(thing) {
                continue;
            }
            if !is_bad(previous) && time(thing) - time(previous) <= TOGETHER {
                let other = split_at(position, bad_before, time(thing));
                let evidence = other.evidence();
                if evidence > to_beat {
                    (best, to_beat) = (other, evidence);
                }
            }
            bad_before += 1;
        }
        Some(best)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn began(times: impl Iterator<Item = i32>, bad_from: f64) -> f64 {
        let times: Vec<f64> = times.map(f64::from).collect();
        let shift = Shift::find(
            &times,
            &(0.0..300.0),
            |time| *time,
            |time| *time >= bad_from,
        );
        shift.unwrap().began
    }

    #[test]
    fn trouble_is_dated_before_the_window_or_inside_it_but_never_to_a_gap_in_the_recording() {
        assert_eq!(began(-900..300, -400.0), -400.0);
        assert_eq!(began(-900..300, 120.0), 120.0);
        assert_eq!(began((-9000..-8900).chain(-50..300), -50.0), 0.0);
    }
}
