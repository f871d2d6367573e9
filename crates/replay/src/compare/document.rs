//! A comparison as a document.

use probative_core::text::{count, plural};
use probative_core::{Figure, Result};
use probative_report::words::{self, percent};
use probative_report::{Block, Cell, Chart, Document, Items, Section, Series, Unit};

use super::{Change, Compared, Comparison, Conclusion, PairedTest};
use crate::document::{cost_table, latency_sentence, rest_in_json};

const ROWS_SHOWN: usize = 10;

fn rows(compared: &Compared) -> [(&'static str, &Figure, bool); 10] {
    [
        ("Recall on attacks", &compared.malicious_recall, true),
        ("Precision on attacks", &compared.malicious_precision, true),
        (
            "Attacks reaching a person",
            &compared.attacks_reaching_a_person,
            true,
        ),
        ("Right, of all labelled", &compared.share_right, true),
        ("Headline accuracy", &compared.headline_accuracy, true),
        ("Two-way accuracy", &compared.two_way_accuracy, true),
        ("Balanced accuracy", &compared.balanced_accuracy, true),
        ("Matthews correlation", &compared.matthews_corrcoef, false),
        ("Macro-F1", &compared.macro_f1, false),
        ("Abstention rate", &compared.abstention_rate, true),
    ]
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
        let (first, second) = (&self.first.name, &self.second.name);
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
        match (test.conclusion, test.smallest_detectable_difference) {
            (Conclusion::SecondIsBetter, _) => {
                format!("{subject} {second} is right more often than {first}: {evidence}.")
            }
            (Conclusion::FirstIsBetter, _) => {
                format!("{subject} {second} is right less often than {first}: {evidence}.")
            }
            (Conclusion::NoDetectableDifference, smallest) => format!(
                "{subject} there is no detectable difference between {first} and {second}: {evidence}. {}",
                smallest.map_or(
                    "These findings are too few to show any.".to_owned(),
                    |smallest| {
                        format!(
                            "The smallest that these findings could show is about {} points.",
                            percent(smallest).trim_end_matches('%')
                        )
                    }
                )
            ),
        }
    }

    pub(crate) fn summary(&self) -> Vec<String> {
        let overall = format!(
            "On the {} that both graded,",
            plural(self.counts.shared, "finding")
        );
        let attacks = format!(
            "On the {},",
            plural(self.counts.malicious_support, "attack")
        );
        [
            self.sentence(&overall, &self.overall),
            self.sentence(&attacks, &self.attacks),
        ]
        .into_iter()
        .chain(self.warnings.clone())
        .collect()
    }

    pub(crate) fn differences_section(&self, title: String) -> Section {
        let (first, second) = (rows(&self.first.metrics), rows(&self.second.metrics));
        let table = first.iter().zip(&second).zip(rows(&self.differences)).map(
            |((first, second), (name, difference, is_share))| {
                let (unit, change) = if is_share {
                    (Unit::Percent, Unit::Points)
                } else {
                    (Unit::Decimal, Unit::Change)
                };
                vec![
                    name.into(),
                    Cell::Figure(first.1.clone(), unit),
                    Cell::Figure(second.1.clone(), unit),
                    Cell::Figure(difference.clone(), change),
                ]
            },
        );
        let series = |name: &str, scores: &Compared| Series {
            name: name.to_owned(),
            figures: [
                &scores.malicious_recall,
                &scores.headline_accuracy,
                &scores.balanced_accuracy,
                &scores.macro_f1,
            ]
            .map(Clone::clone)
            .into(),
        };
        let chart = Chart::Intervals {
            measures: [
                "Recall on attacks",
                "Headline accuracy",
                "Balanced accuracy",
                "Macro-F1",
            ]
            .map(str::to_owned)
            .into(),
            series: vec![
                series(&self.first.name, &self.first.metrics),
                series(&self.second.name, &self.second.metrics),
            ],
        };
        let test = |name: &str, test: &PairedTest| {
            vec![
                name.into(),
                test.only_first_right.into(),
                test.only_second_right.into(),
                p_value(test.mcnemar_p_value).into(),
            ]
        };
        let only = [&self.first.name, &self.second.name].map(|name| format!("Only {name} right"));
        Section::new(
            title,
            [
                Block::Chart(chart),
                Block::table(
                    &["Figure", &self.first.name, &self.second.name, "Difference"],
                    table,
                ),
                Block::table(
                    &["Findings", &only[0], &only[1], "McNemar's test"],
                    [test("All", &self.overall), test("Attacks", &self.attacks)],
                ),
            ],
        )
    }

    fn changes_section(&self, title: &str, changes: &[Change], total: u64) -> Section {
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
        match total {
            0 => Section::new(title, [Block::Paragraph("None.".to_owned())]),
            _ => Section::new(
                title,
                [table]
                    .into_iter()
                    .chain(rest_in_json(total as usize, ROWS_SHOWN)),
            ),
        }
    }

    fn rules_section(&self) -> Option<Section> {
        let net = |rule: &&super::RuleChange| rule.better as i64 - rule.worse as i64;
        let worse = self
            .rules
            .iter()
            .filter(|rule| net(rule) < 0)
            .take(ROWS_SHOWN);
        let better = self
            .rules
            .iter()
            .rev()
            .filter(|rule| net(rule) > 0)
            .take(ROWS_SHOWN);
        let rows: Vec<Vec<Cell>> = worse
            .chain(better)
            .map(|rule| {
                vec![
                    rule.rule.clone().into(),
                    rule.shared.into(),
                    rule.better.into(),
                    rule.worse.into(),
                ]
            })
            .collect();
        let note = format!(
            "The largest losses and gains among the {} that changed. They are leads, not tested differences.",
            plural(self.rules.len() as u64, "rule")
        );
        (!rows.is_empty()).then(|| {
            Section::new(
                "By rule",
                [
                    Block::Paragraph(note),
                    Block::table(&["Rule", "Findings", "Better", "Worse"], rows),
                ],
            )
        })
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
                items.add(kind, &cells, Vec::<(&str, String)>::new);
            }
        }
        items.total = self.overall.only_first_right + self.overall.only_second_right;
        items
    }

    pub fn document(&self) -> Result<Document> {
        let sides = [&self.first, &self.second];
        let mut cost = vec![cost_table(
            sides
                .iter()
                .map(|side| (side.name.as_str(), &side.cost.total)),
        )];
        cost.extend(sides.iter().filter_map(|side| {
            Some(Block::Latency(latency_sentence(
                &side.name,
                side.cost.latency_ms.as_ref()?,
            )))
        }));
        if sides.iter().all(|side| side.cost.total.calls == 0) {
            cost = vec![Block::Paragraph(
                "Not known: neither side recorded its calls.".to_owned(),
            )];
        }
        let method = vec![
            format!("Each difference is {} less {}, on the same findings.", self.second.name, self.first.name),
            format!(
                "Intervals are 95%: Tango's for the difference of two shares of the same findings, else from {} paired resamples with seed {}, widened for what so few findings could have missed. Each spans two: by finding, and by group of one organization, rule and day.",
                count(self.bootstrap.resamples.into()),
                self.bootstrap.seed
            ),
            "A difference is called real when McNemar's exact test gives p under 0.05 and the interval leaves out zero. Neither is corrected for making several comparisons.".to_owned(),
            "The smallest difference that could be shown is the one that would be found four times in five.".to_owned(),
        ];
        let sections = [
            Some(self.differences_section("Differences".to_owned())),
            self.rules_section(),
            Some(self.changes_section(
                "Findings that got worse",
                &self.worse,
                self.overall.only_first_right,
            )),
            Some(self.changes_section(
                "Findings that got better",
                &self.better,
                self.overall.only_second_right,
            )),
            Some(Section::new("Cost and latency", cost)),
            Some(Section::new("Method", [Block::List(method)])),
        ];
        let title = format!("{} against {}", self.second.name, self.first.name);
        let mut document = Document::new(
            title,
            self.summary(),
            sections.into_iter().flatten().collect(),
            self,
        )?;
        document.items = Some(self.items());
        Ok(document.led_by_first_chart())
    }
}
