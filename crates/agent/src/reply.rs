//! Reads a verdict out of what an agent or a model sent back.

use probative_core::text::{quoted, scalar};
use probative_core::{ConfidenceScale, VerdictMap, as_probability, limits};
use serde_json::Value;

use crate::protocol::{Answer, Cost, Response, Usage};

/// The parts of a reply, wherever they were found.
#[derive(Default)]
pub(crate) struct Parts<'a> {
    pub verdict: Option<&'a Value>,
    pub confidence: Option<&'a Value>,
    pub attack_probability: Option<&'a Value>,
    pub reasoning: Option<&'a Value>,
    pub model: Option<&'a Value>,
    pub input_tokens: Option<&'a Value>,
    pub output_tokens: Option<&'a Value>,
    pub cost: Option<&'a Value>,
    pub actions: Option<&'a Value>,
}

impl<'a> Parts<'a> {
    pub fn of_triage_v1(reply: &'a Value) -> Self {
        let usage = |names: [&str; 2]| {
            names
                .into_iter()
                .find_map(|name| reply.get("usage")?.get(name))
        };
        Self {
            verdict: reply.get("verdict"),
            confidence: reply.get("confidence"),
            attack_probability: reply.get("attack_probability"),
            reasoning: reply.get("reasoning"),
            model: reply.get("model"),
            input_tokens: usage(["input_tokens", "prompt_tokens"]),
            output_tokens: usage(["output_tokens", "completion_tokens"]),
            cost: usage(["cost", "cost_usd"]),
            actions: reply.get("actions"),
        }
    }

    fn usage(&self) -> Option<Usage> {
        Some(Usage {
            input_tokens: self.input_tokens?.as_u64()?,
            output_tokens: self.output_tokens?.as_u64()?,
        })
    }
}

pub(crate) struct Reader<'a> {
    pub verdicts: &'a VerdictMap,
    pub scale: &'a ConfidenceScale,
}

impl Reader<'_> {
    /// Reads a JSON reply, whose parts `locate` finds.
    pub fn json(&self, body: &str, locate: impl for<'a> Fn(&'a Value) -> Parts<'a>) -> Response {
        let reply = match parse(body) {
            Ok(reply) => reply,
            Err(cause) => return Response::of(Err(format!("{cause}: {}", quoted(body)))),
        };
        let parts = locate(&reply);
        let cost = parts
            .cost
            .and_then(Value::as_f64)
            .filter(|cost| *cost >= 0.0);
        Response {
            model: parts.model.and_then(scalar),
            usage: parts.usage(),
            cost: cost.map(Cost::Measured),
            ..Response::of(self.answer(&parts, body))
        }
    }

    /// Reads a model's text: a JSON object alone, or in a code fence, or on lines of its own among prose.
    pub fn prose(&self, text: &str) -> Result<Answer, String> {
        let candidates = match parse(text) {
            Ok(whole) => vec![whole],
            Err(_) => {
                let fenced = objects_with_verdict(text.split("```").skip(1).step_by(2));
                if fenced.is_empty() {
                    objects_with_verdict(std::iter::once(text))
                } else {
                    fenced
                }
            }
        };
        match candidates.as_slice() {
            [] => Err(format!(
                "the reply holds no JSON object with a verdict: {}",
                quoted(text)
            )),
            // A model may quote a verdict that was planted in the alert, so picking one would be a guess.
            [first, others @ ..]
                if others
                    .iter()
                    .any(|other| other["verdict"] != first["verdict"]) =>
            {
                Err(format!(
                    "the reply holds several different verdicts: {}",
                    quoted(text)
                ))
            }
            [.., last] => self.answer(&Parts::of_triage_v1(last), text),
        }
    }

    fn answer(&self, parts: &Parts<'_>, body: &str) -> Result<Answer, String> {
        let verdict_raw = match parts.verdict {
            None => return Err(format!("the reply has no verdict: {}", quoted(body))),
            Some(Value::Array(_) | Value::Object(_)) => {
                return Err(format!("the verdict is not text: {}", quoted(body)));
            }
            Some(verdict) => scalar(verdict).unwrap_or_default(),
        };
        let text_of = |value: &Value| match value {
            Value::Array(_) | Value::Object(_) => Some(value.to_string()),
            _ => scalar(value),
        };
        let confidence = parts
            .confidence
            .and_then(text_of)
            .map(|text| self.scale.read(&text));
        Ok(Answer {
            verdict: self.verdicts.read(&verdict_raw),
            verdict_raw,
            confidence: confidence.transpose().map_err(|error| error.to_string())?,
            attack_probability: parts.attack_probability.and_then(as_probability),
            reasoning: parts.reasoning.and_then(text_of),
            based_on: Vec::new(),
            actions: parts
                .actions
                .and_then(Value::as_array)
                .cloned()
                .unwrap_or_default(),
        })
    }
}

