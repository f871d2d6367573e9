//! The few sentences that a report opens with.

use probative_core::text::{count, plural, quoted};
use probative_core::{message, option};
use probative_report::Unit;
use probative_report::words::{absence, agreeing, other_models, percent};

use crate::report::Report;
use crate::score::metrics::{ATTACK, Baseline, Baselines, LEAST_ATTACKS};
use crate::score::slices::Slice;

pub(super) fn sentences(report: &Report) -> Vec<String> {
    [about_agent(report), about_window(report)].concat()
}

pub(super) fn nothing_graded(report: &Report) -> Vec<String> {
    let source = &report.method.source;
    let fix = if source.unmapped_labels.is_empty() {
        message![
            "Their labels are empty. In a file, ",
            option("map"),
            " disposition=COLUMN names the column that holds them."
        ]
    } else {
        message![
            "The labels that were found are listed below, each with the flag that would map it."
        ]
    };
    let nothing = format!(
        "Nothing was measured: none of the {} to be graded has a usable label. {fix}",
        plural(report.counts.test_findings, "finding")
    );
    [&[nothing], &source.caveats[..], &source.warnings].concat()
}

pub(super) fn about_agent(report: &Report) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(warning) = other_models(&report.method.other_models) {
        sentences.push(warning);
    }
    if let Some(run) = &report.method.only_wrong {
        sentences.push(mended(report, run));
    }
    sentences.push(caught(report));
    if let Some(sentence) = against_baseline(report) {
        sentences.push(sentence);
    }
    sentences.push(closable(report));
    sentences.extend(worst_slice(
        report,
        "organization",
        &report.slices.organization,
    ));
    sentences.extend(worst_slice(report, "severity", &report.slices.severity));

    let counts = report.counts;
    let failed = counts.errored - counts.provider_filtered;
    if failed + counts.abstained > 0 {
        sentences.push(format!(
            "Of {} it failed on {} and abstained on {}; an attack among those counts as not \
             caught.",
            plural(counts.labelled, "finding"),
            count(failed),
            count(counts.abstained)
        ));
    }
    if counts.provider_filtered > 0 {
        sentences.push(format!(
            "The provider's filter blocked {}. What it blocks has no verdict, so a blocked attack \
             counts as not caught.",
            plural(counts.provider_filtered, "finding")
        ));
    }
    sentences
}

fn mended(report: &Report, run: &str) -> String {
    let right = report
        .confusion_matrix
        .iter()
        .filter_map(|(label, said)| said.get(label.name()));
    format!(
        "Of {} that the run {run} got wrong, {} now right. This is no fair estimate: what that run got right \
         was not asked again.",
        plural(report.counts.labelled, "finding"),
        agreeing(right.sum(), "is", "are")
    )
}

/// Names the slice whose miss rate is most surely over the limit, which a good overall rate would hide.
fn worst_slice(report: &Report, field: &str, slices: &[Slice]) -> Option<String> {
    let least = |slice: &Slice| slice.miss_rate.interval().map_or(0.0, |[lower, _]| lower);
    let worst = slices.iter().max_by(|a, b| least(a).total_cmp(&least(b)))?;
    let is_hidden = slices.len() > 1 && report.auto_close.share_closed.value().is_some();
    let has_several_misses = worst.miss_rate.value()? * worst.miss_rate.n() as f64 > 1.5;
    let sentence = message![
        format!(
            "In the {field} {} it would miss {} of {}; ",
            quoted(&worst.key),
            percent(worst.miss_rate.value()?),
            plural(worst.miss_rate.n(), "attack")
        ),
        option("slice_limit"),
        " sets a limit there."
    ];
    (is_hidden && has_several_misses && least(worst) > report.auto_close.max_miss_rate)
        .then(|| sentence.into())
}

/// Sets the agent against the lookup table, unless that is absent or no different from a constant.
fn against_baseline(report: &Report) -> Option<String> {
    let Baselines { lookup, constant } = &report.baselines;
    let lookup_learned = lookup.scores.macro_f1.value() != constant.scores.macro_f1.value();
    if lookup_learned && lookup.agent_macro_f1_lead.value().is_some() {
        against(report, lookup, "a lookup table of past labels")
    } else {
        against(report, constant, "always giving the commonest label")
    }
}

