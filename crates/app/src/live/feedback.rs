//! Takes analysts' labels for live findings, from a file or a request.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_core::Result;
use probative_core::text::plural;
use probative_history::{Card, History, Input, ReadOptions, read_labels};
use probative_triage::live::{FeedbackTally, GivenLabel, give_feedback, own_closures};

use crate::App;

fn read(input: &Input, options: &ReadOptions) -> Result<History> {
    if probative_connectors::is_export(input, options) {
        return probative_connectors::read_file(input, options);
    }
    read_labels(input, options)
}

/// The id and the close time of a finding that is labelled as harmless.
fn harmless_closing(card: &Card) -> Option<(&str, Timestamp)> {
    let is_harmless = !card.label.known()?.is_attack();
    is_harmless.then_some((&card.finding_id, card.closed_at))
}

impl App {
    pub async fn feedback(&self, labels: BTreeMap<String, GivenLabel>) -> Result<FeedbackTally> {
        let tally = give_feedback(&self.store, labels).await?;
        if self.calls_webhooks_itself() {
            self.tell_of_pauses().await?;
        }
        Ok(tally)
    }

    /// Reads the labels as a history's are. `by` stands for whoever closed a finding, where the file does not say.
    pub async fn feedback_from(
        &self,
        input: Input,
        options: ReadOptions,
        by: &str,
    ) -> Result<FeedbackTally> {
        let closers = options.automatic_closers.clone();
        let history = self
            .read_file(input, self.with_profiles(options), read)
            .await;
        self.progress.end();
        let mut history = history?;
        history.drop_automatic_closures(&closers)?;
        for remark in &history.remarks {
            self.progress.note(remark);
        }
        let mut labels = BTreeMap::new();
        let mut unlabelled = 0;
        for card in &history.findings.cards {
            let closed = history.findings.outline(card)?;
            let Some(disposition) = closed.closure.label.known() else {
                unlabelled += 1;
                continue;
            };
            let by = closed.closure.closed_by.or(Some(by.to_owned()));
            labels.insert(closed.finding.finding_id, GivenLabel { disposition, by });
        }
        if unlabelled > 0 {
            let findings = plural(unlabelled, "finding");
            self.progress.warn(&format!(
                "no analyst's label was found for {findings}; `probative inspect` shows why"
            ));
        }
        self.feedback(labels).await
    }

    /// Keeps our own closures from being learned from, or scored, as if analysts had made them.
    pub(crate) async fn drop_own_closures(&self, history: &mut History) -> Result<()> {
        let cards = &mut history.findings.cards;
        let ours = own_closures(&self.store, cards.iter().filter_map(harmless_closing)).await?;
        for card in cards {
            if ours.contains(&*card.finding_id) {
                card.drop_label();
            }
        }
        if !ours.is_empty() {
            history.notes.warnings.push(format!(
                "Live triage closed {} of this history itself, so their labels were not used. The findings that are \
                 left are harder than the whole queue.",
                plural(ours.len() as u64, "finding")
            ));
        }
        history.own_closures = ours;
        Ok(())
    }
}
