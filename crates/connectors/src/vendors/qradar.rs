//! IBM QRadar's offenses.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use probative_core::Disposition::{Benign, FalsePositive, TruePositive};
use probative_core::text::fold;
use probative_core::{EntityKind, Error, Finding, Result};
use probative_net::{CallError, Failure, Method, StatusCode};
use serde_json::Value;

use crate::api::{Api, is_refusal};
use crate::collector::Collector;
use crate::paging::{PASSES, keeps_changing};
use crate::record::{Closed, Format, Members, Reader, as_it_is};
use crate::settings::ConnectorSettings;

const PAGE: usize = 500;
const IDS_AT_ONCE: usize = 100;
const RETENTION: SignedDuration = SignedDuration::from_hours(30 * 24);
const OFFENSES: &str = "a user role with Offenses";

pub(super) const FORMAT: Format = Format {
    name: "qradar",
    recognises: |record| ["id", "status", "offense_type"].iter().all(|key| record.contains_key(*key)),
    unwrap: as_it_is,
    map,
    labels: &[("nonissue", Benign), ("falsepositivetuned", FalsePositive), ("policyviolation", TruePositive)],
    allowed: "offense_source offense_type_name categories credibility event_count flow_count device_count username_count source_count
        local_destination_count remote_destination_count source_network destination_networks log_sources.name log_sources.type_name
        source_addresses local_destination_addresses",
    answers: "status close_time closing_reason_id closing_reason closing_user assigned_to",
    moved: "id description severity start_time domain_id rules rule_names",
    without_labels: "An offense's label is its closing reason. Map the site's own reasons, by text or by id, with labels: or --label.",
};

fn map(record: &Members) -> Result<Option<Closed>> {
    let offense = Reader(record);
    if !offense.is("status", "closed") {
        return Ok(None);
    }
    let sorted = |path: &str| {
        Some(Vec::from_iter(BTreeSet::from_iter(offense.texts(path))).join(", "))
            .filter(|text| !text.is_empty())
    };
    let kind = offense
        .text("offense_type_name offense_type")
        .map(|name| fold(&name))
        .unwrap_or_default();
    let source_kind = match kind.as_str() {
        "0" | "1" | "sourceip" | "destinationip" | "sourceipv6" | "destinationipv6" => {
            Some(EntityKind::Ip)
        }
        "3" | "username" => Some(EntityKind::User),
        "hostname" => Some(EntityKind::Host),
        _ => None,
    };
    let addresses = [(
        EntityKind::Ip,
        "source_addresses local_destination_addresses",
    )];
    let finding = Finding {
        finding_id: offense.id("id")?,
        rule_id: sorted("rules.id"),
        rule_name: sorted("rule_names"),
        title: offense
            .text("description")
            .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")),
        severity: offense.text("severity"),
        source: offense.text("log_sources.type_name"),
        organization: offense
            .text("domain_id")
            .filter(|domain| domain != "0")
            .map(|domain| format!("domain {domain}")),
        created_at: offense.created_at("start_time"),
        entities: offense.entities(
            &addresses
                .into_iter()
                .chain(source_kind.map(|kind| (kind, "offense_source")))
                .collect::<Vec<_>>(),
        ),
        ..Finding::default()
    };
    Ok(Some(Closed {
        label: offense.texts("closing_reason closing_reason_id"),
        closed_by: offense.text("closing_user"),
        reason: offense.text("closing_reason"),
        ..offense.closed(finding, &[("close_time", None)])?
    }))
}

struct Console<'a> {
    api: Api,
    version: &'a str,
}

/// A place in a list that is paged with `Range`.
#[derive(Default)]
struct Cursor {
    start: usize,
    total: Option<usize>,
    seen: HashSet<String>,
    /// Rows were removed while the list was read, so others slid past the cursor.
    has_shrunk: bool,
}

