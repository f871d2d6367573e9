//! Turns a file of any supported format into records, one at a time.

mod delimited;
mod expansion;
mod input;
mod json;
mod meter;
mod record;
mod table;
mod xlsx;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use probative_core::{Error, Result};

use self::expansion::Expansion;
use self::input::{decode, unreadable};

pub use self::expansion::most_expanded;
pub use self::input::{FileOptions, Input, decode_stream, decode_text};
pub(crate) use self::record::{Members, Place, Sink};

const WORKBOOKS: [&str; 2] = ["xlsx", "xlsm"];

fn extension_of(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// The names of a workbook's sheets. Any other file has none.
pub(crate) fn sheet_names(input: &Input) -> Result<Vec<String>> {
    match input {
        Input::File(path) if WORKBOOKS.contains(&extension_of(path).as_str()) => {
            let file = File::open(path).map_err(unreadable)?;
            Ok(xlsx::worksheets(&xlsx::open(file)?))
        }
        _ => Ok(Vec::new()),
    }
}

/// Hands each record of a file to `sink`. The format is told by the file's extension, else by how it begins.
pub(crate) fn read_records(
    input: &Input,
    options: &FileOptions,
    sink: &mut dyn Sink,
) -> Result<()> {
    let Input::File(path) = input else {
        return read_text(Box::new(io::stdin()), "", options, sink);
    };
    let file = File::open(path).map_err(unreadable)?;
    let extension = extension_of(path);
    match extension.as_str() {
        known if WORKBOOKS.contains(&known) => xlsx::read(file, options, sink),
        "xls" | "ods" | "numbers" | "parquet" | "pdf" => Err(Error::input(format!(
            ".{extension} files are not read; save it as CSV or xlsx"
        ))),
        "gz" | "xz" | "zip" | "zst" | "bz2" => {
            Err(Error::input("it is compressed; unpack it first"))
        }
        _ => read_text(Box::new(file), &extension, options, sink),
    }
}

fn read_text(
    bytes: Box<dyn Read>,
    extension: &str,
    options: &FileOptions,
    sink: &mut dyn Sink,
) -> Result<()> {
    let decoded = decode(bytes, options.encoding.as_deref())?;
    let mut text = BufReader::with_capacity(1 << 16, decoded);
    let top = text.fill_buf().map_err(unreadable)?;
    let opens_like_json = matches!(top.trim_ascii_start().first(), Some(b'{' | b'['));
    match extension {
        "csv" | "tsv" => delimited::read(text, Expansion::new(options), sink),
        "jsonl" | "ndjson" => json::read_lines(text, sink),
        "json" => json::read(text, sink),
        _ if opens_like_json => json::read(text, sink),
        _ => delimited::read(text, Expansion::new(options), sink),
    }
}

/// Reads standard input as JSON Lines, whatever its first line holds, since looking ahead could block.
pub(crate) fn read_stream(options: &FileOptions, sink: &mut dyn Sink) -> Result<()> {
    json::read_lines(
        BufReader::new(decode(io::stdin(), options.encoding.as_deref())?),
        sink,
    )
}
