//! A PDF, made with no system library. The layout makes pages of strokes, and this module paints them.

mod fonts;
mod layout;
mod table;
mod text;

use krilla::color::rgb;
use krilla::geom::{PathBuilder, Point};
use krilla::metadata::Metadata;
use krilla::page::PageSettings;
use krilla::paint::{Fill, Paint, Stroke, StrokeDash};
use krilla::surface::Surface;
use krilla::text::{GlyphId, KrillaGlyph};
use probative_core::{Error, Result};

pub use fonts::Font;

use self::fonts::{Fonts, Glyph};
use self::layout::{Layout, Mark, PAGE};
use self::text::Colour;
use crate::document::{Document, on_one_line};
use crate::drawing::shapes::At;

/// The bytes of the PDF, and a warning if its fonts could not show some of the text.
pub(crate) fn render(
    document: &Document,
    extra_fonts: &[Font],
) -> Result<(Vec<u8>, Option<String>)> {
    let (pages, fonts) = Layout::of(document, Fonts::new(extra_fonts)?);
    let mut pdf = krilla::Document::new();
    pdf.set_metadata(
        Metadata::new()
            .title(on_one_line(&document.title))
            .language("en".to_owned())
            .creator("Probative".to_owned()),
    );
    for marks in pages {
        let mut page =
            pdf.start_page_with(PageSettings::from_wh(PAGE.0, PAGE.1).unwrap_or_default());
        let mut surface = page.surface();
        for mark in &marks {
            paint(mark, &mut surface, &fonts);
        }
    }
    let bytes = pdf
        .finish()
        .map_err(|error| Error::unavailable(format!("the PDF could not be made: {error:?}")))?;
    Ok((bytes, fonts.warning()))
}

fn paint_of([red, green, blue]: Colour) -> Paint {
    rgb::Color::new(red, green, blue).into()
}

fn use_fill(colour: Colour, surface: &mut Surface<'_>) {
    surface.set_fill(Some(Fill {
        paint: paint_of(colour),
        ..Fill::default()
    }));
    surface.set_stroke(None);
}

fn paint(mark: &Mark, surface: &mut Surface<'_>, fonts: &Fonts<'_>) {
    match mark {
        Mark::Text {
            at,
            glyphs,
            size,
            colour,
        } => {
            use_fill(*colour, surface);
            paint_text(*at, glyphs, *size, surface, fonts);
        }
        Mark::Area { corners, colour } => {
            use_fill(*colour, surface);
            paint_path(corners, surface);
        }
        Mark::Line {
            points,
            colour,
            width,
            is_dashed,
        } => {
            let dash = is_dashed.then(|| StrokeDash {
                array: vec![4.0, 3.0],
                offset: 0.0,
            });
            surface.set_fill(None);
            surface.set_stroke(Some(Stroke {
                paint: paint_of(*colour),
                width: *width,
                dash,
                ..Stroke::default()
            }));
            paint_path(points, surface);
        }
    }
}

fn paint_path(points: &[At], surface: &mut Surface<'_>) {
    let [(x, y), rest @ ..] = points else {
        return;
    };
    let mut builder = PathBuilder::new();
    builder.move_to(*x, *y);
    for (x, y) in rest {
        builder.line_to(*x, *y);
    }
    if let Some(path) = builder.finish() {
        surface.draw_path(&path);
    }
}

fn paint_text(
    (mut x, y): At,
    glyphs: &[Glyph],
    size: f32,
    surface: &mut Surface<'_>,
    fonts: &Fonts<'_>,
) {
    for run in glyphs.chunk_by(|a, b| a.face == b.face) {
        let mut text = String::new();
        let place = |glyph: &Glyph| {
            let start = text.len();
            text.push(glyph.shown);
            KrillaGlyph::new(
                GlyphId::new(glyph.id),
                glyph.advance,
                0.0,
                0.0,
                0.0,
                start..text.len(),
                None,
            )
        };
        let placed: Vec<KrillaGlyph> = run.iter().map(place).collect();
        surface.draw_glyphs(
            Point::from_xy(x, y),
            &placed,
            fonts.embedded(run[0].face),
            &text,
            size,
            false,
        );
        x += text::width(run, size);
    }
}
