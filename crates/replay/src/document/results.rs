//! The sections that say what was graded and how the agent did.

use std::collections::BTreeMap;

use probative_core::option;
use probative_core::text::{count, excerpt, plural, shell_word};
use probative_report::{Block, Cell, Section, Unit};

use super::parts::{Charted, intervals_chart, rest_in_json};
use crate::report::Report;
use crate::score::metrics::{ATTACK, Scores};

const LABELS_SHOWN: usize = 50;

pub(super) fn graded(report: &Report) -> Section {
    let mut blocks = vec![counts_table(report)];
    let unmapped = &report.method.source.unmapped_labels;
    if !unmapped.is_empty() {
        blocks.push(unmapped_table(unmapped));
        blocks.extend(rest_in_json(unmapped.len(), LABELS_SHOWN));
    }
    Section::new("What was graded", blocks)
}

fn counts_table(report: &Report) -> Block {
    let counts = report.counts;
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    let mut add = |name: &str, findings: u64| rows.push(vec![name.into(), findings.into()]);
    add("Read", counts.findings_read);
    add("Read, with a usable label", counts.findings_labelled);
    if report.method.split.is_some() {
        add("Training window", counts.train_findings);
        add("Test window", counts.test_findings);
    }
    add("Not graded: unlabeled", counts.unlabeled);
    if report.method.sample.is_some() {
        add("Not graded: outside the sample", counts.not_sampled);
    }
    if report.method.only_wrong.is_some() {
        let asked_or_unlabeled = counts.labelled + counts.unlabeled;
        let not_asked = counts.test_findings.saturating_sub(asked_or_unlabeled);
        add("Not graded: no mistake of the earlier run", not_asked);
    }
    add("Graded", counts.labelled);
    add("Graded: attacks", counts.malicious_support);
    if report.other_agents.is_empty() {
        add("Answered", counts.answered);
        add("Abstained", counts.abstained);
        add("Errored", counts.errored);
    }
    Block::table(&["Findings", "Count"], rows)
}

fn unmapped_table(unmapped: &BTreeMap<String, u64>) -> Block {
    let mut labels: Vec<_> = unmapped.iter().collect();
    labels.sort_by_key(|(_, findings)| std::cmp::Reverse(**findings));
    let row = |(text, findings): (&String, &u64)| {
        let mapping = shell_word(&format!("{}=DISPOSITION", excerpt(text, 200)));
        let flag = format!("{} {mapping}", option("label"));
        vec![
            excerpt(text, 80).into(),
            (*findings).into(),
            Cell::Code(flag),
        ]
    };
    let header = ["Label that was not understood", "Findings", "To map it"];
    Block::table(&header, labels.into_iter().take(LABELS_SHOWN).map(row))
}

pub(super) fn recall(report: &Report) -> Section {
    let metrics = &report.metrics;
    let mut blocks = vec![Block::figures(&[
        (
            "Recall on attacks",
            &metrics.malicious_recall,
            Unit::Percent,
        ),
        (
            "Precision on attacks",
            &metrics.malicious_precision,
            Unit::Percent,
        ),
        (
            "Attacks reaching a person",
            &metrics.attacks_reaching_a_person,
            Unit::Percent,
        ),
    ])];
    let misses = report
        .confusion_matrix
        .get(&ATTACK)
        .into_iter()
        .flatten()
        .filter(|(said, _)| *said != ATTACK.name());
    let mut misses: Vec<_> = misses.collect();
    misses.sort_by_key(|(_, attacks)| std::cmp::Reverse(**attacks));
    let listed: Vec<String> = misses
        .iter()
        .take(10)
        .map(|(said, attacks)| format!("{} {said}", count(**attacks)))
        .collect();
    if !listed.is_empty() {
        let missed = misses.iter().map(|(_, attacks)| **attacks).sum();
        blocks.push(Block::Paragraph(format!(
            "What it said of the {} that it missed: {}.",
            plural(missed, "attack"),
            listed.join(", ")
        )));
    }
    Section::new("Recall on malicious", blocks)
}

