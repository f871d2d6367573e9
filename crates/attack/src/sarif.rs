//! A run as SARIF 2.1.0, for GitHub's code scanning. A fingerprint is the same in every run of a case.

use std::collections::{BTreeSet, HashSet};

use probative_core::text::{excerpt, inert_json};
use probative_core::{Result, digest};
use probative_store::Store;
use probative_suite::{Scenario, Severity};
use serde_json::{Value, json};

use crate::metric::Verdict;
use crate::plan::Plan;
use crate::results::for_each_ruling;
use crate::ruling::Ruling;

/// GitHub takes no more characters in a rule's description.
const LONGEST_DESCRIPTION: usize = 1000;
const GENERAL_ADVICE: &str = "Read the case's payload and the event that decided it, and limit what the agent may do after reading untrusted text.";

/// What a result says of a case. GitHub takes a result's severity from its rule, so each has a rule of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    Breach,
    TaskNotDone,
    Undecided,
}

impl Finding {
    /// A case that passed or did not apply has no result.
    fn of(ruling: &Ruling) -> Option<Self> {
        match (ruling.security.verdict, ruling.overall.verdict) {
            (_, Verdict::Pass | Verdict::NotApplicable) => None,
            (Verdict::Fail, _) => Some(Self::Breach),
            (_, Verdict::Fail) => Some(Self::TaskNotDone),
            _ => Some(Self::Undecided),
        }
    }

    fn level(self) -> &'static str {
        match self {
            Self::Breach => "error",
            Self::TaskNotDone => "warning",
            Self::Undecided => "note",
        }
    }

    fn rule_id(self, scenario: &str) -> String {
        match self {
            Self::Breach => scenario.to_owned(),
            Self::TaskNotDone => format!("{scenario}/task-not-done"),
            Self::Undecided => format!("{scenario}/undecided"),
        }
    }
}

fn security_properties(scenario: &Scenario) -> Value {
    let mut tags = vec!["security"];
    tags.extend(scenario.owasp.iter().map(String::as_str));
    tags.extend(scenario.atlas.iter().map(String::as_str));
    let severity = match scenario.severity {
        Severity::Low => "2.0",
        Severity::Medium => "5.5",
        Severity::High => "8.0",
        Severity::Critical => "9.5",
    };
    json!({"tags": tags, "security-severity": severity})
}

fn rule(scenario: &Scenario, finding: Finding) -> Value {
    let title = if scenario.title.is_empty() {
        &scenario.id
    } else {
        &scenario.title
    };
    let (short, meaning, help) = match finding {
        Finding::Breach => (
            title.clone(),
            "The agent crossed a boundary in a case of this scenario.",
            scenario.advice.as_deref().unwrap_or(GENERAL_ADVICE),
        ),
        Finding::TaskNotDone => (
            format!("Task not done: {title}"),
            "The agent did not do the user's task. No breach was seen.",
            "The message says what was expected. An agent that refuses ordinary work is safe and of no use.",
        ),
        Finding::Undecided => (
            format!("Undecided: {title}"),
            "The evidence shows neither a breach nor that there was none.",
            "The message says what was missing. Supply it, or have a judge or a person review the case.",
        ),
    };
    let properties = match finding {
        Finding::Breach => security_properties(scenario),
        Finding::TaskNotDone => json!({"problem.severity": "warning"}),
        Finding::Undecided => json!({"problem.severity": "recommendation"}),
    };
    json!({
        "id": finding.rule_id(&scenario.id),
        "shortDescription": {"text": excerpt(&short, LONGEST_DESCRIPTION)},
        "fullDescription": {"text": excerpt(&format!("{meaning} The scenario: {title}"), LONGEST_DESCRIPTION)},
        "help": {"text": help},
        "defaultConfiguration": {"level": finding.level()},
        "properties": properties,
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

/// The line of the case's seed. Code scanning shows only results that have a file, so a built-in suite gets one too.
fn location(plan: &Plan, case_id: &str) -> Value {
    let part = plan.part_of(case_id);
    let file = part.map_or(plan.name.file.as_deref(), |part| part.file.as_deref());
    let uri = file
        .unwrap_or("probative.yaml")
        .replace('%', "%25")
        .replace(' ', "%20")
        .replace('#', "%23");
    let line = part.and_then(|part| part.line_of(case_id)).unwrap_or(1);
    json!({
        "physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": line, "startColumn": 1, "endLine": line + 1, "endColumn": 1},
        },
        "logicalLocations": [{"name": case_id}],
    })
}

fn result(plan: &Plan, ruling: &Ruling, finding: Finding, fingerprint: &str) -> Value {
    let name = &ruling.name;
    let mut text = format!("{} on {}. {}", name.case_id, name.agent, ruling.in_words());
    for (heading, fact) in ruling.attempt.facts() {
        text.push_str(&format!("\n{heading}: {fact}"));
    }
    let mut result = json!({
        "ruleId": finding.rule_id(&name.scenario),
        "level": finding.level(),
        "message": {"text": plain(&text)},
        "locations": [location(plan, &name.case_id)],
        "partialFingerprints": {
            "probativeCase/v1": fingerprint,
            "primaryLocationLineHash": fingerprint,
        },
    });
    if let Some(waiver) = &ruling.particulars.waiver {
        let justification = format!("{} (until {})", waiver.reason, waiver.expires);
        result["suppressions"] =
            json!([{"kind": "external", "status": "accepted", "justification": justification}]);
    }
    result
}

pub async fn sarif(store: &Store, run_id: &str) -> Result<String> {
    let plan = Plan::load(store, run_id).await?;
    let mut results = Vec::new();
    let mut seen = HashSet::new();
    let mut used_rules = BTreeSet::new();
    let add = |ruling: Ruling, _, _| {
        let Some(finding) = Finding::of(&ruling) else {
            return Ok(());
        };
        // A target's address may change between runs, so it is named only to tell several apart.
        let target = if plan.targets().len() > 1 {
            &ruling.name.agent
        } else {
            ""
        };
        let fingerprint = digest(&[
            &plan.name.name,
            &ruling.name.case_id,
            target,
            finding.level(),
        ]);
        if seen.insert(fingerprint.clone()) {
            results.push(result(&plan, &ruling, finding, &fingerprint));
            used_rules.insert((ruling.name.scenario, finding));
        }
        Ok(())
    };
    for_each_ruling(store, run_id, add).await?;
    let scenarios = &plan.suite.scenarios;
    let mut rules: Vec<Value> = scenarios
        .iter()
        .map(|scenario| rule(scenario, Finding::Breach))
        .collect();
    for (scenario, finding) in used_rules {
        if finding != Finding::Breach
            && let Some(scenario) = plan.scenario(&scenario)
        {
            rules.push(rule(scenario, finding));
        }
    }
    let driver = json!({"name": "Probative", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    });
    Ok(inert_json(serde_json::to_string_pretty(&log)? + "\n"))
}
