//! The training window, as agents and baselines learn from it.

use probative_agent::{Example, Examples};
use probative_core::{ClosedFinding, Disposition, Finding, Result};
use probative_history::{Card, Findings, History, ViewRules};

/// The labelled findings among some cards.
pub(crate) struct Training<'a> {
    findings: &'a Findings,
    cards: &'a [Card],
    /// What is hidden from the learner.
    view: Option<&'a ViewRules>,
}

impl<'a> Training<'a> {
    /// The findings with all their attributes, for the baselines and the priors.
    pub fn unhidden(history: &'a History, cards: &'a [Card]) -> Self {
        Self {
            findings: &history.findings,
            cards,
            view: None,
        }
    }

    pub fn as_agents_see_it(history: &'a History, cards: &'a [Card]) -> Self {
        Self {
            view: Some(&history.view),
            ..Self::unhidden(history, cards)
        }
    }

    fn labelled(&self) -> impl Iterator<Item = (&Card, Disposition)> {
        let cards = self.cards.iter();
        cards.filter_map(|card| Some((card, card.label.known()?)))
    }

    fn shown(&self, closed: ClosedFinding) -> Finding {
        let mut finding = closed.finding;
        if let Some(view) = self.view {
            view.hide_attributes(&mut finding);
        }
        finding
    }
}

impl Examples for Training<'_> {
    fn for_each_outline(&self, mut visit: impl FnMut(Example<'_>)) -> Result<()> {
        for (card, label) in self.labelled() {
            let finding = &self.shown(self.findings.outline(card)?);
            visit(Example { finding, label });
        }
        Ok(())
    }

    fn for_each_latest(
        &self,
        count: usize,
        mut visit: impl FnMut(Example<'_>) -> Result<()>,
    ) -> Result<()> {
        let older = self.labelled().count().saturating_sub(count);
        for (card, label) in self.labelled().skip(older) {
            let finding = &self.shown(self.findings.whole(card)?);
            visit(Example { finding, label })?;
        }
        Ok(())
    }
}
