//! A folder of tables, any of which may be absent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use probative_core::limits::{MIB, exceeded};
use probative_core::{Error, Result};
use probative_history::{Column, ReadOptions, read_columns};

use crate::{Change, LogLine, Period, Read, Series, Span, numbers, seconds};

const LARGEST_FILE: usize = 1024 * MIB;
const ENDINGS: [&str; 5] = ["csv", "jsonl", "tsv", "json", "xlsx"];
const TIME: Column<'_> = Column::needed(&["time", "timestamp", "start_time", "start"]);
const SERVICE: Column<'_> = Column::needed(&["service", "service_name"]);
const HOST: Column<'_> = Column::optional(&["host", "pod", "instance"]);

/// A file's name, and what it held.
pub(crate) type Table<T> = Option<(String, T)>;

#[derive(Default)]
pub(crate) struct Snapshot {
    pub metrics: Table<BTreeMap<String, Vec<Series>>>,
    pub logs: Table<BTreeMap<String, Vec<LogLine>>>,
    /// The minutes in which any service logged.
    logged_minutes: BTreeSet<i64>,
    pub spans: Table<Vec<Span>>,
    pub changes: Table<Vec<(Option<String>, Change)>>,
    pub calls: Table<BTreeSet<(String, String)>>,
    pub code: Option<PathBuf>,
}

type Row<const N: usize> = (f64, [Option<String>; N]);

/// The first column is the time, unless the table has none.
fn read<const N: usize>(
    folder: &Path,
    stem: &str,
    columns: [Column<'_>; N],
    options: &ReadOptions,
) -> Result<Table<Vec<Row<N>>>> {
    let files: Vec<PathBuf> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    let is_named = |path: &PathBuf, ending: &str| {
        path.file_name()
            .is_some_and(|name| name.eq_ignore_ascii_case(format!("{stem}.{ending}")))
    };
    let found = ENDINGS
        .iter()
        .flat_map(|ending| files.iter().filter(move |path| is_named(path, ending)));
    let (mut names, mut rows) = (Vec::new(), Vec::new());
    for path in found {
        match path.metadata().map_or(0, |file| file.len()) {
            0 => continue,
            length if length > LARGEST_FILE as u64 => {
                return Err(Error::input(exceeded(
                    &path.display().to_string(),
                    LARGEST_FILE,
                )));
            }
            _ => names.push(path.file_name().unwrap_or_default().to_string_lossy()),
        }
        let read = read_columns(
            &path.clone().into(),
            options,
            &columns,
            stem != "dependencies",
        )?;
        rows.extend(
            read.into_iter()
                .map(|(time, cells)| (time.map_or(0.0, seconds), cells)),
        );
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok((!names.is_empty()).then(|| (names.join(", "), rows)))
}

fn metrics(rows: Vec<Row<5>>) -> Result<BTreeMap<String, Vec<Series>>> {
    let (number, mut points) = (
        numbers::reader(rows.iter().map(|(_, cells)| &cells[3])),
        BTreeMap::<_, Vec<_>>::new(),
    );
    for (time, [_, service, metric, value, host]) in rows {
        if let (Some(service), Some(metric), Some(value)) = (
            service,
            metric,
            value.as_deref().map(&number).transpose()?.flatten(),
        ) {
            points
                .entry((service, metric, host))
                .or_default()
                .push((time, value));
        }
    }
    let mut by_service: BTreeMap<String, Vec<Series>> = BTreeMap::new();
    for ((service, metric, host), points) in points {
        by_service.entry(service.clone()).or_default().push(Series {
            service,
            metric,
            host,
            points,
        });
    }
    Ok(by_service)
}

fn spans(rows: Vec<Row<8>>) -> Result<Vec<Span>> {
    let (number, mut spans) = (
        numbers::reader(rows.iter().map(|(_, cells)| &cells[6])),
        Vec::new(),
    );
    for (time, [_, service, trace, id, parent, operation, millis, status]) in rows {
        let in_trace = |id: String| format!("{}/{id}", trace.as_deref().unwrap_or_default());
        let status = status.unwrap_or_default().to_lowercase();
        let has_failed = status.contains("error")
            || status == "2"
            || (status.len() == 3 && status.starts_with('5'));
        if let (Some(service), Some(id), Some(millis)) = (
            service,
            id,
            millis.as_deref().map(&number).transpose()?.flatten(),
        ) {
            spans.push(Span {
                time,
                id: in_trace(id),
                parent: parent.map(in_trace),
                service,
                operation: operation.unwrap_or_default(),
                millis,
                has_failed,
            });
        }
    }
    Ok(spans)
}

fn convert<A, B>(table: Table<A>, make: impl FnOnce(A) -> Result<B>) -> Result<Table<B>> {
    table
        .map(|(name, rows)| Ok((name.clone(), make(rows).map_err(|error| error.at(name))?)))
        .transpose()
}

pub(crate) fn within<'a, T>(rows: &'a [T], period: &Period, time: impl Fn(&T) -> f64) -> &'a [T] {
    let [start, end] =
        [period.start, period.end].map(|edge| rows.partition_point(|row| time(row) < edge));
    &rows[start..end.max(start)]
}

