//! A file as a queue, to try the loop without a SIEM. The file is never changed: the writes go to a log beside it.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use probative_core::Disposition::{Benign, BenignTruePositive, FalsePositive, TruePositive};
use probative_core::{Disposition, Error, Finding, Result};
use probative_history::{Input, LiveItem, ReadOptions, read_closures, read_live};
use probative_net::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::task::block_in_place;

use super::siem::{Called, Comment, Listing, Pages, Paths, Siem, answered, by_kind, mentions};
use crate::record::{Closed, Format, Members, Reader, without_envelope};

const PAGE: usize = 1000;
const FORMAT: Format = Format {
    name: "file",
    recognises: |_| false,
    unwrap: without_envelope,
    map,
    labels: &[
        ("truepositive", TruePositive),
        ("benigntruepositive", BenignTruePositive),
        ("falsepositive", FalsePositive),
        ("benign", Benign),
    ],
    allowed: "",
    answers: "",
    moved: "",
    without_labels: "",
};

/// A record has `finding` as JSON text, `comments`, and once it is closed `label` and `closed_by`.
fn map(record: &Members) -> Result<Option<Closed>> {
    let record = Reader(record);
    Ok(record.text("label").map(|label| Closed {
        label: vec![label],
        closed_by: record.text("closed_by"),
        ..Closed::default()
    }))
}

/// A line of the log that stands for the writes to a file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "schema_version", rename = "queue-write-v1")]
pub struct LoggedWrite {
    finding_id: String,
    change: Change,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Change {
    Comment(String),
    Close(String),
    Reopen,
}

impl Change {
    fn apply(self, record: &mut Members) {
        match self {
            Self::Comment(text) => {
                let mut comments = Reader(record).texts("comments");
                comments.push(text);
                record.insert("comments".to_owned(), comments.into())
            }
            Self::Close(label) => record.insert("label".to_owned(), label.into()),
            Self::Reopen => record.remove("label"),
        };
    }
}

pub(super) struct FileQueue {
    input: Input,
    log: PathBuf,
    options: ReadOptions,
    /// The records as they were last read, by id.
    records: Mutex<BTreeMap<String, Members>>,
}

impl FileQueue {
    pub fn new(path: &Path, options: ReadOptions) -> Self {
        Self {
            input: Input::File(path.to_owned()),
            log: path.with_added_extension("writes.jsonl"),
            options,
            records: Mutex::default(),
        }
    }

    fn log_failed(&self, error: std::io::Error) -> Error {
        Error::unavailable(format!("{} could not be used", self.log.display())).because(error)
    }

    fn logged(&self) -> Result<Vec<LoggedWrite>> {
        if !self.log.exists() {
            return Ok(Vec::new());
        }
        let text = std::fs::read_to_string(&self.log).map_err(|error| self.log_failed(error))?;
        text.lines()
            .map(|line| Ok(serde_json::from_str(line)?))
            .collect()
    }

    /// A closing in the file is an analyst's, and stands over one in the log.
    fn read(&self) -> Result<BTreeMap<String, Members>> {
        let mut records = BTreeMap::new();
        read_live(&self.input, &self.options, &mut |item| {
            if let LiveItem::Finding(finding) = item {
                let json = Value::from(serde_json::to_string(&finding)?);
                records.insert(
                    finding.finding_id,
                    Members::from_iter([("finding".to_owned(), json)]),
                );
            }
            Ok(())
        })?;
        for LoggedWrite { finding_id, change } in self.logged()? {
            if let Some(record) = records.get_mut(&finding_id) {
                change.apply(record);
            }
        }
        let closures: HashMap<_, _> = read_closures(&self.input, &self.options)?;
        for (id, closure) in closures {
            if let Some(record) = records.get_mut(&id) {
                record.insert("label".to_owned(), closure.label.name().into());
                record.insert("closed_by".to_owned(), closure.closed_by.into());
            }
        }
        Ok(records)
    }

    async fn write(&self, record: &Members, change: Change) -> Called<()> {
        let finding_id = self.finding(record)?.finding_id;
        let logged = LoggedWrite { finding_id, change };
        let line = serde_json::to_string(&logged).map_err(Error::from)? + "\n";
        let mut records = self.records.lock().await;
        let log = std::fs::File::options()
            .create(true)
            .append(true)
            .open(&self.log);
        let written = log.and_then(|mut log| log.write_all(line.as_bytes()));
        written.map_err(|error| self.log_failed(error))?;
        if let Some(record) = records.get_mut(&logged.finding_id) {
            logged.change.apply(record);
        }
        Ok(())
    }
}

#[async_trait]
impl Siem for FileQueue {
    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn paths(&self) -> Paths {
        Paths {
            changed_at: "",
            growth: "",
        }
    }

    fn finding(&self, record: &Members) -> Result<Finding> {
        Ok(serde_json::from_str(&Reader(record).id("finding")?)?)
    }

    fn gives_fields(&self) -> bool {
        true
    }

    fn is_untouched(&self, _: Reader<'_>) -> bool {
        true
    }

    fn classification(&self, disposition: Disposition) -> &'static [&'static str] {
        by_kind(disposition, &["false_positive"], &["benign_true_positive"])
    }

    async fn list(&self, listing: Listing, pages: &Pages) -> Result<()> {
        let records = block_in_place(|| self.read())?;
        let wants_closed = matches!(listing, Listing::Closed(_));
        let listed: Vec<Members> = records
            .values()
            .filter(|record| record.contains_key("label") == wants_closed)
            .cloned()
            .collect();
        *self.records.lock().await = records;
        for page in listed.chunks(PAGE) {
            pages.give(page.to_vec()).await?;
        }
        Ok(())
    }

    async fn fetch(&self, id: &str) -> Called<Members> {
        let mut records = self.records.lock().await;
        if records.is_empty() {
            *records = block_in_place(|| self.read())?;
        }
        records
            .get(id)
            .cloned()
            .ok_or_else(|| answered(StatusCode::NOT_FOUND, "it is no longer in the file"))
    }

    async fn has_comment(&self, record: &Members, comment: &Comment<'_>) -> Called<bool> {
        Ok(mentions(&Reader(record).texts("comments"), comment))
    }

    async fn comment(&self, record: &Members, comment: &Comment<'_>) -> Called<()> {
        self.write(record, Change::Comment(comment.text.to_owned()))
            .await
    }

    async fn close(
        &self,
        record: &Members,
        disposition: Disposition,
        _: &Comment<'_>,
    ) -> Called<()> {
        let label = self.classification(disposition)[0];
        self.write(record, Change::Close(label.to_owned())).await
    }

    async fn reopen(&self, record: &Members) -> Called<()> {
        self.write(record, Change::Reopen).await
    }

    async fn missing_rights(&self) -> Called<Vec<String>> {
        Ok(Vec::new())
    }
}
