//! Shares over time.

use super::shapes::{Anchor, At, Drawing, Ink, Marker};
use crate::chart::Curve;
use crate::words::percent;

const LEFT: f32 = 56.0;
const TOP: f32 = 32.0;
const BOTTOM: f32 = 182.0;
const TOPS: [f64; 6] = [0.02, 0.05, 0.1, 0.2, 0.4, 0.6];

fn date(seconds: f64) -> String {
    let time = jiff::Timestamp::from_second(seconds as i64).unwrap_or_default();
    time.strftime("%F").to_string()
}

pub(super) fn course(
    width: f32,
    label: &str,
    curves: &[Curve],
    limit: Option<f64>,
    marks: &[f64],
) -> Drawing {
    let right = width - 24.0;
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let times = || points().map(|(time, _)| *time).chain(marks.iter().copied());
    let first = times().reduce(f64::min).unwrap_or(0.0);
    let last = times().fold(first + 1.0, f64::max);
    let highest = points()
        .map(|(_, share)| *share)
        .fold(limit.unwrap_or(0.0) * 1.2, f64::max);
    let top = TOPS.into_iter().find(|top| highest <= *top).unwrap_or(1.0);
    let x = |time: f64| LEFT + (right - LEFT) * ((time - first) / (last - first)) as f32;
    let y = |share: f64| BOTTOM + (TOP - BOTTOM) * (share / top) as f32;

    let mut drawing = Drawing::new(width, BOTTOM + 36.0, label.to_owned());
    for share in [0.0, top / 2.0, top] {
        drawing.line([(LEFT, y(share)), (right, y(share))], Ink::Grid, false);
        drawing.text(
            (LEFT - 8.0, y(share) + 4.0),
            percent(share),
            Anchor::End,
            Ink::Muted,
        );
    }
    for (time, anchor) in [(first, Anchor::Start), (last, Anchor::End)] {
        drawing.text((x(time), BOTTOM + 28.0), date(time), anchor, Ink::Muted);
    }
    for time in marks {
        drawing.line(
            [(x(*time), BOTTOM + 3.0), (x(*time), BOTTOM + 12.0)],
            Ink::Text,
            false,
        );
    }
    if let Some(limit) = limit {
        drawing.line([(LEFT, y(limit)), (right, y(limit))], Ink::Muted, true);
        drawing.text(
            (LEFT + 6.0, y(limit) - 6.0),
            format!("limit {}", percent(limit)),
            Anchor::Start,
            Ink::Muted,
        );
    }
    for (index, curve) in curves.iter().enumerate() {
        let ink = if index == 0 { Ink::Accent } else { Ink::Text };
        let marker = Marker::of_series(index);
        let line: Vec<At> = curve
            .points
            .iter()
            .map(|(time, share)| (x(*time), y(*share)))
            .collect();
        for at in &line {
            drawing.mark(*at, marker, ink);
        }
        if line.len() > 1 {
            drawing.line(line, ink, false);
        }
        let key = LEFT + 6.0 + 110.0 * index as f32;
        drawing.mark((key, 10.0), marker, ink);
        drawing.text((key + 12.0, 14.0), &curve.name, Anchor::Start, Ink::Text);
    }
    drawing
}
