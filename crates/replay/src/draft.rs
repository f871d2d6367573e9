//! A run before it is stored: its plan, and the findings that will be its units.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use probative_agent::{AgentKind, Lookup};
use probative_core::text::quoted;
use probative_core::{Context, Error, Finding, Result, message, option};
use probative_history::{Card, History};
use probative_store::{NewRun, Run, Store, StoredResult, StoredUnit, TaskKey};
use probative_triage::{Decision, Entries, Place, SliceLimit, Snapshot, read_context};

use crate::labelled::Labelled;
use crate::labels::LabelStudy;
use crate::plan::{self, Asking, Census, Origin, Plan, Scoring};
use crate::sample::Sample;
use crate::split::{Windows, cut_of};
use crate::training::Training;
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

/// Named parts of a run, each of which is made only when it is stored.
pub type Pages<'a> = Box<dyn Iterator<Item = Result<(String, String)>> + Send + 'a>;

/// A run that is not stored yet. Making and fitting one is blocking work.
pub struct Draft<'a> {
    pub plan: Plan,
    pub(crate) units: Box<dyn Iterator<Item = Result<Unit>> + Send + 'a>,
    pub(crate) pages: Pages<'a>,
    pub(crate) shadow: Option<Shadow<'a>>,
}

/// What only a replay has, and a file of verdicts has not.
pub(crate) struct Shadow<'a> {
    history: &'a History,
    training: &'a [Card],
    /// The context as it was at the end of the training window.
    pub snapshot: Snapshot,
    first_finding: Finding,
}

impl<'a> Draft<'a> {
    /// The time at which the training window ends.
    pub fn cut(history: &History, options: &ReplayOptions) -> Result<Timestamp> {
        cut_of(history, options.train_fraction)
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
        let examples = Training::unhidden(history, windows.train);
        let lookup = Lookup::fit(&examples)?;
        let mut snapshot = Snapshot::new(windows.split.cut, entries, &examples)?;
        if let Some(given) = asking.similar {
            snapshot.give_similar(&Training::as_agents_see_it(history, windows.train), given)?;
        }
        asking.view = history.view.clone();
        asking.frozen = snapshot.counts();

        let first_agent = asking.agents.first();
        let pages = if first_agent.is_some_and(|agent| agent.kind.is_builtin()) {
            Labelled::pages(history, windows.train)
        } else {
            Labelled::brief_pages(history, windows.train)
        };
        let first_finding = match asked.first() {
            Some(card) => history.agents_view(card)?,
            None => Finding::default(),
        };
        let origin = Origin::Asked(Box::new(asking));
        let plan = plan_of(history, &windows, asked.len(), sample, &options, origin)?;
        let unit = move |card: &Card| {
            let mut closed = history.findings.whole(card)?;
            let reference = Reference::of_test_finding(&closed, history, &lookup);
            history.view.hide_attributes(&mut closed.finding);
            Ok(Unit {
                input: serde_json::to_string(&closed.finding)?,
                reference,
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
            pages,
            shadow: Some(shadow),
        })
    }

    pub fn training(&self) -> &'a [Card] {
        self.shadow.as_ref().map_or(&[], |shadow| shadow.training)
    }

    /// Has further parts stored with the run.
    pub fn add_pages(&mut self, pages: Pages<'a>) {
        let own = std::mem::replace(&mut self.pages, Box::new(std::iter::empty()));
        self.pages = Box::new(own.chain(pages));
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
        let examples = Training::as_agents_see_it(shadow.history, shadow.training);
        let mut parts = Vec::new();
        for agent in asking.every_agent() {
            if let AgentKind::Builtin(builtin) = agent.kind {
                let fitted = serde_json::to_string(&builtin.fit(&examples)?)?;
                parts.push((plan::fitted_part(agent), fitted));
            }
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
        store.create_run_with(new, self.pages, units).await
    }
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
) -> Result<(Vec<&'a Card>, Option<Sample>)> {
    let mut labelled = Vec::new();
    let mut ids = Vec::new();
    for card in windows.test {
        if let Some(label) = card.label.known() {
            labelled.push(card);
            ids.push((&*card.finding_id, label));
        }
    }
    if let Some(only) = &options.only {
        labelled.retain(|card| only.contains(&*card.finding_id));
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
fn unmet(limit: &SliceLimit, history: &History) -> Result<Option<String>> {
    let has_value = |finding: &Finding| Place::from(finding).slice(limit.field) == limit.value;
    if limit.value == SliceLimit::EACH || history.findings.any(has_value)? {
        return Ok(None);
    }
    let (field, value) = (limit.field.name(), quoted(&limit.value));
    Ok(Some(format!(
        "No finding has the {field} {value}, so check how its limit is spelled."
    )))
}

pub(crate) fn plan_of(
    history: &History,
    windows: &Windows<'_>,
    units: usize,
    sample: Option<Sample>,
    options: &ReplayOptions,
    origin: Origin,
) -> Result<Plan> {
    let test = windows.test;
    let is_unlabeled = |card: &&Card| card.label.known().is_none();
    let is_own_closure = |card: &&Card| history.own_closures.contains(&*card.finding_id);
    let census = Census {
        findings_read: history.findings.len() as u64,
        findings_labelled: history.findings.count_labelled() as u64,
        train_findings: windows.train.len() as u64,
        test_findings: test.len() as u64,
        unlabeled: test.iter().filter(is_unlabeled).count() as u64,
        units: units as u64,
        own_closures: test.iter().filter(is_own_closure).count() as u64,
    };
    let mut source = history.notes.clone();
    for limit in &options.slice_limits {
        source.warnings.extend(unmet(limit, history)?);
    }
    Ok(Plan {
        schema_version: plan::VERSION.to_owned(),
        source_name: None,
        source,
        census,
        split: Some(windows.split.clone()),
        sample,
        scoring: options.scoring,
        slice_limits: options.slice_limits.clone(),
        origin,
        labels: LabelStudy::of_history(&history.findings)?,
    })
}
