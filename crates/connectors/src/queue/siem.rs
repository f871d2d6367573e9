//! What a vendor's module must provide for its queue to be watched.

use async_trait::async_trait;
use jiff::Timestamp;
use probative_core::{Disposition, Error, Finding, Result};
use probative_net::{CallError, StatusCode};
use tokio::sync::mpsc;

use crate::record::{Format, Members, Reader};

/// The alerts that have changed since a time, or more.
#[derive(Debug, Clone, Copy)]
pub enum Listing {
    /// Those that nobody has begun to work on.
    Open(Timestamp),
    Closed(Timestamp),
}

pub struct Comment<'a> {
    /// The decision's id, in hexadecimal. The text holds it too, so that the comment can be found again.
    pub id: &'a str,
    pub text: &'a str,
}

/// Where a listing's pages go.
pub(crate) struct Pages(pub(super) mpsc::Sender<Vec<Members>>);

impl Pages {
    pub async fn give(&self, page: Vec<Members>) -> Result<()> {
        let sent = self.0.send(page).await;
        sent.map_err(|_| Error::unavailable("the poll has stopped"))
    }
}

/// The paths in a record that a watch goes by. Each list is separated by white space.
pub(crate) struct Paths {
    /// When it was raised or last changed.
    pub changed_at: &'static str,
    /// What changes when it gains alerts or events, and not when someone comments.
    pub growth: &'static str,
}

pub(crate) type Called<T> = Result<T, CallError>;

/// An error for what the server said in the body of a reply, as if it had said so with this status.
pub(crate) fn answered(status: StatusCode, message: impl Into<String>) -> CallError {
    CallError {
        status: Some(status),
        ..CallError::permanent(message.into())
    }
}

#[async_trait]
pub(crate) trait Siem: Send + Sync {
    fn format(&self) -> &'static Format;

    fn paths(&self) -> Paths;

    /// The same mapping as a replay's, for a record in any state.
    fn finding(&self, record: &Members) -> Result<Finding>;

    /// Whether [`Self::finding`] gives the fields too, as an agent may see them.
    fn gives_fields(&self) -> bool {
        false
    }

    /// Whether it is open, and no person owns it or has begun on it.
    fn is_untouched(&self, record: Reader<'_>) -> bool;

    /// Why nothing can be written, if nothing can.
    fn why_no_writes(&self) -> Option<&'static str> {
        None
    }

    fn why_no_reopening(&self) -> Option<&'static str> {
        None
    }

    /// The labels that an alert may have once [`Self::close`] has closed it. The first is the usual one.
    fn classification(&self, disposition: Disposition) -> &'static [&'static str];

    async fn list(&self, listing: Listing, pages: &Pages) -> Result<()>;

    /// Adds the parts that take requests of their own.
    async fn add_details(&self, _records: &mut [Members]) -> Result<()> {
        Ok(())
    }

    /// The record as it is now. One that is gone fails with the status 404.
    async fn fetch(&self, id: &str) -> Called<Members>;

    async fn has_comment(&self, record: &Members, comment: &Comment<'_>) -> Called<bool>;

    async fn comment(&self, record: &Members, comment: &Comment<'_>) -> Called<()>;

    /// Closes it. Where the vendor can tell that it has changed since `record` was read, this fails with the status 409.
    async fn close(
        &self,
        record: &Members,
        disposition: Disposition,
        comment: &Comment<'_>,
    ) -> Called<()>;

    async fn reopen(&self, record: &Members) -> Called<()>;

    /// The permissions that commenting and closing take, and that the credentials lack. It writes nothing.
    async fn missing_rights(&self) -> Called<Vec<String>>;
}

/// The first of the spellings for a false positive, and the second for any other harmless finding.
pub(crate) fn by_kind<T>(disposition: Disposition, false_positive: T, benign: T) -> T {
    if disposition == Disposition::FalsePositive {
        false_positive
    } else {
        benign
    }
}

/// Whether any of the texts holds the comment's id.
pub(crate) fn mentions(texts: &[String], comment: &Comment<'_>) -> bool {
    texts.iter().any(|text| text.contains(comment.id))
}
