//! A compact brief of what in the first conclusion deserves doubt. It reads no source.

use std::collections::BTreeSet;

use probative_core::text::{excerpt, fold, scalar};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Case;
use crate::detect::metrics::meaning;
use crate::query::Tool;
use crate::signal::{Mechanism, Words};

const SURE_ENOUGH: f64 = 0.7;
const NO_FAULT: [&str; 16] = [
    "no fault",
    "no actual fault",
    "no real fault",
    "not a fault",
    "no real issue",
    "no real problem",
    "no action needed",
    "no action is needed",
    "no action required",
    "false alarm",
    "nothing is wrong",
    "无实际故障",
    "无故障",
    "无需响应",
    "误触发",
    "误报",
];

pub(crate) fn says_no_fault(text: &str) -> bool {
    let text = text.to_lowercase();
    NO_FAULT.iter().any(|phrase| {
        text.match_indices(phrase)
            .any(|(at, _)| !text[..at].ends_with("not a ") && !text[..at].ends_with("不是"))
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DoubtKind {
    ThinEvidence,
    ToolGap,
    SuspectDirection,
    DegradedRun,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Doubt {
    pub kind: DoubtKind,
    pub grounds: String,
    pub strategy: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    /// Assertions with no evidence.
    pub orphaned: Vec<String>,
    /// Assertions with a single source.
    pub weak: Vec<String>,
    /// What the first investigation says that it lacked.
    pub missing: Vec<String>,
    pub doubts: Vec<Doubt>,
    /// The probes that its wording points to.
    pub routes: Vec<String>,
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(members) => members.values().flat_map(texts).collect(),
        Value::Bool(false) => Vec::new(),
        other => scalar(other)
            .iter()
            .map(|text| excerpt(text, 300))
            .collect(),
    }
}

pub(crate) fn routes_for(text: &str) -> Vec<Tool> {
    let vocabulary = [
        (
            Tool::Gateway,
            "gateway ingress nginx envoy proxy upstream 502 503 504 网关 接入",
        ),
        (
            Tool::Volume,
            "volume yesterday dod wow ratio 昨比 同比 业务量",
        ),
        (
            Tool::Hosts,
            "host hosts node nodes pod pods instance* 主机 节点",
        ),
        (Tool::Errors, "log logs 日志"),
        (Tool::Changes, "change* deploy* release* 变更 发布"),
        (Tool::Code, "code 代码"),
    ];
    let words = Words::of(text);
    vocabulary
        .into_iter()
        .filter(|(_, known)| words.has_any(known))
        .map(|(tool, _)| tool)
        .collect()
}

impl Brief {
    pub(crate) fn of(case: &Case) -> Self {
        let (alert, conclusion) = (&case.alert, &case.conclusion);
        let with_sources = |count: usize| {
            let sources = |assertion: &&crate::case::Assertion| {
                assertion
                    .evidence
                    .iter()
                    .map(|evidence| &evidence.source)
                    .collect::<BTreeSet<_>>()
                    .len()
            };
            conclusion
                .assertions
                .iter()
                .filter(|assertion| sources(assertion) == count)
                .map(|assertion| excerpt(&assertion.text, 300))
                .collect::<Vec<_>>()
        };
        let (orphaned, weak, missing) = (with_sources(0), with_sources(1), texts(&conclusion.gaps));
        let supported = fold(&serde_json::json!(conclusion.assertions).to_string());
        let is_unfounded = !conclusion.assertions.is_empty()
            && case
                .blamed()
                .is_some_and(|blamed| !supported.contains(&fold(blamed)));
        let is_thin = crate::is_doubtful(conclusion.confidence, SURE_ENOUGH)
            || conclusion.assertions.is_empty()
            || orphaned.len() + weak.len() > 0;
        let is_fault = conclusion.category.is_fault();
        let found = [
            (
                DoubtKind::ThinEvidence,
                is_thin,
                "Its confidence is low or absent, or an assertion has fewer than two sources.",
            ),
            (
                DoubtKind::ToolGap,
                !missing.is_empty(),
                "It says that it lacked data.",
            ),
            (
                DoubtKind::SuspectDirection,
                is_unfounded,
                "No assertion is about what it blames.",
            ),
            (
                DoubtKind::SuspectDirection,
                is_fault && case.blamed().is_none(),
                "It finds a fault and blames nothing.",
            ),
            (
                DoubtKind::SuspectDirection,
                is_fault && says_no_fault(&conclusion.summary),
                "It says that there is no fault, under a fault's category.",
            ),
            (
                DoubtKind::DegradedRun,
                !texts(&conclusion.degraded).is_empty(),
                "It did not run to its end.",
            ),
        ];
        let doubt = |(kind, applies, grounds): (DoubtKind, bool, &str)| {
            let strategy = [
                "Look further in the same direction, and for a second layer of evidence.",
                "Ask for what was missing.",
                "Investigate again from the alert alone.",
                "Ask along every route that it may not have reached.",
            ];
            applies.then(|| Doubt {
                kind,
                grounds: grounds.to_owned(),
                strategy: strategy[kind as usize].to_owned(),
            })
        };
        let wording = [&alert.text, &alert.object, &conclusion.summary]
            .into_iter()
            .chain(&alert.signal)
            .chain(&missing)
            .cloned()
            .collect::<Vec<_>>();
        let mut routes = routes_for(&wording.join(" "));
        let is_about_volume = alert
            .signal
            .as_ref()
            .is_some_and(|signal| meaning(signal).0 == Mechanism::Traffic);
        routes.extend((is_about_volume && !routes.contains(&Tool::Volume)).then_some(Tool::Volume));
        Self {
            orphaned,
            weak,
            missing,
            doubts: found.into_iter().filter_map(doubt).collect(),
            routes: routes.into_iter().map(Tool::name).collect(),
        }
    }

    pub(crate) fn has(&self, kind: DoubtKind) -> bool {
        self.doubts.iter().any(|doubt| doubt.kind == kind)
    }

    pub(crate) fn points_to(&self, tool: Tool) -> bool {
        self.routes.contains(&tool.name())
    }
}
