//! Pieces that several sections share.

use probative_core::Figure;
use probative_core::text::{count, excerpt};
use probative_report::{Block, Cell, Chart, Series};

/// The rows that a table of details shows.
pub(super) const ROWS_SHOWN: usize = 15;

/// The note under a table that shows only its first rows.
pub(crate) fn rest_in_json(rows: usize, shown: usize) -> Option<Block> {
    if rows <= shown {
        return None;
    }
    let note = format!(
        "{shown} of {} are shown. The JSON report has more.",
        count(rows as u64)
    );
    Some(Block::Paragraph(note))
}

/// A cell with a key, and its name when it has one.
pub(super) fn named(key: &str, name: Option<&str>) -> Cell {
    match name {
        Some(name) => excerpt(&format!("{name} ({key})"), 100).into(),
        None => excerpt(key, 100).into(),
    }
}

/// The figures by which a chart sets agents and baselines side by side. Each is a share, as its axis is.
pub(super) struct Charted<'a> {
    pub name: &'a str,
    pub malicious_recall: &'a Figure,
    pub headline_accuracy: &'a Figure,
    pub balanced_accuracy: &'a Figure,
}

pub(super) fn intervals_chart<'a>(rivals: impl IntoIterator<Item = Charted<'a>>) -> Block {
    let measures = [
        "Recall on attacks",
        "Headline accuracy",
        "Balanced accuracy",
    ];
    let series = |rival: Charted<'_>| Series {
        name: rival.name.to_owned(),
        figures: vec![
            rival.malicious_recall.clone(),
            rival.headline_accuracy.clone(),
            rival.balanced_accuracy.clone(),
        ],
    };
    Block::Chart(Chart::Intervals {
        measures: measures.map(str::to_owned).into(),
        series: rivals.into_iter().map(series).collect(),
    })
}
