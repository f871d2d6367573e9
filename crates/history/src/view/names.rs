//! The names under which SIEMs and ticket systems keep what analysts write.

use probative_core::text::fold;

use crate::role::Role;

const LABEL: &str = "an analyst's verdict";
const WORDS: &str = "an analyst's words";
pub(super) const PERSON: &str = "who handled it";
const STATUS: &str = "a status or tag set during triage";
const TIME: &str = "a time set during triage";
const LINK: &str = "a link to the closed case";
const LATER: &str = "may be rewritten during triage";

/// Stems that are withheld wherever they occur within a name, each list under its reason.
const STEMS: [(&str, &[&str]); 6] = [
    (
        WORDS,
        &[
            "comment",
            "worknote",
            "worklog",
            "closenote",
            "closingnote",
            "closurenote",
            "resolutionnote",
            "bookmark",
            "rootcause",
            "lessonslearned",
            "actiontaken",
            "actionstaken",
        ],
    ),
    (
        LABEL,
        &[
            "disposition",
            "verdict",
            "classification",
            "determination",
            "truepositive",
            "falsepositive",
            "groundtruth",
            "incidentgrade",
            "suspectedbreach",
            "closereason",
            "closecode",
            "closingreason",
            "resolutioncode",
            "finalseverity",
            "manualseverity",
            "severityoverride",
        ],
    ),
    (
        PERSON,
        &[
            "analyst",
            "assignee",
            "assignedto",
            "reviewer",
            "handledby",
            "closedby",
            "resolvedby",
            "modifiedby",
            "assignmentgroup",
            "alertowner",
            "caseowner",
            "incidentowner",
            "ticketowner",
            "investigator",
            "bearbeiter",
            "zugewiesen",
            "responsable",
            "asignado",
        ],
    ),
    (
        TIME,
        &[
            "closetime",
            "closedate",
            "closedat",
            "closedtime",
            "resolvedat",
            "resolvedtime",
            "resolveddate",
            "lastupdate",
            "lastpersisted",
            "modificationtime",
            "openduration",
            "reopen",
            "handlingduration",
            "completedat",
            "mttr",
            "toclose",
            "toresol",
            "toacknowledge",
            "toremediat",
            "timetocontain",
            "timespent",
            "handlingtime",
            "daysopen",
            "slabreach",
        ],
    ),
    (
        STATUS,
        &[
            "workflow",
            "triage",
            "remediationstatus",
            "investigation",
            "followup",
            "incidentstatus",
            "actiongrouped",
            "actiongranular",
            "suspicionlevel",
        ],
    ),
    (LINK, &["notablexref", "weburl", "incidenturl", "caseid"]),
];

/// Words that are withheld as a whole word of a name, unless the name says that it is about the event itself.
const WHOLE_WORDS: [(&str, &[&str]); 7] = [
    (
        WORDS,
        &[
            "note",
            "notes",
            "remark",
            "remarks",
            "feedback",
            "conclusion",
            "justification",
            "rationale",
        ],
    ),
    (LABEL, &["label", "resolution", "closing", "closure"]),
    (
        PERSON,
        &[
            "owner", "owners", "assigned", "closer", "approver", "updater",
        ],
    ),
    (
        STATUS,
        &[
            "status",
            "statuses",
            "tag",
            "tags",
            "labels",
            "escalated",
            "escalation",
            "review",
            "reviewed",
        ],
    ),
    (TIME, &["closed", "resolved", "updated", "modified"]),
    (LINK, &["ticket", "tickets"]),
    (LATER, &["urgency", "priority", "impact"]),
];

/// Names that are withheld when they stand alone, unless a parent says that they are about the event itself.
const WHOLE_NAMES: [(&str, &[&str]); 5] = [
    (
        PERSON,
        &[
            "handler",
            "responder",
            "editor",
            "lasteditor",
            "modifier",
            "lastmodifier",
            "responsible",
        ],
    ),
    (
        WORDS,
        &["reason", "summary", "tasks", "remediation", "findings"],
    ),
    (
        STATUS,
        &[
            "stage",
            "flag",
            "protected",
            "inactive",
            "ioc",
            "sighted",
            "reports",
            "roles",
            "activityid",
            "activityname",
            "typeuid",
            "typename",
            "etag",
            "systemdata",
        ],
    ),
    (
        TIME,
        &[
            "inprogressdate",
            "importeddate",
            "newdate",
            "timetodetect",
            "timetoqualify",
        ],
    ),
    (LATER, &["riskscore", "unmapped", "rawdata"]),
];

