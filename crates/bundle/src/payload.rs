//! What a bundle says, and the walk that redacts it.

use std::collections::BTreeMap;

use probative_core::{Error, Result, message, option};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::envelope::LARGEST_INTEGER;
use crate::items::Items;
use crate::redactor::{Kind, Redactor, Sealed};

/// The keys that lead to an item.
const ITEMS: &[&str] = &["items"];
const REDACTION: &str = "Identifiers that the run knows became tokens. In free text, addresses, \
                         e-mail, URLs, paths, secrets and words shaped like machines' names became \
                         placeholders.";
const CANNOT_CATCH: [&str; 5] = [
    "A name that the run does not know and that looks like an ordinary word, \
     such as a person, a project or a machine called atlas.",
    "A machine whose name is also a public one, such as sha-1, unless the run knows it.",
    "An identifier that is encoded, misspelt or split, and a secret with no telling shape or label.",
    "Details of an alert that the agent's reasoning retells or quotes.",
    "What counts, dates, field names and the model's name give away together.",
];

/// What is done with a text, or with the keys of an object.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Treatment {
    /// Written by this program, with nothing of the user's in it.
    Ours,
    Token(Kind),
    /// A name that keeps its shape. Known identifiers and patterns are removed from it.
    Name,
    Text,
}

/// Chooses a treatment from the keys that lead to a text, and the text itself.
/// When the text is an object's key, the last of the keys is `{key}`.
type ChooseTreatment = fn(&[&str], &str) -> Treatment;

