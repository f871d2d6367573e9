//! Each probe's result is stored as it arrives, so that a run that was killed asks nothing twice.

use probative_core::Result;
use probative_runner::{Asked, Party};
use probative_store::{Store, StoredResult, TaskKey};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::Query;
use crate::advisor::Calls;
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

/// Without a place it keeps nothing, as within a triage decision, which is stored whole.
#[derive(Default)]
pub(crate) struct Ledger<'a> {
    place: Option<(&'a Store, &'a str, TaskKey)>,
    entries: Mutex<Vec<Entry>>,
    /// By the commands that worked on the case before this one.
    pub calls_wasted_earlier: u32,
    asked: Mutex<Asked>,
}

impl<'a> Ledger<'a> {
    /// Step 0 is the artifact's, and the entries are the steps after it.
    pub async fn open(store: &'a Store, run_id: &'a str, key: TaskKey) -> Result<Self> {
        let results = store
            .page(run_id, key.unit..key.unit + 1)
            .await?
            .into_iter()
            .flat_map(|(_, results)| results);
        let entries = results
            .filter(|result| result.key.step > 0)
            .map(|result| serde_json::from_str(&result.body));
        let entries: Vec<Entry> = entries.collect::<Result<_, _>>()?;
        let wasted = entries.iter().map(|entry| {
            if let Entry::Wasted(calls) = entry {
                *calls
            } else {
                0
            }
        });
        Ok(Self {
            place: Some((store, run_id, key)),
            calls_wasted_earlier: wasted.sum(),
            entries: Mutex::new(entries),
            asked: Mutex::default(),
        })
    }

    /// Keeps a step that a model took. There is no entry when the step was halted.
    pub async fn add_step(&self, entry: Option<Entry>, calls: &Calls) -> Result<()> {
        if calls.count > 0 {
            self.asked
                .lock()
                .await
                .insert(Party::Planner, calls.failure.clone());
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
        let Some((store, run_id, key)) = self.place else {
            return Ok(());
        };
        let mut entries = self.entries.lock().await;
        let key = TaskKey {
            step: entries.len() as u32 + 1,
            ..key
        };
        store
            .put_results(
                run_id,
                &[StoredResult {
                    key,
                    failed: false,
                    body: serde_json::to_string(&entry)?,
                }],
            )
            .await?;
        entries.push(entry);
        Ok(())
    }

    pub async fn find<T>(&self, pick: impl Fn(&Entry) -> Option<T>) -> Option<T> {
        self.entries.lock().await.iter().find_map(pick)
    }
}
