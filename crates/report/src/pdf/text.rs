//! Measuring text and breaking it into lines.

use super::fonts::{Fonts, Glyph};
use crate::document::on_one_line;

const LEADING: f32 = 1.38;

/// Red, green and blue.
pub(super) type Colour = [u8; 3];

/// How a text is set.
#[derive(Clone, Copy)]
pub(super) struct TextStyle {
    pub size: f32,
    pub is_bold: bool,
    pub colour: Colour,
}

impl TextStyle {
    pub fn line_height(self) -> f32 {
        self.size * LEADING
    }

    pub fn set(self, text: &str, fonts: &mut Fonts<'_>) -> Vec<Glyph> {
        on_one_line(text)
            .chars()
            .map(|c| fonts.glyph(c, self.is_bold))
            .collect()
    }
}

pub(super) fn width(glyphs: &[Glyph], size: f32) -> f32 {
    glyphs.iter().map(|glyph| glyph.advance).sum::<f32>() * size
}

pub(super) fn widest_word(glyphs: &[Glyph], size: f32) -> f32 {
    glyphs
        .split(|glyph| glyph.shown == ' ')
        .map(|word| width(word, size))
        .fold(0.0, f32::max)
}

/// Breaks at spaces, and within a word only when it is wider than the line.
pub(super) fn wrap(mut glyphs: &[Glyph], size: f32, room: f32) -> Vec<&[Glyph]> {
    let mut lines = Vec::new();
    while !glyphs.is_empty() {
        let mut used = 0.0;
        let overflow = glyphs.iter().position(|glyph| {
            used += glyph.advance * size;
            used > room + 0.05
        });
        let Some(overflow) = overflow else {
            lines.push(glyphs);
            break;
        };
        let last_space = glyphs[..=overflow]
            .iter()
            .rposition(|glyph| glyph.shown == ' ');
        let end = last_space.unwrap_or(overflow.max(1));
        lines.push(&glyphs[..end]);
        glyphs = match last_space {
            Some(space) => &glyphs[space + 1..],
            None => &glyphs[end..],
        };
    }
    lines
}