fn caught(report: &Report) -> String {
    let recall = &report.metrics.malicious_recall;
    let attacks = report.counts.malicious_support;
    if attacks > 0 && recall.value().is_none() {
        return format!(
            "The share of attacks that the agent caught is {}.",
            absence(recall)
        );
    }
    let (Some(share), Some(interval)) = (recall.value(), recall.widest_interval()) else {
        return "The graded findings hold no attack, so this says nothing about whether the agent \
            would catch one."
            .to_owned();
    };
    let caught = report
        .confusion_matrix
        .get(&ATTACK)
        .and_then(|said| said.get(ATTACK.name()))
        .copied()
        .unwrap_or(0);
    format!(
        "The agent caught {} of {} ({}, likely {}) and called {} harmless.",
        count(caught),
        plural(attacks, "attack"),
        percent(share),
        Unit::Percent.range(interval),
        count(report.auto_close.every_harmless_verdict.attacks_closed)
    )
}

fn against(report: &Report, baseline: &Baseline, name: &str) -> Option<String> {
    let ours = report.metrics.macro_f1.value()?;
    let theirs = baseline.scores.macro_f1.value()?;
    let scores = format!("macro-F1 {ours:.3} against {theirs:.3}");
    Some(match baseline.agent_macro_f1_lead.widest_interval() {
        Some([lower, _]) if lower > 0.0 => format!("It beats {name}: {scores}."),
        Some([_, upper]) if upper < 0.0 => format!("It does worse than {name}: {scores}."),
        _ if ours == theirs => format!("It does exactly as well as {name}: {scores}."),
        _ => format!("It cannot be told apart from {name} on these findings: {scores}."),
    })
}

fn closable(report: &Report) -> String {
    let auto_close = &report.auto_close;
    let Some(share) = auto_close.share_closed.value() else {
        if auto_close.given_threshold.is_some() {
            return format!(
                "The given threshold is not shown to be safe: {}.",
                absence(&auto_close.share_closed)
            );
        }
        return format!(
            "No share of the queue is shown to be safe to close unread: {}.",
            absence(&auto_close.share_closed)
        );
    };
    if share == 0.0 && auto_close.given_threshold.is_none() {
        return "Nothing can be closed unread: no harmless verdict reaches a confidence that is \
            shown to be safe."
            .to_owned();
    }
    let policy = match auto_close
        .given_threshold
        .or(auto_close.safe_threshold.value())
    {
        Some(threshold) => auto_close.threshold_on.describe(threshold),
        None => "every harmless verdict".to_owned(),
    };
    format!(
        "Closing {policy} would clear {} of the queue and, at 95% confidence, miss at most {} of \
         attacks, as long as new alerts resemble these.",
        percent(share),
        percent(auto_close.max_miss_rate)
    )
}

pub(super) fn about_window(report: &Report) -> Vec<String> {
    let counts = report.counts;
    let method = &report.method;
    let mut sentences = Vec::new();
    if counts.malicious_support < LEAST_ATTACKS {
        sentences.push(format!(
            "The window is too thin for an accuracy: it holds {}, and {LEAST_ATTACKS} are needed. \
             Grade a longer history.",
            plural(counts.malicious_support, "attack")
        ));
    }
    if method.split.is_some() && report.baselines.lookup.scores.macro_f1.value().is_none() {
        sentences.push(
            "The training window holds no labelled finding, so no baseline or built-in \
            agent had anything to learn from."
                .to_owned(),
        );
    }
    if let Some(sample) = &method.sample {
        sentences.push(format!(
            "This is a sample of {} of the {} labelled findings, stratified by label. Figures are \
             weighted back to the whole window; counts are not.",
            count(sample.drawn()),
            count(sample.in_window())
        ));
    }
    if counts.unlabeled * 5 >= counts.test_findings && counts.unlabeled > 0 {
        let lack = if counts.unlabeled == 1 {
            "has no usable label and was not graded; it"
        } else {
            "have no usable label and were not graded; they"
        };
        sentences.push(format!(
            "{} of the {} {lack} may differ from the rest.",
            count(counts.unlabeled),
            plural(counts.test_findings, "test finding")
        ));
    }
    if let Some(recorded) = &method.recorded
        && let Some(changed @ 1..) = recorded.labels_changed
    {
        sentences.push(format!(
            "{} changed by {}. Reviewing only the findings that the agent disputed favours the \
             agent.",
            plural(changed, "label"),
            option("labels")
        ));
    }
    sentences.extend(method.source.warnings.iter().cloned());
    sentences
}
