//! Elastic Security's alerts, read from Elasticsearch or OpenSearch directly.

mod queue;
mod search;

use jiff::Timestamp;
use probative_core::Disposition::{Benign, BenignTruePositive, FalsePositive, TruePositive};
use probative_core::EntityKind::{CommandLine, File, Hash, Host, Ip, Url, User};
use probative_core::{Error, Finding, Result};
use probative_net::settings::{Address, Route, SecretName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::search::Search;
use crate::api::Api;
use crate::collector::Collector;
use crate::connector::Connector;
use crate::credentials::{Credentials, SignIn, TokenOrPassword, secret};
use crate::queue::Siem;
use crate::record::{CloseTime, Closed, Format, Members, Reader};

const USUAL_INDEX: &str = ".alerts-security.alerts-default";
const NEEDS: &str = "the index privilege read on the alerts index";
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
    /// Kibana's address, with `/s/SPACE` for a space of your own. A watch writes through it.
    kibana_url: Option<Address>,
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

fn finding_of(record: &Members) -> Result<Finding> {
    let alert = Reader(record);
    Ok(Finding {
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
    })
}

fn map(record: &Members) -> Result<Option<Closed>> {
    let alert = Reader(record);
    if !alert.is("kibana.alert.workflow_status signal.status", "closed") {
        return Ok(None);
    }
    let finding = finding_of(record)?;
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

fn closed_within(since: Timestamp, until: Timestamp) -> Value {
    let window = json!({
        "gte": since.as_millisecond(),
        "lte": until.as_millisecond(),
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

    fn queue(&self, retries: u32) -> Result<Box<dyn Siem>> {
        Ok(Box::new(queue::Alerts::connect(self, retries)?))
    }

    async fn read(&self, retries: u32, collector: &mut Collector<'_>) -> Result<()> {
        let api = Api::connect(&self.route, None, self, retries)?;
        let query = closed_within(collector.since(), collector.until());
        let mut search = Search::open(&api, self.index(), query).await?;
        let outcome = read_pages(&mut search, collector).await;
        search.close().await;
        outcome
    }
}

impl Elastic {
    fn index(&self) -> &str {
        self.index.as_deref().unwrap_or(USUAL_INDEX)
    }
}

async fn read_pages(search: &mut Search<'_>, collector: &mut Collector<'_>) -> Result<()> {
    let mut is_first = true;
    while !collector.is_full()
        && let Some(hits) = search.next_page().await?
    {
        if is_first && let Some(total) = search.total {
            collector.expect(total);
        }
        is_first = false;
        collector.take_page(hits)?;
    }
    Ok(())
}
