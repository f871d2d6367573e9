//! A SIEM's queue: its open alerts as a replay would have shown them, and the writes that go back.

mod file;
pub(crate) mod siem;

use jiff::Timestamp;
use probative_core::text::fold;
use probative_core::{Disposition, Error, Fields, Finding, Label, Result, digest, limits};
use probative_history::{AllowList, ReadOptions, View};
use probative_net::CallError;
use tokio::sync::mpsc;

use self::file::FileQueue;
pub use self::file::LoggedWrite;
use self::siem::Pages;
pub(crate) use self::siem::Siem;
pub use self::siem::{Comment, Listing};
use crate::labels::read_label;
use crate::record::{Members, Reader};
use crate::settings::ConnectorSettings;

/// How an alert was closed.
#[derive(Debug, Clone)]
pub struct Closing {
    pub label: Label,
    pub by: Option<String>,
    spellings: Vec<String>,
}

#[derive(Debug, Clone)]
pub enum State {
    Untouched,
    /// A person owns it, or has begun on it.
    Taken,
    Closed(Closing),
}

pub struct Alert {
    pub id: String,
    /// A digest that changes when it gains alerts or is otherwise no longer what was triaged.
    pub version: String,
    pub state: State,
    pub changed_at: Option<Timestamp>,
    /// It lacks its fields, and the entities that take a request of their own.
    pub outline: Finding,
    record: Members,
}

pub struct Queue {
    siem: Box<dyn Siem>,
    options: ReadOptions,
}

impl Queue {
    /// `options` hold the view that a replay measured. It reads the secrets, and calls nobody.
    pub fn connect(
        settings: &ConnectorSettings,
        options: &ReadOptions,
        retries: u32,
    ) -> Result<Self> {
        let options = settings.read_options(options)?;
        let siem = match settings.kind.queue(retries)? {
            Some(siem) => siem,
            None => {
                let path = settings
                    .file()
                    .ok_or_else(|| Error::input("it needs a path"))?;
                Box::new(FileQueue::new(path, options.clone()))
            }
        };
        Ok(Self { siem, options })
    }

    fn alert(&self, record: Members) -> Result<Alert> {
        let format = self.siem.format();
        let record = (format.unwrap)(record)?
            .ok_or_else(|| Error::unavailable("a reply holds no record"))?;
        let reader = Reader(&record);
        let mut outline = self.siem.finding(&record)?;
        self.options.view.hide_attributes(&mut outline);
        let state = match (format.map)(&record)? {
            Some(closed) => State::Closed(Closing {
                label: read_label(&closed, format, &self.options.labels).label,
                by: closed.closed_by,
                spellings: closed.label,
            }),
            None if self.siem.is_untouched(reader) => State::Untouched,
            None => State::Taken,
        };
        let paths = self.siem.paths();
        let growth = reader.texts(paths.growth).join("\n");
        let times = paths
            .changed_at
            .split_whitespace()
            .filter_map(|path| reader.created_at(path));
        Ok(Alert {
            id: outline.finding_id.clone(),
            version: digest(&[&serde_json::to_string(&outline)?, &growth]),
            state,
            changed_at: times.max(),
            outline,
            record,
        })
    }

    /// Hands each page to `take` as it comes. A record that cannot be read is an error in its place.
    pub async fn list<F>(
        &self,
        listing: Listing,
        mut take: impl FnMut(Vec<Result<Alert>>) -> F + Send,
    ) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send,
    {
        let (sender, mut pages) = mpsc::channel(1);
        let listing = async move { self.siem.list(listing, &Pages(sender)).await };
        let taking = async move {
            while let Some(page) = pages.recv().await {
                take(page.into_iter().map(|record| self.alert(record)).collect()).await?;
            }
            Ok(())
        };
        // Each ends when the other has, so neither is dropped in the middle of a commit.
        let (listed, taken): (Result<()>, Result<()>) = tokio::join!(listing, taking);
        taken.and(listed)
    }

    fn finding(
        &self,
        mut record: Members,
        view: &mut View,
        allowed: &AllowList,
    ) -> Result<Finding> {
        let mut finding = self.siem.finding(&record)?;
        if !self.siem.gives_fields() {
            view.keep_only(&mut record, allowed);
            for value in record.values() {
                limits::check_value(value)?;
            }
            view.filter(&mut record)?;
            finding.fields = Fields::new(&record)?;
        }
        self.options.view.hide_attributes(&mut finding);
        Ok(finding)
    }

    /// The alerts as an agent may see them, in their order.
    pub async fn findings(&self, alerts: Vec<Alert>) -> Result<Vec<Result<Finding>>> {
        let mut records: Vec<Members> = alerts.into_iter().map(|alert| alert.record).collect();
        self.siem.add_details(&mut records).await?;
        let format = self.siem.format();
        let allowed = AllowList::new(format.allowed, format.answers, format.moved);
        let mut view = View::new(self.options.view.clone());
        Ok(records
            .into_iter()
            .map(|record| self.finding(record, &mut view, &allowed))
            .collect())
    }

    /// The alert as it is now. One that is gone fails with the status 404.
    pub async fn fetch(&self, id: &str) -> Result<Alert, CallError> {
        Ok(self.alert(self.siem.fetch(id).await?)?)
    }

    /// Whether it is closed just as [`Self::close`] leaves it. A version of a SIEM may keep no label.
    pub fn is_closed_as(&self, alert: &Alert, disposition: Disposition) -> bool {
        let State::Closed(closing) = &alert.state else {
            return false;
        };
        let is_spelled = |ours: &&str| {
            closing
                .spellings
                .iter()
                .any(|spelling| fold(spelling) == fold(ours))
        };
        let has_no_label = closing.spellings.is_empty() && closing.label.known().is_none();
        has_no_label || self.siem.classification(disposition).iter().any(is_spelled)
    }

    pub async fn has_comment(
        &self,
        alert: &Alert,
        comment: &Comment<'_>,
    ) -> Result<bool, CallError> {
        self.siem.has_comment(&alert.record, comment).await
    }

    /// After a failure the comment may be there all the same.
    pub async fn comment(&self, alert: &Alert, comment: &Comment<'_>) -> Result<(), CallError> {
        self.siem.comment(&alert.record, comment).await
    }

    /// Only reading it back shows that it is closed. Where the vendor sees that it has changed, this fails with 409.
    pub async fn close(
        &self,
        alert: &Alert,
        disposition: Disposition,
        comment: &Comment<'_>,
    ) -> Result<(), CallError> {
        self.siem.close(&alert.record, disposition, comment).await
    }

    pub async fn reopen(&self, alert: &Alert) -> Result<(), CallError> {
        self.siem.reopen(&alert.record).await
    }

    pub fn why_no_writes(&self) -> Option<&'static str> {
        self.siem.why_no_writes()
    }

    pub fn why_no_reopening(&self) -> Option<&'static str> {
        self.siem.why_no_reopening()
    }

    /// The permissions that commenting and closing take, and that the credentials lack. It writes nothing.
    pub async fn missing_rights(&self) -> Result<Vec<String>, CallError> {
        self.siem.missing_rights().await
    }
}
