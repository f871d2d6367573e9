//! Where closed findings come from.

use std::io::Write;

use probative_connectors::read_file;
use probative_core::limits::MIB;
use probative_core::text::{count, plural};
use probative_core::{Error, Message, Result};
use probative_history::{History, Input, ReadOptions};
use probative_store::Store;
use tempfile::NamedTempFile;

use crate::App;
use crate::blocking::blocking;

/// How many times its size a real table of text grows when each cell is given its column's name.
const GROWTH_BY_NAMES: usize = 8;

#[derive(Debug, Clone)]
pub enum Source {
    File(Input),
    /// A connector, by its name in the configuration.
    Connector(String),
    /// A file that was sent to the server, by its id.
    Upload(String),
}

impl Source {
    /// What a report calls it.
    pub(crate) async fn name(&self, store: &Store) -> Result<Option<String>> {
        match self {
            Self::File(input) => Ok(name_of(input)),
            Self::Connector(name) => Ok(Some(name.clone())),
            Self::Upload(id) => store.upload_name(id).await,
        }
    }
}

/// A file's name without its folder, which a report that is passed on should not tell.
pub(crate) fn name_of(input: &Input) -> Option<String> {
    match input {
        Input::File(path) => Some(path.file_name()?.display().to_string()),
        Input::Stdin => None,
    }
}

pub(crate) fn no_upload() -> Error {
    Error::input("there is no such upload; uploads are kept for seven days")
}

/// Bytes as a file for the readers. The file lasts as long as what is returned.
pub fn as_file(extension: &str, bytes: &[u8]) -> Result<NamedTempFile> {
    // Only the error's kind is told, since its text holds a path of the server's.
    let unwritten = |error: std::io::Error| {
        Error::unavailable(format!(
            "the upload could not be unpacked: {}",
            error.kind()
        ))
    };
    let suffix = format!(".{extension}");
    let mut file = tempfile::Builder::new()
        .prefix("upload-")
        .suffix(&suffix)
        .tempfile()
        .map_err(unwritten)?;
    file.write_all(bytes).map_err(unwritten)?;
    Ok(file)
}

/// A blocking way to read a file.
pub(crate) type ReadFile<T> = fn(&Input, &ReadOptions) -> Result<T>;

/// An error names the upload, and not where it was put.
fn read_bytes<T>(
    extension: &str,
    bytes: Vec<u8>,
    options: &ReadOptions,
    read: ReadFile<T>,
) -> Result<T> {
    let file = as_file(extension, &bytes)?;
    drop(bytes);
    let path = file.path().to_string_lossy();
    read(&file.path().to_owned().into(), options).map_err(|error| {
        error.map_message(|message| message.map_words(|words| words.replace(&*path, "the upload")))
    })
}

impl App {
    /// The options, with the configuration's profiles to choose from.
    pub fn with_profiles(&self, mut options: ReadOptions) -> ReadOptions {
        options.profiles.own.extend(self.config.own_profiles());
        options
    }

    pub(crate) async fn read_file<T: Send + 'static>(
        &self,
        input: Input,
        options: ReadOptions,
        read: ReadFile<T>,
    ) -> Result<T> {
        self.progress.begin("reading", 0, None);
        blocking(move || read(&input, &options)).await
    }

    /// An upload may expand to half of the server's memory, and a large table of text further by its columns' names.
    fn most_text_of_upload(&self, extension: &str, bytes: usize) -> usize {
        let half_of_memory = self.config.server.memory_mib.saturating_mul(MIB / 2);
        match extension {
            "xlsx" => half_of_memory,
            _ => half_of_memory.max(bytes.saturating_mul(GROWTH_BY_NAMES)),
        }
    }

    pub(crate) async fn read_upload<T: Send + 'static>(
        &self,
        id: &str,
        mut options: ReadOptions,
        read: ReadFile<T>,
    ) -> Result<T> {
        self.progress.begin("reading", 0, None);
        let (extension, bytes) = self.store.upload(id).await?.ok_or_else(no_upload)?;
        options.file.most_text_bytes = Some(self.most_text_of_upload(&extension, bytes.len()));
        blocking(move || read_bytes(&extension, bytes, &options, read)).await
    }

    async fn read_source(
        &self,
        source: Source,
        options: ReadOptions,
        retries: u32,
    ) -> Result<History> {
        match source {
            Source::File(input) => self.read_file(input, options, read_file).await,
            Source::Upload(id) => self.read_upload(&id, options, read_file).await,
            Source::Connector(name) => {
                let settings = self.config.connector(&name)?;
                let history =
                    probative_connectors::read(settings, &options, retries, &*self.progress).await;
                history.map_err(|error| error.at(format!("the connector {name}")))
            }
        }
    }

    pub async fn read_history(
        &self,
        source: &Source,
        options: &ReadOptions,
        retries: u32,
    ) -> Result<History> {
        let mut read = self.with_profiles(options.clone());
        // The groups' column must get past the view, and is withheld afterwards.
        read.view.show.extend(options.group.clone());
        let mut history = self.read_source(source.clone(), read, retries).await;
        self.progress.end();
        if options.view.show.is_empty() && options.group.is_some() {
            let rename = |message: Message| message.renaming("show", "group");
            history = history.map_err(|error| error.map_message(rename));
        }
        let mut history = history?;
        if let Some(column) = &options.group {
            history.take_groups(column)?;
        }
        history.drop_automatic_closures(&options.automatic_closers)?;
        self.drop_own_closures(&mut history).await?;
        for remark in &history.remarks {
            self.progress.note(remark);
        }
        let labelled = history.findings.count_labelled();
        self.progress.note(&format!(
            "read {}, {} with a usable label",
            plural(history.findings.len() as u64, "finding"),
            count(labelled as u64)
        ));
        Ok(history)
    }
}
