//! A run before it is stored: its plan, and the findings that will be its units.

use std::collections::BTreeMap;

use probative_agent::{AgentKind, Example, Lookup};
use probative_core::{ClosedFinding, Context, Finding, Result};
use probative_history::History;
use probative_store::{NewRun, Run, Store, StoredResult, StoredUnit, TaskKey};
use probative_triage::{Decision, Entries, Snapshot, read_context};

use crate::labels::LabelStudy;
use crate::plan::{self, Asking, Census, Origin, Plan, Scoring};
use crate::sample::Sample;
use crate::split::{Windows, examples};
use crate::unit::{Attempt, Reference};

#[derive(Debug, Clone, Copy)]
pub struct ReplayOptions {
    pub train_fraction: f64,
    pub limit: Option<usize>,
    pub sample: Option<u64>,
    pub include_unlabeled: bool,
    pub scoring: Scoring,
}

/// A unit to be: what the agent is given, what it is held against, and the decision if it is known already.
pub(crate) type Unit = (String, Reference, Option<Decision>);

pub struct Draft<'a> {
    pub plan: Plan,
    pub(crate) units: Box<dyn Iterator<Item = Result<Unit>> + Send + 'a>,
    /// What only a replay has: the training window, the context frozen at its end, and the first finding to be asked.
    pub(crate) shadow: Option<(&'a [ClosedFinding], Snapshot, Finding)>,
}

impl<'a> Draft<'a> {
    /// Splits a history, and freezes the store's context at the cut.
    pub async fn of_history(
        history: &'a History,
        mut asking: Asking,
        options: ReplayOptions,
        store: &Store,
    ) -> Result<Self> {
        let windows = Windows::of(history, options.train_fraction, options.limit)?;
        let (asked, sample) = choose(&windows, options)?;
        let (cut, examples) = (windows.split.cut, examples(windows.train));
        let lookup = Lookup::fit(&examples);
        let snapshot = Snapshot::new(cut, Entries::held_at(store, cut).await?, &examples);
        (asking.view, asking.frozen) = (history.view.clone(), snapshot.counts());

        let first = asked
            .first()
            .map(|closed| agents_view(history, &closed.finding))
            .unwrap_or_default();
        let plan = plan_of(
            history,
            &windows,
            asked.len(),
            sample,
            options.scoring,
            Origin::Asked(Box::new(asking)),
        );
        let unit = move |closed: &ClosedFinding| {
            let input = serde_json::to_string(&agents_view(history, &closed.finding))?;
            Ok((input, Reference::of_test_finding(closed, &lookup), None))
        };
        Ok(Self {
            plan,
            units: Box::new(asked.into_iter().map(unit)),
            shadow: Some((windows.train, snapshot, first)),
        })
    }

    pub fn training(&self) -> &[ClosedFinding] {
        self.shadow.as_ref().map_or(&[], |(training, ..)| training)
    }

    /// The first finding that the agent would be asked about, with its context.
    pub fn first_question(&self) -> Option<(&Finding, Context)> {
        self.shadow
            .as_ref()
            .map(|(_, snapshot, finding)| (finding, read_context(snapshot, finding)))
    }

    /// Fits the built-in agents, and stores the run with all that it needs. `tools` is the gateway's list of them,
    /// and `extra` a part of another job's.
    pub async fn store(
        self,
        store: &Store,
        name: Option<&str>,
        tools: Option<String>,
        extra: Option<(String, String)>,
    ) -> Result<(Run, Plan)> {
        let Self {
            plan,
            units,
            shadow,
        } = self;
        let mut parts = BTreeMap::from([(plan::PLAN.to_owned(), serde_json::to_string(&plan)?)]);
        if let Some(((train, snapshot, _), asking)) = shadow.zip(plan.asking()) {
            parts.insert(plan::SNAPSHOT.to_owned(), serde_json::to_string(&snapshot)?);
            parts.extend(fit_builtins(asking, &examples(train))?);
        }
        parts.extend(tools.map(|tools| (plan::TOOLS.to_owned(), tools)));
        parts.extend(extra);
        let kind = if plan.asking().is_some() {
            "replay"
        } else {
            "score"
        };
        let new = NewRun {
            name,
            kind,
            subject: &plan.agent_names().join(", "),
            tasks: plan.tasks(),
            parts: parts.into_iter().collect(),
        };
        let run = store
            .create_run(
                new,
                units.zip(0..).map(|(unit, index)| stored(unit?, index)),
            )
            .await?;
        Ok((run, plan))
    }
}

fn agents_view(history: &History, finding: &Finding) -> Finding {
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
    examples
        .iter_mut()
        .zip(&hidden)
        .for_each(|(example, finding)| example.finding = finding);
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

fn stored(
    (input, reference, decision): Unit,
    index: u32,
) -> Result<(StoredUnit, Vec<StoredResult>)> {
    let result = |decision: Decision| -> Result<StoredResult> {
        let (key, failed) = (
            TaskKey {
                unit: index,
                ..TaskKey::default()
            },
            decision.error.is_some(),
        );
        Ok(StoredResult {
            key,
            failed,
            body: serde_json::to_string(&Attempt {
                decision,
                writes: Vec::new(),
            })?,
        })
    };
    let results = decision.into_iter().map(result).collect::<Result<_>>()?;
    Ok((
        StoredUnit {
            index,
            input,
            reference: serde_json::to_string(&reference)?,
        },
        results,
    ))
}

/// The test findings that get a unit.
pub(crate) fn choose<'a>(
    windows: &Windows<'a>,

    options: ReplayOptions,
) -> Result<(Vec<&'a ClosedFinding>, Option<Sample>)> {
    let (labelled, ids): (Vec<_>, Vec<_>) = (windows.test.iter())
        .filter_map(|closed| {
            Some((
                closed,
                (
                    closed.finding.finding_id.as_str(),
                    closed.closure.label.known()?,
                ),
            ))
        })
        .unzip();

    let drawn = options
        .sample
        .map(|size| Sample::draw(&ids, size, options.scoring.bootstrap.seed))
        .transpose()?;
    Ok(match drawn.flatten() {
        Some((sample, positions)) => (
            positions.into_iter().map(|at| labelled[at]).collect(),
            Some(sample),
        ),
        None if options.include_unlabeled => (windows.test.iter().collect(), None),
        None => (labelled, None),
    })
}

pub(crate) fn plan_of(
    history: &History,
    windows: &Windows<'_>,
    units: usize,
    sample: Option<Sample>,
    scoring: Scoring,
    origin: Origin,
) -> Plan {
    let labelled: Vec<_> = (history.findings.iter())
        .filter_map(|closed| {
            Some((
                &closed.finding,
                closed.closure.label.known()?,
                Some(closed.closure.closed_at),
            ))
        })
        .collect();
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
    };
    Plan {
        schema_version: plan::VERSION.to_owned(),
        source: history.notes.clone(),
        census,
        split: Some(windows.split.clone()),
        sample,
        scoring,
        origin,
        labels: LabelStudy::of(&labelled, true),
    }
}
