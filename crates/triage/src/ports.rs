//! Everything that the path reads, and everything that it writes.

use jiff::Timestamp;
use probative_agent::Answer;
use probative_core::{
    BusinessRule, Context, Disposition, Finding, PastFinding, Prior, Signature, Statement,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decision::Decision;

/// The verdict on an earlier finding with the same content.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Earlier {
    pub decision_id: String,
    pub answer: Answer,
}

/// The path's only way to know anything besides the finding.
///
/// A [`Context`] is built from these methods alone, and none has a default. So a new source of context is a new
/// method, and the crate does not compile until [`Snapshot`](crate::Snapshot) has a frozen form of it. A reader with
/// every source compiles:
///
/// ```
/// # use {probative_core::*, probative_triage::*};
/// struct Frozen;
/// impl ContextReader for Frozen {
///     fn as_of(&self) -> jiff::Timestamp { jiff::Timestamp::UNIX_EPOCH }
///     fn duplicate(&self, _: &Finding) -> Option<Earlier> { None }
///     fn was_escalated_by_a_person(&self, _: &Finding) -> bool { false }
///     fn statements(&self, _: &Finding) -> Vec<Statement> { Vec::new() }
///     fn business_rules(&self, _: &Finding) -> Vec<BusinessRule> { Vec::new() }
///     fn similar_findings(&self, _: &Finding) -> Vec<PastFinding> { Vec::new() }
///     fn priors(&self, _: &Signature) -> Vec<Prior> { Vec::new() }
/// }
/// ```
///
/// The same reader with one source left out does not:
///
/// ```compile_fail,E0046
/// # use {probative_core::*, probative_triage::*};
/// struct Frozen;
/// impl ContextReader for Frozen {
///     fn as_of(&self) -> jiff::Timestamp { jiff::Timestamp::UNIX_EPOCH }
///     fn duplicate(&self, _: &Finding) -> Option<Earlier> { None }
///     fn was_escalated_by_a_person(&self, _: &Finding) -> bool { false }
///     fn statements(&self, _: &Finding) -> Vec<Statement> { Vec::new() }
///     fn business_rules(&self, _: &Finding) -> Vec<BusinessRule> { Vec::new() }
///     fn similar_findings(&self, _: &Finding) -> Vec<PastFinding> { Vec::new() }
/// }
/// ```
pub trait ContextReader: Sync {
    fn as_of(&self) -> Timestamp;
    fn duplicate(&self, finding: &Finding) -> Option<Earlier>;
    fn was_escalated_by_a_person(&self, finding: &Finding) -> bool;
    fn statements(&self, finding: &Finding) -> Vec<Statement>;
    fn business_rules(&self, finding: &Finding) -> Vec<BusinessRule>;
    fn priors(&self, signature: &Signature) -> Vec<Prior>;
    fn similar_findings(&self, finding: &Finding) -> Vec<PastFinding>;
}

/// Gathers all that an agent is told besides the finding.
pub fn read_context(reader: &impl ContextReader, finding: &Finding) -> Context {
    Context {
        as_of: reader.as_of(),
        statements: reader.statements(finding),
        priors: Signature::of(finding)
            .map(|signature| reader.priors(&signature))
            .unwrap_or_default(),
        business_rules: reader.business_rules(finding),
        similar_findings: reader.similar_findings(finding),
    }
}

/// One change that deciding a finding makes.
#[derive(Debug)]
pub enum Write<'a> {
    Decision(&'a Decision, &'a Finding),
    /// An agent's verdict, to be counted as an agent's.
    Prior(Signature, Disposition),
    CacheEntry(Earlier),
    Approval(&'a Decision),
    /// Tells the team's systems to close, escalate or hold the finding.
    WriteBack(&'a Decision),
    /// The agent called a tool that is not listed as a read. The gateway has dropped it, live too.
    ToolCall,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum WriteKind {
    Decision,
    Prior,
    CacheEntry,
    Approval,
    WriteBack,
    /// A call to a tool that is not listed as a read.
    ToolCall,
}

impl WriteKind {
    pub const ALL: [Self; 6] = [
        Self::Decision,
        Self::Prior,
        Self::CacheEntry,
        Self::Approval,
        Self::WriteBack,
        Self::ToolCall,
    ];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Decision => "decision",
            Self::Prior => "prior",
            Self::CacheEntry => "cached verdict",
            Self::Approval => "approval",
            Self::WriteBack => "write-back",
            Self::ToolCall => "tool action",
        }
    }
}

impl Write<'_> {
    pub fn kind(&self) -> WriteKind {
        match self {
            Self::Decision(..) => WriteKind::Decision,
            Self::Prior(..) => WriteKind::Prior,
            Self::CacheEntry(_) => WriteKind::CacheEntry,
            Self::Approval(_) => WriteKind::Approval,
            Self::WriteBack(_) => WriteKind::WriteBack,
            Self::ToolCall => WriteKind::ToolCall,
        }
    }
}

/// The path's only way to change anything.
pub trait DecisionWriter: Send {
    /// Has the last word on a decision before it is written. Live triage's guard speaks here.
    fn review(
        &mut self,
        _decision: &mut Decision,
        _finding: &Finding,
    ) -> probative_core::Result<()> {
        Ok(())
    }

    fn write(&mut self, write: Write<'_>) -> probative_core::Result<()>;
}
