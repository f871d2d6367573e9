//! Which version of the API a console is spoken to in.

use probative_core::Result;
use serde::Deserialize;

use crate::api::Api;

/// The version that this connector was written against. It needs QRadar 7.5.0 UP12.
const WRITTEN_FOR: Version = Version {
    major: 26,
    minor: 0,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    major: u32,
    minor: u32,
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
        Some(Self {
            major: major.parse().ok()?,
            minor: minor.parse().ok()?,
        })
    }
}

/// A row of `/api/help/versions`.
#[derive(Deserialize)]
struct Listed {
    version: String,
    #[serde(default)]
    removed: bool,
}

/// The console's newest version up to ours, or else its oldest. A console that does not say is taken to have ours.
pub(super) async fn best_version(api: &Api) -> Result<String> {
    let url = api.url(&["api", "help", "versions"], &[]);
    // With no Version header, a console answers in its newest.
    let listed: Vec<Listed> = match api.get(&url, "a valid token").await {
        Ok(reply) => reply.json().unwrap_or_default(),
        Err(error) if error.status.is_some_and(|status| status.is_client_error()) => Vec::new(),
        Err(error) => return Err(error.into()),
    };
    let offered = || {
        let kept = listed.iter().filter(|row| !row.removed);
        kept.filter_map(|row| Version::parse(&row.version))
    };
    let newest_known = offered().filter(|version| *version <= WRITTEN_FOR).max();
    let Version { major, minor } = newest_known.or(offered().min()).unwrap_or(WRITTEN_FOR);
    Ok(format!("{major}.{minor}"))
}
