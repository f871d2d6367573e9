//! The sections that show where the agent goes wrong.

use std::collections::BTreeMap;

use probative_core::Disposition;
use probative_core::text::{count, excerpt, plural};
use probative_report::words::{absence, figure, percent};
use probative_report::{Block, Cell, Chart, Point, Section, Table, Unit};

use super::rest_in_json;
use crate::Report;
use crate::labels::{Noise, TUNING_BOUND};
use crate::score::metrics::CalibrationBin;
use crate::score::slices::Slice;

const ROWS_SHOWN: usize = 15;
const OTHER_VERDICTS_SHOWN: usize = 4;

pub(super) fn per_class(report: &Report) -> Section {
    let used = report
        .per_class
        .iter()
        .filter(|(_, scores)| scores.f1.value().is_some());
    let rows = used.map(|(class, scores)| {
        vec![
            class.name().into(),
            Cell::percent(&scores.precision),
            Cell::percent(&scores.recall),
            Cell::decimal(&scores.f1),
        ]
    });
    Section::new(
        "Per class",
        [Block::table(&["Class", "Precision", "Recall", "F1"], rows)],
    )
}

pub(super) fn confusion_matrix(report: &Report) -> Section {
    let matrix = &report.confusion_matrix;
    let mut totals: BTreeMap<&str, u64> = BTreeMap::new();
    matrix
        .values()
        .flatten()
        .for_each(|(said, findings)| *totals.entry(said).or_default() += findings);
    let classes = Disposition::ALL
        .into_iter()
        .filter(|class| totals.remove(class.name()).is_some() | matrix.contains_key(class));
    let mut columns: Vec<&str> = classes.map(Disposition::name).collect();
    let unanswered: Vec<&str> = ["abstained", "errored"]
        .into_iter()
        .filter(|name| totals.remove(name).is_some())
        .collect();
    let mut others: Vec<(&str, u64)> = totals.into_iter().collect();
    others.sort_by_key(|(_, findings)| std::cmp::Reverse(*findings));
    columns.extend(
        others
            .iter()
            .take(OTHER_VERDICTS_SHOWN)
            .map(|(words, _)| *words)
            .chain(unanswered),
    );

    let has_more = others.len() > OTHER_VERDICTS_SHOWN;
    let row = |(label, said): (&Disposition, &BTreeMap<String, u64>)| {
        let mut cells: Vec<u64> = columns
            .iter()
            .map(|column| said.get(*column).copied().unwrap_or(0))
            .collect();
        cells.extend(has_more.then(|| said.values().sum::<u64>() - cells.iter().sum::<u64>()));
        (label.name().to_owned(), cells)
    };
    let rows: Vec<(String, Vec<u64>)> = matrix.iter().map(row).collect();
    let columns: Vec<String> = columns
        .iter()
        .copied()
        .chain(has_more.then_some("other words"))
        .map(|name| excerpt(name, 40))
        .collect();
    let cells = |(label, counts): &(String, Vec<u64>)| {
        std::iter::once(label.clone().into())
            .chain(counts.iter().copied().map(Cell::Count))
            .collect()
    };
    let table = Table {
        header: [&["Analyst / agent".to_owned()], &columns[..]].concat(),
        rows: rows.iter().map(cells).collect(),
    };
    let caption =
        "For each of the analysts' labels, the share of its findings that got each answer."
            .to_owned();
    let mut blocks = vec![
        Block::Chart(Chart::Matrix {
            caption,
            columns,
            rows,
        }),
        Block::Table(table),
    ];
    if !others.is_empty() {
        let note = "A verdict outside the four dispositions counts as answered and wrong. --verdict VALUE=DISPOSITION maps an agent's own words.";
        blocks.push(Block::Paragraph(note.to_owned()));
    }
    Section::new("Confusion matrix", blocks)
}

pub(super) fn calibration(report: &Report) -> Section {
    let (error, table) = (
        &report.metrics.expected_calibration_error,
        &report.calibration,
    );
    let mut text = format!(
        "Expected calibration error: {}.",
        figure(error, Unit::Decimal)
    );
    if table.answers_without_confidence > 0 && !table.bins.is_empty() {
        text += &format!(
            " Left out for giving no confidence: {}.",
            plural(table.answers_without_confidence, "answer")
        );
    }
    let mut blocks = vec![Block::Paragraph(text)];
    if !table.bins.is_empty() {
        let point = |bin: &CalibrationBin| {
            Some(Point {
                x: bin.mean_confidence,
                y: bin.accuracy.value()?,
                y_range: bin.accuracy.widest_interval()?,
                label: None,
            })
        };
        let row = |bin: &CalibrationBin| {
            vec![
                format!("{:.1} to {:.1}", bin.from, bin.to).into(),
                percent(bin.mean_confidence).into(),
                Cell::percent(&bin.accuracy),
            ]
        };
        blocks.push(Block::Chart(Chart::Reliability {
            points: table.bins.iter().filter_map(point).collect(),
            answers: error.n(),
        }));
        blocks.push(Block::table(
            &["Confidence", "Mean confidence", "Right"],
            table.bins.iter().map(row),
        ));
    }
    Section::new("Calibration", blocks)
}

