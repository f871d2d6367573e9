//! Reads the tables of a snapshot's folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use probative_core::limits::{MIB, exceeded};
use probative_core::{Error, Result};
use probative_history::{Column, ReadOptions, read_columns};

use super::numbers::NumberFormat;
use crate::data::{Calls, Change, LogLine, Series, Span, seconds};

const LARGEST_FILE: usize = 1024 * MIB;
const ENDINGS: [&str; 5] = ["csv", "jsonl", "tsv", "json", "xlsx"];
const TIME: Column<'_> = Column::needed(&["time", "timestamp", "start_time", "start"]);
const SERVICE: Column<'_> = Column::needed(&["service", "service_name"]);
const HOST: Column<'_> = Column::optional(&["host", "pod", "instance"]);

pub(super) struct Table<T> {
    /// The names of the files that it was read from.
    pub files: String,
    pub content: T,
}

#[derive(Default)]
pub(super) struct Logs {
    pub by_service: BTreeMap<String, Vec<LogLine>>,
    /// The minutes since 1970 in which any service logged.
    pub minutes: BTreeSet<i64>,
}

pub(super) struct ServiceChange {
    pub service: Option<String>,
    pub change: Change,
}

struct Row<const N: usize> {
    time: f64,
    cells: [Option<String>; N],
}

pub(super) struct Folder<'a> {
    files: Vec<PathBuf>,
    options: &'a ReadOptions,
}

impl<'a> Folder<'a> {
    pub fn open(path: &Path, options: &'a ReadOptions) -> Result<Self> {
        if !path.is_dir() {
            return Err(Error::input(format!("{} is not a folder", path.display())));
        }
        let mut files = Vec::new();
        if let Ok(entries) = std::fs::read_dir(path) {
            files.extend(entries.flatten().map(|entry| entry.path()));
        }
        Ok(Self { files, options })
    }

    pub fn metrics(&self) -> Result<Option<Table<Vec<Series>>>> {
        let columns = [
            TIME,
            SERVICE,
            Column::needed(&["metric", "name"]),
            Column::needed(&["value"]),
            HOST,
        ];
        self.table("metrics", &columns, series_of)
    }

    pub fn logs(&self) -> Result<Option<Table<Logs>>> {
        let columns = [
            TIME,
            Column::optional(SERVICE.names),
            HOST,
            Column::optional(&["level", "severity"]),
            Column::needed(&["message", "msg", "log"]),
        ];
        self.table("logs", &columns, |rows| Ok(logs_of(rows)))
    }

    pub fn spans(&self) -> Result<Option<Table<Vec<Span>>>> {
        let columns = [
            TIME,
            SERVICE,
            Column::optional(&["trace_id"]),
            Column::needed(&["span_id"]),
            Column::needed(&["parent_id", "parent_span_id"]),
            Column::optional(&["operation", "operation_name", "name"]),
            Column::needed(&["duration_ms", "duration"]),
            Column::optional(&["status", "status_code"]),
        ];
        self.table("spans", &columns, spans_of)
    }

    pub fn changes(&self) -> Result<Option<Table<Vec<ServiceChange>>>> {
        let columns = [
            TIME,
            Column::optional(SERVICE.names),
            Column::optional(&["kind", "type"]),
            Column::optional(&["description", "summary", "change", "message"]),
            Column::optional(&["version"]),
        ];
        self.table("changes", &columns, |rows| {
            Ok(rows.into_iter().map(change_of).collect())
        })
    }

    pub fn calls(&self) -> Result<Option<Table<Calls>>> {
        let columns = [Column::needed(&["caller"]), Column::needed(&["callee"])];
        self.table("dependencies", &columns, |rows| {
            Ok(rows.into_iter().filter_map(call_of).collect())
        })
    }

