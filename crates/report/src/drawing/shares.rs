//! Charts of shares: figures with their intervals, and a matrix of counts.

use probative_core::text::{count, excerpt};

use super::shapes::{Anchor, Drawing, Ink, Marker, WIDTH};
use crate::chart::Series;
use crate::words::{self, Unit};

pub(super) fn intervals(measures: &[String], series: &[Series]) -> Drawing {
    const ROW: f32 = 19.0;
    const LEFT: f32 = 170.0;
    const RIGHT: f32 = 540.0;
    let x = |share: f64| LEFT + (RIGHT - LEFT) * share as f32;
    let block = ROW * (series.len() + 1) as f32 + 6.0;
    let bottom = block * measures.len() as f32;
    let caption = "Each figure with its 95% interval.".to_owned();
    let mut drawing = Drawing::new(bottom + 22.0, caption);
    for tick in (0..=4).map(|quarter| f64::from(quarter) / 4.0) {
        for top in (0..measures.len()).map(|at| block * at as f32) {
            drawing.line(
                [(x(tick), top + ROW), (x(tick), top + block - 2.0)],
                Ink::Grid,
                false,
            );
        }
        drawing.text(
            (x(tick), bottom + 16.0),
            format!("{:.0}%", tick * 100.0),
            Anchor::Middle,
            Ink::Muted,
        );
    }
    for (at, measure) in measures.iter().enumerate() {
        let top = block * at as f32 + 14.0;
        drawing.text((0.0, top), measure, Anchor::Start, Ink::Text);
        let figures = series
            .iter()
            .filter_map(|series| Some((&series.name, series.figures.get(at)?)));
        for (index, (name, figure)) in figures.enumerate() {
            let y = top + ROW * (index + 1) as f32 - 4.0;
            let ink = if index == 0 { Ink::Accent } else { Ink::Muted };
            drawing.text(
                (LEFT - 12.0, y + 4.0),
                excerpt(name, 19),
                Anchor::End,
                Ink::Muted,
            );
            let Some(value) = figure.value() else {
                drawing.text(
                    (LEFT + 6.0, y + 4.0),
                    excerpt(&words::absence(figure), 70),
                    Anchor::Start,
                    Ink::Muted,
                );
                continue;
            };
            if let Some([lower, upper]) = figure.widest_interval() {
                drawing.line([(x(lower), y), (x(upper), y)], ink, false);
            }
            drawing.mark((x(value), y), Marker::of_series(index), ink);
            drawing.text(
                (RIGHT + 14.0, y + 4.0),
                format!("{}, n = {}", Unit::Percent.show(value), count(figure.n())),
                Anchor::Start,
                Ink::Text,
            );
        }
    }
    drawing
}

pub(super) fn matrix(caption: &str, columns: &[String], rows: &[(String, Vec<u64>)]) -> Drawing {
    const LEFT: f32 = 210.0;
    const ROW: f32 = 34.0;
    let width = ((WIDTH - LEFT) / columns.len().max(1) as f32).min(140.0);
    let height = 26.0 + ROW * (rows.len() + 1) as f32;
    let mut drawing = Drawing::new(height, caption.to_owned());
    for (at, name) in columns.iter().enumerate() {
        let words: Vec<&str> = name.splitn(3, '_').collect();
        for (line, word) in words.iter().rev().enumerate() {
            drawing.text(
                (LEFT + width * (at as f32 + 0.5), 44.0 - 14.0 * line as f32),
                excerpt(word, (width / 7.0) as usize),
                Anchor::Middle,
                Ink::Muted,
            );
        }
    }
    for (row, (name, counts)) in rows.iter().enumerate() {
        let top = 52.0 + ROW * row as f32;
        let total: u64 = counts.iter().sum();
        drawing.text(
            (LEFT - 10.0, top + 21.0),
            format!("{name}, n = {}", count(total)),
            Anchor::End,
            Ink::Muted,
        );
        for (at, n) in counts.iter().enumerate() {
            let left = LEFT + width * at as f32;
            let share = *n as f64 / total.max(1) as f64;
            let strength = 0.04 + 0.42 * share as f32;
            drawing.shade(left..left + width - 2.0, top..top + ROW - 2.0, strength);
            drawing.text(
                (left + width / 2.0, top + 21.0),
                words::percent(share),
                Anchor::Middle,
                Ink::Text,
            );
        }
    }
    drawing
}
