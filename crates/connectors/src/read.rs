//! Reads a window from a configured connector.

use probative_core::text::plural;
use probative_core::{Error, Result, message, option};
use probative_history::{
    History, Input, Inspection, LiveItem, ReadOptions, read_closures, read_live,
};
use probative_runner::Progress;

use crate::collector::Collector;
use crate::export::{inspect_file, read_file};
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

/// Tells how a file connector's file is read. A SIEM's records have a format of their own, and there is nothing to tell.
pub async fn inspect(
    settings: &ConnectorSettings,
    options: &ReadOptions,
) -> Result<Option<Inspection>> {
    if !settings.is_file() {
        return Ok(None);
    }
    let options = settings.read_options(options)?;
    read_own_file(settings, options, inspect_file)
        .await
        .map(Some)
}

/// Describes a file whose alerts are all open. It is in order as a queue, though it cannot be read as a history.
pub async fn describe_open_file(
    settings: &ConnectorSettings,
    options: &ReadOptions,
) -> Option<String> {
    let options = settings.read_options(options).ok()?;
    let open = read_own_file(settings, options, count_if_all_open)
        .await
        .ok()??;
    Some(format!(
        "it has {} and no labelled one, so it can be watched but not replayed",
        plural(open, "open alert")
    ))
}

fn count_if_all_open(input: &Input, options: &ReadOptions) -> Result<Option<u64>> {
    if !read_closures(input, options)?.is_empty() {
        return Ok(None);
    }
    let mut open = 0;
    read_live(input, options, &mut |item| {
        open += u64::from(matches!(item, LiveItem::Finding(_)));
        Ok(())
    })?;
    Ok((open > 0).then_some(open))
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
        let history = read_own_file(settings, options, read_file).await?;
        let refusals = Vec::new();
        return Ok(Probed { history, refusals });
    };
    for (name, is_given) in [
        ("map", !options.map.is_empty()),
        ("profile", options.profiles.named.is_some()),
    ] {
        if is_given {
            let rule = " is for files; a SIEM's fields are known";
            return Err(Error::input(message![option(name), rule]));
        }
    }
    let mut collector = Collector::of_siem(format, &options, limit, progress)?;
    progress.begin("reading", 0, None);
    settings.kind.collect(retries, &mut collector).await?;
    let refusals = collector.refusals();
    let history = collector.finish()?;
    Ok(Probed { history, refusals })
}

/// Reads a file connector's file on a blocking thread, since it may be large.
async fn read_own_file<T: Send + 'static>(
    settings: &ConnectorSettings,
    options: ReadOptions,
    read: fn(&Input, &ReadOptions) -> Result<T>,
) -> Result<T> {
    let Some(path) = settings.file() else {
        return Err(Error::input("it needs a path"));
    };
    let input = Input::File(path.to_owned());
    tokio::task::spawn_blocking(move || read(&input, &options))
        .await
        .map_err(|error| Error::unavailable("the file could not be read").because(error))?
}

/// The server spawns these futures, so this fails to compile if one of them is not `Send`.
#[cfg(test)]
fn _futures_are_send(settings: &ConnectorSettings, options: &ReadOptions, progress: &dyn Progress) {
    fn require_send(_: impl Send) {}
    require_send(read(settings, options, 0, progress));
    require_send(probe(settings, options, 0, progress));
}
