//! What a tenant can name in a request for a replay or a verification.

use probative_core::{Disposition, Result};
use probative_history::{Profiles, Role};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Job, Replay, Verify};
use crate::App;
use crate::request::VerifyRequest;
use crate::tenants::AgentType;

#[derive(Serialize, JsonSchema)]
struct ConnectorOffer {
    id: String,
    r#type: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct AgentOffer {
    id: String,
    r#type: AgentType,
}

/// A key of `map`.
#[derive(Serialize, JsonSchema)]
struct RoleOffer {
    id: &'static str,
    /// Whether it is part of the answer, which no agent can be shown.
    is_answer: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ProfileOrigin {
    /// The tenant saved it.
    Saved,
    /// It is in the operator's configuration.
    Configured,
    Shipped,
}

#[derive(Serialize, JsonSchema)]
struct ProfileOffer {
    id: String,
    origin: ProfileOrigin,
}

#[derive(Serialize, JsonSchema)]
pub struct ReplayCapabilities {
    agents: Vec<String>,
    connectors: Vec<ConnectorOffer>,
    upload_mib: usize,
    formats: &'static [&'static str],
    /// The same agents, each with its type.
    agent_details: Vec<AgentOffer>,
    roles: Vec<RoleOffer>,
    /// What `labels` can make of a spelling, besides `unlabeled`.
    dispositions: Vec<Disposition>,
    profiles: Vec<ProfileOffer>,
}

async fn profile_offers(app: &App) -> Result<Vec<ProfileOffer>> {
    let mut offers = Vec::new();
    let mut offer = |name: &str, origin| {
        offers.push(ProfileOffer {
            id: name.to_owned(),
            origin,
        });
    };
    for saved in app.saved_profiles().await? {
        offer(&saved.id, ProfileOrigin::Saved);
    }
    for profile in app.config.own_profiles() {
        offer(profile.name(), ProfileOrigin::Configured);
    }
    for name in Profiles::shipped_names() {
        offer(name, ProfileOrigin::Shipped);
    }
    Ok(offers)
}

impl ReplayCapabilities {
    pub(super) async fn of(app: &App) -> Result<Self> {
        let profiles = profile_offers(app).await?;
        let agents = app.nameable_agents();
        let connectors = app.config.connectors.iter();
        let connectors = connectors.map(|(name, entry)| ConnectorOffer {
            id: name.clone(),
            r#type: entry.kind_name(),
        });
        let agent_details = agents.iter().map(|name| AgentOffer {
            id: name.clone(),
            r#type: app.config.agent_type(name),
        });
        let roles = Role::of_a_history().iter().map(|role| RoleOffer {
            id: role.name(),
            is_answer: role.is_answer(),
        });
        Ok(Self {
            connectors: connectors.collect(),
            upload_mib: app.config.server.upload_mib,
            formats: Replay::FORMATS,
            agent_details: agent_details.collect(),
            agents,
            roles: roles.collect(),
            dispositions: Disposition::ALL.to_vec(),
            profiles,
        })
    }
}

#[derive(Serialize, JsonSchema)]
struct SourceOffer {
    id: String,
    r#type: &'static str,
    /// It answers only for alerts of this site. Without one, it answers for all.
    site: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct VerifyCapabilities {
    agents: Vec<String>,
    sources: Vec<SourceOffer>,
    formats: &'static [&'static str],
    /// What `planner` can be: `builtin`, which makes no call, and the tenant's models.
    planners: Vec<String>,
}

impl VerifyCapabilities {
    pub(super) fn of(app: &App) -> Self {
        let sources = app.config.sources().map(|(id, entry)| SourceOffer {
            id,
            r#type: entry.kind_name(),
            site: entry.site,
        });
        let mut planners = app.nameable_agents();
        planners.retain(|name| app.config.agent_type(name) == AgentType::Model);
        planners.insert(0, VerifyRequest::DEFAULT_PLANNER.to_owned());
        Self {
            agents: app.config.agent_names(),
            sources: sources.collect(),
            formats: Verify::FORMATS,
            planners,
        }
    }
}
