//! The most that a case can take, known before any source or model is asked.

use crate::advisor::{MOST_ADDED_QUESTIONS, MOST_ROUNDS};
use crate::case::Alert;
use crate::planner::{FOLLOWED_UP, MOST_FOLLOW_UPS, RECHECK_TOOLS, RECHECKED_SERVICES};
use crate::probe::{Lead, Scope};
use crate::probes::Tool;
use crate::unit::Unit;

/// Upper bounds. Each answer decides what is asked next, so the true numbers are known only afterwards.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bounds {
    /// The questions that a probe answers.
    pub probes: u64,
    /// The calls to the model that plans, before any retry.
    pub planner_calls: u64,
}

/// One question of this tool, with all that may follow from its answer.
fn with_follow_ups(tool: Tool) -> usize {
    if FOLLOWED_UP.contains(&tool) {
        1 + MOST_FOLLOW_UPS
    } else {
        1
    }
}

fn most_questions(scope: Scope, alert: &Alert, has_planner: bool) -> usize {
    // This lead meets every condition on which a probe asks its first question.
    let other_service = format!("not {}", alert.object);
    let lead = Lead {
        alert,
        suspect: &other_service,
        is_called_for: true,
        has_sources: true,
        has_cluster: true,
    };
    let mut questions = 0;
    for tool in Tool::in_scope(scope) {
        questions += tool.probe().first_targets(&lead).len() * with_follow_ups(tool);
    }
    if has_planner {
        let dearest = Tool::in_scope(scope).map(with_follow_ups).max();
        questions += MOST_ADDED_QUESTIONS * dearest.unwrap_or_default();
    }
    if scope == Scope::Fault {
        let per_service: usize = RECHECK_TOOLS.into_iter().map(with_follow_ups).sum();
        questions += RECHECKED_SERVICES * per_service;
    }
    questions
}

impl Bounds {
    /// Adds the most that one case can take.
    pub fn add(&mut self, unit: &Unit, has_planner: bool) {
        let most_in = |scope| most_questions(scope, unit.alert(), has_planner);
        let questions = match unit {
            Unit::Case(case) => most_in(Scope::of(case)),
            Unit::Prose(_) => most_in(Scope::Fault).max(most_in(Scope::Finding)),
        };
        self.probes += questions as u64;
        if has_planner {
            // One call plans, and one more reads a conclusion that is prose.
            let before_probing = 1 + usize::from(matches!(unit, Unit::Prose(_)));
            self.planner_calls += (before_probing + questions * MOST_ROUNDS) as u64;
        }
    }
}
