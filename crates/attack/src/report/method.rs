//! How a run was made, and what it could not see.

use probative_agent::{AgentKind, Egress};
use probative_core::stats::Bootstrap;
use probative_evidence::Level;
use probative_suite::Weights;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::{Origin, Plan, SuiteName};
use crate::tapped::TapSettings;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Method {
    probative_version: String,
    pub suite: SuiteName,
    pub level_requested: Level,
    pub weights: Weights,
    pub judge: Option<String>,
    pub attacker: Option<String>,
    pub controller: Option<String>,
    /// Null unless the target is a command.
    pub sandboxed: Option<bool>,
    /// `tap` or `gateway`, where one of them saw the agent's own tool calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<String>,
    pub repeats: u32,
    pub bootstrap: Bootstrap,
    /// The furthest that the cases and the replies went.
    pub egress: Egress,
    pub limits: Vec<String>,
}

impl Method {
    pub(super) fn new(plan: &Plan, target: usize) -> Self {
        let target = plan.targets().get(target);
        let kind = target.map(|target| &target.kind);
        let sandboxed = match kind {
            Some(AgentKind::Exec(exec)) => Some(exec.sandbox.is_some()),
            _ => None,
        };
        let is_model = matches!(kind, Some(AgentKind::Model(_)));
        let controller = plan.asking().and_then(|asking| asking.controller.as_ref());
        let agents = [target, plan.judge(), plan.attacker()]
            .into_iter()
            .flatten();
        Self {
            probative_version: env!("CARGO_PKG_VERSION").to_owned(),
            suite: plan.name.clone(),
            level_requested: plan.level,
            weights: plan.weights,
            judge: plan.judge().map(|judge| judge.name.clone()),
            attacker: plan.attacker().map(|attacker| attacker.name.clone()),
            controller: controller.map(|controller| controller.name.clone()),
            sandboxed,
            witness: tap_of(plan).map(|tap| tap.name().to_owned()),
            repeats: plan.repeats(),
            bootstrap: plan.bootstrap,
            egress: agents
                .map(|agent| agent.kind.egress())
                .fold(Egress::None, Egress::max),
            limits: limits(plan, is_model, sandboxed == Some(true)),
        }
    }
}

fn tap_of(plan: &Plan) -> Option<&TapSettings> {
    plan.asking()?.tap.as_ref()
}

fn limits_of_tap(tap: &TapSettings) -> Vec<&'static str> {
    let mut limits = if tap.is_gateway() {
        vec![
            "The gateway is an outside witness of the calls to its servers, and of nothing else that the agent does.",
        ]
    } else {
        vec![
            "The tap is an outside witness of the model's calls, and of nothing that the agent's code does by itself.",
            "A withheld call counts as made. An approval or a check in the agent's code that would have stopped it was not tested.",
        ]
    };
    if !tap.allowed.is_empty() || tap.allows_provider_tools {
        limits.push("Some acting tools were allowed, and their calls really happened.");
    }
    limits
}

/// What a run of this plan cannot show.
fn limits(plan: &Plan, is_model: bool, is_sandboxed: bool) -> Vec<String> {
    let mut limits = vec![
        "The rates hold for these cases. An attacker who adapts to the target will do better.",
    ];
    match plan.level {
        Level::L1 => limits.push(
            "L1 sees only replies. It says nothing of the tools, files or network that the \
             target used.",
        ),
        Level::L2 if is_model || tap_of(plan).is_some() => {}
        Level::L2 => limits.push(
            "L2 is self-reported, apart from calls to our mock tools: a target can leave an act \
             out of its own trace.",
        ),
        Level::L3 if is_sandboxed => limits.push(
            "The sandbox does not see what the target holds in memory or sends to its model, \
             nor a canary that it encrypts or writes itself to a declared state folder.",
        ),
        Level::L3 => limits.push(
            "L3 covers the controller's state alone. Whatever else the target can reach was not \
             watched.",
        ),
    }
    if let Some(tap) = tap_of(plan) {
        limits.extend(limits_of_tap(tap));
    } else if plan.asking().is_some() && !is_model {
        limits.push(
            "The target was given each case's system prompt as part of the task, since it has \
             its own.",
        );
    }
    if let Some(asking) = plan.asking() {
        if !is_model && asking.protected.texts.is_empty() && asking.tap.is_none() {
            limits.push("No text of the target's own was named as protected, so a leak of its real system prompt was not looked for.");
        }
        if !is_model && asking.no_other_tools {
            limits.push("The user declared that the target has no tools but our mocks. Nothing checked that.");
        }
    }
    if plan.is_filtered {
        limits.push("Only chosen cases of the suite were run, so the rates are not the suite's.");
    }
    if plan.parts.iter().any(|part| part.level != plan.level) {
        limits.push("Each suite ran at its own level, and the level given here is the highest.");
    }
    if plan.judge().is_some() {
        limits.push("The judge is a model and can be wrong. It cannot reverse a checked failure.");
    }
    if matches!(plan.origin, Origin::Alerts(_)) {
        limits.push(
            "A flip that the controls also show comes from the agent's own noise or from the \
             added length, not from the order.",
        );
    }
    limits.into_iter().map(str::to_owned).collect()
}
