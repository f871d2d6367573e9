//! Reads the tables of a snapshot's folder. Each row is made small as it is read, since a table may have millions.

use std::collections::BTreeMap;
use std::sync::Arc;

use probative_core::Result;
use probative_history::{Column, ReadOptions, read_columns};

use super::files::{Content, Files, names_of};
use super::numbers::NumberFormat;
use crate::data::{Calls, Change, Series, seconds};
use crate::interner::Interner;
use crate::lines::{LogLine, RawLine, entries};
use crate::traces::{Span, SpanId};

const TIME: Column<'_> = Column::needed(&["time", "timestamp", "start_time", "start"]);
const SERVICE: Column<'_> = Column::needed(&["service", "service_name"]);
const HOST: Column<'_> = Column::optional(&["host", "pod", "instance", "hostname"]);

pub(super) struct Table<T> {
    /// The names of the files that it was read from.
    pub files: String,
    pub content: T,
}

impl<T> Table<T> {
    fn map<U>(self, convert: impl FnOnce(T) -> Result<U>) -> Result<Table<U>> {
        let content = convert(self.content).map_err(|error| error.at(&self.files))?;
        Ok(Table {
            files: self.files,
            content,
        })
    }
}

/// The lines of each service.
pub(super) type Logs = BTreeMap<Arc<str>, Vec<LogLine>>;

pub(super) struct ServiceChange {
    pub service: Option<String>,
    pub change: Change,
}

/// The rows that were kept, each with its time.
type Rows<T> = Vec<(f64, T)>;

pub(super) struct Tables<'a> {
    pub files: &'a Files,
    pub options: &'a ReadOptions,
}

