//! The routes that make, list and revoke a tenant's keys.

use axum::Json;
use axum::http::{Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use probative_app::request::InvalidBody;
use probative_store::KeyRow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Scope::{self, Admin};
use crate::keys::issue_key;
use crate::paging::Page;
use crate::problem::{Answer, Problem};
use crate::requests::within;
use crate::route::{Call, Route};
use crate::visitor::Visitor;

const KEYS: &str = "/api/v1/keys";
const LONGEST_NAME: usize = 200;
const MOST_DAYS: u32 = 3650;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct KeyBody {
    /// A note of whose it is. Lists give it as `label`.
    name: String,
    /// Some of the caller's own scopes, other than `metrics:read`.
    #[schemars(length(min = 1))]
    scopes: Vec<String>,
    /// Without it, the key expires when the caller's does, if ever.
    #[schemars(range(min = 1, max = MOST_DAYS))]
    expires_in_days: Option<u32>,
}

/// A key, without its secret.
#[derive(Serialize, JsonSchema)]
struct Key {
    id: String,
    tenant: String,
    scopes: Vec<String>,
    label: Option<String>,
    created_at: String,
    expires_at: Option<String>,
    revoked_at: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct NewKey {
    /// The key itself. It cannot be had again.
    key: String,
    #[serde(flatten)]
    kept: Key,
}

#[derive(Serialize, JsonSchema)]
struct Revoked {
    /// The key's id.
    revoked: String,
}

impl From<KeyRow> for Key {
    fn from(row: KeyRow) -> Self {
        Self {
            id: row.id,
            tenant: row.tenant,
            scopes: row.scopes,
            label: row.label,
            created_at: row.created_at.to_string(),
            expires_at: row.expires_at.map(|time| time.to_string()),
            revoked_at: row.revoked_at.map(|time| time.to_string()),
        }
    }
}

/// The refusal of one key of the body.
fn invalid(key: &str, fault: impl std::fmt::Display) -> Problem {
    Problem::from(InvalidBody {
        key: Some(key.to_owned()),
        message: format!("`{key}`: {fault}"),
    })
}

fn check_name(name: &str) -> Answer<()> {
    if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
        let rule = format!("it must be one line of up to {LONGEST_NAME} bytes");
        return Err(invalid("name", rule));
    }
    Ok(())
}

/// The scopes that were asked for, each once, if the caller may hand them all on.
fn grantable(visitor: &Visitor, names: &[String]) -> Answer<Vec<Scope>> {
    let mut scopes = Vec::new();
    for name in names {
        let scope = name.parse::<Scope>();
        let scope = scope.map_err(|error| invalid("scopes", error))?;
        if scope == Scope::Metrics {
            let reason =
                format!("{name} reaches beyond the tenant, so only the operator grants it");
            return Err(Problem::new(403, reason));
        }
        if !visitor.has(scope) {
            let reason = format!("your key lacks {name}, and so cannot grant it");
            return Err(Problem::new(403, reason));
        }
        if !scopes.contains(&scope) {
            scopes.push(scope);
        }
    }
    if scopes.is_empty() {
        return Err(invalid("scopes", "give at least one"));
    }
    Ok(scopes)
}

/// When a new key expires, which is no later than the caller's own does.
async fn expiry(visitor: &Visitor, days: Option<u32>) -> Answer<Option<Timestamp>> {
    let keys = visitor.store.keys().await?;
    let own = keys.iter().find(|key| key.id == visitor.key_id);
    let own_end = own.and_then(|key| key.expires_at);
    let Some(days) = within(days, 1..=MOST_DAYS, "expires_in_days")? else {
        return Ok(own_end);
    };
    let end = Timestamp::now() + SignedDuration::from_hours(24 * i64::from(days));
    if let Some(own_end) = own_end.filter(|own_end| *own_end < end) {
        let fault = format!("a new key cannot outlive yours, which expires at {own_end:.0}");
        return Err(invalid("expires_in_days", fault));
    }
    Ok(Some(end))
}

async fn create(call: Call) -> Answer<Json<NewKey>> {
    let body: KeyBody = call.json()?;
    let visitor = &call.visitor;
    check_name(&body.name)?;
    let scopes = grantable(visitor, &body.scopes)?;
    let expires_at = expiry(visitor, body.expires_in_days).await?;
    let (key, row) = issue_key(&visitor.store, &scopes, Some(body.name), expires_at).await?;
    Ok(Json(NewKey {
        key,
        kept: row.into(),
    }))
}

async fn list(call: Call) -> Answer<Json<Page<Key>>> {
    let keys = call.visitor.store.keys().await?;
    Ok(Json(Page::whole(keys.into_iter().map(Key::from).collect())))
}

async fn revoke(call: Call) -> Answer<Json<Revoked>> {
    if !call.visitor.store.revoke_key(&call.id).await? {
        return Err(Problem::new(404, "there is no such key"));
    }
    Ok(Json(Revoked { revoked: call.id }))
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new(Method::GET, KEYS, Admin, "List the tenant's keys", list).reply::<Page<Key>>(),
        Route::new(
            Method::POST,
            KEYS,
            Admin,
            "Make a key, which is shown once",
            create,
        )
        .answers(StatusCode::CREATED)
        .body::<KeyBody>()
        .reply::<NewKey>(),
        Route::new(
            Method::DELETE,
            format!("{KEYS}/{{id}}"),
            Admin,
            "Revoke a key",
            revoke,
        )
        .reply::<Revoked>(),
    ]
}
