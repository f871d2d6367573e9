//! Splunk Enterprise Security's notables.

mod job;

use std::collections::{BTreeSet, HashMap};

use jiff::SignedDuration;
use probative_core::Disposition::{BenignTruePositive, FalsePositive, TruePositive};
use probative_core::{EntityKind, Error, Finding, Result};
use serde_json::Value;

use self::job::{Job, check_messages};
use crate::api::Api;
use crate::collector::Collector;
use crate::record::{Closed, Format, Members, Reader};
use crate::settings::ConnectorSettings;

const NOTABLES: &str =
    r#"search `notable` | search status_end="true" OR status=4 OR status=5 | table *"#;
const REVIEWS: &str = "| inputlookup incident_review_lookup | table rule_id time status";
const ENTITY_FIELDS: &str = "src dest dvc orig_host user src_user risk_object";
/// What a site's own search must return. Each entry lists fields of which one is enough.
const NEEDED: [&str; 4] = [
    "event_id",
    "rule_name search_name",
    "disposition disposition_label",
    "review_time close_time",
];

pub(super) const FORMAT: Format = Format {
    name: "splunk",
    recognises: |record| {
        let has = |paths| Reader(record).text(paths).is_some();
        has("event_id result.event_id") && has("search_name rule_name result.search_name result.rule_name")
    },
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
    allowed: "src dest dvc orig_host user src_user src_ip dest_ip src_port dest_port src_category dest_category user_category
        risk_object risk_object_type risk_message threat_object rule_description description signature action app vendor_product
        count orig_raw orig_sourcetype process process_name process_path parent_process parent_process_name file_name file_path
        file_hash url query http_user_agent registry_path subject recipient transport annotations.mitre_attack",
    answers: "status status_label status_end disposition disposition_label disposition_description review_time close_time reviewer comment owner",
    moved: "event_id rule_id search_name rule_name rule_title severity security_domain _time",
    without_labels: "No closed notable has a disposition. The default, Undetermined, is not one.",
};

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

fn map(record: &Members) -> Result<Option<Closed>> {
    let notable = Reader(record);
    // A site's own search may leave the status out, or have closed statuses of its own.
    let is_closed = match (
        notable.text("status").as_deref(),
        notable.text("status_end").as_deref(),
    ) {
        (Some("4" | "5"), _) | (_, Some("true" | "1")) => true,
        (Some("0" | "1" | "2" | "3"), _) | (_, Some(_)) => false,
        _ => true,
    };
    if !is_closed {
        return Ok(None);
    }
    let lines = |paths: &str| {
        notable
            .texts(paths)
            .iter()
            .flat_map(|text| text.lines())
            .map(|line| line.trim().to_owned())
            .collect::<Vec<_>>()
    };
    let is_user = notable.is("risk_object_type", "user");
    let machines = lines(if is_user {
        "src dest dvc orig_host src_ip dest_ip"
    } else {
        "src dest dvc orig_host src_ip dest_ip risk_object"
    });
    let machines = machines.into_iter().map(|name| {
        (
            if name.parse::<std::net::IpAddr>().is_ok() {
                EntityKind::Ip
            } else {
                EntityKind::Host
            },
            name,
        )
    });
    let others = [
        (
            EntityKind::User,
            if is_user {
                "user src_user risk_object"
            } else {
                "user src_user"
            },
        ),
        (EntityKind::File, "file_path file_name"),
        (EntityKind::Hash, "file_hash"),
        (EntityKind::Url, "url"),
        (EntityKind::CommandLine, "process"),
    ];
    let others = others
        .into_iter()
        .flat_map(|(kind, paths)| lines(paths).into_iter().map(move |value| (kind, value)));
    let finding = Finding {
        finding_id: notable.id("event_id")?,
        // Splunk's own rule_id names the notable, not the rule.
        rule_id: notable.text("search_name"),
        rule_name: notable.text("rule_name"),
        title: notable.text("rule_title"),
        severity: notable.text("severity"),
        source: notable.text("security_domain"),
        created_at: notable.created_at("_time"),
        entities: machines
            .chain(others)
            .filter(|(_, value)| !value.is_empty() && value != "unknown")
            .collect(),
        ..Finding::default()
    };
    let times = [
        ("close_time", None),
        (
            "review_time",
            Some("the last review, which may be later than the closing"),
        ),
        (
            "_time",
            Some("when the notable was raised, as it has no review time"),
        ),
    ];
    Ok(Some(Closed {
        label: notable.texts("disposition_label disposition"),
        closed_by: notable.text("reviewer"),
        reason: notable.joined("comment", "\n"),
        ..notable.closed(finding, &times)?
    }))
}

/// Each notable's changes of status, as `(time, status)`.
#[derive(Default)]
struct Reviews(HashMap<String, Vec<(f64, Box<str>)>>);