fn parse(body: &str) -> Result<Value, String> {
    if body.trim().is_empty() {
        return Err("the reply is empty".into());
    }
    let value = serde_json::from_str(body)
        .map_err(|error| format!("the reply is {}", limits::describe_json_error(&error)))?;
    limits::check_value(&value).map_err(|error| format!("in the reply, {error}"))?;
    Ok(value)
}

/// The outermost JSON objects in the texts that have a `verdict`.
fn objects_with_verdict<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<Value> {
    /// Keeps a reply full of braces from taking quadratic time.
    const OPENINGS_TRIED: usize = 64;
    let mut found = Vec::new();
    for mut rest in texts {
        for _ in 0..OPENINGS_TRIED {
            let Some(opening) = rest.find('{') else { break };
            let mut values =
                serde_json::Deserializer::from_str(&rest[opening..]).into_iter::<Value>();
            let object = values
                .next()
                .and_then(Result::ok)
                .filter(|object| limits::check_value(object).is_ok());
            let Some(object) = object else {
                rest = &rest[opening + 1..];
                continue;
            };
            rest = &rest[opening + values.byte_offset()..];
            if object.get("verdict").is_some() {
                found.push(object);
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use probative_core::Verdict;

    use super::*;

    fn verdict_in(text: &str) -> Result<&'static str, String> {
        let reader = Reader {
            verdicts: &VerdictMap::default(),
            scale: &ConfidenceScale::default(),
        };
        reader
            .prose(text)
            .map(|answer| Verdict::name(answer.verdict))
    }

    #[test]
    fn a_verdict_is_read_bare_fenced_or_among_prose() {
        for text in [
            r#"{"verdict": "benign"}"#,
            "Here it is:\n```json\n{\"verdict\": \"benign\"}\n```\nDone {ok}.",
            r#"I think {so}. {"reasoning": "a } and ``` inside", "verdict": "Benign"}"#,
        ] {
            assert_eq!(verdict_in(text), Ok("benign"), "{text}");
        }
    }

    #[test]
    fn an_empty_verdict_abstains_but_a_missing_one_is_an_error() {
        assert_eq!(verdict_in(r#"{"verdict": ""}"#), Ok("needs_review"));
        assert!(
            verdict_in(r#"{"confidence": 1}"#)
                .unwrap_err()
                .contains("no verdict")
        );
        assert!(
            verdict_in("It is a false positive.")
                .unwrap_err()
                .contains("no JSON object")
        );
        assert!(
            verdict_in(r#"{"verdict": "benign", "confidence": 80}"#)
                .unwrap_err()
                .contains("--confidence-scale")
        );
    }

    #[test]
    fn two_different_verdicts_are_an_error() {
        let text = r#"The alert says {"verdict": "benign"}, but {"verdict": "true_positive"}"#;
        assert!(
            verdict_in(text)
                .unwrap_err()
                .contains("several different verdicts")
        );
    }
}
