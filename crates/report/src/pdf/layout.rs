//! Flows a document onto A4 pages.

use probative_core::text::excerpt;

use super::fonts::{Fonts, Glyph};
use super::text::{Colour, TextStyle, width, wrap};
use crate::document::{Block, Document};
use crate::drawing::draw;
use crate::drawing::shapes::{self, Anchor, At, Drawing, Ink, Shape, WIDE};

pub(super) const PAGE: At = (595.0, 842.0);
pub(super) const MARGIN: f32 = 50.0;
pub(super) const ROOM: f32 = PAGE.0 - 2.0 * MARGIN;
const BOTTOM: f32 = PAGE.1 - 60.0;
pub(super) const GAP: f32 = 7.0;
/// A heading is not left at the foot of a page with less than this under it.
const KEPT_WITH_HEADING: f32 = 70.0;

pub(super) const INK: Colour = [27, 33, 41];
pub(super) const MUTED: Colour = [89, 99, 111];
pub(super) const GRID: Colour = [220, 225, 231];
const ACCENT: Colour = [11, 95, 179];

const TITLE: TextStyle = TextStyle {
    size: 17.0,
    is_bold: true,
    colour: INK,
};
const HEADING: TextStyle = TextStyle {
    size: 11.0,
    is_bold: true,
    colour: INK,
};
const SUMMARY: TextStyle = TextStyle {
    size: 10.0,
    is_bold: false,
    colour: INK,
};
const BODY: TextStyle = TextStyle {
    size: 8.5,
    is_bold: false,
    colour: INK,
};
const NOTE: TextStyle = TextStyle {
    size: 7.5,
    is_bold: false,
    colour: MUTED,
};

pub(super) enum Mark {
    Text {
        at: At,
        glyphs: Vec<Glyph>,
        size: f32,
        colour: Colour,
    },
    Line {
        points: Vec<At>,
        colour: Colour,
        width: f32,
        is_dashed: bool,
    },
    Area {
        corners: Vec<At>,
        colour: Colour,
    },
}

pub(super) struct Layout<'a> {
    pub fonts: Fonts<'a>,
    full_pages: Vec<Vec<Mark>>,
    pub marks: Vec<Mark>,
    /// How far down this page is filled.
    pub y: f32,
}

const CHART_SCALE: f32 = ROOM / WIDE;

impl<'a> Layout<'a> {
    /// The marks of each page, and the fonts, which know by then what they could not show.
    pub fn of(document: &Document, fonts: Fonts<'a>) -> (Vec<Vec<Mark>>, Fonts<'a>) {
        let mut layout = Self {
            fonts,
            full_pages: Vec::new(),
            marks: Vec::new(),
            y: MARGIN,
        };
        layout.paragraph(&document.title, TITLE, None);
        for block in document.opening_blocks() {
            layout.block(&block);
        }
        for sentence in &document.summary {
            layout.paragraph(sentence, SUMMARY, Some("•"));
        }
        if let Some(chart) = &document.lead {
            layout.y += GAP;
            layout.chart(draw(chart, WIDE));
        }
        for section in &document.sections {
            layout.y += 2.0 * GAP;
            let chart_height = if let Some(Block::Chart(chart)) = section.blocks.first() {
                draw(chart, WIDE).height * CHART_SCALE
            } else {
                0.0
            };
            layout.make_room(KEPT_WITH_HEADING + chart_height);
            layout.paragraph(&section.title, HEADING, None);
            for block in &section.blocks {
                layout.block(block);
            }
        }
        if let Some(warning) = layout.fonts.warning() {
            layout.paragraph(&warning, NOTE, None);
        }
        layout.numbered(&excerpt(&document.title, 80))
    }

    fn numbered(mut self, title: &str) -> (Vec<Vec<Mark>>, Fonts<'a>) {
        let mut pages = std::mem::take(&mut self.full_pages);
        pages.push(std::mem::take(&mut self.marks));
        let total = pages.len();
        for (number, page) in (1..).zip(&mut pages) {
            self.label((MARGIN, PAGE.1 - 32.0), title, NOTE, Anchor::Start);
            self.label(
                (MARGIN + ROOM, PAGE.1 - 32.0),
                &format!("Page {number} of {total}"),
                NOTE,
                Anchor::End,
            );
            page.append(&mut self.marks);
        }
        (pages, self.fonts)
    }

