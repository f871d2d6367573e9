//! IBM QRadar's offenses.

mod console;
mod lookup;
mod queue;
mod version;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use probative_core::Disposition::{Benign, FalsePositive, TruePositive};
use probative_core::text::fold;
use probative_core::{EntityKind, Finding, Result};
use probative_net::settings::Route;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::console::{Console, Cursor, List, OFFENSES_NEED};
use self::lookup::{address_lookups, read_lookups};
use self::version::best_version;
use crate::api::Api;
use crate::collector::Collector;
use crate::connector::Connector;
use crate::credentials::TokenOrPassword;
use crate::paging::{PASSES, keeps_changing};
use crate::queue::Siem;
use crate::record::{CloseTime, Closed, Format, Members, Reader, without_envelope};

const RETENTION: SignedDuration = SignedDuration::from_hours(30 * 24);
const BEYOND_RETENTION: &str = "QRadar deletes closed offenses after 30 days unless they are \
    protected or the site keeps them longer. This window reaches further back, so its older part \
    may be a biased remainder.";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Qradar {
    #[serde(flatten)]
    route: Route,
    #[serde(flatten)]
    sign_in: TokenOrPassword,
    api_version: Option<String>,
}

const FORMAT: Format = Format {
    name: "qradar",
    recognises,
    unwrap: without_envelope,
    map,
    labels: &[
        ("nonissue", Benign),
        ("falsepositivetuned", FalsePositive),
        ("policyviolation", TruePositive),
    ],
    allowed: ALLOWED,
    answers: ANSWERS,
    moved: MOVED,
    without_labels: "An offense's label is its closing reason. Map the site's own reasons, by \
        text or by id, under the connector's labels.",
};

const ALLOWED: &str = "
    offense_source offense_type_name categories credibility event_count flow_count device_count
    username_count source_count local_destination_count remote_destination_count source_network
    destination_networks log_sources.name log_sources.type_name source_addresses
    local_destination_addresses";
const ANSWERS: &str = "
    status close_time closing_reason_id closing_reason closing_user assigned_to";
const MOVED: &str = "
    id description severity start_time domain_id rules rule_names";

fn recognises(record: &Members) -> bool {
    let keys = ["id", "status", "offense_type"];
    keys.iter().all(|key| record.contains_key(*key))
}

/// The kind of entity that `offense_source` names, which depends on the offense's type.
fn source_kind(offense: Reader<'_>) -> Option<EntityKind> {
    let offense_type = offense.text("offense_type_name offense_type")?;
    match fold(&offense_type).as_str() {
        "0" | "1" | "sourceip" | "destinationip" | "sourceipv6" | "destinationipv6" => {
            Some(EntityKind::Ip)
        }
        "3" | "username" => Some(EntityKind::User),
        "hostname" => Some(EntityKind::Host),
        _ => None,
    }
}

fn finding_of(record: &Members) -> Result<Finding> {
    let offense = Reader(record);
    let sorted = |path: &str| {
        let distinct = BTreeSet::from_iter(offense.texts(path));
        let joined = Vec::from_iter(distinct).join(", ");
        Some(joined).filter(|text| !text.is_empty())
    };
    let mut entity_paths = vec![(
        EntityKind::Ip,
        "source_addresses local_destination_addresses",
    )];
    if let Some(kind) = source_kind(offense) {
        entity_paths.push((kind, "offense_source"));
    }
    Ok(Finding {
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
        entities: offense.entities(&entity_paths),
        ..Finding::default()
    })
}

fn map(record: &Members) -> Result<Option<Closed>> {
    let offense = Reader(record);
    if !offense.is("status", "closed") {
        return Ok(None);
    }
    let finding = finding_of(record)?;
    Ok(Some(Closed {
        label: offense.texts("closing_reason closing_reason_id"),
        closed_by: offense.text("closing_user"),
        reason: offense.text("closing_reason"),
        ..offense.closed(finding, &[CloseTime::exact("close_time")])?
    }))
}

fn window_filter(collector: &Collector<'_>) -> String {
    let since = collector.since().as_millisecond();
    let mut until = collector.until().as_millisecond();
    // The end is rounded up, so that the window loses nothing.
    if collector.until().subsec_nanosecond() % 1_000_000 > 0 {
        until += 1;
    }
    format!("status=\"CLOSED\" and close_time>={since} and close_time<{until}")
}

impl Connector for Qradar {
    const FORMAT: &'static Format = &FORMAT;

    fn queue(&self, retries: u32) -> Result<Box<dyn Siem>> {
        Ok(Box::new(queue::Offenses::connect(self, retries)?))
    }

    async fn read(&self, retries: u32, collector: &mut Collector<'_>) -> Result<()> {
        let api = Api::connect(&self.route, None, &self.sign_in, retries)?;
        let api = api.with_token_header("SEC");
        let version = match &self.api_version {
            Some(version) => version.clone(),
            None => best_version(&api).await?,
        };
        let console = Console {
            api: &api,
            version: &version,
        };
        let lookups = read_lookups(&console).await?;
        if Timestamp::now().duration_since(collector.since()) > RETENTION {
            collector.notes.warnings.push(BEYOND_RETENTION.to_owned());
        }
        let filter = window_filter(collector);
        let list = List {
            path: &["siem", "offenses"],
            query: &[("filter", &filter), ("sort", "+id")],
            needs: OFFENSES_NEED,
        };
        for _ in 0..PASSES {
            let mut cursor = Cursor::default();
            while let Some(mut offenses) = console.next_page(&list, &mut cursor).await? {
                let is_first_page = cursor.start == offenses.len();
                if is_first_page && let Some(total) = cursor.total {
                    collector.expect(total as u64);
                }
                let addresses = address_lookups(&console, &offenses).await?;
                for lookup in lookups.iter().chain(&addresses) {
                    lookup.apply(&mut offenses, collector);
                }
                collector.take_page(offenses)?;
                if collector.is_full() {
                    return Ok(());
                }
            }
            if cursor.saw_every_row()? {
                return Ok(());
            }
        }
        Err(keeps_changing())
    }
}
