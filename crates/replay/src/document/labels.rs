//! The section on the analysts' own labels.

use probative_core::text::{count, plural};
use probative_report::words::{absence, figure, percent};
use probative_report::{Block, Section, Unit};

use super::parts::{ROWS_SHOWN, named, rest_in_json};
use crate::labels::{Noise, TUNING_BOUND};
use crate::report::Report;

pub(super) fn section(report: &Report) -> Section {
    let study = &report.labels;
    let noise = |among: &str, noise: &Noise, meaning: &str| match noise.disagreement.value() {
        None => format!(
            "Among {among}: not measured, as {}.",
            absence(&noise.disagreement)
        ),
        Some(_) => format!(
            "Among {among}, analysts gave mixed labels in {} of {}, and {} of the findings differ \
             from their set's commonest label. {meaning}",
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
            "Candidates for tuning: rules whose share of attacks, over all that was read, is \
             under {} at 95% confidence.",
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
