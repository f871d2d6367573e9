//! Where results go: standard output, or a file that appears whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use probative_core::text::{excerpt, inert_json};
use probative_core::{Error, ErrorKind, Result};
use serde::Serialize;
use tempfile::NamedTempFile;

/// The store that this command has open, which no output may replace.
pub static STORE: OnceLock<PathBuf> = OnceLock::new();

enum Target {
    Stream(Box<dyn Write + Send>),
    /// Written beside the file that it will replace.
    Draft(NamedTempFile, PathBuf),
}

pub struct Output(BufWriter<Target>);

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stream(stream) => stream.write(bytes),
            Self::Draft(file, _) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Stream(stream) => stream.flush(),
            Self::Draft(file, _) => file.flush(),
        }
    }
}

/// A reader that has left, as `head` does, is no failure to report.
fn unwritten(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Error::new(ErrorKind::Interrupted, ""),
        _ => Error::unavailable(format!("could not write the output: {error}")),
    }
}

impl Output {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        Self::with_mode(path, 0o666)
    }

    /// For a file that its owner alone may read.
    pub fn private(path: &Path) -> Result<Self> {
        Self::with_mode(Some(path), 0o600)
    }

    #[cfg_attr(not(unix), allow(unused_variables, unused_mut))]
    fn with_mode(path: Option<&Path>, mode: u32) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            return Ok(Self(BufWriter::new(Target::Stream(Box::new(io::stdout())))));
        };
        refuse_overwriting(Some(path), STORE.get())?;
        let unusable = |error: io::Error| {
            let is_absent = error.kind() == io::ErrorKind::NotFound;
            let cause = if is_absent {
                "its folder does not exist".to_owned()
            } else {
                error.kind().to_string()
            };
            Error::input(format!(
                "--output {} cannot be written: {cause}",
                path.display()
            ))
        };
        // A device or a pipe is written to, never replaced; and a link is followed.
        let target = if path.exists() && !path.is_file() {
            Target::Stream(Box::new(
                std::fs::OpenOptions::new()
                    .write(true)
                    .open(path)
                    .map_err(unusable)?,
            ))
        } else {
            let path = path
                .canonicalize()
                .or_else(|_| std::path::absolute(path))
                .map_err(unusable)?;
            let mut draft = tempfile::Builder::new();
            #[cfg(unix)]
            draft.permissions(
                path.metadata()
                    .map_or(std::os::unix::fs::PermissionsExt::from_mode(mode), |old| {
                        old.permissions()
                    }),
            );
            Target::Draft(
                draft
                    .tempfile_in(path.parent().unwrap_or(&path))
                    .map_err(unusable)?,
                path,
            )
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
        self.bytes(inert_json(serde_json::to_string(value)? + "\n").as_bytes())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.flush().map_err(unwritten)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        match self.0.into_parts().0 {
            Target::Stream(_) => Ok(()),
            Target::Draft(file, path) => file
                .persist(path)
                .map(drop)
                .map_err(|error| unwritten(error.error)),
        }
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
        .map(|row| row.map(|cell| excerpt(&cell, 100)))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        row.iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:<width$}  "))
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}

/// A slip of the hand must not replace a history with its report.
pub fn refuse_overwriting(
    output: Option<&Path>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let output = output
        .filter(|path| path.is_file())
        .and_then(|path| path.canonicalize().ok());
    match inputs
        .into_iter()
        .any(|input| output.is_some() && input.as_ref().canonicalize().ok() == output)
    {
        true => Err(Error::input(
            "--output names a file that is being read; choose another",
        )),
        false => Ok(()),
    }
}
