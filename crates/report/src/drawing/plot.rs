//! Curves on two axes of shares.

use probative_core::text::count;

use super::shapes::{Anchor, At, Drawing, Ink, Marker};
use crate::chart::Point;
use crate::words;

const LEFT: f32 = 56.0;
const RIGHT_MARGIN: f32 = 24.0;
const TOP: f32 = 30.0;
const BOTTOM: f32 = 240.0;

/// The axis along the foot, from 0 to 1. Its ticks are in the unit that the tables use.
#[derive(Clone, Copy)]
struct Across {
    title: &'static str,
    tick: fn(f64) -> String,
}

const CONFIDENCE: Across = Across {
    title: "Stated confidence",
    tick: |step| format!("{step:.1}"),
};
const SHARE_CLOSED: Across = Across {
    title: "Share of the queue closed",
    tick: |step| format!("{:.0}%", step * 100.0),
};

pub(super) fn reliability(width: f32, points: &[Point], answers: u64) -> Drawing {
    let caption = format!(
        "How often the agent was right at each level of confidence, with 95% intervals (n = {}). \
         On the dashed line, confidence is honest.",
        count(answers)
    );
    let mut plot = Plot::new(width, caption, CONFIDENCE, "Share right", 1.0);
    let diagonal = [plot.at(0.0, 0.0), plot.at(1.0, 1.0)];
    plot.drawing.line(diagonal, Ink::Muted, true);
    plot.with_curve(points)
}

pub(super) fn trade_off(width: f32, points: &[Point], limit: f64, attacks: u64) -> Drawing {
    let caption = format!(
        "Each threshold's share of the queue closed, against the share of attacks that it closes \
         (n = {}). A whisker ends at the 95% bound.",
        count(attacks)
    );
    let highest = points
        .iter()
        .map(|point| point.y_range[1])
        .fold(limit * 1.2, f64::max);
    let top = [0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75]
        .into_iter()
        .find(|top| highest <= *top)
        .unwrap_or(1.0);
    let mut plot = Plot::new(width, caption, SHARE_CLOSED, "Attacks missed", top);
    let left = plot.at(0.0, limit);
    let right = plot.at(1.0, limit);
    plot.drawing.line([left, right], Ink::Muted, true);
    let label = format!("limit {}", words::percent(limit));
    let label_at = (left.0 + 6.0, left.1 - 6.0);
    plot.drawing
        .text(label_at, label, Anchor::Start, Ink::Muted);
    plot.with_curve(points)
}

/// Two axes of shares. The upright one ends at `top`.
struct Plot {
    drawing: Drawing,
    top: f64,
}

impl Plot {
    fn new(width: f32, caption: String, across: Across, upright: &str, top: f64) -> Self {
        let mut plot = Self {
            drawing: Drawing::new(width, 284.0, caption),
            top,
        };
        for step in (0..=5).map(|fifth| f64::from(fifth) / 5.0) {
            let foot = plot.at(step, 0.0);
            let head = plot.at(step, top);
            let left = plot.at(0.0, step * top);
            let right = plot.at(1.0, step * top);
            plot.drawing.line([foot, head], Ink::Grid, false);
            plot.drawing.line([left, right], Ink::Grid, false);
            plot.drawing.text(
                (foot.0, foot.1 + 18.0),
                (across.tick)(step),
                Anchor::Middle,
                Ink::Muted,
            );
            plot.drawing.text(
                (left.0 - 8.0, left.1 + 4.0),
                format!("{}%", (step * top * 1000.0).round() / 10.0),
                Anchor::End,
                Ink::Muted,
            );
        }
        plot.drawing.text(
            (plot.at(0.5, 0.0).0, 278.0),
            across.title,
            Anchor::Middle,
            Ink::Text,
        );
        plot.drawing
            .text((0.0, 14.0), upright, Anchor::Start, Ink::Text);
        plot
    }

    fn at(&self, x: f64, y: f64) -> At {
        (
            LEFT + (self.drawing.width - RIGHT_MARGIN - LEFT) * x as f32,
            BOTTOM + (TOP - BOTTOM) * (y / self.top).min(1.0) as f32,
        )
    }

    fn with_curve(mut self, points: &[Point]) -> Drawing {
        let curve: Vec<At> = points
            .iter()
            .map(|point| self.at(point.x, point.y))
            .collect();
        self.drawing.line(curve.clone(), Ink::Accent, false);
        for (point, at) in points.iter().zip(&curve) {
            let whisker = point.y_range.map(|y| self.at(point.x, y));
            self.drawing.line(whisker, Ink::Muted, false);
            self.drawing.mark(*at, Marker::CIRCLE, Ink::Accent);
        }
        for (point, at) in points.iter().zip(curve) {
            if let Some(label) = &point.label {
                self.label(at, label);
            }
        }
        self.drawing
    }

    /// A label goes above the limit's line and to the left, where a curve within the limit leaves room.
    fn label(&mut self, (x, y): At, label: &str) {
        let fits_on_left = x > 180.0;
        let anchor = if fits_on_left {
            Anchor::End
        } else {
            Anchor::Start
        };
        let side = if fits_on_left { -1.0 } else { 1.0 };
        let label_at = (x + 24.0 * side, (y - 64.0).max(44.0));
        let pointer_end = (label_at.0 - 3.0 * side, label_at.1 + 2.0);
        self.drawing.line([(x, y), pointer_end], Ink::Text, false);
        self.drawing.mark((x, y), Marker::DIAMOND, Ink::Text);
        self.drawing.text(label_at, label, anchor, Ink::Text);
    }
}
