//! The sections that show where the agent goes wrong.

use probative_core::Figure;
use probative_core::text::plural;
use probative_report::words::{absence, figure};
use probative_report::{Block, Cell, Chart, Point, Section, Unit};

use super::parts::{ROWS_SHOWN, rest_in_json};
use crate::report::Report;
use crate::score::metrics::CalibrationBin;
use crate::score::repeats::Consistency;
use crate::score::verification::Verified;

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

pub(super) fn calibration(report: &Report) -> Section {
    let error = &report.metrics.expected_calibration_error;
    let table = &report.calibration;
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
                Unit::Decimal.show(bin.mean_confidence).into(),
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
    let rate = &report.metrics.hallucination_rate;
    let found = &report.hallucination;
    let mut blocks = vec![Block::Paragraph(match rate.value() {
        None => format!("Invented indicators: {}.", absence(rate)),
        Some(_) => format!(
            "Of the addresses, hashes and domains in its reasoning, {} are absent from what it \
             was given. This is an upper bound: it may have known or looked them up.",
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

pub(super) fn consistency(consistency: &Consistency) -> Section {
    let mut blocks = vec![
        Block::Paragraph(format!(
            "Each finding was asked {} times. Only the first answer is scored, so repeats narrow \
             no interval.",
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
    Section::new("Asked again", blocks)
}

pub(super) fn verification(verified: &Verified) -> Section {
    let cost = format!(
        "{} went through verify, at a cost of {} and {} to a model. Every other figure here \
         is of the verdicts afterwards.",
        plural(verified.sent, "doubtful verdict"),
        plural(verified.probes, "probe"),
        plural(verified.model_calls, "call")
    );
    let row = |name: &str, findings: u64, share: &Figure| {
        vec![name.into(), findings.into(), Cell::percent(share)]
    };
    let shares = &verified.shares;
    let rows = [
        row("Mended", verified.mended, &shares.mended),
        row("Broken", verified.broken, &shares.broken),
        row(
            "Changed, and still wrong",
            verified.changed_in_vain,
            &shares.changed_in_vain,
        ),
        row(
            "Attacks turned harmless",
            verified.attacks_lost,
            &shares.attacks_lost,
        ),
        row(
            "Too little evidence to say",
            verified.insufficient_context,
            &shares.insufficient_context,
        ),
    ];
    let table = Block::table(&["Outcome", "Findings", "Of those sent"], rows);
    Section::new(
        "Verifying doubtful verdicts",
        [Block::Paragraph(cost), table],
    )
}
