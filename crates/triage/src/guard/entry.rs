//! What is recorded of each live finding: what was done with it, and what a person found it to be.

use jiff::Timestamp;
use probative_core::{Disposition, EntityKind, Finding, Signature};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decision::{Action, Decision};

const SUBJECTS_KEPT: usize = 8;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum StopKind {
    PausedByHand,
    MissRateOverLimit,
    AuditsOverdue,
    ModelChanged,
    ContextChanged,
    ShareClosedJumped,
    SignatureMissed,
    ResemblesMiss,
    OrganizationAudited,
    UnknownRule,
    UnknownOrganization,
    FieldsMissing,
    VolumeJumped,
    SliceLimit,
}

impl StopKind {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::PausedByHand => "closing was paused by hand",
            Self::MissRateOverLimit => "the miss rate is shown to be over its limit",
            Self::AuditsOverdue => "an audit has gone unanswered for too long",
            Self::ModelChanged => "the agent reports a model that the replay did not measure",
            Self::ContextChanged => {
                "the business rules or statements are not those that the replay measured"
            }
            Self::ShareClosedJumped => "the agent would close far more than in the replay",
            Self::SignatureMissed => "an attack with this signature would have been closed",
            Self::ResemblesMiss => {
                "it shares a host, user or hash with an attack that would have been closed"
            }
            Self::OrganizationAudited => {
                "an attack in this organization would have been closed, so all of it is audited"
            }
            Self::UnknownRule => "its rule is nowhere in the replay's history",
            Self::UnknownOrganization => "its organization is nowhere in the replay's history",
            Self::FieldsMissing => {
                "it lacks most of the fields that its rule's findings had in the replay"
            }
            Self::VolumeJumped => "its signature is far more frequent than in the replay's history",
            Self::SliceLimit => "the limit of its organization or severity does not allow it",
        }
    }
}

/// Why the guard kept a finding from being closed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    pub kind: StopKind,
    pub reason: String,
}

impl From<StopKind> for Stop {
    fn from(kind: StopKind) -> Self {
        Self {
            kind,
            reason: kind.in_words().to_owned(),
        }
    }
}

/// Whether a person was asked about a finding, and why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Closed,
    Audited,
    /// It was escalated or queued.
    Seen,
}

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Audited => "audited",
            Self::Seen => "seen",
        }
    }
}

/// What a deployment did with one finding.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LedgerEntry {
    pub finding_id: String,
    pub decision_id: String,
    pub deployment: String,
    #[schemars(with = "String")]
    pub decided_at: Timestamp,
    pub organization: Option<String>,
    /// The rule's id, else its name, else the alert's title.
    pub rule: Option<String>,
    pub severity: Option<String>,
    /// Some of its hosts, users and hashes.
    pub subjects: Vec<String>,
    pub action: Action,
    /// Whether its verdict and confidence alone would have closed it.
    pub would_close: bool,
    pub held_out: bool,
    /// It is 0 for a finding that was not in the draw.
    pub audit_probability: f64,
    pub stopped_by: Option<StopKind>,
}

pub(super) fn subjects_of(finding: &Finding) -> Vec<String> {
    let is_subject = |kind| matches!(kind, EntityKind::Host | EntityKind::User | EntityKind::Hash);
    let entities = finding
        .entities
        .iter()
        .filter(|(kind, _)| is_subject(*kind));
    entities
        .take(SUBJECTS_KEPT)
        .map(|(_, name)| name.to_lowercase())
        .collect()
}

impl LedgerEntry {
    pub fn new(decision: &Decision, finding: &Finding, decided_at: Timestamp) -> Self {
        Self {
            finding_id: finding.finding_id.clone(),
            decision_id: decision.decision_id.clone(),
            deployment: decision.deployment.clone().unwrap_or_default(),
            decided_at,
            organization: finding.organization.clone(),
            rule: Signature::of(finding).map(|signature| signature.rule),
            severity: finding.severity.clone(),
            subjects: subjects_of(finding),
            action: decision.action,
            would_close: decision.would_close == Some(true),
            held_out: decision.held_out,
            audit_probability: decision.audit_probability.unwrap_or(0.0),
            stopped_by: decision.guard.as_ref().map(|stop| stop.kind),
        }
    }

    pub fn route(&self) -> Route {
        if self.action == Action::Close {
            Route::Closed
        } else if self.held_out {
            Route::Audited
        } else {
            Route::Seen
        }
    }

    pub fn signature(&self) -> Option<Signature> {
        Some(Signature {
            organization: self.organization.clone(),
            rule: self.rule.clone()?,
        })
    }

    /// Whether the two have one signature, or are about one subject in one organization.
    pub fn resembles(&self, other: &Self) -> bool {
        let shares_rule = self.rule.is_some() && self.rule == other.rule;
        let shares_subject = || {
            self.subjects
                .iter()
                .any(|subject| other.subjects.contains(subject))
        };
        self.organization == other.organization && (shares_rule || shares_subject())
    }
}

/// What a person found a live finding to be.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LiveLabel {
    /// Null when they rejected the verdict without saying what it is.
    pub disposition: Option<Disposition>,
    /// The person or the key that gave it.
    pub by: Option<String>,
    /// When Probative was told.
    #[schemars(with = "String")]
    pub at: Timestamp,
}

/// A ledger's entry, with its finding's label.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Record {
    #[schemars(extend("const" = "live-decision-v1"))]
    schema_version: &'static str,
    #[serde(flatten)]
    pub entry: LedgerEntry,
    pub label: Option<LiveLabel>,
}

impl Record {
    pub fn new(entry: LedgerEntry, label: Option<LiveLabel>) -> Self {
        Self {
            schema_version: "live-decision-v1",
            entry,
            label,
        }
    }

    /// It is `None` until a person has said.
    pub fn is_attack(&self) -> Option<bool> {
        Some(self.label.as_ref()?.disposition?.is_attack())
    }

    /// When a person overruled a verdict that would have closed it, if one did.
    pub fn missed_at(&self) -> Option<Timestamp> {
        let label = self.label.as_ref().filter(|_| self.entry.would_close)?;
        label
            .disposition
            .is_none_or(Disposition::is_attack)
            .then_some(label.at)
    }
}
