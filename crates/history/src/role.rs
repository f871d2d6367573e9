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
}

impl Role {
    pub fn name(self) -> &'static str {
        self.into()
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
        }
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
    pub(crate) fn is_answer(self) -> bool {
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
