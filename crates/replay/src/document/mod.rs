//! The report as a document, in the order that a reader needs it.

mod auto_close;
mod cost;
mod details;
mod method;
mod results;
mod summary;

use probative_core::Result;
use probative_core::text::count;
use probative_report::{Block, Cell, Document, Section};

pub(crate) use cost::{cost_table, latency_sentence};

use crate::Report;

/// The note under a table that shows only its first rows.
pub(crate) fn rest_in_json(rows: usize, shown: usize) -> Option<Block> {
    (rows > shown).then(|| {
        Block::Paragraph(format!(
            "{shown} of {} are shown. The JSON report has more.",
            count(rows as u64)
        ))
    })
}

fn agent_sections(report: &Report) -> Vec<Section> {
    let sections = [
        Some(results::recall(report)),
        Some(results::accuracy(report)),
        Some(results::baselines(report)),
        Some(auto_close::section(report)),
        Some(cost::time_to_verdict(report)),
        Some(details::per_class(report)),
        Some(details::confusion_matrix(report)),
        Some(details::calibration(report)),
        Some(details::hallucination(report)),
        details::consistency(report),
        report.verification.map(|verified| verified.section()),
    ];
    sections
        .into_iter()
        .flatten()
        .chain(details::slices(report))
        .chain([cost::section(report)])
        .collect()
}

fn side_by_side(reports: &[&Report]) -> Section {
    let row = |report: &&Report| {
        let metrics = &report.metrics;
        vec![
            report.agent.clone().into(),
            Cell::percent(&metrics.malicious_recall),
            Cell::percent(&metrics.headline_accuracy),
            Cell::decimal(&metrics.macro_f1),
            if report.auto_close.share_closed.value().is_some() {
                Cell::percent(&report.auto_close.share_closed)
            } else {
                "none shown to be safe".into()
            },
        ]
    };
    let scores = Block::table(
        &[
            "Agent",
            "Recall on attacks",
            "Headline accuracy",
            "Macro-F1",
            "Safely closed",
        ],
        reports.iter().map(row),
    );
    Section::new(
        "Side by side",
        [
            scores,
            cost_table(
                reports
                    .iter()
                    .map(|report| (report.agent.as_str(), &report.cost.total)),
            ),
        ],
    )
}

pub fn document(report: &Report) -> Result<Document> {
    let reports: Vec<&Report> = std::iter::once(report)
        .chain(&report.other_agents)
        .collect();
    let mut sections = vec![results::graded(report)];
    let mut summary = Vec::new();
    if report.counts.labelled == 0 {
        summary = summary::nothing_graded(report);
        sections.push(method::section(report));
    } else if report.other_agents.is_empty() {
        summary = summary::sentences(report);
        sections.extend(agent_sections(report));
        sections.extend([details::labels(report), method::section(report)]);
    } else {
        summary.extend(reports.iter().map(|report| {
            format!(
                "{}: {}",
                report.agent,
                summary::about_agent(report).join(" ")
            )
        }));
        summary.extend(
            report
                .comparisons
                .iter()
                .flat_map(|comparison| comparison.summary().into_iter().take(2)),
        );
        summary.extend(summary::about_window(report));
        sections.push(side_by_side(&reports));
        sections.extend(report.comparisons.iter().map(|pair| {
            pair.differences_section(format!("{} against {}", pair.second.name, pair.first.name))
        }));
        sections.push(details::labels(report));
        for report in &reports {
            let own = agent_sections(report)
                .into_iter()
                .chain([method::section(report)]);
            sections.extend(own.map(|section| Section {
                title: format!("{}: {}", report.agent, section.title),
                ..section
            }));
        }
    }
    let title = match report.method.recorded {
        Some(_) => "Score of recorded verdicts".to_owned(),
        None => {
            format!(
                "Replay of {}",
                reports
                    .iter()
                    .map(|report| report.agent.as_str())
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
    };
    Ok(Document::new(title, summary, sections, report)?.led_by_first_chart())
}
