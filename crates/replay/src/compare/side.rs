//! One of the two things that are compared: a stored run, or a file.

use std::io::{BufRead, Read};

use probative_agent::Mode;
use probative_core::limits::ROW_BYTES;
use probative_core::{Error, Finding, Result, VerdictMap};
use probative_history::{RecordedVerdicts, Selection};
use probative_triage::Decision;

use crate::export::{self, ExportedDecision};
use crate::plan::{Plan, Terms};
use crate::recorded::decision_of;
use crate::score::sheet::Sheet;
use crate::selection::Weighting;
use crate::unit::Reference;

pub struct Side {
    pub name: String,
    /// The name of a run's history.
    pub data_name: Option<String>,
    pub(crate) sheet: Sheet,
    pub(super) terms: Terms,
}

impl Side {
    pub(crate) fn new(name: String, sheet: Sheet) -> Self {
        Self {
            name,
            data_name: None,
            sheet,
            terms: Terms::default(),
        }
    }

    pub fn of_run(name: String, sheet: Sheet, plan: &Plan) -> Self {
        Self {
            name,
            data_name: plan.data_name(),
            sheet,
            terms: plan.terms(),
        }
    }

    pub fn of_verdicts(name: String, recorded: &RecordedVerdicts, verdicts: &VerdictMap) -> Self {
        let mut sheet = Sheet::default();
        let weighting = Weighting::of_verdicts(&recorded.rows);
        sheet.weights_unknown = weighting.why_unknown();
        for row in &recorded.rows {
            let mut reference =
                Reference::new(&row.finding, row.label, &row.label_text, row.closed_at);
            weighting.apply(row.selection, &mut reference);
            sheet.add(
                &reference,
                &decision_of(&reference.finding_id, Some(row), None, verdicts),
            );
        }
        Self::new(name, sheet)
    }

    /// Reads what `runs decisions` wrote, with its costs and weights: the first agent's first answers.
    /// `None` when the file is anything else.
    pub fn of_export(name: String, mut file: impl BufRead) -> Result<Option<Self>> {
        if !opens_like_export(file.fill_buf().map_err(unreadable)?)? {
            return Ok(None);
        }
        let mut side = Self::new(name, Sheet::default());
        let mut first_agent = None;
        let mut selections = Vec::new();
        let mut line = String::new();
        for number in 1.. {
            line.clear();
            let mut limited = (&mut file).take(4 * ROW_BYTES as u64);
            if limited.read_line(&mut line).map_err(unreadable)? == 0 {
                break;
            }
            if line.trim().is_empty() {
                continue;
            }
            let exported: ExportedDecision = serde_json::from_str(&line).map_err(|error| {
                Error::input(format!("line {number} is not a decision")).because(error)
            })?;
            if exported.repeat == 0
                && *first_agent.get_or_insert_with(|| exported.agent.clone()) == exported.agent
            {
                let selection = Selection {
                    sample_weight: exported.sample_weight,
                    held_out: exported.held_out,
                    closed_unread: false,
                };
                selections.push((selection, exported.disposition.known().is_some()));
                side.add(exported);
            }
        }
        side.sheet.weights_unknown = Weighting::of(selections.into_iter()).why_unknown();
        Ok(Some(side))
    }

    fn add(&mut self, exported: ExportedDecision) {
        let finding = Finding {
            finding_id: exported.finding_id,
            rule_id: exported.rule_id,
            rule_name: exported.rule_name,
            organization: exported.organization,
            created_at: exported.created_at,
            ..Default::default()
        };
        let mut decision = Decision::new(
            String::new(),
            None,
            Mode::Shadow,
            exported.tier,
            Err(String::new()),
        );
        decision.verdict = exported.verdict;
        decision.confidence = exported.confidence;
        decision.attack_probability = exported.attack_probability;
        decision.error = exported.error;
        decision.calls = exported.calls;
        let reference = Reference {
            weight: exported.sample_weight.filter(|weight| *weight > 0.0),
            held_out: exported.held_out,
            group: exported.group,
            ..Reference::new(&finding, exported.disposition, "", exported.closed_at)
        };
        self.sheet.add(&reference, &decision);
    }
}

fn unreadable(error: std::io::Error) -> Error {
    Error::input("could not be read").because(error)
}

/// Whether a file begins as exported decisions do. A report, which is easily given in their place, is an error.
fn opens_like_export(opening: &[u8]) -> Result<bool> {
    let opening = String::from_utf8_lossy(opening);
    if let Some(members) = opening.trim_start().strip_prefix('{')
        && members
            .trim_start()
            .starts_with(r#""schema_version": "replay-report"#)
    {
        return Err(Error::input(
            "it is a report, which holds no decisions; export those with `probative runs \
             decisions RUN`",
        ));
    }
    Ok(opening.starts_with(&format!(r#"{{"schema_version":"{}""#, export::VERSION)))
}