impl Console<'_> {
    /// The next page, or `None` at the end. A short page is not taken for the last.
    async fn page(
        &self,
        route: &[&str],
        query: &[(&str, &str)],
        needs: &str,
        cursor: &mut Cursor,
    ) -> Result<Option<Vec<Members>>, CallError> {
        if cursor.total.is_some_and(|total| cursor.start >= total) {
            return Ok(None);
        }
        // Without a total, only a page that begins with the last row seen shows that none has slid past.
        let overlaps = cursor.total.is_none() && cursor.start > 0;
        cursor.start -= usize::from(overlaps);
        let range = format!("items={}-{}", cursor.start, cursor.start + PAGE - 1);
        let url = self.api.url(&[&["api"], route].concat(), query);
        let (rows, total) = match self
            .api
            .send(Method::GET, &url, needs, |get| {
                get.header("version", self.version).header("range", &range)
            })
            .await
        {
            Err(error) if error.status == Some(StatusCode::RANGE_NOT_SATISFIABLE) => {
                (Vec::new(), None)
            }
            Err(error) => return Err(error),
            Ok(reply) => {
                let total = reply
                    .headers
                    .get("content-range")
                    .and_then(|range| range.to_str().ok()?.rsplit_once('/')?.1.trim().parse().ok());
                (reply.json::<Vec<Members>>()?, total)
            }
        };
        cursor.has_shrunk |= total
            .zip(cursor.total)
            .is_some_and(|(now, before)| now < before);
        cursor.has_shrunk |= overlaps
            && rows
                .first()
                .and_then(|row| Reader(row).text("id"))
                .is_none_or(|id| !cursor.seen.contains(&id));
        cursor.total = total.or(cursor.total);
        let known = cursor.seen.len();
        cursor
            .seen
            .extend(rows.iter().filter_map(|row| Reader(row).text("id")));
        cursor.start += rows.len();
        match cursor.total {
            Some(total) if rows.is_empty() && cursor.start < total && !cursor.has_shrunk => {
                Err(CallError::permanent(format!(
                    "{} counts {total} rows, but gave only {}",
                    url.path(),
                    cursor.start
                )))
            }
            // Without a total, a page with nothing new is all that shows that Range is being ignored.
            None if cursor.seen.len() == known => Ok(None),
            _ => Ok(Some(rows).filter(|rows| !rows.is_empty())),
        }
    }

    /// A list's `field` by id.
    async fn names(
        &self,
        route: &[&str],
        query: &[(&str, &str)],
        field: &str,
        needs: &str,
    ) -> Result<HashMap<String, String>, CallError> {
        let (mut names, mut cursor) = (HashMap::new(), Cursor::default());
        while let Some(rows) = self.page(route, query, needs, &mut cursor).await? {
            names.extend(
                rows.iter()
                    .filter_map(|row| Reader(row).text("id").zip(Reader(row).text(field))),
            );
        }
        Ok(names)
    }
}

/// Turns the ids at one path of an offense into names under another.
struct Lookup {
    what: &'static str,
    from: &'static str,
    into: &'static str,
    names: Result<HashMap<String, String>, String>,
}

