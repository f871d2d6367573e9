//! One module for each kind of source, and the list of kinds.

// A source that is left out of the list is never constructed, and that must not compile.
#![deny(dead_code)]

mod elasticsearch;
mod git;
mod jaeger;
mod kubernetes;
mod loki;
mod prometheus;
mod snapshot;
mod tempo;

use std::path::PathBuf;

use probative_net::settings::Keys;
use serde::{Deserialize, Serialize};

use crate::source::Open;

/// Makes [`Kind`] from one list, so that no source can be missing from a part of it.
macro_rules! sources {
    ($($name:literal $(or $alias:literal)? => $module:ident::$source:ident,)+) => {
        /// The settings of one kind of source, which the entry's `type` chooses.
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(tag = "type")]
        pub(crate) enum Kind {
            $(#[serde(rename = $name $(, alias = $alias)?)] $source(Box<$module::$source>),)+
        }

        impl Kind {
            pub fn keys_by_name() -> Vec<(&'static str, Keys)> {
                vec![$(($name, Keys::of::<$module::$source>()),)+]
            }

            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$source(_) => $name,)+
                }
            }

            pub fn settings(&self) -> &dyn Open {
                match self {
                    $(Self::$source(settings) => &**settings,)+
                }
            }
        }
    };
}

sources! {
    "snapshot" => snapshot::Snapshot,
    "prometheus" => prometheus::Prometheus,
    "loki" => loki::Loki,
    "elasticsearch" or "opensearch" => elasticsearch::Elasticsearch,
    "jaeger" => jaeger::Jaeger,
    "tempo" => tempo::Tempo,
    "kubernetes" => kubernetes::Kubernetes,
    "git" => git::Git,
}

impl Kind {
    pub fn snapshot(folder: PathBuf) -> Self {
        let path = Some(folder.into());
        Self::Snapshot(Box::new(snapshot::Snapshot { path }))
    }
}
