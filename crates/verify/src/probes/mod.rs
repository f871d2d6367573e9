//! The probes, and the one list of them.

// A probe that is left out of the list is never constructed, and that must not compile.
#![deny(dead_code)]

mod bursts;
mod changes;
mod code;
mod dependencies;
mod errors;
mod gateway;
mod health;
mod history;
mod host_logs;
mod hosts;
mod measures;
mod metrics;
mod survey;
mod volume;
mod workload;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

pub(crate) use self::dependencies::RANKS_TOLD;
use crate::probe::{Probe, Scope};

/// Declares [`Tool`] with one variant for each probe, named like the probe's type.
macro_rules! tools {
    ($($module:ident::$probe:ident,)+) => {
        /// The name of a probe, as queries, models and stored runs spell it.
        #[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, EnumString, IntoStaticStr, VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub(crate) enum Tool {
            $($probe,)+
        }

        impl Tool {
            pub fn probe(self) -> &'static dyn Probe {
                match self {
                    $(Self::$probe => &$module::$probe,)+
                }
            }
        }
    };
}

tools! {
    bursts::Bursts,
    health::Health,
    hosts::Hosts,
    gateway::Gateway,
    volume::Volume,
    errors::Errors,
    changes::Changes,
    dependencies::Dependencies,
    code::Code,
    workload::Workload,
    metrics::Metrics,
    history::RuleHistory,
    history::HostHistory,
    history::UserHistory,
    history::Neighbours,
    host_logs::HostLogs,
}

impl Tool {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn in_scope(scope: Scope) -> impl Iterator<Item = Self> {
        Self::all().filter(move |tool| tool.scope() == scope)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn scope(self) -> Scope {
        self.probe().profile().scope
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_stored_under_the_name_that_a_query_gives_it() {
        for tool in Tool::all() {
            assert_eq!(serde_json::json!(tool), tool.name());
        }
    }
}
