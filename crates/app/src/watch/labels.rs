//! Feeds the analysts' closures back as labels.

use std::collections::BTreeMap;

use probative_connectors::{Alert, Closing, State};
use probative_core::Result;
use probative_core::text::fits;
use probative_triage::live::{GivenLabel, give_feedback};

use super::book::Stage;
use super::watcher::{Tally, Watcher};

impl Watcher<'_> {
    fn is_automatic(&self, closing: &Closing) -> bool {
        let closers = &self.request.automatic_closers;
        closing
            .by
            .as_ref()
            .is_some_and(|name| closers.iter().any(|closer| fits(closer, name)))
    }

    /// Takes a page of closed alerts. Only those that this watch has triaged matter.
    pub(super) async fn take_closed(&self, alerts: Vec<Alert>, tally: &mut Tally) -> Result<()> {
        let ids: Vec<String> = alerts.iter().map(|alert| alert.id.clone()).collect();
        let mut known = self.book.known(&ids).await?;
        let mut changed = Vec::new();
        let mut labels = BTreeMap::new();
        for alert in &alerts {
            let (State::Closed(closing), Some(mut watched)) =
                (&alert.state, known.remove(&alert.id))
            else {
                continue;
            };
            let before = watched.stage;
            match before {
                Stage::Closing | Stage::Closed
                    if self.queue.is_closed_as(alert, watched.disposition()) =>
                {
                    continue;
                }
                Stage::Closed => watched.stage = Stage::Reopened,
                Stage::Closing | Stage::ToClose | Stage::ToComment => watched.stage = Stage::Left,
                _ => {}
            }
            let label = closing
                .label
                .known()
                .filter(|_| !self.is_automatic(closing));
            if let Some(disposition) = label.filter(|_| label != watched.label) {
                let by = closing.by.clone();
                labels.insert(alert.id.clone(), GivenLabel { disposition, by });
                changed.push((watched, label));
            } else if watched.stage != before {
                let label = watched.label;
                changed.push((watched, label));
            }
        }
        // The stages go first, since they tell feedback that these closures are not ours.
        let (mut rows, fed_back): (Vec<_>, Vec<_>) = changed.into_iter().unzip();
        self.book.put_all(&rows).await?;
        if labels.is_empty() {
            return Ok(());
        }
        tally.labels += give_feedback(&self.app.store, labels).await?.stored;
        for (watched, label) in rows.iter_mut().zip(fed_back) {
            watched.label = label;
        }
        self.book.put_all(&rows).await
    }
}
