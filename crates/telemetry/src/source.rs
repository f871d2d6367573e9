//! What a kind of source must provide.

use async_trait::async_trait;
use probative_core::Result;
use probative_history::ReadOptions;

use crate::data::{Calls, Change, CodeLine, LogLine, Period, Read, Series, Span, Subject};

/// The settings of one kind of source.
pub(crate) trait Open {
    /// Refuses settings that cannot work. It is called when the configuration is loaded.
    fn check(&self) -> Result<()>;

    /// Reads files and secrets, and calls nobody. `name` is the entry's name in the configuration.
    fn open(&self, name: &str, options: &ReadOptions) -> Result<Box<dyn Source>>;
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

    /// Every service's series.
    async fn metrics(&self, _period: &Period) -> Result<Option<Read<Series>>> {
        Ok(None)
    }

    /// The subject's lines, in the order of time.
    async fn logs(&self, _subject: Subject<'_>, _period: &Period) -> Result<Option<Read<LogLine>>> {
        Ok(None)
    }

    /// The services that have log lines, if they can be listed.
    fn logging_services(&self) -> Vec<String> {
        Vec::new()
    }

    fn spans(&self, _period: &Period) -> Option<Read<&Span>> {
        None
    }

    /// The name of the file that says which service calls which, and what it says.
    fn calls(&self) -> Option<(&str, &Calls)> {
        None
    }

    async fn changes(&self, _service: &str, _period: &Period) -> Result<Option<Read<Change>>> {
        Ok(None)
    }

    /// The lines that hold `text`, in the code as it stood at the time `at` where that is known.
    async fn code(&self, _service: &str, _text: &str, _at: f64) -> Result<Option<Read<CodeLine>>> {
        Ok(None)
    }
}
