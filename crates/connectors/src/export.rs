//! Reads a file: a vendor's JSON export, a history that we pinned, or any other.

use probative_core::{Error, Result};
use probative_history::{History, Input, ReadOptions, Role, for_each_record, read_history};

use crate::collector::Collector;
use crate::pinned;
use crate::record::{Format, Members};
use crate::vendors::FORMATS;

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
/// A stream may begin with lines that hold no record.
const RECORDS_SNIFFED: usize = 20;

enum Kind {
    Vendor(&'static Format),
    Pinned,
}

/// `--map` says that the user wants to name the columns, so then no format is looked for.
fn kind_of(input: &Input, options: &ReadOptions) -> Option<Kind> {
    let Input::File(path) = input else {
        return None;
    };
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    // A pipe can be read only once.
    if !options.map.is_empty() || !path.is_file() || extension.starts_with("xls") {
        return None;
    }
    let (mut kind, mut looked_at) = (None, 0);
    let _stopped = for_each_record(input, &options.file, RECORD_KEYS, &mut |record: Members| {
        let is_plain = ["finding_id", "closed_at"].iter().any(|name| {
            record
                .keys()
                .any(|key| key.parse::<Role>().is_ok_and(|role| role.name() == *name))
        });
        let is_json = !["csv", "tsv", "txt"].contains(&extension.as_str());
        let vendor = FORMATS
            .into_iter()
            .find(|format| is_json && !is_plain && (format.recognises)(&record));
        kind = pinned::recognises(&record)
            .then_some(Kind::Pinned)
            .or(vendor.map(Kind::Vendor));
        looked_at += 1;
        if kind.is_some() || is_plain || looked_at == RECORDS_SNIFFED {
            Err(Error::input("enough was read"))
        } else {
            Ok(())
        }
    });
    kind
}

/// Whether the file is a history in a format of its own.
pub fn is_export(input: &Input, options: &ReadOptions) -> bool {
    kind_of(input, options).is_some()
}

pub fn read_file(input: &Input, options: &ReadOptions) -> Result<History> {
    match kind_of(input, options) {
        None => read_history(input, options),
        Some(Kind::Pinned) => pinned::read(input, options),
        Some(Kind::Vendor(format)) => {
            let mut collector = Collector::of_file(format, options);
            for_each_record(input, &options.file, RECORD_KEYS, &mut |record| {
                collector.take(record)
            })?;
            collector.finish()
        }
    }
}
