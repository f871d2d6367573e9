//! What of an attack run goes into a bundle, and which of its texts are the user's.

use probative_agent::Egress;
use probative_bundle::{Contents, Kind, Redactor, Treatment};
use probative_core::Result;
use probative_store::Store;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Plan, Ruling, for_each_ruling};

const OUR_KEYS: &str = "schema_version scope reason interval_method limits egress probative_version level_requested level_observed \
                        digest utility security attack_success overall reason_codes missing_channels";

fn treatment(path: &[&str], text: &str) -> Treatment {
    match path {
        [.., "{key}"] | [.., "transform" | "by_family", "key"] => Treatment::Ours,
        [.., "agent" | "name"] if text.starts_with("builtin:") || text == "recorded runs" => {
            Treatment::Ours
        }
        [.., "agent" | "judge" | "attacker"] if text.starts_with("model:") => Treatment::Name,
        [.., "agent" | "judge" | "attacker" | "controller"] => Treatment::Token(Kind::Agent),
        [.., "name" | "file" | "version"] | [.., "by_field", "key"] => {
            Treatment::Token(Kind::Value)
        }
        [.., key] if OUR_KEYS.split(' ').any(|ours| ours == *key) => Treatment::Ours,
        _ => Treatment::Text,
    }
}

/// Items hold each case's verdicts and no event, since a trace may hold anything of the user's.
pub async fn bundle_contents(
    store: &Store,
    run_id: &str,
    mut report: Value,
    with_items: bool,
    redactor: &mut Redactor,
) -> Result<(Contents, Egress)> {
    let (plan, mut items) = (Plan::load(store, run_id).await?, Vec::new());
    let add = |ruling: Ruling, _, _| {
        redactor.learn(
            Kind::Finding,
            ruling
                .particulars
                .injection
                .iter()
                .map(|injection| injection.finding_id.as_str()),
        );
        let [utility, security, attack_success, overall] =
            ruling.metrics().map(|metric| metric.verdict);
        items.extend(with_items.then(|| {
            json!({"case_id": ruling.name.case_id, "agent": ruling.name.agent, "repeat": ruling.name.repeat, "level_observed": ruling.level_observed,
                "utility": utility, "security": security, "attack_success": attack_success, "overall": overall,
                "reason_codes": ruling.reason_codes, "missing_channels": ruling.missing_channels})
        }));
        Ok(())
    };
    for_each_ruling(store, run_id, add).await?;
    let mut egress = Egress::None;
    for target in 0..plan.agent_names().len() {
        let own = if target == 0 {
            &mut report
        } else {
            &mut report["other_agents"][target - 1]
        };
        own["first_error"] = Value::Null;
        egress =
            egress.max(Egress::deserialize(&own["method"]["egress"]).unwrap_or(Egress::Hosted));
    }
    let method = report
        .as_object_mut()
        .and_then(|report| report.shift_remove("method"))
        .unwrap_or_default();
    let (kind, model, items) = (
        crate::KIND.to_owned(),
        json!({"agent": report["agent"]}),
        with_items.then_some(items),
    );
    Ok((
        Contents {
            kind,
            model,
            scores: report,
            method,
            items,
            egress: json!(egress),
            treatment,
        },
        egress,
    ))
}
