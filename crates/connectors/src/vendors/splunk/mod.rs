//! Splunk Enterprise Security's notables.

mod job;
mod queue;
mod reviews;

use std::collections::BTreeSet;
use std::net::IpAddr;

use jiff::SignedDuration;
use probative_core::Disposition::{BenignTruePositive, FalsePositive, TruePositive};
use probative_core::{Entities, EntityKind, Error, Finding, Result};
use probative_net::settings::Route;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::job::{Job, check_messages};
use self::reviews::Reviews;
use crate::api::Api;
use crate::collector::Collector;
use crate::connector::Connector;
use crate::credentials::TokenOrPassword;
use crate::queue::Siem;
use crate::record::{CloseTime, Closed, Format, Members, Reader};

const NOTABLES: &str =
    r#"search `notable` | search status_end="true" OR status=4 OR status=5 | table *"#;
const ID_FIELD: &str = "event_id";
const ENTITY_FIELDS: &str = "src dest dvc orig_host user src_user risk_object";
/// What a site's own search must return. Each entry lists fields of which one is enough.
const NEEDED: [&str; 4] = [
    ID_FIELD,
    "rule_name search_name",
    "disposition disposition_label",
    "review_time close_time",
];

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Splunk {
    #[serde(flatten)]
    route: Route,
    #[serde(flatten)]
    sign_in: TokenOrPassword,
    search_override: Option<String>,
    saved_search: Option<String>,
    /// How long before the window a notable may have been raised. By default, any time.
    lookback_days: Option<u16>,
}

const FORMAT: Format = Format {
    name: "splunk",
    recognises,
    unwrap,
    map,
    labels: &[
        ("disposition1", TruePositive),
        ("truepositivesuspiciousactivity", TruePositive),
        ("disposition2", BenignTruePositive),
        ("benignpositivesuspiciousbutexpected", BenignTruePositive),
        ("disposition3", FalsePositive),
        ("falsepositiveincorrectanalyticlogic", FalsePositive),
        ("disposition4", FalsePositive),
        ("falsepositiveinaccuratedata", FalsePositive),
    ],
    allowed: ALLOWED,
    answers: ANSWERS,
    moved: MOVED,
    without_labels: "No closed notable has a disposition. The default, Undetermined, is not \
        one.",
};

const ALLOWED: &str = "
    src dest dvc orig_host user src_user src_ip dest_ip src_port dest_port src_category
    dest_category user_category risk_object risk_object_type risk_message threat_object
    rule_description description signature action app vendor_product count orig_raw
    orig_sourcetype process process_name process_path parent_process parent_process_name
    file_name file_path file_hash url query http_user_agent registry_path subject recipient
    transport annotations.mitre_attack";
const ANSWERS: &str = "
    status status_label status_end disposition disposition_label disposition_description
    review_time close_time reviewer comment owner";
const MOVED: &str = "
    event_id rule_id search_name rule_name rule_title severity security_domain _time";

fn recognises(record: &Members) -> bool {
    let has = |paths| Reader(record).text(paths).is_some();
    has("event_id result.event_id")
        && has("search_name rule_name result.search_name result.rule_name")
}

/// A line of a streamed export wraps its result, and may be only a preview of it.
fn unwrap(mut line: Members) -> Result<Option<Members>> {
    if !["preview", "result", "messages"]
        .iter()
        .any(|key| line.contains_key(*key))
    {
        return Ok(Some(line));
    }
    check_messages(line.get("messages").unwrap_or(&Value::Null))?;
    Ok(match line.shift_remove("result") {
        Some(Value::Object(result)) if !Reader(&line).is("preview", "true") => Some(result),
        _ => None,
    })
}

/// A site's own search may leave the status out, or have closed statuses of its own.
fn is_closed(notable: Reader<'_>) -> bool {
    let status = notable.text("status");
    let status_end = notable.text("status_end");
    match (status.as_deref(), status_end.as_deref()) {
        (Some("4" | "5"), _) | (_, Some("true" | "1")) => true,
        (Some("0" | "1" | "2" | "3"), _) | (_, Some(_)) => false,
        _ => true,
    }
}

/// The known values of the fields. A field with several values has one on each line.
fn field_values(notable: Reader<'_>, fields: &str) -> Vec<String> {
    let texts = notable.texts(fields);
    let lines = texts.iter().flat_map(|text| text.lines()).map(str::trim);
    lines
        .filter(|line| !line.is_empty() && *line != "unknown")
        .map(str::to_owned)
        .collect()
}

fn entities(notable: Reader<'_>) -> Entities {
    let mut machine_fields = "src dest dvc orig_host src_ip dest_ip".to_owned();
    let mut user_fields = "user src_user".to_owned();
    if notable.is("risk_object_type", "user") {
        user_fields.push_str(" risk_object");
    } else {
        machine_fields.push_str(" risk_object");
    }
    let mut found = Vec::new();
    for name in field_values(notable, &machine_fields) {
        let is_address = name.parse::<IpAddr>().is_ok();
        let kind = if is_address {
            EntityKind::Ip
        } else {
            EntityKind::Host
        };
        found.push((kind, name));
    }
    let others = [
        (EntityKind::User, user_fields.as_str()),
        (EntityKind::File, "file_path file_name"),
        (EntityKind::Hash, "file_hash"),
        (EntityKind::Url, "url"),
        (EntityKind::CommandLine, "process"),
    ];
    for (kind, fields) in others {
        for value in field_values(notable, fields) {
            found.push((kind, value));
        }
    }
    found.into_iter().collect()
}