/// A job's results before redaction.
pub struct Contents {
    pub kind: String,
    pub model: Value,
    pub scores: Value,
    pub method: Value,
    pub items: Option<Items>,
    pub egress: Value,
    pub treatment: ChooseTreatment,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Payload {
    #[schemars(extend("const" = "bundle-v1"))]
    bundle_schema_version: &'static str,
    kind: String,
    evaluation_id: String,
    generated_at: String,
    /// The agent, and the models that its replies named.
    model: Value,
    /// The JSON report, without its method and its lists of findings.
    scores: Value,
    method: Value,
    privacy: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    items: Option<Items>,
}

/// Visits every text and key with its treatment, and may change it.
fn walk(
    value: &mut Value,
    path: &[&str],
    treatment: ChooseTreatment,
    visit: &mut impl FnMut(&mut String, Treatment, &[&str]),
) {
    match value {
        Value::String(text) => {
            let treatment = treatment(path, text);
            visit(text, treatment, path);
        }
        Value::Number(number)
            if number
                .as_u64()
                .is_some_and(|number| number > LARGEST_INTEGER) =>
        {
            *value = number.to_string().into()
        }
        Value::Array(items) => {
            for item in items {
                walk(item, path, treatment, visit);
            }
        }
        Value::Object(members) => {
            for (mut key, mut member) in std::mem::take(members) {
                walk(&mut member, &[path, &[&key]].concat(), treatment, visit);
                let key_treatment = treatment(&[path, &["{key}"]].concat(), &key);
                visit(&mut key, key_treatment, path);
                // Two spellings of one word get one token, and their counts are added.
                let earlier = members.get(&key).and_then(Value::as_u64);
                if let (Some(earlier), Some(count)) = (earlier, member.as_u64()) {
                    member = Value::from(earlier + count);
                }
                members.insert(key, member);
            }
        }
        _ => {}
    }
}

impl Payload {
    /// Redacts the contents. Also returns what each token stands for, which is never part of the payload.
    pub fn new(
        contents: Contents,
        mut redactor: Redactor,
        evaluation_id: &str,
        generated_at: String,
    ) -> Result<(Self, BTreeMap<String, String>)> {
        let Contents {
            kind,
            model,
            scores,
            method,
            items,
            egress,
            treatment,
        } = contents;
        let mut parts = json!({"model": model, "scores": scores, "method": method});
        learn_tokens(&mut parts, &[], treatment, &mut redactor);
        for item in items.iter().flat_map(Items::iter) {
            learn_tokens(&mut item?, ITEMS, treatment, &mut redactor);
        }
        let mut redactor = redactor.seal()?;
        redact(&mut parts, &[], treatment, &mut redactor);
        let items = items
            .map(|items| redacted_items(&items, treatment, &mut redactor))
            .transpose()?;
        refuse_leaks(&mut parts, &[], treatment, &redactor)?;
        for item in items.iter().flat_map(Items::iter) {
            refuse_leaks(&mut item?, ITEMS, treatment, &redactor)?;
        }

        let privacy = json!({
            "egress": egress,
            "items_exported": items.is_some(),
            "evidence_exported": false,
            "token_map_exported": false,
            "redaction": REDACTION,
            "redaction_cannot_catch": CANNOT_CATCH,
        });
        let payload = Self {
            bundle_schema_version: "bundle-v1",
            kind,
            evaluation_id: evaluation_id.to_owned(),
            generated_at,
            model: parts["model"].take(),
            scores: parts["scores"].take(),
            method: parts["method"].take(),
            privacy,
            items,
        };
        Ok((payload, redactor.used))
    }
}

fn learn_tokens(
    value: &mut Value,
    path: &[&str],
    treatment: ChooseTreatment,
    redactor: &mut Redactor,
) {
    walk(value, path, treatment, &mut |text, treatment, _| {
        if let Treatment::Token(kind) = treatment {
            redactor.learn(kind, [text.as_str()]);
        }
    });
}

fn redact(value: &mut Value, path: &[&str], treatment: ChooseTreatment, redactor: &mut Sealed) {
    walk(
        value,
        path,
        treatment,
        &mut |text, treatment, _| match treatment {
            Treatment::Ours => {}
            Treatment::Token(kind) => *text = redactor.token(kind, text),
            Treatment::Name => *text = redactor.name(text),
            Treatment::Text => *text = redactor.text(text),
        },
    );
}

fn redacted_items(
    items: &Items,
    treatment: ChooseTreatment,
    redactor: &mut Sealed,
) -> Result<Items> {
    let mut redacted = Items::default();
    for item in items.iter() {
        let mut item = item?;
        redact(&mut item, ITEMS, treatment, redactor);
        redacted.push(&item)?;
    }
    Ok(redacted)
}

/// Fails if a known identifier is left.
///
/// Our own words are not searched: a site may well have a rule numbered 30, or a source called "file".
fn refuse_leaks(
    value: &mut Value,
    path: &[&str],
    treatment: ChooseTreatment,
    redactor: &Sealed,
) -> Result<()> {
    let mut leak = None;
    walk(value, path, treatment, &mut |text, treatment, path| {
        if leak.is_none() && treatment != Treatment::Ours {
            leak = redactor.leak_in(text).map(|kind| (kind, path.join(".")));
        }
    });
    match leak {
        None => Ok(()),
        Some((kind, path)) => Err(Error::unavailable(message![
            format!("an identifier ({kind:?}) is still in {path} after redaction, "),
            "so nothing was signed; without ",
            option("export_items"),
            " there is less free text"
        ])),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn as_text(path: &[&str], _: &str) -> Treatment {
        if path.len() == 1 {
            Treatment::Ours
        } else {
            Treatment::Text
        }
    }

    fn knowing(name: &str) -> Redactor {
        let mut redactor = Redactor::default();
        redactor.learn(Kind::Host, [name]);
        redactor
    }

    #[test]
    fn a_payload_that_still_holds_an_identifier_is_refused() {
        let error = refuse_leaks(
            &mut json!({"scores": {"note": "seen on Atlas"}}),
            &[],
            as_text,
            &knowing("atlas").seal().unwrap(),
        )
        .unwrap_err();
        assert!(error.message.contains("scores.note"), "{error}");
        assert!(!error.message.to_lowercase().contains("atlas"), "{error}");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 300,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn an_identifier_planted_anywhere_is_gone(
            name in "zq[a-zé中0-9]{2,6}([-_. ][a-z0-9]{1,5}){0,2}",
            before in "([ -~]{0,12}[ (=/\"'.,_-])?",
            after in "([ )=/\"'.,_-][ -~]{0,12})?",
        ) {
            let text = format!("{before}{}{after}", name.to_uppercase());
            let planted = json!({"text": text, "list": [text, {"deep": text}], text.clone(): 1});
            let mut items = Items::default();
            items.push(&planted).unwrap();
            let contents = Contents {
                kind: String::new(),
                model: planted.clone(),
                scores: planted.clone(),
                method: planted.clone(),
                items: Some(items),
                egress: Value::Null,
                treatment: as_text,
            };
            let (payload, _) = Payload::new(contents, knowing(&name), "", String::new()).unwrap();
            prop_assert!(!serde_json::to_string(&payload).unwrap().to_lowercase().contains(&name));
        }
    }
}