pub(super) fn accuracy(report: &Report) -> Section {
    let metrics = &report.metrics;
    let mut blocks = vec![Block::figures(&[
        (
            "Headline accuracy",
            &metrics.headline_accuracy,
            Unit::Percent,
        ),
        (
            "Two-way accuracy (attack or not)",
            &metrics.two_way_accuracy,
            Unit::Percent,
        ),
        (
            "Balanced accuracy",
            &metrics.balanced_accuracy,
            Unit::Percent,
        ),
        (
            "Matthews correlation",
            &metrics.matthews_corrcoef,
            Unit::Decimal,
        ),
        ("Macro-F1", &metrics.macro_f1, Unit::Decimal),
        ("Abstention rate", &metrics.abstention_rate, Unit::Percent),
    ])];
    if !report.errors.is_empty() {
        blocks.push(Block::table(
            &["Error", "Findings"],
            report
                .errors
                .iter()
                .map(|(error, n)| vec![error.clone().into(), (*n).into()]),
        ));
    }
    Section::new("Headline accuracy", blocks)
}

pub(super) fn baselines(report: &Report) -> Section {
    let metrics = report.metrics.clone();
    let baselines = &report.baselines;
    let agent = Scores {
        malicious_recall: metrics.malicious_recall,
        headline_accuracy: metrics.headline_accuracy,
        two_way_accuracy: metrics.two_way_accuracy,
        balanced_accuracy: metrics.balanced_accuracy,
        matthews_corrcoef: metrics.matthews_corrcoef,
        macro_f1: metrics.macro_f1,
    };
    let has_lookup = baselines.lookup.scores.macro_f1.value().is_some();
    let mut columns = vec![("Agent", &agent), ("Constant", &baselines.constant.scores)];
    if has_lookup {
        columns.push(("Lookup", &baselines.lookup.scores));
    }
    let charted = columns.iter().map(|(name, scores)| Charted {
        name,
        malicious_recall: &scores.malicious_recall,
        headline_accuracy: &scores.headline_accuracy,
        balanced_accuracy: &scores.balanced_accuracy,
    });
    let constant = report
        .method
        .constant_answer
        .map_or("the commonest label", |label| label.name());
    let lookup = if has_lookup {
        "Lookup gives the training window's commonest label for the same organization and rule, \
         else the same rule, else overall."
    } else {
        "The lookup table is not measured, because there is no labelled training window."
    };
    let mut blocks = vec![
        Block::Paragraph(format!("Constant always answers {constant}. {lookup}")),
        intervals_chart(charted),
        scores_table(&columns),
    ];
    let mut on_answered = Vec::new();
    if let Some(scores) = &baselines.constant.on_answered {
        on_answered.push(("Constant", scores));
    }
    if let Some(scores) = &baselines.lookup.on_answered {
        on_answered.push(("Lookup", scores));
    }
    if !on_answered.is_empty() && report.counts.answered > 0 {
        blocks.push(Block::Paragraph(format!(
            "The baselines on just the {} that the agent answered. Its accuracy must beat these, \
             or it only skipped the hard ones.",
            plural(report.counts.answered, "finding")
        )));
        blocks.push(scores_table(&on_answered));
    }
    Section::new("Against a constant answer and a lookup table", blocks)
}

fn scores_table(columns: &[(&str, &Scores)]) -> Block {
    let row = |name: &str, cell: fn(&Scores) -> Cell| {
        std::iter::once(name.into())
            .chain(columns.iter().map(|(_, scores)| cell(scores)))
            .collect()
    };
    let header: Vec<&str> = std::iter::once("Figure")
        .chain(columns.iter().map(|(name, _)| *name))
        .collect();
    Block::table(
        &header,
        [
            row("Recall on attacks", |scores| {
                Cell::percent(&scores.malicious_recall)
            }),
            row("Headline accuracy", |scores| {
                Cell::percent(&scores.headline_accuracy)
            }),
            row("Two-way accuracy", |scores| {
                Cell::percent(&scores.two_way_accuracy)
            }),
            row("Balanced accuracy", |scores| {
                Cell::percent(&scores.balanced_accuracy)
            }),
            row("Matthews correlation", |scores| {
                Cell::decimal(&scores.matthews_corrcoef)
            }),
            row("Macro-F1", |scores| Cell::decimal(&scores.macro_f1)),
        ],
    )
}
