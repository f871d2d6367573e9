//! One module for each vendor, and the list of connectors.

// A connector that is left out of the list is never constructed, and that must not compile.
#![deny(dead_code)]

mod defender;
mod elastic;
mod ocsf;
mod qradar;
mod sentinel;
mod splunk;
mod thehive;

use probative_core::Result;
use probative_net::settings::Keys;
use serde::{Deserialize, Serialize};

use crate::collector::Collector;
use crate::connector::Connector;
use crate::file::FileSettings;
use crate::queue::Siem;
use crate::record::Format;

/// Makes [`Kind`] and [`FORMATS`] from one list, so that no connector can be missing from a part of them.
macro_rules! connectors {
    ($($name:literal => $module:ident::$connector:ident,)+) => {
        /// The settings of one kind of connector, which the entry's `type` chooses.
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(tag = "type")]
        pub(crate) enum Kind {
            #[serde(rename = "file")]
            File(Box<FileSettings>),
            $(#[serde(rename = $name)] $connector(Box<$module::$connector>),)+
        }

        /// The formats that an export may have, in the order in which they are tried.
        pub(crate) const FORMATS: &[&Format] = &[&ocsf::FORMAT, $($module::$connector::FORMAT,)+];

        impl Kind {
            pub fn keys_by_name() -> Vec<(&'static str, Keys)> {
                vec![
                    ("file", Keys::of::<FileSettings>()),
                    $(($name, Keys::of::<$module::$connector>()),)+
                ]
            }

            pub fn name(&self) -> &'static str {
                match self {
                    Self::File(_) => "file",
                    $(Self::$connector(_) => $name,)+
                }
            }

            /// The format of a SIEM's records. A file has none until it is opened.
            pub fn format(&self) -> Option<&'static Format> {
                match self {
                    Self::File(_) => None,
                    $(Self::$connector(_) => Some($module::$connector::FORMAT),)+
                }
            }

            /// Gives the collector a SIEM's records. A file is not read in this way, and gives none.
            pub async fn collect(&self, retries: u32, collector: &mut Collector<'_>) -> Result<()> {
                match self {
                    Self::File(_) => Ok(()),
                    $(Self::$connector(connector) => connector.read(retries, collector).await,)+
                }
            }

            /// A SIEM's queue of open alerts. A file's is not made in this way.
            pub fn queue(&self, retries: u32) -> Result<Option<Box<dyn Siem>>> {
                match self {
                    Self::File(_) => Ok(None),
                    $(Self::$connector(connector) => connector.queue(retries).map(Some),)+
                }
            }
        }
    };
}

connectors! {
    "splunk" => splunk::Splunk,
    "microsoft_sentinel" => sentinel::Sentinel,
    "elastic" => elastic::Elastic,
    "qradar" => qradar::Qradar,
    "defender" => defender::Defender,
    "thehive" => thehive::TheHive,
}
