//! Microsoft Defender XDR: Graph's `alerts_v2`, and the older Defender for Endpoint API.

use probative_core::Disposition::{BenignTruePositive, FalsePositive, TruePositive};
use probative_core::EntityKind::{CommandLine, File, Hash, Host, Ip, Url, User};
use probative_core::text::fold;
use probative_core::{Finding, Result};
use probative_net::Method;

use crate::api::Api;
use crate::collector::Collector;
use crate::paging::{Linked, Links, Offsets};
use crate::record::{Closed, Format, Members, Reader, as_it_is};
use crate::settings::{ConnectorSettings, DefenderApi};

const PAGE: &str = "1000";

pub(super) const FORMAT: Format = Format {
    name: "defender",
    recognises: |record| {
        let has = |keys: &[&str]| keys.iter().any(|key| record.contains_key(*key));
        has(&["providerAlertId", "alertCreationTime", "resolvedDateTime"]) && has(&["status"]) && has(&["id"])
    },
    unwrap: as_it_is,
    map,
    labels: &[("truepositive", TruePositive), ("falsepositive", FalsePositive), ("informationalexpectedactivity", BenignTruePositive)],
    allowed: "description category categories detectionSource productName mitreTechniques threatFamilyName threatDisplayName threatName
        actorDisplayName firstActivityDateTime lastActivityDateTime firstEventTime lastEventTime computerDnsName
        relatedUser.userName relatedUser.domainName loggedOnUsers.accountName
        evidence.@odata.type evidence.entityType evidence.deviceDnsName evidence.hostName evidence.osPlatform evidence.ipInterfaces
        evidence.loggedOnUsers.accountName evidence.detectionStatus evidence.ipAddress evidence.countryLetterCode evidence.url
        evidence.userAccount.accountName evidence.userAccount.domainName evidence.userAccount.userPrincipalName
        evidence.accountName evidence.domainName evidence.userPrincipalName evidence.primaryAddress
        evidence.fileName evidence.filePath evidence.sha1 evidence.sha256
        evidence.fileDetails.fileName evidence.fileDetails.filePath evidence.fileDetails.filePublisher evidence.fileDetails.signer
        evidence.fileDetails.sha1 evidence.fileDetails.sha256 evidence.processCommandLine
        evidence.imageFile.fileName evidence.imageFile.filePath evidence.imageFile.filePublisher evidence.imageFile.sha1 evidence.imageFile.sha256
        evidence.parentProcessImageFile.fileName evidence.parentProcessImageFile.filePath evidence.parentProcessFileName
        evidence.registryHive evidence.registryKey evidence.registryValue evidence.registryValueName
        evidence.subject evidence.senderIp evidence.p1Sender.emailAddress evidence.p2Sender.emailAddress evidence.recipientEmailAddress evidence.urls",
    answers: "status classification determination resolvedDateTime resolvedTime assignedTo comments evidence.verdict",
    moved: "id title severity detectorId serviceSource tenantId aadTenantId createdDateTime alertCreationTime",
    without_labels: "No resolved alert has a classification. Analysts set one when they resolve an alert; automation often does not.",
};

fn map(record: &Members) -> Result<Option<Closed>> {
    let alert = Reader(record);
    if !alert.is("status", "resolved") {
        return Ok(None);
    }
    let finding = Finding {
        finding_id: alert.id("id")?,
        rule_id: alert.text("detectorId"),
        rule_name: alert.text("title"),
        title: alert.text("title"),
        severity: alert.text("severity"),
        source: alert.text("serviceSource detectionSource"),
        organization: alert.text("tenantId aadTenantId"),
        created_at: alert.created_at("createdDateTime alertCreationTime"),
        entities: alert.entities(&[
            (Host, "evidence.deviceDnsName computerDnsName"),
            (
                User,
                "evidence.userAccount.accountName evidence.accountName evidence.primaryAddress relatedUser.userName",
            ),
            (Ip, "evidence.ipAddress evidence.senderIp"),
            (Url, "evidence.url evidence.urls"),
            (File, "evidence.fileDetails.fileName evidence.imageFile.fileName evidence.fileName"),
            (Hash, "evidence.fileDetails.sha256 evidence.imageFile.sha256 evidence.sha256"),
            (CommandLine, "evidence.processCommandLine"),
        ]),
        ..Finding::default()
    };
    let updated = Some("the last update, which may be later than the closing");
    let times = [
        ("resolvedDateTime", None),
        ("resolvedTime", None),
        ("lastUpdateDateTime", updated),
        ("lastUpdateTime", updated),
    ];
    Ok(Some(Closed {
        label: alert.texts("classification"),
        closed_by: alert.text("assignedTo"),
        reason: alert
            .text("determination")
            .filter(|reason| fold(reason) != "unknown"),
        ..alert.closed(finding, &times)?
    }))
}

/// The close time cannot be filtered on. An alert is updated when it is resolved or later, so that has no upper bound.
pub(super) async fn read(
    settings: &ConnectorSettings,
    retries: u32,
    collector: &mut Collector<'_>,
) -> Result<()> {
    match settings.api {
        None | Some(DefenderApi::Graph) => {
            read_graph(
                &Api::connect(settings, Some("https://graph.microsoft.com"), retries)?,
                collector,
            )
            .await
        }
        Some(DefenderApi::Endpoint) => {
            read_endpoint(
                &Api::connect(
                    settings,
                    Some("https://api.securitycenter.microsoft.com"),
                    retries,
                )?,
                collector,
            )
            .await
        }
    }
}

async fn read_graph(api: &Api, collector: &mut Collector<'_>) -> Result<()> {
    let filter = format!(
        "status eq 'resolved' and lastUpdateDateTime ge {:.0}",
        collector.since()
    );
    let (mut next, mut links) = (
        Some(api.url(
            &["v1.0", "security", "alerts_v2"],
            &[("$filter", &filter), ("$top", PAGE)],
        )),
        Links::default(),
    );
    while let Some(url) = next.filter(|_| !collector.is_full()) {
        let needs = "SecurityAlert.Read.All, as an application permission with admin consent";
        let page: Linked = api
            .send(Method::GET, &url, needs, |get| {
                get.header("prefer", "include-unknown-enum-members")
            })
            .await?
            .json()?;
        next = links.next(&page, &url)?;
        collector.take_page(page.value)?;
    }
    Ok(())
}

async fn read_endpoint(api: &Api, collector: &mut Collector<'_>) -> Result<()> {
    let filter = format!(
        "status eq 'Resolved' and lastUpdateTime ge {:.0}",
        collector.since()
    );
    let mut offsets = Offsets::new("id");
    while !collector.is_full() {
        let skip = offsets.start().to_string();
        let url = api.url(
            &["api", "alerts"],
            &[
                ("$filter", &filter),
                ("$expand", "evidence"),
                ("$top", PAGE),
                ("$skip", &skip),
            ],
        );
        let page: Linked = api
            .get(
                &url,
                "Alert.Read.All of WindowsDefenderATP, with a token for this host",
            )
            .await?
            .json()?;
        let Some(alerts) = offsets.turn(page.value)? else {
            break;
        };
        collector.take_page(alerts)?;
    }
    Ok(())
}
