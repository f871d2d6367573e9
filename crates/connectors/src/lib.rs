//! Reads closed alerts from SIEMs, and from their exports.
//!
//! Each vendor's module has a pure mapping from its record to a finding, and a reader that feeds every record of a
//! window to a collector. A window is read whole, or the read fails.

mod api;
mod collector;
mod export;
mod paging;
mod pinned;
mod record;
mod settings;
mod vendors;

use probative_core::{Error, Result};
use probative_history::{History, Input, ReadOptions};
use probative_runner::Progress;

pub use export::{is_export, read_file};
pub use pinned::write_history;
pub use settings::{ConnectorKind, ConnectorSettings};

use self::collector::Collector;

/// The records that `probe` looks at.
const PROBE_RECORDS: u64 = 500;

/// Reads the window's closed findings.
pub async fn read(
    settings: &ConnectorSettings,
    options: &ReadOptions,
    retries: u32,
    progress: &dyn Progress,
) -> Result<History> {
    read_up_to(settings, options, retries, progress, None)
        .await
        .map(|(history, _)| history)
}

/// Reads the window's first records, to check a connector. Also returns each permission that was found missing.
pub async fn probe(
    settings: &ConnectorSettings,
    options: &ReadOptions,
    retries: u32,
    progress: &dyn Progress,
) -> Result<(History, Vec<String>)> {
    read_up_to(settings, options, retries, progress, Some(PROBE_RECORDS)).await
}

async fn read_up_to(
    settings: &ConnectorSettings,
    options: &ReadOptions,
    retries: u32,
    progress: &dyn Progress,
    limit: Option<u64>,
) -> Result<(History, Vec<String>)> {
    let options = settings.read_options(options)?;
    if settings.kind == ConnectorKind::File {
        let path = settings
            .path
            .clone()
            .ok_or_else(|| Error::input("it needs a path"))?;
        return Ok((read_file(&Input::File(path), &options)?, Vec::new()));
    } else if !options.map.is_empty() {
        return Err(Error::input(
            "--map is for files; a SIEM's fields are known",
        ));
    }
    let mut collector =
        Collector::of_siem(vendors::format_of(settings), &options, limit, progress)?;
    progress.begin("reading", 0, None);
    vendors::read(settings, retries, &mut collector).await?;
    let refusals = collector.refusals();
    Ok((collector.finish()?, refusals))
}
