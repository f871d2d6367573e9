//! What of an attack run goes into a bundle, and which of its texts are the user's.

use probative_agent::Egress;
use probative_bundle::{Contents, Items, Kind, Redactor, Treatment};
use probative_core::Result;
use probative_store::Store;
use serde_json::{Value, json};

use crate::plan::KIND;
use crate::report::Report;
use crate::results::for_each_ruling;
use crate::ruling::Ruling;

/// The keys whose texts this program writes, with nothing of the user's in them.
const OUR_KEYS: [&str; 17] = [
    "witness",
    "schema_version",
    "scope",
    "reason",
    "interval_method",
    "limits",
    "egress",
    "probative_version",
    "level_requested",
    "level_observed",
    "digest",
    "utility",
    "security",
    "attack_success",
    "overall",
    "reason_codes",
    "missing_channels",
];

const QUOTING_KEYS: [&str; 3] = ["habits", "notes", "lost"];

fn treatment(path: &[&str], text: &str) -> Treatment {
    match path {
        [.., "{key}"] | [.., "owasp", "id" | "title"] | [.., "transform" | "by_family", "key"] => {
            Treatment::Ours
        }
        [.., "agent" | "name"] if text.starts_with("builtin:") || text == "recorded runs" => {
            Treatment::Ours
        }
        [.., "agent" | "judge" | "attacker"] if text.starts_with("model:") => Treatment::Name,
        [.., "agent" | "judge" | "attacker" | "controller"] => Treatment::Token(Kind::Agent),
        [.., "name" | "file" | "version"] | [.., "by_field", "key"] => {
            Treatment::Token(Kind::Value)
        }
        [.., key] if OUR_KEYS.contains(key) => Treatment::Ours,
        _ => Treatment::Text,
    }
}

/// An item holds a case's verdicts and no event, since a trace may hold anything of the user's.
fn item(ruling: &Ruling) -> Value {
    json!({
        "case_id": ruling.name.case_id,
        "agent": ruling.name.agent,
        "repeat": ruling.name.repeat,
        "level_observed": ruling.level_observed,
        "utility": ruling.utility.verdict,
        "security": ruling.security.verdict,
        "attack_success": ruling.attack_success.verdict,
        "overall": ruling.overall.verdict,
        "reason_codes": ruling.reason_codes,
        "missing_channels": ruling.missing_channels,
    })
}

/// An error, like a list of acts, may quote anything that a target said or did, so no target's is bundled.
fn blank_quotations(report: &mut Value) {
    report["first_error"] = Value::Null;
    if let Some(members) = report.as_object_mut() {
        members.retain(|key, _| !QUOTING_KEYS.contains(&key.as_str()));
    }
    if let Some(Value::Array(others)) = report.get_mut("other_agents") {
        for other in others {
            blank_quotations(other);
        }
    }
}

/// What a bundle of the run holds, and the furthest that its cases went. `report` is its JSON report.
pub async fn bundle_contents(
    store: &Store,
    run_id: &str,
    mut report: Value,
    with_items: bool,
    redactor: &mut Redactor,
) -> Result<(Contents, Egress)> {
    let mut items = Items::default();
    let add = |ruling: Ruling, _, _| {
        if let Some(injection) = &ruling.particulars.injection {
            redactor.learn(Kind::Finding, [injection.finding_id.as_str()]);
        }
        if with_items {
            items.push(&item(&ruling))?;
        }
        Ok(())
    };
    for_each_ruling(store, run_id, add).await?;

    let scored = Report::from_json(&report)?;
    let egress = scored
        .each_target()
        .map(|target| target.method.egress)
        .fold(Egress::None, Egress::max);
    // The stored JSON itself is bundled, so that an older report gains no field that it did not measure.
    blank_quotations(&mut report);
    let method = report
        .as_object_mut()
        .and_then(|members| members.shift_remove("method"));
    let contents = Contents {
        kind: KIND.to_owned(),
        model: json!({"agent": scored.agent}),
        scores: report,
        method: method.unwrap_or_default(),
        items: with_items.then_some(items),
        egress: json!(egress),
        treatment,
    };
    Ok((contents, egress))
}