fn finding_of(record: &Members) -> Result<Finding> {
    let notable = Reader(record);
    Ok(Finding {
        finding_id: notable.id("event_id")?,
        // Splunk's own rule_id names the notable, not the rule.
        rule_id: notable.text("search_name"),
        rule_name: notable.text("rule_name"),
        title: notable.text("rule_title"),
        severity: notable.text("severity"),
        source: notable.text("security_domain"),
        created_at: notable.created_at("_time"),
        entities: entities(notable),
        ..Finding::default()
    })
}

fn map(record: &Members) -> Result<Option<Closed>> {
    let notable = Reader(record);
    if !is_closed(notable) {
        return Ok(None);
    }
    let finding = finding_of(record)?;
    let times = [
        CloseTime::exact("close_time"),
        CloseTime::stand_in(
            "review_time",
            "the last review, which may be later than the closing",
        ),
        CloseTime::stand_in(
            "_time",
            "when the notable was raised, as it has no review time",
        ),
    ];
    Ok(Some(Closed {
        label: notable.texts("disposition_label disposition"),
        closed_by: notable.text("reviewer"),
        reason: notable.joined("comment", "\n"),
        ..notable.closed(finding, &times)?
    }))
}

impl Splunk {
    /// The search that the site gave in place of ours.
    fn own_search(&self) -> Result<Option<String>> {
        let search = self.search_override.as_deref().map(str::trim);
        match (search, &self.saved_search) {
            (None, None) => Ok(None),
            (Some(_), Some(_)) => Err(Error::input(
                "it takes search_override or saved_search, not both",
            )),
            (Some(search), None) if search.starts_with('|') || search.starts_with("search ") => {
                Ok(Some(search.to_owned()))
            }
            (Some(search), None) => Ok(Some(format!("search {search}"))),
            (None, Some(name)) => {
                let escaped = name.replace('\\', r"\\").replace('"', "\\\"");
                Ok(Some(format!("| savedsearch \"{escaped}\"")))
            }
        }
    }

    /// Starts the search. Its bounds select by when a notable was raised, which may be long before it was closed.
    async fn start<'a>(
        &self,
        api: &'a Api,
        search: &str,
        collector: &mut Collector<'_>,
    ) -> Result<Job<'a>> {
        let mut earliest = 0;
        if let Some(days) = self.lookback_days {
            let lookback = SignedDuration::from_hours(24 * i64::from(days));
            earliest = (collector.since().as_second() - lookback.as_secs()).max(0);
            let caveat =
                format!("Notables raised more than {days} days before the window were not read.");
            collector.notes.caveats.push(caveat);
        }
        let earliest = earliest.to_string();
        let latest = (collector.until().as_second() + 1).to_string();
        let bounds = [
            ("earliest_time", earliest.as_str()),
            ("latest_time", &latest),
        ];
        Job::run(api, search, &bounds).await
    }
}

impl Connector for Splunk {
    const FORMAT: &'static Format = &FORMAT;

    fn queue(&self, retries: u32) -> Result<Box<dyn Siem>> {
        Ok(Box::new(queue::Notables::connect(self, retries)?))
    }

    async fn read(&self, retries: u32, collector: &mut Collector<'_>) -> Result<()> {
        let api = Api::connect(&self.route, None, &self.sign_in, retries)?;
        let own_search = self.own_search()?;
        let reviews = match own_search {
            Some(_) => Ok(Reviews::default()),
            None => Reviews::read(&api).await,
        };
        let search = own_search.as_deref().unwrap_or(NOTABLES);
        let mut job = self.start(&api, search, collector).await?;
        collector.expect(job.result_count);

        let mut returned = ReturnedFields::default();
        while let Some(mut notables) = job.next_page().await? {
            returned.note(&notables);
            if own_search.is_some() {
                returned.check(&[ID_FIELD])?;
            }
            add_close_times(&mut notables, &reviews, collector);
            collector.take_page(notables)?;
            if collector.is_full() {
                break;
            }
        }
        if job.result_count == 0 {
            return Ok(());
        }
        if !returned.0.contains(ENTITY_FIELDS) {
            let warning = "The search returned no host or user field, \
                so the agent was not told whom the alerts are about.";
            collector.notes.warnings.push(warning.to_owned());
        }
        if own_search.is_some() {
            returned.check(&NEEDED)?;
        }
        Ok(())
    }
}

fn add_close_times(
    notables: &mut [Members],
    reviews: &Result<Reviews>,
    collector: &mut Collector<'_>,
) {
    for notable in notables {
        match reviews {
            Ok(reviews) => {
                if let Some(time) = reviews.close_time(Reader(notable)) {
                    notable.insert("close_time".to_owned(), time.into());
                }
            }
            Err(error) if collector.wants(notable) => {
                let what = "The exact close time (incident_review_lookup)";
                collector.note_refusal(what, &error.message);
            }
            Err(_) => {}
        }
    }
}

/// The groups of fields of which the search has returned at least one.
#[derive(Default)]
struct ReturnedFields(BTreeSet<&'static str>);

impl ReturnedFields {
    fn note(&mut self, notables: &[Members]) {
        for fields in NEEDED.into_iter().chain([ENTITY_FIELDS]) {
            let has_one = |notable: &Members| Reader(notable).text(fields).is_some();
            if notables.iter().any(has_one) {
                self.0.insert(fields);
            }
        }
    }

    fn check(&self, needed: &[&str]) -> Result<()> {
        let missing: Vec<String> = needed
            .iter()
            .filter(|fields| !self.0.contains(**fields))
            .map(|fields| fields.replace(' ', " or "))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        Err(Error::unavailable(format!(
            "the search returned no {}; add that to its table or fields command",
            missing.join(", and no ")
        )))
    }
}
