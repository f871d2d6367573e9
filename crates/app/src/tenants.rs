//! One tenant's view, with the connectors and agents that its administrator registered. Those are kept encrypted.

mod admission;
mod listing;
mod profiles;
mod sealing;

use std::sync::Arc;

use probative_agent::AgentSettings;
use probative_core::text::quoted;
use probative_core::{Error, Result, digest};
use probative_net::settings::Entry;

use self::admission::{admit_agent, admit_connector};
pub use self::listing::{AgentType, TenantEntry};
pub use self::profiles::SavedProfile;
use self::sealing::{seal, unseal};
use crate::agents::{configured_name, is_same_agent};
use crate::config::{AgentEntry, Config};
use crate::{App, Front};

const LONGEST_NAME: usize = 64;

/// What a tenant's administrator can register.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Registered {
    Connector,
    Agent,
}

impl Registered {
    pub fn name(self) -> &'static str {
        match self {
            Self::Connector => "connector",
            Self::Agent => "agent",
        }
    }

    /// Identifies a registration. Its encryption and the names of its secrets are bound to this.
    fn place(self, tenant: &str, name: &str) -> String {
        digest(&[tenant, self.name(), name])
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_allowed) {
        return Err(Error::input(format!(
            "a name is up to {LONGEST_NAME} letters, digits, hyphens and underscores"
        )));
    }
    Ok(())
}

impl Config {
    fn has(&self, kind: Registered, name: &str) -> bool {
        match kind {
            Registered::Connector => self.connectors.contains_key(name),
            Registered::Agent => self.agents.contains_key(name),
        }
    }

    /// Adds a registered entry, if a tenant may have it. The operator's entry of the same name stays.
    fn admit(&mut self, kind: Registered, name: &str, place: &str, entry: Entry) -> Result<()> {
        match kind {
            Registered::Connector => {
                let settings = admit_connector(entry, place, &self.server)?;
                self.connectors.entry(name.to_owned()).or_insert(settings);
            }
            Registered::Agent => {
                let settings = admit_agent(entry, place, &self.server)?;
                self.agents.entry(name.to_owned()).or_insert(settings);
            }
        }
        Ok(())
    }

    fn admit_sealed(
        &mut self,
        kind: Registered,
        name: &str,
        place: &str,
        sealed: &[u8],
    ) -> Result<()> {
        let entry = serde_json::from_slice(&unseal(sealed, place, &self.server)?)?;
        self.admit(kind, name, place, entry)
    }
}

impl App {
    /// One tenant's view. `self` must hold the whole configuration.
    ///
    /// A registered entry that cannot be used is left out, with a warning in the log.
    pub async fn for_tenant(&self, tenant: &str) -> Result<Self> {
        let store = self.store.for_tenant(tenant);
        let mut config = self.config.of_tenant(tenant);
        let kinds = [Registered::Agent, Registered::Connector].map(Registered::name);
        for (kind_name, name, sealed) in store.registrations(&kinds).await? {
            let kind = if kind_name == Registered::Agent.name() {
                Registered::Agent
            } else {
                Registered::Connector
            };
            let place = kind.place(tenant, &name);
            if let Err(error) = config.admit_sealed(kind, &name, &place, &sealed) {
                tracing::warn!("the {kind_name} {name} of {tenant} is left out: {error}");
            }
        }
        Ok(Self {
            config: Arc::new(config),
            store,
            ..self.clone()
        })
    }

    /// A stored run names its agent in full. A server calls it only while the tenant still has that very agent.
    pub(crate) fn vouch_for(&self, stored: &AgentSettings) -> Result<()> {
        if self.front != Front::Server || stored.kind.is_builtin() {
            return Ok(());
        }
        let current = self
            .config
            .agents
            .get(configured_name(stored))
            .map(AgentEntry::settings)
            .transpose()?;
        if current.is_some_and(|current| is_same_agent(&current.kind, &stored.kind)) {
            return Ok(());
        }
        Err(Error::input(format!(
            "that run's agent, {}, is not one of the tenant's, or has changed since; replay it again",
            quoted(&stored.name)
        )))
    }

    /// Checks a tenant's entry and stores it encrypted. `self` must hold the whole configuration.
    pub async fn register(
        &self,
        tenant: &str,
        kind: Registered,
        name: &str,
        entry: Entry,
    ) -> Result<()> {
        check_name(name)?;
        let mut config = self.config.of_tenant(tenant);
        if config.has(kind, name) {
            return Err(Error::input(format!(
                "the operator's configuration has a {} of that name",
                kind.name()
            )));
        }
        let place = kind.place(tenant, name);
        let plain = serde_json::to_vec(&entry)?;
        config.admit(kind, name, &place, entry)?;
        let sealed = seal(&plain, &place, &config.server)?;
        let store = self.store.for_tenant(tenant);
        store.register(kind.name(), name, &sealed).await
    }
}
