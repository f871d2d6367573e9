//! Which column holds what.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use probative_core::text::{fold, quoted};
use probative_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// A meaning that a column can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

/// Each role's name, then the usual other names for it, best first. Roles claim columns in this order.
const NAMES: [(Role, &str, &[&str]); 19] = [
    (
        Role::FindingId,
        "finding_id",
        &[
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
    ),
    (
        Role::Verdict,
        "verdict",
        &[
            "agentverdict",
            "modelverdict",
            "aiverdict",
            "prediction",
            "predicted",
            "predictedlabel",
        ],
    ),
    (
        Role::ClosedAt,
        "closed_at",
        &[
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
    ),
    (
        Role::Disposition,
        "disposition",
        &[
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
    ),
    (
        Role::RuleId,
        "rule_id",
        &[
            "detectorid",
            "detectionid",
            "analyticruleid",
            "relatedanalyticruleids",
            "kibanaalertruleruleid",
            "kibanaalertruleuuid",
            "signatureid",
        ],
    ),
    (
        Role::RuleName,
        "rule_name",
        &[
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
    ),
    (
        Role::Title,
        "title",
        &[
            "alertname",
            "incidenttitle",
            "incidentname",
            "ruletitle",
            "displayname",
        ],
    ),
    (
        Role::Severity,
        "severity",
        &[
            "alertseverity",
            "kibanaalertseverity",
            "signalruleseverity",
            "rulelevel",
        ],
    ),
    (
        Role::Source,
        "source",
        &[
            "alertsource",
            "servicesource",
            "detectionsource",
            "providername",
            "product",
            "vendor",
        ],
    ),
    (
        Role::Organization,
        "organization",
        &[
            "organisation",
            "org",
            "orgid",
            "organizationid",
            "organizationname",
            "customer",
            "tenant",
            "tenantid",
        ],
    ),
    (
        Role::CreatedAt,
        "created_at",
        &[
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
    ),
    (
        Role::Host,
        "host",
        &[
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
    ),
    (
        Role::User,
        "user",
        &[
            "username",
            "account",
            "accountname",
            "userprincipalname",
            "srcuser",
        ],
    ),
    (
        Role::ClosedBy,
        "closed_by",
        &[
            "resolvedby",
            "closinguser",
            "reviewer",
            "analyst",
            "kibanaalertworkflowuser",
        ],
    ),
    (
        Role::Reason,
        "reason",
        &[
            "classificationcomment",
            "classificationreason",
            "closingcomment",
            "closingreason",
            "closereason",
            "determination",
            "comment",
        ],
    ),
    (
        Role::Confidence,
        "confidence",
        &["agentconfidence", "probability"],
    ),
    (
        Role::Reasoning,
        "reasoning",
        &["justification", "rationale", "explanation"],
    ),
    (Role::Evidence, "evidence", &[]),
    (Role::Error, "error", &[]),
];

impl Role {
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// The column's place among this role's names; lower is better.
    pub(crate) fn rank(self, column_key: &str) -> Option<usize> {
        let (_, name, others) = NAMES[self as usize];
        let is_own_name = name
            .bytes()
            .filter(|byte| *byte != b'_')
            .eq(column_key.bytes());
        if is_own_name {
            Some(0)
        } else {
            others
                .iter()
                .position(|other| *other == column_key)
                .map(|at| at + 1)
        }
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
        NAMES
            .iter()
            .find(|(_, name, _)| fold(name) == fold(text))
            .map(|(role, ..)| *role)
            .ok_or_else(|| {
                let names: Vec<&str> = NAMES.iter().map(|(_, name, _)| *name).collect();
                Error::input(format!(
                    "{} is not a field; --map takes FIELD=COLUMN, with {}",
                    quoted(text),
                    names.join(", ")
                ))
            })
    }
}

/// A column's name as it is compared: folded, without a vendor's wrapper object or a "UTC" suffix.
pub(crate) fn column_key(name: &str) -> String {
    let unwrapped = ["properties.", "_source.", "result."]
        .iter()
        .find_map(|wrapper| name.strip_prefix(wrapper));
    let key = fold(unwrapped.unwrap_or(name));
    key.strip_suffix("utc").map_or(key.clone(), str::to_owned)
}

/// The user's `--map` choices. An empty column name means that no column has the role.
pub type ColumnMap = BTreeMap<Role, String>;

/// The roles that one kind of file has.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub required: &'static [Role],
    pub optional: &'static [Role],
}

impl Layout {
    pub fn has(&self, role: Role) -> bool {
        self.required.contains(&role) || self.optional.contains(&role)
    }

    fn roles(&self) -> impl Iterator<Item = Role> {
        NAMES
            .iter()
            .map(|(role, ..)| *role)
            .filter(|role| self.has(*role))
    }

    pub fn knows(&self, name: &str, map: &ColumnMap) -> bool {
        let key = column_key(name);
        self.roles().any(|role| role.rank(&key).is_some())
            || map.values().any(|column| fold(column) == fold(name))
    }
}

/// The column chosen for each role.
#[derive(Debug, Clone, Default)]
pub(crate) struct Columns(BTreeMap<Role, String>);

impl Columns {
    /// Gives each role that has no column yet the best of `names`.
    pub fn choose(&mut self, layout: Layout, map: &ColumnMap, names: &[String]) -> Result<()> {
        for (role, wanted) in map.iter().filter(|(role, _)| layout.has(**role)) {
            let loosely = || {
                names
                    .iter()
                    .find(|name| fold(name) == fold(wanted) && !fold(name).is_empty())
            };
            if let Some(name) = names.iter().find(|name| *name == wanted).or_else(loosely) {
                self.0.entry(*role).or_insert_with(|| name.clone());
            }
        }
        let keys: Vec<String> = names.iter().map(|name| column_key(name)).collect();
        for role in layout.roles() {
            if self.0.contains_key(&role) || map.contains_key(&role) {
                continue;
            }
            let free = names
                .iter()
                .zip(&keys)
                .filter(|(name, _)| !self.0.values().any(|taken| taken == *name));
            let mut ranked: Vec<(usize, &String)> = free
                .filter_map(|(name, key)| Some((role.rank(key)?, name)))
                .collect();
            ranked.sort_by_key(|(rank, _)| *rank);
            match ranked.as_slice() {
                [(first, a), (second, b), ..]
                    if first == second && matches!(role, Role::Disposition | Role::ClosedAt) =>
                {
                    return Err(Error::input(format!(
                        "both {} and {} could be {role}; choose with --map {role}=COLUMN",
                        quoted(a),
                        quoted(b)
                    )));
                }
                [(_, name), ..] => drop(self.0.insert(role, (*name).clone())),
                [] => {}
            }
        }
        Ok(())
    }

    pub fn assume(&mut self, role: Role, column: &str) {
        self.0.entry(role).or_insert_with(|| column.to_owned());
    }

    pub fn get(&self, role: Role) -> Option<&str> {
        self.0.get(&role).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Role, &str)> {
        self.0.iter().map(|(role, column)| (*role, column.as_str()))
    }

    /// Fails when a required role, or one that the user mapped, has no column.
    pub fn check(&self, layout: Layout, map: &ColumnMap, names: &[String]) -> Result<()> {
        let mapped = layout
            .roles()
            .filter(|role| map.get(role).is_some_and(|column| !column.is_empty()));
        match mapped
            .chain(layout.required.iter().copied())
            .find(|role| !self.0.contains_key(role))
        {
            Some(role) => Err(missing_column(role, map, names)),
            None => Ok(()),
        }
    }

    /// One line that says which column was read as what.
    pub fn describe(&self) -> String {
        let readings: Vec<String> = self
            .iter()
            .map(|(role, column)| format!("{role} from {}", quoted(column)))
            .collect();
        format!("reading {}", readings.join(", "))
    }
}

pub(crate) fn missing_column(role: Role, map: &ColumnMap, names: &[String]) -> Error {
    let mut listed: Vec<String> = names.iter().take(40).map(|name| quoted(name)).collect();
    if names.len() > listed.len() {
        listed.push(format!("and {} more", names.len() - listed.len()));
    }
    let cause = match map.get(&role) {
        Some(column) => format!("--map {role}={} names no column", quoted(column)),
        None => format!("no column for {role}; name it with --map {role}=COLUMN"),
    };
    Error::input(format!("{cause}. The columns are {}", listed.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_of_names_is_in_the_order_of_the_roles() {
        assert!(
            NAMES
                .iter()
                .enumerate()
                .all(|(index, (role, ..))| *role as usize == index)
        );
    }
}
