//! Tables split by commas, semicolons or tabs.

use std::cell::Cell;
use std::io::{BufRead, Cursor, Read};

use csv::{ByteRecord, ReaderBuilder, StringRecord, Terminator};
use probative_core::limits::{self, MIB};
use probative_core::{Error, Result, message, option};

use super::expansion::Expansion;
use super::input::{not_utf8, unreadable};
use super::meter::Metered;
use super::record::{Place, Sink};
use super::table::{
    HEADER_SEARCH_ROWS, HeaderScore, LINES_LOOKED_AT, Table, header_score, header_too_low,
    is_convincing, no_rows,
};

/// A mark that is appended to the text. If it does not come back as a row of its own, a quote was left open and swallowed it.
const END_MARK: &str = "\u{1}end of table\u{1}";

struct Header {
    offset: usize,
    line: u64,
    separator: u8,
}

fn reader<R: Read>(text: R, separator: u8, line_end: u8) -> csv::Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .terminator(Terminator::Any(line_end))
        .has_headers(false)
        .flexible(true);
    builder.from_reader(text)
}

fn line_breaks(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|byte| **byte == b'\n').count() as u64
}

/// The header is the line that, under one of the separators, names the most columns that we look for.
fn find_header(top: &[u8], sink: &dyn Sink) -> Result<Header> {
    let mut best = None;
    let mut best_score = HeaderScore::default();
    let mut next_offset = 0;
    let mut lines_tried = 0;
    for line in top.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        let offset = next_offset;
        next_offset += line.len();
        if line.trim_ascii().is_empty() {
            continue;
        }
        for separator in [b',', b';', b'\t'] {
            if separator != b',' && !line.contains(&separator) {
                continue;
            }
            let mut cells = ByteRecord::new();
            reader(line, separator, b'\n')
                .read_byte_record(&mut cells)
                .map_err(|_| no_rows())?;
            let score = header_score(StringRecord::from_byte_record_lossy(cells).iter(), sink);
            if lines_tried >= HEADER_SEARCH_ROWS {
                if is_convincing(score) {
                    return Err(header_too_low());
                }
            } else if score > best_score {
                best_score = score;
                best = Some(Header {
                    offset,
                    line: line_breaks(&top[..offset]) + 1,
                    separator,
                });
            }
        }
        lines_tried += 1;
        let has_header = is_convincing(best_score);
        if lines_tried == LINES_LOOKED_AT || (lines_tried == HEADER_SEARCH_ROWS && has_header) {
            break;
        }
    }
    // So many lines of one cell each are a preamble, wherever the header may be.
    if lines_tried == LINES_LOOKED_AT && best_score.filled_cells == 1 && best_score.known_names == 0
    {
        return Err(header_too_low());
    }
    best.ok_or_else(no_rows)
}

pub(super) fn read(
    mut text: impl BufRead,
    expansion: Expansion,
    sink: &mut dyn Sink,
) -> Result<()> {
    let mut top = Vec::new();
    text.by_ref()
        .take(MIB as u64)
        .read_to_end(&mut top)
        .map_err(unreadable)?;
    let zero_bytes = top.iter().take(64).filter(|byte| **byte == 0).count();
    if zero_bytes > 4 {
        return Err(not_utf8().and(message![
            " (UTF-16 without a byte-order mark needs ",
            option("encoding"),
            " utf-16le)",
        ]));
    }
    let header = find_header(&top, sink)?;
    top.drain(..header.offset);

    // Ending rows at the line feed keeps the line count exact; the carriage return before it is trimmed as a space.
    let header_end = top.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
    let after_header = &top[header_end.unwrap_or(top.len())..];
    let line_end = match after_header.iter().find(|byte| **byte != b'\r') {
        Some(b'\n') | None => b'\n',
        Some(_) => b'\r',
    };
    let used = Cell::new(0);
    let marked = Cursor::new(top)
        .chain(text)
        .chain(Cursor::new(format!("{}{END_MARK}", char::from(line_end))));
    let metered = Metered {
        inner: marked,
        used: &used,
    };
    let rows = reader(metered, header.separator, line_end);
    read_rows(rows, header.line, &used, expansion, sink)
}

/// Reads the header, which stands on `header_line`, and the rows below it. `used` is the meter of the row's bytes.
fn read_rows(
    mut rows: csv::Reader<impl Read>,
    header_line: u64,
    used: &Cell<usize>,
    mut expansion: Expansion,
    sink: &mut dyn Sink,
) -> Result<()> {
    let mut table = None;
    let mut cells = ByteRecord::new();
    let mut breaks_in_cells = 0;
    let lines_read = |rows: &csv::Reader<_>| {
        header_line + rows.position().line().max(rows.position().record() + 1) - 1
    };
    loop {
        let next_line = lines_read(&rows);
        let more = rows.read_byte_record(&mut cells).map_err(|error| {
            Error::input(format!("{error}; is a quote left open?")).at(Place::Line(next_line))
        })?;
        let breaks = line_breaks(cells.as_slice());
        // The line is counted back from the row's end, because the reader skips empty lines before it without saying so.
        let line = (lines_read(&rows) - breaks)
            .saturating_sub(1)
            .max(next_line);
        let place = Place::Row {
            row: line - breaks_in_cells,
            line,
        };
        breaks_in_cells += breaks;
        used.set(0);
        if !more || cells.as_slice() == END_MARK.as_bytes() {
            return Ok(());
        } else if cells.as_slice().ends_with(END_MARK.as_bytes()) {
            return Err(Error::input(
                "a quote opens and is never closed; close it, or double it (\"\")",
            )
            .at(place));
        } else if cells.as_slice().len() > limits::ROW_BYTES {
            return Err(Error::input(limits::exceeded("the row", limits::ROW_BYTES)).at(place));
        }
        expansion.add_file_bytes(cells.as_slice().len() + cells.len());
        expansion.add_text_bytes(cells.as_slice().len())?;
        let texts: Result<Vec<&str>, _> = cells.iter().map(std::str::from_utf8).collect();
        match (&table, texts) {
            (None, Ok(names)) => table = Some(Table::open(names.into_iter(), sink)?),
            (None, Err(_)) => return Err(not_utf8().at(place)),
            (Some(table), Ok(texts)) => {
                table.row(place, texts.into_iter(), &mut expansion, sink)?
            }
            (Some(_), Err(_)) => sink.record(place, Err(not_utf8()))?,
        }
    }
}
