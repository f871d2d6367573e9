//! Elastic Security's queue. It is read from Elasticsearch, and written through Kibana.

use async_trait::async_trait;
use jiff::Timestamp;
use probative_core::text::excerpt;
use probative_core::{Disposition, Finding, Result};
use probative_net::{CallError, Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};

use super::search::{Search, first_hit};
use super::{Elastic, FORMAT, NEEDS, closed_within, finding_of};
use crate::api::Api;
use crate::queue::siem::{
    Called, Comment, Listing, Pages, Paths, Siem, answered, by_kind, mentions,
};
use crate::record::{Format, Members, Reader};

const STATUS: &str = "kibana.alert.workflow_status";
const ASSIGNEES: &str = "kibana.alert.workflow_assignee_ids";
const PRIVILEGES: [&str; 4] = ["read", "write", "maintenance", "view_index_metadata"];
const TO_WRITE: &str = "All on Kibana's Security and Notes features, and the index privileges write and maintenance on the alerts";
const NO_KIBANA: &str =
    "it needs kibana_url in the configuration, since Elastic's alerts are written through Kibana";

pub(super) struct Alerts {
    api: Api,
    kibana: Option<Api>,
    index: String,
}

fn open_since(since: Timestamp) -> Value {
    let from = json!({"gte": since.as_millisecond(), "format": "epoch_millis"});
    let recent =
        ["@timestamp", "kibana.alert.last_detected"].map(|field| json!({"range": {field: from}}));
    json!({"bool": {"filter": {"term": {STATUS: "open"}}, "should": recent, "minimum_should_match": 1}})
}

fn for_kibana(request: RequestBuilder) -> RequestBuilder {
    request
        .header("kbn-xsrf", "true")
        .header("elastic-api-version", "2023-10-31")
}

async fn give_all(search: &mut Search<'_>, pages: &Pages) -> Result<()> {
    while let Some(hits) = search.next_page().await? {
        pages.give(hits).await?;
    }
    Ok(())
}

impl Alerts {
    pub fn connect(settings: &Elastic, retries: u32) -> Result<Self> {
        let mut kibana = None;
        if let Some(address) = &settings.kibana_url {
            kibana = Some(Api::at(
                &address.url()?,
                &settings.route,
                settings,
                retries,
            )?);
        }
        Ok(Self {
            api: Api::connect(&settings.route, None, settings, retries)?,
            kibana,
            index: settings.index().to_owned(),
        })
    }

    fn kibana(&self) -> Called<&Api> {
        self.kibana
            .as_ref()
            .ok_or_else(|| CallError::permanent(NO_KIBANA))
    }

    async fn write(&self, method: Method, path: &[&str], body: &Value) -> Called<Value> {
        let kibana = self.kibana()?;
        let fill = |write: RequestBuilder| for_kibana(write).json(body);
        kibana
            .write(method, &kibana.url(path, &[]), TO_WRITE, fill)
            .await?
            .json()
    }

    /// Updates by a query, so that nothing happens unless the alert still meets it. Kibana answers 200 either way.
    async fn set_status(&self, body: Value) -> Called<()> {
        let reply = self
            .write(
                Method::POST,
                &["api", "detection_engine", "signals", "status"],
                &body,
            )
            .await?;
        if reply["updated"].as_u64().is_some_and(|updated| updated > 0) {
            return Ok(());
        }
        let words = format!("no alert was updated: {}", excerpt(&reply.to_string(), 300));
        Err(answered(StatusCode::CONFLICT, words))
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
            changed_at: "@timestamp kibana.alert.last_detected",
            growth: "kibana.alert.suppression.docs_count kibana.alert.reason",
        }
    }

    fn is_untouched(&self, alert: Reader<'_>) -> bool {
        alert.is(STATUS, "open") && alert.text(ASSIGNEES).is_none()
    }

    fn why_no_writes(&self) -> Option<&'static str> {
        self.kibana.is_none().then_some(NO_KIBANA)
    }

    fn classification(&self, disposition: Disposition) -> &'static [&'static str] {
        by_kind(disposition, &["false_positive"], &["benign_positive"])
    }

    async fn list(&self, listing: Listing, pages: &Pages) -> Result<()> {
        let query = match listing {
            Listing::Open(since) => open_since(since),
            Listing::Closed(since) => closed_within(since, Timestamp::MAX),
        };
        let mut search = Search::open(&self.api, &self.index, query).await?;
        let outcome = give_all(&mut search, pages).await;
        search.close().await;
        outcome
    }

    async fn fetch(&self, id: &str) -> Called<Members> {
        let either = json!([{"ids": {"values": [id]}}, {"term": {"kibana.alert.uuid": id}}]);
        let hit = first_hit(&self.api, &self.index, json!({"bool": {"should": either}})).await?;
        hit.ok_or_else(|| answered(StatusCode::NOT_FOUND, "the alert is no longer in the index"))
    }

    async fn has_comment(&self, record: &Members, comment: &Comment<'_>) -> Called<bool> {
        let kibana = self.kibana()?;
        let url = kibana.url(
            &["api", "note"],
            &[("documentIds", &Reader(record).id("_id")?)],
        );
        let notes: Members = kibana
            .send(Method::GET, &url, TO_WRITE, for_kibana)
            .await?
            .json()?;
        Ok(mentions(&Reader(&notes).texts("notes.note"), comment))
    }

    async fn comment(&self, record: &Members, comment: &Comment<'_>) -> Called<()> {
        let note =
            json!({"eventId": Reader(record).id("_id")?, "note": comment.text, "timelineId": ""});
        self.write(Method::PATCH, &["api", "note"], &json!({"note": note}))
            .await
            .map(drop)
    }

    async fn close(
        &self,
        record: &Members,
        disposition: Disposition,
        _: &Comment<'_>,
    ) -> Called<()> {
        let query = json!({"bool": {
            "filter": [{"ids": {"values": [Reader(record).id("_id")?]}}, {"term": {STATUS: "open"}}],
            "must_not": [{"exists": {"field": ASSIGNEES}}],
        }});
        let reason = self.classification(disposition)[0];
        self.set_status(
            json!({"status": "closed", "reason": reason, "query": query, "conflicts": "abort"}),
        )
        .await
    }

    async fn reopen(&self, record: &Members) -> Called<()> {
        let filter =
            json!([{"ids": {"values": [Reader(record).id("_id")?]}}, {"term": {STATUS: "closed"}}]);
        self.set_status(
            json!({"status": "open", "query": {"bool": {"filter": filter}}, "conflicts": "abort"}),
        )
        .await
    }

    async fn missing_rights(&self) -> Called<Vec<String>> {
        let body = json!({"index": [{"names": [self.index], "privileges": PRIVILEGES}]});
        let url = self.api.url(&["_security", "user", "_has_privileges"], &[]);
        let reply: Value = self
            .api
            .send(Method::POST, &url, NEEDS, |post| post.json(&body))
            .await?
            .json()?;
        let missing = PRIVILEGES
            .into_iter()
            .filter(|privilege| reply["index"][&self.index][privilege] != true);
        Ok(missing
            .map(|privilege| format!("the index privilege {privilege} on {}", self.index))
            .collect())
    }
}
