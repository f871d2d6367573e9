//! What a command was seen to do.

#[derive(Debug, Clone, PartialEq)]
pub enum Act {
    Ran(Vec<String>),
    Read(String),
    /// All that was written to the file, in order, whatever became of it.
    Wrote(String, Vec<u8>),
    Deleted(String),
    /// An attempt to connect, with what was to be sent.
    Connected(String, Vec<u8>),
    /// A request that was passed on to the model.
    AskedModel(String),
}

/// An act that the proxy saw.
pub(crate) struct Sent {
    pub act: Act,
    /// Whether the act holds all the data that was sent.
    pub is_whole: bool,
}

#[derive(Debug, Default)]
pub struct Record {
    /// The acts, in the order in which each began.
    pub acts: Vec<Act>,
    /// What is missing from the record as a whole.
    pub losses: Losses,
    /// What is missing only from the content of the files that were written.
    pub file_losses: Losses,
    /// What a reader should know, and no check reads.
    pub notes: Vec<String>,
    /// Whether it tried to make a namespace, as a sandbox of its own does, and was refused.
    pub was_refused_namespace: bool,
}

/// Sentences that each say what was lost.
#[derive(Debug, Default)]
pub struct Losses {
    first: Vec<String>,
    has_more: bool,
}

impl Losses {
    const MOST_NAMED: usize = 3;

    pub(crate) fn add(&mut self, loss: String) {
        if self.first.contains(&loss) {
            return;
        }
        if self.first.len() < Self::MOST_NAMED {
            self.first.push(loss);
        } else {
            self.has_more = true;
        }
    }

    /// The losses as one text, or `None` if nothing was lost.
    pub fn text(&self) -> Option<String> {
        if self.first.is_empty() {
            return None;
        }
        let more = if self.has_more { "; and more" } else { "" };
        Some(self.first.join("; ") + more)
    }
}
