//! Elastic Security's alerts, read from Elasticsearch or OpenSearch directly.

use probative_core::Disposition::{Benign, BenignTruePositive, FalsePositive, TruePositive};
use probative_core::EntityKind::{CommandLine, File, Hash, Host, Ip, Url, User};
use probative_core::text::{excerpt, quoted};
use probative_core::{Error, Finding, Result};
use probative_net::settings::{Route, SecretName};
use probative_net::{CallError, Method};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::Api;
use crate::collector::Collector;
use crate::connector::Connector;
use crate::credentials::{Credentials, SignIn, TokenOrPassword, secret};
use crate::record::{CloseTime, Closed, Format, Members, Reader};

const USUAL_INDEX: &str = ".alerts-security.alerts-default";
const NEEDS: &str = "the index privilege read on the alerts index";
const KEEP_ALIVE: &str = "5m";
const PAGE: u32 = 1000;
const CLOSED_AT: &str = "kibana.alert.workflow_status_updated_at";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Elastic {
    #[serde(flatten)]
    route: Route,
    /// The environment variable that holds an API key.
    api_key_env: Option<SecretName>,
    #[serde(flatten)]
    user: TokenOrPassword,
    index: Option<String>,
}

impl SignIn for Elastic {
    fn credentials(&self, route: &Route, base: &probative_net::Url) -> Result<Credentials> {
        match (&self.api_key_env, &self.user.token_env, &self.user.username) {
            (Some(_), None, None) => {
                let key = secret(&self.api_key_env, "api_key_env")?;
                Ok(Credentials::authorization("ApiKey ", key))
            }
            (None, Some(_), None) | (None, None, Some(_)) => self.user.credentials(route, base),
            _ => Err(Error::input(
                "it needs one of api_key_env, token_env, or username and password_env",
            )),
        }
    }
}

const FORMAT: Format = Format {
    name: "elastic",
    recognises,
    unwrap,
    map,
    labels: &[
        ("truepositive", TruePositive),
        ("benignpositive", BenignTruePositive),
        ("benigntruepositive", BenignTruePositive),
        ("falsepositive", FalsePositive),
        ("benign", Benign),
    ],
    allowed: ALLOWED,
    answers: ANSWERS,
    moved: MOVED,
    without_labels: "Elastic records no label unless analysts close alerts with a reason (9.2 \
        and later) or tag them, as with True Positive and False Positive.",
};

const ALLOWED: &str = "
    message kibana.alert.reason kibana.alert.original_time kibana.alert.rule.description
    kibana.alert.rule.tags kibana.alert.rule.type kibana.alert.rule.threat.tactic.name
    kibana.alert.rule.threat.technique.id kibana.alert.rule.threat.technique.name
    signal.rule.description signal.reason event.action event.category event.code event.dataset
    event.module event.outcome event.type host.name host.hostname host.ip host.os.name
    host.os.type user.name user.domain user.email user.target.name source.ip source.port
    source.geo.country_iso_code source.as.organization.name destination.ip destination.port
    destination.domain network.direction network.protocol url.full url.domain dns.question.name
    http.request.method user_agent.original process.name process.executable process.command_line
    process.args process.working_directory process.hash.sha256
    process.code_signature.subject_name process.code_signature.trusted process.parent.name
    process.parent.executable process.parent.command_line file.name file.path file.hash.sha256
    registry.path registry.data.strings cloud.provider cloud.region cloud.account.id";
const ANSWERS: &str = "
    kibana.alert.workflow_status kibana.alert.workflow_reason kibana.alert.workflow_tags
    kibana.alert.workflow_user kibana.alert.workflow_status_updated_at signal.status";
const MOVED: &str = "
    _id @timestamp kibana.alert.uuid kibana.alert.rule.rule_id kibana.alert.rule.name
    kibana.alert.severity signal.rule.rule_id signal.rule.name signal.rule.severity";

fn recognises(record: &Members) -> bool {
    let statuses = "kibana.alert.workflow_status signal.status
        _source.kibana.alert.workflow_status _source.signal.status";
    Reader(record).text(statuses).is_some()
}

/// One `_source` mixes dotted keys with nested ones, so every alert is given dotted keys alone.
fn unwrap(mut hit: Members) -> Result<Option<Members>> {
    fn flatten(members: Members, prefix: &str, flat: &mut Members) {
        for (key, value) in members {
            match value {
                Value::Object(inner) => flatten(inner, &format!("{prefix}{key}."), flat),
                value => {
                    flat.insert(format!("{prefix}{key}"), value);
                }
            }
        }
    }
    let mut flat = Members::new();
    match hit.shift_remove("_source") {
        Some(Value::Object(source)) => {
            flatten(source, "", &mut flat);
            flat.extend(hit.shift_remove_entry("_id"));
        }
        _ => flatten(hit, "", &mut flat),
    }
    Ok(Some(flat))
}

