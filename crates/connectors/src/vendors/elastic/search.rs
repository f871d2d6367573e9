//! Pages through a search of an index as it was at one moment.

use probative_core::text::{excerpt, quoted};
use probative_core::{Error, Result};
use probative_net::{CallError, Method};
use serde::Deserialize;
use serde_json::{Value, json};

use super::NEEDS;
use crate::api::Api;
use crate::record::Members;

const KEEP_ALIVE: &str = "5m";
const PAGE: u32 = 1000;

#[derive(Deserialize)]
struct Page {
    pit_id: Option<String>,
    #[serde(default)]
    timed_out: bool,
    #[serde(rename = "_shards", default)]
    shards: Value,
    hits: Hits,
}

#[derive(Deserialize)]
struct Hits {
    #[serde(default)]
    total: Value,
    hits: Vec<Members>,
}

impl Page {
    fn check_complete(&self, index: &str) -> Result<()> {
        check_shards(&self.shards)?;
        if self.timed_out {
            return Err(Error::unavailable(
                "the search timed out, so its results are incomplete",
            ));
        }
        if self.shards["total"] == 0 {
            return Err(Error::unavailable(format!(
                "no index matches {}; check index, and {NEEDS}",
                quoted(index)
            )));
        }
        Ok(())
    }

    /// The number of hits on all pages, if the server counted them exactly.
    fn exact_total(&self) -> Option<u64> {
        let total = &self.hits.total;
        total["value"]
            .as_u64()
            .filter(|_| total["relation"] == "eq")
    }
}

fn check_shards(shards: &Value) -> Result<()> {
    match shards["failed"].as_u64().filter(|failed| *failed > 0) {
        Some(failed) => Err(Error::unavailable(format!(
            "{failed} shards failed: {}",
            excerpt(&shards["failures"].to_string(), 400)
        ))),
        None => Ok(()),
    }
}

/// A view of the index as it was at one moment.
struct PointInTime {
    id: String,
    is_opensearch: bool,
}

impl PointInTime {
    async fn open(api: &Api, index: &str) -> Result<Self> {
        let mut opened = Self::ask_for(api, &[index, "_pit"]).await;
        let is_opensearch = opened.as_ref().is_err_and(is_unknown_route);
        if is_opensearch {
            opened = Self::ask_for(api, &[index, "_search", "point_in_time"]).await;
        }
        let reply = opened?;
        check_shards(&reply["_shards"])?;
        let id = reply["id"]
            .as_str()
            .or(reply["pit_id"].as_str())
            .ok_or_else(|| Error::unavailable("the reply names no point in time"))?;
        Ok(Self {
            id: id.to_owned(),
            is_opensearch,
        })
    }

    async fn ask_for(api: &Api, path: &[&str]) -> Result<Value, CallError> {
        let url = api.url(path, &[("keep_alive", KEEP_ALIVE)]);
        api.post_empty(&url, NEEDS).await?.json()
    }

    async fn close(self, api: &Api) {
        let url;
        let body;
        if self.is_opensearch {
            url = api.url(&["_search", "point_in_time"], &[]);
            body = json!({"pit_id": [self.id]});
        } else {
            url = api.url(&["_pit"], &[]);
            body = json!({"id": self.id});
        }
        // The point in time ends by itself in a few minutes, so a failure here loses nothing.
        let _ = api
            .send(Method::DELETE, &url, NEEDS, |delete| delete.json(&body))
            .await;
    }

    /// The order of the hits. Alerts that were closed in bulk share their time, so paging needs a tiebreaker.
    fn sort(&self) -> Value {
        // OpenSearch 2 has no _shard_doc.
        let tiebreaker = if self.is_opensearch {
            "_id"
        } else {
            "_shard_doc"
        };
        json!([
            {"@timestamp": {"order": "asc", "unmapped_type": "date"}},
            {tiebreaker: "asc"},
        ])
    }
}

fn is_unknown_route(error: &CallError) -> bool {
    error
        .status
        .is_some_and(|status| matches!(status.as_u16(), 400 | 405))
}

pub(super) struct Search<'a> {
    api: &'a Api,
    index: &'a str,
    point: PointInTime,
    body: Value,
    /// The number of hits on all pages, if the server counted them exactly.
    pub total: Option<u64>,
    read: u64,
}

impl<'a> Search<'a> {
    pub async fn open(api: &'a Api, index: &'a str, query: Value) -> Result<Self> {
        let point = PointInTime::open(api, index).await?;
        Ok(Self {
            api,
            index,
            body: json!({"size": PAGE, "query": query, "sort": point.sort(), "track_total_hits": true}),
            point,
            total: None,
            read: 0,
        })
    }

    pub async fn next_page(&mut self) -> Result<Option<Vec<Members>>> {
        self.body["pit"] = json!({"id": self.point.id, "keep_alive": KEEP_ALIVE});
        let url = self.api.url(&["_search"], &[]);
        let reply = self
            .api
            .send(Method::POST, &url, NEEDS, |post| post.json(&self.body))
            .await?;
        let page: Page = reply.json()?;
        if let Some(id) = &page.pit_id {
            self.point.id.clone_from(id);
        }
        page.check_complete(self.index)?;
        if self.read == 0 {
            self.total = page.exact_total();
        }
        let Some(last) = page.hits.hits.last() else {
            return match self.total.filter(|total| self.read < *total) {
                Some(total) => Err(Error::unavailable(format!(
                    "it found {total} alerts, but gave only {}",
                    self.read
                ))),
                None => Ok(None),
            };
        };
        let Some(after) = last
            .get("sort")
            .filter(|after| **after != self.body["search_after"])
        else {
            return Err(Error::unavailable(
                "its pages do not advance: the last hit has no new sort values",
            ));
        };
        self.body["search_after"] = after.clone();
        self.body["track_total_hits"] = false.into();
        self.read += page.hits.hits.len() as u64;
        Ok(Some(page.hits.hits))
    }

    pub async fn close(self) {
        self.point.close(self.api).await;
    }
}

/// The first hit of a query, from the index as it is now.
pub(super) async fn first_hit(
    api: &Api,
    index: &str,
    query: Value,
) -> Result<Option<Members>, CallError> {
    let body = json!({"size": 1, "query": query});
    let url = api.url(&[index, "_search"], &[]);
    let page: Page = api
        .send(Method::POST, &url, NEEDS, |post| post.json(&body))
        .await?
        .json()?;
    page.check_complete(index)?;
    Ok(page.hits.hits.into_iter().next())
}
