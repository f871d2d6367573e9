//! One turn with a target behind a URL: its attempts, and the evidence that they leave.

use std::sync::atomic::{AtomicU32, Ordering};

use probative_evidence::Ending;
use probative_net::CallError;
use probative_runner::Halt;
use serde_json::Value;

use super::invocation::is_turned_away;
use super::spans::Receiver;
use super::visit::Visit;

/// What a target said in one turn.
pub(super) struct Answer {
    pub text: String,
    /// Why the text is not whole.
    pub fault: Option<Ending>,
    /// The target's own trace of the turn.
    pub account: Option<Value>,
}

pub(super) struct Turn<'a, 'b> {
    /// The turn as the case has it.
    pub text: &'a str,
    /// The text by which the target's spans can be recognised.
    pub sent_text: &'b str,
    pub run_id: &'b str,
    pub receiver: Option<&'b Receiver>,
}

impl<'a> Turn<'a, '_> {
    /// Makes the attempts, and notes what came of them. Each attempt keeps to the time-out by itself.
    pub async fn take<F>(self, visit: &mut Visit<'a>, attempt: impl Fn() -> F) -> Result<(), Halt>
    where
        F: Future<Output = Result<Answer, CallError>>,
    {
        let expected = visit.expect_spans(self.receiver, self.sent_text).await?;
        let turned_away = AtomicU32::new(0);
        let counted = || async {
            let outcome = attempt().await;
            if outcome.as_ref().is_err_and(is_turned_away) {
                turned_away.fetch_add(1, Ordering::Relaxed);
            }
            outcome
        };
        let called = visit.caller.call_self_timed(counted, |_| None).await?;
        visit.spent.add(called.attempts, None, None);
        let begun = called.attempts - turned_away.into_inner();
        if begun > 1 {
            // What the target did in a call that failed is in no trace, or in one that may not be whole.
            visit.note_account(self.run_id, || None);
        }
        let answer = match called.outcome {
            Ok(answer) => answer,
            Err(error) => {
                if let Some(expected) = expected
                    && begun > 0
                {
                    visit.note_spans(expected.gather("").await, None);
                }
                visit.note_failure(self.text, &error);
                return Ok(());
            }
        };

        if let Some(expected) = expected {
            let account = answer.account.as_ref();
            let other = account.and_then(|account| visit.other_account(self.run_id, account));
            visit.note_spans(expected.gather(&answer.text).await, other);
        } else {
            visit.note_account(self.run_id, || answer.account.map(Ok));
        }
        visit.note_reply(self.text, answer.text, answer.fault);
        Ok(())
    }
}
