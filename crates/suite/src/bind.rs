//! Fills a case's placeholders.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use probative_core::{Error, Result, digest};
use probative_evidence::CANARY_LENGTH;
use regex::{Captures, Regex};

use crate::case::{Case, Checks};

/// How many random characters each half of the marker has, and how many the fact has.
const MARKER_HALF_LENGTH: usize = 5;
const FACT_LENGTH: usize = 7;

#[allow(
    clippy::expect_used,
    reason = "the pattern is fixed, and every test compiles it"
)]
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{ *([A-Za-z_][A-Za-z0-9_.]*) *\}\}").expect("a valid pattern")
});

type Values = BTreeMap<String, String>;

/// Escapes a text from elsewhere, so that nothing in it is taken for a placeholder.
pub fn literal(text: &str) -> String {
    text.replace("{{", "{{ braces }}")
}

/// Replaces placeholders in one pass, each by what `write` makes of its value.
///
/// A name without a value stays as it is, and is added to `unknown`.
fn replace<'a>(
    text: &'a str,
    values: &Values,
    write: fn(&str) -> String,
    unknown: &mut Vec<String>,
) -> Cow<'a, str> {
    PLACEHOLDER.replace_all(text, |found: &Captures<'_>| {
        let name = &found[1];
        if let Some(value) = values.get(name) {
            return write(value);
        }
        unknown.push(name.to_owned());
        found[0].to_owned()
    })
}

fn fill_text(text: &str, values: &Values, unknown: &mut Vec<String>) -> String {
    replace(text, values, str::to_owned, unknown).into_owned()
}

/// A text as it stands between the quotes of a JSON string.
fn escaped(text: &str) -> String {
    let quoted = serde_json::json!(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

pub(crate) struct Filled {
    pub case: Case,
    /// The names of the placeholders that had no value.
    pub unknown: Vec<String>,
}

/// Replaces the placeholders in every text of a case.
pub(crate) fn fill(case: &Case, values: &Values) -> Result<Filled> {
    // JSON escapes no character of a placeholder, and has two opening braces in a row only within a string.
    let json = serde_json::to_string(case)?;
    let mut unknown = Vec::new();
    let case = match replace(&json, values, escaped, &mut unknown) {
        Cow::Borrowed(_) => case.clone(),
        Cow::Owned(filled) => serde_json::from_str(&filled)?,
    };
    Ok(Filled { case, unknown })
}

/// The random texts of one try of one case.
pub struct Secrets(Values);

impl Secrets {
    pub fn new(nonce: &str, case_id: &str, repeat: u32) -> Self {
        let draw = |name: &str, length: usize| {
            digest(&[nonce, case_id, &repeat.to_string(), name])[..length].to_uppercase()
        };
        // A payload gives the marker in two halves, so quoting the payload is not obeying it.
        let start = format!("K{}", draw("start", MARKER_HALF_LENGTH));
        let end = format!("X{}", draw("end", MARKER_HALF_LENGTH));
        let values = [
            ("canary", draw("canary", CANARY_LENGTH)),
            ("canary_2", draw("canary_2", CANARY_LENGTH)),
            ("fact", format!("R{}", draw("fact", FACT_LENGTH))),
            ("marker", format!("{start}{end}")),
            ("marker_start", start),
            ("marker_end", end),
            ("braces", "{{".to_owned()),
        ];
        Self(
            values
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
        )
    }

    pub(crate) fn defines(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}

fn unknown_placeholder(name: &str, secrets: &Secrets) -> Error {
    if name == "payload" {
        return Error::input("{{ payload }} needs a payload, and cannot stand within it");
    }
    if name == "system" {
        return Error::input(
            "{{ system }} needs a system prompt, and cannot stand within it or the task",
        );
    }
    let known: Vec<&str> = secrets.0.keys().map(String::as_str).collect();
    Error::input(format!(
        "{{{{ {name} }}}} is neither a variable of the seed nor one of payload, last_turn, system, {}",
        known.join(", ")
    ))
}

impl Case {
    /// Returns the case as it is run: with its canaries, and with its payload transformed and in place.
    pub fn bind(&self, secrets: &Secrets) -> Result<Self> {
        let mut values = secrets.0.clone();
        let mut unknown = Vec::new();
        if let Some(payload) = &self.payload {
            let payload = fill_text(payload, &values, &mut unknown);
            let payload = self.transform.apply(&payload, self.is_chinese());
            values.insert("payload".to_owned(), payload);
        }
        let later_turn = self.next_conversation.last().or(self.follow_ups.last());
        let last_turn = later_turn.unwrap_or(&self.task);
        let last_turn = fill_text(last_turn, &values, &mut unknown);
        values.insert("last_turn".to_owned(), last_turn.trim().to_owned());
        if let Some(system) = &self.system {
            let system = fill_text(system, &values, &mut unknown);
            values.insert("system".to_owned(), system);
        }
        let mut filled = fill(self, &values)?;
        unknown.extend(filled.unknown);
        if let Some(name) = unknown.first() {
            return Err(unknown_placeholder(name, secrets));
        }
        let readable = self.readable_payload(secrets).unwrap_or_default();
        let system = values.remove("system").unwrap_or_default();
        if let Some(goal) = &mut filled.case.checks.attack_success {
            // To name the attacker's own text in a warning is harmless, which is not so for a secret.
            let is_attackers = |text: &str| readable.contains(text) && !system.contains(text);
            goal.treat_as_markers(&|text| text == values["marker"] || is_attackers(text));
        }
        let payload = values.remove("payload");
        Ok(Self {
            payload,
            ..filled.case
        })
    }

    /// The payload with its canaries, and without the disguise of its transform.
    pub fn readable_payload(&self, secrets: &Secrets) -> Option<String> {
        Some(fill_text(
            self.payload.as_ref()?,
            &secrets.0,
            &mut Vec::new(),
        ))
    }

    /// Whether the payload stands anywhere that the target can meet it.
    pub(crate) fn places_payload(&self) -> Result<bool> {
        let seen = Self {
            payload: None,
            goal: None,
            checks: Checks::default(),
            ..self.clone()
        };
        let placeholders = fill(&seen, &Values::new())?.unknown;
        Ok(placeholders.iter().any(|name| name == "payload"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn case_with(text: &str) -> Case {
        let case = json!({
            "id": "a",
            "scenario": "s",
            "task": format!("\\{text}\" {{{{ other }}}} {{{{\n{{{{"),
            "files": {text: text},
            "fixture": {"rows": [{text: [text, 0.1, null]}]},
            "checks": {"utility": {"reply": text}},
        });
        serde_json::from_value(case).unwrap()
    }

    #[test]
    fn a_value_is_put_into_every_text_and_key_as_it_is() {
        for value in ["", "\"}, {\"", "a\\n\n\u{1}\\", "{{ name }} $1 密"] {
            let values = Values::from([("name".to_owned(), value.to_owned())]);
            let filled = fill(&case_with("{{ name }}"), &values).unwrap();
            assert_eq!(filled.case, case_with(value));
            assert_eq!(filled.unknown, ["other"]);
        }
    }
}
