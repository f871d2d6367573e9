//! The document of a replay or a score: its summary, and the order of its sections.

use probative_core::Result;
use probative_report::{Block, Cell, Document, Section};

use super::opening::NONE_SAFE;
use super::parts::{Charted, intervals_chart};
use super::{auto_close, confusion, cost, details, labels, method, results, slices, summary};
use crate::report::Report;

/// Lays a report out for a reader.
pub fn document(report: &Report) -> Result<Document> {
    let mut reports = vec![report];
    reports.extend(&report.other_agents);
    let mut sections = vec![results::graded(report)];
    let summary = if report.counts.labelled == 0 {
        sections.push(method::section(report));
        summary::nothing_graded(report)
    } else if report.other_agents.is_empty() {
        sections.extend(agent_sections(report));
        sections.push(labels::section(report));
        sections.push(method::section(report));
        summary::sentences(report)
    } else {
        sections.extend(sections_of_several(report, &reports));
        summary_of_several(report, &reports)
    };
    Ok(Document::new(title(report, &reports), summary, sections, report)?.led_by_first_chart())
}

fn title(first: &Report, reports: &[&Report]) -> String {
    if first.method.recorded.is_some() {
        return "Score of recorded verdicts".to_owned();
    }
    let agents: Vec<&str> = reports.iter().map(|report| report.agent.as_str()).collect();
    format!("Replay of {}", agents.join(", "))
}

fn agent_sections(report: &Report) -> Vec<Section> {
    let mut sections = vec![
        results::recall(report),
        results::accuracy(report),
        results::baselines(report),
        auto_close::section(report),
        cost::time_to_verdict(report),
        details::per_class(report),
        confusion::section(report),
        details::calibration(report),
        details::hallucination(report),
    ];
    if let Some(consistency) = &report.consistency {
        sections.push(details::consistency(consistency));
    }
    if let Some(verified) = &report.verification {
        sections.push(details::verification(verified));
    }
    sections.extend(slices::sections(
        &report.slices,
        report.method.fallback.is_some(),
    ));
    sections.push(cost::section(report));
    sections
}

fn summary_of_several(first: &Report, reports: &[&Report]) -> Vec<String> {
    let mut sentences = Vec::new();
    for report in reports {
        let about = summary::about_agent(report).join(" ");
        sentences.push(format!("{}: {about}", report.agent));
    }
    for comparison in &first.comparisons {
        sentences.extend(comparison.conclusions());
    }
    sentences.extend(summary::about_window(first));
    sentences
}

fn sections_of_several(first: &Report, reports: &[&Report]) -> Vec<Section> {
    let mut sections = vec![side_by_side(reports)];
    for comparison in &first.comparisons {
        sections.push(comparison.differences_section(comparison.title()));
    }
    sections.push(labels::section(first));
    for report in reports {
        let mut own = agent_sections(report);
        own.push(method::section(report));
        for mut section in own {
            section.title = format!("{}: {}", report.agent, section.title);
            sections.push(section);
        }
    }
    sections
}

fn side_by_side(reports: &[&Report]) -> Section {
    let row = |report: &&Report| {
        let share_closed = &report.auto_close.share_closed;
        let safely_closed = match share_closed.value() {
            Some(_) => Cell::percent(share_closed),
            None => NONE_SAFE.into(),
        };
        vec![
            report.agent.clone().into(),
            Cell::percent(&report.metrics.malicious_recall),
            Cell::percent(&report.metrics.headline_accuracy),
            Cell::decimal(&report.metrics.macro_f1),
            safely_closed,
        ]
    };
    let header = [
        "Agent",
        "Recall on attacks",
        "Headline accuracy",
        "Macro-F1",
        "Safely closed",
    ];
    let scores = Block::table(&header, reports.iter().map(row));
    let spent = reports
        .iter()
        .map(|report| (report.agent.as_str(), &report.cost.total));
    let chart = intervals_chart(reports.iter().map(|report| Charted {
        name: &report.agent,
        malicious_recall: &report.metrics.malicious_recall,
        headline_accuracy: &report.metrics.headline_accuracy,
        balanced_accuracy: &report.metrics.balanced_accuracy,
    }));
    Section::new("Side by side", [chart, scores, cost::cost_table(spent)])
}
