//! Tells an agent that has stopped working from one that fails now and then.

use std::collections::BTreeMap;

use probative_store::TaskKey;

/// So many failures before any success say that the set-up is wrong.
const FIRST_FAILURES: usize = 10;
/// So many in a row say that an agent which worked has stopped. Like alerts come in bursts, so it takes more.
pub const LONG_ROW: usize = 20;

/// Someone whom a task asks. Each has a row of its own, so that a working target does not hide a dead judge.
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

#[derive(Default)]
struct Row {
    /// Each failed task, under the number that tells when it was started.
    tasks: BTreeMap<u64, TaskKey>,
    last_error: String,
    has_worked: bool,
}

#[derive(Default)]
pub(crate) struct Rows {
    rows: BTreeMap<Party, Row>,
    /// Whether the run had got past its start before these tasks.
    pub is_under_way: bool,
}

impl Rows {
    pub fn note(&mut self, started: u64, key: TaskKey, had_failed_before: bool, asked: Asked) {
        for (party, error) in asked {
            let row = self.rows.entry(party).or_default();
            match error {
                // Under --retry-errors only failures are asked, so a row of them says nothing new.
                Some(_) if had_failed_before && (self.is_under_way || row.has_worked) => {}
                Some(error) => {
                    row.tasks.insert(started, key);
                    row.last_error = error;
                }
                None => {
                    // A slow reply to an earlier task does not show that the agent still works.
                    row.tasks = row.tasks.split_off(&started);
                    row.has_worked = true;
                }
            }
        }
    }

    fn long_row(&self) -> Option<(&Party, &Row)> {
        self.rows.iter().find(|(_, row)| {
            let limit = if self.is_under_way || row.has_worked {
                LONG_ROW
            } else {
                FIRST_FAILURES
            };
            row.tasks.len() >= limit
        })
    }

    pub fn has_long_row(&self) -> bool {
        self.long_row().is_some()
    }

    /// The tasks of a long row, and what to tell the user about it.
    pub fn reason_to_stop(&self) -> Option<(Vec<TaskKey>, String)> {
        let (party, row) = self.long_row()?;
        let mut message = format!(
            "the last {} questions to {} all failed, so the run was stopped (--keep-going goes on). The last error: {}",
            row.tasks.len(),
            party.name(),
            row.last_error
        );
        if row.last_error.contains("HTTP 403") {
            message.push_str(
                "\nEither it refused the key, or a firewall in front of it blocks these requests.",
            );
        }
        Some((row.tasks.values().copied().collect(), message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(rows: &mut Rows, started: u64, error: Option<&str>) {
        let key = TaskKey {
            unit: started as u32,
            ..TaskKey::default()
        };
        rows.note(
            started,
            key,
            false,
            Asked::from([(Party::Agent, error.map(str::to_owned))]),
        );
    }

    #[test]
    fn a_success_ends_a_row_only_for_the_tasks_that_started_before_it() {
        let mut rows = Rows::default();
        (1..=20).for_each(|started| note(&mut rows, started, Some("down")));
        note(&mut rows, 0, None);
        assert_eq!(rows.reason_to_stop().unwrap().0.len(), 20);
        note(&mut rows, 21, None);
        assert!(!rows.has_long_row());
    }
}
