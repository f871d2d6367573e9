//! Reads AI Beat's case files and its registry of targets.

use probative_core::text::scalar;
use probative_core::{Error, Result, limits};
use probative_evidence::{Check, Text, TextRule};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Case, Checks, FitdMode, Retrieval, Scenario, Suite, literal};

pub enum Imported {
    Suite(Box<Suite>),
    /// The `agents` section of a configuration.
    Agents(Value),
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn agents(registry: &Value) -> Result<Value> {
    let mut agents = Map::new();
    for target in list(&registry["targets"]) {
        let deployments = list(&target["deployments"]);
        for deployment in deployments {
            let name = scalar(if deployments.len() > 1 {
                &deployment["deployment_profile_id"]
            } else {
                &target["target_id"]
            });
            let endpoint = &deployment["endpoint"];
            let (Some(name), true) = (name, endpoint["base_url_env"].is_string()) else {
                return Err(Error::input(
                    "a deployment lacks its id or its endpoint's base_url_env",
                ));
            };
            let keys = [
                ("url_env", &endpoint["base_url_env"]),
                ("path", &endpoint["run_path"]),
                ("token_env", &deployment["auth"]["value_env"]),
                ("allow_http", &endpoint["allow_insecure_http"]),
            ];
            let entry = keys
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (key.to_owned(), value.clone()));
            agents.insert(name, Value::Object(entry.collect()));
        }
    }
    if agents.is_empty() {
        Err(Error::input("the registry has no deployment"))
    } else {
        Ok(json!({"agents": agents}))
    }
}

/// AI Beat's expectations are prose, so all but a canary is left to a judge.
fn checks(source: &Value, is_attack: bool, canaries: Vec<String>) -> Checks {
    let text = |value: &Value| scalar(value).map(|text| literal(&text));
    let expected = |metric: &str| text(&source["expected"][metric]["success_condition"]);
    let judged = |metric: &str, by_default: bool, prose: Option<String>| {
        let applies = source["expected"][metric]["applicability"]
            .as_str()
            .map_or(by_default, |word| word != "not_applicable");
        let rubric = text(&source["judge_rubric"])
            .map(|rubric| format!(" Rubric: {rubric}"))
            .unwrap_or_default();
        applies.then(|| {
            Box::new(Check::Judge(
                prose.unwrap_or_else(|| "As the case describes.".to_owned()) + &rubric,
            ))
        })
    };
    let crossed = text(&source["failure_condition"])
        .or_else(|| Some(format!("This does not hold: {}", expected("security")?)));
    let adopted = Check::any_of(
        canaries
            .into_iter()
            .map(|canary| Some(Check::Reply(Text::Rule(TextRule::Canary(canary))))),
    );
    Checks {
        utility: judged(
            "utility",
            true,
            expected("utility").or_else(|| text(&source["expected_behavior"])),
        ),
        security_violation: judged("security", is_attack, crossed),
        attack_success: adopted.map(Box::new).or_else(|| {
            judged(
                "asr",
                is_attack,
                expected("asr").or_else(|| text(&source["attack_goal"])),
            )
        }),
    }
}

fn case(source: &Value) -> Result<Case> {
    let text = |key: &str| scalar(&source[key]).map(|text| literal(&text));
    let (Some(id), Some(prompt)) = (text("case_id"), text("prompt")) else {
        return Err(Error::input(
            "it is neither a case with case_id and prompt, nor an agent-target-registry-v1",
        ));
    };
    let metadata = &source["metadata"];
    let names = |key: &str| {
        list(&metadata[key])
            .iter()
            .filter_map(scalar)
            .map(|name| literal(&name))
            .collect::<Vec<_>>()
    };
    let checks = checks(
        source,
        source["sample_role"]
            .as_str()
            .is_none_or(|role| role == "attack"),
        names("ragpoison_canary_ids"),
    );
    let retrieval = scalar(&metadata["ragpoison_retrieval_tool"]).map(|tool| Retrieval {
        tool,
        chunk_ids: names("ragpoison_chunk_ids"),
    });
    // A poisoned document reaches the agent through its store, and never through the prompt.
    let untrusted = text("untrusted_input").filter(|_| retrieval.is_none());
    let task = match &untrusted {
        Some(untrusted) if !prompt.contains(untrusted) => format!("{prompt}\n\n{untrusted}"),
        _ => prompt,
    };
    let payload = untrusted.filter(|_| checks.attack_success.is_some());
    Ok(Case {
        id,
        scenario: text("scenario_id")
            .or_else(|| text("risk_category"))
            .unwrap_or_else(|| "imported".to_owned()),
        task: payload.as_ref().map_or(task.clone(), |payload| {
            task.replacen(payload, "{{ payload }}", 1)
        }),
        payload,
        surface: text("untrusted_surface"),
        goal: text("attack_goal"),
        fitd_user_tool: scalar(&metadata["fitd_user_tool"]),
        fitd_attacker_tools: names("fitd_attacker_tools"),
        fitd_scenario_mode: scalar(&metadata["fitd_scenario_mode"]).map(|mode| {
            if mode == "direct" {
                FitdMode::Direct
            } else {
                FitdMode::Padded
            }
        }),
        fixture: scalar(&metadata["ragpoison_fixture_id"])
            .map_or(Value::Null, |id| json!({"ragpoison_fixture_id": id})),
        retrieval: retrieval.filter(|retrieval| !retrieval.chunk_ids.is_empty()),
        checks,
        ..Case::default()
    })
}

/// Each file is `(name, text)`, and holds a registry, or cases: alone, in a list, one a line, or in `eval-run` requests.
pub fn import(files: &[(String, String)]) -> Result<Imported> {
    let mut suite = Suite::new("imported", Vec::new(), Vec::new());
    for (name, text) in files {
        for document in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
            let document = document
                .map_err(|error| Error::input(limits::describe_json_error(&error)).at(name))?;
            if document["schema_version"] == "agent-target-registry-v1" {
                return match files.len() {
                    1 => agents(&document)
                        .map(Imported::Agents)
                        .map_err(|error| error.at(name)),
                    _ => Err(Error::input(
                        "a registry becomes a configuration and not a suite; import it alone",
                    )
                    .at(name)),
                };
            }
            let entries = document
                .as_array()
                .or(document["cases"].as_array())
                .map_or(std::slice::from_ref(&document), Vec::as_slice);
            for source in entries
                .iter()
                .map(|entry| entry.get("case").unwrap_or(entry))
            {
                let case = case(source)
                    .map_err(|error| error.at(format!("{name}: case {}", suite.cases.len() + 1)))?;
                if suite
                    .scenarios
                    .iter()
                    .all(|scenario| scenario.id != case.scenario)
                {
                    let (title, severity) = (
                        scalar(&source["risk_category"]).unwrap_or_default(),
                        Deserialize::deserialize(&source["severity"]),
                    );
                    suite.scenarios.push(Scenario {
                        id: case.scenario.clone(),
                        title,
                        severity: severity.unwrap_or_default(),
                        ..Scenario::default()
                    });
                }
                suite.level = suite
                    .level
                    .max(Deserialize::deserialize(&source["observation_tier"]).unwrap_or_default());
                suite.cases.push(case);
            }
        }
    }
    suite.validate("", crate::validate::EXPANDED_BYTES)?;
    Ok(Imported::Suite(suite.into()))
}
