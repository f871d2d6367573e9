//! Tables that fit the page's width, and repeat their header after a break.

use super::fonts::Glyph;
use super::layout::{Colour, GAP, GRID, INK, Layout, MARGIN, MUTED, Mark, ROOM};
use super::text::{Type, widest_word, width, wrap};
use crate::Table;

const HEADER: Type = Type {
    size: 7.5,
    is_bold: true,
    colour: INK,
};
const CELL: Type = Type {
    size: 8.0,
    is_bold: false,
    colour: INK,
};
const SMALL: Type = Type {
    size: 6.5,
    is_bold: false,
    colour: MUTED,
};
const PADDING: f32 = 5.0;
/// A row must fit on a page.
const LONGEST_CELL: usize = 400;
/// No one word may claim more of the page's width than this.
const WIDEST_WORD: f32 = ROOM / 3.0;

/// A cell's texts, one under another.
struct SetCell(Vec<(Vec<Glyph>, Type)>);

impl SetCell {
    fn widest(&self, measure: fn(&[Glyph], f32) -> f32) -> f32 {
        self.0
            .iter()
            .map(|(glyphs, style)| measure(glyphs, style.size))
            .fold(0.0, f32::max)
            + 2.0 * PADDING
    }

    fn lines(&self, room: f32) -> impl Iterator<Item = (&[Glyph], Type)> {
        self.0.iter().flat_map(move |(glyphs, style)| {
            wrap(glyphs, style.size, room - 2.0 * PADDING)
                .into_iter()
                .map(|line| (line, *style))
        })
    }
}

/// Every column gets its widest word, and what room is left goes to those that would like more.
fn column_widths(rows: &[Vec<SetCell>], columns: usize) -> Vec<f32> {
    let widest = |column: usize, measure| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.widest(measure))
            .fold(0.0, f32::max)
    };
    let needs: Vec<(f32, f32)> = (0..columns)
        .map(|column| {
            (
                widest(column, widest_word).min(WIDEST_WORD),
                widest(column, width),
            )
        })
        .collect();
    let least: f32 = needs.iter().map(|(least, _)| least).sum();
    if least >= ROOM {
        return needs
            .iter()
            .map(|(needed, _)| needed * ROOM / least)
            .collect();
    }
    // The smaller wishes are met first, so that one long text does not wrap every figure beside it.
    let mut by_wish: Vec<usize> = (0..columns).collect();
    by_wish.sort_by(|a, b| (needs[*a].1 - needs[*a].0).total_cmp(&(needs[*b].1 - needs[*b].0)));
    let (mut widths, mut spare) = (vec![0.0; columns], ROOM - least);
    for (served, column) in by_wish.into_iter().enumerate() {
        let extra = (needs[column].1 - needs[column].0).min(spare / (columns - served) as f32);
        widths[column] = needs[column].0 + extra;
        spare -= extra;
    }
    let air = (spare / columns as f32).min(4.0 * PADDING);
    widths.into_iter().map(|width| width + air).collect()
}

fn height(row: &[SetCell], widths: &[f32]) -> f32 {
    row.iter()
        .zip(widths)
        .map(|(cell, room)| {
            cell.lines(*room)
                .map(|(_, style)| style.line_height())
                .sum()
        })
        .fold(0.0, f32::max)
        + PADDING
}

impl Layout<'_> {
    pub fn table(&mut self, table: &Table) {
        let mut set = |text: &str, style: Type| {
            (
                style.set(
                    &probative_core::text::excerpt(text, LONGEST_CELL),
                    &mut self.fonts,
                ),
                style,
            )
        };
        let mut rows = vec![
            table
                .header
                .iter()
                .map(|name| SetCell(vec![set(name, HEADER)]))
                .collect::<Vec<_>>(),
        ];
        for row in &table.rows {
            let cell = |cell: &crate::Cell| {
                let (main, small) = cell.lines();
                let texts = [
                    Some(set(&main, CELL)),
                    small.map(|small| set(&small, SMALL)),
                ];
                SetCell(texts.into_iter().flatten().collect())
            };
            rows.push(row.iter().map(cell).collect());
        }
        let widths = column_widths(&rows, table.header.len());
        let columns: Vec<(f32, bool)> = widths
            .iter()
            .enumerate()
            .map(|(column, room)| (*room, table.is_counts(column)))
            .collect();
        let [header, body @ ..] = &rows[..] else {
            return;
        };
        self.make_room(rows.iter().take(4).map(|row| height(row, &widths)).sum());
        self.row(header, &columns, MUTED);
        for row in body {
            if self.make_room(height(row, &widths)) {
                self.row(header, &columns, MUTED);
            }
            self.row(row, &columns, GRID);
        }
        self.y += 1.5 * GAP;
    }

    /// Each column is its width, and whether it is set to the right.
    fn row(&mut self, row: &[SetCell], columns: &[(f32, bool)], rule: Colour) {
        let (top, mut left) = (self.y, MARGIN);
        self.y += height(
            row,
            &columns.iter().map(|(room, _)| *room).collect::<Vec<_>>(),
        );
        for (cell, (room, is_right)) in row.iter().zip(columns) {
            let mut y = top + PADDING / 2.0;
            for (line, style) in cell.lines(*room) {
                let x = if *is_right {
                    left + room - PADDING - width(line, style.size)
                } else {
                    left + PADDING
                };
                self.put((x, y + style.size), line, style);
                y += style.line_height();
            }
            left += room;
        }
        self.marks.push(Mark::Line {
            points: vec![(MARGIN, self.y), (left, self.y)],
            colour: rule,
            width: 0.5,
            is_dashed: false,
        });
    }
}
