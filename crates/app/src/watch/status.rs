//! How each watch is doing.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_core::Result;
use probative_core::text::{count, plural};
use probative_report::words::agreeing;
use probative_store::Store;
use schemars::JsonSchema;
use serde::Serialize;

use super::book::{Cursor, Stage};
use super::request::WriteMode;

#[derive(Serialize, JsonSchema)]
pub struct WatchStatus {
    pub connector: String,
    pub deployment: Option<String>,
    pub write: WriteMode,
    pub paused_by: Option<String>,
    #[schemars(with = "Option<String>")]
    last_poll: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub last_good_poll: Option<Timestamp>,
    /// Why the last poll failed, if it did.
    pub error: Option<String>,
    max_closures_per_hour: u64,
    /// The writes that wait, or are not confirmed.
    pub writes_waiting: u64,
    /// The alerts by where they stand. Only `commented`, `closed` and `reopened` are writes that the SIEM confirmed.
    alerts: BTreeMap<String, u64>,
}

impl WatchStatus {
    pub async fn all(store: &Store) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for row in store.watches().await? {
            let cursor = Cursor::from_stored(&row.body)?;
            let counts = store.watched_counts(&row.connector).await?;
            let alerts: BTreeMap<String, u64> = counts
                .into_iter()
                .map(|(stage, alerts)| (stage, alerts as u64))
                .collect();
            let waiting = [Stage::ToComment, Stage::ToClose, Stage::Closing]
                .map(|stage| alerts.get(stage.name()));
            all.push(Self {
                connector: row.connector,
                deployment: cursor.deployment,
                write: cursor.write,
                paused_by: row.paused_by,
                last_poll: cursor.last_poll,
                last_good_poll: cursor.last_good_poll,
                error: cursor.error,
                max_closures_per_hour: cursor.max_closures_per_hour,
                writes_waiting: waiting.into_iter().flatten().sum(),
                alerts,
            });
        }
        Ok(all)
    }

    fn at(&self, stage: Stage) -> u64 {
        self.alerts.get(stage.name()).copied().unwrap_or(0)
    }

    /// What a reader of the deployment's status must know of it.
    pub(crate) fn sentences(&self) -> Vec<String> {
        let name = &self.connector;
        let last_good = match self.last_good_poll {
            Some(time) => format!("Its last good poll was at {time:.0}."),
            None => "It has had no good poll.".to_owned(),
        };
        let mut sentences = vec![match (&self.paused_by, &self.error) {
            (Some(by), _) => format!("The watch of {name} is paused, by {by}. {last_good}"),
            (None, Some(error)) => {
                format!("The watch of {name} is failing. {last_good} The error: {error}")
            }
            (None, None) => format!("The connector {name} is watched. {last_good}"),
        }];
        if self.write == WriteMode::None {
            sentences.push("It writes nothing, so the share closed and the miss rate are what closing would have given.".to_owned());
            return sentences;
        }
        sentences.push(format!(
            "The SIEM confirmed {}, of which {} reopened or reclassified, and comments on {} more. It refused {}, {}, \
             and {} left to people.",
            plural(self.at(Stage::Closed) + self.at(Stage::Reopened), "closure"),
            agreeing(self.at(Stage::Reopened), "was", "were"),
            count(self.at(Stage::Commented)),
            count(self.at(Stage::Refused)),
            agreeing(self.writes_waiting, "waits", "wait"),
            agreeing(self.at(Stage::Left), "was", "were")
        ));
        sentences.push("A comment may sway the analyst who labels its alert. Audits get none, but the other labels are no longer independent of the agent.".to_owned());
        sentences
    }
}
