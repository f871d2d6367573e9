//! TheHive's queue of alerts. An alert that was escalated takes its label from its case.

use async_trait::async_trait;
use probative_core::{Disposition, Error, Finding, Result};
use probative_net::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{
    FORMAT, HiveRecords, NEEDS, OBSERVABLES, Outcomes, Selection, Session, TheHive, finding_of,
    with_outcomes,
};
use crate::paging::{Offsets, add_to_all};
use crate::queue::siem::{Called, Comment, Listing, Pages, Paths, Siem, by_kind, mentions};
use crate::record::{Format, Members, Reader};

const PERMISSIONS: [&str; 2] = ["manageAlert/update", "manageComment"];
const TO_WRITE: &str =
    "a profile with manageAlert/update and manageComment, and manageAlert/reopen to reopen";

pub(super) struct Alerts(Session);

impl Alerts {
    pub fn connect(settings: &TheHive, retries: u32) -> Result<Self> {
        if matches!(settings.records, Some(HiveRecords::Cases)) {
            return Err(Error::input(
                "a case is a person's already, so only records: alerts can be watched",
            ));
        }
        Session::connect(settings, retries).map(Self)
    }

    async fn give(&self, selection: &Selection, outcomes: &Outcomes, pages: &Pages) -> Result<()> {
        let steps = selection.steps();
        let mut offsets = Offsets::new("_id");
        while let Some(page) = self.0.next_page(&steps, &mut offsets).await? {
            pages.give(with_outcomes(page, outcomes)).await?;
        }
        Ok(())
    }

    async fn get(&self, path: &[&str]) -> Called<Members> {
        let url = self.0.api.url(&[&["api", "v1"], path].concat(), &[]);
        self.0
            .api
            .send(Method::GET, &url, NEEDS, |get| self.0.in_organization(get))
            .await?
            .json()
    }

    async fn write(
        &self,
        method: Method,
        record: &Members,
        below: &[&str],
        body: Value,
    ) -> Called<()> {
        let id = Reader(record).id("_id")?;
        let url = self
            .0
            .api
            .url(&[&["api", "v1", "alert", &id], below].concat(), &[]);
        let fill = |write: RequestBuilder| self.0.in_organization(write).json(&body);
        self.0
            .api
            .write(method, &url, TO_WRITE, fill)
            .await
            .map(drop)
    }
}

#[async_trait]
impl Siem for Alerts {
    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn finding(&self, record: &Members) -> Result<Finding> {
        finding_of(record)
    }

    fn paths(&self) -> Paths {
        Paths {
            changed_at: "_updatedAt _createdAt",
            growth: "observableCount description",
        }
    }

    fn is_untouched(&self, alert: Reader<'_>) -> bool {
        alert.is("stage", "new") && alert.text("assignee caseId").is_none()
    }

    /// No stock status says benign.
    fn classification(&self, disposition: Disposition) -> &'static [&'static str] {
        by_kind(disposition, &["FalsePositive"], &["Ignored"])
    }

    async fn list(&self, listing: Listing, pages: &Pages) -> Result<()> {
        match listing {
            Listing::Open(since) => {
                let new = Selection {
                    record_type: "Alert",
                    stage: "New",
                    touched_since: Some(since.as_millisecond()),
                };
                self.give(&new, &Outcomes::new(), pages).await
            }
            Listing::Closed(since) => {
                let since = since.as_millisecond();
                let outcomes = self.0.outcomes(&Selection::closed("Case", since)).await?;
                self.give(&Selection::closed("Alert", since), &outcomes, pages)
                    .await?;
                if outcomes.is_empty() {
                    return Ok(());
                }
                self.give(&Selection::ESCALATED, &outcomes, pages).await
            }
        }
    }

    async fn add_details(&self, records: &mut [Members]) -> Result<()> {
        if self.0.settings.entities == Some(false) {
            return Ok(());
        }
        let fetch = |alert: &Members| {
            self.0
                .observables("Alert", Reader(alert).text("_id").unwrap_or_default())
        };
        add_to_all(records, OBSERVABLES, fetch).await
    }

    async fn fetch(&self, id: &str) -> Called<Members> {
        self.get(&["alert", id]).await
    }

    async fn has_comment(&self, record: &Members, comment: &Comment<'_>) -> Called<bool> {
        let steps = [
            json!({"_name": "getAlert", "idOrName": Reader(record).id("_id")?}),
            json!({"_name": "comments"}),
        ];
        let mut offsets = Offsets::new("_id");
        while let Some(page) = self.0.next_page(&steps, &mut offsets).await? {
            if page
                .iter()
                .any(|made| mentions(&Reader(made).texts("message"), comment))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn comment(&self, record: &Members, comment: &Comment<'_>) -> Called<()> {
        self.write(
            Method::POST,
            record,
            &["comment"],
            json!({"message": comment.text}),
        )
        .await
    }

    async fn close(
        &self,
        record: &Members,
        disposition: Disposition,
        comment: &Comment<'_>,
    ) -> Called<()> {
        let summary = format!("Closed by Probative, in the decision {}.", comment.id);
        let body = json!({"status": self.classification(disposition)[0], "summary": summary});
        self.write(Method::PATCH, record, &[], body).await
    }

    async fn reopen(&self, record: &Members) -> Called<()> {
        self.write(Method::PATCH, record, &[], json!({"status": "New"}))
            .await
    }

    async fn missing_rights(&self) -> Called<Vec<String>> {
        let held = Reader(&self.get(&["user", "current"]).await?).texts("permissions");
        Ok(PERMISSIONS
            .map(str::to_owned)
            .into_iter()
            .filter(|needed| !held.contains(needed))
            .collect())
    }
}
