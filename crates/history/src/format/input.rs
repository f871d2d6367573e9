//! Where a file's bytes come from, and how they become text.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};

pub(super) fn not_utf8() -> Error {
    Error::input(message![
        "the text is not UTF-8; name its encoding with ",
        option("encoding"),
        " (such as windows-1252 or gbk), or save it as UTF-8",
    ])
}

pub(super) fn unreadable(error: io::Error) -> Error {
    Error::input("could not be read").because(error)
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label(label.as_bytes()).ok_or_else(|| {
        Error::input(message![
            option("encoding"),
            format!(
                " {} is not known; try windows-1252, gbk or utf-16le",
                quoted(label)
            ),
        ])
    })
}

/// A file to read. The path `-` converts to standard input.
#[derive(Debug, Clone)]
pub enum Input {
    File(PathBuf),
    Stdin,
}

impl Input {
    /// Whether it can be read more than once, which standard input and a pipe cannot.
    pub(crate) fn is_rereadable(&self) -> bool {
        matches!(self, Self::File(path) if path.is_file())
    }
}

impl From<PathBuf> for Input {
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == "-" {
            Self::Stdin
        } else {
            Self::File(path)
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::Stdin => formatter.write_str("standard input"),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct FileOptions {
    /// A WHATWG label such as `windows-1252`. A byte-order mark overrules it.
    pub encoding: Option<String>,
    pub sheet: Option<String>,
    /// A server's own bound on the text that a table expands to.
    pub most_text_bytes: Option<usize>,
}

/// Decodes bytes to UTF-8, as their byte-order mark says, else as the encoding's `label` says.
pub(super) fn decode(bytes: impl Read, label: Option<&str>) -> Result<impl Read> {
    let encoding = label.map(encoding_named).transpose()?;
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes))
}

/// Reads a whole text file, as UTF-8 or as its byte-order mark says.
pub fn decode_text(bytes: impl Read) -> io::Result<String> {
    io::read_to_string(decode_stream(bytes))
}

/// Decodes a stream to UTF-8, as its byte-order mark says.
pub fn decode_stream(bytes: impl Read) -> impl BufRead {
    BufReader::new(
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes),
    )
}
