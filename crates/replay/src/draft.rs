//! A run before it is stored: its plan, and the findings that will be its units.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use probative_agent::{AgentKind, Example, Lookup};
use probative_core::text::quoted;
use probative_core::{ClosedFinding, Context, Error, Finding, Result, message, option};
use probative_history::History;
use probative_store::{NewRun, Run, Store, StoredResult, StoredUnit, TaskKey};
use probative_triage::{Decision, Entries, Place, SliceLimit, Snapshot, read_context};

use crate::labelled::Labelled;
use crate::labels::LabelStudy;
use crate::plan::{self, Asking, Census, Origin, Plan, Scoring};
use crate::sample::Sample;
use crate::split::{Windows, examples};
use crate::unit::{Attempt, Reference};

#[derive(Debug, Clone)]
pub struct ReplayOptions {
    pub train_fraction: f64,
    pub limit: Option<usize>,
    pub sample: Option<u64>,
    pub include_unlabeled: bool,
    pub scoring: Scoring,
    pub slice_limits: Vec<SliceLimit>,
    /// The ids of the only test findings that are asked about.
    pub only: Option<HashSet<String>>,
}

/// A unit that is not stored yet.
pub(crate) struct Unit {
    /// What the agent is given.
    pub input: String,
    /// What its answer is held against.
    pub reference: Reference,
    /// The decisions that are known already, each with its agent's position.
    pub decisions: Vec<(u32, Decision)>,
}

/// A run that is not stored yet. Making and fitting one is blocking work.
pub struct Draft<'a> {
    pub plan: Plan,
    pub(crate) units: Box<dyn Iterator<Item = Result<Unit>> + Send + 'a>,
    pub(crate) shadow: Option<Shadow<'a>>,
}

/// What only a replay has, and a file of verdicts has not.
pub(crate) struct Shadow<'a> {
    history: &'a History,
    training: &'a [ClosedFinding],
    /// The context as it was at the end of the training window.
    pub snapshot: Snapshot,
    first_finding: Finding,
}

impl<'a> Draft<'a> {
    /// The time at which the training window ends.
    pub fn cut(history: &History, options: &ReplayOptions) -> Result<Timestamp> {
        Ok(Windows::of(history, options.train_fraction, options.limit)?
            .split
            .cut)
    }

    /// Splits a history. `entries` are the store's context as it was at the [`cut`](Self::cut).
    pub fn of_history(
        history: &'a History,
        mut asking: Asking,
        options: ReplayOptions,
        entries: Entries,
    ) -> Result<Self> {
        let windows = Windows::of(history, options.train_fraction, options.limit)?;
        let (asked, sample) = choose(&windows, &options)?;
        let examples = examples(windows.train);
        let lookup = Lookup::fit(&examples);
        let mut snapshot = Snapshot::new(windows.split.cut, entries, &examples);
        if let Some(given) = asking.similar {
            let shown = Labelled::all_of(history, windows.train);
            let shown: Vec<Example<'_>> = shown.iter().map(Labelled::example).collect();
            snapshot.give_similar(&shown, given);
        }
        asking.view = history.view.clone();
        asking.frozen = snapshot.counts();

        let first_finding = asked
            .first()
            .map(|closed| agents_view(history, &closed.finding))
            .unwrap_or_default();
        let origin = Origin::Asked(Box::new(asking));
        let plan = plan_of(history, &windows, asked.len(), sample, &options, origin);
        let unit = move |closed: &ClosedFinding| {
            let input = serde_json::to_string(&agents_view(history, &closed.finding))?;
            Ok(Unit {
                input,
                reference: Reference::of_test_finding(closed, history, &lookup),
                decisions: Vec::new(),
            })
        };
        let shadow = Shadow {
            history,
            training: windows.train,
            snapshot,
            first_finding,
        };
        Ok(Self {
            plan,
            units: Box::new(asked.into_iter().map(unit)),
            shadow: Some(shadow),
        })
    }

    pub fn training(&self) -> &[ClosedFinding] {
        self.shadow.as_ref().map_or(&[], |shadow| shadow.training)
    }

    /// The first finding that the agent would be asked about, with its context.
    pub fn first_question(&self) -> Option<(&Finding, Context)> {
        let Shadow {
            snapshot,
            first_finding,
            ..
        } = self.shadow.as_ref()?;
        Some((first_finding, read_context(snapshot, first_finding)))
    }

    /// Fits the built-in agents. Returns them and the frozen context, as named parts for [`Self::store`].
    pub fn fit(&self) -> Result<Vec<(String, String)>> {
        let Some((shadow, asking)) = self.shadow.as_ref().zip(self.plan.asking()) else {
            return Ok(Vec::new());
        };
        let mut parts = fit_builtins(asking, &examples(shadow.training))?;
        if asking
            .agents
            .first()
            .is_some_and(|agent| agent.kind.is_builtin())
        {
            parts.push(Labelled::part(shadow.history, shadow.training)?);
        } else {
            parts.push(Labelled::brief_part(shadow.history, shadow.training)?);
        }
        parts.push((
            plan::SNAPSHOT.to_owned(),
            serde_json::to_string(&shadow.snapshot)?,
        ));
        Ok(parts)
    }

