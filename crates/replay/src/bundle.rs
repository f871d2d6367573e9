//! What of a run goes into a bundle, and which of its texts are the user's.

use probative_agent::Egress;
use probative_bundle::{Contents, Items, Kind, Redactor, Treatment};
use probative_core::text::{fold, scalar};
use probative_core::{Disposition, Label, Result, Verdict, for_each_leaf};
use probative_store::{Run, Store};
use probative_triage::Tier;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::export::{ExportedDecision, for_each_decision};
use crate::stored::StoredReport;

/// Words that every site has, and so that tell nothing of this one.
const COMMON_WORDS: &str = "abstained errored needsreview other unknown undetermined unassigned \
    duplicate duplicated indeterminate suspicious informational info low medium high critical";
/// Keys whose texts this program writes. `reason` is a figure's, or a withheld field's.
const OUR_KEYS: &str = "schema_version reason interval_method limits egress probative_version \
    constant_answer kind since until cut first_closed_at last_closed_at conclusion warnings \
    disposition verdict verdicts tier";

/// One decision, as a bundle with items holds it.
#[derive(Serialize)]
struct Item {
    finding_id: String,
    agent: String,
    repeat: u32,
    rule: Option<String>,
    disposition: Label,
    verdict: Option<Verdict>,
    confidence: Option<f64>,
    tier: Tier,
    reasoning: Option<String>,
    error: Option<String>,
}

impl From<ExportedDecision> for Item {
    fn from(decision: ExportedDecision) -> Self {
        Self {
            finding_id: decision.finding_id,
            agent: decision.agent,
            repeat: decision.repeat,
            rule: decision.rule_id,
            disposition: decision.disposition,
            verdict: decision.verdict,
            confidence: decision.confidence,
            tier: decision.tier,
            reasoning: decision.reasoning,
            error: decision.error,
        }
    }
}

/// How the redactor is to treat a text, given the keys that lead to it.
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
    let last = names.next()?;
    let parent = names.next().unwrap_or_default();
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
    learn_fields(redactor, &decision.evidence);
    for call in &decision.tool_calls {
        learn_fields(redactor, &call.arguments);
        learn_fields(redactor, &call.result);
    }
}

fn learn_fields(redactor: &mut Redactor, value: &Value) {
    if let Some(members) = value.as_object() {
        for_each_leaf(members, &mut |path, leaf| {
            if let Some((kind, name)) = kind_of_field(path).zip(scalar(leaf)) {
                redactor.learn(kind, [name.as_str()]);
            }
        });
    }
}

/// Removes and returns the member `key` of the object at `pointer`.
fn remove(report: &mut Value, pointer: &str, key: &str) -> Option<Value> {
    report
        .pointer_mut(pointer)?
        .as_object_mut()?
        .shift_remove(key)
}

fn list_at<'a>(report: &'a mut Value, pointer: &str) -> &'a mut [Value] {
    match report.pointer_mut(pointer) {
        Some(Value::Array(items)) => items,
        _ => &mut [],
    }
}

/// Drops the lists of findings from a report. With items, the examples of invented indicators and errors stay.
///
/// It edits the JSON in place, because a bundle must hold the report as it was stored, whichever version wrote it.
fn keep_aggregates(report: &mut Value, with_items: bool) {
    remove(report, "/auto_close", "missed_attacks");
    remove(report, "/consistency", "contradictions");
    if !with_items {
        remove(report, "/hallucination", "examples");
        remove(report, "", "errors");
    }
    // A path's earlier parts may be keys of the user's data, such as hosts.
    for withheld in list_at(report, "/method/source/withheld") {
        if let Some(Value::String(path)) = withheld.get_mut("field")
            && let Some((_, last)) = path.rsplit_once('.')
        {
            *path = last.to_owned();
        }
    }
    for comparison in list_at(report, "/comparisons") {
        remove(comparison, "", "better");
        remove(comparison, "", "worse");
    }
    for other in list_at(report, "/other_agents") {
        keep_aggregates(other, with_items);
    }
}

/// Teaches `redactor` the run's identifiers. Returns the contents, and the furthest that any agent's calls went.
pub async fn bundle_contents(
    store: &Store,
    run: &Run,
    mut report: Value,
    with_items: bool,
    redactor: &mut Redactor,
) -> Result<(Contents, Egress)> {
    let mut items = Items::default();
    let visit = |decision: ExportedDecision| {
        learn(redactor, &decision);
        if with_items {
            items.push(&Item::from(decision))?;
        }
        Ok(())
    };
    for_each_decision(store, &run.id, visit).await?;

    let stored = StoredReport::deserialize(&report)?;
    for candidate in &stored.labels.tuning_candidates {
        redactor.learn(Kind::Rule, [candidate.rule.as_str()]);
        redactor.learn(Kind::Rule, candidate.rule_name.as_deref());
    }
    let egress = stored
        .by_agent()
        .map(|report| report.method.egress)
        .fold(Egress::None, Egress::max);

    keep_aggregates(&mut report, with_items);
    let method = remove(&mut report, "", "method").unwrap_or_default();
    let model = json!({"agent": stored.agent, "models": stored.cost.models});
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
