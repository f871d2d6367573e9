//! Lays a chart out as lines, marks and text, once for the page and the PDF.
//!
//! Series differ in the shape of their marks and are labelled directly, so nothing depends on colour.

mod quantities;

use probative_core::text::{count, excerpt};

use crate::{Chart, Point, Series, Unit, words};

pub(crate) const WIDTH: f32 = 680.0;
pub(crate) const TEXT_SIZE: f32 = 12.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Ink {
    Text,
    Muted,
    Grid,
    Accent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

pub(crate) type At = (f32, f32);

pub(crate) enum Shape {
    Line {
        points: Vec<At>,
        ink: Ink,
        is_dashed: bool,
    },
    /// A filled polygon.
    Mark { corners: Vec<At>, ink: Ink },
    /// A polygon tinted with the accent, from 0 to 1.
    Shade { corners: Vec<At>, strength: f32 },
    Text {
        at: At,
        text: String,
        anchor: Anchor,
        ink: Ink,
    },
}

pub(crate) struct Drawing {
    pub height: f32,
    /// What it shows, as its caption and for those who cannot see it.
    pub caption: String,
    pub shapes: Vec<Shape>,
}

impl Drawing {
    fn line(&mut self, points: impl Into<Vec<At>>, ink: Ink, is_dashed: bool) {
        self.shapes.push(Shape::Line {
            points: points.into(),
            ink,
            is_dashed,
        });
    }

    fn text(&mut self, at: At, text: impl Into<String>, anchor: Anchor, ink: Ink) {
        self.shapes.push(Shape::Text {
            at,
            text: text.into(),
            anchor,
            ink,
        });
    }

    /// A circle for the first series, then a square, a triangle and so on.
    fn mark(&mut self, (x, y): At, series: usize, ink: Ink) {
        let (sides, radius, turn) =
            [(16, 4.5, 0.0), (4, 5.2, 0.5), (3, 5.8, 0.0), (4, 5.5, 0.0)][series % 4];
        let corner = |side: u8| {
            let angle = (f32::from(side) + turn) / f32::from(sides) * std::f32::consts::TAU;
            (x + radius * angle.sin(), y - radius * angle.cos())
        };
        self.shapes.push(Shape::Mark {
            corners: (0..sides).map(corner).collect(),
            ink,
        });
    }
}

pub(crate) fn draw(chart: &Chart) -> Drawing {
    match chart {
        Chart::Intervals { measures, series } => intervals(measures, series),
        Chart::Timeline {
            label,
            points,
            marked,
        } => quantities::timeline(label, points, *marked),
        Chart::Bars { label, bars } => quantities::bars(label, bars),
        Chart::Matrix {
            caption,
            columns,
            rows,
        } => matrix(caption, columns, rows),
        Chart::Reliability { points, answers } => {
            let caption = format!(
                "How often the agent was right at each level of confidence, with 95% intervals (n = {}). On the dashed line, confidence is honest.",
                count(*answers)
            );
            let mut plot = Plot::new(caption, ["Stated confidence", "Share right"], 1.0);
            let diagonal = [plot.at(0.0, 0.0), plot.at(1.0, 1.0)];
            plot.drawing.line(diagonal, Ink::Muted, true);
            plot.with(points)
        }
        Chart::TradeOff {
            points,
            limit,
            attacks,
        } => {
            let caption = format!(
                "Each threshold's share of the queue closed, against the share of attacks that it closes (n = {}). A whisker ends at the 95% bound.",
                count(*attacks)
            );
            let highest = points
                .iter()
                .map(|point| point.y_range[1])
                .fold(*limit * 1.2, f64::max);
            let top = [0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75]
                .into_iter()
                .find(|top| highest <= *top)
                .unwrap_or(1.0);
            let mut plot = Plot::new(
                caption,
                ["Share of the queue closed", "Attacks missed"],
                top,
            );
            let [left, right] = [plot.at(0.0, *limit), plot.at(1.0, *limit)];
            plot.drawing.line([left, right], Ink::Muted, true);
            plot.drawing.text(
                (left.0 + 6.0, left.1 - 6.0),
                format!("limit {}", words::percent(*limit)),
                Anchor::Start,
                Ink::Muted,
            );
            plot.with(points)
        }
    }
}

fn intervals(measures: &[String], series: &[Series]) -> Drawing {
    const ROW: f32 = 19.0;
    const LEFT: f32 = 170.0;
    const RIGHT: f32 = 540.0;
    let x = |share: f64| LEFT + (RIGHT - LEFT) * share as f32;
    let block = ROW * (series.len() + 1) as f32 + 6.0;
    let bottom = block * measures.len() as f32;
    let mut drawing = Drawing {
        height: bottom + 22.0,
        caption: "Each figure with its 95% interval.".to_owned(),
        shapes: Vec::new(),
    };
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
        for (index, (name, figure)) in series
            .iter()
            .filter_map(|series| Some((&series.name, series.figures.get(at)?)))
            .enumerate()
        {
            let (y, ink) = (
                top + ROW * (index + 1) as f32 - 4.0,
                if index == 0 { Ink::Accent } else { Ink::Muted },
            );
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
            drawing.mark((x(value), y), index, ink);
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

fn matrix(caption: &str, columns: &[String], rows: &[(String, Vec<u64>)]) -> Drawing {
    const LEFT: f32 = 210.0;
    const ROW: f32 = 34.0;
    let width = ((WIDTH - LEFT) / columns.len().max(1) as f32).min(140.0);
    let mut drawing = Drawing {
        height: 26.0 + ROW * (rows.len() + 1) as f32,
        caption: caption.to_owned(),
        shapes: Vec::new(),
    };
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
        let (top, total) = (52.0 + ROW * row as f32, counts.iter().sum::<u64>());
        drawing.text(
            (LEFT - 10.0, top + 21.0),
            format!("{name}, n = {}", count(total)),
            Anchor::End,
            Ink::Muted,
        );
        for (at, n) in counts.iter().enumerate() {
            let (left, share) = (LEFT + width * at as f32, *n as f64 / total.max(1) as f64);
            let (right, bottom) = (left + width - 2.0, top + ROW - 2.0);
            let corners = vec![(left, top), (right, top), (right, bottom), (left, bottom)];
            drawing.shapes.push(Shape::Shade {
                corners,
                strength: 0.04 + 0.42 * share as f32,
            });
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

/// Two axes of shares. The upright one ends at `top`.
struct Plot {
    drawing: Drawing,
    top: f64,
}

impl Plot {
    const CORNERS: (At, At) = ((56.0, 240.0), (WIDTH - 24.0, 30.0));

    fn new(caption: String, [across, upright]: [&str; 2], top: f64) -> Self {
        let mut plot = Self {
            drawing: Drawing {
                height: 284.0,
                caption,
                shapes: Vec::new(),
            },
            top,
        };
        for step in (0..=5).map(|fifth| f64::from(fifth) / 5.0) {
            let (foot, head, left, right) = (
                plot.at(step, 0.0),
                plot.at(step, top),
                plot.at(0.0, step * top),
                plot.at(1.0, step * top),
            );
            plot.drawing.line([foot, head], Ink::Grid, false);
            plot.drawing.line([left, right], Ink::Grid, false);
            plot.drawing.text(
                (foot.0, foot.1 + 18.0),
                format!("{:.0}%", step * 100.0),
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
            across,
            Anchor::Middle,
            Ink::Text,
        );
        plot.drawing
            .text((0.0, 14.0), upright, Anchor::Start, Ink::Text);
        plot
    }

    fn at(&self, x: f64, y: f64) -> At {
        let ((left, bottom), (right, top)) = Self::CORNERS;
        (
            left + (right - left) * x as f32,
            bottom + (top - bottom) * (y / self.top).min(1.0) as f32,
        )
    }

    fn with(mut self, points: &[Point]) -> Drawing {
        let curve: Vec<At> = points
            .iter()
            .map(|point| self.at(point.x, point.y))
            .collect();
        self.drawing.line(curve.clone(), Ink::Accent, false);
        for (point, at) in points.iter().zip(&curve) {
            let whisker = point.y_range.map(|y| self.at(point.x, y));
            self.drawing.line(whisker, Ink::Muted, false);
            self.drawing.mark(*at, 0, Ink::Accent);
        }
        for (label, (x, y)) in points
            .iter()
            .zip(curve)
            .filter_map(|(point, at)| Some((point.label.as_ref()?, at)))
        {
            // Above the limit's line and to the left, where a curve that keeps within it leaves room.
            let (anchor, side) = if x > 200.0 {
                (Anchor::End, -1.0)
            } else {
                (Anchor::Start, 1.0)
            };
            let label_at = (x + 24.0 * side, (y - 64.0).max(44.0));
            self.drawing.line(
                [(x, y), (label_at.0 - 3.0 * side, label_at.1 + 2.0)],
                Ink::Text,
                false,
            );
            self.drawing.mark((x, y), 3, Ink::Text);
            self.drawing.text(label_at, label, anchor, Ink::Text);
        }
        self.drawing
    }
}