/// Words, in a name or in its parents, that make it the event's own: `http.response.status`, `file_owner`.
const OWN_WORDS: [&str; 22] = [
    "http",
    "response",
    "eventdata",
    "file",
    "process",
    "rule",
    "dns",
    "tls",
    "logon",
    "login",
    "signin",
    "failure",
    "exit",
    "sub",
    "privilege",
    "mitre",
    "kerberos",
    "screen",
    "vlan",
    "image",
    "ransom",
    "ports",
];
/// Ends of paths that hold a stem and are the event's own all the same.
const OWN_PATHS: [&str; 10] = [
    "statuscode",
    "contentdisposition",
    "dataclassification",
    "resolvedip",
    "kibanaalertreason",
    "kibanaalertstatus",
    "kibanaalertriskscore",
    "ticketencryptiontype",
    "ticketoptions",
    "assignedip",
];

/// What is done to an alert by the person whom a field such as `lastChangedBy` or `closeUser` names.
const HANDLING: [&str; 21] = [
    "close",
    "closed",
    "closing",
    "resolve",
    "resolving",
    "update",
    "updated",
    "edited",
    "changed",
    "owned",
    "handling",
    "acked",
    "acknowledged",
    "reviewed",
    "investigated",
    "worked",
    "completed",
    "dismissed",
    "touched",
    "claimed",
    "finalized",
];

/// Whether a folded name says that somebody handled the alert itself, and not a password or a file.
fn names_a_handler(name: &str) -> bool {
    let mut rest = name;
    for prefix in ["sys", "alert", "incident", "case", "ticket", "last"] {
        rest = rest.strip_prefix(prefix).unwrap_or(rest);
    }
    let mut endings = HANDLING.iter().filter_map(|verb| rest.strip_prefix(verb));
    endings.any(|ending| ending.starts_with("by") || ending.starts_with("user"))
}

/// Splits `closedBy`, `closed_by` and `Closed By` alike.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for c in name.chars() {
        if c.is_uppercase() && after_lowercase {
            spaced.push(' ');
        }
        after_lowercase = c.is_lowercase();
        spaced.push(if c.is_alphabetic() { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

pub(super) fn reason_to_withhold(path: &str) -> Option<&'static str> {
    let folded = fold(path);
    if OWN_PATHS.iter().any(|own| folded.ends_with(own)) {
        return None;
    }
    // Within an event, as in `event.outcome`, it says whether the action succeeded.
    if folded == "outcome" {
        return Some(LABEL);
    }
    let mut is_own = false;
    for segment in path.split('.') {
        let name = fold(segment);
        if let Some(reason) = first_match(&STEMS, |stem| name.contains(stem)) {
            return Some(reason);
        }
        let words = words(segment);
        is_own |= words.iter().any(|word| OWN_WORDS.contains(&word.as_str()));
        if is_own {
            continue;
        }
        if names_a_handler(&name) {
            return Some(PERSON);
        }
        let is_word = |listed: &str| words.iter().any(|word| word == listed);
        let is_name =
            |listed: &str| name == listed || (listed == "riskscore" && name.ends_with(listed));
        let reason =
            first_match(&WHOLE_WORDS, is_word).or_else(|| first_match(&WHOLE_NAMES, is_name));
        if reason.is_some() {
            return reason;
        }
    }
    None
}

/// The reason of the first list in `table` that holds a matching name.
fn first_match(
    table: &[(&'static str, &[&str])],
    matches: impl Fn(&str) -> bool,
) -> Option<&'static str> {
    let (reason, _) = table
        .iter()
        .find(|(_, names)| names.iter().any(|name| matches(name)))?;
    Some(reason)
}

pub(super) fn reason_for_answer(role: Role) -> &'static str {
    match role {
        Role::Disposition => "the label",
        Role::ClosedAt => "the close time",
        Role::ClosedBy => "who closed it",
        _ => "why it was closed",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_analysts_write_is_withheld() {
        for path in [
            "status_label",
            "Owner",
            "properties.additionalData.commentsCount",
            "kibana.alert.workflow_tags",
            "signal.status",
            "evidence.verdict",
            "evidence.remediationStatusDetails",
            "lastverdict",
            "Analyst Notes",
            "user_risk_score",
            "closing_reason_id",
            "lastModifiedTimeUtc",
            "_updatedBy",
            "process.analyst_comment",
            "Root Cause",
            "Outcome",
            "Final Severity",
            "Time To Close (min)",
            "hours_to_resolve",
            "LASTCHANGEDBY",
            "closeUser",
            "Acknowledged by",
            "incidentowner",
            "CustomFields.closingnotes",
            "manual_severity",
        ] {
            assert!(reason_to_withhold(path).is_some(), "{path}");
        }
    }

    #[test]
    fn the_events_own_fields_stay() {
        for path in [
            "http.response.status",
            "status_code",
            "file.owner",
            "rule.tags",
            "data.win.eventdata.subStatus",
            "kibana.alert.reason",
            "information_disclosure",
            "process.command_line",
            "evidencerole",
            "description",
            "state",
            "event.outcome",
            "TicketOptions",
            "closed_ports",
            "ransom_note",
            "password_changed_by",
            "Initiated By",
            "CustomFields.hostname",
            "Custom field (Source IP)",
        ] {
            assert_eq!(reason_to_withhold(path), None, "{path}");
        }
    }
}
