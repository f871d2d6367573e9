//! Turns a target's body into a `request` of ours.
//!
//! The body is filled once, with a stand-in for the prompt and another for the session's id. What comes out is plain
//! data, in which only the stand-ins become expressions.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::listing::Test;
use super::notes::Notes;
use super::secrets::{WrittenSecrets, is_secret_name, looks_like_key};
use super::{Vars, nunjucks};

const INPUT: &str = "StandInForTheInput";
const SESSION: &str = "StandInForTheSession";
const PROMPT_VARIABLE: &str = "prompt";
const SESSION_VARIABLE: &str = "sessionId";

/// How the tests' variables reach one target.
#[derive(Default)]
pub(super) struct Binding {
    /// The variable that is sent in place of the prompt, if the body does not use the prompt.
    pub input_variable: Option<String>,
    /// The other variables that the target uses, each with the one value that it is always sent.
    pub fixed: Vars,
}

fn variables_in(value: &Value) -> BTreeSet<String> {
    match value {
        Value::String(template) => nunjucks::variables(template),
        Value::Array(items) => items.iter().flat_map(variables_in).collect(),
        Value::Object(members) => members.values().flat_map(variables_in).collect(),
        _ => BTreeSet::new(),
    }
}

impl Binding {
    /// `sent` holds every template that the target sends.
    pub fn new(sent: &Value, tests: &[Test]) -> Self {
        let mut used = variables_in(sent);
        used.remove(SESSION_VARIABLE);
        used.remove("env");
        let mut binding = Self::default();
        if !used.remove(PROMPT_VARIABLE) {
            let varies = |name: &&String| {
                let differs = |pair: &[Test]| pair[0].vars.get(*name) != pair[1].vars.get(*name);
                used.len() == 1 || tests.windows(2).any(differs)
            };
            if let [only] = used.iter().filter(varies).collect::<Vec<_>>()[..] {
                binding.input_variable = Some(only.clone());
            }
        }
        for name in used {
            if binding.input_variable.as_ref() != Some(&name) {
                let first = tests.first().and_then(|test| test.vars.get(&name));
                binding
                    .fixed
                    .insert(name, first.cloned().unwrap_or_default());
            }
        }
        binding
    }

    /// Fills a template with the fixed variables and the stand-ins.
    pub fn fill(&self, template: &str) -> Result<String, String> {
        let mut vars = self.fixed.clone();
        vars.retain(|_, value| !value.is_null());
        let input = self.input_variable.as_deref().unwrap_or(PROMPT_VARIABLE);
        vars.insert(input.to_owned(), INPUT.into());
        vars.insert(SESSION_VARIABLE.to_owned(), SESSION.into());
        nunjucks::fill(template, &vars)
    }
}

pub(super) fn is_session(filled: &str) -> bool {
    filled.trim() == SESSION
}

/// Whether a filled text changes from one call to the next.
pub(super) fn has_stand_in(filled: &str) -> bool {
    filled.contains(INPUT) || filled.contains(SESSION)
}

pub(super) fn has_input(filled: &Value) -> bool {
    filled.to_string().contains(INPUT)
}

/// Fills each text of a body that is written as a map or a list.
pub(super) fn fill_structure(body: &Value, binding: &Binding) -> Result<Value, String> {
    Ok(match body {
        Value::String(template) => {
            let filled = binding.fill(template)?;
            // promptfoo sends a text that holds a JSON object or list as that object or list.
            match serde_json::from_str::<Value>(&filled) {
                Ok(data) if data.is_object() || data.is_array() || has_input(&data) => data,
                _ => filled.into(),
            }
        }
        Value::Array(items) => {
            let filled = items.iter().map(|item| fill_structure(item, binding));
            Value::Array(filled.collect::<Result<_, _>>()?)
        }
        Value::Object(members) => {
            let mut filled = Map::new();
            for (name, member) in members {
                // A member that reads the environment is most often a key. It is dropped with the other secrets.
                let reads_env = member.is_string() && variables_in(member).contains("env");
                let member = if reads_env {
                    member.clone()
                } else {
                    fill_structure(member, binding)?
                };
                filled.insert(name.clone(), member);
            }
            Value::Object(filled)
        }
        other => other.clone(),
    })
}

/// Writes a filled body as a template of ours.
pub(super) struct TemplateWriter<'a> {
    pub agent: &'a str,
    pub secrets: &'a WrittenSecrets,
    pub notes: &'a mut Notes,
}

impl TemplateWriter<'_> {
    fn is_secret(&self, name: &str, value: &Value) -> bool {
        let text = match value {
            Value::String(text) => text,
            Value::Number(_) => return is_secret_name(name),
            _ => return false,
        };
        let seems_secret = is_secret_name(name) || looks_like_key(text);
        let reads_env = nunjucks::variables(text).contains("env");
        reads_env || (seems_secret && !has_stand_in(text)) || self.secrets.is_in(text)
    }

    pub fn write(&mut self, filled: &Value) -> Value {
        match filled {
            Value::String(text) => {
                // The user's own braces stay text.
                let text = text.replace('{', "{{ '{' }}");
                let text = text.replace(INPUT, "{{ input }}");
                text.replace(SESSION, "{{ session or '' }}").into()
            }
            Value::Array(items) => items.iter().map(|item| self.write(item)).collect(),
            Value::Object(members) => {
                let mut template = Map::new();
                for (name, member) in members {
                    if self.is_secret(name, member) {
                        let what = format!(
                            "the field {name} of the body, which may hold a secret or reads the environment"
                        );
                        self.notes.leave_out(what, self.agent);
                    } else {
                        template.insert(name.clone(), self.write(member));
                    }
                }
                Value::Object(template)
            }
            other => other.clone(),
        }
    }
}
