//! What of a run goes into a bundle, and which of its texts are the user's.

use probative_agent::Egress;
use probative_bundle::{Contents, Kind, Redactor, Treatment};
use probative_core::text::{fold, scalar};
use probative_core::{Disposition, Result, for_each_leaf};
use probative_store::Store;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{ExportedDecision, for_each_decision};

/// Words that every site has, and so that tell nothing of this one.
const COMMON_WORDS: &str = "abstained errored needsreview other unknown undetermined unassigned duplicate duplicated indeterminate \
                            suspicious informational info low medium high critical";
/// Keys whose texts this program writes. `reason` is a figure's, or a withheld field's.
const OUR_KEYS: &str = "schema_version reason interval_method limits egress probative_version constant_answer kind since until cut \
                        first_closed_at last_closed_at conclusion warnings disposition verdict verdicts tier";

fn treatment(path: &[&str], text: &str) -> Treatment {
    let is_common = || {
        COMMON_WORDS.split(' ').any(|word| word == fold(text))
            || Disposition::ALL.iter().any(|label| label.name() == text)
    };
    match path {
        [.., "unmapped_labels", "{key}"] | [.., "confusion_matrix", _, "{key}"] if !is_common() => {
            Treatment::Token(Kind::Label)
        }
        [.., "{key}"]
        | [.., "slices", "week" | "tier" | "rule_in_training", "key"]
        | [.., "better" | "worse", "first" | "second"] => Treatment::Ours,
        [.., "severity", "key"] if is_common() || text.parse::<u8>().is_ok() => Treatment::Ours,
        [.., "severity", "key"] => Treatment::Token(Kind::Label),
        [.., "source", "key"] => Treatment::Token(Kind::Source),
        [.., "organization", "key"] => Treatment::Token(Kind::Organization),
        [.., "rule", "key" | "name"] | [.., "rule" | "rule_name"] => Treatment::Token(Kind::Rule),
        [.., "finding_id"] => Treatment::Token(Kind::Finding),
        [.., "agent" | "name"] if text.starts_with("builtin:") || text == "recorded verdicts" => {
            Treatment::Ours
        }
        [.., "agent" | "name"] if !text.starts_with("model:") => Treatment::Token(Kind::Agent),
        [.., "agent" | "name" | "models"] => Treatment::Name,
        [.., key] if OUR_KEYS.split(' ').any(|ours| ours == *key) => Treatment::Ours,
        _ => Treatment::Text,
    }
}

/// Hosts and users are told by the name of the field that holds them.
fn kind_of_field(path: &str) -> Option<Kind> {
    let mut names = path.rsplit('.').map(fold);
    let (last, parent) = (names.next()?, names.next().unwrap_or_default());
    let name = if ["name", "id"].contains(&last.as_str()) {
        &parent
    } else {
        &last
    };
    let holds = |words: &str| words.split(' ').any(|word| name.contains(word));
    if holds("useragent category type count port") && !holds("account") {
        None
    } else if holds("host computer device machine workstation")
        || ["agent", "dest", "src", "dvc"].contains(&name.as_str())
    {
        Some(Kind::Host)
    } else if holds("user account upn mailbox") {
        Some(Kind::User)
    } else {
        (parent == "entities").then_some(Kind::Value)
    }
}

fn learn(redactor: &mut Redactor, decision: &ExportedDecision) {
    redactor.learn(Kind::Finding, [decision.finding_id.as_str()]);
    redactor.learn(
        Kind::Rule,
        [&decision.rule_id, &decision.rule_name, &decision.title]
            .into_iter()
            .filter_map(Option::as_deref),
    );
    redactor.learn(Kind::Source, decision.source.as_deref());
    redactor.learn(Kind::Organization, decision.organization.as_deref());
    redactor.learn(Kind::User, decision.closed_by.as_deref());
    let results = decision
        .tool_calls
        .iter()
        .flat_map(|call| [&call.arguments, &call.result]);
    for members in [&decision.evidence]
        .into_iter()
        .chain(results)
        .filter_map(Value::as_object)
    {
        for_each_leaf(members, &mut |path, leaf| {
            if let Some((kind, name)) = kind_of_field(path).zip(scalar(leaf)) {
                redactor.learn(kind, [name.as_str()]);
            }
        });
    }
}

/// Drops the lists of findings from a report. With items, the examples of invented indicators and errors stay.
fn keep_aggregates(report: &mut Value, with_items: bool) {
    let mut lists = vec![
        ("/auto_close", "missed_attacks"),
        ("/consistency", "contradictions"),
        ("", "better"),
        ("", "worse"),
    ];
    lists.extend(
        [("/hallucination", "examples"), ("", "errors")]
            .into_iter()
            .filter(|_| !with_items),
    );
    for (parent, list) in lists {
        report
            .pointer_mut(parent)
            .and_then(Value::as_object_mut)
            .and_then(|parent| parent.shift_remove(list));
    }
    // A path's earlier parts may be keys of the user's data, such as hosts.
    for withheld in report
        .pointer_mut("/method/source/withheld")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        withheld["field"] = withheld["field"]
            .as_str()
            .and_then(|path| path.rsplit('.').next())
            .into();
    }
    for nested in ["other_agents", "comparisons"] {
        report
            .get_mut(nested)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(|report| keep_aggregates(report, with_items));
    }
}

/// Teaches `redactor` the run's identifiers. Returns the contents, and the furthest that any agent's calls went.
pub async fn bundle_contents(
    store: &Store,
    run: &probative_store::Run,
    mut report: Value,
    with_items: bool,
    redactor: &mut Redactor,
) -> Result<(Contents, Egress)> {
    let mut items = Vec::new();
    let visit = |decision: ExportedDecision| {
        learn(redactor, &decision);
        if with_items {
            let ExportedDecision {
                finding_id,
                agent,
                repeat,
                rule_id,
                disposition,
                verdict,
                confidence,
                tier,
                reasoning,
                error,
                ..
            } = decision;
            items.push(json!({"finding_id": finding_id, "agent": agent, "repeat": repeat, "rule": rule_id, "disposition": disposition,
                "verdict": verdict, "confidence": confidence, "tier": tier, "reasoning": reasoning, "error": error}));
        }
        Ok(())
    };
    for_each_decision(store, &run.id, visit).await?;
    for rule in report["labels"]["tuning_candidates"]
        .as_array()
        .into_iter()
        .flatten()
    {
        redactor.learn(
            Kind::Rule,
            [&rule["rule"], &rule["rule_name"]]
                .into_iter()
                .filter_map(Value::as_str),
        );
    }
    let reports = [&report]
        .into_iter()
        .chain(report["other_agents"].as_array().into_iter().flatten());
    let egress = reports
        .map(|report| Egress::deserialize(&report["method"]["egress"]).unwrap_or(Egress::Hosted))
        .fold(Egress::None, Egress::max);

    keep_aggregates(&mut report, with_items);
    let method = report
        .as_object_mut()
        .and_then(|report| report.shift_remove("method"))
        .unwrap_or_default();
    let model = json!({"agent": report["agent"], "models": report["cost"]["models"]});
    let contents = Contents {
        kind: run.kind.clone(),
        model,
        scores: report,
        method,
        items: with_items.then_some(items),
        egress: json!(egress),
        treatment,
    };
    Ok((contents, egress))
}