    /// Reads every file with this stem, and gives `convert` their rows in the order of time.
    fn table<const N: usize, T>(
        &self,
        stem: &str,
        columns: &[Column<'_>; N],
        convert: impl FnOnce(Vec<Row<N>>) -> Result<T>,
    ) -> Result<Option<Table<T>>> {
        let is_timed = columns[0].names == TIME.names;
        let mut names = Vec::new();
        let mut rows = Vec::new();
        for path in self.files_named(stem) {
            let length = path.metadata().map_or(0, |file| file.len());
            if length == 0 {
                continue;
            }
            if length > LARGEST_FILE as u64 {
                let shown = path.display().to_string();
                return Err(Error::input(exceeded(&shown, LARGEST_FILE)));
            }
            names.push(path.file_name().unwrap_or_default().to_string_lossy());
            let input = path.to_owned().into();
            let read = read_columns(&input, self.options, columns, is_timed)?;
            rows.extend(read.into_iter().map(|(time, cells)| Row {
                time: time.map_or(0.0, seconds),
                cells,
            }));
        }
        if names.is_empty() {
            return Ok(None);
        }
        rows.sort_by(|a, b| a.time.total_cmp(&b.time));
        let files = names.join(", ");
        let content = convert(rows).map_err(|error| error.at(&files))?;
        Ok(Some(Table { files, content }))
    }

    fn files_named(&self, stem: &str) -> Vec<&Path> {
        let mut found = Vec::new();
        for ending in ENDINGS {
            let wanted = format!("{stem}.{ending}");
            for path in &self.files {
                let name = path.file_name().unwrap_or_default();
                if name.eq_ignore_ascii_case(&wanted) {
                    found.push(path.as_path());
                }
            }
        }
        found
    }
}

fn series_of(rows: Vec<Row<5>>) -> Result<Vec<Series>> {
    let values = rows.iter().filter_map(|row| {
        let [.., value, _host] = &row.cells;
        value.as_deref()
    });
    let format = NumberFormat::of_column(values);
    let mut points_by_series: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in rows {
        let [_, service, metric, value, host] = row.cells;
        let value = format.read(value.as_deref())?;
        if let Some(service) = service
            && let Some(metric) = metric
            && let Some(value) = value
        {
            let points = points_by_series.entry((service, metric, host)).or_default();
            points.push((row.time, value));
        }
    }
    let mut series = Vec::new();
    for ((service, metric, host), points) in points_by_series {
        series.push(Series {
            service,
            metric,
            host,
            points,
        });
    }
    Ok(series)
}

fn logs_of(rows: Vec<Row<5>>) -> Logs {
    let mut logs = Logs::default();
    for row in rows {
        let [_, service, host, level, message] = row.cells;
        logs.minutes.insert((row.time / 60.0) as i64);
        let lines = logs.by_service.entry(service.unwrap_or_default());
        lines.or_default().push(LogLine {
            time: row.time,
            host,
            level: level.unwrap_or_default(),
            message: message.unwrap_or_default(),
        });
    }
    logs
}

fn spans_of(rows: Vec<Row<8>>) -> Result<Vec<Span>> {
    let durations = rows.iter().filter_map(|row| {
        let [.., millis, _status] = &row.cells;
        millis.as_deref()
    });
    let format = NumberFormat::of_column(durations);
    let mut spans = Vec::new();
    for row in rows {
        let [_, service, trace, id, parent, operation, millis, status] = row.cells;
        let in_trace = |id: String| format!("{}/{id}", trace.as_deref().unwrap_or_default());
        let millis = format.read(millis.as_deref())?;
        if let Some(service) = service
            && let Some(id) = id
            && let Some(millis) = millis
        {
            spans.push(Span {
                time: row.time,
                id: in_trace(id),
                parent: parent.map(in_trace),
                service,
                operation: operation.unwrap_or_default(),
                millis,
                has_failed: is_failure(&status.unwrap_or_default()),
            });
        }
    }
    Ok(spans)
}

/// Whether a span's status says error in words, as OpenTelemetry's code 2, or as an HTTP status of 5xx.
fn is_failure(status: &str) -> bool {
    let status = status.to_lowercase();
    status.contains("error") || status == "2" || (status.len() == 3 && status.starts_with('5'))
}

fn change_of(row: Row<5>) -> ServiceChange {
    let [_, service, words @ ..] = row.cells;
    let words: Vec<String> = words.into_iter().flatten().collect();
    let change = Change {
        time: row.time,
        description: words.join(" "),
    };
    ServiceChange { service, change }
}

fn call_of(row: Row<2>) -> Option<(String, String)> {
    let [caller, callee] = row.cells;
    caller.zip(callee)
}
