//! The environment variables of pods: the addresses in them, and the values that must not be shown.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

use super::Address;
use super::json::text;
use crate::server::items;

/// A value shorter than this is too common a word to be a secret.
const SHORTEST_SECRET: usize = 6;
const SECRET_WORDS: [&str; 8] = [
    "PASS", "SECRET", "TOKEN", "KEY", "CRED", "AUTH", "DSN", "PRIVATE",
];
const ADDRESS_WORDS: [&str; 5] = ["ADDR", "HOST", "URL", "URI", "ENDPOINT"];

fn variables(pod_spec: &Value) -> impl Iterator<Item = (String, String)> {
    let containers = items(&pod_spec["containers"]).iter();
    containers
        .chain(items(&pod_spec["initContainers"]))
        .flat_map(|container| items(&container["env"]))
        .map(|variable| (text(&variable["name"]), text(&variable["value"])))
}

/// The host and the port in a value such as `cart:7070` or `redis://user:secret@cache.shop:6379/0`.
fn address_in(variable: String, value: &str) -> Option<Address> {
    let after_scheme = value.split_once("://").map_or(value, |(_, rest)| rest);
    let after_user = after_scheme.rsplit('@').next()?;
    let authority = after_user.split(['/', '?', ',']).next()?;
    let (host, port) = match authority.split_once(':') {
        Some((host, port)) => (host, Some(port.parse().ok()?)),
        None => (authority, None),
    };
    let is_named_so = ADDRESS_WORDS.iter().any(|word| variable.contains(word));
    let is_address = port.is_some() || value.contains("://") || is_named_so;
    // A name with more labels lies outside the cluster, unless it has the cluster's own ending.
    let is_inside = host.matches('.').count() <= 1 || host.contains(".svc");
    let host = host.split('.').next()?.to_owned();
    (is_address && is_inside && !host.is_empty()).then_some(Address {
        variable,
        host,
        port,
    })
}

pub(super) fn addresses(pod_spec: &Value) -> Vec<Address> {
    let found = variables(pod_spec).filter_map(|(name, value)| address_in(name, &value));
    found.collect()
}

/// Takes the values of variables out of messages, since a program may print them as it fails.
pub(super) struct Redactor(Option<AhoCorasick>);

impl Redactor {
    pub fn of(objects: &[Value]) -> Self {
        let mut secrets = BTreeSet::new();
        for spec in objects.iter().map(|object| &object["spec"]) {
            for (name, value) in variables(spec).chain(variables(&spec["template"]["spec"])) {
                let name = name.to_uppercase();
                let is_named_so = SECRET_WORDS.iter().any(|word| name.contains(word));
                let is_plain_word = value.chars().all(|c| c.is_ascii_lowercase() || c == '-');
                if value.len() >= SHORTEST_SECRET && (is_named_so || !is_plain_word) {
                    secrets.insert(value);
                }
            }
        }
        let mut builder = AhoCorasick::builder();
        Self(
            builder
                .match_kind(MatchKind::LeftmostLongest)
                .build(secrets)
                .ok(),
        )
    }

    /// The text of a message without the values. If they were too many to search for, nothing of it is shown.
    pub fn redact(&self, message: &Value) -> String {
        let mut redacted = String::new();
        if let Some(secrets) = &self.0 {
            secrets.replace_all_with(&text(message), &mut redacted, |_, _, redacted| {
                redacted.push_str("[redacted]");
                true
            });
        }
        redacted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_an_address_only_the_host_and_the_port_are_kept() {
        let read = |name: &str, value: &str| {
            address_in(name.to_owned(), value).map(|address| (address.host, address.port))
        };
        let cache = Some(("cache".to_owned(), Some(6379)));
        assert_eq!(read("A", "redis://app:hunter2@cache.shop:6379/0"), cache);
        assert_eq!(read("A", "cache.shop.svc.cluster.local:6379"), cache);
        assert_eq!(read("A", "https://api.bank.example"), None);
        assert_eq!(read("PASSWORD", "hunter2"), None);
    }
}
