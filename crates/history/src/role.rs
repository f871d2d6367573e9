//! The meanings that a column can have, and the names under which exports keep each.

use std::fmt;
use std::str::FromStr;

use probative_core::text::{fold, quoted};
use probative_core::{Error, Result, message, option};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

/// A meaning that a column can have. Roles claim columns in this order.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    FindingId,
    Verdict,
    ClosedAt,
    Disposition,
    RuleId,
    RuleName,
    Title,
    Severity,
    Source,
    Organization,
    CreatedAt,
    Host,
    User,
    ClosedBy,
    Reason,
    Confidence,
    Reasoning,
    Evidence,
    Error,
    /// Whether the alert is open or closed.
    Status,
    /// When this version of the alert was written.
    UpdatedAt,
}

/// A column's name as it is compared: folded, without a vendor's wrapper object or a "UTC" suffix.
pub(crate) fn column_key(name: &str) -> String {
    let unwrapped = ["properties.", "_source.", "result."]
        .iter()
        .find_map(|wrapper| name.strip_prefix(wrapper));
    let key = fold(unwrapped.unwrap_or(name));
    match key.strip_suffix("utc") {
        Some(shorter) => shorter.to_owned(),
        None => key,
    }
}

impl Role {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The roles that a column of a history can have.
    pub fn of_a_history() -> &'static [Self] {
        crate::closed::ROLES
    }

    /// The usual other names of a column with this role, folded, and best first.
    fn other_names(self) -> &'static [&'static str] {
        match self {
            Self::FindingId => &[
                "id",
                "alertid",
                "incidentnumber",
                "incidentid",
                "offenseid",
                "notableid",
                "eventid",
                "kibanaalertuuid",
                "uuid",
                "caseid",
                "ticketid",
                "number",
            ],
            Self::Verdict => &[
                "agentverdict",
                "modelverdict",
                "aiverdict",
                "prediction",
                "predicted",
                "predictedlabel",
            ],
            Self::ClosedAt => &[
                "closedtime",
                "closetime",
                "closeddate",
                "closedate",
                "closeddatetime",
                "closedon",
                "dateclosed",
                "timeclosed",
                "closuretime",
                "closuredate",
                "closingtime",
                "resolvedat",
                "resolveddatetime",
                "resolvedtime",
                "resolveddate",
                "resolvedon",
                "resolutiondate",
                "kibanaalertworkflowstatusupdatedat",
                "closed",
                "resolved",
                "reviewtime",
                "lastmodifiedtime",
            ],
            Self::Disposition => &[
                "dispositionlabel",
                "analystdisposition",
                "analystverdict",
                "analystlabel",
                "classification",
                "label",
                "incidentgrade",
                "grade",
                "groundtruth",
                "kibanaalertworkflowreason",
                "verdict",
                "closingreason",
                "closereason",
                "resolution",
                "outcome",
                "kibanaalertworkflowtags",
                "status",
            ],
            Self::RuleId => &[
                "detectorid",
                "detectionid",
                "analyticruleid",
                "relatedanalyticruleids",
                "kibanaalertruleruleid",
                "kibanaalertruleuuid",
                "signatureid",
            ],
            Self::RuleName => &[
                "rule",
                "searchname",
                "kibanaalertrulename",
                "signalrulename",
                "detectionname",
                "detection",
                "correlationsearch",
                "ruledescription",
                "signature",
            ],
            Self::Title => &[
                "alertname",
                "incidenttitle",
                "incidentname",
                "ruletitle",
                "displayname",
            ],
            Self::Severity => &[
                "alertseverity",
                "kibanaalertseverity",
                "signalruleseverity",
                "rulelevel",
            ],
            Self::Source => &[
                "alertsource",
                "servicesource",
                "detectionsource",
                "providername",
                "product",
                "vendor",
            ],
            Self::Organization => &[
                "organisation",
                "org",
                "orgid",
                "organizationid",
                "organizationname",
                "customer",
                "tenant",
                "tenantid",
            ],
            Self::CreatedAt => &[
                "createdtime",
                "createddatetime",
                "createddate",
                "creationtime",
                "alertcreationtime",
                "created",
                "createdon",
                "datecreated",
                "openedat",
                "opened",
                "starttime",
                "firstactivity",
                "timestamp",
                "time",
            ],
            Self::Host => &[
                "hostname",
                "computer",
                "computername",
                "computerdnsname",
                "devicednsname",
                "device",
                "orighost",
                "dest",
                "dvc",
                "asset",
            ],
            Self::User => &[
                "username",
                "account",
                "accountname",
                "userprincipalname",
                "srcuser",
            ],
            Self::ClosedBy => &[
                "resolvedby",
                "closinguser",
                "reviewer",
                "analyst",
                "kibanaalertworkflowuser",
            ],
            Self::Reason => &[
                "classificationcomment",
                "classificationreason",
                "closingcomment",
                "closingreason",
                "closereason",
                "determination",
                "comment",
            ],
            Self::Confidence => &["agentconfidence", "probability"],
            Self::Reasoning => &["justification", "rationale", "explanation"],
            Self::Evidence => &[],
            Self::Error => &[],
            Self::Status => &[
                "incidentstatus",
                "alertstatus",
                "casestatus",
                "statuslabel",
                "incidentstate",
                "state",
            ],
            Self::UpdatedAt => &[
                "lastmodifiedtime",
                "lastmodified",
                "lastmodifieddate",
                "modifiedat",
                "modifiedtime",
                "modifiedon",
                "modificationtime",
                "modified",
                "lastupdatedat",
                "lastupdatetime",
                "lastupdatedtime",
                "lastupdatedatetime",
                "lastupdated",
                "lastupdate",
                "updatedtime",
                "updatetime",
                "updatedon",
                "updated",
                "changedat",
                "timegenerated",
            ],
        }
    }

    /// Names that are tried only when a history cannot be read without this role, and no usual name was found.
    fn last_resort_names(self) -> &'static [&'static str] {
        match self {
            Self::FindingId => &[
                "issuekey",
                "issueid",
                "ticketnumber",
                "casenumber",
                "alertnumber",
                "threatid",
                "findinguid",
            ],
            Self::ClosedAt => &[
                "closedtimestamp",
                "resolvedtimestamp",
                "dateresolved",
                "resolutiontimestamp",
                "closingdate",
                "completedat",
            ],
            Self::Disposition => &[
                "finalverdict",
                "resolutioncode",
                "closecode",
                "closurereason",
                "closurecode",
                "resolutionstatus",
                "tags",
                "labels",
            ],
            Self::CreatedAt => &[
                "raisedat",
                "raised",
                "createdtimestamp",
                "createtime",
                "creationdate",
                "reportedtime",
                "reportedat",
                "detectedat",
                "detected",
                "detectiontime",
                "detectiondate",
                "alerttime",
                "alertdate",
                "triggeredat",
                "firedat",
                "occurred",
                "occurredat",
                "eventtime",
                "firstseen",
                "timegenerated",
                "datetime",
                "date",
            ],
            _ => &[],
        }
    }

    /// As [`Self::rank`], but among all its names, and by the last part of a dotted path.
    pub(crate) fn last_resort_rank(self, column: &str) -> Option<usize> {
        let key = column_key(column.rsplit('.').next()?);
        // Within an object, an id, a status or an outcome is that object's own.
        let is_anyones = self == Self::FindingId || matches!(key.as_str(), "status" | "outcome");
        if is_anyones && column.contains('.') {
            return None;
        }
        let mut names = self.last_resort_names().iter();
        let later = || Some(self.other_names().len() + 1 + names.position(|name| *name == key)?);
        self.rank(&key).or_else(later)
    }

    pub(crate) fn is_own_name(self, column: &str) -> bool {
        self.rank(&column_key(column)) == Some(0)
    }

    /// Whether its column is only looked at. It may then have another role too, and is otherwise an ordinary field.
    pub(crate) fn leaves_its_column(self) -> bool {
        matches!(self, Self::Status | Self::UpdatedAt)
    }

    /// The column's place among this role's names; lower is better.
    pub(crate) fn rank(self, column_key: &str) -> Option<usize> {
        let own_key = self.name().bytes().filter(|byte| *byte != b'_');
        if own_key.eq(column_key.bytes()) {
            return Some(0);
        }
        let position = self
            .other_names()
            .iter()
            .position(|other| *other == column_key)?;
        Some(position + 1)
    }

    /// Whether the column holds part of the answer.
    pub fn is_answer(self) -> bool {
        matches!(
            self,
            Self::Disposition | Self::ClosedAt | Self::ClosedBy | Self::Reason
        )
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let wanted = fold(text);
        if let Some(role) = Self::VARIANTS
            .iter()
            .find(|role| fold(role.name()) == wanted)
        {
            return Ok(*role);
        }
        let names: Vec<&str> = Self::VARIANTS.iter().map(|role| role.name()).collect();
        Err(Error::input(message![
            format!("{} is not a field; ", quoted(text)),
            option("map"),
            format!(" takes FIELD=COLUMN, with {}", names.join(", ")),
        ]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_role_is_read_from_its_name_and_stored_under_it() {
        for role in Role::VARIANTS {
            assert_eq!(role.name().parse::<Role>().unwrap(), *role);
            assert_eq!(serde_json::to_value(role).unwrap(), role.name());
        }
    }

    #[test]
    fn an_unknown_role_names_the_option_that_takes_roles() {
        let error = "colour".parse::<Role>().unwrap_err();
        assert_eq!(error.option(), Some("map"));
    }
}
