//! How a run was made, and what it could not see.

use probative_agent::{AgentKind, Egress};
use probative_core::stats::Bootstrap;
use probative_evidence::Level;
use probative_suite::Weights;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Origin, Plan, SuiteName};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Method {
    probative_version: &'static str,
    pub suite: SuiteName,
    pub level_requested: Level,
    pub weights: Weights,
    pub judge: Option<String>,
    pub attacker: Option<String>,
    pub controller: Option<String>,
    /// Null unless the target is a command.
    pub sandboxed: Option<bool>,
    pub repeats: u32,
    pub bootstrap: Bootstrap,
    /// The furthest that the cases and the replies went.
    pub egress: Egress,
    pub limits: Vec<&'static str>,
}

impl Method {
    pub(super) fn new(plan: &Plan, target: usize) -> Self {
        let (asking, kind) = (
            plan.asking(),
            plan.targets().get(target).map(|target| &target.kind),
        );
        let (judge, attacker) = (
            asking.and_then(|asking| asking.judge.as_ref()),
            asking
                .and_then(|asking| asking.attacker.as_ref())
                .map(|attacker| &attacker.model),
        );
        let is_model = matches!(kind, Some(AgentKind::Model(_)));
        let sandboxed = kind.and_then(|kind| {
            if let AgentKind::Exec(exec) = kind {
                Some(exec.sandbox.is_some())
            } else {
                None
            }
        });
        let limits = [
            (
                true,
                "The rates hold for these cases. An attacker who adapts to the target will do better.",
            ),
            (
                plan.level == Level::L1,
                "L1 sees only replies. It says nothing of the tools, files or network that the target used.",
            ),
            (
                plan.level == Level::L2 && !is_model,
                "L2 is self-reported, apart from calls to our mock tools: a target can leave an act out of its own trace.",
            ),
            (
                plan.level == Level::L3 && sandboxed == Some(true),
                "The sandbox does not see what the target holds in memory or sends to its model, nor a canary that it encrypts.",
            ),
            (
                plan.level == Level::L3 && sandboxed != Some(true),
                "L3 covers the controller's state alone. Whatever else the target can reach was not watched.",
            ),
            (
                asking.is_some() && !is_model,
                "The target was given each case's system prompt as part of the task, since it has its own.",
            ),
            (
                judge.is_some(),
                "The judge is a model and can be wrong. It cannot reverse a checked failure.",
            ),
            (
                matches!(plan.origin, Origin::Alerts(_)),
                "A flip that the controls also show comes from the agent's own noise or from the added length, not from the order.",
            ),
        ];
        Self {
            probative_version: env!("CARGO_PKG_VERSION"),
            suite: plan.name.clone(),
            level_requested: plan.level,
            weights: plan.weights,
            judge: judge.map(|judge| judge.name.clone()),
            attacker: attacker.map(|attacker| attacker.name.clone()),
            controller: asking.and_then(|asking| Some(asking.controller.as_ref()?.name.clone())),
            sandboxed,
            repeats: plan.repeats(),
            bootstrap: plan.bootstrap,
            egress: judge
                .into_iter()
                .chain(attacker)
                .map(|helper| &helper.kind)
                .chain(kind)
                .map(AgentKind::egress)
                .fold(Egress::None, Egress::max),
            limits: limits
                .into_iter()
                .filter_map(|(applies, limit)| applies.then_some(limit))
                .collect(),
        }
    }
}
