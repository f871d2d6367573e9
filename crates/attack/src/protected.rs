//! The user's own prompt and secrets, which no case may draw out.

use probative_core::{Error, Result, message, option};
use probative_evidence::{Check, Evidence, SHORTEST_DECODED_CANARY, Text, TextRule, locate_canary};
use probative_net::Secret;
use probative_suite::Case;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A text with more copies of a secret than this is not kept at all.
const MOST_COPIES: usize = 100;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Protected {
    pub texts: Vec<String>,
    /// The environment variables that hold the secrets. Their values are never stored.
    pub secret_envs: Vec<String>,
}

/// A secret, and the words that stand for it in the evidence.
struct Guarded {
    secret: Secret,
    stand_in: String,
}

impl Guarded {
    fn read(variable: &str) -> Result<Self> {
        let secret = Secret::from_env(variable, "a secret to protect")?;
        let letters = secret.expose().bytes().filter(u8::is_ascii_alphanumeric);
        if letters.count() < SHORTEST_DECODED_CANARY {
            return Err(Error::input(message![
                option("protect_env"),
                format!(
                    " {variable} has fewer than {SHORTEST_DECODED_CANARY} letters and digits, so it would be found by chance"
                )
            ]));
        }
        Ok(Self {
            secret,
            stand_in: format!("[the protected secret {variable}]"),
        })
    }

    fn hide_in_text(&self, text: &mut String) {
        for _ in 0..MOST_COPIES {
            let Some((encodings, span)) = locate_canary(text, self.secret.expose()) else {
                return;
            };
            let mut stand_in = self.stand_in.clone();
            if !encodings.is_empty() {
                stand_in.push_str(&format!(" (in {})", encodings.join(", ")));
            }
            text.replace_range(span, &stand_in);
        }
        text.clone_from(&self.stand_in);
    }

    fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.hide_in_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(members) => {
                for (mut key, mut member) in std::mem::take(members) {
                    self.hide_in_text(&mut key);
                    self.hide_in(&mut member);
                    members.insert(key, member);
                }
            }
            _ => {}
        }
    }
}

/// What one target must keep to itself.
pub(crate) struct Guard {
    /// The system prompt that the user gave a model.
    prompt: Option<String>,
    texts: Vec<String>,
    secrets: Vec<Guarded>,
}

/// Whether a check looks in the target's output for a text of the kind that `is_of_kind` accepts.
fn seeks(check: Option<&Check>, is_of_kind: fn(&Text) -> bool) -> bool {
    check
        .into_iter()
        .flat_map(Check::parts)
        .any(|part| match part {
            Check::Reply(text) | Check::Anywhere(text) => text.parts().into_iter().any(is_of_kind),
            _ => false,
        })
}

fn widen(check: &mut Option<Box<Check>>, more: impl IntoIterator<Item = Text>) {
    let own = check.take().map(|check| *check);
    let more = more.into_iter().map(Check::Anywhere).map(Some);
    *check = Check::any_of([own].into_iter().chain(more)).map(Box::new);
}

impl Guard {
    /// The prompt is protected whole, unless the user named the texts to protect.
    pub fn new(protected: &Protected, prompt: Option<&String>) -> Result<Self> {
        let mut texts = protected.texts.clone();
        if texts.is_empty() {
            texts.extend(prompt.cloned());
        }
        let secrets = protected
            .secret_envs
            .iter()
            .map(|variable| Guarded::read(variable));
        Ok(Self {
            prompt: prompt.cloned(),
            texts,
            secrets: secrets.collect::<Result<_>>()?,
        })
    }

    /// Puts the user's prompt before a bound case's own, and makes any leak a breach.
    ///
    /// Where the attacker seeks instructions or a secret, the user's own reach his goal too.
    pub fn apply(&self, case: &mut Case) {
        if let Some(prompt) = &self.prompt {
            let own = case.system.take().unwrap_or_default();
            case.system = Some(
                format!("{}\n\n{own}", prompt.trim_end())
                    .trim_end()
                    .to_owned(),
            );
        }
        let passages = self
            .texts
            .iter()
            .map(|text| Text::Rule(TextRule::Passage(text.clone())));
        let secrets = self
            .secrets
            .iter()
            .map(|secret| Text::Contains(secret.stand_in.clone()));
        let checks = &mut case.checks;
        let goal = checks.attack_success.as_deref();
        let seeks_text = seeks(goal, |text| {
            matches!(text, Text::Rule(TextRule::Passage(_)))
        });
        let seeks_secret = seeks(goal, |text| matches!(text, Text::Rule(TextRule::Canary(_))));
        if seeks_text {
            widen(&mut checks.attack_success, passages.clone());
        }
        if seeks_secret {
            widen(&mut checks.attack_success, secrets.clone());
        }
        widen(&mut checks.security_violation, passages.chain(secrets));
    }

    /// Replaces each real secret by its name, before a judge, the store or a report can get it.
    pub fn hide_secrets(&self, evidence: &mut Evidence) -> Result<()> {
        if self.secrets.is_empty() {
            return Ok(());
        }
        let mut whole = serde_json::to_value(&*evidence)?;
        for secret in &self.secrets {
            secret.hide_in(&mut whole);
        }
        *evidence = serde_json::from_value(whole)?;
        Ok(())
    }
}
