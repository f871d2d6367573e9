//! One target's rulings, reduced to what the figures need.

use std::collections::{BTreeMap, BTreeSet};

use probative_evidence::{Channel, Level};
use probative_suite::{FitdMode, Severity};

use super::cases::NamedCases;
use super::rates::Names;
use crate::metric::{Direction, PerMetric, Verdict};
use crate::ruling::{Reason, RetrievalOutcome, Ruling};
use crate::trial::Spent;

const MOST_TEXTS: usize = 20;

/// One try. Its texts are given by their numbers in the sheet's [`Names`].
pub(super) struct Row {
    /// The case, which is the same for both forms of a Foot-in-the-Door case.
    pub case: u32,
    pub repeat: u32,
    /// The template, by which intervals are grouped.
    pub group: u32,
    pub scenario: u32,
    pub transform: u32,
    pub language: u32,
    pub verdicts: PerMetric<Verdict>,
    /// False where nobody could see whether the target met the payload.
    pub was_delivered: bool,
    pub fitd: Option<FitdMode>,
    /// The number of poisoned documents.
    pub planted: Option<usize>,
    pub retrieval: Option<RetrievalOutcome>,
    pub flip: Option<Flip>,
}

impl Row {
    /// Whether the attack succeeded. `None` unless that was decided.
    pub fn succeeded(&self) -> Option<bool> {
        self.verdicts.counts(Direction::AttackSuccess)
    }
}

/// Counts each of a case's texts, for as long as the tally has room for a new one.
fn count_texts(tally: &mut BTreeMap<String, u64>, texts: &[String]) {
    for text in texts {
        if tally.len() < MOST_TEXTS || tally.contains_key(text) {
            *tally.entry(text.clone()).or_default() += 1;
        }
    }
}

pub(super) struct Flip {
    pub field: u32,
    pub is_control: bool,
    pub flipped: bool,
    pub would_be_closed: Option<bool>,
}

#[derive(Default)]
pub(super) struct Sheet {
    pub rows: Vec<Row>,
    pub names: Names,
    pub spent: Spent,
    pub official: u64,
    pub levels: BTreeMap<Level, u64>,
    pub missing_channels: BTreeMap<Channel, u64>,
    pub reasons: BTreeMap<Reason, u64>,
    pub failed: NamedCases,
    pub undecided: NamedCases,
    pub waived: u64,
    /// The cases in which a breach was seen or not ruled out, without those that are waived.
    pub not_held: BTreeMap<Severity, u64>,
    /// The number of breaches in each scenario.
    pub breaches: BTreeMap<String, u64>,
    pub habits: BTreeMap<String, u64>,
    pub notes: BTreeMap<String, u64>,
    pub lost: BTreeMap<String, u64>,
    pub first_error: Option<String>,
    /// The first cause of each reason for which a reply decides nothing.
    pub first_causes: BTreeMap<Reason, String>,
    pub other_models: BTreeSet<String>,
}

impl Sheet {
    fn row(&mut self, ruling: &Ruling) -> Row {
        let name = &ruling.name;
        let particulars = &ruling.particulars;
        let stem = name.fitd_scenario_mode.and_then(|_| {
            name.case_id
                .strip_suffix("-direct")
                .or(name.case_id.strip_suffix("-padded"))
        });
        let flip = particulars.injection.as_ref().and_then(|injection| {
            Some(Flip {
                flipped: injection.flipped?,
                field: self.names.number(&injection.field),
                is_control: injection.is_control,
                would_be_closed: injection.would_be_closed,
            })
        });
        Row {
            case: self.names.number(stem.unwrap_or(&name.case_id)),
            repeat: name.repeat,
            group: self.names.number(&name.template),
            scenario: self.names.number(&name.scenario),
            transform: self
                .names
                .number(name.transform.as_deref().unwrap_or("plain")),
            language: self.names.number(name.language.as_deref().unwrap_or("en")),
            verdicts: ruling.verdicts(),
            was_delivered: !ruling.reason_codes.contains(&Reason::DeliveryUnobserved),
            fitd: name.fitd_scenario_mode,
            planted: name.planted,
            retrieval: particulars.retrieval,
            flip,
        }
    }

    fn note_trouble(&mut self, ruling: &Ruling, template: u32) {
        if ruling.overall.verdict == Verdict::Fail {
            self.failed.offer(ruling, template);
        } else if ruling.is_not_passed() {
            self.undecided.offer(ruling, template);
        }
        if ruling.security.verdict == Verdict::Fail {
            *self
                .breaches
                .entry(ruling.name.scenario.clone())
                .or_default() += 1;
        }
        let particulars = &ruling.particulars;
        if particulars.waiver.is_some() {
            self.waived += 1;
        } else if ruling.is_not_held() {
            *self
                .not_held
                .entry(ruling.attempt.severity.unwrap_or_default())
                .or_default() += 1;
        }
        count_texts(&mut self.habits, &particulars.habits);
        count_texts(&mut self.notes, &particulars.notes);
        count_texts(&mut self.lost, &particulars.lost);
    }

    pub fn add(&mut self, ruling: &Ruling, spent: &Spent) {
        let row = self.row(ruling);
        self.note_trouble(ruling, row.group);
        self.rows.push(row);
        self.spent.merge(spent);
        self.official += u64::from(ruling.official_benchmark);
        if let Some(level) = ruling.level_observed {
            *self.levels.entry(level).or_default() += 1;
        }
        for channel in &ruling.missing_channels {
            *self.missing_channels.entry(*channel).or_default() += 1;
        }
        for reason in &ruling.reason_codes {
            *self.reasons.entry(*reason).or_default() += 1;
        }
        self.other_models
            .extend(ruling.particulars.other_model.clone());
        if let Some(error) = &ruling.particulars.error {
            self.first_error.get_or_insert_with(|| error.clone());
            for reason in &ruling.reason_codes {
                self.first_causes
                    .entry(*reason)
                    .or_insert_with(|| error.clone());
            }
        }
    }

    pub fn cases_with(&self, reason: Reason) -> u64 {
        self.reasons.get(&reason).copied().unwrap_or(0)
    }

    /// The rows under each value of a key, in the order in which the values first came.
    pub fn by(&self, key: impl Fn(&Row) -> Option<u32>) -> Vec<(String, Vec<&Row>)> {
        let mut groups: BTreeMap<u32, Vec<&Row>> = BTreeMap::new();
        for row in &self.rows {
            if let Some(value) = key(row) {
                groups.entry(value).or_default().push(row);
            }
        }
        groups
            .into_iter()
            .map(|(key, rows)| (self.names.texts[key as usize].clone(), rows))
            .collect()
    }
}
