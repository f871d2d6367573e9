//! A PDF, made with no system library. The layout makes pages of strokes, and this module paints them.

mod fonts;
mod layout;
mod table;
mod text;

use krilla::color::rgb;
use krilla::geom::{PathBuilder, Point};
use krilla::metadata::Metadata;
use krilla::page::PageSettings;
use krilla::paint::{Fill, Stroke, StrokeDash};
use krilla::surface::Surface;
use krilla::text::{GlyphId, KrillaGlyph};
use probative_core::{Error, Result};

pub use fonts::Font;

use self::fonts::{Fonts, Glyph};
use self::layout::{Colour, Layout, Mark, PAGE};
use crate::document::on_one_line;
use crate::drawing::At;
use crate::{Document, Rendering};

pub(crate) fn render(document: &Document, extra_fonts: &[Font]) -> Result<Rendering> {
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
        marks
            .iter()
            .for_each(|mark| paint(mark, &mut surface, &fonts));
    }
    let bytes = pdf
        .finish()
        .map_err(|error| Error::unavailable(format!("the PDF could not be made: {error:?}")))?;
    Ok(Rendering {
        bytes,
        warning: fonts.warning(),
    })
}

fn paint(mark: &Mark, surface: &mut Surface<'_>, fonts: &Fonts<'_>) {
    let paint_of = |[red, green, blue]: Colour| rgb::Color::new(red, green, blue).into();
    let (fill, stroke) = match mark {
        Mark::Text { colour, .. } | Mark::Area { colour, .. } => (
            Some(Fill {
                paint: paint_of(*colour),
                ..Fill::default()
            }),
            None,
        ),
        Mark::Line {
            colour,
            width,
            is_dashed,
            ..
        } => {
            let dash = is_dashed.then(|| StrokeDash {
                array: vec![4.0, 3.0],
                offset: 0.0,
            });
            (
                None,
                Some(Stroke {
                    paint: paint_of(*colour),
                    width: *width,
                    dash,
                    ..Stroke::default()
                }),
            )
        }
    };
    surface.set_fill(fill);
    surface.set_stroke(stroke);
    match mark {
        Mark::Text {
            at, glyphs, size, ..
        } => paint_text(*at, glyphs, *size, surface, fonts),
        Mark::Area {
            corners: points, ..
        }
        | Mark::Line { points, .. } => {
            let mut path = PathBuilder::new();
            points
                .iter()
                .take(1)
                .for_each(|(x, y)| path.move_to(*x, *y));
            points
                .iter()
                .skip(1)
                .for_each(|(x, y)| path.line_to(*x, *y));
            path.finish().inspect(|path| surface.draw_path(path));
        }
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