fn map(record: &Members) -> Result<Option<Closed>> {
    let alert = Reader(record);
    if !alert.is("kibana.alert.workflow_status signal.status", "closed") {
        return Ok(None);
    }
    let finding = Finding {
        finding_id: alert.id("kibana.alert.uuid _id")?,
        rule_id: alert.text(
            "kibana.alert.rule.rule_id kibana.alert.rule.uuid signal.rule.rule_id signal.rule.id",
        ),
        rule_name: alert.text("kibana.alert.rule.name signal.rule.name"),
        severity: alert.text("kibana.alert.severity signal.rule.severity"),
        source: alert.text("event.module event.dataset"),
        created_at: alert.created_at("@timestamp"),
        entities: alert.entities(&[
            (Host, "host.name"),
            (User, "user.name user.target.name"),
            (Ip, "source.ip destination.ip"),
            (Url, "url.full"),
            (File, "file.path process.executable"),
            (Hash, "file.hash.sha256 process.hash.sha256"),
            (CommandLine, "process.command_line"),
        ]),
        ..Finding::default()
    };
    let times = [
        CloseTime::exact(CLOSED_AT),
        CloseTime::stand_in(
            "@timestamp",
            "when the alert was raised, as it has no close time",
        ),
    ];
    Ok(Some(Closed {
        label: alert.texts("kibana.alert.workflow_reason"),
        tags: alert.texts("kibana.alert.workflow_tags"),
        closed_by: alert.text("kibana.alert.workflow_user"),
        ..alert.closed(finding, &times)?
    }))
}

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

fn query(collector: &Collector<'_>) -> Value {
    let window = json!({
        "gte": collector.since().as_millisecond(),
        "lte": collector.until().as_millisecond(),
        "format": "epoch_millis",
    });
    let within = |field: &str| json!({"range": {field: window}});
    let closed = |field: &str| json!({"term": {field: "closed"}});
    let either = |one: Value, other: Value| json!({"bool": {"should": [one, other], "minimum_should_match": 1}});
    // A range alone would silently drop the old alerts that have no close time.
    let untimed = json!({"bool": {
        "must_not": {"exists": {"field": CLOSED_AT}},
        "filter": within("@timestamp"),
    }});
    json!({"bool": {"filter": [
        either(closed("kibana.alert.workflow_status"), closed("signal.status")),
        either(within(CLOSED_AT), untimed),
    ]}})
}

impl Connector for Elastic {
    const FORMAT: &'static Format = &FORMAT;

    async fn read(&self, retries: u32, collector: &mut Collector<'_>) -> Result<()> {
        let api = Api::connect(&self.route, None, self, retries)?;
        let index = self.index.as_deref().unwrap_or(USUAL_INDEX);
        let mut point = PointInTime::open(&api, index).await?;
        let outcome = read_pages(&api, index, &mut point, collector).await;
        point.close(&api).await;
        outcome
    }
}

async fn read_pages(
    api: &Api,
    index: &str,
    point: &mut PointInTime,
    collector: &mut Collector<'_>,
) -> Result<()> {
    let url = api.url(&["_search"], &[]);
    let mut body = json!({
        "size": PAGE,
        "query": query(collector),
        "sort": point.sort(),
        "track_total_hits": true,
    });
    let mut expected = 0;
    let mut read = 0;
    while !collector.is_full() {
        body["pit"] = json!({"id": point.id, "keep_alive": KEEP_ALIVE});
        let reply = api
            .send(Method::POST, &url, NEEDS, |post| post.json(&body))
            .await?;
        let page: Page = reply.json()?;
        if let Some(id) = &page.pit_id {
            point.id.clone_from(id);
        }
        page.check_complete(index)?;
        if read == 0
            && let Some(total) = page.exact_total()
        {
            expected = total;
            collector.expect(total);
        }
        let Some(last) = page.hits.hits.last() else {
            if read < expected {
                return Err(Error::unavailable(format!(
                    "it found {expected} alerts, but gave only {read}"
                )));
            }
            return Ok(());
        };
        let Some(after) = last
            .get("sort")
            .filter(|after| **after != body["search_after"])
        else {
            return Err(Error::unavailable(
                "its pages do not advance: the last hit has no new sort values",
            ));
        };
        body["search_after"] = after.clone();
        body["track_total_hits"] = false.into();
        read += page.hits.hits.len() as u64;
        collector.take_page(page.hits.hits)?;
    }
    Ok(())
}
