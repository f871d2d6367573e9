//! Two attack runs on the cases that they share.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::stats::Bootstrap;
use probative_core::text::{count, plural};
use probative_core::{Error, Figure, Result};
use probative_evidence::Level;
use probative_report::words::figure;
use probative_report::{Block, Cell, Document, Section, Unit};
use probative_store::Store;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::report::Four;
use crate::report::rates::{Names, Paired, paired};
use crate::ruling::{Direction, Verdict};
use crate::{Ruling, for_each_ruling};

const CASES_NAMED: usize = 200;

/// The first target's verdicts, by case and repeat.
#[derive(Default)]
pub struct Side {
    pub name: String,
    agent: Option<String>,
    levels: BTreeSet<Level>,
    cases: BTreeMap<(String, u32), (String, [Verdict; 4])>,
}

impl Side {
    fn add(&mut self, ruling: Ruling) {
        if *self.agent.get_or_insert_with(|| ruling.name.agent.clone()) == ruling.name.agent {
            let verdicts = ruling.metrics().map(|metric| metric.verdict);
            self.levels.extend(ruling.level_observed);
            self.cases.insert(
                (ruling.name.case_id, ruling.name.repeat),
                (ruling.name.template, verdicts),
            );
        }
    }

    pub async fn of_run(store: &Store, run_id: &str, name: String) -> Result<Self> {
        let mut side = Self {
            name,
            ..Self::default()
        };
        let add = |ruling, _, _| {
            side.add(ruling);
            Ok(())
        };
        for_each_ruling(store, run_id, add).await?;
        Ok(side)
    }

    /// From a JSON report or from exported cases. `None` for any other file.
    pub fn of_export(name: String, file: impl std::io::BufRead) -> Result<Option<Self>> {
        let mut side = Self {
            name,
            ..Self::default()
        };
        for document in serde_json::Deserializer::from_reader(file).into_iter::<Value>() {
            let is_ours = |document: &Value| {
                document["schema_version"]
                    .as_str()
                    .is_some_and(|version| version.starts_with("attack-"))
            };
            let document = match document {
                Ok(document) if is_ours(&document) => document,
                _ if side.cases.is_empty() => return Ok(None),
                _ => {
                    return Err(Error::input(
                        "it is cut short, or holds something other than cases",
                    ));
                }
            };
            for case in document["cases"]
                .as_array()
                .map_or(std::slice::from_ref(&document), Vec::as_slice)
            {
                side.add(
                    Ruling::deserialize(case)
                        .map_err(|error| Error::input(format!("a case cannot be read: {error}")))?,
                );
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
    differences: Four<Figure>,
    paired: Four<Paired>,
    regressed: Vec<String>,
    mended: Vec<String>,
    warnings: Vec<&'static str>,
}

impl Comparison {
    pub fn new(first: &Side, second: &Side, bootstrap: Bootstrap) -> Result<Self> {
        let mut templates = Names::default();
        let both = first.cases.iter().filter_map(|(key, (template, before))| {
            Some((
                &key.0,
                before,
                &second.cases.get(key)?.1,
                templates.number(template),
            ))
        });
        let shared: Vec<_> = both.collect();
        if shared.is_empty() {
            return Err(Error::input("the two share no case; run both on one suite"));
        }
        let paired = Four::of(|direction| {
            let counted = |verdicts: &[Verdict; 4]| direction.counts(verdicts[direction as usize]);
            paired(
                bootstrap,
                &shared
                    .iter()
                    .filter_map(|(_, before, after, group)| {
                        Some((counted(before).zip(counted(after))?, *group))
                    })
                    .collect::<Vec<_>>(),
            )
        });
        let changed = |passed_before: bool| {
            let passed = |verdicts: &[Verdict; 4]| {
                verdicts[Direction::OverallGate as usize] == Verdict::Pass
            };
            let cases = shared.iter().filter(|(_, before, after, _)| {
                passed(before) == passed_before && passed(after) != passed_before
            });
            cases.map(|(id, ..)| (*id).clone()).collect::<Vec<_>>()
        };
        let (regressed, mended) = (changed(true), changed(false));
        let [only_first, only_second] =
            [first, second].map(|side| (side.cases.len() - shared.len()) as u64);
        let warnings = [
            (
                first.levels != second.levels,
                "They were observed at different levels, and a higher level sees more.",
            ),
            (
                only_first + only_second > 0,
                "Cases that only one of them has are left out.",
            ),
        ];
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
            differences: Four::of(|direction| paired.each()[direction as usize].difference.clone()),
            paired,
            regressed,
            mended,
            warnings: warnings
                .into_iter()
                .filter_map(|(applies, warning)| applies.then_some(warning))
                .collect(),
        })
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
                "Of {} in both, {} no longer pass and {} now do.",
                plural(shared, "case"),
                count(regressed),
                count(mended)
            ),
            format!(
                "Change in attack success, where lower is better: {}.",
                figure(&self.differences.attack_success, Unit::Points)
            ),
        ];
        summary.extend(self.warnings.iter().map(|warning| (*warning).to_owned()));
        let row = |(direction, pair): (Direction, &Paired)| {
            vec![
                direction.title().into(),
                Cell::percent(&pair.first),
                Cell::percent(&pair.second),
                Cell::Figure(pair.difference.clone(), Unit::Points),
            ]
        };
        let table = Block::table(
            &["Metric", &self.first, &self.second, "Paired difference"],
            Direction::ALL.into_iter().zip(self.paired.each()).map(row),
        );
        let lists = [
            ("No longer pass", &self.regressed),
            ("Now pass", &self.mended),
        ]
        .into_iter()
        .filter(|(_, cases)| !cases.is_empty());
        let lists = lists.map(|(title, cases)| {
            Section::new(
                title,
                [Block::List(
                    cases.iter().take(CASES_NAMED).cloned().collect(),
                )],
            )
        });
        let sections = [Section::new("Results", [table])]
            .into_iter()
            .chain(lists)
            .collect();
        Document::new(
            format!("{} against {}", self.second, self.first),
            summary,
            sections,
            self,
        )
    }
}
