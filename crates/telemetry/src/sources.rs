//! Routes each need for data to the first source that can meet it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use probative_core::Result;
use probative_core::text::fits;
use probative_history::ReadOptions;

use crate::cluster::Cluster;
use crate::code::{CodeLine, Needle};
use crate::data::{Calls, Change, Missing, Period, Read, Series, Subject, timestamp};
use crate::lines::LogLine;
use crate::measure::Measure;
use crate::settings::SourceSettings;
use crate::source::{Source, Storage};
use crate::traces::Traces;

#[derive(Clone)]
struct SiteSource {
    /// The one site for which the source answers. Without one, it answers for all.
    site: Option<String>,
    measures: Arc<BTreeMap<String, Measure>>,
    source: Arc<dyn Source>,
}

impl SiteSource {
    /// What the configuration says that a metric measures. Of the patterns that fit, the longest counts.
    fn measure_of(&self, metric: &str) -> Option<Measure> {
        let fitting = self.measures.iter().filter(|(name, _)| fits(name, metric));
        let (_, measure) = fitting.max_by_key(|(name, _)| name.len())?;
        Some(*measure)
    }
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
                measures: Arc::new(entry.measures.clone()),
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

    /// When the data ends: now if any source is live, and otherwise with the last thing that a snapshot holds.
    pub fn end_of_data(&self) -> Option<Timestamp> {
        if self.has_servers() {
            return Some(Timestamp::now());
        }
        let ends = self.0.iter().filter_map(|entry| entry.source.last_time());
        ends.reduce(f64::max).map(timestamp)
    }

    /// The services that have lines in a snapshot, each with its hosts. A live log server is asked by name, and lists none.
    pub fn logging_services(&self) -> Vec<(String, Vec<String>)> {
        self.0
            .iter()
            .flat_map(|entry| entry.source.logging_services())
            .collect()
    }

    /// Every service's series. With `only`, the metrics of other names may be left out.
    pub async fn metrics(
        &self,
        period: &Period,
        only: Option<&str>,
    ) -> Result<Read<Series>, Missing> {
        for entry in &self.0 {
            if let Some(mut read) = entry.source.metrics(period, only).await? {
                for series in &mut read.rows {
                    series.measure = entry.measure_of(&series.metric).or(series.measure);
                }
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

    /// Traces that cover the periods, and maybe more. A server gives a sample of each period.
    pub async fn traces(&self, periods: &[Period]) -> Result<Arc<Traces>, Missing> {
        for entry in &self.0 {
            if let Some(traces) = entry.source.traces(periods).await? {
                return Ok(traces);
            }
        }
        Err(absent("spans"))
    }

    pub async fn cluster(&self) -> Result<Arc<Cluster>, Missing> {
        for entry in &self.0 {
            if let Some(cluster) = entry.source.cluster().await? {
                return Ok(cluster);
            }
        }
        Err(absent("the state of Kubernetes"))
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

    /// The lines that the needle means, in the code as it stood at the time `at` where that is known.
    pub async fn code(
        &self,
        service: &str,
        needle: &Needle,
        at: f64,
    ) -> Result<Read<CodeLine>, Missing> {
        for entry in &self.0 {
            if let Some(read) = entry.source.code(service, needle, at).await? {
                return Ok(read);
            }
        }
        Err(absent("code"))
    }
}
