//! Fits an agent to labelled findings, and chooses its threshold on the newest of them. Nothing is stored.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use probative_agent::{Agent, AgentKind, AgentSettings, Example, Fitted, Mode, Purpose};
use probative_core::{Figure, Finding, Result};
use probative_gateway::Gateway;
use probative_report::words::absence;
use probative_runner::Caller;
use probative_triage::guard::{Baseline, BaselineBuilder};
use probative_triage::{CountingWriter, Decision, Entries, Fallback, Policy, Snapshot, Triage};
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use crate::labelled::Labelled;
use crate::plan::{Asking, Plan, Terms};
use crate::score::auto_close::AutoClose;
use crate::score::sheet::Sheet;
use crate::score::weights::WeightedRows;

/// The newest labels, on which a refit is checked, begin at the first of these shares of all. Each stretch is decided by
/// an agent that has learned only from what came before it.
const REFIT_STRETCHES: [f64; 3] = [0.7, 0.8, 0.9];

/// A policy that the newest labels show to be safe.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Passed {
    pub policy: Policy,
    pub baseline: Baseline,
    pub share_closed: Figure,
    pub miss_rate: Figure,
}

/// What passed, or why nothing did.
pub type Measured = Result<Passed, String>;

/// An agent on the triage path, with the context that it learned with.
pub(crate) struct Learned {
    pub triage: Triage,
    pub snapshot: Snapshot,
}

/// How a replay asks its first agent, and on what terms it may close.
pub struct Bench {
    asking: Asking,
    pub(crate) terms: Terms,
    entries: Entries,
    caller: Arc<Caller>,
    pub gateway: Option<Arc<Gateway>>,
}

/// The position before which the findings weigh this share of all.
fn position_at(share: f64, known: &[Labelled]) -> usize {
    let mut left = share * known.iter().map(|labelled| labelled.weight).sum::<f64>();
    let earlier = known.iter().take_while(|labelled| {
        left -= labelled.weight;
        left >= 0.0
    });
    earlier.count()
}

/// Fits a built-in agent. Any other learns nothing.
pub fn fit(agent: &AgentSettings, known: &[Labelled]) -> Result<Option<Fitted>> {
    let AgentKind::Builtin(builtin) = agent.kind else {
        return Ok(None);
    };
    let copies =
        |labelled| std::iter::repeat_n(Labelled::example(labelled), labelled.copies() as usize);
    let examples: Vec<Example<'_>> = known.iter().flat_map(copies).collect();
    let fitted = block_in_place(|| builtin.fit(&examples))?;
    let is_weighted = examples.len() > known.len();
    Ok(Some(if is_weighted {
        Fitted::Weighted(fitted.into())
    } else {
        fitted
    }))
}

async fn connect(agent: &AgentSettings, known: &[Labelled]) -> Result<Agent> {
    Agent::connect(agent.clone(), fit(agent, known)?, Purpose::Ask).await
}

impl Learned {
    async fn decide(&self, finding: &Finding) -> Result<Decision> {
        let mut writer = CountingWriter::default();
        let deciding =
            self.triage
                .decide(&finding.finding_id, finding, &self.snapshot, &mut writer);
        Ok(deciding.await?)
    }

    /// Decides the findings in shadow, in their order.
    pub async fn decide_all(&self, findings: &[Labelled]) -> Result<Vec<Decision>> {
        let deciding: Vec<_> = findings
            .iter()
            .map(|labelled| self.decide(&labelled.finding))
            .collect();
        stream::iter(deciding)
            .buffered(self.triage.caller.concurrency())
            .try_collect()
            .await
    }
}

impl Bench {
    /// `entries` are the statements and business rules that hold throughout.
    pub fn new(plan: &Plan, asking: &Asking, entries: Entries, caller: Arc<Caller>) -> Self {
        Self {
            asking: asking.clone(),
            terms: plan.terms(),
            entries,
            caller,
            gateway: None,
        }
    }

    /// Grades this confidence in place of choosing a safe threshold, or with `None` chooses one.
    pub fn keep_threshold(&mut self, threshold: Option<f64>) {
        let scoring = &mut self.terms.scoring;
        scoring.is_threshold_given = threshold.is_some();
        scoring.threshold = threshold.unwrap_or(scoring.threshold);
    }