impl Reviews {
    async fn read(api: &Api) -> Result<Self> {
        let (mut job, mut reviews) = (Job::run(api, REVIEWS, &[]).await?, Self::default());
        while let Some(rows) = job.next_page().await? {
            for row in rows.iter().map(Reader) {
                let review = row
                    .text("time")
                    .and_then(|time| time.parse().ok())
                    .zip(row.text("status"));
                if let Some((id, (time, status))) = row.text("rule_id").zip(review) {
                    reviews.0.entry(id).or_default().push((time, status.into()));
                }
            }
        }
        reviews
            .0
            .values_mut()
            .for_each(|changes| changes.sort_by(|a, b| a.0.total_cmp(&b.0)));
        Ok(reviews)
    }

    /// The last move into a closed status. Later comments repeat the status, and do not count.
    fn close_time(&self, notable: Reader<'_>) -> Option<f64> {
        let now = notable.text("status")?;
        let changes = self.0.get(&notable.text("event_id")?)?;
        changes
            .iter()
            .rev()
            .take_while(|(_, status)| ["4", "5", now.as_str()].contains(&&**status))
            .last()
            .map(|(time, _)| *time)
    }
}

fn own_search(settings: &ConnectorSettings) -> Result<Option<String>> {
    match (
        settings.search_override.as_deref().map(str::trim),
        &settings.saved_search,
    ) {
        (Some(_), Some(_)) => Err(Error::input(
            "it takes search_override or saved_search, not both",
        )),
        (Some(search), None) if search.starts_with('|') || search.starts_with("search ") => {
            Ok(Some(search.to_owned()))
        }
        (Some(search), None) => Ok(Some(format!("search {search}"))),
        (None, name) => Ok(name.as_ref().map(|name| {
            format!(
                "| savedsearch \"{}\"",
                name.replace('\\', r"\\").replace('"', "\\\"")
            )
        })),
    }
}

pub(super) async fn read(
    settings: &ConnectorSettings,
    retries: u32,
    collector: &mut Collector<'_>,
) -> Result<()> {
    let (api, own_search) = (
        Api::connect(settings, None, retries)?,
        own_search(settings)?,
    );
    // Splunk's bounds select by when a notable was raised, which may be long before it was closed.
    let lookback = settings
        .lookback_days
        .map(|days| SignedDuration::from_hours(24 * i64::from(days)));
    let earliest = lookback
        .map_or(0, |lookback| {
            (collector.since().as_second() - lookback.as_secs()).max(0)
        })
        .to_string();
    let latest = (collector.until().as_second() + 1).to_string();
    collector
        .notes
        .caveats
        .extend(settings.lookback_days.map(|days| {
            format!("Notables raised more than {days} days before the window were not read.")
        }));

    let reviews = if own_search.is_none() {
        Reviews::read(&api).await
    } else {
        Ok(Reviews::default())
    };
    let mut job = Job::run(
        &api,
        own_search.as_deref().unwrap_or(NOTABLES),
        &[("earliest_time", &earliest), ("latest_time", &latest)],
    )
    .await?;
    collector.expect(job.result_count);
    let mut returned = BTreeSet::new();
    while let Some(mut notables) = job.next_page().await? {
        let wanted = NEEDED.into_iter().chain([ENTITY_FIELDS]);
        returned.extend(wanted.filter(|fields| {
            notables
                .iter()
                .any(|notable| Reader(notable).text(fields).is_some())
        }));
        if own_search.is_some() {
            check_fields(&NEEDED[..1], &returned)?;
        }
        for notable in &mut notables {
            match &reviews {
                Ok(reviews) => notable.extend(
                    reviews
                        .close_time(Reader(notable))
                        .map(|time| ("close_time".to_owned(), time.into())),
                ),
                Err(error) if collector.wants(notable) => collector.note_refusal(
                    "The exact close time (incident_review_lookup)",
                    &error.message,
                    1,
                ),
                Err(_) => {}
            }
        }
        collector.take_page(notables)?;
        if collector.is_full() {
            break;
        }
    }
    if job.result_count > 0 && !returned.contains(ENTITY_FIELDS) {
        collector.notes.warnings.push(
            "The search returned no host or user field, so the agent was not told whom the alerts are about."
                .to_owned(),
        );
    }
    check_fields(
        if own_search.is_some() && job.result_count > 0 {
            &NEEDED
        } else {
            &[]
        },
        &returned,
    )
}

fn check_fields(needed: &[&str], returned: &BTreeSet<&str>) -> Result<()> {
    let missing: Vec<String> = needed
        .iter()
        .filter(|fields| !returned.contains(*fields))
        .map(|fields| fields.replace(' ', " or "))
        .collect();
    match missing.is_empty() {
        true => Ok(()),
        false => Err(Error::unavailable(format!(
            "the search returned no {}; add that to its table or fields command",
            missing.join(", and no ")
        ))),
    }
}
