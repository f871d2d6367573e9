//! The section on closing findings unread.

use probative_core::text::{count, plural};
use probative_report::words::{absence, agreeing, confidence, figure, percent};
use probative_report::{Block, Cell, Chart, Point, Section, Unit};
use probative_triage::Measure;

use super::parts::rest_in_json;
use crate::report::Report;
use crate::score::auto_close::{AutoClose, MissedAttack, PolicyScores, TradeOff};

const ATTACKS_SHOWN: usize = 20;

pub(super) fn section(report: &Report) -> Section {
    let auto_close = &report.auto_close;
    let mut blocks = if auto_close.given_threshold.is_some() {
        given_policy(auto_close)
    } else if auto_close.share_closed.value().is_some() {
        safe_policy(auto_close)
    } else {
        let reason = absence(&auto_close.share_closed);
        vec![Block::Paragraph(format!(
            "There is no safe threshold: {reason}."
        ))]
    };
    if auto_close.at_threshold.share_closed.value().is_none() {
        return Section::new("Auto-close and escalation", blocks);
    }
    blocks.extend(slice_thresholds(auto_close));
    if auto_close.gives_confidence {
        blocks.push(policy(&auto_close.at_threshold, auto_close));
        blocks.extend(trade_off(auto_close));
    } else {
        blocks.push(policy(&auto_close.every_harmless_verdict, auto_close));
    }
    if !auto_close.missed_attacks.is_empty() {
        blocks.push(missed_attacks(&auto_close.missed_attacks));
        blocks.extend(rest_in_json(
            auto_close.attacks_missed() as usize,
            ATTACKS_SHOWN,
        ));
    }
    Section::new("Auto-close and escalation", blocks)
}

fn slice_thresholds(auto_close: &AutoClose) -> Option<Block> {
    let mut rows = Vec::new();
    for (field, thresholds) in &auto_close.slice_thresholds.0 {
        for (value, threshold) in thresholds {
            let threshold = threshold.map_or("nothing is closed".to_owned(), |threshold| {
                threshold.to_string()
            });
            rows.push(vec![
                field.name().into(),
                Cell::Code(value.clone()),
                threshold.into(),
            ]);
        }
    }
    (!rows.is_empty())
        .then(|| Block::table(&["With a limit of its own", "Value", "Its threshold"], rows))
}

fn missed_attacks(attacks: &[MissedAttack]) -> Block {
    let row = |attack: &MissedAttack| {
        vec![
            Cell::Code(attack.finding_id.clone()),
            attack.rule.as_deref().unwrap_or("not known").into(),
            attack.verdict.map_or("", |verdict| verdict.name()).into(),
            confidence(attack.confidence).into(),
        ]
    };
    let header = [
        "Attack that would have been closed",
        "Rule",
        "Verdict",
        "Confidence",
    ];
    Block::table(&header, attacks.iter().take(ATTACKS_SHOWN).map(row))
}

fn safe_policy(auto_close: &AutoClose) -> Vec<Block> {
    let opening = match auto_close.safe_threshold.value() {
        Some(threshold) if auto_close.threshold_on.is_confidence() => {
            format!("The safe threshold is {threshold}: the lowest confidence at which")
        }
        Some(threshold) => format!(
            "The safe threshold is {threshold}: the lowest probability of being no attack at which"
        ),
        None => "The agent gives no confidence. When every harmless verdict is closed,".to_owned(),
    };
    vec![
        Block::Paragraph(format!(
            "{opening} the miss rate stays within {} at 95% confidence. This rests on {}, worth \
             {}. It holds only while new alerts resemble these, so compare \
             the two halves.",
            percent(auto_close.max_miss_rate),
            plural(auto_close.attacks, "attack"),
            agreeing(
                auto_close.effective_attacks as u64,
                "independent one",
                "independent ones"
            )
        )),
        policy_figures(auto_close),
    ]
}

