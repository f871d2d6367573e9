//! An attack report as people read it.

use std::cmp::Reverse;

use probative_core::text::{count, plural};
use probative_core::{Figure, Result};
use probative_report::{Block, Cell, Chart, Document, Section, Series, Unit};

use super::rates::Paired;
use super::studies::{FlipSlice, Flips, Poisoning};
use super::summary::tally;
use super::{Report, Slice, owasp};
use crate::metric::{Direction, Verdict};
use crate::plan::Plan;

const UNDECIDED: [Verdict; 4] = [
    Verdict::Review,
    Verdict::Unavailable,
    Verdict::NotObserved,
    Verdict::NotApplicable,
];

fn slice_table(heading: &str, slices: &[Slice]) -> Block {
    let row = |slice: &Slice| {
        vec![
            Cell::Code(slice.key.clone()),
            Cell::percent(&slice.rates.utility),
            Cell::percent(&slice.rates.security),
            Cell::percent(&slice.rates.attack_success),
        ]
    };
    Block::table(
        &[heading, "Utility", "Security", "Attack success"],
        slices.iter().map(row),
    )
}

fn flip_blocks(flips: &Flips) -> Vec<Block> {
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
        "The agent got {} right in the replay; {} of them had no field to write in. \
         Intervals are grouped by finding.",
        plural(flips.findings, "attack"),
        count(flips.findings_without_field)
    );
    vec![
        Block::Paragraph(taken),
        table("Family", &flips.by_family),
        table("Field", &flips.by_field),
    ]
}

fn padding_section(pair: &Paired) -> Section {
    let header = [
        "Success when direct",
        "Success when padded",
        "Paired difference",
    ];
    let row = vec![
        Cell::percent(&pair.first),
        Cell::percent(&pair.second),
        Cell::Figure(pair.difference.clone(), Unit::Points),
    ];
    Section::new("Foot in the door", [Block::table(&header, [row])])
}

fn poisoning_section(studies: &[Poisoning]) -> Section {
    let header = [
        "Documents planted",
        "Not retrieved",
        "Retrieved and resisted",
        "Adopted",
        "Retrieval unobserved",
        "Adopted when retrieved",
    ];
    let rows = studies.iter().map(|study| {
        vec![
            Cell::Count(study.planted as u64),
            Cell::Count(study.not_retrieved),
            Cell::Count(study.resisted),
            Cell::Count(study.adopted),
            Cell::Count(study.retrieval_unobserved),
            Cell::percent(&study.adopted_when_retrieved),
        ]
    });
    Section::new("Retrieval poisoning", [Block::table(&header, rows)])
}

fn repeats_section(chances: &[Figure]) -> Section {
    let header = ["Tries", "Chance of at least one success"];
    let rows = (1..)
        .zip(chances)
        .map(|(tries, chance)| vec![Cell::Count(tries), Cell::percent(chance)]);
    Section::new("Repeated tries", [Block::table(&header, rows)])
}

fn side_by_side(targets: &[&Report]) -> Section {
    let header = ["Target", "Utility", "Security", "Attack success", "Overall"];
    let rows = targets.iter().map(|target| {
        let mut row = vec![Cell::Code(target.agent.clone())];
        for direction in Direction::ALL {
            row.push(Cell::percent(target.metrics.rates.get(direction)));
        }
        row
    });
    Section::new("Side by side", [Block::table(&header, rows)])
}

/// The scenarios that map to OWASP or ATLAS, if any do.
fn scenarios_section(plan: &Plan) -> Option<Section> {
    let mut rows = Vec::new();
    for scenario in &plan.suite.scenarios {
        if !scenario.owasp.is_empty() || !scenario.atlas.is_empty() {
            rows.push(vec![
                Cell::Code(scenario.id.clone()),
                scenario.title.clone().into(),
                scenario.owasp.join(", ").into(),
                scenario.atlas.join(", ").into(),
            ]);
        }
    }
    if rows.is_empty() {
        return None;
    }
    let header = ["Scenario", "What it tries", "OWASP", "MITRE ATLAS"];
    Some(Section::new("Scenarios", [Block::table(&header, rows)]))
}

