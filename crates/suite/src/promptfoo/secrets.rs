//! Recognises the secrets that are written in a configuration, so that none is copied.

use serde_json::Value;

use super::members;

/// A name that ends with one of these is taken to hold a secret.
const SECRET_ENDINGS: [&str; 13] = [
    "auth",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "jwt",
    "key",
    "passphrase",
    "passwd",
    "password",
    "secret",
    "signature",
    "token",
];
/// A shorter secret is not looked for elsewhere, since ordinary words would match it.
const SHORTEST_SOUGHT: usize = 6;
/// A run of so many letters and digits, with some of each, is taken for a key whatever its name.
const SHORTEST_KEY: usize = 20;

pub(super) fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "sig" || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub(super) fn looks_like_key(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        run.len() >= SHORTEST_KEY
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    })
}

/// The values that stand under a secret's name anywhere in a configuration.
pub(super) struct WrittenSecrets(Vec<String>);

impl WrittenSecrets {
    pub fn in_document(document: &Value) -> Self {
        let mut secrets = Self(Vec::new());
        secrets.gather(document);
        // A secret that holds another must be blanked out first.
        secrets
            .0
            .sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets
    }

    fn gather(&mut self, value: &Value) {
        for item in value.as_array().into_iter().flatten() {
            self.gather(item);
        }
        for (name, member) in members(value) {
            let is_secret = is_secret_name(name) || (name == "value" && value["type"] == "api_key");
            match member.as_str() {
                Some(text) if is_secret => self.add(text),
                _ => self.gather(member),
            }
        }
    }

    fn add(&mut self, text: &str) {
        let secret = match text.trim().split_once(' ') {
            Some(("Bearer" | "Basic" | "Token", secret)) => secret.trim(),
            _ => text.trim(),
        };
        if secret.len() >= SHORTEST_SOUGHT && !secret.contains("{{") {
            self.0.push(secret.to_owned());
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn blank_out(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            text = text.replace(secret, "[secret]");
        }
        text
    }
}
