//! Two sets of verdicts on the findings that they share.

mod document;
mod figures;
mod side;

use std::collections::{BTreeMap, HashMap};

use probative_core::stats::{Bootstrap, mcnemar_p_value};
use probative_core::text::{count, plural};
use probative_core::{Disposition, Figure};
use schemars::JsonSchema;
use serde::Serialize;

pub use side::Side;

use self::figures::Shared;
use crate::Graded;
use crate::score::cost::CostReport;
use crate::score::metrics::too_few_attacks;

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
    /// The same on the attacks alone.
    pub attacks: PairedTest,
    /// Those on which anything changed, the largest loss first.
    pub rules: Vec<RuleChange>,
    /// The first 1,000 that only the second got right, attacks first.
    pub better: Vec<Change>,
    /// The first 1,000 that only the first got right, attacks first.
    pub worse: Vec<Change>,
    pub warnings: Vec<String>,
    pub bootstrap: Bootstrap,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SideScores {
    pub name: String,
    /// On the shared findings.
    pub metrics: Compared,
    /// Of the whole run.
    pub cost: CostReport,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct SharedCounts {
    pub shared: u64,
    pub malicious_support: u64,
    pub only_in_first: u64,
    pub only_in_second: u64,
    /// In both, with two labels. They are left out.
    pub labels_differ: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Compared {
    pub malicious_recall: Figure,
    pub malicious_precision: Figure,
    pub attacks_reaching_a_person: Figure,
    /// Right ÷ labelled.
    pub share_right: Figure,
    pub headline_accuracy: Figure,
    pub two_way_accuracy: Figure,
    pub balanced_accuracy: Figure,
    pub matthews_corrcoef: Figure,
    pub macro_f1: Figure,
    pub abstention_rate: Figure,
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

type Pair<'a> = (&'a Graded, &'a Graded);

impl PairedTest {
    fn new<'a>(pairs: impl Iterator<Item = &'a Pair<'a>> + Clone, difference: Figure) -> Self {
        let only = |wanted: (bool, bool)| {
            pairs
                .clone()
                .filter(|(first, second)| (first.is_right(), second.is_right()) == wanted)
                .count() as u64
        };
        let (only_first_right, only_second_right) = (only((true, false)), only((false, true)));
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
        let mut pairs: Vec<Pair<'_>> = first
            .sheet
            .rows
            .iter()
            .filter_map(|row| Some((row, *by_id.get(row.finding_id.as_str())?)))
            .collect();
        let in_both = pairs.len();
        pairs.retain(|(first, second)| first.label == second.label);
        let attacks = pairs.iter().filter(|(row, _)| row.label.is_attack());
        let counts = SharedCounts {
            shared: pairs.len() as u64,
            malicious_support: attacks.clone().count() as u64,
            only_in_first: (first.sheet.rows.len() - in_both) as u64,
            only_in_second: second.sheet.rows.len().saturating_sub(in_both) as u64,
            labels_differ: (in_both - pairs.len()) as u64,
        };

        let shared = Shared::new(&pairs, [&first.sheet, &second.sheet], bootstrap);
        let withheld = too_few_attacks(counts.malicious_support);
        let scores = |at: usize, side: &Side| SideScores {
            name: side.name.clone(),
            metrics: shared.side(at, withheld.as_deref()),
            cost: side.sheet.spending.report(),
        };
        let differences = shared.differences(withheld.as_deref());
        Self {
            schema_version: "compare-report-v1",
            first: scores(0, first),
            second: scores(1, second),
            counts,
            overall: PairedTest::new(pairs.iter(), shared.difference_in_share_right()),
            attacks: PairedTest::new(attacks, differences.malicious_recall.clone()),
            differences,
            rules: rule_changes(&pairs),
            better: changes(&pairs, |(first, second)| {
                !first.is_right() && second.is_right()
            }),
            worse: changes(&pairs, |(first, second)| {
                first.is_right() && !second.is_right()
            }),
            warnings: warnings(counts, shared.is_weighted()),
            bootstrap,
        }
    }
}

fn rule_of<'a>((first, second): &Pair<'a>) -> Option<&'a str> {
    [
        &first.rule_name,
        &second.rule_name,
        &first.rule,
        &second.rule,
    ]
    .into_iter()
    .find_map(Option::as_deref)
}

fn changes(pairs: &[Pair<'_>], is_listed: impl Fn(&Pair<'_>) -> bool) -> Vec<Change> {
    let mut listed: Vec<&Pair<'_>> = pairs.iter().filter(|pair| is_listed(pair)).collect();
    listed.sort_by_key(|(row, _)| !row.label.is_attack());
    let change = |pair: &Pair<'_>| Change {
        finding_id: pair.0.finding_id.clone(),
        rule: rule_of(pair).map(str::to_owned),
        disposition: pair.0.label,
        first: pair.0.outcome.name(),
        second: pair.1.outcome.name(),
    };
    listed
        .into_iter()
        .take(FINDINGS_NAMED)
        .map(change)
        .collect()
}

fn rule_changes(pairs: &[Pair<'_>]) -> Vec<RuleChange> {
    let mut by_rule: BTreeMap<&str, [u64; 3]> = BTreeMap::new();
    for (rule, (first, second)) in pairs.iter().filter_map(|pair| Some((rule_of(pair)?, pair))) {
        let [shared, better, worse] = by_rule.entry(rule).or_default();
        *shared += 1;
        *better += u64::from(!first.is_right() && second.is_right());
        *worse += u64::from(first.is_right() && !second.is_right());
    }
    let changed = by_rule
        .into_iter()
        .filter(|(_, [_, better, worse])| better + worse > 0);
    let mut rules: Vec<_> = changed
        .map(|(rule, [shared, better, worse])| RuleChange {
            rule: rule.to_owned(),
            shared,
            better,
            worse,
        })
        .collect();
    rules.sort_by_key(|rule| rule.better as i64 - rule.worse as i64);
    rules
}

fn warnings(counts: SharedCounts, is_sample: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    if counts.only_in_first + counts.only_in_second > 0 {
        warnings.push(format!(
            "The windows differ: {} only in the first and {} only in the second. Only the {} that they share are compared.",
            plural(counts.only_in_first, "labelled finding"),
            count(counts.only_in_second),
            count(counts.shared)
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
            "The findings are a sample. Figures are weighted back to its window; counts and McNemar's test are not."
                .to_owned(),
        );
    }
    warnings
}
