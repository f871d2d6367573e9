//! One finding that both sides graded.

use crate::score::graded::Graded;

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub first: &'a Graded,
    pub second: &'a Graded,
}

impl<'a> Pair<'a> {
    pub fn is_attack(&self) -> bool {
        self.first.label.is_attack()
    }

    /// Whether only the second side is right.
    pub fn got_better(&self) -> bool {
        !self.first.is_right() && self.second.is_right()
    }

    /// Whether only the first side is right.
    pub fn got_worse(&self) -> bool {
        self.first.is_right() && !self.second.is_right()
    }

    /// The rule's name, else its id, from whichever side knows it.
    pub fn rule(&self) -> Option<&'a str> {
        let name = self
            .first
            .rule_name
            .as_deref()
            .or(self.second.rule_name.as_deref());
        let id = self.first.rule.as_deref().or(self.second.rule.as_deref());
        name.or(id)
    }
}
