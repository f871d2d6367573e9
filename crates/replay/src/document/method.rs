//! The section that says how the figures were made.

use probative_agent::Egress;
use probative_core::text::{count, plural};
use probative_report::{Block, Cell, Section};

use super::rest_in_json;
use crate::Report;

const FIELDS_SHOWN: usize = 100;

/// A sentence about `n` things, when there are any.
fn if_any(n: u64, noun: &str, lead: &str) -> Option<String> {
    (n > 0).then(|| format!("{lead}: {}.", plural(n, noun)))
}

fn source(report: &Report) -> Vec<String> {
    let (method, source) = (&report.method, &report.method.source);
    let since = source
        .window
        .since
        .map_or(String::new(), |since| format!(", closed from {since}"));
    let until = source
        .window
        .until
        .map_or(String::new(), |until| format!(", closed before {until}"));
    let mut lines = vec![format!("Source: {}{since}{until}.", source.kind)];
    lines.extend(if_any(
        source.rows_merged,
        "row",
        "Merged into an earlier row with the same id",
    ));
    lines.extend(if_any(
        source.findings_outside_window,
        "finding",
        "Closed outside the window and left out",
    ));
    lines.extend(
        source
            .approximate_close_times
            .iter()
            .map(|why| format!("Close times are approximate: {why}.")),
    );
    lines.extend(source.caveats.iter().cloned());
    match &method.split {
        None => lines.push("There is no split: every labelled row was graded.".to_owned()),
        Some(split) => {
            lines.push(format!(
                "Split by close time at a fraction of {}. The training window runs from {} to the cut, {}; the test window runs on to {}.",
                split.train_fraction, split.first_closed_at, split.cut, split.last_closed_at
            ));
            lines.push(match split.test_findings_raised_before_cut {
                Some(raised) => {
                    format!(
                        "Raised before the cut and closed after it: {}.",
                        plural(raised, "test finding")
                    )
                }
                None => {
                    "How many test findings were raised before the cut is not known.".to_owned()
                }
            });
            lines.extend(if_any(
                split.left_out_by_limit,
                "later finding",
                "Left out by --limit",
            ));
        }
    }
    if let Some(sample) = &method.sample {
        let strata = sample.strata.iter().map(|(label, stratum)| {
            format!(
                "{} of {} {label}",
                count(stratum.drawn),
                count(stratum.in_window)
            )
        });
        lines.push(format!(
            "The sample holds {}. The safe threshold rests on the attacks that were asked about.",
            strata.collect::<Vec<_>>().join(", ")
        ));
    }
    if let Some(recorded) = &method.recorded {
        lines.extend(
            recorded
                .labels_changed
                .map(|changed| format!("Changed by --labels: {}.", plural(changed, "label"))),
        );
        lines.extend(if_any(
            recorded.labels_unmatched,
            "row",
            "In --labels but not among the verdicts",
        ));
        lines.extend(if_any(
            recorded.verdicts_outside_test_window,
            "verdict",
            "Not in the test window, and not graded",
        ));
        lines.extend(if_any(
            recorded.findings_without_verdict,
            "test finding",
            "Without a verdict, and counted as errors",
        ));
    }
    lines
}

fn shadow(report: &Report) -> Vec<String> {
    let method = &report.method;
    let Some(frozen) = &method.frozen_context else {
        return Vec::new();
    };
    let mut lines = vec![format!(
        "Context frozen at the cut: {}, {} and {} from the training window's labels. No earlier answer of this run reached the agent through us.",
        plural(frozen.statements, "statement"),
        plural(frozen.business_rules, "business rule"),
        plural(frozen.priors, "prior")
    )];
    lines.extend(if_any(
        frozen.statements_without_timestamp,
        "statement",
        "Kept although they have no time",
    ));
    lines.extend(if_any(
        frozen.business_rules_without_timestamp,
        "business rule",
        "Kept although they have no time",
    ));
    lines.extend(if_any(
        frozen.recorded_after_cut,
        "item",
        "Context dated before the cut but written down after it, perhaps with hindsight",
    ));
    lines.extend(
        frozen
            .unread
            .iter()
            .map(|why| format!("Context that could not be read: {why}.")),
    );
    let writes: Vec<String> = method
        .shadow_writes
        .iter()
        .map(|(kind, writes)| plural(*writes, kind.noun()))
        .collect();
    lines.push(format!(
        "Writes intercepted, none of them made: {}.",
        writes.join(", ")
    ));
    lines.push(format!(
        "Tool calls through the gateway: {}.",
        count(method.tool_calls)
    ));
    lines.extend(if_any(
        method.unrecorded_tool_calls,
        "tool call",
        "Answered with an error because the recording had no result",
    ));
    lines.extend(method.fallback.iter().map(|fallback| {
        format!(
            "Findings without an answer of confidence {} or more went to {}.",
            fallback.below, fallback.agent
        )
    }));
    lines
}

fn egress(report: &Report) -> String {
    let went = match report.method.egress {
        _ if report.method.recorded.is_some() => {
            "unverified. The calls were made elsewhere, and scoring them made none"
        }
        Egress::None => "none. No alert text left this program",
        Egress::Local => "local. Alert text went to a model server on the same machine",
        Egress::Unverified => {
            "unverified. Alert text went to an outside agent or gateway, which may have passed it on"
        }
        Egress::Hosted => "hosted. Alert text went to a hosted model provider",
    };
    format!("Egress: {went}.")
}

pub(super) fn section(report: &Report) -> Section {
    let method = &report.method;
    let intervals = format!(
        "Intervals are 95%: Wilson's for shares, else a percentile bootstrap of {} resamples with seed {}, widened for what so few findings could have missed. \"By group\" takes as its units the {} of one organization, rule and day. Where one interval is shown, it spans both.",
        count(method.bootstrap_resamples.into()),
        method.bootstrap_seed,
        plural(method.groups, "group")
    );
    let limits = method.limits.iter().map(|limit| (*limit).to_owned());
    let lines = source(report)
        .into_iter()
        .chain([intervals])
        .chain(shadow(report))
        .chain([egress(report)])
        .chain(limits);
    let mut blocks = vec![Block::List(
        lines
            .chain([format!("Made with Probative {}.", method.probative_version)])
            .collect(),
    )];
    let withheld = &method.source.withheld;
    if !withheld.is_empty() {
        let rows = withheld
            .iter()
            .take(FIELDS_SHOWN)
            .map(|field| vec![Cell::Code(field.field.clone()), field.reason.clone().into()]);
        blocks.push(Block::table(&["Withheld from the agent", "Reason"], rows));
        blocks.extend(rest_in_json(withheld.len(), FIELDS_SHOWN));
    }
    Section::new("Method", blocks)
}
