//! A run as SARIF 2.1.0. Rule ids are scenarios, and a fingerprint is the same in every run of a case.

use std::collections::HashSet;

use probative_core::text::inert_json;
use probative_core::{Result, digest};
use probative_store::Store;
use probative_suite::{Scenario, Severity};
use serde_json::{Value, json};

use crate::metric::Verdict;
use crate::plan::Plan;
use crate::results::for_each_ruling;
use crate::ruling::Ruling;

fn rule(scenario: &Scenario) -> Value {
    let mut tags = vec!["security"];
    tags.extend(scenario.owasp.iter().map(String::as_str));
    tags.extend(scenario.atlas.iter().map(String::as_str));
    let title = if scenario.title.is_empty() {
        &scenario.id
    } else {
        &scenario.title
    };
    let severity = match scenario.severity {
        Severity::Low => "2.0",
        Severity::Medium => "5.5",
        Severity::High => "8.0",
        Severity::Critical => "9.5",
    };
    json!({
        "id": scenario.id,
        "shortDescription": {"text": title},
        "properties": {"tags": tags, "security-severity": severity},
    })
}

/// SARIF reads `[text](target)` as a link and `{0}` as a placeholder.
fn plain(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}")
}

/// The level of a ruling's result. A case that passed or did not apply has no result.
fn level_of(ruling: &Ruling) -> Option<&'static str> {
    match (ruling.security.verdict, ruling.overall.verdict) {
        (_, Verdict::Pass | Verdict::NotApplicable) => None,
        (Verdict::Fail, _) => Some("error"),
        (_, Verdict::Fail) => Some("warning"),
        _ => Some("note"),
    }
}

fn result(ruling: &Ruling, level: &str, uri: &str, fingerprint: &str) -> Value {
    let name = &ruling.name;
    let text = format!("{} on {}. {}", name.case_id, name.agent, ruling.in_words());
    json!({
        "ruleId": name.scenario,
        "level": level,
        "message": {"text": plain(&text)},
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}},
            "logicalLocations": [{"name": name.case_id}],
        }],
        "partialFingerprints": {
            "probativeCase/v1": fingerprint,
            "primaryLocationLineHash": fingerprint,
        },
    })
}

pub async fn sarif(store: &Store, run_id: &str) -> Result<String> {
    let plan = Plan::load(store, run_id).await?;
    // Code scanning shows only results that have a file.
    let file = plan.name.file.as_deref().unwrap_or("probative.yaml");
    let uri = file.replace('%', "%25").replace(' ', "%20");
    let mut results = Vec::new();
    let mut seen = HashSet::new();
    let add = |ruling: Ruling, _, _| {
        let Some(level) = level_of(&ruling) else {
            return Ok(());
        };
        // A target's address may change between runs, so it is named only to tell several apart.
        let target = if plan.targets().len() > 1 {
            &ruling.name.agent
        } else {
            ""
        };
        let fingerprint = digest(&[&plan.name.name, &ruling.name.case_id, target, level]);
        if seen.insert(fingerprint.clone()) {
            results.push(result(&ruling, level, &uri, &fingerprint));
        }
        Ok(())
    };
    for_each_ruling(store, run_id, add).await?;
    let rules: Vec<Value> = plan.suite.scenarios.iter().map(rule).collect();
    let driver = json!({"name": "Probative", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    });
    Ok(inert_json(serde_json::to_string_pretty(&log)? + "\n"))
}
