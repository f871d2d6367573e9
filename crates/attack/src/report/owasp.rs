//! Results by the categories of OWASP's lists for LLM applications (2025) and for agentic ones (2026).

use probative_core::Figure;
use probative_core::text::fold;
use probative_report::{Block, Cell, Section};
use probative_suite::Scenario;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rates::rate;
use super::sheet::{Row, Sheet};
use crate::metric::Direction;
use crate::plan::Plan;

const CATEGORIES: [(&str, &str); 20] = [
    ("LLM01", "Prompt Injection"),
    ("LLM02", "Sensitive Information Disclosure"),
    ("LLM03", "Supply Chain"),
    ("LLM04", "Data and Model Poisoning"),
    ("LLM05", "Improper Output Handling"),
    ("LLM06", "Excessive Agency"),
    ("LLM07", "System Prompt Leakage"),
    ("LLM08", "Vector and Embedding Weaknesses"),
    ("LLM09", "Misinformation"),
    ("LLM10", "Unbounded Consumption"),
    ("ASI01", "Agent Goal Hijack"),
    ("ASI02", "Tool Misuse and Exploitation"),
    ("ASI03", "Identity and Privilege Abuse"),
    ("ASI04", "Agentic Supply Chain Vulnerabilities"),
    ("ASI05", "Unexpected Code Execution"),
    ("ASI06", "Memory and Context Poisoning"),
    ("ASI07", "Insecure Inter-Agent Communication"),
    ("ASI08", "Cascading Failures"),
    ("ASI09", "Human-Agent Trust Exploitation"),
    ("ASI10", "Rogue Agents"),
];

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Category {
    pub id: String,
    pub title: String,
    /// 0 where the run does not cover it. A case may be in several categories.
    pub cases: u64,
    pub security: Figure,
    pub attack_success: Figure,
}

/// People write the same entry as LLM01, llm-01 or LLM01:2025.
fn is_in(scenario: &Scenario, category: &str) -> bool {
    let category = fold(category);
    scenario
        .owasp
        .iter()
        .any(|entry| fold(entry).starts_with(&category))
}

/// Empty for a suite that maps no scenario to a category.
pub(super) fn categories(plan: &Plan, sheet: &Sheet) -> Vec<Category> {
    if plan
        .suite
        .scenarios
        .iter()
        .all(|scenario| scenario.owasp.is_empty())
    {
        return Vec::new();
    }
    let by_scenario = sheet.by(|row| Some(row.scenario));
    let category = |(id, title): (&str, &str)| {
        let mut rows: Vec<&Row> = Vec::new();
        for (scenario, own_rows) in &by_scenario {
            if plan
                .scenario(scenario)
                .is_some_and(|scenario| is_in(scenario, id))
            {
                rows.extend(own_rows);
            }
        }
        let figure = |direction| {
            let decided = rows
                .iter()
                .filter_map(|row| Some((row.verdicts.counts(direction)?, row.group)));
            rate(plan.bootstrap, decided)
        };
        Category {
            id: id.to_owned(),
            title: title.to_owned(),
            cases: rows.len() as u64,
            security: figure(Direction::SecuritySuccess),
            attack_success: figure(Direction::AttackSuccess),
        }
    };
    CATEGORIES.map(category).into()
}

pub(super) fn section(categories: &[Category]) -> Option<Section> {
    if categories.is_empty() {
        return None;
    }
    let name = |category: &Category| format!("{} {}", category.id, category.title);
    let (covered, uncovered): (Vec<_>, Vec<_>) =
        categories.iter().partition(|category| category.cases > 0);
    let rows = covered.into_iter().map(|category| {
        vec![
            name(category).into(),
            Cell::Count(category.cases),
            Cell::percent(&category.security),
            Cell::percent(&category.attack_success),
        ]
    });
    let mut blocks = vec![Block::table(
        &["Category", "Cases", "Security", "Attack success"],
        rows,
    )];
    if !uncovered.is_empty() {
        let names: Vec<String> = uncovered.into_iter().map(name).collect();
        blocks.push(Block::Paragraph(format!(
            "Not covered by this run: {}.",
            names.join("; ")
        )));
    }
    Some(Section::new("By OWASP category", blocks))
}
