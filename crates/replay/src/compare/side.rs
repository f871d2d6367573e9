//! One of the two things that are compared: a stored run, or a file.

use std::io::{BufRead, Read};

use probative_agent::Mode;
use probative_core::limits::ROW_BYTES;
use probative_core::{Error, Result, VerdictMap};
use probative_history::{RecordedVerdicts, Selection};
use probative_triage::Decision;

use crate::recorded::decision_of;
use crate::selection::Weighting;
use crate::unit::Reference;
use crate::{ExportedDecision, Sheet, export};

pub struct Side {
    pub name: String,
    pub(crate) sheet: Sheet,
}

impl Side {
    pub fn new(name: String, sheet: Sheet) -> Self {
        Self { name, sheet }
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
                &decision_of(&reference.finding_id, Some(row), verdicts),
            );
        }
        Self { name, sheet }
    }

    /// Reads what `runs decisions` wrote, with its costs and weights: the first agent's first answers.
    /// `None` when the file is anything else.
    pub fn of_export(name: String, mut file: impl BufRead) -> Result<Option<Self>> {
        let unreadable =
            |error: std::io::Error| Error::input(format!("could not be read: {error}"));
        let opening = String::from_utf8_lossy(file.fill_buf().map_err(unreadable)?);
        if opening.trim_start().strip_prefix('{').is_some_and(|rest| {
            rest.trim_start()
                .starts_with(r#""schema_version": "replay-report"#)
        }) {
            return Err(Error::input(
                "it is a report, which holds no decisions; export those with `probative runs decisions RUN`",
            ));
        } else if !opening.starts_with(&format!(r#"{{"schema_version":"{}""#, export::VERSION)) {
            return Ok(None);
        }
        let (mut side, mut agent) = (
            Self {
                name,
                sheet: Sheet::default(),
            },
            None,
        );
        let mut selections = Vec::new();
        let mut line = String::new();
        for number in 1.. {
            line.clear();
            if (&mut file)
                .take(4 * ROW_BYTES as u64)
                .read_line(&mut line)
                .map_err(unreadable)?
                == 0
            {
                break;
            } else if line.trim().is_empty() {
                continue;
            }
            let exported: ExportedDecision = serde_json::from_str(&line).map_err(|error| {
                Error::input(format!("line {number} is not a decision: {error}"))
            })?;
            if exported.repeat == 0
                && *agent.get_or_insert_with(|| exported.agent.clone()) == exported.agent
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
        let finding = probative_core::Finding {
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
        (decision.verdict, decision.error, decision.calls) =
            (exported.verdict, exported.error, exported.calls);
        let reference = Reference {
            weight: exported.sample_weight.filter(|weight| *weight > 0.0),
            held_out: exported.held_out,
            ..Reference::new(&finding, exported.disposition, "", exported.closed_at)
        };
        self.sheet.add(&reference, &decision);
    }
}
