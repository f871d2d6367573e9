//! Reads a window from a configured connector.

use probative_core::{Error, Result, message, option};
use probative_history::{History, Input, ReadOptions};
use probative_runner::Progress;

use crate::collector::Collector;
use crate::export::read_file;
use crate::settings::ConnectorSettings;

/// The number of findings after which a probe stops.
const PROBE_FINDINGS: u64 = 500;

/// What a connector gave.
pub struct Probed {
    pub history: History,
    /// A sentence for each permission that was found missing.
    pub refusals: Vec<String>,
}

/// Reads the window's closed findings.
pub async fn read(
    settings: &ConnectorSettings,
    options: &ReadOptions,
    retries: u32,
    progress: &dyn Progress,
) -> Result<History> {
    let whole = read_up_to(settings, options, retries, progress, None).await?;
    Ok(whole.history)
}

/// Reads the window's first findings, to check a connector.
pub async fn probe(
    settings: &ConnectorSettings,
    options: &ReadOptions,
    retries: u32,
    progress: &dyn Progress,
) -> Result<Probed> {
    read_up_to(settings, options, retries, progress, Some(PROBE_FINDINGS)).await
}

async fn read_up_to(
    settings: &ConnectorSettings,
    options: &ReadOptions,
    retries: u32,
    progress: &dyn Progress,
    limit: Option<u64>,
) -> Result<Probed> {
    let options = settings.read_options(options)?;
    let Some(format) = settings.kind.format() else {
        return read_own_file(settings, options).await;
    };
    if !options.map.is_empty() {
        return Err(Error::input(message![
            option("map"),
            " is for files; a SIEM's fields are known"
        ]));
    }
    let mut collector = Collector::of_siem(format, &options, limit, progress)?;
    progress.begin("reading", 0, None);
    settings.kind.collect(retries, &mut collector).await?;
    let refusals = collector.refusals();
    let history = collector.finish()?;
    Ok(Probed { history, refusals })
}

/// Reads a file connector's file on a blocking thread, since it may be large.
async fn read_own_file(settings: &ConnectorSettings, options: ReadOptions) -> Result<Probed> {
    let Some(path) = settings.file() else {
        return Err(Error::input("it needs a path"));
    };
    let input = Input::File(path.to_owned());
    let history = tokio::task::spawn_blocking(move || read_file(&input, &options))
        .await
        .map_err(|error| Error::unavailable("the file could not be read").because(error))??;
    Ok(Probed {
        history,
        refusals: Vec::new(),
    })
}

/// The server spawns these futures, so this fails to compile if one of them is not `Send`.
#[cfg(test)]
fn _futures_are_send(settings: &ConnectorSettings, options: &ReadOptions, progress: &dyn Progress) {
    fn require_send(_: impl Send) {}
    require_send(read(settings, options, 0, progress));
    require_send(probe(settings, options, 0, progress));
}
