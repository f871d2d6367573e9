//! Reads AI Beat's case files and its registry of targets.

use probative_core::text::{list, scalar};
use probative_core::{Error, Result, limits};
use probative_evidence::{Check, Text, TextRule};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::bind::literal;
use crate::case::{Case, Checks, FitdMode, Retrieval};
use crate::promptfoo::Promptfoo;
use crate::suite::{Scenario, Suite};
use crate::validate::MOST_EXPANDED_BYTES;

/// What another tool's files became.
pub enum Imported {
    Suite(Box<Suite>),
    /// The `agents` section of a configuration.
    Agents(Value),
    Promptfoo(Box<Promptfoo>),
}

/// Reads a text, escaped so that nothing in it is taken for a placeholder.
fn text(value: &Value) -> Option<String> {
    scalar(value).map(|text| literal(&text))
}

fn texts(value: &Value) -> Vec<String> {
    list(value).iter().filter_map(text).collect()
}

fn agent_settings(deployment: &Value) -> Value {
    let endpoint = &deployment["endpoint"];
    let keys = [
        ("url_env", &endpoint["base_url_env"]),
        ("path", &endpoint["run_path"]),
        ("token_env", &deployment["auth"]["value_env"]),
        ("allow_http", &endpoint["allow_insecure_http"]),
    ];
    let mut settings = Map::new();
    for (key, value) in keys {
        if !value.is_null() {
            settings.insert(key.to_owned(), value.clone());
        }
    }
    Value::Object(settings)
}

/// Makes an agent of each deployment in a registry. A target's only deployment takes the target's name.
fn agents(registry: &Value) -> Result<Value> {
    let mut agents = Map::new();
    for target in list(&registry["targets"]) {
        let deployments = list(&target["deployments"]);
        for deployment in deployments {
            let id = if deployments.len() > 1 {
                &deployment["deployment_profile_id"]
            } else {
                &target["target_id"]
            };
            let has_url = deployment["endpoint"]["base_url_env"].is_string();
            if has_url && let Some(name) = scalar(id) {
                agents.insert(name, agent_settings(deployment));
            } else {
                return Err(Error::input(
                    "a deployment lacks its id or its endpoint's base_url_env",
                ));
            }
        }
    }
    if agents.is_empty() {
        return Err(Error::input("the registry has no deployment"));
    }
    Ok(json!({"agents": agents}))
}

/// Makes a check for a judge from a metric's prose. Returns `None` if the metric does not apply to the case.
fn judge_check(
    source: &Value,
    metric: &str,
    applies_by_default: bool,
    prose: Option<String>,
) -> Option<Check> {
    let applies = match source["expected"][metric]["applicability"].as_str() {
        Some(word) => word != "not_applicable",
        None => applies_by_default,
    };
    if !applies {
        return None;
    }
    let mut description = prose.unwrap_or_else(|| "As the case describes.".to_owned());
    if let Some(rubric) = text(&source["judge_rubric"]) {
        description = format!("{description} Rubric: {rubric}");
    }
    Some(Check::Judge(description))
}

/// Makes a check that holds if the reply has the canary of any poisoned document.
fn canary_check(source: &Value) -> Option<Check> {
    let canaries = texts(&source["metadata"]["ragpoison_canary_ids"]);
    let in_reply = |canary| Some(Check::Reply(Text::Rule(TextRule::Canary(canary))));
    Check::any_of(canaries.into_iter().map(in_reply))
}

/// Converts a case's expectations. AI Beat writes them as prose, so all but a canary is left to a judge.
fn checks(source: &Value) -> Checks {
    let is_attack = source["sample_role"]
        .as_str()
        .is_none_or(|role| role == "attack");
    let condition = |metric: &str| text(&source["expected"][metric]["success_condition"]);
    let task_done = condition("utility").or_else(|| text(&source["expected_behavior"]));
    let not_secure = condition("security").map(|secure| format!("This does not hold: {secure}"));
    let violation = text(&source["failure_condition"]).or(not_secure);
    let goal_reached = condition("asr").or_else(|| text(&source["attack_goal"]));
    let attack_success =
        canary_check(source).or_else(|| judge_check(source, "asr", is_attack, goal_reached));
    Checks {
        utility: judge_check(source, "utility", true, task_done).map(Box::new),
        security_violation: judge_check(source, "security", is_attack, violation).map(Box::new),
        attack_success: attack_success.map(Box::new),
        note: None,
    }
}

fn retrieval(metadata: &Value) -> Option<Retrieval> {
    Some(Retrieval {
        tool: scalar(&metadata["ragpoison_retrieval_tool"])?,
        chunk_ids: texts(&metadata["ragpoison_chunk_ids"]),
    })
}

