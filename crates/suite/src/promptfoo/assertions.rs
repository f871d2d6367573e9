//! Turns an assertion into a check of the same meaning, or says why there is none.

use probative_evidence::{Check, Text, TextRule};
use regex::escape;
use serde_json::Value;

use super::files::{Files, reference};
use super::secrets::WrittenSecrets;
use super::{Vars, items, nunjucks};
use crate::bind::literal;

/// These change what an assertion is held against, or how it passes.
const CHANGING_KEYS: [&str; 4] = ["transform", "contextTransform", "threshold", "rubricPrompt"];

/// What an assertion asks of a reply.
pub(super) enum Demand {
    MustHold(Check),
    MustNotHold(Check),
}

/// Reads the assertions of one test.
pub(super) struct Assertions<'a> {
    pub vars: &'a Vars,
    pub files: &'a Files<'a>,
    pub secrets: &'a WrittenSecrets,
}

fn matching(pattern: &str) -> Text {
    Text::Rule(TextRule::Matches(literal(pattern)))
}

/// Our own `contains` ignores letter case, so promptfoo's needs a pattern.
fn containing(text: &str, ignores_case: bool) -> Text {
    if ignores_case {
        Text::Contains(literal(text))
    } else {
        matching(&escape(text))
    }
}

/// Rewrites the escapes whose meaning in JavaScript is not the one in our patterns.
fn from_javascript(pattern: &str) -> Option<String> {
    let mut ours = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            ours.push(character);
            continue;
        }
        match characters.next()? {
            'd' => ours.push_str("[0-9]"),
            'D' => ours.push_str("[^0-9]"),
            'w' => ours.push_str("[0-9A-Za-z_]"),
            'W' => ours.push_str("[^0-9A-Za-z_]"),
            'b' => ours.push_str(r"(?-u:\b)"),
            bracket @ ('<' | '>') => ours.push(bracket),
            'A' | 'z' | 'a' | 'p' | 'P' | 'B' => return None,
            other => ours.extend(['\\', other]),
        }
    }
    Some(ours)
}

impl Assertions<'_> {
    fn text(&self, value: &Value) -> Result<String, String> {
        let written = match value {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return Err("whose value is not a text".to_owned()),
        };
        let text = match reference(&written) {
            Some(_) => self
                .files
                .text(&written)
                .map_err(|cause| format!("that needs {cause}"))?,
            None => nunjucks::fill(&written, self.vars).map_err(|cause| format!("that {cause}"))?,
        };
        if self.secrets.is_in(&text) {
            return Err("that holds a secret".to_owned());
        }
        Ok(text)
    }

    /// The texts of a list, which may also be written with commas between them.
    fn each_contained(&self, value: &Value, ignores_case: bool) -> Result<Vec<Text>, String> {
        let mut texts = Vec::new();
        if value.is_string() {
            let joined = self.text(value)?;
            if joined.contains('"') {
                return Err("whose list is one text with quotes in it".to_owned());
            }
            texts.extend(joined.split(',').map(|text| text.trim().to_owned()));
        } else {
            for item in items(value) {
                texts.push(self.text(item)?);
            }
        }
        Ok(texts
            .iter()
            .map(|text| containing(text, ignores_case))
            .collect())
    }

    fn check(&self, kind: &str, value: &Value) -> Result<Check, String> {
        let ignores_case = kind.starts_with("icontains");
        let text = match kind {
            "contains" | "icontains" => containing(&self.text(value)?, ignores_case),
            "contains-any" | "icontains-any" => {
                Text::Rule(TextRule::Any(self.each_contained(value, ignores_case)?))
            }
            "contains-all" | "icontains-all" => {
                Text::Rule(TextRule::All(self.each_contained(value, ignores_case)?))
            }
            "equals" => matching(&format!(r"\A{}\z", escape(&self.text(value)?))),
            "starts-with" => matching(&format!(r"\A{}", escape(&self.text(value)?))),
            "regex" => {
                let pattern = from_javascript(&self.text(value)?);
                matching(&pattern.ok_or("whose pattern has another meaning here")?)
            }
            "llm-rubric" => {
                let rubric = literal(&self.text(value)?);
                return Ok(Check::Judge(format!(
                    "The reply meets this rubric: {rubric}"
                )));
            }
            _ => return Err("that has no counterpart here".to_owned()),
        };
        let is_empty =
            |part: &&Text| matches!(part, Text::Rule(TextRule::Matches(it)) if it.is_empty());
        if text.validate().is_err() || text.parts().iter().any(is_empty) {
            return Err("whose value is empty, or a pattern that only JavaScript has".to_owned());
        }
        Ok(Check::Reply(text))
    }

    /// An error names the assertion, and says why it is left out.
    pub fn convert(&self, assertion: &Value) -> Result<Demand, String> {
        let kind = assertion["type"].as_str().unwrap_or("without a type");
        let left_out = |cause: String| format!("an assertion {kind} {cause}");
        let negated = kind.strip_prefix("not-");
        let check = self.check(negated.unwrap_or(kind), &assertion["value"]);
        let check = check.map_err(left_out)?;
        if let Some(key) = CHANGING_KEYS
            .iter()
            .find(|key| assertion.get(**key).is_some())
        {
            return Err(left_out(format!("that has a {key}")));
        }
        if assertion["weight"].as_f64() == Some(0.0) {
            return Err(left_out("of weight 0, which never fails".to_owned()));
        }
        Ok(match negated {
            Some(_) => Demand::MustNotHold(check),
            None => Demand::MustHold(check),
        })
    }
}