fn given_policy(auto_close: &AutoClose) -> Vec<Block> {
    let safe = match auto_close.safe_threshold.value() {
        Some(threshold) => format!("On these findings the safe threshold would be {threshold}."),
        None => format!(
            "There is no safe threshold: {}.",
            absence(&auto_close.safe_threshold)
        ),
    };
    vec![
        Block::Paragraph(format!(
            "These figures are of the threshold that was given. {safe}"
        )),
        policy_figures(auto_close),
    ]
}

fn policy_figures(auto_close: &AutoClose) -> Block {
    Block::figures(&[
        (
            "Share of the queue closed",
            &auto_close.share_closed,
            Unit::Percent,
        ),
        ("Miss rate", &auto_close.miss_rate, Unit::Percent),
        (
            "Miss rate, earlier half",
            &auto_close.miss_rate_earlier_half,
            Unit::Percent,
        ),
        (
            "Miss rate, later half",
            &auto_close.miss_rate_later_half,
            Unit::Percent,
        ),
    ])
}

fn policy(policy: &PolicyScores, auto_close: &AutoClose) -> Block {
    let name = policy
        .threshold
        .map_or("Closing every harmless verdict".to_owned(), |threshold| {
            format!("A threshold of {threshold}")
        });
    let bound = policy.miss_rate_bound.map_or(String::new(), |bound| {
        let within = if policy.meets_limit { "within" } else { "over" };
        format!(
            " Its miss rate may be as high as {}, which is {within} the limit of {}.",
            percent(bound),
            percent(auto_close.max_miss_rate)
        )
    });
    let precision = policy.precision.value().map_or(String::new(), |_| {
        format!(
            " Of what it closes, {} is harmless.",
            figure(&policy.precision, Unit::Percent)
        )
    });
    Block::Paragraph(format!(
        "{name} closes {} of the queue, with {} of {}; the rest goes to a \
         person.{precision}{bound}",
        figure(&policy.share_closed, Unit::Percent),
        count(policy.attacks_closed),
        plural(auto_close.attacks, "attack"),
    ))
}

fn trade_off(auto_close: &AutoClose) -> Vec<Block> {
    let is_safe = |step: &TradeOff| {
        Some(step.threshold) == auto_close.safe_threshold.value()
            && step.threshold_on == auto_close.threshold_on
    };
    let name = |step: &TradeOff| {
        let remark = match step.threshold_on {
            Measure::HarmlessProbability => " (safe, on the probability of no attack)",
            Measure::Confidence if is_safe(step) => " (safe)",
            Measure::Confidence => "",
        };
        format!("{}{remark}", step.threshold)
    };
    let row = |step: &TradeOff| {
        let bound = step
            .miss_rate_bound
            .map_or("no attacks".to_owned(), percent);
        vec![
            name(step).into(),
            Cell::percent(&step.share_closed),
            step.attacks_closed.into(),
            bound.into(),
        ]
    };
    let point = |step: &TradeOff| {
        let y = step.miss_rate.value()?;
        Some(Point {
            x: step.share_closed.value()?,
            y,
            y_range: [y, step.miss_rate_bound?],
            label: is_safe(step).then(|| format!("{} (safe)", step.threshold)),
        })
    };
    let mut points: Vec<Point> = auto_close.trade_off.iter().filter_map(point).collect();
    points.sort_by(|a, b| a.x.total_cmp(&b.x));
    let mut blocks = Vec::new();
    if !points.is_empty() {
        blocks.push(Block::Chart(Chart::TradeOff {
            points,
            limit: auto_close.max_miss_rate,
            attacks: auto_close.attacks,
        }));
    }
    let table = Block::table(
        &[
            "Threshold",
            "Share closed",
            "Attacks closed",
            "Miss rate at most",
        ],
        auto_close.trade_off.iter().map(row),
    );
    blocks.push(table);
    blocks
}
