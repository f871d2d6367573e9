//! A run made of verdicts that were recorded elsewhere.

use std::collections::{HashMap, HashSet};

use probative_agent::{Answer, Lookup, Mode};
use probative_core::text::plural;
use probative_core::{Error, Result, VerdictMap, message, option};
use probative_history::{
    Card, Correction, Grounds, History, RecordedVerdict, RecordedVerdicts, SourceNotes, Window,
};
use probative_triage::{Decision, Tier};

use crate::draft::{Draft, ReplayOptions, Unit, choose, plan_of};
use crate::labels::LabelStudy;
use crate::plan::{self, Census, Origin, Plan, Recording};
use crate::sample::Sample;
use crate::selection::Weighting;
use crate::split::Windows;
use crate::training::Training;
use crate::unit::Reference;

/// Where the analysts' labels are.
pub enum LabelSource<'a> {
    /// The labels stand beside the verdicts.
    Own,
    /// The labels stand beside the verdicts, and these corrections overrule them.
    Corrected(Vec<Correction>),
    /// The labels are in a history, whose test window is graded.
    History(&'a History),
}

pub(crate) fn decision_of(
    id: &str,
    row: Option<&RecordedVerdict>,
    reasoning: Option<String>,
    verdicts: &VerdictMap,
) -> Decision {
    let answer = match row {
        None => Err("no verdict was recorded for this finding".to_owned()),
        Some(RecordedVerdict {
            error: Some(error), ..
        }) => Err(error.clone()),
        Some(row) => Ok(Answer {
            verdict_raw: row.verdict_text.clone(),
            reasoning,
            attack_probability: row.attack_probability,
            ..Answer::new(
                verdicts.read(&row.verdict_text),
                row.confidence,
                String::new(),
            )
        }),
    };
    Decision::new(
        id.to_owned(),
        Some(id.to_owned()),
        Mode::Shadow,
        Tier::Agent,
        answer,
    )
}

fn unit(
    mut reference: Reference,
    row: Option<&RecordedVerdict>,
    grounds: &Grounds,
    verdicts: &VerdictMap,
    weighting: &Weighting,
) -> Result<Unit> {
    let mut evidence = "null".to_owned();
    let mut reasoning = None;
    if let Some(row) = row {
        weighting.apply(row.selection, &mut reference);
        reference.group = reference.group.or(row.group.clone());
        evidence = grounds.evidence(row)?;
        reasoning = grounds.reasoning(row)?;
    }
    let decision = decision_of(&reference.finding_id, row, reasoning, verdicts);
    Ok(Unit {
        input: evidence,
        reference,
        decisions: vec![(0, decision)],
    })
}

