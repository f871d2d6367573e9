//! A comparison as a document.

use probative_core::text::{count, plural};
use probative_core::{Figure, Result};
use probative_report::words::{self, all_in_json, percent};
use probative_report::{Block, Cell, Document, Headline, Items, Section, Unit};

use super::cost::{cost_table, latency_sentence};
use super::parts::{Charted, intervals_chart};
use crate::compare::{
    Change, Compared, Comparison, Conclusion, PairedTest, RuleChange, SideScores,
};

const ROWS_SHOWN: usize = 10;

fn charted<'a>(name: &'a str, scores: &'a Compared) -> Charted<'a> {
    Charted {
        name,
        malicious_recall: &scores.malicious_recall,
        headline_accuracy: &scores.headline_accuracy,
        balanced_accuracy: &scores.balanced_accuracy,
    }
}

/// What a test that found no difference could have found.
fn sensitivity(test: &PairedTest) -> String {
    match test.smallest_detectable_difference {
        Some(smallest) => format!(
            "The smallest that these findings could show is about {} points.",
            percent(smallest).trim_end_matches('%')
        ),
        None => "These findings are too few to show any.".to_owned(),
    }
}

fn caught_and_closed(side: &SideScores) -> String {
    let caught = words::figure(&side.metrics.malicious_recall, Unit::Percent);
    let closed = match side.share_safely_closed.value() {
        Some(share) => format!("{} of its queue", percent(share)),
        None => "none of its queue".to_owned(),
    };
    format!(
        "Attacks caught by {}: {caught}, with {closed} shown to be safe to close.",
        side.name
    )
}

fn p_value(p: f64) -> String {
    if p < 0.001 {
        "p under 0.001".to_owned()
    } else {
        format!("p = {p:.3}")
    }
}

impl Comparison {
    fn sentence(&self, subject: &str, test: &PairedTest) -> String {
        let first = &self.first.name;
        let second = &self.second.name;
        if test.difference.value().is_none() {
            return format!(
                "{subject} they cannot be compared: {}.",
                words::absence(&test.difference)
            );
        }
        let evidence = format!(
            "{}, McNemar {}",
            words::figure(&test.difference, Unit::Points),
            p_value(test.mcnemar_p_value)
        );
        match test.conclusion {
            Conclusion::SecondIsBetter => {
                format!("{subject} {second} is right more often than {first}: {evidence}.")
            }
            Conclusion::FirstIsBetter => {
                format!("{subject} {second} is right less often than {first}: {evidence}.")
            }
            Conclusion::NoDetectableDifference => format!(
                "{subject} there is no detectable difference between {first} and {second}: \
                 {evidence}. {}",
                sensitivity(test)
            ),
        }
    }

    pub(super) fn title(&self) -> String {
        format!("{} against {}", self.second.name, self.first.name)
    }

    /// A sentence about the attacks, one about what may be closed, and one about all the shared findings.
    pub(super) fn conclusions(&self) -> Vec<String> {
        let overall = format!(
            "On the {} that both graded,",
            plural(self.counts.shared, "finding")
        );
        let attacks = format!(
            "On the {},",
            plural(self.counts.malicious_support, "attack")
        );
        vec![
            self.sentence(&attacks, &self.attacks),
            format!(
                "{} {}",
                caught_and_closed(&self.first),
                caught_and_closed(&self.second)
            ),
            self.sentence(&overall, &self.overall),
        ]
    }

    pub(super) fn differences_section(&self, title: String) -> Section {
        let chart = intervals_chart([
            charted(&self.first.name, &self.first.metrics),
            charted(&self.second.name, &self.second.metrics),
        ]);
        Section::new(title, [chart, self.differences_table(), self.tests_table()])
    }

    fn differences_table(&self) -> Block {
        type Pick = fn(&Compared) -> &Figure;
        let row = |name: &str, pick: Pick, unit: Unit, change: Unit| {
            vec![
                name.into(),
                Cell::Figure(pick(&self.first.metrics).clone(), unit),
                Cell::Figure(pick(&self.second.metrics).clone(), unit),
                Cell::Figure(pick(&self.differences).clone(), change),
            ]
        };
        let share = |name: &str, pick: Pick| row(name, pick, Unit::Percent, Unit::Points);
        let decimal = |name: &str, pick: Pick| row(name, pick, Unit::Decimal, Unit::Change);
        let rows = [
            share("Recall on attacks", |of| &of.malicious_recall),
            share("Precision on attacks", |of| &of.malicious_precision),
            share("Attacks reaching a person", |of| {
                &of.attacks_reaching_a_person
            }),
            share("Right, of all labelled", |of| &of.share_right),
            share("Headline accuracy", |of| &of.headline_accuracy),
            share("Two-way accuracy", |of| &of.two_way_accuracy),
            share("Balanced accuracy", |of| &of.balanced_accuracy),
            decimal("Matthews correlation", |of| &of.matthews_corrcoef),
            decimal("Macro-F1", |of| &of.macro_f1),
            share("Abstention rate", |of| &of.abstention_rate),
        ];
        Block::table(
            &["Figure", &self.first.name, &self.second.name, "Difference"],
            rows,
        )
    }

    fn tests_table(&self) -> Block {
        let row = |name: &str, test: &PairedTest| {
            vec![
                name.into(),
                test.only_first_right.into(),
                test.only_second_right.into(),
                p_value(test.mcnemar_p_value).into(),
            ]
        };
        let only_first = format!("Only {} right", self.first.name);
        let only_second = format!("Only {} right", self.second.name);
        Block::table(
            &["Findings", &only_first, &only_second, "McNemar's test"],
            [row("All", &self.overall), row("Attacks", &self.attacks)],
        )
    }

