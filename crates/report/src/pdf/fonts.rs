//! Which font shows each character, and how wide it is.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use probative_core::limits::{self, MIB};
use probative_core::text::plural;
use probative_core::{Error, Result, message, option};
use sha2::{Digest, Sha256};
use skrifa::prelude::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

const LARGEST_FILE: usize = 200 * MIB;
/// The positions of the two built-in faces, which stand before those of the user.
const REGULAR: usize = 0;
const BOLD: usize = 1;

/// A font file of the user's.
#[derive(Clone)]
pub struct Font(Arc<Vec<u8>>);

impl Font {
    pub fn load(path: &Path) -> Result<Self> {
        let place = message![option("font"), format!(" {}: ", path.display())];
        Self::read(path).map_err(|error| error.map_message(|cause| place.and(cause)))
    }

    fn read(path: &Path) -> Result<Self> {
        let unreadable = |error: std::io::Error| Error::input(error.to_string());
        let size = std::fs::metadata(path).map_err(unreadable)?.len();
        if size > LARGEST_FILE as u64 {
            return Err(Error::input(limits::exceeded("it", LARGEST_FILE)));
        }
        let font = Self(Arc::new(std::fs::read(path).map_err(unreadable)?));
        // A file that is no font is refused here, before any work is done.
        font.face()?;
        Ok(font)
    }

    fn face(&self) -> Result<Face<'_>> {
        Face::new(&self.0, self.0.clone().into())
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
        let not_a_font = || Error::input("it is not a TrueType or OpenType font");
        Ok(Self {
            tables: FontRef::from_index(bytes, 0).map_err(|_| not_a_font())?,
            embedded: krilla::text::Font::new(data, 0).ok_or_else(not_a_font)?,
        })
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
        let mut faces = Vec::new();
        for bytes in [dejavu::sans::regular(), dejavu::sans::bold()] {
            faces.push(Face::new(bytes, bytes.into())?);
        }
        for font in extra {
            faces.push(font.face()?);
        }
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

    /// The glyph from the first face that has one. Bold text falls back on the regular face.
    fn find(&self, shown: char, is_bold: bool) -> Option<Glyph> {
        let mut order = if is_bold {
            vec![BOLD, REGULAR]
        } else {
            vec![REGULAR]
        };
        order.extend(BOLD + 1..self.faces.len());
        order.into_iter().find_map(|face| {
            let (id, advance) = self.faces[face].glyph(shown)?;
            Some(Glyph {
                face,
                id,
                advance,
                shown,
            })
        })
    }

    pub fn glyph(&mut self, c: char, is_bold: bool) -> Glyph {
        if let Some(glyph) = self.known.get(&(c, is_bold)) {
            return *glyph;
        }
        let found = self.find(c, is_bold);
        if found.is_none() {
            self.missing.insert(c);
        }
        // Hebrew, Arabic and the scripts of South Asia need reordering or joining.
        self.has_unshaped_text |= found.is_some() && ('\u{590}'..='\u{dff}').contains(&c);
        let replacement = || self.find(char::REPLACEMENT_CHARACTER, is_bold);
        let glyph = found.or_else(replacement).unwrap_or(Glyph {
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
        let mut sentences: Vec<String> = Vec::new();
        if !codes.is_empty() {
            let characters = plural(self.missing.len() as u64, "character");
            let codes = codes.join(", ");
            let sentence = message![
                format!("The PDF's font cannot show {characters} (such as {codes}), "),
                "which appear as \u{fffd}. Supply a font that can with ",
                option("font"),
                " FILE."
            ];
            sentences.push(sentence.into());
        }
        if self.has_unshaped_text {
            let sentence = "Right-to-left and joined scripts are drawn letter by letter from the \
                            left; the HTML report shows them properly.";
            sentences.push(sentence.to_owned());
        }
        if sentences.is_empty() {
            return None;
        }
        Some(sentences.join(" "))
    }
}
