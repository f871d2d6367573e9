//! Sentinel's queue. A PUT replaces an incident, so each sends back all that was read, with its etag.

use async_trait::async_trait;
use probative_core::text::fits;
use probative_core::{Disposition, Finding, Result};
use probative_net::{CallError, Method, Url};
use serde_json::{Value, json};

use super::{ENTITIES, FORMAT, READER, Sentinel, USUAL_URL, finding_of};
use crate::api::Api;
use crate::paging::{LinkedPage, Links, add_to_all};
use crate::queue::siem::{Called, Comment, Listing, Pages, Paths, Siem, by_kind};
use crate::record::{Format, Members, Reader};

const RESPONDER: &str = "the role Microsoft Sentinel Responder on the workspace";
const WRITES: [&str; 2] = [
    "Microsoft.SecurityInsights/incidents/write",
    "Microsoft.SecurityInsights/incidents/comments/write",
];
const CLASSIFICATION: [&str; 3] = [
    "classification",
    "classificationReason",
    "classificationComment",
];
/// The segments of the incidents' path that name the workspace.
const WORKSPACE_SEGMENTS: usize = 8;

pub(super) struct Incidents {
    api: Api,
    settings: Sentinel,
}

/// A GUID that is made of the decision's id, so that sending a comment again adds none.
fn guid_of(comment: &Comment<'_>) -> String {
    let hex = format!("{:0<32}", comment.id);
    [
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..32],
    ]
    .join("-")
}

impl Incidents {
    pub fn connect(settings: &Sentinel, retries: u32) -> Result<Self> {
        settings.incidents_path()?;
        Ok(Self {
            api: Api::connect(&settings.route, Some(USUAL_URL), &settings.sign_in, retries)?,
            settings: settings.clone(),
        })
    }

    fn url(&self, below: &[&str], query: &[(&str, &str)]) -> Result<Url> {
        let path = [&self.settings.incidents_path()?, below].concat();
        let version = [("api-version", self.settings.api_version())];
        Ok(self.api.url(&path, &[&version, query].concat()))
    }

    /// Replaces the incident with itself, with another classification and with the `changes`.
    async fn put(&self, record: &Members, changes: Value) -> Called<()> {
        let etag = Reader(record).text("etag");
        let etag = etag.ok_or_else(|| {
            CallError::permanent("the incident has no etag, so a write could overrule a person")
        })?;
        let mut properties = record
            .get("properties")
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default();
        properties.retain(|key, _| !CLASSIFICATION.contains(&key.as_str()));
        properties.extend(changes.as_object().cloned().unwrap_or_default());
        let body = json!({"etag": etag, "properties": properties});
        let url = self.url(&[&Reader(record).id("name")?], &[])?;
        self.api
            .write(Method::PUT, &url, RESPONDER, |put| put.json(&body))
            .await
            .map(drop)
    }
}

#[async_trait]
impl Siem for Incidents {
    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn finding(&self, record: &Members) -> Result<Finding> {
        finding_of(record)
    }

    fn paths(&self) -> Paths {
        Paths {
            changed_at: "properties.lastModifiedTimeUtc properties.createdTimeUtc",
            growth: "properties.additionalData.alertsCount properties.lastActivityTimeUtc properties.description",
        }
    }

    fn is_untouched(&self, incident: Reader<'_>) -> bool {
        let owner = "properties.owner.objectId properties.owner.assignedTo properties.owner.email \
            properties.owner.userPrincipalName";
        incident.is("properties.status", "new") && incident.text(owner).is_none()
    }

    fn classification(&self, disposition: Disposition) -> &'static [&'static str] {
        by_kind(disposition, &["FalsePositive"], &["BenignPositive"])
    }

    async fn list(&self, listing: Listing, pages: &Pages) -> Result<()> {
        let (status, since) = match listing {
            Listing::Open(since) => ("New", since),
            Listing::Closed(since) => ("Closed", since),
        };
        let filter = format!(
            "properties/status eq '{status}' and properties/lastModifiedTimeUtc ge {since:.0}"
        );
        let query = [
            ("$filter", filter.as_str()),
            ("$orderby", "properties/createdTimeUtc asc"),
        ];
        let mut next = Some(self.url(&[], &query)?);
        let mut links = Links::default();
        while let Some(url) = next {
            let page: LinkedPage = self.api.get(&url, READER).await?.json()?;
            next = links.next(&page, &url)?;
            pages.give(page.value).await?;
        }
        Ok(())
    }

    async fn add_details(&self, records: &mut [Members]) -> Result<()> {
        if self.settings.entities == Some(false) {
            return Ok(());
        }
        let fetch = |incident: &Members| {
            let name = Reader(incident).text("name").unwrap_or_default();
            self.settings.entities_of(&self.api, name)
        };
        add_to_all(records, ENTITIES, fetch).await
    }

    async fn fetch(&self, id: &str) -> Called<Members> {
        self.api.get(&self.url(&[id], &[])?, READER).await?.json()
    }

    async fn has_comment(&self, record: &Members, comment: &Comment<'_>) -> Called<bool> {
        let url = self.url(
            &[&Reader(record).id("name")?, "comments", &guid_of(comment)],
            &[],
        )?;
        match self.api.get(&url, READER).await {
            Ok(_) => Ok(true),
            // Sending it again is harmless, so any refusal may be taken for its absence.
            Err(error) if error.status.is_some_and(|status| status.is_client_error()) => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn comment(&self, record: &Members, comment: &Comment<'_>) -> Called<()> {
        let url = self.url(
            &[&Reader(record).id("name")?, "comments", &guid_of(comment)],
            &[],
        )?;
        let body = json!({"properties": {"message": comment.text}});
        self.api
            .write(Method::PUT, &url, RESPONDER, |put| put.json(&body))
            .await
            .map(drop)
    }

    async fn close(
        &self,
        record: &Members,
        disposition: Disposition,
        comment: &Comment<'_>,
    ) -> Called<()> {
        let changes = json!({
            "status": "Closed",
            "classification": self.classification(disposition)[0],
            "classificationReason": by_kind(disposition, "IncorrectAlertLogic", "SuspiciousButExpected"),
            "classificationComment": format!("Closed by Probative, in the decision {}.", comment.id),
        });
        self.put(record, changes).await
    }

    async fn reopen(&self, record: &Members) -> Called<()> {
        self.put(record, json!({"status": "Active"})).await
    }

    async fn missing_rights(&self) -> Called<Vec<String>> {
        let mut path = self.settings.incidents_path()?;
        path.truncate(WORKSPACE_SEGMENTS);
        path.extend(["providers", "Microsoft.Authorization", "permissions"]);
        let url = self.api.url(&path, &[("api-version", "2022-04-01")]);
        let roles: LinkedPage = self.api.get(&url, READER).await?.json()?;
        let is_granted = |action: &str| {
            let lists = |role: &Members, key: &str| {
                Reader(role)
                    .texts(key)
                    .iter()
                    .any(|pattern| fits(pattern, action))
            };
            roles
                .value
                .iter()
                .any(|role| lists(role, "actions") && !lists(role, "notActions"))
        };
        Ok(WRITES
            .into_iter()
            .filter(|action| !is_granted(action))
            .map(str::to_owned)
            .collect())
    }
}
