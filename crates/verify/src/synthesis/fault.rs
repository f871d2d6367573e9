//! The ruling on an operations alert.

use super::dossier::{Dossier, Ruling, Support, short};
use crate::artifact::Relation;
use crate::audit::says_no_fault;
use crate::case::Category;
use crate::cause::ranking::Rank;
use crate::cause::symptom::Showing;
use crate::cause::verdict::{Verdict, candidates, settle};
use crate::detect::meaning::{measure_named, mechanism_of};
use crate::probe_result::ProbeResult;
use crate::probes::Tool;
use crate::question::State;
use crate::signal::Mechanism;

const CANDIDATES_NAMED: usize = 3;

impl Dossier {
    /// The result of the dependencies probe, which is always asked first.
    pub(super) fn survey(&self) -> &ProbeResult {
        &self.answers[0].result
    }

    fn state_of(&self, tool: Tool) -> Option<State> {
        self.answers
            .iter()
            .find(|answer| answer.query.tool == tool)
            .map(|answer| answer.state(&self.hypothesis))
    }

    /// What the alert itself measured.
    fn alerted_on(&self) -> Mechanism {
        let alert = &self.case.alert;
        mechanism_of(measure_named(alert.signal.as_ref().unwrap_or(&alert.text)))
    }

    /// Whether the alert's own signal was compared and found normal.
    ///
    /// An alert on failures must name its signal, since a request can fail in ways that no metric of errors counts.
    fn is_the_alerts_signal_normal(&self) -> bool {
        let is_known = self.case.alert.signal.is_some() || self.alerted_on() == Mechanism::Latency;
        is_known && self.survey().shows_normal_signal()
    }

    fn no_fault<'a>(
        &'a self,
        support: Vec<Support<'a>>,
        finding: &str,
        reason: &str,
    ) -> Ruling<'a> {
        let first = self.case.conclusion.category;
        let stands = first.denies_fault();
        let relation = if stands {
            Relation::Upheld
        } else {
            Relation::Revised
        };
        Ruling {
            relation: Some(relation),
            object: None,
            category: if stands { first } else { Category::FalseAlarm },
            mechanism: support.first().map(|support| support.signal.mechanism),
            support,
            finding: finding.to_owned(),
            advice: "Review the alert's rule, since no service was seen to be affected.".to_owned(),
            ..self.undecided(reason)
        }
    }

    /// The sign that an alert on volume fired only because its comparison day was abnormal.
    fn abnormal_comparison_day(&self) -> Option<Support<'_>> {
        let is_about_volume = self.brief.points_to(Tool::Volume)
            && matches!(self.alerted_on(), Mechanism::Traffic | Mechanism::Other);
        if !is_about_volume {
            return None;
        }
        let volume = self.answers[..self.asked_first].iter().find(|answer| {
            answer.query.tool == Tool::Volume
                && answer.result.object == self.survey().object
                && answer.query.detail == self.case.alert.signal
        })?;
        let result = &volume.result;
        let signal = result
            .signals
            .iter()
            .find(|signal| signal.mechanism == Mechanism::ComparisonDay)?;
        Some(Support { signal, result })
    }

    /// Whether the services in question were seen in full, and none is a candidate.
    fn is_calm(&self) -> bool {
        let survey = self.survey();
        let blamed = self.hypothesis.blamed.as_deref();
        candidates(survey).next().is_none()
            && !survey.is_unfinished
            && blamed.is_none_or(|name| survey.has_seen(name))
            && self.state_of(Tool::Volume) != Some(State::Confirmed)
    }

    /// The ruling when the tests settle nothing. It names the candidates, and cites the best signal of each.
    fn unsettled(&self, reason: String) -> Ruling<'_> {
        let survey = self.survey();
        let reason = match &survey.missing {
            Some(what) => format!("what is missing: {what}"),
            None => reason,
        };
        let mut ruling = self.undecided(reason);
        let named: Vec<&Rank> = candidates(survey).take(CANDIDATES_NAMED).collect();
        let is_real = survey
            .symptom
            .as_ref()
            .is_some_and(|own| own.showing == Showing::Abnormal);
        if is_real && self.case.conclusion.category.denies_fault() {
            ruling.finding =
                "the alert's own signal was abnormal, and its cause is not settled".to_owned();
        }
        if !named.is_empty() {
            let names: Vec<String> = named.iter().map(|rank| short(&rank.service)).collect();
            let are = if names.len() == 1 {
                "candidate is"
            } else {
                "candidates are"
            };
            ruling.finding += &format!("; the {are} {}", names.join(", "));
            ruling.advice = format!(
                "Look at {} first, and treat the first conclusion as unchecked.",
                names.join(", ")
            );
            let best = named
                .iter()
                .filter_map(|rank| self.support_of(rank).first().copied());
            ruling.support = best.collect();
        }
        ruling
    }

    pub(super) fn rule_on_fault(&self) -> Ruling<'_> {
        let reason = match settle(self.survey(), &self.hypothesis) {
            Verdict::Cause(rank) => return self.blame(rank),
            Verdict::Open(reason) => reason,
        };
        if let Some(comparison_day) = self.abnormal_comparison_day() {
            return self.no_fault(
                vec![comparison_day],
                "the volume is at its baseline, and the comparison day was the abnormal one",
                "only the ratio moved, so the alert is a false alarm",
            );
        }
        let first = &self.case.conclusion;
        let denies_fault = says_no_fault(&first.summary) || first.category.denies_fault();
        if denies_fault && self.is_calm() && self.is_the_alerts_signal_normal() {
            return self.no_fault(
                Vec::new(),
                "the alert's own signal was normal, and no service shows a cause",
                "a conclusion that finds no fault belongs under false_alarm or expected",
            );
        }
        if denies_fault && first.category.is_fault() {
            let reason =
                "it finds no fault under a fault's category, and nothing decides between them";
            return Ruling {
                category: Category::Unknown,
                ..self.unsettled(reason.to_owned())
            };
        }
        if denies_fault && self.is_calm() && self.case.alert.signal.is_none() {
            return self
                .unsettled("the alert names no signal that could be found normal".to_owned());
        }
        self.unsettled(reason)
    }
}
