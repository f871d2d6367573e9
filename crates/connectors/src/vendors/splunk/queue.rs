//! Splunk Enterprise Security's queue. An update answers success for an id that does not exist, so each is read back.

use async_trait::async_trait;
use probative_core::text::{excerpt, scalar};
use probative_core::{Disposition, Finding, Result};
use probative_net::{CallError, Method, StatusCode};
use serde_json::Value;

use super::job::Job;
use super::{FORMAT, Splunk, finding_of};
use crate::api::Api;
use crate::queue::siem::{
    Called, Comment, Listing, Pages, Paths, Siem, answered, by_kind, mentions,
};
use crate::record::{Format, Members, Reader};

const CAPABILITY: &str = "edit_notable_events";
const TO_WRITE: &str = "the capability edit_notable_events (the role ess_analyst has it)";
/// A notable's own time may be long before it was indexed or reviewed, so the search's range of times is left open.
const ANY_TIME: [(&str, &str); 2] = [("earliest_time", "0"), ("latest_time", "now")];

pub(super) struct Notables {
    api: Api,
}

/// A text as a quoted value of a search.
fn literal(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

impl Notables {
    pub fn connect(settings: &Splunk, retries: u32) -> Result<Self> {
        let api = Api::connect(&settings.route, None, &settings.sign_in, retries)?;
        Ok(Self { api })
    }

    /// A search that fails is one that may work later, and no fault of one notable's.
    async fn rows(&self, search: &str) -> Called<Vec<Members>> {
        let read = async {
            let mut job = Job::run(&self.api, search, &ANY_TIME).await?;
            let mut rows = Vec::new();
            while let Some(page) = job.next_page().await? {
                rows.extend(page);
            }
            Result::<_>::Ok(rows)
        };
        read.await
            .map_err(|error| CallError::transient(error.to_string()))
    }

    async fn update(&self, record: &Members, changes: &[(&str, &str)]) -> Called<()> {
        let id = Reader(record).id("event_id")?;
        let form = [
            &[("ruleUIDs", id.as_str()), ("output_mode", "json")],
            changes,
        ]
        .concat();
        let url = self.api.url(&["services", "notable_update"], &[]);
        let reply: Value = self
            .api
            .write(Method::POST, &url, TO_WRITE, |post| post.form(&form))
            .await?
            .json()?;
        if scalar(&reply["success_count"]).as_deref() == Some("1") {
            return Ok(());
        }
        let words = format!(
            "the notable was not updated: {}",
            excerpt(&reply.to_string(), 300)
        );
        Err(answered(StatusCode::BAD_REQUEST, words))
    }
}

#[async_trait]
impl Siem for Notables {
    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn finding(&self, record: &Members) -> Result<Finding> {
        finding_of(record)
    }

    fn paths(&self) -> Paths {
        Paths {
            changed_at: "_indextime _time",
            growth: "count",
        }
    }

    fn is_untouched(&self, notable: Reader<'_>) -> bool {
        let is_new = notable.is("status", "0") || notable.is("status", "1");
        is_new && (notable.text("owner").is_none() || notable.is("owner", "unassigned"))
    }

    fn classification(&self, disposition: Disposition) -> &'static [&'static str] {
        by_kind(disposition, &["disposition:3"], &["disposition:2"])
    }

    async fn list(&self, listing: Listing, pages: &Pages) -> Result<()> {
        let search = match listing {
            Listing::Open(since) => format!(
                "search _index_earliest={} `notable` | search status=1 OR status=0 | table *",
                since.as_second()
            ),
            Listing::Closed(since) => format!(
                r#"search `notable` | search status_end="true" OR status=4 OR status=5 | search review_time>={} | table *"#,
                since.as_second()
            ),
        };
        let mut job = Job::run(&self.api, &search, &ANY_TIME).await?;
        while let Some(notables) = job.next_page().await? {
            pages.give(notables).await?;
        }
        Ok(())
    }

    async fn fetch(&self, id: &str) -> Called<Members> {
        // `where` takes no wildcards, as `search` would.
        let rows = self
            .rows(&format!(
                "search `notable` | where event_id={} | table *",
                literal(id)
            ))
            .await?;
        let own = rows
            .into_iter()
            .find(|row| Reader(row).text("event_id").as_deref() == Some(id));
        own.ok_or_else(|| answered(StatusCode::NOT_FOUND, "the notable is no longer there"))
    }

    async fn has_comment(&self, record: &Members, comment: &Comment<'_>) -> Called<bool> {
        if mentions(&Reader(record).texts("comment"), comment) {
            return Ok(true);
        }
        let id = literal(&Reader(record).id("event_id")?);
        let reviews = self
            .rows(&format!(
                "| inputlookup incident_review_lookup | where rule_id={id} | table comment"
            ))
            .await?;
        Ok(reviews
            .iter()
            .any(|review| mentions(&Reader(review).texts("comment"), comment)))
    }

    async fn comment(&self, record: &Members, comment: &Comment<'_>) -> Called<()> {
        self.update(record, &[("comment", comment.text)]).await?;
        let now = self.fetch(&Reader(record).id("event_id")?).await?;
        if self.has_comment(&now, comment).await? {
            return Ok(());
        }
        Err(CallError::permanent(
            "Splunk answered success, and does not show the comment",
        ))
    }

    async fn close(
        &self,
        record: &Members,
        disposition: Disposition,
        _: &Comment<'_>,
    ) -> Called<()> {
        self.update(
            record,
            &[
                ("status", "5"),
                ("disposition", self.classification(disposition)[0]),
            ],
        )
        .await
    }

    async fn reopen(&self, record: &Members) -> Called<()> {
        self.update(record, &[("status", "1")]).await
    }

    async fn missing_rights(&self) -> Called<Vec<String>> {
        let url = self.api.url(
            &["services", "authentication", "current-context"],
            &[("output_mode", "json")],
        );
        let context: Members = self.api.get(&url, "a valid token").await?.json()?;
        let capabilities = Reader(&context).texts("entry.content.capabilities");
        let needed = CAPABILITY.to_owned();
        Ok(if capabilities.contains(&needed) {
            Vec::new()
        } else {
            vec![needed]
        })
    }
}
