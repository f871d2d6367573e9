//! Microsoft Sentinel's incidents.

mod queue;

use probative_core::Disposition::{BenignTruePositive, FalsePositive, TruePositive};
use probative_core::EntityKind::{CommandLine, File, Hash, Host, Ip, Url, User};
use probative_core::{Finding, Result};
use probative_net::CallError;
use probative_net::settings::Route;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::Api;
use crate::collector::Collector;
use crate::connector::Connector;
use crate::credentials::{ClientOrToken, required};
use crate::paging::{Detail, LinkedPage, Links, add_details};
use crate::queue::Siem;
use crate::record::{CloseTime, Closed, Format, Members, Reader, without_envelope};

const USUAL_URL: &str = "https://management.azure.com";
const USUAL_API_VERSION: &str = "2025-09-01";
const READER: &str = "the role Microsoft Sentinel Reader on the workspace";
/// Microsoft lists no permission for an incident's entities. These are the ones that it names for viewing incidents.
const ENTITIES_NEED: &str = "the role Microsoft Sentinel Reader on the workspace, or a role with \
    Microsoft.SecurityInsights/incidents/read and Microsoft.SecurityInsights/incidents/relations/read";
const ENTITIES: Detail = Detail {
    key: "entities",
    description: "The entities",
};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Sentinel {
    #[serde(flatten)]
    route: Route,
    #[serde(flatten)]
    sign_in: ClientOrToken,
    api_version: Option<String>,
    subscription_id: Option<String>,
    resource_group: Option<String>,
    workspace: Option<String>,
    /// Set to false to save one request for each finding.
    entities: Option<bool>,
}

const FORMAT: Format = Format {
    name: "microsoft_sentinel",
    recognises,
    unwrap: without_envelope,
    map,
    labels: &[
        ("truepositive", TruePositive),
        ("benignpositive", BenignTruePositive),
        ("falsepositive", FalsePositive),
    ],
    allowed: ALLOWED,
    answers: ANSWERS,
    moved: MOVED,
    without_labels: "Every closed incident is Undetermined, or has no classification.",
};

const ALLOWED: &str = "
    properties.description properties.firstActivityTimeUtc properties.lastActivityTimeUtc
    properties.additionalData.alertsCount properties.additionalData.alertProductNames
    properties.additionalData.tactics properties.additionalData.techniques entities.kind
    entities.properties.accountName entities.properties.ntDomain entities.properties.upnSuffix
    entities.properties.hostName entities.properties.dnsDomain entities.properties.osFamily
    entities.properties.address entities.properties.location.countryCode entities.properties.url
    entities.properties.domainName entities.properties.hashValue entities.properties.algorithm
    entities.properties.fileName entities.properties.directory entities.properties.commandLine
    entities.properties.appName entities.properties.malwareName entities.properties.key
    entities.properties.mailboxPrimaryAddress entities.properties.subject
    entities.properties.p1Sender";
const ANSWERS: &str = "
    properties.status properties.classification properties.classificationReason
    properties.classificationComment properties.lastModifiedTimeUtc properties.owner";
const MOVED: &str = "
    name properties.title properties.severity properties.providerName properties.createdTimeUtc
    properties.relatedAnalyticRuleIds";

fn recognises(record: &Members) -> bool {
    let incident = Reader(record);
    incident.is("type", "Microsoft.SecurityInsights/incidents")
        || incident.text("properties.incidentNumber").is_some()
}

