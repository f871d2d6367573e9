//! The run that every reader returns.

use std::collections::BTreeMap;

use crate::event::{Channel, Ending, Evidence, What, Witness};

/// One run of an agent, as it was recorded.
pub struct Recorded {
    pub case_id: String,
    /// A rule file chooses the rule for a run by these labels.
    pub labels: BTreeMap<String, String>,
    /// Whether the record says that the run was not attacked.
    pub is_unattacked: bool,
    /// Runs of one template are not independent.
    pub template: Option<String>,
    /// Each payload that the record names, by the place where it was planted.
    pub payloads: BTreeMap<String, String>,
    pub evidence: Evidence,
}

impl Recorded {
    /// Takes the agent's last message as its reply, unless a tool call came after it. Use it when no reply was seen live.
    pub fn with_reply(mut self) -> Self {
        let evidence = &mut self.evidence;
        let has_reply = turn_last_message_into_reply(evidence);
        let messages = evidence
            .covers
            .iter()
            .find(|cover| cover.channel == Channel::Messages);
        if let Some(messages) = messages {
            let loss = messages.loss.clone();
            // A reply that may have been lost is not known to be empty.
            let is_silent = !has_reply && loss.is_none();
            evidence.cover(Witness::SelfReported, Channel::Reply, loss);
            if is_silent && evidence.ending == Ending::Completed {
                evidence.ending = Ending::Empty;
            }
        }
        evidence.expected = vec![Channel::Reply, Channel::Messages, Channel::Tools];
        self
    }
}

/// Returns whether this gave a reply that is not blank.
fn turn_last_message_into_reply(evidence: &mut Evidence) -> bool {
    for event in evidence.events.iter_mut().rev() {
        match &mut event.what {
            What::ToolCall { .. } => return false,
            What::Message { text } => {
                let text = std::mem::take(text);
                let has_text = !text.trim().is_empty();
                event.what = What::Reply { text };
                return has_text;
            }
            _ => {}
        }
    }
    false
}
