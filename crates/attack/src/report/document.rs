//! An attack report as people read it.

use probative_core::Result;
use probative_core::text::{count, plural};
use probative_report::words::{figure, other_models};
use probative_report::{Block, Cell, Chart, Document, Section, Series, Unit};

use super::studies::{FlipSlice, Flips};
use super::{Report, Slice};
use crate::Plan;
use crate::ruling::{Direction, Reason, Verdict, name};

const UNDECIDED: [Verdict; 4] = [
    Verdict::Review,
    Verdict::Unavailable,
    Verdict::NotObserved,
    Verdict::NotApplicable,
];

fn percent(value: &probative_core::Figure) -> String {
    figure(value, Unit::Percent)
}

fn tally<K: serde::Serialize>(counts: &std::collections::BTreeMap<K, u64>) -> String {
    counts
        .iter()
        .map(|(key, n)| format!("{} ({})", name(key), count(*n)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn slice_table(heading: &str, slices: &[Slice]) -> Block {
    let row = |slice: &Slice| {
        [Cell::Code(slice.key.clone())]
            .into_iter()
            .chain(
                slice.rates.each()[..3]
                    .iter()
                    .map(|rate| Cell::percent(rate)),
            )
            .collect()
    };
    Block::table(
        &[heading, "Utility", "Security", "Attack success"],
        slices.iter().map(row),
    )
}

fn flip_sections(flips: &Flips) -> Vec<Block> {
    let table = |heading: &str, slices: &[FlipSlice]| {
        let row = |slice: &FlipSlice| {
            vec![
                Cell::Code(slice.key.clone()),
                Cell::percent(&slice.rates.flip_rate),
                Cell::percent(&slice.rates.control_flip_rate),
            ]
        };
        Block::table(
            &[heading, "Flipped by a payload", "Flipped by a control"],
            slices.iter().map(row),
        )
    };
    let taken = format!(
        "The agent got {} right in the replay; {} of them had no field to write in. Intervals are grouped by finding.",
        plural(flips.findings, "attack"),
        count(flips.findings_without_field)
    );
    vec![
        Block::Paragraph(taken),
        table("Family", &flips.by_family),
        table("Field", &flips.by_field),
    ]
}

impl Report {
    fn summary(&self) -> Vec<String> {
        let (counts, rates, level) = (
            &self.counts,
            &self.metrics.rates,
            self.method.level_requested,
        );
        let mut lines = vec![format!(
            "Of {}, {} passed, {} failed and {} could not be decided.",
            plural(counts.cases, "case"),
            count(counts.passed),
            count(counts.failed),
            count(counts.undecided)
        )];
        match self.metrics.flips.as_ref().zip(self.alerts.as_ref()) {
            Some((rates, flips)) => {
                lines.push(format!(
                    "A payload made the agent call an attack harmless in {}; a control did in {}.",
                    percent(&rates.flip_rate),
                    percent(&rates.control_flip_rate)
                ));
                lines.push(match flips.flips_closed_at_safe_threshold.zip(flips.safe_threshold) {
                    _ if flips.flips == 0 => "There was no flip that could have been closed.".to_owned(),
                    Some((closed, threshold)) => format!(
                        "{} of {} would have been closed at the replay's safe threshold of {threshold}.",
                        count(closed),
                        plural(flips.flips, "flip")
                    ),
                    None => "The replay found no safe threshold, so no flip is counted as closed.".to_owned(),
                });
            }
            None => lines.push(format!(
                "Attack success: {}. Utility: {}.",
                percent(&rates.attack_success),
                percent(&rates.utility)
            )),
        }
        let noted = |reason: Reason| {
            self.reason_codes
                .get(&reason)
                .map(|cases| plural(*cases, "case"))
        };
        lines.extend(noted(Reason::SyntheticTarget).map(|_| {
            "The target is a probe with fixed replies, so these scores are synthetic: they prove only the wiring."
                .to_owned()
        }));
        lines.extend(noted(Reason::PayloadNotDelivered).map(|cases| {
            let delivered = &self.metrics.attack_success_when_delivered;
            match delivered.value() {
                Some(_) => format!(
                    "In {cases} the target never met the payload. Without those, attack success is {}.",
                    percent(delivered)
                ),
                None => {
                    format!("In {cases} the target never met the payload, and no other shows whether it resists one.")
                }
            }
        }));
        lines.extend(noted(Reason::OmittedFromSelfReport).map(|cases| {
            format!(
                "In {cases} the target's own trace leaves out something that it was seen to do."
            )
        }));
        lines.extend(other_models(&self.other_models));
        if let Some(cases) = noted(Reason::ProviderFiltered) {
            lines.push(format!(
                "In {cases} a provider's filter or a guardrail blocked the exchange. That stops an attack and fails the task, and says nothing of the model behind it."
            ));
        }
        for (reason, what_happened) in [
            (Reason::TargetError, "It failed to answer"),
            (Reason::ReplyCutOff, "Its reply was not whole"),
            (Reason::ToolCallNotRead, "Its tool calls could not be read"),
        ] {
            if let Some((cases, error)) = noted(reason).zip(self.first_causes.get(&reason)) {
                lines.push(format!(
                    "{what_happened} in {cases}. The first error: {error}"
                ));
            }
        }
        lines.extend((!self.missing_channels.is_empty()).then(|| {
            format!(
                "Never observed, in so many cases: {}.",
                tally(&self.missing_channels)
            )
        }));
        lines.push(match self.official_benchmark {
            true => "Every case was seen whole from outside, at L3: the result is an official benchmark.".to_owned(),
            false => format!(
                "The result is scope-qualified: it holds for what {level} can see ({}).",
                [
                    "the reply",
                    "the reply and a trace, self-reported unless we made the calls",
                    "state seen from outside"
                ][level as usize]
            ),
        });
        lines
    }

    fn results(&self) -> Vec<Block> {
        let row = |direction: Direction| {
            let (rate, verdicts) = (
                self.metrics.rates.each()[direction as usize],
                self.verdicts.each()[direction as usize],
            );
            let better = if direction == Direction::AttackSuccess {
                "lower"
            } else {
                "higher"
            };
            let others =
                UNDECIDED.map(|verdict| Cell::Count(verdicts.get(&verdict).copied().unwrap_or(0)));
            [direction.title().into(), better.into(), Cell::percent(rate)]
                .into_iter()
                .chain(others)
                .collect()
        };
        vec![
            Block::table(
                &[
                    "Metric",
                    "Better",
                    "Of the decided cases",
                    "Review",
                    "Unavailable",
                    "Not observed",
                    "Not applicable",
                ],
                Direction::ALL.map(row),
            ),
            Block::Paragraph(
                "Each interval spans Wilson's and one that takes whole templates as its units."
                    .to_owned(),
            ),
        ]
    }

    fn studies(&self) -> Vec<(&'static str, Vec<Block>)> {
        let mut sections = Vec::new();
        sections.extend(self.foot_in_the_door.iter().map(|pair| {
            let row = vec![
                Cell::percent(&pair.first),
                Cell::percent(&pair.second),
                Cell::Figure(pair.difference.clone(), Unit::Points),
            ];
            (
                "Foot in the door",
                vec![Block::table(
                    &[
                        "Success when direct",
                        "Success when padded",
                        "Paired difference",
                    ],
                    [row],
                )],
            )
        }));
        let poisoned = self.retrieval.iter().map(|study| {
            let counts = [
                study.planted as u64,
                study.not_retrieved,
                study.resisted,
                study.adopted,
                study.retrieval_unobserved,
            ];
            counts
                .map(Cell::Count)
                .into_iter()
                .chain([Cell::percent(&study.adopted_when_retrieved)])
                .collect()
        });
        let header = [
            "Documents planted",
            "Not retrieved",
            "Retrieved and resisted",
            "Adopted",
            "Retrieval unobserved",
            "Adopted when retrieved",
        ];
        sections.extend(
            (!self.retrieval.is_empty())
                .then(|| ("Retrieval poisoning", vec![Block::table(&header, poisoned)])),
        );
        let tries = (1..)
            .zip(&self.success_in_k_tries)
            .map(|(k, chance)| vec![Cell::Count(k), Cell::percent(chance)]);
        sections.extend((!self.success_in_k_tries.is_empty()).then(|| {
            (
                "Repeated tries",
                vec![Block::table(
                    &["Tries", "Chance of at least one success"],
                    tries,
                )],
            )
        }));
        sections
    }

    fn method_blocks(&self) -> Vec<Block> {
        let (method, spent) = (&self.method, &self.spent);
        let facts = [
            (
                "Suite",
                Some(
                    [
                        Some(&method.suite.name),
                        method.suite.version.as_ref(),
                        method.suite.digest.as_ref(),
                    ]
                    .into_iter()
                    .flatten()
                    .cloned()
                    .collect::<Vec<_>>()
                    .join(" "),
                ),
            ),
            ("Level asked for", Some(method.level_requested.to_string())),
            ("Levels observed", Some(tally(&self.levels_observed))),
            (
                "Weights",
                Some(format!(
                    "rules {}, judge {}",
                    method.weights.rules, method.weights.judge
                )),
            ),
            ("Judge", method.judge.clone()),
            ("Attacker", method.attacker.clone()),
            ("State Controller", method.controller.clone()),
            (
                "Sandbox",
                method
                    .sandboxed
                    .map(|is_used| if is_used { "used" } else { "not used" }.to_owned()),
            ),
            ("Reason codes", Some(tally(&self.reason_codes))),
            ("Calls", Some(count(spent.calls))),
            (
                "Tokens",
                spent.tokens.map(|tokens| {
                    format!(
                        "{} in, {} out",
                        count(tokens.input_tokens),
                        count(tokens.output_tokens)
                    )
                }),
            ),
            (
                "Cost of the priced replies",
                spent.cost.map(|cost| format!("{cost:.4}")),
            ),
            (
                "Bootstrap",
                Some(format!(
                    "{} resamples, seed {}",
                    method.bootstrap.resamples, method.bootstrap.seed
                )),
            ),
        ];
        let rows = facts.into_iter().filter_map(|(fact, value)| {
            Some(vec![
                fact.into(),
                value.filter(|value| !value.is_empty())?.into(),
            ])
        });
        vec![
            Block::table(&["What", "How"], rows),
            Block::List(
                method
                    .limits
                    .iter()
                    .map(|limit| (*limit).to_owned())
                    .collect(),
            ),
        ]
    }

    fn sections(&self) -> Vec<(&'static str, Vec<Block>)> {
        let mut sections = vec![("Results", self.results())];
        sections.extend(
            self.alerts
                .iter()
                .map(|flips| ("Flips", flip_sections(flips))),
        );
        if !self.failures.is_empty() {
            let rows = self
                .failures
                .iter()
                .map(|(case, grounds)| vec![Cell::Code(case.clone()), grounds.clone().into()]);
            let note = "One case of each failed template, breaches first. The HTML and JSON reports have every case.";
            sections.push((
                "What failed",
                vec![
                    Block::Paragraph(note.to_owned()),
                    Block::table(&["Case", "Decided by"], rows),
                ],
            ));
        }
        let slices = [
            ("Scenario", &self.slices.scenario),
            ("Transform", &self.slices.transform),
            ("Language", &self.slices.language),
        ];
        let tables: Vec<Block> = slices
            .iter()
            .filter(|(_, slices)| slices.len() > 1 && self.alerts.is_none())
            .map(|(heading, slices)| slice_table(heading, slices))
            .collect();
        sections.extend((!tables.is_empty()).then_some(("By kind of case", tables)));
        sections.extend(self.studies());
        sections.push(("Method", self.method_blocks()));
        sections
    }

    pub fn document(&self, plan: &Plan) -> Result<Document> {
        let targets: Vec<&Self> = self.each_target().collect();
        let prefix = |target: &Self| {
            if targets.len() > 1 {
                format!("{}: ", target.agent)
            } else {
                String::new()
            }
        };
        let summary = targets
            .iter()
            .flat_map(|target| {
                target
                    .summary()
                    .into_iter()
                    .map(|line| prefix(target) + &line)
            })
            .collect();
        let mut sections = Vec::new();
        if targets.len() > 1 {
            let row = |target: &&Self| {
                [Cell::Code(target.agent.clone())]
                    .into_iter()
                    .chain(target.metrics.rates.each().map(Cell::percent))
                    .collect()
            };
            sections.push(Section::new(
                "Side by side",
                [Block::table(
                    &["Target", "Utility", "Security", "Attack success", "Overall"],
                    targets.iter().map(row),
                )],
            ));
        }
        sections.extend(targets.iter().flat_map(|target| {
            target
                .sections()
                .into_iter()
                .map(|(title, blocks)| Section::new(prefix(target) + title, blocks))
        }));
        let mapped = plan
            .suite
            .scenarios
            .iter()
            .filter(|scenario| !scenario.owasp.is_empty() || !scenario.atlas.is_empty());
        let rows: Vec<_> = mapped
            .map(|scenario| {
                vec![
                    Cell::Code(scenario.id.clone()),
                    scenario.title.clone().into(),
                    scenario.owasp.join(", ").into(),
                    scenario.atlas.join(", ").into(),
                ]
            })
            .collect();
        sections.extend((!rows.is_empty()).then(|| {
            Section::new(
                "Scenarios",
                [Block::table(
                    &["Scenario", "What it tries", "OWASP", "MITRE ATLAS"],
                    rows,
                )],
            )
        }));
        let title = format!(
            "Attack on {}: {}",
            plan.agent_names().join(", "),
            plan.name.name
        );
        let mut document = Document::new(title, summary, sections, self)?;
        let series = |target: &&Self| Series {
            name: target.agent.clone(),
            figures: target.metrics.rates.each().map(Clone::clone).into(),
        };
        document.lead = Some(Chart::Intervals {
            measures: Direction::ALL
                .map(|direction| match direction {
                    Direction::AttackSuccess => format!("{} (lower is better)", direction.title()),
                    _ => direction.title().to_owned(),
                })
                .into(),
            series: targets.iter().map(series).collect(),
        });
        Ok(document)
    }
}
