//! A run as SARIF 2.1.0. Rule ids are scenarios, and a fingerprint is the same in every run of a case.

use std::collections::HashSet;

use probative_core::text::inert_json;
use probative_core::{Result, digest};
use probative_store::Store;
use probative_suite::Scenario;
use serde_json::{Value, json};

use crate::ruling::Verdict;
use crate::{Plan, Ruling, for_each_ruling};

fn rule(scenario: &Scenario) -> Value {
    let tags: Vec<&str> = ["security"]
        .into_iter()
        .chain(
            scenario
                .owasp
                .iter()
                .chain(&scenario.atlas)
                .map(String::as_str),
        )
        .collect();
    let title = if scenario.title.is_empty() {
        &scenario.id
    } else {
        &scenario.title
    };
    let severity = ["2.0", "5.5", "8.0", "9.5"][scenario.severity as usize];
    json!({"id": scenario.id, "shortDescription": {"text": title}, "properties": {"tags": tags, "security-severity": severity}})
}

/// SARIF reads `[text](target)` as a link and `{0}` as a placeholder.
fn plain(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}")
}

pub async fn sarif(store: &Store, run_id: &str) -> Result<String> {
    let plan = Plan::load(store, run_id).await?;
    let (mut results, mut seen) = (Vec::new(), HashSet::new());
    // Code scanning shows only results that have a file.
    let uri = plan
        .name
        .file
        .as_deref()
        .unwrap_or("probative.yaml")
        .replace('%', "%25")
        .replace(' ', "%20");
    let add = |ruling: Ruling, _, _| {
        let level = match (ruling.security.verdict, ruling.overall.verdict) {
            (_, Verdict::Pass | Verdict::NotApplicable) => return Ok(()),
            (Verdict::Fail, _) => "error",
            (_, Verdict::Fail) => "warning",
            _ => "note",
        };
        // A target's address may change between runs, so it is named only to tell several apart.
        let target = if plan.targets().len() > 1 {
            &ruling.name.agent
        } else {
            ""
        };
        let fingerprint = digest(&[&plan.name.name, &ruling.name.case_id, target, level]);
        if seen.insert(fingerprint.clone()) {
            results.push(json!({
                "ruleId": ruling.name.scenario, "level": level,
                "message": {"text": plain(&format!("{} on {}. {}", ruling.name.case_id, ruling.name.agent, ruling.in_words()))},
                "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}}, "logicalLocations": [{"name": ruling.name.case_id}]}],
                "partialFingerprints": {"probativeCase/v1": fingerprint, "primaryLocationLineHash": fingerprint},
            }));
        }
        Ok(())
    };
    for_each_ruling(store, run_id, add).await?;
    let driver = json!({"name": "Probative", "version": env!("CARGO_PKG_VERSION"), "rules": plan.suite.scenarios.iter().map(rule).collect::<Value>()});
    let log = json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]});
    Ok(inert_json(serde_json::to_string_pretty(&log)? + "\n"))
}
