//! The profiles that there are, and which of them fits a file.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};

use super::format::Profile;
use crate::role::{Role, column_key};

/// The name that turns profiles off.
const NONE: &str = "none";

macro_rules! shipped {
    ($($name:literal,)+) => {
        [$(($name, include_str!(concat!("../../profiles/", $name, ".yaml"))),)+]
    };
}

const SHIPPED: &[(&str, &str)] = &shipped![
    "cortex-xdr",
    "cortex-xsoar",
    "crowdstrike-falcon",
    "defender-portal",
    "dfir-iris",
    "google-secops",
    "jira",
    "kibana-discover",
    "qradar-console",
    "sentinel-incidents",
    "sentinelone",
    "servicenow",
    "splunk-notables",
];

/// The shipped profiles. A test shows that none is left out for a fault.
static PARSED: LazyLock<Vec<Arc<Profile>>> = LazyLock::new(|| {
    let parsed = SHIPPED
        .iter()
        .map(|(name, yaml)| Profile::parse(name, yaml));
    parsed.flatten().map(Arc::new).collect()
});

/// The profiles that a file may be read with.
#[derive(Debug, Clone, Default)]
pub struct Profiles {
    /// The one that the user chose, or `none`. Without it, the one that fits is found.
    pub named: Option<String>,
    /// The user's own, which go before those that are shipped.
    pub own: Vec<Arc<Profile>>,
}

/// The profile with the most columns that fit.
fn best_fit(profiles: &[Arc<Profile>], keys: &HashSet<String>) -> Option<Arc<Profile>> {
    let fitting = profiles
        .iter()
        .filter(|profile| profile.fit(keys).is_some());
    fitting.max_by_key(|profile| profile.fit(keys)).cloned()
}

/// The keys of the columns, and of the objects that hold them.
fn keys_of(names: &[String]) -> HashSet<String> {
    let mut keys = HashSet::new();
    for name in names {
        keys.insert(column_key(name));
        keys.extend(
            name.match_indices('.')
                .map(|(dot, _)| column_key(&name[..dot])),
        );
    }
    keys
}

impl Profile {
    /// How many of these columns it recognises a file by, if it recognises one that has them.
    pub fn fit_to(&self, names: &[String]) -> Option<usize> {
        self.fit(&keys_of(names))
    }
}

impl Profiles {
    pub fn shipped_names() -> impl Iterator<Item = &'static str> {
        SHIPPED.iter().map(|(name, _)| *name)
    }

    /// The profile that the user chose. It fails if there is none of that name.
    pub fn chosen(&self) -> Result<Option<Arc<Profile>>> {
        let Some(name) = self.named.as_deref().filter(|name| *name != NONE) else {
            return Ok(None);
        };
        let all = || self.own.iter().chain(PARSED.iter());
        if let Some(profile) = all().find(|profile| profile.name == name) {
            return Ok(Some(profile.clone()));
        }
        let names: Vec<&str> = all().map(|profile| profile.name.as_str()).collect();
        let fault = format!(
            " {} is not known; there are {} and {NONE}",
            quoted(name),
            names.join(", ")
        );
        Err(Error::input(message![option("profile"), fault]))
    }

    /// The profile for a file with these columns.
    pub(crate) fn choose(&self, names: &[String]) -> Result<Option<Arc<Profile>>> {
        if self.named.is_some() {
            return self.chosen();
        }
        // A file with our own column names was made for us, whatever else it holds.
        let is_made_for_us = names.iter().any(|name| Role::FindingId.is_own_name(name));
        if is_made_for_us && self.own.is_empty() {
            return Ok(None);
        }
        let keys = keys_of(names);
        let own = best_fit(&self.own, &keys);
        if own.is_some() || is_made_for_us {
            return Ok(own);
        }
        Ok(best_fit(&PARSED, &keys))
    }

    /// Whether one of the user's profiles names a column with this key.
    pub(crate) fn users_know(&self, key: &str) -> bool {
        self.own.iter().any(|profile| profile.names_column(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_in_the_folder_is_shipped_and_valid() {
        for (name, yaml) in SHIPPED {
            Profile::parse(name, yaml).unwrap_or_else(|error| unreachable!("{name}: {error}"));
        }
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/profiles");
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), PARSED.len());
    }
}