impl<'a> Draft<'a> {
    pub fn of_verdicts(
        mut recorded: RecordedVerdicts,
        labels: LabelSource<'a>,
        verdicts: VerdictMap,
        options: ReplayOptions,
    ) -> Result<Self> {
        let mut recording = match labels {
            LabelSource::History(history) => {
                return Self::joined(recorded, history, verdicts, options);
            }
            LabelSource::Corrected(corrections) => correct(&mut recorded, corrections)?,
            LabelSource::Own => Recording::default(),
        };
        let RecordedVerdicts {
            mut rows,
            mut notes,
            grounds,
            ..
        } = recorded;
        keep_window(&mut rows, &mut notes)?;
        let weighting = Weighting::of_verdicts(&rows);
        recording.weights_unknown = weighting.why_unknown();
        notes.warnings.extend(weighting.warning());
        if let Some(limit) = options.limit {
            keep_first_labelled(&mut rows, limit);
        }
        notes.count_unmapped(rows.iter().map(|row| (row.label, row.label_text.as_str())));

        if rows.is_empty() {
            return Err(Error::input(message![
                "no row was closed in the window; widen ",
                option("since"),
                " and ",
                option("until")
            ]));
        }
        let labels = LabelStudy::of_verdicts(&rows);
        let ids: Vec<_> = rows
            .iter()
            .filter_map(|row| Some((row.finding.finding_id.as_str(), row.label.known()?)))
            .collect();
        let all = rows.len() as u64;
        let known = ids.len() as u64;
        let mut sample = None;
        if let Some(size) = options.sample
            && let Some((drawn, positions)) =
                Sample::draw(&ids, size, options.scoring.bootstrap.seed)?
        {
            rows = labelled_at(rows, &positions);
            sample = Some(drawn);
        }
        let plan = Plan {
            schema_version: plan::VERSION.to_owned(),
            source_name: None,
            source: notes,
            census: Census {
                findings_read: all,
                findings_labelled: known,
                train_findings: 0,
                test_findings: all,
                unlabeled: all - known,
                units: rows.len() as u64,
                own_closures: 0,
            },
            split: None,
            sample,
            scoring: options.scoring,
            slice_limits: options.slice_limits,
            origin: Origin::Recorded(recording),
            labels,
        };
        let units = rows.into_iter().map(move |row| {
            unit(
                Reference::new(&row.finding, row.label, &row.label_text, row.closed_at),
                Some(&row),
                &grounds,
                &verdicts,
                &weighting,
            )
        });
        Ok(Self {
            plan,
            units: Box::new(units),
            pages: Box::new(std::iter::empty()),
            shadow: None,
        })
    }

    /// A finding that the file skips counts as an error, so that leaving out the hard ones gains nothing. Only
    /// a sample may skip findings, and its weights must then add up to the window.
    fn joined(
        recorded: RecordedVerdicts,
        history: &'a History,
        verdicts: VerdictMap,
        options: ReplayOptions,
    ) -> Result<Self> {
        let windows = Windows::of(history, options.train_fraction, options.limit)?;
        let (mut graded, sample) = choose(&windows, &options)?;
        let mut weighting = weighting_in(history, &recorded.rows);
        let rows: HashMap<String, Box<RecordedVerdict>> = recorded
            .rows
            .into_iter()
            .map(|row| (row.finding.finding_id.clone(), Box::new(row)))
            .collect();
        let matched: Vec<_> = windows
            .test
            .iter()
            .filter_map(|card| Some((card, rows.get(&*card.finding_id)?)))
            .collect();
        if matched.is_empty() {
            return Err(no_match(rows.len(), &windows));
        }
        if matches!(weighting, Weighting::Stated) {
            let in_window = windows.test.iter().filter(|card| is_labelled(card)).count();
            // A file with a verdict on every finding skips none, whatever wider window its weights stand for.
            let weights: Vec<f64> = matched
                .iter()
                .filter(|(card, _)| is_labelled(card))
                .filter_map(|(_, row)| row.selection.sample_weight)
                .collect();
            if weights.len() < in_window {
                weighting = Weighting::of_part(weights.iter().sum(), in_window as u64);
                graded.retain(|card| rows.contains_key(&*card.finding_id));
            }
        }
        let changed = matched
            .iter()
            .filter(|(card, row)| !row.label_text.is_empty() && row.label != card.label);
        let recording = Recording {
            verdicts_outside_test_window: (rows.len() - matched.len()) as u64,
            findings_without_verdict: graded
                .iter()
                .filter(|card| !rows.contains_key(&*card.finding_id))
                .count() as u64,
            labels_changed: Some(changed.count() as u64),
            labels_unmatched: 0,
            weights_unknown: weighting.why_unknown(),
        };
        let mut plan = plan_of(
            history,
            &windows,
            graded.len(),
            sample,
            &options,
            Origin::Recorded(recording),
        )?;
        // What the other tool was shown was not ours to withhold.
        plan.source.withheld.clear();
        plan.source.caveats.extend(recorded.notes.caveats);
        plan.source.warnings.extend(weighting.warning());
        let lookup = Lookup::fit(&Training::unhidden(history, windows.train))?;
        let units = graded.into_iter().map(move |card| {
            unit(
                Reference::of_test_finding(&history.findings.outline(card)?, history, &lookup),
                rows.get(&*card.finding_id).map(Box::as_ref),
                &recorded.grounds,
                &verdicts,
                &weighting,
            )
        });
        Ok(Self {
            plan,
            units: Box::new(units),
            pages: Box::new(std::iter::empty()),
            shadow: None,
        })
    }
}

