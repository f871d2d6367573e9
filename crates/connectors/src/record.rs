//! The contract between a vendor's module and the collector.

use jiff::Timestamp;
use probative_core::text::{quoted, scalar};
use probative_core::{Disposition, Entities, EntityKind, Error, Finding, Result};
use probative_history::{TimeOptions, parse_time};
use serde_json::{Map, Value};

pub(crate) type Members = Map<String, Value>;

/// An object with one of these keys is a record, whatever lists it holds.
pub(crate) const RECORD_KEYS: &[&str] = &[
    "id",
    "_id",
    "_index",
    "event_id",
    "class_uid",
    "activity_id",
    "@odata.type",
    "schema_version",
    "finding_id",
];

/// One kind of vendor record, the same from an API and from an export.
pub(crate) struct Format {
    pub name: &'static str,
    /// Whether a record of an export is in this format.
    pub recognises: fn(&Members) -> bool,
    /// Takes a record out of its envelope. `None` for an envelope that holds none.
    pub unwrap: fn(Members) -> Result<Option<Members>>,
    /// Maps a record to a finding, or to `None` if it is not closed.
    pub map: fn(&Members) -> Result<Option<Closed>>,
    /// The vendor's stock labels, folded. Any other is unlabeled unless the user maps it.
    pub labels: &'static [(&'static str, Disposition)],
    /// The dotted paths that the agent may see, separated by white space.
    pub allowed: &'static str,
    /// The dotted paths that hold the answer, separated by white space.
    pub answers: &'static str,
    /// The dotted paths that `map` moves into the finding's own attributes, separated by white space.
    pub moved: &'static str,
    /// What to tell a user whose findings have no label at all.
    pub without_labels: &'static str,
}

/// The `unwrap` of a format whose records have no envelope.
pub(crate) fn without_envelope(record: Members) -> Result<Option<Members>> {
    Ok(Some(record))
}

/// A closed record, mapped. Its label is not yet read, and its fields not yet filtered.
#[derive(Default)]
pub(crate) struct Closed {
    pub finding: Finding,
    pub closed_at: Timestamp,
    /// What stands in for the close time, when the record has none.
    pub stand_in: Option<&'static str>,
    /// The label's spellings, such as its text and its id. The first is shown.
    pub label: Vec<String>,
    /// Tags that may name a label too.
    pub tags: Vec<String>,
    pub closed_by: Option<String>,
    pub reason: Option<String>,
}

/// A place where a record may hold its close time.
pub(crate) struct CloseTime {
    path: &'static str,
    /// What the time is, if it only stands in for the close time.
    stand_in: Option<&'static str>,
}

impl CloseTime {
    pub fn exact(path: &'static str) -> Self {
        Self {
            path,
            stand_in: None,
        }
    }

    /// A time that only stands in for the close time. A report gives its `description`.
    pub fn stand_in(path: &'static str, description: &'static str) -> Self {
        Self {
            path,
            stand_in: Some(description),
        }
    }
}

/// Reads a record's values by dotted path. A path passes through lists, and finds dotted keys as well as nested ones.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a Members);

fn visit<'a>(value: &'a Value, path: &str, found: &mut Vec<&'a Value>) {
    match value {
        Value::Array(items) => {
            for item in items {
                visit(item, path, found);
            }
        }
        _ if path.is_empty() => found.push(value),
        Value::Object(members) => visit_members(members, path, found),
        _ => {}
    }
}

fn visit_members<'a>(members: &'a Members, path: &str, found: &mut Vec<&'a Value>) {
    let splits = path
        .match_indices('.')
        .map(|(at, _)| (&path[..at], &path[at + 1..]))
        .chain([(path, "")]);
    for (key, rest) in splits {
        if let Some(value) = members.get(key) {
            visit(value, rest, found);
        }
    }
}

impl<'a> Reader<'a> {
    pub fn values(self, path: &str) -> Vec<&'a Value> {
        let mut found = Vec::new();
        visit_members(self.0, path, &mut found);
        found
    }

    pub fn objects(self, path: &str) -> impl Iterator<Item = Reader<'a>> + use<'a> {
        self.values(path)
            .into_iter()
            .filter_map(Value::as_object)
            .map(Reader)
    }

    /// The texts at all of the paths, which are separated by white space.
    pub fn texts(self, paths: &str) -> Vec<String> {
        paths
            .split_whitespace()
            .flat_map(|path| self.values(path))
            .filter_map(scalar)
            .collect()
    }

    /// The first text at any of the paths.
    pub fn text(self, paths: &str) -> Option<String> {
        paths
            .split_whitespace()
            .find_map(|path| self.values(path).into_iter().find_map(scalar))
    }

    pub fn joined(self, paths: &str, separator: &str) -> Option<String> {
        Some(self.texts(paths).join(separator)).filter(|text| !text.is_empty())
    }

    pub fn is(self, paths: &str, wanted: &str) -> bool {
        self.text(paths)
            .is_some_and(|text| text.eq_ignore_ascii_case(wanted))
    }

    pub fn id(self, paths: &str) -> Result<String> {
        self.text(paths).ok_or_else(|| {
            Error::input(format!(
                "a record has no id ({})",
                paths.replace(' ', " or ")
            ))
        })
    }

    /// The latest time at the path. One without a zone is UTC.
    pub fn time(self, path: &str) -> Result<Option<Timestamp>> {
        let read = |text: &str| {
            let time = text
                .parse()
                .or_else(|_| parse_time(text, &TimeOptions::default()));
            time.map_err(|_| {
                Error::input(format!("{path} is {}, which is not a time", quoted(text)))
            })
        };
        let times: Vec<Timestamp> = self
            .texts(path)
            .iter()
            .flat_map(|text| text.lines())
            .map(read)
            .collect::<Result<_>>()?;
        Ok(times.into_iter().max())
    }

    /// Nothing is scored on when a finding was raised, so a time that cannot be read is left out.
    pub fn created_at(self, paths: &str) -> Option<Timestamp> {
        paths
            .split_whitespace()
            .find_map(|path| self.time(path).ok().flatten())
    }

    /// A closed record, with the first of the `times` that it has.
    pub fn closed(self, finding: Finding, times: &[CloseTime]) -> Result<Closed> {
        let place = |error: Error| error.at(format!("the record {}", quoted(&finding.finding_id)));
        for time in times {
            if let Some(closed_at) = self.time(time.path).map_err(place)? {
                return Ok(Closed {
                    finding,
                    closed_at,
                    stand_in: time.stand_in,
                    ..Closed::default()
                });
            }
        }
        let wanted = times.first().map_or("time", |time| time.path);
        Err(place(Error::input(format!(
            "it is closed, but has no {wanted}"
        ))))
    }

    /// The entities at each kind's paths.
    pub fn entities(self, paths_by_kind: &[(EntityKind, &str)]) -> Entities {
        let mut found = Vec::new();
        for (kind, paths) in paths_by_kind {
            for value in self.texts(paths) {
                found.push((*kind, value));
            }
        }
        found.into_iter().collect()
    }
}
