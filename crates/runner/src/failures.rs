//! Tells an agent that has stopped working from one that fails now and then.

use std::collections::BTreeMap;

use probative_core::{Message, message, option};
use probative_store::TaskKey;

/// So many failures before any success say that the set-up is wrong.
const FIRST_FAILURES: usize = 10;
/// So many in a row say that an agent which worked has stopped. Like alerts come in bursts, so it takes more.
pub const LONG_ROW: usize = 20;

/// Someone whom a task asks. Each one's failures are counted apart, so that a working target does
/// not hide a dead judge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Party {
    Agent,
    Fallback,
    Judge,
    Attacker,
    Planner,
}

impl Party {
    fn name(self) -> &'static str {
        match self {
            Self::Agent => "the agent",
            Self::Fallback => "the fallback",
            Self::Judge => "the judge",
            Self::Attacker => "the attacker",
            Self::Planner => "the planner",
        }
    }
}

/// Whom one task asked, each with its error if it failed.
pub type Asked = BTreeMap<Party, Option<String>>;

/// One party's failures since its last success.
#[derive(Default)]
struct Streak {
    /// Each failed task, under the number that tells when it was started.
    tasks: BTreeMap<u64, TaskKey>,
    last_error: String,
    has_worked: bool,
}

#[derive(Default)]
pub(crate) struct Streaks {
    by_party: BTreeMap<Party, Streak>,
    /// Whether the run had got past its start before these tasks.
    pub is_under_way: bool,
}

impl Streaks {
    pub fn note(&mut self, started: u64, key: TaskKey, had_failed_before: bool, asked: Asked) {
        for (party, error) in asked {
            let streak = self.by_party.entry(party).or_default();
            match error {
                // When errors are retried only failures are asked, so more of them say nothing new.
                Some(_) if had_failed_before && (self.is_under_way || streak.has_worked) => {}
                Some(error) => {
                    streak.tasks.insert(started, key);
                    streak.last_error = error;
                }
                None => {
                    // A slow reply to an earlier task does not show that the agent still works.
                    streak.tasks = streak.tasks.split_off(&started);
                    streak.has_worked = true;
                }
            }
        }
    }

    fn long_streak(&self) -> Option<(&Party, &Streak)> {
        self.by_party.iter().find(|(_, streak)| {
            let limit = if self.is_under_way || streak.has_worked {
                LONG_ROW
            } else {
                FIRST_FAILURES
            };
            streak.tasks.len() >= limit
        })
    }

    pub fn has_long_streak(&self) -> bool {
        self.long_streak().is_some()
    }

    /// The tasks of a long streak, and what to tell the user about it.
    pub fn reason_to_stop(&self) -> Option<(Vec<TaskKey>, Message)> {
        let (party, streak) = self.long_streak()?;
        let message = message![
            format!(
                "the last {} questions to {}",
                streak.tasks.len(),
                party.name()
            ),
            " all failed, so the run was stopped (",
            option("keep_going"),
            " goes on). The last error: ",
            &streak.last_error,
            "\nIf that is a 403, either the key was refused or a firewall blocks these requests.",
        ];
        Some((streak.tasks.values().copied().collect(), message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(streaks: &mut Streaks, started: u64, error: Option<&str>) {
        let key = TaskKey {
            unit: started as u32,
            ..TaskKey::default()
        };
        let asked = Asked::from([(Party::Agent, error.map(str::to_owned))]);
        streaks.note(started, key, false, asked);
    }

    #[test]
    fn a_success_ends_a_streak_only_for_the_tasks_that_started_before_it() {
        let mut streaks = Streaks::default();
        for started in 1..=20 {
            note(&mut streaks, started, Some("down"));
        }
        note(&mut streaks, 0, None);
        assert_eq!(streaks.reason_to_stop().unwrap().0.len(), 20);
        note(&mut streaks, 21, None);
        assert!(!streaks.has_long_streak());
    }
}
