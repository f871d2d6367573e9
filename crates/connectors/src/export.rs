//! Reads a file: a vendor's JSON export, a history that we pinned, or any other.

use probative_core::{Error, Result};
use probative_history::{
    History, Input, Inspection, ReadOptions, Role, for_each_record, read_history,
};

use crate::collector::Collector;
use crate::pinned;
use crate::record::{Format, Members, RECORD_KEYS};
use crate::vendors::FORMATS;

/// A stream may begin with lines that hold no record.
const RECORDS_SNIFFED: usize = 20;

enum Export {
    Vendor(&'static Format),
    Pinned,
}

/// Whether a record has columns of a plain history, which no vendor's record has.
fn is_plain(record: &Members) -> bool {
    let mut roles = record.keys().filter_map(|key| key.parse::<Role>().ok());
    roles.any(|role| matches!(role.name(), "finding_id" | "closed_at"))
}

fn vendor_of(record: &Members) -> Option<&'static Format> {
    FORMATS
        .iter()
        .copied()
        .find(|format| (format.recognises)(record))
}

/// Looks for a known format. With a column map or a profile the user wants to name the columns, so then none is looked for.
fn export_of(input: &Input, options: &ReadOptions) -> Option<Export> {
    let Input::File(path) = input else {
        return None;
    };
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    // A pipe can be read only once.
    let is_described = !options.map.is_empty() || options.profiles.named.is_some();
    if is_described || !path.is_file() || extension.starts_with("xls") {
        return None;
    }
    let is_table = matches!(extension.as_str(), "csv" | "tsv" | "txt");
    let mut found = None;
    let mut looked_at = 0;
    // The error only stops the reading. A fault in the file is reported when it is read in full.
    let _ = for_each_record(input, &options.file, RECORD_KEYS, &mut |record: Members| {
        let is_plain = is_plain(&record);
        if pinned::recognises(&record) {
            found = Some(Export::Pinned);
        } else if !is_table && !is_plain {
            found = vendor_of(&record).map(Export::Vendor);
        }
        looked_at += 1;
        if found.is_some() || is_plain || looked_at == RECORDS_SNIFFED {
            return Err(Error::input("enough was read"));
        }
        Ok(())
    });
    found
}

/// Whether the file is a history in a format of its own.
pub fn is_export(input: &Input, options: &ReadOptions) -> bool {
    export_of(input, options).is_some()
}

/// Tells how a file is read. This blocks, as [`read_file`] does.
pub fn inspect_file(input: &Input, options: &ReadOptions) -> Result<Inspection> {
    if is_export(input, options) {
        return Inspection::of_history(&read_file(input, options)?);
    }
    probative_history::inspect(input, options)
}

/// Reads a history from a file. This blocks, so an async caller uses a blocking thread.
pub fn read_file(input: &Input, options: &ReadOptions) -> Result<History> {
    match export_of(input, options) {
        None => read_history(input, options),
        Some(Export::Pinned) => pinned::read(input, options),
        Some(Export::Vendor(format)) => {
            let mut collector = Collector::of_file(format, options);
            for_each_record(input, &options.file, RECORD_KEYS, &mut |record| {
                collector.take(record)
            })?;
            collector.finish()
        }
    }
}