    /// Stores the run with its named parts. `tools` is the gateway's list of them.
    pub async fn store(
        self,
        store: &Store,
        name: Option<&str>,
        tools: Option<String>,
        parts: Vec<(String, String)>,
    ) -> Result<Run> {
        // An agent that was named twice is fitted twice, and stored once.
        let mut parts = BTreeMap::from_iter(parts);
        parts.insert(plan::PLAN.to_owned(), serde_json::to_string(&self.plan)?);
        if let Some(tools) = tools {
            parts.insert(plan::TOOLS.to_owned(), tools);
        }
        let new = NewRun {
            name,
            kind: if self.plan.asking().is_some() {
                "replay"
            } else {
                "score"
            },
            subject: &self.plan.agent_names().join(", "),
            tasks: self.plan.tasks(),
            parts: parts.into_iter().collect(),
        };
        let units: Box<dyn Iterator<Item = _> + Send> = Box::new(
            self.units
                .zip(0..)
                .map(|(unit, index)| stored(unit?, index)),
        );
        store.create_run(new, units).await
    }
}

pub(crate) fn agents_view(history: &History, finding: &Finding) -> Finding {
    let mut finding = finding.clone();
    history.view.hide_attributes(&mut finding);
    finding
}

fn fit_builtins(asking: &Asking, examples: &[Example<'_>]) -> Result<Vec<(String, String)>> {
    let hide = |example: &Example<'_>| {
        let mut finding = example.finding.clone();
        asking.view.hide_attributes(&mut finding);
        finding
    };
    let hidden: Vec<Finding> = examples
        .iter()
        .filter(|_| !asking.view.hide.is_empty())
        .map(hide)
        .collect();
    let mut examples = examples.to_vec();
    for (example, finding) in examples.iter_mut().zip(&hidden) {
        example.finding = finding;
    }
    let mut fitted = Vec::new();
    for agent in asking.every_agent() {
        if let AgentKind::Builtin(builtin) = agent.kind {
            fitted.push((
                plan::fitted_part(agent),
                serde_json::to_string(&builtin.fit(&examples)?)?,
            ));
        }
    }
    Ok(fitted)
}

fn stored(unit: Unit, index: u32) -> Result<(StoredUnit, Vec<StoredResult>)> {
    let mut results = Vec::new();
    for (agent, decision) in unit.decisions {
        let key = TaskKey {
            unit: index,
            agent,
            ..TaskKey::default()
        };
        let failed = decision.error.is_some();
        let attempt = Attempt {
            decision,
            writes: Vec::new(),
        };
        let body = serde_json::to_string(&attempt)?;
        results.push(StoredResult { key, failed, body });
    }
    let stored = StoredUnit {
        index,
        input: unit.input,
        reference: serde_json::to_string(&unit.reference)?,
    };
    Ok((stored, results))
}

/// The test findings that get a unit, and the sample that they are, if they are one.
pub(crate) fn choose<'a>(
    windows: &Windows<'a>,
    options: &ReplayOptions,
) -> Result<(Vec<&'a ClosedFinding>, Option<Sample>)> {
    let mut labelled = Vec::new();
    let mut ids = Vec::new();
    for closed in windows.test {
        if let Some(label) = closed.closure.label.known() {
            labelled.push(closed);
            ids.push((closed.finding.finding_id.as_str(), label));
        }
    }
    if let Some(only) = &options.only {
        labelled.retain(|closed| only.contains(&closed.finding.finding_id));
        if labelled.is_empty() {
            return Err(Error::input(message![
                option("only_wrong"),
                " names a run that got none of this test window wrong"
            ]));
        }
        return Ok((labelled, None));
    }
    if let Some(size) = options.sample
        && let Some((sample, positions)) = Sample::draw(&ids, size, options.scoring.bootstrap.seed)?
    {
        let drawn = positions.into_iter().map(|at| labelled[at]).collect();
        return Ok((drawn, Some(sample)));
    }
    if options.include_unlabeled {
        return Ok((windows.test.iter().collect(), None));
    }
    Ok((labelled, None))
}

/// A warning if no finding has the limit's value, which may then be spelled otherwise.
fn unmet(limit: &SliceLimit, history: &History) -> Option<String> {
    let has_value =
        |closed: &ClosedFinding| Place::from(&closed.finding).slice(limit.field) == limit.value;
    let is_met = limit.value == SliceLimit::EACH || history.findings.iter().any(has_value);
    let (field, value) = (limit.field.name(), quoted(&limit.value));
    (!is_met)
        .then(|| format!("No finding has the {field} {value}, so check how its limit is spelled."))
}

pub(crate) fn plan_of(
    history: &History,
    windows: &Windows<'_>,
    units: usize,
    sample: Option<Sample>,
    options: &ReplayOptions,
    origin: Origin,
) -> Plan {
    let mut labelled = Vec::new();
    for closed in &history.findings {
        if let Some(label) = closed.closure.label.known() {
            labelled.push((&closed.finding, label, Some(closed.closure.closed_at)));
        }
    }
    let census = Census {
        findings_read: history.findings.len() as u64,
        findings_labelled: labelled.len() as u64,
        train_findings: windows.train.len() as u64,
        test_findings: windows.test.len() as u64,
        unlabeled: windows
            .test
            .iter()
            .filter(|closed| closed.closure.label.known().is_none())
            .count() as u64,
        units: units as u64,
        own_closures: windows
            .test
            .iter()
            .filter(|closed| history.own_closures.contains(&closed.finding.finding_id))
            .count() as u64,
    };
    let mut source = history.notes.clone();
    source.warnings.extend(
        options
            .slice_limits
            .iter()
            .filter_map(|limit| unmet(limit, history)),
    );
    Plan {
        schema_version: plan::VERSION.to_owned(),
        source_name: None,
        source,
        census,
        split: Some(windows.split.clone()),
        sample,
        scoring: options.scoring,
        slice_limits: options.slice_limits.clone(),
        origin,
        labels: LabelStudy::of(&labelled, true),
    }
}
