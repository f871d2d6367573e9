//! Each probe's result is stored as it arrives, so that a run that was killed asks nothing twice.

use probative_core::Result;
use probative_store::{Store, StoredResult, TaskKey};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::Query;
use crate::question::Answer;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// The questions that a model added, and the calls that it took.
    Planned(Vec<Query>, u32),
    Answered(Box<Answer>),
}

/// Without a place it keeps nothing, as within a triage decision, which is stored whole.
#[derive(Default)]
pub(crate) struct Ledger<'a> {
    place: Option<(&'a Store, &'a str, TaskKey)>,
    entries: Mutex<Vec<Entry>>,
}

impl<'a> Ledger<'a> {
    /// Step 0 is the artifact's, and the entries are the steps after it.
    pub async fn open(store: &'a Store, run_id: &'a str, key: TaskKey) -> Result<Self> {
        let results = store.page(run_id, key.unit..key.unit + 1).await?.into_iter().flat_map(|(_, results)| results);
        let entries = results.filter(|result| result.key.step > 0).map(|result| serde_json::from_str(&result.body));
        Ok(Self { place: Some((store, run_id, key)), entries: Mutex::new(entries.collect::<Result<_, _>>()?) })
    }

    pub async fn add(&self, entry: Entry) -> Result<()> {
        let Some((store, run_id, key)) = self.place else { return Ok(()) };
        let mut entries = self.entries.lock().await;
        let key = TaskKey { step: entries.len() as u32 + 1, ..key };
        store.put_results(run_id, &[StoredResult { key, failed: false, body: serde_json::to_string(&entry)? }]).await?;
        entries.push(entry);
        Ok(())
    }

    pub async fn find<T>(&self, pick: impl Fn(&Entry) -> Option<T>) -> Option<T> {
        self.entries.lock().await.iter().find_map(pick)
    }
}
