//! Keys, tokens and passwords, and how they are kept out of messages and commands.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use probative_core::{Error, Message, Result, message};
use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};

/// A key, token or password. It prints as a placeholder.
#[derive(Debug, Clone)]
pub struct Secret(SecretString);

/// Secrets from the store, under names that stand where a variable's would.
static PROVIDED: RwLock<BTreeMap<String, Secret>> = RwLock::new(BTreeMap::new());

impl Secret {
    /// Makes [`Self::from_env`] find this secret under `name`.
    pub fn provide(self, name: &str) {
        let mut provided = PROVIDED.write().unwrap_or_else(PoisonError::into_inner);
        provided.insert(name.to_owned(), self);
    }

    pub fn new(value: impl Into<String>) -> Self {
        Self(SecretString::from(value.into()))
    }

    /// Reads the environment variable that holds `purpose`, such as "the agent's token".
    pub fn from_env(variable: &str, purpose: impl Into<Message>) -> Result<Self> {
        // A secret pasted where its variable's name belongs must not be echoed.
        let is_name_character = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if variable.is_empty() || !variable.chars().all(is_name_character) {
            return Err(Error::input(message![
                "give the name of the environment variable that holds ",
                purpose,
                ", not the secret itself"
            ]));
        }
        let provided = PROVIDED.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(secret) = provided.get(variable) {
            return Ok(secret.clone());
        }
        match std::env::var(variable) {
            Ok(value) if !value.trim().is_empty() => Ok(Self::new(value.trim())),
            _ => Err(Error::input(message![
                format!("the environment variable {variable} is not set; it must hold "),
                purpose
            ])),
        }
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// The secret after `prefix`, as a header value that is never logged.
    pub fn header(&self, prefix: &str) -> Result<HeaderValue> {
        let mut value =
            HeaderValue::from_str(&format!("{prefix}{}", self.expose())).map_err(|_| {
                Error::input(
                    "a secret holds a character that a header cannot carry, such as a line break",
                )
            })?;
        value.set_sensitive(true);
        Ok(value)
    }

    /// Removes the secret from text that a server sent back.
    pub fn scrub(&self, text: String) -> String {
        // Blanking a very short secret would damage ordinary words, and give it away besides.
        if self.expose().len() >= 6 && text.contains(self.expose()) {
            text.replace(self.expose(), "[secret]")
        } else {
            text
        }
    }
}

/// The few variables that a command is given without being named. None of them holds a secret.
pub fn minimal_environment() -> impl Iterator<Item = (&'static str, std::ffi::OsString)> {
    let names = ["PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "SYSTEMROOT"];
    names
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)))
}
