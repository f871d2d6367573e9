//! One module for each vendor.

mod defender;
mod elastic;
mod ocsf;
mod qradar;
mod sentinel;
mod splunk;
mod thehive;

use probative_core::Result;

use crate::collector::Collector;
use crate::record::Format;
use crate::{ConnectorKind, ConnectorSettings};

pub(crate) const FORMATS: [&Format; 7] = [
    &ocsf::FORMAT,
    &splunk::FORMAT,
    &sentinel::FORMAT,
    &elastic::FORMAT,
    &qradar::FORMAT,
    &defender::FORMAT,
    &thehive::FORMAT,
];

pub(crate) fn format_of(settings: &ConnectorSettings) -> &'static Format {
    FORMATS
        .into_iter()
        .find(|format| format.name == settings.kind.name())
        .unwrap_or(&ocsf::FORMAT)
}

pub(crate) async fn read(
    settings: &ConnectorSettings,
    retries: u32,
    collector: &mut Collector<'_>,
) -> Result<()> {
    match settings.kind {
        ConnectorKind::Splunk => splunk::read(settings, retries, collector).await,
        ConnectorKind::MicrosoftSentinel => sentinel::read(settings, retries, collector).await,
        ConnectorKind::Elastic => elastic::read(settings, retries, collector).await,
        ConnectorKind::Qradar => qradar::read(settings, retries, collector).await,
        ConnectorKind::Defender => defender::read(settings, retries, collector).await,
        ConnectorKind::Thehive => thehive::read(settings, retries, collector).await,
        ConnectorKind::File => Ok(()),
    }
}
