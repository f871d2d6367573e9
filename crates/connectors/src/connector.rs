//! What a connector to a SIEM must provide.

use probative_core::{Error, Result};

use crate::collector::Collector;
use crate::queue::Siem;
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

    /// Its queue of open alerts. It reads the secrets, and calls nobody.
    fn queue(&self, _retries: u32) -> Result<Box<dyn Siem>> {
        Err(Error::input("this kind of connector cannot be watched"))
    }
}