    pub fn agent(&self) -> &AgentSettings {
        &self.asking.agents[0]
    }

    /// Why the agent cannot learn again, if it cannot.
    pub fn why_no_refit(&self) -> Option<&'static str> {
        if !self.agent().kind.is_builtin() {
            Some("only a built-in agent learns from labels")
        } else if self.asking.fallback.is_some() || self.asking.verifying.is_some() {
            Some(
                "an agent with a fallback or a verifier cannot be checked without asking those again",
            )
        } else {
            None
        }
    }

    pub(crate) async fn learn(&self, known: &[Labelled]) -> Result<Learned> {
        let examples: Vec<Example<'_>> = known.iter().map(Labelled::example).collect();
        let as_of = known.last().map(|last| last.at).unwrap_or_default();
        let mut snapshot = Snapshot::new(as_of, self.entries.clone(), &examples)?;
        if let Some(given) = self.asking.similar {
            snapshot.give_similar(&examples, given)?;
        }
        let mut fallback = None;
        if let Some(plan) = &self.asking.fallback {
            fallback = Some(Fallback {
                agent: connect(&plan.agent, known).await?,
                below: plan.below,
            });
        }
        let triage = Triage {
            mode: Mode::Shadow,
            agent: connect(self.agent(), known).await?,
            fallback,
            caller: self.caller.clone(),
            policy: Policy::default(),
            gateway: self.gateway.clone(),
            second_look: None,
        };
        Ok(Learned { triage, snapshot })
    }

    /// Grades the decisions on the last of the `known` findings.
    fn measure(&self, known: &[Labelled], decisions: &[Decision]) -> Measured {
        let (earlier, tested) = known.split_at(known.len() - decisions.len());
        let mut sheet = Sheet::default();
        for (labelled, decision) in tested.iter().zip(decisions) {
            sheet.add(&labelled.reference(), decision);
        }
        let scores = AutoClose::new(&WeightedRows::new(&sheet.rows, None), &self.terms);
        if scores.share_closed.value().is_none() {
            return Err(absence(&scores.share_closed));
        }
        let closing = scores
            .graded()
            .filter(|closing| closing.threshold.is_some());
        let closing = closing.ok_or_else(|| absence(&scores.safe_threshold))?;
        let mut baseline = BaselineBuilder::default();
        for labelled in earlier {
            baseline.add_learned(&labelled.finding, labelled.copies());
        }
        for (labelled, row) in tested.iter().zip(&sheet.rows) {
            baseline.add_tested(&labelled.finding, labelled.copies(), closing.closes(row));
        }
        let calls = decisions.iter().flat_map(|decision| &decision.calls);
        for model in calls.filter_map(|call| call.model.clone()) {
            baseline.add_model(model);
        }
        Ok(Passed {
            policy: closing.into(),
            baseline: baseline.finish(known.last().map(|last| last.at)),
            share_closed: scores.share_closed.clone(),
            miss_rate: scores.miss_rate.clone(),
        })
    }

    /// Does as a replay does: learns from the earliest share of the findings, and is graded on the rest.
    pub(crate) async fn replay(&self, known: &[Labelled]) -> Result<(Learned, Measured)> {
        let (train, test) = known.split_at(position_at(REFIT_STRETCHES[0], known));
        let learned = self.learn(train).await?;
        let decisions = learned.decide_all(test).await?;
        Ok((learned, self.measure(known, &decisions)))
    }

    /// Checks an agent that keeps learning on the newest labels. If it passes, one that learns from all may take over.
    pub async fn check_refit(&self, known: &[Labelled]) -> Result<Measured> {
        let starts = REFIT_STRETCHES.map(|share| position_at(share, known));
        let ends = starts.into_iter().skip(1).chain([known.len()]);
        let mut decisions = Vec::new();
        for (start, end) in starts.into_iter().zip(ends) {
            let learned = self.learn(&known[..start]).await?;
            decisions.extend(learned.decide_all(&known[start..end]).await?);
        }
        Ok(self.measure(known, &decisions))
    }
}
