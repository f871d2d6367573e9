//! The JSON report of a comparison.

use std::collections::{BTreeMap, HashMap};

use probative_core::stats::{Bootstrap, mcnemar_p_value};
use probative_core::text::{count, plural};
use probative_core::{Disposition, Figure};
use probative_report::words::agreeing;
use schemars::JsonSchema;
use serde::Serialize;

use super::figures::{Compared, FIRST, SECOND, Shared};
use super::pair::Pair;
use super::side::Side;
use crate::score::auto_close::AutoClose;
use crate::score::cost::CostReport;
use crate::score::graded::Graded;
use crate::score::metrics::too_few_attacks;
use crate::score::weights::WeightedRows;

const ALPHA: f64 = 0.05;
/// From a 95% interval's half-width to the difference that is found four times in five: (1.96 + 0.84) ÷ 1.96.
const POWER_FACTOR: f64 = 1.43;
/// McNemar's test cannot reach 5% with fewer disagreements than this.
const LEAST_DISCORDANT: f64 = 6.0;
const FINDINGS_NAMED: usize = 1000;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Comparison {
    #[schemars(extend("const" = "compare-report-v1"))]
    schema_version: &'static str,
    pub first: SideScores,
    pub second: SideScores,
    pub counts: SharedCounts,
    /// The second less the first, on the shared findings.
    pub differences: Compared,
    /// Whether each was right, on every shared finding. Abstentions and errors are not right.
    pub overall: PairedTest,
    /// Whether each was right, on the attacks alone.
    pub attacks: PairedTest,
    /// The rules on which anything changed, the largest loss first.
    pub rules: Vec<RuleChange>,
    /// The findings that only the second got right, attacks first. Within a replay's report, the first 1,000.
    pub better: Vec<Change>,
    /// The findings that only the first got right, attacks first. Within a replay's report, the first 1,000.
    pub worse: Vec<Change>,
    pub warnings: Vec<String>,
    pub bootstrap: Bootstrap,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SideScores {
    pub name: String,
    /// The figures on the shared findings.
    pub metrics: Compared,
    /// The share of its whole window that is shown to be safe to close.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub share_safely_closed: Figure,
    /// The cost of the whole run.
    pub cost: CostReport,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct SharedCounts {
    pub shared: u64,
    pub malicious_support: u64,
    pub only_in_first: u64,
    pub only_in_second: u64,
    /// The findings that the two sides label differently. They are left out.
    pub labels_differ: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    SecondIsBetter,
    FirstIsBetter,
    NoDetectableDifference,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PairedTest {
    /// A difference is real when McNemar's test and the wider interval agree on it.
    pub conclusion: Conclusion,
    pub difference: Figure,
    pub only_first_right: u64,
    pub only_second_right: u64,
    pub mcnemar_p_value: f64,
    /// The smallest difference that these findings would show four times in five.
    pub smallest_detectable_difference: Option<f64>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RuleChange {
    pub rule: String,
    pub shared: u64,
    pub better: u64,
    pub worse: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Change {
    pub finding_id: String,
    pub rule: Option<String>,
    pub disposition: Disposition,
    pub first: &'static str,
    pub second: &'static str,
}

impl PairedTest {
    fn new<'a>(pairs: impl Iterator<Item = &'a Pair<'a>>, difference: Figure) -> Self {
        let mut only_first_right = 0;
        let mut only_second_right = 0;
        for pair in pairs {
            only_first_right += u64::from(pair.got_worse());
            only_second_right += u64::from(pair.got_better());
        }
        let p_value = mcnemar_p_value(only_first_right, only_second_right);
        let interval = difference.widest_interval();
        let conclusion = match interval.filter(|_| p_value < ALPHA) {
            Some([lower, _]) if lower > 0.0 => Conclusion::SecondIsBetter,
            Some([_, upper]) if upper < 0.0 => Conclusion::FirstIsBetter,
            _ => Conclusion::NoDetectableDifference,
        };
        let smallest = |[lower, upper]: [f64; 2]| {
            (POWER_FACTOR * (upper - lower) / 2.0).max(LEAST_DISCORDANT / difference.n() as f64)
        };
        let smallest_detectable_difference =
            interval.map(smallest).filter(|smallest| *smallest <= 1.0);
        Self {
            conclusion,
            difference,
            only_first_right,
            only_second_right,
            mcnemar_p_value: p_value,
            smallest_detectable_difference,
        }
    }
}

impl Comparison {
    pub fn new(first: &Side, second: &Side, bootstrap: Bootstrap) -> Self {
        let by_id: HashMap<&str, &Graded> = second
            .sheet
            .rows
            .iter()
            .map(|row| (row.finding_id.as_str(), row))
            .collect();
        let mut pairs = Vec::new();
        for row in &first.sheet.rows {
            if let Some(other) = by_id.get(row.finding_id.as_str()) {
                pairs.push(Pair {
                    first: row,
                    second: other,
                });
            }
        }
        let in_both = pairs.len();
        pairs.retain(|pair| pair.first.label == pair.second.label);
        let attacks = pairs.iter().filter(|pair| pair.is_attack());
        let counts = SharedCounts {
            shared: pairs.len() as u64,
            malicious_support: attacks.clone().count() as u64,
            only_in_first: (first.sheet.rows.len() - in_both) as u64,
            only_in_second: second.sheet.rows.len().saturating_sub(in_both) as u64,
            labels_differ: (in_both - pairs.len()) as u64,
        };

        let shared = Shared::new(&pairs, &first.sheet, &second.sheet, bootstrap);
        let withheld = too_few_attacks(counts.malicious_support);
        let scores = |at: usize, side: &Side| SideScores {
            name: side.name.clone(),
            metrics: shared.side(at, withheld.as_deref()),
            share_safely_closed: share_safely_closed(side),
            cost: side.sheet.spending.report(),
        };
        let differences = shared.differences(withheld.as_deref());
        Self {
            schema_version: "compare-report-v1",
            first: scores(FIRST, first),
            second: scores(SECOND, second),
            counts,
            overall: PairedTest::new(pairs.iter(), shared.difference_in_share_right()),
            attacks: PairedTest::new(attacks, differences.malicious_recall.clone()),
            differences,
            rules: rule_changes(&pairs),
            better: changes(&pairs, Pair::got_better),
            worse: changes(&pairs, Pair::got_worse),
            warnings: warnings(counts, shared.is_weighted()),
            bootstrap,
        }
    }

    /// Keeps only the first of the changed findings, for a report that is stored with its run.
    pub(crate) fn shortened(mut self) -> Self {
        self.better.truncate(FINDINGS_NAMED);
        self.worse.truncate(FINDINGS_NAMED);
        self
    }
}

fn share_safely_closed(side: &Side) -> Figure {
    let window = WeightedRows::new(&side.sheet.rows, side.sheet.weights_unknown.clone());
    AutoClose::new(&window, &side.terms).share_closed
}

fn changes<'a>(pairs: &[Pair<'a>], is_listed: impl Fn(&Pair<'a>) -> bool) -> Vec<Change> {
    let mut listed: Vec<&Pair<'_>> = pairs.iter().filter(|pair| is_listed(pair)).collect();
    listed.sort_by_key(|pair| !pair.is_attack());
    let change = |pair: &Pair<'_>| Change {
        finding_id: pair.first.finding_id.clone(),
        rule: pair.rule().map(str::to_owned),
        disposition: pair.first.label,
        first: pair.first.outcome.name(),
        second: pair.second.outcome.name(),
    };
    listed.into_iter().map(change).collect()
}

impl RuleChange {
    /// The findings that got better, less those that got worse.
    pub(crate) fn net_gain(&self) -> i64 {
        self.better as i64 - self.worse as i64
    }
}

fn rule_changes(pairs: &[Pair<'_>]) -> Vec<RuleChange> {
    let mut by_rule: BTreeMap<&str, RuleChange> = BTreeMap::new();
    for pair in pairs {
        let Some(rule) = pair.rule() else { continue };
        let change = by_rule.entry(rule).or_insert_with(|| RuleChange {
            rule: rule.to_owned(),
            shared: 0,
            better: 0,
            worse: 0,
        });
        change.shared += 1;
        change.better += u64::from(pair.got_better());
        change.worse += u64::from(pair.got_worse());
    }
    let mut rules: Vec<RuleChange> = by_rule.into_values().collect();
    rules.retain(|rule| rule.better + rule.worse > 0);
    rules.sort_by_key(RuleChange::net_gain);
    rules
}

fn warnings(counts: SharedCounts, is_sample: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    if counts.only_in_first + counts.only_in_second > 0 {
        warnings.push(format!(
            "The windows differ: {} only in the first and {} only in the second. Only the {} \
             compared.",
            plural(counts.only_in_first, "labelled finding"),
            count(counts.only_in_second),
            agreeing(counts.shared, "that they share is", "that they share are")
        ));
    }
    if counts.labels_differ > 0 {
        warnings.push(format!(
            "Left out because the two sides label them differently: {}.",
            plural(counts.labels_differ, "finding")
        ));
    }
    if is_sample {
        warnings.push(
            "The findings are a sample. Figures are weighted back to its window; counts and \
             McNemar's test are not."
                .to_owned(),
        );
    }
    warnings
}
