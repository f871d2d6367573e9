//! Where results go: standard output, or a file that appears whole or not at all.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use probative_core::text::{excerpt, inert_json};
use probative_core::{Error, ErrorKind, Result};
use serde::Serialize;
use tempfile::NamedTempFile;

/// The store that this command has open, which no output may replace.
pub static STORE: OnceLock<PathBuf> = OnceLock::new();

const READABLE_BY_ALL: u32 = 0o666;
const READABLE_BY_OWNER: u32 = 0o600;
const LONGEST_CELL: usize = 100;

enum Target {
    Stream(Box<dyn Write + Send>),
    /// A file that is written beside its destination, and replaces it when it is whole.
    Draft {
        file: NamedTempFile,
        destination: PathBuf,
    },
}

pub struct Output(BufWriter<Target>);

impl Target {
    /// A device or a pipe is written to, never replaced. A link is followed.
    fn open(path: &Path, mode: u32) -> io::Result<Self> {
        if path.exists() && !path.is_file() {
            let device = OpenOptions::new().write(true).open(path)?;
            return Ok(Self::Stream(Box::new(device)));
        }
        let destination = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let file = draft_beside(&destination, mode)?;
        Ok(Self::Draft { file, destination })
    }
}

/// A temporary file with the permissions of the file that it will replace, or else with `mode`.
#[cfg_attr(not(unix), allow(unused_variables, unused_mut))]
fn draft_beside(destination: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let mut draft = tempfile::Builder::new();
    #[cfg(unix)]
    draft.permissions(match destination.metadata() {
        Ok(old) => old.permissions(),
        Err(_) => std::os::unix::fs::PermissionsExt::from_mode(mode),
    });
    draft.tempfile_in(destination.parent().unwrap_or(destination))
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stream(stream) => stream.write(bytes),
            Self::Draft { file, .. } => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Stream(stream) => stream.flush(),
            Self::Draft { file, .. } => file.flush(),
        }
    }
}

/// A reader that has left, as `head` does, is no failure to report.
fn unwritten(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Error::new(ErrorKind::Interrupted, ""),
        _ => Error::unavailable("could not write the output").because(error),
    }
}

fn unopened(path: &Path, error: &io::Error) -> Error {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "its folder does not exist".to_owned(),
        other => other.to_string(),
    };
    let path = path.display();
    Error::input(format!("--output {path} cannot be written: {cause}"))
}

impl Output {
    /// Opens a file, or standard output if there is no path or it is `-`.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        Self::with_mode(path, READABLE_BY_ALL)
    }

    /// Opens a file that its owner alone may read.
    pub fn private(path: &Path) -> Result<Self> {
        Self::with_mode(Some(path), READABLE_BY_OWNER)
    }

    fn with_mode(path: Option<&Path>, mode: u32) -> Result<Self> {
        let target = match path {
            Some(path) if path != Path::new("-") => {
                refuse_overwriting(Some(path), STORE.get())?;
                Target::open(path, mode).map_err(|error| unopened(path, &error))?
            }
            _ => Target::Stream(Box::new(io::stdout())),
        };
        Ok(Self(BufWriter::new(target)))
    }

    pub fn writer(&mut self) -> &mut impl Write {
        &mut self.0
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).map_err(unwritten)
    }

    pub fn json_line(&mut self, value: &impl Serialize) -> Result<()> {
        let line = inert_json(serde_json::to_string(value)? + "\n");
        self.bytes(line.as_bytes())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.flush().map_err(unwritten)
    }

    /// Puts a file in its place. An output that is dropped before this leaves no file.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        let (target, _) = self.0.into_parts();
        if let Target::Draft { file, destination } = target {
            file.persist(destination)
                .map_err(|failure| unwritten(failure.error))?;
        }
        Ok(())
    }
}

pub fn write_to(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    let mut output = Output::open(path)?;
    output.bytes(bytes)?;
    output.finish()
}

pub fn print(text: &str) -> Result<()> {
    write_to(None, text.as_bytes())
}

/// Columns that line up, for a person to read.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<[String; N]> = std::iter::once(header.map(str::to_owned))
        .chain(rows)
        .map(|row| row.map(|cell| excerpt(&cell, LONGEST_CELL)))
        .collect();
    let mut widths = [0; N];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let mut text = String::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &format!("{cell:<width$}  ");
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

/// Fails if the output is one of the inputs, so that a slip of the hand cannot replace a history with its report.
pub fn refuse_overwriting(
    output: Option<&Path>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let existing = output.filter(|path| path.is_file());
    let Some(output) = existing.and_then(|path| path.canonicalize().ok()) else {
        return Ok(());
    };
    for input in inputs {
        if input
            .as_ref()
            .canonicalize()
            .is_ok_and(|input| input == output)
        {
            return Err(Error::input(
                "--output names a file that is being read; choose another",
            ));
        }
    }
    Ok(())
}