impl Snapshot {
    pub fn load(folder: &Path, options: &ReadOptions) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::input(format!(
                "{} is not a folder",
                folder.display()
            )));
        }
        let (needed, optional) = (Column::needed, Column::optional);
        let mut logged_minutes = BTreeSet::new();
        let by_service = |rows: Vec<Row<5>>| {
            let mut lines: BTreeMap<String, Vec<LogLine>> = BTreeMap::new();
            for (time, [_, service, host, level, message]) in rows {
                logged_minutes.insert((time / 60.0) as i64);
                let line = LogLine {
                    time,
                    host,
                    level: level.unwrap_or_default(),
                    message: message.unwrap_or_default(),
                };
                lines
                    .entry(service.unwrap_or_default())
                    .or_default()
                    .push(line);
            }
            Ok(lines)
        };
        let change = |(time, [_, service, cells @ ..]): Row<5>| {
            (
                service,
                Change {
                    time,
                    description: cells.into_iter().flatten().collect::<Vec<_>>().join(" "),
                },
            )
        };
        let log_columns = [
            TIME,
            optional(SERVICE.names),
            HOST,
            optional(&["level", "severity"]),
            needed(&["message", "msg", "log"]),
        ];
        let span_columns = [
            TIME,
            SERVICE,
            optional(&["trace_id"]),
            needed(&["span_id"]),
            needed(&["parent_id", "parent_span_id"]),
            optional(&["operation", "operation_name", "name"]),
            needed(&["duration_ms", "duration"]),
            optional(&["status", "status_code"]),
        ];
        let change_columns = [
            TIME,
            optional(SERVICE.names),
            optional(&["kind", "type"]),
            optional(&["description", "summary", "change", "message"]),
            optional(&["version"]),
        ];
        Ok(Self {
            metrics: convert(
                read(
                    folder,
                    "metrics",
                    [
                        TIME,
                        SERVICE,
                        needed(&["metric", "name"]),
                        needed(&["value"]),
                        HOST,
                    ],
                    options,
                )?,
                metrics,
            )?,
            logs: convert(read(folder, "logs", log_columns, options)?, by_service)?,
            spans: convert(read(folder, "spans", span_columns, options)?, spans)?,
            changes: convert(read(folder, "changes", change_columns, options)?, |rows| {
                Ok(rows.into_iter().map(change).collect())
            })?,
            calls: convert(
                read(
                    folder,
                    "dependencies",
                    [needed(&["caller"]), needed(&["callee"])],
                    options,
                )?,
                |rows| {
                    Ok(rows
                        .into_iter()
                        .filter_map(|(_, [caller, callee])| caller.zip(callee))
                        .collect())
                },
            )?,
            code: Some(folder.join("code")).filter(|code| code.is_dir()),
            logged_minutes,
        })
    }

    /// In the order of time.
    pub fn logs(
        &self,
        period: &Period,
        service: Option<&str>,
        host: Option<&str>,
    ) -> Option<Read<LogLine>> {
        let (name, by_service) = self.logs.as_ref()?;
        let of_service = by_service
            .iter()
            .filter(|(own, _)| service.is_none_or(|service| service == *own));
        let lines = of_service.flat_map(|(_, lines)| within(lines, period, |line| line.time));
        let on_host = |line: &&LogLine| {
            host.is_none_or(|host| {
                line.host
                    .as_ref()
                    .is_some_and(|own| own.eq_ignore_ascii_case(host))
            })
        };
        let mut read = Read::whole(name, lines.filter(on_host).cloned().collect());
        read.rows.sort_by(|a, b| a.time.total_cmp(&b.time));
        let minutes = self
            .logged_minutes
            .range((period.start / 60.0) as i64..=(period.end / 60.0) as i64);
        read.recorded_seconds = minutes
            .map(|minute| {
                (*minute as f64 * 60.0 + 60.0).min(period.end)
                    - (*minute as f64 * 60.0).max(period.start)
            })
            .sum();
        Some(read)
    }
}