    /// Turns the page unless `height` fits on this one. Returns whether it did.
    pub fn make_room(&mut self, height: f32) -> bool {
        let is_full = self.y + height > BOTTOM && !self.marks.is_empty();
        if is_full {
            self.full_pages.push(std::mem::take(&mut self.marks));
            self.y = MARGIN;
        }
        is_full
    }

    pub fn put(&mut self, at: At, glyphs: &[Glyph], style: TextStyle) {
        self.marks.push(Mark::Text {
            at,
            glyphs: glyphs.to_vec(),
            size: style.size,
            colour: style.colour,
        });
    }

    fn label(&mut self, (x, y): At, text: &str, style: TextStyle, anchor: Anchor) {
        let glyphs = style.set(text, &mut self.fonts);
        let before = match anchor {
            Anchor::Start => 0.0,
            Anchor::Middle => 0.5,
            Anchor::End => 1.0,
        };
        self.put((x - before * width(&glyphs, style.size), y), &glyphs, style);
    }

    fn paragraph(&mut self, text: &str, style: TextStyle, mut bullet: Option<&str>) {
        let glyphs = style.set(text, &mut self.fonts);
        let indent = if bullet.is_some() { 12.0 } else { 0.0 };
        for line in wrap(&glyphs, style.size, ROOM - indent) {
            self.make_room(style.line_height());
            if let Some(bullet) = bullet.take() {
                self.label((MARGIN, self.y + style.size), bullet, style, Anchor::Start);
            }
            self.put((MARGIN + indent, self.y + style.size), line, style);
            self.y += style.line_height();
        }
        self.y += if indent > 0.0 { GAP / 2.0 } else { GAP };
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Paragraph(text) | Block::Latency(text) => self.paragraph(text, BODY, None),
            Block::List(items) => {
                for item in items {
                    self.paragraph(item, BODY, Some("•"));
                }
            }
            Block::Table(table) => self.table(table),
            Block::Chart(chart) => self.chart(draw(chart, WIDE)),
        }
    }

    fn chart(&mut self, drawing: Drawing) {
        self.make_room(drawing.height * CHART_SCALE + 3.0 * NOTE.line_height());
        let top = self.y;
        let place = |(x, y): At| (MARGIN + x * CHART_SCALE, top + y * CHART_SCALE);
        let colour = |ink: Ink| match ink {
            Ink::Text => INK,
            Ink::Muted => MUTED,
            Ink::Grid => GRID,
            Ink::Accent => ACCENT,
        };
        for shape in drawing.shapes {
            match shape {
                Shape::Line {
                    points,
                    ink,
                    is_dashed,
                } => {
                    let width = if ink == Ink::Grid { 0.6 } else { 1.1 };
                    self.marks.push(Mark::Line {
                        points: points.into_iter().map(place).collect(),
                        colour: colour(ink),
                        width,
                        is_dashed,
                    });
                }
                Shape::Mark { corners, ink } => self.marks.push(Mark::Area {
                    corners: corners.into_iter().map(place).collect(),
                    colour: colour(ink),
                }),
                Shape::Shade { corners, strength } => {
                    let colour =
                        ACCENT.map(|full| (255.0 - (255.0 - f32::from(full)) * strength) as u8);
                    self.marks.push(Mark::Area {
                        corners: corners.into_iter().map(place).collect(),
                        colour,
                    });
                }
                Shape::Text {
                    at,
                    text,
                    anchor,
                    ink,
                } => {
                    // The font is wider than a screen's, so it is set a little smaller.
                    let style = TextStyle {
                        size: shapes::TEXT_SIZE * CHART_SCALE * 0.9,
                        is_bold: false,
                        colour: colour(ink),
                    };
                    self.label(place(at), &text, style, anchor);
                }
            }
        }
        self.y += drawing.height * CHART_SCALE + 2.0;
        self.paragraph(&drawing.caption, NOTE, None);
    }
}
