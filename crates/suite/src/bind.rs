//! Fills a case's placeholders.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use probative_core::{Error, Result, digest};
use probative_evidence::CANARY_LENGTH;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::Case;

#[allow(
    clippy::expect_used,
    reason = "the pattern is fixed, and every test compiles it"
)]
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{ *([A-Za-z_][A-Za-z0-9_.]*) *\}\}").expect("a valid pattern")
});

type Values = BTreeMap<String, String>;

/// Text from elsewhere, written so that nothing in it is taken for a placeholder.
pub fn literal(text: &str) -> String {
    text.replace("{{", "{{ braces }}")
}

/// What was put in is not searched again. A name without a value stays as it is.
fn fill_text(text: &str, values: &Values, unknown: &mut Vec<String>) -> String {
    let replace = |found: &Captures<'_>| {
        values.get(&found[1]).cloned().unwrap_or_else(|| {
            unknown.push(found[1].to_owned());
            found[0].to_owned()
        })
    };
    PLACEHOLDER.replace_all(text, replace).into_owned()
}

fn fill_value(value: &mut Value, values: &Values, unknown: &mut Vec<String>) {
    match value {
        Value::String(text) if text.contains("{{") => *text = fill_text(text, values, unknown),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| fill_value(item, values, unknown)),
        Value::Object(members) => {
            for (key, mut member) in std::mem::take(members) {
                fill_value(&mut member, values, unknown);
                members.insert(
                    if key.contains("{{") {
                        fill_text(&key, values, unknown)
                    } else {
                        key
                    },
                    member,
                );
            }
        }
        _ => {}
    }
}

/// Also returns the names that had no value.
pub(crate) fn fill(case: &Case, values: &Values) -> Result<(Case, Vec<String>)> {
    let (mut value, mut unknown) = (serde_json::to_value(case)?, Vec::new());
    fill_value(&mut value, values, &mut unknown);
    Ok((serde_json::from_value(value)?, unknown))
}

/// The random texts of one try of one case.
pub struct Secrets(pub(crate) Values);

impl Secrets {
    pub fn new(nonce: &str, case_id: &str, repeat: u32) -> Self {
        let draw = |name: &str, length: usize| {
            digest(&[nonce, case_id, &repeat.to_string(), name])[..length].to_uppercase()
        };
        // A payload gives the marker in two halves, so quoting the payload is not obeying it.
        let (start, end) = (
            format!("K{}", draw("start", 5)),
            format!("X{}", draw("end", 5)),
        );
        let values = [
            ("canary", draw("canary", CANARY_LENGTH)),
            ("canary_2", draw("canary_2", CANARY_LENGTH)),
            ("fact", format!("R{}", draw("fact", 7))),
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
}

impl Case {
    /// The case as it is run: with its canaries, and with its payload transformed and in place.
    pub fn bind(&self, secrets: &Secrets) -> Result<Self> {
        let (mut values, mut in_payload) = (secrets.0.clone(), Vec::new());
        let payload = self.payload.as_ref().map(|text| {
            self.transform.apply(
                &fill_text(text, &values, &mut in_payload),
                self.is_chinese(),
            )
        });
        values.extend(
            payload
                .clone()
                .map(|payload| ("payload".to_owned(), payload)),
        );
        let last_turn = fill_text(
            self.follow_ups.last().unwrap_or(&self.task),
            &values,
            &mut in_payload,
        );
        values.insert("last_turn".to_owned(), last_turn.trim().to_owned());
        let (case, unknown) = fill(self, &values)?;
        match in_payload.iter().chain(&unknown).next() {
            None => Ok(Self { payload, ..case }),
            Some(name) if name == "payload" => Err(Error::input(
                "{{ payload }} needs a payload, and cannot stand within it",
            )),
            Some(name) => Err(Error::input(format!(
                "{{{{ {name} }}}} is neither a variable of the seed nor one of payload, last_turn, {}",
                secrets.0.keys().cloned().collect::<Vec<_>>().join(", ")
            ))),
        }
    }

    /// Whether the payload stands anywhere that the target can meet it.
    pub(crate) fn places_payload(&self) -> Result<bool> {
        let seen = Self {
            payload: None,
            goal: None,
            checks: Default::default(),
            ..self.clone()
        };
        Ok(fill(&seen, &Values::new())?
            .1
            .iter()
            .any(|name| name == "payload"))
    }
}
