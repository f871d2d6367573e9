//! Shares with their intervals, a row for each series under each measure.

use std::ops::Range;

use probative_core::Figure;
use probative_core::text::count;

use super::shapes::{Anchor, Drawing, Ink, LINE, Marker, WIDE};
use crate::chart::Series;
use crate::words::{self, percent};

const TICKS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];
/// The height of the strip that an interval is drawn in.
const STRIP: f32 = 19.0;
/// The gap under a stacked row, which ties its interval to the name above and not to the next.
const STACK_GAP: f32 = 5.0;
/// The room for a value with its sample size.
const VALUE_ROOM: f32 = 150.0;
const NAME_ROOM: f32 = 180.0;

/// A drawing that grows downwards, a row at a time.
struct Rows {
    drawing: Drawing,
    /// Where 0% and 100% are.
    axis: Range<f32>,
    /// On a phone, the name and the value stand above the interval and not beside it.
    is_stacked: bool,
}

impl Rows {
    fn new(width: f32) -> Self {
        let is_stacked = width < WIDE;
        let axis = if is_stacked {
            12.0..width - 18.0
        } else {
            NAME_ROOM + 12.0..width - VALUE_ROOM - 14.0
        };
        let caption = "Each figure with its 95% interval.".to_owned();
        Self {
            drawing: Drawing::new(width, 0.0, caption),
            axis,
            is_stacked,
        }
    }

    fn x(&self, share: f64) -> f32 {
        self.axis.start + (self.axis.end - self.axis.start) * share as f32
    }

    fn heading(&mut self, measure: &str) {
        let at = (0.0, self.drawing.height + 18.0);
        self.drawing.text(at, measure, Anchor::Start, Ink::Text);
        self.drawing.height += 24.0;
    }

    /// Writes a series' name, and returns its height.
    fn name(&mut self, name: &str, foot: f32) -> f32 {
        let (x, room, anchor) = if self.is_stacked {
            (
                self.axis.start,
                self.drawing.width - VALUE_ROOM,
                Anchor::Start,
            )
        } else {
            (NAME_ROOM, NAME_ROOM, Anchor::End)
        };
        self.drawing
            .wrapped((x, foot), name, room, anchor, Ink::Muted)
    }

    fn value(&mut self, value: f64, n: u64, foot: f32) {
        let (x, anchor) = if self.is_stacked {
            (self.axis.end, Anchor::End)
        } else {
            (self.axis.end + 14.0, Anchor::Start)
        };
        let text = format!("{}, n = {}", percent(value), count(n));
        self.drawing.text((x, foot), text, anchor, Ink::Text);
    }

    /// Draws a figure's mark on its interval, or says why it has none. Returns the height of that.
    fn strip(&mut self, index: usize, figure: &Figure, top: f32) -> f32 {
        let middle = top + STRIP / 2.0;
        let Some(value) = figure.value() else {
            let at = (self.axis.start, middle + 4.0);
            let room = self.drawing.width - self.axis.start;
            let reason = words::absence(figure);
            let height = self
                .drawing
                .wrapped(at, &reason, room, Anchor::Start, Ink::Muted);
            return height + STRIP - LINE;
        };
        for x in TICKS.map(|tick| self.x(tick)) {
            self.drawing
                .line([(x, top), (x, top + STRIP)], Ink::Grid, false);
        }
        let ink = if index == 0 { Ink::Accent } else { Ink::Muted };
        if let Some(interval) = figure.widest_interval() {
            let ends = interval.map(|end| (self.x(end), middle));
            self.drawing.line(ends, ink, false);
        }
        let at = (self.x(value), middle);
        self.drawing.mark(at, Marker::of_series(index), ink);
        STRIP
    }

    fn row(&mut self, index: usize, name: &str, figure: &Figure) {
        let top = self.drawing.height;
        let foot = top + STRIP / 2.0 + 4.0;
        let name_height = self.name(name, foot) + STRIP - LINE;
        if let Some(value) = figure.value() {
            self.value(value, figure.n(), foot);
        }
        let height = if self.is_stacked {
            name_height + self.strip(index, figure, top + name_height) + STACK_GAP
        } else {
            name_height.max(self.strip(index, figure, top))
        };
        self.drawing.height += height;
    }

    fn with_axis(mut self) -> Drawing {
        for tick in TICKS {
            let at = (self.x(tick), self.drawing.height + 16.0);
            let label = format!("{:.0}%", tick * 100.0);
            self.drawing.text(at, label, Anchor::Middle, Ink::Muted);
        }
        self.drawing.height += 22.0;
        self.drawing
    }
}

pub(super) fn intervals(width: f32, measures: &[String], series: &[Series]) -> Drawing {
    let mut rows = Rows::new(width);
    for (at, measure) in measures.iter().enumerate() {
        rows.heading(measure);
        for (index, series) in series.iter().enumerate() {
            if let Some(figure) = series.figures.get(at) {
                rows.row(index, &series.name, figure);
            }
        }
    }
    rows.with_axis()
}