    fn changes_section(&self, title: &str, changes: &[Change]) -> Section {
        if changes.is_empty() {
            return Section::new(title, [Block::Paragraph("None.".to_owned())]);
        }
        let row = |change: &Change| {
            let rule = change.rule.as_deref().unwrap_or("not known");
            vec![
                Cell::Code(change.finding_id.clone()),
                rule.into(),
                change.disposition.name().into(),
                change.first.into(),
                change.second.into(),
            ]
        };
        let table = Block::table(
            &[
                "Finding",
                "Rule",
                "Analyst",
                &self.first.name,
                &self.second.name,
            ],
            changes.iter().take(ROWS_SHOWN).map(row),
        );
        let mut blocks = vec![table];
        if changes.len() > ROWS_SHOWN {
            blocks.push(Block::Paragraph(all_in_json(changes.len(), ROWS_SHOWN)));
        }
        Section::new(title, blocks)
    }

    fn rules_section(&self) -> Option<Section> {
        let losses = self.rules.iter().filter(|rule| rule.net_gain() < 0);
        let gains = self.rules.iter().rev().filter(|rule| rule.net_gain() > 0);
        let shown = losses.take(ROWS_SHOWN).chain(gains.take(ROWS_SHOWN));
        let row = |rule: &RuleChange| {
            vec![
                rule.rule.clone().into(),
                rule.shared.into(),
                rule.better.into(),
                rule.worse.into(),
            ]
        };
        let rows: Vec<Vec<Cell>> = shown.map(row).collect();
        if rows.is_empty() {
            return None;
        }
        let note = format!(
            "The largest losses and gains among the {} that changed. They are leads, not tested \
             differences.",
            plural(self.rules.len() as u64, "rule")
        );
        let table = Block::table(&["Rule", "Findings", "Better", "Worse"], rows);
        Some(Section::new("By rule", [Block::Paragraph(note), table]))
    }

    fn items(&self) -> Items {
        let mut items = Items::new(
            "Findings that changed",
            &[
                "Finding",
                "Rule",
                "Analyst",
                &self.first.name,
                &self.second.name,
            ],
            &["Got worse", "Got better"],
            "The comparison's JSON report",
        );
        for (kind, changes) in [&self.worse, &self.better].into_iter().enumerate() {
            for change in changes {
                let cells = [
                    &change.finding_id,
                    change.rule.as_deref().unwrap_or_default(),
                    change.disposition.name(),
                    change.first,
                    change.second,
                ];
                items.add(&[kind], &cells, Vec::new);
            }
        }
        items
    }

    fn cost_section(&self) -> Section {
        let title = "Cost and latency";
        let sides = [&self.first, &self.second];
        if sides.iter().all(|side| side.cost.total.calls == 0) {
            let note = "Not known: neither side recorded its calls.";
            return Section::new(title, [Block::Paragraph(note.to_owned())]);
        }
        let spent = sides
            .iter()
            .map(|side| (side.name.as_str(), &side.cost.total));
        let mut blocks = vec![cost_table(spent)];
        for side in sides {
            if let Some(latency) = &side.cost.latency_ms {
                blocks.push(Block::Latency(latency_sentence(&side.name, latency)));
            }
        }
        Section::new(title, blocks)
    }

    fn method_section(&self) -> Section {
        let difference = format!(
            "Each difference is {} less {}, on the same findings.",
            self.second.name, self.first.name
        );
        let intervals = format!(
            "Intervals are 95%: Tango's for the difference of two shares of the same findings, \
             else from {} paired resamples with seed {}, widened for what so few findings could \
             have missed. Each spans two: by finding, and by group of one organization, rule and \
             day.",
            count(self.bootstrap.resamples.into()),
            self.bootstrap.seed
        );
        let test = "A difference is called real when McNemar's exact test gives p under 0.05 and \
            the interval leaves out zero. Neither is corrected for making several comparisons.";
        let power = "The smallest difference that could be shown is the one that would be found \
            four times in five.";
        let lines = vec![difference, intervals, test.to_owned(), power.to_owned()];
        Section::new("Method", [Block::List(lines)])
    }

    fn headlines(&self) -> Vec<Headline> {
        let shared = Some(self.counts.shared);
        vec![
            Headline::of("Change in recall", &self.attacks.difference, Unit::Points),
            Headline::of(
                "Change in share right",
                &self.overall.difference,
                Unit::Points,
            ),
            Headline::count("Got worse", self.overall.only_first_right, shared),
            Headline::count("Got better", self.overall.only_second_right, shared),
        ]
    }

    /// Lays the comparison out for a reader.
    pub fn document(&self) -> Result<Document> {
        let mut summary = self.conclusions();
        summary.extend(self.warnings.iter().cloned());

        let mut sections = vec![self.differences_section("Differences".to_owned())];
        if let Some(rules) = self.rules_section() {
            sections.push(rules);
        }
        sections.extend([
            self.changes_section("Findings that got worse", &self.worse),
            self.changes_section("Findings that got better", &self.better),
            self.cost_section(),
            self.method_section(),
        ]);
        let mut document = Document::new(self.title(), summary, sections, self)?;
        document.opening.figures = self.headlines();
        document.items = Some(self.items());
        Ok(document.led_by_first_chart())
    }
}
