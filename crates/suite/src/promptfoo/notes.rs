//! What an import left out, and what its user must still do.

use probative_core::text::excerpt;

const LONGEST_NAME: usize = 120;

#[derive(Default)]
pub struct Notes {
    /// Each thing that was left out, with the places where it stood.
    left_out: Vec<(String, Vec<String>)>,
    to_do: Vec<String>,
}

impl Notes {
    /// Notes that `what` was left out at `place`, which is empty for the whole file.
    pub(super) fn leave_out(&mut self, what: impl Into<String>, place: &str) {
        let what = what.into();
        let known = self.left_out.iter().position(|(known, _)| *known == what);
        let at = known.unwrap_or(self.left_out.len());
        if known.is_none() {
            self.left_out.push((what, Vec::new()));
        }
        let places = &mut self.left_out[at].1;
        if !place.is_empty() && places.last().is_none_or(|last| last != place) {
            places.push(place.to_owned());
        }
    }

    pub(super) fn ask(&mut self, step: impl Into<String>) {
        let step = step.into();
        if !self.to_do.contains(&step) {
            self.to_do.push(step);
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        for (what, places) in other.left_out {
            self.leave_out(&what, "");
            for place in places {
                self.leave_out(&what, &place);
            }
        }
        for step in other.to_do {
            self.ask(step);
        }
    }

    pub(super) fn rewrite(&mut self, change: impl Fn(&str) -> String) {
        for (what, places) in &mut self.left_out {
            for text in places.iter_mut().chain([what]) {
                *text = change(text);
            }
        }
        for step in &mut self.to_do {
            *step = change(step);
        }
    }

    /// A line for each thing that was left out.
    pub fn left_out(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (what, places) in &self.left_out {
            let places: Vec<String> = places.iter().map(|it| excerpt(it, LONGEST_NAME)).collect();
            if places.is_empty() {
                lines.push(what.clone());
            } else {
                lines.push(format!("{what}: {}", places.join(", ")));
            }
        }
        lines
    }

    pub fn to_do(&self) -> &[String] {
        &self.to_do
    }
}
