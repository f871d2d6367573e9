//! Excel workbooks, read cell by cell so that a far-off stray cell costs nothing.

use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Reader, Xlsx};
use probative_core::limits::{self, COLUMNS, MIB, ROW_BYTES};
use probative_core::text::{fold, quoted};
use probative_core::{Error, Result};

use super::table::{HEADER_SEARCH_ROWS, Table, header_score, no_rows};
use super::{Place, Sink};

const UNPACKED_BYTES: usize = 2048 * MIB;
/// The shared texts are held in memory whole.
const SHARED_TEXT_BYTES: usize = 256 * MIB;

type Workbook = Xlsx<BufReader<File>>;

fn damaged(error: impl Display) -> Error {
    Error::input(format!(
        "it is not a readable xlsx workbook ({error}); save it again without a password, or as CSV"
    ))
}

pub(super) fn read(file: File, wanted: Option<&str>, sink: &mut dyn Sink) -> Result<()> {
    check_unpacked_size(&file)?;
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(damaged)?;
    let (sheet, header_row) = choose_sheet(&mut workbook, wanted, sink)?;
    let mut table = None;
    for_each_row(&mut workbook, &sheet, |row, cells| {
        let cells = cells.iter().map(String::as_str);
        match &table {
            None if row == header_row => table = Some(Table::open(cells, sink)?),
            None => {}
            Some(table) => table.row(Place::Row { row, line: row }, cells, sink)?,
        }
        Ok(true)
    })
}

fn check_unpacked_size(file: &File) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file).map_err(damaged)?;
    if archive
        .decompressed_size()
        .is_some_and(|size| size > UNPACKED_BYTES as u128)
    {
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
    Ok(())
}

/// The sheet, and the row in it, that look most like the header.
fn choose_sheet(
    workbook: &mut Workbook,
    wanted: Option<&str>,
    sink: &dyn Sink,
) -> Result<(String, u64)> {
    let sheets = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    let all: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    let listed = |names: Vec<&String>| {
        names
            .into_iter()
            .map(|name| quoted(name))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut candidates = Vec::new();
    for name in all
        .iter()
        .filter(|name| wanted.is_none_or(|wanted| fold(wanted) == fold(name)))
    {
        let (mut best, mut seen) = (((0, 0), 0), 0);
        for_each_row(workbook, name, |row, cells| {
            let score = header_score(cells.iter().map(String::as_str), sink);
            if score > best.0 {
                best = (score, row);
            }
            seen += 1;
            Ok(seen < HEADER_SEARCH_ROWS)
        })?;
        candidates.push((best, name));
    }
    candidates.sort_by_key(|((score, _), _)| std::cmp::Reverse(*score));
    match candidates.as_slice() {
        [] => Err(Error::input(format!(
            "--sheet names no sheet; there are {}",
            listed(all.iter().collect())
        ))),
        [(((_, 0), _), _), ..] => Err(no_rows()),
        [((first, _), a), ((second, _), b), ..] if first.0 == second.0 && first.0 > 0 => {
            Err(Error::input(format!(
                "several sheets could hold the findings ({}); choose one with --sheet NAME",
                listed(vec![a, b])
            )))
        }
        [((_, row), name), ..] => Ok(((*name).clone(), *row)),
    }
}

/// Calls `visit` with each filled row and its number, until it returns false.
fn for_each_row(
    workbook: &mut Workbook,
    sheet: &str,
    mut visit: impl FnMut(u64, &[String]) -> Result<bool>,
) -> Result<()> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut current, mut texts, mut bytes) = (0, Vec::new(), 0);
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let (row, column) = (
            u64::from(cell.get_position().0) + 1,
            cell.get_position().1 as usize,
        );
        let text = cell_text(cell.get_value());
        if text.is_empty() {
            continue;
        }
        if row != current {
            if !texts.is_empty() && !visit(current, &texts)? {
                return Ok(());
            }
            (current, bytes) = (row, 0);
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
    if texts.is_empty() {
        Ok(())
    } else {
        visit(current, &texts).map(drop)
    }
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