fn is_labelled(card: &Card) -> bool {
    card.label.known().is_some()
}

/// Drops the rows that were closed outside the window of `notes`, and counts them there.
fn keep_window(rows: &mut Vec<RecordedVerdict>, notes: &mut SourceNotes) -> Result<()> {
    let window = notes.window;
    if window != Window::default() && rows.iter().any(|row| row.closed_at.is_none()) {
        return Err(Error::input(message![
            option("since"),
            " and ",
            option("until"),
            " need a close time for every row; see ",
            option("map"),
            " closed_at=COLUMN",
        ]));
    }
    let read = rows.len();
    rows.retain(|row| {
        row.closed_at
            .is_none_or(|closed_at| window.holds(closed_at))
    });
    notes.findings_outside_window = (read - rows.len()) as u64;
    Ok(())
}

/// Ends the rows just before the labelled one that would exceed `limit`.
fn keep_first_labelled(rows: &mut Vec<RecordedVerdict>, limit: usize) {
    let mut positions = (0..rows.len()).filter(|at| rows[*at].label.known().is_some());
    if let Some(end) = positions.nth(limit) {
        rows.truncate(end);
    }
}

/// The rows at these sorted positions among the labelled ones.
fn labelled_at(rows: Vec<RecordedVerdict>, positions: &[usize]) -> Vec<RecordedVerdict> {
    let labelled = rows.into_iter().filter(|row| row.label.known().is_some());
    labelled
        .enumerate()
        .filter(|(at, _)| positions.binary_search(at).is_ok())
        .map(|(_, row)| row)
        .collect()
}

/// The weighting of verdicts whose labels are in a history.
fn weighting_in(history: &History, rows: &[RecordedVerdict]) -> Weighting {
    let labelled_ids: HashSet<&str> = history
        .findings
        .cards
        .iter()
        .filter(|card| is_labelled(card))
        .map(|card| &*card.finding_id)
        .collect();
    let has_label = |row: &RecordedVerdict| labelled_ids.contains(row.finding.finding_id.as_str());
    Weighting::of(rows.iter().map(|row| (row.selection, has_label(row))))
}

fn no_match(verdicts: usize, windows: &Windows<'_>) -> Error {
    Error::input(message![
        format!("none of the {} ", plural(verdicts as u64, "verdict")),
        format!(
            "has the id of a finding closed after the cut ({}); check ",
            windows.split.cut
        ),
        option("map"),
        " finding_id=COLUMN and ",
        option("train_fraction"),
    ])
}

fn correct(recorded: &mut RecordedVerdicts, corrections: Vec<Correction>) -> Result<Recording> {
    let listed = corrections.len() as u64;
    let mut by_id: HashMap<String, Correction> = corrections
        .into_iter()
        .map(|row| (row.finding_id.clone(), row))
        .collect();
    let mut changed = 0;
    for row in &mut recorded.rows {
        // The review sheet puts an apostrophe before an id that begins like a formula.
        let id = &row.finding.finding_id;
        if let Some(correction) = by_id.remove(id).or_else(|| by_id.remove(&format!("'{id}"))) {
            changed += u64::from(!row.label_text.is_empty() && row.label != correction.label);
            row.label = correction.label;
            row.label_text = correction.label_text;
        }
    }
    if by_id.len() as u64 == listed {
        return Err(Error::input(message![
            "no id in the ",
            option("labels"),
            " file is among the verdicts; check ",
            option("labels_map"),
            " finding_id=COLUMN",
        ]));
    }
    Ok(Recording {
        labels_changed: Some(changed),
        labels_unmatched: by_id.len() as u64,
        ..Recording::default()
    })
}
