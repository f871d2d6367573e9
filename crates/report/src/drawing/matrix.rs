//! Counts, each as a share of its row.

use probative_core::text::count;

use super::shapes::{Anchor, Drawing, Ink, WIDE};
use crate::words::percent;

type Row = (String, Vec<u64>);

fn heading((name, counts): &Row) -> String {
    format!("{name}, n = {}", count(counts.iter().sum()))
}

fn shares((_, counts): &Row) -> impl Iterator<Item = f64> {
    let total = counts.iter().sum::<u64>().max(1);
    counts.iter().map(move |n| *n as f64 / total as f64)
}

pub(super) fn matrix(width: f32, caption: &str, columns: &[String], rows: &[Row]) -> Drawing {
    let mut drawing = Drawing::new(width, 0.0, caption.to_owned());
    if width < WIDE {
        as_bars(&mut drawing, columns, rows);
    } else {
        as_grid(&mut drawing, columns, rows);
    }
    drawing
}

fn as_grid(drawing: &mut Drawing, columns: &[String], rows: &[Row]) {
    const LEFT: f32 = 210.0;
    const ROW: f32 = 34.0;
    let width = ((drawing.width - LEFT) / columns.len().max(1) as f32).min(140.0);
    let left_of = |column: usize| LEFT + width * column as f32;
    for (column, name) in columns.iter().enumerate() {
        let at = (left_of(column) + width / 2.0, 14.0);
        let name = name.replace('_', " ");
        let height = drawing.wrapped(at, &name, width, Anchor::Middle, Ink::Muted);
        drawing.height = drawing.height.max(height + 8.0);
    }
    for row in rows {
        let top = drawing.height;
        let foot = top + 21.0;
        drawing.text((LEFT - 10.0, foot), heading(row), Anchor::End, Ink::Muted);
        for (column, share) in shares(row).enumerate() {
            let left = left_of(column);
            let strength = 0.04 + 0.42 * share as f32;
            drawing.shade(left..left + width - 2.0, top..top + ROW - 2.0, strength);
            let at = (left + width / 2.0, foot);
            drawing.text(at, percent(share), Anchor::Middle, Ink::Text);
        }
        drawing.height += ROW;
    }
}

/// A phone has no room for the columns, so each row becomes a few bars.
fn as_bars(drawing: &mut Drawing, columns: &[String], rows: &[Row]) {
    const LEFT: f32 = 165.0;
    let longest = drawing.width - LEFT - 80.0;
    for row in rows {
        let at = (0.0, drawing.height + 18.0);
        drawing.text(at, heading(row), Anchor::Start, Ink::Text);
        drawing.height += 24.0;
        let filled = columns
            .iter()
            .zip(shares(row))
            .filter(|(_, share)| *share > 0.0);
        for (name, share) in filled {
            let top = drawing.height;
            let foot = top + 12.0;
            let end = LEFT + longest * share as f32;
            drawing.shade(LEFT..end, top..top + 15.0, 0.7);
            drawing.text((end + 6.0, foot), percent(share), Anchor::Start, Ink::Text);
            let room = LEFT - 8.0;
            let height = drawing.wrapped((room, foot), name, room, Anchor::End, Ink::Muted);
            drawing.height += height + 4.0;
        }
    }
}
