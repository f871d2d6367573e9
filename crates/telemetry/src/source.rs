//! What a kind of source must provide.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use probative_core::Result;
use probative_history::ReadOptions;

use crate::cluster::Cluster;
use crate::code::{CodeLine, Needle};
use crate::data::{Calls, Change, Period, Read, Series, Subject};
use crate::lines::LogLine;
use crate::traces::Traces;

/// The settings of one kind of source.
pub(crate) trait Open {
    /// Refuses settings that cannot work. It is called when the configuration is loaded.
    fn check(&self) -> Result<()>;

    /// Reads files and secrets, and calls nobody. `name` is the entry's name in the configuration.
    fn open(&self, name: &str, options: &ReadOptions) -> Result<Box<dyn Source>>;

    /// The files in its folder that it would not read.
    fn unread_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// Where a source's data lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// In memory, so it is asked before any other.
    Snapshot,
    Server,
    Repository,
}

/// An open source. Each method gives `None` unless the source has data of that sort, and then the next source is asked.
#[async_trait]
pub(crate) trait Source: Send + Sync {
    fn storage(&self) -> Storage;

    /// The time of the last thing that a snapshot holds.
    fn last_time(&self) -> Option<f64> {
        None
    }

    /// Every service's series. With `only`, a source may leave out the metrics of other names.
    async fn metrics(&self, _period: &Period, _only: Option<&str>) -> Result<Option<Read<Series>>> {
        Ok(None)
    }

    /// The subject's lines, in the order of time.
    async fn logs(&self, _subject: Subject<'_>, _period: &Period) -> Result<Option<Read<LogLine>>> {
        Ok(None)
    }

    /// The services that have log lines, each with its hosts, if they can be listed.
    fn logging_services(&self) -> Vec<(String, Vec<String>)> {
        Vec::new()
    }

    /// Traces that cover the periods, and maybe more. A server gives a sample of each period.
    async fn traces(&self, _periods: &[Period]) -> Result<Option<Arc<Traces>>> {
        Ok(None)
    }

    async fn cluster(&self) -> Result<Option<Arc<Cluster>>> {
        Ok(None)
    }

    /// What a file says of which service calls which, with the file's name.
    fn calls(&self) -> Option<(&str, &Calls)> {
        None
    }

    async fn changes(&self, _service: &str, _period: &Period) -> Result<Option<Read<Change>>> {
        Ok(None)
    }

    /// The lines that the needle means, in the code as it stood at the time `at` where that is known.
    async fn code(
        &self,
        _service: &str,
        _needle: &Needle,
        _at: f64,
    ) -> Result<Option<Read<CodeLine>>> {
        Ok(None)
    }
}
