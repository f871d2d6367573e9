//! Elastic Security's alerts, read from Elasticsearch or OpenSearch directly.

use probative_core::Disposition::{Benign, BenignTruePositive, FalsePositive, TruePositive};
use probative_core::EntityKind::{CommandLine, File, Hash, Host, Ip, Url, User};
use probative_core::text::{excerpt, quoted};
use probative_core::{Error, Finding, Result};
use probative_net::{CallError, Method};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::Api;
use crate::collector::Collector;
use crate::record::{Closed, Format, Members, Reader};
use crate::settings::ConnectorSettings;

const USUAL_INDEX: &str = ".alerts-security.alerts-default";
const NEEDS: &str = "the index privilege read on the alerts index";
const KEEP_ALIVE: &str = "5m";
const PAGE: u32 = 1000;
const CLOSED_AT: &str = "kibana.alert.workflow_status_updated_at";

pub(super) const FORMAT: Format = Format {
    name: "elastic",
    recognises: |record| {
        let statuses = "kibana.alert.workflow_status signal.status _source.kibana.alert.workflow_status _source.signal.status";
        Reader(record).text(statuses).is_some()
    },
    unwrap,
    map,
    labels: &[
        ("truepositive", TruePositive),
        ("benignpositive", BenignTruePositive),
        ("benigntruepositive", BenignTruePositive),
        ("falsepositive", FalsePositive),
        ("benign", Benign),
    ],
    allowed: "message kibana.alert.reason kibana.alert.original_time kibana.alert.rule.description kibana.alert.rule.tags
        kibana.alert.rule.type kibana.alert.rule.threat.tactic.name kibana.alert.rule.threat.technique.id
        kibana.alert.rule.threat.technique.name signal.rule.description signal.reason
        event.action event.category event.code event.dataset event.module event.outcome event.type
        host.name host.hostname host.ip host.os.name host.os.type user.name user.domain user.email user.target.name
        source.ip source.port source.geo.country_iso_code source.as.organization.name destination.ip destination.port destination.domain
        network.direction network.protocol url.full url.domain dns.question.name http.request.method user_agent.original
        process.name process.executable process.command_line process.args process.working_directory process.hash.sha256
        process.code_signature.subject_name process.code_signature.trusted process.parent.name process.parent.executable
        process.parent.command_line file.name file.path file.hash.sha256 registry.path registry.data.strings
        cloud.provider cloud.region cloud.account.id",
    answers: "kibana.alert.workflow_status kibana.alert.workflow_reason kibana.alert.workflow_tags kibana.alert.workflow_user
        kibana.alert.workflow_status_updated_at signal.status",
    moved: "_id @timestamp kibana.alert.uuid kibana.alert.rule.rule_id kibana.alert.rule.name kibana.alert.severity
        signal.rule.rule_id signal.rule.name signal.rule.severity",
    without_labels: "Elastic records no label unless analysts close alerts with a reason (9.2 and later) or tag them, as with True Positive and False Positive.",
};

