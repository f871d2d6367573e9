//! Routes each need for data to the first source that can meet it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use probative_core::Result;
use probative_history::ReadOptions;

use crate::live::Server;
use crate::settings::{Field, SourceKind};
use crate::snapshot::{Snapshot, within};
use crate::{Change, CodeLine, LogLine, Missing, Period, Read, Series, SourceSettings, Span, code};

enum Source {
    Snapshot(Box<Snapshot>),
    Server(Box<Server>),
    Git(String, Box<SourceSettings>),
}

/// Whose log lines are wanted.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    Service(&'a str),
    Host(&'a str),
}

/// Each with the site that it is for.
#[derive(Clone, Default)]
pub struct Sources(Vec<(Option<String>, Arc<Source>)>);

fn absent(what: &str) -> Missing {
    format!("no source has {what}").into()
}

impl Sources {
    /// Reads the snapshots and the secrets, and calls nobody.
    pub fn open(
        settings: &BTreeMap<String, SourceSettings>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let open = |(name, settings): (&String, &SourceSettings)| {
            let source = match (settings.kind, &settings.path) {
                (SourceKind::Snapshot, Some(folder)) => {
                    Source::Snapshot(Snapshot::load(folder, options)?.into())
                }
                (SourceKind::Git, _) => Source::Git(name.clone(), settings.clone().into()),
                _ => Source::Server(
                    Server::connect(name, settings)
                        .map_err(|error| error.at(format!("the source {name}")))?
                        .into(),
                ),
            };
            Ok((settings.site.clone(), Arc::new(source)))
        };
        settings.iter().map(open).collect::<Result<_>>().map(Self)
    }

    #[must_use]
    pub fn of_site(&self, site: Option<&str>) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(own, _)| own.is_none() || own.as_deref() == site)
                .cloned()
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_servers(&self) -> bool {
        self.each()
            .any(|source| matches!(source, Source::Server(_)))
    }

    fn each(&self) -> impl Iterator<Item = &Source> {
        self.0.iter().map(|(_, source)| &**source)
    }

    fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        self.each().filter_map(|source| {
            if let Source::Snapshot(snapshot) = source {
                Some(&**snapshot)
            } else {
                None
            }
        })
    }

    fn server(&self, kinds: &[SourceKind]) -> Option<&Server> {
        self.each().find_map(|source| match source {
            Source::Server(server) if kinds.contains(&server.settings.kind) => Some(&**server),
            _ => None,
        })
    }

    /// The services that have lines in a snapshot. A live log server is asked by name, and lists none.
    pub fn logging_services(&self) -> Vec<String> {
        self.snapshots()
            .filter_map(|snapshot| snapshot.logs.as_ref())
            .flat_map(|(_, lines)| lines.keys().cloned())
            .collect()
    }

    pub async fn metrics(&self, period: &Period) -> Result<Read<Series>, Missing> {
        if let Some((name, by_service)) = self
            .snapshots()
            .find_map(|snapshot| snapshot.metrics.as_ref())
        {
            let part = |series: &Series| {
                let points = within(&series.points, period, |(time, _)| *time).to_vec();
                Series {
                    service: series.service.clone(),
                    metric: series.metric.clone(),
                    host: series.host.clone(),
                    points,
                }
            };
            return Ok(Read::whole(
                name,
                by_service.values().flatten().map(part).collect(),
            ));
        }
        Ok(self
            .server(&[SourceKind::Prometheus])
            .ok_or_else(|| absent("metrics"))?
            .prometheus_series(period)
            .await?)
    }

    pub async fn logs(
        &self,
        subject: Subject<'_>,
        period: &Period,
    ) -> Result<Read<LogLine>, Missing> {
        let (field, value, service, host) = match subject {
            Subject::Service(name) => (Field::Service, name, Some(name), None),
            Subject::Host(name) => (Field::Host, name, None, Some(name)),
        };
        if let Some(read) = self
            .snapshots()
            .find_map(|snapshot| snapshot.logs(period, service, host))
        {
            return Ok(read);
        }
        let server = self
            .server(&[SourceKind::Loki, SourceKind::Elasticsearch])
            .ok_or_else(|| absent("logs"))?;
        let mut read = Read::whole(&server.name, Vec::new());
        for name in server.settings.names(field) {
            read = match server.settings.kind {
                SourceKind::Loki => server.loki_lines(name, value, period).await?,
                _ => server.elasticsearch_lines(name, value, period).await?,
            };
            if !read.rows.is_empty() {
                break;
            }
        }
        read.rows.sort_by(|a, b| a.time.total_cmp(&b.time));
        // Nothing shows that the server was recording before the first line that it gave.
        read.recorded_seconds = read
            .rows
            .first()
            .map_or(0.0, |first| period.end - first.time);
        Ok(read)
    }

    pub fn spans(&self, period: &Period) -> Result<Read<&Span>, Missing> {
        let (name, spans) = self
            .snapshots()
            .find_map(|snapshot| snapshot.spans.as_ref())
            .ok_or_else(|| absent("spans"))?;
        Ok(Read::whole(
            name,
            within(spans, period, |span| span.time).iter().collect(),
        ))
    }

    /// `(caller, callee)`.
    pub fn calls(&self) -> Option<(&str, &BTreeSet<(String, String)>)> {
        self.snapshots()
            .find_map(|snapshot| snapshot.calls.as_ref())
            .map(|(name, calls)| (name.as_str(), calls))
    }

    fn repositories<'a>(
        &'a self,
        service: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a SourceSettings)> {
        self.each().filter_map(move |source| match source {
            Source::Git(name, settings)
                if settings.service.as_ref().is_none_or(|own| own == service) =>
            {
                Some((name, &**settings))
            }
            _ => None,
        })
    }

    pub async fn changes(&self, service: &str, period: &Period) -> Result<Read<Change>, Missing> {
        if let Some((name, changes)) = self
            .snapshots()
            .find_map(|snapshot| snapshot.changes.as_ref())
        {
            let own = within(changes, period, |(_, change)| change.time)
                .iter()
                .filter(|(of, _)| of.as_deref() == Some(service));
            return Ok(Read::whole(
                name,
                own.map(|(_, change)| change.clone()).collect(),
            ));
        }
        let (name, settings) = self
            .repositories(service)
            .next()
            .ok_or_else(|| absent("changes"))?;
        let commits = code::commits(
            name,
            &settings.path.clone().unwrap_or_default(),
            period,
            settings.service.is_none().then_some(service),
        )
        .await;
        Ok(commits.map_err(|error| error.at(name))?)
    }

    /// The lines that hold `text`, in the code as it stood at `at` where that is known.
    pub async fn code(
        &self,
        service: &str,
        text: &str,
        at: f64,
    ) -> Result<Read<CodeLine>, Missing> {
        if let Some(folder) = self.snapshots().find_map(|snapshot| snapshot.code.as_ref()) {
            return Ok(code::search_folder(folder, text));
        }
        let (name, settings) = self
            .repositories(service)
            .next()
            .ok_or_else(|| absent("code"))?;
        Ok(
            code::search_repository(name, &settings.path.clone().unwrap_or_default(), text, at)
                .await
                .map_err(|error| error.at(name))?,
        )
    }
}