impl Lookup {
    /// An offense can be graded without these names, so a refusal is counted and the read goes on.
    fn new(
        (what, from, into): (&'static str, &'static str, &'static str),
        names: Result<HashMap<String, String>, CallError>,
    ) -> Result<Self> {
        match names {
            Err(error)
                if error.status.is_none()
                    || (error.failure != Failure::Permanent && !is_refusal(&error)) =>
            {
                Err(error.into())
            }
            names => Ok(Self {
                what,
                from,
                into,
                names: names.map_err(|error| error.to_string()),
            }),
        }
    }

    fn apply(&self, offenses: &mut [Members], collector: &mut Collector<'_>) {
        for offense in offenses {
            let ids = Reader(offense).texts(self.from);
            match &self.names {
                Ok(names) => drop(
                    offense.insert(
                        self.into.to_owned(),
                        ids.iter()
                            .filter_map(|id| names.get(id).cloned())
                            .collect::<Value>(),
                    ),
                ),
                Err(reason) if !ids.is_empty() && collector.wants(offense) => {
                    collector.note_refusal(self.what, reason, 1)
                }
                Err(_) => {}
            }
        }
    }
}

async fn add_addresses(
    console: &Console<'_>,
    offenses: &mut [Members],
    collector: &mut Collector<'_>,
) -> Result<()> {
    for (what, from, list, field) in [
        (
            "The source addresses",
            "source_address_ids",
            "source_addresses",
            "source_ip",
        ),
        (
            "The destination addresses",
            "local_destination_address_ids",
            "local_destination_addresses",
            "local_destination_ip",
        ),
    ] {
        // Only numbers are written into the filter.
        let ids: BTreeSet<u64> = offenses
            .iter()
            .flat_map(|offense| Reader(offense).values(from))
            .filter_map(Value::as_u64)
            .collect();
        let fetch = async {
            let mut addresses = HashMap::new();
            for ids in ids
                .iter()
                .map(u64::to_string)
                .collect::<Vec<_>>()
                .chunks(IDS_AT_ONCE)
            {
                addresses.extend(
                    console
                        .names(
                            &["siem", list],
                            &[("filter", &format!("id in ({})", ids.join(",")))],
                            field,
                            OFFENSES,
                        )
                        .await?,
                );
            }
            Ok(addresses)
        };
        Lookup::new((what, from, list), fetch.await)?.apply(offenses, collector);
    }
    Ok(())
}

pub(super) async fn read(
    settings: &ConnectorSettings,
    retries: u32,
    collector: &mut Collector<'_>,
) -> Result<()> {
    let console = Console {
        api: Api::connect(settings, None, retries)?,
        version: settings.api_version.as_deref().unwrap_or("26.0"),
    };
    let every_reason = [("include_deleted", "true"), ("include_reserved", "true")];
    let lookups = [
        Lookup::new(
            ("The closing reason", "closing_reason_id", "closing_reason"),
            console
                .names(
                    &["siem", "offense_closing_reasons"],
                    &every_reason,
                    "text",
                    OFFENSES,
                )
                .await,
        )?,
        Lookup::new(
            ("The offense's type", "offense_type", "offense_type_name"),
            console
                .names(&["siem", "offense_types"], &[], "name", OFFENSES)
                .await,
        )?,
        Lookup::new(
            ("The rules' names", "rules.id", "rule_names"),
            console
                .names(
                    &["analytics", "rules"],
                    &[],
                    "name",
                    "a user role with View Custom Rules",
                )
                .await,
        )?,
    ];
    if Timestamp::now().duration_since(collector.since()) > RETENTION {
        let warning = "QRadar deletes closed offenses after 30 days unless they are protected or the site keeps them longer. This window reaches further back, so its older part may be a biased remainder.";
        collector.notes.warnings.push(warning.to_owned());
    }
    let (since, until) = (
        collector.since().as_millisecond(),
        collector.until().as_millisecond()
            + i64::from(collector.until().subsec_nanosecond() % 1_000_000 > 0),
    );
    let filter = format!("status=\"CLOSED\" and close_time>={since} and close_time<{until}");
    for _ in 0..PASSES {
        let mut cursor = Cursor::default();
        while let Some(mut offenses) = console
            .page(
                &["siem", "offenses"],
                &[("filter", &filter), ("sort", "+id")],
                OFFENSES,
                &mut cursor,
            )
            .await?
        {
            if let Some(total) = cursor.total.filter(|_| cursor.start == offenses.len()) {
                collector.expect(total as u64);
            }
            lookups
                .iter()
                .for_each(|lookup| lookup.apply(&mut offenses, collector));
            add_addresses(&console, &mut offenses, collector).await?;
            collector.take_page(offenses)?;
            if collector.is_full() {
                return Ok(());
            }
        }
        match cursor.total {
            None if !cursor.has_shrunk
                && cursor.start > cursor.seen.len()
                && cursor.seen.len() == PAGE =>
            {
                return Err(Error::unavailable(
                    "it gives the same page whatever the Range",
                ));
            }
            total if !cursor.has_shrunk && total.is_none_or(|total| cursor.seen.len() >= total) => {
                return Ok(());
            }
            _ => {}
        }
    }
    Err(keeps_changing())
}