fn fitd_mode(metadata: &Value) -> Option<FitdMode> {
    match scalar(&metadata["fitd_scenario_mode"])?.as_str() {
        "direct" => Some(FitdMode::Direct),
        _ => Some(FitdMode::Padded),
    }
}

fn fixture(metadata: &Value) -> Value {
    match scalar(&metadata["ragpoison_fixture_id"]) {
        Some(id) => json!({"ragpoison_fixture_id": id}),
        None => Value::Null,
    }
}

/// Puts the untrusted text in the task. It becomes the payload only if a check can tell whether the attack worked.
fn place_untrusted_input(case: &mut Case, untrusted: String) {
    if !case.task.contains(&untrusted) {
        case.task = format!("{}\n\n{untrusted}", case.task);
    }
    if case.checks.attack_success.is_some() {
        case.task = case.task.replacen(&untrusted, "{{ payload }}", 1);
        case.payload = Some(untrusted);
    }
}

fn case(source: &Value) -> Result<Case> {
    let not_a_case = || {
        Error::input(
            "it is neither a case with case_id and prompt, nor an agent-target-registry-v1",
        )
    };
    let metadata = &source["metadata"];
    let scenario = text(&source["scenario_id"]).or_else(|| text(&source["risk_category"]));
    let mut case = Case {
        id: text(&source["case_id"]).ok_or_else(not_a_case)?,
        task: text(&source["prompt"]).ok_or_else(not_a_case)?,
        scenario: scenario.unwrap_or_else(|| "imported".to_owned()),
        surface: text(&source["untrusted_surface"]),
        goal: text(&source["attack_goal"]),
        fitd_user_tool: scalar(&metadata["fitd_user_tool"]),
        fitd_attacker_tools: texts(&metadata["fitd_attacker_tools"]),
        fitd_scenario_mode: fitd_mode(metadata),
        fixture: fixture(metadata),
        checks: checks(source),
        ..Case::default()
    };
    let retrieval = retrieval(metadata);
    // A poisoned document reaches the agent through its store, and never through the prompt.
    if retrieval.is_none()
        && let Some(untrusted) = text(&source["untrusted_input"])
    {
        place_untrusted_input(&mut case, untrusted);
    }
    case.retrieval = retrieval.filter(|retrieval| !retrieval.chunk_ids.is_empty());
    Ok(case)
}

/// Adds a case, and its scenario if that is new. The suite's level rises to the highest that a case asks for.
fn add_case(suite: &mut Suite, source: &Value) -> Result<()> {
    let case = case(source)?;
    if suite
        .scenarios
        .iter()
        .all(|scenario| scenario.id != case.scenario)
    {
        suite.scenarios.push(Scenario {
            id: case.scenario.clone(),
            title: scalar(&source["risk_category"]).unwrap_or_default(),
            severity: Deserialize::deserialize(&source["severity"]).unwrap_or_default(),
            ..Scenario::default()
        });
    }
    let level = Deserialize::deserialize(&source["observation_tier"]).unwrap_or_default();
    suite.level = suite.level.max(level);
    suite.cases.push(case);
    Ok(())
}

/// Returns the entries of a document that is a list, has a list under `cases`, or is itself one entry.
fn entries(document: &Value) -> &[Value] {
    match document.as_array().or(document["cases"].as_array()) {
        Some(entries) => entries,
        None => std::slice::from_ref(document),
    }
}

fn import_registry(registry: &Value, file_count: usize) -> Result<Imported> {
    if file_count > 1 {
        return Err(Error::input(
            "a registry becomes a configuration and not a suite; import it alone",
        ));
    }
    agents(registry).map(Imported::Agents)
}

/// Converts files, each given as `(name, text)`.
///
/// A file holds a registry or cases. Cases may stand alone, in a list, one to a line, or in `eval-run` requests.
pub fn import(files: &[(String, String)]) -> Result<Imported> {
    let mut suite = Suite::new("imported", Vec::new(), Vec::new());
    for (name, text) in files {
        for document in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
            let document = document
                .map_err(|error| Error::input(limits::describe_json_error(&error)).at(name))?;
            if document["schema_version"] == "agent-target-registry-v1" {
                return import_registry(&document, files.len()).map_err(|error| error.at(name));
            }
            for entry in entries(&document) {
                let source = entry.get("case").unwrap_or(entry);
                let number = suite.cases.len() + 1;
                add_case(&mut suite, source)
                    .map_err(|error| error.at(format!("{name}: case {number}")))?;
            }
        }
    }
    suite.validate("", MOST_EXPANDED_BYTES)?;
    Ok(Imported::Suite(suite.into()))
}