/// One `_source` mixes dotted keys with nested ones, so every alert is given dotted keys alone.
fn unwrap(mut hit: Members) -> Result<Option<Members>> {
    fn flatten(members: Members, prefix: &str, flat: &mut Members) {
        for (key, value) in members {
            match value {
                Value::Object(inner) => flatten(inner, &format!("{prefix}{key}."), flat),
                value => drop(flat.insert(format!("{prefix}{key}"), value)),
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
    Ok(Some(Closed {
        label: alert.texts("kibana.alert.workflow_reason"),
        tags: alert.texts("kibana.alert.workflow_tags"),
        closed_by: alert.text("kibana.alert.workflow_user"),
        ..alert.closed(
            finding,
            &[
                (CLOSED_AT, None),
                (
                    "@timestamp",
                    Some("when the alert was raised, as it has no close time"),
                ),
            ],
        )?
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
        let open = async |route: &[&str]| {
            let url = api.url(&[&[index], route].concat(), &[("keep_alive", KEEP_ALIVE)]);
            api.send(Method::POST, &url, NEEDS, |post| {
                post.header("content-length", "0")
            })
            .await?
            .json::<Value>()
        };
        let is_unknown_route = |error: &CallError| {
            error
                .status
                .is_some_and(|status| matches!(status.as_u16(), 400 | 405))
        };
        let (reply, is_opensearch) = match open(&["_pit"]).await {
            Err(error) if is_unknown_route(&error) => {
                (open(&["_search", "point_in_time"]).await?, true)
            }
            reply => (reply?, false),
        };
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

    async fn close(self, api: &Api) {
        let (route, body) = match self.is_opensearch {
            true => (
                &["_search", "point_in_time"][..],
                json!({"pit_id": [self.id]}),
            ),
            false => (&["_pit"][..], json!({"id": self.id})),
        };
        // It ends by itself in a few minutes, so a failure here loses nothing.
        let _ = api
            .send(Method::DELETE, &api.url(route, &[]), NEEDS, |delete| {
                delete.json(&body)
            })
            .await;
    }
}

fn query(collector: &Collector<'_>) -> Value {
    let (since, until) = (
        collector.since().as_millisecond(),
        collector.until().as_millisecond(),
    );
    let within = |field: &str| json!({"range": {field: {"gte": since, "lte": until, "format": "epoch_millis"}}});
    let closed = |field: &str| json!({"term": {field: "closed"}});
    // A range alone would silently drop the old alerts that have no close time.
    let untimed = json!({"bool": {"must_not": {"exists": {"field": CLOSED_AT}}, "filter": within("@timestamp")}});
    json!({"bool": {"filter": [
        {"bool": {"should": [closed("kibana.alert.workflow_status"), closed("signal.status")], "minimum_should_match": 1}},
        {"bool": {"should": [within(CLOSED_AT), untimed], "minimum_should_match": 1}},
    ]}})
}

pub(super) async fn read(
    settings: &ConnectorSettings,
    retries: u32,
    collector: &mut Collector<'_>,
) -> Result<()> {
    let api = Api::connect(settings, None, retries)?;
    let index = settings.index.as_deref().unwrap_or(USUAL_INDEX);
    let mut point = PointInTime::open(&api, index).await?;
    let outcome = read_pages(&api, index, &mut point, collector).await;
    point.close(&api).await;
    outcome
}

async fn read_pages(
    api: &Api,
    index: &str,
    point: &mut PointInTime,
    collector: &mut Collector<'_>,
) -> Result<()> {
    // Alerts that were closed in bulk share their time, so paging needs a tiebreaker. OpenSearch 2 has no _shard_doc.
    let tiebreaker = if point.is_opensearch {
        "_id"
    } else {
        "_shard_doc"
    };
    let sort =
        json!([{"@timestamp": {"order": "asc", "unmapped_type": "date"}}, {tiebreaker: "asc"}]);
    let mut body =
        json!({"size": PAGE, "query": query(collector), "sort": sort, "track_total_hits": true});
    let (mut expected, mut read) = (None, 0);
    while !collector.is_full() {
        body["pit"] = json!({"id": point.id, "keep_alive": KEEP_ALIVE});
        let page: Page = api
            .send(Method::POST, &api.url(&["_search"], &[]), NEEDS, |post| {
                post.json(&body)
            })
            .await?
            .json()?;
        point.id = page.pit_id.unwrap_or(std::mem::take(&mut point.id));
        check_shards(&page.shards)?;
        if page.timed_out {
            return Err(Error::unavailable(
                "the search timed out, so its results are incomplete",
            ));
        } else if page.shards["total"] == 0 {
            return Err(Error::unavailable(format!(
                "no index matches {}; check index, and {NEEDS}",
                quoted(index)
            )));
        } else if let Some(total) = page.hits.total["value"]
            .as_u64()
            .filter(|_| read == 0 && page.hits.total["relation"] == "eq")
        {
            expected = Some(total);
            collector.expect(total);
        }
        let Some(last) = page.hits.hits.last() else {
            return match expected.filter(|total| read < *total) {
                Some(total) => Err(Error::unavailable(format!(
                    "it found {total} alerts, but gave only {read}"
                ))),
                None => Ok(()),
            };
        };
        let after = last
            .get("sort")
            .filter(|after| **after != body["search_after"])
            .cloned();
        body["search_after"] = after.ok_or_else(|| {
            Error::unavailable("its pages do not advance: the last hit has no new sort values")
        })?;
        body["track_total_hits"] = false.into();
        read += page.hits.hits.len() as u64;
        collector.take_page(page.hits.hits)?;
    }
    Ok(())
}
