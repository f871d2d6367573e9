//! What a watch keeps in the store: its cursor, and where each alert stands.

use std::collections::HashMap;

use jiff::Timestamp;
use probative_core::{Disposition, Error, Result, Signature, Verdict};
use probative_store::{Store, WatchedRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::request::WriteMode;

const VERSION: &str = "watch-v1";

/// A watch's cursor, and how its last poll went. Its version also covers the watch's alerts.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct Cursor {
    schema_version: String,
    pub deployment: Option<String>,
    pub write: WriteMode,
    pub max_closures_per_hour: u64,
    /// A digest of all that decides what is done with an alert. When it changes, every open one is looked at again.
    pub setting: String,
    /// Alerts that have not changed since this time are left alone.
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    /// Every alert that changed before this time has been decided.
    #[schemars(with = "Option<String>")]
    pub decided_until: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub last_sweep: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub last_poll: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub last_good_poll: Option<Timestamp>,
    /// Why the last poll failed, if it did.
    pub error: Option<String>,
}

impl Cursor {
    pub fn from_stored(body: &str) -> Result<Self> {
        let cursor: Self = serde_json::from_str(body)?;
        if cursor.schema_version != VERSION {
            return Err(Error::unavailable(
                "the watch was made by a newer Probative; upgrade this one",
            ));
        }
        Ok(cursor)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// Nothing is to be written.
    #[default]
    Triaged,
    ToComment,
    ToClose,
    /// The closure was sent, and is not confirmed.
    Closing,
    Commented,
    Closed,
    /// A person was there first, or the guard has since spoken against closing it.
    Left,
    /// The SIEM refused the write for good.
    Refused,
    /// We closed it, and it was reopened or reclassified. It is never touched again.
    Reopened,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Triaged => "triaged",
            Self::ToComment => "to_comment",
            Self::ToClose => "to_close",
            Self::Closing => "closing",
            Self::Commented => "commented",
            Self::Closed => "closed",
            Self::Left => "left",
            Self::Refused => "refused",
            Self::Reopened => "reopened",
        }
    }
}

/// A comment that is not confirmed yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Unconfirmed {
    pub text: String,
    /// It is set before the comment is sent, so that after a crash the SIEM is asked whether it has it.
    pub may_be_there: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Watched {
    pub finding_id: String,
    pub stage: Stage,
    /// The alert's version, and the watch's setting, when it was last decided.
    pub version: String,
    pub setting: String,
    /// The polls in a row in which the agent failed on it and answered on others.
    pub failures: u32,
    pub decision_id: String,
    pub verdict: Option<Verdict>,
    pub signature: Option<Signature>,
    pub comment: Option<Unconfirmed>,
    /// The verdict of our last confirmed comment.
    pub commented: Option<Verdict>,
    pub closed_at: Option<Timestamp>,
    /// The analyst's label that was last fed back.
    pub label: Option<Disposition>,
}

impl Watched {
    /// What it is closed as, if it is closed.
    pub fn disposition(&self) -> Disposition {
        self.verdict
            .and_then(Verdict::known)
            .unwrap_or(Disposition::Benign)
    }

    /// Whether a write has left, and nothing is known of what became of it.
    pub fn is_in_flight(&self) -> bool {
        let is_commenting = self
            .comment
            .as_ref()
            .is_some_and(|comment| comment.may_be_there);
        self.stage == Stage::Closing
            || (is_commenting && matches!(self.stage, Stage::ToComment | Stage::ToClose))
    }
}

/// One connector's part of the store.
pub(super) struct Book {
    pub store: Store,
    pub connector: String,
}

fn parse_all(bodies: &[String]) -> Result<Vec<Watched>> {
    bodies
        .iter()
        .map(|body| Ok(serde_json::from_str(body)?))
        .collect()
}

impl Book {
    /// Its cursor, and who has paused it.
    pub async fn cursor(&self) -> Result<(Cursor, Option<String>)> {
        match self
            .store
            .watches()
            .await?
            .into_iter()
            .find(|row| row.connector == self.connector)
        {
            Some(row) => Ok((Cursor::from_stored(&row.body)?, row.paused_by)),
            None => {
                let new = Cursor {
                    schema_version: VERSION.to_owned(),
                    ..Cursor::default()
                };
                Ok((new, None))
            }
        }
    }

    pub async fn put_cursor(&self, cursor: &Cursor) -> Result<()> {
        self.store
            .put_watch(&self.connector, &serde_json::to_string(cursor)?)
            .await
    }

    pub async fn known(&self, finding_ids: &[String]) -> Result<HashMap<String, Watched>> {
        let known = parse_all(&self.store.watched(&self.connector, finding_ids).await?)?;
        Ok(known
            .into_iter()
            .map(|watched| (watched.finding_id.clone(), watched))
            .collect())
    }

    /// The next alerts at a stage, after the one with this id.
    pub async fn at(&self, stage: Stage, after: &str, limit: u64) -> Result<Vec<Watched>> {
        parse_all(
            &self
                .store
                .watched_at(&self.connector, stage.name(), after, limit)
                .await?,
        )
    }

    pub async fn put_all(&self, alerts: &[Watched]) -> Result<()> {
        let mut rows = Vec::new();
        for watched in alerts {
            rows.push(WatchedRow {
                finding_id: watched.finding_id.clone(),
                stage: watched.stage.name(),
                closed_at: watched.closed_at,
                body: serde_json::to_string(watched)?,
            });
        }
        self.store.put_watched(&self.connector, &rows).await
    }

    pub async fn put(&self, watched: &Watched) -> Result<()> {
        self.put_all(std::slice::from_ref(watched)).await
    }
}
