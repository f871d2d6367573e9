//! A folder of tables and documents, any of which may be absent.

mod code;
mod files;
mod numbers;
mod tables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_net::settings::LocalPath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::files::{Content, Files, for_each_document, names_of};
use self::tables::{Logs, ServiceChange, Table, Tables};
use crate::cluster::{Cluster, cluster_of};
use crate::code::{CodeLine, Needle};
use crate::data::{Calls, Change, Period, Read, Series, Subject, within};
use crate::lines::LogLine;
use crate::source::{Open, Source, Storage};
use crate::traces::Traces;
use crate::traces::json::SpanReader;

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
        let files = Files::list(self.folder()?)?;
        let tables = Tables {
            files: &files,
            options,
        };
        let traces = read_traces(&tables)?.map(Arc::new);
        let metrics = tables.metrics()?;
        let logs = tables.logs()?;
        Ok(Box::new(SnapshotSource {
            traces,
            metrics,
            logging_services: logging_services(logs.as_ref()),
            logs,
            changes: tables.changes()?,
            calls: tables.calls()?,
            cluster: read_cluster(&files)?.map(Arc::new),
            code: files.with(Content::Code)?.pop().map(Path::to_owned),
        }))
    }

    fn unread_files(&self) -> Vec<PathBuf> {
        let files = self.folder().and_then(Files::list);
        files.map(Files::unread).unwrap_or_default()
    }
}

fn read_traces(tables: &Tables<'_>) -> Result<Option<Traces>> {
    let mut reader = SpanReader::default();
    let mut names = Vec::new();
    if let Some(table) = tables.spans()? {
        names.push(table.files);
        reader.spans = table.content;
    }
    let documents = tables.files.with(Content::Traces)?;
    for path in &documents {
        let read_before = reader.spans.len();
        for_each_document(path, |document| reader.add(&document))?;
        if reader.spans.len() == read_before {
            let cause = "it holds no span in the JSON of OTLP or of Jaeger";
            return Err(Error::input(cause).at(path.display()));
        }
    }
    match documents.len() {
        0 => {}
        1..=3 => names.push(names_of(&documents)),
        count => names.push(format!("{count} files of traces")),
    }
    Ok((!names.is_empty()).then(|| Traces::join(&names.join(", "), reader.spans, false)))
}

fn read_cluster(files: &Files) -> Result<Option<Cluster>> {
    let paths = files.with(Content::Kubernetes)?;
    if paths.is_empty() {
        return Ok(None);
    }
    let mut objects = Vec::new();
    for path in &paths {
        for_each_document(path, |mut document| {
            if let Some(Value::Array(items)) = document.get_mut("items") {
                objects.append(items);
            } else {
                objects.push(document);
            }
        })?;
        if objects.iter().any(|object| !object["kind"].is_string()) {
            let cause = "it is no List of objects; save it with kubectl get … -o json";
            return Err(Error::input(cause).at(path.display()));
        }
    }
    Ok(Some(cluster_of(&names_of(&paths), &objects)))
}

fn logging_services(logs: Option<&Table<Logs>>) -> Vec<(String, Vec<String>)> {
    let mut services = Vec::new();
    for (service, lines) in logs.into_iter().flat_map(|table| &table.content) {
        let hosts: BTreeSet<&str> = lines
            .iter()
            .filter_map(|line| line.host.as_deref())
            .collect();
        let hosts = hosts.into_iter().map(str::to_owned).collect();
        services.push((service.to_string(), hosts));
    }
    services
}

struct SnapshotSource {
    metrics: Option<Table<Vec<Series>>>,
    logs: Option<Table<Logs>>,
    /// Every case asks for these, and finding them takes a pass over all the lines.
    logging_services: Vec<(String, Vec<String>)>,
    traces: Option<Arc<Traces>>,
    changes: Option<Table<Vec<ServiceChange>>>,
    calls: Option<Table<Calls>>,
    cluster: Option<Arc<Cluster>>,
    code: Option<PathBuf>,
}

fn is_on_host(line: &LogLine, host: &str) -> bool {
    let own = line.host.as_ref();
    own.is_some_and(|own| own.eq_ignore_ascii_case(host))
}

#[async_trait]
impl Source for SnapshotSource {
    fn storage(&self) -> Storage {
        Storage::Snapshot
    }

    fn last_time(&self) -> Option<f64> {
        let series = self.metrics.iter().flat_map(|table| &table.content);
        let lines = self.logs.iter().flat_map(|table| table.content.values());
        series
            .filter_map(|series| Some(series.points.last()?.0))
            .chain(lines.filter_map(|lines| Some(lines.last()?.time)))
            .chain(self.traces.as_ref().and_then(|traces| traces.last_time()))
            .chain(self.cluster.as_ref().and_then(|cluster| cluster.last_time))
            .reduce(f64::max)
    }

    async fn metrics(&self, period: &Period, only: Option<&str>) -> Result<Option<Read<Series>>> {
        let Some(table) = &self.metrics else {
            return Ok(None);
        };
        let is_wanted = |series: &&Series| only.is_none_or(|metric| metric == series.metric);
        let parts = table.content.iter().filter(is_wanted).map(|series| Series {
            service: series.service.clone(),
            metric: series.metric.clone(),
            host: series.host.clone(),
            points: within(&series.points, period, |(time, _)| *time).to_vec(),
            measure: None,
            derivation: None,
        });
        Ok(Some(Read::whole(&table.files, parts.collect())))
    }

    async fn logs(&self, subject: Subject<'_>, period: &Period) -> Result<Option<Read<LogLine>>> {
        let Some(table) = &self.logs else {
            return Ok(None);
        };
        let mut read = Read::whole(&table.files, Vec::new());
        for (service, lines) in &table.content {
            let lines = || within(lines, period, |line| line.time);
            match subject {
                Subject::Service(wanted) if *wanted == **service => {
                    read.rows.extend_from_slice(lines());
                }
                Subject::Service(_) => {}
                Subject::Host(host) => {
                    let on_host = lines().iter().filter(|line| is_on_host(line, host));
                    read.rows.extend(on_host.cloned());
                }
            }
        }
        read.rows.sort_by(|a, b| a.time.total_cmp(&b.time));
        Ok(Some(read))
    }

    fn logging_services(&self) -> Vec<(String, Vec<String>)> {
        self.logging_services.clone()
    }

    async fn traces(&self, _: &[Period]) -> Result<Option<Arc<Traces>>> {
        Ok(self.traces.clone())
    }

    async fn cluster(&self) -> Result<Option<Arc<Cluster>>> {
        Ok(self.cluster.clone())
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

    async fn code(&self, service: &str, needle: &Needle, _: f64) -> Result<Option<Read<CodeLine>>> {
        let Some(folder) = self.code.clone() else {
            return Ok(None);
        };
        let service = service.to_owned();
        let needle = needle.clone();
        let read = tokio::task::spawn_blocking(move || code::search(&folder, &service, &needle))
            .await
            .map_err(|error| Error::unavailable("the code could not be searched").because(error))?;
        Ok(Some(read))
    }
}
