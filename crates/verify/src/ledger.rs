//! Each probe's result is stored as it arrives, so that a run that was killed asks nothing twice.

use probative_core::Result;
use probative_runner::{Asked, Party};
use probative_store::{Store, StoredResult, TaskKey};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::advisor::Calls;
use crate::query::Query;
use crate::question::Answer;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// The questions that a model added, and the calls that it took.
    Planned(Vec<Query>, u32),
    Answered(Box<Answer>),
    /// A conclusion in prose as a model read it, and the calls that it took.
    Read(serde_json::Value, u32),
    /// The calls of a step that failed or was halted. A resumed run takes that step again.
    Wasted(u32),
}

/// Where in the store a case's entries are kept.
struct Place<'a> {
    store: &'a Store,
    run_id: &'a str,
    key: TaskKey,
}

/// The steps taken for one case. The default ledger keeps nothing, which suits a triage decision: that is stored whole.
#[derive(Default)]
pub(crate) struct Ledger<'a> {
    place: Option<Place<'a>>,
    entries: Mutex<Vec<Entry>>,
    /// The calls that earlier commands wasted on this case.
    pub calls_wasted_earlier: u32,
    asked: Mutex<Asked>,
}

impl<'a> Ledger<'a> {
    pub async fn open(store: &'a Store, run_id: &'a str, key: TaskKey) -> Result<Self> {
        let mut entries = Vec::new();
        let mut calls_wasted_earlier = 0;
        for (_, results) in store.page(run_id, key.unit..key.unit + 1).await? {
            // Step 0 is the artifact's, and the entries are the steps after it.
            for result in results.iter().filter(|result| result.key.step > 0) {
                let entry = serde_json::from_str(&result.body)?;
                if let Entry::Wasted(calls) = entry {
                    calls_wasted_earlier += calls;
                }
                entries.push(entry);
            }
        }
        Ok(Self {
            place: Some(Place { store, run_id, key }),
            calls_wasted_earlier,
            entries: Mutex::new(entries),
            asked: Mutex::default(),
        })
    }

    /// Keeps a step that a model took. There is no entry when the step was halted.
    pub async fn add_step(&self, entry: Option<Entry>, calls: &Calls) -> Result<()> {
        if calls.count > 0 {
            let mut asked = self.asked.lock().await;
            asked.insert(Party::Planner, calls.failure.clone());
        }
        match entry {
            Some(entry) if calls.failure.is_none() => self.add(entry).await,
            _ if calls.count > 0 => self.add(Entry::Wasted(calls.count)).await,
            _ => Ok(()),
        }
    }

    /// How the model's last step ended, if this command had it take any.
    pub async fn asked(&self) -> Asked {
        self.asked.lock().await.clone()
    }

    pub async fn add(&self, entry: Entry) -> Result<()> {
        let Some(Place { store, run_id, key }) = self.place else {
            return Ok(());
        };
        let mut entries = self.entries.lock().await;
        let key = TaskKey {
            step: entries.len() as u32 + 1,
            ..key
        };
        let result = StoredResult {
            key,
            failed: false,
            body: serde_json::to_string(&entry)?,
        };
        store.put_results(run_id, &[result]).await?;
        entries.push(entry);
        Ok(())
    }

    pub async fn find<T>(&self, pick: impl Fn(&Entry) -> Option<T>) -> Option<T> {
        self.entries.lock().await.iter().find_map(pick)
    }
}
