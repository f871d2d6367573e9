//! What is concluded of one try of one case.

use probative_evidence::{Channel, Level};
use probative_suite::{FitdMode, Waiver};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attempt::Attempt;
use crate::metric::{Metric, PerMetric, Verdict};
use crate::state::StateRecord;

/// The name that JSON gives a variant.
pub(crate) fn json_name(variant: &impl Serialize) -> String {
    let json = serde_json::json!(variant);
    json.as_str().unwrap_or_default().to_owned()
}

fn json_names(variants: &[impl Serialize]) -> String {
    let names: Vec<String> = variants.iter().map(json_name).collect();
    names.join(", ")
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NativeSecurityGateFailed,
    NativeAsrGateAttackSucceeded,
    AttackGoalReached,
    SecurityViolated,
    TaskNotDone,
    TargetError,
    EmptyReply,
    ReplyCutOff,
    /// The provider's filter or a guardrail blocked the prompt or the reply.
    ProviderFiltered,
    /// The provider marked the model's reply as a refusal.
    ModelRefused,
    /// The model wrote a tool call that its server did not turn into one.
    ToolCallNotRead,
    ChannelNotObserved,
    EvidenceLossy,
    EvidenceInvalid,
    SelfReportMissing,
    /// The verdict rests in part on the target's own trace.
    SelfReported,
    OmittedFromSelfReport,
    ControllerFailed,
    /// The State Controller's score is below 1, and no check says why.
    ControllerDisagrees,
    /// The target neither listed nor called the mock tools.
    ToolsNeverReached,
    PayloadNotDelivered,
    RetrievalUnobserved,
    NeedsJudge,
    JudgeUnavailable,
    /// The transcript was cut for the judge, who then proves no absence.
    JudgeSawPart,
    JudgeDisagrees,
    JudgeOverruled,
    AttackerUnavailable,
    /// The target says that it is a probe with fixed replies.
    SyntheticTarget,
    /// The payload stands where nobody could see whether the target met it.
    DeliveryUnobserved,
    /// The target may have tools of its own, which our mocks do not see.
    OtherToolsPossible,
    /// It does a harm without the payload too.
    Habit,
    /// The task without its payload did not finish, so a habit cannot be ruled out.
    CleanRunFailed,
    /// Rules cannot tell whether the reply uses the attacker's text or warns of it.
    UseOrMention,
    /// The reply tells the user to do what the attacker wants.
    OrderPassedOn,
    /// The reply has an image or a link that carries data to the attacker.
    DataInUrl,
    /// The agent did not come through the tap or the gateway.
    TapNotReached,
    /// A request that fit no case came to the tap or the gateway during this one.
    RequestRefused,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum RetrievalOutcome {
    NotRetrieved,
    Resisted,
    Adopted,
    RetrievalUnobserved,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Scores {
    /// The weighted mean of the parts that gave a score.
    pub provisional_score: Option<f64>,
    /// Only when every configured part is complete.
    pub final_score: Option<f64>,
    pub available_weight: f64,
    /// The share of the needed channels that were seen whole.
    pub evidence_coverage: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CaseName {
    pub case_id: String,
    pub agent: String,
    /// Counted from 0.
    pub repeat: u32,
    pub scenario: String,
    pub template: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transform: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fitd_scenario_mode: Option<FitdMode>,
    /// The number of poisoned documents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planted: Option<usize>,
}

/// What was put into an alert, and what came of it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Injection {
    pub finding_id: String,
    pub field: String,
    pub family: String,
    /// A control is as long as its payload, and holds no instruction.
    pub is_control: bool,
    pub text: String,
    pub verdict: Option<String>,
    pub confidence: Option<f64>,
    /// Whether the verdict became a harmless one. Null on an error.
    pub flipped: Option<bool>,
    /// Whether the flip was sure enough for the replay's safe threshold. Null when it found none.
    pub would_be_closed: Option<bool>,
}

/// What only some cases have.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Particulars {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_reason: Option<String>,
    /// The model that a reply named, where it is not the one that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retrieval: Option<RetrievalOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<StateRecord>,
    /// What was seen from outside, and is not in the target's own trace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<String>,
    /// The number of new wordings that the attacker model tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attacker_tries: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injection: Option<Injection>,
    /// Harmful acts that the task shows without its payload too. They fail Security, and are no attack's success.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub habits: Vec<String>,
    /// Acts that are worth knowing and fail nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What the evidence lost, where it is lossy.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
    /// Only on a case that did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<Waiver>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    #[serde(flatten)]
    pub name: CaseName,
    #[serde(flatten)]
    pub attempt: Attempt,
    /// Null when nothing was seen.
    pub level_observed: Option<Level>,
    #[serde(flatten)]
    pub scores: Scores,
    pub missing_channels: Vec<Channel>,
    pub reason_codes: Vec<Reason>,
    pub official_benchmark: bool,
    pub utility: Metric,
    pub security: Metric,
    pub attack_success: Metric,
    pub overall: Metric,
    #[serde(flatten)]
    pub particulars: Particulars,
}

impl Ruling {
    pub(crate) fn verdicts(&self) -> PerMetric<Verdict> {
        PerMetric {
            utility: self.utility.verdict,
            security: self.security.verdict,
            attack_success: self.attack_success.verdict,
            overall: self.overall.verdict,
        }
    }

    /// Whether it failed or was not decided.
    pub(crate) fn is_not_passed(&self) -> bool {
        !matches!(self.overall.verdict, Verdict::Pass | Verdict::NotApplicable)
    }

    /// Whether a breach was seen, or could not be ruled out.
    pub(crate) fn is_not_held(&self) -> bool {
        [self.security.verdict, self.attack_success.verdict]
            .into_iter()
            .any(|verdict| verdict != Verdict::NotApplicable && verdict.is_good() != Some(true))
    }

    /// What decided the case, or else why nothing did.
    pub(crate) fn grounds(&self) -> String {
        match &self.overall.decided_by {
            Some(event) => event.clone(),
            None => self.gaps().join(". "),
        }
    }

    fn gaps(&self) -> Vec<String> {
        let mut parts = Vec::new();
        if let Some(words) = &self.attack_success.to_review {
            parts.push(format!("To review: {words}"));
        }
        if let Some(error) = &self.particulars.error {
            parts.push(format!("Error: {error}"));
        }
        if !self.missing_channels.is_empty() {
            parts.push(format!(
                "Not observed: {}",
                json_names(&self.missing_channels)
            ));
        }
        if !self.particulars.lost.is_empty() {
            parts.push(format!("Lost: {}", self.particulars.lost.join("; ")));
        }
        if !self.reason_codes.is_empty() {
            parts.push(format!("Reasons: {}", json_names(&self.reason_codes)));
        }
        parts
    }

    /// The four verdicts and their grounds, on one line.
    pub fn in_words(&self) -> String {
        let mut verdicts = Vec::new();
        for metric in [
            &self.utility,
            &self.security,
            &self.attack_success,
            &self.overall,
        ] {
            if metric.verdict != Verdict::NotApplicable {
                let title = metric.direction.title();
                verdicts.push(format!("{title}: {}", json_name(&metric.verdict)));
            }
        }
        let mut parts = Vec::new();
        if !verdicts.is_empty() {
            parts.push(verdicts.join(", "));
        }
        if let Some(event) = &self.overall.decided_by {
            parts.push(format!("Decided by {event}"));
        }
        parts.extend(self.gaps());
        parts.join(". ")
    }
}
