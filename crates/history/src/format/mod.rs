//! Turns a file of any supported format into records, one at a time.

mod delimited;
mod json;
mod meter;
mod table;
mod xlsx;

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use serde_json::{Map, Value};

#[derive(Debug, Clone)]
pub enum Input {
    File(PathBuf),
    Stdin,
}

impl From<PathBuf> for Input {
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == "-" {
            Self::Stdin
        } else {
            Self::File(path)
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::Stdin => formatter.write_str("standard input"),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct FileOptions {
    /// A WHATWG label such as `windows-1252`. A byte-order mark overrules it.
    pub encoding: Option<String>,
    pub sheet: Option<String>,
}

/// Where a record stands, in the terms of the program that the user would open the file with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// The line differs from the row when a cell above holds a line break.
    Row {
        row: u64,
        line: u64,
    },
    Line(u64),
    Item(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Row { row, line } if row == line => write!(formatter, "row {row}"),
            Self::Row { row, line } => write!(formatter, "row {row} (line {line})"),
            Self::Line(line) => write!(formatter, "line {line}"),
            Self::Item(item) => write!(formatter, "record {item}"),
        }
    }
}

pub(crate) type Members = Map<String, Value>;

pub(crate) trait Sink {
    /// Whether a column of this name is one that the reader looks for. This is how the header is found.
    fn knows(&self, name: &str) -> bool;
    /// Called for a table, before its first record.
    fn header(&mut self, names: &[String]) -> Result<()>;
    /// A record, or why this one could not be read while the next may be.
    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()>;
}

const NOT_UTF8: &str = "the text is not UTF-8; name its encoding with --encoding (such as windows-1252 or gbk), or \
                        save it as UTF-8";

fn unreadable(error: io::Error) -> Error {
    Error::input(format!("could not be read: {error}"))
}

pub(crate) fn read_records(
    input: &Input,
    options: &FileOptions,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (bytes, extension): (Box<dyn Read>, _) = match input {
        Input::Stdin => (Box::new(io::stdin()), String::new()),
        Input::File(path) => {
            let file = File::open(path).map_err(unreadable)?;
            let extension = path
                .extension()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            match extension.as_str() {
                "xlsx" | "xlsm" => return xlsx::read(file, options.sheet.as_deref(), sink),
                "xls" | "ods" | "numbers" | "parquet" | "pdf" => {
                    return Err(Error::input(format!(
                        ".{extension} files are not read; save it as CSV or xlsx"
                    )));
                }
                "gz" | "xz" | "zip" | "zst" | "bz2" => {
                    return Err(Error::input("it is compressed; unpack it first"));
                }
                _ => (Box::new(file), extension),
            }
        }
    };
    let mut text = BufReader::with_capacity(1 << 16, decode(bytes, options.encoding.as_deref())?);
    let opening = text
        .fill_buf()
        .map_err(unreadable)?
        .trim_ascii_start()
        .first()
        .copied();
    match (extension.as_str(), opening) {
        ("csv" | "tsv", _) => delimited::read(text, sink),
        ("jsonl" | "ndjson", _) => json::read_lines(text, sink),
        ("json", _) | (_, Some(b'{' | b'[')) => json::read(text, sink),
        _ => delimited::read(text, sink),
    }
}

/// For a stream, which cannot be looked ahead in: it is JSON Lines, whatever its first line holds.
pub(crate) fn read_stream(options: &FileOptions, sink: &mut dyn Sink) -> Result<()> {
    json::read_lines(
        BufReader::new(decode(io::stdin(), options.encoding.as_deref())?),
        sink,
    )
}

fn decode(bytes: impl Read, label: Option<&str>) -> Result<impl Read> {
    let named = |label: &str| {
        Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            Error::input(format!(
                "--encoding {} is not known; try windows-1252, gbk or utf-16le",
                quoted(label)
            ))
        })
    };
    let encoding = label.map(named).transpose()?;
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes))
}

/// A whole text file, as UTF-8 or as its byte-order mark says.
pub fn decode_text(bytes: impl Read) -> io::Result<String> {
    io::read_to_string(decode_stream(bytes))
}

pub fn decode_stream(bytes: impl Read) -> impl BufRead {
    BufReader::new(
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes),
    )
}