fn finding_of(record: &Members) -> Result<Finding> {
    let incident = Reader(record);
    let rules = incident.texts("properties.relatedAnalyticRuleIds");
    let mut rules: Vec<&str> = rules
        .iter()
        .filter_map(|path| path.rsplit('/').next())
        .collect();
    rules.sort_unstable();
    let title = incident.text("properties.title");
    Ok(Finding {
        finding_id: incident.id("name properties.incidentNumber")?,
        rule_id: Some(rules.join(", ")).filter(|rules| !rules.is_empty()),
        // An incident from another product names no rule, and its title is the nearest thing to one.
        rule_name: title.clone().filter(|_| rules.is_empty()),
        title,
        severity: incident.text("properties.severity"),
        source: incident
            .text("properties.additionalData.alertProductNames properties.providerName"),
        created_at: incident.created_at("properties.createdTimeUtc"),
        entities: incident.entities(&[
            (Host, "entities.properties.hostName"),
            (
                User,
                "entities.properties.accountName entities.properties.mailboxPrimaryAddress",
            ),
            (Ip, "entities.properties.address"),
            (Url, "entities.properties.url"),
            (File, "entities.properties.fileName"),
            (Hash, "entities.properties.hashValue"),
            (CommandLine, "entities.properties.commandLine"),
        ]),
        ..Finding::default()
    })
}

fn map(record: &Members) -> Result<Option<Closed>> {
    let incident = Reader(record);
    if !incident.is("properties.status", "closed") {
        return Ok(None);
    }
    let finding = finding_of(record)?;
    let last_edit = CloseTime::stand_in(
        "properties.lastModifiedTimeUtc",
        "the last edit, which may be later than the closing, \
         because Sentinel's API has no close time",
    );
    Ok(Some(Closed {
        label: incident.texts("properties.classification"),
        closed_by: incident.text("properties.owner.userPrincipalName properties.owner.assignedTo"),
        reason: incident.joined(
            "properties.classificationReason properties.classificationComment",
            ": ",
        ),
        ..incident.closed(finding, &[last_edit])?
    }))
}

impl Sentinel {
    /// The segments of the path to the workspace's incidents.
    fn incidents_path(&self) -> Result<Vec<&str>> {
        Ok(vec![
            "subscriptions",
            required(&self.subscription_id, "subscription_id")?,
            "resourceGroups",
            required(&self.resource_group, "resource_group")?,
            "providers",
            "Microsoft.OperationalInsights",
            "workspaces",
            required(&self.workspace, "workspace")?,
            "providers",
            "Microsoft.SecurityInsights",
            "incidents",
        ])
    }

    fn api_version(&self) -> &str {
        self.api_version.as_deref().unwrap_or(USUAL_API_VERSION)
    }

    async fn entities_of(&self, api: &Api, incident: String) -> Result<Value, CallError> {
        let mut path = self.incidents_path()?;
        path.extend([incident.as_str(), "entities"]);
        let url = api.url(&path, &[("api-version", self.api_version())]);
        let mut reply: Value = api.post_empty(&url, ENTITIES_NEED).await?.json()?;
        Ok(reply
            .get_mut("entities")
            .map(Value::take)
            .unwrap_or_default())
    }
}

impl Connector for Sentinel {
    const FORMAT: &'static Format = &FORMAT;

    fn queue(&self, retries: u32) -> Result<Box<dyn Siem>> {
        Ok(Box::new(queue::Incidents::connect(self, retries)?))
    }

    async fn read(&self, retries: u32, collector: &mut Collector<'_>) -> Result<()> {
        let api = Api::connect(&self.route, Some(USUAL_URL), &self.sign_in, retries)?;
        let filter = format!(
            "properties/status eq 'Closed' and properties/lastModifiedTimeUtc ge {:.0}",
            collector.since()
        );
        // The creation time never changes, so an edit cannot move an incident across a page's edge.
        let query = [
            ("api-version", self.api_version()),
            ("$filter", &filter),
            ("$orderby", "properties/createdTimeUtc asc"),
        ];
        let mut next = Some(api.url(&self.incidents_path()?, &query));
        let mut links = Links::default();
        while let Some(url) = next
            && !collector.is_full()
        {
            let mut page: LinkedPage = api.get(&url, READER).await?.json()?;
            next = links.next(&page, &url)?;
            if self.entities != Some(false) {
                let fetch = |incident: &Members| {
                    let name = Reader(incident).text("name").unwrap_or_default();
                    self.entities_of(&api, name)
                };
                add_details(&mut page.value, ENTITIES, collector, fetch).await?;
            }
            collector.take_page(page.value)?;
        }
        Ok(())
    }
}
