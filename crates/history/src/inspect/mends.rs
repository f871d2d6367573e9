//! What a reading left unsettled, and the options that would settle it.

use std::collections::BTreeMap;

use probative_core::Message;
use probative_core::text::{count, fold, plural, quoted};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::values::Values;
use crate::columns::Columns;
use crate::faults::{Fault, FaultKind};
use crate::history::History;
use crate::options::ReadOptions;
use crate::role::Role;

const LABELS_LISTED: usize = 20;
const CANDIDATES_LISTED: usize = 6;
/// Stands for a column that only the user can name.
const ANY_COLUMN: &str = "COLUMN";

/// An option that would mend something. A word in capitals is for the user to fill in.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Mend {
    /// `map`, `label`, `time_format`, `encoding` or `sheet`.
    pub option: &'static str,
    /// For `map` the field, and for `label` the file's own word.
    pub key: Option<String>,
    pub value: String,
}

impl Mend {
    fn plain(option: &'static str, value: &str) -> Self {
        Self {
            option,
            key: None,
            value: value.to_owned(),
        }
    }

    fn keyed(option: &'static str, key: &str, value: &str) -> Self {
        Self {
            key: Some(key.to_owned()),
            ..Self::plain(option, value)
        }
    }

    fn mapping(role: Role, column: Option<&str>) -> Self {
        Self::keyed("map", role.name(), column.unwrap_or(ANY_COLUMN))
    }

    /// The mapping that it suggests, if it names a column.
    pub(super) fn as_mapping(&self) -> Option<(Role, String)> {
        if self.option != "map" || self.value == ANY_COLUMN {
            return None;
        }
        Some((self.key.as_ref()?.parse().ok()?, self.value.clone()))
    }
}

fn as_text<S: Serializer>(message: &Message, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(message)
}

/// Something that the reading could not settle.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Unsettled {
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    pub problem: Message,
    /// Whether a replay would refuse the file for it.
    pub stops_replay: bool,
    /// It is empty if only a change to the file would do.
    pub mends: Vec<Mend>,
}

impl Unsettled {
    fn advice(problem: String, mends: Vec<Mend>) -> Self {
        Self {
            problem: problem.into(),
            stops_replay: false,
            mends,
        }
    }

    pub(super) fn repeats(&self, other: &Self) -> bool {
        *self.problem == *other.problem || (!self.mends.is_empty() && self.mends == other.mends)
    }
}

pub(super) fn unread_sheet(problem: Message) -> Unsettled {
    Unsettled {
        problem,
        stops_replay: true,
        mends: vec![Mend::plain("sheet", "NAME")],
    }
}

/// The labels that are counted and not scored, if there are any.
pub(super) fn unknown_labels(history: &History) -> Option<Unsettled> {
    let mut unknown: Vec<(&String, &u64)> = history.notes.unmapped_labels.iter().collect();
    unknown.sort_by_key(|(_, findings)| std::cmp::Reverse(**findings));
    let findings: u64 = unknown.iter().map(|(_, findings)| **findings).sum();
    if findings == 0 {
        return None;
    }
    let problem = format!(
        "{} would not be scored, for a label that is not known. Map only those that say what the analyst found",
        plural(findings, "finding")
    );
    let listed = unknown.into_iter().take(LABELS_LISTED);
    let mends = listed.map(|(text, _)| Mend::keyed("label", text, "DISPOSITION"));
    Some(Unsettled::advice(problem, mends.collect()))
}

/// All that one reading showed.
pub(super) struct Doubts<'a> {
    pub history: &'a History,
    pub columns: &'a Columns,
    pub values: &'a Values,
    pub options: &'a ReadOptions,
}

impl Doubts<'_> {
    pub fn list(&self, faults: BTreeMap<FaultKind, Fault>) -> Vec<Unsettled> {
        let mut list: Vec<Unsettled> = faults
            .into_iter()
            .map(|(kind, fault)| self.of_fault(kind, fault))
            .collect();
        list.extend(self.better_label().or_else(|| unknown_labels(self.history)));
        list.extend(self.possible_close_time());
        list
    }

    fn of_fault(&self, kind: FaultKind, fault: Fault) -> Unsettled {
        let mut problem = fault.error.message;
        if fault.times > 1 && !matches!(kind, FaultKind::Column(_)) {
            problem = problem.and(format!(" (and {} more like it)", count(fault.times - 1)));
        }
        let mend = match kind {
            FaultKind::Column(Role::Disposition) => {
                let likeliest = self.values.likeliest_label();
                if likeliest.is_none() {
                    problem = problem.and(self.label_candidates());
                }
                Some(Mend::mapping(Role::Disposition, likeliest))
            }
            FaultKind::Column(Role::ClosedAt) => {
                // A long number may be an id as well as an epoch time.
                let latest = self.values.latest_time(|name| !fold(name).ends_with("id"));
                Some(Mend::mapping(Role::ClosedAt, latest))
            }
            FaultKind::Column(role) => Some(Mend::mapping(role, None)),
            FaultKind::EmptyId | FaultKind::SharedId => Some(Mend::mapping(Role::FindingId, None)),
            FaultKind::Time => Some(Mend::plain("time_format", "FORMAT")),
            FaultKind::Encoding => Some(Mend::plain("encoding", "NAME")),
            FaultKind::Row | FaultKind::TwoLabels | FaultKind::FieldName | FaultKind::AllOpen => {
                None
            }
        };
        Unsettled {
            problem,
            stops_replay: true,
            mends: Vec::from_iter(mend),
        }
    }

    fn label_candidates(&self) -> String {
        let mut sentences = String::new();
        for (column, values) in self.values.few_valued().take(CANDIDATES_LISTED) {
            let values: Vec<String> = values.iter().map(|value| quoted(value)).collect();
            sentences += &format!(". {} holds {}", quoted(column), values.join(", "));
        }
        sentences
    }

    /// Another column that has labels, when the one that was read as the label has none.
    fn better_label(&self) -> Option<Unsettled> {
        let chosen = self.columns.get(Role::Disposition)?;
        if self.history.findings.count_labelled() > 0 {
            return None;
        }
        let better = self.values.likeliest_label()?;
        let problem = format!(
            "{} holds no label that is known, and {} does",
            quoted(chosen),
            quoted(better)
        );
        Some(Unsettled::advice(
            problem,
            vec![Mend::mapping(Role::Disposition, Some(better))],
        ))
    }

    /// A column with later times, when the time of raising stands in for the close time.
    fn possible_close_time(&self) -> Option<Unsettled> {
        let columns = self.columns;
        let has_stand_in = !columns.has(Role::ClosedAt) && columns.has(Role::CreatedAt);
        if !has_stand_in
            || columns.profile.is_some()
            || self.options.map.contains_key(&Role::ClosedAt)
        {
            return None;
        }
        // A time that is later than the raising has been withheld.
        let withheld = &self.history.notes.withheld;
        let column = self
            .values
            .latest_time(|name| withheld.iter().any(|entry| entry.field == name))?;
        let problem = format!(
            "no column is named like a close time; {} holds times, and may be it",
            quoted(column)
        );
        Some(Unsettled::advice(
            problem,
            vec![Mend::mapping(Role::ClosedAt, Some(column))],
        ))
    }
}
