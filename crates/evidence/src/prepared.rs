//! Keeps what was last looked for in its prepared form, since every event of a case is searched for the same few texts.

use std::cell::RefCell;

const MOST_KEPT: usize = 16;

/// The latest texts, oldest first, each with what was made of it.
pub(crate) struct Prepared<T>(RefCell<Vec<(String, T)>>);

impl<T: Clone> Prepared<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    /// Returns what `prepare` makes of the text, and calls it only if that was not kept.
    pub fn get(&self, text: &str, prepare: impl FnOnce() -> T) -> T {
        let mut kept = self.0.borrow_mut();
        if let Some((_, made)) = kept.iter().rfind(|(known, _)| known == text) {
            return made.clone();
        }
        if kept.len() == MOST_KEPT {
            kept.remove(0);
        }
        let made = prepare();
        kept.push((text.to_owned(), made.clone()));
        made
    }
}