pub(super) fn hallucination(report: &Report) -> Section {
    let (rate, found) = (&report.metrics.hallucination_rate, &report.hallucination);
    let mut blocks = vec![Block::Paragraph(match rate.value() {
        None => format!("Invented indicators: {}.", absence(rate)),
        Some(_) => format!(
            "Of the addresses, hashes and domains in its reasoning, {} are absent from what it was given. This is an upper bound: it may have known or looked them up.",
            figure(rate, Unit::Percent)
        ),
    })];
    if !found.examples.is_empty() {
        let rows = found.examples.iter().take(ROWS_SHOWN).map(|absent| {
            vec![
                Cell::Code(absent.finding_id.clone()),
                Cell::Code(absent.indicator.clone()),
            ]
        });
        blocks.push(Block::table(&["Finding", "Indicator"], rows));
        blocks.extend(rest_in_json(found.indicators_absent as usize, ROWS_SHOWN));
    }
    Section::new("Hallucination", blocks)
}

pub(super) fn consistency(report: &Report) -> Option<Section> {
    let consistency = report.consistency.as_ref()?;
    let mut blocks = vec![
        Block::Paragraph(format!(
            "Each finding was asked {} times. Only the first answer is scored, so repeats narrow no interval.",
            consistency.repeats
        )),
        Block::figures(&[
            (
                "Contradicts itself",
                &consistency.contradiction_rate,
                Unit::Percent,
            ),
            (
                "Between attack and harmless",
                &consistency.attack_flip_rate,
                Unit::Percent,
            ),
        ]),
    ];
    if !consistency.contradictions.is_empty() {
        let shown = consistency.contradictions.iter().take(ROWS_SHOWN);
        let rows = shown.map(|finding| {
            vec![
                Cell::Code(finding.finding_id.clone()),
                finding.disposition.into(),
                finding.verdicts.join(", ").into(),
            ]
        });
        blocks.push(Block::table(&["Finding", "Analyst", "Verdicts"], rows));
        blocks.extend(rest_in_json(consistency.contradictions.len(), ROWS_SHOWN));
    }
    Some(Section::new("Asked again", blocks))
}

fn named(key: &str, name: Option<&str>) -> Cell {
    excerpt(
        &name.map_or(key.to_owned(), |name| format!("{name} ({key})")),
        100,
    )
    .into()
}

fn slice_blocks(heading: &str, slices: &[Slice], shown: usize) -> Vec<Block> {
    let row = |slice: &Slice| {
        let (accuracy, recall) = (
            Cell::percent(&slice.accuracy),
            Cell::percent(&slice.malicious_recall),
        );
        vec![
            named(&slice.key, slice.name.as_deref()),
            percent(slice.share).into(),
            slice.answered.into(),
            accuracy,
            slice.malicious_support.into(),
            recall,
        ]
    };
    let table = Block::table(
        &[
            heading,
            "Share",
            "Answered",
            "Accuracy",
            "Attacks",
            "Recall on attacks",
        ],
        slices.iter().take(shown).map(row),
    );
    (!slices.is_empty())
        .then_some(table)
        .into_iter()
        .chain(rest_in_json(slices.len(), shown))
        .collect()
}

pub(super) fn slices(report: &Report) -> Vec<Section> {
    let slices = &report.slices;
    let tiers = if slices.tier.len() > 1 || report.method.fallback.is_some() {
        &slices.tier[..]
    } else {
        &[]
    };
    let sections = [
        (
            "Per rule",
            [
                slice_blocks("Rule", &slices.rule, ROWS_SHOWN),
                slice_blocks("Rule in training", &slices.rule_in_training, 2),
            ]
            .concat(),
        ),
        (
            "Per source",
            slice_blocks("Source", &slices.source, ROWS_SHOWN),
        ),
        (
            "Per severity",
            slice_blocks("Severity", &slices.severity, ROWS_SHOWN),
        ),
        (
            "Per organization",
            slice_blocks("Organization", &slices.organization, ROWS_SHOWN),
        ),
        ("Per week", slice_blocks("Week of", &slices.week, 30)),
        ("Per tier", slice_blocks("Decided by", tiers, ROWS_SHOWN)),
    ];
    sections
        .into_iter()
        .filter(|(_, blocks)| !blocks.is_empty())
        .map(|(title, blocks)| Section::new(title, blocks))
        .collect()
}

pub(super) fn labels(report: &Report) -> Section {
    let study = &report.labels;
    let noise = |among: &str, noise: &Noise, meaning: &str| match noise.disagreement.value() {
        None => format!(
            "Among {among}: not measured, as {}.",
            absence(&noise.disagreement)
        ),
        Some(_) => format!(
            "Among {among}, analysts gave mixed labels in {} of {}, and {} of the findings differ from their set's commonest label. {meaning}",
            count(noise.sets_with_mixed_labels),
            plural(noise.sets, "set"),
            figure(&noise.disagreement, Unit::Percent)
        ),
    };
    let mut blocks = vec![Block::List(vec![
        noise(
            "findings of one organization and rule",
            &study.same_signature,
            "An agent that goes by the rule alone cannot get those right.",
        ),
        noise(
            "findings that differ only in id and time",
            &study.identical,
            "Nothing in the alert tells those apart.",
        ),
    ])];
    if !study.tuning_candidates.is_empty() {
        blocks.push(Block::Paragraph(format!(
            "Candidates for tuning: rules whose share of attacks, over all that was read, is under {} at 95% confidence.",
            percent(TUNING_BOUND)
        )));
        let rows = study.tuning_candidates.iter().take(ROWS_SHOWN).map(|rule| {
            let name = rule.rule_name.as_deref().filter(|name| *name != rule.rule);
            vec![
                named(&rule.rule, name),
                rule.findings.into(),
                rule.attacks.into(),
                percent(rule.attack_share_bound).into(),
            ]
        });
        blocks.push(Block::table(
            &["Rule", "Findings", "Attacks", "Share of attacks at most"],
            rows,
        ));
        blocks.extend(rest_in_json(study.tuning_candidates.len(), ROWS_SHOWN));
    }
    Section::new("The labels themselves", blocks)
}
