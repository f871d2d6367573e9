//! Which font shows each character, and how wide it is.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use probative_core::limits::{self, MIB};
use probative_core::text::plural;
use probative_core::{Error, Result};
use sha2::{Digest, Sha256};
use skrifa::prelude::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

const LARGEST_FILE: usize = 200 * MIB;
const REGULAR: usize = 0;
const BOLD: usize = 1;

/// A font file of the user's.
pub struct Font(Arc<Vec<u8>>);

impl Font {
    pub fn load(path: &Path) -> Result<Self> {
        let unusable = |why: String| Error::input(format!("--font {}: {why}", path.display()));
        if std::fs::metadata(path)
            .map_err(|error| unusable(error.to_string()))?
            .len()
            > LARGEST_FILE as u64
        {
            return Err(unusable(limits::exceeded("it", LARGEST_FILE)));
        }
        let font = Self(Arc::new(
            std::fs::read(path).map_err(|error| unusable(error.to_string()))?,
        ));
        Face::new(&font.0, font.0.clone().into()).map_err(|error| unusable(error.to_string()))?;
        Ok(font)
    }

    pub(crate) fn digest(&self) -> String {
        hex::encode(&Sha256::digest(&*self.0)[..8])
    }
}

struct Face<'a> {
    tables: FontRef<'a>,
    embedded: krilla::text::Font,
}

impl<'a> Face<'a> {
    fn new(bytes: &'a [u8], data: krilla::Data) -> Result<Self> {
        let face = FontRef::from_index(bytes, 0)
            .ok()
            .zip(krilla::text::Font::new(data, 0));
        face.map(|(tables, embedded)| Self { tables, embedded })
            .ok_or_else(|| Error::input("it is not a TrueType or OpenType font"))
    }

    /// The character's glyph, and its advance as a share of the font's size.
    fn glyph(&self, c: char) -> Option<(u32, f32)> {
        let id = self.tables.charmap().map(c).filter(|id| id.to_u32() != 0)?;
        let advance = self
            .tables
            .glyph_metrics(Size::new(1000.0), LocationRef::default())
            .advance_width(id)?;
        Some((id.to_u32(), advance / 1000.0))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Glyph {
    pub face: usize,
    pub id: u32,
    pub advance: f32,
    /// The character, or its replacement.
    pub shown: char,
}

pub(super) struct Fonts<'a> {
    faces: Vec<Face<'a>>,
    known: HashMap<(char, bool), Glyph>,
    missing: BTreeSet<char>,
    has_unshaped_text: bool,
}

impl<'a> Fonts<'a> {
    pub fn new(extra: &'a [Font]) -> Result<Self> {
        let own = [dejavu::sans::regular(), dejavu::sans::bold()]
            .map(|bytes| Face::new(bytes, bytes.into()));
        let faces = own
            .into_iter()
            .chain(
                extra
                    .iter()
                    .map(|font| Face::new(&font.0, font.0.clone().into())),
            )
            .collect::<Result<_>>()?;
        Ok(Self {
            faces,
            known: HashMap::new(),
            missing: BTreeSet::new(),
            has_unshaped_text: false,
        })
    }

    pub fn embedded(&self, face: usize) -> krilla::text::Font {
        self.faces[face].embedded.clone()
    }

    pub fn glyph(&mut self, c: char, is_bold: bool) -> Glyph {
        if let Some(glyph) = self.known.get(&(c, is_bold)) {
            return *glyph;
        }
        let order = || {
            is_bold
                .then_some(BOLD)
                .into_iter()
                .chain([REGULAR])
                .chain(BOLD + 1..self.faces.len())
        };
        let find = |shown: char| {
            order().find_map(|face| {
                self.faces[face].glyph(shown).map(|(id, advance)| Glyph {
                    face,
                    id,
                    advance,
                    shown,
                })
            })
        };
        let (found, replacement) = (find(c), find(char::REPLACEMENT_CHARACTER));
        self.missing.extend(found.is_none().then_some(c));
        // Hebrew, Arabic and the scripts of South Asia need reordering or joining.
        self.has_unshaped_text |= found.is_some() && ('\u{590}'..='\u{dff}').contains(&c);
        let glyph = found.or(replacement).unwrap_or(Glyph {
            face: REGULAR,
            id: 0,
            advance: 0.6,
            shown: c,
        });
        self.known.insert((c, is_bold), glyph);
        glyph
    }

    /// What could not be shown of the text that has been laid out.
    pub fn warning(&self) -> Option<String> {
        let codes: Vec<String> = self
            .missing
            .iter()
            .take(8)
            .map(|c| format!("U+{:04X}", u32::from(*c)))
            .collect();
        let missing = (!codes.is_empty()).then(|| {
            format!(
                "The PDF's font cannot show {} (such as {}), which appear as \u{fffd}. Supply a font that can with --font FILE.",
                plural(self.missing.len() as u64, "character"),
                codes.join(", ")
            )
        });
        let unshaped = "Right-to-left and joined scripts are drawn letter by letter from the left; the HTML report shows them properly.";
        [missing, self.has_unshaped_text.then(|| unshaped.to_owned())]
            .into_iter()
            .flatten()
            .reduce(|first, second| format!("{first} {second}"))
    }
}
