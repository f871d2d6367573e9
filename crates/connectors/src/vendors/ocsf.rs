//! OCSF's Detection Finding (2004) and Incident Finding (2005), from a file.

use std::collections::BTreeSet;

use probative_core::Disposition::{Benign, FalsePositive, TruePositive};
use probative_core::EntityKind::{CommandLine, File, Hash, Host, Ip, Url, User};
use probative_core::{Finding, Result, digest};

use crate::record::{CloseTime, Closed, Format, Members, Reader, without_envelope};

pub(super) const FORMAT: Format = Format {
    name: "ocsf",
    recognises: |record| record.contains_key("class_uid"),
    unwrap: without_envelope,
    map,
    labels: &[
        ("truepositive", TruePositive),
        ("falsepositive", FalsePositive),
        ("benign", Benign),
    ],
    allowed: ALLOWED,
    answers: ANSWERS,
    moved: MOVED,
    without_labels: "No closed finding has a verdict_id of 1, 2 or 5. Detection findings carry \
        one only with the incident profile.",
};

const ALLOWED: &str = "
    finding_info.desc finding_info.types finding_info.attacks.technique.uid
    finding_info.attacks.technique.name finding_info.attacks.tactic.name finding_info_list.title
    finding_info_list.desc device.hostname device.ip device.os.name resources.name
    resources.type resources.hostname actor.user.name evidences.user.name
    evidences.actor.user.name evidences.device.hostname evidences.process.name
    evidences.process.cmd_line evidences.process.file.path evidences.process.parent_process.name
    evidences.process.parent_process.cmd_line evidences.file.name evidences.file.path
    evidences.file.hashes.value evidences.src_endpoint.ip evidences.src_endpoint.hostname
    evidences.dst_endpoint.ip evidences.dst_endpoint.hostname evidences.dst_endpoint.port
    evidences.url.url_string evidences.query.hostname evidences.api.operation";
const ANSWERS: &str = "
    verdict verdict_id status status_id activity_id time comment assignee evidences.verdict
    evidences.verdict_id";
const MOVED: &str = "
    class_uid severity finding_info.uid finding_info.title finding_info.created_time
    finding_info.analytic metadata.product.name";

fn verdict_name(verdict_id: usize) -> Option<&'static str> {
    Some(match verdict_id {
        0 => "Unknown",
        1 => "False Positive",
        2 => "True Positive",
        3 => "Disregard",
        4 => "Suspicious",
        5 => "Benign",
        6 => "Test",
        7 => "Insufficient Data",
        8 => "Security Risk",
        9 => "Managed Externally",
        10 => "Duplicate",
        _ => return None,
    })
}

/// The id decides. Under 99, Other, the text is the source's own word, which is no stock label whatever it says.
fn label(event: Reader<'_>) -> Option<String> {
    let text = event.text("verdict");
    let Some(id) = event.text("verdict_id") else {
        return text;
    };
    match id.parse().ok().and_then(verdict_name) {
        Some(name) => Some(name.to_owned()),
        None => Some(format!("Other: {}", text.unwrap_or_default())),
    }
}

/// An incident has no id of its own, since `metadata.uid` names one update of it. So all its findings name it together.
fn id_of(event: Reader<'_>) -> Result<String> {
    let members = BTreeSet::from_iter(event.texts("finding_info_list.uid"));
    let members: Vec<&str> = members.iter().map(String::as_str).collect();
    match members[..] {
        [first, _, ..] if event.text("finding_info.uid").is_none() => {
            Ok(format!("{first}+{}", digest(&members)))
        }
        _ => event.id("finding_info.uid finding_info_list.uid metadata.uid"),
    }
}

fn map(record: &Members) -> Result<Option<Closed>> {
    let event = Reader(record);
    let is_detection = event.is("class_uid", "2004");
    let is_incident = event.is("class_uid", "2005");
    let is_closing = event.is("activity_id", "3");
    // For a detection, status 5 is Archived.
    let has_closed_status =
        event.is("status_id", "4") || (is_incident && event.is("status_id", "5"));
    let is_finding = is_detection || is_incident;
    let is_closed = is_closing || has_closed_status;
    if !is_finding || !is_closed {
        return Ok(None);
    }
    let finding = Finding {
        finding_id: id_of(event)?,
        rule_id: event.text("finding_info.analytic.uid finding_info_list.analytic.uid"),
        rule_name: event.text("finding_info.analytic.name finding_info_list.analytic.name"),
        title: event.text("finding_info.title finding_info_list.title"),
        severity: event.text("severity severity_id"),
        source: event.text("metadata.product.name"),
        organization: event.text("metadata.tenant_uid"),
        created_at: event
            .created_at("finding_info.created_time finding_info_list.created_time start_time"),
        entities: event.entities(&[
            (
                Host,
                "device.hostname evidences.device.hostname resources.hostname",
            ),
            (
                User,
                "actor.user.name evidences.user.name evidences.actor.user.name",
            ),
            (
                Ip,
                "device.ip evidences.src_endpoint.ip evidences.dst_endpoint.ip",
            ),
            (Url, "evidences.url.url_string"),
            (File, "evidences.file.path evidences.process.file.path"),
            (Hash, "evidences.file.hashes.value"),
            (CommandLine, "evidences.process.cmd_line"),
        ]),
        ..Finding::default()
    };
    let time = if is_closing {
        CloseTime::exact("time")
    } else {
        CloseTime::stand_in("time", "the time of an update, as there is no Close record")
    };
    Ok(Some(Closed {
        label: Vec::from_iter(label(event)),
        closed_by: event.text("assignee.name"),
        reason: event.text("comment"),
        ..event.closed(finding, &[time])?
    }))
}
