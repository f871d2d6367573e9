//! The JSON report: a pure function of a plan and its stored results.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use probative_core::Disposition;
use probative_core::stats::{Confusion, Outcome};
use schemars::JsonSchema;
use serde::Serialize;

use crate::compare::{Comparison, Side};
use crate::labels::LabelStudy;
use crate::plan::Plan;
use crate::score::auto_close::AutoClose;
use crate::score::cost::{CostReport, Spread};
use crate::score::graded::Graded;
use crate::score::hallucination::Hallucination;
use crate::score::method::Method;
use crate::score::metrics::{
    self, ATTACK, Baselines, CalibrationTable, ClassScores, Metrics, Scorer,
};
use crate::score::repeats::Consistency;
use crate::score::sheet::Sheet;
use crate::score::slices::{IsClosed, Slices};
use crate::score::tally;
use crate::score::verification::Verified;
use crate::score::weights::WeightedRows;

const ERRORS_LISTED: usize = 10;

/// The report of `replay` and `score`. With several agents it is the first one's, and holds the others'.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Report {
    #[schemars(extend("const" = "replay-report-v1"))]
    schema_version: &'static str,
    pub agent: String,
    pub counts: Counts,
    pub metrics: Metrics,
    pub baselines: Baselines,
    pub auto_close: AutoClose,
    /// Seconds from raising a finding to closing it. Null when that is not known.
    pub analysts_time_to_close: Option<Spread>,
    pub per_class: BTreeMap<Disposition, ClassScores>,
    /// The findings that were asked about, counted by label and then by what the agent said. Never weighted.
    pub confusion_matrix: BTreeMap<Disposition, BTreeMap<String, u64>>,
    pub calibration: CalibrationTable,
    pub hallucination: Hallucination,
    pub slices: Slices,
    /// Whether the agent repeats its verdicts. Null without `--repeats`.
    pub consistency: Option<Consistency>,
    /// What verifying did to the doubtful verdicts. Null without `--verify-below`.
    #[schemars(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verified>,
    pub labels: LabelStudy,
    /// The ten commonest errors, with their counts.
    pub errors: Vec<(String, u64)>,
    pub cost: CostReport,
    pub method: Method,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_agents: Vec<Report>,
    /// Each other agent against the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comparisons: Vec<Comparison>,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Counts {
    pub findings_read: u64,
    pub findings_labelled: u64,
    pub train_findings: u64,
    pub test_findings: u64,
    /// The labelled test findings that were graded: `errored` + `abstained` + `answered`.
    pub labelled: u64,
    pub unlabeled: u64,
    /// Those of the unlabeled that live triage closed itself.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub own_closures: u64,
    /// Labelled test findings that `--sample` left out.
    pub not_sampled: u64,
    pub errored: u64,
    /// The errored findings that the model's provider blocked with its filter.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub provider_filtered: u64,
    pub abstained: u64,
    pub answered: u64,
    pub malicious_support: u64,
}

impl Counts {
    /// `confusion` is the agent's unweighted matrix.
    fn new(plan: &Plan, sheet: &Sheet, confusion: &Confusion) -> Self {
        let not_sampled = plan
            .sample
            .as_ref()
            .map_or(0, |sample| sample.in_window() - sample.drawn());
        Self {
            findings_read: plan.census.findings_read,
            findings_labelled: plan.census.findings_labelled,
            train_findings: plan.census.train_findings,
            test_findings: plan.census.test_findings,
            labelled: sheet.rows.len() as u64,
            unlabeled: plan.census.unlabeled,
            own_closures: plan.census.own_closures,
            not_sampled,
            errored: confusion.total(Outcome::Errored) as u64,
            provider_filtered: sheet.provider_filtered,
            abstained: confusion.total(Outcome::ABSTAINED) as u64,
            answered: confusion.answered() as u64,
            malicious_support: confusion.support(ATTACK) as u64,
        }
    }
}

impl Report {
    /// `sheets` are in the order of the plan's agents.
    pub fn new(plan: &Plan, sheets: Vec<Sheet>) -> Self {
        let mut reports = sheets
            .iter()
            .enumerate()
            .map(|(agent, sheet)| Self::of_agent(plan, agent, sheet));
        let mut first = reports
            .next()
            .unwrap_or_else(|| Self::of_agent(plan, 0, &Sheet::default()));
        first.other_agents = reports.collect();
        let sides: Vec<Side> = plan
            .agent_names()
            .into_iter()
            .zip(sheets)
            .map(|(name, sheet)| Side::of_run(name, sheet, plan))
            .collect();
        if let [base, others @ ..] = &sides[..] {
            first.comparisons = others
                .iter()
                .map(|other| Comparison::new(base, other, plan.scoring.bootstrap).shortened())
                .collect();
        }
        first
    }

    fn of_agent(plan: &Plan, agent: usize, sheet: &Sheet) -> Self {
        let rows = &sheet.rows[..];
        let window = WeightedRows::new(rows, sheet.weights_unknown.clone());
        let constant = tally::commonest_label(rows);
        let estimates = tally::estimate(&window, constant, plan.scoring.bootstrap);
        let counts = Counts::new(plan, sheet, &estimates.unweighted.agent);
        let withheld = metrics::too_few_attacks(counts.malicious_support);
        let scorer = Scorer {
            window: &window,
            estimates: &estimates,
            constant,
            withheld: withheld.as_deref(),
        };
        let repeats = plan.asking().map_or(1, |asking| asking.repeats);
        let is_verified = plan
            .asking()
            .is_some_and(|asking| asking.verifying.is_some());
        let seconds_open = rows.iter().filter_map(|row| row.seconds_open).collect();
        let auto_close = AutoClose::new(&window, &plan.terms());
        let closes = auto_close
            .graded()
            .map(|closing| move |row: &Graded| closing.closes(row));
        let is_closed = closes.as_ref().map(|closes| closes as IsClosed<'_>);
        let slices = Slices::of(&window, withheld.as_deref(), is_closed);
        Self {
            schema_version: "replay-report-v1",
            agent: plan.agent_names().get(agent).cloned().unwrap_or_default(),
            counts,
            metrics: scorer.metrics(sheet.indicators.rate(&window.weights)),
            baselines: scorer.baselines(),
            auto_close,
            analysts_time_to_close: Spread::of(seconds_open).filter(|open| open.p95 > 0.0),
            per_class: scorer.per_class(),
            confusion_matrix: metrics::confusion_matrix(rows),
            calibration: scorer.calibration(),
            hallucination: sheet.indicators.summary.clone(),
            slices,
            consistency: (repeats > 1).then(|| Consistency::of(&window, repeats)),
            verification: is_verified.then(|| Verified::of(&window)),
            labels: plan.labels.clone(),
            errors: commonest_errors(sheet),
            cost: sheet.spending.report(),
            method: Method::new(plan, agent, sheet, constant),
            other_agents: Vec::new(),
            comparisons: Vec::new(),
        }
    }
}

fn commonest_errors(sheet: &Sheet) -> Vec<(String, u64)> {
    let mut errors: Vec<(String, u64)> = sheet.errors.clone().into_iter().collect();
    errors.sort_by_key(|(_, count)| Reverse(*count));
    errors.truncate(ERRORS_LISTED);
    errors
}
