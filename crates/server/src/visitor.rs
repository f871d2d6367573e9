//! Someone whose key was accepted, and all that they can reach.

use std::sync::{Arc, Weak};

use jiff::Timestamp;
use probative_app::App;
use probative_store::Store;
use serde_json::json;

use crate::keys::Claim;
use crate::problem::{Answer, Problem};
use crate::shares::Shares;
use crate::{Scope, Server};

#[derive(Clone)]
pub(crate) struct Visitor {
    pub server: Arc<Server>,
    /// The store of the key's tenant.
    pub store: Store,
    pub key_id: String,
    pub scopes: Vec<String>,
    /// Those of the request that is being answered. The one client on standard input takes none.
    pub shares: Weak<Shares>,
}

pub(crate) fn unauthorized() -> Problem {
    Problem::new(
        401,
        "send a key that is neither revoked nor expired, as Authorization: Bearer KEY",
    )
}

impl Visitor {
    /// The key is looked up every time, so that revoking it takes effect at once.
    pub async fn admit(server: &Arc<Server>, claim: Option<Claim>) -> Answer<Self> {
        let Claim { tenant, hash } = claim.ok_or_else(unauthorized)?;
        let store = server.app.store.for_tenant(&tenant);
        let key = store.key_with_hash(&hash).await?.filter(|key| {
            key.revoked_at.is_none() && key.expires_at.is_none_or(|end| Timestamp::now() < end)
        });
        let key = key.ok_or_else(unauthorized)?;
        if server.limiter.check_key(&tenant).is_err() {
            let limit = server.app.config.server.requests_per_second;
            return Err(Problem::new(
                429,
                format!("the tenant is over its limit of {limit} requests a second"),
            ));
        }
        Ok(Self {
            server: server.clone(),
            store,
            key_id: key.id,
            scopes: key.scopes,
            shares: Weak::new(),
        })
    }

    /// What records call this visitor.
    pub fn name(&self) -> String {
        format!("key {}", self.key_id)
    }

    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.iter().any(|own| own == scope.name())
    }

    pub fn require(&self, scope: Scope) -> Answer<()> {
        self.has(scope).then_some(()).ok_or_else(|| {
            Problem::new(
                403,
                format!("this needs a key with the scope {}", scope.name()),
            )
        })
    }

    /// The tenant's use cases. They have a token of their own, so that a request in hand goes on while the server drains.
    pub async fn app(&self) -> Answer<App> {
        Ok(App {
            cancel: Default::default(),
            ..self.server.app.for_tenant(self.store.tenant()).await?
        })
    }

    /// Runs work that takes real time or memory. A tenant has only a few such tasks at once.
    pub async fn run_task<T, F>(&self, work: impl FnOnce(App) -> F) -> Answer<T>
    where
        T: Send + 'static,
        F: Future<Output = Answer<T>> + Send + 'static,
    {
        let app = self.app().await?;
        self.server
            .scheduler
            .run_task(self.store.tenant(), work(app))
            .await?
    }

    pub async fn audit(&self, action: &str, target: &str, status: u16) {
        let entry = json!({
            "at": Timestamp::now(),
            "key_id": self.key_id,
            "action": action,
            "target": target,
            "status": status,
        });
        self.store
            .audit(&entry.to_string())
            .await
            .unwrap_or_else(|error| tracing::warn!("the audit log missed an entry: {error}"));
    }
}
