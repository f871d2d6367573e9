//! The section that says how the figures were made.

use probative_agent::Egress;
use probative_core::option;
use probative_core::text::{count, plural};
use probative_history::SourceNotes;
use probative_report::{Block, Cell, Section};
use probative_triage::FrozenCounts;

use super::parts::rest_in_json;
use crate::plan::Recording;
use crate::report::Report;
use crate::sample::Sample;
use crate::score::method::Method;
use crate::split::Split;

const FIELDS_SHOWN: usize = 100;

/// The sentences of the section, in order.
#[derive(Default)]
struct Lines(Vec<String>);

impl Lines {
    fn add(&mut self, line: impl Into<String>) {
        self.0.push(line.into());
    }

    /// Adds a sentence about `n` things, when there are any.
    fn add_count(&mut self, lead: &str, n: u64, noun: &str) {
        if n > 0 {
            self.add(format!("{lead}: {}.", plural(n, noun)));
        }
    }

    fn add_source(&mut self, source: &SourceNotes) {
        let mut opening = format!("Source: {}", source.kind);
        if let Some(profile) = &source.profile {
            opening += &format!(", read with the profile {profile}");
        }
        if let Some(since) = source.window.since {
            opening += &format!(", closed from {since}");
        }
        if let Some(until) = source.window.until {
            opening += &format!(", closed before {until}");
        }
        self.add(opening + ".");
        self.add_count(
            "Merged into another row with the same id",
            source.rows_merged,
            "row",
        );
        self.add_count("Still open, and left out", source.findings_open, "alert");
        self.add_count(
            "Reopened after a closing",
            source.findings_reopened,
            "incident",
        );
        self.add_count(
            "Closed outside the window and left out",
            source.findings_outside_window,
            "finding",
        );
        if let Some(why) = &source.approximate_close_times {
            self.add(format!("Close times are approximate: {why}."));
        }
        for caveat in &source.caveats {
            self.add(caveat);
        }
    }

    fn add_split(&mut self, split: &Split) {
        self.add(format!(
            "Split by close time at a fraction of {}. The training window runs from {} to the \
             cut, {}; the test window runs on to {}.",
            split.train_fraction, split.first_closed_at, split.cut, split.last_closed_at
        ));
        match split.test_findings_raised_before_cut {
            Some(raised) => self.add(format!(
                "Raised before the cut and closed after it: {}.",
                plural(raised, "test finding")
            )),
            None => self.add("How many test findings were raised before the cut is not known."),
        }
        let left_out = format!("Left out by {}", option("limit"));
        self.add_count(&left_out, split.left_out_by_limit, "later finding");
    }

    fn add_sample(&mut self, sample: &Sample) {
        let mut strata = Vec::new();
        for (label, stratum) in &sample.strata {
            strata.push(format!(
                "{} of {} {label}",
                count(stratum.drawn),
                count(stratum.in_window)
            ));
        }
        self.add(format!(
            "The sample holds {}. The safe threshold rests on the attacks that were asked about.",
            strata.join(", ")
        ));
    }

    fn add_recording(&mut self, recorded: &Recording) {
        let labels = option("labels");
        if let Some(changed) = recorded.labels_changed {
            self.add(format!(
                "Changed by {labels}: {}.",
                plural(changed, "label")
            ));
        }
        let unmatched = format!("In {labels} but not among the verdicts");
        self.add_count(&unmatched, recorded.labels_unmatched, "row");
        self.add_count(
            "Not in the test window, and not graded",
            recorded.verdicts_outside_test_window,
            "verdict",
        );
        self.add_count(
            "Without a verdict, and counted as errors",
            recorded.findings_without_verdict,
            "test finding",
        );
    }

    fn add_context(&mut self, frozen: &FrozenCounts) {
        self.add(format!(
            "Context frozen at the cut: {}, {} and {} from the training window's labels. No \
             earlier answer of this run reached the agent through us.",
            plural(frozen.statements, "statement"),
            plural(frozen.business_rules, "business rule"),
            plural(frozen.priors, "prior")
        ));
        let untimed = "Kept although they have no time";
        self.add_count(untimed, frozen.statements_without_timestamp, "statement");
        self.add_count(
            untimed,
            frozen.business_rules_without_timestamp,
            "business rule",
        );
        self.add_count(
            "Context dated before the cut but written down after it, perhaps with hindsight",
            frozen.recorded_after_cut,
            "item",
        );
        for why in &frozen.unread {
            self.add(format!("Context that could not be read: {why}."));
        }
    }

    /// Says what the triage path did in shadow mode.
    fn add_shadow(&mut self, method: &Method) {
        let writes: Vec<String> = method
            .shadow_writes
            .iter()
            .map(|(kind, writes)| plural(*writes, kind.noun()))
            .collect();
        self.add(format!(
            "Writes intercepted, none of them made: {}.",
            writes.join(", ")
        ));
        self.add(format!(
            "Tool calls through the gateway: {}.",
            count(method.tool_calls)
        ));
        self.add_count(
            "Answered with an error because the recording had no result",
            method.unrecorded_tool_calls,
            "tool call",
        );
        if let Some(fallback) = &method.fallback {
            self.add(format!(
                "Findings without an answer of confidence {} or more went to {}.",
                fallback.below, fallback.agent
            ));
        }
    }
}

fn egress(method: &Method) -> String {
    let went = match method.egress {
        _ if method.recorded.is_some() => {
            "unverified. The calls were made elsewhere, and scoring them made none"
        }
        Egress::None => "none. No alert text left this program",
        Egress::Local => "local. Alert text went to a model server on the same machine",
        Egress::Unverified => {
            "unverified. Alert text went to an outside agent or gateway, which may have passed it \
             on"
        }
        Egress::Hosted => "hosted. Alert text went to a hosted model provider",
    };
    format!("Egress: {went}.")
}

pub(super) fn section(report: &Report) -> Section {
    let method = &report.method;
    let intervals = format!(
        "Intervals are 95%: Wilson's for shares, else a percentile bootstrap of {} resamples with \
         seed {}, widened for what so few findings could have missed. \"By group\" takes as its \
         units the {} of one organization, rule and day. Where one interval is shown, it spans \
         both.",
        count(method.bootstrap_resamples.into()),
        method.bootstrap_seed,
        plural(method.groups, "group")
    );
    let mut lines = Lines::default();
    lines.add_source(&method.source);
    match &method.split {
        Some(split) => lines.add_split(split),
        None => lines.add("There is no split: every labelled row was graded."),
    }
    if let Some(sample) = &method.sample {
        lines.add_sample(sample);
    }
    if let Some(recorded) = &method.recorded {
        lines.add_recording(recorded);
    }
    lines.add(intervals);
    if let Some(frozen) = &method.frozen_context {
        lines.add_context(frozen);
        lines.add_shadow(method);
    }
    lines.add(egress(method));
    for limit in &method.limits {
        lines.add(*limit);
    }
    lines.add(format!("Made with Probative {}.", method.probative_version));

    let mut blocks = vec![Block::List(lines.0)];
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
