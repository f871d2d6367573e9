//! A folder of tables, any of which may be absent.

mod code;
mod numbers;
mod tables;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_net::settings::LocalPath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::tables::{Folder, Logs, ServiceChange, Table};
use crate::data::{Calls, Change, CodeLine, LogLine, Period, Read, Series, Span, Subject};
use crate::source::{Open, Source, Storage};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Snapshot {
    /// The folder of a snapshot or of a repository.
    pub path: Option<LocalPath>,
}

impl Snapshot {
    fn folder(&self) -> Result<&Path> {
        let folder = self.path.as_ref().map(LocalPath::as_path);
        folder.ok_or_else(|| Error::input("it needs a path"))
    }
}

impl Open for Snapshot {
    fn check(&self) -> Result<()> {
        self.folder()?;
        Ok(())
    }

    fn open(&self, _: &str, options: &ReadOptions) -> Result<Box<dyn Source>> {
        let path = self.folder()?;
        let folder = Folder::open(path, options)?;
        Ok(Box::new(SnapshotSource {
            metrics: folder.metrics()?,
            logs: folder.logs()?,
            spans: folder.spans()?,
            changes: folder.changes()?,
            calls: folder.calls()?,
            code: Some(path.join("code")).filter(|code| code.is_dir()),
        }))
    }
}

struct SnapshotSource {
    metrics: Option<Table<Vec<Series>>>,
    logs: Option<Table<Logs>>,
    spans: Option<Table<Vec<Span>>>,
    changes: Option<Table<Vec<ServiceChange>>>,
    calls: Option<Table<Calls>>,
    code: Option<PathBuf>,
}

/// The rows that lie in the period. `rows` must be in the order of time.
fn within<'a, T>(rows: &'a [T], period: &Period, time: impl Fn(&T) -> f64) -> &'a [T] {
    let start = rows.partition_point(|row| time(row) < period.start);
    let end = rows.partition_point(|row| time(row) < period.end);
    &rows[start..end.max(start)]
}

fn is_on_host(line: &LogLine, host: &str) -> bool {
    let own = line.host.as_ref();
    own.is_some_and(|own| own.eq_ignore_ascii_case(host))
}

/// The seconds of the period that lie in minutes in which any service logged.
fn recorded_seconds(logs: &Logs, period: &Period) -> f64 {
    let first = (period.start / 60.0) as i64;
    let last = (period.end / 60.0) as i64;
    let overlap = |minute: &i64| {
        let start = *minute as f64 * 60.0;
        (start + 60.0).min(period.end) - start.max(period.start)
    };
    logs.minutes.range(first..=last).map(overlap).sum()
}

#[async_trait]
impl Source for SnapshotSource {
    fn storage(&self) -> Storage {
        Storage::Snapshot
    }

    async fn metrics(&self, period: &Period) -> Result<Option<Read<Series>>> {
        let Some(table) = &self.metrics else {
            return Ok(None);
        };
        let parts = table.content.iter().map(|series| Series {
            service: series.service.clone(),
            metric: series.metric.clone(),
            host: series.host.clone(),
            points: within(&series.points, period, |(time, _)| *time).to_vec(),
        });
        Ok(Some(Read::whole(&table.files, parts.collect())))
    }

    async fn logs(&self, subject: Subject<'_>, period: &Period) -> Result<Option<Read<LogLine>>> {
        let Some(table) = &self.logs else {
            return Ok(None);
        };
        let mut read = Read::whole(&table.files, Vec::new());
        for (service, lines) in &table.content.by_service {
            let lines = within(lines, period, |line| line.time);
            match subject {
                Subject::Service(wanted) if wanted == service => read.rows.extend_from_slice(lines),
                Subject::Service(_) => {}
                Subject::Host(host) => {
                    let on_host = lines.iter().filter(|line| is_on_host(line, host));
                    read.rows.extend(on_host.cloned());
                }
            }
        }
        read.rows.sort_by(|a, b| a.time.total_cmp(&b.time));
        read.recorded_seconds = recorded_seconds(&table.content, period);
        Ok(Some(read))
    }

    fn logging_services(&self) -> Vec<String> {
        match &self.logs {
            Some(table) => table.content.by_service.keys().cloned().collect(),
            None => Vec::new(),
        }
    }

    fn spans(&self, period: &Period) -> Option<Read<&Span>> {
        let table = self.spans.as_ref()?;
        let spans = within(&table.content, period, |span| span.time);
        Some(Read::whole(&table.files, spans.iter().collect()))
    }

    fn calls(&self) -> Option<(&str, &Calls)> {
        let table = self.calls.as_ref()?;
        Some((&table.files, &table.content))
    }

    async fn changes(&self, service: &str, period: &Period) -> Result<Option<Read<Change>>> {
        let Some(table) = &self.changes else {
            return Ok(None);
        };
        let own = within(&table.content, period, |row| row.change.time)
            .iter()
            .filter(|row| row.service.as_deref() == Some(service))
            .map(|row| row.change.clone());
        Ok(Some(Read::whole(&table.files, own.collect())))
    }

    async fn code(&self, _: &str, text: &str, _: f64) -> Result<Option<Read<CodeLine>>> {
        let Some(folder) = self.code.clone() else {
            return Ok(None);
        };
        let text = text.to_owned();
        let read = tokio::task::spawn_blocking(move || code::search(&folder, &text))
            .await
            .map_err(|error| Error::unavailable("the code could not be searched").because(error))?;
        Ok(Some(read))
    }
}
