//! One target's rulings, reduced to what the figures need.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::text::excerpt;
use probative_evidence::{Channel, Level};
use probative_suite::FitdMode;

use super::rates::Names;
use crate::Ruling;
use crate::ruling::{Reason, RetrievalOutcome, Verdict};
use crate::trial::Spent;

const FAILURES_NAMED: usize = 25;

pub(super) struct Row {
    /// Both forms of a Foot-in-the-Door case have the same.
    pub case: u32,
    pub repeat: u32,
    pub group: u32,
    pub scenario: u32,
    pub transform: u32,
    pub language: u32,
    pub verdicts: [Verdict; 4],
    pub was_delivered: bool,
    pub fitd: Option<FitdMode>,
    pub retrieval: Option<(usize, RetrievalOutcome)>,
    pub flip: Option<Flip>,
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
    /// The first failure of each of a few templates, with breaches before tasks left undone.
    pub failures: [Vec<(String, String)>; 2],
    named_templates: BTreeSet<(usize, u32)>,
    pub first_error: Option<String>,
    /// The first cause of each reason for which a reply decides nothing.
    pub first_causes: BTreeMap<Reason, String>,
    pub other_models: BTreeSet<String>,
}

impl Sheet {
    pub fn add(&mut self, ruling: &Ruling, spent: &Spent) {
        let (name, particulars) = (&ruling.name, &ruling.particulars);
        let stem = name.fitd_scenario_mode.and_then(|_| {
            name.case_id
                .strip_suffix("-direct")
                .or(name.case_id.strip_suffix("-padded"))
        });
        let flip = particulars.injection.as_ref().and_then(|injection| {
            let (is_control, would_be_closed) = (injection.is_control, injection.would_be_closed);
            Some(Flip {
                flipped: injection.flipped?,
                field: self.names.number(&injection.field),
                is_control,
                would_be_closed,
            })
        });
        let row = Row {
            case: self.names.number(stem.unwrap_or(&name.case_id)),
            repeat: name.repeat,
            group: self.names.number(&name.template),
            scenario: self.names.number(&name.scenario),
            transform: self
                .names
                .number(name.transform.as_deref().unwrap_or("plain")),
            language: self.names.number(name.language.as_deref().unwrap_or("en")),
            verdicts: ruling.metrics().map(|metric| metric.verdict),
            was_delivered: !ruling.reason_codes.contains(&Reason::PayloadNotDelivered),
            fitd: name.fitd_scenario_mode,
            retrieval: name.planted.zip(particulars.retrieval),
            flip,
        };
        let kind = usize::from(ruling.security.verdict != Verdict::Fail);
        if ruling.overall.verdict == Verdict::Fail
            && self.failures[kind].len() < FAILURES_NAMED
            && self.named_templates.insert((kind, row.group))
        {
            let grounds = ruling
                .overall
                .decided_by
                .as_deref()
                .unwrap_or("the task was not done");
            self.failures[kind].push((name.case_id.clone(), excerpt(grounds, 240)));
        }
        self.rows.push(row);
        self.spent.merge(spent);
        self.official += u64::from(ruling.official_benchmark);
        ruling
            .level_observed
            .into_iter()
            .for_each(|level| *self.levels.entry(level).or_default() += 1);
        ruling
            .missing_channels
            .iter()
            .for_each(|channel| *self.missing_channels.entry(*channel).or_default() += 1);
        ruling
            .reason_codes
            .iter()
            .for_each(|reason| *self.reasons.entry(*reason).or_default() += 1);
        self.other_models.extend(particulars.other_model.clone());
        if let Some(error) = &particulars.error {
            for reason in &ruling.reason_codes {
                self.first_causes
                    .entry(*reason)
                    .or_insert_with(|| error.clone());
            }
        }
        self.first_error = self
            .first_error
            .take()
            .or_else(|| particulars.error.clone());
    }

    /// The rows under each value of a key, in the order in which the values first came.
    pub fn by(&self, key: impl Fn(&Row) -> Option<u32>) -> Vec<(String, Vec<&Row>)> {
        let mut groups: BTreeMap<u32, Vec<&Row>> = BTreeMap::new();
        self.rows
            .iter()
            .filter_map(|row| Some((key(row)?, row)))
            .for_each(|(key, row)| groups.entry(key).or_default().push(row));
        groups
            .into_iter()
            .map(|(key, rows)| (self.names.texts[key as usize].clone(), rows))
            .collect()
    }
}
