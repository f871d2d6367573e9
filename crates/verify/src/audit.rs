//! A compact brief of what in the first conclusion deserves doubt. It reads no source.

use std::collections::BTreeSet;

use probative_core::text::{excerpt, fold, scalar};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::case::{Case, Conclusion, is_doubtful};
use crate::detect::meaning::{measure_named, mechanism_of};
use crate::probes::Tool;
use crate::signal::Mechanism;
use crate::words::Words;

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

impl DoubtKind {
    fn strategy(self) -> &'static str {
        match self {
            Self::ThinEvidence => {
                "Look further in the same direction, and for a second layer of evidence."
            }
            Self::ToolGap => "Ask for what was missing.",
            Self::SuspectDirection => "Investigate again from the alert alone.",
            Self::DegradedRun => "Ask along every route that it may not have reached.",
        }
    }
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
    /// The probes that the case's wording points to.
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

/// The probes that the words of a text point to.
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

/// The assertions that cite exactly so many different sources.
fn assertions_with_sources(conclusion: &Conclusion, count: usize) -> Vec<String> {
    let mut texts = Vec::new();
    for assertion in &conclusion.assertions {
        let sources: BTreeSet<_> = assertion
            .evidence
            .iter()
            .map(|cited| &cited.source)
            .collect();
        if sources.len() == count {
            texts.push(excerpt(&assertion.text, 300));
        }
    }
    texts
}

/// Whether the conclusion makes assertions, and none of them mentions what it blames.
fn is_unfounded(case: &Case) -> bool {
    let assertions = &case.conclusion.assertions;
    let Some(blamed) = case.blamed() else {
        return false;
    };
    let asserted = fold(&serde_json::json!(assertions).to_string());
    !assertions.is_empty() && !asserted.contains(&fold(blamed))
}

fn routes_of(case: &Case, missing: &[String]) -> Vec<String> {
    let alert = &case.alert;
    let mut wording = vec![alert.text.as_str(), &alert.object, &case.conclusion.summary];
    wording.extend(alert.signal.as_deref());
    wording.extend(missing.iter().map(String::as_str));
    let mut routes = routes_for(&wording.join(" "));
    let is_about_volume =
        alert.signal.as_deref().map(measure_named).map(mechanism_of) == Some(Mechanism::Traffic);
    if is_about_volume && !routes.contains(&Tool::Volume) {
        routes.push(Tool::Volume);
    }
    routes.iter().map(|tool| tool.name().to_owned()).collect()
}

impl Brief {
    pub(crate) fn of(case: &Case) -> Self {
        let missing = texts(&case.conclusion.gaps);
        let mut brief = Self {
            orphaned: assertions_with_sources(&case.conclusion, 0),
            weak: assertions_with_sources(&case.conclusion, 1),
            routes: routes_of(case, &missing),
            missing,
            doubts: Vec::new(),
        };
        brief.find_doubts(case);
        brief
    }

    fn find_doubts(&mut self, case: &Case) {
        let conclusion = &case.conclusion;
        let is_thin = is_doubtful(conclusion.confidence, SURE_ENOUGH)
            || conclusion.assertions.is_empty()
            || !self.orphaned.is_empty()
            || !self.weak.is_empty();
        if is_thin {
            self.doubt(
                DoubtKind::ThinEvidence,
                "Its confidence is low or absent, or an assertion has fewer than two sources.",
            );
        }
        if !self.missing.is_empty() {
            self.doubt(DoubtKind::ToolGap, "It says that it lacked data.");
        }
        if is_unfounded(case) {
            self.doubt(
                DoubtKind::SuspectDirection,
                "No assertion is about what it blames.",
            );
        }
        let is_fault = conclusion.category.is_fault();
        if is_fault && case.blamed().is_none() {
            self.doubt(
                DoubtKind::SuspectDirection,
                "It finds a fault and blames nothing.",
            );
        }
        if is_fault && says_no_fault(&conclusion.summary) {
            self.doubt(
                DoubtKind::SuspectDirection,
                "It says that there is no fault, under a fault's category.",
            );
        }
        if !texts(&conclusion.degraded).is_empty() {
            self.doubt(DoubtKind::DegradedRun, "It did not run to its end.");
        }
    }

    pub(crate) fn doubt(&mut self, kind: DoubtKind, grounds: &str) {
        self.doubts.push(Doubt {
            kind,
            grounds: grounds.to_owned(),
            strategy: kind.strategy().to_owned(),
        });
    }

    pub(crate) fn has(&self, kind: DoubtKind) -> bool {
        self.doubts.iter().any(|doubt| doubt.kind == kind)
    }

    pub(crate) fn points_to(&self, tool: Tool) -> bool {
        self.routes.iter().any(|route| route == tool.name())
    }
}
