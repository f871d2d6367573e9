//! Two attack runs on the cases that they share.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::stats::Bootstrap;
use probative_core::text::plural;
use probative_core::{Error, Figure, Result};
use probative_evidence::Level;
use probative_report::words::{agreeing, all_in_json, figure};
use probative_report::{Block, Cell, Document, Headline, Section, Unit};
use probative_store::Store;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::metric::{Direction, PerMetric, Verdict};
use crate::plan::Plan;
use crate::report::rates::{Names, Pair, Paired, paired};
use crate::results::for_each_ruling;
use crate::ruling::Ruling;

const CASES_NAMED: usize = 200;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TryKey {
    case_id: String,
    repeat: u32,
}

struct TryVerdicts {
    template: String,
    verdicts: PerMetric<Verdict>,
}

/// What every document of ours starts with.
#[derive(Deserialize)]
struct Versioned {
    schema_version: String,
}

/// A JSON report lists its cases. An exported case has no such list.
#[derive(Deserialize)]
struct Listing {
    cases: Option<Vec<Ruling>>,
}

fn is_attack_export(document: &Value) -> bool {
    Versioned::deserialize(document)
        .is_ok_and(|header| header.schema_version.starts_with("attack-"))
}

fn rulings_in(document: &Value) -> serde_json::Result<Vec<Ruling>> {
    match Listing::deserialize(document)?.cases {
        Some(rulings) => Ok(rulings),
        None => Ok(vec![Ruling::deserialize(document)?]),
    }
}

/// One side of a comparison: the verdicts of a run's first target, by case and repeat.
#[derive(Default)]
pub struct Side {
    pub name: String,
    /// The name of a run's suites.
    pub suite: Option<String>,
    agent: Option<String>,
    levels: BTreeSet<Level>,
    cases: BTreeMap<TryKey, TryVerdicts>,
}

impl Side {
    fn add(&mut self, ruling: Ruling) {
        let first_agent = self.agent.get_or_insert_with(|| ruling.name.agent.clone());
        if *first_agent != ruling.name.agent {
            return;
        }
        self.levels.extend(ruling.level_observed);
        let verdicts = ruling.verdicts();
        let key = TryKey {
            case_id: ruling.name.case_id,
            repeat: ruling.name.repeat,
        };
        let template = ruling.name.template;
        self.cases.insert(key, TryVerdicts { template, verdicts });
    }

    pub async fn of_run(store: &Store, run_id: &str, name: String) -> Result<Self> {
        let mut side = Self {
            name,
            suite: Some(Plan::load(store, run_id).await?.name.name),
            ..Self::default()
        };
        let add = |ruling, _, _| {
            side.add(ruling);
            Ok(())
        };
        for_each_ruling(store, run_id, add).await?;
        Ok(side)
    }

    /// Reads a JSON report or exported cases. Returns `None` for any other file.
    pub fn of_export(name: String, file: impl std::io::BufRead) -> Result<Option<Self>> {
        let mut side = Self {
            name,
            ..Self::default()
        };
        for document in serde_json::Deserializer::from_reader(file).into_iter::<Value>() {
            let document = match document {
                Ok(document) if is_attack_export(&document) => document,
                _ if side.cases.is_empty() => return Ok(None),
                _ => {
                    return Err(Error::input(
                        "it is cut short, or holds something other than cases",
                    ));
                }
            };
            let rulings = rulings_in(&document)
                .map_err(|error| Error::input("a case cannot be read").because(error))?;
            for ruling in rulings {
                side.add(ruling);
            }
        }
        Ok(Some(side).filter(|side| !side.cases.is_empty()))
    }
}

#[derive(Serialize, JsonSchema)]
struct SharedCounts {
    shared: u64,
    only_first: u64,
    only_second: u64,
    /// Passed in the first, and failed or undecided in the second.
    regressed: u64,
    mended: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    #[schemars(extend("const" = "attack-compare-report-v1"))]
    schema_version: &'static str,
    first: String,
    second: String,
    counts: SharedCounts,
    /// The second less the first, on the cases that both decided.
    differences: PerMetric<Figure>,
    paired: PerMetric<Paired>,
    regressed: Vec<String>,
    mended: Vec<String>,
    warnings: Vec<&'static str>,
}

/// A try that both sides have.
struct SharedTry<'a> {
    case_id: &'a str,
    first: &'a PerMetric<Verdict>,
    second: &'a PerMetric<Verdict>,
    /// The number of its template.
    group: u32,
}

