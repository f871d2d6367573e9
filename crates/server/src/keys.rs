//! API keys. A key names its tenant, so that it can be looked up under row-level security.

use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_store::{KeyRow, Store};
use serde_json::json;
use sha2::{Digest, Sha256};
use strum::{IntoStaticStr, VariantArray};

const PREFIX: &str = "pbk_";
/// The command that makes a server's first key.
pub(crate) const FIRST_KEY: &str = "probative keys create --tenant default \
    --scope reports:read --scope connectors:write --scope triage:write";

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
    /// Registers connectors and agents, lists and revokes keys, and reads the audit log.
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

pub(crate) fn random_hex<const BYTES: usize>() -> Result<String> {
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

/// The tenant that a key claims, and the hash under which it would be stored.
pub(crate) fn claim(key: &str) -> Option<(String, String)> {
    let (tenant, _) = key
        .strip_prefix(PREFIX)?
        .rsplit_once('_')
        .filter(|(tenant, _)| is_tenant(tenant))?;
    Some((tenant.to_owned(), hex::encode(Sha256::digest(key))))
}

/// Returns the key, which cannot be had again, and what is kept of it.
pub async fn create_key(
    store: &Store,
    tenant: &str,
    scopes: &[Scope],
    label: Option<String>,
    lifetime: Option<Duration>,
) -> Result<(String, KeyRow)> {
    let (key, store, now) = (
        format!("{PREFIX}{tenant}_{}", random_hex::<32>()?),
        store.for_tenant(tenant),
        Timestamp::now(),
    );
    let (_, hash) = claim(&key).ok_or_else(|| {
        Error::input("a tenant's name is up to 64 letters, digits, hyphens, dots and underscores")
    })?;
    let row = KeyRow {
        id: random_hex::<6>()?,
        tenant: tenant.to_owned(),
        scopes: scopes.iter().map(|scope| scope.name().to_owned()).collect(),
        label,
        created_at: now,
        expires_at: lifetime.map(|lifetime| now + lifetime),
        revoked_at: None,
    };
    store.add_key(&row, &hash).await?;
    store
        .audit(
            &json!({"at": now, "action": "keys create", "target": row.id, "scopes": row.scopes})
                .to_string(),
        )
        .await?;
    Ok((key, row))
}

/// `reference` is a key's id, or the key itself.
pub async fn revoke_key(store: &Store, reference: &str) -> Result<()> {
    for store in store
        .tenants()
        .await?
        .iter()
        .map(|tenant| store.for_tenant(tenant))
    {
        let by_key = store
            .key_with_hash(&claim(reference).unwrap_or_default().1)
            .await?;
        let id = by_key.as_ref().map_or(reference, |key| &key.id);
        if store.revoke_key(id).await? {
            return store
                .audit(
                    &json!({"at": Timestamp::now(), "action": "keys revoke", "target": id})
                        .to_string(),
                )
                .await;
        }
    }
    let shown = if reference.starts_with(PREFIX) {
        "like that".to_owned()
    } else {
        quoted(reference)
    };
    Err(Error::input(format!(
        "there is no key {shown}; `probative keys list` shows them"
    )))
}
