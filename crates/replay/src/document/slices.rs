//! The sections with the agent's figures on parts of the window.

use probative_report::words::percent;
use probative_report::{Block, Cell, Section};

use super::parts::{ROWS_SHOWN, named, rest_in_json};
use crate::score::slices::{Slice, Slices};

const WEEKS_SHOWN: usize = 30;

fn blocks(heading: &str, slices: &[Slice], shown: usize) -> Vec<Block> {
    if slices.is_empty() {
        return Vec::new();
    }
    let row = |slice: &Slice| {
        vec![
            named(&slice.key, slice.name.as_deref()),
            percent(slice.share).into(),
            slice.answered.into(),
            Cell::percent(&slice.accuracy),
            slice.malicious_support.into(),
            Cell::percent(&slice.malicious_recall),
            Cell::percent(&slice.share_closed),
            Cell::percent(&slice.miss_rate),
        ]
    };
    let header = [
        heading,
        "Share",
        "Answered",
        "Accuracy",
        "Attacks",
        "Recall on attacks",
        "Closed",
        "Miss rate",
    ];
    let has_policy = slices
        .iter()
        .any(|slice| slice.share_closed.value().is_some());
    let columns = if has_policy {
        header.len()
    } else {
        header.len() - 2
    };
    let rows = slices
        .iter()
        .take(shown)
        .map(|slice| row(slice)[..columns].to_vec());
    let mut blocks = vec![Block::table(&header[..columns], rows)];
    blocks.extend(rest_in_json(slices.len(), shown));
    blocks
}

pub(crate) fn sections(slices: &Slices, has_fallback: bool) -> Vec<Section> {
    let mut per_rule = blocks("Rule", &slices.rule, ROWS_SHOWN);
    per_rule.extend(blocks(
        "Rule in training",
        &slices.rule_in_training,
        ROWS_SHOWN,
    ));
    let mut sections = vec![
        Section::new("Per rule", per_rule),
        Section::new("Per source", blocks("Source", &slices.source, ROWS_SHOWN)),
        Section::new(
            "Per severity",
            blocks("Severity", &slices.severity, ROWS_SHOWN),
        ),
        Section::new(
            "Per organization",
            blocks("Organization", &slices.organization, ROWS_SHOWN),
        ),
        Section::new("Per week", blocks("Week of", &slices.week, WEEKS_SHOWN)),
    ];
    if slices.tier.len() > 1 || has_fallback {
        sections.push(Section::new(
            "Per tier",
            blocks("Decided by", &slices.tier, ROWS_SHOWN),
        ));
    }
    sections.retain(|section| !section.blocks.is_empty());
    sections
}
