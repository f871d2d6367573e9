//! Excel workbooks, read cell by cell so that a far-off stray cell costs nothing.

use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Reader, Xlsx};
use probative_core::limits::{self, COLUMNS, MIB, ROW_BYTES};
use probative_core::text::{fold, quoted};
use probative_core::{Error, Result, message, option};

use super::expansion::{Expansion, expands_too_far, most_expanded};
use super::input::{FileOptions, unreadable};
use super::record::{Place, Sink};
use super::table::{
    HEADER_SEARCH_ROWS, HeaderScore, LINES_LOOKED_AT, Table, header_score, header_too_low,
    is_convincing, no_rows,
};

const UNPACKED_BYTES: usize = 2048 * MIB;
/// The shared texts are held in memory whole.
const SHARED_TEXT_BYTES: usize = 256 * MIB;

type Workbook = Xlsx<BufReader<File>>;

fn damaged(error: impl Display) -> Error {
    Error::input(format!(
        "it is not a readable xlsx workbook ({error}); save it again without a password, or as CSV"
    ))
}

pub(super) fn open(file: File) -> Result<Workbook> {
    check_unpacked_size(&file)?;
    Xlsx::new(BufReader::new(file)).map_err(damaged)
}

/// The sheets that hold cells, and not a chart.
pub(super) fn worksheets(workbook: &Workbook) -> Vec<String> {
    let sheets = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    sheets.map(|sheet| sheet.name.clone()).collect()
}

pub(super) fn read(file: File, options: &FileOptions, sink: &mut dyn Sink) -> Result<()> {
    let mut expansion = Expansion::new(options);
    expansion.add_file_bytes(size_of_file(&file)?);
    let mut workbook = open(file)?;
    let header = choose_sheet(&mut workbook, options.sheet.as_deref(), expansion, sink)?;
    sink.sheet(&header.sheet);
    let mut table = None;
    for_each_row(&mut workbook, &header.sheet, |row, cells| {
        expansion.add_text_bytes(text_bytes(cells))?;
        let cells = cells.iter().map(String::as_str);
        match &table {
            None if row == header.row => table = Some(Table::open(cells, sink)?),
            None => {}
            Some(table) => table.row(Place::Row { row, line: row }, cells, &mut expansion, sink)?,
        }
        Ok(true)
    })
}

fn size_of_file(file: &File) -> Result<usize> {
    Ok(file.metadata().map_err(unreadable)?.len() as usize)
}

fn text_bytes(cells: &[String]) -> usize {
    cells.iter().map(String::len).sum()
}

fn check_unpacked_size(file: &File) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file).map_err(damaged)?;
    let unpacked = archive.decompressed_size().unwrap_or_default();
    if unpacked > UNPACKED_BYTES as u128 {
        return Err(Error::input(limits::exceeded(
            "the unpacked workbook",
            UNPACKED_BYTES,
        )));
    }
    if archive
        .by_name("xl/sharedStrings.xml")
        .is_ok_and(|texts| texts.size() > SHARED_TEXT_BYTES as u64)
    {
        return Err(Error::input(limits::exceeded(
            "the workbook's text",
            SHARED_TEXT_BYTES,
        )));
    }
    if unpacked > most_expanded(size_of_file(file)?) as u128 {
        return Err(expands_too_far());
    }
    Ok(())
}

/// The row of one sheet that looks most like the header.
struct Header {
    sheet: String,
    row: u64,
    score: HeaderScore,
    /// Whether a row past the limit looks more like the header.
    stands_lower: bool,
}

fn find_header(
    workbook: &mut Workbook,
    sheet: &str,
    mut expansion: Expansion,
    sink: &dyn Sink,
) -> Result<Header> {
    let mut best = Header {
        sheet: sheet.to_owned(),
        row: 0,
        score: HeaderScore::default(),
        stands_lower: false,
    };
    let mut rows_tried = 0;
    for_each_row(workbook, sheet, |row, cells| {
        expansion.add_text_bytes(text_bytes(cells))?;
        let score = header_score(cells.iter().map(String::as_str), sink);
        if rows_tried >= HEADER_SEARCH_ROWS {
            best.stands_lower |= is_convincing(score);
        } else if score > best.score {
            best.score = score;
            best.row = row;
        }
        rows_tried += 1;
        let rows_to_try = if is_convincing(best.score) {
            HEADER_SEARCH_ROWS
        } else {
            LINES_LOOKED_AT
        };
        Ok(rows_tried < rows_to_try)
    })?;
    Ok(best)
}

/// The header of the `wanted` sheet, else the best header of any sheet.
fn choose_sheet(
    workbook: &mut Workbook,
    wanted: Option<&str>,
    expansion: Expansion,
    sink: &dyn Sink,
) -> Result<Header> {
    let all = worksheets(workbook);
    let mut candidates = Vec::new();
    for name in &all {
        if wanted.is_none_or(|wanted| fold(wanted) == fold(name)) {
            candidates.push(find_header(workbook, name, expansion, sink)?);
        }
    }
    candidates.sort_by_key(|header| std::cmp::Reverse(header.score));
    let mut candidates = candidates.into_iter();
    let Some(best) = candidates.next() else {
        let names: Vec<String> = all.iter().map(|name| quoted(name)).collect();
        return Err(Error::input(message![
            option("sheet"),
            format!(" names no sheet; there are {}", names.join(", ")),
        ]));
    };
    if best.stands_lower {
        return Err(header_too_low());
    }
    if best.score.filled_cells == 0 {
        return Err(no_rows());
    }
    if let Some(next) = candidates.next()
        && best.score.known_names > 0
        && next.score.known_names == best.score.known_names
    {
        let names = format!("{}, {}", quoted(&best.sheet), quoted(&next.sheet));
        return Err(Error::input(message![
            format!("several sheets could hold the findings ({names}); choose one with "),
            option("sheet"),
            " NAME",
        ]));
    }
    Ok(best)
}

/// Calls `visit` with each filled row and its number, until it returns false.
fn for_each_row(
    workbook: &mut Workbook,
    sheet: &str,
    mut visit: impl FnMut(u64, &[String]) -> Result<bool>,
) -> Result<()> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut current = 0;
    let mut texts = Vec::new();
    let mut bytes = 0;
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let (row_index, column_index) = cell.get_position();
        let row = u64::from(row_index) + 1;
        let column = column_index as usize;
        let text = cell_text(cell.get_value());
        if text.is_empty() {
            continue;
        }
        if row != current {
            if !texts.is_empty() && !visit(current, &texts)? {
                return Ok(());
            }
            current = row;
            bytes = 0;
            texts.clear();
        }
        bytes += text.len();
        if bytes > ROW_BYTES || column >= COLUMNS {
            return Err(Error::input(limits::exceeded("the row", ROW_BYTES))
                .at(Place::Row { row, line: row }));
        }
        texts.resize(texts.len().max(column + 1), String::new());
        texts[column] = text;
    }
    if !texts.is_empty() {
        visit(current, &texts)?;
    }
    Ok(())
}

fn cell_text(cell: &DataRef<'_>) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() => time.as_f64().to_string(),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let fraction = if milli == 0 {
                String::new()
            } else {
                format!(".{milli:03}")
            };
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}")
        }
    }
}
