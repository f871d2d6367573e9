//! Routes each need for data to the first source that can meet it.

use std::collections::BTreeMap;
use std::sync::Arc;

use probative_core::Result;
use probative_history::ReadOptions;

use crate::data::{Calls, Change, CodeLine, LogLine, Missing, Period, Read, Series, Span, Subject};
use crate::settings::SourceSettings;
use crate::source::{Source, Storage};

#[derive(Clone)]
struct SiteSource {
    /// The one site for which the source answers. Without one, it answers for all.
    site: Option<String>,
    source: Arc<dyn Source>,
}

/// Open sources in the order in which they are asked: snapshots first, and otherwise by name.
#[derive(Clone, Default)]
pub struct Sources(Vec<SiteSource>);

fn absent(what: &str) -> Missing {
    format!("no source has {what}").into()
}

impl Sources {
    /// Reads the snapshots and the secrets, and calls nobody. This blocks, so an async caller uses a blocking thread.
    pub fn open(
        settings: &BTreeMap<String, SourceSettings>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let mut opened = Vec::new();
        for (name, entry) in settings {
            opened.push(SiteSource {
                site: entry.site.clone(),
                source: entry.open(name, options)?.into(),
            });
        }
        opened.sort_by_key(|entry| entry.source.storage() != Storage::Snapshot);
        Ok(Self(opened))
    }

    /// The sources that answer for alerts of this site.
    #[must_use]
    pub fn of_site(&self, site: Option<&str>) -> Self {
        let mut own = self.clone();
        own.0
            .retain(|entry| entry.site.is_none() || entry.site.as_deref() == site);
        own
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_servers(&self) -> bool {
        self.0
            .iter()
            .any(|entry| entry.source.storage() == Storage::Server)
    }

    /// The services that have lines in a snapshot. A live log server is asked by name, and lists none.
    pub fn logging_services(&self) -> Vec<String> {
        self.0
            .iter()
            .flat_map(|entry| entry.source.logging_services())
            .collect()
    }

    pub async fn metrics(&self, period: &Period) -> Result<Read<Series>, Missing> {
        for entry in &self.0 {
            if let Some(read) = entry.source.metrics(period).await? {
                return Ok(read);
            }
        }
        Err(absent("metrics"))
    }

    pub async fn logs(
        &self,
        subject: Subject<'_>,
        period: &Period,
    ) -> Result<Read<LogLine>, Missing> {
        for entry in &self.0 {
            if let Some(read) = entry.source.logs(subject, period).await? {
                return Ok(read);
            }
        }
        Err(absent("logs"))
    }

    pub fn spans(&self, period: &Period) -> Result<Read<&Span>, Missing> {
        let read = self.0.iter().find_map(|entry| entry.source.spans(period));
        read.ok_or_else(|| absent("spans"))
    }

    /// The name of the file that says which service calls which, and what it says.
    pub fn calls(&self) -> Option<(&str, &Calls)> {
        self.0.iter().find_map(|entry| entry.source.calls())
    }

    pub async fn changes(&self, service: &str, period: &Period) -> Result<Read<Change>, Missing> {
        for entry in &self.0 {
            if let Some(read) = entry.source.changes(service, period).await? {
                return Ok(read);
            }
        }
        Err(absent("changes"))
    }

    /// The lines that hold `text`, in the code as it stood at the time `at` where that is known.
    pub async fn code(
        &self,
        service: &str,
        text: &str,
        at: f64,
    ) -> Result<Read<CodeLine>, Missing> {
        for entry in &self.0 {
            if let Some(read) = entry.source.code(service, text, at).await? {
                return Ok(read);
            }
        }
        Err(absent("code"))
    }
}
