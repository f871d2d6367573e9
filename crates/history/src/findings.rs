//! A history's findings. Each has a small card in memory, and the rest of it lies on a shelf.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use probative_core::{ClosedFinding, Closure, Fields, Finding, Label, Result};
use probative_shelf::{Shelf, Slot};
use serde::{Deserialize, Serialize};

use crate::format::Members;

/// What is needed to order, split and choose a finding.
#[derive(Debug)]
pub struct Card {
    pub finding_id: Box<str>,
    pub closed_at: Timestamp,
    pub label: Label,
    /// The label as the source wrote it.
    pub label_text: Arc<str>,
    details: Slot,
    fields: Slot,
}

impl Card {
    pub fn drop_label(&mut self) {
        self.label = Label::Unlabeled;
        self.label_text = Arc::default();
    }
}

/// The finding without its id and its fields, then who closed it, and why.
#[derive(Serialize, Deserialize)]
struct Details(Finding, Option<String>, Option<String>);

#[derive(Debug, Default)]
pub struct Findings {
    pub cards: Vec<Card>,
    details: Shelf,
    /// The fields lie apart, since they are most of a finding, and most passes over a history do not need them.
    fields: Shelf,
    /// One copy of each label's text, which the cards share.
    label_texts: HashSet<Arc<str>>,
}

impl Findings {
    pub fn len(&self) -> usize {
        self.cards.len()
    }

    pub fn is_empty(&self) -> bool {
        self.cards.is_empty()
    }

    pub fn count_labelled(&self) -> usize {
        let labelled = self.cards.iter().filter_map(|card| card.label.known());
        labelled.count()
    }

    pub fn push(&mut self, closed: ClosedFinding) -> Result<()> {
        let card = self.shelve(closed)?;
        self.cards.push(card);
        Ok(())
    }

    /// Puts a finding on the shelf, and returns its card, which is not among the cards yet.
    pub fn shelve(&mut self, mut closed: ClosedFinding) -> Result<Card> {
        let fields = std::mem::take(&mut closed.finding.fields);
        let fields = self.fields.put_text(fields.json())?;
        self.shelve_outline(closed, fields)
    }

    pub(crate) fn shelve_fields(&mut self, fields: &Members) -> Result<Slot> {
        self.fields.put(fields)
    }

    /// As [`Self::shelve`], for a finding whose fields are on the shelf already.
    pub(crate) fn shelve_outline(&mut self, outline: ClosedFinding, fields: Slot) -> Result<Card> {
        let ClosedFinding {
            mut finding,
            closure,
        } = outline;
        let finding_id = std::mem::take(&mut finding.finding_id);
        let details = Details(finding, closure.closed_by, closure.reason);
        Ok(Card {
            finding_id: finding_id.into(),
            closed_at: closure.closed_at,
            label: closure.label,
            label_text: self.shared(closure.label_text),
            details: self.details.put(&details)?,
            fields,
        })
    }

    fn shared(&mut self, label_text: String) -> Arc<str> {
        if let Some(shared) = self.label_texts.get(label_text.as_str()) {
            return shared.clone();
        }
        let shared: Arc<str> = label_text.into();
        self.label_texts.insert(shared.clone());
        shared
    }

    /// A finding without its fields.
    pub fn outline(&self, card: &Card) -> Result<ClosedFinding> {
        let Details(mut finding, closed_by, reason) = self.details.get(card.details)?;
        finding.finding_id = card.finding_id.to_string();
        let closure = Closure {
            closed_at: card.closed_at,
            label: card.label,
            label_text: card.label_text.to_string(),
            closed_by,
            reason,
        };
        Ok(ClosedFinding { finding, closure })
    }

    pub fn whole(&self, card: &Card) -> Result<ClosedFinding> {
        let mut closed = self.outline(card)?;
        closed.finding.fields = self.fields_at(card.fields)?;
        Ok(closed)
    }

    pub(crate) fn fields_at(&self, slot: Slot) -> Result<Fields> {
        Fields::from_json(self.fields.text(slot)?)
    }

    /// The JSON of a finding's fields.
    pub fn fields_json(&self, card: &Card) -> Result<String> {
        self.fields.text(card.fields)
    }

    pub(crate) fn members(&self, card: &Card) -> Result<Members> {
        self.fields.get(card.fields)
    }

    /// Lets `change` edit the fields of the finding at this position. It returns whether it did.
    pub(crate) fn change_fields(
        &mut self,
        position: usize,
        change: impl FnOnce(&mut Members) -> Result<bool>,
    ) -> Result<()> {
        let mut members = self.members(&self.cards[position])?;
        if change(&mut members)? {
            self.cards[position].fields = self.shelve_fields(&members)?;
        }
        Ok(())
    }

    /// Whether any finding, apart from its fields, passes the test.
    pub fn any(&self, mut test: impl FnMut(&Finding) -> bool) -> Result<bool> {
        for card in &self.cards {
            if test(&self.outline(card)?.finding) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
