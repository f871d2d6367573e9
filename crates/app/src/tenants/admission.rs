//! Decides whether a tenant may register an entry. The rules follow from the roles that its settings' types give.

use std::sync::LazyLock;

use probative_connectors::ConnectorSettings;
use probative_core::text::quoted;
use probative_core::{Error, Result, digest};
use probative_net::settings::{Entry, Keys, Role};
use probative_net::{Secret, parse_url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::sealing::keyed_digest;
use crate::config::AgentEntry;
use crate::operator::ServerSettings;

/// A header whose name holds one of these words is taken to carry a secret.
const SECRET_HEADER_WORDS: [&str; 5] = ["auth", "key", "token", "secret", "cookie"];
const ADDRESS_ROLES: [Role; 2] = [Role::Destination, Role::Address];
/// The shortest list of addresses in a secret's name. Stored runs hold such names, so this must not change.
const ADDRESS_SLOTS: usize = 3;

static AGENT_KEYS: LazyLock<Keys> = LazyLock::new(Keys::of::<AgentEntry>);

/// A secret that was given by value, with the variable's name that stands for it in the settings.
struct GivenSecret {
    variable: String,
    value: Secret,
}

pub(super) fn admit_connector(
    entry: Entry,
    place: &str,
    server: &ServerSettings,
) -> Result<ConnectorSettings> {
    let keys = ConnectorSettings::keys_for(&entry);
    admit(
        entry,
        &keys,
        place,
        server,
        |settings: &ConnectorSettings| {
            if settings.is_file() {
                return Err(Error::input("a file is not registered; upload it"));
            }
            settings.check()
        },
    )
}

pub(super) fn admit_agent(
    entry: Entry,
    place: &str,
    server: &ServerSettings,
) -> Result<AgentEntry> {
    let mut agent = admit(entry, &AGENT_KEYS, place, server, |agent: &AgentEntry| {
        agent.settings()?;
        Ok(())
    })?;
    hide_headers(&mut agent, place, server)?;
    Ok(agent)
}

/// Makes each header's value a secret, so that a run stores only a name for it. The name changes with the value and the
/// address, as the agent then has.
fn hide_headers(agent: &mut AgentEntry, place: &str, server: &ServerSettings) -> Result<()> {
    let url = agent.url.as_deref().unwrap_or_default();
    for (name, value) in std::mem::take(&mut agent.headers) {
        let variable = format!(
            "STORED_{}",
            keyed_digest(&[place, url, &name, &value], server)?
        );
        Secret::new(value).provide(&variable);
        agent.secret_headers.insert(name, variable);
    }
    Ok(())
}

/// Reads an entry that names nothing of this machine's and only allowed hosts. Its secrets are provided only once it
/// has passed `check` too.
fn admit<T: DeserializeOwned>(
    mut entry: Entry,
    keys: &Keys,
    place: &str,
    server: &ServerSettings,
    check: impl Fn(&T) -> Result<()>,
) -> Result<T> {
    refuse_operators_keys(&entry, keys)?;
    check_addresses(&entry, keys, server)?;
    refuse_secret_headers(&entry)?;
    let secrets = take_secrets(&mut entry, keys, place)?;
    let settings =
        serde_json::from_value(entry.into()).map_err(|error| Error::input(error.to_string()))?;
    check(&settings)?;
    for secret in secrets {
        secret.value.provide(&secret.variable);
    }
    Ok(settings)
}

/// The keys under which a secret is given by value: `token` for `token_env`, unless `token` is a setting itself.
fn secret_value_keys(keys: &Keys) -> Vec<&str> {
    keys.with_roles(&[Role::Secret])
        .into_iter()
        .filter_map(|key| key.strip_suffix("_env"))
        .filter(|key| !keys.contains(key))
        .collect()
}

fn refuse_operators_keys(entry: &Entry, keys: &Keys) -> Result<()> {
    for key in entry.keys() {
        match keys.role(key) {
            None | Some(Role::Destination | Role::Address) => {}
            Some(Role::Secret | Role::LocalPath | Role::OperatorOnly) => {
                return Err(Error::input(format!(
                    "{} is for the operator's configuration; give a secret by value, as {}",
                    quoted(key),
                    secret_value_keys(keys).join(", ")
                )));
            }
        }
    }
    Ok(())
}

fn check_addresses(entry: &Entry, keys: &Keys, server: &ServerSettings) -> Result<()> {
    let text_at = |key: &str| entry.get(key).and_then(Value::as_str);
    let destinations = keys.with_roles(&[Role::Destination]);
    if !destinations.iter().any(|key| text_at(key).is_some()) {
        return Err(Error::input(format!(
            "it needs a {}",
            destinations.join(" or a ")
        )));
    }
    for address in keys
        .with_roles(&ADDRESS_ROLES)
        .into_iter()
        .filter_map(text_at)
    {
        let url = parse_url(address)?;
        if !server.allows(&url) {
            return Err(Error::input(format!(
                "{} is not among the operator's server.allowed_hosts",
                url.origin().ascii_serialization()
            )));
        }
    }
    Ok(())
}

fn refuse_secret_headers(entry: &Entry) -> Result<()> {
    let Some(Value::Object(headers)) = entry.get("headers") else {
        return Ok(());
    };
    for name in headers.keys() {
        let lowercase = name.to_lowercase();
        if SECRET_HEADER_WORDS
            .iter()
            .any(|word| lowercase.contains(word))
        {
            return Err(Error::input(format!(
                "a header is not blanked out of the agent's replies, as a token is; \
                 give {} as token, with token_header",
                quoted(name)
            )));
        }
    }
    Ok(())
}

/// Takes each secret out of the entry, and puts a variable's name in its place.
///
/// The name depends on the entry's addresses, so that a run which names an old host is never handed a new one's secret.
fn take_secrets(entry: &mut Entry, keys: &Keys, place: &str) -> Result<Vec<GivenSecret>> {
    let address_keys = keys.with_roles(&ADDRESS_ROLES);
    let mut addresses: Vec<_> = address_keys.iter().map(|key| entry.get(*key)).collect();
    addresses.resize(addresses.len().max(ADDRESS_SLOTS), None);
    let addresses = json!(addresses).to_string();

    let mut secrets = Vec::new();
    for key in secret_value_keys(keys) {
        let Some(value) = entry.remove(key) else {
            continue;
        };
        let Value::String(value) = value else {
            return Err(Error::input(format!("{key} must be a text")));
        };
        let variable = format!("STORED_{}", digest(&[place, key, &addresses]));
        entry.insert(format!("{key}_env"), variable.clone().into());
        secrets.push(GivenSecret {
            variable,
            value: Secret::new(value),
        });
    }
    Ok(secrets)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALLOWED: &str = "https://allowed.example";

    fn server() -> ServerSettings {
        ServerSettings {
            allowed_hosts: vec!["allowed.example".to_owned()],
            ..ServerSettings::default()
        }
    }

    fn agent(entry: Value) -> Result<AgentEntry> {
        admit_agent(serde_json::from_value(entry).unwrap(), "place", &server())
    }

    fn connector(entry: Value) -> Result<ConnectorSettings> {
        admit_connector(serde_json::from_value(entry).unwrap(), "place", &server())
    }

    #[test]
    fn an_agents_secret_has_the_name_that_stored_runs_hold() {
        let admitted = agent(json!({"url": ALLOWED, "token": "secret"})).unwrap();
        let addresses = r#"["https://allowed.example",null,null]"#;
        let expected = format!("STORED_{}", digest(&["place", "token", addresses]));
        assert_eq!(admitted.token_env, Some(expected));
    }

    #[test]
    fn no_entry_names_a_variable_a_path_a_command_a_proxy_or_a_tenant() {
        let is_refused = |error: Error| error.message.contains("for the operator's configuration");
        for key in
            "tenant url_env path command token_env prompt pass_env ca_file proxy limits".split(' ')
        {
            let entry = json!({"url": ALLOWED, key: "x"});
            assert!(agent(entry).is_err_and(is_refused), "{key}");
        }
        for key in "tenant path ca_file proxy token_env password_env api_key_env".split(' ') {
            let entry = json!({"type": "elastic", "base_url": ALLOWED, key: "x"});
            assert!(connector(entry).is_err_and(is_refused), "{key}");
        }
    }

    #[test]
    fn every_address_must_be_allowed_and_no_default_stands_in_for_the_main_one() {
        let mut entry = json!({"type": "defender", "token_url": ALLOWED, "client_secret": "s"});
        let error = connector(entry.clone()).unwrap_err();
        assert_eq!(error.to_string(), "it needs a base_url");
        entry["base_url"] = ALLOWED.into();
        connector(entry.clone()).unwrap();
        entry["token_url"] = "https://other.example".into();
        let error = connector(entry).unwrap_err();
        assert!(error.message.contains("other.example is not among"));
    }
}
