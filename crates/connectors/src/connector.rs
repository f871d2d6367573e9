//! What a connector to a SIEM must provide.

use probative_core::Result;

use crate::collector::Collector;
use crate::record::Format;

/// A connector to one vendor's API. The struct of its settings implements this.
pub(crate) trait Connector {
    /// How the vendor's records are read, from its API and from its exports alike.
    const FORMAT: &'static Format;

    /// Gives the collector every record that may have been closed in its window, or fails.
    fn read(
        &self,
        retries: u32,
        collector: &mut Collector<'_>,
    ) -> impl Future<Output = Result<()>> + Send;
}
