//! Tables that fit the page's width, and repeat their header after a break.

use probative_core::text::excerpt;

use super::fonts::Glyph;
use super::layout::{GAP, GRID, INK, Layout, MARGIN, MUTED, Mark, ROOM};
use super::text::{Colour, TextStyle, widest_word, width, wrap};
use crate::document::{Cell, Table};

const HEADER: TextStyle = TextStyle {
    size: 7.5,
    is_bold: true,
    colour: INK,
};
const CELL: TextStyle = TextStyle {
    size: 8.0,
    is_bold: false,
    colour: INK,
};
const SMALL: TextStyle = TextStyle {
    size: 6.5,
    is_bold: false,
    colour: MUTED,
};
const PADDING: f32 = 5.0;
/// A row must fit on a page.
const LONGEST_CELL: usize = 400;
/// No one word may claim more of the page's width than this.
const WIDEST_WORD: f32 = ROOM / 3.0;

struct SetText {
    glyphs: Vec<Glyph>,
    style: TextStyle,
}

/// A cell's texts, one under another.
struct SetCell(Vec<SetText>);

impl SetCell {
    fn widest(&self, measure: fn(&[Glyph], f32) -> f32) -> f32 {
        let widths = self
            .0
            .iter()
            .map(|text| measure(&text.glyphs, text.style.size));
        widths.fold(0.0, f32::max) + 2.0 * PADDING
    }

    fn lines(&self, room: f32) -> impl Iterator<Item = (&[Glyph], TextStyle)> {
        self.0.iter().flat_map(move |text| {
            let lines = wrap(&text.glyphs, text.style.size, room - 2.0 * PADDING);
            lines.into_iter().map(|line| (line, text.style))
        })
    }

    fn height(&self, room: f32) -> f32 {
        self.lines(room).map(|(_, style)| style.line_height()).sum()
    }
}

struct Column {
    width: f32,
    is_right_aligned: bool,
}

/// How much width a column asks for.
struct Demand {
    /// The width of its widest word.
    least: f32,
    /// How much more it would take to wrap no line.
    wish: f32,
}

fn demand(rows: &[Vec<SetCell>], column: usize) -> Demand {
    let widest = |measure| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.widest(measure)).fold(0.0, f32::max)
    };
    let least = widest(widest_word).min(WIDEST_WORD);
    Demand {
        least,
        wish: widest(width) - least,
    }
}

/// Every column gets its widest word, and what room is left goes to those that would like more.
fn column_widths(rows: &[Vec<SetCell>], columns: usize) -> Vec<f32> {
    let demands: Vec<Demand> = (0..columns).map(|column| demand(rows, column)).collect();
    let least: f32 = demands.iter().map(|demand| demand.least).sum();
    if least >= ROOM {
        return demands
            .iter()
            .map(|demand| demand.least * ROOM / least)
            .collect();
    }
    // The smaller wishes are met first, so that one long text does not wrap every figure beside it.
    let mut by_wish: Vec<usize> = (0..columns).collect();
    by_wish.sort_by(|a, b| demands[*a].wish.total_cmp(&demands[*b].wish));
    let mut widths = vec![0.0; columns];
    let mut spare = ROOM - least;
    for (served, column) in by_wish.into_iter().enumerate() {
        let extra = demands[column].wish.min(spare / (columns - served) as f32);
        widths[column] = demands[column].least + extra;
        spare -= extra;
    }
    let air = (spare / columns as f32).min(4.0 * PADDING);
    widths.into_iter().map(|width| width + air).collect()
}

fn height(row: &[SetCell], columns: &[Column]) -> f32 {
    let heights = row
        .iter()
        .zip(columns)
        .map(|(cell, column)| cell.height(column.width));
    heights.fold(0.0, f32::max) + PADDING
}

impl Layout<'_> {
    fn set_text(&mut self, text: &str, style: TextStyle) -> SetText {
        let glyphs = style.set(&excerpt(text, LONGEST_CELL), &mut self.fonts);
        SetText { glyphs, style }
    }

    fn set_cell(&mut self, cell: &Cell) -> SetCell {
        let (main, small) = cell.lines();
        let mut texts = vec![self.set_text(&main, CELL)];
        if let Some(small) = small {
            texts.push(self.set_text(&small, SMALL));
        }
        SetCell(texts)
    }

    pub fn table(&mut self, table: &Table) {
        let mut header = Vec::new();
        for name in &table.header {
            header.push(SetCell(vec![self.set_text(name, HEADER)]));
        }
        let mut rows = vec![header];
        for row in &table.rows {
            rows.push(row.iter().map(|cell| self.set_cell(cell)).collect());
        }
        let widths = column_widths(&rows, table.header.len());
        let mut columns = Vec::new();
        for (at, width) in widths.into_iter().enumerate() {
            columns.push(Column {
                width,
                is_right_aligned: table.is_counts(at),
            });
        }
        let [header, body @ ..] = &rows[..] else {
            return;
        };
        self.make_room(rows.iter().take(4).map(|row| height(row, &columns)).sum());
        self.row(header, &columns, MUTED);
        for row in body {
            if self.make_room(height(row, &columns)) {
                self.row(header, &columns, MUTED);
            }
            self.row(row, &columns, GRID);
        }
        self.y += 1.5 * GAP;
    }

    /// Sets a row, with a line of the colour `rule` under it.
    fn row(&mut self, row: &[SetCell], columns: &[Column], rule: Colour) {
        let top = self.y;
        let mut left = MARGIN;
        self.y += height(row, columns);
        for (cell, column) in row.iter().zip(columns) {
            let mut y = top + PADDING / 2.0;
            for (line, style) in cell.lines(column.width) {
                let x = if column.is_right_aligned {
                    left + column.width - PADDING - width(line, style.size)
                } else {
                    left + PADDING
                };
                self.put((x, y + style.size), line, style);
                y += style.line_height();
            }
            left += column.width;
        }
        self.marks.push(Mark::Line {
            points: vec![(MARGIN, self.y), (left, self.y)],
            colour: rule,
            width: 0.5,
            is_dashed: false,
        });
    }
}
