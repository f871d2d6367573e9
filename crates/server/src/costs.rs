//! Estimates how many bytes of memory a piece of work takes at its peak. `benchmarks/limits.py` holds them to account.

use probative_app::{App, JobKind};
use probative_core::limits::MIB;
use probative_core::{JsonWeight, Result};
use probative_history::most_expanded;
use probative_report::Format;
use probative_store::{PAGE_BYTES, Run, Store};
use serde_json::Value;

/// A request is held as JSON and as its own type, and once more while it is checked or stored.
const COPIES_OF_A_BODY: usize = 3;
/// The database's driver holds a file, and the database copies it twice.
const COPIES_OF_AN_UPLOAD: usize = 3;
const PER_BYTE_OF_HISTORY: usize = 10;
/// Stored JSON is parsed, and then written as the answer.
const PER_BYTE_PARSED: usize = 12;
/// A SIEM's history has no size until it is read.
const HISTORY_OF_UNKNOWN_SIZE: usize = 16 * MIB;
/// What scoring or listing keeps of each result.
const PER_RESULT: usize = 2048;
/// A bundle's item is put in canonical form and written, each as a copy, and the redactor keeps its names.
const PER_BUNDLED_ITEM: usize = 8192;
const FONTS: usize = 16 * MIB;

pub(crate) fn of_body(weight: JsonWeight) -> usize {
    weight.bytes() * COPIES_OF_A_BODY
}

pub(crate) fn of_upload(bytes: usize) -> usize {
    bytes.saturating_mul(COPIES_OF_AN_UPLOAD)
}

pub(crate) fn of_page(stored_bytes: usize) -> usize {
    stored_bytes.saturating_mul(PER_BYTE_PARSED)
}

fn of_history(extension: &str, bytes: usize) -> usize {
    match extension {
        "xlsx" | "xlsm" => most_expanded(bytes).saturating_mul(2),
        _ => bytes.saturating_mul(PER_BYTE_OF_HISTORY),
    }
}

pub(crate) async fn of_reading_upload(store: &Store, id: &str) -> Result<usize> {
    let upload = store.size_of_upload(id).await?;
    Ok(upload.map_or(0, |(extension, bytes)| of_history(&extension, bytes)))
}

fn of_reading_connector(app: &App, name: &str) -> usize {
    let Ok(settings) = app.config.connector(name) else {
        return 0;
    };
    let Some(path) = settings.file() else {
        return HISTORY_OF_UNKNOWN_SIZE;
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let bytes = path.metadata().map_or(0, |file| file.len() as usize);
    of_history(&extension.to_lowercase(), bytes)
}

/// Reading what a job's request names. What is not there costs nothing, and is refused later with its reason.
pub(crate) async fn of_sources(app: &App, request: &Value) -> Result<usize> {
    if let Some(id) = request["upload_id"].as_str() {
        return of_reading_upload(&app.store, id).await;
    }
    if let Some(name) = request["connector_id"].as_str() {
        return Ok(of_reading_connector(app, name));
    }
    if let Some(reference) = request["from_replay"].as_str()
        && let Ok(replay) = app.find_replay(reference).await
    {
        return of_records(&app.store, &replay).await;
    }
    Ok(0)
}

pub(crate) async fn of_report(store: &Store, run: &Run) -> Result<usize> {
    Ok(of_page(store.size_of_document(&run.id).await?))
}

/// Going through all of a run's records, a page at a time, and keeping a part of each.
pub(crate) async fn of_records(store: &Store, run: &Run) -> Result<usize> {
    let stored = store.size_of_units(&run.id, 0..u32::MAX).await?;
    let one_page = 3 * stored.min(PAGE_BYTES);
    let kept = stored / 4 + run.tasks as usize * PER_RESULT;
    Ok(of_report(store, run).await? + one_page + kept)
}

pub(crate) async fn of_export(store: &Store, run: &Run, format: Format) -> Result<usize> {
    let lists_cases = JobKind::of(run)? == JobKind::Attack;
    match format {
        Format::Markdown => of_report(store, run).await,
        Format::Json if !lists_cases => of_report(store, run).await,
        Format::Pdf => Ok(FONTS + of_report(store, run).await?),
        Format::Json | Format::Html | Format::Junit | Format::Sarif => of_records(store, run).await,
    }
}

pub(crate) async fn of_bundle(store: &Store, run: &Run, with_items: bool) -> Result<usize> {
    let items = if with_items { run.tasks as usize } else { 0 };
    Ok(of_records(store, run).await? + items * PER_BUNDLED_ITEM)
}

pub(crate) async fn of_comparing(store: &Store, first: &Run, second: &Run) -> Result<usize> {
    Ok(of_records(store, first).await? + of_records(store, second).await?)
}
