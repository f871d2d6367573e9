//! The lines, marks and texts of which a drawing is made.

use std::f32::consts::TAU;
use std::ops::Range;

use crate::document::on_one_line;

/// The width of a drawing for a desktop or a sheet of paper.
pub(crate) const WIDE: f32 = 680.0;
/// The width of one for a phone.
pub(crate) const NARROW: f32 = 350.0;
pub(crate) const TEXT_SIZE: f32 = 12.0;
/// The distance between two lines of text.
pub(super) const LINE: f32 = 15.0;
/// The width of a letter in a wide font, on average.
const LETTER: f32 = 7.0;

/// Breaks a text into lines that fit the room. Nothing is cut, since two names may differ only at their ends.
fn lines_within(text: &str, room: f32) -> Vec<String> {
    let text = on_one_line(text);
    let lines = textwrap::wrap(&text, (room / LETTER) as usize);
    lines.into_iter().map(String::from).collect()
}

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

/// A place, as its distances from the left and from the top.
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
    pub width: f32,
    pub height: f32,
    /// What it shows, as its caption and for those who cannot see it.
    pub caption: String,
    pub shapes: Vec<Shape>,
}

/// The outline of a mark, which is a regular polygon.
#[derive(Clone, Copy)]
pub(super) struct Marker {
    sides: u8,
    radius: f32,
    /// How far it is turned from having a corner at the top, as a share of a side.
    turn: f32,
}

impl Marker {
    pub const CIRCLE: Self = Self {
        sides: 16,
        radius: 4.5,
        turn: 0.0,
    };
    const SQUARE: Self = Self {
        sides: 4,
        radius: 5.2,
        turn: 0.5,
    };
    const TRIANGLE: Self = Self {
        sides: 3,
        radius: 5.8,
        turn: 0.0,
    };
    pub const DIAMOND: Self = Self {
        sides: 4,
        radius: 5.5,
        turn: 0.0,
    };

    pub fn of_series(index: usize) -> Self {
        match index % 4 {
            0 => Self::CIRCLE,
            1 => Self::SQUARE,
            2 => Self::TRIANGLE,
            _ => Self::DIAMOND,
        }
    }
}

impl Drawing {
    pub(super) fn new(width: f32, height: f32, caption: String) -> Self {
        Self {
            width,
            height,
            caption,
            shapes: Vec::new(),
        }
    }

    /// Tints a rectangle.
    pub(super) fn shade(&mut self, across: Range<f32>, down: Range<f32>, strength: f32) {
        let corners = vec![
            (across.start, down.start),
            (across.end, down.start),
            (across.end, down.end),
            (across.start, down.end),
        ];
        self.shapes.push(Shape::Shade { corners, strength });
    }

    pub(super) fn line(&mut self, points: impl Into<Vec<At>>, ink: Ink, is_dashed: bool) {
        self.shapes.push(Shape::Line {
            points: points.into(),
            ink,
            is_dashed,
        });
    }

    pub(super) fn text(&mut self, at: At, text: impl Into<String>, anchor: Anchor, ink: Ink) {
        self.shapes.push(Shape::Text {
            at,
            text: text.into(),
            anchor,
            ink,
        });
    }

    /// Writes a text in as many lines as the room takes, and returns their height. `at` is on the first one's foot.
    pub(super) fn wrapped(
        &mut self,
        (x, y): At,
        text: &str,
        room: f32,
        anchor: Anchor,
        ink: Ink,
    ) -> f32 {
        let mut height = 0.0;
        for line in lines_within(text, room) {
            self.text((x, y + height), line, anchor, ink);
            height += LINE;
        }
        height
    }

    pub(super) fn mark(&mut self, (x, y): At, marker: Marker, ink: Ink) {
        let Marker {
            sides,
            radius,
            turn,
        } = marker;
        let corner = |side: u8| {
            let angle = (f32::from(side) + turn) / f32::from(sides) * TAU;
            (x + radius * angle.sin(), y - radius * angle.cos())
        };
        self.shapes.push(Shape::Mark {
            corners: (0..sides).map(corner).collect(),
            ink,
        });
    }
}
