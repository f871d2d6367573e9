//! Charts of plain quantities, which are not shares.

use probative_core::text::{excerpt, number};

use super::{Anchor, Drawing, Ink, Shape, WIDTH};

fn shade([left, right]: [f32; 2], [top, bottom]: [f32; 2], strength: f32) -> Shape {
    Shape::Shade {
        corners: vec![(left, top), (right, top), (right, bottom), (left, bottom)],
        strength,
    }
}

pub(super) fn timeline(label: &str, points: &[(f64, f64)], marked: [f64; 2]) -> Drawing {
    let caption = format!("{}. The alert's window is shaded.", excerpt(label, 160));
    let (mut drawing, [left, right, top, bottom]) = (
        Drawing {
            height: 150.0,
            caption,
            shapes: Vec::new(),
        },
        [84.0, WIDTH - 16.0, 12.0, 124.0],
    );
    let extent = |start: [f64; 2], values: &mut dyn Iterator<Item = f64>| {
        values.fold(start, |[low, high], value| {
            [low.min(value), high.max(value)]
        })
    };
    let (times, values) = (
        extent(marked, &mut points.iter().map(|point| point.0)),
        extent([0.0, 0.0], &mut points.iter().map(|point| point.1)),
    );
    let share = |value: f64, [low, high]: [f64; 2]| {
        ((value - low) / (high - low).max(f64::MIN_POSITIVE)) as f32
    };
    let (x, y) = (
        |time| left + (right - left) * share(time, times),
        |value| bottom + (top - bottom) * share(value, values),
    );
    drawing
        .shapes
        .push(shade(marked.map(x), [top, bottom], 0.14));
    for value in values {
        drawing.line([(left, y(value)), (right, y(value))], Ink::Grid, false);
        drawing.text(
            (left - 8.0, y(value) + 4.0),
            number(value),
            Anchor::End,
            Ink::Muted,
        );
    }
    for (time, anchor) in times.into_iter().zip([Anchor::Start, Anchor::End]) {
        let of_day = (time as i64).rem_euclid(86_400);
        drawing.text(
            (x(time), bottom + 18.0),
            format!("{:02}:{:02} UTC", of_day / 3600, of_day / 60 % 60),
            anchor,
            Ink::Muted,
        );
    }
    drawing.line(
        points
            .iter()
            .map(|(time, value)| (x(*time), y(*value)))
            .collect::<Vec<_>>(),
        Ink::Accent,
        false,
    );
    drawing
}

pub(super) fn bars(label: &str, bars: &[(String, f64)]) -> Drawing {
    let mut drawing = Drawing {
        height: 22.0 * bars.len() as f32 + 6.0,
        caption: excerpt(label, 160),
        shapes: Vec::new(),
    };
    let (left, longest) = (
        220.0,
        bars.iter()
            .map(|(_, value)| *value)
            .fold(f64::MIN_POSITIVE, f64::max),
    );
    for (row, (name, value)) in bars.iter().enumerate() {
        let (top, end) = (
            22.0 * row as f32 + 4.0,
            left + (WIDTH - left - 80.0) * (value.max(0.0) / longest) as f32,
        );
        drawing
            .shapes
            .push(shade([left, end], [top, top + 15.0], 0.7));
        drawing.text(
            (left - 8.0, top + 12.0),
            excerpt(name, 30),
            Anchor::End,
            Ink::Text,
        );
        drawing.text(
            (end + 6.0, top + 12.0),
            number(*value),
            Anchor::Start,
            Ink::Muted,
        );
    }
    drawing
}
