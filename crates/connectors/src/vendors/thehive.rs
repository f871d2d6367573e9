//! TheHive 5's alerts or cases.

use std::collections::HashMap;

use probative_core::Disposition::{FalsePositive, TruePositive};
use probative_core::{EntityKind, Finding, Result};
use probative_net::{CallError, Method};
use serde_json::{Value, json};

use crate::api::Api;
use crate::collector::Collector;
use crate::paging::{Offsets, add_details};
use crate::record::{Closed, Format, Members, Reader, as_it_is};
use crate::settings::{ConnectorSettings, HiveRecords};

const PAGE: usize = 300;
const NEEDS: &str = "membership of the organisation, with the profile read-only or more";
/// What an alert takes from the case that it was escalated into.
const OUTCOME: [&str; 7] = [
    "stage",
    "status",
    "closedDate",
    "endDate",
    "_updatedAt",
    "assignee",
    "summary",
];

pub(super) const FORMAT: Format = Format {
    name: "thehive",
    recognises: |record| {
        record.contains_key("stage")
            && (Reader(record).is("_type", "alert") || Reader(record).is("_type", "case"))
    },
    unwrap: as_it_is,
    map,
    labels: &[
        ("truepositive", TruePositive),
        ("falsepositive", FalsePositive),
    ],
    allowed: "type description tlp pap observables.dataType observables.data observables.attachment.name",
    answers: "status stage closedDate endDate summary impactStatus assignee caseId case",
    moved: "_id title severity source date _createdAt",
    without_labels: "No alert or case was closed as TruePositive or FalsePositive. Map the site's own statuses with labels: or --label.",
};

fn map(record: &Members) -> Result<Option<Closed>> {
    let own = Reader(record);
    // An alert that was escalated is never closed itself. Without its case, the true positives would go missing.
    let Some(outcome) = own
        .objects("case")
        .chain([own])
        .find(|record| record.is("stage", "closed"))
    else {
        return Ok(None);
    };
    let entity = |observable: Reader<'_>| {
        let kind = match observable.text("dataType")?.as_str() {
            "hostname" | "fqdn" => EntityKind::Host,
            "user" | "username" | "account" | "mail" => EntityKind::User,
            "ip" => EntityKind::Ip,
            "url" | "domain" => EntityKind::Url,
            "filename" | "file" => EntityKind::File,
            "hash" => EntityKind::Hash,
            _ => return None,
        };
        Some((kind, observable.text("data attachment.name")?))
    };
    let finding = Finding {
        finding_id: own.id("_id")?,
        rule_name: own.joined("source type title", ": "),
        title: own.text("title"),
        severity: own.text("severity"),
        source: own.text("source"),
        created_at: own.created_at("date _createdAt"),
        entities: own.objects("observables").filter_map(entity).collect(),
        ..Finding::default()
    };
    let times = [
        ("closedDate", None),
        ("endDate", None),
        (
            "_updatedAt",
            Some("the last edit, as the record has no close time"),
        ),
    ];
    Ok(Some(Closed {
        label: outcome.texts("status"),
        closed_by: outcome.text("assignee"),
        reason: outcome.text("summary"),
        ..outcome.closed(finding, &times)?
    }))
}

struct Hive<'a> {
    api: Api,
    organization: Option<&'a str>,
}

impl Hive<'_> {
    /// The next rows of a query, or `None` at its end. The page is always named, since the default is short.
    async fn next(
        &self,
        steps: &[Value],
        offsets: &mut Offsets,
    ) -> Result<Option<Vec<Members>>, CallError> {
        let order = json!({"_name": "sort", "_fields": [{"_createdAt": "asc"}]});
        let page = json!({"_name": "page", "from": offsets.start(), "to": offsets.start() + PAGE});
        let body = json!({"query": steps.iter().chain([&order, &page]).collect::<Vec<_>>()});
        let post = |post: probative_net::RequestBuilder| {
            self.organization
                .into_iter()
                .fold(post.json(&body), |post, name| {
                    post.header("x-organisation", name)
                })
        };
        Ok(offsets.turn(
            self.api
                .send(
                    Method::POST,
                    &self.api.url(&["api", "v1", "query"], &[]),
                    NEEDS,
                    post,
                )
                .await?
                .json()?,
        )?)
    }

    async fn observables(&self, record: &str, id: String) -> Result<Value, CallError> {
        let steps = [
            json!({"_name": format!("get{record}"), "idOrName": id}),
            json!({"_name": "observables"}),
        ];
        let (mut all, mut offsets) = (Vec::new(), Offsets::new("_id"));
        while let Some(observables) = self.next(&steps, &mut offsets).await? {
            all.extend(observables);
        }
        Ok(all.into())
    }
}

fn list(record: &str, stage: &str, touched_since: Option<i64>) -> Vec<Value> {
    let touched = touched_since.map(|since| {
        let fields = ["_updatedAt", "_createdAt"]
            .map(|field| json!({"_gte": {"_field": field, "_value": since}}));
        json!({"_name": "filter", "_or": fields})
    });
    [
        json!({"_name": format!("list{record}")}),
        json!({"_name": "filter", "_eq": {"_field": "stage", "_value": stage}}),
    ]
    .into_iter()
    .chain(touched)
    .collect()
}

pub(super) async fn read(
    settings: &ConnectorSettings,
    retries: u32,
    collector: &mut Collector<'_>,
) -> Result<()> {
    let hive = Hive {
        api: Api::connect(settings, None, retries)?,
        organization: settings.organization.as_deref(),
    };
    let since = Some(collector.since().as_millisecond());
    let (mut cases, mut offsets) = (HashMap::<String, Value>::new(), Offsets::new("_id"));
    let lists = match settings.records {
        Some(HiveRecords::Cases) => vec![("Case", list("Case", "Closed", since))],
        None | Some(HiveRecords::Alerts) => {
            while let Some(page) = hive
                .next(&list("Case", "Closed", since), &mut offsets)
                .await?
            {
                for mut case in page {
                    let id = Reader(&case).text("_id").unwrap_or_default();
                    case.retain(|key, _| OUTCOME.contains(&key.as_str()));
                    cases.insert(id, case.into());
                }
            }
            // An alert may have been escalated long before its case was closed.
            vec![
                ("Alert", list("Alert", "Closed", since)),
                ("Alert", list("Alert", "Imported", None)),
            ]
        }
    };
    for (record, steps) in lists {
        let mut offsets = Offsets::new("_id");
        while let Some(mut page) = hive
            .next(&steps, &mut offsets)
            .await?
            .filter(|_| !collector.is_full())
        {
            page.retain_mut(|alert| {
                let case = Reader(alert).text("caseId").and_then(|id| cases.get(&id));
                alert.extend(case.map(|case| ("case".to_owned(), case.clone())));
                case.is_some() || !Reader(alert).is("stage", "imported")
            });
            if settings.entities != Some(false) {
                let observables = |row: &Members| {
                    hive.observables(record, Reader(row).text("_id").unwrap_or_default())
                };
                add_details(
                    &mut page,
                    ("observables", "The observables"),
                    collector,
                    observables,
                )
                .await?;
            }
            collector.take_page(page)?;
        }
    }
    Ok(())
}