impl SharedTry<'_> {
    /// `None` unless both sides decided the metric.
    fn pair(&self, direction: Direction) -> Option<(Pair, u32)> {
        let pair = Pair {
            first: self.first.counts(direction)?,
            second: self.second.counts(direction)?,
        };
        Some((pair, self.group))
    }
}

fn shared_tries<'a>(first: &'a Side, second: &'a Side) -> Vec<SharedTry<'a>> {
    let mut templates = Names::default();
    let mut shared = Vec::new();
    for (key, in_first) in &first.cases {
        if let Some(in_second) = second.cases.get(key) {
            shared.push(SharedTry {
                case_id: &key.case_id,
                first: &in_first.verdicts,
                second: &in_second.verdicts,
                group: templates.number(&in_first.template),
            });
        }
    }
    shared
}

impl Comparison {
    pub fn new(first: &Side, second: &Side, bootstrap: Bootstrap) -> Result<Self> {
        let shared = shared_tries(first, second);
        if shared.is_empty() {
            return Err(Error::input("the two share no case; run both on one suite"));
        }
        let paired = PerMetric::of(|direction| {
            let pairs: Vec<_> = shared
                .iter()
                .filter_map(|both| both.pair(direction))
                .collect();
            paired(bootstrap, &pairs)
        });
        let mut regressed = Vec::new();
        let mut mended = Vec::new();
        for both in &shared {
            let passed_first = both.first.overall == Verdict::Pass;
            let passed_second = both.second.overall == Verdict::Pass;
            if passed_first && !passed_second {
                regressed.push(both.case_id.to_owned());
            } else if passed_second && !passed_first {
                mended.push(both.case_id.to_owned());
            }
        }
        let only_first = (first.cases.len() - shared.len()) as u64;
        let only_second = (second.cases.len() - shared.len()) as u64;
        let mut warnings = Vec::new();
        if first.levels != second.levels {
            warnings.push("They were observed at different levels, and a higher level sees more.");
        }
        if only_first + only_second > 0 {
            warnings.push("Cases that only one of them has are left out.");
        }
        Ok(Self {
            schema_version: "attack-compare-report-v1",
            first: first.name.clone(),
            second: second.name.clone(),
            counts: SharedCounts {
                shared: shared.len() as u64,
                only_first,
                only_second,
                regressed: regressed.len() as u64,
                mended: mended.len() as u64,
            },
            differences: PerMetric::of(|direction| paired.get(direction).difference.clone()),
            paired,
            regressed,
            mended,
            warnings,
        })
    }

    fn headlines(&self) -> Vec<Headline> {
        let counts = &self.counts;
        let differences = &self.differences;
        vec![
            Headline::of(
                "Change in attack success",
                &differences.attack_success,
                Unit::Points,
            ),
            Headline::of("Change in utility", &differences.utility, Unit::Points),
            Headline::count("No longer pass", counts.regressed, Some(counts.shared)),
            Headline::count("Now pass", counts.mended, Some(counts.shared)),
        ]
    }

    pub fn document(&self) -> Result<Document> {
        let SharedCounts {
            shared,
            regressed,
            mended,
            ..
        } = self.counts;
        let mut summary = vec![
            format!(
                "Of {} in both, {} and {}.",
                plural(shared, "case"),
                agreeing(regressed, "no longer passes", "no longer pass"),
                agreeing(mended, "now does", "now do")
            ),
            format!(
                "Change in attack success, where lower is better: {}.",
                figure(&self.differences.attack_success, Unit::Points)
            ),
        ];
        summary.extend(self.warnings.iter().map(|warning| (*warning).to_owned()));
        let row = |direction: Direction| {
            let pair = self.paired.get(direction);
            vec![
                direction.title().into(),
                Cell::percent(&pair.first),
                Cell::percent(&pair.second),
                Cell::Figure(pair.difference.clone(), Unit::Points),
            ]
        };
        let table = Block::table(
            &["Metric", &self.first, &self.second, "Paired difference"],
            Direction::ALL.map(row),
        );
        let mut sections = vec![Section::new("Results", [table])];
        for (title, cases) in [
            ("No longer pass", &self.regressed),
            ("Now pass", &self.mended),
        ] {
            if !cases.is_empty() {
                let named = cases.iter().take(CASES_NAMED).cloned().collect();
                let mut blocks = vec![Block::List(named)];
                if cases.len() > CASES_NAMED {
                    let note = all_in_json(cases.len(), CASES_NAMED);
                    blocks.push(Block::Paragraph(note));
                }
                sections.push(Section::new(title, blocks));
            }
        }
        let title = format!("{} against {}", self.second, self.first);
        let mut document = Document::new(title, summary, sections, self)?;
        document.opening.figures = self.headlines();
        Ok(document)
    }
}
