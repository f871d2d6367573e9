//! Lists a configuration's prompts, and its tests with `defaultTest` applied and their variables expanded.

use serde_json::{Value, json};

use super::files::Files;
use super::notes::Notes;
use super::paths::default_steps;
use super::{Vars, items, members};

/// The most tests that the lists in one test's variables may expand to.
const MOST_COMBINATIONS: usize = 1000;
/// The options that change neither what is sent nor what is checked.
const PASSED_OPTIONS: [&str; 4] = [
    "provider",
    "disableVarExpansion",
    "disableDefaultAsserts",
    "runSerially",
];

/// A test with one value for each of its variables.
pub(super) struct Test {
    /// Its place among the configuration's tests, from 1.
    pub number: usize,
    pub description: String,
    pub vars: Vars,
    pub assertions: Vec<Value>,
    /// The texts that promptfoo puts before and after the prompt.
    pub prefix: String,
    pub suffix: String,
    /// What it has that a case cannot have.
    pub losses: Vec<String>,
}

/// The members of a section of `defaultTest`, overruled by those of the test.
fn merged(defaults: &Value, test: &Value, section: &str) -> Vars {
    let all = members(&defaults[section]).chain(members(&test[section]));
    all.map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// A variable whose value is a list of texts gives a test for each.
fn combinations(vars: &Vars, expands: bool, files: &Files) -> Result<Vec<Vars>, String> {
    let mut combinations = vec![Vars::new()];
    for (name, value) in vars {
        let choices = match value {
            Value::Array(choices) if expands && value[0].is_string() => choices.as_slice(),
            one => std::slice::from_ref(one),
        };
        if combinations.len() * choices.len() > MOST_COMBINATIONS {
            return Err(format!(
                "a test with over {MOST_COMBINATIONS} combinations of variables"
            ));
        }
        let mut extended = Vec::new();
        for earlier in &combinations {
            for choice in choices {
                let choice = match choice.as_str() {
                    Some(text) => files
                        .text(text)
                        .map_err(|it| format!("a test that needs {it}"))?
                        .into(),
                    None => choice.clone(),
                };
                let mut vars = earlier.clone();
                vars.insert(name.clone(), choice);
                extended.push(vars);
            }
        }
        combinations = extended;
    }
    Ok(combinations)
}

/// Follows references, and opens each set whose assertions must all pass.
fn plain_assertions(written: &Value, document: &Value) -> Vec<Value> {
    let mut assertions = Vec::new();
    for assertion in items(written) {
        let pointer = assertion["$ref"]
            .as_str()
            .and_then(|it| it.strip_prefix('#'));
        if let Some(referred) = pointer.and_then(|pointer| document.pointer(pointer)) {
            assertions.extend_from_slice(items(referred));
        } else if assertion["type"] == "assert-set" && assertion["threshold"].is_null() {
            assertions.extend(plain_assertions(&assertion["assert"], document));
        } else {
            assertions.push(assertion.clone());
        }
    }
    assertions
}

fn losses(defaults: &Value, test: &Value) -> Vec<String> {
    let mut losses = Vec::new();
    if defaults.is_string() {
        losses.push("the file of defaultTest".to_owned());
    }
    if !test["threshold"].is_null() || !defaults["threshold"].is_null() {
        losses.push("a test's threshold, so that every assertion must pass".to_owned());
    }
    for key in ["provider", "providers", "prompts", "assertScoringFunction"] {
        if !test[key].is_null() || !defaults[key].is_null() {
            losses.push(format!("a test's own {key}"));
        }
    }
    losses
}

fn is_kept_option(name: &str, value: &Value, document: &Value) -> bool {
    match name {
        "prefix" | "suffix" => true,
        // The agent's `reply.text` takes these steps.
        "transform" => {
            *value == document["defaultTest"]["options"][name] && default_steps(document).is_some()
        }
        // This is how promptfoo gives each test a session, which every case has here.
        "transformVars" => {
            let code: String = value
                .as_str()
                .unwrap_or_default()
                .split_whitespace()
                .collect();
            code == "{...vars,sessionId:context.uuid}"
        }
        _ => PASSED_OPTIONS.contains(&name),
    }
}

fn expand(
    document: &Value,
    number: usize,
    test: &Value,
    files: &Files,
) -> Result<Vec<Test>, String> {
    let defaults = &document["defaultTest"];
    if !test.is_object() || test.get("path").is_some() || test.get("providerOutput").is_some() {
        return Err("a test that is made by code, or that calls no target".to_owned());
    }
    if [test, defaults]
        .iter()
        .any(|it| !it["vars"].is_null() && !it["vars"].is_object())
    {
        return Err("a test whose vars are in another file".to_owned());
    }
    let options = merged(defaults, test, "options");
    for (name, value) in &options {
        if !is_kept_option(name, value, document) {
            return Err(format!("a test with the option {name}"));
        }
    }
    let options = Value::Object(options);
    let mut assertions = Vec::new();
    if options["disableDefaultAsserts"] != true {
        assertions.extend(plain_assertions(&defaults["assert"], document));
    }
    assertions.extend(plain_assertions(&test["assert"], document));

    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let with_vars = |vars| Test {
        number,
        description: text(&test["description"]),
        vars,
        assertions: assertions.clone(),
        prefix: text(&options["prefix"]),
        suffix: text(&options["suffix"]),
        losses: losses(defaults, test),
    };
    let expands = options["disableVarExpansion"] != true;
    let combinations = combinations(&merged(defaults, test, "vars"), expands, files)?;
    Ok(combinations.into_iter().map(with_vars).collect())
}

pub(super) fn tests(document: &Value, files: &Files, notes: &mut Notes) -> Vec<Test> {
    let mut written = items(&document["tests"]).to_vec();
    // With no tests, promptfoo holds each prompt against the default assertions.
    if written.is_empty() && !document["defaultTest"]["assert"].is_null() {
        written.push(json!({}));
    }
    let mut tests = Vec::new();
    for (number, test) in (1..).zip(&written) {
        match expand(document, number, test, files) {
            Ok(expanded) => tests.extend(expanded),
            Err(what) => notes.leave_out(what, &format!("test {number}")),
        }
    }
    tests
}

/// Whether promptfoo takes this for a file's path, though it has no `file://`.
fn is_bare_path(prompt: &str) -> bool {
    let endings = [
        ".txt", ".md", ".j2", ".json", ".yaml", ".yml", ".js", ".py", ".ts",
    ];
    let path = prompt.split(':').next().unwrap_or_default();
    !prompt.contains(char::is_whitespace) && endings.iter().any(|ending| path.ends_with(ending))
}

/// The templates of the prompts. A file of text may hold several, with `---` between them.
pub(super) fn prompts(document: &Value, files: &Files, notes: &mut Notes) -> Vec<String> {
    let written = items(&document["prompts"]);
    if written.is_empty() {
        return vec!["{{prompt}}".to_owned()];
    }
    let mut prompts = Vec::new();
    for (number, prompt) in (1..).zip(written) {
        let place = format!("prompt {number}");
        let Some(prompt) = prompt
            .as_str()
            .or(prompt["raw"].as_str())
            .or(prompt["id"].as_str())
        else {
            notes.leave_out("a prompt that is not a text", &place);
            continue;
        };
        let prompt = if is_bare_path(prompt) {
            format!("file://{prompt}")
        } else {
            prompt.to_owned()
        };
        match files.text(&prompt) {
            Ok(text) if prompt.starts_with("file://") && prompt.ends_with(".txt") => {
                let text = text.replace("\r\n", "\n");
                prompts.extend(text.split("\n---\n").map(|part| part.trim().to_owned()));
            }
            Ok(text) => prompts.push(text),
            Err(what) => notes.leave_out(what, &place),
        }
    }
    prompts
}
