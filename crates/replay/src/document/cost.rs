//! The sections on time and money.

use probative_core::text::{count, plural};
use probative_report::words::duration;
use probative_report::{Block, Section};
use probative_triage::Tier;

use crate::report::Report;
use crate::score::cost::{Spent, Spread};

pub(super) fn latency_sentence(who: &str, latency: &Spread) -> String {
    let p50 = duration(latency.p50 / 1e3);
    let p95 = duration(latency.p95 / 1e3);
    let mean = duration(latency.mean / 1e3);
    format!(
        "{who} took {p50} at the median, {p95} at the 95th percentile and {mean} on average (n = \
         {}).",
        count(latency.n)
    )
}

pub(super) fn cost_table<'a>(rows: impl Iterator<Item = (&'a str, &'a Spent)>) -> Block {
    let row = |(name, spent): (&str, &Spent)| {
        let unknown = if spent.requests == 0 && spent.calls > 0 {
            "none"
        } else {
            "not known"
        };
        let tokens = spent
            .input_tokens
            .zip(spent.output_tokens)
            .map(|(input, output)| format!("{} in, {} out", count(input), count(output)));
        let money = |amount: Option<f64>| {
            amount.map_or(unknown.to_owned(), |amount| format!("{amount:.4}"))
        };
        vec![
            name.into(),
            spent.calls.into(),
            spent.requests.into(),
            tokens.unwrap_or(unknown.to_owned()).into(),
            money(spent.measured_cost).into(),
            money(spent.estimated_cost).into(),
            spent.unpriced_calls.into(),
        ]
    };
    Block::table(
        &[
            "Agent",
            "Calls",
            "Requests",
            "Tokens",
            "Measured cost",
            "Estimated cost",
            "Unpriced calls",
        ],
        rows.map(row),
    )
}

pub(super) fn time_to_verdict(report: &Report) -> Section {
    let analysts = match &report.analysts_time_to_close {
        Some(open) => format!(
            "From being raised to being closed by an analyst, a finding took {} at the median and \
             {} at the 95th percentile (n = {}). That includes its wait in the queue.",
            duration(open.p50),
            duration(open.p95),
            count(open.n)
        ),
        None => "The analysts' time is not known: it needs both when a finding was raised and \
            when it was closed."
            .to_owned(),
    };
    let mut blocks = vec![Block::Paragraph(analysts)];
    if let Some(latency) = &report.cost.latency_ms {
        blocks.push(Block::Latency(latency_sentence("The agent", latency)));
    }
    Section::new("Time to verdict", blocks)
}

pub(super) fn section(report: &Report) -> Section {
    let cost = &report.cost;
    let mut blocks = Vec::new();
    if report.method.recorded.is_some() {
        blocks.push(Block::Paragraph(
            "Not known: the calls were made elsewhere.".to_owned(),
        ));
    } else {
        let name = |tier: &Tier| match (tier, &report.method.fallback) {
            (Tier::Fallback, Some(fallback)) => fallback.agent.as_str(),
            _ => report.agent.as_str(),
        };
        blocks.push(cost_table(
            cost.by_tier.iter().map(|(tier, spent)| (name(tier), spent)),
        ));
    }
    if !cost.total.models.is_empty() {
        let models: Vec<&str> = cost
            .total
            .models
            .iter()
            .take(10)
            .map(String::as_str)
            .collect();
        blocks.push(Block::Paragraph(format!(
            "The replies named {}: {}.",
            plural(cost.total.models.len() as u64, "model"),
            models.join(", ")
        )));
    }
    Section::new("Cost and latency", blocks)
}
