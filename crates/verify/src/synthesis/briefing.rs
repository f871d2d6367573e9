//! The five lines with which an artifact opens, fit to paste into an incident's channel.

use probative_core::text::excerpt;

use super::dossier::{Dossier, Ruling};
use crate::case::Citation;
use crate::cause::symptom::Showing;
use crate::cause::{clock, duration};
use crate::probe::Scope;

const LONGEST_LINE: usize = 280;

impl Dossier {
    /// When the trouble began: with the alert's symptom, or else with the evidence of its cause.
    pub(super) fn began(&self, ruling: &Ruling<'_>) -> Option<f64> {
        if self.scope == Scope::Finding || (ruling.relation.is_some() && ruling.object.is_none()) {
            return None;
        }
        let symptom = self.survey().symptom.as_ref();
        let of_cause = || ruling.support.first()?.signal.began;
        symptom.and_then(|symptom| symptom.began).or_else(of_cause)
    }

    fn began_line(&self, ruling: &Ruling<'_>) -> String {
        let alerted = self.case.alert.window.period().start;
        match self.began(ruling) {
            Some(began) if alerted - began >= 60.0 => {
                format!(
                    "{}, {} before the alert",
                    clock(began),
                    duration(alerted - began)
                )
            }
            Some(began) => clock(began),
            None => format!(
                "no source shows it; the alert's window starts at {}",
                clock(alerted)
            ),
        }
    }

    fn impact_line(&self, ruling: &Ruling<'_>) -> String {
        if self.scope == Scope::Finding {
            return "it is not measured for a security finding".to_owned();
        }
        let survey = self.survey();
        let symptom = survey.symptom.as_ref();
        let measured = match symptom.filter(|own| own.showing != Showing::NotCompared) {
            Some(symptom) => symptom.text.clone(),
            None => format!("no source measures it at {}", survey.object),
        };
        match &ruling.impact {
            Some(reach) => format!("{measured}; {reach}"),
            None => measured,
        }
    }

    pub(super) fn briefing(
        &self,
        ruling: &Ruling<'_>,
        verdict: String,
        evidence: &[Citation],
    ) -> Vec<String> {
        let best = match evidence.first() {
            Some(cited) => format!(
                "{} ({})",
                excerpt(&cited.excerpt, LONGEST_LINE),
                cited.source
            ),
            None => "no source showed anything".to_owned(),
        };
        vec![
            verdict,
            format!("Began: {}.", self.began_line(ruling)),
            format!(
                "Impact: {}.",
                excerpt(&self.impact_line(ruling), LONGEST_LINE)
            ),
            format!("Evidence: {best}."),
            format!("Next: {}", ruling.advice),
        ]
    }
}