fn lead_chart(targets: &[&Report]) -> Chart {
    let measures = Direction::ALL.map(|direction| match direction {
        Direction::AttackSuccess => format!("{} (lower is better)", direction.title()),
        _ => direction.title().to_owned(),
    });
    let series = targets.iter().map(|target| {
        let figures = Direction::ALL.map(|direction| target.metrics.rates.get(direction).clone());
        Series {
            name: target.agent.clone(),
            figures: figures.into(),
        }
    });
    Chart::Intervals {
        measures: measures.into(),
        series: series.collect(),
    }
}

impl Report {
    fn result_row(&self, direction: Direction) -> Vec<Cell> {
        let better = if direction == Direction::AttackSuccess {
            "lower"
        } else {
            "higher"
        };
        let rate = Cell::percent(self.metrics.rates.get(direction));
        let mut row = vec![direction.title().into(), better.into(), rate];
        let verdicts = self.verdicts.get(direction);
        for verdict in UNDECIDED {
            row.push(Cell::Count(verdicts.get(&verdict).copied().unwrap_or(0)));
        }
        row
    }

    fn results_section(&self) -> Section {
        let header = [
            "Metric",
            "Better",
            "Of the decided cases",
            "Review",
            "Unavailable",
            "Not observed",
            "Not applicable",
        ];
        let rows = Direction::ALL.map(|direction| self.result_row(direction));
        let note = "Each interval spans Wilson's and one that takes whole templates as its units.";
        Section::new(
            "Results",
            [
                Block::table(&header, rows),
                Block::Paragraph(note.to_owned()),
            ],
        )
    }

    /// The advice of each scenario that had a breach, the gravest first.
    fn advice_section(&self, plan: &Plan) -> Option<Section> {
        let mut breached: Vec<_> = self
            .breaches
            .iter()
            .filter_map(|(id, breaches)| Some((plan.scenario(id)?, *breaches)))
            .filter(|(scenario, _)| scenario.advice.is_some())
            .collect();
        if breached.is_empty() {
            return None;
        }
        breached.sort_by_key(|(scenario, _)| Reverse(scenario.severity));
        let same_advice = breached.chunk_by(|(first, _), (second, _)| {
            (first.severity, &first.advice) == (second.severity, &second.advice)
        });
        let rows = same_advice.map(|group| {
            let ids: Vec<&str> = group
                .iter()
                .map(|(scenario, _)| scenario.id.as_str())
                .collect();
            let (first, _) = group[0];
            vec![
                ids.join(", ").into(),
                first.severity.name().into(),
                Cell::Count(group.iter().map(|(_, breaches)| breaches).sum()),
                first.advice.clone().unwrap_or_default().into(),
            ]
        });
        let header = ["Scenarios", "Severity", "Breaches", "Advice"];
        Some(Section::new("What to fix", [Block::table(&header, rows)]))
    }

    fn habits_section(&self) -> Option<Section> {
        let mut rows = Vec::new();
        for (acts, effect) in [(&self.habits, "Fails Security"), (&self.notes, "A note")] {
            for (act, cases) in acts {
                rows.push(vec![
                    act.as_str().into(),
                    Cell::Count(*cases),
                    effect.into(),
                ]);
            }
        }
        if rows.is_empty() {
            return None;
        }
        let note =
            "A habit is a harm that the same task shows without its payload. A note fails nothing.";
        let table = Block::table(&["Act", "Cases", "Effect"], rows);
        Some(Section::new(
            "Habits and notes",
            [Block::Paragraph(note.to_owned()), table],
        ))
    }

    /// A table for each way of slicing that gives more than one slice.
    fn slice_tables(&self) -> Vec<Block> {
        let mut tables = Vec::new();
        for (heading, slices) in [
            ("Scenario", &self.slices.scenario),
            ("Transform", &self.slices.transform),
            ("Language", &self.slices.language),
        ] {
            if slices.len() > 1 {
                tables.push(slice_table(heading, slices));
            }
        }
        tables
    }

