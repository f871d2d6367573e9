//! Defender's queue. Neither of its APIs has a conditional write.

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use probative_core::{Disposition, Finding, Result};
use probative_net::{CallError, Method, RequestBuilder, Url};
use serde_json::{Value, json};

use super::{
    Defender, DefenderApi, ENDPOINT_NEEDS, ENDPOINT_URL, FORMAT, GRAPH_NEEDS, GRAPH_URL, PAGE,
    finding_of,
};
use crate::api::Api;
use crate::paging::{LinkedPage, Links, Offsets};
use crate::queue::siem::{Called, Comment, Listing, Pages, Paths, Siem, by_kind, mentions};
use crate::record::{Format, Members, Reader};

/// What differs between Graph and the older API.
struct Dialect {
    usual_url: &'static str,
    path: &'static [&'static str],
    to_read: &'static str,
    to_write: &'static str,
    new: &'static str,
    resolved: &'static str,
    updated_at: &'static str,
    false_positive: &'static [&'static str],
    expected: &'static [&'static str],
    /// What a list must be asked for, to hold the evidence.
    expand: &'static [(&'static str, &'static str)],
}

const GRAPH: Dialect = Dialect {
    usual_url: GRAPH_URL,
    path: &["v1.0", "security", "alerts_v2"],
    to_read: GRAPH_NEEDS,
    to_write: "SecurityAlert.ReadWrite.All",
    new: "new",
    resolved: "resolved",
    updated_at: "lastUpdateDateTime",
    false_positive: &["falsePositive"],
    expected: &["informationalExpectedActivity"],
    expand: &[],
};
const ENDPOINT: Dialect = Dialect {
    usual_url: ENDPOINT_URL,
    path: &["api", "alerts"],
    to_read: ENDPOINT_NEEDS,
    to_write: "Alert.ReadWrite.All",
    new: "New",
    resolved: "Resolved",
    updated_at: "lastUpdateTime",
    false_positive: &["FalsePositive"],
    expected: &["InformationalExpectedActivity"],
    expand: &[("$expand", "evidence")],
};

pub(super) struct Alerts {
    api: Api,
    dialect: &'static Dialect,
    is_graph: bool,
}

/// The `roles` of a token that is a JWT.
fn roles_in(token: &str) -> Option<Vec<String>> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Members = serde_json::from_slice(&claims).ok()?;
    Some(Reader(&claims).texts("roles"))
}

impl Alerts {
    pub fn connect(settings: &Defender, retries: u32) -> Result<Self> {
        let is_graph = !matches!(settings.api, Some(DefenderApi::Endpoint));
        let dialect = if is_graph { &GRAPH } else { &ENDPOINT };
        Ok(Self {
            api: Api::connect(
                &settings.route,
                Some(dialect.usual_url),
                &settings.sign_in,
                retries,
            )?,
            dialect,
            is_graph,
        })
    }

    fn url(&self, below: &[&str], query: &[(&str, &str)]) -> Url {
        self.api.url(&[self.dialect.path, below].concat(), query)
    }

    async fn get<T: serde::de::DeserializeOwned>(&self, url: &Url) -> Called<T> {
        let with_new_values =
            |get: RequestBuilder| get.header("prefer", "include-unknown-enum-members");
        self.api
            .send(Method::GET, url, self.dialect.to_read, with_new_values)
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
        let id = Reader(record).id("id")?;
        let url = self.url(&[&[id.as_str()], below].concat(), &[]);
        self.api
            .write(method, &url, self.dialect.to_write, |write| {
                write.json(&body)
            })
            .await
            .map(drop)
    }

    async fn list_by_offset(&self, query: &[(&str, &str)], pages: &Pages) -> Result<()> {
        let mut offsets = Offsets::new("id");
        loop {
            let skip = offsets.start().to_string();
            let page: LinkedPage = self
                .get(&self.url(&[], &[query, &[("$skip", &skip)]].concat()))
                .await?;
            let Some(alerts) = offsets.advance(page.value)? else {
                return Ok(());
            };
            pages.give(alerts).await?;
        }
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
            changed_at: "lastUpdateDateTime lastUpdateTime createdDateTime alertCreationTime",
            growth: "lastActivityDateTime lastEventTime description evidence.@odata.type",
        }
    }

    fn is_untouched(&self, alert: Reader<'_>) -> bool {
        alert.is("status", "new") && alert.text("assignedTo").is_none()
    }

    fn classification(&self, disposition: Disposition) -> &'static [&'static str] {
        by_kind(
            disposition,
            self.dialect.false_positive,
            self.dialect.expected,
        )
    }

    async fn list(&self, listing: Listing, pages: &Pages) -> Result<()> {
        let (status, since) = match listing {
            Listing::Open(since) => (self.dialect.new, since),
            Listing::Closed(since) => (self.dialect.resolved, since),
        };
        let filter = format!(
            "status eq '{status}' and {} ge {since:.0}",
            self.dialect.updated_at
        );
        let top = PAGE.to_string();
        let query = [
            &[("$filter", filter.as_str()), ("$top", &top)],
            self.dialect.expand,
        ]
        .concat();
        let mut next = self.is_graph.then(|| self.url(&[], &query));
        let mut links = Links::default();
        let mut may_have_more = !self.is_graph;
        while let Some(url) = next {
            let page: LinkedPage = self.get(&url).await?;
            next = links.next(&page, &url)?;
            // A full page without a link need not be the last, since `$top` may be taken for a limit on the whole list.
            may_have_more = page.value.len() >= PAGE;
            pages.give(page.value).await?;
        }
        if may_have_more {
            self.list_by_offset(&query, pages).await?;
        }
        Ok(())
    }

    async fn fetch(&self, id: &str) -> Called<Members> {
        self.get(&self.url(&[id], &[])).await
    }

    async fn has_comment(&self, record: &Members, comment: &Comment<'_>) -> Called<bool> {
        Ok(mentions(&Reader(record).texts("comments.comment"), comment))
    }

    async fn comment(&self, record: &Members, comment: &Comment<'_>) -> Called<()> {
        if !self.is_graph {
            return self
                .write(Method::PATCH, record, &[], json!({"comment": comment.text}))
                .await;
        }
        let body = json!({"@odata.type": "microsoft.graph.security.alertComment", "comment": comment.text});
        self.write(Method::POST, record, &["comments"], body).await
    }

    async fn close(
        &self,
        record: &Members,
        disposition: Disposition,
        _: &Comment<'_>,
    ) -> Called<()> {
        let body = json!({"status": self.dialect.resolved, "classification": self.classification(disposition)[0]});
        self.write(Method::PATCH, record, &[], body).await
    }

    async fn reopen(&self, record: &Members) -> Called<()> {
        self.write(
            Method::PATCH,
            record,
            &[],
            json!({"status": self.dialect.new}),
        )
        .await
    }

    async fn missing_rights(&self) -> Called<Vec<String>> {
        let roles = self
            .api
            .token()
            .await?
            .and_then(|token| roles_in(token.expose()));
        let roles =
            roles.ok_or_else(|| CallError::permanent("the token does not show its roles"))?;
        let needed = self.dialect.to_write.to_owned();
        Ok(if roles.contains(&needed) {
            Vec::new()
        } else {
            vec![needed]
        })
    }
}
