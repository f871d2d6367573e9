//! Microsoft Defender XDR: Graph's `alerts_v2`, and the older Defender for Endpoint API.

use probative_core::Disposition::{BenignTruePositive, FalsePositive, TruePositive};
use probative_core::EntityKind::{CommandLine, File, Hash, Host, Ip, Url, User};
use probative_core::text::fold;
use probative_core::{Finding, Result};
use probative_net::settings::Route;
use probative_net::{Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::Api;
use crate::collector::Collector;
use crate::connector::Connector;
use crate::credentials::ClientOrToken;
use crate::paging::{LinkedPage, Links, Offsets};
use crate::record::{CloseTime, Closed, Format, Members, Reader, without_envelope};

const PAGE: &str = "1000";
const GRAPH_URL: &str = "https://graph.microsoft.com";
const GRAPH_NEEDS: &str = "SecurityAlert.Read.All, as an application permission with admin consent";
const ENDPOINT_URL: &str = "https://api.securitycenter.microsoft.com";
const ENDPOINT_NEEDS: &str = "Alert.Read.All of WindowsDefenderATP, with a token for this host";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Defender {
    #[serde(flatten)]
    route: Route,
    #[serde(flatten)]
    sign_in: ClientOrToken,
    api: Option<DefenderApi>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum DefenderApi {
    Graph,
    Endpoint,
}

const FORMAT: Format = Format {
    name: "defender",
    recognises,
    unwrap: without_envelope,
    map,
    labels: &[
        ("truepositive", TruePositive),
        ("falsepositive", FalsePositive),
        ("informationalexpectedactivity", BenignTruePositive),
    ],
    allowed: ALLOWED,
    answers: ANSWERS,
    moved: MOVED,
    without_labels: "No resolved alert has a classification. Analysts set one when they resolve \
        an alert; automation often does not.",
};

const ALLOWED: &str = "
    description category categories detectionSource productName mitreTechniques threatFamilyName
    threatDisplayName threatName actorDisplayName firstActivityDateTime lastActivityDateTime
    firstEventTime lastEventTime computerDnsName relatedUser.userName relatedUser.domainName
    loggedOnUsers.accountName evidence.@odata.type evidence.entityType evidence.deviceDnsName
    evidence.hostName evidence.osPlatform evidence.ipInterfaces
    evidence.loggedOnUsers.accountName evidence.detectionStatus evidence.ipAddress
    evidence.countryLetterCode evidence.url evidence.userAccount.accountName
    evidence.userAccount.domainName evidence.userAccount.userPrincipalName evidence.accountName
    evidence.domainName evidence.userPrincipalName evidence.primaryAddress evidence.fileName
    evidence.filePath evidence.sha1 evidence.sha256 evidence.fileDetails.fileName
    evidence.fileDetails.filePath evidence.fileDetails.filePublisher evidence.fileDetails.signer
    evidence.fileDetails.sha1 evidence.fileDetails.sha256 evidence.processCommandLine
    evidence.imageFile.fileName evidence.imageFile.filePath evidence.imageFile.filePublisher
    evidence.imageFile.sha1 evidence.imageFile.sha256 evidence.parentProcessImageFile.fileName
    evidence.parentProcessImageFile.filePath evidence.parentProcessFileName
    evidence.registryHive evidence.registryKey evidence.registryValue evidence.registryValueName
    evidence.subject evidence.senderIp evidence.p1Sender.emailAddress
    evidence.p2Sender.emailAddress evidence.recipientEmailAddress evidence.urls";
const ANSWERS: &str = "
    status classification determination resolvedDateTime resolvedTime assignedTo comments
    evidence.verdict";
const MOVED: &str = "
    id title severity detectorId serviceSource tenantId aadTenantId createdDateTime
    alertCreationTime";

fn recognises(record: &Members) -> bool {
    let own_keys = ["providerAlertId", "alertCreationTime", "resolvedDateTime"];
    own_keys.iter().any(|key| record.contains_key(*key))
        && record.contains_key("status")
        && record.contains_key("id")
}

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
    let updated = "the last update, which may be later than the closing";
    let times = [
        CloseTime::exact("resolvedDateTime"),
        CloseTime::exact("resolvedTime"),
        CloseTime::stand_in("lastUpdateDateTime", updated),
        CloseTime::stand_in("lastUpdateTime", updated),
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

impl Connector for Defender {
    const FORMAT: &'static Format = &FORMAT;

    async fn read(&self, retries: u32, collector: &mut Collector<'_>) -> Result<()> {
        match self.api {
            None | Some(DefenderApi::Graph) => {
                let api = Api::connect(&self.route, Some(GRAPH_URL), &self.sign_in, retries)?;
                read_graph(&api, collector).await
            }
            Some(DefenderApi::Endpoint) => {
                let api = Api::connect(&self.route, Some(ENDPOINT_URL), &self.sign_in, retries)?;
                read_endpoint(&api, collector).await
            }
        }
    }
}

async fn read_graph(api: &Api, collector: &mut Collector<'_>) -> Result<()> {
    // The close time cannot be filtered on. An alert is updated when it is resolved or later, so the filter has no
    // upper bound.
    let since = collector.since();
    let filter = format!("status eq 'resolved' and lastUpdateDateTime ge {since:.0}");
    let query = [("$filter", filter.as_str()), ("$top", PAGE)];
    let with_new_values =
        |get: RequestBuilder| get.header("prefer", "include-unknown-enum-members");
    let mut next = Some(api.url(&["v1.0", "security", "alerts_v2"], &query));
    let mut links = Links::default();
    while let Some(url) = next
        && !collector.is_full()
    {
        let reply = api
            .send(Method::GET, &url, GRAPH_NEEDS, with_new_values)
            .await?;
        let page: LinkedPage = reply.json()?;
        next = links.next(&page, &url)?;
        collector.take_page(page.value)?;
    }
    Ok(())
}

async fn read_endpoint(api: &Api, collector: &mut Collector<'_>) -> Result<()> {
    let since = collector.since();
    let filter = format!("status eq 'Resolved' and lastUpdateTime ge {since:.0}");
    let mut offsets = Offsets::new("id");
    while !collector.is_full() {
        let skip = offsets.start().to_string();
        let query = [
            ("$filter", filter.as_str()),
            ("$expand", "evidence"),
            ("$top", PAGE),
            ("$skip", &skip),
        ];
        let url = api.url(&["api", "alerts"], &query);
        let page: LinkedPage = api.get(&url, ENDPOINT_NEEDS).await?.json()?;
        let Some(alerts) = offsets.advance(page.value)? else {
            break;
        };
        collector.take_page(alerts)?;
    }
    Ok(())
}
