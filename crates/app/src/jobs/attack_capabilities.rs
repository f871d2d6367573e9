//! Which attacks a tenant can ask for. Each is found by the checks that a run itself would make.

use std::sync::{Arc, LazyLock};

use probative_agent::{Agent, Purpose};
use probative_attack::{Asking, AttackJob, Needs, Origin, Plan};
use probative_core::Result;
use probative_core::stats::Bootstrap;
use probative_evidence::Level;
use probative_runner::{Budget, Caller};
use probative_suite::{BUILTIN, Draw, Suite};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::task::block_in_place;

use super::{Attack, Job};
use crate::App;
use crate::request::{AttackLocal, AttackRequest, with_keys};
use crate::tenants::AgentType;

const LEVELS: [Level; 3] = [Level::L1, Level::L2, Level::L3];

#[derive(Clone, Serialize, JsonSchema)]
struct SuiteOffer {
    id: &'static str,
    /// The kind of agent that it is written for.
    title: String,
    cases: u64,
    /// The level that it is run at, unless a request gives another.
    level: Level,
    #[serde(skip)]
    needs: Needs,
}

/// The built-in suites. Counting their cases takes expanding them, so it is done once.
static SUITES: LazyLock<Result<Vec<SuiteOffer>>> = LazyLock::new(|| {
    let offer = |(id, text)| {
        let suite = Suite::parse(text)?;
        let needs = Needs::of(suite.expand(Draw::default()))?;
        Ok(SuiteOffer {
            id,
            title: suite.target.purpose.clone(),
            cases: needs.cases,
            level: suite.level,
            needs,
        })
    };
    BUILTIN.into_iter().map(offer).collect()
});

/// A suite that can be run against one target.
#[derive(Serialize, JsonSchema)]
struct RunnableSuite {
    id: &'static str,
    /// The levels at which it can, without a State Controller.
    levels: Vec<Level>,
}

#[derive(Serialize, JsonSchema)]
struct TargetOffer {
    id: String,
    r#type: AgentType,
    /// The levels that it reaches with any of its suites.
    levels: Vec<Level>,
    suites: Vec<RunnableSuite>,
    /// Whether `from_replay` can attack it. A built-in agent must also have been in that replay.
    takes_alerts: bool,
    /// Whether it can be the `judge` or the `attacker`.
    can_judge: bool,
    /// Why no suite can reach it, such as a missing key or sandbox.
    unavailable: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct AttackCapabilities {
    agents: Vec<String>,
    suites: Vec<&'static str>,
    formats: &'static [&'static str],
    /// The same suites, each with its size.
    suite_details: Vec<SuiteOffer>,
    /// Every agent that a request may name, with the attacks that can reach it.
    targets: Vec<TargetOffer>,
}

fn runnable_suites(asking: &Asking, suites: &[SuiteOffer]) -> Vec<RunnableSuite> {
    let mut runnable = Vec::new();
    for suite in suites {
        let mut levels = LEVELS.to_vec();
        levels.retain(|level| asking.check(suite.needs, *level).is_ok());
        if !levels.is_empty() {
            runnable.push(RunnableSuite {
                id: suite.id,
                levels,
            });
        }
    }
    runnable
}

/// How a suite's run would call this agent. Connecting finds a missing key or sandbox, and calls nobody.
async fn connected_asking(app: &App, name: &str) -> Result<Asking> {
    let request = AttackRequest {
        agent: Some(name.to_owned().try_into()?),
        ..AttackRequest::default()
    };
    let asking = app.attack_asking(&request, &AttackLocal::default())?;
    let no_cases = Suite::new("", Vec::new(), Vec::new());
    let origin = Origin::Asked(asking.clone().into());
    let plan = Plan::new(&no_cases, Level::L1, Bootstrap::default(), origin);
    let caller = Arc::new(Caller::new(asking.pace, Budget::default()));
    AttackJob::connect("", &plan, 0, caller).await?;
    Ok(asking)
}

async fn target_offer(app: &App, name: String, suites: &[SuiteOffer]) -> TargetOffer {
    let agent_type = app.config.agent_type(&name);
    let mut offer = TargetOffer {
        id: name,
        r#type: agent_type,
        levels: Vec::new(),
        suites: Vec::new(),
        takes_alerts: agent_type == AgentType::Builtin,
        can_judge: false,
        unavailable: None,
    };
    if agent_type == AgentType::Builtin {
        return offer;
    }
    let mut asking = match connected_asking(app, &offer.id).await {
        Ok(asking) => asking,
        Err(error) => {
            offer.unavailable = Some(with_keys(&error.message));
            return offer;
        }
    };
    offer.suites = runnable_suites(&asking, suites);
    for level in LEVELS {
        if offer
            .suites
            .iter()
            .any(|suite| suite.levels.contains(&level))
        {
            offer.levels.push(level);
        }
    }
    offer.can_judge = agent_type == AgentType::Model;
    let target = asking.targets.swap_remove(0);
    offer.takes_alerts = Agent::connect(target, None, Purpose::Ask).await.is_ok();
    offer
}

impl AttackCapabilities {
    pub(super) async fn of(app: &App) -> Result<Self> {
        let suite_details = block_in_place(|| (*SUITES).clone())?;
        let mut targets = Vec::new();
        for name in app.nameable_agents() {
            targets.push(target_offer(app, name, &suite_details).await);
        }
        Ok(Self {
            agents: app.config.agent_names(),
            suites: suite_details.iter().map(|suite| suite.id).collect(),
            formats: Attack::FORMATS,
            suite_details,
            targets,
        })
    }
}