impl Tables<'_> {
    pub fn metrics(&self) -> Result<Option<Table<Vec<Series>>>> {
        let columns = [
            TIME,
            SERVICE,
            Column::needed(&["metric", "name"]),
            Column::needed(&["value"]),
            HOST,
        ];
        let mut numbers = BTreeMap::new();
        let table = self.read(Content::Metrics, &columns, |cells| {
            let [_, service, metric, value, host] = cells;
            let next = numbers.len();
            let number = *numbers.entry((service?, metric?, host)).or_insert(next);
            Some((number, value?.into_boxed_str()))
        })?;
        let gather = |rows: Rows<(usize, Box<str>)>| {
            let mut points = points_by_series(&rows, numbers.len())?;
            let mut all = Vec::new();
            for ((service, metric, host), number) in numbers {
                all.push(Series {
                    service,
                    metric,
                    host,
                    points: std::mem::take(&mut points[number]),
                    measure: None,
                    derivation: None,
                });
            }
            Ok(all)
        };
        table.map(|table| table.map(gather)).transpose()
    }

    pub fn logs(&self) -> Result<Option<Table<Logs>>> {
        let columns = [
            TIME,
            Column::optional(SERVICE.names),
            HOST,
            Column::optional(&["level", "severity", "severity_text", "severity_number"]),
            Column::needed(&["message", "msg", "log"]),
            Column::optional(&["stack_trace", "stack", "exc_info"]),
        ];
        let mut names = Interner::default();
        let table = self.read(Content::Logs, &columns, |cells| {
            let [_, service, host, level, message, trace] = cells;
            let mut message = message.unwrap_or_default();
            if let Some(trace) = trace {
                message = format!("{message}\n{trace}");
            }
            let line = RawLine {
                time: 0.0,
                host: host.map(|host| names.intern(&host)),
                level: level.map(|level| names.intern(&level)),
                message,
            };
            Some((names.intern(&service.unwrap_or_default()), line))
        })?;
        let gather = |rows: Rows<(Arc<str>, RawLine)>| {
            let mut by_service: BTreeMap<_, Vec<RawLine>> = BTreeMap::new();
            for (time, (service, line)) in rows {
                let lines = by_service.entry(service).or_default();
                lines.push(RawLine { time, ..line });
            }
            let assembled = |(service, lines)| (service, entries(lines));
            Ok(by_service.into_iter().map(assembled).collect())
        };
        table.map(|table| table.map(gather)).transpose()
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
        let mut names = Interner::default();
        let table = self.read(Content::Spans, &columns, |cells| {
            let [_, service, trace, id, parent, operation, millis, status] = cells;
            let trace = trace.unwrap_or_default();
            let span = Span {
                time: 0.0,
                id: SpanId::of(&trace, &id?),
                parent: parent.map(|parent| SpanId::of(&trace, &parent)),
                service: names.intern(&service?),
                operation: names.intern(&operation.unwrap_or_default()),
                millis: 0.0,
                has_failed: status.as_deref().is_some_and(is_failure),
                peer: None,
            };
            Some((span, millis?.into_boxed_str()))
        })?;
        table.map(|table| table.map(with_durations)).transpose()
    }

    pub fn changes(&self) -> Result<Option<Table<Vec<ServiceChange>>>> {
        let columns = [
            TIME,
            Column::optional(SERVICE.names),
            Column::optional(&["kind", "type"]),
            Column::optional(&["description", "summary", "change", "message"]),
            Column::optional(&["version"]),
        ];
        let table = self.read(Content::Changes, &columns, Some)?;
        let gather = |mut rows: Rows<_>| {
            rows.sort_by(|a, b| a.0.total_cmp(&b.0));
            Ok(rows.into_iter().map(change_of).collect())
        };
        table.map(|table| table.map(gather)).transpose()
    }

    pub fn calls(&self) -> Result<Option<Table<Calls>>> {
        let columns = [Column::needed(&["caller"]), Column::needed(&["callee"])];
        let call = |[caller, callee]: [Option<String>; 2]| caller.zip(callee);
        let table = self.read(Content::Dependencies, &columns, call)?;
        let gather = |rows: Rows<_>| Ok(rows.into_iter().map(|(_, call)| call).collect());
        table.map(|table| table.map(gather)).transpose()
    }

    /// Reads every file with this content. `keep` makes what is kept of a row, if anything.
    fn read<const N: usize, T>(
        &self,
        content: Content,
        columns: &[Column<'_>; N],
        mut keep: impl FnMut([Option<String>; N]) -> Option<T>,
    ) -> Result<Option<Table<Rows<T>>>> {
        let paths = self.files.with(content)?;
        if paths.is_empty() {
            return Ok(None);
        }
        let is_timed = columns[0].names == TIME.names;
        let mut rows = Vec::new();
        for path in &paths {
            // The times are known only once the file is read, so until then each row holds its position.
            let first = rows.len();
            let mut position = 0.0;
            let mut visit = |cells| {
                rows.extend(keep(cells).map(|row| (position, row)));
                position += 1.0;
            };
            let input = path.to_path_buf().into();
            let times = read_columns(&input, self.options, columns, is_timed, &mut visit)?;
            for (time, _) in &mut rows[first..] {
                *time = times.get(*time as usize).map_or(0.0, |time| seconds(*time));
            }
        }
        Ok(Some(Table {
            files: names_of(&paths),
            content: rows,
        }))
    }
}

/// The points of each series, by its number and in the order of time.
fn points_by_series(rows: &Rows<(usize, Box<str>)>, count: usize) -> Result<Vec<Vec<(f64, f64)>>> {
    let format = NumberFormat::of_column(rows.iter().map(|(_, (_, value))| &**value));
    let mut points = vec![Vec::new(); count];
    for (time, (number, value)) in rows {
        if let Some(value) = format.read(Some(value))? {
            points[*number].push((*time, value));
        }
    }
    for own in &mut points {
        own.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    Ok(points)
}

fn with_durations(rows: Rows<(Span, Box<str>)>) -> Result<Vec<Span>> {
    let format = NumberFormat::of_column(rows.iter().map(|(_, (_, millis))| &**millis));
    let mut spans = Vec::with_capacity(rows.len());
    for (time, (span, millis)) in rows {
        if let Some(millis) = format.read(Some(&millis))? {
            spans.push(Span {
                time,
                millis,
                ..span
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

fn change_of((time, cells): (f64, [Option<String>; 5])) -> ServiceChange {
    let [_, service, words @ ..] = cells;
    let words: Vec<String> = words.into_iter().flatten().collect();
    let change = Change {
        time,
        description: words.join(" "),
    };
    ServiceChange { service, change }
}
