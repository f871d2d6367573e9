//! Charts of plain quantities, which are not shares.

use probative_core::text::{excerpt, number};

use super::shapes::{Anchor, At, Drawing, Ink};

/// The least and the greatest value on an axis.
struct Extent {
    low: f64,
    high: f64,
}

impl Extent {
    fn include(&mut self, value: f64) {
        self.low = self.low.min(value);
        self.high = self.high.max(value);
    }

    /// How far along the axis a value is, from 0 to 1.
    fn share(&self, value: f64) -> f32 {
        ((value - self.low) / (self.high - self.low).max(f64::MIN_POSITIVE)) as f32
    }
}

fn time_of_day(seconds_since_1970: f64) -> String {
    let seconds = (seconds_since_1970 as i64).rem_euclid(86_400);
    format!("{:02}:{:02} UTC", seconds / 3600, seconds / 60 % 60)
}

pub(super) fn timeline(
    width: f32,
    label: &str,
    points: &[(f64, f64)],
    marked: [f64; 2],
) -> Drawing {
    const LEFT: f32 = 84.0;
    const TOP: f32 = 12.0;
    const BOTTOM: f32 = 124.0;
    let right = width - 8.0;
    let [start, end] = marked;
    let mut times = Extent {
        low: start,
        high: end,
    };
    let mut values = Extent {
        low: 0.0,
        high: 0.0,
    };
    for (time, value) in points {
        times.include(*time);
        values.include(*value);
    }
    let x = |time| LEFT + (right - LEFT) * times.share(time);
    let y = |value| BOTTOM + (TOP - BOTTOM) * values.share(value);

    let caption = format!("{}. The alert's window is shaded.", excerpt(label, 160));
    let mut drawing = Drawing::new(width, 150.0, caption);
    drawing.shade(x(start)..x(end), TOP..BOTTOM, 0.14);
    for value in [values.low, values.high] {
        drawing.line([(LEFT, y(value)), (right, y(value))], Ink::Grid, false);
        let at = (LEFT - 8.0, y(value) + 4.0);
        drawing.text(at, number(value), Anchor::End, Ink::Muted);
    }
    for (time, anchor) in [(times.low, Anchor::Start), (times.high, Anchor::End)] {
        let at = (x(time), BOTTOM + 18.0);
        drawing.text(at, time_of_day(time), anchor, Ink::Muted);
    }
    let curve: Vec<At> = points
        .iter()
        .map(|(time, value)| (x(*time), y(*value)))
        .collect();
    drawing.line(curve, Ink::Accent, false);
    drawing
}

/// Each bar stands under its name, which may be a whole line of a log.
pub(super) fn bars(width: f32, label: &str, bars: &[(String, f64)]) -> Drawing {
    const BAR: f32 = 12.0;
    let mut drawing = Drawing::new(width, 0.0, excerpt(label, 160));
    let longest = bars
        .iter()
        .map(|(_, value)| *value)
        .fold(f64::MIN_POSITIVE, f64::max);
    for (name, value) in bars {
        let name_at = (0.0, drawing.height + 14.0);
        let name_height = drawing.wrapped(name_at, name, width, Anchor::Start, Ink::Text);
        let top = drawing.height + name_height + 4.0;
        let end = (width - 80.0) * (value.max(0.0) / longest) as f32;
        drawing.shade(0.0..end, top..top + BAR, 0.7);
        let value_at = (end + 6.0, top + 10.0);
        drawing.text(value_at, number(*value), Anchor::Start, Ink::Muted);
        drawing.height = top + BAR + 4.0;
    }
    drawing
}
