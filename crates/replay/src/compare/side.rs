//! One of the two things that are compared: a stored run, or a file.

use std::io::{BufRead, Read};

use probative_agent::Mode;
use probative_core::limits::ROW_BYTES;
use probative_core::{Error, Result, VerdictMap};
use probative_history::RecordedVerdicts;
use probative_triage::Decision;

use crate::recorded::decision_of;
use crate::sample::Sample;
use crate::score::weights::Population;
use crate::unit::Reference;
use crate::{ExportedDecision, Plan, Sheet, export};

pub struct Side {
    pub name: String,
    pub(crate) sheet: Sheet,
    pub(crate) population: Population,
}

impl Side {
    pub fn new(name: String, sheet: Sheet, plan: &Plan) -> Self {
        Self { name, sheet, population: plan.sample.as_ref().map(Sample::population) }
    }

    pub fn of_verdicts(name: String, recorded: &RecordedVerdicts, verdicts: &VerdictMap) -> Self {
        let mut sheet = Sheet::default();
        for row in &recorded.rows {
            let reference = Reference::new(&row.finding, row.label, &row.label_text, row.closed_at);
            sheet.add(&reference, &decision_of(&reference.finding_id, Some(row), verdicts));
        }
        Self { name, sheet, population: None }
    }

    /// Reads what `runs decisions` wrote, with its costs and weights: the first agent's first answers.
    /// `None` when the file is anything else.
    pub fn of_export(name: String, mut file: impl BufRead) -> Result<Option<Self>> {
        let unreadable = |error: std::io::Error| Error::input(format!("could not be read: {error}"));
        let opening = String::from_utf8_lossy(file.fill_buf().map_err(unreadable)?);
        if opening
            .trim_start()
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_start().starts_with(r#""schema_version": "replay-report"#))
        {
            return Err(Error::input(
                "it is a report, which holds no decisions; export those with `probative runs decisions RUN`",
            ));
        } else if !opening.starts_with(&format!(r#"{{"schema_version":"{}""#, export::VERSION)) {
            return Ok(None);
        }
        let (mut side, mut agent) = (Self { name, sheet: Sheet::default(), population: None }, None);
        let mut line = String::new();
        for number in 1.. {
            line.clear();
            if (&mut file).take(4 * ROW_BYTES as u64).read_line(&mut line).map_err(unreadable)? == 0 {
                break;
            } else if line.trim().is_empty() {
                continue;
            }
            let exported: ExportedDecision = serde_json::from_str(&line)
                .map_err(|error| Error::input(format!("line {number} is not a decision: {error}")))?;
            if exported.repeat == 0 && *agent.get_or_insert_with(|| exported.agent.clone()) == exported.agent {
                side.add(exported);
            }
        }
        Ok(Some(side))
    }

    fn add(&mut self, exported: ExportedDecision) {
        if let Some((label, weight)) = exported.disposition.known().zip(exported.sample_weight) {
            self.population.get_or_insert_default()[label.index()] += weight;
        }
        let finding = probative_core::Finding {
            finding_id: exported.finding_id,
            rule_id: exported.rule_id,
            rule_name: exported.rule_name,
            organization: exported.organization,
            created_at: exported.created_at,
            ..Default::default()
        };
        let mut decision = Decision::new(String::new(), None, Mode::Shadow, exported.tier, Err(String::new()));
        (decision.verdict, decision.error, decision.calls) = (exported.verdict, exported.error, exported.calls);
        self.sheet.add(&Reference::new(&finding, exported.disposition, "", exported.closed_at), &decision);
    }
}
