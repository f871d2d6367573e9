//! Microsoft Defender XDR: Graph's `alerts_v2`, and the older Defender for Endpoint API.

mod queue;

use std::collections::HashSet;

use probative_core::Disposition::{BenignTruePositive, FalsePositive, TruePositive};
use probative_core::EntityKind::{self, CommandLine, File, Hash, Host, Ip, User};
use probative_core::text::fold;
use probative_core::{Error, Finding, Result, message, option};
use probative_net::settings::Route;
use probative_net::{Method, RequestBuilder, Url};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::Api;
use crate::collector::Collector;
use crate::connector::Connector;
use crate::credentials::ClientOrToken;
use crate::paging::{LinkedPage, Links, Offsets};
use crate::queue::Siem;
use crate::record::{CloseTime, Closed, Format, Members, Reader, without_envelope};

const PAGE: usize = 1000;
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

fn finding_of(record: &Members) -> Result<Finding> {
    let alert = Reader(record);
    Ok(Finding {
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
            (EntityKind::Url, "evidence.url evidence.urls"),
            (File, "evidence.fileDetails.fileName evidence.imageFile.fileName evidence.fileName"),
            (Hash, "evidence.fileDetails.sha256 evidence.imageFile.sha256 evidence.sha256"),
            (CommandLine, "evidence.processCommandLine"),
        ]),
        ..Finding::default()
    })
}

fn map(record: &Members) -> Result<Option<Closed>> {
    let alert = Reader(record);
    if !alert.is("status", "resolved") {
        return Ok(None);
    }
    let finding = finding_of(record)?;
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

    fn queue(&self, retries: u32) -> Result<Box<dyn Siem>> {
        Ok(Box::new(queue::Alerts::connect(self, retries)?))
    }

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

/// Graph's list of the resolved alerts, and the ids of those that it has given so far.
struct GraphList<'a> {
    api: &'a Api,
    filter: String,
    seen: HashSet<String>,
}

impl GraphList<'_> {
    fn url(&self, option: (&str, &str)) -> Url {
        let top = PAGE.to_string();
        let query = [("$filter", self.filter.as_str()), ("$top", &top), option];
        self.api.url(&["v1.0", "security", "alerts_v2"], &query)
    }

    async fn get(&self, url: &Url) -> Result<LinkedPage> {
        let with_new_values =
            |get: RequestBuilder| get.header("prefer", "include-unknown-enum-members");
        let reply = self
            .api
            .send(Method::GET, url, GRAPH_NEEDS, with_new_values)
            .await?;
        Ok(reply.json()?)
    }

    /// Notes an alert's id, and returns whether it is new.
    fn note(&mut self, alert: &Members) -> bool {
        self.seen
            .insert(Reader(alert).text("id").unwrap_or_default())
    }

    /// Goes through the list again by offset, and takes the alerts that the links did not lead to.
    async fn read_by_offset(&mut self, collector: &mut Collector<'_>) -> Result<()> {
        let mut offsets = Offsets::new("id");
        while !collector.is_full() {
            let page = self
                .get(&self.url(("$skip", &offsets.start().to_string())))
                .await?;
            let Some(mut alerts) = offsets.advance(page.value)? else {
                break;
            };
            alerts.retain(|alert| self.note(alert));
            collector.take_page(alerts)?;
        }
        Ok(())
    }
}

async fn read_graph(api: &Api, collector: &mut Collector<'_>) -> Result<()> {
    // The close time cannot be filtered on. An alert is updated when it is resolved or later, so the filter has no
    // upper bound.
    let since = collector.since();
    let mut list = GraphList {
        api,
        filter: format!("status eq 'resolved' and lastUpdateDateTime ge {since:.0}"),
        seen: HashSet::new(),
    };
    let mut next = Some(list.url(("$count", "true")));
    let mut links = Links::default();
    let mut count = None;
    let mut last_page_was_full = false;
    while let Some(url) = next
        && !collector.is_full()
    {
        let page = list.get(&url).await?;
        next = links.next(&page, &url)?;
        count = count.or(page.count);
        last_page_was_full = page.value.len() >= PAGE;
        for alert in &page.value {
            list.note(alert);
        }
        collector.take_page(page.value)?;
    }
    // A page without a link need not be the last, since `$top` may be taken for a limit on the whole list.
    let count = count.unwrap_or(0);
    if last_page_was_full || list.seen.len() < count {
        list.read_by_offset(collector).await?;
    }
    if list.seen.len() < count && !collector.is_full() {
        let fault = format!(
            "it counts {count} resolved alerts, but gave only {}; try again, or a later ",
            list.seen.len()
        );
        return Err(Error::unavailable(message![fault, option("since")]));
    }
    Ok(())
}

async fn read_endpoint(api: &Api, collector: &mut Collector<'_>) -> Result<()> {
    let since = collector.since();
    let filter = format!("status eq 'Resolved' and lastUpdateTime ge {since:.0}");
    let mut offsets = Offsets::new("id");
    while !collector.is_full() {
        let top = PAGE.to_string();
        let skip = offsets.start().to_string();
        let query = [
            ("$filter", filter.as_str()),
            ("$expand", "evidence"),
            ("$top", &top),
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
