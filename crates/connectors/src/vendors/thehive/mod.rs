//! TheHive 5's alerts or cases.

mod queue;

use std::collections::HashMap;

use probative_core::Disposition::{FalsePositive, TruePositive};
use probative_core::{EntityKind, Finding, Result};
use probative_net::settings::Route;
use probative_net::{CallError, Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::Api;
use crate::collector::Collector;
use crate::connector::Connector;
use crate::credentials::TokenOrPassword;
use crate::paging::{Detail, Offsets, add_details};
use crate::queue::Siem;
use crate::record::{CloseTime, Closed, Format, Members, Reader, without_envelope};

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

const OBSERVABLES: Detail = Detail {
    key: "observables",
    description: "The observables",
};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TheHive {
    #[serde(flatten)]
    route: Route,
    #[serde(flatten)]
    sign_in: TokenOrPassword,
    organization: Option<String>,
    records: Option<HiveRecords>,
    /// Set to false to save one request for each finding.
    entities: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum HiveRecords {
    Alerts,
    Cases,
}

const FORMAT: Format = Format {
    name: "thehive",
    recognises,
    unwrap: without_envelope,
    map,
    labels: &[
        ("truepositive", TruePositive),
        ("falsepositive", FalsePositive),
    ],
    allowed: ALLOWED,
    answers: ANSWERS,
    moved: MOVED,
    without_labels: "No alert or case was closed as TruePositive or FalsePositive. Map the \
        site's own statuses under the connector's labels.",
};

const ALLOWED: &str = "
    type description tlp pap observables.dataType observables.data observables.attachment.name";
const ANSWERS: &str = "
    status stage closedDate endDate summary impactStatus assignee caseId case";
const MOVED: &str = "
    _id title severity source date _createdAt";

fn recognises(record: &Members) -> bool {
    let is_type = |name| Reader(record).is("_type", name);
    record.contains_key("stage") && (is_type("alert") || is_type("case"))
}

fn entity(observable: Reader<'_>) -> Option<(EntityKind, String)> {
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
}

fn finding_of(record: &Members) -> Result<Finding> {
    let own = Reader(record);
    Ok(Finding {
        finding_id: own.id("_id")?,
        rule_name: own.joined("source type title", ": "),
        title: own.text("title"),
        severity: own.text("severity"),
        source: own.text("source"),
        created_at: own.created_at("date _createdAt"),
        entities: own.objects("observables").filter_map(entity).collect(),
        ..Finding::default()
    })
}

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
    let finding = finding_of(record)?;
    let times = [
        CloseTime::exact("closedDate"),
        CloseTime::exact("endDate"),
        CloseTime::stand_in(
            "_updatedAt",
            "the last edit, as the record has no close time",
        ),
    ];
    Ok(Some(Closed {
        label: outcome.texts("status"),
        closed_by: outcome.text("assignee"),
        reason: outcome.text("summary"),
        ..outcome.closed(finding, &times)?
    }))
}

/// A list of the records of one type that are at one stage.
struct Selection {
    /// `Alert` or `Case`.
    record_type: &'static str,
    stage: &'static str,
    /// The earliest time of creation or of the last edit, in milliseconds.
    touched_since: Option<i64>,
}

impl Selection {
    /// An alert may have been escalated long before its case was closed.
    const ESCALATED: Self = Self {
        record_type: "Alert",
        stage: "Imported",
        touched_since: None,
    };

    fn closed(record_type: &'static str, since: i64) -> Self {
        Self {
            record_type,
            stage: "Closed",
            touched_since: Some(since),
        }
    }

    fn steps(&self) -> Vec<Value> {
        let mut steps = vec![
            json!({"_name": format!("list{}", self.record_type)}),
            json!({"_name": "filter", "_eq": {"_field": "stage", "_value": self.stage}}),
        ];
        if let Some(since) = self.touched_since {
            let is_recent = |field: &str| json!({"_gte": {"_field": field, "_value": since}});
            let either = [is_recent("_updatedAt"), is_recent("_createdAt")];
            steps.push(json!({"_name": "filter", "_or": either}));
        }
        steps
    }
}

/// The outcomes of closed cases, by the case's id.
type Outcomes = HashMap<String, Value>;

struct Session {
    api: Api,
    settings: TheHive,
}

impl Session {
    fn connect(settings: &TheHive, retries: u32) -> Result<Self> {
        Ok(Self {
            api: Api::connect(&settings.route, None, &settings.sign_in, retries)?,
            settings: settings.clone(),
        })
    }

    fn in_organization(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.settings.organization {
            Some(name) => request.header("x-organisation", name),
            None => request,
        }
    }

    /// The next rows of a query, or `None` at its end. The page is always named, since the default is short.
    async fn next_page(
        &self,
        steps: &[Value],
        offsets: &mut Offsets,
    ) -> Result<Option<Vec<Members>>, CallError> {
        let start = offsets.start();
        let mut query = steps.to_vec();
        query.push(json!({"_name": "sort", "_fields": [{"_createdAt": "asc"}]}));
        query.push(json!({"_name": "page", "from": start, "to": start + PAGE}));
        let body = json!({"query": query});
        let fill = |post: RequestBuilder| self.in_organization(post).json(&body);
        let url = self.api.url(&["api", "v1", "query"], &[]);
        let reply = self.api.send(Method::POST, &url, NEEDS, fill).await?;
        Ok(offsets.advance(reply.json()?)?)
    }

    async fn observables(&self, record_type: &str, id: String) -> Result<Value, CallError> {
        let steps = [
            json!({"_name": format!("get{record_type}"), "idOrName": id}),
            json!({"_name": "observables"}),
        ];
        let mut all = Vec::new();
        let mut offsets = Offsets::new("_id");
        while let Some(observables) = self.next_page(&steps, &mut offsets).await? {
            all.extend(observables);
        }
        Ok(all.into())
    }

    async fn outcomes(&self, cases: &Selection) -> Result<Outcomes> {
        let steps = cases.steps();
        let mut outcomes = Outcomes::new();
        let mut offsets = Offsets::new("_id");
        while let Some(page) = self.next_page(&steps, &mut offsets).await? {
            for mut case in page {
                let id = Reader(&case).text("_id").unwrap_or_default();
                case.retain(|key, _| OUTCOME.contains(&key.as_str()));
                outcomes.insert(id, case.into());
            }
        }
        Ok(outcomes)
    }

    async fn collect(
        &self,
        listing: &Selection,
        outcomes: &Outcomes,
        collector: &mut Collector<'_>,
    ) -> Result<()> {
        let steps = listing.steps();
        let mut offsets = Offsets::new("_id");
        while let Some(page) = self.next_page(&steps, &mut offsets).await?
            && !collector.is_full()
        {
            let mut page = with_outcomes(page, outcomes);
            if self.settings.entities != Some(false) {
                let fetch = |record: &Members| {
                    let id = Reader(record).text("_id").unwrap_or_default();
                    self.observables(listing.record_type, id)
                };
                add_details(&mut page, OBSERVABLES, collector, fetch).await?;
            }
            collector.take_page(page)?;
        }
        Ok(())
    }
}

/// Gives each escalated alert its case's outcome, and leaves out those whose case has none.
fn with_outcomes(page: Vec<Members>, outcomes: &Outcomes) -> Vec<Members> {
    let mut kept = Vec::new();
    for mut record in page {
        let case_id = Reader(&record).text("caseId");
        if let Some(outcome) = case_id.and_then(|id| outcomes.get(&id)) {
            record.insert("case".to_owned(), outcome.clone());
        } else if Reader(&record).is("stage", "imported") {
            continue;
        }
        kept.push(record);
    }
    kept
}

impl Connector for TheHive {
    const FORMAT: &'static Format = &FORMAT;

    fn queue(&self, retries: u32) -> Result<Box<dyn Siem>> {
        Ok(Box::new(queue::Alerts::connect(self, retries)?))
    }

    async fn read(&self, retries: u32, collector: &mut Collector<'_>) -> Result<()> {
        let session = Session::connect(self, retries)?;
        let since = collector.since().as_millisecond();
        let cases = Selection::closed("Case", since);
        if matches!(self.records, Some(HiveRecords::Cases)) {
            return session.collect(&cases, &Outcomes::new(), collector).await;
        }
        let outcomes = session.outcomes(&cases).await?;
        let closed = Selection::closed("Alert", since);
        session.collect(&closed, &outcomes, collector).await?;
        session
            .collect(&Selection::ESCALATED, &outcomes, collector)
            .await
    }
}
