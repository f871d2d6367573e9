//! Microsoft Sentinel's incidents.

use probative_core::Disposition::{BenignTruePositive, FalsePositive, TruePositive};
use probative_core::EntityKind::{CommandLine, File, Hash, Host, Ip, Url, User};
use probative_core::{Finding, Result};
use probative_net::Method;
use serde_json::Value;

use crate::api::Api;
use crate::collector::Collector;
use crate::paging::{Linked, Links, add_details};
use crate::record::{Closed, Format, Members, Reader, as_it_is};
use crate::settings::{ConnectorSettings, required};

const READER: &str = "the role Microsoft Sentinel Reader on the workspace";
const ENTITIES: &str = "Microsoft.SecurityInsights/incidents/entities/action on the workspace";

pub(super) const FORMAT: Format = Format {
    name: "microsoft_sentinel",
    recognises: |record| Reader(record).is("type", "Microsoft.SecurityInsights/incidents") || Reader(record).text("properties.incidentNumber").is_some(),
    unwrap: as_it_is,
    map,
    labels: &[("truepositive", TruePositive), ("benignpositive", BenignTruePositive), ("falsepositive", FalsePositive)],
    allowed: "properties.description properties.firstActivityTimeUtc properties.lastActivityTimeUtc
        properties.additionalData.alertsCount properties.additionalData.alertProductNames properties.additionalData.tactics
        properties.additionalData.techniques entities.kind entities.properties.accountName entities.properties.ntDomain
        entities.properties.upnSuffix entities.properties.hostName entities.properties.dnsDomain entities.properties.osFamily
        entities.properties.address entities.properties.location.countryCode entities.properties.url entities.properties.domainName
        entities.properties.hashValue entities.properties.algorithm entities.properties.fileName entities.properties.directory
        entities.properties.commandLine entities.properties.appName entities.properties.malwareName entities.properties.key
        entities.properties.mailboxPrimaryAddress entities.properties.subject entities.properties.p1Sender",
    answers: "properties.status properties.classification properties.classificationReason properties.classificationComment
        properties.lastModifiedTimeUtc properties.owner",
    moved: "name properties.title properties.severity properties.providerName properties.createdTimeUtc properties.relatedAnalyticRuleIds",
    without_labels: "Every closed incident is Undetermined, or has no classification.",
};

fn map(record: &Members) -> Result<Option<Closed>> {
    let incident = Reader(record);
    if !incident.is("properties.status", "closed") {
        return Ok(None);
    }
    let rules = incident.texts("properties.relatedAnalyticRuleIds");
    let mut rules: Vec<&str> = rules
        .iter()
        .filter_map(|path| path.rsplit('/').next())
        .collect();
    rules.sort_unstable();
    let title = incident.text("properties.title");
    let finding = Finding {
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
    };
    let last_edit = Some(
        "the last edit, which may be later than the closing, because Sentinel's API has no close time",
    );
    Ok(Some(Closed {
        label: incident.texts("properties.classification"),
        closed_by: incident.text("properties.owner.userPrincipalName properties.owner.assignedTo"),
        reason: incident.joined(
            "properties.classificationReason properties.classificationComment",
            ": ",
        ),
        ..incident.closed(finding, &[("properties.lastModifiedTimeUtc", last_edit)])?
    }))
}

pub(super) async fn read(
    settings: &ConnectorSettings,
    retries: u32,
    collector: &mut Collector<'_>,
) -> Result<()> {
    let api = &Api::connect(settings, Some("https://management.azure.com"), retries)?;
    let incidents = [
        "subscriptions",
        required(&settings.subscription_id, "subscription_id")?,
        "resourceGroups",
        required(&settings.resource_group, "resource_group")?,
        "providers",
        "Microsoft.OperationalInsights",
        "workspaces",
        required(&settings.workspace, "workspace")?,
        "providers",
        "Microsoft.SecurityInsights",
        "incidents",
    ];
    let version = (
        "api-version",
        settings.api_version.as_deref().unwrap_or("2025-09-01"),
    );
    let filter = format!(
        "properties/status eq 'Closed' and properties/lastModifiedTimeUtc ge {:.0}",
        collector.since()
    );
    // The creation time never changes, so an edit cannot move an incident across a page's edge.
    let first = api.url(
        &incidents,
        &[
            version,
            ("$filter", &filter),
            ("$orderby", "properties/createdTimeUtc asc"),
        ],
    );
    let (mut next, mut links) = (Some(first), Links::default());
    while let Some(url) = next.filter(|_| !collector.is_full()) {
        let mut page: Linked = api.get(&url, READER).await?.json()?;
        next = links.next(&page, &url)?;
        let entities = |incident: &Members| {
            let name = Reader(incident).text("name").unwrap_or_default();
            let url = api.url(
                &[&incidents[..], &[name.as_str(), "entities"]].concat(),
                &[version],
            );
            async move {
                let reply = api
                    .send(Method::POST, &url, ENTITIES, |post| {
                        post.header("content-length", "0")
                    })
                    .await?;
                Ok(reply
                    .json::<Value>()?
                    .get_mut("entities")
                    .map(Value::take)
                    .unwrap_or_default())
            }
        };
        if settings.entities != Some(false) {
            add_details(
                &mut page.value,
                ("entities", "The entities"),
                collector,
                entities,
            )
            .await?;
        }
        collector.take_page(page.value)?;
    }
    Ok(())
}
