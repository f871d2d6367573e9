//! API keys. A key names its tenant, so that it can be looked up under row-level security.

use std::str::FromStr;
use std::time::Duration;

use axum::http::header;
use axum::http::request::Parts;
use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};
use probative_store::{KeyRow, Store};
use serde_json::json;
use sha2::{Digest, Sha256};
use strum::{IntoStaticStr, VariantArray};

const PREFIX: &str = "pbk_";

/// The command that makes a server's first key.
pub(crate) fn first_key_command() -> String {
    let mut command = message!["probative keys create ", option("tenant"), " default"];
    for scope in ["reports:read", "connectors:write", "triage:write"] {
        command = command.and(message![" ", option("scope"), format!(" {scope}")]);
    }
    command.into()
}

/// What a key may do. No scope includes another.
#[derive(Debug, Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
pub enum Scope {
    /// Reads runs, reports, context and approvals.
    #[strum(serialize = "reports:read")]
    Read,
    /// Starts, cancels and deletes runs.
    #[strum(serialize = "connectors:write")]
    Write,
    /// Decides live findings, and edits context and approvals.
    #[strum(serialize = "triage:write")]
    Triage,
    /// Registers connectors and agents, makes and revokes keys, and reads the audit log.
    #[strum(serialize = "admin")]
    Admin,
    /// Reads the whole server's metrics.
    #[strum(serialize = "metrics:read")]
    Metrics,
}

impl Scope {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(scope) = Self::VARIANTS.iter().find(|scope| scope.name() == text) {
            return Ok(*scope);
        }
        let names: Vec<&str> = Self::VARIANTS.iter().map(|scope| scope.name()).collect();
        Err(Error::input(format!("the scopes are {}", names.join(", "))))
    }
}

/// So many random bytes, as text.
pub fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::unavailable("no randomness").because(error))?;
    Ok(hex::encode(bytes))
}

fn is_tenant(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_allowed)
}

/// Whether any tenant has a key.
pub(crate) async fn any_exists(store: &Store) -> Result<bool> {
    for tenant in store.tenants().await? {
        let keys = store.for_tenant(&tenant).keys().await?;
        if !keys.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The key in a request's `Authorization` header.
pub(crate) fn bearer(head: &Parts) -> Option<&str> {
    let authorization = head.headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, key) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(key.trim())
}

/// What a key says of itself, before it is looked up.
#[derive(Clone, PartialEq)]
pub(crate) struct Claim {
    pub tenant: String,
    /// The hash under which the key would be stored.
    pub hash: String,
}

impl Claim {
    /// Returns `None` if the text does not have the form of a key.
    pub fn of(key: &str) -> Option<Self> {
        let (tenant, _secret) = key.strip_prefix(PREFIX)?.rsplit_once('_')?;
        if !is_tenant(tenant) {
            return None;
        }
        Some(Self {
            tenant: tenant.to_owned(),
            hash: hex::encode(Sha256::digest(key)),
        })
    }
}

/// Returns the key, which cannot be had again, and what is kept of it.
pub async fn create_key(
    store: &Store,
    tenant: &str,
    scopes: &[Scope],
    label: Option<String>,
    lifetime: Option<Duration>,
) -> Result<(String, KeyRow)> {
    let expires_at = lifetime.map(|lifetime| Timestamp::now() + lifetime);
    issue_key(&store.for_tenant(tenant), scopes, label, expires_at).await
}

/// As [`create_key`], for the store's own tenant.
pub(crate) async fn issue_key(
    store: &Store,
    scopes: &[Scope],
    label: Option<String>,
    expires_at: Option<Timestamp>,
) -> Result<(String, KeyRow)> {
    let tenant = store.tenant();
    let key = format!("{PREFIX}{tenant}_{}", random_hex::<32>()?);
    let Some(claim) = Claim::of(&key) else {
        return Err(Error::input(
            "a tenant's name is up to 64 letters, digits, hyphens, dots and underscores",
        ));
    };
    let now = Timestamp::now();
    let row = KeyRow {
        id: random_hex::<6>()?,
        tenant: tenant.to_owned(),
        scopes: scopes.iter().map(|scope| scope.name().to_owned()).collect(),
        label,
        created_at: now,
        expires_at,
        revoked_at: None,
    };
    store.add_key(&row, &claim.hash).await?;
    let entry = json!({"at": now, "action": "keys create", "target": row.id, "scopes": row.scopes});
    store.audit(&entry.to_string()).await?;
    Ok((key, row))
}

/// Revokes a key of any tenant. `reference` is the key's id, or the key itself.
pub async fn revoke_key(store: &Store, reference: &str) -> Result<()> {
    let claim = Claim::of(reference);
    for tenant in store.tenants().await? {
        let store = store.for_tenant(&tenant);
        let stored = match &claim {
            Some(claim) => store.key_with_hash(&claim.hash).await?,
            None => None,
        };
        let id = stored.as_ref().map_or(reference, |key| &key.id);
        if store.revoke_key(id).await? {
            let entry = json!({"at": Timestamp::now(), "action": "keys revoke", "target": id});
            return store.audit(&entry.to_string()).await;
        }
    }
    // A reference that may be a key is a secret, so it is not repeated.
    let shown = if reference.starts_with(PREFIX) {
        "like that".to_owned()
    } else {
        quoted(reference)
    };
    Err(Error::input(format!(
        "there is no key {shown}; `probative keys list` shows them"
    )))
}