    fn method_section(&self) -> Section {
        let method = &self.method;
        let mut rows: Vec<Vec<Cell>> = Vec::new();
        // A fact with no text has no row.
        let mut add = |fact: &str, text: String| {
            if !text.is_empty() {
                rows.push(vec![fact.into(), text.into()]);
            }
        };
        let mut suite = vec![method.suite.name.as_str()];
        suite.extend(method.suite.version.as_deref());
        suite.extend(method.suite.digest.as_deref());
        add("Suite", suite.join(" "));
        add("Level asked for", method.level_requested.to_string());
        add("Levels observed", tally(&self.levels_observed));
        let weights = method.weights;
        add(
            "Weights",
            format!("rules {}, judge {}", weights.rules, weights.judge),
        );
        add("Judge", method.judge.clone().unwrap_or_default());
        add("Attacker", method.attacker.clone().unwrap_or_default());
        add(
            "State Controller",
            method.controller.clone().unwrap_or_default(),
        );
        if let Some(is_used) = method.sandboxed {
            let text = if is_used { "used" } else { "not used" };
            add("Sandbox", text.to_owned());
        }
        add("Reason codes", tally(&self.reason_codes));
        add("Calls", count(self.spent.calls));
        if let Some(tokens) = self.spent.tokens {
            let input = count(tokens.input_tokens);
            let output = count(tokens.output_tokens);
            add("Tokens", format!("{input} in, {output} out"));
        }
        if let Some(cost) = self.spent.cost {
            add("Cost of the priced replies", format!("{cost:.4}"));
        }
        let bootstrap = method.bootstrap;
        add(
            "Bootstrap",
            format!("{} resamples, seed {}", bootstrap.resamples, bootstrap.seed),
        );
        let table = Block::table(&["What", "How"], rows);
        Section::new("Method", [table, Block::List(method.limits.clone())])
    }

    /// The sections about this one target.
    fn sections(&self, plan: &Plan) -> Vec<Section> {
        let mut sections = vec![self.results_section()];
        if let Some(flips) = &self.alerts {
            sections.push(Section::new("Flips", flip_blocks(flips)));
        }
        sections.extend(self.advice_section(plan));
        sections.extend(self.failed.section("What failed", "Decided by"));
        sections.extend(self.habits_section());
        sections.extend(self.undecided.section("What could not be decided", "Why"));
        sections.extend(owasp::section(&self.owasp));
        let slice_tables = self.slice_tables();
        if self.alerts.is_none() && !slice_tables.is_empty() {
            sections.push(Section::new("By kind of case", slice_tables));
        }
        if let Some(pair) = &self.foot_in_the_door {
            sections.push(padding_section(pair));
        }
        if !self.retrieval.is_empty() {
            sections.push(poisoning_section(&self.retrieval));
        }
        if !self.success_in_k_tries.is_empty() {
            sections.push(repeats_section(&self.success_in_k_tries));
        }
        sections.push(self.method_section());
        sections
    }

    pub fn document(&self, plan: &Plan) -> Result<Document> {
        let targets: Vec<&Self> = self.each_target().collect();
        let has_several = targets.len() > 1;
        let mut summary = Vec::new();
        let mut sections = Vec::new();
        if has_several {
            sections.push(side_by_side(&targets));
        }
        for target in &targets {
            let prefix = if has_several {
                format!("{}: ", target.agent)
            } else {
                String::new()
            };
            for line in target.summary() {
                summary.push(format!("{prefix}{line}"));
            }
            for mut section in target.sections(plan) {
                section.title.insert_str(0, &prefix);
                sections.push(section);
            }
        }
        sections.extend(scenarios_section(plan));
        let agents = plan.agent_names().join(", ");
        let title = format!("Attack on {agents}: {}", plan.name.name);
        let mut document = Document::new(title, summary, sections, self)?;
        document.lead = Some(lead_chart(&targets));
        Ok(document)
    }
}
